"""The PostgreSQL connection, through psycopg 3."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

import pyarrow as pa
from psycopg import errors
from sqlglot import exp

from sqlmine.backends.postgres import types as postgres_types
from sqlmine.backends.postgres.replacing import replace_rows
from sqlmine.backends.postgres.session import Session
from sqlmine.errors import EngineError, SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import BATCH_ROWS, Column, Engine, Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import Fragment, bind, render
from sqlmine.sources.opening import open_uploaded
from sqlmine.sources.tables import unknown_table


class PostgresEngine(Engine):
    dialect = dialect_named("postgres")

    def __init__(self, url: str, read_only: bool) -> None:
        super().__init__()
        self.session = Session(url, read_only)
        self.connection = self.session.connection
        postgres_types.register_loaders(self.connection)
        self._temporary = self.records("SELECT has_database_privilege(current_database(), 'TEMP')")[0][0]

    def execute(self, sql: str) -> None:
        self.session.send(sql)

    def records(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self.session.translated():
            return self.session.send(sql, parameters).fetchall()

    def ask(self, template: str, /, **slots: Fragment) -> list[tuple[Any, ...]]:
        """The rows of a query in sql/backends/postgres."""
        return self.records(render(bind(f"backends/postgres/{template}", **slots), self.dialect))

    def fetch(self, sql: str) -> pa.Table:
        with self.session.translated():
            cursor = self.session.send(sql)
            return postgres_types.arrow(cursor.description, cursor.fetchall()) if cursor.description else pa.table({})

    @contextmanager
    def stream(self, sql: str) -> Iterator[pa.RecordBatchReader]:
        with self.session.cursor() as cursor:
            described = cursor.execute(sql).description or []
            with postgres_types.arrow_reader(described, iter(lambda: cursor.fetchmany(BATCH_ROWS), [])) as reader:
                yield reader

    def fetches_as_text(self, column: Column) -> bool:
        is_other = column.kind == Kind.OTHER and column.type not in postgres_types.FETCHED_AS_THEY_ARE
        return is_other or column.kind.has_fields or column.type == "UUID[]"

    def describe(self, relation: exp.Expr) -> tuple[Column, ...]:
        described = self.session.send(f"SELECT * FROM {relation.sql('postgres')} LIMIT 0").description or []
        types = self.ask("types", oids=q.text(",".join(str(column.type_code) for column in described)))
        known = {oid: found for oid, *found in types}
        return tuple(postgres_types.column(column, *known[column.type_code]) for column in described)

    def result_types(self, query: str) -> list[str]:
        return [column.type_display for column in self.session.send(query).description or []]

    @contextmanager
    def open_local(self, source: object, expected: Expected) -> Iterator[Source]:
        with self._working(), open_uploaded(self, source, expected, self._uploaded) as uploaded:
            yield uploaded

    def open_table(self, name: str, visible: set[str]) -> Source:
        table = self.table_named(name, visible)
        spelled = table.sql("postgres")
        kinds = self.records("SELECT relkind FROM pg_class WHERE oid = to_regclass(%s)", spelled)
        if not kinds:
            raise unknown_table(name, visible)
        keys = frozenset(key for (key,) in self.ask("keys", table=q.text(spelled)))
        return Source(table, f'Table "{name}"', self.describe(table), keys, kinds[0][0] in "rpm", name)

    @contextmanager
    def _uploaded(self, local: Source, rows: pa.RecordBatchReader) -> Iterator[exp.Table]:
        name = self.upload_name()
        columns = [
            f"CAST(NULL AS {postgres_types.declared(column, arriving)}) AS {self.dialect.identifier(column.name)}"
            for column, arriving in zip(local.columns, rows.schema.types, strict=True)
        ]
        self.create_temporary(name, f"SELECT {', '.join(columns)} LIMIT 0".replace("\0", "\n"), view=False)
        try:
            with self.session.statement(), self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                for batch in rows:
                    for row in zip(*map(postgres_types.copied, batch.columns), strict=True):
                        copy.write_row(row)
            self.execute(f"ANALYZE {name}")
            yield exp.table_(name)
        finally:
            with suppress(EngineError):
                self.drop_temporary(name, view=False)

    def visible_tables(self) -> set[str]:
        return {name for (name,) in self.ask("visible_tables")}

    def create_temporary(self, name: str, query: str, *, view: bool) -> tuple[str, int | None]:
        lasting = "VIEW" if view else "UNLOGGED TABLE"
        statement = f"CREATE {('TEMP ' + lasting.split()[-1]) if self._temporary else lasting} {name} AS\n{query}"
        try:
            rows = self.session.send(statement).rowcount if self._temporary else self._create_private(name, statement)
        except EngineError as error:
            if isinstance(error.__cause__, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
                self._check_can_work(error)
            raise
        if not view and rows > 200:  # autovacuum never sees a temporary table
            self.execute(f"ANALYZE {name}")
        return statement, None if view else rows

    def _create_private(self, name: str, statement: str) -> int:
        """A work table in the schema holds a copy of the source, which default privileges must not give away."""
        grantees = ", ".join(role for (role,) in self.ask("default_grantees"))
        with nullcontext() if self.in_transaction() else self.transaction():
            rows = self.session.send(statement).rowcount
            if grantees:
                self.execute(f"REVOKE ALL ON {name} FROM {grantees}")
        return rows

    def _check_can_work(self, error: EngineError) -> None:
        """Says what to do if it is the work table, and not its query, that was refused."""
        needs = "This needs work tables, as evaluating, validating and reading a file or a frame do"
        if isinstance(error.__cause__, errors.ReadOnlySqlTransaction):
            raise SqlmineError(
                f"{needs}, and a read-only connection or a replica cannot make even temporary ones. Connect to the "
                "primary without read_only=True; SELECT and TEMP are the only privileges that it takes. "
                "predict on a table or a query works here."
            ) from error
        if not self._temporary and "schema" in str(error):
            raise SqlmineError(
                f"{needs} ({error}). Ask for TEMP on the database, or CREATE on the first schema of search_path."
            ) from error

    def drop_temporary(self, name: str, *, view: bool) -> None:
        self.execute(f"DROP {'VIEW' if view else 'TABLE'} IF EXISTS {'pg_temp.' * self._temporary}{name} CASCADE")

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self.session.held():
            # A role without temporary tables works in its own schema, under names that tell whose they are.
            self.work_suffix = "" if self._temporary else f"_work{self.session.backend_pid()}"
            yield

    @contextmanager
    def tuned(self) -> Iterator[None]:
        with self._working():
            for name, view in [] if self._temporary or self.read_only() else self.ask("abandoned"):
                self.execute(f"DROP {'VIEW' if view else 'TABLE'} IF EXISTS {name} CASCADE")
            yield

    def table_exists(self, table: exp.Table) -> bool:
        return self.records("SELECT to_regclass(%s) IS NOT NULL", table.sql("postgres"))[0][0] is True

    def is_unreadable(self, table: exp.Table) -> bool:
        """Whether the table exists, and this role may not read all its columns."""
        query = "SELECT NOT has_table_privilege(to_regclass(%s), 'SELECT')"
        return self.records(query, table.sql("postgres"))[0][0] is True

    def freeze(self, table: exp.Table) -> None:
        """Make the rows of a small table that this transaction created visible to older snapshots too."""
        name = table.sql("postgres")
        with self.session.statement(), self.connection.cursor() as cursor:
            with cursor.copy(f"COPY {name} TO STDOUT (FORMAT binary)") as copy:
                rows = b"".join(copy)
            cursor.execute(f"TRUNCATE {name}")
            with cursor.copy(f"COPY {name} FROM STDIN (FORMAT binary, FREEZE)") as copy:
                copy.write(rows)

    def current_schema(self) -> str:
        schema: str = self.records("SELECT current_schema()")[0][0]
        return schema

    def write_table(self, name: str, query: str, source: Source, *, replace: bool) -> None:
        table = self.table_named(name)
        if self.table_exists(table):
            replace_rows(self, name, table, query, allowed=replace)
        else:
            self.store(table.sql("postgres"), query, replace=False)

    def store(self, table: str, query: str, *, replace: bool) -> None:
        self.execute(f"CREATE TABLE {table} AS\n{query}")

    def transaction(self) -> AbstractContextManager[None]:
        return self.session.transaction()

    def has_other_writers(self) -> bool:
        return True

    def in_transaction(self) -> bool:
        return self.session.in_transaction()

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
        ((owner, is_member),) = self.ask("owner")
        if not is_member:
            raise SqlmineError(
                f'Cannot {action}: the models in the schema "{schema}" belong to the role "{owner}", and "{role}" '
                "does not have its privileges. Ask to be made a member, or put your own schema first on search_path."
            )

    def close(self) -> None:
        self.connection.close()
