"""The catalog in the first schema of PostgreSQL's search path, with PL/pgSQL functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
from sqlglot import exp

from sqlmine.backends import calls
from sqlmine.backends.postgres import dispatch
from sqlmine.backends.postgres.connection import PostgresEngine
from sqlmine.backends.postgres.delegation import delegated
from sqlmine.backends.postgres.functions import RETURNS, packed, reading_bodies, scoring_body, share
from sqlmine.backends.postgres.privileges import Privileges, functions_of, name_array
from sqlmine.errors import EngineError, SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, render, select
from sqlmine.store.catalog import DamagedError, Entry
from sqlmine.store.record import ModelRecord
from sqlmine.store.resolving import resolve_model
from sqlmine.store.tables import TableCatalog

_TABLES = ("catalog", "versions", "models", "access", "definitions")
# Such a function takes only arrays of built-in types, so no code of the caller's runs as the owner.
_AS_OWNER = "SECURITY DEFINER SET search_path = pg_catalog, pg_temp"
# An expression over a list holds a subquery, which might be planned again for each row, vocabulary and all.
_PLANNED_ONCE = "SET plan_cache_mode = force_generic_plan"


class PostgresCatalog(TableCatalog):
    engine: PostgresEngine

    def __init__(self, engine: PostgresEngine) -> None:
        super().__init__(engine)
        self.privileges = Privileges(self)
        self._schema: str | None = None  # known for the length of a change
        self._owner = ""
        self._written: list[Entry] = []  # the versions whose functions that change has written

    def table(self, name: str) -> exp.Table:
        return exp.table_(name, db=self._schema or self.engine.current_schema(), quoted=True)

    def function_prefix(self) -> Expr:
        """What SQL puts before an id to name a version's function."""
        return q.text(f"{self.engine.dialect.identifier(self.table('sqlmine_versions').db)}.sqlmine_a_")

    def exists(self, table: str = "sqlmine_catalog") -> bool:
        # A query, since a lookup by name would not see a catalog made while this connection awaited the lock.
        query = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = %s"
        return bool(self.engine.records(query, table))

    def run(self, statement: Fragment) -> None:
        self._run(statement)

    def define(self, name: str, arguments: str, returns: str, body: Fragment, options: str = "") -> None:
        """Write a function. One that exists keeps its privileges."""
        words = {"arguments": arguments, "returns": self.engine.dialect.type_name(returns), "options": options}
        spelled = {slot: exp.Var(this=text) for slot, text in words.items()}
        text = q.text(render(body, self.engine.dialect))
        self._run(bind("backends/postgres/function", name=self.table(name), body=text, **spelled))

    def upgrade(self) -> bool:
        if self.stored_format() and not self.entries():  # dropped versions may have left objects
            self._change("upgrade", None, lambda: None)
        return super().upgrade()

    def grant(self, name: str, role: str) -> None:
        self._change("grant", name, lambda: self.privileges.grant(self.versions(name)[0].name, role))

    def revoke(self, name: str, role: str) -> None:
        self._change("revoke", name, lambda: self.privileges.revoke(self.versions(name)[0].name, role))

    def _lock(self) -> None:
        self.engine.execute("SELECT pg_advisory_xact_lock(hashtext('sqlmine ' || current_schema()))")
        self._owner = self.engine.ask("owner")[0][0]  # asked before a new catalog is made

    @contextmanager
    def _changing(self, name: str | None) -> Iterator[None]:
        self._schema, self._written = self.engine.current_schema(), []
        try:
            with super()._changing(name):
                # A new catalog is made by now. An older one gets these objects when its layout is migrated.
                if self.stored_format() != 1 and not self.exists("sqlmine_access"):
                    self._create_own_objects(_TABLES)
                yield
            with suppress(EngineError):  # the change stands, and the next one tries this again
                self._clear_dropped()
        finally:
            self._schema = None

    def _layout_from_format_1(self) -> None:
        super()._layout_from_format_1()
        self._create_own_objects(["access", "definitions"])

    def _create_own_objects(self, new_tables: Sequence[str]) -> None:
        catalog, versions, models, access, definitions = (self.table(f"sqlmine_{name}") for name in _TABLES)
        shared = {"versions": versions, "definitions": definitions}
        self._run(bind("backends/postgres/create_access", access=access, prefix=self.function_prefix(), **shared))
        for name in new_tables:
            self.privileges.make_private(f"sqlmine_{name}")
        self._run(bind("backends/postgres/grant_listing", catalog=catalog, models=models, **shared))
        dispatch.write_public_functions(self)

    def _migrate_version(self, entry: Entry) -> None:
        table = self.kept_rows(entry)
        had_table = self.engine.table_exists(table)
        super()._migrate_version(entry)
        # A snapshot from before the migration knows this version, and would find its new table empty.
        if not had_table and self.engine.table_exists(table):
            self.engine.freeze(table)

    def _keep_rows(self, entry: Entry, rows: Fragment) -> None:
        super()._keep_rows(entry, rows)
        self.privileges.make_private(entry.rows_table)
        if self.engine.describe(self.kept_rows(entry))[0].name == "node":
            self._run(bind("backends/postgres/index_nodes", nodes=self.kept_rows(entry)))

    def _create_functions(self, entry: Entry, record: ModelRecord) -> None:
        scoring = record.scoring
        holds_rows = scoring.classifier.training_rows_held(record.fitted) > 0
        planning = _PLANNED_ONCE if scoring.schema.composites else ""
        with self.privileges.carried_to(entry, holds_rows):
            for part, (returns, body) in reading_bodies(scoring).items():
                self.define(entry.function(part), "r ANYELEMENT", returns, body, planning)
            for call, returns in (RETURNS | {"predict": record.fitted.schema.label_type}).items():
                body = scoring_body(self.engine, scoring, call)
                options = f"{_AS_OWNER} {planning}" if holds_rows else planning
                self.define(entry.function(call), "numbers FLOAT8[], texts TEXT[]", returns, body, options)
        self._written.append(entry)

    def _publish_functions(self, entries: Sequence[Entry], changed: str | None) -> None:
        if changed is None:
            dispatch.write_public_functions(self)
        for digit in {entry.id[0] for entry in (entries if changed is None else self._written)}:
            dispatch.write_digit_function(self, digit, entries)
        active = {entry.name: entry for entry in entries if entry.active}
        names = list(active) if changed is None else [changed]
        for name in names:
            with suppress(DamagedError):  # it must not stand in the way of a migration, or of being dropped
                dispatch.write_named_function(self, name, active.get(name))
            if all(entry.name != name for entry in entries):
                self.privileges.forget(name)
        self.privileges.hand_over(
            self._owner,
            [*(f"sqlmine_{name}" for name in _TABLES), *(entry.rows_table for entry in self._written)],
            [
                *dispatch.shared_functions(),
                *filter(None, map(dispatch.named_function, names)),
                *(function for entry in self._written for function in functions_of(entry)),
            ],
        )

    def _remove(self, entries: Sequence[Entry]) -> None:
        """A reader with an older snapshot still needs their objects, so those stay until `_clear_dropped`."""
        for entry in entries:
            table, functions = q.text(self.kept_rows(entry).sql("postgres")), name_array(functions_of(entry))
            if found := self.engine.ask("dependents", table=table, functions=functions):
                user = found[0][0].removeprefix("rule _RETURN on ")
                raise SqlmineError(f'Model "{entry.reference}" cannot be dropped, because {user} needs it.')
            self._run(bind("store/retire", versions=self._versions, dropped=q.eq(q.internal("id"), q.text(entry.id))))

    def _drop_functions(self, entry: Entry) -> None:
        self._run(bind("backends/postgres/drop_functions", names=list(map(self.table, functions_of(entry)))))

    def _clear_dropped(self) -> None:
        query = bind("backends/postgres/unseen_versions", versions=self._versions, prefix=self.function_prefix())
        for entry in self._entries(query):
            # An open transaction that has read the table still holds its lock.
            with suppress(EngineError), self.engine.transaction():
                self._lock()
                self.engine.execute("SET LOCAL lock_timeout = '20ms'")
                self._drop_functions(entry)
                self._run(bind("store/drop_rows", kept=self.kept_rows(entry)))

    def _documents(self, entry: Entry, names: Sequence[str]) -> Mapping[str, str | None]:
        if not self.engine.is_unreadable(self._versions) or self.stored_format() == 1:
            return super()._documents(entry, names)
        if "steps" in names:
            raise SqlmineError(f'Only the owner of the catalog can read the training steps of "{entry.reference}".')
        view, this = self.table("sqlmine_definitions"), q.eq(q.internal("id"), q.text(entry.id))
        if rows := self._fetch(select([q.internal("definition")], view, this)):
            return rows[0]
        if self._lookup(entry.name, entry.version) is None:
            return {}
        raise SqlmineError(
            f'This role may not call "{entry.reference}". Its owner can allow that with db.grant or sqlmine grant.'
        )

    def load(self, entry: Entry) -> ModelRecord:
        record = super().load(entry)
        if record.fitted.rows is None or not self.engine.is_unreadable(self.kept_rows(entry)):
            return record
        return delegated(record, lambda call, arrays: self.scored(entry, call, arrays))

    def scored(self, entry: Entry, call: str, arrays: Sequence[Expr]) -> Expr:
        return q.raw_sql(
            lambda _, name, *given: f"{name}({', '.join(given)})", self.table(entry.function(call)), *arrays
        )

    def query(self, statement: str) -> pa.Table:
        if not calls.Statement(statement, self.engine).calls:
            return super().query(statement)
        # Keeps the versions that `expanded` chooses until the statement has run.
        with self.engine.session.snapshot_held():
            return super().query(statement)

    def expanded(self, statement: str) -> str:
        """Gives labels their type and `sqlmine_proba(...)['yes']` a number, and matches columns in any case."""
        found = calls.Statement(calls.with_reports(self, statement), self.engine)
        # Once for each name, so that all its calls run the same version.
        models = {name: resolve_model(self, name) for name in dict.fromkeys(call.model for call in found.calls)}

        def written_out(call: calls.Call) -> Expr:
            entry, record = models[call.model]
            scoring, schema = record.scoring, record.fitted.schema
            if found.defines_view:  # it follows the active version, so it goes through the public function
                result = q.call(f"sqlmine_{call.function}", q.text(call.model), exp.Var(this=call.alias))
                result = q.cast(result, schema.label_type) if call.function == "predict" else result
            else:
                inputs = scoring.inputs_from(found.source_of(call), table=call.alias)
                result = self.scored(entry, call.function, packed(schema, inputs))
            return result if call.key is None else share(result, schema.classes[calls.class_named(schema, call.key)])

        return self.engine.session.guarded(
            found.with_calls(lambda call: render(written_out(call), self.engine.dialect))
        )
