"""Completes a classifier's plan with its inputs and its decision, and renders it as a SELECT."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.rule import Rule
from sqlmine.algorithms.summaries import scoring as summaries
from sqlmine.algorithms.summaries.summary import Summary
from sqlmine.errors import SqlmineError
from sqlmine.features.reading import read
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import NO_LIMITS, Limits
from sqlmine.query.engine import Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With
from sqlmine.scoring.explanation import CHOICE, Explanation, of_class
from sqlmine.scoring.plan import Plan, Stage, Stages
from sqlmine.scoring.scores import class_constants, decided, first_largest, picked, typed_label
from sqlmine.scoring.selecting import plan_query

Values = Mapping[str, Expr]

_LONGEST_NAME = 63  # in bytes, on PostgreSQL


@dataclass(frozen=True)
class Scoring:
    """Everything that a trained model can say about a row, as expressions over `stages`."""

    classifier: Classifier
    fitted: FittedModel
    every_class: bool = field(default=False, kw_only=True)  # whether a prediction has each class's probability

    @classmethod
    def of(cls, classifier: Classifier, fitted: FittedModel) -> Scoring:
        return cls(classifier.chosen(fitted), fitted)

    @property
    def schema(self) -> Schema:
        return self.fitted.schema

    @property
    def training_rows_held(self) -> int:
        return self.classifier.training_rows_held(self.fitted)

    @property
    def _summaries(self) -> dict[str, Summary]:
        return dict(self.fitted.params.get("summaries", {}))

    def on_source(self, rule: Rule) -> Expr | None:
        """The rule's condition on the user's own columns, if it can be written so."""
        return summaries.on_source(self.schema, self._summaries, rule.where)

    def changed(self, schema: Schema, rows: Expr | None) -> Self:
        """With this schema, and with its own table at `rows` if that is given."""
        return replace(self, fitted=replace(self.fitted, schema=schema, rows=rows or self.fitted.rows))

    @cached_property
    def plan(self) -> Plan:
        plan, decision = self.classifier.compile(self.fitted), self.schema.decision
        if learnt := self._summaries:
            plan = replace(plan, stages=[*summaries.stages(self.schema, learnt), *plan.stages], branching=False)
        if decision.is_by_probability:
            return plan
        confidence = plan.label and plan.confidence
        return replace(plan, choice=decided(decision, self.probabilities), confidence=confidence)

    @cached_property
    def probabilities(self) -> list[Expr]:
        return [q.col(name) for name in self.schema.per_class("p")]

    @cached_property
    def _choice(self) -> Expr:
        return self.plan.choice or first_largest(self.probabilities, q.col("best_p"))

    @cached_property
    def stages(self) -> Stages:
        shares = dict(zip(self.schema.per_class("p"), self.plan.probabilities, strict=True))
        return [
            *self.plan.stages,
            Stage("probabilities", "The probability of each class.", shares),
            Stage("likeliest", "The largest of them.", {"best_p": q.greatest(*self.probabilities)}),
            Stage("decided", "The number of the predicted class; the first wins a tie.", {CHOICE.name: self._choice}),
        ]

    @cached_property
    def explanation(self) -> Explanation:
        """With every stage that its reasons need."""
        own = self.classifier.explain(self.fitted)
        naming = summaries.naming_stages(self.schema, self._summaries)
        return Explanation([*self.stages, *naming, *own.stages], own.reasons)

    @property
    def label(self) -> Expr:
        label = self.plan.label or picked(self._choice, class_constants(self.schema))
        return typed_label(self.schema, label) if label else self.schema.label_at(CHOICE)

    @property
    def probability(self) -> Expr:
        """The predicted label's probability."""
        if self.plan.confidence:
            return self.plan.confidence
        if self.schema.decision.is_by_probability:
            return q.greatest(*self.probabilities)
        return picked(self._choice, self.probabilities) or of_class(self.probabilities)

    def inputs_from(self, source: Source, table: str | None = None) -> dict[str, Expr]:
        bounded, features = self.classifier.bounded, self.schema.inputs
        return {f.input_name: read(f, source.column(f.root), bounded=bounded, table=table) for f in features}

    def results(self, prefix: str = "") -> dict[str, Expr]:
        """The columns that a prediction adds."""
        results = {f"{prefix}prediction": self.label, f"{prefix}probability": self.probability}
        if self.every_class:
            names = [f"{prefix}probability_{label}" for label in self.schema.classes]
            fitting = {name.casefold() for name in names if name.isprintable() and len(name.encode()) <= _LONGEST_NAME}
            if len(fitting) < len(names):  # an engine would cut these names, or confuse them
                names = [f"{prefix}probability_{at}" for at in range(1, len(names) + 1)]
            results |= dict(zip(names, self.probabilities, strict=True))
        return results

    def prediction(
        self, source: Source, prefix: str = "", *, in_order: bool = True, limits: Limits = NO_LIMITS
    ) -> With:
        """The source's columns and rows, with the label and its probability."""
        results = self.results(prefix)
        for name in results:
            if clash := source.find(name):
                raise SqlmineError(
                    f'{source.title} already has a column "{clash.name}". '
                    "Pass a prefix for the new columns, such as new_."
                )
        kept = [column.name for column in source.columns]
        # Rows that have no name here may have more columns than are known.
        keeps_all, inputs = not source.in_memory, self.inputs_from(source)
        return plan_query(
            source.relation, inputs, kept, results, self.stages, keeps_all=keeps_all, in_order=in_order, limits=limits
        )

    def query(
        self, rows: Fragment, inputs: Values, kept: Sequence[str], results: Values, stages: Stages | None = None
    ) -> With:
        """A SELECT of the columns `kept` from `rows`, and of `results`, which may need other `stages`."""
        return plan_query(rows, inputs, kept, results, stages or self.stages)
