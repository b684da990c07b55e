"""The rows in a fixed random order, a block at a time, for the methods whose arithmetic SQL cannot express."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlmine.algorithms.linear.design import CLASS_NUMBER, Design
from sqlmine.features.copies import with_splitting_key
from sqlmine.features.training_set import WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.templates import bind

_BLOCK_ROWS = 32_768
_BLOCK_CELLS = 4_000_000
_WIDEST_DENSE = 400


@dataclass(frozen=True)
class Block:
    axes: Vector  # a column per feature: its standardised number, or its code
    labels: NDArray[np.intp]  # counted from 0
    weights: Vector

    def __getitem__(self, rows: Any) -> Block:
        return Block(self.axes[rows], self.labels[rows], self.weights[rows])

    def __len__(self) -> int:
        return len(self.labels)


def vectors(design: Design, axes: Vector) -> Any:
    """The rows with their categories one-hot, as a dense matrix or, if that is wide, a sparse one."""
    from scipy import sparse

    numeric = np.array([feature.numeric for feature in design.features])
    starts = np.array([block.start for block in design.blocks])
    columns = starts + np.where(numeric, 0, np.maximum(axes - 1, 0)).astype(np.intp)
    values = np.where(numeric, axes, axes > 0)
    ends = np.arange(0, axes.size + 1, axes.shape[1])
    matrix = sparse.csr_array((values.ravel(), columns.ravel(), ends), shape=(len(axes), design.width))
    return matrix.toarray() if design.width <= _WIDEST_DENSE else matrix


class Blocks:
    """Python holds one block at a time. A table that fits in one is read only once."""

    def __init__(self, data: TrainingSet, design: Design, function: str) -> None:
        self._work, self._function = data.work, function
        self._columns = [*design.axes, CLASS_NUMBER, *[WEIGHT] * data.weighted]
        self._features = len(design.features)
        self._size = min(_BLOCK_ROWS, _BLOCK_CELLS // len(self._columns))
        self._whole = data.count <= self._size
        drawn = with_splitting_key(data, q.table("vectors"), data.seed, by=self._columns)
        query = bind("linear/shuffle", vectors=design.vectors(data), drawn=drawn, columns=self._columns)
        self.rows = design.store(data, "shuffled", "Turn each row into numbers, and shuffle the rows", query)
        self._read = 0
        self._cached: Block | None = None

    def first(self, rows: int) -> Block:
        """A random sample."""
        query = bind("linear/first_rows", columns=self._columns, rows=self.rows, most=q.integer(min(rows, self._size)))
        table = self._work.fetch_table("Take a sample of the shuffled rows", query)
        self._work.stop_if_changed("the weights", "sample")
        self._work.show(lambda: None)
        return self._block(np.column_stack([column.to_numpy().astype(float) for column in table.columns]))

    def each(self, title: str, use: Callable[[Block], None]) -> None:
        """One pass over all the rows."""
        if self._cached is not None:
            use(self._cached)
            return
        waiting: list[Vector] = []

        def hand_over(at_least: int) -> None:
            # Blocks have a fixed size, whatever the size of the batches in which the engine sends them.
            while waiting and sum(map(len, waiting)) >= at_least:
                rows = np.concatenate(waiting)
                waiting[:] = [rows[self._size :]] if len(rows) > self._size else []
                block = self._block(rows[: self._size])
                self._cached = block if self._whole else None
                use(block)

        def take(columns: list[Vector]) -> None:
            waiting.append(np.column_stack(columns))
            hand_over(self._size)

        self._read += 1
        with self._work.unrecorded(self._read > 1):
            self._work.feed(title, self.rows, self._columns, self._function, take)
        hand_over(1)

    def _block(self, rows: Vector) -> Block:
        axes, labels, weights = np.split(rows, [self._features, self._features + 1], axis=1)
        return Block(axes, labels[:, 0].astype(np.intp) - 1, weights[:, 0] if weights.size else np.ones(len(rows)))


def permutation_importance(sample: Block, probabilities: Callable[[Vector], Vector]) -> list[float]:
    """For each feature, how far the probabilities move when its values are handed round among the rows."""
    axes = sample.axes[: max(50, 20_000 // sample.axes.shape[1])]
    before, moved = probabilities(axes), []
    for at in range(axes.shape[1]):
        changed = axes.copy()
        changed[:, at] = np.roll(axes[:, at], 1)
        moved.append(float(np.abs(probabilities(changed) - before).mean()))
    return moved


def softmax_of(margins: Vector) -> Vector:
    """A probability per class. A single margin speaks for the second of two."""
    scores = np.column_stack([np.zeros(len(margins)), margins]) if margins.shape[1] == 1 else margins
    odds: Vector = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
