"""A catalog in tables, for an engine with transactions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.errors import EngineError
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, render, select
from sqlmine.store.catalog import MODELS, Catalog, Entry
from sqlmine.store.migrations import FORMAT, checked_format


class TableCatalog(Catalog):
    # Within a change: the versions as it found them, dropped ones included, and the one that it has added.
    _found: list[dict[str, Any]]
    _added: Entry | None

    @abstractmethod
    def table(self, name: str) -> exp.Table:
        """Where the catalog keeps the table or function with this name."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def _drop_functions(self, entry: Entry) -> None: ...

    @abstractmethod
    def _publish_functions(self, entries: Sequence[Entry], changed: str | None) -> None:
        """Make `sqlmine_predict` and its kin find these versions."""

    def _lock(self) -> None:
        """Wait for other publishers, on an engine that would not report a conflict."""

    def stored_format(self) -> int | None:
        if not self.exists():
            return None
        formats = self._fetch(select([q.internal("format")], self.table("sqlmine_catalog")))
        return checked_format(formats[0]["format"] if formats else None, "This database's sqlmine catalog")

    def entries(self) -> list[Entry]:
        return self._entries(bind("store/entries", versions=self._versions)) if self.stored_format() else []

    def _entries(self, query: Fragment) -> list[Entry]:
        return list(map(_entry, self._fetch(query)))

    @property
    def _entries_before(self) -> list[Entry]:
        return [_entry(row) for row in self._found if not row["dropped"]]

    def _lookup(self, name: str, version: int | None) -> Entry | None:
        if not self.stored_format():
            return None
        wanted = q.internal("active") if version is None else q.eq(q.internal("version"), q.integer(version))
        query = bind("store/find", versions=self._versions, name=q.text(name), wanted=wanted)
        return next(iter(self._entries(query)), None)

    def _last_active(self, name: str) -> Entry | None:
        return next(iter(self._entries(bind("store/last_active", versions=self._versions, name=q.text(name)))), None)

    def listing(self) -> pa.Table:
        if not self.stored_format():
            return MODELS.empty_table()
        query = bind("store/listing", models=self.table("sqlmine_models"))
        found = self.engine.fetch(render(query, self.engine.dialect))
        return found.cast(MODELS) if found.num_rows else MODELS.empty_table()

    def kept_rows(self, entry: Entry) -> exp.Table:
        return self.table(entry.rows_table)

    def _documents(self, entry: Entry, names: Sequence[str]) -> Mapping[str, str | None]:
        rows = self._fetch(
            select(list(map(q.internal, names)), self._versions, q.eq(q.internal("id"), q.text(entry.id)))
        )
        return rows[0] if rows else {}

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        with self.engine.transaction():
            self._lock()
            self._found, self._added = [], None
            if self.stored_format():
                self._found = self._fetch(bind("store/all_versions", versions=self._versions))
            else:
                self._run(
                    bind("store/create_format", catalog=self.table("sqlmine_catalog"), format=q.integer(FORMAT)),
                    bind("store/create_versions", versions=self._versions),
                    bind("store/create_models", models=self.table("sqlmine_models"), versions=self._versions),
                )
            yield
            self._publish_functions(self._with_added(self._added) if self._added else self.entries(), name)

    def _with_added(self, added: Entry) -> list[Entry]:
        older = [
            replace(entry, active=False) if added.active and entry.name == added.name else entry
            for entry in self._entries_before
        ]
        return sorted([*older, added], key=lambda entry: (entry.name, entry.version))

    def _last_version(self, name: str) -> int:
        return max((row["version"] for row in self._found if row["name"] == name), default=0)

    def _keep_rows(self, entry: Entry, rows: Fragment) -> None:
        self._run(bind("store/keep_rows", kept=self.kept_rows(entry), rows=rows))

    def _add(self, entry: Entry, version_row: dict[str, Any], rows: Fragment | None) -> None:
        if rows is not None:
            self._keep_rows(entry, rows)
        name = q.text(entry.name)
        if entry.active and any(older.name == entry.name for older in self._entries_before):
            self._run(bind("store/deactivate", versions=self._versions, name=name))
        text = {column: q.text(value) for column, value in version_row.items() if isinstance(value, str)}
        row: list[Fragment] = [
            *(name, q.integer(entry.version), q.text(entry.id), q.TRUE if entry.active else q.FALSE),
            *(text["algorithm"], text["target"]),
            *(q.array(list(map(q.text, version_row["features"]))), text["options"], q.integer(version_row["rows"])),
            *(q.cast(text["trained_at"], "TIMESTAMP"), text["definition"], text["steps"]),
            bind("store/next_activation", versions=self._versions, name=name) if entry.active else q.NULL,
        ]
        self._run(bind("store/insert", versions=self._versions, row=row))
        self._added = entry

    def _set_active(self, entry: Entry) -> None:
        model = {"versions": self._versions, "name": q.text(entry.name)}
        activation = bind("store/next_activation", **model)
        self._run(bind("store/activate", id=q.text(entry.id), activation=activation, **model))

    def _remove(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._run(bind("store/retire", versions=self._versions, dropped=q.eq(q.internal("id"), q.text(entry.id))))
            self._drop_functions(entry)
            self._run(bind("store/drop_rows", kept=self.kept_rows(entry)))

    def _rewrite(self, entry: Entry, texts: Mapping[str, str]) -> None:
        values = {name: q.text(text) for name, text in texts.items()}
        self._run(bind("store/rewrite", versions=self._versions, id=q.text(entry.id), **values))

    def _migrate_layout(self, old: int) -> None:
        {1: self._layout_from_format_1}[old]()
        self._run(bind("store/set_format", catalog=self.table("sqlmine_catalog"), format=q.integer(old + 1)))

    def _layout_from_format_1(self) -> None:
        self._run(
            bind("store/add_activation", versions=self._versions),
            bind("store/guess_activation", versions=self._versions),
            bind("store/retire", versions=self._versions, dropped=q.is_null(q.internal("algorithm"))),
        )

    def _erase_replaced(self) -> None:
        erase = {
            "duckdb": bind("store/erase_duckdb"),
            "postgres": bind("store/erase_postgres", versions=self._versions),
        }
        with suppress(EngineError):  # another connection is in the way, and the engine will get to it later
            self._run(erase[self.engine.dialect.name])

    @property
    def _versions(self) -> exp.Table:
        return self.table("sqlmine_versions")


def _entry(row: Mapping[str, Any]) -> Entry:
    return Entry(row["name"], row["version"], row["id"], row["active"])
