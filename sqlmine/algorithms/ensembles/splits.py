"""Chooses each node's split from the histograms that a GROUP BY gave.

    gain = sum over outputs of low^2 / n_low + high^2 / n_high - total^2 / n

That is the fall in squared error. The outputs are residuals in boosting. In a forest they are class counts,
which makes it the fall in Gini impurity.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sqlmine.algorithms.ensembles.bins import NO_CUT, Coding
from sqlmine.algorithms.ensembles.tree import Split

Whole = NDArray[np.int64]
Sums = NDArray[np.float64]  # in each row a weight, and then a sum for each output

# Among more categories than this, some subset gains by chance alone, so the column competes with that taken off.
_FEW_CATEGORIES = 16
_ORDER = 2**20


@dataclass(frozen=True)
class Histogram:
    """A row for each node, feature and code that has training rows, in that order."""

    node: Whole
    feature: Whole
    code: Whole
    sums: Sums

    @classmethod
    def of(cls, found: pa.Table, summed: Callable[[Whole, int], Sums]) -> Histogram:
        """`summed` adds up the query's rows, given the histogram's row for each of them and how many it has."""
        node, feature, code = (column.to_numpy().astype(np.int64) for column in found.columns[:3])
        features, codes = feature.max(initial=0) + 1, code.max(initial=0) + 1
        keys, places = np.unique((node * features + feature) * codes + code, return_inverse=True)
        return cls(keys // codes // features, keys // codes % features - 1, keys % codes, summed(places, len(keys)))


def best_splits(
    found: Histogram,
    coding: Coding,
    smallest_leaf: float,
    variance: Callable[[Sums], Sums],
    least_gain: Callable[[Sums], Sums],
) -> tuple[list[Split], Sums]:
    """The split of each node that gets one, and the sums of their children.

    From the sums of nodes, `variance` gives that of one row's outputs, and `least_gain` what a split must reach.
    """
    if not len(found.node):
        return [], found.sums
    rows, starts = _orderings(found, coding)
    sizes = np.diff(starts, append=len(rows))
    ordering = np.repeat(np.arange(len(starts)), sizes)
    node, feature, code, sums = found.node[rows], found.feature[rows], found.code[rows], found.sums[rows]
    totals, low = np.add.reduceat(sums, starts), sums.cumsum(0)
    low -= (low[starts] - sums[starts])[ordering]
    high = totals[ordering] - low
    gain = _score(low) + _score(high) - _score(totals)[ordering]
    numeric = coding.is_numeric[feature]
    chance = np.where(~numeric[starts] & (sizes > _FEW_CATEGORIES), (sizes - 1) * variance(totals), 0)
    # Missing numbers alone on the low side would repeat the cut that has them alone on the high side.
    allowed = (np.minimum(low[:, 0], high[:, 0]) > smallest_leaf * (1 - 1e-6)) & ~(numeric & (code == 0))
    allowed &= gain >= least_gain(totals)[ordering]
    best = _first_largest(np.where(allowed, gain - chance[ordering], -np.inf), node)

    first, last = starts[ordering[best]], (starts + sizes)[ordering[best]]
    missing_at = np.maximum.reduceat(np.where(code == 0, np.arange(len(code)), -1), starts)[ordering[best]]
    missing_high = np.where(missing_at < 0, high[best, 0] > low[best, 0], missing_at > best)
    # A number is cut half way through the bins that the node lacks.
    cuts = np.where(numeric[best] & (code[best + 1] > 0), (code[best] + code[best + 1] - 1) // 2, NO_CUT)
    marks, codes = np.full(len(best), None), code.tolist()
    # The categories on one side of the cut. The others go with the missing values, as do those that the node lacks.
    start, end = np.where(missing_high, first, best + 1), np.where(missing_high, best + 1, last)
    listed = (column[~numeric[best]].tolist() for column in (feature[best], start, end, missing_high))
    marks[~numeric[best]] = [
        coding.marks(at, codes[a:b], high=not side) for at, a, b, side in zip(*listed, strict=True)
    ]
    columns = (column.tolist() for column in (node[best], feature[best], cuts, marks, missing_high, gain[best].clip(0)))
    return list(map(Split, *columns)), np.hstack([low[best], high[best]]).reshape(-1, sums.shape[1])


def _orderings(found: Histogram, coding: Coding) -> tuple[Whole, Whole]:
    """The histogram's rows in each order that is worth cutting, one order after the other; and where each starts.

    Numbers are in rising order, with the missing ones first and then again with them last.
    """
    opens = np.diff(found.node * len(coding.is_numeric) + found.feature, prepend=-1) != 0
    group, starts = opens.cumsum() - 1, np.flatnonzero(opens)
    numeric = coding.is_numeric[found.feature]
    place = found.code if numeric.all() else np.where(numeric, found.code, _category_order(found.sums, group, starts))
    again = np.flatnonzero(numeric & (found.code[starts] == 0)[group])
    keys = np.concatenate([2 * group * _ORDER + place, (2 * group[again] + 1) * _ORDER + (place[again] - 1) % _ORDER])
    order = keys.argsort(kind="stable")
    rows = np.concatenate([np.arange(len(group)), again])[order]
    return rows, np.flatnonzero(np.diff(keys[order] // _ORDER, prepend=-1))


def _category_order(sums: Sums, group: Whole, starts: Whole) -> Whole:
    """Sorts categories by their mean along the direction in which the most unusual one differs from its node.

    With two classes, the best subset is a cut of that order (Breiman 1984).
    """
    totals = np.add.reduceat(sums, starts)[group]
    offsets = sums[:, 1:] / sums[:, :1] - totals[:, 1:] / totals[:, :1]
    direction = offsets[_first_largest(sums[:, 0] * np.einsum("ij,ij->i", offsets, offsets), group)][group]
    along = np.einsum("ij,ij->i", offsets, direction)
    largest = np.maximum.reduceat(abs(along), starts)[group] + 1e-300
    return np.asarray((along / largest + 1) * (_ORDER // 4), np.int64)


def _score(sums: Sums) -> Sums:
    return np.asarray(np.einsum("ij,ij->i", sums[:, 1:], sums[:, 1:]) / np.maximum(sums[:, 0], 1e-300))


def _first_largest(values: Sums, group: Whole) -> Whole:
    """The row of each group's largest value, if it has a finite one. The first wins a tie."""
    opens = np.diff(group, prepend=-1) != 0
    largest = np.maximum.reduceat(values, np.flatnonzero(opens))[opens.cumsum() - 1]
    tied = np.flatnonzero((values >= largest - 1e-9 * abs(largest)) & (values > -np.inf))
    return np.asarray(tied[np.diff(group[tied], prepend=-1) != 0])
