"""Commands that look at and look after the stored models."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from sqlmine.cli import shared
from sqlmine.cli.shared import DEFAULT_DB, AsCsv, AsJson, Db, Name


def show(
    name: Name,
    sql: Annotated[bool, typer.Option("--sql", help="Print the training queries as a script.")] = False,
    rules: Annotated[bool, typer.Option("--rules", help="Print the IF-THEN rules.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Cut nothing.")] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Print a model."""
    from sqlmine.query.steps import script

    with shared.opened(db, writes=False) as database:
        model = database.model(name)
        if sql:
            print(script(model.steps), end="")
        else:
            print("\n".join(model.rules()) if rules else model.describe(full=full))


def models(as_csv: AsCsv = False, as_json: AsJson = False, db: Db = DEFAULT_DB) -> None:
    """List the stored models."""
    with shared.opened(db, writes=False) as database:
        listing = database.models()
    shared.print_table(listing if as_csv or as_json else listing.drop_columns(["features", "options"]), as_csv, as_json)


def sql(
    query: Annotated[str, typer.Argument(help="SQL, or - to read it from standard input.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="Open the database read-only.")] = False,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Run SQL, including CREATE MODEL and DROP MODEL."""
    with shared.opened(db, writes=not read_only) as database, shared.progress_bar(database, "Running"):
        result = database.sql(sys.stdin.read() if query == "-" else query)
    shared.print_table(result, as_csv, as_json)


def upgrade(db: Db = DEFAULT_DB) -> None:
    """Move a DuckDB 1.x file to the faster dispatch. DuckDB before 1.4 cannot open it afterwards."""
    with shared.opened(db, writes=False):
        pass  # refuses a file that does not exist, rather than creating it
    with shared.opened(db, writes=True) as database:
        moved = database.upgrade()
    print(
        "Upgraded the storage format and rebuilt the functions."
        if moved
        else "Rebuilt the functions. The storage format was current."
    )


COMMANDS = (show, models, sql, upgrade)
