"""What a model reads and what it predicts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any

from sqlmine.features.decision import Decision
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.names import distinct_names
from sqlmine.query.nodes import Expr

# The level that a column's rare categories share, and its unseen ones with them.
OTHER = "(other)"


class Shape(StrEnum):
    """How many values a feature holds. All but the first are composites."""

    SCALAR = "scalar"
    WORDS = "words"
    SET = "set"
    VECTOR = "vector"


@dataclass(frozen=True)
class Feature:
    """A column, or a part or a summary of one. Categories are held as text, whatever the column's type."""

    column: str
    kind: Kind  # of the column in training
    numeric: bool
    part: str = ""
    alias: str = ""  # its name in work tables
    levels: tuple[str, ...] = ()
    has_missing: bool = False
    # The share of training rows whose value is missing or is not among `levels`. Version 0.1 did not record it.
    missing_share: float | None = field(default=None, kw_only=True)
    low: float = 0.0
    high: float = 0.0
    # How the training file's text was tidied. Scoring does the same, so that the file's raw rows match.
    padded: bool = False
    respelled: tuple[tuple[str, str], ...] = ()
    pooled_share: float = 0.0  # of the training rows, those whose level is OTHER
    clamped: bool = False  # a value beyond `low` or `high` says no more than they do
    shape: Shape = Shape.SCALAR
    length: int = 0  # of a vector
    summary_of: str = ""  # the alias of the composite that it is computed from
    # For a field, whose `column` is a name such as account.plan: the column that holds it, and the keys to it.
    path: tuple[str, ...] = ()
    held_in: Kind = Kind.OTHER  # the kind of that column in training

    @property
    def root(self) -> str:
        """The source's column that it is read from."""
        return self.path[0] if self.path else self.column

    @property
    def name(self) -> str:
        return f"{self.part}({self.column})" if self.part else self.column

    @property
    def is_category(self) -> bool:
        return not self.numeric and self.shape == Shape.SCALAR

    @property
    def value_type(self) -> str:
        """That of `stored` and `input`."""
        lists = {Shape.SET: "VARCHAR[]", Shape.VECTOR: "DOUBLE[]"}
        return "DOUBLE" if self.numeric else lists.get(self.shape, "VARCHAR")

    @property
    def stored(self) -> Expr:
        """Its column in a work table."""
        return q.col(self.alias)

    @property
    def input_name(self) -> str:
        return f"x_{self.alias}"

    @property
    def input(self) -> Expr:
        """Its value in a scoring plan, NULL if missing."""
        return q.col(self.input_name)

    @property
    def pooled(self) -> bool:
        return self.pooled_share > 0

    @property
    def own_levels(self) -> tuple[str, ...]:
        """Those that stand for one category each."""
        return tuple(level for level in self.levels if level != OTHER) if self.pooled else self.levels

    def known_in(self, known: int, rows: int) -> Feature:
        """This feature, if it has a value in `known` of the training `rows`."""
        return replace(self, has_missing=known < rows, missing_share=(rows - known) / rows)

    def pooling(self, category: Expr) -> Expr:
        """The level that a category belongs to."""
        if not self.pooled:
            return category
        arms = [(q.among(category, self.own_levels, often_not=True), category)] if self.own_levels else []
        return q.case([*arms, (q.not_null(category), q.text(OTHER))])

    @property
    def clamped_input(self) -> Expr:
        """`input` for a method that would extrapolate, as from the years that it has seen to the next."""
        if not self.clamped:
            return self.input
        low, high = q.number(self.low), q.number(self.high)
        return q.case([(q.lt(self.input, low), low), (q.gt(self.input, high), high)], self.input)


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]  # numbers and categories, with the summaries of composites
    target: Feature  # its levels are the classes, smallest first
    label_type: str
    decision: Decision = field(default_factory=Decision)
    composites: tuple[Feature, ...] = ()
    members: tuple[Schema, ...] = ()  # with a model per group: that of each group, and last that of all rows

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.levels

    @property
    def inputs(self) -> list[Feature]:
        """What is read from a row."""
        return [*(feature for feature in self.features if not feature.summary_of), *self.composites]

    @property
    def unsummarised(self) -> list[Feature]:
        """The composites that the algorithm reads itself."""
        summarised = {feature.summary_of for feature in self.features}
        return [composite for composite in self.composites if composite.alias not in summarised]

    @property
    def columns(self) -> list[str]:
        """The names of the features' columns and fields."""
        return list(dict.fromkeys(feature.column for feature in self.inputs))

    @property
    def roots(self) -> dict[str, Kind]:
        """The columns that a row must have, and a kind that each may be."""
        return {
            f.root: f.held_in if f.path else Kind.FLOAT if f.numeric and f.kind.is_number else f.kind
            for f in self.inputs
        }

    def with_classes(self, classes: Sequence[str], features: Sequence[Feature]) -> Schema:
        """For rows that have only these of the classes, and these features."""
        decision, places = self.decision, [self.classes.index(label) for label in classes]
        if len(classes) < len(self.classes):
            costs = decision.costs and [[decision.costs[actual][said] for said in places] for actual in places]
            decision = Decision(1 if len(classes) == 2 else None, None, costs)
        target = replace(self.target, levels=tuple(classes))
        return Schema(tuple(features), target, self.label_type, decision, self.composites)

    @cached_property
    def _class_names(self) -> list[str]:
        return distinct_names(self.classes)

    def per_class(self, prefix: str) -> list[str]:
        """A column name for each class: n_yes, n_no."""
        return [f"{prefix}_{name}" for name in self._class_names]

    @cached_property
    def labels(self) -> list[Any]:
        """The classes as Python values of the target's type."""
        return [label_value(text, self.target.kind, self.label_type) for text in self.classes]

    @property
    def typed_labels(self) -> list[Expr]:
        return [self.label_at(q.integer(at)) for at in range(1, len(self.classes) + 1)]

    def label_at(self, number: Expr) -> Expr:
        """The class with this number, counted from 1, in the target's own type."""
        if self.label_type == "VARCHAR":
            return q.lookup(self.classes, number)
        if self.target.kind == Kind.BOOLEAN or self.label_type in (
            "TINYINT",
            "SMALLINT",
            "INTEGER",
            "BIGINT",
        ):
            return q.cast(q.lookup(self.labels, number), self.label_type)
        return q.cast(q.lookup(self.classes, number), self.label_type)


def label_value(text: str, kind: Kind, type_name: str = "") -> Any:
    if type_name.startswith("DECIMAL"):
        return Decimal(text)
    if kind == Kind.INTEGER:
        return int(text)
    if kind == Kind.FLOAT:
        return float(text)
    if kind == Kind.BOOLEAN:
        return text == "true"
    return date.fromisoformat(text) if kind == Kind.DATE else text
