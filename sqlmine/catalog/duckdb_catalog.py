"""The catalog in a DuckDB file, with macros as its functions.

A public macro looks the model's name up at bind time and picks an overload by a typed token, so only that
model's expression is bound. Files in the 1.x default format refuse typed macros, and go through `query()`.
Names sort as model, dispatcher, public macro: the order in which IMPORT DATABASE needs them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlmine.catalog.catalog import Catalog, Entry
from sqlmine.catalog.duckdb_macros import CALLS, macro_bodies
from sqlmine.catalog.duckdb_reports import report_macros
from sqlmine.catalog.trained import Trained
from sqlmine.engines.duckdb import DuckDBEngine
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind


class DuckDBCatalog(Catalog):
    engine: DuckDBEngine

    def table(self, name: str) -> exp.Table:
        # Not qualified by database, whose name changes with the file's.
        return exp.table_(name, db="main")

    def exists(self) -> bool:
        return bool(self._fetch(bind("duckdb/has_catalog")))

    def model_functions(self, entry: Entry, trained: Trained) -> list[Fragment]:
        if trained.learnt.rows is not None:
            trained = replace(trained, learnt=replace(trained.learnt, rows=q.table(entry.rows_table)))
        inputs, bodies = macro_bodies(trained.scoring, _macro(entry))
        macros = {_macro(entry): inputs} | {_macro(entry, call): bodies[call] for call in CALLS}
        return [bind("duckdb/model_macro", name=self.table(name), body=body) for name, body in macros.items()]

    def dropped_functions(self, entry: Entry) -> list[Fragment]:
        return [bind("duckdb/drop_macro", name=self.table(_macro(entry, call))) for call in (*CALLS, "")]

    def public_functions(self, entries: Sequence[Entry]) -> list[Fragment]:
        named = [(entry.reference, entry) for entry in entries] + [
            (entry.name, entry) for entry in entries if entry.active
        ]
        names = [q.call("ENCODE", q.text(name)) for name, _ in named]
        typed = self.engine.has_typed_macros()
        statements: list[Fragment] = []
        for call in CALLS:
            public, dispatcher = self.table(CALLS[call]), f"sqlmine_b_{call}"
            if not entries:
                statements.append(bind("duckdb/drop_macro", name=self.table(dispatcher)))
                statements.append(bind("duckdb/no_models", name=public))
            elif typed:
                overloads = [
                    bind("duckdb/overload", token=_token(entry), macro=q.table(_macro(entry, call)))
                    for entry in entries
                ]
                statements.append(bind("duckdb/dispatcher", name=self.table(dispatcher), overloads=overloads))
                tokens = [bind("duckdb/token", token=_token(entry)) for entry in entries]
                keys = [q.text(_token(entry).name) for _, entry in named]
                statements.append(
                    bind(
                        "duckdb/by_token",
                        name=public,
                        dispatcher=q.table(dispatcher),
                        tokens=tokens,
                        keys=keys,
                        names=names,
                    )
                )
            else:
                macros = [q.text(_macro(entry, call)) for _, entry in named]
                statements.append(bind("duckdb/by_query", name=public, macros=macros, names=names))
        return statements + report_macros(self.table)

    def upgrade(self) -> bool:
        self.engine.check_writable("upgrade")
        self.entries()  # refuses a newer catalog before the file is touched
        old = not self.engine.has_typed_macros()
        if old:
            self.engine.upgrade_storage()
        super().upgrade()
        return old


def _macro(entry: Entry, call: str = "") -> str:
    """With no `call`, the macro that reads the inputs."""
    return f"sqlmine_a_{entry.id}_{call}".removesuffix("_")


def _token(entry: Entry) -> exp.Identifier:
    return exp.Identifier(this=f"m{entry.id}")
