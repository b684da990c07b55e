"""Arguments, connections and output that the commands have in common."""

from __future__ import annotations

import json
import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqlmine.errors import SqlmineError

if TYPE_CHECKING:
    import pyarrow as pa

    from sqlmine.database import Database

DEFAULT_DB = "sqlmine.duckdb"
Db = Annotated[str, typer.Option("--db", help="A DuckDB file, a PostgreSQL connection string or a Spark master.")]
Name = Annotated[str, typer.Argument(help="A model's name, or name@version.")]
SourceText = Annotated[str, typer.Argument(help="A table, a SELECT, or a CSV, Parquet, Excel or ARFF file.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="An option, such as max_depth=4.")
]
Target = Annotated[str, typer.Option("--target", help="The column to predict.")]
Algorithm = Annotated[str, typer.Option("--algorithm", help="id3, cart, naive_bayes, knn and so on.")]
Features = Annotated[list[str] | None, typer.Option("--features", help="The only columns to learn from, as a,b,c.")]
Exclude = Annotated[list[str] | None, typer.Option("--exclude", help="Columns not to learn from.")]

_TERMINAL_ROWS = 40
_QUIET_SECONDS = 0.7


@contextmanager
def opened(db: str, *, writes: bool, read_only: bool = False) -> Iterator[Database]:
    from sqlmine.backends.addresses import locate
    from sqlmine.database import connect

    is_duckdb = locate(db)[0] == "duckdb"
    if is_duckdb and not writes and ":" not in db and not Path(db).expanduser().exists():
        raise SqlmineError(f'There is no database "{db}". Train a model first, or pass --db.')
    # The commands print a model's notices themselves.
    logging.getLogger("sqlmine").addHandler(logging.NullHandler())
    read_only = not writes and db != ":memory:" if is_duckdb else read_only
    try:
        with connect(db, read_only=read_only) as database, _interruptible(database):
            yield database
    except KeyboardInterrupt:
        notify("Interrupted. Unfinished work was discarded, and the stored models are intact.")
        raise typer.Exit(130) from None


@contextmanager
def _interruptible(database: Database) -> Iterator[None]:
    """Python runs a signal's handler only between calls, and a query can be one long call."""

    def watch() -> None:
        while number := listening.recv(1):
            if number[0] == signal.SIGINT:
                database.interrupt()

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    listening, signalled = socket.socketpair()
    signalled.setblocking(False)
    before, watcher = signal.set_wakeup_fd(signalled.fileno()), threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        signalled.close()
        watcher.join()
        listening.close()


def or_memory(db: str) -> str:
    """For commands that store nothing, the default file need not exist."""
    return ":memory:" if db == DEFAULT_DB and not Path(db).exists() else db


@contextmanager
def progress_bar(database: Database, title: str) -> Iterator[None]:
    """Shows the running query on a terminal, once the work has taken a moment."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task(title, total=None)
    started = time.monotonic()

    def show(step: str) -> None:
        bar.update(task, description=step)
        if time.monotonic() - started > _QUIET_SECONDS:
            bar.start()

    database.progress = show
    try:
        yield
    finally:
        database.progress = None
        if bar.live.is_started:
            bar.stop()


@contextmanager
def printed_warnings() -> Iterator[None]:
    handler = logging.StreamHandler()
    logging.getLogger("sqlmine").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("sqlmine").removeHandler(handler)


def notify(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    from sqlmine.sources.values import plain

    print(json.dumps(plain(value), ensure_ascii=False, indent=2))


def print_table(table: pa.Table, as_csv: bool, as_json: bool) -> None:
    from sqlmine.display import tables
    from sqlmine.sources.output import print_csv

    if as_json:
        print_json(table)
    elif as_csv:
        print_csv(table, sys.stdout)
    elif table.num_columns:
        print(tables.as_text(table, _TERMINAL_ROWS if sys.stdout.isatty() else None))


def parse_settings(
    settings: list[str] | None, features: list[str] | None, exclude: list[str] | None, **flags: Any
) -> dict[str, Any]:
    """Keyword arguments from `--set option=value`, and from the `flags` that were given."""
    from sqlmine.statements import setting_value

    flags |= {"features": column_list(features), "exclude": column_list(exclude)}
    parsed = {name: value for name, value in flags.items() if value is not None}
    for setting in settings or []:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or not name:
            raise SqlmineError(f'--set takes option=value, not "{setting}".')
        if name in ("name", "source", "target", "algorithm", "algorithms", "self"):
            raise SqlmineError(f"{name} has an argument of its own, and cannot go in --set.")
        parsed[name] = (
            column_list([value])
            if name in ("features", "exclude", "categorical") and "[" not in value
            else setting_value(value)
        )
    return parsed


def column_list(given: list[str] | None) -> list[str] | None:
    """Names from repeated options, each of which may list several."""
    return [name.strip() for names in given for name in names.split(",")] if given else None
