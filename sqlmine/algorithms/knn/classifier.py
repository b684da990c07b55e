"""k nearest neighbours: the k training rows closest to a row vote on its label.

Every row as near as the k-th votes. The search is exact. The k-th distance within a row's own cell is
an upper bound, so only the cells whose bounding box lies within that bound are read.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.knn.cells import cut_into_cells, home_stages
from sqlmine.algorithms.knn.choice import CHOICES, choose_k, prior_votes
from sqlmine.algorithms.knn.left_out import left_out_votes
from sqlmine.algorithms.knn.space import SMALLEST_SCALE, Space
from sqlmine.algorithms.options import Option, Options, flag, one_of, whole
from sqlmine.errors import SqlmineError
from sqlmine.features.folds import Folds
from sqlmine.features.moments import Moments, class_moments, column_moments, pooled
from sqlmine.features.resolution import resolutions
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select
from sqlmine.scoring.explanation import Explanation, joined, reason, value_text
from sqlmine.scoring.plan import Plan, Points, Search, Stage, chained
from sqlmine.scoring.scores import normalised

_MOST_SHOWN = 24
# Rounding leaves parallel unit vectors about this far apart.
_COSINE_NOISE = 1e-28


class KNN(Classifier):
    name = "knn"
    title = "k-NN"
    options: ClassVar[dict[str, Option]] = {
        "k": whole(None),
        "scale": flag(True),
        "metric": one_of("euclidean", "manhattan", "cosine"),
        "vote": one_of("uniform", "distance"),
    }
    bounded = True

    def fit(self, data: TrainingSet, options: Options) -> FittedModel:
        data.check_magnitudes(self.name)
        if (options["k"] or 0) > data.count:
            raise SqlmineError(f"k is {options['k']:,}, but there are only {data.count:,} rows to learn from.")
        by_class = class_moments(data)
        space, points = _stored_points(data, options, by_class)
        k = choose_k(data, space, points) if _chooses_k(data, options) else options["k"] or min(CHOICES[0], data.count)
        columns = [
            *map(q.col, [*_values(data.schema), *space.coordinates, *data.schema.per_class("n")]),
            q.internal("n"),
        ]
        points, cuts, full = cut_into_cells(data.work, space, points, columns, k)
        params = options | {"k": k, "means": space.means, "scales": space.scales, "rows": data.count}
        if _chooses_k(data, options):
            params["prior_votes"] = prior_votes(data)
        params["separation"] = _separation(data, space, by_class)
        return FittedModel(data.schema, params | {"cuts": [list(cut) for cut in cuts], "full_cells": full}, points)

    def score_left_out(self, folds: Folds, options: Options) -> Fragment | None:
        data = folds.data
        k = options["k"] or min(CHOICES[0], data.count - 1)
        each_alone = len(folds.folds) == data.count and all(fold.last == data.count for fold in folds.folds)
        if not each_alone or data.weighted or options["metric"] == "cosine" or k >= data.count:
            return None
        data.check_magnitudes(self.name)
        if any(found.variance(1) > 1 for found in resolutions(data).values()):
            return None  # the query scales by the plain variance
        if not _chooses_k(data, options):
            return left_out_votes(folds, options, k, [0.0] * len(data.schema.classes))
        with data.work.scope():
            k = choose_k(data, *_stored_points(data, options, class_moments(data)))
        return left_out_votes(folds, options, k, prior_votes(data))

    def compile(self, fitted: FittedModel) -> Plan:
        votes = fitted.schema.per_class("votes")
        inverse = fitted.params["vote"] == "distance"
        strength = [q.internal("closeness")] if inverse else []
        sums = [
            q.named(q.sum(q.mul(q.col(count), *strength)), name)
            for count, name in zip(fitted.schema.per_class("n"), votes, strict=True)
        ]
        stages, keys = placing(fitted)

        def query(points: Points) -> Fragment:
            found = neighbours(fitted, points)
            return bind("knn/votes", neighbours=found, keys=[q.col(key) for key in keys], votes=sums)

        search = Search("voted", "The neighbours' votes for each class.", keys, votes, query)
        if not (priors := fitted.params.get("prior_votes")):
            return normalised([*stages, search], [q.col(name) for name in votes])
        names = fitted.schema.per_class("smoothed")
        smoothed = {name: q.add(q.col(own), q.double(p)) for name, own, p in zip(names, votes, priors, strict=True)}
        last = Stage("smoothed", "One more vote is shared out by the classes' shares.", smoothed)
        return normalised([*stages, search, last], [q.col(name) for name in names])

    def explain(self, fitted: FittedModel) -> Explanation:
        """The neighbours, the nearest first. A weight is a distance."""
        schema, (_, keys) = fitted.schema, placing(fitted)
        stored = [q.col(name) for name in _values(schema)]
        pairs = [
            joined(f"{feature.name} = ", q.coalesce(value_text(feature, value), q.text("missing")))
            for feature, value in zip(schema.features[:_MOST_SHOWN], stored, strict=False)
        ]
        values = q.idiom("listed", q.array([*pairs, *([q.text("...")] if len(stored) > _MOST_SHOWN else [])]))
        labels = [
            q.case(
                [
                    (q.eq(q.col(count), q.integer(1)), q.text(label)),
                    (q.gt(q.col(count), q.integer(0)), joined(f"{label} x ", q.idiom("short", q.col(count)))),
                ]
            )
            for label, count in zip(schema.classes, schema.per_class("n"), strict=True)
        ]
        why = joined(q.idiom("listed", q.array(labels)), ", at distance ", q.idiom("short", q.internal("distance")))
        each = reason(joined("neighbour ", q.internal("place")), values, why, q.internal("distance"))

        def query(points: Points) -> Fragment:
            return bind(
                "knn/reasons",
                neighbours=neighbours(fitted, points, [q.col(name, "stored") for name in _values(schema)]),
                values=values,
                keys=[q.col(key) for key in keys],
                reasons=q.idiom("gathered", each, q.internal("place")),
            )

        return Explanation([Search("explained", "The neighbours.", keys, ["reasons"], query)], q.col("reasons"))

    def importance(self, fitted: FittedModel) -> list[float]:
        return list(fitted.params["separation"])

    def training_rows_held(self, fitted: FittedModel) -> int:
        return int(fitted.params["rows"])

    def describe(self, fitted: FittedModel, most_lines: int | None) -> list[str]:
        params = fitted.params
        return [
            f"The {params['k']} nearest of {text.counted(params['rows'], 'stored row')} vote"
            f"{', each by 1 / distance' if params['vote'] == 'distance' else ''}.",
            f"Distance: {params['metric']}, on {'standardised' if params['scales'] else 'unscaled'} numbers "
            "and one-hot categories.",
        ]


def _chooses_k(data: TrainingSet, options: Options) -> bool:
    return options["k"] is None and options["vote"] == "uniform" and data.can_tune


def _stored_points(
    data: TrainingSet, options: Options, by_class: Mapping[str, list[Moments]]
) -> tuple[Space, exp.Table]:
    by_name = column_moments(data, by_class)
    moments = [by_name.get(feature.name, Moments()) for feature in data.features]
    scales = [max(math.sqrt(m.variance), SMALLEST_SCALE) if m.variance > 0 else 1.0 for m in moments]
    space = Space(data.features, [m.mean for m in moments], scales if options["scale"] else None, options["metric"])
    shown = [*_values(data.schema), *data.schema.per_class("n")]
    title = "Store each distinct point, with its rows in each class"
    return space, data.work.table("points", title, _points(data, space), shown_by=shown, only_those=True)


def space_of(fitted: FittedModel) -> Space:
    return Space(fitted.schema.features, fitted.params["means"], fitted.params["scales"], fitted.params["metric"])


def placing(fitted: FittedModel) -> tuple[list[Stage], list[str]]:
    """The stages that place a row, and the names of the values that the search needs."""
    space = space_of(fitted)
    if not fitted.params["full_cells"]:
        return space.stages(), space.coordinates
    housing = home_stages(space, fitted.params["cuts"], fitted.params["full_cells"])
    return [*space.stages(), *housing], [*space.coordinates, "home"]


def neighbours(fitted: FittedModel, points: Points, more: Sequence[Expr] = ()) -> Fragment:
    """A row per point and neighbour: the point's keys, the neighbour's class counts, and `distance`."""
    assert fitted.rows is not None
    space, k = space_of(fitted), q.integer(fitted.params["k"])
    pruned = bool(fitted.params["full_cells"])
    keys = [*space.coordinates, *(["home"] if pruned else [])]
    columns = [*(q.col(key, "queries") for key in keys), *more]
    columns += [q.col(name, "stored") for name in fitted.schema.per_class("n")]
    gap = space.gap("queries", "stored")
    noise = q.double(_COSINE_NOISE if space.cosine else 0)
    if pruned:
        box = [
            q.named(q.call(bound, q.col(axis)), f"{side}_{axis}")
            for axis in space.axes
            for bound, side in (("MIN", "low"), ("MAX", "high"))
        ]
        pairs = bind(
            "knn/near_pairs",
            points=points.rows,
            stored=fitted.rows,
            keys=[q.col(key) for key in keys],
            row_number=points.number,
            columns=columns,
            gap=gap,
            box=box,
            gap_to_box=space.gap_to_box("queries", "boxes"),
            within_reach=space.within_reach("queries", "boxes"),
            reach=q.internal("bound") if space.metric == "manhattan" else q.call("SQRT", q.internal("bound")),
            k=k,
            noise=noise,
        )
    else:
        pairs = bind(
            "knn/all_pairs",
            points=points.rows,
            stored=fitted.rows,
            columns=columns,
            gap=gap,
            row_number=points.number,
        )
    return bind("knn/neighbours", pairs=pairs, k=k, noise=noise, distance=space.distance(q.internal("gap")))


def _points(data: TrainingSet, space: Space) -> Fragment:
    inputs = [q.named(feature.stored, feature.input_name) for feature in data.features]
    start = select([*inputs, LABEL, *([WEIGHT] if data.weighted else [])], data.rows)
    queries, placed = chained(space.stages(), q.table("inputs"))
    counts = [
        q.named(q.sum(q.when(q.eq(LABEL, q.text(label)), data.weight, q.integer(0))), name)
        for label, name in zip(data.schema.classes, data.schema.per_class("n"), strict=True)
    ]
    coordinates = [q.col(name) for name in space.coordinates]
    values = [q.named(feature.input, name) for feature, name in zip(data.features, _values(data.schema), strict=True)]
    groups = [*(feature.input for feature in data.features), *coordinates]
    return With(
        [("inputs", "", start), *queries],
        bind("knn/points", values=values, coordinates=coordinates, groups=groups, counts=counts, rows=placed),
    )


def _values(schema: Schema) -> list[str]:
    """The columns that hold a stored point as the user would write it."""
    return [f"value_{feature.alias}" for feature in schema.features]


def _separation(data: TrainingSet, space: Space, by_class: Mapping[str, list[Moments]]) -> list[float]:
    """For each feature, the variance between the classes along its coordinates."""
    found: dict[str, float] = {}
    if data.categorical and data.category_counts is not None:
        query = bind("knn/separation", counts=data.category_counts)
        rows = data.work.fetch("Measure how far each categorical column separates the classes", query)
        found = {row["attribute"]: row["separation"] for row in rows}
    for at, feature in enumerate(data.features):
        if feature.numeric:
            between = pooled([Moments(moments.n, moments.mean) for moments in by_class[feature.name]]).variance
            found[feature.name] = between / (space.scales[at] ** 2 if space.scales else 1)
    return [max(found[feature.name], 0.0) for feature in data.features]
