"""Small pieces of what a teacher writes on the board."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.subject import Subject
from sqlmine.algorithms.rule import Condition
from sqlmine.query.functions import Vector
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import number, written
from sqlmine.reports.parts import Equation, LeftOut, Part, Table

Counts = Sequence[float]

MOST_CLASSES = 10
_MOST_CLASS_COLUMNS = 5
_MOST_LISTED_ROWS = 16


def all_of(tests: Sequence[Condition], most_levels: int = 8) -> str:
    words = [test.text(most_levels) for test in tests]
    needs_brackets = [len(tests) > 1 and test.known and test.missing for test in tests]
    return " AND ".join(f"({own})" if needs else own for own, needs in zip(words, needs_brackets, strict=True))


def by_class(amounts: Iterable[float], classes: Sequence[str], most: int = 3) -> str:
    """Such as "no: 5, yes: 9", without the classes that have nothing. Of too many, the smallest are summed."""
    found = {text.shown(label): n for n, label in zip(amounts, classes, strict=True) if n}
    if len(found) > most:
        largest = {label: found.pop(label) for label in sorted(found, key=lambda label: -found[label])[: most - 1]}
        found = largest | {f"{len(found):,} other classes": sum(found.values())}
    return ", ".join(f"{label}: {number(n)}" for label, n in found.items())


def likeliest(scores: Vector) -> list[int]:
    """The classes whose arithmetic is written out, in their own order."""
    return sorted(np.argsort(-scores, kind="stable")[:MOST_CLASSES].tolist())


def other_classes(classes: Sequence[str]) -> Iterator[Part]:
    if len(classes) > MOST_CLASSES:
        yield LeftOut(f"the least likely {len(classes) - MOST_CLASSES:,} of the {len(classes):,} classes")


def squared_shares(counts: Sequence[float]) -> list[str]:
    return [f"({share(n, sum(counts))})²" for n in counts if n > 0]


def countable_rows(subject: Subject) -> list[Record]:
    """The named rows, if they are few enough to go through by hand and each counts once."""
    is_countable = subject.rows <= _MOST_LISTED_ROWS and not (subject.is_weighted or subject.schema.composites)
    return subject.named_rows if is_countable else []


def amount(weight: float) -> str:
    return text.amount(weight) if weight >= 0.5 or weight < 1e-9 else f"{weight:.3g}"


def share(part: float, whole: float) -> str:
    return f"{amount(part)}/{amount(whole)}"


def joined(words: Sequence[str], most: int = 8) -> str:
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def grouped(records: Iterable[Record], key: str) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[record[key]].append(record)
    return dict(groups)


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
        [label, written(score), number(power), f"{number(power)} / {total} = {number(p)}"]
        for label, score, power, p in zip(classes, scores, powers, shares, strict=True)
    ]
    heads = ["class", "score", "exp(score − largest)", "probability"]
    yield Table(heads, [*rows, ["sum", "", total, ""]], answers=(1, 2, 3), most=len(rows) + 1)
