"""The catalog of format 1, a folder in the database's location.

    sqlmine_catalog/states/00000007.json    the versions; the highest number is the present state
    sqlmine_catalog/models/<id>/            definition.json, steps.json and, for k-NN, rows/

A migration leaves the rows where they are, since views name their path.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from sqlglot import exp

from sqlmine.backends.spark.storage import Folder, ParquetTables, Tables
from sqlmine.errors import EngineError


class OldFolder:
    def __init__(self, tables: Tables) -> None:
        # Release 0.1 took the location as a path without decoding it.
        self._tables, self._folder = tables, Folder(tables.engine, f"{tables.location}/sqlmine_catalog")

    def _files(self, pattern: str) -> list[list[str]]:
        try:
            return self._folder.files(pattern) if self._tables.location else []
        except EngineError:
            if isinstance(self._tables, ParquetTables):
                raise
            return []  # other catalogs may refuse to read by path

    def _last_state(self) -> str | None:
        names = (path[-1] for path in self._files("states/*.json"))
        return max((name for name in names if re.fullmatch(r"[0-9]{8}\.json", name)), default=None)

    def state(self) -> str | None:
        last = self._last_state()
        return last and (self._folder.text(f"states/{last}") or "{}")

    def documents(self, version: str, names: Sequence[str]) -> dict[str, str]:
        return {name: text for name in names if (text := self._folder.text(f"models/{version}/{name}.json"))}

    def rows(self, version: str) -> exp.Table:
        return self._folder.parquet(f"models/{version}/rows")

    def erase(self, *, keep_rows: Collection[str], keep_all: Collection[str]) -> None:
        """After a migration: everything but what the versions with these ids still need."""
        with_rows = {path[-3] for path in self._files("models/*/rows")}
        with_documents = {path[-2] for path in self._files("models/*/*.json")}
        for version in (with_rows | with_documents) - set(keep_all):
            if version in with_rows and version in keep_rows:
                for name in ("definition", "steps") if version in with_documents else ():
                    self._folder.erase(f"models/{version}/{name}.json")
            elif re.fullmatch("[0-9a-f]{12}", version):
                self._folder.erase(f"models/{version}")
        if self._last_state():
            self._folder.erase("states")
            # Release 0.1 fails on this, where it would otherwise start a new catalog and delete the rows.
            self._folder.erase("states/99999999.json")
