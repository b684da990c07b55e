"""From a model and more rows to a model that has learnt those too."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sqlmine.algorithms.options import resolve
from sqlmine.algorithms.scoring import Scoring
from sqlmine.errors import SqlmineError
from sqlmine.evaluation.drift_profile import extended
from sqlmine.features.batch import read_batch
from sqlmine.features.labels import weight_factors
from sqlmine.features.preparation import read_once
from sqlmine.features.reading import read
from sqlmine.features.schema import Feature
from sqlmine.features.spellings import alike_notices
from sqlmine.features.training_set import LABEL, WEIGHT, LabelTotals
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.workspace import Workspace
from sqlmine.store.record import ModelRecord
from sqlmine.store.redaction import shareable

_FIRST = "At the first training: "
_TRAIN_AGAIN = "Train again on all the rows."


def update(work: Workspace, source: Source, record: ModelRecord, options: dict[str, Any]) -> ModelRecord:
    classifier, schema = record.scoring.classifier, record.fitted.schema
    if schema.members:
        raise SqlmineError(f"A model for each group cannot be updated. {_TRAIN_AGAIN}")
    if classifier.update_options is None:
        raise SqlmineError(f"Only naive_bayes, knn and boosting can be updated, not {classifier.name}. {_TRAIN_AGAIN}")
    if source.weight not in (None, record.options.get("sample_weight")):
        raise SqlmineError(f"{source.title} gives its rows weights, which the first training lacked. {_TRAIN_AGAIN}")
    declared = {name: classifier.options[name] for name in classifier.update_options}
    given = {
        name: value
        for name, value in resolve(f"Updating {classifier.name}", declared, options).items()
        if name in options
    }
    settings = resolve(classifier.name, classifier.options, {}) | record.options | given
    totals = record.label_totals or _label_totals(record)
    with work.checking():
        rows = _as_features(work, source, record)
        batch = read_batch(work, rows, schema, record.options, totals, record.class_weights, record.rows)
    data = batch.data
    work.tune_for(data.count)
    for notice in source.notices:
        data.inform(notice)
    for notice in sorted(set(alike_notices(batch.schema)) - set(alike_notices(schema))):
        data.warn(notice)
    if classifier.bounded:
        data.check_magnitudes(classifier.name)
    fitted = classifier.update(record.fitted, batch, settings)
    if pooled := [f'"{feature.column}"' for feature in schema.features if feature.pooled]:
        data.inform(
            f"In {', '.join(pooled)}, the first training chose the categories that stand alone. New ones are pooled."
        )
    if summarised := [f'"{one.column}"' for one in schema.composites if one not in schema.unsummarised]:
        data.inform(f"The scores that stand in for {', '.join(summarised)} are those that the first training learnt.")
    if any(feature.part for feature in schema.inputs):
        data.inform("The parts of a date that count are those that the first training chose.")
    classifier.add_notices(data, fitted, settings)
    profile = extended(record.profile, replace(data, schema=batch.schema), Scoring(classifier, fitted))
    work.steps = shareable(work.steps, fitted.schema, source.given)
    first = (
        f"Updated: {data.count:,} new row{'s' * (data.count > 1)}, after {record.rows:,}. The steps are the update's."
    )
    return replace(
        record,
        fitted=fitted,
        rows=batch.rows,
        class_weights=batch.class_weights,
        label_totals=data.label_totals,
        notices=[first, *data.notices, *_first_notices(record)],
        profile=profile,
        source=None,  # no one table holds its rows
        updates=record.updates + 1,
    )


def _first_notices(record: ModelRecord) -> list[str]:
    if record.updates:
        return [notice for notice in record.notices if notice.startswith(_FIRST)]
    return [
        _FIRST + notice for notice in record.notices if not notice.startswith(("The model keeps", "The model gives"))
    ]


def _label_totals(record: ModelRecord) -> LabelTotals:
    """Release 0.1 stored none. They follow from the classes' weights, unless the rows decided the factors."""
    target, class_weight = record.fitted.schema.target, record.options.get("class_weight")
    if record.options.get("sample_weight") or class_weight == "balanced" or 0 in (class_weight or {}).values():
        raise SqlmineError(f"An earlier sqlmine trained this model, and did not store its weights. {_TRAIN_AGAIN}")
    factors = weight_factors(target, {label: [1, 1] for label in target.levels}, class_weight)
    sizes = [round(weight / factor) for weight, factor in zip(record.class_weights, factors, strict=True)]
    return {label: [n, n] for label, n in zip(target.levels, sizes, strict=True)}


def _as_features(work: Workspace, source: Source, record: ModelRecord) -> Source:
    """A table of the rows as the model sees them when it scores, with their label and weight."""
    schema, name = record.fitted.schema, record.options.get("sample_weight")
    beside = {LABEL.name: schema.target}
    if name:
        beside[WEIGHT.name] = Feature(name, source.column(name).kind, numeric=True)
    used = {feature: source.column(feature.root) for feature in (*schema.inputs, *beside.values())}
    relation = read_once(work, source, used.values()).relation
    inputs = {feature.input_name: read(feature, used[feature]) for feature in schema.inputs}
    inputs |= {f"x_{alias}": read(feature, used[feature]) for alias, feature in beside.items()}
    results = {feature.alias: feature.input for feature in (*schema.features, *schema.composites)}
    results |= {alias: q.col(f"x_{alias}") for alias in beside}
    query = record.scoring.query(relation, inputs, [], results)
    return replace(source, relation=work.table("new_rows", "Read the new rows as the model's features", query))
