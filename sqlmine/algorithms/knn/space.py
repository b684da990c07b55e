"""The space in which k-NN measures: coordinates, distances between points, and distances to a box.

A category is held as one code, but measured as if one-hot: two different categories are two steps apart,
and one never seen (code 0) is one step from any other.

A vector stays one array, and is scaled as a whole. One that is missing is like a category of its own: it is as far
from the others as they are from each other on average. For the cosine it is all zeros.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from sqlmine.algorithms.base import FittedModel
from sqlmine.features import vectors
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula
from sqlmine.scoring.plan import Stage

SMALLEST_SCALE = 1e-40
_REACH_AXES = 8
_ZERO = q.integer(0)
# For cosine: 1 / the vector's length; and an axis of its own for the zero vector, which has no direction.
_UNIT = "unit"
_ORIGIN = "origin"


class VectorParams(TypedDict):
    scale: float
    gap: float  # what it adds to `Space.reduced` if only one of two points has it


class KnnParams(TypedDict):
    k: int
    metric: str
    vote: str
    means: Sequence[float]
    scales: Sequence[float] | None
    rows: int
    points: NotRequired[int]  # the distinct rows
    prior_votes: NotRequired[list[float]]
    vectors: NotRequired[list[VectorParams]]
    separation: list[float]
    cuts: Sequence[tuple[int, int, float]]  # (cell, axis, cut): cell c is cut into 2c, up to `cut`, and 2c + 1
    full_cells: list[int]  # those with at least k rows; none if the points are not cut into cells


def value_names(schema: Schema) -> list[str]:
    """The columns that hold a stored point as the user would write it."""
    return [f"value_{feature.alias}" for feature in schema.features]


@dataclass(frozen=True)
class Vector:
    feature: Feature
    scale: float
    gap: float
    separation: float = 0.0  # known only in training

    @property
    def axis(self) -> str:
        return f"at_{self.feature.alias}"

    @property
    def known(self) -> str:
        """The column that is 0 for a missing vector, and 1 otherwise."""
        return f"known_{self.feature.alias}"

    def placed(self, name: str) -> dict[str, Expr]:
        value = self.feature.input
        filled = q.coalesce(value, q.idiom("zeros", q.integer(self.feature.length)))
        known = q.when(q.is_null(value), _ZERO, q.integer(1))
        return {name: q.idiom("scaled", filled, q.double(1 / self.scale)), self.known: known}

    def term(self, metric: str) -> Expr:
        pair = [q.col(self.axis, table) for table in ("queries", "stored")]
        measured = q.idiom("sum_of_gaps" if metric == "manhattan" else "sum_of_squares", *pair)
        alike = q.eq(q.col(self.known, "queries"), q.col(self.known, "stored"))
        return measured if metric == "cosine" else q.when(alike, measured, q.double(self.gap))


@dataclass(frozen=True)
class Space:
    features: Sequence[Feature]
    means: Sequence[float]
    scales: Sequence[float] | None  # None leaves numbers as they are
    metric: str
    vectors: Sequence[Vector] = ()

    @classmethod
    def of(cls, fitted: FittedModel[KnnParams]) -> Space:
        schema, params = fitted.schema, fitted.params
        pairs = zip(schema.unsummarised, params.get("vectors", ()), strict=True)
        found = [Vector(feature, own["scale"], own["gap"]) for feature, own in pairs]
        return cls(schema.features, params["means"], params["scales"], params["metric"], found)

    @property
    def cosine(self) -> bool:
        return self.metric == "cosine"

    @property
    def noise(self) -> float:
        """Rounding leaves parallel unit vectors about this far apart."""
        return 5e-29 if self.cosine else 0.0

    @property
    def axes(self) -> list[str]:
        """The coordinates that cells are cut on, one per feature."""
        return [f"at_{feature.alias}" for feature in self.features]

    @property
    def coordinates(self) -> list[str]:
        arrays = [name for vector in self.vectors for name in (vector.axis, vector.known)]
        return self.axes + arrays + ([_UNIT, _ORIGIN] if self.cosine else [])

    def identity(self, schema: Schema) -> list[str]:
        """The columns that tell stored points apart."""
        return [*value_names(schema), *(name for vector in self.vectors for name in (vector.axis, vector.known))]

    def stored_columns(self, schema: Schema) -> list[Expr]:
        return [q.col(name) for name in [*value_names(schema), *self.coordinates, *schema.per_class("n"), "n"]]

    def stages(self, *, training: bool = False) -> list[Stage]:
        """From the features' inputs to `coordinates`."""
        placed = [self.placed(at, feature, training) for at, feature in enumerate(self.features)]
        comment = "The row as a point. A missing number is the training mean."
        arrays: dict[str, Expr] = {}
        for vector in self.vectors:
            arrays |= vector.placed(f"raw_{vector.feature.alias}" if self.cosine else vector.axis)
        if not self.cosine:
            return [Stage("placed", comment, dict(zip(self.axes, placed, strict=True)) | arrays)]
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
        for vector in self.vectors:
            array = q.col(f"raw_{vector.feature.alias}")
            parts.append(vectors.dot(array, array, vector.feature.length))
            directions[vector.axis] = q.idiom("scaled", array, unit)
        directions |= {_UNIT: unit, _ORIGIN: q.when(q.gt(length, _ZERO), q.double(0), q.double(1))}
        return [
            Stage("placed", comment, {column.name: value for column, value in zip(raw, placed, strict=True)} | arrays),
            Stage("measured", "The vector's length.", {length.name: q.call("SQRT", q.add(*parts))}),
            Stage("directions", "The vector scaled to length 1.", directions),
        ]

    def placed(self, at: int, feature: Feature, training: bool = False) -> Expr:
        if not feature.numeric:
            missing = len(feature.levels) + 1 if feature.has_missing else 0
            return q.coalesce(q.position(feature.levels, feature.input), q.integer(missing))
        value, mean = feature.clamped_input, q.number(self.means[at])
        if self.scales is not None:
            value, mean = q.div(q.sub(value, mean), q.number(self.scales[at])), _ZERO
        return value if training and not feature.has_missing else q.coalesce(value, mean)

    def term(self, x: Expr, y: Expr, *, readable: bool = False) -> Expr:
        """What one number adds to `reduced`. Where points are many, a product stands in for the slower POWER."""
        if self.metric == "manhattan":
            return formula("knn/absolute_difference", x=x, y=y)
        return formula("knn/squared_difference", x=x, y=y) if readable else q.squared(q.sub(x, y))

    def reduced(self, *, readable: bool = False) -> Expr:
        """The sum inside the distance between `queries` and `stored`, which ranks like the distance."""
        terms = []
        for axis, feature in zip(self.axes, self.features, strict=True):
            here, there = q.col(axis, "queries"), q.col(axis, "stored")
            if feature.numeric:
                terms.append(self.term(here, there, readable=readable))
            elif self.cosine:
                own, other = q.col(_UNIT, "queries"), q.col(_UNIT, "stored")
                arms = [(q.eq(here, there), self.term(own, other)), (q.eq(here, _ZERO), q.squared(other))]
                terms.append(q.case(arms, q.add(q.squared(own), q.squared(other))))
            else:
                terms.append(q.case([(q.eq(here, there), q.double(0)), (q.eq(here, _ZERO), q.double(1))], q.double(2)))
        terms += [vector.term(self.metric) for vector in self.vectors]
        if self.cosine:
            terms.append(self.term(q.col(_ORIGIN, "queries"), q.col(_ORIGIN, "stored")))
        return q.add(*terms)

    def box(self) -> list[Expr]:
        """Aggregates for the bounding box of some points."""
        bounds = {"low": "MIN", "high": "MAX"}
        return [q.named(q.call(bounds[side], q.col(axis)), f"{side}_{axis}") for axis in self.axes for side in bounds]

    def reduced_to_box(self) -> Expr:
        """No point inside `boxes` is nearer to `queries`."""
        terms = []
        for axis, feature in zip(self.axes, self.features, strict=True):
            here, low, high = q.col(axis, "queries"), q.col(f"low_{axis}", "boxes"), q.col(f"high_{axis}", "boxes")
            if feature.numeric:
                terms.append(self.term(here, q.least(q.greatest(here, low), high)))
            else:
                outside = q.any_of(q.lt(here, low), q.gt(here, high))
                unseen = q.double(0 if self.cosine else 1)
                other = q.squared(q.col(_UNIT, "queries")) if self.cosine else q.double(2)
                terms.append(q.case([(q.eq(here, _ZERO), unseen), (outside, other)], _ZERO))
        return q.add(*terms)

    def within_reach(self) -> Expr:
        """What `reduced_to_box` implies on single axes: plain comparisons, which a join tests far faster."""
        numeric = [axis for axis, feature in zip(self.axes, self.features, strict=True) if feature.numeric]
        reach, tests = q.internal("reach", "queries"), []
        for axis in numeric[:_REACH_AXES]:
            tests.append(q.le(q.col(f"low_{axis}", "boxes"), q.add(q.col(axis, "queries"), reach)))
            tests.append(q.ge(q.col(f"high_{axis}", "boxes"), q.sub(q.col(axis, "queries"), reach)))
        return q.all_of(*tests)

    def distance(self, reduced: Expr) -> Expr:
        return reduced if self.metric == "manhattan" else formula(f"knn/{self.metric}", sum_of_squares=reduced)
