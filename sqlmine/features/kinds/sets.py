"""Lists of categories, such as tags. They are held as lists of text, whose order and repeats do not count."""

from __future__ import annotations

from sqlmine.features.kinds.base import CompositeKind
from sqlmine.features.schema import Feature, Shape
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind


class Sets(CompositeKind):
    shape = Shape.SET

    def features_of(self, column: Column, role: str) -> list[Feature]:
        is_set = column.kind == Kind.LIST or (column.kind == Kind.VECTOR and role == "categorical")
        return [Feature(column.name, column.kind, numeric=False, shape=self.shape)] if is_set else []
