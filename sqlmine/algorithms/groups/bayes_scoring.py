"""Naive Bayes for many groups as one formula, whose constants are looked up by the group's number."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sqlmine.algorithms.bayes.params import Normal, normals
from sqlmine.algorithms.bayes.posterior import Bayes
from sqlmine.algorithms.groups.merging import GROUP
from sqlmine.features.schema import OTHER, Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.explanation import CHOICE, RIVAL, Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, softmax

_ABSENT = -1e300  # the log prior of a class that a group does not have
_MOST_CONSTANTS = 500_000
LOG_ODDS = q.col("log_odds")

# Constants by group, by score and by whatever else; and what reads them for one score, given the place in the last.
_Table = list[list[list[float]]]
_Pick = Callable[[_Table, Expr | None], Expr]


def can_look_up(schema: Schema, members: Sequence[Bayes]) -> bool:
    """Not with terms, nor with likelihoods of 0, which need rules of their own."""
    size = len(members) * len(schema.classes) * sum(len(feature.levels) for feature in schema.features)
    rows = (row for own in members for fit in own.params["features"] for row in fit.get("likelihoods", ()))
    return not schema.composites and size <= _MOST_CONSTANTS and all(map(all, rows))


class LookedUp:
    """There is a score for each class, or with two classes one for the second against the first."""

    def __init__(self, schema: Schema, members: Sequence[Bayes]) -> None:
        self._schema, self._members = schema, members
        self._places = [{feature.alias: at for at, feature in enumerate(own.schema.features)} for own in members]
        self._factors = [own.params["calibration"]["factor"] if "calibration" in own.params else 1.0 for own in members]
        self._is_binary = len(schema.classes) == 2
        self._priors = [
            self._by_score(own, _log_priors(own, f), [_ABSENT]) for own, f in zip(members, self._factors, strict=True)
        ]
        self._terms = [self._number(f) if f.numeric else self._category(f) for f in schema.features]
        self.scores = [LOG_ODDS] if self._is_binary else list(map(q.col, schema.per_class("score")))

    def _by_score(self, member: Bayes, by_class: list[list[float]], absent: list[float]) -> list[list[float]]:
        if self._is_binary:
            return [[second - first for first, second in zip(*by_class, strict=True)]]
        own = dict(zip(member.schema.classes, by_class, strict=True))
        return [own.get(label, absent) for label in self._schema.classes]

    def _category(self, feature: Feature) -> Callable[[_Pick], Expr]:
        table, nothing = [], [0.0] * len(feature.levels)
        for member, places, factor in zip(self._members, self._places, self._factors, strict=True):
            rows = [nothing] * len(member.schema.classes)
            if (at := places.get(feature.alias)) is not None:
                own, rows = member.schema.features[at], []
                for shares in member.params["features"][at]["likelihoods"]:
                    logs = {level: factor * math.log(p) for level, p in zip(own.levels, shares, strict=True)}
                    rows.append([logs.get(level, logs[OTHER] if own.pooled else 0.0) for level in feature.levels])
            table.append(self._by_score(member, rows, nothing))
        return lambda pick: pick(table, q.col(f"code_{feature.alias}")) if nothing else q.double(0)

    def _number(self, feature: Feature) -> Callable[[_Pick], Expr]:
        """A log density is a parabola, and so is the difference of two."""
        table, ranges = [], []
        for member, places, factor in zip(self._members, self._places, self._factors, strict=True):
            rows, at = [[0.0] * 4] * len(member.schema.classes), places.get(feature.alias)
            bells = [] if at is None else normals(member.params, at)
            centre = min(bells, key=lambda own: own.variance).mean if bells else 0.0
            rows = [_parabola(own, centre if self._is_binary else own.mean, factor) for own in bells] or rows
            table.append(self._by_score(member, rows, [0.0] * 4))
            if self._is_binary:
                table[-1][0][0] = centre
            ranges.append(feature if at is None else member.schema.features[at])
        x = feature.input
        if feature.clamped:
            low, high = (q.lookup([float(getattr(own, end)) for own in ranges], GROUP) for end in ("low", "high"))
            x = q.when(q.not_null(x), q.greatest(q.least(x, high), low))
        parts = [[[[row[at]] for row in group] for group in table] for at in range(4)]

        def term(pick: _Pick) -> Expr:
            centre, square, slope, height = (pick(part, None) for part in parts)
            step = q.sub(x, centre)
            return q.add(q.mul(step, q.add(q.mul(step, square), slope)), height)

        return term

    def _pick(self, score: int | Expr, table: _Table, place: Expr | None) -> Expr:
        """`score` counts from 0, or is the column that has a class's number."""
        index: Expr = GROUP
        rows = [group[score] for group in table] if isinstance(score, int) else []
        if not isinstance(score, int):
            index, rows = _index(GROUP, len(table[0]), score), [row for group in table for row in group]
        values = [float(value) for row in rows for value in row]
        if place is None and len(set(values)) == 1:
            return q.double(values[0])
        return q.lookup(values, index if place is None else _index(index, len(rows[0]), place))

    def _parts(self, score: int | Expr) -> list[Expr]:
        """The log prior, and what each feature adds."""
        pick = partial(self._pick, score)
        return [pick(self._priors, None), *(q.coalesce(term(pick), q.integer(0)) for term in self._terms)]

    def plan(self, numbering: Stage) -> Plan:
        features = self._schema.features
        codes = {f"code_{f.alias}": q.position(f.levels, f.input) for f in features if not f.numeric}
        stages = [replace(numbering, values={**numbering.values, **codes})]
        comment = "The group's log prior, and each LN P(value | class). A missing or unseen value adds 0."
        if not self._is_binary:
            scores = {score.name: q.add(*self._parts(at)) for at, score in enumerate(self.scores)}
            return softmax(self._schema, [*stages, Stage("scores", comment, scores)], self.scores)
        ratios = dict(zip(self._ratios, self._parts(0), strict=True))
        stages.append(Stage("ratios", f"{comment}\nEach is the second class's less the first's.", ratios))
        stages.append(Stage("weighed_up", "The log-odds.", {LOG_ODDS.name: q.add(*map(q.col, ratios))}))
        return from_margins(self._schema, stages, self.scores)

    @property
    def _ratios(self) -> list[str]:
        return ["prior_ratio", *(f"ratio_{feature.alias}" for feature in self._schema.features)]

    def explanation(self) -> Explanation:
        if self._is_binary:
            prior, *weights = (against_rival([q.integer(0), q.col(name)]) for name in self._ratios)
        else:
            prior, *weights = map(q.sub, self._parts(CHOICE), self._parts(RIVAL))
        rivals = rival_stages(self.scores * (1 + self._is_binary))
        return by_feature(self._schema, rivals, weights, ("(prior)", prior))


def _index(outer: Expr, length: int, inner: Expr) -> Expr:
    return q.add(q.mul(q.sub(outer, q.integer(1)), q.integer(length)), inner)


def _log_priors(member: Bayes, factor: float) -> list[list[float]]:
    priors = member.params["priors"]
    shifts = member.params["calibration"]["shifts"] if "calibration" in member.params else [0.0] * len(priors)
    return [[factor * math.log(prior) + shift] for prior, shift in zip(priors, shifts, strict=True)]


def _parabola(normal: Normal, centre: float, factor: float) -> list[float]:
    """The centre, and the log density's coefficients of (x - centre)^2, of x - centre and of 1, but for a constant."""
    away, variance = normal.mean - centre, normal.variance
    height = -0.5 * (away * away / variance + math.log(variance))
    return [centre, factor * -0.5 / variance, factor * away / variance, factor * height]
