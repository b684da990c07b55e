"""What a linear model minimises, and its derivatives:  the sum of the rows' losses + the sum of penalty * weight^2 / 2.

The weights are a matrix with a row per term, the intercept first, and a column per output.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.linear.calibration import MarginCounts, margin_counts
from sqlmine.algorithms.linear.design import CLASS_NUMBER, Design, short
from sqlmine.algorithms.linear.newton import Solver, solver
from sqlmine.features.random_keys import one_in
from sqlmine.features.training_set import WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Bound, Fragment, With, bind, formula, select, subquery, union_all
from sqlmine.scoring.scores import logistic

CLASS, _TERM, ROW, MARGIN = map(q.internal, ("class", "term", "row_id", "margin"))
LOGISTIC = bind("linear/logistic_loss", p=logistic(q.mul(q.internal("y"), MARGIN)))
SOFTMAX = bind("linear/softmax_loss", odds=formula("scoring/softmax", score=MARGIN, best=q.internal("best")))
HINGE = bind("linear/hinge_loss")

# A table gets a row per term up to about this many products of a weight and an input. A larger one's sample does.
_LONG_PRODUCTS = 600_000
_LONG_ROWS = (1_000, 6_000)
# DuckDB allocates all the columns of a named query for each GROUP BY that reads it.
_MOST_GROUP_BYS = 100
# Beyond this many terms, or products of two inputs, a Hessian costs more than it saves. Its diagonal is guessed.
_MOST_TERMS, _MOST_PAIRS = 250, 15_000_000


class Objective:
    def __init__(
        self, data: TrainingSet, design: Design, loss: Bound, penalties: Vector, composites: Sequence[Expr] = ()
    ) -> None:
        """`loss` adds `loss`, `error` and `curvature` to the rows of `margins`. Each coordinate has a penalty."""
        self._data, self._design, self._loss, self._work = data, design, loss, data.work
        self._penalties, classes = np.append(0, penalties)[:, None], len(data.schema.classes)
        self._classes, self._keys = ([2], []) if classes == 2 else (list(range(1, classes + 1)), [CLASS])
        self.shape = (design.width + 1, len(self._classes))
        fitting = _LONG_PRODUCTS // ((len(design.features) + 1) * len(self._classes))
        self.one_in = 1 if composites else math.ceil(data.count / np.clip(fitting, *_LONG_ROWS))
        # Numbering rows keeps an engine to one thread, so a large table's are numbered only to draw the sample.
        vectors = design.vectors(data, numbered=self.one_in == 1, more=composites)
        self.vectors = design.store(data, "vectors", "Turn each row into numbers", vectors)
        self._terms = [
            q.integer(block.start + 1) if f.numeric else q.add(q.integer(block.start), axis) if block.start else axis
            for f, block, axis in zip(design.features, design.blocks, design.axes, strict=True)
        ]
        pairs = data.count / self.one_in * (len(design.features) + 1) ** 2 / 2 + self.shape[0] ** 2
        self.has_hessian = self.shape[0] <= _MOST_TERMS and pairs * len(self._classes) <= _MOST_PAIRS
        self._latest: list[exp.Table] = []
        self._curvature = data.total_weight / max(self.shape[1], 4)
        self._names = ["intercept", *design.names()]
        self._centre, self._variances = np.append(0.0, design.centre), np.append(1.0, design.variances)

    @cached_property
    def _sample(self) -> exp.Table:
        if self.one_in == 1:
            return self.vectors
        numbered = subquery(select([q.named(q.idiom("row_number"), ROW), q.STAR], self.vectors), "numbered")
        drawn = one_in(self.one_in, self._data.seed, [ROW])
        query = select([q.STAR], numbered, drawn)
        return self._work.table("sampled_vectors", "Draw a sample for the second derivatives", query)

    @property
    def _listed_inputs(self) -> Fragment:
        design = self._design
        values = [axis if f.numeric else q.integer(1) for f, axis in zip(design.features, design.axes, strict=True)]
        stacked = q.stack(term=[q.integer(0), *self._terms], x=[q.double(1), *values])
        return bind("linear/inputs", stacked=stacked, vectors=self._sample)

    @cached_property
    def _inputs(self) -> exp.Table:
        return self._work.table("inputs", "List the input of each term", self._listed_inputs)

    def _listed_terms(self) -> list[int]:
        """Those that `_inputs` has."""
        return list(range(self.shape[0]))

    def _dots(self, weights: Vector) -> Fragment | None:
        """What the other terms add to each margin."""
        return None

    def margin_counts(self, weights: Vector, fit: Callable[[], Vector]) -> MarginCounts:
        """What to calibrate by. `fit` would learn the `weights` again."""
        return margin_counts(self._data, self.vectors, list(map(self._design.linear, weights[1:].T, weights[0])))

    def _weighted(self, column: str) -> Expr:
        return q.mul(WEIGHT, q.internal(column)) if self._data.weighted else q.internal(column)

    def _errors(self, weights: Vector) -> exp.Table:
        types = {"term": "INTEGER", "w": "DOUBLE"} | {key.name: "INTEGER" for key in self._keys}
        terms, dots = self._listed_terms(), self._dots(weights)
        listed = [
            (term, column[term], number)[: len(types)]
            for number, column in zip(self._classes, weights.T.tolist(), strict=True)
            for term in terms
        ]
        slots: dict[str, Fragment | None] = {
            "keys": [ROW, *self._keys],
            "carried": [*self._keys, *[WEIGHT] * self._data.weighted] or None,
            "margin": q.named(q.add(MARGIN, q.internal("dot")), MARGIN) if dots else MARGIN,
        }
        own = CLASS if self._keys else q.integer(2)
        margins = bind(
            "linear/margins",
            dots=dots and subquery(dots, "dots"),
            inputs=self._inputs,
            vectors=self._sample,
            own_class=own,
            **slots,
        )
        query = With(
            [
                ("weights", "They start at 0.", q.rows(types, listed)),
                ("margins", "", margins),
            ],
            self._loss,
        )
        self._work.drop(*self._latest)
        self._latest = [self._work.table("errors", "Each row's margin and loss at the present weights", query)]
        return self._latest[0]

    def __call__(self, weights: Vector) -> tuple[float, Vector]:
        """The value and the gradient."""
        query = self._wide_gradient(weights) if self.one_in > 1 else self._long_gradient(weights)
        table = self._work.fetch_table("The loss and its gradient", query, "weight?of gradient*")
        self._work.stop_if_changed("the weights", "gradient")
        terms, gradient = table["term"].to_numpy(), np.zeros(self.shape)
        gradient[terms, table["class"].to_numpy() - 1 if self._keys else 0] = table["gradient"].to_numpy()
        loss = float(table["loss"].to_numpy()[terms == 0].sum())
        listed = self._listed_terms()
        shown = dict(zip(self._data.schema.per_class("gradient")[-self.shape[1] :], gradient[listed].T, strict=True))
        self._work.show(lambda: pa.table({"weight of": [self._names[term] for term in listed]} | shown))
        self._work.note(f"The loss is {loss:.6g}.")
        return loss + float((self._penalties * weights**2).sum()) / 2, gradient + self._penalties * weights

    def hessians(self, weights: Vector) -> Vector:
        """One for each output, at the weights of the last call. A large table's are estimated from its sample."""
        data, found = self._data, np.zeros((self.shape[1], self.shape[0], self.shape[0]))
        # What is skipped adds up to a tenth of a weight's penalty at most. The intercept gets that much in its place.
        slight = min(self._penalties[1:].min(), data.total_weight / data.count) / 10
        slots = {"curvature": self._weighted("curvature"), "negligible": q.double(short(slight / data.total_weight, 1))}
        errors = self._errors(weights) if self.one_in > 1 else self._latest[0]
        query = bind("linear/hessian", errors=errors, inputs=self._inputs, keys=self._keys or None, **slots)
        table = self._work.fetch_table("The second derivatives, for Newton's method", query)
        *classes, one, other, sums = (column.to_numpy() for column in table.columns)
        outputs = classes[0] - 1 if classes else 0
        found[outputs, one, other] = found[outputs, other, one] = sums * self.one_in
        # A sample may lack a rare category, and rounding must not make the matrix singular.
        unseen = np.minimum(self._variances, (self.one_in - 1) / data.count) + 1e-12
        return np.array(
            [own + np.diag(np.maximum(self._penalties[:, 0], slight) + unseen * own[0, 0]) for own in found]
        )

    def solver_at(self, weights: Vector) -> Solver:
        if not self.has_hessian:
            return self._solve_by_diagonal
        solve = solver(self.hessians(weights))
        return lambda gradient: self._balanced(solve(gradient))

    def _solve_by_diagonal(self, gradient: Vector) -> Vector:
        """That of the centred inputs, with p * (1 - p) about as it is when all the classes are equally likely."""
        step = self._divided(gradient - np.outer(self._centre, gradient[0]))
        step[0] -= self._centre @ step
        return self._balanced(step)

    def _divided(self, gradient: Vector) -> Vector:
        return np.asarray(gradient / (self._variances[:, None] * self._curvature + self._penalties))

    def _balanced(self, step: Vector) -> Vector:
        """The step with the same effect and the least penalty: categories sum to 0, as do a softmax's classes."""
        for feature, block in zip(self._design.features, self._design.blocks, strict=True):
            if not feature.numeric:
                step[0] += (mean := step[1:][block].mean(axis=0))
                step[1:][block] -= mean
        return step - step.mean(axis=1, keepdims=True) if self._loss is SOFTMAX else step

    def _long_gradient(self, weights: Vector) -> Fragment:
        keys, sums = [*self._keys, _TERM], {name: self._weighted(name) for name in ("error", "loss")}
        errors = self._errors(weights)
        return bind("linear/gradient", keys=keys, order=q.ascending(keys), errors=errors, inputs=self._inputs, **sums)

    def _wide_softmax_errors(self, weights: Vector) -> Fragment:
        margins, odds = ([q.internal(f"{name}_{number}") for number in self._classes] for name in ("margin", "odds"))
        raised = [formula("scoring/softmax", score=margin, best=q.internal("best")) for margin in margins]
        return bind(
            "linear/wide_softmax_loss",
            margins=list(map(q.named, map(self._design.linear, weights[1:].T, weights[0]), margins)),
            vectors=self.vectors,
            fence=q.idiom("fence"),
            best=q.greatest(*margins),
            carried=[*self._design.axes, CLASS_NUMBER, *[WEIGHT] * self._data.weighted],
            odds=list(map(q.named, raised, odds)),
            total=q.add(*odds),
            stacked=q.stack(**{"class": list(map(q.integer, self._classes))}, odds=odds),
        )

    def _wide_errors(self, weights: Vector) -> Fragment:
        def picked(block: Vector, code: Expr | None = None) -> Expr:
            """A list has the weights of the first class, then of the second, and so on."""
            if not self._keys:
                return q.double(block.item()) if code is None else q.lookup(block.ravel().tolist(), code)
            place = CLASS if code is None else q.add(q.mul(q.sub(CLASS, q.integer(1)), q.integer(len(block))), code)
            return q.lookup(block.T.ravel().tolist(), place)

        margin = [picked(weights[0])]
        for feature, block, axis in zip(self._design.features, self._design.blocks, self._design.axes, strict=True):
            own = weights[1:][block]
            margin.append(q.mul(picked(own), axis) if feature.numeric else picked(own, axis))
        slots = {"classes": q.rows({"class": "INTEGER"}, [[at] for at in self._classes]), "fence": q.idiom("fence")}
        margins = bind("linear/wide_margins", margin=q.add(*margin), vectors=self.vectors, **slots)
        return With([("margins", "", margins)], self._loss)

    def _wide_gradient(self, weights: Vector) -> Fragment:
        error = self._weighted("error")
        numbers, coded = [(q.integer(0), q.sum(error))], []
        for feature, axis, term in zip(self._design.features, self._design.axes, self._terms, strict=True):
            if feature.numeric:
                numbers.append((term, q.sum(q.mul(error, axis))))
            else:
                coded.append(term)
        in_one_scan = coded and (len(coded) > _MOST_GROUP_BYS or self._work.engine.prefers_single_scan)
        groups = [q.stack(term=coded)] if in_one_scan else [q.named(term, _TERM) for term in coded]
        categories = [bind("linear/category_gradient", error=error, term=term) for term in groups]
        return bind(
            "linear/wide_gradient",
            errors=self._wide_softmax_errors(weights) if self._loss is SOFTMAX else self._wide_errors(weights),
            loss=self._weighted("loss"),
            numbers=q.stack(term=[term for term, _ in numbers], gradient=[total for _, total in numbers]),
            categories=union_all(categories) if categories else None,
        )
