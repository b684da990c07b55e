"""The test that CHAID and QUEST share."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.trees.grower import Level
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record


def chi_square(level: Level, groups: Fragment, carried: Sequence[str] = ()) -> Fragment:
    """Pearson's statistic for each node and attribute, from a row per group with its `n_<class>`."""
    counts, totals, zero = level.columns(), level.columns("all"), q.integer(0)
    pairs = list(zip(counts, totals, strict=True))
    return bind(
        "trees/chi_square",
        groups=groups,
        group_size=q.add(*counts),
        class_totals=[q.named(q.over(q.sum(count), "whole"), total.name) for count, total in pairs],
        squares=q.add(*(q.when(q.gt(count, zero), q.div(q.squared(count), total), zero) for count, total in pairs)),
        classes=q.add(*(q.when(q.gt(total, zero), q.integer(1), zero) for total in totals)),
        keys=[q.internal(name) for name in ("node", "column_number", "attribute", *carried)],
    )


def most_significant(tests: Sequence[Record]) -> Record:
    """The test with the smallest p-value; the earlier column on a tie."""
    least = min(test["log_p"] for test in tests)
    tied = [test for test in tests if test["log_p"] <= least + 1e-8 * max(1, -least)]
    return min(tied, key=lambda test: test["column_number"])
