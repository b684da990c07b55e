"""Commands that train and use models."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from sqlmine.cli import shared
from sqlmine.cli.shared import DEFAULT_DB, AsCsv, AsJson, Db, Name, Settings, SourceText

Target = Annotated[str, typer.Option("--target", help="The column to predict.")]
Algorithm = Annotated[str, typer.Option("--algorithm", help="id3, cart, naive_bayes, knn and so on.")]
Features = Annotated[list[str] | None, typer.Option("--features", help="The only columns to learn from, as a,b,c.")]
Exclude = Annotated[list[str] | None, typer.Option("--exclude", help="Columns not to learn from.")]


def train(
    source: SourceText,
    target: Target,
    algorithm: Algorithm = "cart",
    name: Annotated[str | None, typer.Option(help="The model's name; by default the file's or the table's.")] = None,
    features: Features = None,
    exclude: Exclude = None,
    settings: Settings = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Train a model and store it."""
    options = shared.parse_settings(
        settings, features=shared.column_list(features), exclude=shared.column_list(exclude)
    )
    with shared.opened(db, writes=True) as database:
        with shared.progress_bar(database, "Training"):
            model = database.train(
                name or _default_name(source, target), source, target=target, algorithm=algorithm, **options
            )
        for notice in model.notices:
            shared.notify(notice)
        print(model.describe(notices=False))


def _default_name(source: str, target: str) -> str:
    from sqlmine.engines.sources import is_query

    stem = Path(source).name.split(".")[0] if Path(source).exists() else source.rpartition(".")[2]
    return target if is_query(source) or not stem or set("*?@") & set(source) else stem


def predict(
    name: Name,
    source: SourceText,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .csv or .parquet file to write.")] = None,
    prefix: Annotated[str, typer.Option(help="Put before the new columns' names.")] = "",
    as_csv: AsCsv = False,
    as_json: AsJson = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Add a prediction and its probability to each row."""
    with shared.opened(db, writes=False) as database:
        model = database.model(name)
        if output is None:
            shared.print_table(model.predict(source, prefix=prefix), as_csv, as_json)
        else:
            model.predict_to_file(source, output, prefix=prefix)
            shared.notify(f"Wrote {output}.")


COMMANDS = (train, predict)
