"""From a model and more rows to a model that has learnt those too."""

from __future__ import annotations

from typing import Any

from sqlmine.query.engine import Source
from sqlmine.query.workspace import Workspace
from sqlmine.store.record import ModelRecord


def update(work: Workspace, source: Source, record: ModelRecord, options: dict[str, Any]) -> ModelRecord:
    raise NotImplementedError
