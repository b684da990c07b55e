"""Scores two models on the same rows, and tests whether their difference could be chance."""

from __future__ import annotations

import math
from dataclasses import replace

from sqlglot import exp

from sqlmine.algorithms.scoring import Scoring
from sqlmine.evaluation import metrics
from sqlmine.evaluation.metrics import ACTUAL, PREDICTED
from sqlmine.evaluation.report import Report
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.names import distinct_names
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind, formula, select
from sqlmine.query.workspace import Workspace

TESTS = {
    "log_loss": "paired t-test",
    "brier_score": "paired t-test",
    "cost": "paired t-test",
    "accuracy": "McNemar's exact test",
    "roc_auc": "DeLong's test",
    "f1_score": "paired t-test by the delta method",
}


class Paired:
    """One table with both models' answers. The source is read once, since it may give other rows each time."""

    def __init__(self, work: Workspace, source: Source, candidate: Scoring, active: Scoring) -> None:
        self._work = work
        roots = [*candidate.schema.roots, candidate.schema.target.column]
        kept = list(dict.fromkeys(source.column(root).name for root in roots))
        answers = metrics.answers(active)
        names = distinct_names([f"active_{at}" for at in range(len(answers))], kept)
        query = active.query(
            source.relation, active.inputs_from(source), kept, dict(zip(names, answers.values(), strict=True))
        )
        first = work.table("active_scored", "Score the rows by the active version", query)
        self.scored = metrics.score(work, candidate, replace(source, relation=first), names)
        self._active: dict[str, Expr] = dict(zip(answers, map(q.col, names), strict=True))

    def as_active(self) -> exp.Table:
        """`scored`, with the active version's answers in the place of the candidate's."""
        columns = [ACTUAL, *(q.named(value, name) for name, value in self._active.items())]
        return self._work.view("scored", "The active version's answers", select(columns, self.scored))

    def p_value(self, measure: str, schemas: list[Schema], reports: list[Report]) -> float | None:
        """Two-sided; None if the rows are too few. The candidate comes first in both lists."""
        from scipy.special import bdtr, ndtr, stdtr

        own, other = (_per_row(measure, *side) for side in zip(schemas, reports, strict=True))
        slots = {"scored": self.scored, "candidate": own, "active": q.substitute(other, self._active)}
        gap = abs(getattr(reports[0], measure) - getattr(reports[1], measure))
        title = "Compare the versions row by row"
        if measure == "roc_auc":
            (row,) = self._work.fetch(title, bind("evaluation/delong", positive=_positive(schemas[0]), **slots))
            return float(2 * ndtr(-gap / math.sqrt(row["variance"]))) if row["variance"] else None
        (row,) = self._work.fetch(title, bind("evaluation/paired_difference", **slots))
        if measure == "accuracy":
            return min(1.0, float(2 * bdtr(min(row["above"], row["below"]), row["above"] + row["below"], 0.5)))
        if not row["variance"]:
            return None
        return float(2 * stdtr(row["n"] - 1, -gap / math.sqrt(row["variance"] / row["n"])))


def _positive(schema: Schema) -> Expr:
    return q.text(schema.classes[schema.decision.positive or 0])


def _per_row(measure: str, schema: Schema, report: Report) -> Expr:
    def one_if(condition: Expr) -> Expr:
        return q.when(condition, q.integer(1), q.integer(0))

    if measure == "accuracy":
        return one_if(q.eq(ACTUAL, PREDICTED))
    if measure == "roc_auc":
        return q.col(schema.per_class("p")[schema.decision.positive or 0])
    if measure == "f1_score":
        size = (2 * (report.tp or 0) + (report.fp or 0) + (report.fn or 0)) / report.rows
        actual, predicted = (one_if(q.eq(label, _positive(schema))) for label in (ACTUAL, PREDICTED))
        f_score = q.double(report.f1_score or 0)
        return formula(
            "evaluation/f1_influence", actual=actual, predicted=predicted, f_score=f_score, size=q.double(size)
        )
    return {"log_loss": metrics.row_loss, "brier_score": metrics.row_brier, "cost": metrics.row_cost}[measure](schema)
