"""Arrays of numbers of one length, such as embeddings. Each is held as one value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlmine.errors import SqlmineError
from sqlmine.features import vectors
from sqlmine.features.kinds.base import CompositeKind, LabelledRows, Profile
from sqlmine.features.schema import Feature, Shape
from sqlmine.limits import MAX_VECTOR_LENGTH
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import bind


class Vectors(CompositeKind):
    shape = Shape.VECTOR

    def features_of(self, column: Column, role: str) -> list[Feature]:
        return (
            [Feature(column.name, column.kind, numeric=False, shape=self.shape)] if column.kind == Kind.VECTOR else []
        )

    def profile(self, rows: LabelledRows, features: Sequence[Feature]) -> list[Profile]:
        return [_profile(rows, feature) for feature in features]


def _profile(rows: LabelledRows, feature: Feature) -> Profile:
    value = rows.value(feature)
    query = bind(
        "features/lengths",
        length=q.idiom("length", feature.stored),
        unreadable=vectors.unreadable(feature, feature.stored),
        rows=rows.select({feature: value}),
    )
    [found] = rows.work.fetch(f"Find the length of the arrays in {feature.name}", query)
    shortest, longest = found["shortest"] or 0, found["longest"] or 0
    if shortest != longest:
        raise SqlmineError(
            f'Column "{feature.column}" has arrays of unequal length, from {shortest:,} to {longest:,} numbers. '
            "If they are lists of codes, name the column in categorical."
        )
    if longest > MAX_VECTOR_LENGTH:
        raise SqlmineError(
            f'Column "{feature.column}" has arrays of {longest:,} numbers, above the limit of {MAX_VECTOR_LENGTH:,}.'
        )
    if found["unreadable"]:
        raise SqlmineError(
            f'Column "{feature.column}" holds {vectors.UNUSABLE} in '
            f"{found['unreadable']:,} of its arrays. Mend them, or set those arrays to NULL, which is missing."
        )
    feature = replace(feature, length=longest).known_in(found["known"], rows.count)
    # Every array has now been checked, so the view need not check them at each read.
    unexpected = [vectors.unreadable(feature, feature.stored)]
    return Profile(feature, value, found["known"], constant=False, unexpected=unexpected)
