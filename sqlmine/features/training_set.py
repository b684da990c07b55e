"""The labelled rows that a classifier learns from."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from sqlglot import exp

from sqlmine.errors import UnsuitedError
from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.schema import Feature, Schema
from sqlmine.limits import MAX_CONSTANTS, MAX_MAGNITUDE, MAX_TERMS
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.workspace import Workspace

if TYPE_CHECKING:
    from sqlmine.features.groups import Grouping
    from sqlmine.features.moments import Moments

LABEL = q.internal("label")
WEIGHT = q.internal("weight")
# Which row of a small table is which, so that a validation can show where each went.
ROW_PLACE, ROW_NAME = q.internal("row_place"), q.internal("row_name")
FEWEST_TO_TUNE = 200
# For each label, its rows and the sum of their sample weights, before any class weight.
LabelTotals = dict[str, list[float]]


def row_measures(weighted: bool) -> dict[str, Expr]:
    """The weight `n` of a group of rows, and their number if that differs."""
    return {"n": q.sum(WEIGHT), "row_count": q.COUNT} if weighted else {"n": q.COUNT}


@dataclass
class TrainingSet:
    work: Workspace
    rows: exp.Table  # a column per feature and composite, `label` as text and, if `weighted`, `weight`
    schema: Schema
    count: int
    class_weights: list[float]
    weighted: bool
    seed: int
    # For each numeric feature, by name, its moments in each class, once they are known
    moments: dict[str, list[Moments]] | None = None
    notices: list[str] = field(default_factory=list)
    # What is found out about the whole table once, and holds for its folds too
    pooled_features: tuple[Feature, ...] | None = None
    class_rows: dict[str, int] = field(default_factory=dict)  # whatever their weight
    label_totals: LabelTotals = field(default_factory=dict)
    source_rows: int = 0  # with those that were left out
    fewest_mistakes: dict[str, int] = field(default_factory=dict)  # by name, of any rule that reads one feature
    most_copies: int | None = None
    rows_differ: bool = False  # a large table was found to have next to no identical rows
    coarse: set[str] | None = None
    quiet: bool = False  # notices are kept, but not logged
    grouping: Grouping | None = None  # if each group is to have a model
    # These hold for `rows` alone, so `replace` does not copy them.
    tags: Sequence[Expr] = field(default=(), init=False)  # ROW_PLACE and ROW_NAME, if `rows` has them
    checked_rows: exp.Table | None = field(default=None, init=False)
    fold_of: tuple[TrainingSet, Expr] | None = field(default=None, init=False)  # the whole, and which of its rows

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.schema.features

    @property
    def numeric(self) -> list[Feature]:
        return [feature for feature in self.features if feature.numeric]

    @property
    def categorical(self) -> list[Feature]:
        return [feature for feature in self.features if not feature.numeric]

    @property
    def can_tune(self) -> bool:
        """Whether there are enough rows to choose a default by. A smaller table gets the textbook's method."""
        return self.count >= FEWEST_TO_TUNE

    @property
    def minority_share(self) -> float:
        """Of the whole table's rows, those that lie outside the largest class."""
        return 1 - max(self.class_rows.values()) / sum(self.class_rows.values())

    @property
    def total_weight(self) -> float:
        return sum(self.class_weights)

    @property
    def weight(self) -> Expr:
        """One row's weight."""
        return WEIGHT if self.weighted else q.double(1)

    @property
    def size(self) -> Expr:
        """The aggregate that weighs a group of rows."""
        return q.sum(WEIGHT) if self.weighted else q.COUNT

    @property
    def columns(self) -> list[Expr]:
        values = [feature.stored for feature in (*self.features, *self.schema.composites)]
        return [*values, LABEL, *([WEIGHT] if self.weighted else [])]

    @cached_property
    def category_counts(self) -> exp.Table | None:
        """(column_number, attribute, category, label, n) for the categorical features, counted when first read."""
        counts = self.count_categories("category_counts", "Count each category in each class", [LABEL])
        self.work.keep(counts)
        return counts

    def count_categories(self, name: str, title: str, keys: list[Expr]) -> exp.Table | None:
        attributes = [attribute for attribute in attributes_of(self.features) if not attribute.feature.numeric]
        if not attributes:
            return None
        query = value_counts(self.work, self.rows, self.count, attributes, keys, row_measures(self.weighted))
        return self.work.table(name, title, query, shown_by=["column_number", "category", *(key.name for key in keys)])

    def inform(self, notice: str) -> None:
        logging.getLogger("sqlmine").log(logging.DEBUG if self.quiet else logging.INFO, notice)
        self.notices.append(notice)

    def warn(self, notice: str) -> None:
        logging.getLogger("sqlmine").log(logging.DEBUG if self.quiet else logging.WARNING, notice)
        self.notices.append(notice)

    def warn_unconverged(self, limit: int, option: str) -> None:
        self.warn(f"Training stopped at {option}={limit:,}, before it converged. A higher limit may do better.")

    def check_terms(self, terms: int, advice: str = "Use fewer features or classes, or a tree.") -> None:
        """Scoring SQL has a term per weight, and planning it takes time."""
        if terms > MAX_TERMS:
            raise UnsuitedError(
                f"This model's SQL would have {terms:,} terms, above the limit of {MAX_TERMS:,}. {advice}"
            )
        if (shares := sum(len(feature.levels) for feature in self.features) * len(self.schema.classes)) > MAX_CONSTANTS:
            raise UnsuitedError(
                f"This model would have {shares:,} weights, above the limit of {MAX_CONSTANTS:,}. {advice}"
            )

    def check_magnitudes(self, algorithm: str) -> None:
        for feature in self.numeric:
            if (largest := max(-feature.low, feature.high)) > MAX_MAGNITUDE:
                raise UnsuitedError(
                    f'Column "{feature.column}" holds {largest:g}, and {algorithm} takes numbers up to '
                    f"{MAX_MAGNITUDE:g}. Rescale the column, or use a tree."
                )
