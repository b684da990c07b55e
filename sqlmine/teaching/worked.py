"""One prediction, worked through. The figures come from the model's own scoring query."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.base import Lesson
from sqlmine.algorithms.lessons.subject import STORED_ROWS, Row
from sqlmine.display.page import MOST_LINES_TO_RUN, Answer, Part, Shown, Sql
from sqlmine.query.templates import render
from sqlmine.scoring.explanation import CHOICE


def worked_prediction(lesson: Lesson, row: Row) -> list[Part]:
    subject, schema, scoring = lesson.subject, lesson.schema, lesson.subject.scoring
    shares = dict(zip(schema.per_class("p"), scoring.probabilities, strict=True))
    found = subject.values(row, {"class": CHOICE} | shares)
    known = row | subject.summaries(row)
    values = {
        feature.name: ["missing" if (value := known[feature.input_name]) is None else value]
        for feature in (*schema.composites, *schema.features)
    }
    winner = found["class"] - 1
    ranked = sorted(range(len(shares)), key=lambda at: (at != winner, -found[schema.per_class("p")[at]]))
    answer = {schema.target.column: [schema.classes[at] for at in ranked]}
    probabilities = [found[schema.per_class("p")[at]] for at in ranked]
    return [
        "The row:",
        Shown(pa.table(values)),
        *lesson.prediction(row),
        Answer(
            "What is the prediction?",
            [
                f"So the prediction is {text.shown(schema.classes[winner])}, with probability {probabilities[0]:.4g}.",
                Shown(pa.table([*answer.values(), probabilities], names=[*answer, "probability"]), marked={0}),
            ],
        ),
        _scoring_sql(lesson, row),
    ]


def _scoring_sql(lesson: Lesson, row: Row) -> Sql:
    subject, caption = lesson.subject, "The query that scores this row"
    if kept := lesson.kept_rows(row):
        subject = replace(subject, scoring=replace(subject.scoring, fitted=replace(kept[0], rows=STORED_ROWS)))
    elif subject.fitted.rows is not None:
        caption += ". It reads the model's table in the catalog; `sqlmine export` writes SQL that needs none"
    query = subject.query(row, {"prediction": subject.scoring.label, "probability": subject.scoring.probability})
    sql = subject.self_contained(query, kept[1]) if kept else render(query, subject.engine.dialect)
    return Sql(sql, caption, opened=False, most=MOST_LINES_TO_RUN)
