"""PostgreSQL's spellings."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlmine.errors import SqlmineError
from sqlmine.query.dialects.base import KEPT_BREAK, LONG, SIGNED_TYPES, Constant, Dialect, item_type, wrapped
from sqlmine.query.dialects.words import PLAIN_CASE, word_pattern

_NUMBER = r"'^ *[+-]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]{{1,3}})?|nan|inf|infinity) *$'"
_TEXT = 'CAST({0} AS TEXT) COLLATE "C"'
# UNNEST is several times faster in a select list than in FROM, where its rows are stored first.
_PAIRS = "(SELECT UNNEST({0}) AS sqlmine_x, UNNEST({1}) AS sqlmine_y) AS pairs"
_DATE = "'^ *[0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}'"


class PostgresDialect(Dialect):
    name = "postgres"
    words: ClassVar[dict[str, str]] = {"DOUBLE": "FLOAT8", "VARCHAR": "TEXT"}
    word_pattern = word_pattern("\\u{:04x}", "\\U{:08x}")
    idioms: ClassVar[dict[str, str]] = Dialect.idioms | {
        "bytewise": '({0} COLLATE "C")',
        "is_finite": "ABS({0}) < 'Infinity'::FLOAT8",
        "to_double": "CAST({0} AS FLOAT8)",
        "parse_double": f"CASE WHEN {_TEXT} ~* {_NUMBER} THEN CAST({_TEXT} AS FLOAT8) END",
        "codes": "STRING_TO_ARRAY(REGEXP_REPLACE(ARRAY_TO_STRING({0}, ','), '[.]0*(?=,|$)', '', 'g'), ',')",
        "json": "CAST({0} AS JSONB)",
        "struct_as_json": "TO_JSONB({0})",
        # No cast can be tried, so only what does not even look like an object is kept from PostgreSQL's own error.
        "text_as_json": (
            f"CASE WHEN {_TEXT} ~ '^[[:space:]]*([{{{{].*[}}}}]|null)[[:space:]]*$' THEN CAST({_TEXT} AS JSONB) "
            f"ELSE TO_JSONB(NULLIF(TRIM({_TEXT}), '')) END"
        ),
        "json_member": "({0} -> {1})",
        "json_members": "JSONB_OBJECT_KEYS({0}) AS name, JSONB_PATH_QUERY({0}, 'strict $.*') AS member",
        "json_text": "CAST({0} AS TEXT)",
        "json_scalar": "({0} #>> '{{}}')",
        "json_numbers": "CAST(TRANSLATE(CAST({0} AS TEXT), '[]', '{{}}') AS FLOAT8[])",
        "json_texts": "ARRAY(SELECT JSONB_ARRAY_ELEMENTS_TEXT({0}))",
        "from_boolean": "CAST(CAST({0} AS INTEGER) AS FLOAT8)",
        "to_timestamp": "CAST({0} AS TIMESTAMP)",
        "parse_timestamp": f"CASE WHEN CAST({{0}} AS TEXT) ~ {_DATE} THEN CAST(CAST({{0}} AS TEXT) AS TIMESTAMP) END",
        "to_time": "CASE WHEN CAST({0} AS TEXT) ~ '^ *[0-9]+:[0-9]' THEN CAST(CAST({0} AS TEXT) AS TIME) END",
        "utc": "(CAST({0} AS TIMESTAMPTZ) AT TIME ZONE 'UTC')",
        "matches": "({0} ~ {1})",
        "replace_table": "DROP TABLE IF EXISTS pg_temp.{0};\nCREATE TEMP TABLE {0} AS",
        # RANDOM keeps the planner from raising the error before it has seen a row.
        "stop": "CAST({0} || LEFT('', CAST(RANDOM() AS INTEGER)) AS INTEGER)",
        # A failed cast is the only error that a plain query can raise. Its message quotes the text.
        "fail": "CAST({0} AS INTEGER)",
        "hash": "(HASHINT8EXTENDED(HASH_RECORD_EXTENDED(ROW({all}), 0), 1) & 1152921504606846975)",
        # Keeps the planner from copying each stage's expressions into every later use.
        "fence": "OFFSET 0",
        "dot": f"(SELECT SUM(sqlmine_x * sqlmine_y) FROM {_PAIRS})",
        "sum_of_squares": f"(SELECT SUM((sqlmine_x - sqlmine_y) * (sqlmine_x - sqlmine_y)) FROM {_PAIRS})",
        "sum_of_gaps": f"(SELECT SUM(ABS(sqlmine_x - sqlmine_y)) FROM {_PAIRS})",
        "scaled": "ARRAY(SELECT UNNEST({0}) * ({1}))",
        "zeros": "ARRAY_FILL(0::FLOAT8, ARRAY[{0}])",
        "coordinates": "GENERATE_SERIES(1, CARDINALITY({0})) AS place, UNNEST({0}) AS coordinate",
        # No subquery: the planner could not then tell that a constant array skips the error, and would raise it.
        "all_within": "COALESCE({1} >= ALL({0}) AND -{1} <= ALL({0}), FALSE)",
        "series": "GENERATE_SERIES({0}, {1})",
        "item": "({0})[{1}]",
        "place_of": "ARRAY_POSITION({0}, {1})",
        "listed": "ARRAY_TO_STRING({0}, ', ')",
        "each": "ARRAY(SELECT {2} FROM UNNEST({0}) AS {1})",
        # ICU knows every script's case, whatever the locale.
        "words": (
            "ARRAY(SELECT word[1] FROM REGEXP_MATCHES(\n"
            f'  LOWER(TRANSLATE({{0}} COLLATE "C", {PLAIN_CASE}) COLLATE "und-x-icu") COLLATE "C",\n'
            "  {1}, 'g') AS word)"
        ),
        "members": 'ARRAY(SELECT DISTINCT term COLLATE "C" FROM UNNEST({0}) AS term WHERE term IS NOT NULL)',
        "unnested": "UNNEST({0})",
        "total": "(SELECT SUM(part) FROM UNNEST({0}) AS part)",
        "squared_counts": (
            "(SELECT SUM(POWER(n * ({1})[code], 2)) "
            "FROM (SELECT code, COUNT(*) AS n FROM UNNEST({0}) AS code GROUP BY code) AS counted)"
        ),
        "strongest": (
            "ARRAY_TO_STRING(ARRAY(SELECT term FROM UNNEST({0}, {1}) AS pulls(term, pull) WHERE pull > 0 "
            "GROUP BY term, pull ORDER BY pull DESC, term COLLATE \"C\" LIMIT {2}), ', ')"
        ),
        "short": "CAST(CAST(TO_CHAR({0}, '9.999EEEE') AS FLOAT8) AS TEXT)",
        "reason": "JSON_BUILD_OBJECT('feature', {0}, 'value', {1}, 'reason', {2}, 'weight', {3})",
        "reasons": (
            "(SELECT JSON_AGG(one ORDER BY place) FROM UNNEST({0}) WITH ORDINALITY AS reasons(one, place) "
            "WHERE one ->> 'reason' IS NOT NULL)"
        ),
        "strongest_first": (
            "(SELECT JSON_AGG(one ORDER BY ABS(CAST(one ->> 'weight' AS FLOAT8)) DESC, place) "
            "FROM UNNEST({0}) WITH ORDINALITY AS reasons(one, place) WHERE one ->> 'reason' IS NOT NULL)"
        ),
        "collected": "ARRAY_AGG({0} ORDER BY {1} ASC)",
        "gathered": "JSON_AGG({0} ORDER BY {1} ASC)",
    }
    types: ClassVar[dict[str, str]] = words | SIGNED_TYPES | {"FLOAT": "REAL", "TINYINT": "SMALLINT"}
    types |= dict.fromkeys(["UBIGINT", "HUGEINT", "UHUGEINT"], "NUMERIC")

    def transpile(self, template: str) -> str:
        """PostgreSQL has no LOG2."""
        return re.sub(r"\bLOG2(\((?:[^()]|\([^()]*\))*\))", r"(LN\1 / LN(2))", super().transpile(template))

    def string(self, value: str) -> str:
        """Reads the same whatever standard_conforming_strings is."""
        if "\0" in value:
            raise SqlmineError("postgres cannot hold text with a NUL character.")
        quoted = "'" + value.replace("'", "''").replace("\n", KEPT_BREAK) + "'"
        return "E" + quoted.replace("\\", "\\\\") if "\\" in value else quoted

    def double(self, value: float) -> str:
        return super().double(value).removesuffix("e0") + "::FLOAT8"

    def _array_of(self, values: Sequence[Constant], type_name: str) -> str:
        def item(value: Constant | list[Constant]) -> str:
            if isinstance(value, list):
                value = "{" + ",".join(map(item, value)) + "}"
            if isinstance(value, str):
                return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
            return "NULL" if value is None else str(value)

        items = wrapped(list(map(item, values))) if type_name != "VARCHAR" else ", ".join(map(item, values))
        return f"CAST({self.string('{' + items + '}')} AS {self.type_name(type_name)}[])"

    def vector(self, values: Sequence[float]) -> str:
        return self._array_of(values, "DOUBLE")

    def constant_list(self, values: Sequence[Constant]) -> str:
        return self._array_of(values, item_type(values))

    def lookup(self, values: Sequence[Constant], index: str) -> str:
        return f"({self.constant_list(values)})[{index}]"

    def position(self, values: Sequence[Constant], value: str) -> str:
        if (kind := item_type(values)) != "VARCHAR" or len(values) <= LONG:
            return f"ARRAY_POSITION({self._array_of(values, kind)}, {value})"
        places = json.dumps({level: at for at, level in enumerate(values, 1)}, ensure_ascii=False)
        return f"CAST(CAST({self.string(places)} AS JSONB) ->> {value} AS INTEGER)"

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        names = list(map(self.column_name, types))
        columns, arrays = [], []
        for at, (name, kind) in enumerate(zip(names, types.values(), strict=True)):
            is_list = kind.endswith("[]")  # it travels as text, since UNNEST would flatten an array of arrays
            value = f"CAST({name} AS {self.type_name(kind)})" if is_list else name
            value += ' COLLATE "C"' * kind.startswith("VARCHAR")
            columns.append(name if value == name else f"{value} AS {name}")
            arrays.append(self._array_of([row[at] for row in rows], "VARCHAR" if is_list else kind))
        return f"SELECT {', '.join(columns)}\nFROM UNNEST({wrapped(arrays)}) AS given({', '.join(names)})"
