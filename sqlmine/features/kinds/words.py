"""Free text. It is held as it is, and each method splits it into words when it learns or scores."""

from __future__ import annotations

from sqlmine.features.kinds.base import CompositeKind
from sqlmine.features.schema import Feature, Shape
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind


class Words(CompositeKind):
    shape = Shape.WORDS

    def features_of(self, column: Column, role: str) -> list[Feature]:
        is_words = role == "text" and column.kind == Kind.TEXT
        return [Feature(column.name, column.kind, numeric=False, shape=self.shape)] if is_words else []
