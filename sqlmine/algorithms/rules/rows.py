"""The rows as both rule learners see them."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.scoring.plan import Stage


def distinct_rows(data: TrainingSet, rows: exp.Table, *, numbered: bool = False) -> exp.Table:
    columns = [feature.stored for feature in data.features]
    query = bind(
        "rules/distinct_rows",
        row_number=q.idiom("row_number") if numbered else None,
        columns=columns,
        class_number=q.position(data.schema.classes, LABEL),
        size=data.size,
        rows=rows,
        groups=[*columns, LABEL],
    )
    table = data.work.table("distinct_rows", "Count each different row", query)
    data.work.stop_if(q.is_null(q.internal("class_number")), q.text("A class is new to the list above. Train again."))
    return table


def seen(feature: Feature) -> Expr:
    """A feature's value after `seen_stage`."""
    return feature.input if feature.numeric else q.col(f"seen_{feature.alias}")


def seen_stage(features: Sequence[Feature]) -> Stage:
    values = {seen(f).name: q.when(q.among(f.input, f.levels), f.input) for f in features if not f.numeric}
    return Stage("seen", "A category that training never saw counts as missing.", values)
