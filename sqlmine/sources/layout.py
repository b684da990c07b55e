"""Finds a text file's delimiter and header from its first lines.

DuckDB's sniffer cannot be left to it. It skips any first rows that are shorter than the rest, a header among them,
takes a file with one ragged row for a single column, and knows no columns that are lined up with spaces.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import length_hint

from sqlmine.errors import SqlmineError
from sqlmine.query.engine import Expected
from sqlmine.sources.files import File

SPACES = "space"  # any run of spaces and tabs
REPEATED_HEADER = "Dropped a row that repeats the header, as happens when files are joined."
# In a tie the first wins, since cells often hold commas.
_DELIMITERS = ("\t", ";", "|", ",")
_SPELLED = {"tab": "\t", "\\t": "\t"}
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,:/ -]*([eE][-+]?\d+)?")  # or a date
_NO_VALUE = ("", "?", "-", "na", "n/a", "nan", "null")
_MOSTLY = 0.8
_MOST_TITLE_ROWS = 12
_LONGEST_CELL = 2_000_000  # as in DuckDB

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    escape: str = '"'  # what stands before a quote inside a quoted cell
    padded: bool = False  # a space may come before a cell's quote

    def split(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        delimiter, mark = self.delimiter, self.delimiter if len(self.delimiter) == 1 else "\x1f"
        lines = (line.removeprefix("\ufeff") for line in lines)  # joined files have one each
        if self.escape == "\\":
            lines = (re.sub(r'\\(["\\])', lambda found: '""' if found[1] == '"' else "\\", line) for line in lines)
        if delimiter == SPACES:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
            return csv.reader(lines, delimiter=" ", skipinitialspace=True, strict=strict)
        lines = (line.replace(delimiter, mark) for line in lines)
        rows = csv.reader(lines, delimiter=mark, skipinitialspace=self.padded, strict=strict)
        return rows if mark == delimiter else ([cell.replace(mark, delimiter) for cell in row] for row in rows)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    width: int
    skip: int = 0  # rows above the header
    header: tuple[str, ...] = ()  # as typed; none if the first row is data
    row_names: bool = False  # R writes no name above them
    notices: tuple[str, ...] = ()


def find_layout(lines: Sequence[str], file: File, expected: Expected, title: str) -> Layout:
    dialect = _find_dialect(lines, file, expected)
    try:
        typed = list(dialect.split(lines))
    except csv.Error as error:
        raise SqlmineError(f"{title} cannot be read as CSV: {error}.") from error
    rows = [list(map(fold, row)) for row in typed]
    if not any(map(any, rows)):
        raise SqlmineError(f"{title} is empty.")
    if file.header is False:
        return Layout(dialect, len(next(filter(any, rows))))
    start = find_header(rows, expected)
    header, below = rows[start], list(filter(any, rows[start + 1 :]))
    layout = Layout(dialect, len(header), start, tuple(typed[start]))
    # R quotes its header. Without that sign, a comma in each row's text would pass for row names.
    if _has_row_names(header, below) and (dialect.delimiter != "," or '"' in lines[start]):
        notice = "Read the first cell of each row as the row's name, since the header has one cell less."
        layout = replace(layout, width=layout.width + 1, row_names=True, notices=(notice,))
        below = [row[1:] for row in below]
    elif below and all(len(row) == len(header) + 1 and not row[-1] for row in below):  # a delimiter ends each row
        layout = replace(layout, width=layout.width + 1)
    if file.header:
        return layout
    return replace(layout, notices=(*layout.notices, *check_header(layout.header, below, expected, title)))


def fold(cell: str) -> str:
    return cell.strip().lower()


def _names(expected: Expected) -> set[str]:
    return {*expected.kinds, *filter(None, [expected.target])}


def _find_dialect(lines: Sequence[str], file: File, expected: Expected) -> Dialect:
    text = "".join(lines)

    def dialect(delimiter: str) -> Dialect:
        plain = Dialect(delimiter, padded=f'{delimiter} "' in text)
        if '\\"' not in text:
            return plain
        return max(plain, replace(plain, escape="\\"), key=lambda one: _lines_understood(one, lines))

    def regularity(dialect: Dialect, start: int = 0) -> float:
        """The share of rows that have the usual number of cells, if that is more than one."""
        widths = _widths(dialect, lines)[start:]
        return max((widths.count(width) / len(widths) for width in set(widths) - {1}), default=0)

    if file.delimiter:
        return dialect(_SPELLED.get(file.delimiter, file.delimiter))
    candidates, first = list(map(dialect, _DELIMITERS)), next(filter(None, map(fold, lines)), "")
    if first.strip('\ufeff"') not in _names(expected):
        best, spaces = max(candidates, key=regularity), dialect(SPACES)
        with suppress(csv.Error):
            top = list(best.split(lines))[:_MOST_TITLE_ROWS]
            if len(next(best.split([first]), ())) > 1 or any(
                len(row) > 1 and _names(expected).intersection(map(fold, row)) for row in top
            ):
                return best
        one_text = any(1 in notation.widths and notation.delimiter != SPACES for notation in expected.notations)
        lined_up = max(regularity(spaces), regularity(spaces, 1) * ('" "' in first))  # R's header is one cell short
        if regularity(best) < _MOSTLY <= lined_up and not one_text:
            return spaces
        if regularity(best) > 0.5:
            return best
    return min(reversed(candidates), key=regularity)  # there is one column


def _lines_understood(dialect: Dialect, lines: Sequence[str]) -> int:
    unread, understood = iter(lines), 0
    with suppress(csv.Error):
        for _ in dialect.split(unread, strict=True):
            understood = len(lines) - length_hint(unread)
    return understood


def _widths(dialect: Dialect, lines: Sequence[str]) -> list[int]:
    widths: list[int] = []
    with suppress(csv.Error):
        widths.extend(len(row) for row in dialect.split(lines) if any(map(str.strip, row)))
    return widths


def find_header(rows: Rows, expected: Expected) -> int:
    """The header's place among folded rows. A title fills a cell or two, and a header most columns that are in use."""
    filled = {at: row for at, row in enumerate(rows) if any(row)} or {0: rows[0]}
    counts = Counter(map(len, filled.values()))
    width = max(counts, key=lambda width: (counts[width], width))
    full = {at: row for at, row in filled.items() if len(row) == width}
    used = [place for place in range(width) if 2 * sum(bool(row[place]) for row in full.values()) > len(full)]

    def is_header(row: Sequence[str]) -> bool:
        return 2 * sum(bool(row[place]) for place in used) > len(used) or (width == 2 and bool(row[1]))

    start = next((at for at, row in full.items() if is_header(row)), min(full))
    # A header with gaps, or one below a title as wide as the table, is known by the names that it must hold.
    others = [at for at, row in filled.items() if at < start or at - 1 not in filled or len(row) > width]
    names = _names(expected)
    return max([start, *others], key=lambda at: len(names.intersection(rows[at])))


def _has_row_names(header: Sequence[str], below: Rows) -> bool:
    longer = [row for row in below if len(row) == len(header) + 1]
    distinct = len({row[0] for row in longer} - {""}) == len(longer)
    return len(longer) > _MOSTLY * len(below) and any(row[-1] for row in longer) and distinct


def check_header(typed: Sequence[str], below: Rows, expected: Expected, title: str) -> list[str]:
    """Refuses a first row that looks like data. If the column to predict is named in it, a notice may do."""
    header = list(map(fold, typed))
    below = [row for row in below if len(row) >= len(header) and list(row[: len(header)]) != header]
    like_data, like_a_name = [], False
    for place, name in enumerate(header):
        cells = [row[place] for row in below if row[place] not in _NO_VALUE]
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= _MOSTLY * len(cells)
        if name not in _NO_VALUE and (name in cells or (numbers and _NUMBER.fullmatch(name))):
            like_data.append(name)
        elif name not in _NO_VALUE and cells and numbers:
            like_a_name = True
    wanted = {expected.target} if expected.target else set(expected.kinds)
    found = wanted.intersection(header)
    by_position = bool(wanted) and not found and all(re.fullmatch(r"column\d+", name) for name in wanted)
    if not by_position and (like_a_name or not like_data or (found and not expected.target)):
        return []
    shown = ", ".join(cell.strip()[:20] for cell in typed[:4]) + (", ..." if len(typed) > 4 else "")
    if found and (len(like_data) == 1 or found.isdisjoint(like_data)):
        return [f"Read the first row ({shown}) as the header, though it looks like data. If it is, pass --no-header."]
    raise SqlmineError(
        f"{title} seems to have no header: its first row is {shown}{'' if shown.endswith('...') else '.'} "
        f"Pass --no-header, which names the columns column1 to column{len(typed)}, or --header if that row names them."
    )


def position_names(width: int, expected: Expected, title: str) -> list[str]:
    """For a file without a header. With a column more or less than in training, the others might have moved."""
    for widths in filter(None, (notation.widths for notation in expected.notations)):
        if width not in widths:
            raise SqlmineError(
                f"{title} has {width} columns, and the training file had {widths[0]}. Without a header, each column "
                "must stay in its place. The target's may be empty, or be left out if it is the last."
            )
    return [f"column{place + 1}" for place in range(width)]
