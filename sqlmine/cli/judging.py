"""Commands that say how good a model is."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sqlmine.cli import shared
from sqlmine.cli.options import DEFAULT_DB, Algorithm, Db, Name, Printing, Reading, SourceText, Target, Training
from sqlmine.errors import SqlmineError

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Report

Positive = Annotated[str | None, Option(help="The positive one of two classes.")]
Algorithms = Annotated[
    list[str] | None,
    Option("--algorithm", "--algorithms", help="As cart,knn or 'cart(max_depth=[2,4])'. By default, all."),
]


@dataclass
class Splitting:
    method: Annotated[str, Option(help="holdout, kfold, loo or bootstrap.")] = "kfold"
    folds: Annotated[str | None, Option(help="How many folds, or the column that holds them.")] = None
    test_size: Annotated[float | None, Option(help="The share of the rows, or their number, to hold out.")] = None
    repeats: Annotated[int | None, Option(help="How many times to repeat the validation, with new splits.")] = None
    group: Annotated[str | None, Option(help="Keep rows with the same value of this column in one fold.")] = None
    time: Annotated[str | None, Option(help="Learn from earlier rows by this column, and test on later ones.")] = None

    def keywords(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        if self.test_size is not None and self.method == "kfold" and self.folds is None:
            given["method"] = "holdout"
        if self.folds and self.folds.isdecimal():
            given["folds"] = int(self.folds)
        if self.test_size and self.test_size.is_integer():
            given["test_size"] = int(self.test_size)
        return given


@dataclass
class Teaching:
    lesson: Annotated[Path | None, Option(help="Write an .html page that works out every figure.")] = None
    exercise: Annotated[bool, Option("--exercise", help="On that page, hide each answer behind a click.")] = False

    def check(self, *inputs: str) -> None:
        """A validation can take long, so a page that cannot be written is refused first."""
        if self.lesson is not None:
            from sqlmine.reports.saving import check_page_path

            check_page_path(self.lesson, inputs)
        elif self.exercise:
            raise SqlmineError("--exercise is a kind of lesson. Name its page too, as in --lesson exercise.html.")

    def write(self, report: Report) -> None:
        if self.lesson is not None:
            report.lesson(self.lesson, self.exercise)
            shared.notify(f"Wrote {self.lesson}.")


def evaluate(
    name: Name,
    source: SourceText,
    *,
    positive: Positive = None,
    plot: Annotated[Path | None, Option(help="Draw a picture into this .svg, .png or .pdf file.")] = None,
    kind: Annotated[str, Option(help="Which picture: calibration, roc or confusion.")] = "calibration",
    teaching: Teaching,
    printing: Printing,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Measure a stored model on labelled rows."""
    teaching.check(source, db)
    with shared.opened(db, writes=False) as database:
        report = database.model(name).evaluate(reading.of(source), positive=positive)
    if plot:
        report.plot(kind).save(plot)
    _print(report, printing)
    teaching.write(report)


def validate(
    source: SourceText,
    target: Target,
    *,
    algorithm: Algorithm = "cart",
    splitting: Splitting,
    training: Training,
    teaching: Teaching,
    printing: Printing,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Estimate how an algorithm does on rows that it has not seen. Stores nothing."""
    teaching.check(source, db)
    options = splitting.keywords() | training.keywords()
    with shared.opened(_or_memory(db), writes=False) as database, shared.progress_bar(database, "Validating"):
        report = database.validate(reading.of(source), target=target, algorithm=algorithm, **options)
    _print(report, printing)
    teaching.write(report)


def compare(
    source: SourceText,
    target: Target,
    *,
    algorithms: Algorithms = None,
    splitting: Splitting,
    training: Training,
    printing: Printing,
    db: Db = DEFAULT_DB,
    reading: Reading,
) -> None:
    """Rank algorithms on the same folds. Stores nothing."""
    from sqlmine.statements import algorithm_entries

    options = splitting.keywords() | training.keywords()
    entries = algorithm_entries(",".join(algorithms)) if algorithms else None
    with shared.opened(_or_memory(db), writes=False) as database, shared.progress_bar(database, "Comparing"):
        ranking = database.compare(reading.of(source), target=target, algorithms=entries, **options)
    if printing.for_programs:
        printing.print(ranking.table)
    else:
        print(ranking)


def _or_memory(db: str) -> str:
    """For commands that store nothing, the default file need not exist."""
    return ":memory:" if db == DEFAULT_DB and not Path(db).exists() else db


def _print(report: Report, printing: Printing) -> None:
    import pyarrow as pa

    for notice in report.notices:
        shared.notify(notice)
    if printing.as_json:
        printing.print(report.to_dict())
    elif printing.as_csv:
        figures = {name: [value] for name, value in report.to_dict().items() if not isinstance(value, pa.Table | list)}
        printing.print(pa.table(figures))
    else:
        print(report)


COMMANDS = (evaluate, validate, compare)
