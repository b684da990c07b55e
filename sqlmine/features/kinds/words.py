"""Free text. It is held as it is, and each method splits it into words when it learns or scores."""

from __future__ import annotations

from sqlmine.features.kinds.base import CompositeKind
from sqlmine.features.schema import Feature, Shape
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr


class Words(CompositeKind):
    shape = Shape.WORDS

    def features_of(self, column: Column, role: str) -> list[Feature]:
        is_words = role == "text" and column.kind == Kind.TEXT
        return [Feature(column.name, column.kind, numeric=False, shape=self.shape)] if is_words else []

    def if_known(self, value: Expr) -> Expr:
        pattern = q.raw_sql(lambda dialect: dialect.string(f"[A-Z]|{dialect.word_pattern}"))
        return q.when(q.idiom("matches", q.idiom("bytewise", value), pattern), q.TRUE)
