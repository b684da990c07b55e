"""The least variance that a numeric column can be said to have.

A count that is nearly always 0 has a tiny variance. Measured by that, a 1 is dozens of deviations away, and the
column swamps all the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.random_keys import sample
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.templates import Fragment, bind

# A column with more values counts as continuous, unless one of them is common.
_FEW_VALUES = 1_000
_COMMON = 0.1
SAMPLE_ROWS = 4_000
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
        with data.work.unrecorded(), data.work.scope():
            rows = sample(data, SAMPLE_ROWS) if data.numeric else data.rows
            found = {} if rows is data.rows else _measure(data, data.numeric, rows, SAMPLE_ROWS)
        continuous = {name for name, own in found.items() if own.values > _FEW_VALUES and own.commonest < _COMMON}
        data.coarse = {feature.name for feature in data.numeric} - continuous
    return data.coarse


def measure(data: TrainingSet, features: Sequence[Feature]) -> dict[str, Resolution]:
    with data.work.unrecorded():
        return _measure(data, features, data.rows, data.count) if features else {}


def _measure(data: TrainingSet, features: Sequence[Feature], rows: Fragment, count: int) -> dict[str, Resolution]:
    counts = value_counts(data.work, rows, count, attributes_of(features), [], {"n": data.size})
    found = {}
    for row in data.work.fetch("Measure how coarse each number is", bind("features/value_spread", counts=counts)):
        gap, share = 2 * (row["half_gap"] or 0.0), round(row["commonest"] / row["n"], 12)
        found[row["attribute"]] = Resolution(row["distinct_values"], gap, share, row["n"] - row["commonest"])
    return found
