"""What commands have in common while they run: the connection, Ctrl-C, progress and notices."""

from __future__ import annotations

import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sqlmine.errors import SqlmineError

if TYPE_CHECKING:
    from sqlmine.database import Database

_QUIET_SECONDS = 0.7


@contextmanager
def opened(db: str, *, writes: bool, read_only: bool = False, creates: bool = True) -> Iterator[Database]:
    from sqlmine.backends.addresses import locate
    from sqlmine.database import connect

    is_duckdb = locate(db)[0] == "duckdb"
    if is_duckdb and not (writes and creates) and ":" not in db and not Path(db).expanduser().exists():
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
def printed_warnings(level: int = logging.WARNING) -> Iterator[None]:
    log, handler = logging.getLogger("sqlmine"), logging.StreamHandler()
    before = log.level
    log.addHandler(handler)
    log.setLevel(level)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(before)


def notify(message: str) -> None:
    print(message, file=sys.stderr)
