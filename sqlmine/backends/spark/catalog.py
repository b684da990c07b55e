"""The catalog as tables in Spark's current database. Each is written once, and never changed.

    sqlmine_state_00000007    the versions, as JSON; the highest number is the present state
    sqlmine_model_<random>    a version's definition and steps
    sqlmine_rows_<random>     its training rows, if it keeps them

Spark has no transactions. A change writes its tables and a draft of the next state, and is published by one rename
of the draft, which fails if another got there first. Tables that no state names are dropped by a later change.
"""

from __future__ import annotations

import json
import logging
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.backends import calls
from sqlmine.backends.spark import functions as spark_functions
from sqlmine.backends.spark.connection import SparkEngine, translated_errors
from sqlmine.backends.spark.format_1 import OldFolder
from sqlmine.backends.spark.storage import Tables, current_tables
from sqlmine.errors import ConflictError, EngineError, SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, render, select
from sqlmine.store.catalog import MODELS, Catalog, Entry
from sqlmine.store.migrations import FORMAT, checked_format

log = logging.getLogger("sqlmine")

_DOCUMENTS = ("definition", "steps")
_STATE = "sqlmine_state_"
# A table that no state names may be one that another connection is about to publish.
_GRACE_SECONDS = 3600
_REMEMBERED_CHANGES = 100


@dataclass
class _State:
    tables: Tables
    number: int = 0
    format: int | None = None
    # A version names its tables as "documents" and "kept". What it does not name is in the folder of format 1.
    versions: list[dict[str, Any]] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)  # the drafts that led to this state
    unused: dict[str, float] = field(default_factory=dict)  # by table: when it may be dropped

    @property
    def used(self) -> set[str]:
        return {row[key] for row in self.versions for key in ("documents", "kept") if key in row}

    def version(self, entry: Entry) -> dict[str, Any] | None:
        return next((row for row in self.versions if row.get("id") == entry.id), None)


def _parsed(tables: Tables, number: int, text: str) -> _State:
    try:
        stored = json.loads(text)
    except ValueError:
        raise SqlmineError("This database's sqlmine catalog is damaged: its state cannot be read.") from None
    found = checked_format(stored.get("format"), "This database's sqlmine catalog")
    return _State(tables, number, found, stored["versions"], stored.get("changes", []), stored.get("unused", {}))


def _read_state(tables: Tables) -> _State:
    # A state is removed only once a newer one is published. So whenever none is found, look again.
    last = max(tables.names(_STATE), default=None)
    while True:
        if last and (row := tables.read(last, ["state"])):
            return _parsed(tables, int(last.removeprefix(_STATE)), row["state"])
        old = None if last else OldFolder(tables).state()
        earlier, last = last, max(tables.names(_STATE), default=None)
        if last == earlier:
            return _parsed(tables, 0, old or "") if last or old else _State(tables)


def _new_name(kind: str) -> str:
    return f"sqlmine_{kind}_{secrets.token_hex(6)}"


def _entry(row: dict[str, Any]) -> Entry:
    return Entry(row["name"], row["version"], row["id"], row["active"])


class SparkCatalog(Catalog):
    engine: SparkEngine
    _draft: _State | None = None  # the next state, while a change is under way
    _written: list[str]  # the tables of that change
    _last_read: _State | None = None

    def _present(self) -> _State:
        if self._draft:
            return self._draft
        self._last_read = _read_state(current_tables(self.engine))
        return self._last_read

    def _state_with(self, entry: Entry) -> _State:
        """Reading the state costs a job, and the last one read will do to find a version's tables."""
        known = self._draft or self._last_read
        return known if known and known.version(entry) else self._present()

    def stored_format(self) -> int | None:
        return self._present().format

    def _live(self) -> list[dict[str, Any]]:
        live = (row for row in self._present().versions if "algorithm" in row)
        return sorted(live, key=lambda row: (row["name"], row["version"]))

    def entries(self) -> list[Entry]:
        return list(map(_entry, self._live()))

    def _lookup(self, name: str, version: int | None) -> Entry | None:
        versions = (row for row in self._live() if row["name"] == name)
        return next(
            (_entry(row) for row in versions if (row["version"] == version if version else row["active"])), None
        )

    def _last_active(self, name: str) -> Entry | None:
        versions = [row for row in self._live() if row["name"] == name and "activation" in row]
        return _entry(max(versions, key=lambda row: row["activation"])) if versions else None

    def listing(self) -> pa.Table:
        rows = [row | {"trained_at": datetime.fromisoformat(row["trained_at"])} for row in self._live()]
        return pa.Table.from_pylist(rows, MODELS)

    def kept_rows(self, entry: Entry) -> exp.Table:
        state = self._state_with(entry)
        row = state.version(entry) or {"kept": entry.rows_table}
        return state.tables.relation(row["kept"]) if "kept" in row else OldFolder(state.tables).rows(entry.id)

    def _documents(self, entry: Entry, names: Sequence[str]) -> Mapping[str, str | None]:
        def read(state: _State) -> dict[str, str]:
            if (row := state.version(entry)) is None:
                return {}
            if "documents" in row:
                return state.tables.read(row["documents"], names)
            return OldFolder(state.tables).documents(entry.id, names)

        texts = read(self._state_with(entry))
        return texts if len(texts) == len(names) else read(self._present())  # a migration may have moved them

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        state, draft = self._present(), _new_name("draft")
        state.format = state.format or FORMAT
        self._draft, self._last_read, self._written = state, None, []
        used, old = state.used, {row["id"] for row in self._live() if "kept" not in row}
        try:
            try:
                yield
                obsolete = self._write_draft(state, draft, dropped=used - state.used)
            except BaseException:
                with suppress(EngineError):
                    state.tables.drop(self._written)
                raise
            self._publish(state, draft)
            try:
                state.tables.drop(obsolete)
                if old - {entry.id for entry in self.entries()}:
                    self._erase_replaced()
            except EngineError as error:
                log.warning(f"The change was made, but what it replaced could not be deleted: {error}")
            self._list_models()
            for changed in {entry.name for entry in self.entries()} if name is None else {name}:
                self._name_function(changed)
        finally:
            self._draft = None

    def _write_draft(self, state: _State, draft: str, dropped: set[str]) -> list[str]:
        """Gives the tables to drop once it is published."""
        now, names = time.time(), state.tables.names()
        states = {name for name in names if name.startswith(_STATE)}
        unused = {
            name: 0 if name in dropped else state.unused.get(name, now + _GRACE_SECONDS)
            for name in names - states - state.used
        }
        changes = [*state.changes, draft][-_REMEMBERED_CHANGES:]
        stored = {"format": state.format, "versions": state.versions, "changes": changes, "unused": unused}
        self._write_texts(draft, {"state": json.dumps(stored)})
        earlier = [name for name in states if int(name.removeprefix(_STATE)) <= state.number]
        return [*earlier, *(name for name, due in unused.items() if due <= now)]

    def _publish(self, state: _State, draft: str) -> None:
        name, failure = f"{_STATE}{state.number + 1:08}", None
        try:
            state.tables.rename(draft, name)
        except EngineError as error:
            failure = error
        # The rename alone does not tell: a slow publisher can take a number that was used and dropped again.
        present = _read_state(state.tables)
        if draft in present.changes or present.used & set(self._written):
            return
        state.tables.drop(self._written)
        if failure and present.number <= state.number:
            raise failure
        raise ConflictError("Another connection changed the models first.")

    def _write_texts(self, table: str, texts: Mapping[str, str]) -> None:
        self._written.append(table)
        self._present().tables.write(table, self.engine.frame_of(pa.Table.from_pylist([texts])))

    def _write_rows(self, table: str, rows: Fragment) -> None:
        self._written.append(table)
        with translated_errors():
            kept = self.engine.session.sql(render(select([q.STAR], rows), self.engine.dialect))
        self._present().tables.write(table, kept)

    def _write_documents(self, entry: Entry, texts: Mapping[str, str]) -> None:
        self._row(entry)["documents"] = table = _new_name("model")
        self._write_texts(table, {name: texts[name] for name in _DOCUMENTS})

    def _versions(self, name: str) -> list[dict[str, Any]]:
        return [row for row in self._present().versions if row["name"] == name]

    def _row(self, entry: Entry) -> dict[str, Any]:
        return next(row for row in self._versions(entry.name) if row["version"] == entry.version)

    def _last_version(self, name: str) -> int:
        return max((row["version"] for row in self._versions(name)), default=0)

    def _add(self, entry: Entry, version_row: dict[str, Any], rows: Fragment | None) -> None:
        row = {"name": entry.name, "version": entry.version, "id": entry.id, "active": False}
        listed = {name: version_row[name] for name in version_row if name not in _DOCUMENTS}
        self._present().versions.append(row | listed | {"kept": entry.rows_table})
        self._write_documents(entry, version_row)
        if rows is not None:
            self._write_rows(entry.rows_table, rows)
        if entry.active:
            self._set_active(entry)

    def _set_active(self, entry: Entry) -> None:
        versions = self._versions(entry.name)
        for row in versions:
            if row.get("active"):
                row["active"] = False
        self._row(entry).update(active=True, activation=max(row.get("activation", 0) for row in versions) + 1)

    def _remove(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            row = self._row(entry)
            row.clear()
            row.update(name=entry.name, version=entry.version)

    def _keep_rows(self, entry: Entry, rows: Fragment) -> None:
        self._row(entry)["kept"] = table = _new_name("rows")  # not by id, since two connections may migrate at once
        self._write_rows(table, rows)

    def _rewrite(self, entry: Entry, texts: Mapping[str, str]) -> None:
        self._write_documents(entry, texts)
        self._row(entry)["options"] = texts["options"]

    def _migrate_layout(self, old: int) -> None:
        self._present().format = old + 1
        # Format 1 kept no order of activation. Each version was active once trained, and the active one comes last.
        for row in self._live() if old == 1 else ():
            row["activation"] = self._last_version(row["name"]) + 1 if row["active"] else row["version"]

    def _erase_replaced(self) -> None:
        state = self._present()
        live = [row for row in state.versions if "algorithm" in row]
        damaged = [row["id"] for row in live if "documents" not in row]  # and so not migrated
        OldFolder(state.tables).erase(keep_rows=[row["id"] for row in live], keep_all=damaged)

    def _list_models(self) -> None:
        self.engine.frame_of(self.listing()).createOrReplaceTempView("sqlmine_models")

    def _name_function(self, name: str) -> None:
        """`sqlmine_predict_<name>(column => value, ...)`, where Spark can express it."""
        if function := spark_functions.function_for(name):
            try:
                self._run(bind("backends/spark/drop_function", name=function))
            except EngineError as error:
                if re.search("MISSING_CATALOG_ABILITY|UNSUPPORTED_FEATURE|does not support|only supported", str(error)):
                    return  # this catalog has no functions
                raise
            active = self._lookup(name, None)
            if active and (statement := spark_functions.named_function(function, self.load(active).scoring)):
                self._run(statement)

    def expanded(self, statement: str) -> str:
        lowered = statement.lower()
        if "sqlmine_models" in lowered:
            self._list_models()
        # Without a metastore, a function lasts only as long as the session that made it.
        for entry in self.entries() if "sqlmine_predict_" in lowered else ():
            function = f"sqlmine_predict_{entry.name}"
            if entry.active and function in lowered and not self.engine.session.catalog.functionExists(function):
                self._name_function(entry.name)
        found = calls.Statement(calls.with_reports(self, spark_functions.with_plain_quotes(statement)), self.engine)
        return spark_functions.with_scored_relations(found, lambda model: self.load(self.find(model)).scoring)
