"""How much a vector counts in k-NN's distance."""

from __future__ import annotations

import math

from sqlmine.algorithms.knn.space import SMALLEST_SCALE, Vector
from sqlmine.algorithms.options import Options
from sqlmine.features import vectors
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind

# Equal vectors seem to differ by this share of their size, as means are rounded.
_ROUNDING = 1e-12


def measured(data: TrainingSet, feature: Feature, options: Options) -> Vector:
    """Beside other features, a vector of d numbers is scaled to a total variance of sqrt(d).

    Its squared distances then vary as much as those of one standardised number, so neither drowns the other.
    """
    query = bind(
        "knn/vector_spread",
        keys=[LABEL, *[WEIGHT] * data.weighted],
        coordinates=vectors.coordinates(feature.stored),
        size=q.cast(data.size, "DOUBLE"),
        rows=data.rows,
    )
    [row] = data.work.fetch(f"Measure the spread of {feature.name}", query, deciding="variance deviation separation")
    data.work.stop_if_changed("the figures below", "spread", only=["variance", "deviation"])
    found, scale = {name: value or 0.0 for name, value in row.items()}, 1.0
    is_alone = len(data.features) + len(data.schema.unsummarised) == 1
    if options["scale"] and not is_alone and found["deviation"] > _ROUNDING * found["size"] * feature.length:
        scale = max(math.sqrt(found["variance"] / math.sqrt(feature.length)), SMALLEST_SCALE)
    # What two rows are apart on average. For the Manhattan distance, that takes the coordinates to be normal.
    gap = 2 * found["variance"] / scale**2
    if options["metric"] == "manhattan":
        gap = 2 / math.sqrt(math.pi) * found["deviation"] / scale
    return Vector(feature, scale, gap, found["separation"] / scale**2)
