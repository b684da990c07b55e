"""From a source and a request to a training set."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from sqlmine.errors import SqlmineError
from sqlmine.features.candidates import Request, Selection, asked_for, candidates, categorical_columns
from sqlmine.features.date_parts import varying_parts
from sqlmine.features.groups import Grouping, with_group_column
from sqlmine.features.kinds import KINDS
from sqlmine.features.kinds.base import LabelledRows, Profile
from sqlmine.features.labels import decision_for, read_labels
from sqlmine.features.nested import JSON_OBJECT, field_value, with_fields
from sqlmine.features.rare_categories import pooled_features
from sqlmine.features.schema import Feature, Schema, Shape
from sqlmine.features.training_set import LABEL, ROW_NAME, ROW_PLACE, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Workspace

MOST_NAMED_ROWS = 100
_KEY = "it is a declared key"
_IDENTIFIER = "it is an identifier, different in every row"


def is_read_in_place(work: Workspace, source: Source) -> bool:
    """Otherwise it is copied first: because it is dear to read, or could give other rows the next time."""
    shared_table = not (source.uploaded or source.in_memory or source.files)
    return source.rescannable and not (shared_table and work.engine.has_other_writers())


def read_once(work: Workspace, source: Source, used: Iterable[Column]) -> Source:
    """The source, or a copy of the `used` columns if it cannot be read in place."""
    if is_read_in_place(work, source):
        return source
    copy = bind("features/source", columns=[q.col(c.name) for c in dict.fromkeys(used)], source=source.relation)
    return replace(source, relation=work.table("source", "Read the source once", copy))


def prepare(
    work: Workspace,
    source: Source,
    request: Request,
    carried: Mapping[str, Column] | None = None,
    naming: Collection[str] | None = None,
) -> TrainingSet:
    """Choose and profile the features. The `carried` columns stay beside them, under new names.

    With `naming`, the rows of a small table keep their place and their identifier too. It holds the notices of an
    earlier training, if there was one, which may say what the identifier is.
    """
    carried = carried or {}
    target = source.column(request.target)
    weight = None if request.sample_weight is None else source.column(request.sample_weight)
    set_aside = [target, *([weight] if weight else []), *carried.values()]
    identifier = identifier_of(source, naming) if naming and not request.exclude else None
    set_aside += [identifier] if identifier else []
    asked, request = request, with_group_column(source, request, set_aside)
    selection, given = Selection.of(source, request), source
    usable = (column for column in given.columns if selection.may_use(column) and column not in set_aside)
    source = with_fields(work, read_once(work, source, chain(usable, set_aside)), selection)
    features, notices = candidates(source, request, set_aside)
    used = list(dict.fromkeys([*(source.column(feature.column) for feature in features), *set_aside]))
    if any(column.path for column in used):
        values = [q.named(field_value(c, given.column(c.path[0])) if c.path else q.col(c.name), c.name) for c in used]
        flat = bind("features/fields", columns=values, source=source.relation)
        source = replace(source, relation=work.table("fields", "Take the fields out", flat))
    labels = read_labels(work, source, target, weight, request.class_weight)
    decision = decision_for(labels.target, request.positive, request.threshold, request.costs)
    count, weighted = sum(labels.class_rows), labels.weight is not None
    work.tune_for(count)
    beside = [q.named(_exact(column), q.internal(name)) for name, column in carried.items()]
    beside += [q.named(labels.label, LABEL), *([] if labels.weight is None else [q.named(labels.weight, WEIGHT)])]

    def select(values: Mapping[Feature, Expr]) -> Fragment:
        columns = [q.named(value, feature.alias) for feature, value in values.items()]
        return bind("features/rows", columns=columns + beside, source=source.relation, usable=labels.usable)

    notices = [*source.notices, *labels.notices, *notices]
    rows = LabelledRows(work, source, count, weighted, select)
    chosen = _choose(rows, features, notices, request)
    if tagged := naming is not None and count <= MOST_NAMED_ROWS:
        identifier = (identifier or identifier_of(source, notices)) if labels.source_rows <= MOST_NAMED_ROWS else None
        name = q.cast(q.NULL, "VARCHAR") if identifier is None else q.idiom("text", q.col(identifier.name))
        beside += [q.named(q.idiom("row_number"), ROW_PLACE), q.named(name, ROW_NAME)]
    # A view could number its rows otherwise each time that it is read.
    store = work.table if tagged else work.view
    view = store("rows", "Read the labelled rows", select({found.feature: found.value for found in chosen}))
    unexpected = [condition for found in chosen for condition in found.broken_by] + labels.unexpected
    message = "A row has a missing value or a class that this SQL does not expect. Train again."
    work.stop_if(q.raw_sql(lambda _, *texts: " OR ".join(texts), *unexpected), q.text(message))
    located = [_located(found.feature, source, given) for found in chosen]
    scalars = tuple(_with_tidying(feature, source) for feature in located if feature.shape == Shape.SCALAR)
    composites = tuple(feature for feature in located if feature.shape != Shape.SCALAR)
    data = TrainingSet(
        work,
        view,
        Schema(scalars, _with_tidying(labels.target, source), labels.label_type, decision, composites),
        count,
        labels.class_weights,
        weighted=weighted,
        seed=request.seed,
        notices=notices,
        class_rows=dict(zip(labels.target.levels, labels.class_rows, strict=True)),
        label_totals=labels.totals,
        source_rows=labels.source_rows,
        fewest_mistakes={found.feature.name: found.fewest_mistakes for found in chosen},
    )
    data.tags = (ROW_PLACE, ROW_NAME) if tagged else ()
    if request.class_weight == "balanced" or weight:  # the factors in the view came from the classes' totals
        trained = q.case(
            zip(map(q.text, data.schema.classes), map(q.double, data.class_weights), strict=True), on=LABEL
        )
        stop = q.idiom("stop", q.text("The classes' sizes have changed, so their weights no longer hold. Train again."))
        work.guard(lambda _: bind("features/same_class_weights", stop=stop, rows=view, size=data.size, trained=trained))
    counted = [found for found in chosen if found.counts is not None]
    if counted and len(counted) == sum(feature.is_category for feature in features):
        data.category_counts = counted[0].counts
    elif counted:
        kept = q.among(q.internal("attribute"), [found.feature.name for found in counted])
        query = bind("query/select", columns=[q.STAR], source=counted[0].counts, condition=kept)
        data.category_counts = work.view("category_counts", "Keep the counts of the chosen columns", query)
    if request.by is None:
        data.pooled_features = pooled_features(data, request)
    else:
        by = source.column(request.by).name
        data.grouping = Grouping(by, asked, asked_for(source, asked), labels)
    return data


def _located(feature: Feature, source: Source, given: Source) -> Feature:
    """Training has made a column of each field, and scoring must find it in the `given` one."""
    path = source.column(feature.column).path
    return replace(feature, path=path, held_in=given.column(path[0]).kind) if path else feature


def _with_tidying(feature: Feature, source: Source) -> Feature:
    column = source.column(feature.column)
    return replace(feature, padded=column.padded, respelled=column.respelled)


def _exact(column: Column) -> Expr:
    if column.problem:
        raise SqlmineError(column.problem)
    value = q.col(column.name)
    return q.idiom("bytewise", q.idiom("text", value)) if column.kind == Kind.TEXT else value


def _choose(rows: LabelledRows, features: Sequence[Feature], notices: list[str], request: Request) -> list[Profile]:
    """The features to learn from. Each column that is left out adds to the `notices`."""
    asked, profiles = asked_for(rows.source, request), _profiles(rows, features)
    reasons = {
        alias: reason
        for alias, found in profiles.items()
        if found.feature.column not in asked and (reason := _reason_to_leave_out(found, rows))
    }
    categorical = categorical_columns(rows.source, request)
    wordy = [
        replace(feature, shape=Shape.WORDS)
        for feature in features
        if profiles[feature.alias].free_text and feature.column not in categorical
        if feature.column in asked or len(reasons) == len(features) - (request.by is not None)
    ]
    profiles |= _profiles(rows, wordy)
    for feature in wordy:
        reasons.pop(feature.alias, None)
    kept = [profiles[feature.alias] for feature in features if feature.alias not in reasons]
    if problem := next((found.problem for found in kept if found.problem), None):
        raise SqlmineError(problem)
    chosen = varying_parts(rows, [found.feature for found in kept], asked)
    by_column = {f.column: reasons[f.alias] for f in features if f.alias in reasons}
    by_column |= {found.feature.column: "it hardly varies" for found in kept if found.feature.part}
    used = {feature.column for feature in chosen}
    notices += [_left_out(column, reason) for column, reason in by_column.items() if column not in used]
    if not chosen:
        why = " ".join(notices[:5])
        raise SqlmineError(f"No column is left to learn from. {why} Name columns in features to use them anyway.")
    return [profiles[feature.alias] for feature in chosen]


def _profiles(rows: LabelledRows, features: Sequence[Feature]) -> dict[str, Profile]:
    """By alias."""
    by_kind = [(kind, [feature for feature in features if kind.owns(feature)]) for kind in KINDS]
    return {found.feature.alias: found for kind, own in by_kind if own for found in kind.profile(rows, own)}


def _left_out(column: str, reason: str) -> str:
    return f'Left out "{column}": {reason}.'


def identifier_of(source: Source, notices: Collection[str]) -> Column | None:
    """The column that names the rows, by the notices of a training. An excluded column gets no notice."""
    found = (c for reason in (_KEY, _IDENTIFIER) for c in source.columns if _left_out(c.name, reason) in notices)
    return next(found, None)


def _reason_to_leave_out(found: Profile, rows: LabelledRows) -> str:
    if not found.known:
        return "it is empty"
    if found.constant and not found.feature.has_missing:
        return "it has one value only"
    is_json = bool(found.feature.levels) and all(re.match(JSON_OBJECT, level) for level in found.feature.levels)
    if is_json and not rows.source.column(found.feature.column).path and (found.free_text or found.identifies):
        return "it holds JSON. Name it in include to use its fields"
    if found.free_text:
        return "it is free text. Name it in text to learn from its words"
    if found.identifies and 2 * found.known > rows.count:
        return _KEY if found.feature.column in rows.source.keys else _IDENTIFIER
    return ""
