"""Further rows for a trained model, read as its own features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from sqlmine.errors import SqlmineError
from sqlmine.features.kinds import KINDS
from sqlmine.features.kinds.base import CompositeKind
from sqlmine.features.kinds.numbers import range_summary
from sqlmine.features.labels import count_labels, weight_factors
from sqlmine.features.schema import OTHER, Feature, Schema
from sqlmine.features.training_set import FEWEST_TO_TUNE, LABEL, WEIGHT, LabelTotals, TrainingSet
from sqlmine.limits import MAX_CATEGORIES
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.templates import bind, select
from sqlmine.query.workspace import Workspace

_CLASSES_NAMED = 12


@dataclass(frozen=True)
class Batch:
    data: TrainingSet  # the new rows. Its features describe the earlier rows too.
    schema: Schema  # the updated model's
    rows: int  # the earlier and the new ones
    earlier_weights: list[float]  # by class, as they were
    # By class, the factor for the earlier rows' weights. Balanced weights depend on all the rows.
    rescaling: list[float]

    @property
    def can_tune(self) -> bool:
        return self.rows >= FEWEST_TO_TUNE

    @property
    def is_representative(self) -> bool:
        """Whether a choice that needs rows can be made on the new ones: they are a third of all, of every class."""
        return 3 * self.data.count >= self.rows and all(self.data.class_rows.values())

    @property
    def class_weights(self) -> list[float]:
        parts = zip(self.earlier_weights, self.rescaling, self.data.class_weights, strict=True)
        return [earlier * factor + new for earlier, factor, new in parts]


def read_batch(
    work: Workspace,
    source: Source,
    schema: Schema,
    options: Mapping[str, Any],
    earlier: LabelTotals,
    earlier_weights: list[float],
    earlier_rows: int,
) -> Batch:
    """`source` has each feature under its alias, `label` and, if the model has sample weights, `weight`."""
    target, column, classes = schema.target, options.get("sample_weight"), schema.classes
    groups = count_labels(work, source, LABEL, WEIGHT if column else None)
    found = {group["label"]: group for group in groups if group["label"] is not None}
    if column and (bad := sum(group["n"] - group["valid"] for group in found.values())):
        raise SqlmineError(f'"{column}" has {bad:,} weights that are missing or negative.')
    new = {c: [g["used" if column else "n"], float(g["weight" if column else "n"])] for c, g in found.items()}
    ignored = {label for label in earlier if label not in classes and earlier[label][0]}  # by their class_weight
    if unknown := sorted(label for label in new if new[label][0] and label not in {*classes, *ignored}):
        named = ", ".join(map(repr, unknown[:_CLASSES_NAMED]))
        raise SqlmineError(
            f'"{target.column}" has a class that the model never saw: {named}. '
            f"It has {', '.join(map(repr, classes[:_CLASSES_NAMED]))}. Train again on all the rows."
        )
    class_rows, weights = zip(*(new.get(label, [0, 0.0]) for label in classes), strict=True)
    if not (count := sum(class_rows)):
        raise SqlmineError(f'{source.title} has no rows with a value in "{target.column}" and a weight above zero.')
    totals = {c: [a + b for a, b in zip(own, new.get(c, [0, 0]), strict=True)] for c, own in earlier.items()}
    by_label = weight_factors(replace(target, levels=tuple(totals)), totals, options.get("class_weight"))
    factors = [by_label[list(totals).index(label)] for label in classes]

    weighted = bool(column) or set(factors) != {1}
    factor = q.case(zip(map(q.text, classes), map(q.double, factors), strict=True), on=LABEL)
    weight = q.mul(*[WEIGHT] * bool(column), *[factor] * (set(factors) != {1}))
    columns = [
        *(f.stored for f in (*schema.features, *schema.composites)),
        LABEL,
        *[q.named(weight, WEIGHT)] * weighted,
    ]
    labelled, source_rows = sum(group["n"] for group in found.values()), sum(group["n"] for group in groups)
    usable = q.all_of(q.among(LABEL, classes), *[q.gt(WEIGHT, q.integer(0))] * bool(column))
    query = bind("features/rows", columns=columns, source=source.relation, usable=usable)
    rows = work.view("rows", "Keep the labelled rows", query)
    schema = _widened(work, rows, schema, earlier_rows, count)
    data = TrainingSet(
        work,
        rows,
        replace(schema, composites=tuple(schema.unsummarised)),
        count,
        [own * factor for own, factor in zip(weights, factors, strict=True)],
        weighted=weighted,
        seed=options.get("seed", 0),
        class_rows=dict(zip(classes, class_rows, strict=True)),
        source_rows=source_rows,
        label_totals=totals,
    )
    for why, n in {
        f'whose "{target.column}" is missing': source_rows - labelled,
        "of weight zero": labelled - count,
    }.items():
        if n:
            data.inform(f"Left out {n:,} new row{'s' * (n > 1)} {why}.")
    rescaling = [f * earlier[c][1] / was for c, f, was in zip(classes, factors, earlier_weights, strict=True)]
    return Batch(data, schema, earlier_rows + count, earlier_weights, rescaling)


def _widened(work: Workspace, rows: exp.Table, schema: Schema, earlier: int, count: int) -> Schema:
    """With the new rows' categories, ranges and missing values."""

    def with_known(feature: Feature, known: int) -> Feature:
        share = feature.missing_share
        share = None if share is None else (round(share * earlier) + count - known) / (earlier + count)
        return replace(feature, has_missing=feature.has_missing or known < count, missing_share=share)

    changed: dict[Feature, Feature] = {}
    everything = select([q.STAR], rows)
    if numbers := [feature for feature in schema.features if feature.numeric]:
        query = bind("features/numbers", summary=q.stack(**range_summary(numbers)), rows=everything)
        ranges = {row["attribute"]: row for row in work.fetch("Find the range of each numeric column", query)}
        for feature, row in ((feature, ranges[feature.name]) for feature in numbers):
            ends = [feature.low, feature.high] * (feature.missing_share != 1) + [row["low"], row["high"]] * bool(
                row["known"]
            )
            changed[feature] = with_known(
                replace(feature, low=min(ends or [0.0]), high=max(ends or [0.0])), row["known"]
            )
    if categories := [feature for feature in schema.features if not feature.numeric]:
        cells = q.stack(attribute=[q.text(f.name) for f in categories], category=[f.stored for f in categories])
        sizes: dict[str, dict[str, int]] = {feature.name: {} for feature in categories}
        for row in work.fetch("List the categories", bind("summaries/levels", cells=cells, rows=rows)):
            sizes[row["attribute"]][row["category"]] = row["n"]
        for feature, own in ((feature, sizes[feature.name]) for feature in categories):
            pooled = feature.pooled and (feature.pooled_share * earlier + own.get(OTHER, 0)) / (earlier + count)
            wider = replace(feature, levels=_levels(feature, list(own)), pooled_share=float(pooled))
            changed[feature] = with_known(wider, sum(own.values()))
    for feature in schema.composites:
        kind = next(kind for kind in KINDS if isinstance(kind, CompositeKind) and kind.owns(feature))
        query = select([q.named(q.call("COUNT", kind.if_known(feature.stored)), q.internal("known"))], rows)
        changed[feature] = with_known(
            feature, work.fetch(f"Count the rows that have {feature.name}", query)[0]["known"]
        )
    features, composites = (tuple(changed[f] for f in own) for own in (schema.features, schema.composites))
    return replace(schema, features=features, composites=composites)


def _levels(feature: Feature, new: Sequence[str]) -> tuple[str, ...]:
    if len(levels := {*feature.levels, *new}) > MAX_CATEGORIES:
        raise SqlmineError(
            f'Column "{feature.column}" would have {len(levels):,} categories, above the limit of {MAX_CATEGORIES:,}.'
        )
    return tuple(sorted(levels))
