"""Notices a column that is missing, or has unseen categories, far more often than in training."""

from __future__ import annotations

import math

from sqlmine.features.reading import unchecked
from sqlmine.features.schema import OTHER, Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Engine, Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, render, select, subquery
from sqlmine.query.workspace import Record

# A query or a CSV file is dear to read a second time, so only its first rows are checked.
_HEAD_ROWS = 100_000
_SMALLEST_RISE = 0.1
# The chance of any notice on rows that are like the training rows.
_FALSE_ALARMS = 0.001
# What a model that recorded only that some values were missing is taken to have seen at worst.
_UNRECORDED_SHARE = 0.95
_LONGEST_EXAMPLE = 40


def missing_notices(engine: Engine, source: Source, schema: Schema, training_rows: int) -> list[str]:
    """A notice for each such column, from one aggregate query."""
    notices: dict[str, str] = {}
    counts = _counts(engine, source, schema)
    for feature, found in zip(schema.inputs, counts, strict=True):
        rows, missing, unseen = found["n"], found["n"] - found["known"], found["unseen"]
        share = feature.missing_share
        if share is None:
            share = _UNRECORDED_SHARE if feature.has_missing and missing == rows else 0.0
            missing *= not feature.has_missing or missing == rows
        # New rows bring new categories about as often as training saw one for the first time (Good and Turing).
        expected = min(1.0, share + feature.pooled_share + len(feature.levels) / training_rows)
        if rows and _far_above((missing + unseen) / rows, rows, expected, training_rows, len(counts)):
            is_head = not source.rescannable and rows == _HEAD_ROWS
            scope = f"the first {rows:,} rows" if is_head else "these rows"
            notices.setdefault(feature.column, _notice(feature, found, scope))
    return list(notices.values())


def _counts(engine: Engine, source: Source, schema: Schema) -> list[Record]:
    features, rows = schema.inputs, source.relation
    read = [_value(feature, source.column(feature.root)) for feature in features]
    values = [q.internal(f"value_{at}") for at in range(len(features))]
    unseen = [
        q.when(q.negated(q.among(value, f.own_levels)), value) if f.is_category else q.cast(q.NULL, "VARCHAR")
        for f, value in zip(features, values, strict=True)
    ]
    summary = q.stack(
        place=list(map(q.integer, range(len(features)))),
        n=[q.COUNT] * len(features),
        known=[q.call("COUNT", value) for value in values],
        unseen=[
            q.call("COUNT", new) if f.is_category else q.integer(0) for f, new in zip(features, unseen, strict=True)
        ],
        example=[
            q.idiom("text", q.call("MIN", new)) if f.is_category else new
            for f, new in zip(features, unseen, strict=True)
        ],
    )
    checked: Fragment = rows
    if not source.rescannable:
        columns = [q.col(source.column(name).name) for name in schema.roots]
        checked = subquery(bind("features/head", columns=columns, rows=rows, most=q.integer(_HEAD_ROWS)), "head")
    # Named first: DuckDB compares every aggregate's expression with all the others, which takes long on a wide table.
    named = subquery(select(list(map(q.named, read, values)), checked), "named")
    query = bind("evaluation/missing", summary=summary, rows=named)
    return sorted(engine.fetch(render(query, engine.dialect)).to_pylist(), key=lambda found: found["place"])


def _value(feature: Feature, column: Column) -> Expr:
    """Never fails: a value that cannot be read is for the scoring query to refuse."""
    conversion = unchecked(feature, q.col(column.name), column, bounded=False)
    value = conversion.unpooled or conversion.value
    return q.idiom("bytewise", value) if feature.is_category else value


def _far_above(share: float, rows: int, expected: float, training_rows: int, features: int) -> bool:
    """Whether the missing share has doubled or the known share halved, beyond chance by a G-test."""
    risen = share >= expected + _SMALLEST_RISE or share == 1 > expected
    if not (risen and (share >= 2 * expected or 1 - share <= (1 - expected) / 2)):
        return False
    pooled = (share * rows + expected * training_rows) / (rows + training_rows)
    evidence = rows * _divergence(share, pooled) + training_rows * _divergence(expected, pooled)
    return evidence > math.log(features / _FALSE_ALARMS)


def _divergence(share: float, pooled: float) -> float:
    return sum(p * math.log(p / mean) for p, mean in ((share, pooled), (1 - share, 1 - pooled)) if p > 0)


def _notice(feature: Feature, found: Record, scope: str) -> str:
    def quoted(value: str) -> str:
        return repr(value[:_LONGEST_EXAMPLE])

    rows, missing, unseen = found["n"], found["n"] - found["known"], found["unseen"]
    before = "" if feature.missing_share is None else f", against {feature.missing_share:.0%} in training"
    if unseen <= missing:
        what = "missing or unseen" if unseen else "missing"
        return f'"{feature.column}" is {what} in {(missing + unseen) / rows:.0%} of {scope}{before}.'
    levels = ", ".join(map(quoted, feature.own_levels[:3])) + ", ..." * (len(feature.own_levels) > 3)
    return (
        f'"{feature.column}" has a value that the model does not know, such as {quoted(found["example"])}, in '
        f"{unseen / rows:.0%} of {scope}. Those count as {OTHER if feature.pooled else 'missing'}. It knows {levels}."
    )
