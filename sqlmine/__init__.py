"""Classification that runs inside the database."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sqlmine.errors import SqlmineError

if TYPE_CHECKING:
    from sqlmine.database import Database, connect
    from sqlmine.evaluation.report import Promotion, Ranking, Report
    from sqlmine.model import Model
    from sqlmine.sources.files import File

__all__ = ["Database", "File", "Model", "Promotion", "Ranking", "Report", "SqlmineError", "connect"]

# Imported on first use, so that `sqlmine --help` does not wait for DuckDB and Arrow.
_HOMES = {
    "Database": "database",
    "connect": "database",
    "File": "sources.files",
    "Model": "model",
    "Report": "evaluation.report",
    "Promotion": "evaluation.report",
    "Ranking": "evaluation.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sqlmine' has no attribute {name!r}")
    return getattr(import_module(f"sqlmine.{_HOMES[name]}"), name)
