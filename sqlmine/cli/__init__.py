"""The `sqlmine` command. Commands import what they need when they run, so that --help is quick."""

from __future__ import annotations

import os
import sys

import typer

from sqlmine.cli import catalog, judging, modelling, teaching
from sqlmine.cli.reading import reads_files
from sqlmine.errors import SqlmineError

app = typer.Typer(
    help="Classification that runs inside the database.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_READERS = (*modelling.COMMANDS, *judging.COMMANDS, *teaching.COMMANDS)
for command in (*_READERS, *catalog.COMMANDS):
    app.command()(reads_files(command) if command in _READERS else command)


def main() -> None:
    try:
        app()
    except SqlmineError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
