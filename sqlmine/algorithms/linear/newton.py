"""Minimises  the sum of the rows' losses + the sum of penalty * weight^2 / 2.

Newton's method steps by  -inverse(Hessian) * gradient.  The Hessian is only a guide where it comes from a sample, or
leaves out how a softmax's classes pull on each other. It is then renewed only while the loss falls fast, and after
that L-BFGS corrects it by the steps so far.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sqlmine.algorithms.linear.derivatives import Derivatives
from sqlmine.algorithms.linear.design import Design
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.functions import Vector

# Training ends when a step promises less than this share of the loss. A pass over a large table is dear.
_TOLERANCE, _LARGE_TABLE_TOLERANCE = 1e-11, 1e-9
_FAST_FALL = 0.02
_REMEMBERED_STEPS = 40
# For more terms, or more terms times classes, the Hessian's diagonal is guessed instead.
_MOST_TERMS, _MOST_SECOND_DERIVATIVES = 250, 1_000_000


@dataclass
class Newton:
    data: TrainingSet
    design: Design
    derivatives: Derivatives
    penalties: Vector  # a row per term
    shared: bool  # adding the same to every class's margin changes nothing, as in a softmax

    def minimise(self, most: int) -> tuple[Vector, list[float]]:
        """The weights, and the mean objective after each step."""
        work, weights = self.data.work, np.zeros(self.derivatives.shape)
        exact = self.derivatives.one_in == 1 and not self.shared
        tolerance = _TOLERANCE if self.derivatives.one_in == 1 else _LARGE_TABLE_TOLERANCE
        (value, gradient), solve = self._objective(weights), self._inverse_hessian(weights)
        steps: list[tuple[Vector, Vector]] = []
        history: list[float] = []
        with work.unrecorded():
            while True:
                step = -self._balanced(_corrected(solve, gradient, steps))
                if -np.vdot(gradient, step) <= tolerance * value:
                    break
                if len(history) == most:
                    self.data.warn_unconverged(most, "max_iter")
                    break
                lower, next_gradient = self._objective(weights + step)
                while lower > value and (promised := -np.vdot(gradient, step)) > tolerance * value:
                    # It overshot. A parabola through what is known says how far to go instead.
                    step *= max(promised / (2 * (lower - value + promised)), 0.1)
                    lower, next_gradient = self._objective(weights + step)
                if lower >= value:
                    break
                weights = weights + step
                if self._has_hessian and (exact or lower < value * (1 - _FAST_FALL)):
                    solve, steps = self._inverse_hessian(weights), []
                elif np.vdot(step, next_gradient - gradient) > 0:
                    steps = [*steps[1 - _REMEMBERED_STEPS :], (step, next_gradient - gradient)]
                value, gradient = lower, next_gradient
                history.append(value / self.data.total_weight)
        work.note(f"Python adds the penalty and steps downhill, by Newton's method. It took {len(history)} such steps.")
        return weights, history or [value / self.data.total_weight]

    def _objective(self, weights: Vector) -> tuple[float, Vector]:
        loss, gradient = self.derivatives.gradient(weights)
        return loss + float((self.penalties * weights**2).sum()) / 2, gradient + self.penalties * weights

    @property
    def _has_hessian(self) -> bool:
        terms, outputs = self.derivatives.shape
        return terms <= _MOST_TERMS and outputs * terms**2 <= _MOST_SECOND_DERIVATIVES

    def _inverse_hessian(self, weights: Vector) -> Callable[[Vector], Vector]:
        variances, centre = np.array([1, *self.design.variances]), np.array([0, *self.design.centre])
        if not self._has_hessian:
            # About the sum of p * (1 - p) near the optimum. Among many classes, nearly every p is close to 0.
            curvature = self.data.total_weight / max(weights.shape[1], 2) ** 2

            def solve(gradient: Vector) -> Vector:
                """The diagonal is that of the centred inputs."""
                step: Vector = (gradient - np.outer(centre, gradient[0])) / (
                    variances[:, None] * curvature + self.penalties
                )
                step[0] -= centre @ step
                return step

            return solve
        # What is skipped adds up to a tenth of a weight's penalty at most. The intercept gets that much in its place.
        slight = min(self.penalties[1:].min(), self.data.total_weight / self.data.count) / 10
        hessians = self.derivatives.hessians(weights, float(f"{slight / self.data.total_weight:.1g}"))
        # A sample may lack a rare category, and rounding must not make the matrix singular.
        unseen = np.minimum(variances, (self.derivatives.one_in - 1) / self.data.count) + 1e-12
        for hessian in hessians:
            hessian += np.diag(np.maximum(self.penalties[:, 0], slight) + unseen * hessian[0, 0])
        inverses = np.linalg.inv(hessians)
        return lambda gradient: np.einsum("kij,jk->ik", inverses, gradient)

    def _balanced(self, step: Vector) -> Vector:
        """The step with the same effect and the least penalty: a feature's categories sum to 0, as do the classes."""
        for feature, block in zip(self.design.features, self.design.blocks, strict=True):
            if not feature.numeric:
                mean = step[1:][block].mean(axis=0)
                step[1:][block] -= mean
                step[0] += mean
        return step - step.mean(axis=1, keepdims=True) if self.shared else step


def _corrected(solve: Callable[[Vector], Vector], gradient: Vector, steps: list[tuple[Vector, Vector]]) -> Vector:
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
