"""Turns a column into a feature's value, the same way in training and in scoring.

A column of another kind than the one trained on converts without loss or is an error. It never passes
as missing.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlmine.errors import SqlmineError
from sqlmine.features import fields, matching, vectors
from sqlmine.features.matching import LARGEST_EXACT, NUMERAL, levels_by_number
from sqlmine.features.schema import Feature, Shape
from sqlmine.limits import MAX_MAGNITUDE
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr

_WORDS = {"true": ("true", "t", "yes", "y", "1"), "false": ("false", "f", "no", "n", "0")}
_TEMPORAL = (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME)
_HELD = {kind: fields.HELD[kind] for kind in (Kind.BOOLEAN, Kind.VECTOR, Kind.LIST)} | {
    Kind.DATE: "dates without a time zone",
    Kind.TIMESTAMP: "timestamps without a time zone",
    Kind.INSTANT: "timestamps with a time zone",
    Kind.TIME: "times",
}


@dataclass(frozen=True)
class Conversion:
    """`value` never fails. `lossy` is true for a row whose value would be wrong."""

    value: Expr
    lossy: Expr | None = None
    # For a category that may need a search for the level of the same value: its own spelling, and a quick
    # test that is true only where that is `value` already.
    spelling: Expr | None = None
    settled: Expr | None = None
    unpooled: Expr | None = None  # a category as it is before the rare ones are pooled
    complaint: Expr = q.NULL  # for a row that is `lossy`; only `unchecked` gives it


def read(feature: Feature, column: Column, *, bounded: bool = False, table: str | None = None) -> Expr:
    """The feature's value from a column whose type is known. `table` is an alias as the user wrote it."""
    if column.problem:
        raise SqlmineError(column.problem)
    raw = q.col(column.name) if table is None else q.raw_sql(lambda _, name: f"{table}.{name}", q.quoted(column.name))
    return read_value(feature, raw, column, bounded=bounded)


def read_value(feature: Feature, raw: Expr, column: Column, *, bounded: bool) -> Expr:
    conversion = unchecked(feature, raw, column, bounded=bounded)
    value = conversion.value
    if conversion.lossy is not None:
        value = q.when(conversion.lossy, q.failure(conversion.complaint, feature.value_type), value)
    if feature.is_category:
        return _comparable(value, raw, column)
    return q.known_double(value) if feature.numeric else value


def _comparable(category: Expr, raw: Expr, column: Column) -> Expr:
    """`category` as text that compares bytewise, without the casts and collations that this column does not need."""
    if not column.bytewise:
        return q.idiom("bytewise", category)

    def plain(part: Expr) -> Expr | None:
        is_text = q.name_of(part) == "text" and part.expressions[0] is raw and column.type == "VARCHAR"
        return q.rewrite(part.expressions[0], plain) if is_text or q.name_of(part) == "bytewise" else None

    return q.rewrite(category, plain)


def unchecked(feature: Feature, raw: Expr, column: Column, *, bounded: bool) -> Conversion:
    """The feature's value, for a caller that raises the complaint itself. `raw` is its `root` column."""
    if feature.path:
        return _from_field(feature, raw, column, bounded=bounded)
    conversion = convert(feature, raw, column.kind)
    if conversion is None:
        conversion = Conversion(q.cast(q.NULL, feature.value_type), is_known(raw, column.kind))
    elif feature.numeric and column.kind.is_number and not feature.part:
        conversion = Conversion(raw if column.type == "DOUBLE" else q.cast(raw, "DOUBLE"))
    if feature.numeric and not feature.part and column.kind not in (Kind.INTEGER, Kind.BOOLEAN):
        conversion = replace(conversion, value=finite(conversion.value, bounded=bounded))
    return replace(conversion, complaint=complaint(feature, raw, column.kind)) if conversion.lossy else conversion


def _from_field(feature: Feature, raw: Expr, column: Column, *, bounded: bool) -> Conversion:
    field = fields.extracted(feature.column, feature.path, feature.kind, raw, column)
    found = unchecked(replace(feature, path=()), field.raw, field.column, bounded=bounded)
    if field.wrong is None:
        return found
    if found.lossy is None or (feature.numeric and not feature.part):  # a JSON number always parses
        return replace(found, lossy=field.wrong, complaint=field.complaint)
    either = q.any_of(field.wrong, found.lossy)
    return replace(found, lossy=either, complaint=q.when(field.wrong, field.complaint, found.complaint))


def finite(value: Expr, *, bounded: bool = False) -> Expr:
    """NULL for NaN and the infinities. A `bounded` value is also kept small enough to square."""
    if not bounded:
        return q.when(q.idiom("is_finite", value), value)
    largest = q.double(MAX_MAGNITUDE)
    small = q.le(q.call("ABS", value), largest)
    return q.case([(small, value), (q.idiom("is_finite", value), q.mul(q.call("SIGN", value), largest))])


def is_known(raw: Expr, given: Kind) -> Expr:
    """NaN is missing whatever the column held in training, since frames store an empty column that way."""
    return q.idiom("is_finite", q.idiom("to_double", raw)) if given == Kind.FLOAT else q.not_null(raw)


def complaint(feature: Feature, raw: Expr, given: Kind | None = None) -> Expr:
    """The message for a value that cannot be read."""
    held = "numbers" if feature.kind.is_number else _HELD.get(feature.kind)
    held = held or ("text" if feature.shape == Shape.WORDS else f"text such as '{''.join(feature.levels[:1])}'")
    if feature.length:
        held = f"arrays of {feature.length:,} numbers"
    message = f'sqlmine: column "{feature.column}" held {held} in training, and cannot be read from '
    if feature.shape == Shape.VECTOR and given == Kind.VECTOR:
        length = q.idiom("length", q.cast(raw, feature.value_type))
        of_length = q.idiom("concat", q.text("an array of "), q.idiom("text", length))
        found = q.when(q.eq(length, q.integer(feature.length)), q.text(f"one with {vectors.UNUSABLE}"), of_length)
        # Without CONCAT, PostgreSQL could fold the message to a constant, and raise it while it plans.
        return q.idiom("concat", q.text(message), found)
    shown = q.idiom("text", raw)
    if feature.shape != Shape.SCALAR:
        shown = q.call("SUBSTR", shown, q.integer(1), q.integer(fields.LONGEST_SHOWN))
    found = q.idiom("concat", q.text(f"{message}the value "), shown)
    if feature.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT):
        return q.idiom("concat", found, q.text(". Convert it first, in the time zone that it is meant in."))
    return found


def convert(feature: Feature, raw: Expr, given: Kind) -> Conversion | None:
    """How to read a column of the `given` kind; None if no value of that kind can be read."""
    if feature.shape != Shape.SCALAR:
        return _composite(feature, raw, given)
    if not given.is_scalar:
        return None
    if feature.pooled:
        return _pooled(feature, raw, given)
    if feature.part:
        moment = _moment(feature.kind, raw, given)
        return moment and replace(moment, value=q.cast(q.idiom(feature.part, moment.value), "DOUBLE"))
    if feature.numeric:
        if given.is_number or given == Kind.BOOLEAN:
            return Conversion(q.idiom("to_double", raw) if given.is_number else q.idiom("from_boolean", raw))
        return _parsed(raw, q.idiom("parse_double", raw)) if given == Kind.TEXT else None
    if given == feature.kind == Kind.TEXT:
        return _from_text(feature, _tidied(feature, as_text(raw, given)))
    if given == feature.kind == Kind.BOOLEAN:
        return Conversion(as_text(raw, given))
    if given == Kind.BOOLEAN:
        return _from_boolean(feature, raw)
    if feature.kind == Kind.BOOLEAN:
        return _to_boolean(raw, given) if given == Kind.TEXT or given.is_number else None
    if feature.kind.is_number and given == Kind.TEXT:
        parsed = _parsed(raw, q.idiom("parse_double", raw))
        exact = q.lt(q.call("ABS", parsed.value), q.double(LARGEST_EXACT))
        spelling = q.when(exact, as_text(parsed.value, Kind.FLOAT), q.idiom("text", raw))
        return replace(_from_number(feature, parsed.value, spelling), lossy=parsed.lossy)
    if given.is_number and (feature.kind.is_number or (feature.kind == Kind.TEXT and levels_by_number(feature))):
        return _from_number(feature, q.idiom("to_double", raw), as_text(raw, given))
    if feature.kind in _TEMPORAL and given in (feature.kind, Kind.TEXT):
        return _from_moment(feature, feature.kind, raw, given)
    if feature.kind == Kind.TEXT and given in _TEMPORAL and matching.levels_by_moment(feature, given):
        return _from_moment(feature, given, raw, given)
    return None


def _composite(feature: Feature, raw: Expr, given: Kind) -> Conversion | None:
    if feature.shape == Shape.WORDS:
        return Conversion(q.call("NULLIF", q.idiom("text", raw), q.text(""))) if given == Kind.TEXT else None
    if given not in (Kind.VECTOR, Kind.LIST):
        return None
    items = q.cast(raw, "DOUBLE[]" if given == Kind.VECTOR else "VARCHAR[]")
    length = q.idiom("length", items)
    filled = q.gt(length, q.integer(0))
    if feature.shape == Shape.SET and given == Kind.LIST:
        return Conversion(q.when(filled, items))
    if given != feature.kind:  # an empty list may have any type
        return Conversion(q.cast(q.NULL, feature.value_type), filled)
    if feature.shape == Shape.SET:
        return Conversion(q.when(filled, q.idiom("codes", raw)))
    if not feature.length:  # training has yet to find it
        return Conversion(q.when(filled, items))
    return Conversion(q.when(q.eq(length, q.integer(feature.length)), items), vectors.unreadable(feature, items))


def _pooled(feature: Feature, raw: Expr, given: Kind) -> Conversion | None:
    found = convert(replace(feature, levels=feature.own_levels, pooled_share=0.0), raw, given)
    if found is None and feature.kind == Kind.TEXT and given.is_number:  # the codes that are numbers were all rare
        found = Conversion(as_text(raw, given))
    return found and Conversion(feature.pooling(q.idiom("bytewise", found.value)), found.lossy, unpooled=found.value)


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
    whole = q.all_of(q.lt(q.call("ABS", value), q.double(LARGEST_EXACT)), q.eq(value, q.call("FLOOR", value)))
    text = q.idiom("text", q.idiom("whole", value))
    return q.case([(whole, text), (q.idiom("is_finite", value), q.idiom("text", value))])


def number_text(value: float) -> str:
    """What `as_text` gives for a number."""
    return str(int(value)) if abs(value) < LARGEST_EXACT and value == int(value) else repr(float(value))


def _from_boolean(feature: Feature, raw: Expr) -> Conversion | None:
    matches = {word: [level for level in feature.levels if level.lower() in _WORDS[word]] for word in _WORDS}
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


def _unless_settled(settled: Expr, spelling: Expr, searched: Expr) -> Conversion:
    if searched is spelling:
        return Conversion(spelling)
    return Conversion(q.when(settled, spelling, searched), spelling=spelling, settled=settled)


def _from_text(feature: Feature, text: Expr) -> Conversion:
    """'1.0' finds the level '1', and '2134' the level '02134'."""
    numbers = levels_by_number(feature)
    # Two long codes may round to the same DOUBLE.
    exact = {key: levels for key, levels in numbers.items() if isinstance(key, float) or abs(key) < LARGEST_EXACT}
    plain = q.idiom("bytewise", text)
    settled = q.any_of(matching.spelled_like(feature, plain), q.idiom("no_numeral", plain))
    return _unless_settled(settled, text, matching.level_with_number(exact, q.idiom("parse_double", text), text))


def _from_number(feature: Feature, number: Expr, spelling: Expr) -> Conversion:
    """The number 7 finds the level '007', unless '7' was a level too.

    Every engine prints a whole number alike, and exactly, so those are found by their `spelling`.
    """
    numbers = levels_by_number(feature)
    whole = {str(key): levels for key, levels in numbers.items() if isinstance(key, int)}
    others = {key: levels for key, levels in numbers.items() if isinstance(key, float)}
    value = matching.level_with_number(others, number, spelling)
    if respelled := {key: levels[0] for key, levels in whole.items() if levels != [key]}:
        value = q.coalesce(q.lookup(list(respelled.values()), q.position(list(respelled), spelling)), value)
    doubts = []
    if keys := [key for key, levels in whole.items() if len(levels) > 1]:
        doubts.append(q.among(spelling, keys))
    if fractions := [key for key, levels in others.items() if len(levels) > 1]:
        doubts.append(q.not_null(q.position(fractions, number)))
    lossy = q.any_of(*doubts) if doubts else None
    return Conversion(value, lossy) if value is spelling else Conversion(value, lossy, spelling, q.eq(value, spelling))


def _from_moment(feature: Feature, kind: Kind, raw: Expr, given: Kind) -> Conversion | None:
    """A date or a time as a category."""
    if (moment := _moment(kind, raw, given)) is None:
        return None
    spelling = as_text(raw, given)
    searched = matching.level_with_moment(matching.levels_by_moment(feature, kind), kind, moment.value, spelling)
    settled = q.among(q.idiom("bytewise", spelling), feature.levels)
    return replace(_unless_settled(settled, spelling, searched), lossy=moment.lossy)


def _moment(kind: Kind, raw: Expr, given: Kind) -> Conversion | None:
    """A time or a timestamp, in UTC if `kind` has a zone.

    Between a clock's reading and an instant lies a zone that only the user knows, so neither passes for the other.
    """
    if given != Kind.TEXT:
        if given != kind and {given, kind} != {Kind.DATE, Kind.TIMESTAMP}:
            return None
        return Conversion(q.idiom({Kind.TIME: "to_time", Kind.INSTANT: "utc"}.get(kind, "to_timestamp"), raw))
    if kind == Kind.TIME:
        return _parsed(raw, q.idiom("to_time", raw))
    text = q.idiom("text", raw)
    if kind == Kind.INSTANT:
        return _parsed(raw, q.when(q.idiom("has_zone", text), q.idiom("utc", text)))
    return _parsed(raw, q.when(q.negated(q.idiom("has_offset", text)), q.idiom("parse_timestamp", raw)))


def level_of(feature: Feature, value: object, what: str) -> str:
    """The level that a Python value names, as in `positive=1` or `class_weight={"yes": 3}`."""
    spellings = [str(value)]
    if isinstance(value, bool):
        spellings += [level for level in feature.levels if level.lower() in _WORDS[str(value).lower()]]
    elif feature.kind == Kind.BOOLEAN:
        spellings += [level for level, words in _WORDS.items() if str(value).lower() in words]
    elif NUMERAL.fullmatch(str(value)):
        number = float(str(value))
        same = levels_by_number(feature).get(number, [])
        spellings += same if len(same) == 1 else [number_text(number)]
    for spelling in spellings:
        if spelling in feature.levels:
            return spelling
    shown = ", ".join(feature.levels[:12])
    raise SqlmineError(f'{what} names {value!r}, which is not a value of "{feature.column}" ({shown}).')
