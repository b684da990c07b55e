"""The SQL that boosting runs on any table: probabilities from log-odds, and sums of residuals in bins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.ensembles import sampling
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.features.copies import with_splitting_key
from sqlmine.features.training_set import WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select, subquery, union_all
from sqlmine.scoring.plan import Stage, chained
from sqlmine.scoring.scores import from_margins

NODE, HELD_OUT = q.internal("node"), q.internal("held_out")
# A smaller table cannot spare rows.
FEWEST_TO_HOLD_OUT = 500
# From this many rows on, a GROUP BY for each feature beats one over all of them, though it takes longer to plan.
_ROWS_TO_COUNT_APART = 8_000
# DuckDB slows down with the square of the columns that it stacks.
_STACKED_AT_ONCE = 64
# On fewer rows than this, Python rounds the sums rather than SQL each term, which leaves the SQL as plain as the book.
_ROWS_TO_ROUND = 200
LARGEST_STEP = 8


class Round(NamedTuple):
    """What a tree's values came from, for a lesson."""

    rate: float
    l2: float
    sums: dict[int, list[float]]  # by node: its weight, and the first output's residuals and hessians


def outputs(data: TrainingSet, prefix: str) -> list[exp.Column]:
    """Two classes share one output, which speaks for the second."""
    names = data.schema.per_class(prefix)
    return list(map(q.col, names[1:] if len(names) == 2 else names))


def impurity(data: TrainingSet) -> float:
    return float(1 - sum(np.square(data.class_weights)) / data.total_weight**2)


def weighed(value: Expr, data: TrainingSet) -> Expr:
    """A term of a sum that must not depend on the order of the rows."""
    if not data.weighted and data.count < _ROWS_TO_ROUND:
        return value
    return sampling.rounded(q.mul(WEIGHT, value) if data.weighted else value, data)


def sums_in(columns: Sequence[pa.ChunkedArray], data: TrainingSet) -> np.ndarray:
    """Fetched sums of `weighed` terms, side by side."""
    sums = np.column_stack([column.to_numpy() for column in columns])
    return sums.round(9) if not data.weighted and data.count < _ROWS_TO_ROUND else sums


def keyed_rows(data: TrainingSet, coding: Coding, carried: Sequence[Expr] = ()) -> Fragment:
    """The rows' codes, label and weight, and a random key that copies share."""
    rows, by = sampling.coded_rows(data, coding, carried)
    return subquery(with_splitting_key(data, subquery(rows, "coded"), data.seed, by=by), "drawn")


def with_probabilities(data: TrainingSet, margins: Fragment, columns: Sequence[Expr]) -> With:
    """A SELECT of `columns`, which may read each class's probability, from a query that gives the log-odds."""
    plan = from_margins(data.schema, [], outputs(data, "margin"))
    shares = dict(zip(data.schema.per_class("p"), plan.probabilities, strict=True))
    queries, last = chained([*plan.stages, Stage("probabilities", "", shares)], q.table("margins"))
    return With([("margins", "The log-odds so far.", margins), *queries], select(columns, last))


def histogram(
    data: TrainingSet,
    coding: Coding,
    features: Sequence[int],
    node: Expr,
    measures: Sequence[Expr],
    sums: Mapping[str, Expr],
    learning: Expr | None,
    depth: int,
) -> pa.Table:
    """(node, feature, code) and the `sums` of the columns `measures`, over the rows that are `learning`."""
    codes, numbers = [coding.columns[at] for at in features], [q.integer(at + 1) for at in features]
    named, rows = list(map(q.named, sums.values(), sums)), data.rows
    query: Fragment
    if data.count < _ROWS_TO_COUNT_APART or data.work.engine.prefers_single_scan:
        step = len(codes) if data.work.engine.prefers_single_scan else _STACKED_AT_ONCE
        stacks = [q.stack(feature=numbers[at:][:step], code=codes[at:][:step]) for at in range(0, len(codes), step)]
        slots = {"sums": named, "measures": measures, "node": node, "rows": rows, "learning": learning}
        query = union_all(bind("ensembles/boosting/histogram", codes=stacked, **slots) for stacked in stacks)
    else:
        placed = rows if node is NODE else q.table("placed")
        query = union_all(
            bind("ensembles/boosting/histogram_of_one", feature=number, code=code, sums=named, rows=placed)
            for number, code in zip(numbers, codes, strict=True)
        )
        if node is not NODE:
            placing = select([q.named(node, NODE), *codes, *measures], rows, learning)
            query = bind("ensembles/boosting/histograms", placed=placing, histograms=query)
    found = data.work.fetch_table(f"Depth {depth}: sum the residuals in each bin", query)
    data.work.stop_if_changed("the splits", "histogram")
    return found
