"""The lesson on the genetic search."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons import board
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.board import all_of, by_class, squared_shares
from sqlmine.algorithms.lessons.subject import Row, RowChoice
from sqlmine.algorithms.rules import pictures
from sqlmine.algorithms.rules.evolution import ELITE, LEAST_RISE, PATIENCE, Birth, Generation, Genome, Individual
from sqlmine.algorithms.rules.genetic import RULE, GeneticParams, conditions_of, counts_of, shares_of
from sqlmine.algorithms.rules.rows import seen
from sqlmine.errors import SqlmineError
from sqlmine.query import nodes as q
from sqlmine.reports.numerals import number
from sqlmine.reports.parts import Answer, Card, Equation, Heading, LeftOut, Part, Table
from sqlmine.reports.picture import Picture

_MOST_TRIED = 8


def _examples(bred: Generation) -> list[Birth]:
    """The fittest child of crossover, and the fittest of mutation."""
    changed = [birth for birth in bred.births if birth.genome != bred.parents[birth.parents[0]].genome]
    kinds = ([birth for birth in changed if birth.mutated == mutated] for mutated in (False, True))
    return [max(births, key=lambda birth: bred.scored[birth.genome].fitness) for births in kinds if births]


class GeneticLesson(Lesson[GeneticParams]):
    replayed_pictures = ("generation",)
    iteration = "generation"

    def learning(self) -> Iterator[Part]:
        if not (best := self.fitted.params["history"].get("best_fitness")):
            yield "No condition tells the rows apart, so there was nothing to search."
            return
        yield (
            "A gene is a condition on one feature. A rule is a few genes that must all hold, and a chromosome is a "
            "list of rules. The first rule that a row passes decides it. A rule's class is not inherited: it is the "
            "commonest among the rows that the rule decides. The search starts from random lists of one rule."
        )
        for bred in self.details("generation"):
            yield Card("The fitness of one chromosome", list(self._fitness(bred)))
            yield Card("From one generation to the next", list(self._breeding(bred)))
        if not self.details("generation"):
            yield (
                "The model keeps the fittest list and each generation's fitness, and not the lists that competed."
                if best[1:]
                else "There was only one generation, so nothing was bred."
            )
        yield from self.sql("Apply each rule list", "The SQL that applies a whole generation to the rows", first=True)
        yield from self.sql("Score a whole generation", "The SQL that gives their fitness", opened=True, first=True)
        yield Heading("When to stop", 3)
        why = (
            f"The last {PATIENCE} added less than {LEAST_RISE}, so the search stopped."
            if len(best) > PATIENCE and best[-1] - best[-1 - PATIENCE] < LEAST_RISE
            else "The search stopped at the limit that the option generations sets."
        )
        rise = f"from {number(best[0])} to {number(best[-1])} in {text.counted(len(best), 'generation')}"
        yield f"The best fitness went {rise}. {why}"
        yield from self.drawn("history")

    def _fitness(self, bred: Generation) -> Iterator[Part]:
        def is_plain(rule: Sequence[int]) -> bool:
            return len({bred.genes[gene].feature.name for gene in rule}) == len(rule)

        # The page goes on to state the fitness of these, which an exercise asks for.
        stated = {0, *(rank for birth in _examples(bred) for drawn in birth.tournaments for rank in drawn)}
        others = [one for rank, one in enumerate(bred.parents) if rank not in stated and one.genome]
        one = next((one for one in others if is_plain(one.genome[0])), bred.parents[0])
        genes, total = sum(map(len, one.genome)), float(one.counts.sum())
        rules = [" AND ".join(bred.genes[gene].text() for gene in rule) for rule in one.genome]
        rules = [*(f"IF {rule}" for rule in rules), "ELSE"]
        yield (
            f"The search has {text.counted(len(bred.genes), 'gene')} to choose from. "
            f"Of the {len(bred.parents):,} lists in generation 1, take this one, with {text.counted(genes, 'gene')}. "
            f"A gene costs {bred.penalty:g}/{bred.rows}, so that of two equally pure lists the shorter wins."
        )
        lines = [[rule, by_class(n, self.schema.classes) or "none"] for rule, n in zip(rules, one.counts, strict=True)]
        yield Table(["rule", "rows that it decides"], lines, answers={1})
        terms = []
        for rule, counts in zip(rules, one.counts, strict=True):
            if size := counts.sum():
                purity = number(np.square(counts / size).sum())
                yield Equation(f"purity of {rule.split()[0]}", " + ".join(squared_shares(counts.tolist())), purity)
                terms.append(f"{number(size)}/{number(total)} × {purity}")
        price = f"{genes} × {bred.penalty:g}/{bred.rows}"
        yield Equation("fitness", f"{' + '.join(terms)} − {price}", number(one.fitness))

    def _breeding(self, bred: Generation) -> Iterator[Part]:
        mutated = sum(birth.mutated for birth in bred.births)
        yield (
            f"The {ELITE} fittest lists go on unchanged. Each of the other {len(bred.births):,} places goes to a "
            f"child: here {len(bred.births) - mutated:,} came of crossover and {mutated:,} of mutation. "
            "A parent is the fittest of a few lists drawn at random, which is called a tournament."
        )
        for at, birth in enumerate(_examples(bred), 1):
            won = " and ".join(
                f"max({', '.join(number(bred.parents[rank].fitness) for rank in drawn)})"
                f" = {number(bred.parents[min(drawn)].fitness)}"
                for drawn in birth.tournaments
            )
            yield (
                f"Child {at} is the fittest by mutation, which adds, drops or moves a rule, or changes a gene. "
                f"Its parent won with {won}."
                if birth.mutated
                else f"Child {at} is the fittest by crossover: it has one parent's rules, and some of another's. "
                f"They won with {won}."
            )
        yield from self.drawn("generation")
        before, after = (
            f"{number(lists[0].fitness)} and {number(fmean(one.fitness for one in lists))}"
            for lists in (bred.parents, bred.offspring)
        )
        yield f"The best and the mean fitness were {before}. In generation 2 they are {after}."

    def _generation(self) -> Picture:
        if not self.details("generation"):
            raise SqlmineError("A model that was loaded from a file has no record of its search.")
        bred: Generation = self.details("generation")[0]

        def words(one: Individual, genome: Genome) -> list[list[str]]:
            *labels, other = (
                text.shown(self.schema.classes[n.argmax()]) if n.any() else "(no row)" for n in one.counts
            )
            then = dict(zip(one.genome, labels, strict=True))
            rules = [
                [f"{'AND' if at else 'IF'} {bred.genes[gene].text(3)}" for at, gene in enumerate(rule)]
                + [f"THEN {then.get(rule, '(no row)')}"]
                for rule in genome
            ]
            return [*rules, [f"ELSE {other}"]]

        return pictures.generation(bred, _examples(bred), words)

    def _words(self) -> list[str]:
        return [all_of(rule) or "every other row" for rule in conditions_of(self.fitted)]

    def model(self) -> Iterator[Part]:
        classes, decision = self.schema.classes, self.schema.decision
        rules = zip(self._words(), counts_of(self.fitted), shares_of(self.fitted).tolist(), strict=True)
        lines = [
            [str(at), words, classes[decision.label_of(shares)], by_class(counts, classes)]
            for at, (words, counts, shares) in enumerate(rules, 1)
        ]
        yield "The fittest list is the model. Its rules are counted once more, on all the rows."
        yield Table(["rule", "IF", "THEN", "rows that it decides"], lines)
        yield from self.sql("of the fittest list", "The SQL that counts them", first=True)
        yield from self.drawn("regions")

    def prediction(self, row: Row) -> Iterator[Part]:
        rules, classes = conditions_of(self.fitted), self.schema.classes
        fired = self.subject.values(row, {"fired": RULE})["fired"] - 1
        tried = range(len(rules))[max(fired + 1 - _MOST_TRIED, 0) :][:_MOST_TRIED]
        tests = {f"holds_{at}_{n}": test for at in tried for n, test in enumerate(rules[at])}
        asked = {name: q.coalesce(test.test(seen(test.feature)), q.FALSE) for name, test in tests.items()}
        holds, words, lines = self.subject.values(row, asked) if asked else {}, self._words(), []
        for at in tried:
            failed = [test.text() for n, test in enumerate(rules[at]) if not holds[f"holds_{at}_{n}"]]
            outcome = "no" + f", it fails {failed[0]}" * (len(rules[at]) > 1) if failed else "yes"
            lines.append([str(at + 1), words[at], outcome if at <= fired else "not tried"])
        counts = counts_of(self.fitted)
        priors, own = counts.sum(axis=0) / counts.sum(), counts[fired]
        yield "The row tries the rules in order, until it passes one."
        yield Table(["rule", "IF", "does the row pass?"], lines, {tried.index(fired)}, answers={2})
        if len(tried) < len(rules):
            yield LeftOut(f"{len(rules) - len(tried):,} of the {len(rules):,} rules")
        decided = by_class(own, classes, board.MOST_CLASSES) or "no row"
        yield Answer("Which rule fires?", [f"So rule {fired + 1} fires. In training it decided {decided}."])
        yield (
            "The probabilities are the class shares of that rule's rows. One more row is counted, shared out by the "
            "class shares of all the rows, so that no class is impossible."
        )
        shares = shares_of(self.fitted)[fired]
        for at in board.likeliest(shares):
            working = f"({number(own[at])} + {number(priors[at])}) / ({number(own.sum())} + 1)"
            yield Equation(f"P({text.shown(classes[at])})", working, number(shares[at]))
        yield from board.other_classes(self.schema.classes)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        has_bred = len(self.fitted.params["history"].get("best_fitness", ())) > 1
        return super().pictures(row, features) | ({"generation": self._generation} if has_bred else {})
