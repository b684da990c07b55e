"""QUEST's cut, from each class's moments: quadratic discriminant analysis between two groups of classes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from sqlmine.features.moments import Moments, pooled

_ROUNDING = 1e-9


def discriminant_cut(classes: Sequence[Moments], low: float, high: float) -> float:
    """Where the two weighted normal densities cross, for values that range from `low` to `high`."""
    # On a unit range, the tolerances and the products below suit any scale.
    span = high - low
    scaled = [Moments(m.n, (m.mean - low) / span, m.variance / span / span) for m in classes]
    a, b = superclasses(scaled)
    middle = (a.mean + b.mean) / 2
    cut = _crossing(a, b)
    return low + span * (cut if cut is not None and 0 <= cut < 1 else middle)


def superclasses(classes: Sequence[Moments]) -> tuple[Moments, Moments]:
    """2-means on the class means, starting from the smallest and the largest."""
    if len(classes) <= 2:
        return classes[0], classes[-1]
    means = [round(m.mean, 10) for m in classes]
    if min(means) == max(means):
        largest = max(range(len(classes)), key=lambda at: classes[at].n)
        return classes[largest], pooled([m for at, m in enumerate(classes) if at != largest])
    first: list[bool] = []
    border = (min(means) + max(means)) / 2
    while first != (first := [mean <= border + 1e-12 for mean in means]):
        groups = [
            [mean for mean, is_first in zip(means, first, strict=True) if is_first == side] for side in (True, False)
        ]
        border = sum(sum(group) / len(group) for group in groups) / 2
    a, b = (
        pooled([m for m, is_first in zip(classes, first, strict=True) if is_first == side]) for side in (True, False)
    )
    return a, b


def _crossing(one: Moments, other: Moments) -> float | None:
    va, vb = (m.variance * m.n / (m.n - 1) if m.n > 1 + _ROUNDING else 0.0 for m in (one, other))
    ma, mb = one.mean, other.mean
    flat = [variance < _ROUNDING**2 for variance in (va, vb)]
    if all(flat):
        return None
    if any(flat):
        point, rest = (ma, mb) if flat[0] else (mb, ma)
        return point + math.copysign(_ROUNDING, round(rest - point, 10) + 0.0)
    odds = math.log(one.n / other.n)
    if abs(va - vb) <= _ROUNDING * max(va, vb):
        return ma if abs(ma - mb) < _ROUNDING else (ma + mb) / 2 - va * odds / (ma - mb)
    a, b = va - vb, 2 * (ma * vb - mb * va)
    c = mb * mb * va - ma * ma * vb + 2 * va * vb * (odds + math.log(vb / va) / 2)
    if (discriminant := b * b - 4 * a * c) < 0:
        return None
    roots = sorted((-b + sign * math.sqrt(discriminant)) / (2 * a) for sign in (-1, 1))
    return min(roots, key=lambda root: round(abs(root - ma), 10))


def category_order(table: Sequence[Sequence[float]]) -> tuple[list[int], int]:
    """The rows of a category x class table in the order of their CRIMCOORD, and how many fall below the cut."""
    if not (found := category_scores(table)):
        return list(range(len(table))), len(table) // 2
    scores, cut = found
    return np.argsort(scores, kind="stable").tolist(), sum(score <= cut + 1e-12 for score in scores)


def category_scores(table: Sequence[Sequence[float]]) -> tuple[list[float], float] | None:
    """Each row's CRIMCOORD, and the cut among them. There are none if the rows do not differ."""
    counts = np.array(table)
    counts = counts[:, counts.sum(axis=0) > 0]
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    # The first axis of correspondence analysis best separates the classes.
    residuals = (counts - np.outer(sizes, totals) / sizes.sum()) / np.sqrt(np.outer(sizes, totals))
    axes, strengths, _ = np.linalg.svd(np.round(residuals, 12), full_matrices=False)
    if strengths[0] < _ROUNDING:
        return None
    scores = axes[:, 0] / np.sqrt(sizes)
    scores = np.round(scores / np.abs(scores).max(), 9)
    scores *= -np.sign(scores[np.flatnonzero(scores)[0]])  # an axis has no direction of its own
    means = scores @ counts / totals
    variances = ((scores[:, None] - means) ** 2 * counts).sum(axis=0) / totals
    classes = [Moments(*moments) for moments in zip(totals, means, variances, strict=True)]
    return scores.tolist(), float(discriminant_cut(classes, scores.min(), scores.max()))
