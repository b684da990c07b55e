"""Standard spellings, which a dialect overrides where its engine differs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import sqlglot
from sqlglot import exp

from sqlmine.query.dialects.words import word_pattern

Constant = str | float | int | bool | None

# Stands for a line break inside a name or value until the statement is laid out, so that
# indenting cannot change the user's text.
KEPT_BREAK = "\0"
# The longest line of SQL, wherever a line can be broken.
WIDTH = 100

# From this size on, a constant binds faster as one string than as a literal per item.
LONG = 64

_OFFSET = "Z|[+-][0-9][0-9](:?[0-9][0-9])?"
_AFTER_SECONDS = ":[0-9][0-9]([.][0-9]+)? ?({})$"
# Idioms that test text, for a dialect that has "matches".
_PATTERNS = {
    "has_offset": _AFTER_SECONDS.format(_OFFSET),
    "has_zone": _AFTER_SECONDS.format(f"{_OFFSET}|UTC"),
    "has_non_digit": "[^0-9]",
    # Some engines would read 1_000 or 2F as a number, or fail on 1e999.
    "no_numeral": "[^0-9eE+. -]|[eE][+-]?[0-9]{3}",
}

# For an engine whose whole numbers are all signed, and end at BIGINT.
SIGNED_TYPES = {"UTINYINT": "SMALLINT", "USMALLINT": "INTEGER", "UINTEGER": "BIGINT"}
SIGNED_TYPES |= dict.fromkeys(["UBIGINT", "HUGEINT", "UHUGEINT"], "DECIMAL(38,0)")
DECIMAL_RANGE = (1 - 10**38, 10**38)


@dataclass(frozen=True)
class Limits:
    """What an engine refuses, with its default settings. None is no limit that a model would meet."""

    statement_bytes: int | None = None
    view_bytes: int | None = None
    columns: int | None = None
    stages: int | None = None
    # The features of a model that scores by a join. Its distances and look-ups cannot be cut into parts.
    joined_features: int | None = None
    # Of one expression: its CASEs, calls and brackets inside one another, and all its nodes.
    nesting: int | None = None
    nodes: int | None = None


NO_LIMITS = Limits()


class Dialect:
    """Operands arrive as SQL text that sqlglot generated; constants arrive as Python values."""

    name: ClassVar[str]
    # The files in sql/ are standard SQL but for these words, which DuckDB's spelling gives.
    words: ClassVar[dict[str, str]] = {}
    # Type names that differ from DuckDB's.
    types: ClassVar[dict[str, str]] = {}
    list_type: ClassVar[str] = "{}[]"
    limits: ClassVar[Limits] = NO_LIMITS
    # Outside low <= x < high, the types that stand in for DuckDB's would round or refuse a number.
    number_range: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    # A table has no order, and a CTE may be evaluated anew for each use.
    is_warehouse: ClassVar[bool] = False
    # People read it, so long lines are broken.
    is_read: ClassVar[bool] = True
    # 3.0 / 12 is a DOUBLE, and not a rounded DECIMAL.
    divides_as_double: ClassVar[bool] = False
    word_pattern: ClassVar[str] = word_pattern("\\x{{{:x}}}", "\\x{{{:x}}}")
    # {0} is the first operand, {all} all of them, and {text} the type of text.
    idioms: ClassVar[dict[str, str]] = {
        "text": "CAST({0} AS {text})",
        "bytewise": "{0}",
        "trim": "TRIM({0})",
        "is_finite": "ABS({0}) <= 1.7976931348623157e308",
        "whole": "CAST({0} AS BIGINT)",
        "small": "CAST({0} AS SMALLINT)",
        "to_double": "TRY_CAST({0} AS DOUBLE)",
        "parse_double": "TRY_CAST({0} AS DOUBLE)",
        "from_boolean": "TRY_CAST({0} AS DOUBLE)",
        "boolean_text": "CAST({0} AS {text})",
        "to_timestamp": "TRY_CAST({0} AS TIMESTAMP)",
        "parse_timestamp": "TRY_CAST({0} AS TIMESTAMP)",
        "to_time": "TRY_CAST({0} AS TIME)",
        "year": "EXTRACT(YEAR FROM {0})",
        "month": "EXTRACT(MONTH FROM {0})",
        "day": "EXTRACT(DAY FROM {0})",
        "weekday": "EXTRACT(ISODOW FROM {0})",
        "hour": "EXTRACT(HOUR FROM {0})",
        "minute": "EXTRACT(MINUTE FROM {0})",
        "greatest": "GREATEST({all})",
        "row_number": "ROW_NUMBER() OVER ()",
        # The largest {0} of the rows whose place is at most {1}; and that place, which some engines do without.
        "kth_smallest": "MAX({0})",
        "place_for_kth": "{0}",
        "both_bits": "({0} & {1})",
        "concat": "CONCAT({0}, {1})",
        "pi": "PI()",
        "gathered_array": "ARRAY_AGG({0} ORDER BY {1} ASC)",
        "fixed": "{0}",
        "fence": "",
        "series": "UNNEST(GENERATE_SERIES({0}, {1}))",
        "replace_table": "CREATE OR REPLACE TEMP TABLE {0} AS",
        "least": "LEAST({all})",
        "length": "CARDINALITY({0})",
    }

    @cached_property
    def _grammar(self) -> sqlglot.Dialect:
        return sqlglot.Dialect.get_or_raise(self.name)

    def generate(self, node: exp.Expr) -> str:
        return self._grammar.generator().generate(node, copy=False)

    def spell(self, idiom: str, *operands: str) -> str:
        if idiom not in self.idioms and idiom in _PATTERNS:
            return self.spell("matches", *operands, self.string(_PATTERNS[idiom]))
        return self.idioms[idiom].format(*operands, all=wrapped(operands), text=self.type_name("VARCHAR"))

    def folded(self, name: str) -> str:
        """A name in the case that an ordinary table has it in."""
        return name

    def identifier(self, name: str) -> str:
        return _quoted(self, self.folded(name), is_name=True)

    def column_name(self, name: str) -> str:
        """A name that sqlmine made, quoted only if a class or a feature gave it a part that needs that."""
        return name if re.fullmatch("[a-z_][a-z0-9_]*", name) else self.identifier(name)

    def string(self, value: str) -> str:
        if "\0" in value:
            return "(" + " || CHR(0) || ".join(map(self.string, value.split("\0"))) + ")"
        # A long text is data that comes once, and is not worth remembering.
        return (_quoted if len(value) < 200 else _quoted.__wrapped__)(self, value, is_name=False)

    def double(self, value: float) -> str:
        """An exponent makes a literal a DOUBLE; without one it is a DECIMAL, which rounds and overflows."""
        if not math.isfinite(value):
            raise ValueError(f"{value} has no literal")
        digits = repr(float(value)).removesuffix(".0")
        return digits if "e" in digits else digits + "e0"

    def dividend(self, value: float) -> str:
        """A number whose quotient is a DOUBLE."""
        return repr(float(value)) if self.divides_as_double and is_short(value) else self.double(value)

    def constant(self, value: Constant) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, str):
            return self.string(value)
        return str(value) if isinstance(value, int) else self.double(value)

    def constants(self, values: Sequence[Constant]) -> str:
        return wrapped([self.constant(value) for value in values])

    def type_name(self, type_name: str) -> str:
        """This engine's name for a type that is given in DuckDB's spelling."""
        if type_name.endswith("[]"):
            return self.list_type.format(self.type_name(type_name[:-2]))
        return self.types.get(type_name, type_name)

    def lookup(self, values: Sequence[Constant], index: str) -> str:
        """`values[index]`, counted from 1; NULL for a NULL index."""
        arms = "".join(f"\n  WHEN {at} THEN {self.constant(value)}" for at, value in enumerate(values, 1))
        return f"CASE {index}{arms}\nEND"

    def position(self, values: Sequence[Constant], value: str) -> str:
        return self.place(list(map(self.constant, values)), value)

    def place(self, constants: Sequence[str], value: str) -> str:
        """Where `value` stands among constants of one type, counted from 1; NULL if it is not there."""
        if "place_of" in self.idioms:
            return self.spell("place_of", self.array(constants), value)
        arms = "".join(f"\n  WHEN {constant} THEN {at}" for at, constant in enumerate(constants, 1))
        return f"CASE {value}{arms}\nEND"

    def constant_list(self, values: Sequence[Constant]) -> str:
        return self.array(list(map(self.constant, values)))

    def lookups(self, values: Sequence[Constant], indexes: str) -> str:
        """`lookup` for each of a list of indexes; NULL for 0."""
        return self.spell("each", indexes, "code", self.lookup(values, "code"))

    def positions(self, values: Sequence[str], terms: str) -> str:
        """`position` for each of a list of texts, many of which are not there and get 0."""
        return self.spell("each", terms, "term", f"COALESCE({self.position(values, 'term')}, 0)" if values else "0")

    def json_member(self, document: str, key: str) -> str:
        """The JSON under an object's key; NULL if there is none."""
        return self.spell("json_member", document, self.string(key))

    def stable_number(self, keys: Sequence[str]) -> str:
        """A different number for each row of distinct numeric `keys`, whatever order the rows come in."""
        order = f"ORDER BY {wrapped(keys)}"
        if "bucket" not in self.idioms:
            return f"ROW_NUMBER() OVER ({order})"
        # One window would send every row through one machine. Adding 0 makes -0.0 hash as 0.0 does.
        bucket = self.spell("bucket", *(f"{key} + 0" for key in keys))
        return f"{bucket}\n+ ROW_NUMBER() OVER (PARTITION BY {bucket} {order})"

    def one_in(self, rows: int, key: Sequence[str]) -> str:
        """A condition that one of so many keys meets."""
        return f"{self.spell('hash', *key)} % {rows} = 0"

    def among(self, levels: Sequence[Constant], value: str) -> str:
        return f"{value} IN ({self.constants(levels)})"

    def sometimes_among(self, levels: Sequence[str], value: str) -> str:
        """`among`, where many rows hold other values."""
        return self.among(levels, value)

    def rows(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        """A SELECT that gives these rows."""
        names = ", ".join(map(self.column_name, types))
        return f"SELECT * FROM (VALUES\n  {self.tuples(types, rows)}\n) AS given({names})"

    def tuples(self, types: Mapping[str, str], rows: Sequence[Sequence[Constant]]) -> str:
        def spelled(cell: Constant | list[Constant], type_name: str, typed: bool) -> str:
            value = self.array(list(map(self.constant, cell))) if isinstance(cell, list) else self.constant(cell)
            is_untyped = isinstance(cell, list) or (cell is None and typed)
            return f"CAST({value} AS {self.type_name(type_name)})" if is_untyped else value

        def tuple_of(row: Sequence[Constant], typed: bool) -> str:
            cells = zip(row, types.values(), strict=True)
            return ", ".join(spelled(cell, type_name, typed) for cell, type_name in cells)

        return ",\n  ".join(f"({tuple_of(row, typed=at == 0)})" for at, row in enumerate(rows))

    def array(self, items: Sequence[str]) -> str:
        return f"ARRAY[{wrapped(items)}]"

    def vector(self, values: Sequence[float]) -> str:
        """A constant array of DOUBLEs."""
        return self.array(list(map(self.double, values)))

    def packed(self, columns: Sequence[str]) -> str:
        return f"{self.array(columns)} AS row_values" if "item" in self.idioms else ", ".join(columns)

    def carried(self, columns: Sequence[str], table: str) -> str:
        return f"{table}.row_values" if "item" in self.idioms else ", ".join(f"{table}.{name}" for name in columns)

    def picked(self, columns: Sequence[str], table: str, place: str) -> str:
        if "item" in self.idioms:
            return self.spell("item", f"{table}.row_values", place)
        return f"CASE {place} {' '.join(f'WHEN {at} THEN {table}.{name}' for at, name in enumerate(columns, 1))} END"

    def stack(self, columns: Mapping[str, Sequence[str]]) -> str:
        """Select-list items that turn each row into one row per position in these equally long lists."""
        return ",\n".join(f"UNNEST({self.array(items)}) AS {name}" for name, items in columns.items())

    def transpile(self, template: str) -> str:
        """A template from sql/ in this dialect, with its layout and comments kept."""

        def respelled(match: re.Match[str]) -> str:
            return self.identifier(match[1]) if match[1] else self.words.get(match[0], match[0])

        return re.sub(r"""--.*|'[^']*'|"(\w+)"|\bAS (?:NOT )?MATERIALIZED\b|\b[A-Z]+\b""", respelled, template)


@lru_cache(maxsize=20_000)
def _quoted(dialect: Dialect, text: str, *, is_name: bool) -> str:
    node = exp.Identifier(this=text, quoted=True) if is_name else exp.Literal(this=text, is_string=True)
    return dialect.generate(node).replace("\n", KEPT_BREAK)


def is_short(value: float) -> bool:
    """Whether its plain digits, read as a DECIMAL, convert to the same DOUBLE on every engine."""
    digits = repr(float(value)).removesuffix(".0")
    return len(digits) <= 15 and digits.lstrip("-").replace(".", "").isdigit()


def item_type(values: Sequence[Constant]) -> str:
    """The type that holds all of these."""
    kinds = {type(value) for value in values}
    if str in kinds or bool in kinds:
        return "VARCHAR" if str in kinds else "BOOLEAN"
    if all(value is None or isinstance(value, int) for value in values):
        return "INTEGER" if all(value is None or abs(int(value)) < 2**31 for value in values) else "BIGINT"
    return "DOUBLE"


def in_buckets(terms: Sequence[str], key: Callable[[str], int]) -> tuple[list[dict[str, int]], int]:
    """A hash table of each term's place, counted from 1, and its size. A term's bucket is `key(term) % size`."""
    size = len(terms) // 6 | 1
    buckets: list[dict[str, int]] = [{} for _ in range(size)]
    for at, term in enumerate(terms, 1):
        buckets[key(term) % size][term] = at
    return buckets, size


def wrapped(items: Sequence[str], width: int = 84) -> str:
    """Items with commas between them, on one line if they fit and on filled lines if not."""
    if sum(len(item) + 2 for item in items) <= width and not any("\n" in item for item in items):
        return ", ".join(items)
    lines = [""]
    for item in items:
        if lines[-1] and (len(lines[-1]) + len(item) > width or "\n" in item):
            lines.append("")
        lines[-1] += item + ", "
    body = "\n".join(line.rstrip() for line in lines).removesuffix(",")
    return "\n  " + body.replace("\n", "\n  ") + "\n"
