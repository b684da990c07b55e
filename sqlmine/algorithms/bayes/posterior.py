"""Naive Bayes as scoring SQL. A small model shows its fractions, and multiplies them unless that could underflow."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import chain

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.bayes.params import (
    BayesParams,
    Normal,
    Share,
    TermCounts,
    likelihoods,
    normals,
    priors,
    term_likelihoods,
    term_shares,
)
from sqlmine.features import terms
from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula
from sqlmine.scoring.explanation import CHOICE, RIVAL, against_rival
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, softmax
from sqlmine.scoring.terms import coding_stages

# Stands for the logarithm of zero. It is below any real score, and still finite when added up.
_IMPOSSIBLE = -1e300
_SMALLEST_PRODUCT = 1e-200
# Nobody reads more likelihoods than this, and a list of constants is faster than a CASE.
_MOST_READABLE = 100

Bayes = FittedModel[BayesParams]
LOG_ODDS = q.col("log_odds")


def posterior(fitted: Bayes) -> Plan:
    params, features = fitted.params, fitted.schema.features
    only_categories = not composites(fitted) and not any(feature.numeric for feature in features)
    if _is_readable(fitted) and "calibration" not in params and only_categories:
        least = [min((p for row in fit["likelihoods"] for p in row if p), default=1) for fit in params["features"]]
        if min(params["priors"]) * math.prod(least) > _SMALLEST_PRODUCT:
            return _by_product(fitted)
    return by_logarithms(fitted)


def composites(fitted: Bayes) -> dict[Feature, TermCounts]:
    return dict(zip(fitted.schema.unsummarised, fitted.params.get("composites", []), strict=True))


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
    coded = coding_stages({feature: fit["terms"] for feature, fit in composites(fitted).items()})
    coded.append(Stage("codes", "Each category's place among those seen in training.", codes))
    if has_ratios(fitted):
        return _by_ratios(fitted, coded)
    parts, named = log_likelihoods(fitted), _term_sums(fitted)
    scalars, of_terms = parts[: len(schema.features)], parts[len(schema.features) :]
    if of_terms:
        values = {column.name: own for column, own in zip(chain(*named), chain(*of_terms), strict=True)}
        coded.append(Stage("term_sums", "The sum of LN P(term | class) over the terms. An unknown one adds 0.", values))
    sums = dict(zip(schema.per_class("log_likelihood"), map(q.add, *scalars, *named), strict=True))
    stages = [
        *coded,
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
    return len(fitted.schema.classes) == 2 and not _is_readable(fitted) and not any(_has_zeros(fitted))


def _has_zeros(fitted: Bayes) -> list[bool]:
    """By class."""
    tables = [fit["likelihoods"] for fit in fitted.params["features"] if "likelihoods" in fit]
    tables += [term_likelihoods(fit) for fit in composites(fitted).values() if not fit["smoothing"]]
    return [any(0 in table[at] for table in tables) for at in range(len(fitted.schema.classes))]


def _term_sums(fitted: Bayes) -> list[list[Expr]]:
    """The columns that hold the log-likelihoods, by composite and class."""
    numbers = range(1, len(composites(fitted)) + 1)
    return [list(map(q.col, fitted.schema.per_class(f"log_terms{number}"))) for number in numbers]


def _log_ratios(table: list[list[float]]) -> list[float]:
    return [math.log(second) - math.log(first) for first, second in zip(*table, strict=True)]


def _by_ratios(fitted: Bayes, coded: list[Stage]) -> Plan:
    params, ratios = fitted.params, {}
    for at, feature in enumerate(fitted.schema.features):
        if feature.numeric:
            ratio = _log_density_ratio(feature.clamped_input, *normals(params, at))
        else:
            logs = _log_ratios(params["features"][at]["likelihoods"])
            ratio = q.lookup(logs, q.col(f"code_{feature.alias}")) if logs else q.double(0)
        ratios[f"ratio_{feature.alias}"] = q.coalesce(ratio, q.integer(0))
    for feature, fit in composites(fitted).items():
        ratios[f"ratio_{feature.alias}"] = terms.weight_sum(_log_ratios(term_likelihoods(fit)), terms.codes_of(feature))
    first, second = log_priors(params)
    log_odds = q.add(q.sub(second, first), tempered(params, q.add(*map(q.col, ratios))))
    stages = [
        *coded,
        Stage("ratios", "LN of P(value | second class) / P(value | first class). A missing value gives 0.", ratios),
        Stage("weighed_up", "The log-odds of the second class.", {LOG_ODDS.name: log_odds}),
    ]
    return from_margins(fitted.schema, stages, [LOG_ODDS])


def log_likelihoods(fitted: Bayes) -> list[list[Expr]]:
    """By feature and class, and then by composite and class, over the plan's stages."""
    params, zero, readable = fitted.params, q.integer(0), _is_readable(fitted)

    def by_class(at: int, feature: Feature) -> list[Expr]:
        if feature.numeric:
            return [q.coalesce(_log_density(feature.clamped_input, own, readable), zero) for own in normals(params, at)]
        if readable or not feature.levels:
            return [_by_level(feature, map(_logarithm, shares), 0) for shares in likelihoods(params, at)]
        logs = map(_logarithms, params["features"][at]["likelihoods"])
        return [q.coalesce(q.lookup(row, q.col(f"code_{feature.alias}")), zero) for row in logs]

    def of_terms(feature: Feature, fit: TermCounts) -> list[Expr]:
        if readable and fit["terms"]:
            return [_by_term(feature, fit["terms"], shares) for shares in term_shares(fit)]
        return [terms.weight_sum(_logarithms(row), terms.codes_of(feature)) for row in term_likelihoods(fit)]

    scalars = [by_class(at, feature) for at, feature in enumerate(fitted.schema.features)]
    return scalars + [of_terms(feature, fit) for feature, fit in composites(fitted).items()]


def evidence(fitted: Bayes) -> list[Expr]:
    """By feature and then by composite, the log-likelihood of the predicted class less that of its rival."""
    features = fitted.schema.features
    if has_ratios(fitted):
        read = [*features, *composites(fitted)]
        return [against_rival([q.integer(0), q.col(f"ratio_{feature.alias}")]) for feature in read]
    of_terms = list(map(against_rival, _term_sums(fitted)))
    if _is_readable(fitted):
        return [*map(against_rival, log_likelihoods(fitted)[: len(features)]), *of_terms]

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
        for at, feature in enumerate(features)
    ] + of_terms


def term_evidence(fit: TermCounts, code: Expr) -> Expr:
    """What one occurrence of a term adds for the predicted class against its rival."""
    logs, size = [_logarithms(row) for row in term_likelihoods(fit)], q.integer(len(fit["terms"]))
    if not fit["terms"]:
        return q.double(0)
    if len(logs) == 2:
        return q.mul(
            q.lookup([second - first for first, second in zip(*logs, strict=True)], code), q.sub(CHOICE, RIVAL)
        )
    places = (q.add(q.mul(q.sub(number, q.integer(1)), size), code) for number in (CHOICE, RIVAL))
    return q.sub(*(q.lookup(list(chain(*logs)), place) for place in places))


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
    if not all(_has_zeros(fitted)):
        return stages, columns
    ruled_out, names = q.col("ruled_out"), fitted.schema.per_class("final")
    none_left = {ruled_out.name: q.le(q.greatest(*columns), q.number(impossible))}
    final = {name: q.when(ruled_out, q.integer(neutral), own) for name, own in zip(names, columns, strict=True)}
    zeros = Stage("zeros", "Whether every class has a zero likelihood.", none_left)
    return [*stages, zeros, Stage("fallback", "If so, the priors answer.", final)], list(map(q.col, names))


def _is_readable(fitted: Bayes) -> bool:
    sizes = [len(f.levels) or 1 for f in fitted.schema.features] + [
        len(f["terms"]) for f in composites(fitted).values()
    ]
    return sum(sizes) * len(fitted.schema.classes) <= _MOST_READABLE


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


def _by_term(feature: Feature, known: list[str], shares: list[Share]) -> Expr:
    arms = zip(map(q.text, known), map(_logarithm, shares), strict=True)
    return terms.total(
        terms.each(terms.terms_of(feature), "term", lambda term: q.case(arms, on=q.idiom("bytewise", term)))
    )


def _fraction(share: Share) -> Expr:
    return q.fraction(*share.fraction) if share.fraction else q.double(share.value)


def _logarithm(share: Share) -> Expr:
    return q.call("LN", _fraction(share)) if share.value else q.double(_IMPOSSIBLE)
