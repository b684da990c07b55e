"""The command that checks new rows for drift."""

from __future__ import annotations

import typer

from sqlmine.cli import shared
from sqlmine.cli.options import DEFAULT_DB, Db, Name, Printing, Reading, SourceText

_DRIFTED = 3  # 1 is an error, and 2 a wrong command line


def drift(name: Name, source: SourceText, *, printing: Printing, db: Db = DEFAULT_DB, reading: Reading) -> None:
    """Compare new rows with a model's training rows. Exits with status 3 if anything has drifted."""
    with shared.opened(db, writes=False) as database:
        report = database.model(name).drift(reading.of(source))
    printing.print(report)
    drifted = [f'"{row["feature"]}"' for row in report.to_pylist() if row["drifted"]]
    shared.notify(f"Drifted: {', '.join(drifted)}." if drifted else "No drift was found.")
    if drifted:
        raise typer.Exit(_DRIFTED)


COMMANDS = (drift,)
