"""Declares an algorithm's options and checks the values given for them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from sqlmine.errors import SqlmineError, did_you_mean

Options = dict[str, Any]


@dataclass(frozen=True)
class Option:
    """A default of None means "chosen to suit the table"."""

    default: Any
    allowed: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any]


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_real(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole(default: int | None, least: int = 1, most: int = 2**31 - 1) -> Option:
    allowed = f"a whole number of at least {least}" if most == 2**31 - 1 else f"a whole number from {least} to {most:,}"
    return Option(default, allowed, lambda value: is_whole(value) and least <= value <= most, int)


def positive(default: float | None, most: float = 1e12, *, or_zero: bool = False) -> Option:
    allowed = f"a number {'of at least' if or_zero else 'above'} 0 and at most {most:g}"
    return Option(default, allowed, lambda x: is_real(x) and (0 < x <= most or (or_zero and x == 0)), float)


def flag(default: bool | None) -> Option:
    return Option(default, "True or False", lambda value: isinstance(value, bool), bool)


def one_of(default: str, *others: str) -> Option:
    choices = (default, *others)
    allowed = " or ".join(map(repr, choices))
    return Option(default, allowed, lambda value: isinstance(value, str) and value in choices, str)


def resolve(owner: str, declared: Mapping[str, Option], given: Mapping[str, Any]) -> Options:
    """Every declared option, at its given value or its default."""
    resolved = {name: option.default for name, option in declared.items()}
    by_lower_case = {name.lower(): name for name in declared}  # CREATE MODEL ignores case
    for spelled, value in given.items():
        name = by_lower_case.get(spelled, spelled)
        if name not in declared:
            raise SqlmineError(f'{owner} has no option "{name}".{did_you_mean(name, declared)}')
        option = declared[name]
        if value is None and option.default is None:
            continue
        if not option.accepts(value):
            raise SqlmineError(f"{name} must be {option.allowed}, not {value!r}.")
        resolved[name] = option.convert(value)
    return resolved
