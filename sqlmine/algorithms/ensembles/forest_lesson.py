"""The lesson on a random forest."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.ensembles import pictures
from sqlmine.algorithms.ensembles.ensemble import EnsembleParams
from sqlmine.algorithms.ensembles.forest import Root
from sqlmine.algorithms.ensembles.reading import OrdinaryTrees, gaps_in, in_words, side
from sqlmine.algorithms.lessons import board
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.board import by_class, countable_rows, squared_shares
from sqlmine.algorithms.lessons.subject import Row, RowChoice
from sqlmine.query.functions import Vector
from sqlmine.query.templates import render
from sqlmine.reports.numerals import number
from sqlmine.reports.parts import Answer, Card, Equation, Heading, Part, Sql, Table
from sqlmine.reports.picture import Picture, can_plot

_COMPARED_TREES, _FOLLOWED_TREES = 6, 5


def _gini(counts: Vector) -> float:
    return float(1 - np.square(counts / counts.sum()).sum())


def _gini_equation(name: str, counts: Vector) -> Equation:
    return Equation(name, " − ".join(["1", *squared_shares(counts.tolist())]), number(_gini(counts)))


def _gini_after(sides: Vector) -> float:
    return float(sum(counts.sum() * _gini(counts) for counts in sides) / sides.sum())


class ForestLesson(Lesson[EnsembleParams]):
    @cached_property
    def _trees(self) -> OrdinaryTrees:
        return OrdinaryTrees(self.subject)

    def learning(self) -> Iterator[Part]:
        yield Heading("Each tree draws its own rows", 3)
        if any("stands for 1 / chance" in step.sql for step in self.steps):
            yield (
                "This table is large, so the trees learn from samples. Each row is drawn by chance, more readily in a "
                "rare class, and then stands for the rows that were not drawn."
            )
        else:
            yield (
                "A tree draws each row 0, 1, 2 or more times: once on average, and with the chance 1/e = 0.368 not "
                "at all. So a sample has about as many rows as the table, and yet misses about a third of them."
            )
        yield from self._draws()
        yield from self.sql("bootstrap", "The SQL that draws the samples", opened=True, first=True)
        yield Heading("Each node draws its own features", 3)
        yield (
            "A node may test only the features that it has drawn at random. It finds the best test of each, and takes "
            "the one that leaves the lowest Gini impurity: 1 minus the sum of the squared class shares."
        )
        for roots in self.details("roots"):
            yield from map(self._root, roots)
        if not self.details("roots"):
            yield "The model keeps the tests that won, and not the draws or the counts behind them."
        yield from self.sql("Depth 0", "The SQL that draws the features and counts the classes", first=True)
        yield Heading("So the trees differ", 3)
        yield Answer("Compare your roots with those of the other trees.", list(self._differences()), lines=0)

    def _draws(self) -> Iterator[Part]:
        """Training knows its rows by their codes. Rows with equal codes are alike to it, so either may be named."""
        for edges, drawn in filter(None, self.details("draws")):
            lines = []
            for row in countable_rows(self.subject):
                key = [row["label"]]
                for at, feature in enumerate(self.schema.features):
                    if (value := row[feature.input_name]) is None:
                        key.append(0)
                    else:
                        key.append(1 + (bisect_left(edges[at], value) if at in edges else feature.levels.index(value)))
                lines.append([row["name"], row["label"], *drawn[tuple(key)].pop()])
            if lines:
                names = ["row", self.schema.target.column, *(f"tree {at}" for at in range(1, len(lines[0]) - 1))]
                yield Table(names, lines, caption="How often each row was drawn")

    def _root(self, root: Root) -> Card:
        features, classes, counts = self.schema.features, self.schema.classes, root.counts
        drawn = [features[at].name for at in root.tests]
        parts: list[Part] = [
            f"Its sample holds {by_class(counts, classes, board.MOST_CLASSES)}. It drew {len(drawn)} of the "
            f"{text.counted(len(features), 'feature')}: {text.listed(drawn)[1:-1]}.",
            _gini_equation("Gini before", counts),
        ]
        found = {at: test for at, test in root.tests.items() if test}
        chosen = self._trees.test_at(root.tree)
        if not found or not chosen:
            outcome = "None of them splits the sample, so it tries every feature." if chosen else "It stays a leaf."
            return Card(f"The root of tree {root.tree + 1}", [*parts, Answer("What does the root do?", [outcome])])
        words = {at: in_words([side(split, features[at], False)]) for at, (split, _) in found.items()}
        lines: list[list[str | float]] = [
            [words[at], *(by_class(own, classes) for own in sides), _gini_after(sides)]
            for at, (_, sides) in found.items()
        ]
        best = features.index(chosen.feature)
        sides = found[best][1]
        terms = [f"{number(own.sum())}/{number(sides.sum())} × {number(_gini(own))}" for own in sides]
        names = ["best test", "rows that pass", "rows that fail", "Gini after"]
        decision: list[Part] = [
            f"For {words[best]}:",
            *(
                _gini_equation(f"Gini of the rows that {how}", own)
                for how, own in zip(("pass", "fail"), sides, strict=True)
            ),
            Equation("Gini after", " + ".join(terms), number(_gini_after(sides))),
            f"So the root tests {text.shown(chosen.feature.name)}. Each child draws its features anew.",
        ]
        if _gini_after(sides) > min(_gini_after(own) for _, own in found.values()) + 1e-9:
            decision.append("A feature with many categories can do well by luck, and competes with that taken off.")
        table = Table(names, lines, {list(found).index(best)}, answers={1, 2, 3})
        return Card(f"The root of tree {root.tree + 1}", [*parts, table, Answer("Which test wins?", decision)])

    def _differences(self) -> Iterator[Part]:
        trees, count = self._trees, self.fitted.params["trees"]

        def test(node: int) -> str:
            return in_words([found]) if (found := trees.test_at(node)) else "(a leaf)"

        lines: list[list[str | float]] = [
            [tree + 1, test(tree), *(list(map(test, trees.children(tree))) or ["", ""]), len(trees.leaves(tree))]
            for tree in range(min(count, _COMPARED_TREES))
        ]
        names = ["tree", "root", "then, if it holds", "then, if not", "leaves"]
        yield Table(names, lines, caption="How the first trees begin")
        roots = Counter(found.feature.name for found in map(trees.test_at, range(count)) if found)
        if roots:
            tally = text.listed([f"{text.shown(name)} in {n:,}" for name, n in roots.most_common()])[1:-1]
            yield f"Among the {text.counted(count, 'tree')}, the root tests {tally}."

    def model(self) -> Iterator[Part]:
        yield from self.subject.scoring.classifier.describe(self.fitted, None)
        yield from super().model()

    @cached_property
    def _extra_vote(self) -> Vector:
        """The class shares of all the rows. The first release's forests lack this vote, as their zeros show."""
        priors, count = np.divide(self.subject.class_weights, sum(self.subject.class_weights)), self._trees.trees.roots
        least = np.min(self._trees.trees.values, axis=0) * count * (count + 1)
        return np.asarray(priors * (least >= priors * (1 - 1e-5)).all())

    def _votes(self, leaves: Sequence[int]) -> tuple[Vector, Vector]:
        """The class shares of these leaves, and the probabilities. A leaf stores its part of the mean."""
        values, extra = np.array([self._trees.trees.values[leaf] for leaf in leaves]), self._extra_vote
        shares = values * (len(leaves) + extra.sum()) - extra / len(leaves)
        return shares.round(5).clip(0), values.sum(axis=0) / values.sum()

    def prediction(self, row: Row) -> Iterator[Part]:
        (leaves, query), classes, extra = self._trees.reached(row), self.schema.classes, self._extra_vote
        (shares, probabilities), gaps = self._votes(leaves), gaps_in(self.subject, row)
        lines = [
            [str(tree + 1), in_words(self._trees.path(tree, leaf), gaps), by_class(shares[tree], classes)]
            for tree, leaf in enumerate(leaves[:_FOLLOWED_TREES])
        ]
        yield "The row goes down every tree to a leaf. The tree's vote is shared out by the class shares of that leaf."
        shown: list[Part] = [Table(["tree", "the tests that the row passes", "vote"], lines, caption="The first trees")]
        shown += [[pictures.votes(shares, probabilities, self.schema)]] if can_plot() else []
        yield Answer("See how each tree votes.", shown, lines=0)
        yield Sql(render(query, self.subject.engine.dialect), "The SQL that finds the row's leaves", opened=False)
        totals, voters = shares.sum(axis=0), len(leaves) + round(extra.sum())
        summed = by_class(totals, classes, board.MOST_CLASSES)
        yield f"The votes of the {text.counted(len(leaves), 'tree')} add up to {summed}."
        if extra.any():
            yield (
                "One more vote is shared out by the class shares of all the training rows, so that no class is "
                f"impossible. The probability is the mean of the {voters:,} votes."
            )
        likeliest = board.likeliest(probabilities)
        for at in likeliest:
            votes = f"({number(totals[at])} + {number(extra[at])})" if extra.any() else number(totals[at])
            yield Equation(f"P({text.shown(classes[at])})", f"{votes} / {voters}", number(probabilities[at]))
        yield from board.other_classes(self.schema.classes)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        def votes() -> Picture:
            return pictures.votes(*self._votes(self._trees.reached(self.subject.row(row))[0]), self.schema)

        return super().pictures(row, features) | {"votes": votes}
