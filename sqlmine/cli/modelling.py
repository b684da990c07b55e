"""Commands that train and use models."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sqlmine.cli import shared
from sqlmine.cli.options import (
    DEFAULT_DB,
    Activate,
    Algorithm,
    Db,
    Name,
    Printing,
    Probabilities,
    Reading,
    SourceText,
    Target,
    Training,
)
from sqlmine.errors import SqlmineError

if TYPE_CHECKING:
    from sqlmine.model import Model


def train(
    source: SourceText,
    target: Target,
    *,
    algorithm: Algorithm = "cart",
    name: Annotated[str | None, typer.Option(help="The model's name; by default the file's or the table's.")] = None,
    training: Training,
    activate: Activate = True,
    estimate: Annotated[bool, typer.Option(help="End with an estimate on held-out rows.")] = True,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Train a model and store it."""
    rows, options = reading.of(source), training.keywords()
    options.setdefault("activate", activate)
    with shared.opened(db, writes=True) as database:
        with shared.progress_bar(database, "Training"):
            model = database.train(
                name or _default_name(source, target), rows, target=target, algorithm=algorithm, **options
            )
        for notice in model.notices:
            shared.notify(notice)
        print(model.describe(notices=False), flush=True)
        if not options["activate"]:
            shared.notify(f"{model.name}@{model.version} is a candidate until it is promoted or activated.")
        if estimate:
            with shared.progress_bar(database, "Estimating"):
                verdict = _estimate(model)
            print(f"\n{verdict}")


def _estimate(model: Model) -> str:
    from sqlmine.evaluation.printing import headline

    try:
        report = model.validate()
    except SqlmineError as error:
        return f"The model is stored, but has no estimate on held-out rows. {error}"
    return "\n".join(filter(None, [f"On held-out rows ({report.title}):", headline(report), report.warning]))


def _default_name(source: str, target: str) -> str:
    from sqlmine.sources.tables import is_file, is_query

    stem = Path(source).name.split(".")[0] if not is_query(source) and is_file(source) else source.rpartition(".")[2]
    return target if is_query(source) or not stem or set("*?@") & set(source) else stem


def predict(
    name: Name,
    source: SourceText,
    *,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file to write.")] = None,
    prefix: Annotated[str, typer.Option(help="Put before the new columns' names.")] = "",
    probabilities: Probabilities = False,
    printing: Printing,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Add a prediction and its probability to each row."""
    with shared.opened(db, writes=False) as database, shared.printed_warnings():
        model = database.model(name)
        if output is None:
            as_typed = not printing.as_json
            printing.print(
                model.predict(reading.of(source), prefix=prefix, as_typed=as_typed, probabilities=probabilities)
            )
        else:
            model.predict_to_file(reading.of(source), output, prefix=prefix, probabilities=probabilities)
            shared.notify(f"Wrote {output}.")


COMMANDS = (train, predict)
