"""SQL for vectors. Each stays one array, so no expression grows with its length.

A vector feature's `stored` and `input` are NULL, or hold `length` finite numbers: `unreadable` makes anything else
an error. Each function here gives NULL for a NULL vector.

A linear score is `dot(feature.input, constant(weights), feature.length)`. For a gradient or a class's mean, select
`coordinates(feature.stored)` beside the row's other values, then GROUP BY place and sum over `coordinate`.
"""

from __future__ import annotations

from collections.abc import Iterable

from sqlmine.features.schema import Feature
from sqlmine.limits import MAX_MAGNITUDE
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr

UNUSABLE = f"a NULL, a NaN, an infinity or a number beyond {MAX_MAGNITUDE:g}"


def constant(values: Iterable[float]) -> Expr:
    numbers = list(map(float, values))
    return q.raw_sql(lambda dialect: dialect.vector(numbers))


def dot(left: Expr, right: Expr, length: int) -> Expr:
    return q.known_double(q.idiom("dot", fixed(left, length), fixed(right, length)))


def fixed(vector: Expr, length: int) -> Expr:
    """The form that the engine's array functions take. Before a join, it saves a conversion for each pair."""
    return q.idiom("fixed", vector, q.integer(length))


def coordinates(vector: Expr) -> Expr:
    """Select-list items that give a row for each number: `place`, counted from 1, and `coordinate`."""
    return q.idiom("coordinates", vector)


def unreadable(feature: Feature, array: Expr) -> Expr:
    """Whether an array of DOUBLEs is of another length than the feature's, or holds what is `UNUSABLE`."""
    length, usable = q.idiom("length", array), q.idiom("all_within", array, q.double(MAX_MAGNITUDE))
    wrong_length = [q.ne(length, q.integer(feature.length))] if feature.length else []
    return q.all_of(q.gt(length, q.integer(0)), q.any_of(*wrong_length, q.negated(usable)))
