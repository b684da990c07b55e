"""Logistic regression: the log-odds are linear in the features. With more than two classes it is multinomial.

minimise  C * sum over rows of -ln P(actual class) + half the sum of the squared weights
"""

from __future__ import annotations

from typing import ClassVar

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.linear import linear
from sqlmine.algorithms.linear.design import Design
from sqlmine.algorithms.options import Option, Options, flag, positive, whole
from sqlmine.features.training_set import TrainingSet
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan


class Logistic(Classifier):
    name = "logistic"
    title = "Logistic regression"
    options: ClassVar[dict[str, Option]] = {"C": positive(1.0), "scale": flag(True), "max_iter": whole(500)}
    bounded = True

    def fit(self, data: TrainingSet, options: Options) -> FittedModel:
        data.check_magnitudes(self.name)
        design = Design.learn(data, scale=options["scale"])
        loss = linear.LOGISTIC if len(data.schema.classes) == 2 else linear.SOFTMAX
        solution = linear.fit_linear(data, design, loss, options["C"], options["max_iter"])
        return FittedModel(data.schema, {"design": design.to_json()} | solution.to_json())

    def compile(self, fitted: FittedModel) -> Plan:
        return linear.linear_plan(fitted)

    def explain(self, fitted: FittedModel) -> Explanation:
        """Log-odds beyond an average row's. They add up to those of the predicted class against the runner-up."""
        return linear.linear_explanation(fitted)

    def importance(self, fitted: FittedModel) -> list[float]:
        return Design.of(fitted).spread_of(linear.coefficients_of(fitted)[0])

    def describe(self, fitted: FittedModel, most_lines: int | None) -> list[str]:
        return linear.linear_lines(fitted, most_lines)
