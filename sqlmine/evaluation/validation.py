"""Trains on each fold, scores the rows that it did not see, and measures them together."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.groups.grouped import Grouped
from sqlmine.algorithms.options import Options
from sqlmine.algorithms.scoring import Scoring
from sqlmine.errors import SqlmineError
from sqlmine.evaluation.metrics import ACTUAL, actual_share, class_scores, measure, row_brier, row_cost, row_loss
from sqlmine.evaluation.report import Report
from sqlmine.evaluation.splits import ASSIGNING, Splitting, split
from sqlmine.evaluation.working import Split
from sqlmine.features.folds import PART, Fold, Folds
from sqlmine.features.reading import finite
from sqlmine.features.training_set import LABEL, ROW_PLACE, TrainingSet
from sqlmine.limits import MAX_MAGNITUDE
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select, subquery, union_all
from sqlmine.query.workspace import Record
from sqlmine.scoring.scores import decided

_FOLDS_PER_QUERY = 10
# The chance that a bootstrap sample holds a given row.
IN_BAG = 0.632
# A lesson follows each row of a small table through this many folds.
MOST_PLACED_FOLDS = 100


@dataclass
class Trial:
    """One algorithm with its options, and its scored rows so far."""

    classifier: Classifier
    options: Options
    seconds: float = 0.0
    scored: list[exp.Table] = field(default_factory=list)
    placed: pa.Table | None = None

    def shares_rows(self, folds: Folds) -> bool:
        """Whether all the folds can read one table. They cannot if each needs summaries of its own."""
        return not self.classifier.summarised(folds.data.schema, self.options)


def validate(data: TrainingSet, splitting: Splitting, trials: Sequence[Trial]) -> list[Report]:
    """A report for each trial, all on the same folds."""
    work, sizes = data.work, {}
    ran: list[Fold] = []
    parts: dict[int, dict[str, int]] = {}
    for trial in trials if data.grouping else ():
        trial.classifier = Grouped(trial.classifier)
    for folds in split(data, splitting):
        ran, parts = ran + folds.folds, parts | folds.class_rows
        for fold in folds.folds:
            counts = {"train_rows": folds.training_rows(fold), "test_rows": folds.test_rows(fold)}
            sizes[fold.tested] = {"repeat": fold.repeat, "fold": fold.number} | counts
        for trial in trials if folds.folds else ():
            started = time.perf_counter()
            with work.unrecorded(bool(trial.scored)):
                trial.scored += score_folds(folds, trial)
            trial.seconds += time.perf_counter() - started
            if folds.tags and trial.placed is None:
                trial.placed = _placed(folds, trial)
    if not sizes:
        raise SqlmineError("This split leaves no row to test on. It needs more rows, or more repeats.")
    sql = next(step.sql for step in work.steps if step.title == ASSIGNING)
    whole = Split(splitting, data.count, data.source_rows - data.count, bool(data.most_copies), ran, parts, sql)
    return [_report(data, whole, trial, sizes) for trial in trials]


def _placed(folds: Folds, trial: Trial) -> pa.Table:
    data, schema = folds.data, folds.data.schema
    positive = schema.decision.positive
    query = bind(
        "evaluation/rows_of_parts",
        rows=data.rows,
        last=q.integer(max(max(fold.last, fold.tested) for fold in folds.folds[:MOST_PLACED_FOLDS])),
        # `score_left_out` gives no places, and needs none.
        keys=[PART] if all(folds.test_rows(fold) == 1 for fold in folds.folds) else [PART, ROW_PLACE],
        positive=None if positive is None else q.col(schema.per_class("p")[positive]),
        share=actual_share(schema),
        loss=row_loss(schema),
        brier=row_brier(schema),
        scored=subquery(_with_predictions(data, _together(trial.scored)), "scored"),
    )
    with data.work.unrecorded():
        return data.work.fetch_table("Fetch each row's part and prediction", query)


def score_folds(folds: Folds, trial: Trial) -> list[exp.Table]:
    """Tables of (part, actual, p_<class>) for the tested rows. The caller owns them."""
    work, folds = folds.data.work, folds.pooled if trial.classifier.pools_categories else folds
    tables: list[exp.Table] = []
    if trial.shares_rows(folds) and (together := trial.classifier.score_left_out(folds, trial.options)) is not None:
        return [work.table("held_out", "Score each row by all the others", together, lasting=True)]
    with work.scope():
        models = _fitted(folds, trial)
        while batch := list(islice(models, _FOLDS_PER_QUERY)):
            query = union_all(
                _scored(folds.data, trial.classifier, fitted, fold.testing, folds.tags[:1]) for fold, fitted in batch
            )
            with work.unrecorded(bool(tables)):
                tables.append(
                    work.table("held_out", "Score each fold's unseen rows by its own model", query, lasting=True)
                )
            work.drop(*(fitted.rows for _, fitted in batch if fitted.rows is not None))
    return tables


def _fitted(folds: Folds, trial: Trial) -> Iterator[tuple[Fold, FittedModel]]:
    classifier, work = trial.classifier, folds.data.work
    together = classifier.fit_together(folds, trial.options) if trial.shares_rows(folds) else None
    if together is not None:
        yield from zip(folds.folds, together, strict=True)
        return
    for at, fold in enumerate(folds.folds):
        with work.unrecorded(at > 0), work.scope():
            data = folds.training_set(fold, with_moments=classifier.bounded)
            fitted = (
                classifier.summarise_and_fit(data, trial.options)
                if len(data.schema.classes) > 1
                else FittedModel(data.schema, {})
            )
            work.keep(fitted.rows)
        yield fold, fitted


def _scored(
    data: TrainingSet, classifier: Classifier, fitted: FittedModel, tested: Expr, kept: Sequence[Expr] = ()
) -> Fragment:
    """A class that the fold never saw has no probability, and one that it saw alone has all."""
    rows = subquery(select([q.STAR], data.rows, tested), "tested")
    names = dict(zip(data.schema.classes, data.schema.per_class("p"), strict=True))
    shares = {name: q.double(label in fitted.schema.classes) for label, name in names.items()}
    if len(fitted.schema.classes) > 1:
        scoring = Scoring.of(classifier, fitted)
        huge = {feature.name for feature in data.numeric if max(-feature.low, feature.high) > MAX_MAGNITUDE}
        inputs = {
            feature.input_name: finite(feature.stored, bounded=True)
            if feature.name in huge and scoring.classifier.bounded
            else feature.pooling(feature.stored)
            for feature in fitted.schema.inputs
        }
        own = {names[label]: share for label, share in zip(fitted.schema.classes, scoring.probabilities, strict=True)}
        rows = subquery(scoring.query(rows, inputs, [c.name for c in (PART, *kept, LABEL)], own), "scored")
        shares |= {name: q.col(name) for name in own}
    return select(
        [PART, *kept, q.named(LABEL, ACTUAL), *(q.named(share, name) for name, share in shares.items())], rows
    )


def _with_predictions(data: TrainingSet, scored: Fragment) -> Fragment:
    choice = decided(data.schema.decision, [q.col(name) for name in data.schema.per_class("p")])
    predicted = q.named(q.lookup(data.schema.classes, choice), q.internal("predicted"))
    return select([q.STAR, predicted], subquery(scored, "held_out"))


def _together(tables: Sequence[exp.Table]) -> Fragment:
    return union_all(select([q.STAR], table) for table in tables)


def pooled_scores(data: TrainingSet, tables: Sequence[exp.Table]) -> exp.Table:
    query = _with_predictions(data, _together(tables))
    return data.work.view("scored", "Pool the folds, and decide each row's label", query)


def fold_results(data: TrainingSet, scored: Fragment, *, with_areas: bool = True) -> list[Record]:
    query = bind("evaluation/folds", scored=scored, share=actual_share(data.schema), cost=row_cost(data.schema))
    results, schema = data.work.fetch("The result of each fold", query), data.schema
    if not with_areas:
        return results
    labels = schema.classes[1:] if len(schema.classes) == 2 else schema.classes
    query = bind("evaluation/fold_areas", scores=class_scores(scored, schema, labels, PART))
    areas = {row["part"]: row["roc_auc"] for row in data.work.fetch("The ROC AUC of each fold", query)}
    return [row | {"roc_auc": areas[row["part"]]} for row in results]


def _report(data: TrainingSet, whole: Split, trial: Trial, sizes: dict[int, dict[str, int]]) -> Report:
    splitting = whole.splitting
    with data.work.scope():
        scored = pooled_scores(data, trial.scored)
        earlier_steps = len(data.work.steps)
        results = fold_results(data, scored, with_areas=len(sizes) > 1)
        own = replace(whole, placed=trial.placed, fold_sql=data.work.steps[earlier_steps].sql)
        repeats = max(1.0, sum(size["test_rows"] for size in sizes.values()) / data.count)
        title = f"{trial.classifier.name}, {splitting.title(len(sizes))}"
        report = measure(data.work, scored, data.schema, title, repeats, data.weighted)
        # A lone fold's area is the report's, which spares sorting its rows twice.
        rows = [sizes[row.pop("part")] | row | {"roc_auc": row.get("roc_auc", report.roc_auc)} for row in results]
        folds = pa.Table.from_pylist(rows)
        report.folds = folds if data.schema.decision.costs else folds.drop_columns("cost")
        report.notices = list(data.notices)
        report.working.split = own
        if splitting.method == "bootstrap":
            report.oob_accuracy, own.resubstitution = report.accuracy, _resubstitution(data, trial)
            report.accuracy_632 = IN_BAG * report.accuracy + (1 - IN_BAG) * own.resubstitution
    data.work.drop(*trial.scored)
    return report


def _resubstitution(data: TrainingSet, trial: Trial) -> float:
    """The accuracy, on its own training rows, of the model that learns from all of them."""
    with data.work.unrecorded():
        fitted = trial.classifier.train(replace(data, notices=list(data.notices)), trial.options)
    rows = data.work.view(
        "whole", "All the rows as one part", select([*data.columns, q.named(q.integer(1), PART)], data.rows)
    )
    scored = _with_predictions(data, _scored(replace(data, rows=rows), trial.classifier, fitted, q.TRUE))
    accuracy: float = fold_results(data, subquery(scored, "scored"), with_areas=False)[0]["accuracy"]
    return accuracy
