"""Reports and rankings, for a terminal and for a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from sqlmine.reports import tables
from sqlmine.sources.values import rows_of

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Promotion, Ranking, Report

# A paragraph or a table.
Block: TypeAlias = "str | pa.Table"

MOST_CLASSES = 20
_DIGITS = 4
_PER_CLASS = ["label", "support", "precision", "recall", "specificity", "f1_score", "roc_auc"]
_METRICS = {
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1_score": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
}
_OVERALL = {
    "balanced_accuracy": "Balanced accuracy",
    "kappa": "Kappa",
    "mcc": "MCC",
    "log_loss": "Log loss",
    "brier_score": "Brier score",
}


def headline(report: Report) -> str:
    """The measure that the model is judged by comes first."""
    lines = []
    if report.cost is not None:
        lines.append(
            f"Mean cost per row: {report.cost:.4g}. Always giving the cheapest label costs {report.baseline_cost:.4g}."
        )
    if report.judged_by != "accuracy" and report.roc_auc is not None:
        lines.append(f"ROC AUC {report.roc_auc:.3f}. Guessing gives 0.5.")
    lines.append(
        f"Accuracy {report.accuracy:.1%} (95 % interval {report.accuracy_low:.1%} to {report.accuracy_high:.1%}). "
        f"Always guessing the largest class gives {report.baseline:.1%}."
    )
    return "\n".join(lines)


def of_report(report: Report) -> list[Block]:
    def figures(names: dict[str, str]) -> str:
        values = {words: getattr(report, name) for name, words in names.items()}
        return ", ".join(f"{words} {'undefined' if v is None else f'{v:.3f}'}" for words, v in values.items()) + "."

    opening = [f"{report.title}: {report.rows:,} predictions", headline(report), report.warning]
    if report.accuracy_632 is not None:
        opening.append(f"That is the out-of-bag estimate. The .632 estimate is {report.accuracy_632:.1%}.")
    scope = "Mean over the classes:"
    if report.positive is not None:
        cells = ", ".join(f"{name.upper()} {getattr(report, name) or 0:,}" for name in ("tp", "fp", "fn", "tn"))
        scope = f"Positive class {tables.cell(report.positive)}: {cells}."
    blocks: list[Block] = ["\n".join(filter(None, opening)), f"{scope}\n{figures(_METRICS)}\n{figures(_OVERALL)}"]
    if report.per_class.num_rows <= MOST_CLASSES:
        blocks.append(confusion_grid(report))
    # With two classes there is one ROC AUC, which stands above.
    shown = [name for name in _PER_CLASS if name != "roc_auc" or report.positive is None]
    return [*blocks, report.per_class.select(shown)]


def confusion_grid(report: Report) -> pa.Table:
    """A row per actual class and a column per predicted one."""
    labels = report.per_class["label"].to_pylist()
    counts = {(actual, predicted): n for actual, predicted, n in rows_of(report.confusion)}
    columns = [[counts.get((actual, predicted), 0) for actual in labels] for predicted in labels]
    names = list(map(tables.cell, labels))
    return pa.table([names, *columns], names=["actual \\ predicted", *names])


def of_ranking(ranking: Ranking) -> list[Block]:
    table = ranking.table if any(ranking.table["options"].to_pylist()) else ranking.table.drop_columns("options")
    return [ranking.title, table, ranking.verdict]


def of_promotion(promotion: Promotion) -> list[Block]:
    reports = {report.title: report for report in (promotion.active, promotion.candidate) if report}
    names = dict.fromkeys([promotion.rank_by, "log_loss", "roc_auc", "accuracy", "f1_score"])
    rows = [{"version": title} | {name: getattr(one, name) for name in names} for title, one in reports.items()]
    return [pa.Table.from_pylist(rows), promotion.verdict, promotion.candidate.warning or ""]


def as_text(blocks: Sequence[Block]) -> str:
    texts = (block if isinstance(block, str) else tables.as_text(block, 2 * MOST_CLASSES, _DIGITS) for block in blocks)
    return "\n\n".join(filter(None, texts))


def as_html(blocks: Sequence[Block]) -> str:
    return "\n".join(
        f"<p>{'<br>'.join(map(escape, block.splitlines()))}</p>"
        if isinstance(block, str)
        else tables.as_html(block, 2 * MOST_CLASSES, _DIGITS)
        for block in blocks
    )
