"""A DuckDB connection as the reader of files and frames, which it is for every engine."""

from __future__ import annotations

import re
import secrets
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp

from sqlmine.errors import ConflictError, EngineError, own_message
from sqlmine.query.engine import BATCH_ROWS, Column
from sqlmine.query.kinds import Kind
from sqlmine.sources.tables import arrow_table

_WITHOUT_ARROW_TYPE = re.compile(r"\b(UHUGEINT|TIME WITH TIME ZONE|BIT|BIGNUM|VARINT|VARIANT|GEOMETRY)\b")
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
TYPE_PATTERNS[Kind.VECTOR] = rf'({TYPE_PATTERNS[Kind.INTEGER]}|{TYPE_PATTERNS[Kind.FLOAT]}|"NULL")\[\d*\]'
TYPE_PATTERNS[Kind.LIST] = rf"({TYPE_PATTERNS[Kind.TEXT]})\[\d*\]"
TYPE_PATTERNS |= {Kind.STRUCT: r"(?s:STRUCT\(.*\))", Kind.JSON: "JSON"}
_QUOTED_NAME = r'"(?:[^"]|"")*"'


class Reader:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.connection = connection

    def execute(self, sql: str) -> None:
        self.records(sql)

    def records(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with translated_errors():
            return self.connection.execute(sql, parameters or None).fetchall()

    def fetch(self, sql: str) -> pa.Table:
        with translated_errors():
            result = self.connection.sql(sql)
            return pa.table({}) if result is None else result.to_arrow_table()

    def fetch_summary(self, sql: str) -> pa.Table:
        """`fetch` plans its query twice, which on a small table is most of the time. This way copies the result."""
        warnings.filterwarnings("ignore", "Arrow output on a DB-API result", module=__name__)
        with translated_errors():
            return self.connection.execute(sql).to_arrow_table()

    @contextmanager
    def stream(self, sql: str) -> Iterator[pa.RecordBatchReader]:
        with translated_errors():
            reader = self.connection.sql(sql).to_arrow_reader(BATCH_ROWS)
            try:
                yield reader
            except (OSError, pa.ArrowException) as error:  # a failure midway comes through Arrow
                raise EngineError(own_message(str(error)) or str(error).splitlines()[0]) from error
            finally:
                reader.close()

    def describe(self, relation: exp.Expr) -> tuple[Column, ...]:
        return columns_of(self.records(f"DESCRIBE SELECT * FROM (SELECT * FROM {relation.sql('duckdb')})"))

    @contextmanager
    def registered(self, frame: object) -> Iterator[exp.Table]:
        name = f"sqlmine_frame_{secrets.token_hex(4)}"
        if isinstance(frame, duckdb.DuckDBPyRelation):
            try:
                self.connection.register(name, frame)
            except duckdb.Error:  # it belongs to another connection
                self.connection.register(name, frame.to_arrow_table())
        else:
            with translated_errors():
                self.connection.register(name, arrow_table(frame))
        try:
            yield exp.table_(name)
        finally:
            with suppress(duckdb.Error):
                self.connection.unregister(name)

    def fetches_as_text(self, column: Column) -> bool:
        return column.kind != Kind.TEXT and bool(_WITHOUT_ARROW_TYPE.search(column.type))


def columns_of(described: Sequence[Sequence[str]]) -> tuple[Column, ...]:
    """From the rows that DESCRIBE gives."""
    return tuple(_column(name, type_name) for name, type_name, *_ in described)


def _column(name: str, type_name: str) -> Column:
    kinds = (kind for kind, pattern in TYPE_PATTERNS.items() if re.fullmatch(pattern, type_name))
    kind = next(kinds, Kind.OTHER)
    return Column(name, kind, type_name, fields=tuple(_fields(type_name)) if kind == Kind.STRUCT else ())


def _fields(struct: str) -> Iterator[Column]:
    depth, start = 0, len("STRUCT(")
    for mark in re.finditer(rf"{_QUOTED_NAME}|'[^']*'|[(),]", struct):
        if depth == 1 and mark[0] in ",)":
            if field := re.fullmatch(rf"\s*({_QUOTED_NAME}|\S+) (.+)", struct[start : mark.start()], re.DOTALL):
                yield _column(field[1][1:-1].replace('""', '"') if field[1][0] == '"' else field[1], field[2])
            start = mark.end()
        depth += (mark[0] == "(") - (mark[0] == ")")


@contextmanager
def translated_errors() -> Iterator[None]:
    """DuckDB's errors as sqlmine's, with the remedy where there is one."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        text = str(error)
        if "KeyboardInterrupt" in text:  # it struck inside a Python function
            raise KeyboardInterrupt from None
        if locked := re.search(r'Could not set lock on file (".*?")(?:.*(PID \d+))?', text):
            raise EngineError(
                f"{locked[1]} is open in another process ({locked[2] or 'unknown'}). Close it there first."
            ) from error
        if "max_temp_directory_size" in text:
            raise EngineError(
                "DuckDB's memory and temp directory are full. "
                "Raise memory_limit or max_temp_directory_size, or free some disk."
            ) from error
        if re.search(r"Table with name \W?sqlmine_rows_[0-9a-f]{12}\W? does not exist", text):
            raise EngineError(
                "This version of the model has been dropped, or is in another database. "
                "Get it again with db.model(name), or USE its database."
            ) from error
        if own := own_message(text.partition("\nLINE ")[0]):
            raise EngineError(own) from error
        message = " ".join(re.split(r"\n\n|\nLINE ", text)[0].split("\n")[:2])
        raise (ConflictError if "conflict" in text.lower() else EngineError)(message) from error
    except RuntimeError as error:
        if "interrupted" in str(error).lower():
            raise KeyboardInterrupt from None
        raise
