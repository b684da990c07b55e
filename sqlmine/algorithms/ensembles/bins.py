"""Each value as a small code: a number's bin or a category's place, counted from 1. A missing value is 0."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sqlmine.algorithms.ensembles.tree import Split
from sqlmine.features.random_keys import sample
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind

NO_CUT = 255  # above every bin
# The most bins, and the rows that they are found from.
_FINE, _COARSE = (100, 16_000), (64, 6_000)
# Each bin is an arm of a CASE, so the features of a very wide table share so many.
_BINS_IN_ALL, _FEWEST_BINS = 20_000, 16
_LONGEST_SEARCH = 8
# DuckDB plans a longer IN as a join.
_SHORT_IN = 4


class Coding:
    def __init__(self, data: TrainingSet, *, coarse: bool = False) -> None:
        self.features = data.features
        self.columns = [q.col(f"code_{feature.alias}") for feature in data.features]
        self.is_numeric = np.array([feature.numeric for feature in data.features])
        self.edges = _edges(data, coarse=coarse) if data.numeric else {}
        # How many codes each feature has.
        self.sizes = np.array(
            [len(self.edges[at]) + 2 if f.numeric else len(f.levels) + 1 for at, f in enumerate(data.features)]
        )

    def codes(self) -> list[Expr]:
        """Each feature's code, from the training rows."""
        codes = []
        for at, feature in enumerate(self.features):
            if feature.numeric:
                code = search(feature.stored, self.edges[at], 0, len(self.edges[at]))
                code = q.when(q.is_null(feature.stored), q.integer(0), code) if feature.has_missing else code
            else:
                code = q.coalesce(q.position(feature.levels, feature.stored), q.integer(0))
            codes.append(q.idiom("small", code) if len(feature.levels) < 255 else code)
        return codes

    def marks(self, at: int, codes: Sequence[int], *, high: bool) -> str:
        """An x for each category that goes high, if these go one way and all the others the other."""
        marks = ["x-"[high]] * len(self.features[at].levels)
        for code in codes:
            marks[code - 1] = "-x"[high]
        return "".join(marks)

    def test(self, split: Split) -> tuple[Expr, bool]:
        """A condition on the codes, and whether the rows that pass it go high."""
        code, cut = self.columns[split.feature], q.integer(int(split.cut))
        if split.marks is None:
            if split.missing_high and self.features[split.feature].has_missing:
                return q.raw_sql(lambda _, *both: "{} BETWEEN 1 AND {}".format(*both), code, cut), False
            return q.le(code, cut), False
        passing = [at for at, mark in enumerate(split.marks, 1) if (mark == "x") != split.missing_high]
        if 0 < len(passing) <= _SHORT_IN:
            return q.raw_sql(
                lambda dialect, at: f"{at} IN ({dialect.constants(passing)})", code
            ), not split.missing_high
        goes_high = [split.missing_high, *(mark == "x" for mark in split.marks)]
        return q.lookup(goes_high, q.add(code, q.integer(1))), True

    def threshold(self, split: Split) -> float:
        """The value above which a number goes high."""
        return sys.float_info.max if split.cut == NO_CUT else self.edges[split.feature][int(split.cut) - 1]


def _edges(data: TrainingSet, *, coarse: bool) -> dict[int, list[float]]:
    """For each numeric feature, the values between its bins."""
    bins: dict[int, list[tuple[float, float]]] = {at: [] for at, f in enumerate(data.features) if f.numeric}
    numbers = q.stack(feature=[q.integer(at + 1) for at in bins], number=[f.stored for f in data.numeric])
    most, rows = _COARSE if coarse else _FINE
    most = min(most, max(_BINS_IN_ALL // len(bins), _FEWEST_BINS))
    if coarse:  # the categories are dear to read
        data = replace(data, schema=replace(data.schema, features=tuple(data.numeric)))
    query = bind(
        "ensembles/bins",
        numbers=numbers,
        rows=sample(replace(data, weighted=False), rows),
        half=q.integer(most // 2),
        bins=q.integer(most),
    )
    for row in data.work.fetch("Cut each numeric feature into bins", query):
        bins[row["feature"] - 1].append((row["lowest"], row["highest"]))
    data.work.stop_if_changed("the bins", "bins")
    return {at: [_between(below[1], above[0]) for below, above in pairwise(found)] for at, found in bins.items()}


def _between(low: float, high: float) -> float:
    """A short number near the middle, at least `low` and below `high`."""
    middle, reach = low / 2 + high / 2, high / 8 - low / 8
    short = round(middle, -math.floor(math.log10(reach))) if 1e-300 < reach < 1e300 else middle
    return short if low <= short < high else low


def search(value: Expr, edges: Sequence[float], first: int, last: int, lowest: int = 1) -> Expr:
    """A binary search for the bin, which is known to lie from `first` to `last`. Bins count from `lowest`."""
    if last - first <= _LONGEST_SEARCH:
        arms = [(q.le(value, q.number(edges[at])), q.integer(at + lowest)) for at in range(first, last)]
        return q.case(arms, q.integer(last + lowest))
    middle = (first + last) // 2
    below = q.le(value, q.number(edges[middle]))
    return q.when(below, search(value, edges, first, middle, lowest), search(value, edges, middle + 1, last, lowest))
