"""Cuts k-NN's stored points into cells, so that a query can skip the distant ones."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from sqlglot import exp

from sqlmine.algorithms.knn.space import Space
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Workspace
from sqlmine.scoring.plan import Stage

_ABOUT_CELLS = 700
_SMALLEST_CELL = 48
FEW_POINTS = 200
_MOST_LEVELS = 20


def cut_into_cells(
    work: Workspace, space: Space, points: exp.Table, columns: Sequence[Expr], k: int
) -> tuple[exp.Table, list[tuple[int, int, float]], list[int]]:
    """The points with their cells, the cuts, and the cells that hold at least k rows."""
    count = work.count(points)
    if count <= FEW_POINTS or space.vectors:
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
    coordinate = q.case(((q.integer(at), axis) for at, axis in enumerate(axes)), on=q.internal("axis"))
    largest = max(_SMALLEST_CELL, 4 * k, count // _ABOUT_CELLS)
    cuts: list[tuple[int, int, float]] = []
    for level in range(1, _MOST_LEVELS + 1):
        query = bind("knn/cuts", summary=summary, points=points, largest=q.integer(largest))
        rows = work.fetch(f"Choose the cuts of level {level}", query)
        # A script needs no guard here: the search is exact wherever the cuts lie.
        found = [(row["cell"], row["axis"], row["cut"]) for row in rows]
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


def home_stages(space: Space, cuts: Sequence[tuple[int, int, float]], full: Sequence[int]) -> list[Stage]:
    """Gives `home`, a cell of at least k rows that is near the point: its own, if that is large enough.

    A stage per level looks its cuts up. One CASE over all the cells would take longer to plan than the search to run.
    """
    cut_of = {cell: (axis, cut) for cell, axis, cut in cuts}
    usable = {cell >> up for cell in full for up in range(cell.bit_length())}
    cells, place = [1], q.integer(1)
    stages: list[Stage] = []
    while any(2 * cell in usable or 2 * cell + 1 in usable for cell in cells):
        below: list[int] = []
        tests = []
        for cell in cells:
            halves = [half for half in (2 * cell, 2 * cell + 1) if half in usable] or [cell]
            tests.append((len(below) + 1, *(cut_of[cell] if len(halves) == 2 else (0, sys.float_info.max))))
            below += halves
        firsts, axes, limits = zip(*tests, strict=True)
        arms = [(q.integer(axis), q.col(space.axes[axis])) for axis in sorted(set(axes))]
        beyond = q.gt(q.case(arms, on=q.lookup(axes, place)), q.lookup(limits, place))
        name = f"place_{len(stages) + 1}"
        half = q.add(q.lookup(firsts, place), q.when(beyond, q.integer(1), q.integer(0)))
        stages.append(Stage(f"halved_{len(stages) + 1}", "Which half of its cell the row lies in.", {name: half}))
        cells, place = below, q.col(name)
    home = Stage("housed", "The cell of stored points in which the row falls.", {"home": q.lookup(cells, place)})
    return [*stages, home]
