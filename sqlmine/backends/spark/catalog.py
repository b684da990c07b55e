"""The catalog as files in the folder of Spark's current database, so that it needs no metastore.

    sqlmine_catalog/states/00000007.json    the versions; the highest number is the present state
    sqlmine_catalog/models/<id>/            definition.json, steps.json and, for k-NN, rows/

Spark has no transactions. A change writes its model's files, and is published by one rename that fails if
another got there first. Files that no state names are what a kill left, and the next change deletes them.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.backends import calls
from sqlmine.backends.spark import functions as spark_functions
from sqlmine.backends.spark.connection import SparkEngine, translated_errors
from sqlmine.backends.spark.files import Folder
from sqlmine.errors import ConflictError
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, render, select
from sqlmine.store.catalog import MODELS, Catalog, Entry
from sqlmine.store.trained import FORMAT, check_format

_DOCUMENTS = ("definition", "steps")


class SparkCatalog(Catalog):
    engine: SparkEngine
    _draft: list[dict[str, Any]] | None = None  # the versions, while a change is under way

    @property
    def _folder(self) -> Folder:
        return Folder.of_database(self.engine.session) / "sqlmine_catalog"

    def _state(self) -> tuple[int, list[dict[str, Any]]]:
        states = self._folder / "states"
        number = max((int(name[:8]) for name in states.names() if name[:8].isdecimal()), default=0)
        if not number:
            return 0, []
        state = json.loads(states.read(f"{number:08}.json") or "{}")
        check_format(state.get("format"), "This database's sqlmine catalog")
        return number, state["versions"]

    def _live(self) -> list[dict[str, Any]]:
        versions = self._state()[1] if self._draft is None else self._draft
        return sorted((row for row in versions if "algorithm" in row), key=lambda row: (row["name"], row["version"]))

    def entries(self) -> list[Entry]:
        return [Entry(row["name"], row["version"], row["id"], row["active"]) for row in self._live()]

    def listing(self) -> pa.Table:
        rows = [row | {"trained_at": datetime.fromisoformat(row["trained_at"])} for row in self._live()]
        return pa.Table.from_pylist(rows, MODELS)

    def kept_rows(self, entry: Entry) -> exp.Table:
        return exp.table_((self._folder / "models" / entry.id / "rows").uri, db="parquet", quoted=True)

    def _document(self, entry: Entry, name: str) -> str | None:
        return (self._folder / "models" / entry.id).read(f"{name}.json")

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        folder = self._folder
        number, self._draft = self._state()
        try:
            yield
            # Whoever is writing any of these now will find the state taken, and write them again.
            unused = set((folder / "models").names()) - {entry.id for entry in self.entries()}
            state = json.dumps({"format": FORMAT, "versions": self._draft})
            draft = folder / "models" / secrets.token_hex(6)
            draft.write("state.json", state)
            if not draft.move("state.json", folder / "states", f"{number + 1:08}.json"):
                raise ConflictError("Another connection changed the models first.")
        finally:
            self._draft = None
        for leftover in [*(folder / "models" / name for name in unused), draft]:
            leftover.delete()
        self._list_models()
        for changed in {entry.name for entry in self.entries()} if name is None else {name}:
            self._name_function(changed)

    def _versions(self, name: str) -> list[dict[str, Any]]:
        return [row for row in self._draft or [] if row["name"] == name]

    def _last_version(self, name: str) -> int:
        return max((row["version"] for row in self._versions(name)), default=0)

    def _add(self, entry: Entry, record: dict[str, Any], rows: Fragment | None) -> None:
        assert self._draft is not None
        folder = self._folder / "models" / entry.id
        for name in _DOCUMENTS:
            folder.write(f"{name}.json", record[name])
        if rows is not None:
            with translated_errors():
                kept = self.engine.session.sql(render(select([q.STAR], rows), self.engine.dialect))
                kept.write.parquet((folder / "rows").uri, mode="overwrite")
        self._draft.append(vars(entry) | {name: value for name, value in record.items() if name not in _DOCUMENTS})

    def _set_active(self, entry: Entry) -> None:
        for row in self._versions(entry.name):
            row["active"] = row.get("id") == entry.id

    def _remove(self, entries: Sequence[Entry], *, keep_numbers: bool) -> None:
        assert self._draft is not None
        name, numbers = entries[0].name, {entry.version for entry in entries}
        self._draft[:] = [
            {"name": name, "version": row["version"]} if row["name"] == name and row["version"] in numbers else row
            for row in self._draft
            if keep_numbers or row["name"] != name
        ]

    def _list_models(self) -> None:
        self.engine.frame_of(self.listing()).createOrReplaceTempView("sqlmine_models")

    def _name_function(self, name: str) -> None:
        """`sqlmine_predict_<name>(column => value, ...)`, where Spark can express it."""
        if function := spark_functions.function_for(name):
            self._run(bind("spark/drop_function", name=function))
            active = [entry for entry in self.entries() if entry.name == name and entry.active]
            if active and (statement := spark_functions.named_function(function, self.load(active[0]).scoring)):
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
