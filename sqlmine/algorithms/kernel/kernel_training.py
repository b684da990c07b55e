"""Trains a kernel machine on landmarks (the Nystrom method), by Newton steps that each take one pass.

With every distinct row as a landmark, this is the exact machine.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.kernel.kernel_scoring import KernelParams, landmark_columns
from sqlmine.algorithms.linear.blocks import Block, Blocks, permutation_importance, softmax_of, vectors
from sqlmine.algorithms.linear.calibration import platt
from sqlmine.algorithms.linear.design import Design, short
from sqlmine.algorithms.linear.newton import minimise, solver
from sqlmine.algorithms.options import Options
from sqlmine.features.copies import most_copies
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector

SAMPLE_ROWS = 8_000
_MOST_SAMPLE_STEPS = 500
_ROWS_AT_ONCE = 1_024
# The rows are shuffled, so the first of an output's support vectors give its Hessian nearly as well as all.
_HESSIAN_ROWS = 40_000
_ROUGH_ROWS = 100_000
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

    def __call__(self, axes: Vector, *, rough: bool = False) -> Vector:
        """If `rough`, to seven digits, at which EXP is several times faster."""
        rows = vectors(self._design, axes)
        products = rows @ (self._landmarks * (2 * self.gamma) if self.rbf else self._landmarks)
        found: Vector = products if isinstance(products, np.ndarray) else products.toarray()
        if not self.rbf:
            return np.asarray((self.gamma * found + 1) ** self._degree)
        found -= self.gamma * self._lengths
        found -= self.gamma * (rows * rows).sum(axis=1)[:, None]
        found = found.astype(np.float32) if rough else found
        return np.exp(np.clip(found, -80 if rough else None, 0, out=found), out=found)


class _Machine:
    """One machine per output. Its weights have a row per whitened coordinate, and a last one for the intercept."""

    def __init__(self, kernel: Kernel, c: float, classes: int, *, rough: bool = False) -> None:
        self._rough = rough
        self.kernel, self._classes = kernel, np.arange(classes)[classes == 2 :]
        self.expansion: Vector = np.pad(kernel.whitening, (0, 1))
        self.expansion[-1, -1] = 1
        self._penalties = np.append(np.ones(kernel.whitening.shape[1]), 1e-6) / c
        self.weights = self.hessians = np.zeros((len(self._penalties), len(self._classes)))

    def _sides(self, block: Block) -> Vector:
        return np.where(block.labels[:, None] == self._classes, 1.0, -1.0)

    def _features(self, axes: Vector) -> Vector:
        return np.column_stack([self.kernel(axes, rough=self._rough), np.ones(len(axes))])

    def margins(self, axes: Vector) -> Vector:
        return np.asarray(self._features(axes) @ (self.expansion @ self.weights))

    def _objective(self, one_pass: Pass, weights: Vector) -> tuple[float, Vector]:
        """The value and the gradient. The same pass gives the `hessians`."""
        size, alphas = len(self.expansion), self.expansion @ weights
        losses, gradients, squares = [], np.zeros_like(alphas), np.zeros((len(self._classes), size, size))
        supporting, counted = np.zeros((2, len(self._classes)))

        def add(whole: Block) -> None:
            for start in range(0, len(whole), _ROWS_AT_ONCE):
                block = whole[start : start + _ROWS_AT_ONCE]
                features, sides = self._features(block.axes), self._sides(block)
                slacks = np.maximum(1 - sides * (features @ alphas), 0)
                losses.append((block.weights @ slacks**2).sum())
                gradients[:] -= features.T @ (2 * block.weights[:, None] * sides * slacks)
                supporting[:] += (slacks > 0).sum(axis=0)
                for output in np.flatnonzero(counted < _HESSIAN_ROWS):
                    inside = slacks[:, output] > 0
                    scaled = features[inside] * np.sqrt(2 * block.weights[inside])[:, None]
                    squares[output] += scaled.T @ scaled
                    counted[output] += len(scaled)

        one_pass(add)
        squares *= (supporting / np.maximum(counted, 1))[:, None, None]
        self.hessians = self.expansion.T @ squares @ self.expansion + np.diag(self._penalties)
        value = float(sum(losses) + (self._penalties @ weights**2).sum() / 2)
        return value, self.expansion.T @ gradients + self._penalties[:, None] * weights

    def descend(self, data: TrainingSet, one_pass: Pass, max_iter: int, tolerance: float) -> list[float]:
        objective, start = partial(self._objective, one_pass), self.weights
        self.weights, history = minimise(data, objective, lambda _: solver(self.hessians), start, max_iter, tolerance)
        return history

    def left_out_margins(self, block: Block, most_copies: int) -> Vector:
        """The margin that each row would have if it had been left out with its copies, to second order."""
        features, sides = self._features(block.axes) @ self.expansion, self._sides(block)
        margins = features @ self.weights
        reach = np.column_stack([((features @ np.linalg.inv(h)) * features).sum(axis=1) for h in self.hessians])
        left_out = np.minimum(block.weights, 1)
        if most_copies:
            _, which, alike = np.unique(block.axes, axis=0, return_inverse=True, return_counts=True)
            left_out = left_out * np.where(alike <= most_copies, alike, 1)[which.ravel()]
        leverage = np.minimum(2 * left_out[:, None] * reach * (sides * margins < 1), 0.9)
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
    sample = blocks.first(SAMPLE_ROWS)
    landmarks = _landmarks(sample, options["landmarks"])
    data.work.note(f"{len(landmarks):,} distinct rows of the sample become the landmarks.")
    machine = _Machine(Kernel(design, landmarks, options), options["C"], classes, rough=data.count > _ROUGH_ROWS)
    tolerance = _TOLERANCE if data.count == len(sample) else _LARGE_TABLE_TOLERANCE
    if data.count > len(sample):  # the sample's own machine is a good start
        machine.descend(data, lambda add: add(sample), _MOST_SAMPLE_STEPS, tolerance)
    one_pass = partial(blocks.each, "Sum the hinge loss and its derivatives over each row's kernel with each landmark")
    history = machine.descend(data, one_pass, options["max_iter"], tolerance)
    left_out = machine.left_out_margins(sample, most_copies(data))
    factor, shifts = platt(left_out, sample.labels, sample.weights, classes)
    data.work.note("margin = intercept + the sum over the landmarks of alpha * kernel(row, landmark), as in scoring.")
    data.work.note(f"Newton's method took {len(history)} steps. Platt scaling then multiplies by {factor:.4g}.")
    alphas = machine.expansion @ machine.weights * factor
    types = dict.fromkeys(landmark_columns(design, len(shifts)), "DOUBLE")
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
        "platt": {"slope": factor, "offsets": shifts.tolist()},
        "importance": permutation_importance(sample, lambda axes: softmax_of(machine.margins(axes) * factor + shifts)),
        "history": {"loss": history},
    }, table
