"""Finds a `File`'s files, and opens them with the reader of their format."""

from __future__ import annotations

import glob
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import duckdb
from sqlglot import exp

from sqlmine.errors import EngineError, SqlmineError
from sqlmine.paths import format_of, local_files
from sqlmine.query.engine import Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.sources import cells
from sqlmine.sources.arff import open_arff
from sqlmine.sources.delimited import open_delimited
from sqlmine.sources.files import File
from sqlmine.sources.frames import open_workbook
from sqlmine.sources.reader import Reader
from sqlmine.sources.scans import scan

log = logging.getLogger("sqlmine")

_TEXTBOOK_BYTES = 2_000
_TABLE_LOGS = ("_delta_log", ".hoodie", "metadata/*.metadata.json")
# By default DuckDB types JSON from its first rows, and guesses at 01-02-2024.
_TYPED_FORMATS = {"parquet": "", "json": "sample_size = -1, dateformat = 'iso', timestampformat = 'iso'"}


@contextmanager
def open_file(reader: Reader, file: File, expected: Expected) -> Iterator[Source]:
    with ExitStack() as stack:
        try:
            source = stack.enter_context(_opened(reader, file, expected))
        except EngineError as error:
            raise SqlmineError(f"{file.title} cannot be read. {error}") from error
        yield replace(source, given=file.settings)


@contextmanager
def _opened(reader: Reader, file: File, expected: Expected) -> Iterator[Source]:
    paths = [found for path in file.paths for found in _files(reader, path)]
    kind, *others = sorted({format_of(path) or "csv" for path in paths})
    if others or (len(paths) > 1 and kind in ("arff", "workbook")):
        raise SqlmineError(
            f"{file.title} names {' and '.join([kind, *others])} files, which cannot be read as one table. "
            "Name one file, or several that are all CSV, all Parquet or all JSON."
        )
    if kind in _TYPED_FORMATS:
        relation = scan(reader, f"read_{kind}", _TYPED_FORMATS[kind], paths, file.pattern)
        yield Source(relation, file.title, reader.describe(relation), rescannable=kind == "parquet")
    elif kind == "arff":
        with open_arff(reader, replace(file, path=paths[0]), file.title) as source:
            yield source
    elif kind == "workbook":
        with open_workbook(reader, replace(file, path=paths[0]), expected) as text:
            yield _typed(reader, text, file, expected, None)
    else:
        with open_delimited(reader, file, paths, expected) as (text, delimiter):
            source = _typed(reader, text, file, expected, delimiter)
            yield source if file.pattern else _plainest(reader, source, paths)


def _files(reader: Reader, path: str) -> list[str]:
    if any(glob.glob(f"{glob.escape(path)}/{name}") for name in _TABLE_LOGS):  # noqa: PTH207
        raise SqlmineError(
            f'"{path}" is a Delta, Hudi or Iceberg table, whose files may hold deleted rows. Pass a SELECT.'
        )
    # DuckDB is asked in any case, since the connection's settings say where it may read and where it looks.
    exists = os.path.exists(path)  # noqa: PTH110
    found = reader.records("SELECT file FROM GLOB(?) ORDER BY file ASC", glob.escape(path) if exists else path)
    if files := local_files(path) if exists else [name for (name,) in found]:
        return files
    raise SqlmineError(
        f'The folder "{path}" has no CSV, Parquet or JSON file.' if exists else f'There is no file "{path}".'
    )


def _typed(reader: Reader, text: Source, file: File, expected: Expected, delimiter: str | None) -> Source:
    source = cells.typed(reader, text, file, expected, delimiter)
    if file.header is False and source.notation:
        names = [column.name for column in text.columns if re.fullmatch(r"column\d+", column.name)]
        widths = (len(names), len(names) - 1) if names[-1] == expected.target else (len(names),)
        source = replace(source, notation=replace(source.notation, widths=widths))
    if expected.target:  # training reports its notices itself
        return replace(source, uploaded=text.uploaded, notices=(*text.notices, *source.notices))
    for notice in text.notices:
        log.warning(notice)
    return replace(source, uploaded=text.uploaded)


def _plainest(reader: Reader, source: Source, paths: Sequence[str]) -> Source:
    """A textbook's tidy file is read in place, by the shortest call that gives the same rows."""
    has_dates = any(not column.kind.is_number and column.kind != Kind.TEXT for column in source.columns)
    path = Path(paths[0])
    if has_dates or source.uploaded or len(paths) > 1 or not path.is_file() or path.stat().st_size > _TEXTBOOK_BYTES:
        return source
    rows = reader.fetch(f"FROM {source.relation.name}")
    with duckdb.connect() as trial:  # a failure on the user's connection would end their transaction
        for options in ("", ", all_varchar = true", ", auto_type_candidates = ['BIGINT', 'DOUBLE']"):
            call = f"read_csv({cells.literal(glob.escape(paths[0]))}{options})"
            with suppress(duckdb.Error):
                if trial.sql(f"FROM {call}").to_arrow_table().equals(rows):
                    return replace(source, relation=exp.Var(this=call), rescannable=True)
    return source
