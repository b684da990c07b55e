"""Commands that say how good a model is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from sqlmine.cli import shared
from sqlmine.cli.shared import (
    DEFAULT_DB,
    Algorithm,
    AsCsv,
    AsJson,
    Db,
    Exclude,
    Features,
    Name,
    Settings,
    SourceText,
    Target,
)

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Report

Method = Annotated[str, typer.Option(help="holdout, kfold, loo or bootstrap.")]
Folds = Annotated[str | None, typer.Option(help="How many folds, or the column that holds them.")]
TestSize = Annotated[float | None, typer.Option(help="The share of the rows, or their number, to hold out.")]
Repeats = Annotated[int | None, typer.Option(help="How often to split anew.")]
Group = Annotated[str | None, typer.Option(help="Keep rows that agree on this column together.")]
Time = Annotated[str | None, typer.Option(help="Learn from earlier rows by this column, and test on later ones.")]


def evaluate(
    name: Name,
    source: SourceText,
    positive: Annotated[str | None, typer.Option(help="The positive one of two classes.")] = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Measure a stored model on labelled rows."""
    with shared.opened(db, writes=False) as database:
        _print(database.model(name).evaluate(source, positive=positive), as_csv, as_json)


def validate(
    source: SourceText,
    target: Target,
    algorithm: Algorithm = "cart",
    method: Method = "kfold",
    folds: Folds = None,
    test_size: TestSize = None,
    repeats: Repeats = None,
    group: Group = None,
    time: Time = None,
    features: Features = None,
    exclude: Exclude = None,
    settings: Settings = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Estimate how an algorithm does on rows that it has not seen. Stores nothing."""
    splitting = _splitting(method, folds, test_size, repeats, group, time)
    options = shared.parse_settings(settings, features, exclude, **splitting)
    with shared.opened(shared.or_memory(db), writes=False) as database, shared.progress_bar(database, "Validating"):
        report = database.validate(source, target=target, algorithm=algorithm, **options)
    _print(report, as_csv, as_json)


def compare(
    source: SourceText,
    target: Target,
    algorithms: Annotated[
        list[str] | None,
        typer.Option("--algorithm", "--algorithms", help="As cart,knn or 'cart(max_depth=[2,4])'. By default, all."),
    ] = None,
    method: Method = "kfold",
    folds: Folds = None,
    test_size: TestSize = None,
    repeats: Repeats = None,
    group: Group = None,
    time: Time = None,
    features: Features = None,
    exclude: Exclude = None,
    settings: Settings = None,
    as_csv: AsCsv = False,
    as_json: AsJson = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Rank algorithms on the same folds. Stores nothing."""
    from sqlmine.statements import algorithm_entries

    splitting = _splitting(method, folds, test_size, repeats, group, time)
    options = shared.parse_settings(settings, features, exclude, **splitting)
    entries = algorithm_entries(",".join(algorithms)) if algorithms else None
    with shared.opened(shared.or_memory(db), writes=False) as database, shared.progress_bar(database, "Comparing"):
        ranking = database.compare(source, target=target, algorithms=entries, **options)
    if as_csv or as_json:
        shared.print_table(ranking.table, as_csv, as_json)
    else:
        print(ranking)


def _splitting(
    method: str, folds: str | None, test_size: float | None, repeats: int | None, group: str | None, time: str | None
) -> dict[str, Any]:
    return {
        "method": "holdout" if test_size is not None and method == "kfold" and folds is None else method,
        "folds": int(folds) if folds and folds.isdecimal() else folds,
        "test_size": int(test_size) if test_size and test_size.is_integer() else test_size,
        "repeats": repeats,
        "group": group,
        "time": time,
    }


def _print(report: Report, as_csv: bool, as_json: bool) -> None:
    import pyarrow as pa

    for notice in report.notices:
        shared.notify(notice)
    if as_json:
        shared.print_json(report.to_dict())
    elif as_csv:
        figures = {name: [value] for name, value in report.to_dict().items() if not isinstance(value, pa.Table | list)}
        shared.print_table(pa.table(figures), as_csv, as_json)
    else:
        print(report)


COMMANDS = (evaluate, validate, compare)
