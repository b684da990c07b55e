"""Named, numbered versions of models. A change and its SQL functions are published together."""

from __future__ import annotations

import json
import re
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.catalog.trained import FORMAT, Trained, check_format
from sqlmine.engines import Engine
from sqlmine.errors import ConflictError, SqlmineError, did_you_mean
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.steps import Step
from sqlmine.query.templates import Fragment, bind, render, select

_LONGEST_NAME = 100
_TRIES = 8
_MODELS = pa.schema(
    {
        "name": pa.string(),
        "version": pa.int32(),
        "active": pa.bool_(),
        "algorithm": pa.string(),
        "target": pa.string(),
        "features": pa.list_(pa.string()),
        "options": pa.string(),
        "rows": pa.int64(),
        "trained_at": pa.timestamp("us"),
    }
)


@dataclass(frozen=True)
class Entry:
    name: str
    version: int
    id: str  # random, so that an attached file's functions never run this file's model
    active: bool

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def rows_table(self) -> str:
        return f"sqlmine_rows_{self.id}"


def check_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or len(name) > _LONGEST_NAME:
        raise SqlmineError(f"A model's name is 1 to {_LONGEST_NAME} printable characters, not {name!r}.")
    if "@" in name:
        raise SqlmineError(f'A model\'s name cannot contain "@", which marks a version: "{name}".')


class Catalog(ABC):
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @abstractmethod
    def table(self, name: str) -> exp.Table:
        """Where the catalog keeps the table with this name."""

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def model_functions(self, entry: Entry, trained: Trained) -> list[Fragment]:
        """The statements that create one version's functions."""

    @abstractmethod
    def dropped_functions(self, entry: Entry) -> list[Fragment]: ...

    @abstractmethod
    def public_functions(self, entries: Sequence[Entry]) -> list[Fragment]:
        """The statements that make `sqlmine_predict` and its kin find these versions."""

    def upgrade(self) -> bool:
        """Rebuild every function from the stored parameters. Returns whether the storage format changed."""

        def rebuild() -> None:
            for entry in self.entries():
                self._run(*self.model_functions(entry, self.load(entry)))

        if self.exists():
            self._change("upgrade", rebuild)
        return False

    def entries(self) -> list[Entry]:
        if not self.exists():
            return []
        formats = self._fetch(select([q.own("format")], self.table("sqlmine_catalog")))
        check_format(formats[0]["format"] if formats else None, "This database's sqlmine catalog")
        entries = [Entry(**row) for row in self._fetch(bind("catalog/entries", versions=self._versions))]
        if not all(re.fullmatch("[0-9a-f]{12}", entry.id) for entry in entries):
            raise SqlmineError("This database's sqlmine catalog is damaged: a version has no valid id.")
        return entries

    def listing(self) -> pa.Table:
        if not self.entries():
            return _MODELS.empty_table()
        query = bind("catalog/listing", models=self.table("sqlmine_models"))
        return self.engine.fetch(render(query, self.engine.dialect)).cast(_MODELS)

    def find(self, reference: str) -> Entry:
        """The active version of "name", or the fixed one of "name@2"."""
        name, fixed, version = str(reference).partition("@")
        entries = self.entries()
        versions = [entry for entry in entries if entry.name == name]
        if not versions:
            hint = did_you_mean(name, (entry.name for entry in entries)) or " Train one first."
            raise SqlmineError(f'There is no model named "{name}".{hint}')
        for entry in versions:
            if str(entry.version) == version if fixed else entry.active:
                return entry
        numbers = ", ".join(str(entry.version) for entry in versions)
        raise SqlmineError(f'Model "{name}" has no version {version}. Its versions are {numbers}.')

    def load(self, entry: Entry) -> Trained:
        return Trained.from_json(self._stored(entry, "definition"), self.table(entry.rows_table))

    def steps(self, entry: Entry) -> list[Step]:
        return [Step.from_json(step) for step in self._stored(entry, "steps")]

    def check_free(self, name: str) -> None:
        if any(entry.name == name for entry in self.entries()):
            raise SqlmineError(f'Model "{name}" exists. Use CREATE OR REPLACE MODEL to add a version.')

    def publish(self, name: str, trained: Trained, steps: Sequence[Step], *, only_new: bool = False) -> Entry:
        """Add the model as the active version of `name`."""
        entry = Entry(name, 0, secrets.token_hex(6), active=True)
        stored = self._stored_form(entry, trained)
        row = _row(trained, steps)

        def add() -> None:
            nonlocal entry
            self._create()
            if only_new:
                self.check_free(name)
            latest = self._fetch(bind("catalog/latest", versions=self._versions, name=q.text(name)))
            entry = replace(entry, version=(latest[0]["version"] or 0) + 1)
            if trained.learnt.rows is not None:
                self._run(bind("catalog/keep_rows", kept=self.table(entry.rows_table), rows=trained.learnt.rows))
            identity = [q.text(name), q.integer(entry.version), q.text(entry.id)]
            self._run(bind("catalog/insert", versions=self._versions, row=[*identity, *row]))
            self._set_active(entry)
            self._run(*self.model_functions(entry, stored))

        self._change("store the model", add)
        return entry

    def activate(self, reference: str) -> None:
        self._change("activate a version", lambda: self._set_active(self.find(reference)))

    def drop(self, reference: str) -> None:
        def remove() -> None:
            found = self.find(reference)
            versions = [entry for entry in self.entries() if entry.name == found.name]
            dropped = [found] if "@" in reference else versions
            kept = [entry for entry in versions if entry not in dropped]
            if not kept:
                self._run(bind("catalog/delete", versions=self._versions, name=q.text(found.name)))
            else:
                self._run(bind("catalog/retire", versions=self._versions, id=q.text(found.id)))
                if found.active:
                    self._set_active(kept[-1])
            for entry in dropped:
                self._run(
                    *self.dropped_functions(entry),
                    bind("catalog/drop_rows", kept=self.table(entry.rows_table)),
                )

        self._change("drop a model", remove)

    def _stored_form(self, entry: Entry, trained: Trained) -> Trained:
        """The model as its own functions see it."""
        if trained.learnt.rows is None:
            return trained
        return replace(trained, learnt=replace(trained.learnt, rows=self.table(entry.rows_table)))

    def _change(self, action: str, change: Callable[[], None]) -> None:
        self.engine.check_writable(action)
        for tried in range(1, _TRIES + 1):
            try:
                with self.engine.transaction():
                    change()
                    self._run(*self.public_functions(self.entries()))
                return
            except ConflictError as error:
                if tried == _TRIES:
                    raise ConflictError(
                        f"Cannot {action}: another connection keeps changing the models. Nothing was changed."
                    ) from error
                time.sleep(0.02 * 2**tried * (0.5 + secrets.randbelow(100) / 100))

    def _create(self) -> None:
        if not self.exists():
            self._run(
                bind("catalog/create_format", catalog=self.table("sqlmine_catalog"), format=q.integer(FORMAT)),
                bind("catalog/create_versions", versions=self._versions),
                bind("catalog/create_models", models=self.table("sqlmine_models"), versions=self._versions),
            )

    def _set_active(self, entry: Entry) -> None:
        self._run(bind("catalog/activate", versions=self._versions, name=q.text(entry.name), id=q.text(entry.id)))

    def _stored(self, entry: Entry, column: str) -> Any:
        rows = self._fetch(select([q.own(column)], self._versions, q.eq(q.own("id"), q.text(entry.id))))
        if not rows or rows[0][column] is None:
            raise SqlmineError(f'Model "{entry.reference}" has been dropped.')
        return json.loads(rows[0][column])

    @property
    def _versions(self) -> exp.Table:
        return self.table("sqlmine_versions")

    def _fetch(self, query: Fragment) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.engine.fetch(render(query, self.engine.dialect)).to_pylist()
        return rows

    def _run(self, *statements: Fragment) -> None:
        for statement in statements:
            self.engine.execute(render(statement, self.engine.dialect))


def _row(trained: Trained, steps: Sequence[Step]) -> list[Expr]:
    """The columns of sqlmine_versions after name, version and id."""
    schema = trained.learnt.schema
    compact: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False}
    return [
        q.FALSE,
        q.text(trained.algorithm),
        q.text(schema.target.column),
        q.array(list(map(q.text, schema.columns))),
        q.text(json.dumps(trained.options, ensure_ascii=False)),
        q.integer(trained.rows),
        q.cast(q.text(datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")), "TIMESTAMP"),
        q.text(json.dumps(trained.to_json(), allow_nan=False, **compact)),
        q.text(json.dumps([step.to_json() for step in steps], **compact)),
    ]
