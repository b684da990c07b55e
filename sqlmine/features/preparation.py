"""From a source and a request to a training set."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from sqlmine.errors import SqlmineError
from sqlmine.features import profile
from sqlmine.features.candidates import Request, candidates
from sqlmine.features.date_parts import varying_parts
from sqlmine.features.labels import decision_for, read_labels
from sqlmine.features.profile import Profile
from sqlmine.features.rare_categories import pooled_features
from sqlmine.features.reading import read
from sqlmine.features.schema import Feature, Schema
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.limits import MAX_CATEGORIES
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import bind, select
from sqlmine.query.workspace import Workspace

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|pk|uid|uuid|rowid|idx|index|no|nr|row|row_?num(ber)?)$|^id[\W_]|^unnamed: 0$|^#$)"
    r"|[a-z](Id|ID|Key|No)$|^column0+$|^(?i:customer|user|passenger|order|account|product|record)id$"
)
_FREE_TEXT_LENGTH = 25
_KEY = "it is a declared key"
_IDENTIFIER = "it is an identifier, different in every row"


def is_read_in_place(work: Workspace, source: Source) -> bool:
    """Otherwise it is copied first: because it is dear to read, or could give other rows the next time."""
    shared_table = not (source.uploaded or source.in_memory or source.files)
    return source.rescannable and not (shared_table and work.engine.has_other_writers())


def prepare(
    work: Workspace, source: Source, request: Request, carried: Mapping[str, Column] | None = None
) -> TrainingSet:
    """Choose and profile the features. The `carried` columns stay beside them, under new names."""
    carried = carried or {}
    target = source.column(request.target)
    weight = None if request.sample_weight is None else source.column(request.sample_weight)
    set_aside = [target, *([weight] if weight else []), *carried.values()]
    features, notices = candidates(source, request, set_aside)
    if not is_read_in_place(work, source):
        used = dict.fromkeys([*(feature.column for feature in features), *(column.name for column in set_aside)])
        copy = select([q.col(name) for name in used], source.relation)
        source = replace(source, relation=work.table("source", "Read the source once", copy))
    labels = read_labels(work, source, target, weight, request.class_weight)

    decision = decision_for(labels.target, request.positive, request.threshold, request.costs)
    columns = [q.named(read(feature, source.column(feature.column)), feature.alias) for feature in features]
    columns += [q.named(_exact(column), q.internal(name)) for name, column in carried.items()]
    columns.append(q.named(labels.label, LABEL))
    usable = [q.not_null(labels.label if target.kind == Kind.FLOAT else q.col(target.name))]
    if labels.weight is not None:
        columns.append(q.named(labels.weight, WEIGHT))
        usable.append(q.gt(labels.weight, q.integer(0)))
    query = bind("features/rows", columns=columns, source=source.relation, usable=q.all_of(*usable))
    data = TrainingSet(
        work,
        work.view("rows", "Read the labelled rows", query),
        Schema(tuple(features), labels.target, labels.label_type, decision),
        sum(labels.class_rows),
        labels.class_weights,
        weighted=labels.weight is not None,
        seed=request.seed,
        notices=[*source.notices, *labels.notices, *notices],
        minority_share=1 - max(labels.class_rows) / sum(labels.class_rows),
    )
    data.category_counts = profile.count_categories(data)
    chosen = _choose(data, source, listed=request.features is not None)
    features = [_with_tidying(feature, source) for feature in profile.with_levels(data, chosen)]
    data.schema = replace(data.schema, features=tuple(features), target=_with_tidying(labels.target, source))
    data.pooled_features = pooled_features(data, request)
    for step in work.steps:
        step.is_check = True
    return data


def _with_tidying(feature: Feature, source: Source) -> Feature:
    column = source.column(feature.column)
    return replace(feature, padded=column.padded, respelled=column.respelled)


def _exact(column: Column) -> q.Expr:
    if column.problem:
        raise SqlmineError(column.problem)
    value = q.col(column.name)
    return q.idiom("bytewise", q.idiom("text", value)) if column.kind == Kind.TEXT else value


def _choose(data: TrainingSet, source: Source, *, listed: bool) -> list[Feature]:
    maybe_ids = [] if listed else [feature for feature in data.numeric if _may_identify(feature, source)]
    measured = profile.profile_numbers(data, maybe_ids) + profile.profile_categories(data)
    by_alias = {found.feature.alias: found for found in measured}
    chosen: list[Feature] = []
    reasons: dict[str, str] = {}
    for found in (by_alias[feature.alias] for feature in data.features):
        feature = found.feature
        too_many = not feature.numeric and (found.distinct or 0) > MAX_CATEGORIES
        if not listed and (reason := _reason_to_leave_out(found, source, data.count)):
            reasons.setdefault(feature.column, reason)
        elif too_many:
            raise SqlmineError(
                f'Column "{feature.column}" has {found.distinct:,} categories, above the limit of '
                f"{MAX_CATEGORIES:,}. Exclude it, or group its values."
            )
        else:
            chosen.append(feature)
    dates = {feature.column: "it hardly varies" for feature in chosen if feature.part}
    chosen, reasons = varying_parts(data, chosen, listed=listed), reasons | dates
    used = {feature.column for feature in chosen}
    data.notices += [_left_out(column, reason) for column, reason in reasons.items() if column not in used]
    if not chosen:
        why = " ".join(data.notices[:5])
        raise SqlmineError(f"No column is left to learn from. {why} Name columns in features to use them anyway.")
    return chosen


def _left_out(column: str, reason: str) -> str:
    return f'Left out "{column}": {reason}.'


def identifier_of(source: Source, notices: Collection[str]) -> Column | None:
    """The column that names the rows, by the notices of a training. An excluded column gets no notice."""
    found = (c for reason in (_KEY, _IDENTIFIER) for c in source.columns if _left_out(c.name, reason) in notices)
    return next(found, None)


def _may_identify(feature: Feature, source: Source) -> bool:
    named_so = feature.column in source.keys or bool(_ID_NAME.search(feature.column))
    return feature.kind == Kind.INTEGER and named_so


def _reason_to_leave_out(found: Profile, source: Source, rows: int) -> str:
    feature = found.feature
    if found.constant:
        return "it has one value only" if found.known else "it is empty"
    distinct = found.distinct or 0
    wordy = found.mean_length >= _FREE_TEXT_LENGTH and found.share_with_spaces > 0.5
    if feature.kind == Kind.TEXT and wordy and 2 * distinct > found.known:
        return "it is free text"
    if distinct == found.known and 2 * found.known > rows:
        if feature.column in source.keys and feature.kind != Kind.FLOAT:
            return _KEY
        if feature.kind == Kind.TEXT or _may_identify(feature, source):
            return _IDENTIFIER
    return ""
