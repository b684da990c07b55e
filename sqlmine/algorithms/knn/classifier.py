"""k nearest neighbours: the k training rows closest to a row vote on its label."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import ClassVar

from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.knn.cells import FEW_POINTS, cut_into_cells
from sqlmine.algorithms.knn.choice import CHOICES, choose_k, prior_votes
from sqlmine.algorithms.knn.left_out import left_out_votes
from sqlmine.algorithms.knn.more_points import more_points
from sqlmine.algorithms.knn.search import SORTED, by_distance, is_neighbour, placing, vote_shares, votes_query
from sqlmine.algorithms.knn.space import SMALLEST_SCALE, KnnParams, Space, value_names
from sqlmine.algorithms.knn.spread import measured
from sqlmine.algorithms.options import Option, Options, flag, one_of, whole
from sqlmine.errors import SqlmineError
from sqlmine.features.batch import Batch
from sqlmine.features.folds import Folds
from sqlmine.features.moments import Moments, class_moments, column_moments, pooled
from sqlmine.features.random_keys import hashed
from sqlmine.features.resolution import resolutions
from sqlmine.features.schema import Shape
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, With, bind, select
from sqlmine.scoring.explanation import Explanation, joined, reason, value_text
from sqlmine.scoring.plan import Plan, Points, Search, chained

_MOST_SHOWN = 24
# By default a validation measures about this many pairs of coordinates, but tests no fewer rows than this.
_MOST_COMPARED, _FEWEST_TESTED = 20_000_000_000, 1_000


class KNN(Classifier[KnnParams]):
    name = "knn"
    title = "k-NN"
    options: ClassVar[dict[str, Option]] = {
        "k": whole(None),
        "scale": flag(True),
        "metric": one_of("euclidean", "manhattan", "cosine"),
        "vote": one_of("uniform", "distance"),
    }
    bounded = True
    update_options = ()

    def reads(self, options: Options) -> Collection[Shape]:
        return [Shape.VECTOR]

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[KnnParams]:
        data.check_magnitudes(self.name)
        if (options["k"] or 0) > data.count:
            raise SqlmineError(f"k is {options['k']:,}, but there are only {data.count:,} rows to learn from.")
        by_class = class_moments(data)
        if any(options["scale"] or feature.has_missing for feature in data.numeric):
            data.work.stop_if_changed("the means and scales below", "moments")
        space, points = _stored_points(data, options, by_class)
        k = choose_k(data, space, points) if _chooses_k(data, options) else options["k"] or min(CHOICES[0], data.count)
        distinct = data.work.count(points)
        points, cuts, full = cut_into_cells(data.work, space, points, space.stored_columns(data.schema), k)
        params = KnnParams(
            k=k,
            metric=options["metric"],
            vote=options["vote"],
            means=space.means,
            scales=space.scales,
            rows=data.count,
            points=distinct,
            separation=_separation(data, space, by_class),
            cuts=cuts,
            full_cells=full,
        )
        if space.vectors:
            params["vectors"] = [{"scale": vector.scale, "gap": vector.gap} for vector in space.vectors]
        if _chooses_k(data, options):
            params["prior_votes"] = prior_votes(data)
        return FittedModel(data.schema, params, points)

    def update(self, fitted: FittedModel[KnnParams], batch: Batch, options: Options) -> FittedModel[KnnParams]:
        assert fitted.rows is not None
        data, params = batch.data, fitted.params.copy()
        space = Space.of(FittedModel(batch.schema, params))
        new = data.work.table("new_points", "Place each distinct new row as a point", _points(data, space))
        points = more_points(batch, space, fitted.rows, new)
        params["rows"], params["points"] = batch.rows, data.work.count(points)
        columns = space.stored_columns(data.schema)
        points, params["cuts"], params["full_cells"] = cut_into_cells(data.work, space, points, columns, params["k"])
        if "prior_votes" in params:
            params["prior_votes"] = [weight / batch.rows for weight in batch.class_weights]
        data.inform(f"k = {params['k']}, the scales and the importances are those of the first training.")
        return FittedModel(batch.schema, params, points)

    def score_left_out(self, folds: Folds, options: Options) -> Fragment | None:
        data = folds.data
        k = options["k"] or min(CHOICES[0], data.count - 1)
        each_alone = len(folds.folds) == data.count and all(fold.last == data.count for fold in folds.folds)
        if (
            not each_alone
            or data.weighted
            or options["metric"] == "cosine"
            or k >= data.count
            or data.schema.composites
        ):
            return None
        data.check_magnitudes(self.name)
        if any(found.variance(1) > 1 for found in resolutions(data).values()):
            return None  # the query scales by the plain variance
        if not _chooses_k(data, options):
            return left_out_votes(folds, options, k, None)
        with data.work.scope():
            k = choose_k(data, *_stored_points(data, options, class_moments(data)))
        return left_out_votes(folds, options, k, prior_votes(data))

    def compile(self, fitted: FittedModel[KnnParams]) -> Plan:
        schema, (stages, keys) = fitted.schema, placing(fitted)

        def query(points: Points) -> Fragment:
            queries = by_distance(fitted, points, schema.per_class("n"))
            return votes_query(schema, Space.of(fitted), queries, list(map(q.col, keys)), fitted.params["vote"])

        search = Search("votes", "", keys, schema.per_class("votes"), query)
        return vote_shares(schema, [*stages, search], fitted.params.get("prior_votes"))

    def explain(self, fitted: FittedModel[KnnParams]) -> Explanation:
        """The neighbours, the nearest first. A weight is a distance."""
        schema, (_, keys) = fitted.schema, placing(fitted)
        stored = [q.col(name) for name in value_names(schema)]
        pairs = [
            joined(f"{feature.name} = ", q.coalesce(value_text(feature, value), q.text("missing")))
            for feature, value in zip(schema.features[:_MOST_SHOWN], stored, strict=False)
        ]
        pairs += [q.text(f"{vector.name} is not shown") for vector in schema.unsummarised]
        values = q.idiom("listed", q.array([*pairs, *([q.text("...")] if len(stored) > _MOST_SHOWN else [])]))
        labels = []
        for label, n in zip(schema.classes, map(q.col, schema.per_class("n")), strict=True):
            several = joined(f"{label} x ", q.idiom("short", n))
            labels.append(q.case([(q.eq(n, q.integer(1)), q.text(label)), (q.gt(n, q.integer(0)), several)]))
        why = joined(q.idiom("listed", q.array(labels)), ", at distance ", q.idiom("short", q.internal("distance")))
        each = reason(joined("neighbour ", q.internal("neighbour")), values, why, q.internal("distance"))

        def query(points: Points) -> Fragment:
            reasons = bind(
                "knn/reasons",
                sorted=SORTED,
                is_neighbour=is_neighbour(Space.of(fitted)),
                values=values,
                keys=[q.col(key) for key in keys],
                reasons=q.idiom("gathered", each, q.internal("neighbour")),
            )
            return With(by_distance(fitted, points, [*value_names(schema), *schema.per_class("n")]), reasons)

        return Explanation([Search("explained", "The neighbours.", keys, ["reasons"], query)], q.col("reasons"))

    def importance(self, fitted: FittedModel[KnnParams]) -> list[float]:
        return fitted.params["separation"]

    def most_tested(self, fitted: FittedModel[KnnParams]) -> int | None:
        coordinates = fitted.params["rows"] * sum(vector.length for vector in fitted.schema.unsummarised)
        return max(_MOST_COMPARED // coordinates, _FEWEST_TESTED) if coordinates else None

    def training_rows_held(self, fitted: FittedModel[KnnParams]) -> int:
        return fitted.params["rows"]

    def describe(self, fitted: FittedModel[KnnParams], most_lines: int | None) -> list[str]:
        params, measured = fitted.params, []
        if fitted.schema.features:
            measured.append(f"{'standardised' if params['scales'] else 'unscaled'} numbers and one-hot categories")
        for vector in Space.of(fitted).vectors:
            scaled = f", divided by {vector.scale:.4g}" * (vector.scale != 1)
            measured.append(f"the {vector.feature.length:,} numbers of {text.shown(vector.feature.name)}{scaled}")
        return [
            f"The {params['k']} nearest of {text.counted(params['rows'], 'stored row')} vote"
            f"{', each by 1 / distance' if params['vote'] == 'distance' else ''}.",
            f"Distance: {params['metric']}, on {'; and '.join(measured)}.",
        ]


def _chooses_k(data: TrainingSet, options: Options) -> bool:
    return options["k"] is None and options["vote"] == "uniform" and data.can_tune


def _stored_points(
    data: TrainingSet, options: Options, by_class: Mapping[str, list[Moments]]
) -> tuple[Space, exp.Table]:
    by_name = column_moments(data, by_class)
    moments = [by_name.get(feature.name, Moments()) for feature in data.features]
    scales = [max(math.sqrt(m.variance), SMALLEST_SCALE) if m.variance > 0 else 1.0 for m in moments]
    vectors = [measured(data, feature, options) for feature in data.schema.unsummarised]
    means = [m.mean for m in moments]
    space = Space(data.features, means, scales if options["scale"] else None, options["metric"], vectors)
    title = "Store each distinct point, with its rows in each class"
    points = data.work.table("points", title, _points(data, space), shown_by=value_names(data.schema))
    # The query names the classes and the categories, so a script must stop at a new one.
    counted, values = q.add(*map(q.col, data.schema.per_class("n"))), map(q.col, value_names(data.schema))
    new = [q.eq(counted, q.integer(0)) if data.weighted else q.lt(counted, q.internal("n"))]
    new += [q.negated(q.among(x, f.levels)) for f, x in zip(data.features, values, strict=True) if f.levels]
    data.work.stop_if(q.any_of(*new), q.text("A row has a new class or category. Train again."))
    return space, points


def _points(data: TrainingSet, space: Space) -> Fragment:
    schema, (first, *later) = data.schema, space.stages(training=True)
    inputs = {feature.input_name: feature.stored for feature in (*data.features, *schema.unsummarised)}
    has_cells = data.count > FEW_POINTS and not space.vectors
    # A vector is stored only as it is measured, since it may well be most of the model.
    values = [q.named(f.stored, name) for f, name in zip(data.features, value_names(schema), strict=True)]
    query = bind(
        "knn/points",
        cell=q.integer(1) if has_cells else None,
        sample_key=hashed(data.seed, *inputs.values()) if space.vectors else None,
        values=values or None,
        coordinates=[q.named(q.substitute(value, inputs), name) for name, value in first.values.items()],
        counts=[
            q.named(q.sum(q.when(q.eq(LABEL, q.text(label)), data.weight, q.integer(0))), name)
            for label, name in zip(schema.classes, schema.per_class("n"), strict=True)
        ],
        rows=data.rows,
        features=list(inputs.values()),
    )
    if not later:
        return query
    queries, last = chained(later, q.table("points"))
    kept = [
        *[q.internal("cell")] * has_cells,
        *[q.internal("sample_key")] * bool(space.vectors),
        *space.stored_columns(schema),
    ]
    return With([("points", "", query), *queries], select(kept, last))


def _separation(data: TrainingSet, space: Space, by_class: Mapping[str, list[Moments]]) -> list[float]:
    """For each feature, the variance between the classes along its coordinates."""
    found: dict[str, float] = {}
    with data.work.checking():  # only `importance` needs it
        if data.categorical and data.category_counts is not None:
            title = "Measure how far each categorical column separates the classes"
            rows = data.work.fetch(title, bind("knn/separation", counts=data.category_counts), deciding="*")
            found = {row["attribute"]: row["separation"] for row in rows}
    for at, feature in enumerate(data.features):
        if feature.numeric:
            between = pooled([Moments(moments.n, moments.mean) for moments in by_class[feature.name]]).variance
            found[feature.name] = between / (space.scales[at] ** 2 if space.scales else 1)
    return [max(found[feature.name], 0.0) for feature in data.features] + [v.separation for v in space.vectors]
