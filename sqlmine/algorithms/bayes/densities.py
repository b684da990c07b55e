"""The normal densities of naive Bayes, with variances that keep one column from swamping the others."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlmine.algorithms.bayes.params import Distributions, NumberSummary
from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.moments import Moments, class_moments, pooled
from sqlmine.features.resolution import Resolution, resolutions
from sqlmine.features.schema import Feature
from sqlmine.features.terms import FEWEST_ROWS
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, select

# A class in which a feature is constant gets this share of the feature's overall variance.
_VARIANCE_FLOOR = 1e-9
_SMALLEST_VARIANCE = 1e-80
_UNEQUAL_VARIANCES = 25
_ALIKE = 0.25
# A value that this share of the rows have may come to be that of most rows, so an update keeps count of it.
_COMMON = 0.25
# A column whose values were not counted has at least so many.
_CONTINUOUS_VALUES = 1_000


def densities(data: TrainingSet) -> dict[str, Distributions]:
    """For each numeric feature, by name, the mean and the variance of each class."""
    steps, moments = resolutions(data), class_moments(data)
    limited = {feature: floored_moments(moments[feature.name], steps[feature.name]) for feature in data.numeric}
    shared = spread_by_tail(data, limited) if data.can_tune else []
    pairs = {
        f.name: _both_values(f, moments[f.name]) for f in data.numeric if steps[f.name].values == 2 and f.low < f.high
    }
    counted = [f for f in data.numeric if steps[f.name].commonest >= _COMMON and f.name not in pairs]
    common = _common_values(data, counted) | pairs
    fits = {}
    for feature, classes in limited.items():
        step, weights, total = steps[feature.name], common.get(feature.name, {}), sum(own.n for own in classes)
        is_counted = bool(step.values or not total)
        summary = NumberSummary(
            moments=[[own.n, own.mean, own.variance] for own in moments[feature.name]],
            values=step.values if is_counted else _CONTINUOUS_VALUES,
            gap=step.gap,
            common=list(weights),
            common_weights=list(weights.values()),
            rest=min((step.commonest if is_counted else _COMMON) * total, total - sum(map(sum, weights.values()))),
            shared=feature in shared,
        )
        fits[feature.name] = distributions(classes, summary)
    return fits


def distributions(classes: Sequence[Moments], summary: NumberSummary) -> Distributions:
    variances = [own.variance for own in classes]
    if summary["shared"]:
        variances = [sum(own.n * own.variance for own in classes) / sum(own.n for own in classes)] * len(classes)
    return {"means": [own.mean for own in classes], "variances": variances, "summary": summary}


def _both_values(feature: Feature, classes: Sequence[Moments]) -> dict[float, list[float]]:
    """With two values, each class's mean says how many of its rows have each. That spares a scan."""
    highs = [own.n * (own.mean - feature.low) / (feature.high - feature.low) for own in classes]
    return {feature.low: [own.n - high for own, high in zip(classes, highs, strict=True)], feature.high: highs}


def _common_values(data: TrainingSet, features: Sequence[Feature]) -> dict[str, dict[float, list[float]]]:
    """By name, value and class."""
    classes = data.schema.classes
    found: dict[str, dict[float, list[float]]] = defaultdict(dict)
    if features:
        measures = {"n": data.size, "row_count": q.COUNT}
        counts = value_counts(data.work, data.rows, data.count, attributes_of(features), [LABEL], measures)
        query = bind("bayes/common_values", counts=counts, share=q.double(_COMMON), fewest=q.integer(FEWEST_ROWS))
        with data.work.unrecorded():
            for row in data.work.fetch("Count the common values in each class", query):
                weights = found[row["attribute"]].setdefault(row["number"], [0.0] * len(classes))
                weights[classes.index(row["label"])] = row["n"]
    return found


def floored_moments(classes: Sequence[Moments], resolution: Resolution) -> list[Moments]:
    overall = pooled(classes)
    if overall.variance <= 0:  # it says nothing, so every class gets the same density
        return [Moments(own.n, overall.mean, 1.0) for own in classes]
    floor = max(resolution.class_floor(overall.variance), _VARIANCE_FLOOR * overall.variance, _SMALLEST_VARIANCE)
    filled = [own if own.n else Moments(0, overall.mean, overall.variance) for own in classes]
    return [Moments(own.n, own.mean, max(own.variance, floor)) for own in filled]


def _extremes(classes: Sequence[Moments]) -> tuple[Moments, Moments]:
    return min(classes, key=lambda own: own.variance), max(classes, key=lambda own: own.variance)


def has_long_tail(feature: Feature, classes: Sequence[Moments]) -> bool:
    """Whether one class is skewed, and far wider than another."""
    narrow, wide = _extremes(classes)
    # A normal or an even spread reaches further than this on both sides of its mean.
    skewed = min(wide.mean - feature.low, feature.high - wide.mean) < 1.5 * math.sqrt(wide.variance)
    return bool(skewed and wide.n and wide.variance > _UNEQUAL_VARIANCES * narrow.variance)


def spread_by_tail(data: TrainingSet, moments: Mapping[Feature, Sequence[Moments]]) -> list[Feature]:
    """The features in which one class is far wider than another only by a long tail: their ordinary rows are alike."""
    overlaps = {}
    for feature, classes in moments.items():
        if has_long_tail(feature, classes):
            narrow, wide = _extremes(classes)
            near = q.le(q.squared(q.sub(feature.stored, q.double(narrow.mean))), q.double(9 * narrow.variance))
            of_wide = q.eq(LABEL, q.text(data.schema.classes[classes.index(wide)]))
            part, whole = (q.sum(q.when(q.all_of(of_wide, x), data.weight)) for x in (near, q.not_null(feature.stored)))
            overlaps[feature] = q.div(part, whole)
    if not overlaps:
        return []
    query = select([q.named(share, feature.alias) for feature, share in overlaps.items()], data.rows)
    with data.work.unrecorded():
        [found] = data.work.fetch("The share of the widest class that lies within the narrowest", query)
    return [feature for feature in overlaps if (found[feature.alias] or 0) > _ALIKE]
