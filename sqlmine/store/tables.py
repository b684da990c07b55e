"""A catalog in tables, for an engine with transactions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, render, select
from sqlmine.store.catalog import MODELS, Catalog, Entry
from sqlmine.store.trained import FORMAT, check_format


class TableCatalog(Catalog):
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

    def entries(self) -> list[Entry]:
        if not self.exists():
            return []
        formats = self._fetch(select([q.own("format")], self.table("sqlmine_catalog")))
        check_format(formats[0]["format"] if formats else None, "This database's sqlmine catalog")
        return [Entry(**row) for row in self._fetch(bind("catalog/entries", versions=self._versions))]

    def listing(self) -> pa.Table:
        if not self.entries():
            return MODELS.empty_table()
        query = bind("catalog/listing", models=self.table("sqlmine_models"))
        return self.engine.fetch(render(query, self.engine.dialect)).cast(MODELS)

    def kept_rows(self, entry: Entry) -> exp.Table:
        return self.table(entry.rows_table)

    def _document(self, entry: Entry, name: str) -> str | None:
        rows = self._fetch(select([q.own(name)], self._versions, q.eq(q.own("id"), q.text(entry.id))))
        return rows[0][name] if rows else None

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        with self.engine.transaction():
            self._lock()
            if not self.exists():
                self._run(
                    bind("catalog/create_format", catalog=self.table("sqlmine_catalog"), format=q.integer(FORMAT)),
                    bind("catalog/create_versions", versions=self._versions),
                    bind("catalog/create_models", models=self.table("sqlmine_models"), versions=self._versions),
                )
            yield
            self._publish_functions(self.entries(), name)

    def _last_version(self, name: str) -> int:
        return self._fetch(bind("catalog/latest", versions=self._versions, name=q.text(name)))[0]["version"] or 0

    def _add(self, entry: Entry, record: dict[str, Any], rows: Fragment | None) -> None:
        if rows is not None:
            self._run(bind("catalog/keep_rows", kept=self.kept_rows(entry), rows=rows))
        row = [
            *(q.text(entry.name), q.integer(entry.version), q.text(entry.id), q.FALSE),
            *(q.text(record["algorithm"]), q.text(record["target"]), q.array(list(map(q.text, record["features"])))),
            *(q.text(record["options"]), q.integer(record["rows"]), q.cast(q.text(record["trained_at"]), "TIMESTAMP")),
            *(q.text(record["definition"]), q.text(record["steps"])),
        ]
        self._run(bind("catalog/insert", versions=self._versions, row=row))

    def _set_active(self, entry: Entry) -> None:
        self._run(bind("catalog/activate", versions=self._versions, name=q.text(entry.name), id=q.text(entry.id)))

    def _remove(self, entries: Sequence[Entry], *, keep_numbers: bool) -> None:
        for entry in entries:
            self._run(bind("catalog/retire", versions=self._versions, id=q.text(entry.id)))
            self._drop_functions(entry)
            self._run(bind("catalog/drop_rows", kept=self.kept_rows(entry)))
        if not keep_numbers:
            self._run(bind("catalog/delete", versions=self._versions, name=q.text(entries[0].name)))

    @property
    def _versions(self) -> exp.Table:
        return self.table("sqlmine_versions")
