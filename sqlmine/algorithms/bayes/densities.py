"""The normal densities of naive Bayes, with variances that keep one column from swamping the others."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from sqlmine.algorithms.bayes.params import Distributions
from sqlmine.features.moments import Moments, class_moments, pooled
from sqlmine.features.resolution import Resolution, resolutions
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import select

# A class in which a feature is constant gets this share of the feature's overall variance.
_VARIANCE_FLOOR = 1e-9
_SMALLEST_VARIANCE = 1e-80
UNEQUAL_VARIANCES = 25
_ALIKE = 0.25


def densities(data: TrainingSet) -> dict[str, Distributions]:
    """For each numeric feature, by name, the mean and the variance of each class."""
    steps, moments = resolutions(data), class_moments(data)
    floored = {feature: floored_moments(moments[feature.name], steps[feature.name]) for feature in data.numeric}
    for feature in _spread_by_tail(data, floored) if data.can_tune else ():
        classes = floored[feature]
        shared = sum(own.n * own.variance for own in classes) / sum(own.n for own in classes)
        floored[feature] = [Moments(own.n, own.mean, shared) for own in classes]
    return {
        feature.name: {"means": [own.mean for own in classes], "variances": [own.variance for own in classes]}
        for feature, classes in floored.items()
    }


def floored_moments(classes: Sequence[Moments], resolution: Resolution) -> list[Moments]:
    overall = pooled(classes)
    if overall.variance <= 0:  # it says nothing, so every class gets the same density
        return [Moments(own.n, overall.mean, 1.0) for own in classes]
    floor = max(resolution.class_floor(overall.variance), _VARIANCE_FLOOR * overall.variance, _SMALLEST_VARIANCE)
    filled = [own if own.n else Moments(0, overall.mean, overall.variance) for own in classes]
    return [Moments(own.n, own.mean, max(own.variance, floor)) for own in filled]


def _spread_by_tail(data: TrainingSet, moments: Mapping[Feature, Sequence[Moments]]) -> list[Feature]:
    """The features in which one class is far wider than another only by a long tail: their ordinary rows are alike."""
    overlaps = {}
    for feature, classes in moments.items():
        narrow, wide = min(classes, key=lambda own: own.variance), max(classes, key=lambda own: own.variance)
        # A normal or an even spread reaches further than this on both sides of its mean.
        skewed = min(wide.mean - feature.low, feature.high - wide.mean) < 1.5 * math.sqrt(wide.variance)
        if skewed and wide.n and wide.variance > UNEQUAL_VARIANCES * narrow.variance:
            near = q.le(q.squared(q.sub(feature.stored, q.double(narrow.mean))), q.double(9 * narrow.variance))
            of_wide = q.eq(LABEL, q.text(data.schema.classes[classes.index(wide)]))
            overlaps[feature] = q.div(q.sum(q.when(q.all_of(of_wide, near), data.weight)), q.double(wide.n))
    if not overlaps:
        return []
    query = select([q.named(share, feature.alias) for feature, share in overlaps.items()], data.rows)
    with data.work.unrecorded():
        [found] = data.work.fetch("The share of the widest class that lies within the narrowest", query)
    return [feature for feature in overlaps if (found[feature.alias] or 0) > _ALIKE]
