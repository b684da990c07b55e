"""Pools the rare categories of a column that has many, so that a model cannot learn them by heart.

A category stands alone if its rows say more about the class than they mislead. That takes few rows where the
column's categories differ much, and many where they hardly differ.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlmine.features.candidates import Request
from sqlmine.features.copies import most_copies
from sqlmine.features.schema import OTHER, Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select
from sqlmine.query.workspace import Record

_MANY_CATEGORIES = 20
# A category that would have this many rows outside the largest class always stands alone.
_ENOUGH_ROWS = 200
_SIGNAL_TO_NOISE = 2
# Where the frequent categories hold fewer of the rows, they are only the luckiest of the thin ones.
_SMALLEST_SHARE = 0.02


def may_be_pooled(categorical: Sequence[Feature], min_frequency: int | None) -> list[Feature]:
    return [f for f in categorical if min_frequency != 1 and (min_frequency or len(f.levels) > _MANY_CATEGORIES)]


def pooled_features(data: TrainingSet, request: Request) -> tuple[Feature, ...]:
    """The features with their rare categories pooled, and without those that are then constant."""
    min_frequency = request.min_frequency
    if not (many := may_be_pooled(data.categorical, min_frequency)):
        return data.features
    with data.work.scope():
        frequent, rows = _frequent_levels(data, many, min_frequency)
    features = []
    for feature in data.features:
        kept = frequent.get(feature.name)
        if kept is None or len(feature.levels) - len(kept) < 2:
            features.append(feature)
        elif kept or feature.has_missing or request.features is not None:
            share = 1 - (feature.missing_share or 0) - sum(kept.values()) / rows
            levels = tuple(sorted({*kept, OTHER}))
            rare = set(feature.levels) - set(levels)  # the model need not know how these were typed
            respelled = tuple((typed, level) for typed, level in feature.respelled if level not in rare)
            features.append(replace(feature, levels=levels, respelled=respelled, pooled_share=max(share, 1 / rows)))
    # With nothing else to learn from, thin categories are better than none.
    informative = any(f.numeric or len(f.levels) > 1 or f.has_missing for f in features)
    return tuple(features) if informative or data.schema.composites else data.features


def _frequent_levels(
    data: TrainingSet, many: Sequence[Feature], min_frequency: int | None
) -> tuple[dict[str, dict[str, int]], int]:
    """Each column's frequent categories with their rows, and the rows in all."""
    if min_frequency is None and most_copies(data):  # a copy is no further evidence
        distinct = bind("query/distinct", keys=data.columns, rows=data.rows)
        originals = data.work.table("originals", "Count each copied row once", distinct)
        data = replace(data, rows=originals, count=data.work.count(originals))
    counts = data.category_counts
    assert counts is not None
    fewest = {feature.name: float(min_frequency or 0) for feature in many}
    slots: dict[str, Fragment] = {
        "counts": counts,
        "rows": q.internal("row_count" if data.weighted else "n"),
        "chosen": q.among(q.internal("attribute"), list(fewest)),
    }
    if min_frequency is None:
        enough = _ENOUGH_ROWS / data.minority_share
        query = bind("features/category_agreement", thin_below=q.double(enough), **slots)
        for row in data.work.fetch("Measure how much the thin categories differ", query):
            fewest[row["attribute"]] = min(_rows_needed(row), enough)
    needed = q.case(((q.text(name), q.double(rows)) for name, rows in fewest.items()), on=q.internal("attribute"))
    sizes: dict[str, dict[str, int]] = {name: {} for name in fewest}
    for row in data.work.fetch("List the frequent categories", bind("features/category_sizes", fewest=needed, **slots)):
        sizes[row["attribute"]][row["category"]] = row["n"]
    data.work.show(lambda: None)  # they may yet all be pooled
    least = 0 if min_frequency else _SMALLEST_SHARE * data.count
    return {name: own if sum(own.values()) >= least else {} for name, own in sizes.items()}, data.count


def _rows_needed(found: Record) -> float:
    """From the correlation between rows of one category, taken two standard errors lower to allow for chance."""
    freedom = found["classes"] - 1
    agreement = found["agreement"] - 2 * math.sqrt(2 * freedom * found["noise"])
    if not freedom or agreement <= 0:
        return math.inf
    correlation = agreement / (freedom * found["pairs"])
    return max(round(_SIGNAL_TO_NOISE * (1 - correlation) / correlation, 6), 2.0)


def with_pooling(data: TrainingSet, carried: Sequence[Expr] = ()) -> TrainingSet:
    """`data` as the algorithms that pool rare categories see it. Its rows keep the `carried` columns."""
    if data.pooled_features in (None, data.features):
        return data
    assert data.pooled_features is not None
    features = {feature.name: feature for feature in data.pooled_features}
    for before in data.features:
        if (notice := _notice(before, features.get(before.name))) and notice not in data.notices:
            data.inform(notice)
    columns = [q.named(feature.pooling(feature.stored), feature.alias) for feature in features.values()]
    query = select([*columns, *data.columns[len(data.features) :], *carried], data.rows)
    rows = data.work.view("pooled", f"Pool the rare categories as {OTHER}", query)
    return replace(data, rows=rows, schema=replace(data.schema, features=data.pooled_features))


def _notice(before: Feature, after: Feature | None) -> str:
    total = f"{len(before.levels):,} categories"
    if after is None:
        return f'Left out "{before.column}": its {total} have too few rows each to learn from.'
    pooled = len(before.levels) - len(after.levels) + 1
    return f'"{before.column}" has {total}. The {pooled:,} rarest count as one, {OTHER}.' if after.pooled else ""
