"""Platt scaling: the factor A and the shifts B that turn margins into log-odds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from sqlmine.algorithms.linear.blocks import softmax_of
from sqlmine.algorithms.linear.design import CLASS_NUMBER
from sqlmine.features.random_keys import hashed
from sqlmine.features.training_set import WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind

# A larger margin never means a smaller probability.
_SLOPES = (0.05, 50)
# Calibration sees each margin rounded to a grid, so that it reads counts and not rows.
_GRID = 64
_MOST_CELLS = 200_000

MarginCounts = tuple[Vector, NDArray[np.intp], Vector]


class PlattParams(TypedDict):
    """The weights have taken these in. A lesson takes them out again, to show the machine's own margin."""

    slope: float
    offsets: list[float]


def margin_counts(data: TrainingSet, rows: Fragment, margins: Sequence[Expr]) -> MarginCounts:
    """Each distinct set of margins and class, with its weight. `rows` has `class_number`, and `weight` if needed."""
    names, most = data.schema.per_class("margin")[-len(margins) :], _MOST_CELLS // len(margins)
    cells = [
        q.named(q.call("FLOOR", q.add(q.mul(margin, q.integer(_GRID)), q.number(0.5))), name)
        for name, margin in zip(names, margins, strict=True)
    ]
    keys = [*map(q.col, names), CLASS_NUMBER]
    query = bind(
        "linear/margin_counts",
        margins=[*cells, CLASS_NUMBER, *[WEIGHT] * data.weighted],
        keys=keys,
        size=data.size,
        rows=rows,
        order=q.ascending([hashed(data.seed, *keys)] if data.count > most else keys),
        most=q.integer(most) if data.count > most else None,
    )
    table = data.work.fetch_table("Count the rows by their margins", query)
    data.work.show(lambda: None)
    counts = np.column_stack([column.to_numpy().astype(float) for column in table.columns])
    return counts[:, :-2] / _GRID, counts[:, -2].astype(np.intp) - 1, counts[:, -1]


def platt(
    margins: Vector,
    labels: NDArray[np.intp],
    weights: Vector,
    classes: int,
    slopes: tuple[float, float] = _SLOPES,
    start: float = 2,
    shifted: bool = True,
) -> tuple[float, Vector]:
    from scipy.optimize import minimize

    # As if each class had one more row of its own and one of the others', so that no fit is certain.
    sizes = np.bincount(labels, weights, classes)[labels][:, None]
    targets = np.where(np.eye(classes)[labels], sizes + 1, 1 / (classes - 1)) / (sizes + 2)

    def loss(point: Vector) -> tuple[float, Vector]:
        shares = softmax_of(point[0] * margins + point[1:])
        errors = ((shares - targets) * weights[:, None])[:, -margins.shape[1] :]
        value = -weights @ (targets * np.log(np.maximum(shares, 1e-300))).sum(axis=1) + point[1:] @ point[1:] / 2
        gradient = np.array([(errors * margins).sum(), *(errors.sum(axis=0) + point[1:])])
        return value / weights.sum(), gradient / weights.sum()

    first, free = (
        np.array([start, *np.zeros(margins.shape[1])]),
        [(None, None) if shifted else (0, 0)] * margins.shape[1],
    )
    found = minimize(loss, first, jac=True, bounds=[slopes, *free], options={"gtol": 1e-9, "ftol": 1e-14}).x
    return float(found[0]), found[1:]
