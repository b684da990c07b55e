"""Says when a model is no better than guessing, by the measure that suits its classes and its decision rule."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from sqlmine.features.schema import Schema

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Report
    from sqlmine.query.workspace import Record

_SUSPICIOUS = 0.999
_ENOUGH_ROWS = 50
# Once the largest class has this share, the others are rare, and a useful model may well not beat its accuracy.
_DOMINANT_SHARE = 0.8
# A model that gives the rarer labels less than this part of their due has in effect one label.
_HARDLY_ANY = 0.1


def judged_by(schema: Schema, weighted: bool, baseline: float) -> str:
    """A threshold, costs and weights all give up accuracy on purpose."""
    if schema.decision.costs:
        return "cost"
    return "roc_auc" if weighted or schema.decision.threshold is not None or baseline >= _DOMINANT_SHARE else "accuracy"


def baseline_cost(schema: Schema, support: Mapping[str, int]) -> float | None:
    """The cost per row of always giving the one label that costs least. A label that training never saw costs 1."""
    if not schema.decision.costs:
        return None
    costs = dict(zip(schema.classes, schema.decision.costs, strict=True))
    totals = (
        sum(n * (costs[label][given] if label in costs else 1) for label, n in support.items())
        for given in range(len(schema.classes))
    )
    return min(totals) / sum(support.values())


def chance_roc_auc(classes: Sequence[Record], repeats: float) -> float | None:
    """What random scores exceed one time in forty, by the variance of Mann and Whitney's U."""
    sizes = [(row["support"] / repeats, (row["fp"] + row["tn"]) / repeats) for row in classes]
    errors = [math.sqrt((own + rest + 1) / (12 * own * rest)) for own, rest in sizes if own and rest]
    return 0.5 + 1.96 * fmean(errors) if errors else None


def verdict(report: Report) -> str | None:
    if report.baseline == 1:
        return "All these rows have one label, so they cannot show whether the model is better than guessing."
    doubt = _by_accuracy(report) if report.judged_by == "accuracy" else _by_ranking(report)
    perfect = min(report.accuracy, report.roc_auc or 1) >= _SUSPICIOUS and report.rows >= _ENOUGH_ROWS
    if perfect and not doubt:
        return "The model is suspiciously perfect. Check that no column gives the label away."
    return doubt


def _ranks(report: Report) -> bool:
    return report.roc_auc is not None and report.chance_roc_auc is not None and report.roc_auc > report.chance_roc_auc


def _by_accuracy(report: Report) -> str | None:
    if report.accuracy_low > report.baseline:
        return None
    how = "no better" if report.accuracy <= report.baseline else "not clearly better"
    doubt = f"The model is {how} than guessing the largest class."
    if _ranks(report):
        doubt += f" It does rank the rows (ROC AUC {report.roc_auc:.2f}): use its probabilities, or set costs."
    return doubt


def _by_ranking(report: Report) -> str | None:
    if report.roc_auc is None:
        return _by_accuracy(report)
    auc = f"(ROC AUC {report.roc_auc:.2f})"
    if not _ranks(report):
        return (
            f"The model ranks the rows {'no' if report.roc_auc <= 0.5 else 'not clearly'} better than guessing {auc}."
        )
    if report.cost is not None and report.baseline_cost is not None:
        if report.cost < report.baseline_cost and not math.isclose(report.cost, report.baseline_cost):
            return None
        return f"The model ranks the rows {auc}, but costs no less than giving them all the cheapest label."
    commonest = max(row["tp"] + row["fp"] for row in report.per_class.to_pylist()) / report.rows
    if 1 - commonest < _HARDLY_ANY * (1 - report.baseline):
        rule = "costs" if report.positive is None else "a threshold"
        return (
            f"The model ranks the rows {auc}, but gives nearly all of them one label. "
            f"Use its probabilities, or choose {rule} to tell more rows apart."
        )
    return None
