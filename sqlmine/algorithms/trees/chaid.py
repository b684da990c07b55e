"""CHAID (Kass 1980): merge the categories that do not differ, then split on the most significant attribute.

adjusted p = p(chi-square of the merged table) * the number of ways to merge into that many groups

Numbers are cut at their deciles and merge only with their neighbours. Missing values are a category that
may join any group. Growth stops where no adjusted p-value is small enough, and nothing is pruned.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.algorithms.options import Option, Options, positive, whole
from sqlmine.algorithms.rule import Condition
from sqlmine.algorithms.trees import tails
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS, TreeClassifier, default_sizes
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.grower import Branching, Level, Sizes, SplitRule
from sqlmine.algorithms.trees.merging import log_ways, merge, merges
from sqlmine.algorithms.trees.printing import outcome
from sqlmine.algorithms.trees.sql import VALUE, alias, cte, listed
from sqlmine.algorithms.trees.tree import Missing, Node, Split
from sqlmine.algorithms.trees.trials import best_smoothing, grow_with_trials
from sqlmine.features.folds import Folds
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, With, bind, union_all
from sqlmine.query.workspace import Record

_SMALLEST_LEAF = 3
# On a large table nearly every split is significant, so only size can stop the growth.
_ABOUT_LEAVES = 250
# Up to this many open nodes, the steps name each group's members.
_NAMED_NODES = 16
# A large table has large leaves, which need too little smoothing to be worth a trial tree.
_LARGE_TABLE_SMOOTHING = 10
_ATTRIBUTE_TYPES = dict.fromkeys(["at_node", "column_number"], "INTEGER")
_ATTRIBUTE_TYPES |= {"name": "VARCHAR", "members": "VARCHAR", "log_multiplier": "DOUBLE"}
_VALUE_TYPES = {"number": "INTEGER", "category": "VARCHAR"}
_CELL_TYPES = dict.fromkeys(["node", "attribute", "value"], "INTEGER") | {"label": "VARCHAR", "n": "DOUBLE"}


@dataclass(frozen=True)
class _Grouping:
    """One attribute in one node. A missing value is None, and comes last."""

    values: list[float | str | None]
    group_of: list[int]
    counts: list[list[float]]  # for each group
    start: list[list[float]]  # for each value

    def members(self) -> list[list[float | str | None]]:
        groups: list[list[float | str | None]] = [[] for _ in self.counts]
        for value, group in zip(self.values, self.group_of, strict=True):
            groups[group].append(value)
        return groups


class ChiSquare(SplitRule):
    def __init__(self, encoding: Encoding, sizes: Sizes, alpha_merge: float, alpha_split: float) -> None:
        super().__init__(encoding, sizes)
        self._alpha_merge, self._alpha_split = alpha_merge, alpha_split

    def choose(self, level: Level) -> dict[int, Branching]:
        groupings = self._merged(level)
        if not groupings:
            return {}
        level.work.note(
            f"Python merges the most alike pair of groups while its p-value is above {self._alpha_merge:g}."
        )
        tests: dict[int, list[Record]] = defaultdict(list)
        found = self._tested(level, groupings)
        level.detail("tests", found.copy)
        level.detail(
            "merges", lambda: [self._merges(*key, own) for key, own in groupings.items() if key[0] in level.carded]
        )
        for row in found:
            if self.may_win(level, row):
                tests[row["node"]].append(row | {"log_p": row["log_p"] + row["log_multiplier"]})
        winners = [tails.most_significant(rows, self.encoding.position) for rows in tests.values()]
        return {
            row["node"]: self._branching(at := self.encoding.position(row), groupings[row["node"], at])
            for row in winners
            if level.first or row["log_p"] <= math.log(self._alpha_split)
        }

    def _merged(self, level: Level) -> dict[tuple[int, int], _Grouping]:
        """By node and feature, where two groups or more are left."""
        data, parts = self.data, []
        for kind, counts, features in (
            ("number", "numbers", data.numeric),
            ("category", "categories", data.categorical),
        ):
            values = [
                alias(VALUE if name == kind else q.cast(q.NULL, held), name) for name, held in _VALUE_TYPES.items()
            ]
            columns = listed(
                "node", alias(self.encoding.column_number, "column_number"), *values, self.encoding.shown_label, "n"
            )
            parts += [bind("trees/chaid/counts", columns=columns, counts=q.table(counts))] * bool(features)
        order = listed(*q.ascending(map(q.internal, ["column_number", "node", "number", "category"])), "label")
        final = bind("query/in_order", columns=q.STAR, source=q.table("counts"), order=order)
        table = level.fetch("count the classes, to merge categories", With([("counts", "", union_all(parts))], final))
        level.work.stop_if_changed(f"the splits at depth {level.depth}", f"counts_at_{level.depth}")
        columns, found = table["column_number"].to_numpy(), {}
        for at, feature in enumerate(data.features):
            start, end = np.searchsorted(columns, [at + 1, at + 2])
            for node, grouping in self._merged_attribute(feature, table.slice(start, end - start)).items():
                found[node, at] = grouping
        return found

    def _merged_attribute(self, feature: Feature, table: pa.Table) -> dict[int, _Grouping]:
        classes = {label: at for at, label in enumerate(self.data.schema.classes)}
        tables: dict[int, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(lambda: [0.0] * len(classes)))
        columns = table.select(["node", "number" if feature.numeric else "category", "label", "n"]).to_pydict()
        for node, value, label, n in zip(*columns.values(), strict=True):
            tables[node][value][classes[label]] = n
        merged = merge(
            [np.array(list(counts.values())) for counts in tables.values()],
            floats=[None in counts for counts in tables.values()] if feature.numeric else None,
            alpha=self._alpha_merge,
            smallest=self.sizes.leaf,
        )
        edges = self.encoding.bins[feature.name].upper_edges if feature.numeric else None
        return {
            node: _Grouping(
                [value if edges is None or value is None else edges[int(value)] for value in counts],
                *groups,
                list(counts.values()),
            )
            for (node, counts), groups in zip(tables.items(), merged, strict=True)
            if len(groups[1]) > 1
        }

    def _tested(self, level: Level, groupings: dict[tuple[int, int], _Grouping]) -> list[Record]:
        named = len({node for node, _ in groupings}) <= _NAMED_NODES
        attributes, cells = [], []
        for (node, at), grouping in groupings.items():
            feature = self.data.features[at]
            floating = feature.numeric and grouping.values[-1] is None
            ways = log_ways(len(grouping.values), len(grouping.counts), ordered=feature.numeric, floating=floating)
            members = " ".join(map(_named, grouping.members())) if named else None
            attributes.append((node, at + 1, feature.name, members, ways))
            for group, counts in enumerate(grouping.counts, 1):
                cells += [
                    (node, at + 1, group, label, n)
                    for label, n in zip(self.data.schema.classes, counts, strict=True)
                    if n
                ]
        steps = [
            ("attributes", "", q.rows(_ATTRIBUTE_TYPES, attributes)),
            ("merged", "The counts of the merged groups, each numbered in `value`.", q.rows(_CELL_TYPES, cells)),
            cte("tests", "chi_square", keys=listed("node", "attribute"), counts=q.table("merged")),
        ]
        title, query = f"Depth {level.depth}: test each attribute's groups", With(steps, bind("trees/chaid/tests"))
        return level.work.fetch_with(
            title, query, tails.CHI_SQUARE, "node column_number attribute members statistic df log_*"
        )

    def _merges(self, node: int, at: int, grouping: _Grouping) -> Record:
        """For a lesson: the values, the merges and the groups, each by its name."""
        feature, values = self.data.features[at], grouping.values
        floats = values[-1] is None if feature.numeric else None

        def name(places: Sequence[int]) -> str:
            known = [place for place in places if values[place] is not None]
            test = Condition(feature, known=bool(known), missing=len(known) < len(places))
            if known and feature.numeric:
                edges = [-math.inf, *[value for value in values if isinstance(value, float)][:-1], math.inf]
                return outcome(replace(test, above=edges[min(known)], up_to=edges[max(known) + 1]))
            return outcome(replace(test, levels=frozenset(str(values[place]) for place in known)))

        members, steps = [[place] for place in range(len(values))], []
        start = [(name(own), counts) for own, counts in zip(members, grouping.start, strict=True)]
        for kept, gone, *why in merges(
            np.array(grouping.start), floats=floats, alpha=self._alpha_merge, smallest=self.sizes.leaf
        ):
            steps.append((name(members[kept]), name(members[gone]), *why))
            members[kept] += members[gone]
        groups = [
            (name([place for place, own in enumerate(grouping.group_of) if own == group]), counts)
            for group, counts in enumerate(grouping.counts)
        ]
        return {
            "node": node,
            "attribute": feature.name,
            "start": start,
            "merges": steps,
            "groups": groups,
            "floats": floats,
        }

    def _branching(self, at: int, grouping: _Grouping) -> Branching:
        members = grouping.members()
        missing = grouping.group_of[-1] if grouping.values[-1] is None else None
        if self.data.features[at].numeric:
            tops = [max(numbers) for group in members if (numbers := [v for v in group if isinstance(v, float)])]
            split = Split(at, cuts=tuple(tops[:-1]), missing=missing, saw_missing=missing is not None)
        else:
            groups = tuple(levels for group in members if (levels := tuple(v for v in group if isinstance(v, str))))
            split = Split(at, groups=groups, missing=missing, saw_missing=missing is not None)
        return Branching(split, grouping.counts)


def _named(members: list[float | str | None]) -> str:
    return text.listed(
        ["missing" if value is None else value if isinstance(value, str) else f"to {value:g}" for value in members]
    )


class CHAID(TreeClassifier):
    name = "chaid"
    title = "CHAID tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {
        "alpha_merge": positive(0.05, 1),
        "alpha_split": positive(0.05, 1),
        "intervals": whole(10, 2, 64),
    }
    missing = Missing.BRANCH

    def sizes(self, data: TrainingSet, options: Options) -> Sizes:
        return default_sizes(data, options, restrained=True, leaf=_SMALLEST_LEAF, about_leaves=_ABOUT_LEAVES)

    def encoding(self, data: TrainingSet, options: Options) -> Encoding:
        return Encoding.in_intervals(data, options["intervals"])

    def rule(self, encoding: Encoding, options: Options) -> SplitRule:
        return ChiSquare(encoding, self.sizes(encoding.data, options), options["alpha_merge"], options["alpha_split"])

    def fit_together(self, folds: Folds, options: Options) -> None:
        """Each fold learns intervals of its own."""

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        data = encoding.data
        if not data.can_tune or data.count > EXACT_ROWS:
            super().grow(encoding, start, roots, options)
            for root in roots if data.count > EXACT_ROWS else ():
                root.smooth(_LARGE_TABLE_SMOOTHING)
            return
        grown = grow_with_trials(self.rule(encoding, options), start, roots, 1)
        for root, trials in zip(roots, grown, strict=True):
            root.smooth(smoothing := best_smoothing(trials.losses(np.zeros(1))[:, 0]))
            data.work.note(f"Smoothing each node by {smoothing:g} rows of its parent's gives the lowest Brier score.")
