"""Finds and reads a model while other connections activate and drop its versions."""

from __future__ import annotations

from sqlmine.errors import SqlmineError
from sqlmine.store.catalog import Catalog, Entry
from sqlmine.store.record import ModelRecord


def resolve_model(catalog: Catalog, reference: str) -> tuple[Entry, ModelRecord]:
    """The version that `reference` names. If that is dropped between the two reads, the name is looked up again."""
    entry = catalog.find(reference)
    while True:
        try:
            return entry, catalog.load(entry)
        except SqlmineError:
            if (now := catalog.find(reference)).id == entry.id:
                raise
            entry = now
