"""Chooses how a source is read: as a table, a query, a file or a frame."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp

from sqlmine.query.dialects.base import SIGNED_TYPES
from sqlmine.query.engine import Column, Engine, Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.sources.cells import quoted
from sqlmine.sources.files import File
from sqlmine.sources.reader import Reader
from sqlmine.sources.reading import open_file
from sqlmine.sources.tables import declared_categories, is_file, is_query, subquery

Upload = Callable[[Source, pa.RecordBatchReader], AbstractContextManager[exp.Table]]


@contextmanager
def open_source(engine: Engine, source: object, expected: Expected | None = None) -> Iterator[Source]:
    """A table's name wins over a file or a query that is spelled like it."""
    visible = engine.visible_tables() if isinstance(source, str) else set()
    if not isinstance(source, str) or (source.lower() not in map(str.lower, visible) and is_file(source)):
        with engine.open_local(source, expected or Expected()) as local:
            yield local
    elif source not in visible and is_query(source):
        relation = subquery(source, engine.dialect.name)
        yield Source(relation, "The query", engine.describe(relation), given=source)
    else:
        yield engine.open_table(source, visible)


@contextmanager
def open_local(reader: Reader, source: object, expected: Expected) -> Iterator[Source]:
    """A file or a frame."""
    paths: Any = source
    if all(isinstance(path, str | os.PathLike) for path in (paths if isinstance(paths, list | tuple) else [paths])):
        with open_file(reader, source if isinstance(source, File) else File(paths), expected) as file:
            yield file
        return
    with reader.registered(source) as name:
        declared = declared_categories(source)
        columns = tuple(replace(column, categorical=column.name in declared) for column in reader.describe(name))
        yield Source(name, "The table", columns, rescannable=not isinstance(source, duckdb.DuckDBPyRelation))


@contextmanager
def open_uploaded(engine: Engine, source: object, expected: Expected, upload: Upload) -> Iterator[Source]:
    """A file or a frame, which DuckDB reads and `upload` copies into another engine."""
    with (
        duckdb.connect().execute("SET enable_progress_bar = false") as connection,
        open_local(reader := Reader(connection), source, expected) as local,
    ):
        selected = ", ".join(_for_upload(reader, column) for column in local.columns)
        query = f"SELECT {selected} FROM {local.relation.sql('duckdb')}"
        with reader.stream(query) as rows, upload(local, rows) as table:
            columns = tuple(
                replace(own, name=column.name, kind=column.kind, type=column.type, fields=column.fields)
                for column, own in zip(engine.describe(table), local.columns, strict=True)
            )
            yield replace(local, relation=table, columns=columns, rescannable=True, uploaded=True)


def _for_upload(reader: Reader, column: Column) -> str:
    """The column in a type that every engine has."""
    name = quoted(column.name)
    if column.kind == Kind.TEXT or reader.fetches_as_text(column):
        return f"CAST({name} AS VARCHAR) AS {name}"
    if column.kind not in (Kind.LIST, Kind.VECTOR):
        return name
    item = "VARCHAR" if column.kind == Kind.LIST else column.item_type
    return f"CAST({name} AS {SIGNED_TYPES.get(item, item)}[]) AS {name}"
