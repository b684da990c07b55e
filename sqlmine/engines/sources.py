"""Telling table names, queries and frames apart, on any engine."""

from __future__ import annotations

import re
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from sqlmine.errors import SqlmineError

_QUERY = re.compile(r"(\s|--[^\n]*\n|/\*.*?\*/)*+(\(|(SELECT|WITH|FROM|VALUES|PIVOT|UNPIVOT)[\s(*])", re.I | re.S)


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


def parse_table(name: str, dialect: str) -> exp.Table:
    """`schema.table`, with or without quotes. Anything else is taken whole as one name."""
    if not isinstance(name, str) or not name.strip():
        raise SqlmineError(f"A table is named by text, not by {name!r}.")
    part = r'(?:[^\s."`]+|"(?:[^"]|"")+"|`(?:[^`]|``)+`)'
    if not re.fullmatch(rf"{part}(\.{part}){{0,2}}", name):
        return exp.table_(name, quoted=True)

    def unquoted(word: str) -> str:
        if word[0] in '"`':
            return word[1:-1].replace(word[0] * 2, word[0])
        return word.lower() if dialect == "postgres" else word

    table, *containers = reversed([unquoted(word) for word in re.findall(part, name)])
    schema, catalog = [*containers, "", ""][:2]
    return exp.table_(table, db=schema or None, catalog=catalog or None, quoted=True)


def arrow_table(frame: Any) -> pa.Table:
    """An Arrow, pandas or Polars table as Arrow."""
    try:
        if type(frame).__module__.startswith("pandas") and hasattr(frame, "columns"):
            return pa.Table.from_pandas(frame, preserve_index=False)
        if hasattr(frame, "__arrow_c_stream__"):
            return pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        raise SqlmineError(f"The table cannot be read: {'; '.join(map(str, error.args))}") from error
    raise SqlmineError(
        "A source is a table name, a SELECT, a CSV or Parquet path, or an Arrow, pandas or Polars table, "
        f"not {type(frame).__name__}."
    )
