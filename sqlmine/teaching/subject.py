"""A stored version as the subject of a lesson, a picture or a replay."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from sqlmine.algorithms.lessons.base import Lesson
from sqlmine.algorithms.lessons.subject import Subject
from sqlmine.errors import SqlmineError
from sqlmine.evaluation.report import Report
from sqlmine.store.record import ModelRecord

_LESSONS = {
    "id3": "trees.lesson_gains.GainLesson",
    "c45": "trees.lesson_gains.C45Lesson",
    "cart": "trees.lesson_gains.CARTLesson",
    "chaid": "trees.lesson_significance.CHAIDLesson",
    "quest": "trees.lesson_significance.QUESTLesson",
    "naive_bayes": "bayes.lesson.BayesLesson",
    "knn": "knn.lesson.NeighboursLesson",
    "logistic": "linear.lesson.LogisticLesson",
    "svm": "kernel.lesson.MachineLesson",
    "neural_net": "neural.lesson.NetworkLesson",
    "genetic": "rules.genetic_lesson.GeneticLesson",
    "fuzzy": "rules.fuzzy_lesson.FuzzyLesson",
    "random_forest": "ensembles.forest_lesson.ForestLesson",
    "boosting": "ensembles.boosting_lesson.BoostingLesson",
}


@dataclass(frozen=True)
class StoredSubject(Subject):
    reference: str
    record: ModelRecord
    validate: Callable[[], Report]

    def __post_init__(self) -> None:
        if self.schema.members:
            raise SqlmineError(
                f"{self.reference} holds a model per group, and a lesson, a picture or a replay shows one model. "
                "Train on one group's rows, without by, to see its model that way."
            )

    @property
    def lesson(self) -> Lesson:
        module, _, name = _LESSONS[self.scoring.classifier.name].rpartition(".")
        found: Lesson = getattr(import_module(f"sqlmine.algorithms.{module}"), name)(self)
        return found
