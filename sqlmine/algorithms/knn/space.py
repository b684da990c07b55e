"""The space in which k-NN measures: coordinates, distances between points, and distances to a box.

A category is held as one code, but measured as if one-hot: two different categories are two steps apart,
and one never seen (code 0) is one step from any other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.plan import Stage

SMALLEST_SCALE = 1e-40
_REACH_AXES = 4
_ZERO = q.integer(0)
# For cosine: 1 / the vector's length; and an axis of its own for the zero vector, which has no direction.
_UNIT = "unit"
_ORIGIN = "origin"


@dataclass(frozen=True)
class Space:
    features: Sequence[Feature]
    means: Sequence[float]
    scales: Sequence[float] | None  # None leaves numbers as they are
    metric: str

    @property
    def cosine(self) -> bool:
        return self.metric == "cosine"

    @property
    def axes(self) -> list[str]:
        """The coordinates that cells are cut on, one per feature."""
        return [f"at_{feature.alias}" for feature in self.features]

    @property
    def coordinates(self) -> list[str]:
        return self.axes + ([_UNIT, _ORIGIN] if self.cosine else [])

    def stages(self) -> list[Stage]:
        """From the features' inputs to `coordinates`."""
        placed = [self._placed(at, feature) for at, feature in enumerate(self.features)]
        comment = "Numbers, with the training mean for a missing one, and a code for each category."
        if not self.cosine:
            return [Stage("placed", comment, dict(zip(self.axes, placed, strict=True)))]
        raw = [q.col(f"raw_{feature.alias}") for feature in self.features]
        parts = [
            q.squared(value) if feature.numeric else q.when(q.gt(value, _ZERO), q.double(1), _ZERO)
            for feature, value in zip(self.features, raw, strict=True)
        ]
        length = q.col("length")
        unit = q.coalesce(q.div(q.double(1), q.call("NULLIF", length, _ZERO)), _ZERO)
        directions = {
            axis: q.mul(value, unit) if feature.numeric else value
            for axis, feature, value in zip(self.axes, self.features, raw, strict=True)
        }
        directions |= {_UNIT: unit, _ORIGIN: q.when(q.gt(length, _ZERO), q.double(0), q.double(1))}
        return [
            Stage("placed", comment, {column.name: value for column, value in zip(raw, placed, strict=True)}),
            Stage("measured", "The vector's length.", {length.name: q.call("SQRT", q.add(*parts))}),
            Stage(
                "directions",
                "Between unit vectors, cosine distance is half the squared distance.",
                directions,
            ),
        ]

    def _placed(self, at: int, feature: Feature) -> Expr:
        if not feature.numeric:
            missing = len(feature.levels) + 1 if feature.has_missing else 0
            return q.coalesce(q.position(feature.levels, feature.input), q.integer(missing))
        if self.scales is None:
            return q.coalesce(feature.clamped_input, q.double(self.means[at]))
        return q.coalesce(
            q.div(q.sub(feature.clamped_input, q.double(self.means[at])), q.double(self.scales[at])), _ZERO
        )

    def step(self, difference: Expr) -> Expr:
        return q.call("ABS", difference) if self.metric == "manhattan" else q.squared(difference)

    def gap(self, query: str, stored: str) -> Expr:
        """Between the points in two tables: it ranks like the distance, and is cheaper."""
        terms = []
        for axis, feature in zip(self.axes, self.features, strict=True):
            here, there = q.col(axis, query), q.col(axis, stored)
            if feature.numeric:
                terms.append(self.step(q.sub(here, there)))
            elif self.cosine:
                own, other = q.col(_UNIT, query), q.col(_UNIT, stored)
                arms = [
                    (q.eq(here, there), q.squared(q.sub(own, other))),
                    (q.eq(here, _ZERO), q.squared(other)),
                ]
                terms.append(q.case(arms, q.add(q.squared(own), q.squared(other))))
            else:
                terms.append(q.case([(q.eq(here, there), q.double(0)), (q.eq(here, _ZERO), q.double(1))], q.double(2)))
        if self.cosine:
            terms.append(q.squared(q.sub(q.col(_ORIGIN, query), q.col(_ORIGIN, stored))))
        return q.add(*terms)

    def gap_to_box(self, query: str, box: str) -> Expr:
        """No point inside the box has a smaller gap."""
        terms = []
        for axis, feature in zip(self.axes, self.features, strict=True):
            here, low, high = q.col(axis, query), q.col(f"low_{axis}", box), q.col(f"high_{axis}", box)
            if feature.numeric:
                terms.append(self.step(q.sub(here, q.least(q.greatest(here, low), high))))
            else:
                outside = q.any_of(q.lt(here, low), q.gt(here, high))
                unseen, other = (
                    (q.double(0), q.squared(q.col(_UNIT, query))) if self.cosine else (q.double(1), q.double(2))
                )
                terms.append(q.case([(q.eq(here, _ZERO), unseen), (outside, other)], _ZERO))
        return q.add(*terms)

    def within_reach(self, query: str, box: str) -> Expr:
        """What `gap_to_box` implies on single axes: plain comparisons, which a join tests far faster."""
        numeric = [axis for axis, feature in zip(self.axes, self.features, strict=True) if feature.numeric]
        reach = q.internal("reach", query)
        return q.all_of(
            *(
                test
                for axis in numeric[:_REACH_AXES]
                for test in (
                    q.le(q.col(f"low_{axis}", box), q.add(q.col(axis, query), reach)),
                    q.ge(q.col(f"high_{axis}", box), q.sub(q.col(axis, query), reach)),
                )
            )
        )

    def distance(self, gap: Expr) -> Expr:
        if self.cosine:
            return q.mul(gap, q.double(0.5))
        return gap if self.metric == "manhattan" else q.call("SQRT", gap)
