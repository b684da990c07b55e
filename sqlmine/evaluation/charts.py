"""The pictures of a report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from sqlmine.evaluation.printing import MOST_CLASSES, confusion_grid
from sqlmine.reports.picture import Picture, colour, new_figure, short
from sqlmine.reports.tables import cell

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Report


_MOST_CURVES = 8
# For print in black and white.
_DASHES = ("-", "--", "-.")


def clipped(label: object, most: int) -> str:
    """Long names often differ only at their end, so the middle goes."""
    name = cell(label) or "''"
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _cut(labels: list[Any]) -> str:
    return f"s of the first {_MOST_CURVES} of the {len(labels)} classes" * (len(labels) > _MOST_CURVES)


def confusion(report: Report) -> Picture:
    grid = confusion_grid(report)
    counts = np.column_stack([column.to_numpy() for column in grid.columns[1:]])
    names, side = [short(name, 16) for name in grid.column_names[1:]], min(2.2 + 0.45 * len(counts), 9)
    with new_figure(side + 0.6, side) as figure:
        axes = figure.subplots()
        axes.imshow(counts, cmap="Blues", vmin=0)
        axes.set(xlabel="predicted", ylabel="actual")
        if len(names) <= MOST_CLASSES:
            slanted: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(names)) > 20 else {}
            axes.set_xticks(range(len(names)), names, **slanted)
            axes.set_yticks(range(len(names)), names)
            for (row, column), n in np.ndenumerate(counts):
                axes.text(
                    column, row, f"{n:,}", ha="center", va="center", color="white" if n > counts.max() / 2 else "black"
                )
    return Picture.of_figure("The confusion matrix", figure)


def roc(report: Report) -> Picture:
    points, labels = report.roc.to_pylist(), report.per_class["label"].to_pylist()
    areas = dict(zip(labels, report.per_class["roc_auc"].to_pylist(), strict=True))
    drawn = [label for label in labels if areas[label] is not None][:_MOST_CURVES]
    with new_figure(4.4, 4.3 + 0.18 * len(drawn)) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], ":", color="#999999")
        lines: list[Any] = []
        names = []
        for label in drawn:
            x, y = (
                [0, *(p[rate] for p in points if p["label"] == label)]
                for rate in ("false_positive_rate", "true_positive_rate")
            )
            lines += axes.plot(x, y, _DASHES[len(lines) % 3], color=colour(labels.index(label)))
            names.append(f"{clipped(label, 32)}: AUC {areas[label]:.3f}")
        axes.set(xlabel="false positive rate", ylabel="true positive rate")
        figure.legend(lines, names, loc="outside lower center", fontsize=9)
    return Picture.of_figure("The ROC curve" + _cut(labels), figure)


def calibration(report: Report) -> Picture:
    """A dot's area follows its rows, since a bin of few rows strays by chance."""
    bins, labels = report.calibration.to_pylist(), report.per_class["label"].to_pylist()
    drawn = list(dict.fromkeys(row["label"] for row in bins))[:_MOST_CURVES]
    with new_figure(4.4, 4.5 + 0.18 * len(drawn)) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], ":", color="#999999")
        lines: list[Any] = []
        names = []
        for label in drawn:
            x, y, n = ([row[key] for row in bins if row["label"] == label] for key in ("predicted", "observed", "rows"))
            lines += axes.plot(x, y, _DASHES[len(lines) % 3], color=colour(labels.index(label)))
            axes.scatter(x, y, [6 + 150 * rows / sum(n) for rows in n], color=colour(labels.index(label)))
            names.append(clipped(label, 32))
        axes.set(xlabel="predicted probability", ylabel="observed share")
        axes.set_title(f"Brier score {report.brier_score:.3f}", fontsize=10)
        figure.legend(lines, names, loc="outside lower center", fontsize=9)
    return Picture.of_figure("The calibration curve" + _cut(labels), figure)
