"""Naive Bayes: P(class | row) is proportional to P(class) times the product of P(value | class).

A category's likelihood is (count + smoothing) / (class count + smoothing * categories). A number's is a
normal density with the class's mean and variance. Scoring adds logarithms, so that nothing underflows.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel, Params
from sqlmine.algorithms.bayes.densities import densities
from sqlmine.algorithms.options import Option, Options, flag, positive
from sqlmine.errors import SqlmineError
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
from sqlmine.scoring.explanation import Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Plan, Stage, needed
from sqlmine.scoring.scores import softmax

# Stands for the logarithm of zero. It is below any real score, and still finite when added up.
_IMPOSSIBLE = -1e300


class NaiveBayes(Classifier):
    name = "naive_bayes"
    title = "Naive Bayes"
    options: ClassVar[dict[str, Option]] = {"smoothing": positive(1.0, or_zero=True), "calibrate": flag(None)}
    bounded = True

    def fit(self, data: TrainingSet, options: Options) -> FittedModel:
        data.check_magnitudes(self.name)
        data.check_terms(len(data.features) * len(data.schema.classes))
        classes = q.rows(
            {"label": "VARCHAR", "n": "DOUBLE"},
            list(zip(data.schema.classes, data.class_weights, strict=True)),
        )
        rows = data.work.fetch("The prior of each class", bind("bayes/priors", classes=classes))
        priors = {row["label"]: row["prior"] for row in rows}
        fits = _likelihoods(data, classes, options["smoothing"]) | densities(data)
        params = {
            "priors": [priors[label] for label in data.schema.classes],
            "features": [fits[feature.name] for feature in data.features],
        }
        fitted, wanted = FittedModel(data.schema, params), options["calibrate"]
        if wanted and not options["smoothing"]:
            raise SqlmineError("calibrate needs a smoothing above 0, since no factor can temper a probability of 0.")
        if wanted or (wanted is None and options["smoothing"] and data.can_tune):
            from sqlmine.algorithms.bayes.calibration import calibration

            stages = needed(self.compile(fitted).stages, map(q.col, data.schema.per_class("score")))
            if found := calibration(data, stages, always=bool(wanted)):
                return FittedModel(data.schema, params | {"calibration": found})
        return fitted

    def compile(self, fitted: FittedModel) -> Plan:
        schema, params = fitted.schema, fitted.params
        log_priors = _log_priors(params)
        fits = list(zip(schema.features, params["features"], strict=True))
        scores = {
            name: q.add(log_priors[at], *_tempered(params, [_log_likelihood(*pair, at) for pair in fits]))
            for at, name in enumerate(schema.per_class("score"))
        }
        stages = [
            _codes(fitted),
            Stage(
                "scores",
                "log P(class) + the sum of log P(value | class). A missing value adds nothing.",
                scores,
            ),
        ]
        columns: list[Expr] = [q.col(name) for name in scores]
        if any(0 in row for fit in params["features"] for row in fit.get("likelihoods", ())):
            hopeless = q.col("ruled_out")
            fallback = {
                name: q.when(hopeless, log_prior, score)
                for name, log_prior, score in zip(schema.per_class("final"), log_priors, columns, strict=True)
            }
            none_left = q.lt(q.greatest(*columns), q.double(_IMPOSSIBLE / 2))
            stages.append(Stage("zeros", "Whether every class has a zero likelihood.", {hopeless.name: none_left}))
            stages.append(Stage("fallback", "If so, the priors answer.", fallback))
            columns = [q.col(name) for name in fallback]
        return softmax(schema, stages, columns)

    def explain(self, fitted: FittedModel) -> Explanation:
        """Log-odds, which add up to those of the predicted class against the runner-up."""
        schema, classes = fitted.schema, range(len(fitted.schema.classes))
        weights = [
            against_rival([_log_likelihood(feature, fit, at) for at in classes])
            for feature, fit in zip(schema.features, fitted.params["features"], strict=True)
        ]
        weights = [q.add(*_tempered(fitted.params, [weight])) for weight in weights]
        prior = against_rival(_log_priors(fitted.params))
        scores: list[Expr] = [q.col(name) for name in schema.per_class("score")]
        return by_feature(schema, rival_stages(scores), weights, ("(prior)", prior))

    def importance(self, fitted: FittedModel) -> list[float]:
        return [_information(fitted.params["priors"], fit) for fit in fitted.params["features"]]

    def describe(self, fitted: FittedModel, most_lines: int | None) -> list[str]:
        rows = [
            ["", *map(text.shown, fitted.schema.classes)],
            ["prior", *(f"{p:.4f}" for p in fitted.params["priors"])],
        ]
        for feature, fit in zip(fitted.schema.features, fitted.params["features"], strict=True):
            name = text.shown(feature.name)
            if feature.numeric:
                pairs = zip(fit["means"], fit["variances"], strict=True)
                rows.append([name, *(f"{mean:.5g} +/- {math.sqrt(variance):.4g}" for mean, variance in pairs)])
            for at, level in enumerate(feature.levels):
                rows.append([f"{name} = {text.shown(level)}", *(f"{row[at]:.4f}" for row in fit["likelihoods"])])
        lines = text.cut(text.aligned(rows), most_lines)
        if found := fitted.params.get("calibration"):
            lines += [
                "",
                f"Calibrated: each log-likelihood is multiplied by {found['factor']:.3g}.",
            ]
        return lines


def _log_priors(params: Params) -> list[Expr]:
    found = params.get("calibration") or {"factor": 1, "shifts": [0] * len(params["priors"])}
    pairs = zip(params["priors"], found["shifts"], strict=True)
    return [q.double(found["factor"] * math.log(prior) + shift) for prior, shift in pairs]


def _tempered(params: Params, terms: list[Expr]) -> list[Expr]:
    found = params.get("calibration")
    return [q.mul(q.double(found["factor"]), q.add(*terms))] if found else terms


def _likelihoods(data: TrainingSet, classes: Fragment, smoothing: float) -> dict[str, Params]:
    """For each categorical feature, a list per class of its levels' likelihoods."""
    if not data.categorical or data.category_counts is None:
        return {}
    query = bind(
        "bayes/likelihoods",
        counts=data.category_counts,
        chosen=q.among(q.internal("attribute"), [feature.name for feature in data.categorical]),
        classes=classes,
        smoothing=q.number(smoothing),
    )
    rows = data.work.fetch("The likelihood of each category in each class", query)
    found = {(row["attribute"], row["label"], row["category"]): row["likelihood"] for row in rows}
    return {
        feature.name: {
            "likelihoods": [
                [found[feature.name, label, level] for level in feature.levels] for label in data.schema.classes
            ]
        }
        for feature in data.categorical
    }


def _codes(fitted: FittedModel) -> Stage:
    codes = {
        f"code_{feature.alias}": q.position(feature.levels, feature.input)
        for feature in fitted.schema.features
        if not feature.numeric
    }
    return Stage("codes", "Each category's place among those seen in training.", codes)


def _log_likelihood(feature: Feature, fit: dict[str, Any], at: int) -> Expr:
    if feature.numeric:
        mean, variance = fit["means"][at], fit["variances"][at]
        spread = q.mul(q.squared(q.sub(feature.clamped_input, q.double(mean))), q.double(0.5 / variance))
        term = q.sub(q.double(-0.5 * math.log(2 * math.pi * variance)), spread)
    elif feature.levels:
        logs = [math.log(share) if share else _IMPOSSIBLE for share in fit["likelihoods"][at]]
        term = q.lookup(logs, q.col(f"code_{feature.alias}"))
    else:
        return q.integer(0)
    return q.coalesce(term, q.integer(0))


def _information(priors: list[float], fit: Params) -> float:
    """The mutual information of a feature and the class, under the model."""
    import numpy as np

    shares = np.array(priors)[:, None]
    if "likelihoods" in fit:
        joint = shares * np.array(fit["likelihoods"])
        ratio = np.divide(joint, shares * joint.sum(axis=0), out=np.ones_like(joint), where=joint > 0)
        return max(float((joint * np.log(ratio)).sum()), 0.0)
    means, deviations = np.array(fit["means"])[:, None], np.sqrt(fit["variances"])[:, None]
    points, weights = np.polynomial.hermite_e.hermegauss(21)
    information = 0.0
    for at, share in enumerate(priors):
        logs = -0.5 * ((means[at] + deviations[at] * points - means) / deviations) ** 2 - np.log(deviations)
        information += share * np.average(logs[at] - np.logaddexp.reduce(logs + np.log(shares)), weights=weights)
    return max(float(information), 0.0)
