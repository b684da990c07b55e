"""A lesson: how one model was learnt, query by query."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Sequence

from sqlmine.algorithms import classifier_named, text
from sqlmine.display.picture import Picture, can_plot
from sqlmine.errors import SqlmineError
from sqlmine.evaluation import printing
from sqlmine.query.steps import Step
from sqlmine.teaching import plots
from sqlmine.teaching.page import Folded, Heading, Part, Shown, Sql, Verbatim, page
from sqlmine.teaching.replay import replayed_steps
from sqlmine.teaching.steps import ONLY_STORED, readable, winners
from sqlmine.teaching.subject import RowChoice, Subject
from sqlmine.teaching.summary import summary
from sqlmine.teaching.worked import worked_prediction

_DATA_ROWS = 16
_MOST_STEPS = 48
_MOST_LINES = 60


def lesson(subject: Subject, row: RowChoice, whole_steps: Sequence[Step] | None) -> str:
    """Without `whole_steps`, the results that are not stored come from training again."""
    chosen = subject.row(row)
    parts = [
        *_method(subject),
        *_data(subject),
        *_steps(subject, whole_steps),
        *_model(subject),
        Heading("One prediction"),
        *worked_prediction(subject, chosen),
        *_pictures(subject, ["neighbours"], row),
        *_evaluation(subject),
    ]
    return page(f"{subject.scoring.classifier.title} for {subject.schema.target.column}", parts)


def _method(subject: Subject) -> Iterator[Part]:
    """An algorithm's module opens with its idea and its formulas."""
    for name in dict.fromkeys([subject.record.algorithm, subject.scoring.classifier.name]):
        for paragraph in (inspect.getdoc(inspect.getmodule(type(classifier_named(name)))) or "").split("\n\n"):
            yield " ".join(paragraph.split()) if paragraph.endswith(".") else Verbatim(paragraph, "formula")


def _data(subject: Subject) -> Iterator[Part]:
    schema = subject.schema
    yield Heading("The data")
    yield (
        f"{subject.reference} learnt from {text.counted(subject.record.rows, 'row')} to predict "
        f"{schema.target.column} from {text.listed(schema.columns, 24)[1:-1]}."
    )
    yield from subject.record.notices[:12]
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
        yield Shown(
            rows, rows=max(rows.num_rows, subject.record.rows) if rows.num_rows > _DATA_ROWS else None, most=_DATA_ROWS
        )


def _steps(subject: Subject, steps: Sequence[Step] | None) -> Iterator[Part]:
    yield Heading("The steps")
    if steps is None:
        try:
            steps = replayed_steps(subject)
        except SqlmineError as error:
            steps = subject.steps
            yield f"{ONLY_STORED} {error}"
    if not steps:
        yield "This model was loaded from a file, which holds no training queries."
    numbered = list(enumerate(steps[:_MOST_STEPS], 1))
    if checks := [(number, step) for number, step in numbered if step.is_check]:
        caption = f"Steps 1 to {len(checks)} read the table, count its classes and categories, and choose its columns"
        yield Folded(caption, list(_numbered_steps(checks)))
    yield from _numbered_steps(numbered[len(checks) :])
    if len(steps) > _MOST_STEPS:
        yield f"Cut: {len(steps) - _MOST_STEPS:,} more steps follow. `sqlmine show --steps` prints them all."


def _numbered_steps(steps: list[tuple[int, Step]]) -> Iterator[Part]:
    seen: set[str] = set()
    for number, step in steps:
        kind = re.sub(r"\d+", "", step.title)
        yield Heading(f"{number}. {step.title}", 3)
        if kind not in seen:
            yield from _opening_comment(step)
        caption = "The SQL that ran" + ", which calls a Python function" * step.uses_python
        yield Sql(step.sql, caption, opened=kind not in seen)
        if step.result is not None:
            yield Shown(readable(step.result), winners(step.result), step.rows, 12 if (step.rows or 0) > 30 else 30)
        elif step.rows is not None:
            purpose = ", for the next steps to read" * step.sql.startswith("CREATE")
            yield f"It gives {text.counted(step.rows, 'row')}{purpose}."
        if step.note:
            yield Verbatim(step.note, "note")
        seen.add(kind)


def _opening_comment(step: Step) -> Iterator[Part]:
    """A query opens with what it asks, and its formulas are the lines that are indented or are equations."""
    found = re.match(r"(?:CREATE .*\n)?((?:--.*\n)+)", step.sql)
    lines = [line[3:] for line in found[1].splitlines()] if found else []
    formulas = [line for line in lines if line.startswith("  ") or (" = " in line and not line.endswith("."))]
    if words := " ".join(line for line in lines if line not in formulas):
        yield words
    if formulas:
        yield Verbatim(inspect.cleandoc("\n" + "\n".join(formulas)), "formula")


def _model(subject: Subject) -> Iterator[Part]:
    yield Heading("The model")
    yield from _pictures(subject, ["tree", "likelihoods", "memberships"])
    yield Verbatim(summary(subject.reference, subject.record, _MOST_LINES, notices=False))
    if "tree" in plots.kinds_of(subject):
        yield Heading("Its rules", 3)
        yield Verbatim(
            "\n".join(text.cut(list(map(str, subject.scoring.classifier.rules(subject.fitted))), _MOST_LINES))
        )
    yield from _pictures(subject, ["regions", "history", "importance"])
    if not can_plot():
        yield 'With sqlmine\'s extra "plot" installed, this page has pictures too.'


def _pictures(subject: Subject, kinds: list[str], row: RowChoice = None) -> Iterator[Part]:
    for kind in kinds if can_plot() else ():
        if kind in plots.kinds_of(subject) and isinstance(picture := plots.plot(subject, kind, row=row), Picture):
            yield [picture]


def _evaluation(subject: Subject) -> Iterator[Part]:
    yield Heading("The evaluation")
    try:
        report = subject.validate()
    except SqlmineError as error:
        yield f"There is no estimate on held-out rows. {error}"
        return
    yield "A model must be judged on rows that it has not seen. So the method learns again, with some rows held out."
    for block in printing.of_report(report):
        yield from block.splitlines() if isinstance(block, str) else [Shown(block)]
    if can_plot():
        yield [report.plot("confusion"), report.plot("roc")]
