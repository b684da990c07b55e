"""Linear models. The loss and its gradient are SQL aggregates, and SciPy's L-BFGS takes the steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqlmine.classifiers import text
from sqlmine.classifiers.base import Learnt, Params
from sqlmine.classifiers.explanation import Explanation, against_rival, by_feature, rival_stages
from sqlmine.classifiers.numeric.design import CLASS_NUMBER, Design
from sqlmine.classifiers.scores import from_margins, per_class
from sqlmine.features.counting import Attribute, value_counts
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.plan import Plan, Stage, chained
from sqlmine.query.templates import Fragment, With, bind, select, union_all

# From each output's margin and whether the row is of its class: stages, the loss, and its slope by each margin.
Loss = Callable[[Sequence[Expr], Sequence[Expr]], tuple[list[Stage], Expr, list[Expr]]]

# On the mean loss, in coordinates of about unit curvature.
_GRADIENT_TOLERANCE = 2e-7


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

    query = bind("numeric/vectors", columns=design.stored_columns(data), rows=data.rows)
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
        options={"maxiter": max_iter, "gtol": _GRADIENT_TOLERANCE, "ftol": 1e-13, "maxcor": 40},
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
        self._scales = 1 / np.sqrt(np.array(design.variances)[:, None] / 4 + penalty)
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
        return weights, 2 * table[0] - self._centre @ weights

    def gradient(self, slopes: Vector, intercept_slopes: Vector) -> Vector:
        own = self._balanced(slopes - np.outer(self._centre, intercept_slopes)) * self._scales
        return np.vstack([2 * intercept_slopes, own]).ravel()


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
    columns, codes = table["column_number"].to_numpy(), table["code"].to_numpy().astype(int)
    found = np.column_stack([table[name].to_numpy() for name in outputs_of(data.schema, "slope")])
    starts = np.array([0, 0, *(block.start for block in design.blocks)])
    slopes, own = np.zeros_like(weights), columns > 0
    slopes[starts[columns[own] + 1] + codes[own] - 1] = found[own]
    total, intercept_slopes = found[columns == -1][0], found[columns == 0][0]
    shown = dict(zip(outputs_of(data.schema, "slope"), np.vstack([intercept_slopes, slopes]).T, strict=True))
    data.work.show(lambda: pa.table({"weight of": ["intercept", *design.names()]} | shown))
    data.work.note(f"The loss is {total[0]:.6g}.")
    return float(total[0]), slopes, intercept_slopes


def _gradient(
    data: TrainingSet, design: Design, rows: exp.Table, loss: Loss, weights: Vector, intercepts: Vector
) -> Fragment:
    margins, names = _margins(data.schema, design, weights, intercepts), outputs_of(data.schema, "slope")
    numbers = range(len(data.schema.classes) - len(names) + 1, len(data.schema.classes) + 1)
    stages, lost, slopes = loss(list(map(q.col, margins.values)), [q.eq(CLASS_NUMBER, q.integer(at)) for at in numbers])
    queries, last = chained([margins, *stages], rows)
    weighted = [q.mul(q.own("weight"), value) if data.weighted else value for value in (lost, *slopes)]
    columns = [*design.axes, *map(q.named, weighted, ["loss", *names])]
    placed = list(enumerate(zip(design.features, design.axes, strict=True), 1))
    numeric = [(at, axis) for at, (feature, axis) in placed if feature.numeric]
    sums = {
        f"slope_{output}": [
            q.total(q.col("loss")),
            q.total(q.col(name)),
            *(q.total(q.mul(q.col(name), axis)) for _, axis in numeric),
        ]
        for output, name in enumerate(names)
    }
    stacked = q.stack(column_number=[q.integer(at) for at in (-1, 0, *(at for at, _ in numeric))], **sums)
    named = [q.named(q.own(own), name) for own, name in zip(sums, names, strict=True)]
    parts = [bind("numeric/number_slopes", stacked=stacked, slopes=named)]
    if data.categorical:
        coded = [
            Attribute(at, replace(feature, numeric=True, alias=axis.name), axis)
            for at, (feature, axis) in placed
            if not feature.numeric
        ]
        measures = {own: q.total(q.col(name)) for own, name in zip(sums, names, strict=True)}
        by_code = value_counts(data.work, q.table("slopes"), data.count, coded, [], measures)
        parts.append(bind("numeric/category_slopes", by_code=by_code, slopes=named))
    return bind("numeric/gradient", slopes=With(queries, select(columns, last)), sums=union_all(parts))


def coefficients_of(learnt: Learnt) -> tuple[Vector, Vector]:
    return np.array(learnt.params["weights"], float).T, np.array(learnt.params["intercepts"], float)


def linear_plan(learnt: Learnt) -> Plan:
    design = Design.of(learnt)
    margins = _margins(learnt.schema, design, *coefficients_of(learnt))
    return from_margins(learnt.schema, [design.stage, margins], list(map(q.col, margins.values)))


def linear_explanation(learnt: Learnt) -> Explanation:
    design, (weights, intercepts) = Design.of(learnt), coefficients_of(learnt)
    terms = [
        against_rival(per_class([design.term(at, column, centred=True) for column in weights.T]))
        for at in range(len(design.features))
    ]
    average = against_rival(per_class(list(map(q.double, intercepts + np.array(design.centre) @ weights))))
    scores = per_class(list(map(q.col, outputs_of(learnt.schema, "margin"))))
    return by_feature(learnt.schema, rival_stages(scores), terms, ("(average row)", average))


def linear_lines(learnt: Learnt, most_lines: int | None) -> list[str]:
    design, (weights, intercepts) = Design.of(learnt), coefficients_of(learnt)
    rows = [["", *map(text.shown, learnt.schema.classes[-len(intercepts) :])]]
    rows += [
        [text.shown(name), *(f"{weight:+.4f}" for weight in own)]
        for name, own in zip(["intercept", *design.names()], [intercepts, *weights], strict=True)
    ]
    unit = "standard deviation" if design.scales else "unit"
    return [f"Weights on the log-odds. A number's is per {unit}.", *text.cut(text.aligned(rows), most_lines)]
