"""What naive Bayes learns: as it is stored, and as plain values for pictures and lessons."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NotRequired, TypedDict


class NumberSummary(TypedDict):
    """What an update needs of a number. Scoring reads none of it."""

    moments: list[list[float]]  # by class, the weight, mean and variance before any limit
    values: int  # it has at least so many distinct ones
    gap: float
    common: list[float]  # the few values that a large share of the rows have
    common_weights: list[list[float]]  # by value and class
    rest: float  # no other value weighs more
    shared: bool  # the classes have one variance, because of a long tail


class Distributions(TypedDict, total=False):
    """Of one feature, by class. A number has the first three."""

    means: list[float]
    variances: list[float]
    summary: NumberSummary
    likelihoods: list[list[float]]  # of each level
    denominators: list[float]


class TermCounts(TypedDict):
    """Of a text's words or a set's members."""

    terms: list[str]
    row_counts: list[int]  # of each term
    counts: list[list[float]]  # its weighted occurrences, by class and term
    smoothing: float


class Calibration(TypedDict):
    factor: float
    shifts: list[float]


class BayesParams(TypedDict):
    priors: list[float]
    total: NotRequired[float]  # the priors' denominator
    features: list[Distributions]
    composites: NotRequired[list[TermCounts]]
    calibration: NotRequired[Calibration]


@dataclass(frozen=True)
class Normal:
    mean: float
    variance: float

    def density(self, x: float) -> float:
        return math.exp(-((x - self.mean) ** 2) / (2 * self.variance)) / math.sqrt(2 * math.pi * self.variance)


@dataclass(frozen=True)
class Share:
    value: float
    denominator: float  # 0 if it is not known

    @property
    def fraction(self) -> tuple[float, float] | None:
        """The counts that it came from, if they are short enough to read."""
        top, bottom = round(self.value * self.denominator, 4), round(self.denominator, 4)
        return (top, bottom) if bottom and math.isclose(top / bottom, self.value, rel_tol=1e-14) else None


def priors(params: BayesParams) -> list[Share]:
    return [Share(prior, params.get("total", 0)) for prior in params["priors"]]


def normals(params: BayesParams, feature: int) -> list[Normal]:
    """By class, for the numeric feature at this position."""
    return list(map(Normal, params["features"][feature]["means"], params["features"][feature]["variances"]))


def likelihoods(params: BayesParams, feature: int) -> list[list[Share]]:
    """By class and level, for the categorical feature at this position."""
    fit = params["features"][feature]
    denominators = fit.get("denominators") or [0] * len(params["priors"])
    return [[Share(p, whole) for p in row] for row, whole in zip(fit["likelihoods"], denominators, strict=True)]


def term_likelihoods(fit: TermCounts) -> list[list[float]]:
    """By class and term. Without smoothing, a class that has no terms finds each equally likely."""
    return [
        [(n + fit["smoothing"]) / whole if whole else 1 / len(row) for n in row]
        for row, whole in zip(fit["counts"], _denominators(fit), strict=True)
    ]


def term_shares(fit: TermCounts) -> list[list[Share]]:
    """By class and term."""
    return [
        [Share(p, whole) for p in row] for row, whole in zip(term_likelihoods(fit), _denominators(fit), strict=True)
    ]


def _denominators(fit: TermCounts) -> list[float]:
    return [math.fsum(row) + fit["smoothing"] * len(row) for row in fit["counts"]]
