"""Workbooks as Arrow tables."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import pyarrow as pa

from sqlmine.errors import SqlmineError, did_you_mean

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def is_header(filled: Sequence[bool]) -> bool:
    """A title fills a cell or two, and a header most of its row."""
    return 2 * sum(filled) > len(filled) or (sum(filled) == 1 and len(filled) == 2 and filled[1])


def workbook_table(path: str, sheet: str | None) -> pa.Table:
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
    rows = [list(map(_text, row)) for row in grid]
    start = next((at for at, row in enumerate(rows) if is_header(list(map(bool, row)))), 0)
    columns = [pa.array([row[at] for row in rows[start + 1 :]], pa.string()) for at in range(len(rows[start]))]
    return pa.table(columns, names=distinct_names([(name or "").strip() for name in rows[start]]))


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
