"""Notices a column that alone nearly gives the label."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sqlglot import exp

from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.draws import sample
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, subquery
from sqlmine.query.workspace import Record

_FEWEST_ROWS = 20
_GLANCE_ROWS = 300
# A leak is right this often, and makes at most this share of the mistakes of always guessing one class.
_ACCURACY = 0.97
_MISTAKES_LEFT = 0.15


def leak_notices(data: TrainingSet) -> list[str]:
    if data.count < _FEWEST_ROWS:
        return []
    scores: list[Record] = []
    # The check is no part of any method, so it is left out of the steps.
    with data.work.unrecorded(), data.work.scope():
        if data.categorical and data.category_counts is not None:
            scores += _mistakes(data, data.category_counts, "row_count" if data.weighted else "n")
        if suspects := _numeric_suspects(data):
            scores += _numeric_mistakes(data, suspects, sample(data), data.count)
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
    """A leak shows in any rows, so a glance at the first ones clears most columns."""
    if data.count <= _GLANCE_ROWS or not data.numeric:
        return data.numeric
    first = bind("features/glance", columns=data.columns, rows=data.rows, most=q.integer(_GLANCE_ROWS))
    cleared = {
        score["attribute"]
        for score in _numeric_mistakes(data, data.numeric, subquery(first, "glance"), _GLANCE_ROWS)
        if score["guess_mistakes"] >= 10 and score["mistakes"] > _rarely_above(_MISTAKES_LEFT * score["guess_mistakes"])
    }
    return [feature for feature in data.numeric if feature.name not in cleared]


def _rarely_above(expected: float) -> float:
    """Two standard deviations above the mean of a count."""
    return expected + 2 * math.sqrt(expected)


def _numeric_mistakes(data: TrainingSet, features: Sequence[Feature], rows: Fragment, count: int) -> list[Record]:
    counts = value_counts(data.work, rows, count, attributes_of(features), [LABEL], {"n": q.COUNT})
    return _mistakes(data, subquery(counts, "counts"), "n")


def _mistakes(data: TrainingSet, counts: Fragment | exp.Table, rows: str) -> list[Record]:
    query = bind("features/leaks", counts=counts, rows=q.internal(rows))
    return data.work.fetch("Look for columns that give the label away", query)
