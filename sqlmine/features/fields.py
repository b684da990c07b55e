"""Takes a field out of a struct or a JSON object, whichever of them the column holds now.

A missing key is missing. A value of another type is wrong, since JSON and structs say what type each value has.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr

_DAY = '^"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])'
_MOMENT = _DAY + "[T ][0-9][0-9]:[0-9][0-9]:[0-9][0-9]([.][0-9]+)?"
# How the JSON of each kind is written. A value has the first kind that fits.
PATTERNS = {
    Kind.STRUCT: r"^\s*[{]",
    Kind.BOOLEAN: "^[tf]",
    Kind.INTEGER: "^-?[0-9]{1,18}$",
    Kind.FLOAT: '^([-0-9NIi]|nan|"(NaN|-?Infinity)")',
    Kind.DATE: _DAY + '"',
    Kind.TIMESTAMP: _MOMENT + '"',
    Kind.INSTANT: _MOMENT + '(Z|[+-][0-9][0-9](:?[0-9][0-9])?)"',
    Kind.TEXT: '^"',
    Kind.VECTOR: r"^\[[-+0-9.eE, nulNaIfity]*\]$",
    Kind.LIST: r'^\[(null, ?)*("|null\]|\])',
}
_PARSERS = {Kind.TEXT: "text_as_json", Kind.JSON: "json", Kind.STRUCT: "struct_as_json"}
_LISTS = {Kind.VECTOR: ("json_numbers", "DOUBLE[]"), Kind.LIST: ("json_texts", "VARCHAR[]")}
HELD = {
    Kind.BOOLEAN: "true or false",
    Kind.FLOAT: "numbers",
    Kind.TEXT: "text",
    Kind.VECTOR: "lists of numbers",
    Kind.LIST: "lists of text",
    Kind.STRUCT: "objects",
    Kind.OTHER: "lists of other things",
}
LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Field:
    """`raw` never fails, and has the type of `column`. For a row that is `wrong`, `complaint` says why."""

    raw: Expr
    column: Column
    wrong: Expr | None = None
    complaint: Expr = q.NULL


def family(kind: Kind) -> Kind:
    """One kind for all that JSON writes alike."""
    return Kind.FLOAT if kind.is_number else Kind.TEXT if kind.is_scalar and kind != Kind.BOOLEAN else kind


def field_name(parent: str, key: str, *, quoted: bool = False) -> str:
    plain = key and not quoted and not {".", '"'} & set(key)
    return f"{parent}.{key}" if plain else parent + '."' + key.replace('"', '""') + '"'


def as_json(raw: Expr, kind: Kind) -> Expr:
    """Text that does not parse becomes a JSON string, and so is never taken for an object or for missing."""
    return q.idiom(_PARSERS[kind], raw)


def member(document: Expr, key: str) -> Expr:
    return q.raw_sql(lambda dialect, found: dialect.json_member(found, key), document)


def is_written_as(kind: Kind, text: Expr) -> Expr:
    return q.idiom("matches", text, q.text(PATTERNS[kind]))


def extracted(name: str, path: Sequence[str], kind: Kind, raw: Expr, column: Column) -> Field:
    """The field at `path`, which starts with the column `raw`. It was of this `kind` in training."""
    place, *keys = path
    while keys and column.fields:
        key = keys.pop(0)
        if (inner := next((field for field in column.fields if field.name == key), None)) is None:
            return _missing(name, kind)
        raw, column, place = q.idiom("field", raw, q.text(key)), inner, field_name(place, key)
    if column.kind == Kind.JSON or (keys and column.kind in _PARSERS):
        return _from_json(name, kind, place, keys, as_json(raw, column.kind))
    if not keys and (family(column.kind) == family(kind) or {column.kind, kind} == _LISTS.keys()):
        return Field(raw, column)
    shown = q.idiom("text", raw)
    return _missing(name, kind, q.not_null(raw), _no_object(place, shown) if keys else _changed(name, kind, shown))


def _missing(name: str, kind: Kind, wrong: Expr | None = None, complaint: Expr = q.NULL) -> Field:
    column = Column(name, kind, _LISTS[kind][1]) if kind in _LISTS else Column(name, Kind.TEXT, "VARCHAR")
    return Field(q.cast(q.NULL, column.type), column, wrong, complaint)


def _from_json(name: str, kind: Kind, place: str, keys: Sequence[str], value: Expr) -> Field:
    outer = []  # for each object on the way, the complaint if it is something else
    for key in keys:
        text = q.idiom("json_text", value)
        outer.append((q.negated(q.idiom("matches", text, q.text(r"^\s*([{]|null)"))), _no_object(place, text)))
        value, place = member(value, key), field_name(place, key)
    text = q.idiom("json_text", value)
    fitting = f"{PATTERNS[family(kind)]}|^null"
    changed = q.negated(q.idiom("matches", text, q.text(fitting)))
    wrong = q.coalesce(changed, q.any_of(*(test for test, _ in outer)))
    complaint = q.case(outer, _changed(name, kind, text))
    if kind in _LISTS:
        idiom, type_name = _LISTS[kind]
        items = q.when(is_written_as(kind, text), q.idiom(idiom, value))
        return Field(items, Column(name, kind, type_name), wrong, complaint)
    return Field(q.idiom("json_scalar", value), Column(name, Kind.TEXT, ""), wrong, complaint)


def _no_object(place: str, shown: Expr) -> Expr:
    return _about(f'column "{place}" must hold structs or valid JSON objects', shown)


def _changed(name: str, kind: Kind, shown: Expr) -> Expr:
    return _about(f'column "{name}" held {HELD[family(kind)]} in training', shown)


def _about(fact: str, shown: Expr) -> Expr:
    start = q.call("SUBSTR", shown, q.integer(1), q.integer(LONGEST_SHOWN))
    return q.idiom("concat", q.text(f"sqlmine: {fact}, and cannot be read from the value "), start)
