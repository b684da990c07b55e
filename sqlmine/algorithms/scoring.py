"""Completes a classifier's plan with its inputs and its decision, and renders it as a SELECT."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlmine.algorithms import classifier_named
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.errors import SqlmineError
from sqlmine.features.reading import read
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import NO_LIMITS, Limits
from sqlmine.query.engine import Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select
from sqlmine.scoring.explanation import CHOICE, Explanation, of_class
from sqlmine.scoring.flattening import flattened
from sqlmine.scoring.plan import Plan, Search, Stage, Stages, chained, names_in, needed, read_by, stage_query
from sqlmine.scoring.scores import decided, first_largest

_ROW_NUMBER = "source_row"


@dataclass(frozen=True)
class Scoring:
    """Everything that a trained model can say about a row, as expressions over `stages`."""

    classifier: Classifier
    fitted: FittedModel

    @classmethod
    def of(cls, classifier: Classifier, fitted: FittedModel) -> Scoring:
        """An algorithm that only chooses another names it as the `winner`."""
        return cls(classifier_named(fitted.params["winner"]) if "winner" in fitted.params else classifier, fitted)

    @cached_property
    def plan(self) -> Plan:
        plan, decision = self.classifier.compile(self.fitted), self.fitted.schema.decision
        if decision.threshold is None and not decision.costs:
            return plan
        return replace(plan, choice=decided(decision, self.probabilities), confidence=None)

    @cached_property
    def probabilities(self) -> list[Expr]:
        return [q.col(name) for name in self.fitted.schema.per_class("p")]

    @cached_property
    def stages(self) -> Stages:
        shares = dict(zip(self.fitted.schema.per_class("p"), self.plan.probabilities, strict=True))
        choice = self.plan.choice or first_largest(self.probabilities, q.col("best_p"))
        return [
            *self.plan.stages,
            Stage("probabilities", "The probability of each class.", shares),
            Stage("likeliest", "The largest of them.", {"best_p": q.greatest(*self.probabilities)}),
            Stage("decided", "The number of the predicted class; the first wins a tie.", {CHOICE.name: choice}),
        ]

    @cached_property
    def explanation(self) -> Explanation:
        """With every stage that its reasons need."""
        own = self.classifier.explain(self.fitted)
        return Explanation([*self.stages, *own.stages], own.reasons)

    @property
    def label(self) -> Expr:
        return self.fitted.schema.label_at(CHOICE)

    @property
    def probability(self) -> Expr:
        """The predicted label's probability."""
        return self.plan.confidence or of_class(self.probabilities)

    def inputs_from(self, source: Source, table: str | None = None) -> dict[str, Expr]:
        return {
            feature.input_name: read(
                feature, source.column(feature.column), bounded=self.classifier.bounded, table=table
            )
            for feature in self.fitted.schema.features
        }

    def prediction(
        self, source: Source, prefix: str = "", *, in_order: bool = True, limits: Limits = NO_LIMITS
    ) -> With:
        """The source's columns and rows, with the label and its probability."""
        results = {f"{prefix}prediction": self.label, f"{prefix}probability": self.probability}
        for name in results:
            if clash := source.find(name):
                raise SqlmineError(
                    f'{source.title} already has a column "{clash.name}". '
                    "Pass a prefix for the new columns, such as prefix='new_'."
                )
        kept = [column.name for column in source.columns]
        stages: Stages = needed(self.stages, results.values())
        if limits.nodes:  # the results must fit too
            values = dict(zip(("chosen_label", "chosen_p"), results.values(), strict=True))
            stages = [*stages, Stage("chosen", "The label and its probability.", values)]
            results = dict(zip(results, map(q.col, values), strict=True))
        stages = flattened(stages, limits)
        return self.query(source.relation, self.inputs_from(source), kept, results, in_order=in_order, stages=stages)

    def query(
        self,
        rows: Fragment,
        inputs: Mapping[str, Expr],
        kept: Sequence[str],
        results: Mapping[str, Expr],
        *,
        in_order: bool = False,
        stages: Stages | None = None,
    ) -> With:
        """A SELECT of the columns `kept` from `rows`, and of `results`."""
        stages = needed(self.stages if stages is None else stages, results.values())
        wanted = read_by(stages, results.values())
        values = {name: value for name, value in inputs.items() if name in wanted}
        reordered = in_order and any(isinstance(stage, Search) for stage in stages)
        if reordered:
            values[_ROW_NUMBER] = q.idiom("row_number")
        # The kept columns travel beside the plan's values, under other names if they would clash.
        taken = {name.casefold() for name in [*values, *names_in(stages)]}
        travelling = {name: f"kept_{at}_" if name.casefold() in taken else name for at, name in enumerate(kept)}
        columns = [q.named(q.col(name), alias) for name, alias in travelling.items()]
        columns += [q.named(value, name) for name, value in values.items()]
        queries, last = chained(stages, q.table("sqlmine_inputs"), "sqlmine_")
        opening = (
            "sqlmine_inputs",
            "The features, with NULL for a missing value.",
            stage_query(columns or [q.TRUE], rows),
        )
        outputs = [q.named(q.col(alias), name) for name, alias in travelling.items()]
        outputs += [q.named(value, name) for name, value in results.items()]
        final = select(outputs, last)
        if reordered:
            final = bind("query/in_order", columns=outputs, source=last, order=q.col(_ROW_NUMBER))
        return With([opening, *queries], final)
