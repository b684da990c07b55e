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
from sqlmine.scoring.explanation import CHOICE, RIVAL, against_rival
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, softmax

# Stands for the logarithm of zero. It is below any real score, and still finite when added up.
_IMPOSSIBLE = -1e300
_SMALLEST_PRODUCT = 1e-200
# Nobody reads more likelihoods than this, and a list of constants is faster than a CASE.
_MOST_READABLE = 100

Bayes = FittedModel[BayesParams]
LOG_ODDS = q.col("log_odds")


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
    divisor = total if len(pairs) == 2 else q.col("evidence")
    shares = [formula("bayes/bayes_rule", prior=prior, likelihood=own, evidence=divisor) for prior, own in pairs]
    return Plan([*stages, Stage("evidence", "P(row), by which Bayes's rule divides.", {"evidence": total})], shares)


def by_logarithms(fitted: Bayes) -> Plan:
    """Its stages give `LOG_ODDS` if the model `has_ratios`, or else score_<class>, LN of prior * likelihood."""
    schema = fitted.schema
    codes = {f"code_{f.alias}": q.position(f.levels, f.input) for f in schema.features if not f.numeric}
    coded = Stage("codes", "Each category's place among those seen in training.", codes)
    if has_ratios(fitted):
        return _by_ratios(fitted, coded)
    sums = dict(zip(schema.per_class("log_likelihood"), map(q.add, *log_likelihoods(fitted)), strict=True))
    stages = [
        coded,
        Stage("likelihoods", "LN P(row | class), the sum of each LN P(value | class). A missing value adds 0.", sums),
    ]
    stages, columns = _with_fallback(fitted, stages, impossible=_IMPOSSIBLE / 2, neutral=0)
    scores = {
        name: q.add(log_prior, tempered(fitted.params, column))
        for name, log_prior, column in zip(schema.per_class("score"), log_priors(fitted.params), columns, strict=True)
    }
    return softmax(schema, [*stages, Stage("scores", "LN of prior * likelihood.", scores)], list(map(q.col, scores)))


def has_ratios(fitted: Bayes) -> bool:
    """A large model of two classes scores by the ratio of their likelihoods, which is half the work."""
    rows = (row for fit in fitted.params["features"] for row in fit.get("likelihoods", ()))
    return len(fitted.schema.classes) == 2 and not _is_readable(fitted) and all(map(all, rows))


def _by_ratios(fitted: Bayes, coded: Stage) -> Plan:
    params, ratios = fitted.params, {}
    for at, feature in enumerate(fitted.schema.features):
        if feature.numeric:
            ratio = _log_density_ratio(feature.clamped_input, *normals(params, at))
        else:
            pairs = zip(*params["features"][at]["likelihoods"], strict=True)
            logs = [math.log(second) - math.log(first) for first, second in pairs]
            ratio = q.lookup(logs, q.col(f"code_{feature.alias}")) if logs else q.double(0)
        ratios[f"ratio_{feature.alias}"] = q.coalesce(ratio, q.integer(0))
    first, second = log_priors(params)
    log_odds = q.add(q.sub(second, first), tempered(params, q.add(*map(q.col, ratios))))
    stages = [
        coded,
        Stage("ratios", "LN of P(value | second class) / P(value | first class). A missing value gives 0.", ratios),
        Stage("weighed_up", "The log-odds of the second class.", {LOG_ODDS.name: log_odds}),
    ]
    return from_margins(fitted.schema, stages, [LOG_ODDS])


def log_likelihoods(fitted: Bayes) -> list[list[Expr]]:
    """By feature and class, over the plan's stages."""
    params, zero, readable = fitted.params, q.integer(0), _is_readable(fitted)

    def by_class(at: int, feature: Feature) -> list[Expr]:
        if feature.numeric:
            return [q.coalesce(_log_density(feature.clamped_input, own, readable), zero) for own in normals(params, at)]
        if readable or not feature.levels:
            return [_by_level(feature, map(_logarithm, shares), 0) for shares in likelihoods(params, at)]
        logs = map(_logarithms, params["features"][at]["likelihoods"])
        return [q.coalesce(q.lookup(row, q.col(f"code_{feature.alias}")), zero) for row in logs]

    return [by_class(at, feature) for at, feature in enumerate(fitted.schema.features)]


def evidence(fitted: Bayes) -> list[Expr]:
    """By feature, the log-likelihood of the predicted class less that of its rival."""
    if has_ratios(fitted):
        return [against_rival([q.integer(0), q.col(f"ratio_{feature.alias}")]) for feature in fitted.schema.features]
    if _is_readable(fitted):
        return list(map(against_rival, log_likelihoods(fitted)))

    def looked_up(at: int, feature: Feature, number: Expr) -> Expr:
        """The SQL then has no term per class."""
        if feature.numeric:
            mean, peak, scale = (
                q.lookup(own, number) for own in zip(*map(_bell, normals(fitted.params, at)), strict=True)
            )
            return q.sub(peak, q.mul(q.squared(q.sub(feature.clamped_input, mean)), scale))
        logs = [log for row in fitted.params["features"][at]["likelihoods"] for log in _logarithms(row)]
        before = q.mul(q.sub(number, q.integer(1)), q.integer(len(feature.levels)))
        return q.lookup(logs, q.add(before, q.col(f"code_{feature.alias}"))) if logs else q.double(0)

    return [
        q.coalesce(q.sub(looked_up(at, feature, CHOICE), looked_up(at, feature, RIVAL)), q.integer(0))
        for at, feature in enumerate(fitted.schema.features)
    ]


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
    if readable:
        mean, variance = q.double(normal.mean), q.double(normal.variance)
        return formula("bayes/log_density", x=x, mean=mean, variance=variance, pi=q.idiom("pi"))
    mean, peak, scale = map(q.double, _bell(normal))
    return q.sub(peak, q.mul(q.squared(q.sub(x, mean)), scale))


def _bell(normal: Normal) -> tuple[float, float, float]:
    """A log density's constants are worked out here, since an engine is slow to plan thousands of them."""
    return normal.mean, math.log(normal.density(normal.mean)), 0.5 / normal.variance


def _logarithms(shares: Iterable[float]) -> list[float]:
    return [math.log(share) if share else _IMPOSSIBLE for share in shares]


def _log_density_ratio(x: Expr, first: Normal, second: Normal) -> Expr:
    """A parabola. It is written around the narrower class's mean, where it needs the most digits."""
    centre = min(first, second, key=lambda own: own.variance).mean
    pairs = zip(_parabola(centre, first), _parabola(centre, second), strict=True)
    square, slope, height = (q.double(of_second - of_first) for of_first, of_second in pairs)
    step = q.sub(x, q.double(centre))
    return q.add(q.mul(step, q.add(q.mul(step, square), slope)), height)


def _parabola(centre: float, normal: Normal) -> tuple[float, float, float]:
    """The log density's coefficients of (x - centre)^2, of x - centre and of 1, but for a constant."""
    away, variance = normal.mean - centre, normal.variance
    return -0.5 / variance, away / variance, -0.5 * (away * away / variance + math.log(variance))


def _by_level(feature: Feature, values: Iterable[Expr], otherwise: int) -> Expr:
    return q.case(zip(map(q.text, feature.levels), values, strict=True), q.integer(otherwise), on=feature.input)


def _fraction(share: Share) -> Expr:
    return q.fraction(*share.fraction) if share.fraction else q.double(share.value)


def _logarithm(share: Share) -> Expr:
    return q.call("LN", _fraction(share)) if share.value else q.double(_IMPOSSIBLE)
