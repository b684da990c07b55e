"""What an evaluation, a validation, a comparison and a promotion give back."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from typing import Any

import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.evaluation import charts, printing
from sqlmine.evaluation.verdict import verdict
from sqlmine.evaluation.working import Working
from sqlmine.query.steps import Step
from sqlmine.reports.picture import Picture


@dataclass(repr=False)
class Report:
    """How a model did. A metric that is undefined is None.

    With two classes, `precision` to `average_precision` are those of the `positive` one. With more, they are
    the mean over the classes for which they are defined. `per_class` has them all.
    """

    title: str
    rows: int
    accuracy: float
    accuracy_low: float  # a 95 % Wilson interval
    accuracy_high: float
    baseline: float  # the accuracy of always guessing the largest class
    positive: Any
    precision: float | None
    recall: float | None
    specificity: float | None
    f1_score: float | None
    roc_auc: float | None
    average_precision: float | None
    macro_precision: float | None
    macro_recall: float | None
    macro_specificity: float | None
    macro_f1_score: float | None
    balanced_accuracy: float
    kappa: float | None
    mcc: float | None
    log_loss: float
    brier_score: float
    cost: float | None  # per row, under the cost matrix
    tp: int | None
    fp: int | None
    fn: int | None
    tn: int | None
    confusion: pa.Table
    per_class: pa.Table
    roc: pa.Table
    precision_recall: pa.Table
    lift: pa.Table
    calibration: pa.Table
    steps: list[Step]
    working: Working  # for `lesson`
    judged_by: str = "accuracy"  # what `warning` goes by: this, "roc_auc" or "cost"
    baseline_cost: float | None = None  # of always giving the one label that costs least
    chance_roc_auc: float | None = None  # guessing rarely gets more on this many rows
    # For a validation:
    folds: pa.Table | None = None
    oob_accuracy: float | None = None
    accuracy_632: float | None = None
    notices: list[str] = field(default_factory=list)

    @property
    def warning(self) -> str | None:
        """Set if the model is no better than guessing, or too good to believe."""
        return verdict(self)

    def plot(self, kind: str = "confusion") -> Picture:
        pictures = {"confusion": charts.confusion, "roc": charts.roc, "calibration": charts.calibration}
        if kind not in list(pictures):
            raise SqlmineError(f"A report's picture is {' or '.join(map(repr, pictures))}, not {kind!r}.")
        return pictures[kind](self)

    def lesson(self, path: str | os.PathLike[str], exercise: bool = False) -> None:
        """Write one self-contained page that shows the split, the confusion matrix and each metric's arithmetic.

        An `exercise` hides each answer behind a click, and prints as a worksheet.
        """
        from sqlmine.evaluation.lesson import lesson
        from sqlmine.reports.saving import page_file

        with page_file(path) as draft:
            draft.write_text(lesson(self, exercise=exercise), encoding="utf-8")

    def to_dict(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name not in ("steps", "working")}

    def __str__(self) -> str:
        return printing.as_text(printing.of_report(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return printing.as_html(printing.of_report(self))


@dataclass(repr=False)
class Ranking:
    """Algorithms on the same folds, the best first. It can be read like its `table`."""

    title: str
    table: pa.Table
    verdict: str
    reports: list[Report]
    entries: list[tuple[str, dict[str, Any]]]  # each algorithm with its options

    def __getattr__(self, name: str) -> Any:
        if name == "table" or (name.startswith("_") and name != "__arrow_c_stream__"):
            raise AttributeError(name)
        return getattr(self.table, name)

    def __getitem__(self, column: Any) -> Any:
        return self.table[column]

    def __len__(self) -> int:
        return len(self.table)

    def __str__(self) -> str:
        return printing.as_text(printing.of_ranking(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return printing.as_html(printing.of_ranking(self))


@dataclass(repr=False)
class Promotion:
    """How the newest version did against the one that was active."""

    promoted: bool
    verdict: str
    rank_by: str
    p_value: float | None  # of the paired test, two-sided
    candidate: Report
    active: Report | None  # None if no version was active

    def to_dict(self) -> dict[str, Any]:
        """Of each report, only the version and its score."""
        found = {name: getattr(self, name) for name in ("promoted", "verdict", "rank_by", "p_value")}
        for side, report in (("candidate", self.candidate), ("active", self.active)):
            found |= {side: report and report.title, f"{side}_score": report and getattr(report, self.rank_by)}
        return found

    def __bool__(self) -> bool:
        return self.promoted

    def __str__(self) -> str:
        return printing.as_text(printing.of_promotion(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return printing.as_html(printing.of_promotion(self))
