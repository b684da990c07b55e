"""Telling table names, queries and frames apart, on any engine."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.query.engine import Column, Expected, Source
from sqlmine.query.kinds import Kind

_QUERY = re.compile(r"(\s|--[^\n]*\n|/\*.*?\*/)*+(\(|(SELECT|WITH|FROM|VALUES|PIVOT|UNPIVOT)[\s(*])", re.I | re.S)


_FILE = re.compile(r"\.(csv|tsv|txt|parquet|xls[xm]?|ods|arff)(\.gz|\.zst)?$", re.IGNORECASE)


def is_query(text: str) -> bool:
    return bool(_QUERY.match(text))


def subquery(query: str, dialect: str) -> exp.Expr:
    """The user's SELECT, exactly as written, in a form that fits after FROM."""
    try:
        tokens = sqlglot.tokenize(query, read=dialect)
    except SqlglotError as error:
        raise SqlmineError(f"The query cannot be read: {error}") from error
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens or any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise SqlmineError("A source must be a single SELECT.")
    return exp.Var(this=f"({query[: tokens[-1].end + 1].strip()}) AS source")


def is_file(text: str) -> bool:
    if is_query(text):
        return bool(_FILE.search(text)) and os.path.exists(text)  # noqa: PTH110 (a long query is no path)
    return bool(_FILE.search(text)) or "/" in text


def is_local(source: object, tables: Collection[str]) -> bool:
    """Whether the rows are in a file or a frame on this machine."""
    return not isinstance(source, str) or (source not in tables and is_file(source))


def unknown_table(name: str, visible: Collection[str]) -> SqlmineError:
    own = sorted(known for known in visible if not known.startswith("sqlmine_"))
    return SqlmineError(f'There is no table or view "{name}".{did_you_mean(name, own)}')


@contextmanager
def local_rows(source: object, expected: Expected | None) -> Iterator[tuple[Source, pa.RecordBatchReader]]:
    """A file's or a frame's rows, read by DuckDB, for another engine to take."""
    from sqlmine.backends.duckdb.connection import DuckDBEngine

    with closing(DuckDBEngine.open(None, read_only=False)) as reader, reader.open_source(source, expected) as local:
        columns = ", ".join(
            f"CAST({name} AS VARCHAR) AS {name}" if column.kind == Kind.TEXT or reader.fetches_as_text(column) else name
            for column in local.columns
            for name in [exp.to_identifier(column.name, quoted=True).sql("duckdb")]
        )
        with reader.stream(f"SELECT {columns} FROM {local.relation.sql('duckdb')}") as rows:
            yield local, rows


def as_uploaded(uploaded: Sequence[Column], local: Source) -> tuple[Column, ...]:
    """The `local` columns, with the names and types that the engine gave them."""
    return tuple(
        replace(own, name=column.name, kind=column.kind, type=column.type)
        for column, own in zip(uploaded, local.columns, strict=True)
    )


def _is_pandas(frame: Any) -> bool:
    return type(frame).__module__.startswith("pandas") and hasattr(frame, "columns")


def declared_categories(frame: Any) -> set[str]:
    return {str(name) for name, kind in frame.dtypes.items() if kind == "category"} if _is_pandas(frame) else set()


def _from_pandas(frame: Any) -> pa.Table:
    """Intervals, as `pandas.cut` makes, and periods become their text. DuckDB has no type for them."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    for at, field in enumerate(table.schema):
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if getattr(kind, "extension_name", None) in ("pandas.interval", "pandas.period"):
            # Converting the values directly would spell (0, 10] as (0.0, 10.0] wherever one is missing.
            texts = frame.iloc[:, at].astype("category").cat.rename_categories(str)
            table = table.set_column(at, field.name, pa.array(texts).cast(pa.string()))
    return table


def arrow_table(frame: Any) -> pa.Table:
    """An Arrow, pandas or Polars table as Arrow."""
    try:
        if _is_pandas(frame):
            return _from_pandas(frame)
        if hasattr(frame, "__arrow_c_stream__"):
            return pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        raise SqlmineError(f"The table cannot be read: {'; '.join(map(str, error.args))}") from error
    raise SqlmineError(
        "A source is a table name, a SELECT, a file's path, or an Arrow, pandas or Polars table, "
        f"not {type(frame).__name__}."
    )
