"""The objective of a linear model that also reads words, sets or vectors. Their weights follow the design's.

Words and sets join the long table of inputs, which stays sparse. A vector stays one array.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypeVar

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.linear.calibration import MarginCounts, margin_counts
from sqlmine.algorithms.linear.composites import CompositeParams
from sqlmine.algorithms.linear.design import Design, short
from sqlmine.algorithms.linear.objective import CLASS, HINGE, MARGIN, ROW, Objective
from sqlmine.errors import UnsuitedError
from sqlmine.features import terms, vectors
from sqlmine.features.random_keys import one_in
from sqlmine.features.schema import Feature, Shape
from sqlmine.features.training_set import WEIGHT, TrainingSet
from sqlmine.limits import MAX_CONSTANTS
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Bound, Fragment, With, bind, select, subquery, union_all

# Under the log loss, a text or a vector is penalised like so many standardised numbers. As one, it learns too little.
_WORTH = {Shape.WORDS: 3, Shape.VECTOR: 10}
# With so many rows for each weight, the training rows' margins are like those of new rows.
_AMPLE_ROWS = 50
_LONGEST_COMPARED = 1_024
# A sum of squares has no digits for a variance that is a smaller share of it.
_LEAST_SPREAD = 1e-12

T = TypeVar("T")


@dataclass
class _Part:
    """A composite's coordinates."""

    feature: Feature
    penalty: float = 1.0
    terms: list[str] = field(default_factory=list)
    idfs: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)
    variances: list[float] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        places = [f"{self.feature.name}[{place + 1}]" for place in range(len(self.means))]
        return places or [f"{self.feature.name} has {term}" for term in self.terms]

    @property
    def column(self) -> exp.Column:
        return q.col(f"x_{self.feature.alias}")

    @property
    def stored(self) -> Expr:
        """Its column in the table of vectors."""
        feature = self.feature
        if feature.shape != Shape.VECTOR:
            return q.named(terms.tokens(feature, feature.stored), self.column.name)
        array = q.coalesce(feature.stored, vectors.constant(self.means)) if feature.has_missing else feature.stored
        return q.named(array, self.column.name)


class JointObjective(Objective):
    def __init__(
        self, data: TrainingSet, design: Design, loss: Bound, penalties: Vector, c: float, *, scale: bool
    ) -> None:
        worth = _WORTH if scale and loss is not HINGE else {}
        self._parts = [
            _array(data, feature, worth.get(feature.shape, 1), scale=scale)
            if feature.shape == Shape.VECTOR
            else _Part(feature, 1 / worth.get(feature.shape, 1))
            for feature in data.schema.unsummarised
        ]
        super().__init__(data, design, loss, penalties, [part.stored for part in self._parts])
        inputs = [("ordinary", "", self._listed_inputs)]
        for part in self._parts:
            if not part.means:
                inputs.append((f"terms_{len(inputs)}", "", self._term_inputs(part, len(self._names) - 1)))
            self._names += part.names
        self.shape, self.has_hessian = (len(self._names), self.shape[1]), False
        if (size := math.prod(self.shape)) > MAX_CONSTANTS:
            raise UnsuitedError(
                f"This model would have {size:,} weights, above the limit of {MAX_CONSTANTS:,}. Use fewer classes."
            )
        ends = list(accumulate((len(part.names) for part in self._parts), initial=design.width + 1))
        self._blocks = list(zip(self._parts, map(slice, ends, ends[1:]), strict=True))
        self._arrays = [(part, block) for part, block in self._blocks if part.means]
        query = With(inputs, union_all(select([q.STAR], q.table(name)) for name, *_ in inputs))
        self._inputs = self._work.table("inputs", "List the input of each term", query)
        self._measure(c)
        self._inverses = [
            (block, self._inverse(part, c)) for part, block in self._arrays if _repays(data, part.feature)
        ]

    def _term_inputs(self, part: _Part, last_term: int) -> Fragment:
        data, feature = self._data, part.feature
        rows = subquery(select([ROW, q.named(part.column, terms.TERMS)], self.vectors), "split")
        known = terms.vocabulary(data, feature, rows)
        terms.guard_vocabulary(data, known)
        part.terms, counts = known.terms, terms.term_counts(rows, known, [ROW])
        term = q.add(q.internal("code"), q.integer(last_term)) if last_term else q.internal("code")
        if feature.shape == Shape.SET:
            return bind("linear/indicators", term=term, counts=counts)
        query = bind("linear/idf", vocabulary=known.table, rows=self.vectors)
        idfs = self._work.table("idfs", f"The IDF of each word of {feature.name}", query, shown_by="code")
        with self._work.unrecorded():
            found = self._work.fetch_table("Read the IDFs", select([q.STAR], idfs)).sort_by("code")
        part.idfs = list(map(short, found["idf"].to_pylist()))
        return bind("linear/tf_idf", term=term, counts=counts, idfs=idfs)

    def _measure(self, c: float) -> None:
        """Gives the composites' coordinates their penalties, and the means and variances that guide the steps."""
        with self._work.unrecorded():  # they change the path, and not where it ends
            sums = self._work.fetch_table("The size of each input", bind("linear/term_sums", inputs=self._inputs))
        means, squares, at = np.zeros(self.shape[0]), np.zeros(self.shape[0]), sums["term"].to_numpy()
        means[at], squares[at] = (sums[name].to_numpy() / self._data.count for name in ("total", "squares"))
        for part, block in self._blocks:
            self._centre = np.append(self._centre, part.means or means[block])
            # The rows of a rare term are soon well fitted, and then bend the loss far less than at the start.
            damped = (squares[block] - means[block] ** 2) / (10 if part.idfs else 1)
            self._variances = np.append(self._variances, part.variances or damped)
            self._penalties = np.vstack([self._penalties, np.full((len(part.names), 1), part.penalty / c)])

    def _inverse(self, part: _Part, c: float) -> Vector:
        """That of a guess at an array's Hessian. An embedding's places vary together, which slows L-BFGS."""
        length, work = part.feature.length, self._work
        drawn = one_in(self._data.count // _sample_size(part.feature), self._data.seed, [ROW])
        with work.unrecorded():
            sample = work.table("sampled_arrays", "Draw a sample", select([ROW, part.column], self.vectors, drawn))
            size = work.count(sample)
            query = bind(
                "linear/array_covariance",
                gathered=vectors.fixed(q.idiom("gathered_array", q.internal("coordinate"), ROW), size),
                coordinates=vectors.coordinates(part.column),
                sample=sample,
                dot=vectors.dot(q.internal("numbers", "a"), q.internal("numbers", "b"), size),
                size=q.integer(size),
            )
            one, other, found = (column.to_numpy() for column in work.fetch_table("The covariances", query).columns)
        covariances = np.zeros((length, length))
        covariances[one - 1, other - 1] = covariances[other - 1, one - 1] = found
        # A sample may miss a direction in which few rows vary.
        variances, directions = np.linalg.eigh(covariances + np.diag(part.variances) / 50)
        return np.asarray(directions / (variances.clip(0) * self._curvature + part.penalty / c) @ directions.T)

    def _divided(self, gradient: Vector) -> Vector:
        step = super()._divided(gradient)
        for block, inverse in self._inverses:
            step[block] = inverse @ gradient[block]
        return step

    def _listed_terms(self) -> list[int]:
        in_arrays = {term for _, block in self._arrays for term in range(block.start, block.stop)}
        return [term for term in range(self.shape[0]) if term not in in_arrays]

    def _dots(self, weights: Vector) -> Fragment | None:
        if not self._arrays:
            return None
        dots = [
            q.add(*(vectors.dot(p.column, vectors.constant(own[block]), p.feature.length) for p, block in self._arrays))
            for own in weights.T
        ]
        if not self._keys:
            return select([ROW, q.named(dots[0], q.internal("dot"))], self.vectors)
        return select([ROW, q.stack(**{"class": list(map(q.integer, self._classes))}, dot=dots)], self.vectors)

    def __call__(self, weights: Vector) -> tuple[float, Vector]:
        value, gradient = super().__call__(weights)
        keys = [*self._keys, q.internal("place")]
        for part, block in self._arrays:
            query = bind(
                "linear/array_gradient",
                keys=keys,
                order=q.ascending(keys),
                error=self._weighted("error"),
                coordinates=vectors.coordinates(part.column),
                errors=self._latest[0],
                array=part.column,
                vectors=self.vectors,
                **{"class": self._keys or None},
            )
            found = self._work.fetch_table(f"The gradient for {part.feature.name}", query, "*")
            self._work.stop_if_changed("the weights", "gradient")
            gradient[block] += found["gradient"].to_numpy().reshape(self.shape[1], -1).T
        return value, gradient

    def margin_counts(self, weights: Vector, fit: Callable[[], Vector]) -> MarginCounts:
        """So many weights fit their own rows too well, so a second model is judged on rows that it has not seen."""
        data, work = self._data, self._work
        with work.unrecorded():
            rows, margins = self._margins(weights)
            if data.can_tune and data.count < _AMPLE_ROWS * self.shape[0]:
                drawn = work.table("drawn", "Hold out rows", bind("linear/held_out", margin=margins[0], margins=rows))
                held = work.table("held_out", "Hold out rows", select([ROW], drawn, q.internal("held_out")))
                if 0.1 < work.count(held) / data.count < 0.5:  # not so where most rows are alike
                    weights = self._among(drawn, q.negated(q.internal("held_out")), fit)
                    rows = self._among(drawn, q.internal("held_out"), lambda: self._margins(weights)[0])
            return margin_counts(data, rows, margins)

    def _among(self, drawn: exp.Table, condition: Expr, compute: Callable[[], T]) -> T:
        query = bind("linear/among", vectors=self.vectors, drawn=drawn, condition=condition)
        self._sample = self._work.view("among", "Some of the rows", query)
        result, self._sample = compute(), self.vectors
        return result

    def _margins(self, weights: Vector) -> tuple[Fragment, list[Expr]]:
        names = [q.internal(f"margin_{number}") for number in self._classes]
        own = [q.when(q.eq(CLASS, q.integer(number)), MARGIN) if self._keys else MARGIN for number in self._classes]
        columns = [q.named(q.call("MAX", margin), name) for margin, name in zip(own, names, strict=True)]
        query = bind("linear/margins_by_class", margins=columns, errors=self._errors(weights), vectors=self.vectors)
        return subquery(query, "margins"), list(names)

    def learnt(self, weights: Vector) -> tuple[list[CompositeParams], Vector]:
        """Each composite's share of the model, and the intercepts of a row in which they are all missing."""
        found: list[CompositeParams] = []
        intercepts = weights[0].copy()
        for part, block in self._blocks:
            alone = np.zeros(self.shape)
            alone[block] = weights[block]
            if part.means:
                alone[0] = -(part.means @ weights[block])
                intercepts -= alone[0]
            kept = weights[block] if part.means else weights[block].round(9)
            own = [list(map(short, column)) for column in kept.T.tolist()]
            spread = self._spread(alone)
            found.append(
                {"terms": part.terms, "idfs": part.idfs, "means": part.means, "weights": own, "spread": spread}
            )
        return found, intercepts

    def _spread(self, weights: Vector) -> float:
        slots = {"weighted": self._weighted("margin"), "size": self._data.size, "class": self._keys or None}
        with self._work.unrecorded():
            query = bind("linear/margin_spread", errors=self._errors(weights), **slots)
            [found] = self._work.fetch("The spread of what a column adds", query)
        return short(math.sqrt(max(found["variance"], 0)))


def _sample_size(feature: Feature) -> int:
    return max(8 * feature.length, 1_000)


def _repays(data: TrainingSet, feature: Feature) -> bool:
    """Whether a sample's covariances cost less than the passes that they save."""
    return feature.length <= _LONGEST_COMPARED and data.count >= _sample_size(feature) * max(2, feature.length / 100)


def _array(data: TrainingSet, feature: Feature, worth: float, *, scale: bool) -> _Part:
    """Its places share one scale, since only directions and distances mean anything in an embedding."""
    coordinate = q.internal("coordinate")
    query = bind(
        "linear/array_moments",
        weighted=q.mul(WEIGHT, coordinate) if data.weighted else coordinate,
        size=data.size,
        weight=WEIGHT if data.weighted else None,
        coordinates=vectors.coordinates(feature.stored),
        rows=data.rows,
    )
    found = data.work.fetch_table(f"The mean of {feature.name}", query)
    data.work.stop_if_changed("the means", "moments")
    means, squares = np.zeros((2, feature.length))
    if found.num_rows:  # a fold may have no array at all
        means, squares = found["mean"].to_numpy(), found["mean_square"].to_numpy()
    variances = np.maximum(squares - means**2, _LEAST_SPREAD * squares)
    penalty = (short(variances.sum()) or 1) / min(worth, feature.length) if scale else 1
    return _Part(feature, penalty, means=[short(mean, 9) for mean in means], variances=variances.tolist())
