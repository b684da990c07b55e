"""Categories. They are held as text that is compared byte for byte, whatever the column's type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlmine.features.counting import MANY_COLUMNS, attributes_of, value_counts
from sqlmine.features.kinds.base import FeatureKind, LabelledRows, Profile
from sqlmine.features.kinds.numbers import may_identify
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, row_measures
from sqlmine.limits import MAX_CATEGORIES
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import Fragment, bind, select
from sqlmine.query.workspace import Record

_FREE_TEXT_LENGTH = 25
_FEW_ROWS = 20_000


class Categories(FeatureKind):
    def features_of(self, column: Column, role: str) -> list[Feature]:
        return [Feature(column.name, column.kind, numeric=False)] if column.kind.is_scalar else []

    def owns(self, feature: Feature) -> bool:
        return feature.is_category

    def profile(self, rows: LabelledRows, features: Sequence[Feature]) -> list[Profile]:
        batches = [features[at : at + MANY_COLUMNS] for at in range(0, len(features), MANY_COLUMNS)]
        queries, stored = [_counts(rows, batch) for batch in batches], None
        if rows.count > _FEW_ROWS and len(queries) == 1:  # a method that needs them then spares a scan
            stored = rows.work.table("all_category_counts", "Count each category in each class", queries[0])
            queries = [select([q.STAR], stored)]
        found = {row["attribute"]: row for counts in queries for row in _describe(rows, counts)}
        return [replace(_profile(rows, feature, found[feature.name]), counts=stored) for feature in features]


def _counts(rows: LabelledRows, features: Sequence[Feature]) -> Fragment:
    labelled = rows.select({feature: rows.value(feature) for feature in features})
    attributes, measures = attributes_of(features), row_measures(rows.weighted)
    counts = value_counts(rows.work, q.table("labelled"), rows.count, attributes, [LABEL], measures)
    return bind("features/category_counts", rows=labelled, counts=counts)


def _describe(rows: LabelledRows, counts: Fragment) -> list[Record]:
    may_be_too_many = rows.count > MAX_CATEGORIES
    query = bind(
        "features/categories",
        counts=counts,
        rows=q.internal("row_count" if rows.weighted else "n"),
        most=q.integer(MAX_CATEGORIES + 1) if may_be_too_many else None,
        listed=q.internal("are_few") if may_be_too_many else None,
    )
    deciding = "attribute known categories mean_length share_with_spaces"
    found = rows.work.fetch_table("Describe each categorical column", query, deciding)
    rows.work.show(lambda: found.select(deciding.split()))  # no value of a column that may yet be left out
    return list(found.to_pylist())


def _profile(rows: LabelledRows, feature: Feature, found: Record) -> Profile:
    known, distinct, is_text = found["known"], found["categories"], feature.kind == Kind.TEXT
    wordy = is_text and known and found["mean_length"] >= _FREE_TEXT_LENGTH and found["share_with_spaces"] > 0.5
    declared_key = feature.column in rows.source.keys and feature.kind != Kind.FLOAT
    too_many = (
        f'Column "{feature.column}" has {distinct:,} categories, above the limit of {MAX_CATEGORIES:,}. '
        "Exclude it, or group its values."
    )
    return Profile(
        replace(feature, levels=tuple(sorted(found["levels"] or ()))).known_in(known, rows.count),
        rows.value(feature),
        known,
        constant=distinct == 1,
        identifies=distinct == known and (is_text or declared_key or may_identify(feature, rows.source)),
        free_text=bool(wordy) and 2 * distinct > known,
        problem=too_many if distinct > MAX_CATEGORIES else "",
        fewest_mistakes=found["fewest_mistakes"],
    )
