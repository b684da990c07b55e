"""Numbers and values as a person reads them."""

from __future__ import annotations

from collections.abc import Sequence

_MOST_LISTED = 8
SEE_ALL = "model.describe(full=True) or `sqlmine show --full` prints everything."


def exact(value: float) -> str:
    """A threshold with every digit, so that the printed test is the test that runs."""
    return repr(float(value)).removesuffix(".0")


def amount(weight: float) -> str:
    return f"{weight:,.2f}".rstrip("0").rstrip(".")


def shown(value: str) -> str:
    """A value, quoted where it would otherwise be invisible or break the line."""
    return value if value and value.isprintable() and value == value.strip() else repr(value)


def listed(values: Sequence[str], most: int | None = _MOST_LISTED) -> str:
    names = [shown(value) for value in values[:most]]
    if len(names) < len(values):
        names.append(f"and {len(values) - len(names):,} more")
    return "{" + ", ".join(names) + "}"


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{amount(count)} {noun if count == 1 else plural or noun + 's'}"


def cut(lines: list[str], most: int | None) -> list[str]:
    if most is None or len(lines) <= most:
        return lines
    return [*lines[:most], f"... and {counted(len(lines) - most, 'more line')}. {SEE_ALL}"]
