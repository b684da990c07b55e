"""Commands that show how a model was learnt."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqlmine.cli import shared
from sqlmine.cli.options import DEFAULT_DB, Db, Name, Reading, column_list
from sqlmine.errors import SqlmineError

if TYPE_CHECKING:
    from sqlmine.model import Model

Row = Annotated[str | None, typer.Option(help="A row's number, or its values as a=1,b=x or as JSON.")]
Rows = Annotated[
    str | None, typer.Option("--source", help="The rows to show and test on; by default the training rows.")
]

_DIAGRAMS = {".dot": "dot", ".gv": "dot", ".mmd": "mermaid"}


def show(
    name: Name,
    *,
    sql: Annotated[bool, typer.Option("--sql", help="Print the training queries as a script.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Print the training queries with their results.")] = False,
    rules: Annotated[bool, typer.Option("--rules", help="Print the IF-THEN rules.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Cut nothing.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Write a picture: .svg, .png, .pdf, .dot or .mmd.")] = None,
    kind: Annotated[str | None, typer.Option(help="Which picture: tree, regions, importance, roc and so on.")] = None,
    features: Annotated[list[str] | None, typer.Option("--features", help="The two features of a picture.")] = None,
    row: Row = None,
    source: Rows = None,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Print a model, or draw it."""
    with shared.opened(db, writes=False) as database:
        model, rows = database.model(name), reading.of(source)
        if plot is not None:
            kind = kind or _DIAGRAMS.get(plot.suffix.lower())
            model.plot(kind, features=column_list(features), row=_row(row), source=rows).save(plot)
            shared.notify(f"Wrote {plot}.")
        elif sql:
            print(model.training_sql().rstrip())
        elif steps:
            print(_steps_with_results(model, rows))
        else:
            print("\n".join(model.rules()) if rules else model.describe(full=full))


def lesson(
    name: Name,
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.")] = Path("lesson.html"),
    exercise: Annotated[bool, typer.Option("--exercise", help="Hide each answer behind a click.")] = False,
    row: Row = None,
    source: Rows = None,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Write a page that shows, step by step, how a model was learnt."""
    with shared.opened(db, writes=False) as database, shared.progress_bar(database, "Writing the lesson"):
        database.model(name).lesson(output, row=_row(row), source=reading.of(source), exercise=exercise)
    shared.notify(f"Wrote {output}.")


def _steps_with_results(model: Model, source: str | None) -> str:
    from sqlmine.teaching.steps import MOST_REPLAYED_ROWS, ONLY_STORED, with_results

    why = "Pass the training rows as --source to train again and see them all."
    if source is not None or model.rows <= MOST_REPLAYED_ROWS:
        try:
            return with_results(model.replay_steps(source))
        except SqlmineError as error:
            why = str(error)
    shared.notify(f"{ONLY_STORED} {why}")
    return with_results(model.steps)


def _row(text: str | None) -> Any:
    if text is None or text.isdecimal():
        return text and int(text)
    try:
        if text.lstrip().startswith("{"):
            return json.loads(text)
        return dict(map(str.strip, pair.split("=", 1)) for pair in text.split(","))  # type: ignore[misc]
    except ValueError:
        raise SqlmineError(f'--row takes a number, or values as a=1,b=x or as JSON, not "{text}".') from None


COMMANDS = (show, lesson)
