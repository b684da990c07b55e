"""Naive Bayes asks how likely each class is to give a row like this one, and weighs that by how common the class is.
It is naive because it judges each of the row's values on its own.

P(class | row) is proportional to P(class) × P(first value | class) × P(second value | class) × …
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import ClassVar

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.bayes.densities import densities
from sqlmine.algorithms.bayes.multinomial import count_terms, describe_terms, more_terms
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
from sqlmine.algorithms.bayes.updated_densities import updated_densities
from sqlmine.algorithms.options import Option, Options, flag, positive
from sqlmine.errors import SqlmineError
from sqlmine.features.batch import Batch
from sqlmine.features.rare_categories import may_be_pooled
from sqlmine.features.schema import Feature, Shape
from sqlmine.features.terms import strongest_terms
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, select, subquery
from sqlmine.reports.tables import aligned
from sqlmine.scoring.explanation import Explanation, against_rival, by_feature, rival_stages, weight_of
from sqlmine.scoring.plan import Plan, names_in

# On more rows, a GROUP BY per column is faster than one over the stacked columns.
_FEW_ROWS = 3_000


class NaiveBayes(Classifier[BayesParams]):
    name = "naive_bayes"
    title = "Naive Bayes"
    options: ClassVar[dict[str, Option]] = {"smoothing": positive(1.0, or_zero=True), "calibrate": flag(None)}
    bounded = True
    update_options = ()

    def reads(self, options: Options) -> Collection[Shape]:
        return (Shape.WORDS, Shape.SET)

    def fit(self, data: TrainingSet, options: Options) -> Bayes:
        data.check_magnitudes(self.name)
        data.check_terms(len(data.features) * len(data.schema.classes))
        smoothing, calibrate = options["smoothing"], options["calibrate"]
        if calibrate and not smoothing:
            raise SqlmineError("calibrate needs a smoothing above 0, since no factor can temper a probability of 0.")
        from sqlmine.algorithms.bayes.calibration import with_calibration

        priors, total = _priors(data)
        fits = _likelihoods(data, smoothing) | densities(data)
        params = BayesParams(priors=priors, total=total, features=[fits[feature.name] for feature in data.features])
        if read := data.schema.unsummarised:
            params["composites"] = [count_terms(data, feature, smoothing) for feature in read]
        if calibrate or (calibrate is None and smoothing and data.can_tune):
            params = with_calibration(data, params, bool(calibrate))
        return FittedModel(data.schema, params)

    def update(self, fitted: Bayes, batch: Batch, options: Options) -> Bayes:
        from sqlmine.algorithms.bayes.calibration import with_calibration

        data, params = batch.data, fitted.params.copy()
        smoothing, calibrate = options["smoothing"], options["calibrate"]
        data.check_terms(len(data.features) * len(data.schema.classes))
        earlier = dict(zip(fitted.schema.features, params["features"], strict=True))
        if any(
            "summary" not in fit if f.numeric else f.has_missing and "denominators" not in fit
            for f, fit in earlier.items()
        ):
            raise SqlmineError(
                "An earlier sqlmine trained this model, and did not store its counts. Train again on all the rows."
            )
        weights = zip(data.schema.classes, batch.earlier_weights, batch.rescaling, strict=True)
        params["priors"], params["total"] = _priors(data, [(label, n * factor) for label, n, factor in weights])
        counts = [row for f, fit in earlier.items() if not f.numeric for row in _counts(f, fit, batch, smoothing)]
        numbers = {f: fit["summary"] for f, fit in earlier.items() if f.numeric}
        fits = _likelihoods(data, smoothing, counts) | updated_densities(numbers, batch)
        params["features"] = [fits[feature.name] for feature in data.features]
        if pairs := list(zip(data.schema.unsummarised, composites(fitted).values(), strict=True)):
            params["composites"] = [more_terms(fit, batch, feature) for feature, fit in pairs]
        if many := [
            f'"{f.column}"' for f in may_be_pooled(data.categorical, options.get("min_frequency")) if not f.pooled
        ]:
            data.inform(f"An update pools no rare categories of {', '.join(many)}. Training on all the rows might.")
        if calibrate or (calibrate is None and smoothing and batch.can_tune):
            if batch.is_representative:
                params = with_calibration(data, params, bool(calibrate), is_part=True)
                data.inform("The new rows decided whether to calibrate the probabilities, and by how much.")
            else:
                kept = "keeps its calibration" if "calibration" in params else "stays uncalibrated"
                data.inform(f"The model {kept}, since the new rows are under a third of all, or lack a class.")
        return FittedModel(batch.schema, params)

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


def _counts(feature: Feature, fit: Distributions, batch: Batch, smoothing: float) -> list[tuple[str, str, str, float]]:
    """The (attribute, category, label, n) that the likelihoods came of, by the weights after the update."""
    wholes = fit.get("denominators") or [n + smoothing * len(feature.levels) for n in batch.earlier_weights]
    return [
        # The digits that are cut are those that the division left behind.
        (feature.name, level, label, max(float(f"{share * whole:.14g}") - smoothing, 0.0) * factor)
        for label, shares, whole, factor in zip(
            batch.schema.classes, fit["likelihoods"], wholes, batch.rescaling, strict=True
        )
        for level, share in zip(feature.levels, shares, strict=True)
    ]


def _added(earlier: Sequence[Sequence[str | float]], counts: Fragment, *names: str) -> Fragment:
    keys, rows = list(map(q.internal, names)), q.rows(dict.fromkeys(names, "VARCHAR") | {"n": "DOUBLE"}, earlier)
    typed = [q.named(q.idiom("bytewise", key), key) for key in keys]
    return bind("bayes/added", keys=keys, typed=typed, earlier=rows, counts=counts)


def _priors(data: TrainingSet, earlier: Sequence[Sequence[str | float]] = ()) -> tuple[list[float], float]:
    """By class, and their denominator."""
    query = bind("bayes/priors", n=data.size, rows=data.rows)
    if earlier:
        added = _added(earlier, select([LABEL, q.named(data.weight, q.internal("n"))], data.rows), "label")
        query = bind("bayes/priors", n=q.sum(q.internal("n")), rows=subquery(added, "counts"))
    elif data.count > _FEW_ROWS and data.categorical and data.category_counts is not None:
        # Any one attribute's counts spare a scan.
        one = select([q.STAR], data.category_counts, q.eq(q.internal("attribute"), q.text(data.categorical[0].name)))
        query = bind("bayes/priors", n=q.sum(q.internal("n")), rows=subquery(one, "counts"))
    rows = data.work.fetch("The prior of each class", query, deciding="*")
    found = {row["label"]: row["prior"] for row in rows}
    return [found[label] for label in data.schema.classes], rows[0]["denominator"]


def _likelihoods(
    data: TrainingSet, smoothing: float, earlier: Sequence[Sequence[str | float]] = ()
) -> dict[str, Distributions]:
    """For each categorical feature, by name."""
    if not (features := data.categorical):
        return {}
    stacked = q.stack(attribute=[q.text(f.name) for f in features], category=[f.stored for f in features])
    columns = data.columns[len(data.features) + len(data.schema.composites) :]
    counts: Fragment = bind("bayes/counts", n=data.size, columns=columns, stacked=stacked, rows=data.rows)
    if data.count > _FEW_ROWS and data.category_counts is not None:
        counts = select([q.STAR], data.category_counts)
    if earlier:
        counts = _added(earlier, counts, "attribute", "category", "label")
    query = bind("bayes/likelihoods", counts=counts, smoothing=q.double(smoothing))
    rows = data.work.fetch("The likelihood of each category in each class", query, deciding="*")
    found = {(row["attribute"], row["label"], row["category"]): row["likelihood"] for row in rows}
    sizes = {(row["attribute"], row["label"]): row["denominator"] for row in rows}
    fits, classes = {}, data.schema.classes
    for name, levels in ((feature.name, feature.levels) for feature in features):
        totals = [sizes.get((name, label), 0) for label in classes]
        # A class in which a feature is always missing finds each category equally likely.
        shares = [[found[name, c, x] if sizes.get((name, c)) else 1 / len(levels) for x in levels] for c in classes]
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
