"""Support vector machine: the widest margin between each class and the rest.

minimise  C * sum over rows of max(0, 1 - y * decision value)^2 + half the squared length of the weights

The linear machine is trained by SQL aggregates. With a kernel, the decision value is a weighted sum of the row's
kernel with each of a bounded set of landmarks. Platt scaling turns decision values into probabilities.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import ClassVar, cast

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.kernel.kernel_scoring import KernelModel, KernelParams
from sqlmine.algorithms.kernel.kernel_training import fit_kernel
from sqlmine.algorithms.linear.linear import COMPOSITES, LinearModel, LinearParams, fit_linear
from sqlmine.algorithms.linear.objective import HINGE
from sqlmine.algorithms.options import Option, Options, one_of, positive, whole
from sqlmine.features.schema import Shape
from sqlmine.features.training_set import TrainingSet
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan

SVMParams = LinearParams | KernelParams


class SVM(Classifier[SVMParams]):
    name = "svm"
    title = "Support vector machine"
    options: ClassVar[dict[str, Option]] = {
        "kernel": one_of("rbf", "linear", "poly", "polynomial"),
        "C": positive(1.0),
        "gamma": positive(None),
        "degree": whole(3, 1, 10),
        "landmarks": whole(300, 2, 2_000),
        "max_iter": whole(500),
    }
    bounded = True

    def reads(self, options: Options) -> Collection[Shape]:
        return COMPOSITES if options["kernel"] == "linear" else ()

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[SVMParams]:
        data.check_magnitudes(self.name)
        if options["kernel"] == "linear":
            return FittedModel(data.schema, fit_linear(data, HINGE, options["C"], options["max_iter"]))
        return FittedModel(data.schema, *fit_kernel(data, options))

    def compile(self, fitted: FittedModel[SVMParams]) -> Plan:
        return _machine(fitted).plan()

    def explain(self, fitted: FittedModel[SVMParams]) -> Explanation:
        """How much lower the log-odds against the runner-up would be if each feature were unknown.

        With the linear kernel they add up to those log-odds, together with the average row's. With another they do not.
        """
        return _machine(fitted).explanation()

    def importance(self, fitted: FittedModel[SVMParams]) -> list[float]:
        return _machine(fitted).importance()

    def describe(self, fitted: FittedModel[SVMParams], most_lines: int | None) -> list[str]:
        if isinstance(machine := _machine(fitted), KernelModel):
            return machine.lines()
        return ["Linear kernel. The margins are scaled to log-odds.", *machine.lines(most_lines)]

    def training_rows_held(self, fitted: FittedModel[SVMParams]) -> int:
        return machine.params["landmarks"] if isinstance(machine := _machine(fitted), KernelModel) else 0


def _machine(fitted: FittedModel[SVMParams]) -> LinearModel | KernelModel:
    if "landmarks" in fitted.params:
        return KernelModel(fitted.schema, cast(KernelParams, fitted.params), fitted.rows)
    return LinearModel.of(fitted.schema, fitted.params)
