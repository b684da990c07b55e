"""What words, sets and vectors add to a linear model's margin, as expressions of a scoring plan."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.linear.design import short
from sqlmine.features import terms, vectors
from sqlmine.features.schema import Feature, Shape
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.scoring.explanation import against_rival, weight_of
from sqlmine.scoring.scores import per_class

_MOST_LISTED = 10


class CompositeParams(TypedDict):
    terms: list[str]  # of words or a set
    idfs: list[float]  # of words
    means: list[float]  # of a vector, which a missing one takes
    weights: list[list[float]]  # for each output, a weight per term or place
    spread: float  # the standard deviation of what it adds


@dataclass(frozen=True)
class Composite:
    feature: Feature
    params: CompositeParams

    @property
    def norm(self) -> dict[str, Expr]:
        """What a text's TF * IDF is divided by."""
        if self.feature.shape != Shape.WORDS:
            return {}
        return {f"norm_{self.feature.alias}": terms.l2_norm(self.params["idfs"], terms.codes_of(self.feature))}

    @property
    def usual(self) -> Vector:
        """What it adds to each output where it is missing."""
        weights = np.array(self.params["weights"], float)
        return weights @ self.params["means"] if self.params["means"] else np.zeros(len(weights))

    def _per_occurrence(self, output: int) -> list[float]:
        weights, idfs = self.params["weights"][output], self.params["idfs"]
        return [short(weight * idf) for weight, idf in zip(weights, idfs, strict=True)] if idfs else weights

    def score(self, output: int) -> Expr:
        feature, weights = self.feature, self._per_occurrence(output)
        if feature.shape == Shape.VECTOR:
            product = vectors.dot(feature.input, vectors.constant(weights), feature.length)
            return q.coalesce(q.sub(product, q.double(self.usual[output])), q.double(0))
        total = terms.weight_sum(weights, terms.codes_of(feature))
        if feature.shape == Shape.SET:
            return total
        return q.coalesce(q.div(total, q.col(f"norm_{feature.alias}")), q.double(0))

    @property
    def deciding_terms(self) -> Expr:
        """Those of a row that pull hardest the way that it does as a whole."""
        if not self.params["terms"]:
            return q.NULL
        outputs = list(map(self._per_occurrence, range(len(self.params["weights"]))))
        return terms.strongest_terms(
            self.feature,
            lambda code: against_rival(per_class([q.lookup(own, code) for own in outputs])),
            weight_of(self.feature),
        )

    def lines(self, classes: tuple[str, ...], *, full: bool) -> list[str]:
        """The terms that speak most for each class."""
        name, known, weights = text.shown(self.feature.name), self.params["terms"], np.array(self.params["weights"])
        if self.feature.shape == Shape.VECTOR:
            spread = self.params["spread"]
            return [f"{name} has {self.feature.length:,} weights. What they add has a deviation of {spread:.4g}."]
        unit = "weights per unit of TF-IDF" if self.feature.shape == Shape.WORDS else "their weights"
        lines = [f"{name} has {text.counted(len(known), 'term')}." + f" The strongest, with {unit}:" * bool(known)]
        for label, own in zip(classes, [-weights[0], weights[0]] if len(weights) == 1 else weights, strict=True):
            best = [at for at in np.argsort(-own, kind="stable")[: None if full else _MOST_LISTED] if own[at] > 0]
            listed = ", ".join(f"{text.shown(known[at])} {own[at]:.2f}" for at in best)
            lines += [f"  for {text.shown(label)}: {listed}"] * bool(best)
        return lines
