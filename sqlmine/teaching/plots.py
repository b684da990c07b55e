"""A model's picture, by kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlmine.algorithms.lessons import charts
from sqlmine.algorithms.lessons.subject import RowChoice
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.reports.picture import Diagram, Picture, check_can_plot
from sqlmine.teaching.replay import replayed_steps
from sqlmine.teaching.subject import StoredSubject

_SYNONYMS = {"loss": "history", "fitness": "history", "neighbors": "neighbours"}
_DIAGRAMS = ("dot", "mermaid")


def plot(
    subject: StoredSubject, kind: str | None, features: Sequence[str] | None = None, row: RowChoice = None
) -> Picture | Diagram:
    pictures = subject.lesson.pictures(row, features) | {
        "importance": lambda: charts.importance(subject.record.importance()),
        "confusion": lambda: subject.validate().plot("confusion"),
        "roc": lambda: subject.validate().plot("roc"),
    }
    kind = next(iter(pictures)) if kind is None else _SYNONYMS.get(str(kind), str(kind))
    needs_two = kind == "regions" or (kind == "neighbours" and subject.scoring.classifier.name == "knn")
    if kind not in pictures and needs_two:
        raise SqlmineError(
            f'This model has no picture "{kind}", which needs two numeric or categorical columns. '
            f"Its pictures are {', '.join(pictures)}."
        )
    if kind not in pictures:
        raise SqlmineError(f'This model has no picture "{kind}".{did_you_mean(kind, pictures)}')
    if kind not in _DIAGRAMS:
        check_can_plot()
    if kind in subject.lesson.replayed_pictures:
        pictures = replace(subject, steps=replayed_steps(subject)).lesson.pictures(row, features)
    return pictures[kind]()
