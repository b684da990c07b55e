"""The least variance that a numeric column can be said to have.

A count that is nearly always 0 has a tiny variance. Measured by that, a 1 is dozens of deviations away, and the
column swamps all the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.random_keys import CHECKED_ROWS, one_in, rows_to_check
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, select, subquery

# A column with more values counts as continuous, unless one of them is common.
FEW_VALUES = 1_000
_COMMON = 0.1
_SAMPLE_ROWS = 4_000
# Stacking more is slower than storing the sample and counting each.
_FEW_COLUMNS = 30
# Rounding to a step of 1 adds this variance.
_ROUNDING = 1 / 12


@dataclass(frozen=True)
class Resolution:
    values: int = 0
    gap: float = 0.0  # the median gap between neighbouring values
    commonest: float = 0.0  # the share of the rows that have the commonest value
    others: float = 0.0  # the weight of the rest

    def variance(self, measured: float) -> float:
        """The whole column's. It is as if a twelfth of the rows, at least, left the commonest value."""
        return measured * max(1.0, _ROUNDING / (1 - self.commonest)) if self.commonest < 1 else measured

    def class_floor(self, measured: float) -> float:
        """The least variance of one class, given the whole column's.

        A value that most rows have cannot be much likelier in one class than in the others.
        """
        spike = self.commonest**2 * self.variance(measured) if self.commonest > 0.5 else 0.0
        return max(self.gap**2 * _ROUNDING, spike)


def resolutions(data: TrainingSet) -> dict[str, Resolution]:
    """For each numeric feature, by name."""
    coarse = coarse_features(data)
    found = measure(data, [feature for feature in data.numeric if feature.name in coarse])
    return {feature.name: found.get(feature.name, Resolution()) for feature in data.numeric}


def coarse_features(data: TrainingSet) -> set[str]:
    """The numeric features whose values are worth counting. On a large table, a sample rules the others out."""
    if data.coarse is None:
        data.coarse = {feature.name for feature in data.numeric} - _continuous(data)
    return data.coarse


def _continuous(data: TrainingSet) -> set[str]:
    if not data.numeric or data.count <= 2 * _SAMPLE_ROWS:
        return set()
    rows, attributes = rows_to_check(data), attributes_of(data.numeric)
    step = (data.count if rows is data.rows else CHECKED_ROWS) // _SAMPLE_ROWS
    few, narrow = select(data.columns, rows, one_in(step, data.seed, data.columns)), len(attributes) <= _FEW_COLUMNS
    with data.work.unrecorded(), data.work.scope():
        drawn = subquery(few, "drawn") if narrow else data.work.table("drawn", "Draw a few of the rows", few)
        counts = value_counts(data.work, drawn, _SAMPLE_ROWS, attributes, [], {"n": data.size}, in_one_scan=narrow)
        query = bind("features/continuous", counts=counts, few=q.integer(FEW_VALUES), common=q.double(_COMMON))
        return {row["attribute"] for row in data.work.fetch("Find the continuous numbers", query)}


def measure(data: TrainingSet, features: Sequence[Feature]) -> dict[str, Resolution]:
    if not features:
        return {}
    return spreads(data, value_counts(data.work, data.rows, data.count, attributes_of(features), [], {"n": data.size}))


def spreads(data: TrainingSet, counts: Fragment) -> dict[str, Resolution]:
    """For each `attribute`, from the `n` of each of its numbers."""
    with data.work.unrecorded():
        rows = data.work.fetch("Measure how coarse each number is", bind("features/value_spread", counts=counts))
    found = {}
    for row in rows:
        gap, share = 2 * (row["half_gap"] or 0.0), round(row["commonest"] / row["n"], 12)
        found[row["attribute"]] = Resolution(row["distinct_values"], gap, share, row["n"] - row["commonest"])
    return found
