"""Parquet and CSV through DuckDB's readers, and workbooks and ARFF as Arrow tables."""

from __future__ import annotations

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import duckdb
import pyarrow as pa
from sqlglot import exp

from sqlmine.errors import EngineError, SqlmineError
from sqlmine.query.engine import Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.sources import cells, frames
from sqlmine.sources.arff import open_arff
from sqlmine.sources.files import File
from sqlmine.sources.reader import Reader

_MOST_TITLE_ROWS = 12
_TEXTBOOK_BYTES = 2_000
_OWN_ENCODINGS = ("utf-8", "utf-16", "latin-1")


@contextmanager
def open_file(reader: Reader, file: File, expected: Expected) -> Iterator[Source]:
    path = os.fspath(file)
    title, suffix = f'File "{file.path}"', Path(path).suffix.lower()
    settings = {name: value for name, value in asdict(file).items() if value is not None}
    given = settings | {"path": path if "://" in path else str(Path(path).absolute())}
    if re.search(r"\.arff(\.gz|\.zst)?$", path, re.IGNORECASE):
        with open_arff(reader, file, title) as source:
            yield replace(source, given=given)
        return
    if suffix in frames.WORKBOOKS:
        with reader.registered(frames.workbook_table(path, file.sheet)) as name:
            source = Source(name, title, reader.describe(name), rescannable=True)
            yield replace(cells.typed(reader, source, file, expected, delimiter=None), given=given, uploaded=True)
        return
    with ExitStack() as stack:
        try:
            if suffix == ".parquet":
                relation = exp.Var(this=f"read_parquet({cells.literal(path)}, union_by_name = true)")
                source = Source(relation, title, reader.describe(relation), rescannable=True)
            elif (file.encoding or "utf-8").lower() in _OWN_ENCODINGS:
                source = _plainest(reader, _csv(reader, file, title, expected), path)
            else:
                source = replace(_csv(reader, stack.enter_context(_in_utf8(file)), title, expected), uploaded=True)
        except EngineError as error:
            raise SqlmineError(_explained(error, file, title)) from error
        yield replace(source, given=given)


@contextmanager
def _in_utf8(file: File) -> Iterator[File]:
    """A temporary copy. DuckDB would need to download an extension for this encoding."""
    with tempfile.TemporaryDirectory(prefix="sqlmine-") as folder:
        copy = Path(folder, "rows.csv")
        try:
            with pa.input_stream(os.fspath(file)) as raw, copy.open("w", encoding="utf-8", newline="") as written:
                shutil.copyfileobj(io.TextIOWrapper(raw, file.encoding, newline=""), written)
        except (LookupError, OSError, UnicodeError) as error:
            raise SqlmineError(f'File "{file.path}" cannot be read as {file.encoding}: {error}') from error
        yield replace(file, path=copy, encoding=None)


def _csv(reader: Reader, file: File, title: str, expected: Expected) -> Source:
    """Every cell is read as text. DuckDB's own types would turn yes into true, and guess at 01/02/2024."""
    settings = {"delim": "\t" if file.delimiter == "tab" else file.delimiter, "encoding": file.encoding}
    given = "".join(f", {name} = {cells.literal(value)}" for name, value in settings.items() if value)
    given = f"header = true, all_varchar = true, quote = '\"', comment = ''{given}"
    path = os.fspath(file)
    first = reader.records("SELECT MIN(file) FROM GLOB(?)", path)[0][0] or path
    arguments, sniffed = (f"{cells.literal(name)}, {given}" for name in (path, first))
    ((delimiter, skipped, columns),) = reader.records(f"SELECT Delimiter, SkipRows, Columns FROM SNIFF_CSV({sniffed})")
    if len(columns) == 1 and not file.delimiter and (found := re.search("[,;\t]", columns[0]["name"])):
        _refuse_ragged(reader, sniffed, found[0], columns[0]["name"], skipped)
    arguments += "" if file.delimiter else f", delim = {cells.literal(delimiter)}"

    def below(title_rows: int) -> Source:
        relation = exp.Var(this=f"read_csv({arguments}, skip = {title_rows}, union_by_name = true)")
        return Source(relation, title, reader.describe(relation))

    # A spreadsheet pads a title with delimiters, and DuckDB then takes it for a header with gaps.
    sources = map(below, range(skipped, skipped + _MOST_TITLE_ROWS))
    named = (s for s in sources if frames.is_header([not re.fullmatch(r"column\d+", c.name) for c in s.columns]))
    return cells.typed(reader, next(named, None) or below(skipped), file, expected, delimiter)


def _plainest(reader: Reader, source: Source, path: str) -> Source:
    """A textbook's tidy file is read in place, by the shortest call that gives the same rows."""
    has_dates = any(not column.kind.is_number and column.kind != Kind.TEXT for column in source.columns)
    if has_dates or not Path(path).is_file() or Path(path).stat().st_size > _TEXTBOOK_BYTES:
        return source
    rows = reader.fetch(f"FROM {source.relation.name}")
    with duckdb.connect() as trial:  # a failure on the user's connection would end their transaction
        for options in ("", ", all_varchar = true", ", auto_type_candidates = ['BIGINT', 'DOUBLE']"):
            call = f"read_csv({cells.literal(path)}{options})"
            with suppress(duckdb.Error):
                if trial.sql(f"FROM {call}").to_arrow_table().equals(rows):
                    return replace(source, relation=exp.Var(this=call), rescannable=True)
    return source


def _refuse_ragged(reader: Reader, arguments: str, delimiter: str, header: str, skipped: int) -> None:
    """The sniffer falls back to one column if a row has too few or too many cells. The reader names the row."""
    columns = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(header.count(delimiter) + 1))
    options = f"auto_detect = false, delim = {cells.literal(delimiter)}, skip = {skipped}, columns = {{{columns}}}"
    reader.execute(f"SELECT MAX(COLUMNS(*)) FROM read_csv({arguments}, {options})")


def _explained(error: EngineError, file: File, title: str) -> str:
    text = str(error.__cause__)
    line = f" on line {found[1]}" if (found := re.search(r"CSV Error on Line: (\d+)", text)) else ""
    if "No files found" in text:
        return f'There is no file "{file.path}".'
    if re.search("Invalid unicode|not utf-8 encoded|is not .* encoded", text):
        return (
            f"{title} is not in {file.encoding or 'UTF-8'}{line}. "
            "Pass --encoding, such as cp1252 (Excel on Windows, in western languages) or utf-16."
        )
    if found := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", text):
        more = "more" if int(found[2]) > int(found[1]) else "fewer"
        return f"{title} has {found[1]} columns, but {more} cells{line}. Mend or remove that line."
    if "Sniffer detected value different" in text:
        return f"{title} is empty, or has no header."
    if "Error when sniffing" in text:
        return (
            f"{title} is not regular CSV. Look for rows of different lengths, an open quote or mixed line endings, "
            "or pass --delimiter or --encoding."
        )
    return f"{title} cannot be read. {error}"
