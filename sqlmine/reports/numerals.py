"""Numbers and sums as a lesson writes them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from sqlmine.reports import tables


def number(value: float, decimals: int = 3) -> str:
    """As on a board: 0, 4, 0.940, −1.250. A value that so many decimals would lose keeps three digits."""
    if abs(value) < 1e12 and (value == 0 or (round(value) and abs(value - round(value)) < 1e-12)):
        text = str(round(value))
    else:
        text = f"{value:.{decimals}f}" if 5 * 10**-decimals <= abs(value) < 1e7 else f"{value:.3g}"
    return re.sub("^-", "−", text)


def plain(value: float, digits: int = 6) -> str:
    """To so many digits, without trailing zeros: 39.1, −0.0004."""
    return tables.cell(float(value) + 0.0, digits).replace("-", "−")


def figure(value: float, decimals: int = 3) -> str:
    """Without the trace that rounding leaves of a zero."""
    return number(round(value, 12), decimals)


def fine(value: float) -> str:
    """For comparing: four decimals, and at least three digits."""
    return f"{value:.3g}" if 1e-12 < value < 0.01 else figure(value, 4)


def precise(value: float) -> str:
    """For a small divisor, or what is squared: three decimals, and at least four digits."""
    return f"{value:.4g}".replace("-", "−", value < 0) if 1e-12 < abs(value) < 1 else figure(value)


def written(value: float, times: float = 1) -> str:
    """With enough decimals that its product with `times` has three."""
    decimals = 3 + min(math.ceil(math.log10(max(abs(times) / 2, 1))), 12)
    return number(round(value, decimals), decimals)


def from_log(log: float) -> str:
    """A p-value or a multiplier, which may lie beyond what a double holds."""
    if abs(log) < 9:
        return f"{math.exp(log):.4g}" if log < 0 else figure(round(math.exp(log), 6))
    power = math.floor(log / math.log(10))
    return f"{math.exp(log - power * math.log(10)):.3f}e{power}"


def _text(term: str | float) -> str:
    return term if isinstance(term, str) else number(term)


def bracketed(term: str | float) -> str:
    """As it stands after an operator."""
    return f"({text})" if (text := _text(term)).startswith("−") else text


def added(terms: Iterable[str | float]) -> str:
    return " + ".join(map(_text, terms)).replace("+ −", "− ")
