"""One prediction, worked through. The figures come from the model's own scoring query."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.base import Lesson
from sqlmine.algorithms.lessons.subject import STORED_ROWS, Row
from sqlmine.features.schema import Schema
from sqlmine.query.templates import render
from sqlmine.reports.numerals import number
from sqlmine.reports.parts import MOST_LINES_TO_RUN, Answer, Beside, Equation, LeftOut, Part, Sql, Table, cell
from sqlmine.scoring.explanation import CHOICE

_MOST_ACROSS = 6
_MOST_VALUES = 48


def worked_prediction(lesson: Lesson, row: Row) -> list[Part]:
    subject, schema, scoring = lesson.subject, lesson.schema, lesson.subject.scoring
    shares = dict(zip(schema.per_class("p"), scoring.probabilities, strict=True))
    found = subject.values(row, {"class": CHOICE} | shares)
    known = row | subject.summaries(row)
    values = {
        feature.name: "missing" if (value := known[feature.input_name]) is None else value
        for feature in (*schema.composites, *schema.features)
    }
    winner, probabilities = found["class"] - 1, [found[name] for name in shares]
    ranked = sorted(range(len(shares)), key=lambda at: (at != winner, -probabilities[at]))
    lines = [[schema.classes[at], cell(probabilities[at])] for at in ranked]
    answer = Table([schema.target.column, "probability"], lines, {0})
    so = f"So the prediction is {text.shown(schema.classes[winner])}, with probability {probabilities[winner]:.4g}."
    return [
        "The row:",
        *_sideways(values),
        *lesson.prediction(row),
        *_decision(schema, probabilities),
        Answer("What is the prediction?", [so, answer]),
        _scoring_sql(lesson, row),
    ]


def _sideways(values: Mapping[str, object]) -> Iterator[Part]:
    """A few values make a row. Many would be too wide, and go in columns."""
    if len(values) <= _MOST_ACROSS:
        yield Table(list(values), [list(map(cell, values.values()))])
        return
    pairs = [(name, cell(value)) for name, value in values.items()][:_MOST_VALUES]
    half = math.ceil(len(pairs) / 2)
    yield Beside([[Table(["feature", "value"], part, most=half)] for part in (pairs[:half], pairs[half:])])
    if len(values) > len(pairs):
        yield LeftOut(f"the row's last {text.counted(len(values) - len(pairs), 'value')}")


def _decision(schema: Schema, probabilities: Sequence[float]) -> Iterator[Part]:
    """Why the likeliest class need not be the answer."""
    decision, classes = schema.decision, list(map(text.shown, schema.classes))
    if decision.threshold is not None and decision.positive is not None:
        yield (
            f"The model has a threshold: it answers {classes[decision.positive]} if that has a probability of "
            f"{decision.threshold:g} or more, and {classes[1 - decision.positive]} otherwise."
        )
    elif decision.costs:
        yield (
            "The model has costs, and gives the answer that is expected to cost least: "
            "the sum, over the other classes, of each one's probability times the cost of that mistake."
        )
        terms = [
            [(p, cost) for p, cost in zip(probabilities, own, strict=True) if cost]
            for own in zip(*decision.costs, strict=True)
        ]
        expected = [sum(p * cost for p, cost in own) for own in terms]
        cheapest = sorted(range(len(classes)), key=expected.__getitem__)[:_MOST_ACROSS]
        for at in sorted(cheapest):
            working = " + ".join(f"{number(p, 4)} × {cost:g}" for p, cost in terms[at]) * (
                len(terms[at]) <= _MOST_VALUES
            )
            yield Equation(f"cost of answering {classes[at]}", working, number(expected[at]), at == cheapest[0])
        if len(classes) > len(cheapest):
            yield LeftOut(text.counted(len(classes) - len(cheapest), "dearer answer"))


def _scoring_sql(lesson: Lesson, row: Row) -> Sql:
    subject, caption = lesson.subject, "The query that scores this row"
    if kept := lesson.kept_rows(row):
        subject = replace(subject, scoring=replace(subject.scoring, fitted=replace(kept[0], rows=STORED_ROWS)))
    elif subject.fitted.rows is not None:
        caption += ". It reads the model's table in the catalog; `sqlmine export` writes SQL that needs none"
    query = subject.query(row, {"prediction": subject.scoring.label, "probability": subject.scoring.probability})
    sql = subject.self_contained(query, kept[1]) if kept else render(query, subject.engine.dialect)
    return Sql(sql, caption, opened=False, most=MOST_LINES_TO_RUN)
