"""How probabilities become a label: the likeliest, by a threshold, or at the least expected cost."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from sqlmine.errors import SqlmineError

Costs = Mapping[tuple[object, object], float]

# Scores this close are tied: sums of doubles differ in their last digits between engines and thread counts.
TIE = 1e-10


@dataclass(frozen=True)
class Decision:
    """Classes are given by their position, counted from 0."""

    positive: int | None = None  # set exactly when there are two classes
    threshold: float | None = None
    costs: Sequence[Sequence[float]] | None = None  # by actual, then predicted class

    @property
    def is_by_probability(self) -> bool:
        """Whether the likeliest class is predicted."""
        return self.threshold is None and not self.costs

    def label_of(self, shares: Sequence[float]) -> int:
        """The class that a printed leaf or rule with these shares predicts."""
        if self.threshold is not None and self.positive is not None:
            return self.positive if shares[self.positive] >= self.threshold - TIE else 1 - self.positive
        if self.costs:
            shares = [-sum(map(float.__mul__, map(float, shares), column)) for column in self.relative_costs()]
        best = max(shares)
        return next(at for at, score in enumerate(shares) if score >= best - TIE)

    def relative_costs(self) -> list[list[float]]:
        """By predicted, then actual class, scaled so that ties do not depend on the currency."""
        assert self.costs is not None
        largest = max(abs(cost) for row in self.costs for cost in row) or 1.0
        return [[cost / largest for cost in column] for column in zip(*self.costs, strict=True)]


def checked_threshold(threshold: Any) -> float:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise SqlmineError(f"threshold must be a probability from 0 to 1, not {threshold!r}.")
    return float(threshold)


def checked_costs(costs: Any) -> dict[tuple[object, object], float]:
    usage = "costs maps (actual, predicted) to a number, as in {('yes', 'no'): 5}"
    if not isinstance(costs, Mapping):
        raise SqlmineError(f"{usage}, and cannot be {costs!r}.")
    for pair, cost in costs.items():
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(cost, Real) and math.isfinite(cost)):
            raise SqlmineError(f"{usage}, and cannot hold {pair!r}: {cost!r}.")
    return {pair: float(cost) for pair, cost in costs.items()}


def decision_options(positive: object, threshold: float | None, costs: Costs | None) -> dict[str, Any]:
    """These arguments as a model's options record them."""
    given = {
        "positive": None if positive is None else str(positive),
        "threshold": None if threshold is None else float(threshold),
        "costs": costs and [[str(actual), str(predicted), float(cost)] for (actual, predicted), cost in costs.items()],
    }
    return {name: value for name, value in given.items() if value is not None}
