"""Why a row got its label: a list of {feature, value, reason, weight}."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sqlmine.features.reading import as_text
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula
from sqlmine.scoring.plan import Stage, Stages
from sqlmine.scoring.scores import first_largest

# The number of the predicted class, counted from 1. An explanation's stages can read it.
CHOICE = q.col("choice")
RIVAL = q.col("rival")


@dataclass(frozen=True)
class Explanation:
    stages: Stages
    reasons: Expr


def reason(feature: Expr, value: Expr, why: Expr, weight: Expr) -> Expr:
    return q.idiom("reason", *(q.idiom("text", part) for part in (feature, value, why)), q.cast(weight, "DOUBLE"))


def in_order(reasons: Sequence[Expr]) -> Expr:
    """The list of these reasons, without those whose `why` is NULL."""
    return q.idiom("reasons", q.array(reasons))


def value_text(feature: Feature, value: Expr | None = None) -> Expr:
    """That of the row that is scored, unless another `value` is given."""
    shown = feature.input if value is None else value
    shown = as_text(shown, Kind.FLOAT) if feature.numeric else shown
    if value is not None or not feature.summary_of:
        return shown
    terms = terms_behind(feature)
    return q.when(q.eq(terms, q.text("")), shown, joined(shown, " (", terms, ")"))


def terms_behind(summary: Feature) -> Expr:
    """The words or tags that weigh most in a summary feature; empty if there are none."""
    return q.col(f"sqlmine_behind_{summary.alias}")


def joined(*parts: Expr | str) -> Expr:
    return q.call("CONCAT", *(q.text(part) if isinstance(part, str) else part for part in parts))


def of_class(per_class: Sequence[Expr], number: Expr = CHOICE) -> Expr:
    return q.case(((q.integer(at), value) for at, value in enumerate(per_class, 1)), on=number)


def rival_stages(scores: Sequence[Expr]) -> list[Stage]:
    """Gives `rival`, the number of the best class besides the predicted one."""
    comment = "The strongest class besides the predicted one."
    if len(scores) == 2:
        return [Stage("contested", comment, {"rival": q.sub(q.integer(3), CHOICE)})]
    others = [q.when(q.ne(CHOICE, q.integer(at)), score, q.double(-1e308)) for at, score in enumerate(scores, 1)]
    best, rival = q.greatest(*others), first_largest(others, q.col("rival_score"))
    return [
        Stage("runner_up", "The score of the runner-up.", {"rival_score": best}),
        Stage("contested", comment, {"rival": rival}),
    ]


def against_rival(per_class: Sequence[Expr]) -> Expr:
    if len(per_class) == 2:  # each is then written once. Adding 0 turns -0.0 into 0.0.
        return q.add(q.mul(q.sub(*per_class), q.sub(RIVAL, CHOICE)), q.integer(0))
    return q.sub(of_class(per_class), of_class(per_class, RIVAL))


def weight_of(feature: Feature) -> Expr:
    return q.col(f"weight_{feature.alias}")


def by_feature(
    schema: Schema,
    stages: Stages,
    weights: Sequence[Expr],
    start: tuple[str, Expr] | None = None,
    composites: Mapping[Feature, Expr] | None = None,
) -> Explanation:
    """A reason per feature, the strongest first. A weight is for the predicted class and against `RIVAL`.

    `start` names and weighs what counts before any feature does, such as the prior. The `composites` have the last
    weights, and come with the text of their value, which may read `weight_of` them.
    """
    sides = {"winner": q.lookup(schema.classes, CHOICE), "loser": q.lookup(schema.classes, RIVAL)}
    values = {feature: value_text(feature) for feature in schema.features} | dict(composites or {})
    weighed = {weight_of(feature).name: weight for feature, weight in zip(values, weights, strict=True)}
    entries = [(feature.name, value, weight_of(feature).name) for feature, value in values.items()]
    if start:
        weighed["start_weight"] = start[1]
        entries.append((start[0], q.NULL, "start_weight"))
    side = partial(formula, "scoring/side", winner=q.col("winner"), loser=q.col("loser"))
    reasons = [reason(q.text(name), value, side(weight=q.col(own)), q.col(own)) for name, value, own in entries]
    last = Stage("weighed", "What each feature adds for the predicted class against its rival.", sides | weighed)
    return Explanation([*stages, last], q.idiom("strongest_first", q.array(reasons)))
