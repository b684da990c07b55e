"""A row as a vector: standardised numbers, and a one-hot block for each categorical feature.

The vector is never written out in SQL. A category is held as its code, and picks its weight from a list.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from sqlmine.algorithms.base import FittedModel, Params
from sqlmine.algorithms.knn.space import SMALLEST_SCALE, Space
from sqlmine.features.moments import Moments, class_moments, column_moments
from sqlmine.features.profile import category_shares
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.scoring.plan import Stage

CLASS_NUMBER = q.internal("class_number")


@dataclass(frozen=True)
class Design:
    features: Sequence[Feature]
    means: Sequence[float]
    scales: Sequence[float] | None
    # For each coordinate, its mean and its variance over the training rows.
    centre: Sequence[float]
    variances: Sequence[float]

    @classmethod
    def learn(cls, data: TrainingSet, *, scale: bool = True) -> Design:
        moments = column_moments(data, class_moments(data))
        shares = category_shares(data)
        means, scales, centre, variances = [], [], [], []
        for feature in data.features:
            own = moments.get(feature.name, Moments())
            # Rounded, so that the order of a sum cannot steer an iterative method.
            deviation = float(f"{max(math.sqrt(own.variance), SMALLEST_SCALE):.8g}") if own.variance > 0 else 1.0
            means.append(round(own.mean / deviation, 8) * deviation if own.variance > 0 else own.mean)
            scales.append(deviation)
            if feature.numeric:
                centre.append(0.0 if scale else means[-1])
                variances.append(0.0 if own.variance <= 0 else 1.0 if scale else deviation**2)
            else:
                found = [round(shares[feature.name, level], 12) for level in slots_of(feature)]
                centre += found
                variances += [share * (1 - share) for share in found]
        return cls(data.features, means, scales if scale else None, centre, variances)

    @classmethod
    def of(cls, fitted: FittedModel) -> Design:
        saved = fitted.params["design"]
        return cls(fitted.schema.features, saved["means"], saved["scales"], saved["centre"], saved["variances"])

    def to_json(self) -> Params:
        return {"means": self.means, "scales": self.scales, "centre": self.centre, "variances": self.variances}

    @cached_property
    def space(self) -> Space:
        return Space(self.features, self.means, self.scales, "euclidean")

    @cached_property
    def blocks(self) -> list[slice]:
        """Each feature's coordinates."""
        ends = list(accumulate((len(slots_of(feature)) for feature in self.features), initial=0))
        return list(map(slice, ends[:-1], ends[1:]))

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def axes(self) -> list[Expr]:
        """For each feature, its standardised number or its code."""
        return [q.col(name) for name in self.space.axes]

    @property
    def stage(self) -> Stage:
        return self.space.stages()[0]

    def stored_columns(self, data: TrainingSet) -> list[Expr]:
        """The select list that gives `axes`, `class_number` and `weight` from the training rows."""
        stored = {feature.input_name: feature.stored for feature in data.features}
        columns = [q.named(q.substitute(value, stored), name) for name, value in self.stage.values.items()]
        return [
            *columns,
            q.named(q.position(data.schema.classes, LABEL), CLASS_NUMBER),
            q.named(data.weight, q.internal("weight")),
        ]

    def term(self, at: int, weights: Vector, *, centred: bool = False) -> Expr:
        """What one feature adds to the inner product with `weights`; if `centred`, beyond what it does on average."""
        block, axis = self.blocks[at], self.axes[at]
        own = weights[block]
        if self.features[at].numeric:
            shifted = q.sub(axis, q.double(self.centre[block.start])) if centred and self.centre[block.start] else axis
            return q.mul(q.double(own[0]), shifted)
        usual = float(own @ self.centre[block]) if centred else 0.0
        # Code 0 is a category that training never saw.
        return q.lookup([-usual + 0.0, *(own - usual).tolist()], q.add(axis, q.integer(1)))

    def linear(self, weights: Vector, intercept: float) -> Expr:
        return q.add(q.double(intercept), *(self.term(at, weights) for at in range(len(self.features))))

    def names(self) -> list[str]:
        """A name for each coordinate."""
        return [
            feature.name
            if feature.numeric
            else f"{feature.name} is missing"
            if level is None
            else f"{feature.name} = {level}"
            for feature in self.features
            for level in slots_of(feature)
        ]

    def spread_of(self, weights: Vector) -> list[float]:
        """For each feature, the standard deviation of what it adds; `weights` has a column per output."""
        centre, variances = np.array(self.centre), np.array(self.variances)
        return [
            math.sqrt(
                variances[block] @ (weights[block] ** 2).sum(axis=1)
                if feature.numeric
                else centre[block] @ ((weights[block] - centre[block] @ weights[block]) ** 2).sum(axis=1)
            )
            for feature, block in zip(self.features, self.blocks, strict=True)
        ]


def slots_of(feature: Feature) -> list[str | None]:
    """A categorical feature's levels, with None for missing if training saw that. A number has one slot."""
    return [None] if feature.numeric else [*feature.levels, *([None] if feature.has_missing else [])]
