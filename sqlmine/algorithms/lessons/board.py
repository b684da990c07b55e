"""Small pieces of what a teacher writes on the board."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.statements import sql_of
from sqlmine.algorithms.lessons.subject import Subject
from sqlmine.algorithms.rule import Condition
from sqlmine.display.page import LeftOut, Part, number
from sqlmine.query.functions import Vector
from sqlmine.query.steps import Step
from sqlmine.query.workspace import Record

MOST_CLASSES = 10
_MOST_LISTED_ROWS, _SHORT_SQL = 16, 1_400


def grid(names: Sequence[str], rows: Iterable[Sequence[str | float]]) -> pa.Table:
    cells = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]
    return pa.table([pa.array([row[at] for row in cells], pa.string()) for at in range(len(names))], names=list(names))


def added(terms: Iterable[float]) -> str:
    return " + ".join(map(number, terms)).replace("+ −", "− ")


def factor(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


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
    return [f"({number(n)}/{number(sum(counts))})²" for n in counts if n]


def first_sql(steps: Sequence[Step], title: str, caption: str, *, opened: bool = False) -> Iterator[Part]:
    """The SQL of the first step whose title has these words, if one has. Long SQL stays folded."""
    for step in [step for step in steps if title in step.title][:1]:
        yield sql_of(step, caption, opened=opened and len(step.sql) < _SHORT_SQL)


def countable_rows(subject: Subject) -> list[Record]:
    """The named rows, if they are few enough to go through by hand and each counts once."""
    weighted = subject.options.get("sample_weight") or subject.options.get("class_weight")
    return [] if weighted or subject.schema.composites or subject.rows > _MOST_LISTED_ROWS else subject.named_rows
