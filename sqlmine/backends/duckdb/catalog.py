"""The catalog in a DuckDB file, with macros as its functions."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlglot import exp

from sqlmine.backends.duckdb import dispatch
from sqlmine.backends.duckdb.connection import DuckDBEngine
from sqlmine.backends.duckdb.macros import DIALECT, PARTS, macro_bodies
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, render
from sqlmine.store.catalog import Entry
from sqlmine.store.record import ModelRecord
from sqlmine.store.tables import TableCatalog

# All of a file's writers are in this process, so they can queue. One that only retried could lose every time.
_TURNS: dict[str | None, threading.RLock] = {}


class DuckDBCatalog(TableCatalog):
    engine: DuckDBEngine

    def table(self, name: str) -> exp.Table:
        return dispatch.in_main(name)

    def exists(self) -> bool:
        return bool(self._fetch(bind("backends/duckdb/has_catalog")))

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        with _TURNS.setdefault(self.engine.path(), threading.RLock()):
            self._changed_ids: set[str] = set()
            # A catalog that was imported from a 1.x file has none yet.
            self._had_dispatchers = self.engine.has_macro(dispatch.ROOT)
            with super()._changing(name):
                yield

    def _create_functions(self, entry: Entry, record: ModelRecord) -> None:
        self._changed_ids.add(entry.id)
        bodies = macro_bodies(record.with_rows(q.table(entry.rows_table)).scoring, entry.function)
        for part in PARTS:
            macro = bind("backends/duckdb/model_macro", name=self.table(entry.function(part)), body=bodies[part])
            self.engine.execute(render(macro, DIALECT))

    def _drop_functions(self, entry: Entry) -> None:
        self._changed_ids.add(entry.id)
        self._run(*dispatch.drop_version(entry))

    def _publish_functions(self, entries: Sequence[Entry], changed: str | None) -> None:
        typed = self.engine.has_typed_macros()
        if changed is None:
            self._run(*dispatch.drop_format_1())
        if typed:
            whole = changed is None or not self._had_dispatchers
            self._run(*dispatch.typed_dispatchers(entries, None if whole else self._changed_ids))
        self._run(*dispatch.public_macros(entries, typed=typed))

    def upgrade(self) -> bool:
        self.engine.check_can_store_models("upgrade")
        self.entries()  # refuses a newer catalog before the file is touched
        old = not self.engine.has_typed_macros()
        if old:
            self.engine.upgrade_storage()
        super().upgrade()
        return old
