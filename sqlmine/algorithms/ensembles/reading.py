"""An ensemble's trees in words, and the leaves that a row reaches in them, however they are stored."""

from __future__ import annotations

import math
import sys
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cached_property

from sqlmine.algorithms.ensembles import node_table
from sqlmine.algorithms.ensembles.ensemble import read_trees, split_test, table_of
from sqlmine.algorithms.ensembles.symmetric import Level, SymmetricTree
from sqlmine.algorithms.ensembles.tree import Split
from sqlmine.algorithms.lessons.board import all_of
from sqlmine.algorithms.lessons.subject import Row, Subject
from sqlmine.algorithms.rule import Condition, merged
from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, subquery
from sqlmine.scoring.plan import Points


def side(split: Split, feature: Feature, high: bool) -> Condition:
    """The values that take one side of a split."""
    missing = split.missing_high == high
    if split.marks is not None:
        levels = frozenset(level for level, mark in zip(feature.levels, split.marks, strict=True) if mark == "-x"[high])
        return Condition(feature, levels=levels, known=bool(levels), missing=missing)
    if split.cut == sys.float_info.max:
        return Condition(feature, known=not high, missing=missing)
    return replace(
        Condition(feature, above=split.cut) if high else Condition(feature, up_to=split.cut), missing=missing
    )


def in_words(path: Iterable[Condition], gaps: Container[Feature] | None = None) -> str:
    """Missing values are mentioned for the features in `gaps`, or else for those that had some in training."""
    tests = [
        replace(test, missing=test.missing and (test.feature.has_missing if gaps is None else test.feature in gaps))
        for test in merged(list(path))
    ]
    return all_of(tests, 4) or "every row"


def gaps_in(subject: Subject, row: Row) -> list[Feature]:
    """The features whose value is missing or was never seen."""
    given = [(feature, row[feature.input_name]) for feature in subject.plain_features]
    return [feature for feature, value in given if (value is None if feature.numeric else value not in feature.levels)]


class OrdinaryTrees:
    """Trees count from 0. Nodes are numbered as in `Trees`."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.trees = trees = read_trees(subject.fitted, lambda query: subject.fetch(query).to_pylist())
        self._lows = {split.node: trees.roots + 2 * at for at, split in enumerate(trees.splits)}

    def reached(self, row: Row) -> tuple[list[int], Fragment]:
        """The row's leaf in each tree, and the query that found them."""
        table = table_of(self._subject.fitted)
        point = self._subject.query(row, {name: q.col(name) for name in node_table.coded(table).values})
        query = node_table.leaves(table, Points(subquery(point, "the_row"), single=True))
        return [leaf - 1 for leaf in self._subject.fetch(query)["leaf"].to_pylist()], query

    def first_reached(self, row: Row, count: int) -> list[int]:
        """A quicker way for a few small trees."""
        return list(self._subject.values(row, dict(self._cases[:count])).values())

    @cached_property
    def _cases(self) -> list[tuple[str, q.Expr]]:
        cases = self.trees.cases(lambda split: split_test(split, self._subject.schema), lambda _, node: q.integer(node))
        return [(f"reached_{at}", case) for at, case in enumerate(cases)]

    def values(self, tree: int, leaf: int) -> list[float]:
        return self.trees.values[leaf]

    def path(self, tree: int, node: int) -> list[Condition]:
        if node < self.trees.roots:
            return []
        at, high = divmod(node - self.trees.roots, 2)
        split = self.trees.splits[at]
        return [*self.path(tree, split.node), side(split, self._subject.schema.features[split.feature], bool(high))]

    def children(self, node: int) -> list[int]:
        return [self._lows[node], self._lows[node] + 1] if node in self._lows else []

    def test_at(self, node: int) -> Condition | None:
        """What sends a row to the node's first child."""
        return self.path(0, self._lows[node])[-1] if node in self._lows else None

    def leaves(self, tree: int) -> dict[int, int]:
        """From left to right, each with the number that it had in the queries that grew its tree."""

        def below(node: int) -> list[int]:
            return [node, *(one for child in self.children(node) for one in below(child))]

        numbers = {node: at for at, node in enumerate(sorted(below(tree)))}
        return {node: numbers[node] for node in below(tree) if node not in self._lows}


class SymmetricTrees:
    """The same for symmetric trees, whose leaves count from 1 in each tree."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._model = subject, subject.fitted.params["symmetric"]

    def _tree(self, tree: int) -> SymmetricTree:
        return SymmetricTree([Level(*level) for level in self._model["levels"][tree]], self._model["values"][tree])

    def reached(self, row: Row) -> tuple[list[int], Fragment]:
        leaves = [q.col(f"leaf_{at}") for at in range(1, len(self._model["levels"]) + 1)]
        query = self._subject.query(row, {"leaves": q.array(leaves)})
        return self._subject.fetch(query)[0][0].as_py(), query

    def values(self, tree: int, leaf: int) -> list[float]:
        return [output[leaf - 1] for output in self._tree(tree).values[-1]]

    def parent_values(self, tree: int, leaf: int) -> list[float]:
        *above, last = self._tree(tree).values
        return [output[(leaf - 1) % len(output)] for output in above[-1]] if above else [0.0] * len(last)

    def path(self, tree: int, leaf: int) -> list[Condition]:
        own = self._tree(tree)
        return [
            self._branch(level, (leaf - 1) // math.prod(own.shape[:depth]) % own.shape[depth])
            for depth, level in enumerate(own.levels)
        ]

    def levels(self, tree: int) -> list[tuple[str, int]]:
        """Each level's feature, and how many branches it has."""
        own, features = self._tree(tree), self._subject.schema.features
        return [(features[level.feature].name, size) for level, size in zip(own.levels, own.shape, strict=True)]

    def leaves(self, tree: int) -> dict[int, int]:
        return {leaf: leaf for leaf in range(1, math.prod(self._tree(tree).shape) + 1)}

    def _branch(self, level: Level, branch: int) -> Condition:
        feature = self._subject.schema.features[level.feature]
        codes = [code for code, taken in enumerate(level.branches[1:]) if taken == branch]
        found = Condition(feature, known=bool(codes), missing=level.branches[0] == branch)
        if not feature.numeric or not codes:
            return replace(found, levels=frozenset(feature.levels[code] for code in codes))
        edges = [-math.inf, *self._model["cuts"][level.feature], math.inf]
        return replace(found, above=edges[codes[0]], up_to=edges[codes[-1] + 1])
