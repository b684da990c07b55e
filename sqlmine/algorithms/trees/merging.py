"""CHAID's merging of categories, for the count tables of many nodes at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sqlmine.algorithms.trees.tails import chi2_log_p
from sqlmine.query.functions import Vector

# Each category's group, and each group's class counts. Groups are in the order of their first members.
Groups = tuple[list[int], list[list[float]]]
# The first members of two groups, their log p-value, and whether they merge for that and not for their size.
Merge = tuple[int, int, float, bool]

# Comparing all pairs costs the square of this. More categories are first pooled by their class shares.
_MOST_COMPARED = 65
_CELLS_AT_ONCE = 4_000_000


def merge(tables: Sequence[Vector], *, floats: Sequence[bool] | None, alpha: float, smallest: float) -> list[Groups]:
    """Merge the rows of each category x class table. A table that cannot be split gets a single group.

    With `floats` the categories are ordered, and it says for each table whether its last one floats.
    """
    starts = [_pooled(table) for table in tables]
    width = max((int(start.max()) + 1 for start in starts), default=1)
    classes = tables[0].shape[1] if tables else 1
    step = max(1, _CELLS_AT_ONCE // (width * width * classes))
    merged: list[Groups] = []
    for first in range(0, len(tables), step):
        batch = range(first, min(first + step, len(tables)))
        counts, floating = np.zeros((len(batch), width, classes)), np.zeros((len(batch), width), bool)
        for row, at in enumerate(batch):
            if len(tables[at]) > width:
                np.add.at(counts[row], starts[at], tables[at])
            else:
                counts[row, : len(tables[at])] = tables[at]
            floating[row, starts[at][-1]] = floats is not None and floats[at]
        joined = _merge_all(counts, None if floats is None else floating, math.log(alpha), smallest)
        for row, at in enumerate(batch):
            leaders = joined[row, starts[at]].tolist()
            numbers = {leader: number for number, leader in enumerate(dict.fromkeys(leaders))}
            merged.append(([numbers[leader] for leader in leaders], counts[row, list(numbers)].tolist()))
    return merged


def merges(table: Vector, *, floats: bool | None, alpha: float, smallest: float) -> list[Merge]:
    """For a lesson, the steps by which `merge` joins the rows of one table, unless it would first pool them."""
    steps: list[Merge] = []
    if len(table) <= _MOST_COMPARED:
        floating = None if floats is None else np.array([[False] * (len(table) - 1) + [floats]])
        _merge_all(np.array([table]), floating, math.log(alpha), smallest, steps)
    return steps


def _pooled(table: Vector) -> NDArray[np.intp]:
    """Each category's starting group."""
    if len(table) <= _MOST_COMPARED:
        return np.arange(len(table))
    shares = np.round(table / table.sum(axis=1, keepdims=True), 12)
    order = np.lexsort(shares[:, np.argsort(table.sum(axis=0), kind="stable")].T)
    groups = np.empty(len(table), np.intp)
    groups[order] = np.arange(len(table)) * _MOST_COMPARED // len(table)
    return groups


def _merge_all(
    counts: Vector,
    floating: NDArray[np.bool_] | None,
    log_alpha: float,
    smallest: float,
    steps: list[Merge] | None = None,
) -> NDArray[np.intp]:
    """Merges `counts` in place, each pair into its earlier member. Gives that member for each category."""
    tables, width, _ = counts.shape
    joined = np.tile(np.arange(width), (tables, 1))
    low, high = np.triu_indices(width, 1)
    log_p = np.full((tables, len(low)), np.nan)  # worked out when first needed
    active = np.arange(tables if width > 1 else 0)
    while len(active):
        sizes = counts[active].sum(axis=2)
        alive = sizes > 0
        allowed = alive[:, low] & alive[:, high]
        if floating is not None:
            place = np.cumsum(alive, axis=1)
            allowed &= (place[:, high] - place[:, low] == 1) | floating[active][:, high]
        table, pair = np.nonzero(allowed & np.isnan(log_p[active]))
        table = active[table]
        log_p[table, pair] = _pair_log_p(counts[table, low[pair]], counts[table, high[pair]])
        alike = np.where(allowed, log_p[active], -np.inf)
        insignificant = (alike.max(axis=1) > log_alpha) & (alive.sum(axis=1) > 2)
        small = alive & (sizes < smallest - 1e-6)
        # Once the groups all differ, one that is too small joins the one most like it.
        alike[~insignificant[:, None] & ~(small[:, low] | small[:, high])] = -np.inf
        going = alike.max(axis=1) > -np.inf
        active, best = active[going], alike.argmax(axis=1)[going]
        kept, gone = low[best], high[best]
        if steps is not None and len(active):
            steps.append((int(kept[0]), int(gone[0]), float(log_p[0, best[0]]), bool(insignificant[0])))
        counts[active, kept] += counts[active, gone]
        counts[active, gone] = 0
        joined[active] = np.where(joined[active] == gone[:, None], kept[:, None], joined[active])
        log_p[active] = np.where((low == kept[:, None]) | (high == kept[:, None]), np.nan, log_p[active])
    return joined


def _pair_log_p(one: Vector, other: Vector) -> Vector:
    """Pearson's test on 2 x classes tables, without the classes that both rows lack."""
    both, size, other_size = one + other, one.sum(axis=1), other.sum(axis=1)
    differences = (one * other_size[:, None] - other * size[:, None]) ** 2 / np.where(both > 0, both, 1)
    statistic = differences.sum(axis=1) / (size * other_size)
    # Rounded, so that the order of a sum cannot break a tie.
    return np.round(chi2_log_p(statistic, (both > 0).sum(axis=1) - 1.0), 9)


@cache
def log_ways(categories: int, groups: int, *, ordered: bool, floating: bool) -> float:
    """The logarithm of the Bonferroni multiplier: in how many ways the categories could form these groups."""
    if floating:
        return math.log(math.comb(categories - 2, groups - 2) + groups * math.comb(categories - 2, groups - 1))
    if ordered:
        return math.log(math.comb(categories - 1, groups - 1))
    onto = sum((-1) ** at * math.comb(groups, at) * (groups - at) ** categories for at in range(groups))
    return math.log(onto // math.factorial(groups))
