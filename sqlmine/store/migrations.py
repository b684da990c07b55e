"""The number of the stored format, and the steps that bring a model's documents forward from each older one.

A step works on plain JSON, not on the classes of the day. Each catalog has steps of its own for its layout.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sqlmine.errors import SqlmineError
from sqlmine.store import format_1
from sqlmine.store.documents import Documents

FORMAT = 2
_STEP_FROM: dict[int, Callable[[Documents], Documents]] = {1: format_1.to_format_2}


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
