"""A trained model as plain, versioned data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from sqlmine.algorithms import classifier_named
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.groups.grouped import Grouped
from sqlmine.algorithms.scoring import Scoring
from sqlmine.evaluation.drift import DriftProfile
from sqlmine.features.training_set import LabelTotals
from sqlmine.query.engine import Notation
from sqlmine.query.nodes import Expr
from sqlmine.store.documents import notation_from_json, notation_to_json, schema_from_json, schema_to_json
from sqlmine.store.migrations import FORMAT

# DuckDB's name for the first column of a file without a header. Beside it, every other name means the next column.
FROM_ZERO = "column0+"
SHIFTED = (
    "These rows number their columns from column0, and the model numbers them from column1. "
    "Name them as the model does, for example with read_csv(..., names = ['column1', 'column2', ...])."
)


@dataclass(frozen=True)
class ModelRecord:
    algorithm: str
    options: dict[str, Any]  # as resolved, with the seed and the weights
    fitted: FittedModel
    rows: int
    class_weights: list[float]
    notices: list[str]
    source: str | dict[str, Any] | None = None  # the table, query or file that it learnt from
    profile: DriftProfile | None = None  # release 0.1 stored none
    label_totals: LabelTotals | None = None  # nor these
    updates: int = 0  # since it was trained
    notation: Notation | None = None  # of the training file

    @property
    def classifier(self) -> Classifier:
        named = classifier_named(self.algorithm)
        return Grouped(named) if self.fitted.schema.members else named

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring.of(self.classifier, self.fitted)

    @property
    def by_position(self) -> bool:
        """Whether its columns were named by their places in a file without a header."""
        return bool(self.notation and self.notation.widths)

    @property
    def ranking(self) -> list[dict[str, Any]]:
        return self.classifier.ranking(self.fitted)

    def importance(self) -> pa.Table:
        fitted, by_column = self.fitted, dict.fromkeys(self.fitted.schema.columns, 0.0)
        features = [*fitted.schema.features, *fitted.schema.unsummarised]
        for feature, amount in zip(features, self.scoring.classifier.importance(fitted), strict=True):
            by_column[feature.column] += amount
        whole = sum(by_column.values()) or 1.0
        ranked = sorted(by_column, key=lambda column: -by_column[column])
        return pa.table({"feature": ranked, "importance": [by_column[column] / whole for column in ranked]})

    def with_rows(self, rows: Expr) -> ModelRecord:
        """The model with its training rows, if it keeps any, in another table."""
        return self if self.fitted.rows is None else replace(self, fitted=replace(self.fitted, rows=rows))

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "algorithm": self.algorithm,
            "options": self.options,
            "schema": schema_to_json(self.fitted.schema),
            "params": self.fitted.params,
            "keeps_rows": self.fitted.rows is not None,
            "rows": self.rows,
            "class_weights": self.class_weights,
            "notices": self.notices,
            "source": self.source,
            "profile": self.profile,
            "label_totals": self.label_totals,
            "updates": self.updates,
            "notation": self.notation and notation_to_json(self.notation),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], kept_rows: Expr) -> ModelRecord:
        """Reads today's format. `kept_rows` is where the training rows are, if the model keeps them."""
        fitted = FittedModel(
            schema_from_json(saved["schema"]), saved["params"], kept_rows if saved["keeps_rows"] else None
        )
        return cls(
            algorithm=saved["algorithm"],
            options=saved["options"],
            fitted=fitted,
            rows=saved["rows"],
            class_weights=saved["class_weights"],
            notices=saved["notices"],
            source=saved["source"],
            profile=saved["profile"],
            label_totals=saved.get("label_totals"),
            updates=saved.get("updates", 0),
            notation=notation_from_json(saved["notation"]) if saved.get("notation") else None,
        )
