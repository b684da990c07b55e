"""Pictures over two features, such as the decision regions."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlmine.algorithms.lessons.charts import class_legend
from sqlmine.algorithms.lessons.subject import Row, Subject
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.features.schema import Feature
from sqlmine.query.workspace import Record
from sqlmine.reports.picture import Picture, colour, new_figure, short
from sqlmine.reports.tables import cell

_GRID = 90
_MOST_LEVELS = 12
MOST_NAMED = 30
_MOST_HELD = 4


class Axis:
    """Where a feature's values lie along one side of the picture."""

    def __init__(self, feature: Feature, values: Sequence[Any]) -> None:
        self.feature = feature
        known = [value for value in values if value is not None]
        if feature.numeric:
            low, high = min(known, default=feature.low), max(known, default=feature.high)
            margin = (high - low) / 12 or 1
            self.grid: Sequence[Any] = np.linspace(low - margin, high + margin, _GRID).tolist()
            self.places = np.array(self.grid)
        else:
            self.grid = sorted(sorted(feature.levels, key=lambda level: -known.count(level))[:_MOST_LEVELS]) or [None]
            self.places = np.arange(len(self.grid), dtype=float)
        step = self.places[1] - self.places[0] if feature.numeric else 1
        self.edges = np.append(self.places, self.places[-1] + step) - step / 2

    def of(self, values: Sequence[Any], seed: int) -> Any:
        if self.feature.numeric:
            return np.array(values, float)
        places = np.array([self.grid.index(value) if value in self.grid else np.nan for value in values])
        # Rows of one category are spread a little, or they would hide each other.
        return places + np.random.default_rng(seed).uniform(-0.25, 0.25, len(places))

    def label(self, axis: Any) -> None:
        axis.set_label_text(short(self.feature.name))
        if not self.feature.numeric:
            axis.set_ticks(self.places, [short(level, 14) for level in self.grid])


def two_features(subject: Subject, names: Sequence[str] | None) -> tuple[Feature, Feature]:
    """Those named, or the two that matter most, numbers first. Of those, one with only two values comes last."""
    features = subject.plain_features
    if names is None:
        importance = subject.scoring.classifier.importance(subject.fitted)
        pairs = [pair for pair in zip(subject.schema.features, importance, strict=False) if pair[0] in features]
        ranked = sorted(pairs, key=lambda p: (_is_flag(subject, p[0]) if p[0].numeric and p[1] else 2, -p[1]))
        names = [feature.name for feature, _ in ranked[:2]]
    by_name = {feature.name.lower(): feature for feature in features}
    others = {feature.name.lower() for feature in (*subject.schema.features, *subject.schema.composites)}
    for name in names:
        if str(name).lower() in others - by_name.keys():
            raise SqlmineError(
                f'"{name}" cannot be a side of this picture, which takes numeric or categorical columns.'
            )
        if str(name).lower() not in by_name:
            raise SqlmineError(
                f'The model has no feature "{name}".{did_you_mean(str(name), (f.name for f in features))}'
            )
    if len({name.lower() for name in names}) != 2:
        raise SqlmineError("This picture needs two different features.")
    return by_name[names[0].lower()], by_name[names[1].lower()]


def _is_flag(subject: Subject, feature: Feature) -> bool:
    values = {row[feature.input_name] for row in subject.rows_to_draw} - {None}
    return len(values) <= 2 if values else (feature.low, feature.high) == (0, 1)


def scatter(axes: Any, subject: Subject, sides: Sequence[Axis], rows: Sequence[Record], **style: Any) -> Any:
    """Gives the place of each row."""
    places = np.column_stack(
        [side.of([row[side.feature.input_name] for row in rows], seed) for seed, side in enumerate(sides)]
    )
    if len(rows) <= MOST_NAMED and not any(side.feature.numeric for side in sides):
        places = _side_by_side(places.round())
    dots(axes, subject.schema.classes, places, rows, edgecolors="white", linewidths=0.5, **style)
    sides[0].label(axes.xaxis)
    sides[1].label(axes.yaxis)
    return places


def dots(axes: Any, classes: Sequence[str], places: Any, rows: Sequence[Record], s: Any, **style: Any) -> None:
    """A class at a time, since an SVG then holds the dot's shape once. The rarest class comes on top."""
    for label, _ in Counter(row["label"] for row in rows).most_common():
        own = [row["label"] == label for row in rows]
        sizes = np.array(s)[own] if np.ndim(s) else s
        axes.scatter(*places[own].T, sizes, color=colour(classes.index(label)), **style)


def _side_by_side(cells: Any) -> Any:
    """The rows that share a cell stand in a small grid in it."""
    places = cells.copy()
    for one in np.unique(cells, axis=0):
        inside = np.flatnonzero((cells == one).all(axis=1))
        columns = math.ceil(math.sqrt(len(inside)))
        for at, row in enumerate(inside):
            lines = math.ceil(len(inside) / columns)
            places[row] += 0.9 * np.array([(at % columns + 0.5) / columns - 0.5, 0.5 - (at // columns + 0.5) / lines])
    return places


def name_rows(axes: Any, places: Any, rows: Sequence[Record]) -> None:
    """Writes a small table's names beside its rows, wherever there is room. The rest must have been drawn."""
    names: dict[tuple[float, ...], list[str]] = defaultdict(list)
    for place, row in zip(places, rows if len(rows) <= MOST_NAMED else (), strict=False):
        if "name" in row and np.isfinite(place).all():
            names[tuple(place)].append(short(row["name"], 14))
    notes = [(short(", ".join(own), 24), place, [(0, 7), (8, 0), (-8, 0), (0, -8)]) for place, own in names.items()]
    write_beside(axes, notes, list(names), 8)


def write_beside(axes: Any, notes: Sequence[tuple[str, Any, Sequence[Any]]], spots: Any, size: int) -> None:
    """A note has its text, its place and some offsets. It takes the first that covers no spot and no other note."""
    from matplotlib.transforms import Bbox

    if not notes:
        return
    axes.figure.draw_without_rendering()
    taken = [Bbox([spot - 5, spot + 5]) for spot in axes.transData.transform(spots) if np.isfinite(spot).all()]
    for words, place, offsets in notes:
        for x, y in offsets if np.isfinite(place).all() else ():
            sides = {"ha": ("center", "left", "right")[np.sign(x)], "va": ("center", "bottom", "top")[np.sign(y)]}
            note = axes.annotate(words, place, (x, y), textcoords="offset points", size=size, in_layout=False, **sides)
            box = note.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.padded(4).count_contains(box.corners()) == 4:
                taken.append(box)
                break
            note.remove()


def is_telling(subject: Subject) -> bool:
    """A slice along two categories shows little: most rows lie outside it, and it has no boundary to follow."""
    return len(subject.plain_features) == 2 or any(feature.numeric for feature in two_features(subject, None))


def held(subject: Subject, sides: Sequence[Feature], row: Row) -> str:
    """For a caption: where the features that are not sides of the picture stand."""
    others = [feature for feature in subject.plain_features if feature not in sides]
    values = [f"{short(feature.name)} = {short(cell(row[feature.input_name], 4))}" for feature in others]
    values = ["the other features have middling values"] if len(values) > _MOST_HELD else values
    values += [f"there is no {feature.name}" for feature in subject.schema.composites]
    return f" in the slice where {', '.join(values)}" * bool(values)


def regions(subject: Subject, names: Sequence[str] | None) -> Picture:
    from matplotlib.colors import ListedColormap

    features, rows, classes = two_features(subject, names), subject.rows_to_draw, subject.schema.classes
    across, up = (Axis(feature, [row[feature.input_name] for row in rows]) for feature in features)
    found, middle = np.zeros((len(up.grid), len(across.grid))), subject.middling(rows)
    for point in subject.on_grid(middle, (across.feature, across.grid), (up.feature, up.grid)):
        found[point["up_place"], point["across_place"]] = point["class"]
    with new_figure(6.6, 4.2) as figure:
        axes = figure.subplots()
        tints = ListedColormap([colour(at) for at in range(len(classes))])
        axes.pcolormesh(
            across.edges, up.edges, found, cmap=tints, vmin=0.5, vmax=len(classes) + 0.5, alpha=0.22, rasterized=True
        )
        for side, line in ((across, axes.axvline), (up, axes.axhline)):
            for edge in () if side.feature.numeric else side.edges[1:-1]:
                line(edge, color="white", linewidth=3, zorder=1)
        places = scatter(axes, subject, (across, up), rows, s=22 if len(rows) > 50 else 60, zorder=2)
        if not across.feature.numeric and len(across.grid) * max(len(short(one, 14)) for one in across.grid) > 48:
            axes.set_xticks(across.places, [short(one, 14) for one in across.grid], rotation=35, ha="right")
        class_legend(figure, classes, subject.schema.target.column)
        name_rows(axes, places, rows)
    where = held(subject, features, middle)
    caveat = ". Rows outside the slice may be predicted otherwise" * bool(where and rows)
    return Picture.of_figure(f"The decision regions{where}{caveat}", figure)
