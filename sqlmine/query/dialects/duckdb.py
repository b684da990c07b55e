"""DuckDB's spellings."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import ClassVar

from sqlmine.query.dialects.base import LONG, Constant, Dialect, in_buckets, item_type, wrapped

# From six items on, DuckDB plans IN as a join, which a CASE cannot skip.
_SHORT_IN = 5
# HASH may change between versions, and MD5 is slow.
_HASH = "(CAST(ASCII(term) AS BIGINT) * 961 + ASCII(RIGHT(term, 1)) * 31 + STRLEN(term))"
_GIVEN = "LIST_FILTER({0}, lambda sqlmine_one: STRUCT_EXTRACT(sqlmine_one, 'reason') IS NOT NULL)"


class DuckDBDialect(Dialect):
    name = "duckdb"
    divides_as_double = True
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "bytewise": '{0} COLLATE "C"',
        "trim": "TRIM({0}, ' ')",
        "is_finite": "ISFINITE({0})",
        # A list of numbers as text, in which 1.0 is '1'.
        "codes": "LIST_TRANSFORM(CAST({0} AS VARCHAR[]), lambda sqlmine_n: REGEXP_REPLACE(sqlmine_n, '[.]0*$', ''))",
        "json": "{0}",
        "struct_as_json": "TO_JSON({0})",
        # It takes a struct too.
        "text_as_json": "COALESCE(TRY_CAST({0} AS JSON), TO_JSON(NULLIF(TRIM(CAST({0} AS VARCHAR)), '')))",
        "json_member": "JSON_EXTRACT({0}, {1})",
        "json_members": "UNNEST(JSON_KEYS({0})) AS name, UNNEST(JSON_EXTRACT({0}, '$.*')) AS member",
        "json_text": "CAST({0} AS VARCHAR)",
        "json_scalar": "JSON_EXTRACT_STRING({0}, '$')",
        "json_numbers": "TRY_CAST({0} AS DOUBLE[])",
        "json_texts": "JSON_EXTRACT_STRING({0}, '$[*]')",
        "small": "CAST({0} AS UTINYINT)",
        "utc": "MAKE_TIMESTAMP(EPOCH_US(TRY_CAST({0} AS TIMESTAMPTZ)))",
        "matches": "REGEXP_MATCHES({0}, {1})",
        "place_of": "LIST_POSITION({0}, {1})",
        "listed": "ARRAY_TO_STRING({0}, ', ')",
        "struct": "{{{all}}}",
        "pair": "{0}: {1}",
        "field": "STRUCT_EXTRACT({0}, {1})",
        "each": "LIST_TRANSFORM({0}, lambda {1}: {2})",
        "item": "{0}[{1}]",
        "length": "LEN({0})",
        "short": "PRINTF('%.4g', CAST({0} AS DOUBLE))",
        "reason": "{{'feature': {0}, 'value': {1}, 'reason': {2}, 'weight': {3}}}",
        "reasons": _GIVEN,
        "strongest_first": (
            "LIST_TRANSFORM(LIST_SORT(LIST_TRANSFORM(" + _GIVEN + ", lambda sqlmine_one, sqlmine_at: "
            "{{'by': -ABS(STRUCT_EXTRACT(sqlmine_one, 'weight')), 'at': sqlmine_at, 'one': sqlmine_one}}), 'ASC'), "
            "lambda sqlmine_pair: STRUCT_EXTRACT(sqlmine_pair, 'one'))"
        ),
        # The LIST_ forms fail if a NULL array is among the rows. They suit what "scaled" gives, which holds none.
        "scaled": "LIST_TRANSFORM({0}, lambda sqlmine_x: COALESCE(sqlmine_x, 0) * ({1}))",
        "sum_of_squares": "POWER(LIST_DISTANCE({all}), 2)",
        "sum_of_gaps": "LIST_SUM(LIST_TRANSFORM({0}, lambda sqlmine_x, sqlmine_at: ABS(sqlmine_x - {1}[sqlmine_at])))",
        "zeros": "LIST_RESIZE(CAST([] AS DOUBLE[]), {0}, 0)",
        "fixed": "CAST({0} AS DOUBLE[{1}])",
        "dot": "ARRAY_INNER_PRODUCT({all})",
        "coordinates": "GENERATE_SUBSCRIPTS({0}, 1) AS place, UNNEST({0}) AS coordinate",
        "all_within": "(LEN(LIST_FILTER({0}, lambda sqlmine_x: ABS(sqlmine_x) <= {1})) = LEN({0}))",
        "words": "REGEXP_EXTRACT_ALL(LOWER({0}),\n  {1})",
        "members": "LIST_DISTINCT({0})",
        # On a short list, searching it is three times faster than building a hash table.
        "distinct_words": (
            "CASE WHEN LEN({0}) > 100 THEN LIST_DISTINCT({0})\n"
            '  ELSE LIST_FILTER({0}, lambda word, place: LIST_POSITION({0}, word COLLATE "C") = place) END'
        ),
        "unnested": "UNNEST({0})",
        "total": "LIST_SUM({0})",
        "squared_counts": (
            "LIST_SUM(LIST_TRANSFORM(LIST_ZIP(MAP_VALUES(LIST_HISTOGRAM({0})), "
            "LIST_SELECT({1}, MAP_KEYS(LIST_HISTOGRAM({0})))), lambda pair: POW(pair[1] * pair[2], 2)))"
        ),
        "strongest": (
            "LIST_AGGREGATE(LIST_TRANSFORM(LIST_SORT(LIST_DISTINCT(LIST_TRANSFORM(LIST_FILTER(LIST_ZIP({0}, {1}), "
            "lambda pair: pair[2] > 0), lambda pair: {{'by': -pair[2], 'term': ENCODE(pair[1])}})), 'ASC')[:{2}], "
            "lambda pair: DECODE(STRUCT_EXTRACT(pair, 'term'))), 'string_agg', ', ')"
        ),
        "collected": "LIST({0} ORDER BY {1} ASC)",
        "list_dot": "LIST_INNER_PRODUCT({all})",
        "kth_smallest": "LIST_MAX(MIN({0}, {1}))",
        "place_for_kth": "1",
        "gathered": "LIST({0} ORDER BY {1} ASC)",
        # ERROR is volatile, and so cannot stand in a window's ORDER BY or be reused by its alias. A failed cast can.
        "fail": "CAST({0} AS DOUBLE)",
        "stop": "ERROR({0})",
        "hash": "CAST(HASH(HASH({all})) >> 4 AS BIGINT)",
    }

    def column_name(self, name: str) -> str:
        """DuckDB takes any letter without quotes, and keeps its case."""
        return name if name.isidentifier() else self.identifier(name)

    def array(self, items: Sequence[str]) -> str:
        return f"[{wrapped(items)}]"

    def constant_list(self, values: Sequence[Constant]) -> str:
        if len(values) > (LONG if self.is_read else 4) and not any(isinstance(value, str) for value in values):
            return f"CAST({self.string(json.dumps(list(values), allow_nan=False))} AS {item_type(values)}[])"
        return f"[{self.constants(values)}]"

    def vector(self, values: Sequence[float]) -> str:
        return self.constant_list(values)

    def lookup(self, values: Sequence[Constant], index: str) -> str:
        return f"{self.constant_list(values)}[{index}]"

    def position(self, values: Sequence[Constant], value: str) -> str:
        if len(values) > LONG // 2 and _fit_enum(values):
            return f"(CAST(ENUM_CODE({self._as_enum(values, value)}) AS INTEGER) + 1)"
        return self.spell("place_of", self.constant_list(values), value)

    def lookups(self, values: Sequence[Constant], indexes: str) -> str:
        return f"LIST_SELECT({self.constant_list(values)}, {indexes})"

    def positions(self, values: Sequence[str], terms: str) -> str:
        """By a hash table of short lists. A cast to an ENUM is forty times slower, since it fails for unknown terms."""
        if len(values) <= LONG:
            place = self.spell("place_of", self.constant_list(values), self.spell("bytewise", "term"))
            return self.spell("each", terms, "term", f"COALESCE({place}, 0)" if values else "0")
        text, size = _hash_table(tuple(values))
        # Within a lambda, DuckDB 1.5 casts a constant again for each batch, and calls a function of one for each row.
        table = f"CAST({self.string(text)} AS STRUCT(t VARCHAR[], p INTEGER[])[])"
        chosen = f"LIST_SELECT({table},\n  {self.spell('each', terms, 'term', f'{_HASH} % {size} + 1')})"
        place = "COALESCE(pair[1]['p'][LIST_POSITION(pair[1]['t'], pair[2] COLLATE \"C\")], 0)"
        return self.spell("each", f"LIST_ZIP({chosen}, {terms})", "pair", place)

    def json_member(self, document: str, key: str) -> str:
        """By a JSON pointer, in which no key is a wildcard."""
        return super().json_member(document, "/" + key.replace("~", "~0").replace("/", "~1"))

    def one_in(self, rows: int, key: Sequence[str]) -> str:
        """A test of one column that cannot fail is made within the scan, which then skips the other columns."""
        return f"HASH(HASH({wrapped(key)})) <= CAST({(2**64 - 1) // rows} AS UBIGINT)"

    def among(self, levels: Sequence[Constant], value: str) -> str:
        if len(levels) <= _SHORT_IN:
            return super().among(levels, value)
        if len(levels) > LONG // 2 and _fit_enum(levels):
            return f"({self._as_enum(levels, value)} IS NOT NULL)"
        return f"LIST_CONTAINS([{self.constants(levels)}], {value})"

    def _as_enum(self, levels: Sequence[Constant], value: str) -> str:
        return f"TRY_CAST({value} AS ENUM({self.constants(levels)}))"

    def sometimes_among(self, levels: Sequence[str], value: str) -> str:
        """On DuckDB 2, a cast to an ENUM that fails takes thirty times as long as a search of the list."""
        if len(levels) <= LONG // 2:
            return self.among(levels, value)
        return f"({self.spell('place_of', self.array(list(map(self.constant, levels))), value)} IS NOT NULL)"

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        if 0 < len(rows) <= LONG:
            return super().rows(types, rows)
        columns = {name: [row[at] for row in rows] for at, name in enumerate(types)}
        shape = json.dumps({name: [type_name] for name, type_name in types.items()})
        data = json.dumps(columns, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        unnested = ", ".join(f"UNNEST(given.{name}) AS {name}" for name in map(self.column_name, types))
        return f"SELECT {unnested}\nFROM (SELECT FROM_JSON({self.string(data)}, {self.string(shape)}) AS given)"


class MacroDialect(DuckDBDialect):
    """For stored macros. EXPORT DATABASE on 1.5 prints 0.5e0 as 0.5, which would come back as a DECIMAL."""

    is_read = False

    def double(self, value: float) -> str:
        return f"'{super().double(value).removesuffix('e0')}'::DOUBLE"


def _fit_enum(levels: Sequence[Constant]) -> bool:
    return bool(levels) and all(isinstance(level, str) and "\0" not in level for level in levels)


@lru_cache(maxsize=4)  # each of a model's functions spells it
def _hash_table(terms: tuple[str, ...]) -> tuple[str, int]:
    """Its text and its size. A bucket has a list of terms and one of their places, since maps are slow to plan."""
    buckets, size = in_buckets(terms, _hash)
    texts = (f"{{t:[{','.join(map(_key, own))}],p:[{','.join(map(str, own.values()))}]}}" for own in buckets)
    return f"[{','.join(texts)}]", size


def _hash(term: str) -> int:
    return ord(term[0]) * 961 + ord(term[-1]) * 31 + len(term.encode()) if term else 0


def _key(term: str) -> str:
    """As it stands in the text of a list."""
    return term if term.isalnum() and term.lower() != "null" else '"' + re.sub(r'(["\\])', r"\\\1", term) + '"'
