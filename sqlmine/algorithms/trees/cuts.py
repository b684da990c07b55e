"""Candidate two-way splits: every cut along a number, or along an ordering of the categories."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlmine.algorithms.trees.grower import Branching, Level
from sqlmine.algorithms.trees.tree import Split
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select, union_all
from sqlmine.query.workspace import Record

# With two classes, one ordering holds the best subset. With more, each of the heaviest gives one to try.
_MOST_ORDERINGS = 4


def along_numbers(level: Level) -> Fragment:
    return bind("trees/order_numbers", class_counts=level.columns(), counts=level.counts)


def along_categories(level: Level) -> Fragment:
    classes = level.schema.classes
    orderings = []
    for node in level.nodes.values():
        present = sorted((at for at, n in enumerate(node.counts) if n > 0), key=lambda at: -round(node.counts[at], 6))
        tried = [min(present)] if len(present) <= 2 else present[:_MOST_ORDERINGS]
        orderings += [(node.id, classes[at]) for at in tried]
    count = q.case(zip(map(q.text, classes), level.columns(), strict=True), on=q.internal("sorted_by"))
    return bind(
        "trees/order_categories",
        class_counts=level.columns(),
        count=count,
        counts=level.counts,
        orderings=q.rows({"node": "INTEGER", "sorted_by": "VARCHAR"}, orderings),
    )


def cuts_along(level: Level, lines: Sequence[Fragment]) -> Fragment:
    """A row per cut, with the known rows' `low_<class>` and `high_<class>` on its two sides."""
    sides = []
    for count, low, high in zip(level.columns(), *map(level.schema.per_class, ("low", "high")), strict=True):
        so_far = q.over(q.sum(count), "so_far")
        sides += [q.named(so_far, low), q.named(q.sub(q.over(q.sum(count), "whole"), so_far), high)]
    return bind("trees/cuts", lines=union_all(lines), sides=sides)


def two_way_cuts(level: Level, categories: Fragment | None) -> Fragment:
    """The cuts of every attribute, with missing values tried on each side."""
    lines = [along_numbers(level)] if level.data.numeric else []
    cuts = cuts_along(level, lines if categories is None else [*lines, select([q.STAR], categories)])
    if not any(feature.has_missing for feature in level.data.features):
        return bind("trees/complete_cuts", cuts=cuts)
    sides = [
        q.named(q.add(q.col(name), q.when(_is_side(side), q.col(count, "missing"), q.integer(0))), name)
        for side in ("low", "high")
        for name, count in zip(level.schema.per_class(side), level.schema.per_class("n"), strict=True)
    ]
    return bind("trees/missing_sides", cuts=cuts, counts=level.counts, sides=sides)


def _is_side(side: str) -> Expr:
    return q.eq(q.internal("missing_side"), q.text(side))


def two_way_branchings(level: Level, winners: list[Record], categories: Fragment | None) -> dict[int, Branching]:
    """Turn the winning rows of `two_way_cuts` into splits."""
    members: dict[int, list[Record]] = defaultdict(list)
    by_category = [row for row in winners if not level.feature(row).numeric]
    if by_category and categories is not None:
        types = {"node": "INTEGER", "column_number": "INTEGER", "sorted_by": "VARCHAR"}
        chosen = q.rows(types, [[row[name] for name in types] for row in by_category])
        query = bind("trees/subsets", chosen=chosen, ordered=categories)
        for member in level.fetch("list the categories on each side", query):
            members[member["node"]].append(member)
    return {row["node"]: _branching(level, row, members[row["node"]]) for row in winners}


def _branching(level: Level, row: Record, members: list[Record]) -> Branching:
    feature, counts = level.feature(row), [level.class_counts(row, "low"), level.class_counts(row, "high")]
    fitted = row["missing_side"] is not None
    missing = ("low", "high").index(row["missing_side"]) if fitted else int(row["high"] > row["low"] * (1 + 1e-10))
    at = row["column_number"] - 1
    if feature.numeric:
        last = row["next_place"] is None
        cuts = () if last else (level.encoding.threshold(feature, row["place"], row["next_place"]),)
        return Branching(Split(at, cuts=cuts, missing=missing, saw_missing=fitted), counts)
    groups = tuple(
        tuple(sorted(member["category"] for member in members if (member["place"] > row["place"]) == high))
        for high in (False, True)
    )
    return Branching(Split(at, groups=groups, missing=missing, saw_missing=fitted), counts)
