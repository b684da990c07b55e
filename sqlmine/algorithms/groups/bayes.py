"""Naive Bayes for all the groups from the same passes. A group that needs more than counts and moments is left out."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.bayes.densities import floored_moments, has_long_tail
from sqlmine.algorithms.bayes.params import BayesParams, Distributions
from sqlmine.algorithms.bayes.posterior import Bayes
from sqlmine.algorithms.groups.bayes_scoring import LookedUp, can_look_up
from sqlmine.algorithms.groups.merging import GROUP
from sqlmine.algorithms.options import Options
from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.folds import PART
from sqlmine.features.groups import Group, Groups
from sqlmine.features.moments import Moments, fetch_moments, pooled
from sqlmine.features.random_keys import hashed
from sqlmine.features.resolution import FEW_VALUES, Resolution, spreads
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.limits import MAX_MAGNITUDE
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, select, subquery
from sqlmine.scoring.plan import Stage
from sqlmine.scoring.selecting import plan_query

# So many rows of a group show which of its numbers are continuous: those that differ in most of them.
_SAMPLE_ROWS, _MOSTLY = 200, 0.75
# Somewhat below the share of the priors' log loss at which a model is calibrated.
_MAYBE_TOO_SURE = 0.87
_SMALLEST_SHARE = 2.2e-16

# By the group's number and the feature's name, its moments in each of the group's classes.
_Moments = Mapping[tuple[int, str], list[Moments]]


def fit_together(groups: Groups, options: Options) -> dict[int, Bayes]:
    data = groups.data
    huge = any(max(-feature.low, feature.high) > MAX_MAGNITUDE for feature in data.numeric)
    if huge or options["calibrate"] or not options["smoothing"] or not (plain := groups.plain_schemas()):
        return {}
    fits, moments = _likelihoods(groups, plain, options["smoothing"]), _moments(data, plain)
    steps, models = _resolutions(data, plain, moments), {}
    for group, schema in plain.items():
        for feature in (feature for feature in schema.features if feature.numeric):
            key = group.number, feature.name
            classes = floored_moments(moments[key], step := steps.get(key, Resolution()))
            variances = [own.variance for own in classes]
            # Alone, the group would be checked for a long tail, or a sample might pass over this floor.
            if (group.can_tune and has_long_tail(feature, classes)) or (
                step.values > FEW_VALUES and classes != floored_moments(moments[key], Resolution())
            ):
                break
            fits[key] = Distributions(means=[own.mean for own in classes], variances=variances)
        else:
            total, own = sum(group.class_weights), [fits[group.number, feature.name] for feature in schema.features]
            params = BayesParams(priors=[n / total for n in group.class_weights], total=total, features=own)
            models[group] = FittedModel(schema, params)
    tuned = {group: model for group, model in models.items() if group.can_tune and options["calibrate"] is None}
    doubtful = _maybe_too_sure(groups, tuned) if tuned else set()
    return {group.number: model for group, model in models.items() if group not in doubtful}


def _likelihoods(
    groups: Groups, plain: Mapping[Group, Schema], smoothing: float
) -> dict[tuple[int, str], Distributions]:
    if groups.category_counts is None:
        return {}
    query = bind("groups/likelihoods", counts=groups.category_counts, smoothing=q.double(smoothing))
    table = groups.data.work.fetch_table("The likelihood of each category in each group and class", query)
    shares: dict[tuple[int, str, str], dict[str, float]] = defaultdict(dict)
    sizes = {}
    for part, name, level, label, size, share in zip(*table.to_pydict().values(), strict=True):
        shares[part, name, label][level], sizes[part, name, label] = share, size
    return {
        (group.number, f.name): Distributions(
            likelihoods=[[shares[group.number, f.name, label][x] for x in f.levels] for label in schema.classes],
            denominators=[sizes.get((group.number, f.name, label), 0) for label in schema.classes],
        )
        for group, schema in plain.items()
        for f in schema.features
        if not f.numeric
    }


def _moments(data: TrainingSet, plain: Mapping[Group, Schema]) -> _Moments:
    title = "The mean and variance of each numeric column in each group and class"
    rows = fetch_moments(data, title, [PART, LABEL]) if data.numeric else []
    found = {(r["part"], r["attribute"], r["label"]): Moments(r["n"], r["mean"], r["variance"]) for r in rows if r["n"]}
    return {
        (group.number, feature.name): [found.get((group.number, feature.name, c), Moments()) for c in schema.classes]
        for group, schema in plain.items()
        for feature in schema.features
        if feature.numeric
    }


def _resolutions(
    data: TrainingSet, plain: Mapping[Group, Schema], moments: _Moments
) -> dict[tuple[int, str], Resolution]:
    """Of the numbers that may be coarse enough in a group to raise a variance. A sample rules the others out."""
    if not moments:
        return {}
    distinct, suspects = {} if data.weighted else _distinct_values(data, list(plain)), []
    for group, schema in plain.items():
        for feature in (feature for feature in schema.features if feature.numeric):
            key = group.number, feature.name
            # Half of the gaps between the values cannot be above twice their mean.
            gap = 2 * (feature.high - feature.low) / (distinct[key] - 1) if key in distinct else math.inf
            floor = Resolution(gap=gap).class_floor(pooled(moments[key]).variance)
            suspects += [key] * (floor > min((own.variance for own in moments[key] if own.n), default=math.inf))
    if not suspects:
        return {}
    parts, names = map(set, zip(*suspects, strict=True))
    rows = subquery(select([q.STAR], data.rows, _in_parts(sorted(parts))), "coarse")
    attributes = attributes_of([feature for feature in data.numeric if feature.name in names])
    counts = value_counts(data.work, rows, data.count, attributes, [PART], {"n": data.size})
    named = q.named(q.call("CONCAT", q.idiom("text", PART), q.text(":"), q.internal("attribute")), "attribute")
    found = spreads(data, select([named, q.internal("number"), q.internal("n")], subquery(counts, "by_group")))
    return {(part, name): found[f"{part}:{name}"] for part, name in suspects}


def _in_parts(numbers: Sequence[int]) -> q.Expr:
    return q.raw_sql(lambda dialect: f"part IN ({dialect.constants(numbers)})")


def _distinct_values(data: TrainingSet, groups: Sequence[Group]) -> dict[tuple[int, str], int]:
    """How many values a sample has, for the numbers of which no value can fill half of the group."""
    values, least = [feature.stored for feature in data.numeric], max(min(g.count for g in groups) // _SAMPLE_ROWS, 1)
    steps = {group.number: max(group.count // (least * _SAMPLE_ROWS), 1) for group in groups}
    step = q.lookup([steps.get(number, 1) for number in range(1, max(steps) + 1)], PART)
    # The first draw is for the smallest group, and is quick. The second thins out the larger ones.
    drawn = [q.raw_sql(lambda dialect, *key: dialect.one_in(least, key), q.integer(data.seed), values[0])] * (least > 1)
    drawn += [_in_parts(list(steps)), q.eq(q.mod(hashed(data.seed + 1, *values[:3]), step), q.integer(0))]
    summary = q.stack(
        attribute=[q.text(feature.name) for feature in data.numeric],
        known=[q.call("COUNT", value) for value in values],
        different=[q.call("COUNT", exp.Distinct(expressions=[value])) for value in values],
    )
    query = bind(
        "evaluation/by_part",
        summary=summary,
        rows=subquery(select([PART, *values], data.rows, q.all_of(*drawn)), "drawn"),
    )
    with data.work.unrecorded():
        rows = data.work.fetch("Find the continuous numbers of each group", query)
    expected = {group.number: group.count / (least * steps[group.number]) for group in groups}
    return {
        (row["part"], row["attribute"]): row["different"]
        for row in rows
        if row["different"] > _MOSTLY * max(row["known"], expected[row["part"]])
    }


def _maybe_too_sure(groups: Groups, models: Mapping[Group, Bayes]) -> set[Group]:
    """Those whose log loss on their own rows is not clearly below that of their priors."""
    data, members = groups.data, list(models.values())
    if not can_look_up(data.schema, members):
        return set(models)
    places = {group.number: at for at, group in enumerate(models, 1)}
    number = PART if len(places) == len(groups.groups) else q.position(list(places), PART)
    plan = LookedUp(data.schema, members).plan(Stage("grouped", "", {GROUP.name: number}))
    share = q.case(zip(map(q.text, data.schema.classes), plan.probabilities, strict=True), on=LABEL)
    loss = q.mul(q.call("LN", q.greatest(share, q.double(_SMALLEST_SHARE))), q.integer(-1))
    rows = subquery(select([q.STAR], data.rows, None if number is PART else _in_parts(list(places))), "checked")
    inputs, kept = (
        {f.input_name: f.stored for f in data.features},
        [PART.name, LABEL.name, *[WEIGHT.name] * data.weighted],
    )
    scored = subquery(plan_query(rows, inputs, kept, {"loss": loss}, plan.stages), "scored")
    total = q.named(q.sum(q.mul(data.weight, q.internal("loss"))), "loss")
    with data.work.unrecorded():
        found = data.work.fetch("Each group's log loss", bind("evaluation/by_part", summary=total, rows=scored))
    losses = {row["part"]: row["loss"] for row in found}
    return {
        group
        for group in models
        if losses[group.number]
        > -_MAYBE_TOO_SURE * sum(n * math.log(n / sum(group.class_weights)) for n in group.class_weights)
    }
