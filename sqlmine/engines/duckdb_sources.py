"""Tables, queries, files and frames as things that DuckDB can select from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa
from sqlglot import exp

from sqlmine.engines.base import Column, Source
from sqlmine.engines.files import FileOptions
from sqlmine.engines.kinds import Kind
from sqlmine.engines.sources import arrow_table, is_file, is_query, subquery, unknown_table
from sqlmine.errors import EngineError, SqlmineError

if TYPE_CHECKING:
    from sqlmine.engines.duckdb import DuckDBEngine

# The stored macros match typeof() against these too.
TYPE_PATTERNS = {
    Kind.INTEGER: r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)",
    Kind.FLOAT: r"FLOAT|DOUBLE|DECIMAL\(\d+,[1-9]\d*\)",
    Kind.TEXT: r"VARCHAR|UUID|(?s:ENUM\(.*\))",
    Kind.BOOLEAN: r"BOOLEAN",
    Kind.DATE: r"DATE",
    Kind.TIMESTAMP: r"TIMESTAMP(_[A-Z]+)?",
    Kind.INSTANT: r"TIMESTAMP WITH TIME ZONE",
    Kind.TIME: r"TIME(_NS)?",
}


@contextmanager
def open_source(engine: DuckDBEngine, source: object, options: FileOptions) -> Iterator[Source]:
    if isinstance(source, os.PathLike):
        yield _file(engine, os.fspath(source), options)
    elif not isinstance(source, str):
        with _registered(engine, source) as name:
            frame = _described(engine, exp.table_(name), "The table")
            yield replace(frame, rescannable=not isinstance(source, duckdb.DuckDBPyRelation))
    elif source in engine.visible_tables():
        yield _table(engine, source)
    elif is_file(source):
        yield _file(engine, source, options)
    elif is_query(source):
        yield replace(_described(engine, subquery(source, "duckdb"), "The query"), given=source)
    else:
        yield _table(engine, source)


def columns_of(described: Sequence[Sequence[str]]) -> tuple[Column, ...]:
    """From the rows that DESCRIBE gives."""
    return tuple(Column(name, _kind(type_name), type_name) for name, type_name, *_ in described)


def _kind(type_name: str) -> Kind:
    kinds = (kind for kind, pattern in TYPE_PATTERNS.items() if re.fullmatch(pattern, type_name))
    return next(kinds, Kind.OTHER)


def _described(engine: DuckDBEngine, relation: exp.Expr, title: str) -> Source:
    return Source(relation, title, engine.describe(relation))


def _table(engine: DuckDBEngine, name: str) -> Source:
    table = engine.table_named(name)
    visible = engine.visible_tables()
    # Checked first, because a failed statement would abort the caller's transaction.
    if not table.db and table.name.lower() not in {known.lower() for known in visible}:
        raise unknown_table(name, visible)
    described = engine.records(f"DESCRIBE {table.sql('duckdb')}")
    columns = columns_of(described)
    keys = [column for column, _, _, key, *_ in described if key == "PRI"]
    unique = [column for column, _, _, key, *_ in described if key == "UNI"]
    stored = engine.records("SELECT 1 FROM duckdb_tables() WHERE LOWER(table_name) = LOWER(?)", table.name)
    return Source(table, f'Table "{name}"', columns, frozenset(keys + unique), rescannable=bool(stored), given=name)


def _file(engine: DuckDBEngine, path: str, options: FileOptions) -> Source:
    from sqlmine.engines.duckdb_files import file_relation

    path = os.path.expanduser(path)  # noqa: PTH111 (Path would rewrite URLs)
    try:
        relation, rescannable = file_relation(engine, path, options)
        given = path if "://" in path else str(Path(path).absolute())
        return replace(_described(engine, relation, f'File "{path}"'), rescannable=rescannable, given=given)
    except EngineError as error:
        if "No files found" in str(error):
            raise SqlmineError(f'There is no file "{path}".') from error
        raise


@contextmanager
def _registered(engine: DuckDBEngine, frame: object) -> Iterator[str]:
    name = engine.upload_name()
    if isinstance(frame, duckdb.DuckDBPyRelation):
        try:
            engine.connection.register(name, frame)
        except duckdb.Error:  # it belongs to another connection
            engine.connection.register(name, frame.to_arrow_table())
    else:
        table: pa.Table = arrow_table(frame)
        engine.connection.register(name, table)
    try:
        yield name
    finally:
        with suppress(duckdb.Error):
            engine.connection.unregister(name)
