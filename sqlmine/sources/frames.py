"""Workbooks as Arrow tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import pyarrow as pa

from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.query.engine import Expected, Source
from sqlmine.sources import layout
from sqlmine.sources.files import File
from sqlmine.sources.reader import Reader

_HEAD_ROWS = 1_000


@contextmanager
def open_workbook(reader: Reader, file: File, expected: Expected) -> Iterator[Source]:
    """The sheet's columns as text. Its header is found as a CSV file's is."""
    rows, notices = _sheet_rows(os.fspath(file), file.sheet), []
    if file.header is False:
        names = layout.position_names(len(rows[0]), expected, file.title)
    else:
        head = [[layout.fold(cell or "") for cell in row] for row in rows[:_HEAD_ROWS]]
        start = layout.find_header(head, expected)
        header, rows = rows[start], rows[start + 1 :]
        names = [(name or "").strip() for name in header]
        if not file.header:
            notices = layout.check_header(names, head[start + 1 :], expected, file.title)
        if len(names) > 1 and header in rows:
            rows, notices = [row for row in rows if row != header], [*notices, layout.REPEATED_HEADER]
    columns = [pa.array([row[at] for row in rows], pa.string()) for at in range(len(names))]
    with reader.registered(pa.table(columns, names=distinct_names(names))) as name:
        yield Source(name, file.title, reader.describe(name), uploaded=True, notices=tuple(notices))


def _sheet_rows(path: str, sheet: str | None) -> list[list[str | None]]:
    """Every cell as text, as a CSV file would give it."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise SqlmineError(f'File "{path}" has no sheet "{sheet}".{did_you_mean(sheet, book.sheet_names)}')
            grids = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in ([sheet] if sheet else book.sheet_names)
            }
    except (CalamineError, OSError) as error:
        raise SqlmineError(f'File "{path}" cannot be read as a workbook: {error}') from error
    filled = {name: grid for name, grid in grids.items() if len(grid) > 1}
    if len(filled) != 1:
        found = f"several sheets ({', '.join(filled)}). Pass --sheet" if filled else "no rows"
        raise SqlmineError(f'File "{path}" has {found}.')
    (grid,) = filled.values()
    return [list(map(_text, row)) for row in grid]


def distinct_names(names: Sequence[str]) -> list[str]:
    """Empty and repeated names are mended as DuckDB mends a CSV file's."""
    taken: dict[str, str] = {}
    for at, name in enumerate(names):
        stem = name or f"column{at}"
        copies = (f"{stem}_{copy}" if copy else stem for copy in count())
        free = next(copy for copy in copies if copy.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())


def _text(value: object) -> str | None:
    if isinstance(value, float):  # a spreadsheet keeps 15 digits
        return f"{value:.15g}"
    return str(value).lower() if isinstance(value, bool) else str(value) or None
