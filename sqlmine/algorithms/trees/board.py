"""How the trees' lessons write counts, impurities and tables."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.display.page import Shown, number
from sqlmine.query.workspace import Record

Counts = Sequence[float]

_MOST_CLASS_COLUMNS = 5


def amount(weight: float) -> str:
    return text.amount(weight) if weight >= 0.5 or weight < 1e-9 else f"{weight:.3g}"


def figure(value: float, decimals: int = 3) -> str:
    """Without the trace that rounding leaves of a zero."""
    return number(round(value, 12), decimals)


def fine(value: float) -> str:
    """For comparing: four decimals, and at least three digits."""
    return f"{value:.3g}" if 1e-12 < value < 0.01 else figure(value, 4)


def precise(value: float) -> str:
    """For a small divisor, or what is squared: three decimals, and at least four digits."""
    return f"{value:.4g}".replace("-", "−", value < 0) if 1e-12 < abs(value) < 1 else figure(value)


def share(part: float, whole: float) -> str:
    return f"{amount(part)}/{amount(whole)}"


def from_log(log: float) -> str:
    """A p-value or a multiplier, which may lie beyond what a double holds."""
    if abs(log) < 9:
        return f"{math.exp(log):.4g}" if log < 0 else figure(round(math.exp(log), 6))
    power = math.floor(log / math.log(10))
    return f"{math.exp(log - power * math.log(10)):.3f}e{power}"


def joined(words: Sequence[str], most: int = 8) -> str:
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def grouped(records: Iterable[Record], key: str) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[key]].append(record)
    return dict(groups)


def table(
    names: Sequence[str],
    rows: Sequence[Sequence[str]],
    marked: Collection[int] = (),
    *,
    given: int | None = None,
    caption: str = "",
    most: int = 16,
) -> Shown:
    """An exercise shows only the first `given` columns."""
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(len(names))]
    answers = () if given is None else range(given, len(names))
    return Shown(pa.table(columns, names=list(names)), marked, most=most, answers=answers, caption=caption)


class ClassColumns:
    """The classes that a node has: a column each or, if they are many, one for all."""

    def __init__(self, classes: Sequence[str], counts: Counts) -> None:
        self._present = {at: text.shown(label) for at, label in enumerate(classes) if counts[at] > 0}
        self._are_few = len(self._present) <= _MOST_CLASS_COLUMNS
        self.names = list(self._present.values()) if self._are_few else ["classes"]

    def cells(self, counts: Counts) -> list[str]:
        return [amount(counts[at]) for at in self._present] if self._are_few else [self.words(counts)]

    def words(self, counts: Counts) -> str:
        of = "of class " * any(not label[0].isalpha() for label in self._present.values())
        return joined(
            [f"{amount(counts[at])} {of}{label}" for at, label in self._present.items() if counts[at] > 0], 12
        )
