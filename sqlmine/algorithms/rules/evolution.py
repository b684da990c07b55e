"""Evolves rule lists. Python breeds them, and one query scores each generation."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from statistics import fmean

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.options import Options
from sqlmine.algorithms.rule import Condition
from sqlmine.algorithms.rules.genes import Genes
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Dialect, wrapped
from sqlmine.query.expressions import spell
from sqlmine.query.functions import Vector
from sqlmine.query.templates import bind, select, subquery

# A rule is the genes that must all hold. The first rule that a row passes decides it.
Genome = tuple[tuple[int, ...], ...]

# A rule is a column of the query, and PostgreSQL allows 1,664.
_MOST_RULES_AT_ONCE = 1_600
_FEWEST_SHARING = 6
ELITE = 2
_TOURNAMENT = 4
_LONGEST_RULE = 6
_CROSSOVER = 0.6
PATIENCE, LEAST_RISE = 15, 1e-3


@dataclass(frozen=True, eq=False)
class Individual:
    genome: Genome
    counts: Vector  # the class counts of the rows that each rule decides, and last of those that pass none
    fitness: float


@dataclass(frozen=True)
class Birth:
    genome: Genome
    tournaments: list[list[int]]  # for each parent, the ranks of the lists that competed
    mutated: bool

    @property
    def parents(self) -> list[int]:
        return list(map(min, self.tournaments))


@dataclass(frozen=True)
class Generation:
    """How one generation bred the next, for a lesson."""

    parents: list[Individual]
    births: list[Birth]
    offspring: list[Individual]
    scored: dict[Genome, Individual]
    genes: list[Condition]
    penalty: float
    rows: int  # a gene costs penalty / rows


def _test(condition: Condition) -> q.Expr:
    """The shorter it is, the quicker each generation is planned."""
    others = set(condition.feature.levels) - (condition.levels or set())
    if condition.levels and len(condition.levels) > len(others) == 1:
        return q.ne(condition.feature.stored, q.text(others.pop()))
    return condition.test(condition.feature.stored)


def _numbered(tests: Sequence[q.Expr], number: int) -> q.Expr:
    """The column that holds `number` in the rows that pass all the tests. As text, like `_first_of`."""

    def write(dialect: Dialect) -> str:
        texts = [spell(test, dialect, q.AND) for test in tests]
        if len(line := " AND ".join(texts)) < 70:
            return f"CASE WHEN {line} THEN {number} END AS rule_{number}"
        return "CASE\n  WHEN " + "\n    AND ".join(texts) + f" THEN {number}\nEND AS rule_{number}"

    return q.raw_sql(write)


def _first_of(names: Sequence[str]) -> q.Expr:
    """As text, since a generation names thousands of rules and a node for each would take longer than the query."""
    return q.raw_sql(lambda _: f"COALESCE({wrapped(names)})" if len(names) > 1 else names[0])


def _with_shared_runs(lists: list[list[str]], most: int) -> tuple[list[list[str]], dict[str, list[str]]]:
    """Relatives share runs of rules. Naming each run once leaves the engine half as much to plan.

    As in Re-Pair compression, neighbours that often stand together become one, again and again.
    """
    parts = [[name] for name in dict.fromkeys(chain(*lists))]
    letters = {name: chr(at) for at, (name,) in enumerate(parts, 1)}  # so that `str` does the searching
    text, before = "\0".join("".join(map(letters.__getitem__, own)) for own in lists), ""
    room = len(parts) + most
    while text != before:
        before = text
        for (one, other), count in Counter(pairwise(text)).most_common():
            if count < _FEWEST_SHARING or len(parts) == room:
                break
            if "\0" not in (one, other) and text.count(one + other) >= max(0.8 * count, _FEWEST_SHARING):
                parts.append(parts[ord(one) - 1] + parts[ord(other) - 1])
                text = text.replace(one + other, chr(len(parts)))
    names = {chr(at): f"run_{at}" if part[1:] else part[0] for at, part in enumerate(parts, 1)}
    runs = {name: parts[ord(at) - 1] for at, name in names.items() if at in text and name not in letters}
    return [[names[at] for at in own] for own in text.split("\0")], runs


class Evolution:
    def __init__(self, data: TrainingSet, rows: exp.Table, genes: Genes, options: Options, count: int) -> None:
        self._data, self._rows, self._genes, self._options = data, rows, genes, options
        self._random = random.Random(data.seed)
        self._tests = list(map(_test, genes.conditions))
        # A condition must be worth `penalty` rows, or more in a large table.
        self._price = options["penalty"], min(count, 4_000)
        self._typical = [list(accumulate(np.maximum(lifts, 0) ** 3 + 1e-4)) for lifts in genes.lifts.T]
        self._scored: dict[Genome, Individual] = {}

    def run(self) -> tuple[Genome, dict[str, list[float]]]:
        """The fittest rule list, and each generation's fitness."""
        size, classes = self._options["population"], range(len(self._data.schema.classes))
        founders = [(self._new_rule(self._random.choice(classes)),) for _ in range(size - 1)]
        population, best, means = self._evaluated([(), *founders]), [], []
        for generation in range(self._options["generations"]):
            if generation:
                population = self._bred(population, shown=generation == 1 and self._data.work.recording)
            best.append(population[0].fitness)
            means.append(fmean(individual.fitness for individual in population))
            if len(best) > PATIENCE and best[-1] - best[-1 - PATIENCE] < LEAST_RISE:
                break
        self._data.work.note(f"That is the first of {len(best)} generations. The fittest lists breed the next.")
        if len(best) == 1 or best[-1] - best[-PATIENCE:][0] >= 5e-3:
            self._data.warn_unconverged(self._options["generations"], "generations")
        return population[0].genome, {"best_fitness": best, "mean_fitness": means}

    def _bred(self, parents: list[Individual], *, shown: bool) -> list[Individual]:
        births = [self._child(parents) for _ in parents[ELITE:]]
        with self._data.work.unrecorded():
            offspring = self._evaluated([*(one.genome for one in parents[:ELITE]), *(birth.genome for birth in births)])
        if shown:
            bred = Generation(parents, births, offspring, self._scored, self._genes.conditions, *self._price)
            self._data.work.detail("generation", lambda: bred)
        return offspring

    def _evaluated(self, genomes: Sequence[Genome]) -> list[Individual]:
        """The fittest first."""
        if new := [genome for genome in dict.fromkeys(genomes) if genome not in self._scored]:
            self._score(new)
        return sorted((self._scored[genome] for genome in genomes), key=lambda individual: -individual.fitness)

    def _score(self, genomes: Sequence[Genome]) -> None:
        numbers = {rule: at for at, rule in enumerate(dict.fromkeys(r for genome in genomes for r in genome), 1)}
        if len(numbers) > _MOST_RULES_AT_ONCE:
            self._score(genomes[::2])
            self._score(genomes[1::2])
            return
        rules = [_numbered([self._tests[gene] for gene in rule], at) for rule, at in numbers.items()]
        named = [[f"rule_{numbers[rule]}" for rule in genome] for genome in genomes]
        named, runs = _with_shared_runs(named, _MOST_RULES_AT_ONCE - len(numbers))
        lists = [_first_of([*own, "0"]) for own in named]
        shared = [exp.Star(), *(q.named(_first_of(run), q.internal(name)) for name, run in runs.items())]
        passed = subquery(select(shared, q.table("rules")), "runs") if runs else q.table("rules")
        stacked = q.stack(individual=list(map(q.integer, range(1, len(genomes) + 1))), rule_number=lists)
        conditions = q.lookup([0, *map(len, numbers)], q.add(q.internal("rule_number"), q.integer(1)))
        with (work := self._data.work).scope():
            slots = {"rows": self._rows, "fence": q.idiom("fence"), "passed": passed}
            query = bind("rules/genetic/generation", rules=rules or [q.TRUE], lists=stacked, **slots)
            decided = work.table("generation", "Apply each rule list of a generation", query)
            query = bind("rules/genetic/fitness", counts=decided, conditions=conditions, price=q.fraction(*self._price))
            table = work.fetch_table("Score a whole generation", query, "*")
        work.stop_if_changed("the later generations", "fitness")
        individuals, fitness, deciding, classes, n = (column.to_numpy() for column in table.columns)
        counts = np.zeros((len(genomes) + 1, len(numbers) + 1, len(self._data.schema.classes)))
        counts[individuals, deciding, classes - 1] = n
        decides = np.asarray(counts.any(axis=2)).tolist()
        for at, genome in enumerate(genomes, 1):
            # A rule that decides no row is dropped.
            kept = tuple(rule for rule in genome if decides[at][numbers[rule]])
            own = counts[at, [*(numbers[rule] for rule in kept), 0]]
            self._scored[genome] = Individual(kept, own, round(float(fitness[individuals.searchsorted(at)]), 10))

    def _tournament(self, population: Sequence[Individual]) -> list[int]:
        return [self._random.randrange(len(population)) for _ in range(_TOURNAMENT)]

    def _child(self, population: Sequence[Individual]) -> Birth:
        tournaments = [self._tournament(population)]
        parent = population[min(tournaments[0])]
        rules = list(parent.genome)
        if self._random.random() < _CROSSOVER:
            tournaments.append(self._tournament(population))
            self._cross(rules, population[min(tournaments[1])].genome)
        if mutated := tuple(rules) == parent.genome:
            self._mutate(rules, parent.counts)
        genome = tuple(dict.fromkeys(tuple(sorted(set(rule))) for rule in rules if rule))
        return Birth(genome[: self._options["max_rules"]], tournaments[:1] if mutated else tournaments, mutated)

    def _cross(self, rules: list[tuple[int, ...]], other: Genome) -> None:
        """Takes some of the rules that only the other parent has, each at its place there."""
        for place, rule in enumerate(other):
            if rule not in rules and self._random.random() < 0.6:
                rules.insert(place, rule)

    def _gene(self, label: int) -> int:
        """A random condition, more often one that is typical of the class."""
        return self._random.choices(range(len(self._genes.conditions)), cum_weights=self._typical[label])[0]

    def _telling_gene(self, label: int, against: int) -> int:
        """The best of a few random conditions at telling one class from another."""
        lifts = self._genes.lifts
        drawn = [self._gene(label) for _ in range(self._random.choice((1, 3, 8)))]
        return max(drawn, key=lambda gene: lifts[gene, label] - lifts[gene, against])

    def _new_rule(self, label: int) -> tuple[int, ...]:
        return tuple(sorted({self._gene(label) for _ in range(self._random.choice((1, 1, 2, 3)))}))

    def _mutate(self, rules: list[tuple[int, ...]], counts: Vector) -> None:
        """Changes the list, most often where it makes its mistakes."""
        chance, majorities = self._random.random(), counts.argmax(axis=1)
        mistakes = np.round(counts, 6)
        mistakes[np.arange(len(counts)), majorities] = 0
        place, label = divmod(
            self._random.choices(range(mistakes.size), (mistakes.ravel() + 1e-3).tolist())[0], counts.shape[1]
        )
        majority, inside = int(majorities[place]), rules[place] if place < len(rules) else ()
        at = self._random.randrange(len(rules)) if rules else 0
        if chance < 0.5 or not rules:  # an exception to that rule, just before it
            wanted, unwanted = self._random.sample((label, majority), 2)
            genes = [self._telling_gene(wanted, unwanted) for _ in range(self._random.choice((1, 1, 2, 2, 3)))]
            rules.insert(place, (*genes, *(inside if chance < 0.25 else ()))[:_LONGEST_RULE])
        elif chance < 0.68 and inside:
            rules[place] = (self._telling_gene(majority, label), *inside)[:_LONGEST_RULE]
        elif chance < 0.74:
            del rules[at]
        elif chance < 0.8:
            rules.insert(self._random.randrange(len(rules)), rules.pop(at))
        else:  # a condition goes, or gives way to its neighbour or to a random one
            gone, *rest = self._random.sample(rules[at], len(rules[at]))
            near = (gone + self._random.choice((-2, -1, 1, 2))) % len(self._genes.conditions)
            rules[at] = (*rest, *self._random.choice([(), (near,), (near,), (self._gene(int(majorities[at])),)]))
