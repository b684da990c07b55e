"""What an algorithm supplies for its lesson and its pictures."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic

import pyarrow as pa

from sqlmine.algorithms.base import FittedModel, P
from sqlmine.algorithms.lessons import charts, maps
from sqlmine.algorithms.lessons.statements import sql_of
from sqlmine.algorithms.lessons.subject import MOST_NAMED_ROWS, Row, RowChoice, Subject
from sqlmine.query import nodes as q
from sqlmine.query.steps import Step
from sqlmine.query.templates import bind
from sqlmine.reports.parts import Part
from sqlmine.reports.picture import Diagram, Picture, can_plot

Pictures = dict[str, Callable[[], Picture | Diagram]]

_SHORT_SQL = 1_400


class Lesson(ABC, Generic[P]):
    """The page shows `learning`, `model` and `prediction` in this order, between the data and the evaluation."""

    replayed_pictures: Sequence[str] = ()  # the kinds that are drawn from `details`
    iteration = "round"  # the method's own word for one
    has_formulas = False  # if `learning` states them, the top of the page does not
    # What an exercise shows in place of the model, and the lines that a worksheet leaves for it.
    model_question, model_lines = "The finished model is shown after a click, and on the lesson's page.", 0

    def __init__(self, subject: Subject) -> None:
        self.subject, self.schema = subject, subject.schema
        self.fitted: FittedModel[P] = subject.fitted
        self.steps = [step for step in subject.steps if not step.is_check]

    @abstractmethod
    def learning(self) -> Iterator[Part]:
        """The decisions that made the model, each with its arithmetic and its SQL."""

    def model(self) -> Iterator[Part]:
        """What was learnt."""
        yield from self.drawn("regions", "history")

    @abstractmethod
    def prediction(self, row: Row) -> Iterator[Part]:
        """The way from a row's values to its probabilities, which the page then states."""

    def kept_rows(self, row: Row) -> tuple[FittedModel[P], pa.Table] | None:
        """The model and the rows of its own table that score this row, if they are few enough to write into a query."""
        if self.fitted.rows is None:
            return None
        most = q.integer(MOST_NAMED_ROWS + 1)
        rows = self.subject.fetch(bind("features/head", columns=[q.STAR], rows=self.fitted.rows, most=most))
        return (self.fitted, rows) if rows.num_rows <= MOST_NAMED_ROWS else None

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        """Those that this model has, by kind, the most telling one first."""
        found: Pictures = {}
        if len(self.subject.plain_features) > 1:
            found["regions"] = lambda: maps.regions(self.subject, features)
        if curves := self.subject.scoring.classifier.history(self.fitted):
            found["history"] = lambda: charts.history(curves, self.iteration)
        return found

    def details(self, name: str) -> list[Any]:
        """What `Workspace.detail` recorded. There is nothing unless training was repeated."""
        return [found for step in self.steps for found in step.details.get(name, ())]

    def step(self, title: str, *, first: bool = False) -> Step | None:
        """The last step whose title has these words, or the `first`."""
        return next((step for step in self.steps[:: 1 if first else -1] if title in step.title), None)

    def sql(self, title: str, caption: str, *, opened: bool = False, first: bool = False) -> list[Part]:
        """That step's SQL, if there is one. Long SQL stays folded."""
        step = self.step(title, first=first)
        return [sql_of(step, caption, opened=opened and len(step.sql) < _SHORT_SQL)] if step else []

    def drawn(self, *kinds: str) -> Iterator[Part]:
        """Those of the pictures that the model has and that can be drawn here."""
        pictures = self.pictures() if can_plot() else {}
        if "regions" in kinds and "regions" in pictures and not maps.is_telling(self.subject):
            del pictures["regions"]
        for kind in kinds:
            if kind in pictures and isinstance(picture := pictures[kind](), Picture):
                yield [picture]
