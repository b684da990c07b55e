"""The figures of naive Bayes, as they are written on a board."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.bayes.params import Share
from sqlmine.reports.numerals import number, plain
from sqlmine.reports.parts import Table

_LARGEST_DENOMINATOR = 1_000
_MOST_ACROSS = 3


def fraction(share: Share) -> str:
    """Empty if the counts are not stored."""
    return f"{plain(share.value * share.denominator)}/{plain(share.denominator)}" if share.denominator else ""


def factor(share: Share) -> str:
    """As it stands in a product: a short fraction, or else a decimal."""
    is_short = share.denominator < _LARGEST_DENOMINATOR and "." not in fraction(share)
    return (is_short and fraction(share)) or plain(share.value, 4)


def counted(share: Share, smoothing: float, values: int) -> str:
    """From the counts, with the smoothing put in."""
    if not share.denominator:
        return factor(share)
    if not smoothing:
        return f"{fraction(share)} = {number(share.value)}"
    count, whole = count_of(share, smoothing), round(share.denominator - smoothing * values, 9)
    return f"({plain(count)}+{plain(smoothing)}) / ({plain(whole)}+{plain(smoothing * values)}) = {factor(share)}"


def count_of(share: Share, smoothing: float) -> float:
    return max(0.0, round(share.value * share.denominator - smoothing, 6))


def by_class(corner: str, classes: Sequence[str], lines: Sequence[Sequence[str]], caption: str = "") -> Table:
    """A line has its name and then a cell per class. Many classes go down the page, if that is narrower."""
    grid = [[corner, *classes], *map(list, lines)]
    if len(classes) > max(_MOST_ACROSS, len(lines)):
        grid = [list(column) for column in zip(*grid, strict=True)]
        grid[0][0] = ""
    return Table(grid[0], grid[1:], most=len(grid), answers=range(1, len(grid[0])), caption=caption)
