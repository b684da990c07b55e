"""Tables, queries, files and frames as things that DuckDB can select from."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import duckdb
from sqlglot import exp

from sqlmine.query.engine import Column, Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.sources.files import File
from sqlmine.sources.reading import open_file
from sqlmine.sources.tables import declared_categories, is_local, is_query, subquery, unknown_table

if TYPE_CHECKING:
    from sqlmine.backends.duckdb.connection import DuckDBEngine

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
def open_source(engine: DuckDBEngine, source: object, expected: Expected) -> Iterator[Source]:
    visible = engine.visible_tables() if isinstance(source, str) else set()
    if isinstance(source, os.PathLike) or (isinstance(source, str) and is_local(source, visible)):
        with open_file(engine, source if isinstance(source, File) else File(source), expected) as file:
            yield file
    elif not isinstance(source, str):
        with engine.registered(source) as name:
            declared = declared_categories(source)
            columns = tuple(replace(column, categorical=column.name in declared) for column in engine.describe(name))
            yield Source(name, "The table", columns, rescannable=not isinstance(source, duckdb.DuckDBPyRelation))
    elif is_query(source) and source not in visible:
        yield replace(_described(engine, subquery(source, "duckdb"), "The query"), given=source)
    else:
        yield _table(engine, source, visible)


def columns_of(described: Sequence[Sequence[str]]) -> tuple[Column, ...]:
    """From the rows that DESCRIBE gives."""
    return tuple(Column(name, _kind(type_name), type_name) for name, type_name, *_ in described)


def _kind(type_name: str) -> Kind:
    kinds = (kind for kind, pattern in TYPE_PATTERNS.items() if re.fullmatch(pattern, type_name))
    return next(kinds, Kind.OTHER)


def _described(engine: DuckDBEngine, relation: exp.Expr, title: str) -> Source:
    return Source(relation, title, engine.describe(relation))


def _table(engine: DuckDBEngine, name: str, visible: set[str]) -> Source:
    table = engine.table_named(name, visible)
    # Checked first, because a failed statement would abort the caller's transaction.
    if not table.db and table.name.lower() not in {known.lower() for known in visible}:
        raise unknown_table(name, visible)
    described = engine.records(f"DESCRIBE {table.sql('duckdb')}")
    columns = columns_of(described)
    keys = [column for column, _, _, key, *_ in described if key == "PRI"]
    unique = [column for column, _, _, key, *_ in described if key == "UNI"]
    stored = engine.records("SELECT 1 FROM duckdb_tables() WHERE LOWER(table_name) = LOWER(?)", table.name)
    return Source(table, f'Table "{name}"', columns, frozenset(keys + unique), rescannable=bool(stored), given=name)
