"""Cuts k-NN's stored points into cells, so that a query can skip the distant ones."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sqlmine.classifiers.knn_space import Space
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Workspace

# (cell, axis, cut): cell c is cut into 2c, up to `cut` on that axis, and 2c + 1.
Cut = tuple[int, int, float]

_ABOUT_CELLS = 700
_SMALLEST_CELL = 48
_FEW_POINTS = 200
_MOST_LEVELS = 20


def cut_into_cells(
    work: Workspace, space: Space, points: exp.Table, columns: Sequence[Expr], k: int
) -> tuple[exp.Table, list[Cut], list[int]]:
    """The points with their cells, the cuts, and the cells that hold at least k rows."""
    count = work.count(points)
    if count <= _FEW_POINTS:
        return points, [], []
    axes = [q.col(axis) for axis in space.axes]
    spreads = [
        q.call("VAR_POP", axis) if feature.numeric else q.least(q.call("VAR_POP", axis), q.double(0.5))
        for axis, feature in zip(axes, space.features, strict=True)
    ]
    summary = q.stack(
        axis=[q.integer(at) for at in range(len(axes))],
        spread=[q.cast(spread, "DOUBLE") for spread in spreads],
        cut=[q.cast(q.call("AVG", axis), "DOUBLE") for axis in axes],
    )
    coordinate = q.case(((q.integer(at), axis) for at, axis in enumerate(axes)), on=q.own("axis"))
    largest = max(_SMALLEST_CELL, 4 * k, count // _ABOUT_CELLS)
    cuts: list[Cut] = []
    for level in range(1, _MOST_LEVELS + 1):
        query = bind("knn/cuts", summary=summary, points=points, largest=q.integer(largest))
        found = [
            (row["cell"], row["axis"], row["cut"]) for row in work.fetch(f"Choose the cuts of level {level}", query)
        ]
        if not found:
            break
        cuts += found
        given = q.rows({"cell": "INTEGER", "axis": "INTEGER", "cut": "DOUBLE"}, found)
        query = bind("knn/halve", cuts=given, coordinate=coordinate, columns=columns, points=points)
        halved = work.table(f"points_{level}", f"Halve the large cells of level {level}", query)
        work.drop(points)
        points = halved
    full = work.fetch("Find the cells with k rows or more", bind("knn/full_cells", points=points, k=q.integer(k)))
    return points, cuts, [row["cell"] for row in full]


def home_cell(space: Space, cuts: Sequence[Cut], full: Sequence[int]) -> Expr | None:
    """A cell of at least k rows that is near the point: its own, if that is large enough."""
    cut_of = {cell: (axis, cut) for cell, axis, cut in cuts}
    large_enough = set(full)

    def descend(cell: int) -> Expr | None:
        if cell not in cut_of:
            return q.integer(cell) if cell in large_enough else None
        low, high = descend(2 * cell), descend(2 * cell + 1)
        if low is None or high is None:
            return high if low is None else low
        axis, cut = cut_of[cell]
        return q.when(q.le(q.col(space.axes[axis]), q.double(cut)), low, high)

    return descend(1) if cuts else None
