"""Linear models. The loss and its gradient are SQL aggregates, and SciPy's L-BFGS takes the steps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.base import FittedModel, Params
from sqlmine.algorithms.linear.design import Design
from sqlmine.features.counting import MANY_COLUMNS, Attribute, value_counts
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, union_all
from sqlmine.scoring.explanation import Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, per_class


@dataclass(frozen=True)
class Loss:
    template: str  # adds `loss` and `slope` to the rows of `margins`
    tolerance: float  # on the mean loss's gradient, in coordinates of about unit curvature


LOGISTIC = Loss("linear/logistic_loss", 4e-7)
SOFTMAX = Loss("linear/softmax_loss", 4e-7)
SQUARED_HINGE = Loss("linear/hinge_loss", 2e-4)


def outputs_of(schema: Schema, prefix: str) -> list[str]:
    """Two classes share one output, which speaks for the second."""
    names = schema.per_class(prefix)
    return names[1:] if len(names) == 2 else names


@dataclass
class LinearFit:
    weights: Vector  # a row per coordinate and a column per output
    intercepts: Vector
    losses: list[float]
    rows: exp.Table

    def to_json(self) -> Params:
        curve = {"loss": self.losses}
        return {"weights": self.weights.T.tolist(), "intercepts": self.intercepts.tolist(), "history": curve}


def fit_linear(data: TrainingSet, design: Design, loss: Loss, c: float, max_iter: int) -> LinearFit:
    """Minimises c * the sum of the rows' losses + half the squared weights. Intercepts are free."""
    from scipy.optimize import minimize

    data.check_terms(len(data.features) * len(data.schema.classes))
    query = bind(
        "linear/vectors", row_number=q.idiom("row_number"), columns=design.stored_columns(data), rows=data.rows
    )
    rows = data.work.table("vectors", "Standardise the numbers, and give each category its code", query)
    penalty = 1 / (c * data.total_weight)
    frame = _Frame(design, penalty, len(outputs_of(data.schema, "")))
    queries = 0

    def objective(steps: Vector) -> tuple[float, Vector]:
        nonlocal queries
        weights, intercepts = frame.coefficients(steps)
        queries += 1
        with data.work.unrecorded(queries > 1):
            total, slopes, intercept_slopes = _sums(data, design, rows, loss, weights, intercepts)
        value = total / data.total_weight + penalty * (weights**2).sum() / 2
        return value, frame.gradient(
            slopes / data.total_weight + penalty * weights, intercept_slopes / data.total_weight
        )

    losses: list[float] = []
    result = minimize(
        objective,
        np.zeros(frame.size),
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: losses.append(float(intermediate_result.fun)),
        options={"maxiter": max_iter, "gtol": loss.tolerance, "ftol": 1e-13, "maxcor": 40},
    )
    data.work.note(f"That is the first of {queries} such queries. After each, L-BFGS chose the next weights.")
    if result.status == 1:
        data.warn_unconverged(max_iter, "max_iter")
    return LinearFit(*frame.coefficients(result.x), losses or [float(result.fun)], rows)


class _Frame:
    """Coordinates in which the problem is about round, so that L-BFGS needs few queries.

    Each is centred and scaled. A one-hot block sums to 0, as it does at the optimum.
    """

    def __init__(self, design: Design, penalty: float, outputs: int) -> None:
        self._centre = np.array(design.centre)
        # About p * (1 - p) near the optimum. Among many classes, nearly every p is close to 0.
        curvature = 1 / max(outputs, 2) ** 2
        self._scales = 1 / np.sqrt(np.array(design.variances)[:, None] * curvature + penalty)
        self._intercept_scale = curvature**-0.5
        self._blocks = [block for f, block in zip(design.features, design.blocks, strict=True) if not f.numeric]
        self._shape, self.size = (design.width + 1, outputs), (design.width + 1) * outputs

    def _balanced(self, weights: Vector) -> Vector:
        weights = weights.copy()
        for block in self._blocks:
            weights[block] -= weights[block].mean(axis=0)
        return weights

    def coefficients(self, steps: Vector) -> tuple[Vector, Vector]:
        table = steps.reshape(self._shape)
        weights = self._balanced(table[1:] * self._scales)
        return weights, self._intercept_scale * table[0] - self._centre @ weights

    def gradient(self, slopes: Vector, intercept_slopes: Vector) -> Vector:
        own = self._balanced(slopes - np.outer(self._centre, intercept_slopes)) * self._scales
        return np.vstack([self._intercept_scale * intercept_slopes, own]).ravel()


def _margins(schema: Schema, design: Design, weights: Vector, intercepts: Vector) -> Stage:
    values = {
        name: design.linear(weights[:, at], intercepts[at]) for at, name in enumerate(outputs_of(schema, "margin"))
    }
    return Stage("margins", "The intercept, plus each feature times its weight.", values)


def _sums(
    data: TrainingSet, design: Design, rows: exp.Table, loss: Loss, weights: Vector, intercepts: Vector
) -> tuple[float, Vector, Vector]:
    """The total loss, and its gradient by the weights and by the intercepts."""
    table = data.work.fetch_table(
        "The loss and its gradient at the present weights", _gradient(data, design, rows, loss, weights, intercepts)
    )
    outputs, columns, codes = (table[name].to_numpy().astype(int) for name in ("output", "column_number", "code"))
    # A row for the loss, one for the intercepts, and one per coordinate.
    starts = np.array([0, 1, *(block.start + 2 for block in design.blocks)])
    found = np.zeros((design.width + 2, len(intercepts)))
    found[starts[columns + 1] + codes - 1, outputs] = table["slope"].to_numpy()
    total, intercept_slopes, slopes = float(found[0].sum()), found[1], found[2:]
    shown = dict(zip(outputs_of(data.schema, "slope"), np.vstack([intercept_slopes, slopes]).T, strict=True))
    data.work.show(lambda: pa.table({"weight of": ["intercept", *design.names()]} | shown))
    data.work.note(f"The loss is {total:.6g}.")
    return total, slopes, intercept_slopes


def _gradient(
    data: TrainingSet, design: Design, rows: exp.Table, loss: Loss, weights: Vector, intercepts: Vector
) -> Fragment:
    output, slope, classes = q.internal("output"), q.internal("slope"), len(data.schema.classes)

    def of_output(values: Vector) -> Expr:
        return q.double(values[0]) if len(values) == 1 else q.lookup(values.tolist(), q.add(output, q.integer(1)))

    terms, numeric, coded = [of_output(intercepts)], {-1: q.sum(q.internal("loss")), 0: q.sum(slope)}, []
    for at, (feature, axis, block) in enumerate(zip(design.features, design.axes, design.blocks, strict=True), 1):
        if feature.numeric:
            terms.append(q.mul(of_output(weights[block.start]), axis))
            numeric[at] = q.sum(q.mul(slope, axis))
        else:  # the weights of the first output, then of the second, and so on
            place = q.add(q.mul(output, q.integer(len(weights[block]))), axis) if len(intercepts) > 1 else axis
            terms.append(q.lookup(weights[block].T.ravel().tolist(), place))
            coded.append(Attribute(at, replace(feature, numeric=True, alias=axis.name), axis))
    stacked = q.stack(column_number=list(map(q.integer, numeric)), slope=list(numeric.values()))
    parts = [bind("linear/number_slopes", stacked=stacked)]
    if coded:
        sums, wide = {"slope": q.sum(slope)}, len(coded) > MANY_COLUMNS
        by_code = value_counts(data.work, q.table("slopes"), data.count, coded, [output], sums, in_one_scan=wide)
        parts.append(bind("linear/category_slopes", by_code=by_code))
    own_classes = list(enumerate(range(classes - len(intercepts) + 1, classes + 1)))
    return bind(
        "linear/gradient",
        outputs=q.rows({"output": "INTEGER", "own_class": "INTEGER"}, own_classes),
        margin=q.add(*terms),
        rows=rows,
        fence=q.idiom("fence"),
        slopes=bind(loss.template),
        sums=union_all(parts),
    )


def coefficients_of(fitted: FittedModel) -> tuple[Vector, Vector]:
    return np.array(fitted.params["weights"], float).T, np.array(fitted.params["intercepts"], float)


def linear_plan(fitted: FittedModel) -> Plan:
    design = Design.of(fitted)
    margins = _margins(fitted.schema, design, *coefficients_of(fitted))
    return from_margins(fitted.schema, [design.stage, margins], list(map(q.col, margins.values)))


def linear_explanation(fitted: FittedModel) -> Explanation:
    design, (weights, intercepts) = Design.of(fitted), coefficients_of(fitted)
    terms = [
        against_rival(per_class([design.term(at, column, centred=True) for column in weights.T]))
        for at in range(len(design.features))
    ]
    average = against_rival(per_class(list(map(q.double, intercepts + np.array(design.centre) @ weights))))
    scores = per_class(list(map(q.col, outputs_of(fitted.schema, "margin"))))
    return by_feature(fitted.schema, rival_stages(scores), terms, ("(average row)", average))


def linear_lines(fitted: FittedModel, most_lines: int | None) -> list[str]:
    design, (weights, intercepts) = Design.of(fitted), coefficients_of(fitted)
    rows = [["", *map(text.shown, fitted.schema.classes[-len(intercepts) :])]]
    rows += [
        [text.shown(name), *(f"{weight:+.4f}" for weight in own)]
        for name, own in zip(["intercept", *design.names()], [intercepts, *weights], strict=True)
    ]
    unit = "standard deviation" if design.scales else "unit"
    return [f"Weights on the log-odds. A number's is per {unit}.", *text.cut(text.aligned(rows), most_lines)]
