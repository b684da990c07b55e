"""The catalog in a DuckDB file, with macros as its functions.

A public macro looks the model's name up at bind time and picks an overload by a typed token, so only that
model's expression is bound. Files in the 1.x default format refuse typed macros, and go through `query()`.
Names sort as model, dispatcher, public macro: the order in which IMPORT DATABASE needs them.
"""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from sqlmine.backends.duckdb.connection import DuckDBEngine
from sqlmine.backends.duckdb.macros import CALLS, DIALECT, PARTS, macro_bodies
from sqlmine.backends.duckdb.reports import report_macros
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, render
from sqlmine.store.catalog import Entry
from sqlmine.store.tables import TableCatalog
from sqlmine.store.trained import Trained


class DuckDBCatalog(TableCatalog):
    engine: DuckDBEngine

    def table(self, name: str) -> exp.Table:
        # Not qualified by database, whose name changes with the file's.
        return exp.table_(name, db="main")

    def exists(self) -> bool:
        return bool(self._fetch(bind("duckdb/has_catalog")))

    def _create_functions(self, entry: Entry, trained: Trained) -> None:
        bodies = macro_bodies(trained.with_rows(q.table(entry.rows_table)).scoring, entry.function)
        for part in PARTS:
            macro = bind("duckdb/model_macro", name=self.table(entry.function(part)), body=bodies[part])
            self.engine.execute(render(macro, DIALECT))

    def _drop_functions(self, entry: Entry) -> None:
        names = [*map(entry.function, PARTS), _signpost(entry)]
        self._run(*(bind("duckdb/drop_macro", name=self.table(name)) for name in names))

    def _publish_functions(self, entries: Sequence[Entry], changed: str | None) -> None:
        named = [(entry.reference, entry) for entry in entries] + [
            (entry.name, entry) for entry in entries if entry.active
        ]
        names = [q.call("ENCODE", q.text(name)) for name, _ in named]
        typed = self.engine.has_typed_macros()
        here = q.table(_signpost(entries[0] if entries else None))
        statements: list[Fragment] = [
            bind("duckdb/drop_macro", name=self.table(_signpost(None))),
            bind("duckdb/model_macro", name=self.table(here.name), body=q.own("r")),
        ]
        for call in CALLS:
            public, dispatcher = self.table(CALLS[call]), f"sqlmine_b_{call}"
            if not entries:
                statements.append(bind("duckdb/drop_macro", name=self.table(dispatcher)))
                statements.append(bind("duckdb/no_models", name=public))
            elif typed:
                overloads = [
                    bind("duckdb/overload", token=_token(entry), macro=q.table(entry.function(call)))
                    for entry in entries
                ]
                statements.append(bind("duckdb/dispatcher", name=self.table(dispatcher), overloads=overloads))
                tokens = [bind("duckdb/token", token=_token(entry)) for entry in entries]
                keys = [q.text(_token(entry).name) for _, entry in named]
                statements.append(
                    bind(
                        "duckdb/by_token",
                        name=public,
                        here=here,
                        dispatcher=q.table(dispatcher),
                        tokens=tokens,
                        keys=keys,
                        names=names,
                    )
                )
            else:
                macros = [q.text(entry.function(call)) for _, entry in named]
                statements.append(bind("duckdb/by_query", name=public, here=here, macros=macros, names=names))
        self._run(*statements, *report_macros(self.table, here))

    def upgrade(self) -> bool:
        self.engine.check_writable("upgrade")
        self.entries()  # refuses a newer catalog before the file is touched
        old = not self.engine.has_typed_macros()
        if old:
            self.engine.upgrade_storage()
        super().upgrade()
        return old


def _signpost(entry: Entry | None) -> str:
    """A macro that only gives its argument back, and that no other file has.

    DuckDB looks a macro's inner calls up in the caller's database. From another one this is the first that it
    misses, so its name is the message.
    """
    return f"sqlmine_a_{entry.id if entry else 0}_to_call_a_model_in_an_attached_file_first_USE_that_database"


def _token(entry: Entry) -> exp.Identifier:
    return exp.Identifier(this=f"m{entry.id}")
