"""Logarithms of chi-square and F tail probabilities, which SQL cannot compute.

On a large table a p-value is below the smallest double, so far tails use their continued fractions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from sqlmine.query.functions import Vector, VectorFunction
from sqlmine.query.workspace import Record

_TINY = 1e-250
_TERMS = 60


def chi2_log_p(statistic: Vector, df: Vector) -> Vector:
    """With no degrees of freedom there is nothing to test, and p is 1."""
    a, x = np.maximum(df, 1) / 2, np.where(df > 0, np.maximum(statistic, 0), 0) / 2
    p = special.gammaincc(a, x)
    log_p: Vector = np.log(np.maximum(p, _TINY))
    if (far := p < _TINY).any():
        a, x = a[far], x[far]
        fraction = np.zeros_like(x)
        for n in range(_TERMS, 0, -1):
            fraction = n * (a - n) / (x + 2 * n + 1 - a + fraction)
        log_p[far] = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a + fraction)
    return log_p


def f_log_p(statistic: Vector, df: Vector, df_within: Vector) -> Vector:
    testable = (df > 0) & (df_within > 0)
    a, b = np.where(testable, df_within, 1) / 2, np.where(testable, df, 1) / 2
    x = a / (a + b * np.where(testable, np.maximum(statistic, 0), 0))
    p = special.betainc(a, b, x)
    log_p: Vector = np.log(np.maximum(p, _TINY))
    if (far := p < _TINY).any():
        a, b, x = a[far], b[far], x[far]
        fraction = np.zeros_like(x)
        for m in range(_TERMS, -1, -1):
            fraction = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / (1 + fraction)
            if m:
                fraction = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / (1 + fraction)
        log_p[far] = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b) - np.log1p(fraction)
    return log_p


def most_significant(tests: Sequence[Record], position: Callable[[Record], int]) -> Record:
    """The test with the smallest p-value; the earlier column on a tie."""
    least = min(test["log_p"] for test in tests)
    return min((test for test in tests if test["log_p"] <= least + 1e-8 * max(1, -least)), key=position)


CHI_SQUARE = VectorFunction("sqlmine_chi2_log_p", ("statistic", "df"), "log_p", chi2_log_p)
