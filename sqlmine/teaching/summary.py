"""A model as text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sqlmine.algorithms import text
from sqlmine.features.schema import Schema
from sqlmine.reports.tables import aligned

if TYPE_CHECKING:
    from sqlmine.store.record import ModelRecord

_MOST_NAMES = 12


def summary(reference: str, record: ModelRecord, most_lines: int | None, notices: bool) -> str:
    schema, classifier = record.fitted.schema, record.scoring.classifier
    most = _MOST_NAMES if most_lines else None
    classes = [
        f"{text.shown(label)} {text.amount(n)}" for label, n in zip(schema.classes, record.class_weights, strict=True)
    ]
    weighted = "class_weight" in record.options or "sample_weight" in record.options
    lines = [
        f"{reference}: {classifier.title} for {text.shown(schema.target.column)}, "
        f"from {text.counted(record.rows, 'row')}",
        f"Classes{', by weight' * weighted}: {text.listed(classes, most)[1:-1]}",
        f"Features: {text.listed(schema.columns, most)[1:-1]}",
        *decision_lines(schema),
        *text.cut(record.notices if notices else [], most),
        "",
        *ranking(record.ranking),
        *classifier.describe(record.fitted, most_lines),
    ]
    return "\n".join(lines)


def decision_lines(schema: Schema) -> list[str]:
    decision = schema.decision
    if decision.threshold is not None and decision.positive is not None:
        positive = text.shown(schema.classes[decision.positive])
        return [f"Predicts {positive} at a probability of {decision.threshold:g} or more."]
    return ["Predicts the class with the least expected cost."] if decision.costs else []


def ranking(candidates: list[dict[str, Any]]) -> list[str]:
    if not candidates:
        return []
    measures = {"accuracy": ("accuracy", ".1%"), "log_loss": ("log loss", ".3f"), "roc_auc": ("ROC AUC", ".3f")}
    measures["cost"] = ("cost", ".3g")
    shown = {name: style for name, style in measures.items() if all(row.get(name) for row in candidates)}
    rows = [[row["algorithm"], *(format(row[name], form) for name, (_, form) in shown.items())] for row in candidates]
    return ["Chosen on held-out rows:", *aligned([["", *(title for title, _ in shown.values())], *rows]), ""]
