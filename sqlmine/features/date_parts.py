"""Which parts of a date are features."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from sqlmine.features.kinds.base import LabelledRows
from sqlmine.features.resolution import Resolution, measure
from sqlmine.features.schema import Feature, Schema
from sqlmine.features.training_set import TrainingSet

_RARE_SHARE = 0.05
_FEW_ROWS = 50


def varying_parts(rows: LabelledRows, features: Sequence[Feature], asked: Collection[str]) -> list[Feature]:
    """`features` without the parts that training barely saw vary. Such a part would vary in the rows to come.

    A date whose parts are all like that keeps its last one, if it is `asked` for or if its absence may matter.
    """
    parts = [feature for feature in features if feature.part]
    if not parts:
        return list(features)
    with rows.work.unrecorded(), rows.work.scope():
        view = rows.work.view("dates", "Take the dates apart", rows.select({part: rows.value(part) for part in parts}))
        schema = Schema(tuple(parts), parts[0], "")  # the target plays no part
        found = measure(TrainingSet(rows.work, view, schema, rows.count, [], rows.weighted, seed=0), parts)
    return kept_parts(features, found, asked)


def kept_parts(features: Sequence[Feature], found: Mapping[str, Resolution], asked: Collection[str]) -> list[Feature]:
    parts = [feature for feature in features if feature.part]
    kept = {part for part in parts if _varies(part, found.get(part.name, Resolution()))}
    varying = {part.column for part in kept}
    last = {part.column: part for part in parts}
    kept |= {part for column, part in last.items() if column not in varying and (column in asked or part.has_missing)}
    return [feature for feature in features if not feature.part or feature in kept]


def _varies(part: Feature, found: Resolution) -> bool:
    # However many rows it has, a rare year is the one that all later rows will resemble.
    enough_rows = part.part != "year" and found.others >= _FEW_ROWS
    return found.others > 0 and (1 - found.commonest >= _RARE_SHARE or enough_rows)
