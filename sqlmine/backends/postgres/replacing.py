"""Replaces the rows of a user's table in place, so that its grants, indexes and views stay."""

from __future__ import annotations

import secrets
from typing import TYPE_CHECKING

from psycopg import errors
from sqlglot import exp

from sqlmine.errors import EngineError, SqlmineError
from sqlmine.query import nodes as q

if TYPE_CHECKING:
    from sqlmine.backends.postgres.connection import PostgresEngine


def replace_rows(engine: PostgresEngine, name: str, table: exp.Table, query: str, *, allowed: bool) -> None:
    """Refuses a table that the query reads. PostgreSQL locks whatever it reads, by any route, so its locks tell."""
    target = table.sql("postgres")

    def check_unread() -> None:
        if engine.ask("is_read", table=q.text(target))[0][0]:
            raise SqlmineError(f'"{name}" is read by the source, and predictions never replace it.')

    with engine.transaction():
        engine.describe(exp.Var(this=f"({query}\n) AS predicted"))
        check_unread()
        if not allowed:
            raise SqlmineError(f'Table "{name}" exists. Pass replace=True to overwrite it.')
        if obstacle := engine.ask("why_irreplaceable", table=q.text(target))[0][0]:
            raise SqlmineError(f'"{name}" cannot be replaced: {obstacle}. Write the predictions to another table.')
        # A function locks a table only when it runs, and a parallel worker's locks would not be seen.
        engine.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        staged = f"sqlmine_staged_{secrets.token_hex(4)}"
        engine.create_temporary(staged, query, view=False)
        check_unread()
        # Unlike TRUNCATE, DELETE leaves the old rows to readers whose snapshot is older.
        engine.execute(f"SET LOCAL row_security = off; LOCK TABLE {target} IN EXCLUSIVE MODE; DELETE FROM {target}")
        columns = dict(engine.ask("columns", table=q.text(staged)))
        _fit_columns(engine, name, target, columns)
        engine.execute(f"INSERT INTO {target} ({', '.join(columns)}) SELECT * FROM {staged}")
        engine.drop_temporary(staged, view=False)


def _fit_columns(engine: PostgresEngine, name: str, target: str, wanted: dict[str, str]) -> None:
    present = dict(engine.ask("columns", table=q.text(target)))
    changes = [f"DROP COLUMN {column}" for column in present if column not in wanted]
    for column, kind in wanted.items():
        if column not in present:
            changes.append(f"ADD COLUMN {column} {kind}")
        elif present[column] != kind:
            changes.append(f"ALTER COLUMN {column} TYPE {kind} USING NULL")
    try:
        if changes:
            engine.execute(f"ALTER TABLE {target} {', '.join(changes)}")
    except EngineError as error:
        if isinstance(error.__cause__, errors.DependentObjectsStillExist | errors.FeatureNotSupported):
            raise SqlmineError(
                f'"{name}" was left as it is. The new predictions have other columns, and a view needs the old '
                f"ones ({error}). Drop the view, or write the predictions to another table."
            ) from error
        raise
