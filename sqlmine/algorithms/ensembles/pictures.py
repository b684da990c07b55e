"""What the trees of an ensemble say about one row."""

from __future__ import annotations

import math

import numpy as np

from sqlmine.algorithms.lessons.charts import class_legend
from sqlmine.features.schema import Schema
from sqlmine.query.functions import Vector
from sqlmine.reports.picture import Picture, colour, new_figure, short

_MOST_MARKS, _MARKS_IN_LINE = 200, 10


def votes(shares: Vector, probabilities: Vector, schema: Schema) -> Picture:
    """`shares` has the class shares of the row's leaf in each tree."""
    from matplotlib.collections import PolyCollection

    shown = shares[:_MOST_MARKS]
    lines, ends = math.ceil(len(shown) / _MARKS_IN_LINE), shown.cumsum(axis=1)
    height = max(0.26 * lines + 1.3, 0.21 * min(len(schema.classes), 20) + 0.6)
    with new_figure(6, height) as figure:
        trees, whole = figure.subplots(2, height_ratios=[lines, 1.3])
        for at in range(len(schema.classes)):
            boxes = []
            for tree in np.flatnonzero(shown[:, at] > 0.005):
                y, x = divmod(tree, _MARKS_IN_LINE)
                left, right = x + 0.88 * (ends[tree, at] - shown[tree, at]), x + 0.88 * ends[tree, at]
                boxes.append([(left, y - 0.38), (right, y - 0.38), (right, y + 0.38), (left, y + 0.38)])
            trees.add_collection(PolyCollection(boxes, facecolors=colour(at), linewidths=0))
            whole.barh(0, probabilities[at], left=probabilities[:at].sum(), color=colour(at))
        firsts = range(1, len(shown) + 1, _MARKS_IN_LINE)
        trees.set_yticks(range(lines), [f"trees {at}–{min(at + _MARKS_IN_LINE - 1, len(shown))}" for at in firsts])
        trees.set(xlim=(0, _MARKS_IN_LINE - 0.12), ylim=(lines - 0.5, -0.5), xticks=[])
        whole.set(xlim=(0, 1), xlabel="probability", yticks=[0], yticklabels=["the forest"])
        trees.spines[:].set_visible(False)
        whole.spines["left"].set_visible(False)
        for axes in (trees, whole):
            axes.tick_params(left=False, labelsize=9)
        class_legend(figure, schema.classes, schema.target.column)
    cut = f" (the first {len(shown)} of {len(shares):,})" * (len(shown) < len(shares))
    return Picture.of_figure(
        f"The row's votes: a mark per tree{cut}, shared out by the class shares of its leaf", figure
    )


def rounds(scores: Vector, probabilities: Vector, schema: Schema) -> Picture:
    """Both have a line for the start and for each round, and a column for each output."""
    from matplotlib.ticker import MaxNLocator

    numbers, outputs = np.arange(len(scores)), scores.shape[1]
    with new_figure(6, 4.4) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        marker = "o-" if len(scores) <= 40 else "-"
        for at in range(outputs):
            below.plot(numbers, probabilities[:, at], marker, color=colour(at), markersize=3)
        if outputs == 1:
            changes = np.diff(scores[:, 0], prepend=0)
            colours = [colour(7), *(colour(2 if change > 0 else 5) for change in changes[1:])]
            above.bar(numbers, changes, bottom=scores[:, 0] - changes, color=colours)
            above.step(numbers, scores[:, 0], where="post", color=colour(7), linewidth=0.6)
            above.use_sticky_edges = False
            against, label = (short(name, 20) for name in schema.classes)
            above.set_title(f"Green rounds speak for {label}, and red ones for {against}", fontsize=9)
            below.set_title(f"The probability of {label}", fontsize=9)
        else:
            for at in range(outputs):
                above.plot(numbers, scores[:, at], marker, color=colour(at), markersize=3)
            class_legend(figure, schema.classes, schema.target.column)
        above.axhline(0, color="#999999", linewidth=0.6)
        above.set(ylabel="score")
        below.set(xlabel="round (0 is the start)", ylabel="probability", ylim=(-0.04, 1.04))
        below.xaxis.set_major_locator(MaxNLocator(integer=True))
    return Picture.of_figure("The row's score and probability after each round", figure)
