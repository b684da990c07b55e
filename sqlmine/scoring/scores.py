"""From a score per class to probabilities and a choice."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlmine.features.decision import TIE, Decision
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula
from sqlmine.scoring.plan import Plan, Stage, Stages

# EXP of anything lower is an error on PostgreSQL.
_LOWEST_EXPONENT = -700
# So few classes are written out at each use, rather than given a named total or maximum.
_FEW_CLASSES = 3
_SOME_CLASSES = 8
_TIE = q.double(TIE)


def first_largest(scores: Sequence[Expr], best: Expr | None = None) -> Expr:
    """The number of the largest score, counted from 1; the first on a tie. `best` is their maximum."""
    if len(scores) == 2:
        return q.when(formula("scoring/beats", score=scores[1], rival=scores[0], tie=_TIE), q.integer(2), q.integer(1))
    if best is None and len(scores) > _SOME_CLASSES:
        return _knocked_out(scores)
    arms = []
    for at, score in enumerate(scores[:-1], 1):
        bar = q.greatest(*scores[at:]) if best is None or len(scores) <= _FEW_CLASSES else best
        arms.append((formula("scoring/reaches", score=score, bar=bar, tie=_TIE), q.integer(at)))
    return q.case(arms, q.integer(len(scores)))


def decided(decision: Decision, probabilities: Sequence[Expr]) -> Expr:
    """The number of the predicted class, counted from 1."""
    if decision.threshold is not None and decision.positive is not None:
        score, bar = probabilities[decision.positive], q.number(decision.threshold)
        reached = formula("scoring/reaches", score=score, bar=bar, tie=_TIE)
        return q.when(reached, q.integer(decision.positive + 1), q.integer(2 - decision.positive))
    if not decision.costs:
        return first_largest(probabilities)
    terms = [zip(costs, probabilities, strict=True) for costs in decision.relative_costs()]
    return first_largest([q.add(*(q.mul(q.number(-cost), p) for cost, p in pairs if cost)) for pairs in terms])


def picked(choice: Expr, per_class: Sequence[Expr]) -> Expr | None:
    """`choice` with each class's value in the place of its number, if it is a CASE that gives the numbers."""
    if type(choice) is not exp.Case:
        return per_class[int(choice.name) - 1] if type(choice) is exp.Literal else None
    results = q.results_of(choice)
    if any(type(result) is not exp.Literal for result in results):
        return None
    *values, otherwise = (per_class[int(result.name) - 1] for result in results)
    return q.case(zip((arm.this for arm in choice.args["ifs"]), values, strict=True), otherwise, on=choice.this)


def class_constants(schema: Schema) -> list[Expr]:
    """Each class as SQL writes it. `typed_label` gives an expression of these the target's own type."""
    plain = schema.label_type in ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT")
    return list(map(q.constant, schema.labels if plain else schema.classes))


def typed_label(schema: Schema, label: Expr) -> Expr:
    return label if schema.label_type in ("VARCHAR", "BOOLEAN") else q.cast(label, schema.label_type)


def _knocked_out(scores: Sequence[Expr]) -> Expr:
    """`first_largest` in SQL that mentions each score twice, however many there are."""
    rounded = [q.call("FLOOR", q.add(q.mul(score, q.double(1 / TIE)), q.double(0.5))) for score in scores]
    return q.raw_sql(lambda dialect, best, *items: dialect.place(items, best), q.greatest(*rounded), *rounded)


def logistic(log_odds: Expr) -> Expr:
    """Its argument is capped where EXP would overflow or underflow."""
    capped = q.greatest(q.least(log_odds, q.integer(-_LOWEST_EXPONENT)), q.integer(_LOWEST_EXPONENT))
    return formula("scoring/logistic", log_odds=capped)


def softmax(schema: Schema, stages: Stages, scores: Sequence[Expr], *, branching: bool = False) -> Plan:
    """The plan whose probabilities are proportional to EXP(score). Each score must be a named value."""
    best, names = q.col("best_score"), schema.per_class("odds")
    odds = [formula("scoring/softmax", score=score, best=best) for score in scores]
    more = [
        Stage("best", "Subtracting the best score keeps EXP from overflowing.", {best.name: q.greatest(*scores)}),
        Stage("odds", "Softmax: a probability is proportional to EXP(score).", dict(zip(names, odds, strict=True))),
    ]
    shares = normalised([*stages, *more], list(map(q.col, names)), branching=branching)
    return replace(shares, choice=first_largest(scores, best))


def per_class(outputs: Sequence[Expr]) -> list[Expr]:
    """A single output speaks for the second of two classes, against 0 for the first."""
    return [q.double(0), *outputs] if len(outputs) == 1 else list(outputs)


def from_margins(schema: Schema, stages: Stages, margins: Sequence[Expr], *, branching: bool = False) -> Plan:
    """The plan for log-odds, which are named values."""
    if len(margins) > 1:
        return softmax(schema, stages, margins, branching=branching)
    margin = margins[0]
    shares = [logistic(q.sub(q.integer(0), margin)), logistic(margin)]
    choice = q.when(q.gt(margin, _TIE), q.integer(2), q.integer(1))
    # The likelier class's log-odds are the margin without its sign.
    confidence = formula("scoring/logistic", log_odds=q.least(q.call("ABS", margin), q.integer(-_LOWEST_EXPONENT)))
    return Plan(stages, shares, choice, confidence, branching)


def normalised(stages: Stages, votes: Sequence[Expr], *, branching: bool = False) -> Plan:
    """The plan whose probabilities are proportional to `votes`, named DOUBLEs with a positive sum."""
    summed = Stage("summed", "Probabilities are shares of this total.", {"total": q.add(*votes)})
    total = q.add(*votes) if len(votes) <= _FEW_CLASSES else q.col("total")
    shares = [formula("scoring/share", part=vote, total=total) for vote in votes]
    return Plan([*stages, summed], shares, branching=branching)
