"""Numbers, and the calendar parts of dates. They are held as DOUBLE, with NULL for NaN and the infinities."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from sqlmine.features.kinds.base import FeatureKind, LabelledRows, Profile
from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Record

_DAY_PARTS = ("year", "month", "day", "weekday")
_PARTS = {
    Kind.DATE: _DAY_PARTS,
    Kind.TIMESTAMP: (*_DAY_PARTS, "hour"),
    Kind.INSTANT: (*_DAY_PARTS, "hour"),
    Kind.TIME: ("hour", "minute"),
}
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|pk|uid|uuid|rowid|idx|index|no|nr|row|row_?num(ber)?)$|^id[\W_]|^unnamed: 0$|^#$)"
    r"|[a-z](Id|ID|Key|No)$|^column0+$|^(?i:customer|user|passenger|order|account|product|record)id$"
)


class Numbers(FeatureKind):
    def features_of(self, column: Column, role: str) -> list[Feature]:
        parts = () if role else ("",) if column.kind.is_number else _PARTS.get(column.kind, ())
        return [Feature(column.name, column.kind, numeric=True, part=part, clamped=bool(part)) for part in parts]

    def owns(self, feature: Feature) -> bool:
        return feature.numeric

    def profile(self, rows: LabelledRows, features: Sequence[Feature]) -> list[Profile]:
        values = {feature: rows.value(feature) for feature in features}
        # Floats are first read as they are, which is quicker.
        plain = {f: _as_double(rows.source.column(f.column)) for f in features if f.kind == Kind.FLOAT}
        found = _ranges(rows, values | plain)
        if not_finite := [f for f in plain if not all(math.isfinite(found[f][end] or 0) for end in ("low", "high"))]:
            found |= _ranges(rows, {feature: values[feature] for feature in not_finite})
            plain = {feature: value for feature, value in plain.items() if feature not in not_finite}
        return [
            Profile(
                replace(feature, low=row["low"] or 0.0, high=row["high"] or 0.0).known_in(row["known"], rows.count),
                plain.get(feature, values[feature]),
                row["known"],
                constant=row["low"] == row["high"],
                identifies=row.get("distinct_values") == row["known"],
                unexpected=[q.negated(q.idiom("is_finite", feature.stored))] if feature in plain else [],
            )
            for feature, row in found.items()
        ]


def may_identify(feature: Feature, source: Source) -> bool:
    """Whether it is a number that is declared or named as a key."""
    declared = feature.kind == Kind.INTEGER and feature.column in source.keys
    return declared or (feature.kind.is_number and bool(_ID_NAME.search(feature.column)))


def _whole(feature: Feature) -> Expr:
    """ARFF, R and pandas keep identifiers as floats. A measurement, such as a price index, has fractions."""
    value = feature.stored
    return value if feature.kind == Kind.INTEGER else q.when(q.eq(value, q.call("FLOOR", value)), value)


def range_summary(features: Sequence[Feature]) -> dict[str, list[Expr]]:
    return {
        "attribute": [q.text(feature.name) for feature in features],
        "known": [q.call("COUNT", feature.stored) for feature in features],
        "low": [q.call("MIN", feature.stored) for feature in features],
        "high": [q.call("MAX", feature.stored) for feature in features],
    }


def _as_double(column: Column) -> Expr:
    return q.col(column.name) if column.type == "DOUBLE" else q.cast(q.col(column.name), "DOUBLE")


def _ranges(rows: LabelledRows, values: Mapping[Feature, Expr]) -> dict[Feature, Record]:
    summary, zero = range_summary(list(values)), q.integer(0)
    # NaN is the largest of the negated values too. MAX(x) may come from a Parquet file's statistics, which skip it.
    summary["low"] = [q.sub(zero, q.call("MAX", q.sub(zero, feature.stored))) for feature in values]
    if keys := [feature for feature in values if may_identify(feature, rows.source)]:
        summary["distinct_values"] = [
            q.call("COUNT", exp.Distinct(expressions=[_whole(feature)])) if feature in keys else q.NULL
            for feature in values
        ]
    query = bind("features/numbers", summary=q.stack(**summary), rows=rows.select(values))
    found = {row["attribute"]: row for row in rows.work.fetch("Find the range of each numeric column", query)}
    return {feature: found[feature.name] for feature in values}
