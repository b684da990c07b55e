"""The catalog in the first schema of PostgreSQL's search path, with PL/pgSQL functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlglot import exp

from sqlmine.backends import calls
from sqlmine.backends.postgres.connection import PostgresEngine
from sqlmine.backends.postgres.functions import RETURNS, packed, reading_bodies, scoring_body
from sqlmine.errors import EngineError
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, lines, render
from sqlmine.store.catalog import Entry
from sqlmine.store.tables import TableCatalog
from sqlmine.store.trained import Trained

_MOST_ARGUMENTS = 100
_LONGEST_NAME = 63


class PostgresCatalog(TableCatalog):
    engine: PostgresEngine

    def table(self, name: str) -> exp.Table:
        return exp.table_(name, db=self.engine.records("SELECT current_schema()")[0][0], quoted=True)

    def exists(self) -> bool:
        # A query, since a lookup by name would not see a catalog made while this connection awaited the lock.
        query = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'sqlmine_catalog'"
        return bool(self.engine.records(query))

    def _lock(self) -> None:
        self.engine.execute("SELECT pg_advisory_xact_lock(hashtext('sqlmine ' || current_schema()))")

    def _function(self, name: str, arguments: str, returns: str, body: Fragment) -> None:
        text = q.text(render(body, self.engine.dialect))
        signature = {
            "arguments": exp.Var(this=arguments),
            "returns": exp.Var(this=self.engine.dialect.type_name(returns)),
        }
        self._run(bind("postgres/function", name=self.table(name), body=text, **signature))

    def _create_functions(self, entry: Entry, trained: Trained) -> None:
        for part, (returns, body) in reading_bodies(trained.scoring).items():
            self._function(entry.function(part), "r ANYELEMENT", returns, body)
        for call, returns in (RETURNS | {"predict": trained.learnt.schema.label_type}).items():
            body = scoring_body(self.engine, trained.scoring, call)
            self._function(entry.function(call), "numbers FLOAT8[], texts TEXT[]", returns, body)

    def _add(self, entry: Entry, record: dict[str, Any], rows: Fragment | None) -> None:
        super()._add(entry, record, rows)
        if rows is not None and self.engine.describe(self.kept_rows(entry))[0].name == "node":
            self._run(bind("postgres/index_nodes", nodes=self.kept_rows(entry)))

    def _drop_functions(self, entry: Entry) -> None:
        names = [self.table(entry.function(part)) for part in (*RETURNS, "numbers", "texts")]
        self._run(bind("postgres/drop_functions", names=names))

    def _publish_functions(self, entries: Sequence[Entry], changed: str | None) -> None:
        for call, returns in RETURNS.items():
            branches = [
                bind(
                    "postgres/branch",
                    names=[q.text(entry.reference), *([q.text(entry.name)] if entry.active else [])],
                    **{
                        slot: self.table(entry.function(part))
                        for slot, part in (("function", call), ("numbers", "numbers"), ("texts", "texts"))
                    },
                )
                for entry in entries
            ]
            self._function(
                f"sqlmine_{call}",
                "model TEXT, r ANYELEMENT",
                returns,
                bind("postgres/dispatch", branches=lines(branches)),
            )
        for name in {entry.name for entry in entries} if changed is None else {changed}:
            self._name_function(name, next((entry for entry in entries if entry.name == name and entry.active), None))

    def _name_function(self, name: str, active: Entry | None) -> None:
        """`sqlmine_predict_<name>(column => value, ...)`, where PostgreSQL's limits allow it."""
        if len(f"sqlmine_predict_{name}".encode()) > _LONGEST_NAME:
            return
        function = self.table(f"sqlmine_predict_{name}")
        self.engine.execute("SAVEPOINT sqlmine_named")
        try:
            self._run(bind("postgres/drop_functions", names=[function]))
        except EngineError as error:  # a view calls it, so it can only be replaced by its like
            self.engine.execute("ROLLBACK TO sqlmine_named")
            if active is None or not self._same_arguments(function, self.load(active)):
                raise EngineError(
                    f"A view calls {function.name}, which this change would break. Drop it first."
                ) from error
        if active is None or len((trained := self.load(active)).learnt.schema.columns) > _MOST_ARGUMENTS:
            return
        source, arguments = calls.as_arguments(trained.learnt.schema)
        result = self._scored(active, "predict", packed(trained.learnt.schema, trained.scoring.inputs_from(source)))
        returns = q.type_named(trained.learnt.schema.label_type)
        body = q.text(render(bind("work/constants", columns=[result]), self.engine.dialect))
        self._run(bind("postgres/named_function", name=function, arguments=arguments, returns=returns, body=body))

    def _same_arguments(self, function: exp.Table, trained: Trained) -> bool:
        types = [self.engine.dialect.type_name(c.type) for c in calls.as_arguments(trained.learnt.schema)[0].columns]
        signature = f"{function.sql('postgres')}({', '.join(types)})"
        return bool(self.engine.records("SELECT to_regprocedure(%s) IS NOT NULL", signature)[0][0])

    def _scored(self, entry: Entry, call: str, arrays: Sequence[Expr]) -> Expr:
        return q.spelled(
            lambda _, name, *given: f"{name}({', '.join(given)})", self.table(entry.function(call)), *arrays
        )

    def expanded(self, statement: str) -> str:
        """Gives labels their type and `sqlmine_proba(...)['yes']` a number, and matches columns in any case."""
        found = calls.Statement(calls.with_reports(self, statement), self.engine)

        def written_out(call: calls.Call) -> Expr:
            entry = self.find(call.model)
            scoring = self.load(entry).scoring
            schema = scoring.learnt.schema
            if found.defines_view:  # it follows the active version, so it goes through the public function
                result = q.call(f"sqlmine_{call.function}", q.text(call.model), exp.Var(this=call.alias))
                result = q.cast(result, schema.label_type) if call.function == "predict" else result
            else:
                inputs = scoring.inputs_from(found.source_of(call), table=call.alias)
                result = self._scored(entry, call.function, packed(schema, inputs))
            if call.key is None:
                return result
            label = q.text(schema.classes[calls.class_named(schema, call.key)])
            return q.cast(q.spelled(lambda _, shares, key: f"{shares} ->> {key}", result, label), "DOUBLE")

        return found.with_calls(lambda call: render(written_out(call), self.engine.dialect))
