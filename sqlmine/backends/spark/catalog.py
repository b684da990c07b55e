"""The catalog as files in the folder of Spark's current database, so that it needs no metastore.

    sqlmine_catalog/states/00000007.json    the versions; the highest number is the present state, the rest are empty
    sqlmine_catalog/models/<id>/            definition.2.json, steps.2.json and, if the model has a table, rows/

Spark has no transactions. A change writes its model's files, and is published by one rename that fails if
another got there first. Files that no state names are what a kill left, and the next change deletes them.
A migration puts each new document beside the old one, which it deletes only after that rename.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.backends import calls
from sqlmine.backends.spark import functions as spark_functions
from sqlmine.backends.spark.connection import SparkEngine, translated_errors
from sqlmine.backends.spark.files import Folder
from sqlmine.errors import ConflictError, SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, render, select
from sqlmine.store.catalog import MODELS, Catalog, Entry
from sqlmine.store.migrations import FORMAT, checked_format

_DOCUMENTS = ("definition", "steps")


def _file(document: str, number: int = FORMAT) -> str:
    return f"{document}.json" if number == 1 else f"{document}.{number}.json"


def _entry(row: dict[str, Any]) -> Entry:
    return Entry(row["name"], row["version"], row["id"], row["active"])


def _last_number(states: Folder) -> int:
    return max((int(name[:8]) for name in states.names() if name[:8].isdecimal()), default=0)


class SparkCatalog(Catalog):
    engine: SparkEngine
    _draft: dict[str, Any] | None = None  # the next state, while a change is under way
    _last_seen = 0  # the state to try first, since listing them grows slower with every change

    @property
    def _folder(self) -> Folder:
        return Folder.of_database(self.engine.session) / "sqlmine_catalog"

    def _state(self) -> tuple[int, dict[str, Any]]:
        states = self._folder / "states"
        number = self._last_seen or _last_number(states)
        while number:
            try:
                state = json.loads(states.read(f"{number:08}.json") or "{}")
                checked_format(state.get("format"), "This database's sqlmine catalog")
            except (SqlmineError, ValueError):
                if (last := _last_number(states)) == number:  # or else a newer state's publisher has emptied it
                    raise
                number = last
                continue
            if states.read(f"{number + 1:08}.json") is None:
                self._last_seen = number
                return number, state
            number = _last_number(states)
        return 0, {"format": None, "versions": []}

    def _present(self) -> dict[str, Any]:
        return self._draft or self._state()[1]

    def stored_format(self) -> int | None:
        found: int | None = self._present()["format"]
        return found

    def _live(self) -> list[dict[str, Any]]:
        live = (row for row in self._present()["versions"] if "algorithm" in row)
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
        return exp.table_((self._folder / "models" / entry.id / "rows").uri, db="parquet", quoted=True)

    def _documents(self, entry: Entry, names: Sequence[str]) -> Mapping[str, str | None]:
        folder = self._folder / "models" / entry.id
        # Today's format comes last too, in case a migration deletes the old files meanwhile.
        for number in (*range(FORMAT, 0, -1), FORMAT):
            texts = {name: folder.read(_file(name, number)) for name in names}
            if None not in texts.values():
                return texts
        return {}

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        folder = self._folder
        number, state = self._state()
        self._draft = state = state | {"format": state["format"] or FORMAT}
        try:
            known = {entry.id for entry in self.entries()}
            yield
            live, models = {entry.id for entry in self.entries()}, folder / "models"
            # Counting is far quicker than listing, which is needed only if there is a stranger among them.
            found = known | live if models.count() == len(known | live) else set(models.names())
            # Whoever is writing any of these now will find the state taken, and write them again.
            unused = found - live
            draft = self._scratch()
            draft.write("state.json", json.dumps(state))
            if not draft.move("state.json", folder / "states", f"{number + 1:08}.json"):
                raise ConflictError("Another connection changed the models first.")
        finally:
            self._draft = None
        self._last_seen = number + 1
        for leftover in [*(models / name for name in unused), draft]:
            leftover.delete()
        self._empty_states([number] if number else [])
        self._list_models()
        for changed in {entry.name for entry in self.entries()} if name is None else {name}:
            self._name_function(changed)

    def _scratch(self) -> Folder:
        return self._folder / "models" / secrets.token_hex(6)

    def _empty_states(self, numbers: Sequence[int]) -> None:
        """The files stay, or a slow publisher could take a number again."""
        states = self._folder / "states"
        for number in numbers:
            states.write(f"{number:08}.json", "")

    def _versions(self, name: str) -> list[dict[str, Any]]:
        return [row for row in self._present()["versions"] if row["name"] == name]

    def _row(self, entry: Entry) -> dict[str, Any]:
        return next(row for row in self._versions(entry.name) if row["version"] == entry.version)

    def _last_version(self, name: str) -> int:
        return max((row["version"] for row in self._versions(name)), default=0)

    def _add(self, entry: Entry, version_row: dict[str, Any], rows: Fragment | None) -> None:
        folder = self._folder / "models" / entry.id
        for name in _DOCUMENTS:
            folder.write(_file(name), version_row[name])
        if rows is not None:
            self._write_rows(folder, rows)
        row = {"name": entry.name, "version": entry.version, "id": entry.id, "active": False}
        self._present()["versions"].append(
            row | {name: version_row[name] for name in version_row if name not in _DOCUMENTS}
        )
        if entry.active:
            self._set_active(entry)

    def _write_rows(self, folder: Folder, rows: Fragment) -> None:
        with translated_errors():
            kept = self.engine.session.sql(render(select([q.STAR], rows), self.engine.dialect))
            kept.write.parquet((folder / "rows").uri, mode="overwrite")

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
        # Readers may be using this folder, so whatever joins it is whole, and replaces nothing.
        scratch = self._scratch()
        self._write_rows(scratch, rows)
        scratch.move("rows", self._folder / "models" / entry.id, "rows")

    def _rewrite(self, entry: Entry, texts: Mapping[str, str]) -> None:
        scratch, folder = self._scratch(), self._folder / "models" / entry.id
        for name in _DOCUMENTS:
            scratch.write(_file(name), texts[name])
            scratch.move(_file(name), folder, _file(name))
        self._row(entry)["options"] = texts["options"]

    def _migrate_layout(self, old: int) -> None:
        self._present()["format"] = old + 1
        # Format 1 kept no order of activation. Each version was active once trained, and the active one comes last.
        for row in self._live() if old == 1 else ():
            row["activation"] = self._last_version(row["name"]) + 1 if row["active"] else row["version"]

    def _erase_replaced(self) -> None:
        for entry in self.entries():
            folder = self._folder / "models" / entry.id
            if (names := set(folder.names())) >= set(map(_file, _DOCUMENTS)):  # a damaged version was not migrated
                for old in names & {_file(name, number) for name in _DOCUMENTS for number in range(1, FORMAT)}:
                    (folder / old).delete()
        self._empty_states(range(1, self._state()[0]))

    def _list_models(self) -> None:
        self.engine.frame_of(self.listing()).createOrReplaceTempView("sqlmine_models")

    def _name_function(self, name: str) -> None:
        """`sqlmine_predict_<name>(column => value, ...)`, where Spark can express it."""
        if function := spark_functions.function_for(name):
            self._run(bind("backends/spark/drop_function", name=function))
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
