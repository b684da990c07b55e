"""Adds rows to k-NN's stored points."""

from __future__ import annotations

from sqlglot import exp

from sqlmine.algorithms.knn.cells import FEW_POINTS
from sqlmine.algorithms.knn.space import Space, value_names
from sqlmine.features.batch import Batch
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind


def more_points(batch: Batch, space: Space, stored: Expr, points: exp.Table) -> exp.Table:
    """The `stored` points and the new `points` in one table, which is not yet cut into cells."""
    schema, sample_key = batch.data.schema, q.internal("sample_key")
    counts, values = schema.per_class("n"), value_names(schema)
    # A new category moves the codes of those after it.
    changed = {
        axis: q.substitute(space.placed(at, feature), {feature.input_name: q.col(value)})
        for at, (feature, axis, value) in enumerate(zip(space.features, space.axes, values, strict=True))
        if not feature.numeric
    }
    changed |= {n: q.mul(q.col(n), q.double(by)) for n, by in zip(counts, batch.rescaling, strict=True) if by != 1}
    columns = [*space.stored_columns(schema), *[sample_key] * bool(space.vectors)]
    query = bind(
        "knn/more_points",
        cell=q.integer(1) if batch.rows > FEW_POINTS and not space.vectors else None,
        sample_key=q.call("MIN", sample_key) if space.vectors else None,
        place=list(map(q.col, [*values, *space.coordinates])),
        counts=[q.named(q.sum(q.col(n)), n) for n in counts],
        earlier=[q.named(changed[c.name], c.name) if c.name in changed else c for c in columns],
        stored=stored,
        columns=columns,
        points=points,
    )
    return batch.data.work.table("points", "Add them to the stored points", query)
