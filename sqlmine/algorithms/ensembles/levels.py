"""Chooses the test that all the nodes of a symmetric tree's level share, from the histograms that a GROUP BY gave.

    score = sum over nodes and branches of (residual^2 - 1.3 * noise * hessian) / (hessian + l2)

`noise` is what a leaf gains by chance. So a cut is made only if it gains more than its new leaves would by luck.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.splits import Sums, Whole
from sqlmine.algorithms.ensembles.symmetric import Level

_MOST_BRANCHES = 32
# A further cut must add this share to the level's gain, or its leaves are better spent on the next level.
_LEAST_SHARE = 0.02
_FINALISTS = 2
_L2_PER_NOISE = 5
_PENALTY = 1.3


@dataclass
class _Ordered:
    """A feature's codes in the order that is cut, with the sums before each cut."""

    feature: int
    order: Whole
    before: Sums  # for each of hessian and residuals, cut and node
    noise: float
    chance: float  # what the order itself gains by luck

    def scores(self, sums: Sums) -> Sums:
        hessians, l2 = sums[0], _L2_PER_NOISE * self.noise / (len(sums) - 1)
        squares = np.einsum("kcn,kcn->cn", sums[1:], sums[1:])
        return np.asarray(((squares - _PENALTY * self.noise * hessians) / (hessians + l2)).sum(1))

    def gains(self, first: int, last: int) -> Sums:
        """Of each cut from `first` up to `last`, in the branch that lies between the two."""
        low = self.scores(self.before[:, first : last + 1] - self.before[:, first : first + 1])
        high = self.scores(self.before[:, last : last + 1] - self.before[:, first:last])
        return np.asarray(low[:-1] + high - low[-1])

    def level(self, most_branches: int) -> Level:
        """Makes the best cut, again and again."""
        cuts, gains, total = [0, len(self.order)], self.gains(0, len(self.order)), 0.0
        while len(cuts) <= most_branches and gains.max() > _LEAST_SHARE * total + 1e-6 * self.noise:
            cut = int(gains.argmax())
            total, at = total + gains[cut], int(np.searchsorted(cuts, cut))
            cuts.insert(at, cut)
            for first, last in (cuts[at - 1 : at + 1], cuts[at : at + 2]):
                gains[first:last] = self.gains(first, last)
        branches = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
        hessians, places = np.diff(self.before[0].sum(1)), self.order.argsort()
        return _level(self.feature, branches[places], hessians[places], float(total - self.chance))


def _level(feature: int, branches: Whole, hessians: Sums, gain: float) -> Level:
    if not hessians[0]:  # no value was missing, so one that is takes the largest branch
        branches[0] = np.bincount(branches, hessians).argmax()
    return Level(feature, np.unique(branches, return_inverse=True)[1].tolist(), gain)


def even_level(feature: int, histogram: Sums, branches: int) -> Level:
    """Branches of about equal size."""
    hessians = histogram[0].sum(1)
    middles = (hessians.cumsum() - hessians / 2) / (hessians.sum() + 1e-300)
    return _level(feature, (middles * branches).astype(np.int64).clip(0, branches - 1), hessians, 0.0)


def best_level(histograms: Mapping[int, Sums], coding: Coding, noise: float, most_branches: int) -> tuple[Level, Sums]:
    """The best level, and what each feature's best cut gains. A histogram has sums for each code and node."""
    ordered, first_cut, every_cut = dict[int, _Ordered](), dict[int, float](), dict[int, float]()
    for at, sums in histograms.items():
        totals = sums.sum(1, keepdims=True)
        sums[1:] -= sums[0] * (totals[1:] / (totals[0] + 1e-300))  # what the node's own value leaves over
        order, chance = np.arange(sums.shape[1]), 0.0
        if not coding.is_numeric[at]:
            order = _category_order(sums, noise)
            chance = max(int(np.count_nonzero(sums[0].sum(1))) - 4, 0) * noise / (len(sums) - 1)
        before = np.concatenate([np.zeros_like(totals), sums[:, order].cumsum(1)], 1)
        one = ordered[at] = _Ordered(at, order, before, noise, chance)
        first_cut[at] = one.gains(0, len(order)).max() - chance
        every_cut[at] = one.scores(sums).sum()
    finalists = [*sorted(ordered, key=lambda at: -first_cut[at])[:_FINALISTS], max(ordered, key=every_cut.__getitem__)]
    levels = [ordered[at].level(min(most_branches, _MOST_BRANCHES)) for at in dict.fromkeys(finalists)]
    return max(levels, key=lambda level: level.gain), np.array(list(first_cut.values())).clip(0)


def _category_order(sums: Sums, noise: float) -> Whole:
    """Sorts the categories along the direction in which their residuals, over all the nodes, differ most."""
    damping = np.sqrt(sums[0].sum(1, keepdims=True) + _L2_PER_NOISE * noise)
    offsets = np.hstack(sums[1:] / np.sqrt(sums[0].sum(0) + noise)) / damping
    direction = offsets[np.square(offsets).sum(1).argmax()]
    for _ in range(4):  # the power method
        direction = offsets @ direction @ offsets
        direction /= np.linalg.norm(direction) + 1e-300
    return np.asarray((offsets @ direction / damping[:, 0]).argsort(kind="stable"))
