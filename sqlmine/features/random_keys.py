"""Random keys that depend on the seed and the rows' contents, never on their order."""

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


def with_random_key(
    rows: Fragment, used: Sequence[Expr], seed: int, within: Sequence[Expr] = (), most_copies: int = 0
) -> Fragment:
    """`rows` and a column `random_key`. Identical rows share one only in groups of up to `most_copies`."""
    slots: dict[str, Fragment] = {
        "rows": rows,
        "row_hash": hashed(seed, *used),
        "copies": [*within, q.internal("row_hash")],
        "random_key": hashed(seed, q.internal("row_hash"), q.internal("copy_number")),
    }
    if most_copies:
        return bind("features/random_keys_with_copies", most_copies=q.integer(most_copies), **slots)
    return bind("features/random_keys", **slots)


def sample(data: TrainingSet, about: int = _SAMPLE_ROWS) -> exp.Table:
    """About so many distinct rows, or all the rows if they are at most twice that."""
    if data.count <= 2 * about:
        return data.rows
    random_key = q.mod(hashed(data.seed, *data.columns), q.integer(data.count // about))
    query = bind("features/sample", columns=data.columns, rows=data.rows, random_key=random_key)
    drawn = data.work.table("sample", "Draw a sample of the rows", query)
    # A table of few distinct rows has few distinct values, so counting all of it is cheap.
    return drawn if data.work.count(drawn) >= about // 8 else data.rows
