"""Commands that choose a model's decision rule, and its active version."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from sqlmine.cli import shared
from sqlmine.cli.catalog import ModelName
from sqlmine.cli.judging import Positive
from sqlmine.cli.options import DEFAULT_DB, Activate, Db, Name, Printing, Reading, SourceText

if TYPE_CHECKING:
    from sqlmine.model import Model

CostsText = Annotated[
    str | None, Option("--costs", help="Each mistake's cost, by (actual, predicted), as \"{('yes', 'no'): 5}\".")
]
# 1 is an error, and 2 a command line that cannot be read.
_KEPT = 3


def decide(
    name: Name,
    *,
    threshold: Annotated[float | None, Option(help="Predict positive at this probability or more.")] = None,
    costs: CostsText = None,
    positive: Positive = None,
    activate: Activate = True,
    db: Db = DEFAULT_DB,
) -> None:
    """Store a version with another threshold or other costs, without training again."""
    with shared.opened(db, writes=True, creates=False) as database:
        rule = {"positive": positive, "threshold": threshold, "costs": _costs(costs)}
        _print_rule(database.model(name).with_decision(**rule, activate=activate), activate)


def tune(
    name: Name,
    source: SourceText,
    *,
    metric: Annotated[str, Option(help="f1_score, accuracy, balanced_accuracy or mcc.")] = "f1_score",
    costs: CostsText = None,
    positive: Positive = None,
    activate: Activate = True,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Store a version with the threshold that does best on labelled rows."""
    with shared.opened(db, writes=True, creates=False) as database, shared.printed_warnings(logging.INFO):
        model, rows = database.model(name), reading.of(source)
        _print_rule(model.tune_threshold(rows, metric, _costs(costs), positive=positive, activate=activate), activate)


def promote(
    name: ModelName,
    source: SourceText,
    *,
    rank_by: Annotated[str, Option(help="log_loss, brier_score, roc_auc, accuracy, f1_score or cost.")] = "log_loss",
    costs: CostsText = None,
    significant: Annotated[bool, Option("--significant", help="Only if the gain is unlikely to be chance.")] = False,
    printing: Printing,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Activate the newest version if it beats the active one on labelled rows.

    The exit status is 0 if it was promoted, 3 if the active version was kept, and 1 after an error.
    """
    import pyarrow as pa

    with shared.opened(db, writes=True, creates=False) as database, shared.printed_warnings():
        result = database.promote(name, reading.of(source), rank_by, costs=_costs(costs), significant=significant)
    if printing.for_programs:
        printing.print(result.to_dict() if printing.as_json else pa.Table.from_pylist([result.to_dict()]))
    else:
        print(result)
    raise typer.Exit(0 if result.promoted else _KEPT)


def activate(name: ModelName, version: int, db: Db = DEFAULT_DB) -> None:
    """Make a version the active one, as when rolling back."""
    with shared.opened(db, writes=True, creates=False) as database:
        database.activate(name, version)
    print(f"{name}@{version} is active.")


def _costs(text: str | None) -> Any:
    from sqlmine.statements import setting_value

    return None if text is None else setting_value(text)


def _print_rule(model: Model, active: bool) -> None:
    from sqlmine.teaching.summary import decision_lines

    rule = decision_lines(model._record.fitted.schema) or ["Predicts the likeliest class."]
    print(f"{model.name}@{model.version} is {'active' if active else 'a candidate'}.", *rule)


COMMANDS = (decide, tune, promote, activate)
