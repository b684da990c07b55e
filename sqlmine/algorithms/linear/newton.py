"""Newton's method: each step is  -inverse(Hessian) * gradient.

The Hessian is only a guide where it comes from a sample, or leaves out how a softmax's classes pull on each other.
It is then renewed only while the loss falls fast, and after that L-BFGS corrects it by the steps so far.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sqlmine.features.training_set import TrainingSet
from sqlmine.query.functions import Vector

# Multiplies a gradient by the inverse of a Hessian.
Solver = Callable[[Vector], Vector]

_FAST_FALL = 0.02
_REMEMBERED_STEPS = 40


def solver(hessians: Vector) -> Solver:
    """For a Hessian per output, and a gradient with a column per output."""
    return lambda gradient: np.linalg.solve(hessians, gradient.T[:, :, None])[:, :, 0].T.astype(float)


def minimise(
    data: TrainingSet,
    objective: Callable[[Vector], tuple[float, Vector]],
    solver_at: Callable[[Vector], Solver],
    weights: Vector,
    max_iter: int,
    tolerance: float,
    exact: bool = True,
) -> tuple[Vector, list[float]]:
    """The weights, and the objective per row after each step. It ends when one promises less than `tolerance` of it."""
    (value, gradient), solve = objective(weights), solver_at(weights)
    steps: list[tuple[Vector, Vector]] = []
    history: list[float] = []
    with data.work.unrecorded():
        while True:
            step = -_corrected(solve, gradient, steps)
            while (promised := -float(np.vdot(gradient, step))) > tolerance * value and len(history) < max_iter:
                lower, next_gradient = objective(weights + step)
                if lower < value:
                    break
                # It overshot. A parabola through what is known says how far to go instead.
                step *= max(0.1, promised / (2 * (lower - value + promised)))
            else:
                if promised > tolerance * value:
                    data.warn_unconverged(max_iter, "max_iter")
                elif not exact:  # so small a step needs no pass over the rows to check it
                    weights = weights + step
                return weights, [total / data.total_weight for total in history or [value]]
            weights = weights + step
            if (exact or lower < value * (1 - _FAST_FALL)) and (renewed := solver_at(weights)) != solve:
                solve, steps = renewed, []
            elif np.vdot(step, next_gradient - gradient) > 0:
                steps = [*steps[1 - _REMEMBERED_STEPS :], (step, next_gradient - gradient)]
            value, gradient = lower, next_gradient
            history.append(value)


def _corrected(solve: Solver, gradient: Vector, steps: list[tuple[Vector, Vector]]) -> Vector:
    """L-BFGS's two loops. Each of the `steps` comes with how it changed the gradient."""
    shares = []
    for step, change in reversed(steps):
        shares.append(np.vdot(step, gradient) / np.vdot(step, change))
        gradient = gradient - shares[-1] * change
    found = solve(gradient)
    if steps:
        found *= np.vdot(*steps[-1]) / np.vdot(steps[-1][1], solve(steps[-1][1]))
    for (step, change), share in zip(steps, reversed(shares), strict=True):
        found += (share - np.vdot(change, found) / np.vdot(step, change)) * step
    return found
