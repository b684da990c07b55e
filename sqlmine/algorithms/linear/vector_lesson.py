"""What the lessons of all the methods that read a row as a vector share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.base import Lesson
from sqlmine.algorithms.lessons.board import sigmoid, softmax
from sqlmine.algorithms.lessons.subject import Row
from sqlmine.algorithms.linear.arithmetic import MOST_TERMS
from sqlmine.algorithms.linear.design import Design, slots_of
from sqlmine.algorithms.linear.linear import outputs_of
from sqlmine.features.schema import Shape
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import added, number, plain, written
from sqlmine.reports.parts import Beside, Card, Equation, LeftOut, Part, Table

MOST_ROWS = 16
_MOST_OUTPUTS = 3
_MOST_ROUNDS = 10
_COMPOSITES = {
    Shape.WORDS: "an input for each word: its TF-IDF",
    Shape.SET: "an input for each item: 1 if the row has it",
    Shape.VECTOR: "an input for each of its numbers",
}


class VectorLesson(Lesson):
    has_formulas = True

    @cached_property
    def design(self) -> Design:
        return Design(self.schema.features, **self.fitted.params["design"])

    @cached_property
    def outputs(self) -> list[str]:
        """The classes that have a score. Of two, only the second has."""
        return list(map(text.shown, self.schema.classes[len(self.schema.classes) == 2 :]))

    @property
    def margins(self) -> list[Expr]:
        return list(map(q.col, outputs_of(self.schema, "margin")))

    def computed(self, row: Row, *groups: Sequence[Expr]) -> list[Vector]:
        """What the scoring query gives for each group of expressions."""
        results = {f"value_{g}_{at}": value for g, group in enumerate(groups) for at, value in enumerate(group)}
        found = iter(self.subject.values(row, results).values())
        return [np.array([next(found) for _ in group], float) for group in groups]

    @cached_property
    def rows(self) -> list[Record]:
        """A small table or a sample, each row with the `axes` and `margins` that the scoring query gives it."""
        if self.schema.composites or not (rows := self.subject.rows_to_draw):
            return []
        found, width = (
            np.array(self.subject.scored(rows, [*self.design.axes, *self.margins]), float),
            len(self.design.axes),
        )
        return [row | {"axes": own[:width], "margins": own[width:]} for row, own in zip(rows, found, strict=True)]

    @property
    def few_rows(self) -> list[Record]:
        return self.rows if self.subject.named_rows and len(self.rows) <= MOST_ROWS else []

    def active(self, axes: Vector) -> list[tuple[int, float]]:
        """A row's coordinates and their values, but for the 0s of the categories that it does not have."""
        return [
            (block.start, float(axis)) if feature.numeric else (block.start + int(axis) - 1, 1.0)
            for feature, block, axis in zip(self.schema.features, self.design.blocks, axes, strict=True)
            if feature.numeric or axis
        ]

    def encoding(self) -> Card:
        design, parts = self.design, list[Part]()
        moments = zip(design.features, design.means, design.scales or [1.0] * len(design.means), strict=True)
        numbers = [[f.name, plain(mean, 12), plain(scale, 12)] for f, mean, scale in moments if f.numeric]
        if numbers:
            parts += [
                "A number is standardised, so that its unit does not matter: input = (value − mean) / deviation. "
                "A missing one takes the mean, and so becomes 0."
                if design.scales
                else "With scale=False a number is its own input, and a missing one takes the mean. Training still "
                "works in standard deviations from the mean, and converts its weights at the end.",
                Table(["column", "mean", "deviation"][: 3 if design.scales else 2], numbers),
            ]
        if categories := [feature for feature in design.features if not feature.numeric]:
            slots = [["missing" if level is None else level for level in slots_of(f)] for f in categories]
            rows = [[f.name, text.listed(own)[1:-1]] for f, own in zip(categories, slots, strict=True)]
            parts += [
                "A categorical column gets an input per value: 1 for the row's own, and 0 for the others (one-hot).",
                Table(["column", "an input for each of"], rows),
            ]
        parts += [f"{one.name} gets {_COMPOSITES[one.shape]}." for one in self.schema.unsummarised]
        if (few := self.few_rows) and design.width <= MOST_TERMS:
            cells = [
                [row["name"], *(written(own.get(at, 0)) for at in range(design.width)), row["label"]]
                for row in few
                for own in [dict(self.active(row["axes"]))]
            ]
            heads = ["row", *design.names(), self.schema.target.column]
            parts.append(Table(heads, cells, answers=range(1, design.width + 1), caption="The rows as inputs"))
        return Card("Columns become numbers", [*parts, *self.sql("Turn each row", "The SQL that makes the inputs")])

    def rounds(self, measure: str, settled: str, start: float | None = None) -> Card:
        """`start` is the loss before the first round."""
        curves = self.subject.scoring.classifier.history(self.fitted)
        count, noun = len(curves["loss"]), self.iteration
        picked = sorted({*range(min(count, 3)), *np.linspace(0, count - 1, min(count, _MOST_ROUNDS - 2)).astype(int)})
        picked = list(range(count)) if count <= _MOST_ROUNDS else picked
        rows = [["0", number(start, 5)]] if start else []
        rows += [[str(at + 1), *(number(curve[at], 5) for curve in curves.values())] for at in picked]
        heads = [noun, *(name.replace("held_out_", "held-out ") for name in curves)]
        left = Table(heads, rows)
        measure += f" The table has {len(picked)} of the {count:,} {noun}s." * (len(picked) < count)
        why = "that is the limit, max_iter. The loss had not settled yet." if self.is_cut_short else settled
        drawn = list(self.drawn("history")) if count > _MOST_ROUNDS else []
        ended = f"Training stopped after {text.counted(count, noun)}: {why}"
        return Card(f"The loss, {noun} by {noun}", [measure, Beside([[left], drawn]) if drawn else left, ended])

    def inputs(self, row: Row, axes: Vector) -> Iterator[Part]:
        design, known = self.design, row | self.subject.summaries(row)
        if any(feature.numeric for feature in design.features):
            yield "First the row's numbers become inputs, as in training."
        for at, (feature, axis) in enumerate(zip(design.features[: 2 * MOST_TERMS], axes, strict=False)):
            value = known[feature.input_name]
            if not feature.numeric:
                level = slots_of(feature)[int(axis) - 1] if axis else None
                if not axis:
                    how = "missing" if value is None else "like this"
                    yield f"Training never saw {feature.name} {how}, so all its inputs are 0."
                elif level is None and value is not None:
                    yield f"Training never saw this {feature.name}, so it counts as missing."
                continue
            name = feature.name + " (missing, so the mean)" * (value is None)
            if feature.clamped and value is not None and not feature.low <= value <= feature.high:
                name, value = f"{name} (kept within the range of training)", np.clip(value, feature.low, feature.high)
            difference = added([plain(design.means[at] if value is None else value, 12), plain(-design.means[at], 12)])
            working = f"({difference}) / {plain(design.scales[at], 12)}" if design.scales else ""
            yield Equation(name, working, written(axis))
        if len(design.features) > 2 * MOST_TERMS:
            yield LeftOut(f"the other {text.counted(len(design.features) - 2 * MOST_TERMS, 'column')}")
        if not all(feature.numeric for feature in design.features):
            yield "Of a categorical column's inputs, only that of the row's own value is 1. The others add nothing."

    def by_output(self, totals: Vector, noun: str, worked: Callable[[int, str], Iterable[Part]]) -> Iterator[Part]:
        """`worked` writes out the sum of one output, which it is given with its name."""
        if len(totals) == 1:
            yield from worked(0, f"{noun} for {self.outputs[0]}")
            return
        best = sorted(np.argsort(-totals, kind="stable")[:_MOST_OUTPUTS].tolist())
        yield from (Card(f"The {noun} for {self.outputs[at]}", list(worked(at, noun))) for at in best)
        if others := [f"{label} {written(totals[at])}" for at, label in enumerate(self.outputs) if at not in best]:
            yield f"The other classes get theirs in the same way: {text.listed(others, 24)[1:-1]}."

    def probabilities(self, margins: Vector, shares: Vector) -> Iterator[Part]:
        classes, scores, found = self.schema.classes, margins.tolist(), shares.tolist()
        return sigmoid(classes, scores[0], found) if len(scores) == 1 else softmax(classes, scores, found)

    @property
    def is_cut_short(self) -> bool:
        return any("max_iter" in notice for notice in self.subject.notices)
