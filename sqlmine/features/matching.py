"""Finds the category that a number or a moment stands for, by its value.

Levels are stored as the training engine printed them. Other engines print the same value otherwise, and a
file may spell it in yet another way.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import TypeVar

import numpy as np

from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr

Key = TypeVar("Key", float, str)

NUMERAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?\s*", re.ASCII)
LARGEST_EXACT = 2.0**53
_WHOLE = re.compile(r"\s*[+-]?\d+\s*", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ISO_TIME = re.compile(r"\d\d:\d\d")
# No type holds a longer whole number.
_LONGEST_NUMERAL = 60
# Beyond this many levels, a text's shape is quicker to test than whether it is one of them.
_FEW_LEVELS = 500


def levels_by_number(feature: Feature) -> dict[float, list[str]]:
    """The levels that spell each number. A whole number is an int, and so exact."""
    found: dict[float, list[str]] = defaultdict(list)
    for level in feature.levels:
        if feature.kind.is_number or (len(level) <= _LONGEST_NUMERAL and NUMERAL.fullmatch(level)):
            number = int(level) if _WHOLE.fullmatch(level) else float(level)
            found[int(number) if abs(number) < LARGEST_EXACT and number == int(number) else number].append(level)
    twins = {_other_precision(number): levels for number, levels in found.items() if isinstance(number, float)}
    return {twin: levels for twin, levels in twins.items() if twin is not None} | found


def _other_precision(number: float) -> float | None:
    """A FLOAT 0.1 widens to 0.10000000149011612. Gives either one for the other."""
    if abs(number) >= LARGEST_EXACT:
        return None
    narrow = np.float32(number)
    widened, printed = float(narrow), float(str(narrow))
    return {widened: printed, printed: widened}.get(number) if widened % 1 else None


def spelled_like(feature: Feature, text: Expr) -> Expr:
    """True for most of the feature's levels, and never for another spelling of one's number."""
    numbers, levels = levels_by_number(feature), feature.levels
    whole = {key: found for key, found in numbers.items() if isinstance(key, int)}
    if len(levels) > _FEW_LEVELS and 2 * len(whole) > len(levels):
        digits = q.negated(q.idiom("has_non_digit", text))
        widths = {len(level) if level.isdigit() else 0 for found in whole.values() for level in found}
        if len(widths) == 1 and 0 not in widths:
            return q.all_of(q.eq(q.call("LENGTH", text), q.integer(min(widths))), digits)
        if all(found == [str(key)] for key, found in whole.items()):
            return q.all_of(q.ne(q.call("SUBSTR", text, q.integer(1), q.integer(1)), q.text("0")), digits)
    numerals = list(dict.fromkeys(level for found in numbers.values() for level in found))
    return q.among(text, levels if len(levels) <= _FEW_LEVELS else numerals)


def levels_by_moment(feature: Feature, given: Kind) -> dict[str, list[str]]:
    """The levels that spell each moment of the `given` kind, by its ISO form; in UTC if it has a zone."""
    found: dict[str, list[str]] = defaultdict(list)
    for level in filter((_ISO_TIME if given == Kind.TIME else _ISO_DATE).match, feature.levels):
        with suppress(ValueError, OverflowError):
            moment = time.fromisoformat(level) if given == Kind.TIME else datetime.fromisoformat(level)
            if (moment.tzinfo is not None or feature.kind == Kind.INSTANT) == (given == Kind.INSTANT):
                moment = moment.astimezone(UTC) if isinstance(moment, datetime) and moment.tzinfo else moment
                found[str(moment.replace(tzinfo=None))].append(level)
    return found


def level_with_number(levels: Mapping[float, Sequence[str]], number: Expr, otherwise: Expr) -> Expr:
    return _sole_level(levels, lambda numbers: q.position(list(map(float, numbers)), number), otherwise)


def level_with_moment(levels: Mapping[str, Sequence[str]], kind: Kind, moment: Expr, otherwise: Expr) -> Expr:
    def position(moments: Sequence[str]) -> Expr:
        constants = (q.idiom("to_time" if kind == Kind.TIME else "to_timestamp", q.text(key)) for key in moments)
        return q.raw_sql(lambda dialect, found, *items: dialect.place(items, found), moment, *constants)

    return _sole_level(levels, position, otherwise)


def _sole_level(levels: Mapping[Key, Sequence[str]], position: Callable[[list[Key]], Expr], otherwise: Expr) -> Expr:
    """The level that has the row's value, if exactly one has."""
    sole = {key: found[0] for key, found in levels.items() if len(found) == 1}
    return q.coalesce(q.lookup(list(sole.values()), position(list(sole))), otherwise) if sole else otherwise
