"""Dialects in which a model only scores. Tests run SQLite's; the others are generated but never run."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlmine.query.dialects.base import DECIMAL_RANGE, SIGNED_TYPES, Constant, Dialect, Limits, item_type

# DATETIME would drop the fraction of a second.
_SQLITE_MOMENT = "STRFTIME('%Y-%m-%d %H:%M:%f', {0})"

_TRINO_MOMENT = "REGEXP_REPLACE(CAST({0} AS VARCHAR), '([0-9])T([0-9])', '$1 $2')"
_WHOLE_TYPES = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", *SIGNED_TYPES]
# SQLite and Trino take 127.
_MOST_ARGUMENTS = 100
_SHORT_CASE = 4


class _FewArguments(Dialect):
    def spell(self, idiom: str, *operands: str) -> str:
        if idiom in ("greatest", "least") and len(operands) > _MOST_ARGUMENTS:
            return self.spell(idiom, self.spell(idiom, *operands[:_MOST_ARGUMENTS]), *operands[_MOST_ARGUMENTS:])
        return super().spell(idiom, *operands)


class SQLiteDialect(_FewArguments):
    """Needs SQLite 3.35 or later, built with its mathematical functions."""

    name = "sqlite"
    number_range = (-(2**63), 2**63)
    divides_as_double = True
    # Before 3.46 the parser's stack holds 100 symbols, and each CASE inside another takes six.
    limits = Limits(statement_bytes=1_000_000_000, columns=2_000, nesting=6)
    types: ClassVar[dict[str, str]] = (
        dict.fromkeys([*_WHOLE_TYPES, "BOOLEAN"], "INTEGER")
        | dict.fromkeys(["FLOAT", "DOUBLE"], "REAL")
        | dict.fromkeys(["VARCHAR", "DATE", "UUID"], "TEXT")
    )
    words: ClassVar[dict[str, str]] = {"GREATEST": "MAX", "LEAST": "MIN"}
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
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
        "greatest": "MAX({all})",
        "least": "MIN({all})",
    }

    def type_name(self, type_name: str) -> str:
        if type_name.startswith("DECIMAL"):
            return "INTEGER" if type_name.endswith(",0)") else "REAL"
        return super().type_name(type_name)

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        names = ", ".join(f"column{at} AS {self.column_name(name)}" for at, name in enumerate(types, 1))
        return f"SELECT {names} FROM (VALUES\n  {self.tuples(types, rows)}\n)"


class BigQueryDialect(Dialect):
    name = "bigquery"
    number_range = (1 - 2**128, 2**128)
    divides_as_double = True
    words: ClassVar[dict[str, str]] = {"AS MATERIALIZED": "AS", "INTEGER": "INT64"}
    limits = Limits(statement_bytes=1_000_000, view_bytes=256_000, columns=10_000)
    is_warehouse = True
    types: ClassVar[dict[str, str]] = (
        dict.fromkeys(_WHOLE_TYPES, "INT64")
        | dict.fromkeys(["UBIGINT", "HUGEINT", "UHUGEINT"], "BIGNUMERIC")
        | dict.fromkeys(["FLOAT", "DOUBLE"], "FLOAT64")
        | {"VARCHAR": "STRING", "UUID": "STRING", "BOOLEAN": "BOOL"}
    )
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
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
        "pi": "ACOS(-1)",
        "trim": "TRIM({0}, ' ')",
        "bucket": "(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT({all}))) << 16)",
    }

    def type_name(self, type_name: str) -> str:
        return "BIGNUMERIC" if type_name.startswith("DECIMAL") else super().type_name(type_name)

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        shape = ", ".join(f"{self.column_name(name)} {self.type_name(kind)}" for name, kind in types.items())
        return f"SELECT * FROM UNNEST(ARRAY<STRUCT<{shape}>>[\n  {self.tuples(types, rows)}\n])"


class SnowflakeDialect(Dialect):
    name = "snowflake"
    number_range = DECIMAL_RANGE
    limits = Limits(statement_bytes=1_000_000)
    is_warehouse = True
    types: ClassVar[dict[str, str]] = SIGNED_TYPES | {"UUID": "VARCHAR"}
    words: ClassVar[dict[str, str]] = {"AS MATERIALIZED": "AS"}
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "bytewise": "COLLATE({0}, '')",
        "to_double": "CAST({0} AS DOUBLE)",
        "from_boolean": "CAST(CAST({0} AS INTEGER) AS DOUBLE)",
        "to_timestamp": "CAST({0} AS TIMESTAMP_NTZ)",
        "parse_timestamp": "TRY_CAST({0} AS TIMESTAMP_NTZ)",
        "to_time": "TRY_CAST(CAST({0} AS VARCHAR) AS TIME)",
        "utc": "CAST(CONVERT_TIMEZONE('UTC', CAST({0} AS TIMESTAMP_TZ)) AS TIMESTAMP_NTZ)",
        "weekday": "DAYOFWEEKISO({0})",
        "matches": "(REGEXP_INSTR({0}, {1}) > 0)",
        "fail": "CAST({0} AS INTEGER)",
        "both_bits": "BITAND({0}, {1})",
        "row_number": "ROW_NUMBER() OVER (ORDER BY SEQ8())",
        "bucket": "(HASH({all}) * 65536)",
    }

    def folded(self, name: str) -> str:
        """Snowflake stores a name in upper case, unless it was created in quotes."""
        return name.upper() if re.fullmatch("[A-Za-z_][A-Za-z0-9_$]*", name) else name

    def double(self, value: float) -> str:
        return super().double(value) + "::DOUBLE"


class TrinoDialect(_FewArguments):
    name = "trino"
    number_range = DECIMAL_RANGE
    # Each expression becomes a Java method of at most 64 kB.
    limits = Limits(statement_bytes=1_000_000, stages=150, joined_features=100, nesting=20, nodes=500)
    is_warehouse = True
    types: ClassVar[dict[str, str]] = SIGNED_TYPES | {"FLOAT": "REAL"}
    words: ClassVar[dict[str, str]] = {"AS MATERIALIZED": "AS"}
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "trim": "TRIM({0}, ' ')",
        # Without a precision, a cast rounds to milliseconds. Text is read only with a space before the time.
        "to_timestamp": "TRY_CAST({0} AS TIMESTAMP(6))",
        "parse_timestamp": f"TRY_CAST({_TRINO_MOMENT} AS TIMESTAMP(6))",
        "to_time": "TRY_CAST({0} AS TIME(6))",
        "utc": f"CAST(TRY_CAST({_TRINO_MOMENT} AS TIMESTAMP(6) WITH TIME ZONE) AT TIME ZONE 'UTC' AS TIMESTAMP(6))",
        "weekday": "DAY_OF_WEEK({0})",
        "matches": "REGEXP_LIKE({0}, {1})",
        "both_bits": "BITWISE_AND({0}, {1})",
        "fail": "FAIL({0})",
        "bucket": "BITWISE_LEFT_SHIFT(FROM_BIG_ENDIAN_64(XXHASH64(TO_UTF8(ARRAY_JOIN(ARRAY[{all}], ' ')))), 16)",
    }

    def _parsed(self, data: object, type_name: str) -> str:
        """One constant, where a CASE would become code for each item."""
        text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return f"CAST(JSON {self.string(text)} AS {type_name})"

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        """VALUES takes seconds to plan for each thousand rows, and again for each use."""
        shape = f"ARRAY(ROW({', '.join(map(self.type_name, types.values()))}))"
        return f"SELECT * FROM UNNEST({self._parsed(rows, shape)}) AS given({', '.join(map(self.column_name, types))})"

    def lookup(self, values: Sequence[Constant], index: str) -> str:
        if len(values) <= _SHORT_CASE:
            return super().lookup(values, index)
        return f"ELEMENT_AT({self._parsed(list(values), f'ARRAY({item_type(values)})')}, {index})"

    def position(self, values: Sequence[Constant], value: str) -> str:
        if len(values) <= _SHORT_CASE:
            return super().position(values, value)
        if item_type(values) != "VARCHAR":
            return f"NULLIF(ARRAY_POSITION({self._parsed(values, 'ARRAY(DOUBLE)')}, {value}), 0)"
        places = {level: at for at, level in enumerate(values, 1)}
        return f"ELEMENT_AT({self._parsed(places, 'MAP(VARCHAR, INTEGER)')}, {value})"

    def place(self, constants: Sequence[str], value: str) -> str:
        if len(constants) <= _SHORT_CASE:
            return super().place(constants, value)
        starts = range(0, len(constants), _MOST_ARGUMENTS)
        items = " || ".join(self.array(constants[at : at + _MOST_ARGUMENTS]) for at in starts)
        return f"NULLIF(ARRAY_POSITION({items}, {value}), 0)"
