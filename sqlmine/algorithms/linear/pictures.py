"""A linear model's weights, and the sigmoid."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlmine.algorithms.lessons import maps
from sqlmine.algorithms.lessons.charts import class_legend
from sqlmine.algorithms.linear.linear import LinearModel
from sqlmine.features.schema import Schema
from sqlmine.query.functions import Vector
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import number, written
from sqlmine.reports.picture import Picture, new_figure, short

POSITIVE, NEGATIVE = "#b2182b", "#2166ac"
_MOST_BARS, _MOST_PANELS = 15, 4


def weights(model: LinearModel, outputs: Sequence[str], slope: float) -> Picture:
    names, found = model.design.names(), model.weights.tolist()
    for one in model.composites:
        names += [f"{one.feature.name} has {term}" for term in one.params["terms"]]
        found += np.transpose(one.params["weights"]).tolist() if one.params["terms"] else []
    values = np.array(found)[:, :_MOST_PANELS] / slope
    kept = np.argsort(-abs(values).max(axis=1), kind="stable")[:_MOST_BARS]
    reach = abs(values).max() or 1
    with new_figure(4.6 + 1.4 * values.shape[1], 1 + 0.28 * len(kept)) as figure:
        panels = figure.subplots(1, values.shape[1], sharey=True, squeeze=False)[0]
        for axes, own, label in zip(panels, values[kept].T, outputs, strict=False):
            axes.barh(range(len(kept)), own, color=[POSITIVE if weight > 0 else NEGATIVE for weight in own])
            for at, weight in enumerate(own):  # on the empty side of the axis
                side = "right" if weight > 0 else "left"
                axes.text(reach * (-0.04 if weight > 0 else 0.04), at, written(weight), ha=side, va="center", size=8)
            axes.axvline(0, color="#59636e", linewidth=0.8)
            axes.set(xlim=(-1.05 * reach, 1.05 * reach), xlabel=f"for {short(label, 16)}")
        panels[0].set_yticks(range(len(kept)), [short(names[at]) for at in kept])
        panels[0].invert_yaxis()
    cut = f": the largest {len(kept)} of {len(names):,}" * (len(kept) < len(names))
    cut += f", for the first {_MOST_PANELS} of {len(outputs)} classes" * (len(outputs) > _MOST_PANELS)
    unit = f". A number's is per {'standard deviation' if model.design.scales else 'unit'}"
    return Picture.of_figure(f"The weights{cut}{unit * any(f.numeric for f in model.design.features)}", figure)


def sigmoid(schema: Schema, rows: Sequence[Record], platt: tuple[float, Vector], point: tuple[float, float]) -> Picture:
    """`point` is a row's log-odds and probability. With Platt's slope and offset, the axis is the decision value."""
    slope, (offset,) = platt
    margins = [row["margins"][0] for row in rows]
    reach = 1.08 * max(4, *map(abs, [*margins, point[0]]))
    curve = np.linspace(-reach, reach, 301)
    places = np.column_stack(
        [(np.array(margins) - offset) / slope, [row["label"] == schema.classes[1] for row in rows]]
    )
    with new_figure(6.6, 3.2) as figure:
        axes = figure.subplots()
        axes.axhline(0.5, color="#c9d1d9", linewidth=0.8)
        axes.plot((curve - offset) / slope, (1 + np.tanh(curve / 2)) / 2, color="#1f2328")
        maps.dots(axes, schema.classes, places, rows, s=26, alpha=0.6, lw=0)
        x, y, left = (point[0] - offset) / slope, point[1], (-reach - offset) / slope
        axes.plot([x, x, left], [0, y, y], ":", color=POSITIVE)
        axes.plot(x, y, "*", color=POSITIVE, markersize=15)
        axes.set_title(f"★ the row: {written(x)} gives {number(y)}", color=POSITIVE, size=10, loc="left")
        across = "log-odds" if (slope, offset) == (1, 0) else "decision value"
        axes.set(xlabel=across, ylabel=f"P({short(schema.classes[1], 24)})", xmargin=0)
        if rows:
            class_legend(figure, schema.classes, schema.target.column)
    dots = ". The dots are rows of the table, at 1 or 0 by their actual class" * bool(rows)
    return Picture.of_figure(f"The sigmoid turns the {across} into a probability{dots}", figure)
