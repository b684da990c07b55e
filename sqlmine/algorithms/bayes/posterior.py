"""Naive Bayes as scoring SQL. A small model shows its fractions, and multiplies them unless that could underflow."""

from __future__ import annotations

import math
from collections.abc import Iterable

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.bayes.params import BayesParams, Normal, Share, likelihoods, normals, priors
from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import softmax

# Stands for the logarithm of zero. It is below any real score, and still finite when added up.
_IMPOSSIBLE = -1e300
_SMALLEST_PRODUCT = 1e-200
# Nobody reads more likelihoods than this, and a list of constants is faster than a CASE.
_MOST_READABLE = 100

Bayes = FittedModel[BayesParams]


def posterior(fitted: Bayes) -> Plan:
    params, features = fitted.params, fitted.schema.features
    if _is_readable(fitted) and "calibration" not in params and not any(feature.numeric for feature in features):
        least = [min((p for row in fit["likelihoods"] for p in row if p), default=1) for fit in params["features"]]
        if min(params["priors"]) * math.prod(least) > _SMALLEST_PRODUCT:
            return _by_product(fitted)
    return by_logarithms(fitted)


def _by_product(fitted: Bayes) -> Plan:
    schema, params = fitted.schema, fitted.params
    factors = [
        [_by_level(feature, map(_fraction, shares), 1) for shares in likelihoods(params, at)]
        for at, feature in enumerate(schema.features)
    ]
    products = dict(zip(schema.per_class("likelihood"), map(q.mul, *factors), strict=True))
    comment = "P(row | class), the product of each P(value | class). A missing or unseen value drops out."
    stages, columns = _with_fallback(fitted, [Stage("likelihoods", comment, products)], impossible=0, neutral=1)
    pairs = list(zip(map(_fraction, priors(params)), columns, strict=True))
    total = q.add(*(q.mul(*pair) for pair in pairs))
    evidence = total if len(pairs) == 2 else q.col("evidence")
    shares = [formula("bayes/bayes_rule", prior=prior, likelihood=own, evidence=evidence) for prior, own in pairs]
    return Plan([*stages, Stage("evidence", "P(row), by which Bayes's rule divides.", {"evidence": total})], shares)


def by_logarithms(fitted: Bayes) -> Plan:
    """Its stages give score_<class>, the logarithm of prior * likelihood."""
    schema = fitted.schema
    codes = {f"code_{f.alias}": q.position(f.levels, f.input) for f in schema.features if not f.numeric}
    sums = dict(zip(schema.per_class("log_likelihood"), map(q.add, *log_likelihoods(fitted)), strict=True))
    stages = [
        Stage("codes", "Each category's place among those seen in training.", codes),
        Stage("likelihoods", "LN P(row | class), the sum of each LN P(value | class). A missing value adds 0.", sums),
    ]
    stages, columns = _with_fallback(fitted, stages, impossible=_IMPOSSIBLE / 2, neutral=0)
    scores = {
        name: q.add(log_prior, tempered(fitted.params, column))
        for name, log_prior, column in zip(schema.per_class("score"), log_priors(fitted.params), columns, strict=True)
    }
    return softmax(schema, [*stages, Stage("scores", "LN of prior * likelihood.", scores)], list(map(q.col, scores)))


def log_likelihoods(fitted: Bayes) -> list[list[Expr]]:
    """By feature and class, over the plan's stages."""
    params, zero, readable = fitted.params, q.integer(0), _is_readable(fitted)

    def by_class(at: int, feature: Feature) -> list[Expr]:
        if feature.numeric:
            return [q.coalesce(_log_density(feature.clamped_input, own, readable), zero) for own in normals(params, at)]
        if readable or not feature.levels:
            return [_by_level(feature, map(_logarithm, shares), 0) for shares in likelihoods(params, at)]
        logs = [[math.log(p) if p else _IMPOSSIBLE for p in row] for row in params["features"][at]["likelihoods"]]
        return [q.coalesce(q.lookup(row, q.col(f"code_{feature.alias}")), zero) for row in logs]

    return [by_class(at, feature) for at, feature in enumerate(fitted.schema.features)]


def log_priors(params: BayesParams) -> list[Expr]:
    logs = [tempered(params, _logarithm(prior)) for prior in priors(params)]
    shifts = params["calibration"]["shifts"] if "calibration" in params else []
    return list(map(q.add, logs, map(q.double, shifts))) if any(shifts) else logs


def tempered(params: BayesParams, term: Expr) -> Expr:
    return q.mul(q.double(params["calibration"]["factor"]), term) if "calibration" in params else term


def _with_fallback(
    fitted: Bayes, stages: list[Stage], impossible: float, neutral: int
) -> tuple[list[Stage], list[Expr]]:
    """The last stage has a likelihood per class. If a row can rule every class out, the priors answer it."""
    columns: list[Expr] = [q.col(name) for name in stages[-1].values]
    tables = [fit["likelihoods"] for fit in fitted.params["features"] if "likelihoods" in fit]
    if not all(any(0 in table[at] for table in tables) for at in range(len(columns))):
        return stages, columns
    ruled_out, names = q.col("ruled_out"), fitted.schema.per_class("final")
    none_left = {ruled_out.name: q.le(q.greatest(*columns), q.number(impossible))}
    final = {name: q.when(ruled_out, q.integer(neutral), own) for name, own in zip(names, columns, strict=True)}
    zeros = Stage("zeros", "Whether every class has a zero likelihood.", none_left)
    return [*stages, zeros, Stage("fallback", "If so, the priors answer.", final)], list(map(q.col, names))


def _is_readable(fitted: Bayes) -> bool:
    return sum(len(f.levels) or 1 for f in fitted.schema.features) * len(fitted.schema.classes) <= _MOST_READABLE


def _log_density(x: Expr, normal: Normal, readable: bool) -> Expr:
    mean, variance = q.double(normal.mean), normal.variance
    if readable:
        return formula("bayes/log_density", x=x, mean=mean, variance=q.double(variance), pi=q.idiom("pi"))
    # Its constants are worked out here, since an engine is slow to plan thousands of them.
    peak = q.double(math.log(normal.density(normal.mean)))
    return q.sub(peak, q.mul(q.squared(q.sub(x, mean)), q.double(0.5 / variance)))


def _by_level(feature: Feature, values: Iterable[Expr], otherwise: int) -> Expr:
    return q.case(zip(map(q.text, feature.levels), values, strict=True), q.integer(otherwise), on=feature.input)


def _fraction(share: Share) -> Expr:
    return q.fraction(*share.fraction) if share.fraction else q.double(share.value)


def _logarithm(share: Share) -> Expr:
    return q.call("LN", _fraction(share)) if share.value else q.double(_IMPOSSIBLE)
