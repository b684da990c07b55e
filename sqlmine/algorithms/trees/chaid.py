"""CHAID (Kass 1980): merge the categories that do not differ, then split on the most significant attribute.

adjusted p = p(chi-square of the merged table) * the number of ways to merge into that many groups

Numbers are cut at their deciles and merge only with their neighbours. Missing values are a category that
may join any group. Growth stops where no adjusted p-value is small enough, and nothing is pruned.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.algorithms.options import Option, Options, positive, whole
from sqlmine.algorithms.trees import tails
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS, TreeClassifier, default_sizes
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.grower import Branching, Level, Sizes, SplitRule
from sqlmine.algorithms.trees.merging import log_ways, merge
from sqlmine.algorithms.trees.significance import chi_square, most_significant
from sqlmine.algorithms.trees.tree import Missing, Node, Split
from sqlmine.algorithms.trees.trials import best_smoothing, grow_with_trials
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record

_SMALLEST_LEAF = 3
# On a large table nearly every split is significant, so only size can stop the growth.
_ABOUT_LEAVES = 250
# Up to this many open nodes, the steps name each group's members.
_NAMED_NODES = 16
# A large table has large leaves, which need too little smoothing to be worth a trial tree.
_LARGE_TABLE_SMOOTHING = 10


@dataclass(frozen=True)
class _Grouping:
    """One attribute in one node. A missing value is None, and comes last."""

    values: list[float | str | None]
    group_of: list[int]
    counts: list[list[float]]  # for each group

    def members(self) -> list[list[float | str | None]]:
        groups: list[list[float | str | None]] = [[] for _ in self.counts]
        for value, group in zip(self.values, self.group_of, strict=True):
            groups[group].append(value)
        return groups


class ChiSquare(SplitRule):
    def __init__(self, alpha_merge: float, alpha_split: float) -> None:
        self._alpha_merge, self._alpha_split = alpha_merge, alpha_split

    def choose(self, level: Level) -> dict[int, Branching]:
        groupings = self._merged(level)
        if not groupings:
            return {}
        level.work.note(
            f"Python merges the most alike pair of groups while its p-value is above {self._alpha_merge:g}."
        )
        tests: dict[int, list[Record]] = defaultdict(list)
        for row in self._tested(level, groupings):
            tests[row["node"]].append(row | {"log_p": row["log_p"] + row["log_multiplier"]})
        winners = [most_significant(rows) for rows in tests.values()]
        return {
            row["node"]: _branching(level, row, groupings[row["node"], row["column_number"]])
            for row in winners
            if row["log_p"] <= math.log(self._alpha_split)
        }

    def _merged(self, level: Level) -> dict[tuple[int, int], _Grouping]:
        """By node and column number, where two groups or more are left."""
        query = bind("trees/chaid/categories", counts=level.counts, class_counts=level.columns())
        table = level.work.fetch_table(f"Depth {level.depth}: fetch the counts, to merge categories", query)
        columns, found = table["column_number"].to_numpy(), {}
        for number, feature in enumerate(level.data.features, 1):
            start, end = np.searchsorted(columns, [number, number + 1])
            for node, grouping in self._merged_attribute(level, feature, table.slice(start, end - start)).items():
                found[node, number] = grouping
        return found

    def _merged_attribute(self, level: Level, feature: Feature, table: pa.Table) -> dict[int, _Grouping]:
        values = table["number" if feature.numeric else "category"].to_pylist()
        counts: Vector = np.column_stack([table[name].to_numpy() for name in level.schema.per_class("n")])
        nodes, starts = np.unique(table["node"].to_numpy(), return_index=True)
        spans = list(pairwise([*starts.tolist(), len(values)]))
        merged = merge(
            [counts[start:end] for start, end in spans],
            floats=[values[end - 1] is None for _, end in spans] if feature.numeric else None,
            alpha=self._alpha_merge,
            smallest=level.sizes.leaf,
        )
        return {
            node: _Grouping(values[start:end], *groups)
            for node, (start, end), groups in zip(nodes.tolist(), spans, merged, strict=True)
            if len(groups[1]) > 1
        }

    @staticmethod
    def _tested(level: Level, groupings: dict[tuple[int, int], _Grouping]) -> list[Record]:
        named = len(level.nodes) <= _NAMED_NODES
        rows = []
        for (node, number), grouping in groupings.items():
            feature = level.data.features[number - 1]
            floating = feature.numeric and grouping.values[-1] is None
            ways = log_ways(len(grouping.values), len(grouping.counts), ordered=feature.numeric, floating=floating)
            names = list(map(_named, grouping.members())) if named else [None] * len(grouping.counts)
            rows += [
                (node, number, feature.name, name, ways, *counts)
                for name, counts in zip(names, grouping.counts, strict=True)
            ]
        types = {"node": "INTEGER", "column_number": "INTEGER", "attribute": "VARCHAR", "members": "VARCHAR"}
        types |= dict.fromkeys(["log_multiplier", *level.schema.per_class("n")], "DOUBLE")
        groups = level.table("groups", "the merged groups", q.rows(types, rows), "node, column_number, members")
        query = chi_square(level, groups, carried=["log_multiplier"])
        return level.work.fetch_with(f"Depth {level.depth}: test each attribute's groups", query, tails.CHI_SQUARE)


def _named(members: list[float | str | None]) -> str:
    return text.listed(
        ["missing" if value is None else value if isinstance(value, str) else f"to {value:g}" for value in members]
    )


def _branching(level: Level, row: Record, grouping: _Grouping) -> Branching:
    members, at = grouping.members(), row["column_number"] - 1
    missing = grouping.group_of[-1] if grouping.values[-1] is None else None
    if level.feature(row).numeric:
        tops = [max(numbers) for group in members if (numbers := [v for v in group if isinstance(v, float)])]
        split = Split(at, cuts=tuple(tops[:-1]), missing=missing, saw_missing=missing is not None)
    else:
        groups = tuple(levels for group in members if (levels := tuple(v for v in group if isinstance(v, str))))
        split = Split(at, groups=groups, missing=missing, saw_missing=missing is not None)
    return Branching(split, grouping.counts)


class CHAID(TreeClassifier):
    name = "chaid"
    title = "CHAID tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {
        "alpha_merge": positive(0.05, 1),
        "alpha_split": positive(0.05, 1),
        "intervals": whole(10, 2, 64),
    }
    missing = Missing.BRANCH
    exact_rows = 0

    def sizes(self, data: TrainingSet, options: Options) -> Sizes:
        return default_sizes(data, options, restrained=True, leaf=_SMALLEST_LEAF, about_leaves=_ABOUT_LEAVES)

    def encoding(self, data: TrainingSet, options: Options) -> Encoding:
        return Encoding.in_intervals(data, options["intervals"])

    def rule(self, data: TrainingSet, options: Options) -> SplitRule:
        return ChiSquare(options["alpha_merge"], options["alpha_split"])

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        data = encoding.data
        if not data.can_tune or data.count > EXACT_ROWS:
            super().grow(encoding, start, roots, options)
            for root in roots if data.count > EXACT_ROWS else ():
                root.smooth(_LARGE_TABLE_SMOOTHING)
            return
        grown = grow_with_trials(encoding, start, roots, self.rule(data, options), self.sizes(data, options), 1)
        for root, trials in zip(roots, grown, strict=True):
            root.smooth(smoothing := best_smoothing(trials.losses(np.zeros(1))[:, 0]))
            data.work.note(f"Smoothing each node by {smoothing:g} rows of its parent's gives the lowest Brier score.")
