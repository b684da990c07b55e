"""Pictures over two features, such as the decision regions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sqlmine.algorithms.lessons.charts import class_legend
from sqlmine.algorithms.lessons.subject import Subject
from sqlmine.display.picture import Picture, colour, new_figure, short
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.features.schema import Feature
from sqlmine.query.workspace import Record

_GRID = 90
_MOST_LEVELS = 12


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
    """Those named, or the two that matter most, numbers first."""
    features = subject.plain_features
    if names is None:
        importance = subject.scoring.classifier.importance(subject.fitted)
        pairs = [pair for pair in zip(subject.schema.features, importance, strict=False) if pair[0] in features]
        ranked = sorted(pairs, key=lambda pair: (not (pair[0].numeric and pair[1]), -pair[1]))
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


def scatter(axes: Any, subject: Subject, sides: Sequence[Axis], rows: Sequence[Record], **style: Any) -> None:
    x, y = (side.of([row[side.feature.input_name] for row in rows], seed) for seed, side in enumerate(sides))
    colours = [colour(subject.schema.classes.index(row["label"])) for row in rows]
    axes.scatter(x, y, c=colours, edgecolors="white", linewidths=0.5, **style)
    sides[0].label(axes.xaxis)
    sides[1].label(axes.yaxis)


def regions(subject: Subject, names: Sequence[str] | None) -> Picture:
    from matplotlib.colors import ListedColormap

    features, sample, classes = two_features(subject, names), subject.sample(), subject.schema.classes
    across, up = (Axis(feature, [row[feature.input_name] for row in sample]) for feature in features)
    found = np.zeros((len(up.grid), len(across.grid)))
    for point in subject.on_grid(subject.middling(sample), (across.feature, across.grid), (up.feature, up.grid)):
        found[point["up_place"], point["across_place"]] = point["class"]
    with new_figure(6.6, 4.2) as figure:
        axes = figure.subplots()
        tints = ListedColormap([colour(at) for at in range(len(classes))])
        axes.pcolormesh(
            across.places, up.places, found, cmap=tints, vmin=0.5, vmax=len(classes) + 0.5, alpha=0.22, rasterized=True
        )
        scatter(axes, subject, (across, up), sample, s=22 if len(sample) > 50 else 60)
        class_legend(figure, classes, subject.schema.target.column)
    others = ", with the other features at middling values" * (len(subject.plain_features) > 2)
    if subject.schema.composites:
        others += f", where there is no {' or '.join(feature.name for feature in subject.schema.composites)}"
    return Picture.of_figure(f"The decision regions{others}", figure)
