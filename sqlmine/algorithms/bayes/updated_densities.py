"""A number's densities after an update.

Means and variances combine exactly. The least variance depends on how coarse the column is, and its distinct values
are not stored. So that is bounded from both sides, and it is exact if both bounds give the same densities.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from sqlmine.algorithms.bayes.densities import distributions, floored_moments, has_long_tail, spread_by_tail
from sqlmine.algorithms.bayes.params import Distributions, NumberSummary
from sqlmine.features.batch import Batch
from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.moments import Moments, class_moments, pooled
from sqlmine.features.resolution import Resolution
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import bind, select, subquery
from sqlmine.query.workspace import Record

_MOST_LISTED = 1_000


def updated_densities(earlier: Mapping[Feature, NumberSummary], batch: Batch) -> dict[str, Distributions]:
    """For each numeric feature, by name. `earlier` has the features as they were."""
    data, fits, unsure = batch.data, {}, []
    if not earlier:
        return {}
    moments, (spreads, common) = class_moments(data), _measured(data, earlier)
    for feature, (before, was) in zip(data.numeric, earlier.items(), strict=True):
        parts = zip(was["moments"], batch.rescaling, moments[feature.name], strict=True)
        classes = [pooled([Moments(n * factor, mean, variance), new]) for (n, mean, variance), factor, new in parts]
        spread, total = spreads.get(feature.name, {}), pooled(classes).n or 1.0
        weights = [
            [
                n * factor + common.get((feature.name, value, label), 0)
                for n, factor, label in zip(own, batch.rescaling, data.schema.classes, strict=True)
            ]
            for value, own in zip(was["common"], was["common_weights"], strict=True)
        ]
        wider = (feature.low < before.low) + (feature.high > before.high) if was["values"] else 0
        values = max(was["values"] + wider, spread.get("distinct_values", 0))
        gap, least_gap, most_gap = _gaps(before, feature, was, values, 2 * (spread.get("half_gap") or 0.0))
        others = spread.get("commonest", 0.0)
        rest = min(was["rest"] * max(batch.rescaling) + others, max(total - sum(map(sum, weights)), 0))
        least, most = (round(max([other, *map(sum, weights)]) / total, 12) for other in (others, rest))
        steps = (Resolution(values, *pair) for pair in ((gap, least), (least_gap, least), (most_gap, most)))
        found, low, high = (floored_moments(classes, step) for step in steps)
        in_question, shared = batch.can_tune and has_long_tail(feature, found), was["shared"]
        if in_question and batch.is_representative:
            shared = bool(spread_by_tail(data, {feature: found}))
        if low != high or in_question:
            unsure.append(f'"{feature.name}"')
        summary = NumberSummary(
            moments=[[own.n, own.mean, own.variance] for own in classes],
            values=values,
            gap=gap,
            common=was["common"],
            common_weights=weights,
            rest=rest,
            shared=shared and in_question,
        )
        fits[feature.name] = distributions(found, summary)
    if unsure:
        data.inform(
            f"The limits on the variances of {', '.join(unsure)} were chosen on a part of the rows. "
            "Training on all the rows might choose others."
        )
    return fits


def _is_whole(feature: Feature) -> bool:
    return feature.kind == Kind.INTEGER or bool(feature.part)


def _known_values(feature: Feature, was: NumberSummary) -> Sequence[float]:
    """Those that the earlier rows are known to have."""
    if _is_whole(feature) and was["values"] == feature.high - feature.low + 1 <= _MOST_LISTED:
        return [feature.low + step for step in range(was["values"])]
    return sorted({feature.low, feature.high, *was["common"]}) if was["values"] else []


def _gaps(
    before: Feature, feature: Feature, was: NumberSummary, values: int, measured: float
) -> tuple[float, float, float]:
    """The median gap between neighbouring values, and the least and the most that it can be."""
    if len(_known_values(before, was)) == was["values"]:
        return measured, measured, measured
    # No gap is below the least, half of them are at least the median, and together they span the range.
    least = float(_is_whole(feature))
    most = 2 * (feature.high - feature.low) / max(values - 1, 1) - least
    most = math.floor(most) if least else most
    # Training may take a column of very many values to have no gaps.
    return min(was["gap"], most), least * (values < _MOST_LISTED), most


def _measured(
    data: TrainingSet, earlier: Mapping[Feature, NumberSummary]
) -> tuple[dict[str, Record], dict[tuple[str, float, str], float]]:
    """The spread of the known and the new values, and the new rows' weight at each common value in each class."""
    work, attribute, number, n = data.work, q.internal("attribute"), q.internal("number"), q.internal("n")
    query = value_counts(work, data.rows, data.count, attributes_of(data.numeric), [LABEL], {"n": data.size})
    tests = [
        q.all_of(q.eq(attribute, q.text(f.name)), q.eq(number, q.double(x)))
        for f, was in earlier.items()
        for x in was["common"]
    ]
    is_common = q.any_of(*tests) if tests else q.FALSE
    known = [(f.name, float(x), 0.0) for f, was in earlier.items() for x in _known_values(f, was)]
    with work.unrecorded():
        counts = work.table("value_counts", "Count each value in each class", query)
        rows = work.fetch("Count the common values", select([attribute, number, LABEL, n], counts, is_common))
        others = select([attribute, number, q.named(q.when(is_common, q.integer(0), n), n)], counts)
        listed = q.rows({"attribute": "VARCHAR", "number": "DOUBLE", "n": "DOUBLE"}, known or [("", 0.0, 0.0)])
        added = bind("bayes/added", keys=[attribute, number], typed=[attribute, number], earlier=listed, counts=others)
        query = bind("features/value_spread", counts=select([q.STAR], subquery(added, "added")))
        spreads = {row["attribute"]: row for row in work.fetch("Measure how coarse each number is", query)}
    return spreads, {(row["attribute"], row["number"], row["label"]): row["n"] for row in rows}
