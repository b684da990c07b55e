"""The DuckDB connection, through what versions 1.5 and 2 have in common."""

from __future__ import annotations

import glob
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from inspect import Parameter, Signature
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp

from sqlmine.backends.duckdb.reads import paths_read, scans_table
from sqlmine.errors import EngineError, SqlmineError
from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import Engine, Expected, Source
from sqlmine.query.templates import bind, render
from sqlmine.sources.cells import literal
from sqlmine.sources.opening import open_local
from sqlmine.sources.reader import Reader, columns_of, translated_errors
from sqlmine.sources.tables import unknown_table

# The oldest format with typed macros; DuckDB 1.5 and 2 both open it.
STORAGE_VERSION = "v1.4.0"
_FACTS = {name: name for name in ("database_name", "type", "readonly", "path", "tags")} | {
    "transaction": "current_transaction_id()",
    "collation": "current_setting('default_collation')",
    "connections": "(FROM duckdb_connection_count())",
    "visible": "(SELECT LIST(name) FROM (SHOW TABLES))",
    "views": "(SELECT LIST(view_name) FROM duckdb_views() WHERE NOT internal)",
    # Only a table's definition shows a collation.
    "tables": "(SELECT LIST((table_name, sql ILIKE '%collate%')) FROM duckdb_tables())",
    "has_catalog": "database_name IN (SELECT database_name FROM duckdb_tables() "
    "WHERE schema_name = 'main' AND table_name = 'sqlmine_catalog')",
}
_SMALL_TABLE = 5_000


class DuckDBEngine(Reader, Engine):
    dialect = dialect_named("duckdb")
    prefers_grouping_sets = True
    prefers_plain_sums = True
    most_updated_rows = 25_000_000  # the old and the new values stay in memory

    def __init__(self, connection: duckdb.DuckDBPyConnection, *, owned: bool, read_only: bool = False) -> None:
        super().__init__(connection)
        self._owned, self._read_only = owned, read_only
        self._known: dict[str, Any] | None = None  # while `remembering`

    @classmethod
    def open(cls, database: object, read_only: bool) -> DuckDBEngine:
        if isinstance(database, duckdb.DuckDBPyConnection):
            return cls(database, owned=False, read_only=read_only)
        if database is not None and not isinstance(database, str | os.PathLike):
            raise SqlmineError(
                f"connect() takes a file, a URL, a DuckDB connection or a SparkSession, not {type(database).__name__}."
            )
        path = os.path.expanduser(database or ":memory:")  # noqa: PTH111 (Path would rewrite "md:" and URLs)
        with translated_errors():
            if not read_only and ":" not in os.path.splitdrive(path)[1] and not os.path.exists(path):  # noqa: PTH110
                # Made apart from the connection, whose settings must match any other in this process.
                _attach_with_typed_macros(path)
            connection = duckdb.connect(path, read_only=read_only and not path.startswith(":memory:"))
            connection.execute("SET enable_progress_bar = false")
        return cls(connection, owned=True, read_only=read_only)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        before, self._known = self._known, {}
        try:
            yield
        finally:
            self._known = None if before is None else {}

    def forget(self) -> None:
        if self._known:
            self._known.clear()

    def fact(self, name: str, *, afresh: bool = False) -> Any:
        """One of `_FACTS`. While `remembering`, one query asks for them all."""
        if self._known is None or afresh:
            return self._ask([name])[name]
        self._known = self._known or self._ask(list(_FACTS))
        return self._known[name]

    def _ask(self, names: list[str]) -> dict[str, Any]:
        query = bind("backends/duckdb/facts", facts=[exp.Var(this=_FACTS[name]) for name in names])
        return dict(zip(names, self.records(render(query, self.dialect))[0], strict=True))

    @contextmanager
    def open_local(self, source: object, expected: Expected) -> Iterator[Source]:
        with open_local(self, source, expected) as local:
            # Files and frames have no collation of their own.
            plain = not isinstance(source, duckdb.DuckDBPyRelation) and not self.fact("collation")
            yield replace(local, columns=tuple(replace(column, bytewise=plain) for column in local.columns))

    def open_table(self, name: str, visible: set[str]) -> Source:
        table = self.table_named(name, visible)
        # Checked first, because a failed statement would abort the caller's transaction.
        if not table.db and table.name.lower() not in {known.lower() for known in visible}:
            raise unknown_table(name, visible)
        described = self.records(f"DESCRIBE {table.sql('duckdb')}")
        columns = columns_of(described)
        keys = frozenset(column for column, _, _, key, *_ in described if key in ("PRI", "UNI"))
        stored = [collated for own, collated in self.fact("tables") or () if own.lower() == table.name.lower()]
        may_be_view = table.name.lower() in map(str.lower, self.fact("views") or ())
        if stored and not any(stored) and not may_be_view and not self.fact("collation"):
            columns = tuple(replace(column, bytewise=True) for column in columns)
        return Source(table, f'Table "{name}"', columns, keys, rescannable=bool(stored), given=name)

    def interrupt(self) -> None:
        with suppress(duckdb.Error):
            self.connection.interrupt()

    def has_other_writers(self) -> bool:
        """A file's lock keeps other processes out, so only this one's connections count."""
        return bool(self.fact("connections") > 1)

    def visible_tables(self) -> set[str]:
        return set(self.fact("visible") or ())

    def create_temporary(self, name: str, query: str, *, view: bool) -> tuple[str, int | None]:
        statement = f"CREATE OR REPLACE TEMP {'VIEW' if view else 'TABLE'} {name} AS\n{query}"
        counts = self.records(statement)
        return statement, counts[0][0] if counts and not view else None

    def drop_temporary(self, name: str, *, view: bool) -> None:
        self.execute(f"DROP {'VIEW' if view else 'TABLE'} IF EXISTS temp.main.{name}")

    def store(self, table: str, query: str, *, replace: bool) -> None:
        self.execute(f"CREATE {'OR REPLACE ' if replace else ''}TABLE {table} AS\n{query}")

    def table_exists(self, table: exp.Table) -> bool:
        if not table.db:  # no statement fails, so the caller's transaction is safe
            return table.name.lower() in map(str.lower, self.visible_tables())
        try:
            self.execute(f"DESCRIBE {table.sql('duckdb')}")
        except EngineError:
            return False
        return True

    def reads_table(self, source: Source, table: exp.Table) -> bool:
        return scans_table(self, source, table)

    def files_read(self, source: Source) -> Iterator[str]:
        yield from source.files
        for path in () if source.files else paths_read(self, source):
            # In a query, data[1].csv is a glob even if there is a file of that name.
            matches = glob.glob(os.path.expanduser(path), recursive=True) if "." in path else []  # noqa: PTH111, PTH207
            yield from filter(os.path.isfile, [os.path.expanduser(path), *matches])  # noqa: PTH111

    def in_transaction(self) -> bool:
        # txid_current() is an internal error where the current database is not DuckDB's own.
        first = self.fact("transaction")
        known = {} if self._known is None else self._known
        if "next_transaction" not in known:
            known["next_transaction"] = self.fact("transaction", afresh=True)
        return bool(first == known["next_transaction"])

    def check_can_store_models(self, action: str) -> None:
        if (kind := self.fact("type")) not in ("duckdb", "motherduck"):
            name = self.fact("database_name")
            raise SqlmineError(
                f'Cannot {action}: models are stored in a DuckDB database, and "{name}" is a {kind} catalog. '
                f"USE a DuckDB database, and name the source in full, as in {name}.customers."
            )
        super().check_can_store_models(action)

    def read_only(self) -> bool:
        return self._read_only or bool(self.fact("readonly"))

    def has_typed_macros(self) -> bool:
        version = re.findall(r"\d+", self.fact("tags").get("storage_version", STORAGE_VERSION))
        return self.fact("path") is None or (int(version[0]), int(version[1])) >= (1, 4)

    def has_macro(self, name: str) -> bool:
        """Asks by a call that may fail, so not for use in a transaction. Listing the functions takes far longer."""
        database = self.dialect.identifier(self.fact("database_name"))
        try:
            self.execute(f"SELECT {database}.main.{name}()")
        except EngineError as error:
            return f"{name}()" in str(error) and isinstance(error.__cause__, duckdb.BinderException)
        return True

    def upgrade_storage(self) -> None:
        """Move the file to the storage format that has typed macros."""
        if not self._owned:
            raise SqlmineError("Upgrading reopens the file, so pass its path to connect(), not a connection.")
        path = self.fact("path")
        self.connection.close()
        with translated_errors():
            try:
                _attach_with_typed_macros(path)
            finally:
                self.connection = duckdb.connect(path)

    @contextmanager
    def python_function(self, name: str, function: Callable[..., pa.Array], arity: int) -> Iterator[str]:
        # DuckDB reads the number of arguments from the signature.
        def called(*columns: pa.ChunkedArray) -> pa.Array:
            return function(*columns)

        arguments = [Parameter(f"column_{at}", Parameter.POSITIONAL_ONLY) for at in range(arity)]
        called.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
        options: dict[str, Any] = {"parameters": ["DOUBLE"] * arity, "return_type": "DOUBLE", "type": "arrow"}
        options["side_effects"] = True
        with translated_errors():
            try:
                self.connection.create_function(name, called, **options)
            except duckdb.CatalogException:  # another connection to this database is training too
                name = f"{name}_{secrets.token_hex(4)}"
                self.connection.create_function(name, called, **options)
        try:
            yield name
        finally:
            with suppress(duckdb.Error):
                self.connection.remove_function(name)

    def tuned_for(self, rows: int) -> AbstractContextManager[None]:
        return self.setting("perfect_ht_threshold", "17") if rows > _SMALL_TABLE else nullcontext()

    @contextmanager
    def setting(self, name: str, value: str) -> Iterator[None]:
        """For this connection only, and not at all if the configuration is locked."""
        query = f"SELECT CAST(current_setting('{name}') AS VARCHAR), current_setting('lock_configuration')"
        ((before, locked),) = self.records(query)
        if locked:
            yield
            return
        try:
            self.execute(f"SET SESSION {name} = '{value}'")
            yield
        finally:
            with suppress(EngineError):
                # Only setting it back would hide a later SET GLOBAL from this connection.
                self.execute(f"RESET SESSION {name}")
                if self.records(query)[0][0] != before:
                    self.execute(f"SET SESSION {name} = '{before}'")

    def close(self) -> None:
        if self._owned:
            self.connection.close()


def _attach_with_typed_macros(path: str) -> None:
    with duckdb.connect() as helper:
        helper.execute(f"ATTACH {literal(path)} AS stored (STORAGE_VERSION '{STORAGE_VERSION}')")
        # Only a write makes the new version last.
        helper.execute("BEGIN; CREATE TABLE stored.sqlmine_touch (x INT); COMMIT")
        helper.execute("DROP TABLE stored.sqlmine_touch; CHECKPOINT stored")
