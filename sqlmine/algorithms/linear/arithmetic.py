"""Weighted sums, written out with the numbers put in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmine.reports.numerals import added, bracketed, written
from sqlmine.reports.parts import Equation, Part, Table

MOST_TERMS = 12


@dataclass(frozen=True)
class Term:
    name: str
    value: float
    weight: float | None  # None if the value is a sum of products already

    @property
    def product(self) -> float:
        return self.value if self.weight is None else self.weight * self.value

    @property
    def working(self) -> str:
        if self.weight is None:
            return written(self.value)
        return f"{written(self.weight, self.value)} × {bracketed(written(self.value, self.weight))}"


def largest(terms: Sequence[Term], most: int = MOST_TERMS) -> list[Term]:
    """All the terms if they are few. Otherwise the largest first, and the rest as one."""
    if len(terms) <= most:
        return list(terms)
    ranked = sorted(terms, key=lambda term: -abs(term.product))
    return [*ranked[: most - 1], together(ranked[most - 1 :])]


def together(terms: Sequence[Term]) -> Term:
    return Term(f"the other {len(terms):,}", sum(term.product for term in terms), None)


def weighted_sum(
    name: str, terms: Sequence[Term], total: float, heads: tuple[str, str], *, given: bool = False
) -> Iterator[Part]:
    """`heads` name a weight and a value. An exercise gives the weights and, if `given`, the values."""
    rows = [
        [term.name, written(term.weight, term.value), written(term.value, term.weight), written(term.product)]
        for term in terms
        if term.weight is not None
    ]
    yield Table(["", *heads, "product"], rows, answers=(3,) if given else (2, 3), most=len(rows))
    yield from (f"Together, {term.name} add {written(term.value)}." for term in terms if term.weight is None)
    yield Equation(name, added([written(term.product) for term in terms]), written(total))
