"""Named, numbered versions of models. A change is published whole or not at all."""

from __future__ import annotations

import json
import logging
import re
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.errors import ConflictError, EngineError, SqlmineError, did_you_mean
from sqlmine.query import nodes as q
from sqlmine.query.engine import Engine
from sqlmine.query.steps import Step, plain_types
from sqlmine.query.templates import Fragment, render
from sqlmine.store.documents import Documents, step_from_json, step_to_json
from sqlmine.store.migrations import FORMAT, migrated
from sqlmine.store.mistakes import reworded
from sqlmine.store.record import ModelRecord

log = logging.getLogger("sqlmine")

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


class DamagedError(SqlmineError):
    """A version's stored documents cannot be read."""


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
    def stored_format(self) -> int | None:
        """None if there is no catalog yet. Refuses a catalog in a newer format."""

    @abstractmethod
    def entries(self) -> list[Entry]:
        """By name and version. Refuses a catalog in a newer format."""

    @abstractmethod
    def listing(self) -> pa.Table: ...

    @abstractmethod
    def kept_rows(self, entry: Entry) -> exp.Table:
        """Where a version's training rows are, if it keeps them."""

    @abstractmethod
    def _documents(self, entry: Entry, names: Sequence[str]) -> Mapping[str, str | None]:
        """The JSON text of a version's "definition" or "steps", read at one moment."""

    @abstractmethod
    def _lookup(self, name: str, version: int | None) -> Entry | None:
        """This version, or else the active one."""

    @abstractmethod
    def _last_active(self, name: str) -> Entry | None:
        """Of the versions that remain, the one that was active most recently. Never a candidate."""

    @abstractmethod
    def _changing(self, name: str | None) -> AbstractContextManager[None]:
        """Publishes the changes made inside it to this model, or to all, with the public functions."""

    @abstractmethod
    def _last_version(self, name: str) -> int: ...

    @abstractmethod
    def _add(self, entry: Entry, version_row: dict[str, Any], rows: Fragment | None) -> None:
        """Active if `entry` is. `version_row` has the listing's columns from `algorithm` on, and the documents."""

    @abstractmethod
    def _set_active(self, entry: Entry) -> None: ...

    @abstractmethod
    def _remove(self, entries: Sequence[Entry]) -> None:
        """Their numbers stay taken, so that a view on "name@1" never runs another model."""

    @abstractmethod
    def _keep_rows(self, entry: Entry, rows: Fragment) -> None:
        """Make the version's own table."""

    @abstractmethod
    def _migrate_layout(self, old: int) -> None:
        """Bring the catalog's own tables or files from this format to the next."""

    @abstractmethod
    def _rewrite(self, entry: Entry, texts: Mapping[str, str]) -> None:
        """Replace a version's "options", "definition" and "steps"."""

    @abstractmethod
    def _erase_replaced(self) -> None:
        """After a migration is published, clear what it replaced from storage, where that is cheap."""

    def _create_functions(self, entry: Entry, record: ModelRecord) -> None:  # noqa: B027
        """A version's own functions, on an engine that has them."""

    def query(self, statement: str) -> pa.Table:
        """The result of the user's statement, which may call models."""
        try:
            return self.engine.fetch(self.expanded(statement))
        except EngineError as error:
            if unknown := re.search("no model named ([^@\n]+)$", str(error)):
                with suppress(EngineError):  # the error may have aborted the user's transaction
                    if any(entry.name == unknown[1] for entry in self.entries()):
                        self.find(unknown[1])  # says that it has only candidates
            if message := reworded(statement, str(error)):
                raise EngineError(message) from error
            raise

    def expanded(self, statement: str) -> str:
        """The user's statement, with the calls that this engine cannot run by itself written out."""
        return statement

    def upgrade(self) -> bool:
        """Migrate an older catalog, and rebuild every function. Returns whether the engine's file format changed."""

        def rebuild() -> None:
            for entry in self.entries():
                self._create_functions(entry, self.load(entry))

        if not self._migrate("upgrade") and self.entries():
            self._change("upgrade", None, rebuild)
            self._erase_replaced()  # a kill may have come between a migration and this
        return False

    def _migrate(self, action: str) -> bool:
        """Bring an older catalog to today's format, as one change. Returns whether it was older."""

        def migrate() -> None:
            # Asked again, since another connection may have been first.
            if (found := self.stored_format() or FORMAT) == FORMAT:
                return
            for old in range(found, FORMAT):
                self._migrate_layout(old)
            for entry in self.entries():
                try:
                    self._migrate_version(entry)
                except DamagedError as error:  # refusing would leave no way to drop it
                    log.warning(f"{error} It was not migrated. Drop it.")

        if self.stored_format() in (None, FORMAT):
            return False
        self.engine.check_can_store_models(action)
        self._retried(action, None, migrate)
        self._erase_replaced()
        return True

    def _migrate_version(self, entry: Entry) -> None:
        documents = self._read(entry, "definition", "steps")
        if documents.moved_rows is not None:
            self._keep_rows(entry, _inline(documents.moved_rows))
        self._rewrite(entry, _texts(documents))
        self._create_functions(entry, ModelRecord.from_json(documents.definition, self.kept_rows(entry)))

    def find(self, reference: str) -> Entry:
        """The active version of "name", or the fixed one of "name@2"."""
        name, fixed, version = str(reference).partition("@")
        valid = name.isprintable() and (not fixed or re.fullmatch("[1-9][0-9]{0,8}", version))
        if valid and (found := self._lookup(name, int(version) if fixed else None)):
            return found
        numbers = ", ".join(str(entry.version) for entry in self.versions(name))
        if fixed:
            raise SqlmineError(f'Model "{name}" has no version {version}. Its versions are {numbers}.')
        raise SqlmineError(f'Model "{name}" has no active version. Promote or activate one of its versions: {numbers}.')

    def versions(self, name: str) -> list[Entry]:
        """At least one, the oldest first."""
        entries = self.entries()
        if own := [entry for entry in entries if entry.name == name]:
            return own
        hint = did_you_mean(name, (entry.name for entry in entries)) or " Train one first."
        raise SqlmineError(f'There is no model named "{name}".{hint}')

    def load(self, entry: Entry) -> ModelRecord:
        documents = self._read(entry, "definition")
        rows = self.kept_rows(entry) if documents.moved_rows is None else _inline(documents.moved_rows)
        return ModelRecord.from_json(documents.definition, rows)

    def steps(self, entry: Entry) -> list[Step]:
        return [step_from_json(step) for step in self._read(entry, "definition", "steps").steps]

    def _read(self, entry: Entry, *names: str) -> Documents:
        """In today's format, whichever they are stored in."""
        texts, parsed = self._documents(entry, names), {}
        for name in names:
            if (text := texts.get(name)) is None:
                raise SqlmineError(f'Model "{entry.reference}" has been dropped.')
            try:
                parsed[name] = json.loads(text)
            except ValueError:
                raise DamagedError(f'Model "{entry.reference}" is damaged: its {name} cannot be read.') from None
        try:
            return migrated(Documents(parsed["definition"], parsed.get("steps", [])))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise DamagedError(f'Model "{entry.reference}" is damaged: a part of it is missing.') from error

    def check_free(self, name: str) -> None:
        if any(entry.name == name for entry in self.entries()):
            raise SqlmineError(f'Model "{name}" exists. Use CREATE OR REPLACE MODEL to add a version.')

    def publish(
        self, name: str, record: ModelRecord, steps: Sequence[Step], *, only_new: bool = False, activate: bool = True
    ) -> tuple[Entry, ModelRecord]:
        """Add the model as a version of `name`. Gives it as it is stored."""
        entry = Entry(name, 0, secrets.token_hex(6), active=bool(activate))
        stored, version_row = record.with_rows(self.kept_rows(entry)), _version_row(record, steps)

        def add() -> None:
            nonlocal entry
            if only_new:
                self.check_free(name)
            entry = replace(entry, version=self._last_version(name) + 1)
            self._add(entry, version_row, record.fitted.rows)
            self._create_functions(entry, stored)

        self._change("store the model", name, add)
        return entry, stored

    def activate(self, reference: str) -> None:
        self._change("activate a version", self.find(reference).name, lambda: self._set_active(self.find(reference)))

    def replace_active(self, old: Entry | None, new: Entry) -> None:
        """Activate `new`, but only if `old` is still the active version."""

        def swap() -> None:
            now = self._lookup(new.name, None)
            if now != old and (now is None or now.id != new.id):
                raise SqlmineError(
                    f'Another connection changed the active version of "{new.name}" meanwhile, '
                    f"so {new.reference} was not promoted. Promote again."
                )
            self._set_active(self.find(new.reference))

        self._change("promote a version", new.name, swap)

    def drop(self, reference: str) -> None:
        def named() -> list[Entry]:
            return [self.find(reference)] if "@" in str(reference) else self.versions(reference)

        def remove() -> None:
            self._remove(found := named())
            if any(entry.active for entry in found) and (previous := self._last_active(found[0].name)):
                self._set_active(previous)

        self._change("drop a model", named()[0].name, remove)

    def _change(self, action: str, name: str | None, change: Callable[[], None]) -> None:
        self.engine.check_can_store_models(action)
        self._migrate(action)
        self._retried(action, name, change)

    def _retried(self, action: str, name: str | None, change: Callable[[], None]) -> None:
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


def _inline(rows: pa.Table) -> q.Expr:
    """Stands for a table that the catalog has yet to make."""
    values = q.rows(plain_types(rows), list(zip(*rows.to_pydict().values(), strict=True)))
    return q.raw_sql(lambda _, query: f"({query}) AS unstored", values)


def _texts(documents: Documents) -> dict[str, str]:
    compact: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False}
    return {
        "options": json.dumps(documents.definition["options"], ensure_ascii=False),
        "definition": json.dumps(documents.definition, allow_nan=False, **compact),
        "steps": json.dumps(documents.steps, **compact),
    }


def _version_row(record: ModelRecord, steps: Sequence[Step]) -> dict[str, Any]:
    schema = record.fitted.schema
    return {
        "algorithm": record.algorithm,
        "target": schema.target.column,
        "features": schema.columns,
        "rows": record.rows,
        "trained_at": datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S"),
        **_texts(Documents(record.to_json(), [step_to_json(step) for step in steps])),
    }
