"""Spark SQL's spellings."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlmine.errors import SqlmineError
from sqlmine.query.dialects.base import (
    DECIMAL_RANGE,
    LONG,
    SIGNED_TYPES,
    Constant,
    Dialect,
    in_buckets,
    item_type,
    wrapped,
)
from sqlmine.query.dialects.words import PLAIN_CASE

_SUM_OF_PAIRS = (
    "AGGREGATE(ZIP_WITH({0}, {1}, (sqlmine_x, sqlmine_y) -> %s), 0e0, "
    "(sqlmine_sum, sqlmine_x) -> sqlmine_sum + sqlmine_x)"
)


class SparkDialect(Dialect):
    name = "spark"
    number_range = DECIMAL_RANGE
    list_type = "ARRAY<{}>"
    words: ClassVar[dict[str, str]] = {"VARCHAR": "STRING", "AS MATERIALIZED": "AS", "AS NOT MATERIALIZED": "AS"}
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "bytewise": "({0} COLLATE UTF8_BINARY)",
        "to_timestamp": "CAST({0} AS TIMESTAMP_NTZ)",
        "parse_timestamp": "TRY_CAST({0} AS TIMESTAMP_NTZ)",
        "to_time": "TRY_CAST(CONCAT('1970-01-01 ', CAST({0} AS STRING)) AS TIMESTAMP_NTZ)",
        "utc": "TIMESTAMPADD(MICROSECOND, UNIX_MICROS(TRY_CAST({0} AS TIMESTAMP)), TIMESTAMP_NTZ'1970-01-01')",
        "weekday": "EXTRACT(DOW_ISO FROM {0})",
        "matches": "({0} RLIKE {1})",
        "replace_table": "CREATE OR REPLACE TEMP VIEW {0} AS",
        "stop": "RAISE_ERROR({0})",
        "fail": "RAISE_ERROR({0})",
        "length": "ARRAY_SIZE({0})",
        "codes": "TRANSFORM({0}, one -> IF(one = FLOOR(one), STRING(FLOOR(one)), STRING(one)))",
        "json": "{0}",
        "struct_as_json": "PARSE_JSON(TO_JSON({0}))",
        "text_as_json": "COALESCE(TRY_PARSE_JSON({0}), CAST(NULLIF(TRIM({0}), '') AS VARIANT))",
        "json_member": "TRY_ELEMENT_AT(TRY_CAST({0} AS MAP<STRING, VARIANT>), {1})",
        "json_members": "EXPLODE(TRY_CAST({0} AS MAP<STRING, VARIANT>)) AS (name, member)",
        "json_text": "TO_JSON({0})",
        "json_scalar": "TRY_CAST({0} AS STRING)",
        "json_numbers": "TRY_CAST({0} AS ARRAY<DOUBLE>)",
        "json_texts": "TRY_CAST({0} AS ARRAY<STRING>)",
        "row_number": "MONOTONICALLY_INCREASING_ID()",
        "bucket": "SHIFTLEFT(XXHASH64({all}), 16)",
        "dot": _SUM_OF_PAIRS % "sqlmine_x * sqlmine_y",
        "sum_of_squares": _SUM_OF_PAIRS % "(sqlmine_x - sqlmine_y) * (sqlmine_x - sqlmine_y)",
        "sum_of_gaps": _SUM_OF_PAIRS % "ABS(sqlmine_x - sqlmine_y)",
        "scaled": "TRANSFORM({0}, sqlmine_x -> sqlmine_x * ({1}))",
        "zeros": "ARRAY_REPEAT(0e0, {0})",
        "coordinates": (
            "INLINE(TRANSFORM({0}, (sqlmine_x, sqlmine_at) -> "
            "NAMED_STRUCT('place', sqlmine_at + 1, 'coordinate', sqlmine_x)))"
        ),
        "all_within": "FORALL({0}, sqlmine_x -> COALESCE(ABS(sqlmine_x) <= {1}, FALSE))",
        "series": "EXPLODE(SEQUENCE({0}, {1}))",
        "item": "GET({0}, CAST({1} AS INT) - 1)",
        "exploded": "POSEXPLODE({0}) AS (place, item)",
        "place_of": "ARRAY_POSITION({0}, {1})",
        "listed": "ARRAY_JOIN({0}, ', ')",
        "short": "REGEXP_REPLACE(STRING(DOUBLE(FORMAT_STRING('%.3e', DOUBLE({0})))), '[.]0$', '')",
        "reason": "NAMED_STRUCT('feature', {0}, 'value', {1}, 'reason', {2}, 'weight', {3})",
        "reasons": "FILTER({0}, one -> one.reason IS NOT NULL)",
        "strongest_first": (
            "TRANSFORM(ARRAY_SORT(TRANSFORM(FILTER({0}, one -> one.reason IS NOT NULL), "
            "(one, place) -> STRUCT(-ABS(one.weight), place, one))), pair -> pair.one)"
        ),
        "gathered": "TRANSFORM(ARRAY_SORT(COLLECT_LIST(NAMED_STRUCT('place', {1}, 'one', {0}))), pair -> pair.one)",
        "words": f"REGEXP_EXTRACT_ALL(LOWER(TRANSLATE({{0}} COLLATE UTF8_BINARY, {PLAIN_CASE})),\n  {{1}}, 0)",
        "members": "ARRAY_DISTINCT(TRANSFORM(ARRAY_COMPACT({0}), term -> term COLLATE UTF8_BINARY))",
        "unnested": "EXPLODE({0})",
        "total": "AGGREGATE({0}, 0D, (so_far, part) -> so_far + COALESCE(part, 0D))",
        "squared_counts": (
            "AGGREGATE(ARRAY_DISTINCT({0}), 0D, (so_far, code) -> "
            "so_far + COALESCE(POWER(SIZE(FILTER({0}, other -> other = code)) * GET({1}, code - 1), 2), 0D))"
        ),
        "strongest": (
            "ARRAY_JOIN(TRANSFORM(SLICE(ARRAY_SORT(ARRAY_DISTINCT(FILTER(ZIP_WITH({0}, {1}, (term, pull) -> "
            "NAMED_STRUCT('place', -pull, 'term', term)), pair -> pair.place < 0))), 1, {2}), pair -> pair.term), ', ')"
        ),
        "collected": "TRANSFORM(ARRAY_SORT(COLLECT_LIST(NAMED_STRUCT('place', {1}, 'one', {0}))), pair -> pair.one)",
        "struct": "NAMED_STRUCT({all})",
        "pair": "{0}, {1}",
        "field": "{0}[{1}]",
        "each": "TRANSFORM({0}, {1} -> {2})",
    }
    idioms["gathered_array"] = idioms["gathered"]
    types: ClassVar[dict[str, str]] = SIGNED_TYPES | dict.fromkeys(["VARCHAR", "UUID", "TIME"], "STRING")
    types |= {"TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMPTZ": "TIMESTAMP"}

    def spell(self, idiom: str, *operands: str) -> str:
        if idiom == "hash":  # XXHASH64 skips NULLs, so each value is followed by whether it is one
            return f"SHIFTRIGHTUNSIGNED(XXHASH64({wrapped([f'{value}, ISNULL({value})' for value in operands])}), 4)"
        return super().spell(idiom, *operands)

    def identifier(self, name: str) -> str:
        if "${" in name:
            raise SqlmineError(f"spark cannot name the column {name!r}, as it would expand the variable in it.")
        return super().identifier(name)

    def string(self, value: str) -> str:
        """Spark expands ${...} even inside a literal, but not once the dollar is escaped."""
        return super().string(value).replace("${", "\\u0024{")

    def array(self, items: Sequence[str]) -> str:
        return f"ARRAY({wrapped(items)})"

    def constant_list(self, values: Sequence[Constant]) -> str:
        kind = self.type_name(item_type(values))
        if len(values) > LONG:
            return f"FROM_JSON({self.string(json.dumps(list(values), ensure_ascii=False))}, 'ARRAY<{kind}>')"
        return self.array([f"CAST(NULL AS {kind})" if value is None else self.constant(value) for value in values])

    def vector(self, values: Sequence[float]) -> str:
        return self.constant_list(values)

    def lookup(self, values: Sequence[Constant], index: str) -> str:
        return self.spell("item", self.constant_list(values), index)

    def position(self, values: Sequence[Constant], value: str) -> str:
        return f"NULLIF(CAST(ARRAY_POSITION({self.constant_list(values)}, {value}) AS INT), 0)"

    def positions(self, values: Sequence[str], terms: str) -> str:
        """By a hash table of small maps, since Spark searches an array item by item."""
        if len(values) <= LONG:
            return super().positions(values, terms)
        buckets, size = in_buckets(values, lambda term: zlib.crc32(term.encode()))
        table = f"FROM_JSON({self.string(json.dumps(buckets, ensure_ascii=False))}, 'ARRAY<MAP<STRING, INT>>')"
        bucket = f"GET({table}, CAST(CRC32(CAST(term AS BINARY)) % {size} AS INT))"
        return self.spell("each", terms, "term", f"COALESCE(TRY_ELEMENT_AT({bucket}, term), 0)")

    def place(self, constants: Sequence[str], value: str) -> str:
        return f"NULLIF({super().place(constants, value)}, 0)"

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        if 0 < len(rows) <= LONG:
            return super().rows(types, rows)
        shape = ", ".join(f"c{at}: {self.type_name(kind)}" for at, kind in enumerate(types.values()))
        records = json.dumps([{f"c{at}": cell for at, cell in enumerate(row)} for row in rows], ensure_ascii=False)
        names = ", ".join(map(self.column_name, types))
        return f"SELECT INLINE(FROM_JSON({self.string(records)}, 'ARRAY<STRUCT<{shape}>>')) AS ({names})"

    def stack(self, columns: Mapping[str, Sequence[str]]) -> str:
        structs = [
            "NAMED_STRUCT(" + ", ".join(f"'{name}', {item}" for name, item in zip(columns, items, strict=True)) + ")"
            for items in zip(*columns.values(), strict=True)
        ]
        return f"INLINE({self.array(structs)})"
