"""The queries that give a linear model's loss and its derivatives by the weights.

The weights are a matrix with a row per term, the intercept first, and a column per output.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.linear.design import Design
from sqlmine.features.draws import hashed
from sqlmine.features.training_set import WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, union_all

_CLASS, _TERM, _ROW = map(q.internal, ("class", "term", "row_id"))
# A table gets a row per term up to about this many products of a weight and an input. A larger one's sample does.
_LONG_PRODUCTS = 600_000
_LONG_ROWS = (1_000, 6_000)
# DuckDB allocates all the columns of a named query for each GROUP BY that reads it.
_MOST_GROUP_BYS = 100


class Derivatives:
    def __init__(self, data: TrainingSet, design: Design, loss: Fragment) -> None:
        """`loss` adds `loss`, `error` and `curvature` to the rows of `margins`."""
        self._data, self._design, self._loss, self._work = data, design, loss, data.work
        classes = len(data.schema.classes)
        self._classes = [2] if classes == 2 else list(range(1, classes + 1))
        self._keys = [_CLASS] if classes > 2 else []
        self.shape = (design.width + 1, len(self._classes))
        self.vectors = data.work.table("vectors", "Turn each row into numbers", design.vectors(data, numbered=True))
        design.guard_codes(data)
        fitting = _LONG_PRODUCTS // ((len(design.features) + 1) * len(self._classes))
        self.one_in = -(-data.count // int(np.clip(fitting, *_LONG_ROWS)))
        self._terms = [
            q.integer(block.start + 1)
            if feature.numeric
            else q.add(q.integer(block.start), axis)
            if block.start
            else axis
            for feature, block, axis in zip(design.features, design.blocks, design.axes, strict=True)
        ]
        self._inputs: exp.Table | None = None
        self._latest: exp.Table | None = None

    def _long(self) -> exp.Table:
        if self._inputs is None:
            one, design = q.integer(1), self._design
            values = [axis if f.numeric else one for f, axis in zip(design.features, design.axes, strict=True)]
            drawn = q.eq(q.mod(hashed(self._data.seed, _ROW), q.integer(self.one_in)), q.integer(0))
            stacked = q.stack(term=[q.integer(0), *self._terms], x=[q.double(1), *values])
            sampled = drawn if self.one_in > 1 else None
            query = bind("linear/inputs", stacked=stacked, vectors=self.vectors, sampled=sampled)
            self._inputs = self._work.table("inputs", "List the input of each term", query)
        return self._inputs

    def _weighted(self, column: str) -> Expr:
        return q.mul(WEIGHT, q.internal(column)) if self._data.weighted else q.internal(column)

    def _errors(self, weights: Vector) -> exp.Table:
        types = {"term": "INTEGER", "w": "DOUBLE"} | {key.name: "INTEGER" for key in self._keys}
        listed = [
            (term, weight, number)[: len(types)]
            for number, column in zip(self._classes, weights.T.tolist(), strict=True)
            for term, weight in enumerate(column)
        ]
        margins = bind(
            "linear/margins",
            keys=[_ROW, *self._keys],
            carried=[*self._keys, *[WEIGHT] * self._data.weighted] or None,
            inputs=self._long(),
            vectors=self.vectors,
            **{"class": _CLASS if self._keys else q.integer(2)},
        )
        query = With([("weights", "They start at 0.", q.rows(types, listed)), ("margins", "", margins)], self._loss)
        self._work.drop(*filter(None, [self._latest]))
        self._latest = self._work.table("errors", "Each row's margin and loss at the present weights", query)
        return self._latest

    def gradient(self, weights: Vector) -> tuple[float, Vector]:
        """The sum of the rows' losses, and its gradient."""
        query = self._wide_gradient(weights) if self.one_in > 1 else self._long_gradient(weights)
        table = self._work.fetch_table("The loss and its gradient", query, "weight?of gradient*")
        self._work.stop_if_changed("the weights", "gradient")
        terms, gradient = table["term"].to_numpy(), np.zeros(self.shape)
        gradient[terms, self._outputs(table)] = table["gradient"].to_numpy()
        loss = float(table["loss"].to_numpy()[terms == 0].sum())
        shown = dict(zip(self._data.schema.per_class("gradient")[-self.shape[1] :], gradient.T, strict=True))
        self._work.show(lambda: pa.table({"weight of": ["intercept", *self._design.names()]} | shown))
        self._work.note(f"The loss is {loss:.6g}.")
        return loss, gradient

    def hessians(self, weights: Vector, negligible: float) -> Vector:
        """A matrix of second derivatives for each output, at the last gradient's weights. A sample may stand in."""
        errors = self._errors(weights) if self.one_in > 1 else self._latest
        slots = {"class": self._keys or None, "curvature": self._weighted("curvature")}
        query = bind("linear/hessian", errors=errors, inputs=self._long(), negligible=q.double(negligible), **slots)
        table = self._work.fetch_table("The second derivatives, for Newton's method", query)
        found = np.zeros((self.shape[1], self.shape[0], self.shape[0]))
        outputs, one, other = self._outputs(table), table["term"].to_numpy(), table["other_term"].to_numpy()
        found[outputs, one, other] = found[outputs, other, one] = table["hessian"].to_numpy() * self.one_in
        return found

    def _outputs(self, table: pa.Table) -> Any:
        return table["class"].to_numpy() - 1 if self._keys else 0

    def _long_gradient(self, weights: Vector) -> Fragment:
        keys, sums = [*self._keys, _TERM], {name: self._weighted(name) for name in ("error", "loss")}
        errors = self._errors(weights)
        return bind("linear/gradient", keys=keys, order=q.ascending(keys), errors=errors, inputs=self._long(), **sums)

    def _wide_gradient(self, weights: Vector) -> Fragment:
        def picked(block: Vector, code: Expr | None = None) -> Expr:
            """A list has the weights of the first class, then of the second, and so on."""
            if not self._keys:
                return q.double(block.item()) if code is None else q.lookup(block.ravel().tolist(), code)
            place = _CLASS if code is None else q.add(q.mul(q.sub(_CLASS, q.integer(1)), q.integer(len(block))), code)
            return q.lookup(block.T.ravel().tolist(), place)

        design, error = self._design, self._weighted("error")
        margin, numbers, coded = [picked(weights[0])], [(q.integer(0), q.sum(error))], []
        for feature, block, axis, term in zip(design.features, design.blocks, design.axes, self._terms, strict=True):
            if feature.numeric:
                margin.append(q.mul(picked(weights[1:][block]), axis))
                numbers.append((term, q.sum(q.mul(error, axis))))
            else:
                margin.append(picked(weights[1:][block], axis))
                coded.append(term)
        in_one_scan = coded and (len(coded) > _MOST_GROUP_BYS or self._work.engine.prefers_single_scan)
        groups = [q.stack(term=coded)] if in_one_scan else [q.named(term, _TERM) for term in coded]
        categories = [bind("linear/category_gradient", error=error, term=term) for term in groups]
        return bind(
            "linear/wide_gradient",
            classes=q.rows({"class": "INTEGER"}, [[number] for number in self._classes]),
            margin=q.add(*margin),
            vectors=self.vectors,
            fence=q.idiom("fence"),
            errors=self._loss,
            loss=self._weighted("loss"),
            numbers=q.stack(term=[term for term, _ in numbers], gradient=[total for _, total in numbers]),
            categories=union_all(categories) if categories else None,
        )
