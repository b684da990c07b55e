"""The scores of a vector: linear discriminant analysis, whose covariance is shrunk towards its diagonal.

SQL sums each fold once. A fold's model comes of the sums of the others.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlmine.algorithms.summaries.summary import FOLDS, Summary, own
from sqlmine.features import vectors
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind, formula

Array = NDArray[Any]

# The covariance costs rows times length squared. So it comes of a sample, and a longer vector is cut into blocks.
_SAMPLE_ROWS, _SAMPLE_ROWS_WITH_NATIVE_DOT = 4_000, 12_000
_LONGEST_BLOCK = 512
_LEAST_SHRINKAGE = 1e-3


def key(composite: Feature) -> Expr:
    """Text that identical vectors share, and that is the same on every engine."""
    mixed = vectors.dot(
        composite.stored, vectors.constant(np.sin(np.arange(composite.length) + 1).round(6)), composite.length
    )
    return formula("summaries/vector_key", mixed=mixed)


def scores(summary: Summary, composite: Feature, value: Expr) -> list[Expr]:
    return [
        q.add(vectors.dot(value, vectors.constant(weights), composite.length), q.double(intercept))
        for weights, intercept in zip(summary["weights"], summary["intercepts"], strict=True)
    ]


def learn(data: TrainingSet, composite: Feature) -> tuple[Summary, list[Expr]]:
    """The summary of all the rows, and each row's scores by the other folds."""
    block = math.ceil(composite.length / math.ceil(composite.length / _LONGEST_BLOCK))
    (sums, sizes), (scatter, freedom) = _class_sums(data, composite), _scatter(data, composite, block)

    def fit(kept: Array) -> Summary:
        return _fit(sums[kept].sum(0), sizes[kept].sum(0), scatter[kept].sum(0), freedom[kept].sum())

    by_fold = [scores(fit(np.arange(FOLDS) != fold), composite, composite.stored) for fold in range(FOLDS)]
    arms = (zip(map(q.integer, range(FOLDS)), score, strict=True) for score in zip(*by_fold, strict=True))
    return fit(np.ones(FOLDS, bool)), [q.case(one, on=own("fold", composite)) for one in arms]


def _class_sums(data: TrainingSet, composite: Feature) -> tuple[Array, Array]:
    """By fold, class and place; and the weight of each fold and class."""
    classes = data.schema.classes
    query = bind(
        "summaries/class_sums",
        fold=own("fold", composite),
        class_number=q.position(classes, LABEL),
        weight=data.weight,
        coordinates=vectors.coordinates(composite.stored),
        rows=data.rows,
    )
    found = data.work.fetch_table(f"Sum the vectors of {composite.name} in each fold and class", query)
    data.work.stop_if_changed("the vector's weights", "class_sums")
    fold, label, place = (found[name].to_numpy() for name in ("fold", "class_number", "place"))
    sums, sizes = np.zeros((FOLDS, len(classes), composite.length)), np.zeros((FOLDS, len(classes)))
    sums[fold, label - 1, place - 1], sizes[fold, label - 1] = found["total"].to_numpy(), found["n"].to_numpy()
    return sums, sizes


def _scatter(data: TrainingSet, composite: Feature, block: int) -> tuple[Array, Array]:
    """By fold, place and place within its block; and each fold's degrees of freedom."""
    native, draw = "list_dot" in data.work.engine.dialect.idioms, own("draw", composite)
    share = (_SAMPLE_ROWS_WITH_NATIVE_DOT if native else _SAMPLE_ROWS) / data.count
    drawn = formula("summaries/drawn", draw=draw, below=q.text(f"{int(share * 16**8):08x}"))
    query = bind(
        "summaries/scatter",
        fold=own("fold", composite),
        key=own("key", composite),
        copy=own("copy", composite),
        coordinates=vectors.coordinates(composite.stored),
        rows=data.rows,
        drawn=drawn if share < 1 else None,
        block=q.double(block),
        deviations=q.idiom("collected", q.internal("deviation"), q.internal("row_place")),
        product=q.idiom("list_dot" if native else "dot", *(q.internal("deviations", side) for side in "ab")),
    )
    found = data.work.fetch_table(f"Measure how the numbers in {composite.name} vary together", query)
    data.work.stop_if_changed("the vector's weights", "scatter")
    fold, one, other = (found[name].to_numpy() for name in ("fold", "place", "other_place"))
    scatter, freedom = np.zeros((FOLDS, composite.length, block)), np.zeros(FOLDS)
    scatter[fold, one - 1, (other - 1) % block] = scatter[fold, other - 1, (one - 1) % block] = found[
        "product"
    ].to_numpy()
    freedom[fold] = found["freedom"].to_numpy()
    return scatter, freedom


def _fit(sums: Array, sizes: Array, scatter: Array, freedom: float) -> Summary:
    mean = sums.sum(0) / (sizes.sum() or 1)
    offsets = np.divide(sums, sizes[:, None], out=np.tile(mean, (len(sizes), 1)), where=sizes[:, None] > 0) - mean
    offsets[np.abs(offsets) <= 1e-12 * np.abs(mean)] = 0  # rounding, in a number that never varies
    weights, block = np.zeros_like(offsets), scatter.shape[1]
    for start in range(0, len(mean), block):
        part = slice(start, start + block)
        weights[:, part] = _solved(scatter[part, : len(mean) - start] / max(freedom, 1), freedom, offsets[:, part])
    midpoints = (weights * offsets).sum(1) / 2
    if len(sizes) == 2:
        weights, midpoints = weights[1:] - weights[:1], midpoints[1:] - midpoints[:1]
    weights = np.array([[float(f"{weight:.5g}") for weight in row] for row in weights])
    return {"weights": weights.tolist(), "intercepts": (-weights @ mean - midpoints).round(6).tolist()}


def _solved(covariance: Array, rows: float, offsets: Array) -> Array:
    """Each offset times the inverse covariance, with the oracle approximating shrinkage of Chen and others (2010)."""
    # A number that varies only between the classes must not get an endless weight.
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-3 * (offsets**2).max(0)))
    spread[(spread == 0) | ~offsets.any(0)] = np.inf
    correlation, length = covariance / spread / spread[:, None], len(spread)
    np.fill_diagonal(correlation, 1)
    squares = (correlation**2).sum()
    shrinkage = np.clip((squares + length**2) / ((rows + 1) * max(squares - length, 1e-9)), _LEAST_SHRINKAGE, 1)
    shrunk = (1 - shrinkage) * correlation + shrinkage * np.eye(length)
    weights: Array = np.linalg.solve(shrunk, (offsets / spread).T).T / spread
    return weights
