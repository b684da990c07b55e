"""Compares new rows with the profile of the training rows."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from sqlmine.algorithms.scoring import Scoring
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.engine import Engine, Source

DriftProfile = dict[str, Any]


def profile_of(data: TrainingSet, scoring: Scoring) -> DriftProfile | None:
    return None


def drift(engine: Engine, scoring: Scoring, profile: DriftProfile | None, source: Source, reference: str) -> pa.Table:
    raise NotImplementedError
