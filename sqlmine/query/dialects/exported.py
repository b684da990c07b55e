"""Dialects in which a model only scores. Tests run SQLite's; the others are generated but never run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlmine.query.dialects.base import Constant, Dialect

# DATETIME would drop the fraction of a second.
_SQLITE_MOMENT = "STRFTIME('%Y-%m-%d %H:%M:%f', {0})"


class SQLiteDialect(Dialect):
    """Needs SQLite 3.35 or later, built with its mathematical functions."""

    name = "sqlite"
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "text": "CAST({0} AS TEXT)",
        "bytewise": "({0} COLLATE BINARY)",
        "to_double": "CAST({0} AS REAL)",
        "parse_double": "CASE WHEN CAST({0} AS REAL) = {0} OR {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END",
        "from_boolean": "CAST({0} AS REAL)",
        "boolean_text": "CASE WHEN {0} THEN 'true' WHEN NOT {0} THEN 'false' END",
        "to_timestamp": _SQLITE_MOMENT,
        "parse_timestamp": _SQLITE_MOMENT,
        "to_time": "STRFTIME('%H:%M:%f', {0})",
        "utc": _SQLITE_MOMENT,
        "year": "STRFTIME('%Y', {0})",
        "month": "STRFTIME('%m', {0})",
        "day": "STRFTIME('%d', {0})",
        "weekday": "(STRFTIME('%w', {0}) + 6) % 7 + 1",
        "hour": "STRFTIME('%H', {0})",
        "minute": "STRFTIME('%M', {0})",
        "has_offset": "({0} GLOB '*:*[Z+-]*')",
        "has_zone": "({0} GLOB '*:*[Z+-]*')",
        "has_non_digit": "({0} GLOB '*[^0-9]*')",
        "no_numeral": "({0} GLOB '*[^0-9eE+. -]*')",
        # A bad path is the only error that a plain query can raise. Its message quotes the text.
        "fail": "JSON_EXTRACT('0', {0})",
        "concat": "({0} || {1})",
        "fence": "LIMIT -1 OFFSET 0",
    }

    def spell(self, idiom: str, *operands: str) -> str:
        if idiom not in ("greatest", "least"):
            return super().spell(idiom, *operands)
        if len(operands) > 100:  # a function takes 127 arguments
            operands = (self.spell(idiom, *operands[:100]), *operands[100:])
            return self.spell(idiom, *operands)
        return f"{'MAX' if idiom == 'greatest' else 'MIN'}({', '.join(operands)})"

    def type_name(self, type_name: str) -> str:
        return "TEXT" if type_name in ("DATE", "UUID") else super().type_name(type_name)

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        names = ", ".join(f"column{at} AS {self.column_name(name)}" for at, name in enumerate(types, 1))
        return f"SELECT {names} FROM (VALUES\n  {self.tuples(types, rows)}\n)"


class BigQueryDialect(Dialect):
    name = "bigquery"
    words: ClassVar[dict[str, str]] = {"AS MATERIALIZED": "AS", "INTEGER": "INT64"}
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "text": "CAST({0} AS STRING)",
        "boolean_text": "CAST({0} AS STRING)",
        "whole": "CAST({0} AS INT64)",
        "to_double": "CAST({0} AS FLOAT64)",
        "parse_double": "SAFE_CAST({0} AS FLOAT64)",
        "from_boolean": "CAST(CAST({0} AS INT64) AS FLOAT64)",
        "to_timestamp": "CAST({0} AS DATETIME)",
        "parse_timestamp": "SAFE_CAST({0} AS DATETIME)",
        "to_time": "SAFE_CAST({0} AS TIME)",
        "utc": "DATETIME(SAFE_CAST({0} AS TIMESTAMP), 'UTC')",
        "weekday": "MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1",
        "matches": "REGEXP_CONTAINS({0}, {1})",
        "fail": "ERROR({0})",
    }

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        shape = ", ".join(f"{self.column_name(name)} {self.type_name(kind)}" for name, kind in types.items())
        return f"SELECT * FROM UNNEST(ARRAY<STRUCT<{shape}>>[\n  {self.tuples(types, rows)}\n])"


class SnowflakeDialect(Dialect):
    name = "snowflake"
    words: ClassVar[dict[str, str]] = {"AS MATERIALIZED": "AS"}
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "bytewise": "COLLATE({0}, '')",
        "to_double": "CAST({0} AS DOUBLE)",
        "from_boolean": "CAST(CAST({0} AS INTEGER) AS DOUBLE)",
        "to_timestamp": "CAST({0} AS TIMESTAMP_NTZ)",
        "parse_timestamp": "TRY_CAST({0} AS TIMESTAMP_NTZ)",
        "to_time": "TRY_CAST(CAST({0} AS VARCHAR) AS TIME)",
        "utc": "CONVERT_TIMEZONE('UTC', CAST({0} AS TIMESTAMP_TZ))",
        "weekday": "DAYOFWEEKISO({0})",
        "matches": "(REGEXP_INSTR({0}, {1}) > 0)",
        "fail": "CAST({0} AS INTEGER)",
        "both_bits": "BITAND({0}, {1})",
        "row_number": "ROW_NUMBER() OVER (ORDER BY SEQ8())",
    }

    def double(self, value: float) -> str:
        return super().double(value) + "::DOUBLE"


class TrinoDialect(Dialect):
    name = "trino"
    words: ClassVar[dict[str, str]] = {"AS MATERIALIZED": "AS"}
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "utc": "(TRY_CAST({0} AS TIMESTAMP WITH TIME ZONE) AT TIME ZONE 'UTC')",
        "weekday": "DAY_OF_WEEK({0})",
        "matches": "REGEXP_LIKE({0}, {1})",
        "both_bits": "BITWISE_AND({0}, {1})",
        "fail": "FAIL({0})",
    }
