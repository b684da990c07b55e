"""Logistic regression: the log-odds are linear in the features. With more than two classes it is multinomial.

minimise  C * sum over rows of -ln P(actual class) + half the sum of the squared weights
"""

from __future__ import annotations

from collections.abc import Collection
from typing import ClassVar

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.linear.linear import COMPOSITES, LinearModel, LinearParams, fit_linear
from sqlmine.algorithms.linear.objective import LOGISTIC, SOFTMAX
from sqlmine.algorithms.options import Option, Options, flag, positive, whole
from sqlmine.features.schema import Shape
from sqlmine.features.training_set import TrainingSet
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan


class Logistic(Classifier[LinearParams]):
    name = "logistic"
    title = "Logistic regression"
    options: ClassVar[dict[str, Option]] = {"C": positive(1.0), "scale": flag(True), "max_iter": whole(500)}
    bounded = True

    def reads(self, options: Options) -> Collection[Shape]:
        return COMPOSITES

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[LinearParams]:
        data.check_magnitudes(self.name)
        loss = LOGISTIC if len(data.schema.classes) == 2 else SOFTMAX
        params = fit_linear(data, loss, options["C"], options["max_iter"], scale=options["scale"])
        return FittedModel(data.schema, params)

    def compile(self, fitted: FittedModel[LinearParams]) -> Plan:
        return LinearModel.of(fitted.schema, fitted.params).plan()

    def explain(self, fitted: FittedModel[LinearParams]) -> Explanation:
        """Log-odds beyond an average row's. They add up to those of the predicted class against the runner-up."""
        return LinearModel.of(fitted.schema, fitted.params).explanation()

    def importance(self, fitted: FittedModel[LinearParams]) -> list[float]:
        return LinearModel.of(fitted.schema, fitted.params).importance()

    def describe(self, fitted: FittedModel[LinearParams], most_lines: int | None) -> list[str]:
        return LinearModel.of(fitted.schema, fitted.params).lines(most_lines)
