"""Random draws that depend on the seed and the rows' contents, never on their order."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind

_SAMPLE_ROWS = 16_000


def hashed(seed: int, *values: Expr) -> Expr:
    """A whole number from 0 to 2^60."""
    return q.idiom("hash", q.integer(seed), *values)


def with_draws(
    rows: Fragment, used: Sequence[Expr], seed: int, within: Sequence[Expr] = (), most_copies: int = 0
) -> Fragment:
    """`rows` and a column `draw`, which differs even between identical rows, unless they are up to `most_copies`."""
    slots: dict[str, Fragment] = {
        "rows": rows,
        "row_hash": hashed(seed, *used),
        "copies": [*within, q.internal("row_hash")],
        "draw": hashed(seed, q.internal("row_hash"), q.internal("copy_number")),
    }
    if most_copies:
        return bind("features/draws_with_copies", most_copies=q.integer(most_copies), **slots)
    return bind("features/draws", **slots)


def sample(data: TrainingSet, about: int = _SAMPLE_ROWS) -> exp.Table:
    """About so many distinct rows, or all the rows if they are at most twice that."""
    if data.count <= 2 * about:
        return data.rows
    draw = q.mod(hashed(data.seed, *data.columns), q.integer(data.count // about))
    query = bind("features/sample", columns=data.columns, rows=data.rows, draw=draw)
    drawn = data.work.table("sample", "Draw a sample of the rows", query)
    # A table of few distinct rows has few distinct values, so counting all of it is cheap.
    return drawn if data.work.count(drawn) >= about // 8 else data.rows
