"""GROUP BY over many columns at once, giving a row per attribute and value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, union_all
from sqlmine.query.workspace import Workspace

_NO_CATEGORY = q.cast(q.NULL, "VARCHAR")
_NO_NUMBER = q.cast(q.NULL, "DOUBLE")
# A GROUP BY per column is the plainest to read and the fastest per row, but each has a fixed cost.
_FEW_COLUMNS = 6
_FEW_ROWS = 3_000
_MANY_ROWS = 200_000
# Each group of a grouping set carries the columns of all the others.
_MOST_SETS = 30
# DuckDB allocates all the columns of a named query for each GROUP BY that reads it. More need a table, or one scan.
MANY_COLUMNS = 100
# A view is planned again for each GROUP BY. Each of its columns then costs as much as stacking this many rows.
_ROWS_PER_VIEW_COLUMN = 300


@dataclass(frozen=True)
class Attribute:
    """A feature to count."""

    number: int  # the feature's position, counted from 1
    feature: Feature
    numeric: bool  # its column holds numbers, which may be codes

    @property
    def category(self) -> Expr:
        return _NO_CATEGORY if self.numeric else self.feature.stored

    @property
    def quantity(self) -> Expr:
        return self.feature.stored if self.numeric else _NO_NUMBER


def attributes_of(features: Sequence[Feature]) -> list[Attribute]:
    return [Attribute(number, feature, feature.numeric) for number, feature in enumerate(features, 1)]


def value_counts(
    work: Workspace,
    rows: Fragment,
    row_count: float,
    attributes: Sequence[Attribute],
    keys: Sequence[Expr],
    measures: Mapping[str, Expr],
    *,
    in_one_scan: bool = False,
) -> Fragment:
    """Gives (column_number, attribute, category, number, *keys, *measures).

    Both `category` and `number` are NULL for a missing value.
    """
    sums = [q.named(measure, q.internal(name)) for name, measure in measures.items()]
    carried = list(
        map(q.internal, sorted({name for part in [*keys, *measures.values()] for name in q.references(part)}))
    )
    if work.engine.prefers_single_scan and row_count > _FEW_ROWS:
        kinds = [[one for one in attributes if one.numeric == numeric] for numeric in (True, False)]
        return union_all(_exploded(alike, rows, carried, keys, sums) for alike in kinds if alike)
    if in_one_scan or work.engine.prefers_single_scan or _quicker_stacked(work, rows, row_count, len(attributes)):
        stacked = q.stack(
            column_number=[q.integer(attribute.number) for attribute in attributes],
            attribute=[q.text(attribute.feature.name) for attribute in attributes],
            category=[attribute.category for attribute in attributes],
            number=[attribute.quantity for attribute in attributes],
        )
        return bind(
            "features/count_stacked",
            columns=[*carried, stacked],
            rows=rows,
            results=[*keys, *sums],
            groups=[*map(q.internal, ("column_number", "attribute", "category", "number")), *keys],
        )
    all_text = not any(attribute.numeric for attribute in attributes)
    if work.engine.prefers_grouping_sets and all_text and row_count > _MANY_ROWS and 2 < len(attributes) <= _MOST_SETS:
        return _in_sets(attributes, rows, keys, sums)
    return union_all(
        bind(
            "features/count_one",
            column_number=q.integer(attribute.number),
            attribute=q.text(attribute.feature.name),
            category=attribute.category,
            number=attribute.quantity,
            results=[*keys, *sums],
            rows=rows,
            groups=[attribute.feature.stored, *keys],
        )
        for attribute in attributes
    )


def packed_counts(
    work: Workspace, rows: Fragment, attributes: Sequence[Attribute], keys: Sequence[Expr], size: Expr
) -> Fragment:
    """`value_counts` with the measure `n`, for attributes whose values have few combinations."""
    groups = [*(attribute.feature.stored for attribute in attributes), *keys]
    together = bind("features/count_together", groups=groups, size=size, rows=rows)
    measures = {"n": q.cast(q.sum(q.internal("n")), "DOUBLE")}
    return value_counts(work, together, 0, attributes, keys, measures, in_one_scan=True)


def _quicker_stacked(work: Workspace, rows: Fragment, row_count: float, columns: int) -> bool:
    if columns > MANY_COLUMNS and work.is_view(rows):
        return row_count <= _ROWS_PER_VIEW_COLUMN * columns
    return columns > _FEW_COLUMNS and row_count <= _FEW_ROWS


def _in_sets(attributes: Sequence[Attribute], rows: Fragment, keys: Sequence[Expr], sums: Sequence[Expr]) -> Fragment:
    grouped = [q.eq(q.call("GROUPING", one.category), q.integer(0)) for one in attributes]
    return bind(
        "features/count_in_sets",
        column_number=q.case(zip(grouped, (q.integer(one.number) for one in attributes), strict=True)),
        attribute=q.case(zip(grouped, (q.text(one.feature.name) for one in attributes), strict=True)),
        category=q.case(zip(grouped, (one.category for one in attributes), strict=True)),
        results=[*keys, *sums],
        rows=rows,
        keys=keys or None,
        sets=[one.category for one in attributes],
    )


def _exploded(
    alike: Sequence[Attribute], rows: Fragment, carried: Sequence[Expr], keys: Sequence[Expr], sums: Sequence[Expr]
) -> Fragment:
    """For attributes of one kind. Spark explodes an array of values three times as fast as one of structs."""
    place, item, numeric = q.add(q.internal("place"), q.integer(1)), q.internal("item"), alike[0].numeric
    return bind(
        "features/count_exploded",
        column_number=q.lookup([attribute.number for attribute in alike], place),
        attribute=q.lookup([attribute.feature.name for attribute in alike], place),
        category=_NO_CATEGORY if numeric else item,
        number=item if numeric else _NO_NUMBER,
        results=[*keys, *sums],
        columns=[*carried, q.idiom("exploded", q.array([attribute.feature.stored for attribute in alike]))],
        rows=rows,
        groups=[q.internal("place"), item, *keys],
    )
