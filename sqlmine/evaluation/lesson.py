"""A report's lesson: what was held out, the confusion matrix, and each metric worked out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlmine.evaluation import lesson_metrics as metrics
from sqlmine.evaluation import lesson_split as splits
from sqlmine.evaluation.printing import headline
from sqlmine.reports.page import page
from sqlmine.reports.parts import Answer, Heading, Part, Verbatim

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Report

_WHY = (
    "A model can do well on its own training rows just by remembering them. "
    "So it is judged on rows that it has not seen."
)


def lesson(report: Report, *, exercise: bool) -> str:
    split = report.working.split
    predictions = splits.predictions(report)
    # Where a reader can count the matrix, an exercise asks for it. Otherwise it is given.
    counted = len(predictions) == report.rows <= splits.MOST_COUNTED
    parts: list[Part] = [_WHY]
    if split is None:
        parts.append(
            f"Here the stored model {report.title} labelled {report.rows:,} rows whose class is known. Nothing was "
            "split, so there are no folds. The figures are fair only if the model did not learn from these rows."
        )
    else:
        parts += [Heading("The split"), *splits.method(split), *splits.layout(report, split)]
        parts += [Heading("The held-out rows"), *splits.results(report, split, predictions, asked=counted)]
    parts += [
        Heading("The confusion matrix"),
        *metrics.matrix(report, asked=counted),
        *metrics.sql(report, "The confusion matrix"),
        Heading("Accuracy"),
        *metrics.accuracy(report),
        *metrics.interval(report),
        *(splits.point_632(report, split) if split else ()),
        Heading("Precision and recall"),
        *metrics.by_class(report),
        Heading("Beyond accuracy"),
        *metrics.agreement(report),
        *metrics.cost(report),
        *metrics.sql(report, "The metrics of the whole model"),
        Heading("The probabilities"),
        *metrics.ranking(report, counted=counted, exercise=exercise),
        *metrics.losses(report, predictions if counted else [], exercise=exercise),
        Heading("The conclusion"),
        _conclusion(report),
    ]
    return page(f"{'Validating' if split else 'Evaluating'} {report.title}", parts, exercise=exercise)


def short_lesson(report: Report) -> Iterator[Part]:
    """For the end of a model's lesson."""
    yield _WHY
    if split := report.working.split:
        yield from splits.method(split)
        yield from splits.bands(split)
    yield from metrics.matrix(report, asked=False)
    yield from metrics.accuracy(report)
    yield _conclusion(report)
    yield from metrics.picture(report, "roc")
    yield "model.validate().lesson(path) writes a page on this validation, with every fold and every metric worked out."


def _conclusion(report: Report) -> Part:
    verdict = Verbatim(report.warning or "On these rows, the model is clearly better than guessing.", "note")
    return Answer("Is the model better than guessing?", [*headline(report).splitlines(), verdict])
