"""Weighted sums and probabilities, written out with the numbers put in."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.display.page import Equation, Part, Shown, number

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


def written(value: float, times: float = 1) -> str:
    """With enough decimals that its product with `times` has three."""
    decimals = 3 + min(math.ceil(math.log10(max(abs(times) / 2, 1))), 12)
    return number(round(value, decimals), decimals)


def bracketed(figure: str) -> str:
    return f"({figure})" if figure.startswith("−") else figure


def added(figures: Sequence[str]) -> str:
    return " + ".join(figures).replace("+ −", "− ")


def table(names: Sequence[str], rows: Sequence[Sequence[str]]) -> pa.Table:
    return pa.table([pa.array([row[at] for row in rows], pa.string()) for at in range(len(names))], names=list(names))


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
        [f"{term.name}, together {written(term.value)}", "", "", written(term.value)]
        if term.weight is None
        else [term.name, written(term.weight, term.value), written(term.value, term.weight), written(term.product)]
        for term in terms
    ]
    yield Shown(table(["", *heads, "product"], rows), answers=(3,) if given else (2, 3), most=len(rows))
    yield Equation(name, added([written(term.product) for term in terms]), written(total))


def sigmoid(classes: Sequence[str], log_odds: float, shares: Sequence[float]) -> Iterator[Part]:
    first, second = (f"P({text.shown(label)})" for label in classes)
    yield "The sigmoid, 1 / (1 + exp(−log-odds)), turns the log-odds into a probability."
    yield Equation(second, f"1 / (1 + exp({written(-log_odds)}))", number(shares[1]))
    yield Equation(first, f"1 − {number(shares[1])}", written(shares[0]))


def softmax(classes: Sequence[str], scores: Sequence[float], shares: Sequence[float]) -> Iterator[Part]:
    powers = [math.exp(score - max(scores)) for score in scores]
    total = number(sum(powers))
    yield (
        "The softmax turns the scores into probabilities: each class gets its share of the sum of exp(score). "
        "Subtracting the largest score first keeps the numbers small, and changes no share."
    )
    rows = [
        [label, written(score), number(power), f"{number(power)} / {total} = {number(share)}"]
        for label, score, power, share in zip(classes, scores, powers, shares, strict=True)
    ]
    heads = ["class", "score", "exp(score − largest)", "probability"]
    yield Shown(table(heads, [*rows, ["sum", "", total, ""]]), answers=(1, 2, 3), most=len(rows) + 1)
