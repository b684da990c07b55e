"""What an algorithm supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic

from typing_extensions import TypeVar

from sqlmine.algorithms.options import Option, Options
from sqlmine.algorithms.rule import Rule
from sqlmine.algorithms.summaries.training import summarise
from sqlmine.errors import SqlmineError
from sqlmine.features.batch import Batch
from sqlmine.features.folds import Folds
from sqlmine.features.rare_categories import with_pooling
from sqlmine.features.schema import Feature, Schema, Shape
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.engine import Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment
from sqlmine.query.workspace import Workspace
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan

# An algorithm's TypedDict of plain data, which is stored as JSON. Nothing outside the algorithm looks into it.
P = TypeVar("P", default=Any)


@dataclass(frozen=True)
class FittedModel(Generic[P]):
    schema: Schema
    params: P
    rows: Expr | None = None  # a table that is part of the model: k-NN's points, an ensemble's nodes


class Classifier(ABC, Generic[P]):
    name: ClassVar[str]
    title: ClassVar[str]
    options: ClassVar[Mapping[str, Option]]
    # The method squares its inputs, so scoring caps them at `limits.MAX_MAGNITUDE`.
    bounded: ClassVar[bool] = False
    pools_categories: ClassVar[bool] = True
    # The options that an update may be given; None if the method has no `update`.
    update_options: ClassVar[tuple[str, ...] | None] = None

    def reads(self, options: Options) -> Collection[Shape]:
        """The composites that it learns from as they are. It gets the others as summary scores."""
        return ()

    def train(self, data: TrainingSet, options: Options) -> FittedModel[P]:
        """`fit`, with what comes before and after it for every algorithm."""
        fitted = self.summarise_and_fit(with_pooling(data) if self.pools_categories else data, options)
        self.add_notices(data, fitted, options)
        return fitted

    def update(self, fitted: FittedModel[P], batch: Batch, options: Options) -> FittedModel[P]:
        """The model after further rows. Parameters that it does not know, such as summaries, must stay."""
        raise NotImplementedError

    def add_notices(self, data: TrainingSet, fitted: FittedModel[P], options: Options) -> None:
        if reason := self.why_constant(fitted, options):
            data.warn(f"The model gives every row the same answer: {reason}")
        if held := self.training_rows_held(fitted):
            data.inform(f"The model keeps {held:,} of its training rows, in a table of its own.")

    def summarised(self, schema: Schema, options: Options) -> list[Feature]:
        """The composites that it needs summaries of."""
        return [composite for composite in schema.composites if composite.shape not in self.reads(options)]

    def summarise_and_fit(self, data: TrainingSet, options: Options) -> FittedModel[P]:
        if not (composites := self.summarised(data.schema, options)):
            return self.fit(data, options)
        dense, summaries = summarise(data, composites)
        fitted: FittedModel = self.fit(dense, options)
        schema = replace(fitted.schema, composites=data.schema.composites)
        return FittedModel(schema, fitted.params | {"summaries": summaries}, fitted.rows)

    def why_constant(self, fitted: FittedModel[P], options: Options) -> str:
        """A sentence, if the model reads no feature."""
        return ""

    @abstractmethod
    def fit(self, data: TrainingSet, options: Options) -> FittedModel[P]:
        """Run the training queries."""

    def fit_together(self, folds: Folds, options: Options) -> Iterator[FittedModel[P]] | None:
        """A model for each fold, if they can share their passes."""
        return None

    def score_left_out(self, folds: Folds, options: Options) -> Fragment | None:
        """A query that gives (part, actual, p_<class>) for every tested row, if that needs no models."""
        return None

    @abstractmethod
    def compile(self, fitted: FittedModel[P]) -> Plan:
        """The scoring plan, over each feature's `input`."""

    @abstractmethod
    def explain(self, fitted: FittedModel[P]) -> Explanation:
        """Stages that follow the plan's and can read them, and the reasons."""

    @abstractmethod
    def importance(self, fitted: FittedModel[P]) -> list[float]:
        """A number of at least 0 for each feature and then each unsummarised composite, on any scale."""

    @abstractmethod
    def describe(self, fitted: FittedModel[P], most_lines: int | None) -> list[str]:
        """The model as text. What does not fit is cut, and the text says so."""

    def chosen(self, fitted: FittedModel[P]) -> Classifier:
        """The algorithm that answers for the model. Only `auto` names another."""
        return self

    def ranking(self, fitted: FittedModel[P]) -> list[dict[str, Any]]:
        """The candidates that were compared, the winner first."""
        return []

    def history(self, fitted: FittedModel) -> dict[str, list[float]]:
        """The curves of a method that iterates, which keeps them under this key."""
        return dict(fitted.params.get("history", {}))

    def pinned_options(self, fitted: FittedModel[P]) -> Options:
        """Those that a validation needs if it is to judge this very model, and not what other rows might give."""
        return {}

    def most_tested(self, fitted: FittedModel[P]) -> int | None:
        """How many rows a default validation should score at most, where scoring is slow."""
        return None

    def training_rows_held(self, fitted: FittedModel[P]) -> int:
        """How many training rows anyone who has the model can read from it."""
        return 0

    def rules(self, fitted: FittedModel[P]) -> list[Rule]:
        raise SqlmineError(f"{self.title} has no rules. Single trees, genetic and fuzzy have.")

    def simplified_rules(self, fitted: FittedModel[P], options: Options, work: Workspace, source: Source) -> list[Rule]:
        raise SqlmineError(f"Only c45 simplifies its rules, and this model is {self.name}.")
