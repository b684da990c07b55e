"""Runs the metric queries over scored rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.scoring import Scoring
from sqlmine.errors import SqlmineError
from sqlmine.evaluation import verdict
from sqlmine.evaluation.report import Report
from sqlmine.evaluation.working import Working
from sqlmine.features.reading import read
from sqlmine.features.schema import Feature, Schema, label_value
from sqlmine.limits import MAX_CLASSES
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula, select, subquery
from sqlmine.query.workspace import Record, Workspace
from sqlmine.reports.tables import cell
from sqlmine.scoring.explanation import CHOICE

ACTUAL, PREDICTED = q.internal("actual"), q.internal("predicted")
# The columns of sqlmine_evaluate.
SQL_REPORT = ("rows", "accuracy", "precision", "recall", "f1_score", "log_loss", "roc_auc")
# A message quotes at most this many labels of a set.
LABELS_SHOWN = 12
_CURVE_POINTS = 1_000
# PostgreSQL refuses a square that underflows.
_TINY = q.double(1e-100)


def evaluate(
    work: Workspace, scoring: Scoring, schema: Schema, source: Source, title: str, weighted: bool = False
) -> Report:
    """`schema` is the model's, with the positive class that the report is to use."""
    scored = score(work, scoring, source)
    _, notices = check_labels(work, scored, schema)
    report = measure(work, scored, schema, title, weighted=weighted)
    report.notices += _unlabelled_notices(work, source, schema.target) + notices
    return report


def _unlabelled_notices(work: Workspace, source: Source, target: Feature) -> list[str]:
    unlabelled = q.is_null(read(target, source.column(target.column)))
    query = select([q.named(q.COUNT, q.internal("n"))], source.relation, unlabelled)
    with work.unrecorded():
        n = work.fetch("Count the rows without a label", query)[0]["n"]
    return [f'Left out {n:,} row{"s" * (n > 1)} whose "{target.column}" is missing.'] if n else []


def answers(scoring: Scoring) -> dict[str, Expr]:
    """A row's predicted class as text, and each class's probability."""
    shares = zip(scoring.schema.per_class("p"), scoring.probabilities, strict=True)
    return {PREDICTED.name: q.lookup(scoring.schema.classes, CHOICE), **dict(shares)}


def score(work: Workspace, scoring: Scoring, source: Source, kept: Sequence[str] = ()) -> exp.Table:
    """The labelled rows, with the columns `kept`, `actual` and the `answers`."""
    target = scoring.schema.target
    inputs = scoring.inputs_from(source) | {"x_label": read(target, source.column(target.column))}
    query = scoring.query(source.relation, inputs, kept, {ACTUAL.name: q.col("x_label")} | answers(scoring))
    labelled = select([q.STAR], subquery(query, "scored"), q.not_null(ACTUAL))
    scored = work.table("scored", "Score the labelled rows", labelled)
    if not work.count(scored):
        raise SqlmineError(f'{source.title} has no rows with a value in "{target.column}".')
    return scored


def check_labels(work: Workspace, scored: Expr, schema: Schema) -> tuple[dict[str, int], list[str]]:
    """The rows of each label, and a notice of any new class. Refuses labels that are not the model's."""
    with work.unrecorded():
        query = bind("evaluation/labels", scored=scored, most=q.integer(2 * MAX_CLASSES + 1))
        met = {row["actual"]: row["n"] for row in work.fetch("Count the rows of each label", query)}
        return met, _new_labels(work, scored, schema, met)


def _new_labels(work: Workspace, scored: Expr, schema: Schema, met: dict[str, int]) -> list[str]:
    def quoted(labels: Iterable[str]) -> str:
        return ", ".join(f"'{label}'" for label in sorted(labels)[:LABELS_SHOWN])

    if len(met) > 2 * MAX_CLASSES:
        raise SqlmineError(
            f'"{schema.target.column}" has over {2 * MAX_CLASSES:,} different labels here, far more than classes.'
        )
    if not (new := met.keys() - set(schema.classes)):
        return []
    classes = subquery(q.rows({"label": "VARCHAR"}, [(label,) for label in schema.classes]), "classes")
    query = bind("evaluation/label_mismatch", actual=scored, classes=classes)
    if work.fetch("Compare the labels with the classes", query)[0]["mismatch"]:
        raise SqlmineError(
            f"The labels do not match. These rows have {quoted(met)}, and the model has {quoted(schema.classes)}. "
            "Spell them as in training."
        )
    return [
        f'In {sum(met[label] for label in new):,} of {sum(met.values()):,} rows "{schema.target.column}" is a label '
        f"that training never saw, which counts as a mistake: {quoted(new)}. The model has {quoted(schema.classes)}."
    ]


def actual_share(schema: Schema) -> Expr:
    """The probability that a scored row's actual class was given."""
    shares = zip(map(q.text, schema.classes), map(q.col, schema.per_class("p")), strict=True)
    return q.case(shares, q.double(0), on=ACTUAL)


def row_loss(schema: Schema) -> Expr:
    return formula("evaluation/log_loss", share=actual_share(schema))


def row_brier(schema: Schema) -> Expr:
    """A scored row's squared error, summed over the classes. With two it is halved, as in scikit-learn."""
    squares = q.add(*(q.squared(q.greatest(q.col(name), _TINY)) for name in schema.per_class("p")))
    halved = q.integer(2 if len(schema.classes) == 2 else 1)
    return formula("evaluation/brier", squares=squares, share=actual_share(schema), scale=halved)


def row_cost(schema: Schema) -> Expr:
    """What a scored row's prediction costs; NULL without a cost matrix."""
    if not schema.decision.costs:
        return q.cast(q.NULL, "DOUBLE")
    classes, costs = schema.classes, [cost for row in schema.decision.costs for cost in row]
    row = q.mul(q.sub(q.position(classes, ACTUAL), q.integer(1)), q.integer(len(classes)))
    return q.coalesce(q.lookup(costs, q.add(row, q.position(classes, PREDICTED))), q.double(1))


def measure(
    work: Workspace, scored: Expr, schema: Schema, title: str, repeats: float = 1, weighted: bool = False
) -> Report:
    """`scored` has `actual` and `predicted` as text, and `p_<class>`. Each row was tested `repeats` times.

    `weighted` says that the model learnt from weighted rows.
    """
    earlier_steps = len(work.steps)
    query = bind(
        "evaluation/confusion", scored=scored, loss=row_loss(schema), brier=row_brier(schema), cost=row_cost(schema)
    )
    confusion = work.table("confusion", "The confusion matrix", query, shown_by="actual, predicted")
    cells = work.fetch_table("Fetch the matrix", select([q.STAR], confusion))
    seen = sorted(set(cells["actual"].to_pylist()))
    positive = None if schema.decision.positive is None else schema.classes[schema.decision.positive]
    query = bind("evaluation/ranked", scores=class_scores(scored, schema, seen if positive is None else [positive]))
    ranked = work.table("ranked", "Rank the rows by each class's probability", query)
    query = bind("evaluation/per_class", confusion=confusion, ranked=ranked)
    per_class = work.table("per_class", "The metrics of each class against the rest", query, shown_by="label")
    chosen = q.TRUE if positive is None else q.eq(q.internal("label"), q.text(positive))
    query = bind(
        "evaluation/overall", confusion=confusion, per_class=per_class, chosen=chosen, repeats=q.double(repeats)
    )
    (overall,) = work.fetch("The metrics of the whole model", query)
    curve = work.fetch_table(
        "The points of the ROC and precision-recall curves",
        bind("evaluation/curves", ranked=ranked, points=q.integer(_CURVE_POINTS)),
    )
    tenths = q.rows({"tenth": "INTEGER"}, [(tenth,) for tenth in range(1, 11)])
    lift = work.fetch_table("Lift, by tenths of the rows", bind("evaluation/lift", ranked=ranked, tenths=tenths))
    calibration = work.fetch_table("Predicted against observed rates", bind("evaluation/calibration", ranked=ranked))
    classes = work.fetch_table("Fetch the classes' metrics", select([q.STAR], per_class))
    labels = _Labels(schema, classes["label"].to_pylist())
    matrix = pa.table({"actual_class": cells["actual"], "predicted_class": cells["predicted"], "count": cells["n"]})
    curve = labels.typed(curve)
    records = classes.to_pylist()
    own: Record = next((row for row in records if row["label"] == positive), {})
    overall |= {name: own.get(name) for name in ("tp", "fp", "fn", "tn")}
    return Report(
        title=title,
        positive=None if positive is None else schema.labels[schema.classes.index(positive)],
        confusion=labels.typed(matrix, "actual_class", "predicted_class"),
        per_class=labels.typed(classes),
        roc=curve.select(["label", "threshold", "false_positive_rate", "true_positive_rate"]),
        precision_recall=curve.select(["label", "threshold", "precision", "true_positive_rate"]).rename_columns(
            {"true_positive_rate": "recall"}
        ),
        lift=labels.typed(lift),
        calibration=labels.typed(calibration),
        steps=work.steps,
        working=Working(
            dict(zip(schema.classes, map(cell, schema.labels), strict=True)),
            labels.typed(cells, "actual", "predicted"),
            schema.decision.threshold,
            repeats,
            weighted,
            {step.title: step.sql for step in work.steps[earlier_steps:]},
        ),
        judged_by=verdict.judged_by(schema, weighted, overall["baseline"]),
        baseline_cost=verdict.baseline_cost(schema, {row["label"]: row["support"] for row in records}),
        chance_roc_auc=verdict.chance_roc_auc([own] if own else records, repeats),
        **overall,
    )


def class_scores(scored: Fragment, schema: Schema, labels: Sequence[str], *kept: Expr) -> Fragment:
    """A row per scored row and class. A label that training never saw has no probability."""
    shares = dict(zip(schema.classes, map(q.col, schema.per_class("p")), strict=True))
    scores = [shares.get(label, q.double(0)) for label in labels]
    if len(labels) == 1:
        label, score = q.named(q.text(labels[0]), q.internal("label")), q.named(scores[0], q.internal("score"))
        return select([*kept, ACTUAL, label, score], scored)
    return select([*kept, ACTUAL, q.stack(label=list(map(q.text, labels)), score=scores)], scored)


class _Labels:
    """Gives labels the target's own type back."""

    def __init__(self, schema: Schema, met: Sequence[str]) -> None:
        self._values: dict[str, Any] = dict(zip(schema.classes, schema.labels, strict=True))
        for label in set(met) - set(self._values):
            try:
                self._values[label] = label_value(label, schema.target.kind, schema.label_type)
            except (ValueError, ArithmeticError):
                raise SqlmineError(
                    f'"{schema.target.column}" was {schema.label_type} in training, and cannot hold the label {label}.'
                ) from None

    def typed(self, table: pa.Table, *names: str) -> pa.Table:
        names = names or ("label",)
        for name in names:
            values = pa.array(
                [self._values[label] for label in table[name].to_pylist()], pa.array(self._values.values()).type
            )
            table = table.set_column(table.column_names.index(name), name, values)
        return table.sort_by([(name, "ascending") for name in names])
