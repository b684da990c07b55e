"""Named, numbered versions of models. A change is published whole or not at all."""

from __future__ import annotations

import json
import re
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.backends.mistakes import reworded
from sqlmine.errors import ConflictError, EngineError, SqlmineError, did_you_mean
from sqlmine.query.engine import Engine
from sqlmine.query.steps import Step
from sqlmine.query.templates import Fragment, render
from sqlmine.store.trained import Trained

_LONGEST_NAME = 100
_TRIES = 8
MODELS = pa.schema(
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

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{12}", self.id):
            raise SqlmineError("This database's sqlmine catalog is damaged: a version has no valid id.")

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def rows_table(self) -> str:
        return f"sqlmine_rows_{self.id}"

    def function(self, call: str = "") -> str:
        """The name of one of this version's own functions."""
        return f"sqlmine_a_{self.id}_{call}".removesuffix("_")


def check_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable() or len(name) > _LONGEST_NAME:
        raise SqlmineError(f"A model's name is 1 to {_LONGEST_NAME} printable characters, not {name!r}.")
    if "@" in name:
        raise SqlmineError(f'A model\'s name cannot contain "@", which marks a version: "{name}".')


class Catalog(ABC):
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @abstractmethod
    def entries(self) -> list[Entry]:
        """By name and version. Refuses a catalog in a newer format."""

    @abstractmethod
    def listing(self) -> pa.Table: ...

    @abstractmethod
    def kept_rows(self, entry: Entry) -> exp.Table:
        """Where a version's training rows are, if it keeps them."""

    @abstractmethod
    def _document(self, entry: Entry, name: str) -> str | None:
        """The JSON text of a version's "definition" or "steps"."""

    @abstractmethod
    def _changing(self, name: str | None) -> AbstractContextManager[None]:
        """Publishes the changes made inside it to this model, or to all, with the public functions."""

    @abstractmethod
    def _last_version(self, name: str) -> int: ...

    @abstractmethod
    def _add(self, entry: Entry, record: dict[str, Any], rows: Fragment | None) -> None:
        """`record` has the listing's columns from `algorithm` on, then `definition` and `steps`."""

    @abstractmethod
    def _set_active(self, entry: Entry) -> None: ...

    @abstractmethod
    def _remove(self, entries: Sequence[Entry], *, keep_numbers: bool) -> None: ...

    def _create_functions(self, entry: Entry, trained: Trained) -> None:  # noqa: B027
        """A version's own functions, on an engine that has them."""

    def query(self, statement: str) -> pa.Table:
        """The result of the user's statement, which may call models."""
        try:
            return self.engine.fetch(self.expanded(statement))
        except EngineError as error:
            if message := reworded(statement, str(error)):
                raise EngineError(message) from error
            raise

    def expanded(self, statement: str) -> str:
        """The user's statement, with the calls that this engine cannot run by itself written out."""
        return statement

    def upgrade(self) -> bool:
        """Rebuild every function from the stored parameters. Returns whether the storage format changed."""

        def rebuild() -> None:
            for entry in self.entries():
                self._create_functions(entry, self.load(entry))

        if self.entries():
            self._change("upgrade", None, rebuild)
        return False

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
        return Trained.from_json(self._stored(entry, "definition"), self.kept_rows(entry))

    def steps(self, entry: Entry) -> list[Step]:
        return [Step.from_json(step) for step in self._stored(entry, "steps")]

    def _stored(self, entry: Entry, name: str) -> Any:
        if (document := self._document(entry, name)) is None:
            raise SqlmineError(f'Model "{entry.reference}" has been dropped.')
        try:
            return json.loads(document)
        except ValueError:
            raise SqlmineError(f'Model "{entry.reference}" is damaged: its {name} cannot be read.') from None

    def check_free(self, name: str) -> None:
        if any(entry.name == name for entry in self.entries()):
            raise SqlmineError(f'Model "{name}" exists. Use CREATE OR REPLACE MODEL to add a version.')

    def publish(
        self, name: str, trained: Trained, steps: Sequence[Step], *, only_new: bool = False
    ) -> tuple[Entry, Trained]:
        """Add the model as the active version of `name`. Gives it as it is stored."""
        entry = Entry(name, 0, secrets.token_hex(6), active=True)
        stored, record = trained.with_rows(self.kept_rows(entry)), _record(trained, steps)

        def add() -> None:
            nonlocal entry
            if only_new:
                self.check_free(name)
            entry = replace(entry, version=self._last_version(name) + 1)
            self._add(entry, record, trained.learnt.rows)
            self._set_active(entry)
            self._create_functions(entry, stored)

        self._change("store the model", name, add)
        return entry, stored

    def activate(self, reference: str) -> None:
        self._change("activate a version", self.find(reference).name, lambda: self._set_active(self.find(reference)))

    def drop(self, reference: str) -> None:
        def remove() -> None:
            found = self.find(reference)
            versions = [entry for entry in self.entries() if entry.name == found.name]
            dropped = [found] if "@" in reference else versions
            kept = [entry for entry in versions if entry not in dropped]
            self._remove(dropped, keep_numbers=bool(kept))
            if kept and found.active:
                self._set_active(kept[-1])

        self._change("drop a model", self.find(reference).name, remove)

    def _change(self, action: str, name: str | None, change: Callable[[], None]) -> None:
        self.engine.check_can_store_models(action)
        for tried in range(1, _TRIES + 1):
            try:
                with self._changing(name):
                    change()
                return
            except ConflictError as error:
                if tried == _TRIES:
                    raise ConflictError(
                        f"Cannot {action}: another connection keeps changing the models. Nothing was changed."
                    ) from error
                time.sleep(0.02 * 2**tried * (0.5 + secrets.randbelow(100) / 100))

    def _fetch(self, query: Fragment) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.engine.fetch(render(query, self.engine.dialect)).to_pylist()
        return rows

    def _run(self, *statements: Fragment) -> None:
        for statement in statements:
            self.engine.execute(render(statement, self.engine.dialect))


def _record(trained: Trained, steps: Sequence[Step]) -> dict[str, Any]:
    schema = trained.learnt.schema
    compact: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False}
    return {
        "algorithm": trained.algorithm,
        "target": schema.target.column,
        "features": schema.columns,
        "options": json.dumps(trained.options, ensure_ascii=False),
        "rows": trained.rows,
        "trained_at": datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S"),
        "definition": json.dumps(trained.to_json(), allow_nan=False, **compact),
        "steps": json.dumps([step.to_json() for step in steps], **compact),
    }
