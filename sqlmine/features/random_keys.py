"""Random keys that depend on the seed and the rows' contents, never on their order."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from sqlglot import exp

from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select, subquery

_SAMPLE_ROWS = 16_000
CHECKED_ROWS = 20_000
_MANY_ROWS = 200_000
_MOSTLY = 0.9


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
    query = partial(bind, "features/sample", columns=data.columns, rows=data.rows)
    return _draw(data, about, data.seed, lambda kept: query(drawn=kept))


def rows_to_check(data: TrainingSet) -> Fragment:
    """About `CHECKED_ROWS` rows, or all if they are at most twice that. They are drawn once, for the folds too."""
    if data.count <= 2 * CHECKED_ROWS:
        return data.rows
    if data.fold_of and data.fold_of[0].count <= 2 * data.count:
        return subquery(select(data.columns, rows_to_check(data.fold_of[0]), data.fold_of[1]), "drawn")
    if data.checked_rows is None:
        with data.work.unrecorded():
            data.checked_rows = _draw(data, CHECKED_ROWS, data.seed + 1, lambda kept: select([q.STAR], data.rows, kept))
        data.work.keep(data.checked_rows)
    return data.checked_rows


def one_in(rows: int, seed: int, key: Sequence[Expr]) -> Expr:
    """A condition that one of so many rows meets."""
    return q.eq(q.mod(hashed(seed, *key), q.integer(rows)), q.integer(0))


def _draw(data: TrainingSet, about: int, seed: int, query: Callable[[Expr], Fragment]) -> exp.Table:
    """Rows that share a key are all drawn or none. So a table of few distinct rows has no sample, and is read whole."""
    work, step, title = data.work, data.count // about, "Draw a sample of the rows"

    def drawn_by(key: Sequence[Expr]) -> tuple[exp.Table, int, int]:
        quick = q.raw_sql(lambda dialect, *texts: dialect.one_in(step, texts), q.integer(seed), *key)
        drawn = work.table("sample", title, query(quick if len(key) == 1 else one_in(step, seed, key)))
        with work.unrecorded():
            [found] = work.fetch(title, bind("features/sample_keys", key=hashed(seed, *key), rows=drawn))
        return drawn, found["n"], found["different"]

    if key := _short_key(data):
        (drawn, rows, keys), expected = drawn_by(key), data.count / step
        if abs(rows - expected) < 3 * math.sqrt(expected) and keys > _MOSTLY * rows:
            return drawn
    drawn, _, keys = drawn_by(data.columns)
    return drawn if keys >= about // 8 else data.rows


def _short_key(data: TrainingSet) -> list[Expr]:
    """Columns of a large table that are likely to tell its rows apart, and quicker to hash than all of them."""
    if data.count <= _MANY_ROWS or data.work.engine.prefers_single_scan:
        return []
    floats = [feature for feature in data.numeric if feature.kind == Kind.FLOAT]
    unrounded = [f for f in floats if not f.has_missing and all(float(f"{x:.9g}") != x for x in (f.low, f.high))]
    if unrounded:
        return [unrounded[0].stored]
    return [feature.stored for feature in data.numeric] if len(floats) > 2 and data.categorical else []
