"""The options that say how to read a file, for every command that takes a source."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from sqlmine.errors import SqlmineError

_OPTIONS = {
    "delimiter": Annotated[str | None, typer.Option(help="A CSV file's delimiter, such as ; or tab.")],
    "decimal": Annotated[str | None, typer.Option(help="Its decimal sign: . or ,")],
    "encoding": Annotated[str | None, typer.Option(help="Its encoding, such as utf-16 or cp1252.")],
    "null": Annotated[list[str] | None, typer.Option(help="What it writes for a missing value. May be repeated.")],
    "date_format": Annotated[str | None, typer.Option(help="How it writes dates, such as %d/%m/%Y.")],
    "sheet": Annotated[str | None, typer.Option(help="A workbook's sheet.")],
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options. If any is given, the command's `source` arrives as a `File`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) not in (None, [])}
        if given:
            from sqlmine.sources.files import File
            from sqlmine.sources.tables import is_file

            if not is_file(arguments["source"] or ""):
                raise SqlmineError(f"--{next(iter(given)).replace('_', '-')} is for a file, and the source is not one.")
            arguments["source"] = File(arguments["source"], **given)
        command(**arguments)

    own = inspect.signature(command, eval_str=True)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _OPTIONS.items()
    ]
    with_options.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {name: parameter.annotation for name, parameter in own.parameters.items()} | _OPTIONS
    return with_options
