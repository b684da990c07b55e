"""Turns a column into a feature's value, the same way in training and in scoring.

A column of another kind than the one trained on converts without loss or is an error. It never passes
as missing.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass

from sqlmine.engines import Column, Kind
from sqlmine.errors import SqlmineError
from sqlmine.features.schema import Feature
from sqlmine.limits import MAX_MAGNITUDE
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr

_WORDS = {"true": ("true", "t", "yes", "y", "1"), "false": ("false", "f", "no", "n", "0")}
_NUMERAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?\s*", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d")
_HAS_OFFSET = ":[0-9][0-9]([.][0-9]+)? ?(Z|[+-][0-9][0-9](:?[0-9][0-9])?)$"
_LARGEST_EXACT = 2.0**53
_TEMPORAL = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME)


@dataclass(frozen=True)
class Conversion:
    """`value` never fails. `lossy` is true for a row whose value would be wrong."""

    value: Expr
    lossy: Expr | None = None


def read(feature: Feature, column: Column, *, bounded: bool = False, table: str | None = None) -> Expr:
    """The feature's value from a column whose type is known. `table` is an alias as the user wrote it."""
    if column.problem:
        raise SqlmineError(column.problem)
    raw = q.col(column.name) if table is None else q.spelled(lambda _, name: f"{table}.{name}", q.quoted(column.name))
    return read_value(feature, raw, column, bounded=bounded)


def read_value(feature: Feature, raw: Expr, column: Column, *, bounded: bool) -> Expr:
    conversion = convert(feature, raw, column.kind)
    if conversion is None:
        conversion = Conversion(q.cast(q.NULL, "DOUBLE" if feature.numeric else "VARCHAR"), q.not_null(raw))
    elif feature.numeric and column.kind.is_number and not feature.part:
        conversion = Conversion(raw if column.type == "DOUBLE" else q.cast(raw, "DOUBLE"))
    value = conversion.value
    if feature.numeric and not feature.part and column.kind not in (Kind.INTEGER, Kind.BOOLEAN):
        value = finite(value, bounded=bounded)
    if conversion.lossy is not None:
        value = q.when(conversion.lossy, failure(feature, raw), value)
    return value if feature.numeric else q.idiom("bytewise", value)


def finite(value: Expr, *, bounded: bool = False) -> Expr:
    """NULL for NaN and the infinities. A `bounded` value is also kept small enough to square."""
    if not bounded:
        return q.when(q.idiom("is_finite", value), value)
    largest = q.double(MAX_MAGNITUDE)
    small = q.le(q.call("ABS", value), largest)
    return q.case([(small, value), (q.idiom("is_finite", value), q.mul(q.call("SIGN", value), largest))])


def failure(feature: Feature, raw: Expr) -> Expr:
    if feature.part:
        expected = "times" if feature.kind == Kind.TIME else "dates"
    elif feature.numeric or feature.kind.is_number:
        expected = "numbers"
    else:
        expected = "true or false" if feature.kind == Kind.BOOLEAN else f"text such as '{''.join(feature.levels[:1])}'"
    message = f'sqlmine: column "{feature.column}" held {expected} in training, and cannot be read from the value '
    failing = q.idiom("fail", q.idiom("concat", q.text(message), q.idiom("text", raw)))
    return q.cast(failing, "DOUBLE" if feature.numeric else "VARCHAR")


def convert(feature: Feature, raw: Expr, given: Kind) -> Conversion | None:
    """How to read a column of the `given` kind; None if no value of that kind can be read."""
    if feature.part:
        return _calendar_part(feature, raw, given)
    if feature.numeric:
        if given.is_number or given == Kind.BOOLEAN:
            return Conversion(q.idiom("to_double", raw) if given.is_number else q.idiom("from_boolean", raw))
        return _parsed(raw, q.idiom("parse_double", raw)) if given == Kind.TEXT else None
    if given == feature.kind == Kind.TEXT:
        return Conversion(_tidied(feature, as_text(raw, given)))
    if given == feature.kind or (given.is_number and feature.kind.is_number):
        return Conversion(as_text(raw, given))
    if given == Kind.BOOLEAN:
        return _from_boolean(feature, raw)
    if feature.kind == Kind.BOOLEAN:
        return _to_boolean(raw, given) if given == Kind.TEXT or given.is_number else None
    if feature.kind.is_number and given == Kind.TEXT:
        parsed = _parsed(raw, q.idiom("parse_double", raw))
        exact = q.lt(q.call("ABS", parsed.value), q.double(_LARGEST_EXACT))
        return Conversion(q.when(exact, as_text(parsed.value, Kind.FLOAT), q.idiom("text", raw)), parsed.lossy)
    if feature.kind == Kind.TEXT and given.is_number:
        return _from_number(feature, raw, given)
    if feature.kind in _TEMPORAL and given == Kind.TEXT:
        return Conversion(q.idiom("text", raw))
    if feature.kind == Kind.TEXT and given in _TEMPORAL and any(map(_ISO_DATE.match, feature.levels)):
        return Conversion(as_text(raw, given))
    return None


def _tidied(feature: Feature, text: Expr) -> Expr:
    """`text` as it would have been read from the training file."""
    value = q.call("NULLIF", q.idiom("trim", text), q.text("")) if feature.padded else text
    if not feature.respelled:
        return value
    typed, levels = zip(*feature.respelled, strict=True)
    return q.coalesce(q.lookup(levels, q.position(typed, q.idiom("bytewise", text))), value)


def _parsed(raw: Expr, value: Expr) -> Conversion:
    return Conversion(value, q.all_of(q.not_null(raw), q.is_null(value)))


def as_text(raw: Expr, given: Kind) -> Expr:
    """One spelling per value, whatever the type: 1 and 1.0 are both '1'."""
    if given == Kind.INSTANT:
        return q.idiom("text", q.idiom("utc", raw))
    if given == Kind.BOOLEAN:
        return q.idiom("boolean_text", raw)
    if given != Kind.FLOAT:
        return q.idiom("text", raw)
    value = q.idiom("to_double", raw)
    whole = q.all_of(q.lt(q.call("ABS", value), q.double(_LARGEST_EXACT)), q.eq(value, q.call("FLOOR", value)))
    arms = [
        (whole, q.idiom("text", q.idiom("whole", value))),
        (q.idiom("is_finite", value), q.idiom("text", value)),
    ]
    return q.case(arms)


def number_text(value: float) -> str:
    """What `as_text` gives for a number."""
    return str(int(value)) if abs(value) < _LARGEST_EXACT and value == int(value) else repr(float(value))


def _from_boolean(feature: Feature, raw: Expr) -> Conversion | None:
    matches = {
        word: [level for level in feature.levels if level.lower() in spellings] for word, spellings in _WORDS.items()
    }
    if not any(matches.values()) or any(len(levels) > 1 for levels in matches.values()):
        return None
    # A side that training never saw keeps its own word, and counts as an unseen category.
    spelling = {word: q.text((levels or [word])[0]) for word, levels in matches.items()}
    arms = [(q.text(word), level) for word, level in spelling.items()]
    return Conversion(q.case(arms, on=as_text(raw, Kind.BOOLEAN)))


def _to_boolean(raw: Expr, given: Kind) -> Conversion:
    word = q.call("LOWER", as_text(raw, given))
    value = q.case((q.among(word, spellings), q.text(level)) for level, spellings in _WORDS.items())
    return Conversion(value, q.all_of(q.not_null(word), q.is_null(value)))


def _from_number(feature: Feature, raw: Expr, given: Kind) -> Conversion | None:
    """The number 7 finds the level '007', unless '7' was a level too."""
    levels_of: dict[str, list[str]] = defaultdict(list)
    for level in filter(_NUMERAL.fullmatch, feature.levels):
        levels_of[str(int(level)) if level.isdigit() else number_text(float(level))].append(level)
    if not levels_of:
        return None
    spelling = as_text(raw, given)
    ambiguous = [number for number, levels in levels_of.items() if len(levels) > 1]
    respelled = {number: levels[0] for number, levels in levels_of.items() if levels != [number]}
    value = spelling
    if respelled:
        value = q.coalesce(q.lookup(list(respelled.values()), q.position(list(respelled), spelling)), spelling)
    return Conversion(value, q.among(spelling, ambiguous) if ambiguous else None)


def _calendar_part(feature: Feature, raw: Expr, given: Kind) -> Conversion | None:
    if feature.kind == Kind.TIME:
        if given not in (Kind.TIME, Kind.TEXT):
            return None
        moment = q.idiom("to_time", raw)
    elif given == Kind.INSTANT:
        moment = q.idiom("utc", raw)
    elif given in (Kind.DATE, Kind.TIMESTAMP):
        moment = q.idiom("to_timestamp", raw)
    elif given == Kind.TEXT:
        zoned = q.idiom("matches", q.idiom("text", raw), q.text(_HAS_OFFSET))
        moment = q.when(zoned, q.idiom("utc", q.idiom("text", raw)), q.idiom("parse_timestamp", raw))
    else:
        return None
    value = q.cast(q.idiom(feature.part, moment), "DOUBLE")
    return Conversion(value, _parsed(raw, moment).lossy if given == Kind.TEXT else None)


def level_of(feature: Feature, value: object, what: str) -> str:
    """The level that a Python value names, as in `positive=1` or `class_weight={"yes": 3}`."""
    spellings = [str(value)]
    if isinstance(value, bool):
        spellings += [level for level in feature.levels if level.lower() in _WORDS[str(value).lower()]]
    elif feature.kind == Kind.BOOLEAN:
        spellings += [level for level, words in _WORDS.items() if str(value).lower() in words]
    elif _NUMERAL.fullmatch(str(value)):
        spellings.append(number_text(float(str(value))))
    for spelling in spellings:
        if spelling in feature.levels:
            return spelling
    shown = ", ".join(feature.levels[:12])
    raise SqlmineError(f'{what} names {value!r}, which is not a value of "{feature.column}" ({shown}).')
