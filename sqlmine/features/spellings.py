"""Notices categories that look like one value, typed in two ways."""

import unicodedata
from collections.abc import Sequence

from sqlmine.features.schema import Schema

# Among more, such as codes, some are bound to look alike.
_FEW_LEVELS = 1_000


def alike_notices(schema: Schema) -> list[str]:
    return [
        f'"{feature.column}" has both {alike[0]!r} and {alike[1]!r}, which count as different values.'
        for feature in (*schema.features, schema.target)
        if (alike := _alike_levels(feature.levels))
    ]


def _alike_levels(levels: Sequence[str]) -> tuple[str, str] | None:
    first: dict[str, str] = {}
    for level in levels if len(levels) <= _FEW_LEVELS else ():
        plain = unicodedata.normalize("NFKC", level).casefold().strip(" .")
        if len(plain) > 1 and first.setdefault(plain, level) != level:
            return first[plain], level
    return None
