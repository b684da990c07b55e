"""From a source and a request to a trained model."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from sqlmine.catalog import Trained
from sqlmine.classifiers.base import Classifier
from sqlmine.classifiers.options import Options
from sqlmine.engines import Column, Source
from sqlmine.features.candidates import Request
from sqlmine.features.leaks import leak_notices
from sqlmine.features.preparation import prepare
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.workspace import Workspace

log = logging.getLogger("sqlmine")


def prepared(
    work: Workspace, source: Source, request: Request, carried: Mapping[str, Column] | None = None
) -> TrainingSet:
    """The training set, with its notices logged."""
    data = prepare(work, source, request, carried)
    for notice in data.notices:
        log.info(notice)
    for notice in leak_notices(data):
        data.warn(notice)
    return data


def train(work: Workspace, source: Source, request: Request, classifier: Classifier, options: Options) -> Trained:
    data = prepared(work, source, request)
    learnt = classifier.fit(data, options)
    recorded = options | _recorded(request)
    return Trained(classifier.name, recorded, learnt, data.count, data.class_weights, data.notices, source.given)


def _recorded(request: Request) -> dict[str, Any]:
    """The arguments that shape the model besides the algorithm's own."""
    class_weight: object = request.class_weight
    if isinstance(class_weight, Mapping):
        class_weight = {str(label): float(weight) for label, weight in class_weight.items()}
    given = {
        "seed": request.seed,
        "sample_weight": request.sample_weight,
        "class_weight": class_weight,
        "positive": None if request.positive is None else str(request.positive),
        "threshold": None if request.threshold is None else float(request.threshold),
        "costs": request.costs and [[str(a), str(p), float(cost)] for (a, p), cost in request.costs.items()],
    }
    return {name: value for name, value in given.items() if value is not None}


def settings_of(trained: Trained) -> dict[str, Any]:
    """The arguments that train such a model again."""
    schema = trained.learnt.schema
    settings: dict[str, Any] = trained.options | {
        "target": schema.target.column,
        "algorithm": trained.algorithm,
        "features": schema.columns,
        "categorical": [feature.column for feature in schema.features if not feature.numeric],
    }
    if settings.get("costs"):
        settings["costs"] = {(actual, predicted): cost for actual, predicted, cost in settings["costs"]}
    return settings
