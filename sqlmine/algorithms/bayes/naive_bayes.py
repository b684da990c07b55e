"""Naive Bayes: P(class | row) is proportional to P(class) times the product of P(value | class).

A category's likelihood is (count + smoothing) / (class count + smoothing * categories). A number's is a
normal density with the class's mean and variance. A text's words and a set's members are multinomial: each
occurrence has a likelihood, as a category does. Where a product could underflow, scoring adds logarithms.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import partial
from typing import ClassVar

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.bayes.densities import densities
from sqlmine.algorithms.bayes.multinomial import count_terms, describe_terms
from sqlmine.algorithms.bayes.params import BayesParams, Distributions, TermCounts, term_likelihoods
from sqlmine.algorithms.bayes.posterior import (
    Bayes,
    composites,
    evidence,
    log_priors,
    posterior,
    tempered,
    term_evidence,
)
from sqlmine.algorithms.options import Option, Options, flag, positive
from sqlmine.display.tables import aligned
from sqlmine.errors import SqlmineError
from sqlmine.features.schema import Shape
from sqlmine.features.terms import strongest_terms
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, select, subquery
from sqlmine.scoring.explanation import Explanation, against_rival, by_feature, rival_stages, weight_of
from sqlmine.scoring.plan import Plan, names_in

# On more rows, a GROUP BY per column is faster than one over the stacked columns.
_FEW_ROWS = 3_000


class NaiveBayes(Classifier[BayesParams]):
    name = "naive_bayes"
    title = "Naive Bayes"
    options: ClassVar[dict[str, Option]] = {"smoothing": positive(1.0, or_zero=True), "calibrate": flag(None)}
    bounded = True

    def reads(self, options: Options) -> Collection[Shape]:
        return (Shape.WORDS, Shape.SET)

    def fit(self, data: TrainingSet, options: Options) -> Bayes:
        data.check_magnitudes(self.name)
        data.check_terms(len(data.features) * len(data.schema.classes))
        smoothing, calibrate = options["smoothing"], options["calibrate"]
        if calibrate and not smoothing:
            raise SqlmineError("calibrate needs a smoothing above 0, since no factor can temper a probability of 0.")
        from sqlmine.algorithms.bayes.calibration import calibration, is_too_sure

        priors, total = _priors(data)
        fits = _likelihoods(data, smoothing) | densities(data)
        params = BayesParams(priors=priors, total=total, features=[fits[feature.name] for feature in data.features])
        if read := data.schema.unsummarised:
            params["composites"] = [count_terms(data, feature, smoothing) for feature in read]
        if calibrate or (calibrate is None and smoothing and data.can_tune and is_too_sure(data, params)):
            params["calibration"] = calibration(data, params)
        return FittedModel(data.schema, params)

    def compile(self, fitted: Bayes) -> Plan:
        return posterior(fitted)

    def explain(self, fitted: Bayes) -> Explanation:
        """Log-odds, which add up to those of the predicted class against the runner-up."""
        schema, params, plan = fitted.schema, fitted.params, posterior(fitted)
        weights = [tempered(params, weight) for weight in evidence(fitted)]
        # Scores tell apart the classes whose probabilities round to 0. A product has none of either.
        scores = schema.per_class("score" if schema.per_class("score")[0] in names_in(plan.stages) else "p")
        rivals = rival_stages(list(map(q.col, scores)))
        named = {
            feature: strongest_terms(feature, partial(term_evidence, fit), weight_of(feature))
            for feature, fit in composites(fitted).items()
        }
        return by_feature(schema, rivals, weights, ("(prior)", against_rival(log_priors(params))), named)

    def importance(self, fitted: Bayes) -> list[float]:
        scalars = [_information(fitted.params["priors"], fit) for fit in fitted.params["features"]]
        return scalars + [_information_of_terms(fitted.params, fit) for fit in composites(fitted).values()]

    def describe(self, fitted: Bayes, most_lines: int | None) -> list[str]:
        classes, priors = fitted.schema.classes, fitted.params["priors"]
        rows = [["", *map(text.shown, classes)], ["prior", *(f"{p:.4f}" for p in priors)]]
        for feature, fit in zip(fitted.schema.features, fitted.params["features"], strict=True):
            name = text.shown(feature.name)
            if feature.numeric:
                pairs = zip(fit["means"], fit["variances"], strict=True)
                rows.append([name, *(f"{mean:.5g} +/- {math.sqrt(variance):.4g}" for mean, variance in pairs)])
            for at, level in enumerate(feature.levels):
                rows.append([f"{name} = {text.shown(level)}", *(f"{row[at]:.4f}" for row in fit["likelihoods"])])
        lines = text.cut(aligned(rows), most_lines)
        for feature, counted in composites(fitted).items():
            lines += describe_terms(feature, counted, classes, most_lines)
        if found := fitted.params.get("calibration"):
            lines += ["", f"Calibrated: each log-likelihood is multiplied by {found['factor']:.3g}."]
        return lines


def _priors(data: TrainingSet) -> tuple[list[float], float]:
    """By class, and their denominator."""
    query = bind("bayes/priors", n=data.size, rows=data.rows)
    if data.count > _FEW_ROWS and data.categorical and data.category_counts is not None:
        # Any one attribute's counts spare a scan.
        one = select([q.STAR], data.category_counts, q.eq(q.internal("attribute"), q.text(data.categorical[0].name)))
        query = bind("bayes/priors", n=q.sum(q.internal("n")), rows=subquery(one, "counts"))
    rows = data.work.fetch("The prior of each class", query, deciding="*")
    found = {row["label"]: row["prior"] for row in rows}
    return [found[label] for label in data.schema.classes], rows[0]["denominator"]


def _likelihoods(data: TrainingSet, smoothing: float) -> dict[str, Distributions]:
    """For each categorical feature, by name."""
    if not (features := data.categorical):
        return {}
    stacked = q.stack(attribute=[q.text(f.name) for f in features], category=[f.stored for f in features])
    columns = data.columns[len(data.features) + len(data.schema.composites) :]
    counts = bind("bayes/counts", n=data.size, columns=columns, stacked=stacked, rows=data.rows)
    if data.count > _FEW_ROWS and data.category_counts is not None:
        counts = select([q.STAR], data.category_counts)
    query = bind("bayes/likelihoods", counts=counts, smoothing=q.double(smoothing))
    rows = data.work.fetch("The likelihood of each category in each class", query, deciding="*")
    found = {(row["attribute"], row["label"], row["category"]): row["likelihood"] for row in rows}
    sizes = {(row["attribute"], row["label"]): row["denominator"] for row in rows}
    fits, classes = {}, data.schema.classes
    for name, levels in ((feature.name, feature.levels) for feature in features):
        totals = [sizes.get((name, label), 0) for label in classes]
        # A class in which a feature is always missing finds each category equally likely.
        shares = [[found[name, c, x] if sizes[name, c] else 1 / len(levels) for x in levels] for c in classes]
        fits[name] = Distributions(likelihoods=shares, denominators=totals)
    return fits


def _information_of_terms(params: BayesParams, fit: TermCounts) -> float:
    """That of one term, times the terms in a row. It cannot exceed the entropy of the class."""
    one = _information(params["priors"], Distributions(likelihoods=term_likelihoods(fit)))
    entropy = -sum(prior * math.log(prior) for prior in params["priors"] if prior)
    return min(one * sum(map(sum, fit["counts"])) / params["total"], entropy)


def _information(priors: list[float], fit: Distributions) -> float:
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
