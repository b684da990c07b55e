"""The stored points that are nearest to one row, and the arithmetic of their distances."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sqlmine.algorithms.knn.search import SORTED, is_neighbour, sorted_queries
from sqlmine.algorithms.knn.space import Space, value_names
from sqlmine.algorithms.lessons.subject import Row, Subject
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select, subquery
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import bracketed, number, plain
from sqlmine.scoring.plan import chained

_MOST_POINTS = 200
_DISTANCE = q.internal("distance")
_FURTHER_POINTS = 3
MOST_TERMS = 4
FEW_ROWS = 16


@dataclass(frozen=True)
class Neighbour:
    distance: float
    votes: bool
    values: list[Any]  # by feature
    counts: list[float]  # its rows, by class
    stored: Record  # the columns that a search reads
    name: str  # of all its rows; empty unless the table is small
    place: int  # of its first row in a small table


class Nearest:
    """`points` has the nearest first. `here` is the row's own coordinates."""

    def __init__(self, subject: Subject, row: Row) -> None:
        self.subject, self.space, self.row = subject, Space.of(subject.fitted), row | subject.summaries(row)
        values, counts = value_names(subject.schema), subject.schema.per_class("n")
        read = [*self.space.coordinates, *counts, "n"]
        columns = [q.named(q.col(name, "stored"), f"kept_{name}") for name in self.space.coordinates]
        columns += [q.col(name, "stored") for name in (*values, *counts, "n")]
        assert subject.fitted.rows is not None
        found = subject.fetch(self.query(subject.fitted.rows, columns, [q.STAR], _MOST_POINTS)).to_pylist()
        self.here = {name: found[0][name] for name in self.space.coordinates}
        named = defaultdict(list)
        for at, own in enumerate([] if subject.schema.composites else subject.named_rows):
            named[tuple(own[feature.input_name] for feature in subject.schema.features)].append((at, own["name"]))
        rows = [named[tuple(near[name] for name in values)] for near in found]
        # If the source has changed, its names are not those of the stored rows.
        self.is_named = all(len(own) == near["n"] for own, near in zip(rows, found, strict=True))
        self.points = [
            Neighbour(
                near["distance"],
                bool(near["votes"]),
                [near[name] for name in values],
                [float(near[name]) for name in counts],
                {name: near.get(f"kept_{name}", near[name]) for name in read},
                ", ".join(name for _, name in own) * self.is_named,
                own[0][0] if self.is_named else 0,
            )
            for near, own in zip(found, rows, strict=True)
        ]
        self.points.sort(key=lambda near: (near.distance, near.place))
        self.voters = [near for near in self.points if near.votes]
        self.has_all_voters = len(self.voters) < _MOST_POINTS
        # The voters and a few more, or all of a very small table.
        self.enough = self.points if len(found) <= FEW_ROWS else self.points[: len(self.voters) + _FURTHER_POINTS]

    def query(self, stored: Expr, columns: Sequence[Expr], results: Sequence[Expr], most: int | None = None) -> With:
        """The `results` of each point, its distance, and whether it votes."""
        inputs, params = self.subject.inputs(self.row), self.subject.fitted.params
        row = bind("query/constants", columns=[q.named(value, name) for name, value in inputs.items()])
        stages, placed = chained(self.space.stages(), q.table("new_row"))
        distances: Fragment = bind(
            "knn/distances",
            distance=self.space.distance(self.space.reduced(readable=True)),
            points=placed,
            row_number=q.integer(1),
            stored=stored,
            stored_columns=columns,
        )
        order = q.ascending([_DISTANCE])
        if most:
            distances = bind("query/first_rows", source=subquery(distances, "all_"), order=order, rows=q.integer(most))
        queries = sorted_queries(distances, params["k"], repeats=params.get("points", 0) < params["rows"])
        last = select([*results, q.named(is_neighbour(self.space), q.internal("votes"))], SORTED)
        return With([("new_row", "", row), *stages, *queries], last)

    def stored_rows(self) -> pa.Table:
        """Those of `enough` as the model keeps them, with their names if they have any."""
        return pa.Table.from_pylist(
            [
                ({"name": near.name} if self.is_named else {})
                | near.stored
                | ({"sample_key": at} if self.space.vectors else {})
                for at, near in enumerate(sorted(self.enough, key=lambda near: near.place))
            ]
        )

    def terms(self, near: Neighbour) -> list[tuple[str, float]]:
        """What each feature and then each vector adds to the sum in a distance: its arithmetic, and its value."""
        space, found = self.space, []
        power, write = 1 if space.metric == "manhattan" else 2, number if space.scales else plain
        for axis, feature in zip(space.axes, space.features, strict=True):
            x, y = near.stored[axis], self.here[axis]
            if feature.numeric:
                gap = f"{write(x)} − {write(y)}".replace("− −", "+ ")
                found.append((f"|{gap}|" if power == 1 else f"({gap})²", abs(x - y) ** power))
            else:
                steps = 0 if x == y else 2 if y else 1
                found.append((str(steps), steps))
        for vector in space.vectors:
            gaps = np.abs(np.subtract(near.stored[vector.axis], self.here[vector.axis]))
            term = float((gaps**power).sum()) if near.stored[vector.known] == self.here[vector.known] else vector.gap
            found.append((number(term), term))
        return found

    def working(self, near: Neighbour) -> str:
        if self.space.cosine:
            return self._cosine(near)
        terms = self.terms(near)
        total = " + ".join(own for own, _ in terms) if len(terms) <= MOST_TERMS else plain(sum(x for _, x in terms))
        return total if self.space.metric == "manhattan" else f"√({total})"

    def _cosine(self, near: Neighbour) -> str:
        """Points are stored at length 1, each with its `unit`, 1 / the length that it had."""
        there, here = near.stored, self.here
        if not (units := there["unit"] * here["unit"]):
            return ""
        dot = sum(
            there[axis] * here[axis] / units if feature.numeric else there[axis] == here[axis]
            for axis, feature in zip(self.space.axes, self.space.features, strict=True)
        ) + sum(float(np.dot(there[vector.axis], here[vector.axis])) / units for vector in self.space.vectors)
        return f"1 − {bracketed(plain(dot))} / ({plain(1 / there['unit'])} × {plain(1 / here['unit'])})"
