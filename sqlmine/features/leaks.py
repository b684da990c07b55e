"""Notices a column that alone nearly gives the label."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.random_keys import sample
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, subquery
from sqlmine.query.workspace import Record

_FEWEST_ROWS = 20
_HEAD_ROWS = 300
# So few values are quicker to judge in one query than in two.
_FEW_VALUES = 5_000
# A leak is right this often, and makes at most this share of the mistakes of always guessing one class.
_ACCURACY = 0.97
_MISTAKES_LEFT = 0.15


def leak_notices(data: TrainingSet) -> list[str]:
    if data.count < _FEWEST_ROWS:
        return []
    if 2 * len(data.schema.classes) > data.count:  # any column of distinct numbers would look like a leak
        return [
            f'"{data.schema.target.column}" has {len(data.schema.classes)} classes in {data.count} rows, '
            "so a model can only memorise them. Check that it is the target you meant."
        ]
    # The profile has cleared most categories.
    suspects = [f for f in data.categorical if data.fewest_mistakes[f.name] <= (1 - _ACCURACY) * data.count]
    with data.work.checking(), data.work.scope():
        numbers = _numeric_suspects(data)
        rows = sample(data) if numbers else data.rows
        if rows is data.rows:
            scores = _mistakes(data, suspects + numbers, rows, data.count)
        else:
            scores = _mistakes(data, suspects, data.rows, data.count) + _mistakes(data, numbers, rows, data.count)
    leaks = {
        score["attribute"]
        for score in scores
        if score["mistakes"] <= min((1 - _ACCURACY) * score["n"], _MISTAKES_LEFT * score["guess_mistakes"])
        and score["guess_mistakes"] > 0
    }
    return [
        f'"{column}" alone nearly gives "{data.schema.target.column}". '
        "It may be a leak: exclude it if it is not known at the time of prediction."
        for column in dict.fromkeys(feature.column for feature in data.features if feature.name in leaks)
    ]


def _numeric_suspects(data: TrainingSet) -> list[Feature]:
    """A leak shows in any rows, so the first ones clear most columns."""
    if data.count <= _HEAD_ROWS or data.count * len(data.numeric) <= _FEW_VALUES:
        return data.numeric
    first = bind("features/head", columns=data.columns, rows=data.rows, most=q.integer(_HEAD_ROWS))
    cleared = {
        score["attribute"]
        for score in _mistakes(data, data.numeric, subquery(first, "head"), _HEAD_ROWS)
        if score["guess_mistakes"] >= 10 and score["mistakes"] > _rarely_above(_MISTAKES_LEFT * score["guess_mistakes"])
    }
    return [feature for feature in data.numeric if feature.name not in cleared]


def _rarely_above(expected: float) -> float:
    """Two standard deviations above the mean of a count."""
    return expected + 2 * math.sqrt(expected)


def _mistakes(data: TrainingSet, features: Sequence[Feature], rows: Fragment, count: int) -> list[Record]:
    if not features:
        return []
    counts = value_counts(
        data.work, rows, count, attributes_of(features), [LABEL], {"n": q.COUNT}, in_one_scan=count <= _FEW_VALUES
    )
    query = bind("features/leaks", counts=subquery(counts, "counts"))
    return data.work.fetch("Look for columns that give the label away", query)
