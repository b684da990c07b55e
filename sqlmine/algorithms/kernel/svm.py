"""Support vector machine: the widest margin between each class and the rest.

minimise  C * sum over rows of max(0, 1 - side * margin)^2 + half the squared length of the weights

The linear machine is trained by SQL aggregates. With a kernel, the margin is a weighted sum of the row's
likeness to a bounded set of landmarks. Platt scaling turns margins into probabilities.
"""

from __future__ import annotations

from typing import ClassVar

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel, Params
from sqlmine.algorithms.kernel import kernel_scoring
from sqlmine.algorithms.linear import linear
from sqlmine.algorithms.linear.design import Design
from sqlmine.algorithms.options import Option, Options, one_of, positive, whole
from sqlmine.features.training_set import TrainingSet
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan


class SVM(Classifier):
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

    def fit(self, data: TrainingSet, options: Options) -> FittedModel:
        data.check_magnitudes(self.name)
        design = Design.learn(data)
        shared = {"design": design.to_json()}
        if options["kernel"] == "linear":
            return FittedModel(data.schema, shared | _fit_linear(data, design, options))
        from sqlmine.algorithms.kernel.kernel_training import fit_kernel

        params, landmarks = fit_kernel(data, design, options)
        return FittedModel(data.schema, shared | params, landmarks)

    def compile(self, fitted: FittedModel) -> Plan:
        return kernel_scoring.plan(fitted) if _has_kernel(fitted) else linear.linear_plan(fitted)

    def explain(self, fitted: FittedModel) -> Explanation:
        """How much lower the log-odds against the runner-up would be if each feature were unknown."""
        return kernel_scoring.explanation(fitted) if _has_kernel(fitted) else linear.linear_explanation(fitted)

    def importance(self, fitted: FittedModel) -> list[float]:
        if _has_kernel(fitted):
            return list(fitted.params["reliance"])
        return Design.of(fitted).spread_of(linear.coefficients_of(fitted)[0])

    def describe(self, fitted: FittedModel, most_lines: int | None) -> list[str]:
        if not _has_kernel(fitted):
            return ["Linear kernel. The margins are scaled to log-odds.", *linear.linear_lines(fitted, most_lines)]
        params = fitted.params
        formula = "exp(-gamma * distance^2)" if params["kernel"] == "rbf" else f"(gamma * x.z + 1)^{params['degree']}"
        return [
            f"Kernel: {params['kernel']}, {formula} with gamma = {params['gamma']:.4g}.",
            f"Each margin is a weighted sum over {text.counted(params['landmarks'], 'landmark')}."
            " They are training rows.",
        ]

    def training_rows_held(self, fitted: FittedModel) -> int:
        return int(fitted.params.get("landmarks", 0))


def _has_kernel(fitted: FittedModel) -> bool:
    return "landmarks" in fitted.params


def _fit_linear(data: TrainingSet, design: Design, options: Options) -> Params:
    from sqlmine.algorithms.linear.calibration import margin_counts, platt

    solution = linear.fit_linear(data, design, linear.SQUARED_HINGE, options["C"], options["max_iter"])
    margins = list(map(design.linear, solution.weights.T, solution.intercepts))
    slope, shifts = platt(*margin_counts(data, solution.rows, margins), len(data.schema.classes))
    data.work.note(f"Platt scaling multiplies the margins by {slope:.4g}, which makes them log-odds.")
    solution.weights, solution.intercepts = solution.weights * slope, solution.intercepts * slope + shifts
    return solution.to_json()
