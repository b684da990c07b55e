"""A row among its neighbours."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlmine.algorithms.knn.nearest import Nearest
from sqlmine.algorithms.lessons.charts import class_legend
from sqlmine.algorithms.lessons.maps import Axis, scatter, two_features, write_beside
from sqlmine.reports.numerals import number
from sqlmine.reports.picture import Picture, new_figure, short

_MOST_LABELS = 20
_FEW_POINTS = 8


def neighbours(nearest: Nearest, names: Sequence[str] | None) -> Picture:
    subject, row = nearest.subject, nearest.row
    found = nearest.enough if nearest.is_named else nearest.points  # names need room
    features, schema = two_features(subject, names), subject.schema
    points = [
        dict(zip((feature.input_name for feature in schema.features), near.values, strict=True))
        | {"label": schema.classes[near.counts.index(max(near.counts))]}
        for near in found
    ]
    sides = [Axis(feature, [point[feature.input_name] for point in (*points, row)]) for feature in features]
    with new_figure(6.6, 4.2) as figure:
        axes = figure.subplots()
        scatter(axes, subject, sides, points, s=[90 if near.votes else 30 for near in found], zorder=2)
        x, y = (
            side.of([point[side.feature.input_name] for point in (*points, row)], seed)
            for seed, side in enumerate(sides)
        )
        for at in range(len(nearest.voters)):
            axes.plot([x[-1], x[at]], [y[-1], y[at]], color="#888888", linewidth=1, zorder=1)
        axes.scatter(x[-1], y[-1], marker="*", s=220, c="black", zorder=3)
        axes.margins(0.25, 0.12)
        class_legend(figure, schema.classes, schema.target.column)
        is_sparse = len(nearest.points) <= _FEW_POINTS
        labels = [
            ": ".join([short(near.name, 16)] * nearest.is_named + [number(near.distance)] * is_sparse)
            for near in found[:_MOST_LABELS]
        ]
        spots = np.column_stack([x, y])
        # The first corner that is tried lies away from the star, and so from the lines.
        corners = np.where(spots < spots[-1], -1, 1)[:, None] * [(5, 4), (5, -4), (-5, 4), (-5, -4)]
        write_beside(axes, [note for note in zip(labels, spots, corners, strict=False) if note[0]], spots, 9)
    others = len(schema.features) + len(schema.unsummarised) > 2
    title = "The row (a star), joined to the neighbours that vote"
    if sum(near.stored["n"] for near in found) < subject.rows:
        title += f", among the {len(found)} nearest points"
    return Picture.of_figure(title + ". The distance also counts the columns that are not drawn" * others, figure)
