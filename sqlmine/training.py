"""From a source and a request to a trained model."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import Any

from sqlmine.catalog import Trained
from sqlmine.classifiers.base import Classifier
from sqlmine.classifiers.options import Options
from sqlmine.engines import Source
from sqlmine.features.candidates import Request
from sqlmine.features.leaks import leak_notices
from sqlmine.features.preparation import prepare
from sqlmine.query.workspace import Workspace

log = logging.getLogger("sqlmine")


def train(work: Workspace, source: Source, request: Request, classifier: Classifier, options: Options) -> Trained:
    data = prepare(work, source, request)
    leaks = leak_notices(data)
    for notice in data.notices:
        log.info(notice)
    for notice in leaks:
        log.warning(notice)
    learnt = classifier.fit(data, options)
    recorded = options | _recorded(request)
    return Trained(
        classifier.name, recorded, learnt, data.count, data.class_weights, data.notices + leaks, source.given
    )


def _recorded(request: Request) -> dict[str, Any]:
    """The arguments that shape the model besides the algorithm's own."""
    class_weight: object = request.class_weight
    if isinstance(class_weight, Mapping):
        class_weight = {str(label): float(weight) for label, weight in class_weight.items()}
    weights = {"sample_weight": request.sample_weight, "class_weight": class_weight}
    return {"seed": request.seed} | {name: value for name, value in weights.items() if value is not None}
