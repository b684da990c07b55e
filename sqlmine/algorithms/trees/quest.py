"""QUEST (Loh and Shih 1997): choose the attribute by a statistical test, and only then its cut.

Numbers are tested by ANOVA and, failing that, by Levene's test; categories by chi-square. The cut is where
two normal densities cross. Categories first become numbers (CRIMCOORD). Pruning is CART's.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from typing import ClassVar

from sqlmine.algorithms.options import Option, Options, flag, positive
from sqlmine.algorithms.trees import tails
from sqlmine.algorithms.trees.cart import gini
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS
from sqlmine.algorithms.trees.cost_complexity import CostComplexityTree
from sqlmine.algorithms.trees.cuts import two_way_branchings, two_way_cuts
from sqlmine.algorithms.trees.discriminant import category_order, discriminant_cut
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.grower import Branching, Level, SplitRule
from sqlmine.algorithms.trees.significance import chi_square, most_significant
from sqlmine.features.moments import Moments
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, select, subquery
from sqlmine.query.workspace import Record


class Discriminant(SplitRule):
    def __init__(self, alpha: float) -> None:
        self._alpha = alpha

    def choose(self, level: Level) -> dict[int, Branching]:
        query = bind("trees/quest/candidates", counts=level.counts, smallest_leaf=q.number(level.sizes.leaf))
        known = subquery(query, "known")
        moments = _moments(level, known) if level.data.numeric else None
        columns = self._attributes(level, known, moments)
        if not columns:
            return {}
        winners = q.rows({"node": "INTEGER", "column_number": "INTEGER"}, list(columns.items()))
        cuts: dict[int, float] = {}
        if moments is not None and any(level.data.features[number - 1].numeric for number in columns.values()):
            cuts = _numeric_cuts(level, bind("trees/quest/of_winners", winners=winners, rows=moments))
        query = bind("trees/quest/of_winners", winners=winners, rows=level.counts)
        level = replace(level, counts=level.table("winners", "the counts of each node's attribute", query, shown_by=""))
        ordered = _order_categories(level, cuts) if len(cuts) < len(columns) else None
        return _nearest_splits(level, cuts, ordered)

    def _attributes(self, level: Level, known: Fragment, moments: Fragment | None) -> dict[int, int]:
        """The column number that each node splits on."""
        rows: list[Record] = []
        if moments is not None:
            title = f"Depth {level.depth}: test the numeric attributes"
            rows += level.work.fetch_with(title, bind("trees/quest/f_tests", moments=moments), tails.F)
        if level.data.categorical:
            categories = subquery(select([q.STAR], known, q.not_null(q.internal("category"))), "categories")
            title = f"Depth {level.depth}: test the categorical attributes"
            rows += level.work.fetch_with(title, chi_square(level, categories), tails.CHI_SQUARE)
        tests: dict[tuple[int, bool], list[Record]] = defaultdict(list)
        for row in rows:
            tests[row["node"], row.get("test") == "Levene"].append(row)
        attributes, numeric = len(level.data.features), len(level.data.numeric)
        chosen = {}
        for node in level.nodes:
            if means := tests[node, False]:
                best = most_significant(means)
                if best["log_p"] >= math.log(self._alpha / attributes) and tests[node, True]:
                    spread = most_significant(tests[node, True])
                    best = spread if spread["log_p"] < math.log(self._alpha / (attributes + numeric)) else best
                chosen[node] = best["column_number"]
        level.work.note(
            "Each node takes the attribute with the smallest p-value. Levene's counts only if no other is small."
        )
        return chosen


def _moments(level: Level, known: Fragment) -> Fragment:
    by_class = q.stack(label=list(map(q.text, level.schema.classes)), n=level.columns())
    query = bind("trees/quest/moments", known=known, by_class=by_class)
    return level.table("moments", "the moments of each number in each class", query, "node, column_number, label")


def _numeric_cuts(level: Level, moments: Fragment) -> dict[int, float]:
    by_node: dict[int, list[Record]] = defaultdict(list)
    for row in level.fetch("the moments of the chosen numbers", moments):
        by_node[row["node"]].append(row)
    cuts = {}
    for node, rows in by_node.items():
        rows.sort(key=lambda row: level.schema.classes.index(row["label"]))
        classes = [Moments(row["n"], row["mean"], row["squares"] / row["n"]) for row in rows]
        cuts[node] = discriminant_cut(classes, min(row["low"] for row in rows), max(row["high"] for row in rows))
    return cuts


def _order_categories(level: Level, cuts: dict[int, float]) -> Fragment:
    """Places the categories along their CRIMCOORD, and adds the cuts along it to `cuts`."""
    by_node: dict[int, list[Record]] = defaultdict(list)
    query = select([q.STAR], level.counts, q.not_null(q.internal("category")))
    for row in level.fetch("the counts of the chosen categories", query):
        by_node[row["node"]].append(row)
    places = []
    for node, rows in by_node.items():
        rows.sort(key=lambda row: row["category"])
        order, low = category_order([level.class_counts(row) for row in rows])
        cuts[node] = low + 0.5
        places += [(node, rows[at]["category"], float(place)) for place, at in enumerate(order, 1)]
    given = q.rows({"node": "INTEGER", "category": "VARCHAR", "place": "DOUBLE"}, places)
    query = bind("trees/quest/order_categories", places=given, counts=level.counts, class_counts=level.columns())
    return level.table("ordered", "order the categories by their CRIMCOORD", query, "node, place")


def _nearest_splits(level: Level, cuts: dict[int, float], ordered: Fragment | None) -> dict[int, Branching]:
    low, high = level.columns("low"), level.columns("high")
    query = bind(
        "trees/quest/sides",
        wanted=q.rows({"node": "INTEGER", "wanted_cut": "DOUBLE"}, sorted(cuts.items())),
        cuts=two_way_cuts(level, ordered),
        smallest_leaf=q.number(level.sizes.leaf),
        low_gini=gini(low, q.internal("low")),
        high_gini=gini(high, q.internal("high")),
    )
    rows = level.fetch("the rows on each side of the discriminant's cut", query)
    branchings = two_way_branchings(level, rows, ordered)
    for row in rows:
        if (
            level.feature(row).numeric
            and not level.encoding.bins
            and row["place"] <= row["wanted_cut"] < row["next_place"]
        ):
            found = branchings[row["node"]]
            wanted = row["wanted_cut"]
            shortened = (float(f"{near:.7g}") for near in (wanted, wanted - abs(wanted) * 1e-6))
            cut = next((short for short in shortened if row["place"] <= short < row["next_place"]), wanted)
            branchings[row["node"]] = replace(found, split=replace(found.split, cuts=(cut,)))
    return branchings


class QUEST(CostComplexityTree):
    name = "quest"
    title = "QUEST tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {"prune": flag(True), "alpha": positive(0.05, 1)}

    def encoding(self, data: TrainingSet, options: Options) -> Encoding:
        data.check_magnitudes(self.name)
        return super().encoding(data, options)

    def rule(self, data: TrainingSet, options: Options) -> SplitRule:
        return Discriminant(options["alpha"])
