"""A model for a role that may call it but not read its table: its scoring plan calls the stored functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from sqlmine.algorithms.scoring import Scoring
from sqlmine.backends.postgres.functions import packed, share
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.store.record import ModelRecord

# From "predict" or "proba" and the packed features to a call of that function.
Call = Callable[[str, Sequence[Expr]], Expr]


@dataclass(frozen=True)
class _DelegatedScoring(Scoring):
    call: Call

    @cached_property
    def plan(self) -> Plan:
        schema = self.fitted.schema
        arrays = packed(schema, {feature.input_name: feature.input for feature in schema.inputs})
        called = {"called_label": self.call("predict", arrays), "called_shares": self.call("proba", arrays)}
        numbers = [q.integer(at) for at in range(1, len(schema.classes) + 1)]
        return Plan(
            [Stage("called", "The stored functions' answers.", called)],
            [share(q.col("called_shares"), label) for label in schema.classes],
            q.case(((schema.label_at(number), number) for number in numbers), on=q.col("called_label")),
        )


@dataclass(frozen=True, kw_only=True)
class _Delegated(ModelRecord):
    call: Call

    @cached_property
    def scoring(self) -> Scoring:
        own = super().scoring
        return _DelegatedScoring(own.classifier, own.fitted, self.call)


def delegated(record: ModelRecord, call: Call) -> ModelRecord:
    return _Delegated(call=call, **{field.name: getattr(record, field.name) for field in fields(record)})
