"""The number of the stored format, and the steps that bring a model's documents forward from each older one.

A step works on plain JSON and never changes once it is released. Each catalog has steps of its own for its layout.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from sqlmine.errors import SqlmineError

FORMAT = 2


@dataclass(frozen=True)
class Documents:
    definition: dict[str, Any]
    steps: list[dict[str, Any]] = field(default_factory=list)
    moved_rows: pa.Table | None = None  # what a step took out of the definition, for the model's own table


def checked_format(found: object, what: str) -> int:
    if type(found) is not int or found < 1:
        raise SqlmineError(f"{what} is damaged: it has no valid format number.")
    if found > FORMAT:
        raise SqlmineError(f"{what} has format {found}, and this sqlmine reads up to {FORMAT}. Upgrade sqlmine.")
    return found


def migrated(documents: Documents) -> Documents:
    """The documents in today's format."""
    for old in range(checked_format(documents.definition.get("format"), "The model"), FORMAT):
        documents = _STEP_FROM[old](documents)
        documents = replace(documents, definition=documents.definition | {"format": old + 1})
    return documents


def _from_format_1(documents: Documents) -> Documents:
    return documents


_STEP_FROM: dict[int, Callable[[Documents], Documents]] = {1: _from_format_1}
