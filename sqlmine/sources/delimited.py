"""Delimited text as columns of text. DuckDB reads a regular file in place, and any other from a regular copy."""

from __future__ import annotations

import codecs
import csv
import glob
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.query.engine import Expected, Source
from sqlmine.sources.cells import literal
from sqlmine.sources.files import File
from sqlmine.sources.layout import REPEATED_HEADER, SPACES, Dialect, Layout, find_layout, fold, position_names
from sqlmine.sources.reader import Reader
from sqlmine.sources.scans import scan

# DuckDB would need to download an extension for any other.
_OWN_ENCODINGS = ("utf-8", "utf-16", "latin-1")
_HEAD_LINES, _HEAD_CHARACTERS = 50, 50_000  # the layout is found from at least so many of each
_CELLS_COMPARED = 8


@contextmanager
def open_delimited(
    reader: Reader, file: File, paths: Sequence[str], expected: Expected
) -> Iterator[tuple[Source, str]]:
    """The rows, and the delimiter that they had."""
    titles = [file.title if len(paths) == 1 else f'File "{path}"' for path in paths]
    layouts = [
        find_layout(_head(_lines(reader, path, file.encoding, title)), file, expected, title)
        for path, title in zip(paths, titles, strict=True)
    ]
    first, notices = layouts[0], [notice for layout in layouts for notice in layout.notices]
    names = [] if first.header else position_names(first.width, expected, titles[0])
    for layout, title in zip(layouts, titles, strict=True):
        if names and layout.width != first.width:
            raise SqlmineError(f"{title} has {layout.width} columns, and the file before it {first.width}.")

    def source(files: Sequence[str], dialect: Dialect, skip: int, encoding: str | None) -> Source:
        header = f"false, names = [{', '.join(map(literal, names))}]" if names else "true"
        options = f"header = {header}, all_varchar = true, {_options(dialect, skip, encoding)}"
        relation = scan(reader, "read_csv", options, files, file.pattern if files is paths else None)
        return Source(
            relation,
            file.title,
            reader.describe(relation),
            uploaded=files is not paths,
            notices=tuple(dict.fromkeys(notices)),
        )

    if dialect := _regular_dialect(paths, layouts, file.encoding):
        yield source(paths, dialect, first.skip, file.encoding), first.dialect.delimiter
        return
    with tempfile.TemporaryDirectory(prefix="sqlmine-") as folder:
        copies = []
        for at, (path, layout, title) in enumerate(zip(paths, layouts, titles, strict=True)):
            copy = Path(folder, str(at), *(part for part in Path(path).parent.parts if "=" in part), "rows.csv")
            copy.parent.mkdir(parents=True)
            with copy.open("w", encoding="utf-8", newline="") as written:
                rows = _regular_rows(_lines(reader, path, file.encoding, title), layout, title, notices)
                csv.writer(written, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
            copies.append(str(copy))
        yield source(copies, Dialect(","), 0, None), first.dialect.delimiter


def _options(dialect: Dialect, skip: int, encoding: str | None) -> str:
    settings = {"quote": '"', "escape": dialect.escape, "comment": "", "delim": dialect.delimiter}
    settings |= {"encoding": encoding} if encoding else {}
    return "".join(f"{name} = {literal(value)}, " for name, value in settings.items()) + f"skip = {skip}"


def _lines(reader: Reader, path: str, encoding: str | None, title: str) -> Iterator[str]:
    if "://" in path:  # only DuckDB has the means and the secrets to fetch it
        options = f"auto_detect = false, columns = {{line: 'VARCHAR'}}, encoding = {literal(encoding or 'utf-8')}"
        call = f"read_csv({literal(path)}, delim = CHR(1), quote = '', strict_mode = false, {options})"
        with reader.stream(f"SELECT COALESCE(line, '') || CHR(10) FROM {call}") as batches:
            yield from (line for batch in batches for line in batch[0].to_pylist())
        return
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        # As in a browser: files said to be in Latin-1 are mostly in its superset, where it has only control codes.
        with io.TextIOWrapper(pa.input_stream(path), "cp1252" if codec == "iso8859-1" else codec, newline="") as text:
            yield from text
    except UnicodeError as error:
        raise SqlmineError(
            f"{title} is not in {encoding or 'UTF-8'}{_near(error)}. "
            "Pass --encoding, such as cp1252 (Excel on Windows, in western languages) or utf-16."
        ) from error
    except (LookupError, OSError) as error:
        raise SqlmineError(f"{title} cannot be read: {error}") from error


def _near(error: UnicodeError) -> str:
    """The text around the first wrong byte, since one damaged cell calls for an edit and not for another encoding."""
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f", near {error.object[max(0, error.start - 12) : error.end + 12].decode(error.encoding, 'replace')!r}"


def _head(lines: Iterable[str]) -> list[str]:
    head, size = [], 0
    for line in lines:
        head.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS and len(head) > _HEAD_LINES:
            break
    return head


def _regular_dialect(paths: Sequence[str], layouts: Sequence[Layout], encoding: str | None) -> Dialect | None:
    """The dialect in which DuckDB reads all the files as they are, if there is one."""
    first = layouts[0]
    if (encoding or "utf-8").lower() not in _OWN_ENCODINGS or first.dialect.delimiter == SPACES:
        return None
    if any(
        (layout.dialect.delimiter, layout.skip) != (first.dialect.delimiter, first.skip)
        or len(layout.header) not in (0, layout.width)
        for layout in layouts
    ):
        return None
    if any("://" in path for path in paths):
        return first.dialect
    with duckdb.connect() as trial:  # a failure on the user's connection would end their transaction
        trial.execute("SET enable_progress_bar = false")
        # The first escaped quote may lie below the lines that gave the layout.
        for escape in dict.fromkeys((first.dialect.escape, "\\")):
            dialect = replace(first.dialect, escape=escape)
            with suppress(duckdb.Error):
                if all(
                    _is_regular(trial, path, layout, _options(dialect, first.skip, encoding))
                    for path, layout in zip(paths, layouts, strict=True)
                ):
                    return dialect
    return None


def _is_regular(trial: duckdb.DuckDBPyConnection, path: str, layout: Layout, options: str) -> bool:
    """Whether the header comes just once. DuckDB raises an error at a row that it cannot split."""
    names = ", ".join(f"LOWER({literal(name.strip())})" for name in layout.header)
    cells = (f"LOWER(TRIM(c{place}, ' \"\t\ufeff'))" for place, _ in enumerate(layout.header[:_CELLS_COMPARED]))
    is_header = " AND ".join(f"{cell} IN ({names})" for cell in cells) if names and layout.width > 1 else "FALSE"
    width, is_ragged = layout.width, "FALSE"
    if duckdb.__version__.startswith("1.") and width > 1:  # it ignores an extra cell that is empty
        is_ragged = f"c{width - 1} IS NULL OR c{width} IS NOT NULL"
        width, options = width + 1, f"{options}, null_padding = true, parallel = false"
    columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(width))
    options += f", auto_detect = false, header = false, columns = {{{columns}}}, nullstr = CHR(1)"
    ((headers, ragged, *_),) = trial.sql(
        f"SELECT COUNT(*) FILTER ({is_header}), COUNT(*) FILTER ({is_ragged}), COUNT(COLUMNS(*)) "
        f"FROM read_csv({literal(glob.escape(path))}, {options}, hive_partitioning = false)"
    ).fetchall()
    return bool(headers == (is_header != "FALSE") and not ragged)


def _regular_rows(lines: Iterable[str], layout: Layout, title: str, notices: list[str]) -> Iterator[Sequence[str]]:
    """The header and the rows, all of one width."""
    read = 0

    def counted() -> Iterator[str]:
        nonlocal read
        for line in lines:
            read += 1
            yield line

    source, header, line = counted(), list(map(fold, layout.header)), 0
    names = set(header) if layout.width > 1 else set()
    try:
        if header:
            for _ in zip(range(layout.skip + 1), layout.dialect.split(source), strict=False):
                line = read
            unnamed = [""] * (layout.width - len(header))
            yield [*unnamed, *layout.header] if layout.row_names else [*layout.header, *unnamed]
        for row in layout.dialect.split(source, strict=True):
            start, line = line + 1, read
            if not any(map(str.strip, row)):
                yield from [[""]] if layout.width == 1 else []
            elif fold(row[0]) in names and sorted(again := list(map(fold, row))) == sorted(header):
                if again != header:
                    raise SqlmineError(
                        f"{title} has its header again on line {start}, in another order. Split it there."
                    )
                notices.append(REPEATED_HEADER)
            elif len(row) == layout.width:
                yield row
            else:
                more = "more" if len(row) > layout.width else "fewer"
                raise SqlmineError(
                    f"{title} has {layout.width} columns, but {more} cells on line {start}. "
                    "Mend or remove that line, or pass --delimiter if the columns were split wrongly."
                )
    except csv.Error as error:
        raise SqlmineError(
            f"{title} has a quote that does not enclose a whole cell, in the row that starts on line {line + 1}. "
            'Inside a quoted cell, a quote is written twice: "5"" disk".'
        ) from error
