"""The parts that a lesson is made of."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import pyarrow as pa

from sqlmine.reports import tables
from sqlmine.reports.picture import Picture
from sqlmine.sources.values import rows_of

_MOST_SQL_LINES = 240
MOST_LINES_TO_RUN = 700  # a query that is meant to be copied is of no use once it is cut
_MOST_ITEMS = 6


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Verbatim:
    text: str
    style: str = "listing"  # or "formula", or "note"


@dataclass(frozen=True)
class Sql:
    text: str
    caption: str = "SQL"
    opened: bool = True  # an exercise folds it, since it can give the answer away
    most: int = _MOST_SQL_LINES


@dataclass(frozen=True)
class Table:
    names: Sequence[str]
    rows: Sequence[Sequence[str | float]]  # a number is written by `number`
    marked: Collection[int] = ()  # an exercise with `answers` marks nothing
    count: int | None = None  # how many rows there were, if these are only the first
    most: int = 24
    answers: Collection[int] = ()  # the positions of the columns that an exercise hides, cell by cell
    caption: str = ""

    @staticmethod
    def of(result: pa.Table, marked: Collection[int] = (), count: int | None = None, most: int = 24) -> Table:
        rows = [list(map(cell, row)) for row in rows_of(result.slice(0, most))]
        return Table(result.column_names, rows, marked, count or result.num_rows, most)


class Tile(NamedTuple):
    shade: Literal["light", "dark", "empty"]
    text: str = ""
    width: int = 1


@dataclass(frozen=True)
class Grid:
    """Each row is some labels and a strip of tiles, which shrinks to fit the page. The first row is the head."""

    rows: Sequence[tuple[Sequence[str], Sequence[Tile]]]
    legend: Sequence[tuple[Tile, str]]


@dataclass(frozen=True)
class Equation:
    """`name = working = result`, with the numbers put in. An exercise shows only the name."""

    name: str
    working: str
    result: str
    marked: bool = False


@dataclass(frozen=True)
class Answer:
    """A lesson shows the parts. An exercise asks the question instead, and in print leaves `lines` to write on."""

    question: str
    parts: Sequence[Part]
    lines: int = 2
    stepwise: bool = False  # once it is opened, its parts still hide their own answers


@dataclass(frozen=True)
class Card:
    """One decision, in a frame."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Beside:
    """Columns that stand side by side as far as the page is wide."""

    columns: Sequence[Sequence[Part]]


@dataclass(frozen=True)
class Folded:
    caption: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class LeftOut:
    what: str  # completes "Left out: ..."


# Plain text is a paragraph. A list of pictures stands side by side.
Part: TypeAlias = (
    "str | Heading | Verbatim | Sql | Table | Grid | Equation | Answer | Card | Beside | Folded | LeftOut"
    " | list[Picture]"
)


def cell(value: object) -> str:
    """A value from the database. A whole embedding would fill the page."""
    if isinstance(value, list) and len(value) > _MOST_ITEMS:
        value = [*value[:_MOST_ITEMS], f"... {len(value):,} in all"]
    return tables.cell(value, 4)
