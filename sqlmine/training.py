"""From a source and a request to a trained model."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from sqlmine.algorithms import classifier_named
from sqlmine.algorithms.base import Classifier
from sqlmine.algorithms.groups.grouped import Grouped
from sqlmine.algorithms.options import Options, resolve
from sqlmine.algorithms.scoring import Scoring
from sqlmine.algorithms.trees.first_split import with_first_split
from sqlmine.errors import EngineError, SqlmineError
from sqlmine.evaluation.drift_profile import profile_of
from sqlmine.evaluation.splits import Splitting
from sqlmine.features.candidates import Request, categorical_columns
from sqlmine.features.decision import decision_options
from sqlmine.features.leaks import leak_notices
from sqlmine.features.preparation import is_read_in_place, prepare
from sqlmine.features.schema import Shape
from sqlmine.features.spellings import alike_notices, mistyped_notices, without_pooled_values
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.templates import render, select
from sqlmine.query.workspace import Workspace
from sqlmine.store.record import ModelRecord
from sqlmine.store.redaction import lists_rows, shareable

log = logging.getLogger("sqlmine")


def with_own_weights(source: Source, request: Request) -> tuple[Source, Request]:
    """The weights that a file gives its rows count in training, as they do in Weka."""
    if source.weight is None:
        return source, request
    if request.sample_weight is not None and source.column(request.sample_weight).name != source.weight:
        raise SqlmineError(f"{source.title} gives its rows weights of their own, so leave out sample_weight.")
    notice = f'The weights that the file gives its rows count in training. They are in the column "{source.weight}".'
    return replace(source, notices=(*source.notices, notice)), replace(request, sample_weight=source.weight)


@contextmanager
def prepared(
    work: Workspace,
    source: Source,
    request: Request,
    carried: Mapping[str, Column],
    naming: Collection[str] | None = None,
) -> Iterator[TrainingSet]:
    """The training set, with its notices logged. Refuses what was learnt from a source that changed meanwhile."""

    def file_states() -> list[tuple[int, int]]:
        return [(found.st_size, found.st_mtime_ns) for found in map(os.stat, filter(os.path.exists, source.files))]

    def has_changed() -> bool:
        if files:
            return file_states() != files
        count = render(select([q.COUNT], source.relation), work.engine.dialect)
        return data is not None and work.engine.fetch(count)[0][0].as_py() != data.source_rows

    watched, files, data = is_read_in_place(work, source) and not source.in_memory, file_states(), None
    try:
        with work.checking():
            data = prepare(work, source, request, carried, naming)
        for notice in data.notices:
            log.info(notice)
        mistyped = mistyped_notices(data.schema, categorical_columns(source, request))
        for notice in alike_notices(data.schema) + mistyped + leak_notices(data):
            data.warn(notice)
        yield data
    finally:  # the change may well be why training failed
        with suppress(EngineError):
            if watched and has_changed():
                raise SqlmineError(
                    f"{source.title} changed during training, so nothing was stored. "
                    "Give it as a SELECT, which is read once."
                )


def train(work: Workspace, source: Source, request: Request, classifier: Classifier, options: Options) -> ModelRecord:
    splitting = Splitting(group=options.get("group"), time=options.get("time"))
    classifier = classifier if request.by is None else Grouped(classifier)
    with prepared(work, source, request, splitting.carried(source)) as data:
        options = with_first_split(options, source, data)
        fitted = classifier.train(data, options)
        profile = profile_of(data, Scoring.of(classifier, fitted))
    notices = without_pooled_values(data.notices, data.schema, fitted.schema)
    given = None if lists_rows(source.given) else source.given
    work.steps = shareable(work.steps, fitted.schema, source.given)
    recorded = options | _recorded(request)
    record = ModelRecord(classifier.name, recorded, fitted, data.count, data.class_weights, notices, given, profile)
    return replace(record, label_totals=data.label_totals, notation=source.notation)


def train_again(work: Workspace, source: Source, record: ModelRecord) -> ModelRecord:
    """Repeats a training, reading only the columns that it ended up with."""
    settings = _repeating_settings(record)
    request, classifier = Request.taken_from(settings), classifier_named(settings.pop("algorithm"))
    with work.checking():
        data = prepare(work, source, request)
    fitted = classifier.train(data, resolve(classifier.name, classifier.options, settings))
    return replace(record, fitted=fitted, rows=data.count, class_weights=data.class_weights)


def _recorded(request: Request) -> dict[str, Any]:
    """The arguments that shape the model besides the algorithm's own."""
    class_weight: object = request.class_weight
    if isinstance(class_weight, Mapping):
        class_weight = {str(label): float(weight) for label, weight in class_weight.items()}
    given = {
        "seed": request.seed,
        "by": request.by,
        "sample_weight": request.sample_weight,
        "min_frequency": request.min_frequency,
        "class_weight": class_weight,
    }
    decision = decision_options(request.positive, request.threshold, request.costs)
    return {name: value for name, value in given.items() if value is not None} | decision


def settings_of(record: ModelRecord) -> dict[str, Any]:
    """The arguments that train such a model on other rows."""
    return _repeating_settings(record) | record.scoring.classifier.pinned_options(record.fitted)


def _repeating_settings(record: ModelRecord) -> dict[str, Any]:
    schema = record.fitted.schema
    settings: dict[str, Any] = record.options | {
        "target": schema.target.column,
        "algorithm": record.algorithm,
        "features": schema.columns,
        "categorical": [
            feature.column for feature in schema.inputs if feature.is_category or feature.shape == Shape.SET
        ],
        "text": [feature.column for feature in schema.composites if feature.shape == Shape.WORDS],
    }
    if (winner := record.scoring.classifier.name) != record.algorithm:  # another round of choosing might choose another
        own = classifier_named(record.algorithm).options
        settings = {name: value for name, value in settings.items() if name not in own} | {"algorithm": winner}
    if settings.get("costs"):
        settings["costs"] = {(actual, predicted): cost for actual, predicted, cost in settings["costs"]}
    return settings
