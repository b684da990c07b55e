"""The PostgreSQL connection, through psycopg 3."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from sqlglot import exp

from sqlmine.backends.postgres import types as postgres_types
from sqlmine.errors import ConflictError, EngineError, SqlmineError, own_message
from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import BATCH_ROWS, Column, Engine, Source
from sqlmine.query.kinds import Kind
from sqlmine.sources.files import Expected
from sqlmine.sources.tables import as_uploaded, is_local, is_query, local_rows, subquery, unknown_table

# JIT makes a deep CASE eight times slower.
_SETTINGS = "SET jit = off; SET work_mem = '128MB'; SET DateStyle = ISO; SET extra_float_digits = 1"
_VISIBLE = """
    SELECT relname FROM pg_class
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(oid)
      AND relnamespace <> 'pg_catalog'::regnamespace"""
_KEYS = """
    SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
    WHERE indrelid = to_regclass(%s) AND (indisprimary OR (indisunique AND indnkeyatts = 1))"""
_ABANDONED = """
    SELECT oid::regclass::text, relkind = 'v' FROM pg_class
    WHERE relnamespace = to_regnamespace(quote_ident(current_schema())) AND relkind IN ('r', 'v')
      AND pg_has_role(relowner, 'USAGE')
      AND substring(relname FROM '^sqlmine_.*_work([0-9]{1,9})$')::int
        <> ALL (SELECT pid FROM pg_stat_get_activity(NULL))
      AND relname ~ '^sqlmine_.*_work[0-9]{1,9}$'"""


class PostgresEngine(Engine):
    dialect = dialect_named("postgres")

    def __init__(self, url: str, read_only: bool) -> None:
        super().__init__()
        try:
            settings = conninfo_to_dict(url)
        except psycopg.Error:
            # The driver's message would quote the URL, and its password.
            raise SqlmineError("The PostgreSQL URL cannot be read. Percent-encode special characters in it.") from None
        if "@" in str(settings.get("host", "")).lstrip("@") or "@" in str(settings.get("dbname", "")):
            raise SqlmineError("The PostgreSQL URL has an @ or a / in its user or password. Percent-encode it.")
        try:
            self.connection = psycopg.connect(url, autocommit=True, client_encoding="utf8", prepare_threshold=None)
        except psycopg.Error as error:
            reason = " ".join(str(error).split("\n")[0].split())
            if password := settings.get("password"):
                reason = reason.replace(str(password), "***")
            raise EngineError(f"Cannot connect to PostgreSQL: {reason}") from None
        postgres_types.register_loaders(self.connection)
        self.execute(_SETTINGS + "; SET default_transaction_read_only = on" * read_only)
        # A role without temporary tables works in its own schema, under names that tell whose they are.
        self._temporary = self.records("SELECT has_database_privilege(current_database(), 'TEMP')")[0][0]
        self.work_suffix = "" if self._temporary else f"_work{self.connection.info.backend_pid}"

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            message = error.diag.message_primary or str(error).split("\n")[0]
            if self.connection.closed:
                raise EngineError(
                    f"The connection to PostgreSQL was lost ({message}). Unfinished work was undone."
                ) from None
            conflict = isinstance(error, psycopg.errors.DeadlockDetected | psycopg.errors.SerializationFailure)
            raise (ConflictError if conflict else EngineError)(
                own_message(message.removesuffix('"')) or message
            ) from error

    def execute(self, sql: str) -> None:
        with self._translated():
            self.connection.execute(sql)

    def records(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._translated():
            return self.connection.execute(sql, parameters or None).fetchall()

    def fetch(self, sql: str) -> pa.Table:
        with self._translated():
            cursor = self.connection.execute(sql)
            while cursor.nextset():
                pass
            return postgres_types.arrow(cursor.description, cursor.fetchall()) if cursor.description else pa.table({})

    @contextmanager
    def stream(self, sql: str) -> Iterator[pa.RecordBatchReader]:
        with self._translated(), self.connection.transaction(), self.connection.cursor("sqlmine_stream") as cursor:
            described = cursor.execute(sql).description or []
            with postgres_types.arrow_reader(described, iter(lambda: cursor.fetchmany(BATCH_ROWS), [])) as reader:
                yield reader

    def fetches_as_text(self, column: Column) -> bool:
        return column.kind == Kind.OTHER and column.type not in postgres_types.FETCHED_AS_THEY_ARE

    def describe(self, relation: exp.Expr) -> tuple[Column, ...]:
        with self._translated():
            described = self.connection.execute(f"SELECT * FROM {relation.sql('postgres')} LIMIT 0").description or []
        types = self.records(
            "SELECT oid::int, typname, typcategory FROM pg_type WHERE oid = ANY(%s)", [c.type_code for c in described]
        )
        known = {oid: (name, category) for oid, name, category in types}
        return tuple(postgres_types.column(column, *known[column.type_code]) for column in described)

    def result_types(self, query: str) -> list[str]:
        with self._translated():
            return [column.type_display for column in self.connection.execute(query).description or []]

    @contextmanager
    def open_source(self, source: object, expected: Expected | None = None) -> Iterator[Source]:
        visible = self.visible_tables()
        if is_local(source, visible):
            with local_rows(source, expected) as (local, rows), self._uploaded(local, rows) as table:
                yield replace(
                    local,
                    relation=table,
                    columns=as_uploaded(self.describe(table), local),
                    rescannable=True,
                    uploaded=True,
                )
            return
        assert isinstance(source, str)
        if source not in visible and is_query(source):
            relation = subquery(source, "postgres")
            yield Source(relation, "The query", self.describe(relation), given=source)
            return
        table = self.table_named(source, visible)
        spelled = table.sql("postgres")
        kinds = self.records("SELECT relkind FROM pg_class WHERE oid = to_regclass(%s)", spelled)
        if not kinds:
            raise unknown_table(source, visible)
        keys = frozenset(name for (name,) in self.records(_KEYS, spelled))
        yield Source(table, f'Table "{source}"', self.describe(table), keys, kinds[0][0] in "rpm", source)

    @contextmanager
    def _uploaded(self, local: Source, rows: pa.RecordBatchReader) -> Iterator[exp.Table]:
        name = self.upload_name()
        columns = [
            f"CAST(NULL AS {postgres_types.declared(c)}) AS {self.dialect.identifier(c.name)}" for c in local.columns
        ]
        self.create_temporary(name, f"SELECT {', '.join(columns)} LIMIT 0".replace("\0", "\n"), view=False)
        try:
            with self._translated(), self.connection.cursor() as cursor, cursor.copy(f"COPY {name} FROM STDIN") as copy:
                for batch in rows:
                    for row in zip(*map(postgres_types.copied, batch.columns), strict=True):
                        copy.write_row(row)
            self.execute(f"ANALYZE {name}")
            yield exp.table_(name)
        finally:
            with suppress(EngineError):
                self.drop_temporary(name, view=False)

    def visible_tables(self) -> set[str]:
        return {name for (name,) in self.records(_VISIBLE)}

    def create_temporary(self, name: str, query: str, *, view: bool) -> tuple[str, int | None]:
        lasting = "VIEW" if view else "UNLOGGED TABLE"
        statement = f"CREATE {('TEMP ' + lasting.split()[-1]) if self._temporary else lasting} {name} AS\n{query}"
        with self._translated():
            rows = self.connection.execute(statement).rowcount
        if not view and rows > 200:  # autovacuum never sees a temporary table
            self.execute(f"ANALYZE {name}")
        return statement, None if view else rows

    def drop_temporary(self, name: str, *, view: bool) -> None:
        self.execute(f"DROP {'VIEW' if view else 'TABLE'} IF EXISTS {'pg_temp.' * self._temporary}{name} CASCADE")

    @contextmanager
    def tuned(self) -> Iterator[None]:
        for name, view in [] if self._temporary else self.records(_ABANDONED):
            self.execute(f"DROP {'VIEW' if view else 'TABLE'} IF EXISTS {name} CASCADE")
        yield

    def table_exists(self, table: exp.Table) -> bool:
        return self.records("SELECT to_regclass(%s) IS NOT NULL", table.sql("postgres"))[0][0] is True

    def view_definitions(self, names: Collection[str]) -> list[str]:
        query = "SELECT pg_get_viewdef(oid) FROM pg_class WHERE relkind = 'v' AND lower(relname) = ANY(%s)"
        return [text for (text,) in self.records(query, list(names))]

    def store(self, table: str, query: str, *, replace: bool) -> None:
        with self.transaction():
            self.execute(f"DROP TABLE IF EXISTS {table}; " * replace + f"CREATE TABLE {table} AS\n{query}")

    def has_other_writers(self) -> bool:
        return True

    def in_transaction(self) -> bool:
        return self.connection.info.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR)

    def read_only(self) -> bool:
        return bool(self.records("SHOW transaction_read_only")[0][0] == "on")

    def check_can_store_models(self, action: str) -> None:
        super().check_can_store_models(action)
        query = "SELECT current_user, current_schema(), has_schema_privilege(current_schema(), 'CREATE')"
        ((role, schema, allowed),) = self.records(query)
        if not allowed:
            where = (
                f'has no CREATE privilege on the schema "{schema}"' if schema else "has no schema on its search_path"
            )
            raise SqlmineError(
                f'Cannot {action}: the role "{role}" {where}. Models are stored in the first schema of search_path.'
            )

    def close(self) -> None:
        self.connection.close()
