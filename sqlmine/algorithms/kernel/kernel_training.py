"""Trains a kernel machine on landmarks (the Nystrom method), by Newton steps that each take one pass.

With every distinct row as a landmark, this is the exact machine.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from sqlglot import exp

from sqlmine.algorithms.kernel.kernel_scoring import KernelParams, landmark_columns
from sqlmine.algorithms.linear.blocks import Block, Blocks, permutation_importance, softmax_of, vectors
from sqlmine.algorithms.linear.calibration import platt
from sqlmine.algorithms.linear.design import Design, short
from sqlmine.algorithms.options import Options
from sqlmine.features.copies import most_copies
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector

_SAMPLE_ROWS = 8_000
_ROWS_AT_ONCE = 4_096
_TOLERANCE = 1e-7
# Each further pass over a large table is dear, and gains next to nothing.
_LARGE_TABLE_TOLERANCE = 1e-3

Pass = Callable[[Callable[[Block], None]], None]


class Kernel:
    def __init__(self, design: Design, landmarks: Vector, options: Options) -> None:
        self._design, self._degree, self.rbf = design, options["degree"], options["kernel"] == "rbf"
        self.gamma: float = options["gamma"] or short(1 / (sum(design.variances) or 1))
        found = vectors(design, landmarks)
        self._landmarks, self._lengths = found.T, (found * found).sum(axis=1)
        # Coordinates in which the machine is linear, and the length of its weights is the plain one.
        eigenvalues, axes = np.linalg.eigh(self(landmarks))
        kept = eigenvalues > 1e-8 * eigenvalues[-1]
        self.whitening = axes[:, kept] / np.sqrt(eigenvalues[kept])

    def __call__(self, axes: Vector) -> Vector:
        rows = vectors(self._design, axes)
        products = rows @ self._landmarks
        found: Vector = products.toarray() if sparse.issparse(products) else products
        if not self.rbf:
            return np.asarray((self.gamma * found + 1) ** self._degree)
        found *= 2 * self.gamma
        found -= self.gamma * self._lengths
        found -= self.gamma * (rows * rows).sum(axis=1)[:, None]
        return np.exp(np.minimum(found, 0, out=found), out=found)


@dataclass
class _Machine:
    """One machine per output. `weights` has a row per whitened coordinate, and a last one for the intercept."""

    kernel: Kernel
    c: float
    classes: int

    def __post_init__(self) -> None:
        landmarks, size = self.kernel.whitening.shape
        self.outputs = 1 if self.classes == 2 else self.classes
        self.weights = np.zeros((size + 1, self.outputs))
        self.expansion = np.zeros((landmarks + 1, size + 1))
        self.expansion[:-1, :-1], self.expansion[-1, -1] = self.kernel.whitening, 1
        self._ridge = np.append(np.ones(size), 1e-6)
        self.hessians = np.zeros((self.outputs, size + 1, size + 1))

    def _sides(self, block: Block) -> Vector:
        return np.where(block.labels[:, None] == np.arange(self.classes)[-self.outputs :], 1.0, -1.0)

    def _features(self, axes: Vector) -> Vector:
        return np.column_stack([self.kernel(axes), np.ones(len(axes))])

    def margins(self, axes: Vector) -> Vector:
        return np.asarray(self._features(axes) @ (self.expansion @ self.weights))

    def derivatives(self, one_pass: Pass) -> tuple[Vector, Vector]:
        """Each output's objective and gradient. Keeps its second derivatives in `hessians`."""
        size, alphas = len(self.expansion), self.expansion @ self.weights
        losses, gradients, squares = np.zeros(self.outputs), np.zeros_like(alphas), np.zeros((self.outputs, size, size))

        def add(whole: Block) -> None:
            for start in range(0, len(whole), _ROWS_AT_ONCE):
                block = whole[start : start + _ROWS_AT_ONCE]
                features, sides = self._features(block.axes), self._sides(block)
                slacks = np.maximum(1 - sides * (features @ alphas), 0)
                losses[:] += block.weights @ slacks**2
                gradients[:] -= features.T @ (2 * block.weights[:, None] * sides * slacks)
                for output, inside in enumerate((slacks > 0).T):
                    supporting = features[inside] * np.sqrt(2 * block.weights[inside])[:, None]
                    squares[output] += supporting.T @ supporting

        one_pass(add)
        self.hessians = self.c * self.expansion.T @ squares @ self.expansion + np.diag(self._ridge)
        objectives = self.c * losses + self._ridge @ self.weights**2 / 2
        return objectives, self.c * self.expansion.T @ gradients + self._ridge[:, None] * self.weights

    def descend(self, one_pass: Pass, tolerance: float, most: int) -> tuple[list[float], bool]:
        """The objective after each pass, and whether it settled."""
        history: list[float] = []
        best, steps = np.full(self.outputs, np.inf), np.zeros_like(self.weights)
        for _ in range(most):
            objectives, gradients = self.derivatives(one_pass)
            worse = objectives > best * (1 + 1e-12)
            best = np.minimum(best, objectives)
            history.append(float(best.sum()))
            newton = -np.linalg.solve(self.hessians, gradients.T[:, :, None])[:, :, 0].T
            if not worse.any() and (-(gradients * newton).sum(axis=0) <= tolerance * best + 1e-12).all():
                return history, True
            # A step that overshot is taken back by half.
            self.weights += np.where(worse, -steps / 2, newton)
            steps = np.where(worse, steps / 2, newton)
        return history, False

    def left_out_margins(self, block: Block, most_copies: int) -> Vector:
        """The margin that each row would have if it had been left out with its copies, to second order."""
        features, sides = self._features(block.axes) @ self.expansion, self._sides(block)
        margins = features @ self.weights
        reach = np.column_stack([((features @ np.linalg.inv(h)) * features).sum(axis=1) for h in self.hessians])
        left_out = np.minimum(block.weights, 1)
        if most_copies:
            _, which, alike = np.unique(block.axes, axis=0, return_inverse=True, return_counts=True)
            left_out = left_out * np.where(alike <= most_copies, alike, 1)[which.ravel()]
        leverage = np.minimum(2 * self.c * left_out[:, None] * reach * (sides * margins < 1), 0.9)
        return np.asarray((margins - leverage * sides) / (1 - leverage))


def _landmarks(sample: Block, most: int) -> Vector:
    """Distinct rows, taken from the classes in turn so that a rare one has its share."""
    first = np.sort(np.unique(sample.axes, axis=0, return_index=True)[1])
    labels, turns = sample.labels[first], np.zeros(len(first))
    for label in np.unique(labels):
        turns[labels == label] = np.arange((labels == label).sum()) / np.sqrt((labels == label).sum())
    return sample.axes[first[np.argsort(turns, kind="stable")[:most]]]


def fit_kernel(data: TrainingSet, options: Options) -> tuple[KernelParams, exp.Table]:
    """The parameters, and the table of landmarks."""
    design = Design.learn(data)
    blocks, classes = Blocks(data, design, "sqlmine_kernel_sums"), len(data.schema.classes)
    sample = blocks.first(_SAMPLE_ROWS)
    landmarks = _landmarks(sample, options["landmarks"])
    data.work.note(f"{len(landmarks):,} distinct rows of the sample become the landmarks.")
    machine = _Machine(Kernel(design, landmarks, options), options["C"], classes)
    large = data.count > len(sample)
    if large:  # the sample's own machine is a good start
        machine.descend(lambda add: add(sample), _LARGE_TABLE_TOLERANCE, options["max_iter"])
    one_pass = partial(blocks.each, "Sum the hinge loss and its derivatives over each row's kernel with each landmark")
    history, settled = machine.descend(one_pass, _LARGE_TABLE_TOLERANCE if large else _TOLERANCE, options["max_iter"])
    if not settled:
        data.warn_unconverged(options["max_iter"], "max_iter")
    left_out = machine.left_out_margins(sample, most_copies(data))
    factor, shifts = platt(left_out, sample.labels, sample.weights, classes)
    data.work.note("margin = intercept + the sum over the landmarks of alpha * kernel(row, landmark), as in scoring.")
    data.work.note(f"Newton's method took {len(history)} such passes. Platt scaling then multiplies by {factor:.4g}.")
    alphas = machine.expansion @ machine.weights * factor
    types = dict.fromkeys(landmark_columns(design, machine.outputs), "DOUBLE")
    with data.work.unrecorded():  # the statement lists training rows
        # In the order of a saved model, so that its sums agree to the last digit.
        records = sorted(np.column_stack([landmarks, alphas[:-1]]).tolist())
        table = data.work.table("landmarks", "Store the landmarks", q.rows(types, records))
    return {
        "design": design.to_json(),
        "kernel": "rbf" if machine.kernel.rbf else "poly",
        "gamma": machine.kernel.gamma,
        "degree": options["degree"],
        "landmarks": len(landmarks),
        "intercepts": (alphas[-1] + shifts).tolist(),
        "importance": permutation_importance(sample, lambda axes: softmax_of(machine.margins(axes) * factor + shifts)),
        "history": {"loss": [objective / (options["C"] * data.total_weight) for objective in history]},
    }, table
