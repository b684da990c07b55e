"""A machine's boundary, margin and support vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlmine.algorithms.lessons import maps
from sqlmine.algorithms.lessons.charts import class_legend
from sqlmine.algorithms.lessons.subject import Subject
from sqlmine.errors import SqlmineError
from sqlmine.features.schema import Feature
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.workspace import Record
from sqlmine.reports.picture import Picture, colour, new_figure, short

_MOST_MACHINES = 4
UNKNOWN = "They need the unchanged training rows, a model that converged, and no texts, lists or vectors."
_INK, _BAND = "#1f2328", "#e9edf1"


@dataclass(frozen=True)
class Support:
    """Training rows. The arrays have a line for each, and a column per machine."""

    rows: Sequence[Record]
    values: Vector
    sides: Any
    inside: Any  # whether it is a support vector


def _panels(figure: Any, subject: Subject, height: float) -> list[Any]:
    """One for each machine."""
    classes = subject.schema.classes
    class_legend(figure, classes, subject.schema.target.column)
    if len(classes) == 2:
        return [figure.subplots()]
    figure.set_size_inches(8.4, 2 * height)
    shown = enumerate(classes[:_MOST_MACHINES], 1)
    titles = {at: f"{short(label, 18)} against the rest" for at, label in shown}
    panels = [figure.add_subplot(2, 2, at) for at in titles]
    for axes, title in zip(panels, titles.values(), strict=True):
        axes.set_title(title, size=10)
    return panels


def _ring(axes: Any, places: Any, size: float) -> None:
    axes.scatter(*places.T, s=2.6 * size, facecolors="none", edgecolors=_INK, linewidths=0.8, zorder=3)


def _limits(subject: Subject, rows: int) -> str:
    classes = len(subject.schema.classes)
    cut = f" These are the first {_MOST_MACHINES} of {classes} machines." * (classes > _MOST_MACHINES)
    return cut + f" The dots are a sample of {rows:,} rows." * (0 < rows < subject.rows)


def margin(
    subject: Subject,
    features: Sequence[Feature],
    margins: Sequence[Expr],
    decision_values: Callable[[Vector], Vector],
    support: Support | None,
) -> Picture:
    from matplotlib.colors import to_rgba

    for feature in features:
        if not feature.numeric:
            raise SqlmineError(f'A margin is drawn over two numbers, and "{feature.name}" is categorical.')
    rows = support.rows if support else subject.rows_to_draw
    across, up = (maps.Axis(feature, [row[feature.input_name] for row in rows]) for feature in features)
    results, middle = {f"value_{at}": one for at, one in enumerate(margins)}, subject.middling(rows)
    found, size = np.zeros((len(up.grid), len(across.grid), len(margins))), 14 if len(rows) > 50 else 50
    for point in subject.on_grid(middle, (across.feature, across.grid), (up.feature, up.grid), **results):
        found[point["up_place"], point["across_place"]] = [point[name] for name in results]
    found = decision_values(found)
    with new_figure(6.6, 4.4) as figure:
        for at, axes in enumerate(panels := _panels(figure, subject, 3.1)):
            own, far = (across.places, up.places, found[:, :, at]), abs(found).max() + 2
            tints = (colour(0), colour(1)) if len(margins) == 1 else ("#999999", colour(at))
            shades = [(tints[0], 0.24), (tints[0], 0.08), (tints[1], 0.08), (tints[1], 0.24)]
            axes.contourf(*own, levels=[-far, -1, 0, 1, far], colors=[to_rgba(*shade) for shade in shades])
            axes.contour(*own, levels=[-1, 0, 1], colors=_INK, linestyles=["--", "-", "--"], linewidths=[0.8, 1.6, 0.8])
            places = maps.scatter(axes, subject, (across, up), rows, s=size, zorder=2)
            if len(margins) > 1:
                axes.set(xlabel=short(across.feature.name, 22), ylabel=short(up.feature.name, 22))
            if support:
                _ring(axes, places[support.inside[:, at]], size)
        for axes in panels:
            maps.name_rows(axes, places, rows)
    where = maps.held(subject, features, middle)
    edges = "the margin's edges (dashed)" if abs(found).max() > 1 else "the margin, which fills the whole picture"
    title = f"The boundary (solid) and {edges}{where and ','}{where}."
    if support:
        title += " Rings mark the support vectors."
        title += " They are judged by all their features, so they need not lie in this slice's margin." * bool(where)
    return Picture.of_figure((title + _limits(subject, len(rows)))[:-1], figure)


def support_vectors(subject: Subject, support: Support | None) -> Picture:
    """Unlike a map, this is exact for any number of features."""
    if support is None:
        raise SqlmineError(f"The support vectors cannot be drawn. {UNKNOWN}")
    rows, classes = support.rows, subject.schema.classes
    size = 14 if len(rows) > 50 else 50
    with new_figure(6.6, 3.6) as figure:
        drawn = []
        for at, axes in enumerate(_panels(figure, subject, 2.6)):
            heights = support.sides[:, at].astype(float)
            for side in (-1, 1):  # spread out, so that no row hides another
                own = support.sides[:, at] == side
                heights[own] += np.linspace(0.85, -0.85, own.sum() + 2)[1:-1]
            places = np.column_stack([support.values[:, at], heights])
            axes.axvspan(-1, 1, color=_BAND, zorder=0)
            for edge in (-1, 0, 1):
                axes.axvline(
                    edge, color=_INK, linestyle="--" if edge else "-", linewidth=0.8 if edge else 1.6, zorder=1
                )
            maps.dots(axes, classes, places, rows, s=size, edgecolors="white", linewidths=0.5, zorder=2)
            _ring(axes, places[support.inside[:, at]], size)
            axes.set(xlabel="decision value", ylim=(-2, 2), xmargin=0.1)
            axes.set_yticks([-1, 1], ["y = −1", "y = +1"])
            drawn.append((axes, places))
        for axes, places in drawn:
            maps.name_rows(axes, places, rows)
    title = "Each row by its decision value. The band is the margin, and rings mark the support vectors."
    return Picture.of_figure((title + _limits(subject, len(rows)))[:-1], figure)
