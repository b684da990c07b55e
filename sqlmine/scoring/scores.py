"""From a score per class to probabilities and a choice."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.features.decision import TIE, Decision
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.plan import Plan, Stage, Stages

# EXP of anything lower is an error on PostgreSQL.
_LOWEST_EXPONENT = -700
_FEW_CLASSES = 8


def first_largest(scores: Sequence[Expr], best: Expr | None = None) -> Expr:
    """The number of the largest score, counted from 1; the first on a tie. `best` is their maximum."""
    if len(scores) == 2:
        return q.when(q.gt(q.sub(scores[1], scores[0]), q.double(TIE)), q.integer(2), q.integer(1))
    top = q.greatest(*scores) if best is None else best
    arms = [(q.le(q.sub(top, score), q.double(TIE)), q.integer(at)) for at, score in enumerate(scores[:-1], 1)]
    return q.case(arms, q.integer(len(scores)))


def decided(decision: Decision, probabilities: Sequence[Expr]) -> Expr:
    """The number of the predicted class, counted from 1."""
    if decision.threshold is not None and decision.positive is not None:
        reached = q.ge(probabilities[decision.positive], q.double(decision.threshold - TIE))
        return q.when(reached, q.integer(decision.positive + 1), q.integer(2 - decision.positive))
    scores = list(probabilities)
    if decision.costs:
        scores = [
            q.add(*(q.mul(q.double(-cost), share) for cost, share in zip(costs, probabilities, strict=True) if cost))
            for costs in decision.relative_costs()
        ]
    return first_largest(scores) if len(scores) <= _FEW_CLASSES else _knocked_out(scores)


def _knocked_out(scores: Sequence[Expr]) -> Expr:
    """`first_largest` in SQL that mentions each score twice, however many there are."""
    rounded = [q.call("FLOOR", q.add(q.mul(score, q.double(1 / TIE)), q.double(0.5))) for score in scores]
    return q.raw_sql(lambda dialect, best, *items: dialect.place(items, best), q.greatest(*rounded), *rounded)


def safe_exp(exponent: Expr, lowest: int = _LOWEST_EXPONENT) -> Expr:
    """EXP of a number that is at most 0."""
    return q.call("EXP", q.greatest(exponent, q.integer(lowest)))


def softmax(schema: Schema, stages: Stages, scores: Sequence[Expr], *, branching: bool = False) -> Plan:
    """The plan whose probabilities are proportional to EXP(score). Each score must be a named value."""
    best = q.col("best_score")
    odds = {
        name: q.when(q.lt(q.sub(score, best), q.integer(_LOWEST_EXPONENT)), q.double(0), safe_exp(q.sub(score, best)))
        for name, score in zip(schema.per_class("odds"), scores, strict=True)
    }
    more = [
        Stage("best", "Subtracting the best score keeps EXP from overflowing.", {best.name: q.greatest(*scores)}),
        Stage("odds", "Each class against the likeliest.", odds),
    ]
    shares = normalised([*stages, *more], [q.col(name) for name in odds])
    return Plan(shares.stages, shares.probabilities, first_largest(scores, best), branching=branching)


def per_class(outputs: Sequence[Expr]) -> list[Expr]:
    """A single output speaks for the second of two classes, against 0 for the first."""
    return [q.double(0), *outputs] if len(outputs) == 1 else list(outputs)


def from_margins(schema: Schema, stages: Stages, margins: Sequence[Expr], *, branching: bool = False) -> Plan:
    """The plan for log-odds, which are named values."""
    if len(margins) > 1:
        return softmax(schema, stages, margins, branching=branching)
    capped = q.greatest(q.least(margins[0], q.integer(-_LOWEST_EXPONENT)), q.integer(_LOWEST_EXPONENT))
    odds, one = q.col("odds"), q.double(1)
    stage = Stage("odds", "The odds of the second class.", {odds.name: q.call("EXP", capped)})
    shares = [q.div(part, q.add(one, odds)) for part in (one, odds)]
    choice = q.when(q.gt(margins[0], q.double(TIE)), q.integer(2), q.integer(1))
    return Plan([*stages, stage], shares, choice, branching=branching)


def normalised(stages: Stages, votes: Sequence[Expr], *, branching: bool = False) -> Plan:
    """The plan whose probabilities are proportional to `votes`, named values with a positive sum."""
    whole = Stage("summed", "Probabilities are shares of this total.", {"total": q.add(*votes)})
    return Plan([*stages, whole], [q.div(vote, q.col("total")) for vote in votes], branching=branching)
