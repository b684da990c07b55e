"""Random forest (Breiman 2001): the mean of many Gini trees that are made to differ.

Each tree learns from a bootstrap sample, and each node chooses among a few features drawn at random.
The trees grow together, a level at a time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sqlglot import exp

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.ensembles import node_table, sampling
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.ensemble import Ensemble, EnsembleParams, stored, summed, table_of
from sqlmine.algorithms.ensembles.splits import Histogram, Sums, Whole, best_splits
from sqlmine.algorithms.ensembles.tree import Split, Trees, significant
from sqlmine.algorithms.options import Option, Options, flag, whole
from sqlmine.errors import UnsuitedError
from sqlmine.features.random_keys import hashed, with_random_key
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.limits import MAX_DEPTH, MAX_NODES, MAX_TREES
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Dialect
from sqlmine.query.templates import Fragment, bind, select, subquery
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan
from sqlmine.scoring.scores import normalised

# The default number of trees falls once trees times rows would pass the limit, down to so many for each class.
_TREES, _TREES_TIMES_ROWS, _TREES_PER_CLASS = 100, 2_000_000, 4
_POOL_ROWS = 500_000
# A tree draws so many rows for each class, or this share of the table if that is more, up to the limit.
_ROWS_PER_CLASS, _TREE_SHARE, _TREE_ROWS = 3_000, 1 / 40, 50_000
_ROWS_AT_ONCE = 2_000_000
_DEPTH = 16
# Up to this many rows the trees grow in full. Above, a node must hold this share of the excess to be split.
_FULLY_GROWN_ROWS = 3_000
_SPLIT_SHARE = 1 / 150
_SHOWN_LEVELS, _SHOWN_TREES, _LISTED_ROWS = 2, 2, 100
_NODE, _FEATURE = q.internal("node"), q.internal("feature")
_SPLIT_TYPES = dict.fromkeys(["node", "feature", "cut", "low_child", "high_child", "if_missing"], "INTEGER")
_SPLIT_TYPES["marks"] = "VARCHAR"


class Root(NamedTuple):
    """What a tree's root could choose from, for a lesson."""

    tree: int
    counts: Sums  # of the classes in its sample
    tests: dict[int, tuple[Split, Sums] | None]  # by drawn feature, its best split and the counts on each side


class RandomForest(Ensemble[EnsembleParams]):
    name = "random_forest"
    title = "Random forest"
    options: ClassVar[dict[str, Option]] = {
        "trees": whole(None, 1, MAX_TREES),
        "max_features": whole(None),
        "max_depth": whole(None, 0, MAX_DEPTH),
        "min_samples_leaf": whole(None),
        "min_samples_split": whole(None, 2),
        "sample": flag(True),
    }

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[EnsembleParams]:
        classes = len(data.schema.classes)
        usual = max(_TREES_TIMES_ROWS // data.count, _TREES_PER_CLASS * classes) if options["sample"] else _TREES
        trees = options["trees"] or min(usual, _TREES)
        # A large table gains more from large trees than from many. So fewer trees get more rows and more nodes.
        growth = max(_TREES / max(trees, usual), 1) ** 0.4
        size = int(min(max(_ROWS_PER_CLASS * classes, data.count * _TREE_SHARE) * growth, _TREE_ROWS))
        size = max(size, sampling.fewest_rows(data))
        pool_size = max(min(int(16 / growth * size), _POOL_ROWS), 2 * size)
        pooled = sampling.pool(data, pool_size) if options["sample"] else data
        grower = _Grower(pooled, options | {"trees": trees}, size, growth)
        return FittedModel(data.schema, *stored(data, grower.coding, grower.grow()))

    def compile(self, fitted: FittedModel[EnsembleParams]) -> Plan:
        votes = fitted.schema.per_class("votes")
        stages = summed(fitted, votes, "The mean, over the trees, of the leaf's class shares.")
        return normalised(stages, list(map(q.col, votes)), branching=fitted.rows is None)

    def explain(self, fitted: FittedModel[EnsembleParams]) -> Explanation:
        """How far each feature's tests moved the predicted class's probability ahead of the runner-up's."""
        return node_table.explanation(table_of(fitted), list(map(q.col, fitted.schema.per_class("votes"))))


class _Grower:
    def __init__(self, data: TrainingSet, options: Options, sample_size: int, growth: float) -> None:
        self._data, self._work, self.coding = data, data.work, Coding(data)
        self._per_node = min(options["max_features"] or math.ceil(math.sqrt(len(data.features))), len(data.features))
        self._chance, self._tree_rows = None, float(data.count)
        if options["sample"] and data.count > 1.5 * sample_size:
            self._chance, self._tree_rows = sampling.class_chances(data, sample_size)
        self._depth, self._smallest_split = options["max_depth"], options["min_samples_split"] or 0
        if self._depth is None:
            excess = min((data.total_weight - _FULLY_GROWN_ROWS) * _SPLIT_SHARE, min(data.class_weights) / 10)
            # Few nodes of a sample's tree lie deeper, and scoring pays for each level.
            levels = 11 + math.ceil(math.log2(len(data.class_weights) * growth))
            self._depth = min(_DEPTH, levels) if self._chance else _DEPTH
            self._smallest_split = self._smallest_split or excess / growth
        # Rows may weigh less than 1, and the loosest limits must not bind them.
        self._smallest_leaf = leaf if (leaf := options["min_samples_leaf"] or 0) > 1 else 0
        self._smallest_split = max(self._smallest_split * (self._smallest_split > 2), 2 * self._smallest_leaf)
        self._trees = Trees(options["trees"])
        self._label = sampling.CLASS if self._chance else LABEL  # numbers are quicker to group than text
        # Of each node. A tiny table can give a tree an empty sample, and its root keeps these.
        self._sums = [np.tile([data.total_weight, *data.class_weights], (options["trees"], 1))]

    def grow(self) -> Trees:
        data, work, columns = self._data, self._work, self.coding.columns
        coded, contents = sampling.coded_rows(data, self.coding)
        drawn = subquery(with_random_key(subquery(coded, "coded"), contents, data.seed), "drawn")
        row = [q.named(q.idiom("row_number"), q.internal("row_id")), q.packed_values(columns)]
        row += [sampling.class_number(data)] * bool(self._chance)
        query = select([*row, *contents[len(columns) :], sampling.RANDOM_KEY], drawn)
        self._coded = work.table("coded", "Give each row its codes and a random number", query)
        cells = self._per_node * len(data.schema.classes)  # what a row can add to a histogram
        at_once = max(1, int(_ROWS_AT_ONCE / self._tree_rows / max(1, cells / 20)))
        roots = range(self._trees.roots)
        for first in roots[::at_once]:
            with work.unrecorded(first > 0), work.scope():
                self._grow_together(roots[first : first + at_once])
                work.note(f"Those are the first {at_once:,} trees; the others grow alike." * (len(roots) > at_once))
        # One more tree votes by the class shares, so that no class is impossible.
        sums, priors = np.concatenate(self._sums), np.array(data.class_weights) / data.total_weight
        votes = (sums[:, 1:] / sums[:, :1] + priors / len(roots)) / (len(roots) + 1)
        return replace(self._trees, values=significant(votes, 7))

    def _grow_together(self, roots: range) -> None:
        work, trees, growing = self._work, self._trees, list(roots)
        rows = work.table("rows_0", "Draw each tree's bootstrap sample", self._bootstrap(roots))
        if work.recording:
            work.detail("draws", partial(self._draws, rows))
        for depth in count():
            first = trees.size
            with work.unrecorded(depth >= _SHOWN_LEVELS):
                splits, children = self._splits(rows, growing, depth)
                work.note("The same two statements grow the deeper levels." * (depth + 1 == _SHOWN_LEVELS))
            trees.splits += splits
            self._sums.append(children)
            if trees.size > MAX_NODES * roots.stop:
                advice = "Set max_depth or a larger min_samples_leaf."
                raise UnsuitedError(f"The trees would pass the limit of {MAX_NODES:,} nodes each. {advice}")
            growing = (first + np.flatnonzero(self._can_split(children))).tolist()
            if not growing or depth + 1 == self._depth:
                return
            with work.unrecorded(depth + 1 >= _SHOWN_LEVELS):
                earlier, query = rows, self._route(rows, splits, first, set(growing))
                rows = work.table(f"rows_{depth + 1}", f"Send the rows down to depth {depth + 1}", query)
                work.drop(earlier)

    def _can_split(self, sums: Sums) -> Sums:
        mixed = sums[:, 1:].max(1) < sums[:, 0] * (1 - 1e-9)
        return np.asarray(mixed & (self._depth > 0) & (sums[:, 0] >= self._smallest_split * (1 - 1e-6)))

    def _bootstrap(self, roots: range) -> Fragment:
        data, random = self._data, sampling.uniform(self._data.seed, sampling.RANDOM_KEY, _NODE)
        slots = {"rows": self._coded, "trees": _series(roots[0], roots[-1], "node"), "random": random}
        if self._chance:
            weight = sampling.positive_weight(q.div(data.weight, sampling.CHANCE), data)
            return bind("ensembles/forest/subsample", weight=weight, chance=self._chance, **slots)
        copies = q.internal("copies")
        weight = sampling.positive_weight(q.mul(data.weight, copies), data) if data.weighted else copies
        return bind("ensembles/forest/bootstrap", weight=weight, **slots)

    def _splits(self, rows: exp.Table, growing: Collection[int], depth: int) -> tuple[list[Split], Sums]:
        def gini(sums: Sums) -> Sums:
            """Twice over, since a bootstrap's copies double what a split gains by chance."""
            impurity = 1 - np.square(sums[:, 1:] / sums[:, :1]).sum(1)
            return np.asarray(impurity * self._data.total_weight / self._tree_rows * 2)

        def chosen(found: Histogram) -> tuple[list[Split], Sums]:
            return best_splits(
                found,
                self.coding,
                self._smallest_leaf,
                gini,
                lambda sums: np.where(self._can_split(sums), -np.inf, np.inf),
            )

        found = self._histogram(rows, self._per_node, depth)
        self._work.stop_if_changed("the splits", "histogram")
        if depth == 0:
            self._sums[0][found.node] = 0
            np.add.at(self._sums[0], found.node, found.sums / self._per_node)
        if depth == 0 and self._work.recording:
            self._work.detail("roots", partial(self._first_roots, found, chosen))
        splits, children = chosen(found)
        unlucky = [[node] for node in sorted(set(growing).difference(split.node for split in splits))]
        if not unlucky or self._per_node == len(self._data.features):
            return splits, children
        with self._work.unrecorded():  # their draw could not split them, so they try every feature
            theirs = bind("ensembles/forest/rows_of_nodes", rows=rows, nodes=q.rows({"node": "INTEGER"}, unlucky))
            more = chosen(self._histogram(theirs, len(self._data.features), depth))
        return splits + more[0], np.concatenate([children, more[1]])

    def _draws(self, rows: exp.Table) -> tuple[dict[int, list[float]], dict[tuple[Any, ...], list[list[float]]]] | None:
        """The bins' edges; and by label and codes, how often the first trees drew each such row of a small table."""
        if self._data.count > _LISTED_ROWS or self._data.weighted:
            return None
        first = select([q.STAR], rows, q.lt(_NODE, q.integer(_SHOWN_TREES)))
        copies = {(row["row_id"], row["node"]): row["weight"] for row in self._work.fetch("List the draws", first)}
        drawn: dict[tuple[Any, ...], list[list[float]]] = {}
        columns, coded = self.coding.columns, subquery(select([q.STAR], self._coded), "coded")
        codes = [q.named(q.value_at(columns, "coded", q.integer(at)), name) for at, name in enumerate(columns, 1)]
        for row in self._work.fetch("List the rows", select([q.internal("row_id"), LABEL, *codes], coded)):
            own = [copies.get((row["row_id"], tree), 0) for tree in range(min(self._trees.roots, _SHOWN_TREES))]
            drawn.setdefault(tuple(row[column.name] for column in (LABEL, *columns)), []).append(own)
        return self.coding.edges, drawn

    def _first_roots(self, found: Histogram, chosen: Callable[[Histogram], tuple[list[Split], Sums]]) -> list[Root]:
        def best(own: NDArray[np.bool_]) -> tuple[Split, Sums] | None:
            splits, sides = chosen(Histogram(found.node[own], found.feature[own], found.code[own], found.sums[own]))
            return (splits[0]._replace(cut=self.coding.threshold(splits[0])), sides[:, 1:]) if splits else None

        roots = []
        for tree in np.unique(found.node)[:_SHOWN_TREES].tolist():
            drawn = np.unique(found.feature[found.node == tree]).tolist()
            tests = {at: best((found.node == tree) & (found.feature == at)) for at in drawn}
            roots.append(Root(tree, self._sums[0][tree, 1:], tests))
        return roots

    def _histogram(self, rows: Fragment, per_node: int, depth: int) -> Histogram:
        data, classes = self._data, self._data.schema.classes
        query = bind(
            "ensembles/forest/histogram",
            random=hashed(data.seed, _NODE, _FEATURE),
            features=_series(1, len(data.features), "feature"),
            code=q.value_at(self.coding.columns, "coded", _FEATURE),
            label=self._label,
            rows=rows,
            coded=self._coded,
            per_node=q.integer(per_node),
        )
        found = self._work.fetch_table(f"Depth {depth}: count the classes in each bin", query)
        given = found[self._label.name]
        labels = given.to_numpy() - 1 if self._chance else pc.index_in(given, pa.array(classes)).to_numpy()

        def by_class(places: Whole, size: int) -> Sums:
            sums, n = np.zeros((size, 1 + len(classes))), found["n"].to_numpy()
            sums[places, 1 + labels], sums[:, 0] = n, np.bincount(places, n, size)
            return sums

        return Histogram.of(found, by_class)

    def _route(self, rows: exp.Table, splits: list[Split], first: int, growing: Collection[int]) -> Fragment:
        """`first` is the number of the first split's low child."""
        children = [node if node in growing else None for node in range(first, first + 2 * len(splits))]
        records = [
            (node, feature + 1, None if marks else cut, low, high, high if missing_high else low, marks)
            for (node, feature, cut, marks, missing_high, _), low, high in zip(
                splits, children[::2], children[1::2], strict=True
            )
            if low or high
        ]
        code = q.value_at(self.coding.columns, "coded", _FEATURE)
        splits_sql = q.rows(_SPLIT_TYPES, records)
        if self._work.recording:  # a line for each split is slower to plan, but can be read
            splits_sql = q.raw_sql(lambda dialect: Dialect.rows(dialect, _SPLIT_TYPES, records))
        slots = {"code": code, "category": code if self._data.categorical else None, "splits": splits_sql}
        return bind("ensembles/forest/route", rows=rows, coded=self._coded, **slots)


def _series(first: int, last: int, name: str) -> Fragment:
    numbers = q.idiom("series", q.integer(first), q.integer(last))
    return bind("ensembles/forest/series", number=q.named(numbers, q.internal(name)))
