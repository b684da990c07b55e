"""Measures each candidate feature: its range or its categories, and how much of it is missing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind


@dataclass(frozen=True)
class Profile:
    feature: Feature
    known: int
    distinct: int | None  # None where it was not worth counting
    mean_length: float = 0.0
    share_with_spaces: float = 0.0

    @property
    def constant(self) -> bool:
        single = self.feature.low == self.feature.high if self.feature.numeric else self.distinct == 1
        return self.known == 0 or (single and not self.feature.has_missing)


def with_missing(feature: Feature, known: int, rows: int) -> Feature:
    """`feature`, which has a value in `known` of the training `rows`."""
    return replace(feature, has_missing=known < rows, missing_share=(rows - known) / rows)


def range_summary(features: Sequence[Feature]) -> dict[str, list[q.Expr]]:
    return {
        "attribute": [q.text(feature.name) for feature in features],
        "known": [q.call("COUNT", feature.stored) for feature in features],
        "low": [q.call("MIN", feature.stored) for feature in features],
        "high": [q.call("MAX", feature.stored) for feature in features],
    }


def profile_numbers(data: TrainingSet, count_distinct: Collection[Feature]) -> list[Profile]:
    features = data.numeric
    if not features:
        return []
    summary = range_summary(features)
    if count_distinct:
        summary["distinct_values"] = [
            q.call("COUNT", exp.Distinct(expressions=[feature.stored])) if feature in count_distinct else q.NULL
            for feature in features
        ]
    query = bind("features/numbers", summary=q.stack(**summary), rows=data.rows)
    measured = {row["attribute"]: row for row in data.work.fetch("Find the range of each numeric column", query)}
    profiles = []
    for feature in features:
        row = measured[feature.name]
        ranged = replace(feature, low=row["low"] or 0.0, high=row["high"] or 0.0)
        profiles.append(
            Profile(with_missing(ranged, row["known"], data.count), row["known"], row.get("distinct_values"))
        )
    return profiles


def count_categories(data: TrainingSet) -> exp.Table | None:
    attributes = [attribute for attribute in attributes_of(data.features) if not attribute.feature.numeric]
    if not attributes:
        return None
    measures = {"n": data.size} | ({"row_count": q.COUNT} if data.weighted else {})
    query = value_counts(data.work, data.rows, data.count, attributes, [LABEL], measures)
    title = "Count each category in each class"
    return data.work.table("category_counts", title, query, shown_by="column_number, category, label")


def profile_categories(data: TrainingSet) -> list[Profile]:
    if data.category_counts is None:
        return []
    query = bind(
        "features/categories", counts=data.category_counts, rows=q.internal("row_count" if data.weighted else "n")
    )
    measured = {row["attribute"]: row for row in data.work.fetch("Describe each categorical column", query)}
    profiles = []
    for feature in data.categorical:
        row = measured.get(feature.name, defaultdict(int))
        known = int(row["known"])
        marked = with_missing(feature, known, data.count)
        profiles.append(Profile(marked, known, row["categories"], row["mean_length"], row["share_with_spaces"]))
    return profiles


def with_levels(data: TrainingSet, features: Sequence[Feature]) -> tuple[Feature, ...]:
    """`features`, the categorical ones with their categories."""
    names = [feature.name for feature in features if not feature.numeric]
    levels: dict[str, list[str]] = defaultdict(list)
    if names and data.category_counts is not None:
        query = bind("features/levels", counts=data.category_counts, chosen=q.among(q.internal("attribute"), names))
        for row in data.work.fetch("List the categories of the chosen columns", query):
            levels[row["attribute"]].append(row["category"])
    return tuple(replace(feature, levels=tuple(sorted(levels[feature.name]))) for feature in features)


def category_shares(data: TrainingSet) -> dict[tuple[str, str | None], float]:
    if not data.categorical or data.category_counts is None:
        return {}
    chosen = q.among(q.internal("attribute"), [feature.name for feature in data.categorical])
    query = bind("features/category_shares", counts=data.category_counts, chosen=chosen)
    return {
        (row["attribute"], row["category"]): row["share"]
        for row in data.work.fetch("The share of each category", query)
    }
