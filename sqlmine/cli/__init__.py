"""The `sqlmine` command. Commands import what they need when they run, so that --help is quick."""

from __future__ import annotations

import io
import os
import sys

import typer

from sqlmine.cli import catalog, deciding, drift, judging, modelling, teaching, updating
from sqlmine.cli.options import with_groups
from sqlmine.errors import SqlmineError

app = typer.Typer(
    help="Classification that runs inside the database.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (modelling, updating, judging, deciding, drift, teaching, catalog):
    for command in module.COMMANDS:
        app.command()(with_groups(command))


def _set_output_encoding() -> None:
    """Files and pipes get UTF-8 whatever the locale. A terminal gets escapes for what it cannot show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        if sys.stdout.isatty():
            sys.stdout.reconfigure(errors="backslashreplace")
        else:  # translating line ends would change the text inside SQL's and CSV's quotes
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def main() -> None:
    _set_output_encoding()
    try:
        app()
    except SqlmineError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
