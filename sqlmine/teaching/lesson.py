"""A model's lesson: the data, the decisions, the model, one prediction and an evaluation."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlmine.algorithms import classifier_named, text
from sqlmine.algorithms.lessons import charts
from sqlmine.algorithms.lessons.statements import statements
from sqlmine.algorithms.lessons.subject import RowChoice
from sqlmine.errors import SqlmineError
from sqlmine.evaluation.lesson import short_lesson
from sqlmine.query.steps import Step
from sqlmine.reports.page import page
from sqlmine.reports.parts import Answer, Card, Folded, Heading, LeftOut, Part, Table, Verbatim
from sqlmine.reports.picture import can_plot
from sqlmine.teaching.replay import replayed_steps
from sqlmine.teaching.steps import MOST_REPLAYED_ROWS, ONLY_STORED
from sqlmine.teaching.subject import StoredSubject
from sqlmine.teaching.summary import ranking, summary
from sqlmine.teaching.worked import worked_prediction

_DATA_ROWS = 16
_MOST_LINES = 60


def lesson(subject: StoredSubject, row: RowChoice, *, exercise: bool) -> str:
    chosen = subject.row(row)
    subject, lacking = _with_all_results(subject)
    own = subject.lesson
    parts = [
        *_method(subject, formulas=not own.has_formulas),
        *_data(subject),
        Heading("Learning"),
        *_choice(subject),
        *lacking,
        *own.learning(),
        Heading("The model"),
        Answer(own.model_question, [*own.model(), *_summary(subject)], own.model_lines),
        Heading("One prediction"),
        *worked_prediction(own, chosen),
        Heading("The evaluation"),
        *_evaluation(subject),
        *_all_statements(subject.steps),
    ]
    return page(f"{subject.scoring.classifier.title} for {subject.schema.target.column}", parts, exercise=exercise)


def _with_all_results(subject: StoredSubject) -> tuple[StoredSubject, list[Part]]:
    """The results that are not stored come from training again. The parts say why that was not done."""
    if not subject.steps:
        return subject, ["This model was loaded from a file, which holds no training queries."]
    if subject.rows > MOST_REPLAYED_ROWS:
        return subject, [f"{ONLY_STORED} A lesson trains again for them on at most {MOST_REPLAYED_ROWS:,} rows."]
    try:
        return replace(subject, steps=replayed_steps(subject)), []
    except SqlmineError as error:
        as_now = " The rows above, the pictures and the evaluation use the source as it is now."
        return subject, [f"{ONLY_STORED} {error}{as_now * (subject.source is not None)}"]


def _method(subject: StoredSubject, *, formulas: bool) -> Iterator[Part]:
    """An algorithm's module opens with its idea and its formulas."""
    for name in dict.fromkeys([subject.record.algorithm, subject.scoring.classifier.name]):
        for paragraph in (inspect.getdoc(inspect.getmodule(type(classifier_named(name)))) or "").split("\n\n"):
            if paragraph.endswith("."):
                yield " ".join(paragraph.split())
            elif formulas:
                yield Verbatim(paragraph, "formula")


def _data(subject: StoredSubject) -> Iterator[Part]:
    schema = subject.schema
    yield Heading("The data")
    yield (
        f"{subject.reference} learnt from {text.counted(subject.record.rows, 'row')} to predict "
        f"{schema.target.column} from {text.listed(schema.columns, 24)[1:-1]}."
    )
    if weight := subject.options.get("sample_weight"):
        yield f"Each row counts as much as its value in the column {weight}."
    if subject.source is None:
        why = "came in several parts" if subject.record.updates else "cannot be found now"
        yield f"The rows {why}, so they are not shown."
    else:
        if (count := subject.usable_rows()) != subject.record.rows:
            yield (
                f"The source has {text.counted(count, 'labelled row')} now, so it is not what the model learnt from. "
                "The rows below, the pictures and the evaluation use it as it is now; the steps are those of training."
            )
        rows = subject.first_rows(_DATA_ROWS + 1)
        yield Table.of(
            rows, count=max(rows.num_rows, subject.record.rows) if rows.num_rows > _DATA_ROWS else None, most=_DATA_ROWS
        )
    if subject.notices:
        yield Folded("What training noticed in the data", text.cut(list(subject.notices), _MOST_LINES))


def _choice(subject: StoredSubject) -> Iterator[Part]:
    if lines := ranking(subject.record.ranking):
        chosen = f"So {subject.scoring.classifier.name} learns from all the rows, as follows."
        yield Card("The choice of a method", [Verbatim("\n".join(lines)), chosen])


def _summary(subject: StoredSubject) -> Iterator[Part]:
    printed = summary(subject.reference, subject.record, _MOST_LINES, notices=False)
    yield Folded("The model as `sqlmine show` prints it", [Verbatim(printed)])
    if can_plot():
        yield [charts.importance(subject.record.importance())]
    else:
        yield 'With sqlmine\'s extra "plot" installed, this page has pictures too.'


def _evaluation(subject: StoredSubject) -> Iterator[Part]:
    if subject.rows > MOST_REPLAYED_ROWS:
        yield LeftOut("the evaluation, which would train again on this large table. `sqlmine validate` gives it")
        return
    try:
        report = subject.validate()
    except SqlmineError as error:
        yield f"There is no estimate on held-out rows. {error}"
        return
    yield from short_lesson(report)


def _all_statements(steps: Sequence[Step]) -> Iterator[Part]:
    if checks := [step for step in steps if step.is_check]:
        yield Folded("The checks that read the table and chose its columns", list(statements(checks)))
    if method := [step for step in steps if not step.is_check]:
        yield Folded("Every statement of the training, in the order that it ran", list(statements(method)))
