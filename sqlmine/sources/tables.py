"""Telling table names, queries and frames apart, on any engine."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.paths import format_of, local_files

_QUERY = re.compile(r"(\s|--[^\n]*\n|/\*.*?\*/)*+(\(|(SELECT|WITH|FROM|VALUES|PIVOT|UNPIVOT)[\s(*])", re.I | re.S)
_MAY_BE_A_TABLE = re.compile(r"\w+\.(data?|json|tab)", re.IGNORECASE)  # in a schema, as raw.data is


def is_query(text: str) -> bool:
    return bool(_QUERY.match(text))


def tokens_of(script: str, dialect: str) -> list[Token] | None:
    """None if it cannot be read. The engine's own message will then be the better one."""
    try:
        return sqlglot.tokenize(script, read=dialect)
    except SqlglotError:
        return None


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
    if os.path.isfile(text):  # noqa: PTH113 (a long query is no path)
        return True
    if is_query(text):
        return False
    return "/" in text or bool(format_of(text) and not _MAY_BE_A_TABLE.fullmatch(text)) or bool(local_files(text))


def unknown_table(name: str, visible: Collection[str]) -> SqlmineError:
    own = sorted(known for known in visible if not known.startswith("sqlmine_"))
    return SqlmineError(f'There is no table or view "{name}".{did_you_mean(name, own)}')


def is_pandas(frame: Any) -> bool:
    return type(frame).__module__.startswith("pandas") and hasattr(frame, "columns")


def declared_categories(frame: Any) -> set[str]:
    return {str(name) for name, kind in frame.dtypes.items() if kind == "category"} if is_pandas(frame) else set()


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
        if is_pandas(frame):
            return _from_pandas(frame)
        if hasattr(frame, "__arrow_c_stream__"):
            return pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        raise SqlmineError(f"The table cannot be read: {'; '.join(map(str, error.args))}") from error
    raise SqlmineError(
        "A source is a table name, a SELECT, a file's path, a list of paths, or an Arrow, pandas or Polars table, "
        f"not {type(frame).__name__}."
    )
