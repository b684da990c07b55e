"""The lesson on boosting, round by round."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.ensembles import pictures
from sqlmine.algorithms.ensembles.boosting import LITTLE_LEFT, BoostingParams
from sqlmine.algorithms.ensembles.gradients import LARGEST_STEP, Round
from sqlmine.algorithms.ensembles.reading import OrdinaryTrees, SymmetricTrees, gaps_in, in_words
from sqlmine.algorithms.lessons import board, charts
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.board import by_class, countable_rows
from sqlmine.algorithms.lessons.subject import Row, RowChoice
from sqlmine.query.functions import Vector
from sqlmine.query.templates import render
from sqlmine.reports.numerals import added, bracketed, number
from sqlmine.reports.parts import Answer, Card, Equation, Heading, LeftOut, Part, Sql, Table
from sqlmine.reports.picture import Picture, can_plot

_WORKED_ROUNDS, _WORKED_LEAVES, _FOLLOWED_ROUNDS = 2, 4, 5
_MOST_LEAVES = 12


def _probabilities(scores: Vector) -> Vector:
    """For each output, by the sigmoid or the softmax."""
    rivals = scores if scores.shape[-1] > 1 else np.concatenate([scores, 0 * scores], axis=-1)
    return np.asarray(np.exp(scores - np.logaddexp.reduce(rivals, axis=-1, keepdims=True)))


class BoostingLesson(Lesson[BoostingParams]):
    @cached_property
    def _trees(self) -> OrdinaryTrees | SymmetricTrees:
        return (SymmetricTrees if "symmetric" in self.fitted.params else OrdinaryTrees)(self.subject)

    @cached_property
    def _labels(self) -> list[str]:
        """The classes that have a score. The rounds are worked for the first of them."""
        return list(map(text.shown, self.schema.classes[-len(self.fitted.params["start"]) :]))

    def learning(self) -> Iterator[Part]:
        params, label = self.fitted.params, self._labels[0]
        yield Card("The start: one score for every row", list(self._start()))
        yield (
            f"Each round grows a tree that groups rows with like residuals. A row's residual is 1 − p if it is {label} "
            f"and 0 − p if not, where p is its probability of {label} so far. In a leaf, G is the sum of the residuals "
            "(minus the gradient of the loss), and H is the sum of p × (1 − p)."
            + " The other classes go alike, in the same leaves."
            * (len(self._labels) > 1)
        )
        rounds: list[Round] = self.details("round")
        if rounds and isinstance(self._trees, OrdinaryTrees):
            yield "Each node takes the test that gives its two sides the largest total of G² / rows."
        if not rounds:
            yield "The model keeps each leaf's value, and not the sums that it came from."
        for tree in range(min(params["trees"], _WORKED_ROUNDS)):
            # A model without a helpful round holds one tree that adds nothing.
            if np.any([self._trees.values(tree, leaf) for leaf in self._trees.leaves(tree)]):
                yield Card(f"Round {tree + 1}", list(self._round(tree, rounds[tree] if tree < len(rounds) else None)))
        yield from self._stop()

    def _start(self) -> Iterator[Part]:
        start, weights, labels = np.array(self.fitted.params["start"]), self.subject.class_weights, self._labels
        below = weights[0] if len(start) == 1 else sum(weights)
        yield f"The training rows are {by_class(weights, self.schema.classes, board.MOST_CLASSES)}. " + (
            f"A score is the log-odds of {labels[0]}, and the sigmoid turns it into a probability."
            if len(start) == 1
            else "Each class has a score, which starts as the logarithm of its share."
        )
        is_of_weights = np.allclose(np.exp(start) * below, weights[-len(start) :])
        for label, weight, score in list(zip(labels, weights[-len(start) :], start, strict=True))[: board.MOST_CLASSES]:
            yield Equation(f"score of {label}", f"ln({number(weight)}/{number(below)})" * is_of_weights, number(score))
        if len(labels) > board.MOST_CLASSES:
            yield LeftOut(f"the scores of {len(labels) - board.MOST_CLASSES:,} more classes")
        if not is_of_weights:
            yield "The start was set by the rows of the first training, and an update leaves it as it is."
        p = _probabilities(start)[0]
        yield Equation(
            "p", f"1 / (1 + exp({number(-start[0])}))" if len(start) == 1 else f"exp({number(start[0])})", number(p)
        )
        yield Equation(f"residual of a row that is {labels[0]}", f"1 − {number(p)}", number(1 - p))
        yield Equation("residual of any other row", f"0 − {number(p)}", number(-p))
        yield from self.sql("Start every row", "The SQL that starts the rows", first=True)

    def _round(self, tree: int, found: Round | None) -> Iterator[Part]:
        trees, numbers = self._trees, self._trees.leaves(tree)
        sums = {leaf: found.sums[at] for leaf, at in numbers.items()} if found else {}
        most = _WORKED_LEAVES if isinstance(trees, SymmetricTrees) else _MOST_LEAVES  # those have hundreds
        largest = sorted(numbers, key=lambda leaf: -sums[leaf][0] if sums else 0)[:most]
        shown = [leaf for leaf in numbers if leaf in largest]
        if isinstance(trees, SymmetricTrees) and (levels := trees.levels(tree)):
            tests = ", then ".join(f"{text.shown(name)} ({size} branches)" for name, size in levels)
            yield f"On a large table all the nodes of a level share one test. This tree tests {tests}."
        if found:
            yield f"The learning rate is {found.rate:.3g}, and the penalty l2 is {found.l2:.4g}."
        lines: list[list[str | float]] = [
            [at, in_words(trees.path(tree, leaf)), *sums.get(leaf, ()), trees.values(tree, leaf)[0]]
            for at, leaf in enumerate(shown, 1)
        ]
        names = ["leaf", "its tests", *(["rows", "G", "H"] if found else []), "value"]
        yield from self._residuals(tree, shown) if found else ()
        yield Table(names, lines, answers={3, 4, 5} if found else (), caption="The leaves")
        if len(shown) < len(numbers):
            yield LeftOut(
                f"the {'smallest' if found else 'last'} {len(numbers) - len(shown):,} of the {len(numbers):,} leaves"
            )
        if found:
            if isinstance(trees, SymmetricTrees):
                yield (
                    "Here l2 draws a leaf towards its parent's value v, and not towards 0: "
                    "value = v + (learning rate × G − H × v) / (H + l2)."
                )
            for at, leaf in enumerate(shown[:_WORKED_LEAVES], 1):
                value = number(trees.values(tree, leaf)[0])
                yield Equation(f"value of leaf {at}", self._step(tree, leaf, sums[leaf], found), value)
        yield "Each row adds its leaf's value to its score, which gives it a new p and a new residual."
        if not tree:
            yield from self.sql("sum the residuals in each bin", "The SQL whose sums choose the tests", first=True)
            yield from self.sql("Sum the residuals in each leaf", "The SQL that gives G and H", opened=True, first=True)
            yield from self.sql("leaf's value", "The SQL that moves the scores", first=True)

    def _step(self, tree: int, leaf: int, sums: Sequence[float], found: Round) -> str:
        (rows, g, h), rate, l2 = sums, f"{found.rate:.3g}", f"{found.l2:.4g}"
        if abs(value := self._trees.values(tree, leaf)[0]) > found.rate * LARGEST_STEP * (1 - 1e-4):
            return f"{rate} × {number(math.copysign(LARGEST_STEP, value))} (the largest step allowed)"
        if isinstance(self._trees, OrdinaryTrees):
            return f"{rate} × {bracketed(g)} / ({number(h)} + {l2})"
        v = bracketed(self._trees.parent_values(tree, leaf)[0])
        if rows < (self.subject.options.get("min_samples_leaf") or 0):
            return f"{v} (its parent's, as it has too few rows)"
        return f"{v} + ({rate} × {bracketed(g)} − {number(h)} × {v}) / ({number(h)} + {l2})"

    def _residuals(self, tree: int, shown: Sequence[int]) -> Iterator[Part]:
        lines, start = [], self.fitted.params["start"]
        for name, label, (*earlier, leaf) in ((*row[:2], row[2][: tree + 1]) for row in self._placed_rows):
            scores = np.sum([start, *(self._trees.values(*reached) for reached in enumerate(earlier))], axis=0)
            p, place = _probabilities(scores)[0], str(shown.index(leaf) + 1) if leaf in shown else "another"
            lines.append([name, label, scores[0], p, (label == self.schema.classes[-len(start)]) - p, place])
        if lines:
            names = ["row", self.schema.target.column, "score", "p", "residual", "leaf"]
            yield Table(names, lines, answers={2, 3, 4, 5}, caption="The rows before this round")

    @cached_property
    def _placed_rows(self) -> list[tuple[str, str, list[int]]]:
        if not isinstance(trees := self._trees, OrdinaryTrees):
            return []
        rows = countable_rows(self.subject)
        return [(row["name"], row["label"], trees.first_reached(row, _WORKED_ROUNDS)) for row in rows]

    def _stop(self) -> Iterator[Part]:
        history, kept = self.fitted.params["history"], self.fitted.params["trees"]
        yield Heading("When to stop", 3)
        if not (losses := history.get("loss")):
            yield "This model has no record of its loss by round, as an update drops it."
            return
        yield "The loss is the mean, over the rows, of −ln(the probability of the row's own class)."
        if held_out := history.get("held_out_loss"):
            yield "Some rows are held out. They grow no tree, so their loss shows when more trees stop helping."
            why = (
                f"It was lowest after round {kept:,}, at {number(held_out[kept - 1])}. Training went on to round "
                f"{len(held_out):,} without a clear gain, so it stopped and dropped the later trees."
                if kept < len(held_out)
                else f"It was {number(held_out[-1])} after round {kept:,}, and still falling. Training stopped as the "
                "rounds were used up or the last ones had gained too little."
            )
            why = why if self.fitted.params["depth"] else "No round lowered it, so the model has only its start."
        else:
            shares = np.divide(self.subject.class_weights, sum(self.subject.class_weights))
            first = float(-shares @ np.log(shares.clip(1e-300)))
            why = f"It went from {number(first)} to {number(losses[-1])} in {text.counted(len(losses), 'round')}. " + (
                f"That is under {LITTLE_LEFT:.0%} of what it was, so training stopped."
                if losses[-1] <= LITTLE_LEFT * first and self.subject.options.get("early_stopping", True)
                else "No rows were held out to say when to stop, so training used all its rounds (the option trees)."
            )
        yield why
        yield from self.drawn("history")

    def model(self) -> Iterator[Part]:
        yield self.subject.scoring.classifier.describe(self.fitted, None)[0]
        yield from self.drawn("regions")

    def _scores(self, leaves: Sequence[int]) -> Vector:
        """At the start and after each round."""
        values = [self._trees.values(tree, leaf) for tree, leaf in enumerate(leaves)]
        return np.cumsum([self.fitted.params["start"], *values], axis=0)

    def prediction(self, row: Row) -> Iterator[Part]:
        (leaves, query), labels, gaps = self._trees.reached(row), self._labels, gaps_in(self.subject, row)
        scores = self._scores(leaves)
        shares, start, end = _probabilities(scores), scores[0], scores[-1]
        best, count = int(end.argmax()), len(leaves)
        spans = [(at, at + 1) for at in range(min(count, _FOLLOWED_ROUNDS))]
        spans += [(len(spans), count)] * (count > len(spans))
        lines: list[list[str | float]] = [["start", "", "", start[best], shares[0, best]]]
        for first, last in spans:
            path = in_words(self._trees.path(first, leaves[first]), gaps)
            which = [str(last), path] if last == first + 1 else [f"{first + 1}–{last}", "the other trees together"]
            lines.append([*which, scores[last, best] - scores[first, best], scores[last, best], shares[last, best]])
        names = ["round", "the tests that the row passes", "adds", "score", "p"]
        shown: list[Part] = [Table(names, lines, caption=f"The score of {labels[best]}")]
        shown += [[pictures.rounds(scores, shares, self.schema)]] if can_plot() else []
        yield "The row begins with the starting score, and each tree adds the value of the leaf that the row reaches."
        yield Answer("How does its score move in the first two rounds?", shown, lines=3)
        yield Sql(render(query, self.subject.engine.dialect), "The SQL that finds the row's leaves", opened=False)
        likeliest = board.likeliest(end)
        sums = ", ".join(f"{number(end[at] - start[at])} to the score of {labels[at]}" for at in likeliest)
        yield f"In all, the trees add {sums}."
        for at in likeliest:
            yield Equation(f"score of {labels[at]}", added([start[at], end[at] - start[at]]), number(end[at]))
        yield from board.other_classes(self.schema.classes)
        if len(labels) == 1:
            yield from board.sigmoid(self.schema.classes, end[0], [1 - shares[-1, 0], shares[-1, 0]])
        else:
            yield from board.softmax(self.schema.classes, end.tolist(), shares[-1].tolist())

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        def rounds() -> Picture:
            scores = self._scores(self._trees.reached(self.subject.row(row))[0])
            return pictures.rounds(scores, _probabilities(scores), self.schema)

        found, params = super().pictures(row, features) | {"rounds": rounds}, self.fitted.params
        if "history" in found:
            found["history"] = lambda: charts.history(params["history"], self.iteration, kept=params["trees"])
        return found
