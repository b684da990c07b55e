"""Gets the results that the catalog does not store, by training again without publishing."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlmine import training
from sqlmine.errors import SqlmineError
from sqlmine.query.steps import Step
from sqlmine.query.workspace import workspace
from sqlmine.store.record import ModelRecord
from sqlmine.store.redaction import shareable
from sqlmine.teaching.subject import StoredSubject

# Engines add floats in no fixed order, and an optimiser magnifies the difference.
_TOLERANCE = 1e-4


def replayed_steps(subject: StoredSubject) -> list[Step]:
    """The stored steps with all their results. Only the features are read, so no left-out column is among them."""
    if not subject.steps:
        return []
    if subject.record.updates:
        raise SqlmineError("The model was updated, so training on one table cannot repeat its steps.")
    if subject.source is None:
        raise SqlmineError("The training rows cannot be found. Pass them as source.")
    subject.engine.check_no_transaction("run the steps again")
    with subject.open(subject.source) as opened, workspace(subject.engine, showing=True) as work:
        again = training.train_again(work, opened, subject.record)
    stored, fresh = (_by_place(shareable(steps, subject.schema, None)) for steps in (subject.steps, work.steps))
    pairs = [(step, fresh.get(place)) for place, step in stored.items()]
    if not _is_same_model(subject.record, again) or not all(_agrees(old, new) for old, new in pairs if new):
        raise SqlmineError(
            "Training again gives another model: the rows have changed, or an earlier sqlmine trained this one."
        )
    return [_completed(old, new) for old, new in pairs]


def _by_place(steps: Sequence[Step]) -> dict[tuple[bool, str, int], Step]:
    """Titles repeat, so a step is also known by how often its title came before."""
    seen: Counter[tuple[bool, str]] = Counter()
    placed = {}
    for step in steps:
        seen[step.is_check, step.title] += 1
        placed[step.is_check, step.title, seen[step.is_check, step.title]] = step
    return placed


def _completed(stored: Step, fresh: Step | None) -> Step:
    stored = replace(stored, details=fresh.details) if fresh else stored
    # A stored profile describes the left-out columns too, which a fresh one does not.
    if fresh is None or fresh.result is None or (stored.is_check and stored.result is not None):
        return stored
    return replace(stored, result=fresh.result, rows=fresh.rows)


def _is_same_model(stored: ModelRecord, fresh: ModelRecord) -> bool:
    def essence(record: ModelRecord) -> list[Any]:
        schema = record.fitted.schema
        features = [[f.name, f.levels, f.low, f.high] for f in (*schema.features, schema.target)]
        return [record.rows, record.class_weights, features, record.fitted.params]

    return _is_close(essence(stored), essence(fresh))


def _agrees(stored: Step, fresh: Step) -> bool:
    """Other rows can lead to the same model by another way. Results are summed, since their order is not fixed."""
    if stored.is_check:
        return True
    if stored.result is None or fresh.result is None or stored.result.num_rows != stored.rows:
        return stored.rows == fresh.rows
    sums = [
        {name: sum(abs(value) for value in values if isinstance(value, int | float)) for name, values in found.items()}
        for found in (stored.result.to_pydict(), fresh.result.to_pydict())
    ]
    return stored.rows == fresh.rows and _is_close(*sums)


def _is_close(one: Any, other: Any) -> bool:
    """Mappings are compared by the keys that both have."""
    if isinstance(one, dict) and isinstance(other, dict):
        return all(_is_close(one[key], other[key]) for key in one.keys() & other.keys())
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_is_close, one, other))
    if isinstance(one, float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(one == other)
