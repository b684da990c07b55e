"""Workbooks as Arrow tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, dropwhile
from typing import TYPE_CHECKING

import pyarrow as pa

from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.query.engine import Expected, Source
from sqlmine.sources import layout
from sqlmine.sources.files import File
from sqlmine.sources.reader import Reader

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_HEAD_ROWS = 1_000


@contextmanager
def open_workbook(reader: Reader, file: File, expected: Expected) -> Iterator[Source]:
    """The sheet's columns as text. Its header is found as a CSV file's is."""
    rows, notices = _chosen_sheet(file, expected)
    if file.header is False:
        names = layout.position_names(len(rows[0]), expected, file.title)
    else:
        head = _head(rows)
        start = layout.find_header(head, expected)
        header, rows = rows[start], rows[start + 1 :]
        names = [name.strip() for name in header]
        if not file.header:
            notices += layout.check_header(names, head[start + 1 :], expected, file.title)
        if len(names) > 1 and header in rows:
            rows, notices = [row for row in rows if row != header], [*notices, layout.REPEATED_HEADER]
    columns = [pa.array([row[at] or None for row in rows], pa.string()) for at in range(len(names))]
    with reader.registered(pa.table(columns, names=distinct_names(names))) as name:
        yield Source(name, file.title, reader.describe(name), uploaded=True, notices=tuple(notices))


def _chosen_sheet(file: File, expected: Expected) -> tuple[list[list[str]], list[str]]:
    """Its rows, and a notice if there was a choice."""
    sheets = _sheets(file)
    if len(sheets) == 1:
        return next(iter(sheets.values())), []
    heads, wanted = {name: _head(rows) for name, rows in sheets.items()}, {*expected.kinds, expected.target}
    fitting = [name for name, head in heads.items() if wanted.intersection(head[layout.find_header(head, expected)])]
    if len(fitting) != 1:
        raise SqlmineError(f"{file.title} has several sheets ({', '.join(sheets)}). Pass --sheet.")
    return sheets[fitting[0]], [f'Read the sheet "{fitting[0]}", the only one with the columns that are needed.']


def _head(rows: layout.Rows) -> layout.Rows:
    return [list(map(layout.fold, row)) for row in rows[:_HEAD_ROWS]]


def _sheets(file: File) -> dict[str, list[list[str]]]:
    """The rows of the sheet that is asked for, or else of each one that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(os.fspath(file)) as book:
            if file.sheet is not None and file.sheet not in book.sheet_names:
                raise SqlmineError(
                    f'{file.title} has no sheet "{file.sheet}".{did_you_mean(file.sheet, book.sheet_names)}'
                )
            sheets = {
                name: _rows(book.get_sheet_by_name(name, load_merged_cells=True), file.decimal or ".")
                for name in ([file.sheet] if file.sheet else book.sheet_names)
            }
    except (CalamineError, OSError) as error:
        raise SqlmineError(f"{file.title} cannot be read as a workbook: {error}") from error
    if filled := {name: rows for name, rows in sheets.items() if len(rows) > (file.header is not False)}:
        return filled
    raise SqlmineError(f"{file.title} has no rows.")


def _rows(sheet: CalamineSheet, decimal: str) -> list[list[str]]:
    rows = [[_text(value, decimal) for value in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    # A cell that is merged down over several rows is stored only in the first, but is meant for them all.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return list(dropwhile(lambda row: not any(map(str.strip, row)), rows))


def _text(value: object, decimal: str) -> str:
    if isinstance(value, float):  # a spreadsheet keeps 15 digits. Under --decimal , its 1.234 must not become 1234.
        return f"{value:.15g}".replace(".", decimal)
    return str(value).lower() if isinstance(value, bool) else str(value)


def distinct_names(names: Sequence[str]) -> list[str]:
    """Empty and repeated names are mended as DuckDB mends a CSV file's."""
    taken: dict[str, str] = {}
    for at, name in enumerate(names):
        stem = name or f"column{at}"
        copies = (f"{stem}_{copy}" if copy else stem for copy in count())
        free = next(copy for copy in copies if copy.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())
