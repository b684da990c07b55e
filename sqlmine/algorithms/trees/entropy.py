"""The multiway branches that ID3 and C4.5 weigh by entropy."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

from sqlglot import exp

from sqlmine.algorithms.trees.cuts import along_numbers, cuts_along
from sqlmine.algorithms.trees.grower import Level
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record


def entropy(counts: Sequence[Expr], size: Expr) -> Expr:
    """-sum of p * log2(p), with p = count / size."""
    zero = q.integer(0)
    terms = [q.when(q.gt(count, zero), q.mul(count, q.call("LN", q.div(size, count))), zero) for count in counts]
    return q.div(q.add(*terms), q.mul(size, q.call("LN", q.double(2))))


def branches_of(level: Level, admissible: Callable[[Fragment], Fragment], tie: float = 1e-12) -> exp.Table:
    """A row per node, attribute and branch. A number's branches lie on the two sides of its best cut.

    Gives the columns of `counts` with `outcome` for the value, which is NULL for missing ones, and a
    number's `cut`, `next_number` and `cuts_tried`. `admissible` filters the cuts, and entropies within `tie` are equal.
    """
    sums = [q.named(q.sum(column), column.name) for column in level.columns()]
    query: Fragment = bind("trees/id3/category_branches", counts=level.counts, class_counts=level.columns())
    if level.data.numeric:
        best = bind(
            "trees/id3/best_cuts",
            cuts=admissible(cuts_along(level, [along_numbers(level)])),
            tie=q.double(tie),
            low_entropy=entropy(level.columns("low"), q.internal("low")),
            high_entropy=entropy(level.columns("high"), q.internal("high")),
        )
        cuts = level.table("cuts", "the cut of each numeric attribute that leaves the least entropy", best)
        query = bind("trees/id3/branches", counts=level.counts, cuts=cuts, class_counts=sums)
    return level.table("branches", "the branches that each attribute would make", query, "node, column_number, outcome")


def winning_branches(level: Level, branches: exp.Table, scores: exp.Table) -> dict[int, list[Record]]:
    """The branches of each node's chosen attribute, in order, the one for missing values last."""
    found: dict[int, list[Record]] = defaultdict(list)
    for row in level.fetch("the branches of the winners", bind("trees/id3/winners", branches=branches, scores=scores)):
        found[row["node"]].append(row)
    for rows in found.values():
        rows.sort(key=lambda row: (row["outcome"] is None, row["outcome"] or ""))
    return found
