"""The catalog in a DuckDB file, with macros as its functions."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlglot import exp

from sqlmine.backends.duckdb import dispatch
from sqlmine.backends.duckdb.connection import DuckDBEngine
from sqlmine.backends.duckdb.macros import DIALECT
from sqlmine.query import nodes as q
from sqlmine.query.templates import render
from sqlmine.store.catalog import Entry
from sqlmine.store.record import ModelRecord
from sqlmine.store.tables import TableCatalog

# All of a file's writers are in this process, so they can queue. One that only retried could lose every time.
_TURNS: dict[str | None, threading.RLock] = {}


class DuckDBCatalog(TableCatalog):
    engine: DuckDBEngine
    _in_change = False

    def table(self, name: str) -> exp.Table:
        return dispatch.in_main(name)

    def exists(self) -> bool:
        # Another connection may have made it since this one asked.
        return bool(
            self.engine.fact("has_catalog") or (self._in_change and self.engine.fact("has_catalog", afresh=True))
        )

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        with _TURNS.setdefault(self.engine.fact("path"), threading.RLock()):
            self._written: set[str] = set()
            self._typed, self._rebuilding = self.engine.has_typed_macros(), name is None
            # A catalog that was imported from a 1.x file has no dispatchers yet.
            self._imported = self._typed and self.exists() and not self.engine.has_macro(dispatch.ROOT)
            self._in_change = True
            try:
                with super()._changing(name):
                    yield
            finally:
                self._in_change = False

    def _create_functions(self, entry: Entry, record: ModelRecord) -> None:
        if self._rebuilding:  # its macros may have been laid out otherwise
            self._drop_functions(entry)
        self._written.add(entry.id)
        for macro in dispatch.version_macros(entry, record.with_rows(q.table(entry.rows_table)), typed=self._typed):
            self.engine.execute(render(macro, DIALECT))

    def _drop_functions(self, entry: Entry) -> None:
        self._run(*dispatch.drop_version(entry))

    def _publish_functions(self, entries: Sequence[Entry], changed: str | None) -> None:
        anew = self._rebuilding or self._imported
        before = [] if anew else self._entries_before
        if self._rebuilding:
            self._run(*dispatch.drop_format_1())
        if self._typed:
            self._run(*(dispatch.picking_call(entry) for entry in entries if anew and entry.id not in self._written))
            self._run(*dispatch.typed_dispatchers(entries, before))
        if self._found and entries and not before:
            self._run(dispatch.drop_empty_signpost())
        self._run(*dispatch.public_macros(entries, before, typed=self._typed))

    def upgrade(self) -> bool:
        self.engine.check_can_store_models("upgrade")
        self.entries()  # refuses a newer catalog before the file is touched
        old = not self.engine.has_typed_macros()
        if old:
            self.engine.upgrade_storage()
        super().upgrade()
        return old
