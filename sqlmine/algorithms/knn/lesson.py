"""The lesson on nearest neighbours."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from sqlmine.algorithms.knn.search import Neighbour, k_of, neighbours_of
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.charts import class_legend
from sqlmine.algorithms.lessons.maps import Axis, scatter, two_features
from sqlmine.algorithms.lessons.subject import Row, RowChoice, Subject
from sqlmine.display.page import Part, Shown
from sqlmine.display.picture import Picture, can_plot, new_figure
from sqlmine.query import nodes as q

_FURTHER_ROWS = 5


class NeighboursLesson(Lesson):
    def prediction(self, row: Row) -> Iterator[Part]:
        yield from _neighbours(self.subject, row)
        if can_plot() and len(self.subject.plain_features) > 1:
            yield [neighbours(self.subject, row, None)]

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        if len(self.subject.plain_features) < 2:
            return {}
        own: Pictures = {"neighbours": lambda: neighbours(self.subject, self.subject.row(row), features)}
        return own | super().pictures(row, features)


def _nearest(subject: Subject, row: Row, more: int) -> list[Neighbour]:
    inputs = subject.inputs(row | subject.summaries(row))
    return neighbours_of(subject.fitted, inputs, more, lambda query: subject.fetch(query).to_pylist())


def _neighbours(subject: Subject, row: Row) -> list[Part]:
    schema, near = subject.schema, _nearest(subject, row, more=_FURTHER_ROWS)
    labels = [
        ", ".join(c if n == 1 else f"{c} × {n:g}" for c, n in zip(schema.classes, point.counts, strict=True) if n)
        for point in near
    ]
    table = pa.table(
        [[point.distance for point in near], labels, *map(list, zip(*(point.values for point in near), strict=True))],
        names=["distance", schema.target.column, *(feature.name for feature in schema.features)],
    )
    votes = subject.values(row, {name: q.col(name) for name in schema.per_class("votes")}).values()
    cast = sorted(((float(n), c) for n, c in zip(votes, schema.classes, strict=True) if n), key=lambda vote: -vote[0])
    tally = " to ".join(f"{n:.4g}" for n, _ in cast) + " to 0" * (len(cast) == 1)
    return [
        f"The stored rows by their distance from it. The marked ones vote, as k is {k_of(subject.fitted)}.",
        Shown(table, marked={at for at, point in enumerate(near) if point.votes}),
        f"The vote is {tally}: {', '.join(f'{n:.4g} for {c}' for n, c in cast)}.",
    ]


def neighbours(subject: Subject, row: Row, names: Sequence[str] | None) -> Picture:
    features, schema = two_features(subject, names), subject.schema
    nearest = _nearest(subject, row, more=150)[:400]
    points = [
        dict(zip((feature.input_name for feature in schema.features), near.values, strict=True))
        | {"label": schema.classes[near.counts.index(max(near.counts))]}
        for near in nearest
    ]
    sides = [Axis(feature, [point[feature.input_name] for point in (*points, row)]) for feature in features]
    with new_figure(6.6, 4.2) as figure:
        axes = figure.subplots()
        scatter(axes, subject, sides, points, s=[90 if near.votes else 30 for near in nearest], zorder=2)
        x, y = (
            side.of([point[side.feature.input_name] for point in (*points, row)], seed)
            for seed, side in enumerate(sides)
        )
        for at, near in enumerate(nearest):
            if near.votes:
                axes.plot([x[-1], x[at]], [y[-1], y[at]], color="#888888", linewidth=1, zorder=1)
            if len(points) <= 12:
                axes.annotate(f"{near.distance:.4g}", (x[at], y[at]), (7, 5), textcoords="offset points", fontsize=9)
        axes.scatter(x[-1], y[-1], marker="*", s=220, c="black", zorder=3)
        axes.margins(0.1)
        class_legend(figure, schema.classes, schema.target.column)
    return Picture.of_figure("The row (a star), joined to the neighbours that vote", figure)
