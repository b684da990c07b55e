"""Logistic regression: the log-odds are linear in the features. With more than two classes it is multinomial.

minimise  C * sum over rows of -ln P(actual class) + half the sum of the squared weights
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from sqlmine.classifiers.base import Classifier, Learnt
from sqlmine.classifiers.explanation import Explanation
from sqlmine.classifiers.numeric import linear
from sqlmine.classifiers.numeric.design import Design
from sqlmine.classifiers.options import Option, Options, flag, positive, whole
from sqlmine.classifiers.scores import per_class, safe_exp
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.plan import Plan, Stage


def log_loss(margins: Sequence[Expr], is_class: Sequence[Expr]) -> tuple[list[Stage], Expr, list[Expr]]:
    best, total, zero = q.col("best"), q.col("total"), q.double(0)
    odds = {f"odds_{at}": safe_exp(q.sub(score, best), -100) for at, score in enumerate(per_class(margins))}
    stages = [
        Stage(
            "shifted",
            "Subtracting the best margin keeps EXP from overflowing.",
            {best.name: q.greatest(*per_class(margins))},
        ),
        Stage("odds", "Each class against the likeliest.", odds),
        Stage("summed", "A probability is a share of this total.", {total.name: q.add(*map(q.col, odds))}),
    ]
    own = q.case(zip(is_class, margins, strict=True), zero)
    shares = [q.div(q.col(name), total) for name in odds][-len(margins) :]
    slopes = [q.sub(share, q.when(actual, q.double(1), zero)) for share, actual in zip(shares, is_class, strict=True)]
    return stages, q.sub(q.add(best, q.call("LN", total)), own), slopes


class Logistic(Classifier):
    name = "logistic"
    title = "Logistic regression"
    options: ClassVar[dict[str, Option]] = {"C": positive(1.0), "scale": flag(True), "max_iter": whole(500)}
    bounded = True

    def fit(self, data: TrainingSet, options: Options) -> Learnt:
        data.check_magnitudes(self.name)
        design = Design.learn(data, scale=options["scale"])
        fitted = linear.fit_linear(data, design, log_loss, options["C"], options["max_iter"])
        return Learnt(data.schema, {"design": design.to_json()} | fitted.to_json())

    def compile(self, learnt: Learnt) -> Plan:
        return linear.linear_plan(learnt)

    def explain(self, learnt: Learnt) -> Explanation:
        """Log-odds beyond an average row's. They add up to those of the predicted class against the runner-up."""
        return linear.linear_explanation(learnt)

    def importance(self, learnt: Learnt) -> list[float]:
        return Design.of(learnt).spread_of(linear.coefficients_of(learnt)[0])

    def describe(self, learnt: Learnt, most_lines: int | None) -> list[str]:
        return linear.linear_lines(learnt, most_lines)
