"""Platt scaling: the slope and shifts that turn margins into log-odds."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from sqlmine.classifiers.numeric.blocks import softmax_of
from sqlmine.query.functions import Vector

# A larger margin never means a smaller probability.
_SLOPES = (0.05, 50)


def platt(margins: Vector, labels: NDArray[np.intp], weights: Vector, classes: int) -> tuple[float, Vector]:
    # As if each class had one more row of its own and one of the others', so that no fit is certain.
    sizes = np.bincount(labels, weights, classes)[labels][:, None]
    targets = np.where(np.eye(classes)[labels], sizes + 1, 1 / (classes - 1)) / (sizes + 2)

    def loss(point: Vector) -> tuple[float, Vector]:
        shares = softmax_of(point[0] * margins + point[1:])
        errors = ((shares - targets) * weights[:, None])[:, -margins.shape[1] :]
        value = -weights @ (targets * np.log(np.maximum(shares, 1e-300))).sum(axis=1) + point[1:] @ point[1:] / 2
        slopes = np.array([(errors * margins).sum(), *(errors.sum(axis=0) + point[1:])])
        return value / weights.sum(), slopes / weights.sum()

    start, free = np.array([2.0, *np.zeros(margins.shape[1])]), [(None, None)] * margins.shape[1]
    found = minimize(loss, start, jac=True, bounds=[_SLOPES, *free], options={"gtol": 1e-9, "ftol": 1e-14}).x
    return float(found[0]), found[1:]
