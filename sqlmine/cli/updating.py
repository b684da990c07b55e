"""The command that adds rows to a model."""

from __future__ import annotations

from typing import Annotated

import typer

from sqlmine.cli import shared
from sqlmine.cli.options import DEFAULT_DB, Activate, Db, Name, Reading, SourceText, Training


def update(
    name: Name,
    source: SourceText,
    *,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="For boosting, such as trees=20.")
    ] = None,
    activate: Activate = True,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Store a new version that has also learnt these rows. For naive_bayes, knn and boosting."""
    rows, options = reading.of(source), {"activate": activate} | Training(settings=settings).keywords()
    with shared.opened(db, writes=True) as database:
        with shared.progress_bar(database, "Updating"):
            model = database.model(name).update(rows, **options)
        for notice in model.notices:
            shared.notify(notice)
        if not options["activate"]:
            shared.notify(f"{model.name}@{model.version} is a candidate until it is promoted or activated.")
        print(model.describe(notices=False))


COMMANDS = (update,)
