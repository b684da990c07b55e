"""Commands that look at and look after the stored models."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from sqlmine.cli import shared
from sqlmine.cli.options import DEFAULT_DB, Db, Name, Printing, Probabilities
from sqlmine.errors import SqlmineError

ModelName = Annotated[str, typer.Argument(help="A model's name. This applies to all its versions.")]
Role = Annotated[str, typer.Argument(help="A role, or public for every role.")]


def models(printing: Printing, db: Db = DEFAULT_DB) -> None:
    """List the stored models."""
    with shared.opened(db, writes=False) as database:
        listing = database.models()
    printing.print(listing if printing.for_programs else listing.drop_columns(["features", "options"]))


def sql(
    query: Annotated[str, typer.Argument(help="SQL, or - to read it from standard input.")],
    printing: Printing,
    read_only: Annotated[bool, typer.Option("--read-only", help="Open the database read-only.")] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Run SQL, including CREATE MODEL and DROP MODEL."""
    with (
        shared.opened(db, writes=not read_only, read_only=read_only) as database,
        shared.progress_bar(database, "Running"),
    ):
        result = database.sql(_standard_input() if query == "-" else query)
    printing.print(result)


def _standard_input() -> str:
    """What `export` wrote is UTF-8 whatever the locale."""
    if sys.stdin.isatty():
        return sys.stdin.read()
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SqlmineError("The SQL on standard input is not UTF-8. Save it in that encoding.") from None


def export(
    name: Name,
    dialect: Annotated[
        str | None, typer.Option(help="duckdb, postgres, spark, sqlite, bigquery, snowflake or trino.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="The table to score; by default one named like the model.")] = None,
    form: Annotated[str, typer.Option("--as", help="select, view or dbt.")] = "select",
    probabilities: Probabilities = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Print a model as SQL that needs no sqlmine function."""
    with shared.opened(db, writes=False) as database, shared.printed_warnings():
        print(database.model(name).export(source, dialect=dialect, form=form, probabilities=probabilities))


def save(name: Name, file: Path, db: Db = DEFAULT_DB) -> None:
    """Write a model to a JSON file that any engine can load."""
    from sqlmine.sources.output import check_output

    check_output(file, [db])
    with shared.opened(db, writes=False) as database, shared.printed_warnings():
        database.model(name).save(file)


def load(
    file: Path, name: Annotated[str | None, typer.Option(help="A new name for it.")] = None, db: Db = DEFAULT_DB
) -> None:
    """Store a model that `save` wrote."""
    with shared.opened(db, writes=True) as database:
        model = database.load(file, name=name)
    print(f"Loaded {model.name}@{model.version}.")


def upgrade(db: Db = DEFAULT_DB) -> None:
    """Bring the models of an older sqlmine up to date, and rebuild their SQL functions.

    It also converts a DuckDB 1.x file to storage format 1.4, in which calls are faster.
    DuckDB before 1.4 cannot open it afterwards.
    """
    with shared.opened(db, writes=True, creates=False) as database:
        moved = database.upgrade()
    print("The catalog and its functions are up to date." + " Upgraded the file's storage format too." * moved)


def grant(name: ModelName, role: Role, db: Db = DEFAULT_DB) -> None:
    """On PostgreSQL, let a role call a model, now and after retraining."""
    with shared.opened(db, writes=False) as database:  # so that it makes no DuckDB file only to refuse
        database.grant(name, role)
    print(f"Granted {name} to {role}.")


def revoke(name: ModelName, role: Role, db: Db = DEFAULT_DB) -> None:
    """On PostgreSQL, stop a role from calling a model."""
    with shared.opened(db, writes=False) as database, shared.printed_warnings():
        database.revoke(name, role)
    print(f"Revoked {name} from {role}.")


COMMANDS = (models, sql, export, save, load, upgrade, grant, revoke)
