"""Notices categories that look like one value typed in two ways, or like numbers or dates."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

from sqlmine.features.schema import Schema
from sqlmine.query.kinds import Kind
from sqlmine.sources.cells import DATE, NUMBER

# Among more, such as codes, some are bound to look alike.
_FEW_LEVELS = 1_000
# Fewer make good categories, whatever they look like.
_MANY_LEVELS = 20
_SHAPES = {"numbers": re.compile(NUMBER), "dates": re.compile(DATE)}
_SWAPPED = str.maketrans(".,", ",.")


def alike_notices(schema: Schema) -> list[str]:
    return [notice for notice, _, _ in _alike(schema)]


def without_pooled_values(notices: Sequence[str], read: Schema, fitted: Schema) -> list[str]:
    """`notices`, quoting none of the categories that were `read` and that the model does not keep."""
    kept = {feature.column: feature.levels for feature in (*fitted.features, fitted.target)}
    unquoted = {
        notice: f'"{column}" has categories that look like one value typed in two ways.'
        for notice, column, values in _alike(read)
        if not all(value in kept.get(column, ()) for value in values)
    }
    return [unquoted.get(notice, notice) for notice in notices]


def _alike(schema: Schema) -> Iterator[tuple[str, str, tuple[str, str]]]:
    """Each notice, with its column and the values that it quotes."""
    for feature in (*schema.features, schema.target):
        if alike := _alike_levels(feature.levels):
            notice = f'"{feature.column}" has both {alike[0]!r} and {alike[1]!r}, which count as different values.'
            yield notice, feature.column, alike


def _alike_levels(levels: Sequence[str]) -> tuple[str, str] | None:
    first: dict[str, str] = {}
    for level in levels if len(levels) <= _FEW_LEVELS else ():
        plain = unicodedata.normalize("NFKC", level).casefold().strip(" .")
        if len(plain) > 1 and first.setdefault(plain, level) != level:
            return first[plain], level
    return None


def mistyped_notices(schema: Schema, meant: Collection[str]) -> list[str]:
    """`meant` are the columns that the user calls categorical."""
    return [
        f'"{feature.column}" holds {what} as text, so its {len(feature.levels):,} values count as categories. '
        f"Cast it to use it as {what}, or name it in categorical."
        for feature in schema.features
        if feature.kind == Kind.TEXT and len(feature.levels) > _MANY_LEVELS and feature.column not in meant
        for what, shape in _SHAPES.items()
        if sum(_has_shape(level.strip(), shape) for level in feature.levels) >= 0.95 * len(feature.levels)
    ]


def _has_shape(text: str, shape: re.Pattern[str]) -> bool:
    return bool(shape.fullmatch(text) or shape.fullmatch(text.translate(_SWAPPED)))
