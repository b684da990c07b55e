"""A row as a vector: standardised numbers, and a one-hot block for each categorical feature.

A table holds a category as its code, which stands for the whole block.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import TypedDict

import numpy as np
from sqlglot import exp

from sqlmine.features.moments import Moments, class_moments, column_moments
from sqlmine.features.profile import category_shares
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula
from sqlmine.scoring.plan import Stage

CLASS_NUMBER = q.internal("class_number")
_SMALLEST_SCALE = 1e-40


class DesignParams(TypedDict):
    means: list[float]
    scales: list[float] | None  # None leaves numbers as they are
    # For each coordinate, its mean and its variance over the training rows.
    centre: list[float]
    variances: list[float]


@dataclass(frozen=True)
class Design:
    features: Sequence[Feature]
    means: list[float]
    scales: list[float] | None
    centre: list[float]
    variances: list[float]

    @classmethod
    def learn(cls, data: TrainingSet) -> Design:
        by_class = class_moments(data)
        if data.numeric:
            data.work.stop_if_changed("the means", "moments")
        moments = column_moments(data, by_class)
        with data.work.checking():  # no later SQL depends on them
            shares = category_shares(data)
        means, scales, centre, variances = [], [], [], []
        for feature in data.features:
            own = moments.get(feature.name, Moments())
            # Rounded, so that the order of a sum cannot steer an iterative method. The nudge decides exact halves.
            scale = short(max(math.sqrt(own.variance), _SMALLEST_SCALE) * (1 + 1e-10)) if own.variance > 0 else 1.0
            digits = 5 - math.floor(math.log10(scale))
            means.append(round(own.mean + scale * 1e-10, digits) if own.variance > 0 else own.mean)
            scales.append(scale)
            found = [0.0] if feature.numeric else [round(shares[feature.name, slot], 12) for slot in slots_of(feature)]
            centre += found
            variances += [float(own.variance > 0)] if feature.numeric else [share * (1 - share) for share in found]
        return cls(data.features, means, scales, centre, variances)

    def to_json(self) -> DesignParams:
        return {"means": self.means, "scales": self.scales, "centre": self.centre, "variances": self.variances}

    @cached_property
    def blocks(self) -> list[slice]:
        """Each feature's coordinates."""
        ends = list(accumulate((len(slots_of(feature)) for feature in self.features), initial=0))
        return list(map(slice, ends[:-1], ends[1:]))

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def units(self) -> tuple[Vector, Vector]:
        """For each coordinate, what standardising subtracts and what it divides by."""
        origins, units = np.zeros(self.width), np.ones(self.width)
        for block, mean, scale in zip(self.blocks, self.means, self.scales or (), strict=False):
            origins[block], units[block] = mean, scale
        return origins, units

    def unscaled(self) -> Design:
        origins, units = self.units
        centre, variances = self.centre + origins, self.variances * units**2
        return replace(self, scales=None, centre=centre.tolist(), variances=variances.tolist())

    @cached_property
    def axes(self) -> list[Expr]:
        """For each feature, its standardised number or its code."""
        return [q.col(f"{'z' if feature.numeric else 'code'}_{feature.alias}") for feature in self.features]

    def _standardised(self, at: int, value: Expr, *, missing: bool) -> Expr:
        if self.scales is None:
            return q.coalesce(value, q.number(self.means[at]))
        z = formula("linear/standardise", x=value, mean=q.number(self.means[at]), deviation=q.number(self.scales[at]))
        return q.coalesce(z, q.integer(0)) if missing else z

    @property
    def stage(self) -> Stage:
        """Gives `axes` in a scoring plan. Code 0 is a category that training never saw."""
        values = {
            axis.name: self._standardised(at, f.clamped_input, missing=True)
            if f.numeric
            else q.coalesce(q.position(f.levels, f.input), q.integer(len(f.levels) + 1 if f.has_missing else 0))
            for at, (f, axis) in enumerate(zip(self.features, self.axes, strict=True))
        }
        return Stage("vectors", "Numbers in standard deviations from the mean, which a missing one takes.", values)

    def vectors(self, data: TrainingSet, *, numbered: bool = False, more: Sequence[Expr] = ()) -> Fragment:
        """The training rows as `row_id` or else `label`, `axes`, `class_number` and, if they have one, `weight`."""
        columns = []
        for at, (feature, axis) in enumerate(zip(self.features, self.axes, strict=True)):
            value = q.position(feature.levels, feature.stored)
            if feature.numeric:
                value = self._standardised(at, feature.stored, missing=feature.has_missing)
            elif feature.has_missing:
                value = q.when(q.is_null(feature.stored), q.integer(len(feature.levels) + 1), value)
            columns.append(q.named(value, axis.name))
        columns += [q.named(q.position(data.schema.classes, LABEL), CLASS_NUMBER), *[WEIGHT] * data.weighted]
        first = q.named(q.idiom("row_number"), q.internal("row_id")) if numbered else LABEL
        return bind("linear/vectors", columns=[first, *columns, *more], rows=data.rows)

    def store(self, data: TrainingSet, name: str, title: str, vectors: Fragment) -> exp.Table:
        table = data.work.table(name, title, vectors)
        codes = [axis for feature, axis in zip(self.features, self.axes, strict=True) if not feature.numeric]
        message = q.text("A category or class is new to the lists above. Train again.")
        data.work.stop_if(q.any_of(*map(q.is_null, [*codes, CLASS_NUMBER])), message)
        return table

    def term(self, at: int, weights: Vector, *, centred: bool = False) -> Expr:
        """What one feature adds to the dot product with `weights`; if `centred`, beyond what it does on average."""
        block, axis = self.blocks[at], self.axes[at]
        own = weights[block]
        if self.features[at].numeric:
            shifted = q.sub(axis, q.double(self.centre[block.start])) if centred and self.centre[block.start] else axis
            return q.mul(q.number(own[0]), shifted)
        usual = float(own @ self.centre[block]) if centred else 0.0
        return q.lookup([-usual + 0.0, *(own - usual).tolist()], q.add(axis, q.integer(1)))

    def linear(self, weights: Vector, intercept: float) -> Expr:
        return q.add(q.double(intercept), *(self.term(at, weights) for at in range(len(self.features))))

    def names(self) -> list[str]:
        """A name for each coordinate."""
        return [
            f.name + ("" if f.numeric else " is missing" if level is None else f" = {level}")
            for f in self.features
            for level in slots_of(f)
        ]


def slots_of(feature: Feature) -> list[str | None]:
    """A categorical feature's levels, with None for missing if training saw that. A number has one slot."""
    return [None] if feature.numeric else [*feature.levels, *([None] if feature.has_missing else [])]


def short(number: float, digits: int = 6) -> float:
    return float(f"{number:.{digits}g}")
