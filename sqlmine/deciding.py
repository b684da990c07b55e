"""Gives a trained model another decision rule, which may be a threshold that labelled rows chose."""

from __future__ import annotations

import logging
from dataclasses import replace

from sqlmine.errors import SqlmineError
from sqlmine.evaluation import metrics
from sqlmine.features.decision import Costs, Decision, decision_options
from sqlmine.features.labels import decision_for
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.templates import bind, formula
from sqlmine.query.workspace import Workspace
from sqlmine.store.record import ModelRecord
from sqlmine.store.version import Version

log = logging.getLogger("sqlmine")

_METRICS = ("f1_score", "accuracy", "balanced_accuracy", "mcc")
_ON_TRAINING_ROWS = (
    "The threshold was tuned on what seem to be the training rows, where a model is surer than on new ones. "
    "Tune it on rows that it has not seen."
)


def with_decision(record: ModelRecord, positive: object, threshold: float | None, costs: Costs | None) -> ModelRecord:
    """Only the positive class carries over from the old rule."""
    schema = record.fitted.schema
    positive = record.options.get("positive") if positive is None else positive
    decision = decision_for(schema.target, positive, threshold, costs)
    options = {name: value for name, value in record.options.items() if name not in ("positive", "threshold", "costs")}
    return replace(
        record,
        options=options | decision_options(positive, threshold, costs),
        fitted=replace(record.fitted, schema=replace(schema, decision=decision)),
        notices=[notice for notice in record.notices if notice != _ON_TRAINING_ROWS],
    )


def tune_threshold(
    work: Workspace, version: Version, source: Source, metric: str, costs: Costs | None, positive: object
) -> ModelRecord:
    schema = version.schema
    if len(schema.classes) != 2:
        raise SqlmineError(
            f'A threshold needs two classes, and "{schema.target.column}" has {len(schema.classes)}. '
            "Use with_decision(costs=...)."
        )
    if metric not in _METRICS:
        raise SqlmineError(f"metric must be {' or '.join(map(repr, _METRICS))}, not {metric!r}.")
    if costs is not None and metric != _METRICS[0]:
        raise SqlmineError("Give a metric or costs, not both.")
    decision = with_decision(version.record, positive, None, costs).fitted.schema.decision
    assert decision.positive is not None
    scored = metrics.score(work, version.record.scoring, source)
    class_rows, notices = metrics.check_labels(work, scored, schema)
    if absent := [label for label in schema.classes if label not in class_rows]:
        raise SqlmineError(f"{source.title} has no row of the class '{absent[0]}', so it cannot choose a threshold.")
    scores = metrics.class_scores(scored, schema, [schema.classes[decision.positive]])
    ranked = work.table("ranked", "Rank the rows by their probability", bind("evaluation/ranked", scores=scores))
    merit = formula(f"evaluation/merits/{metric}") if costs is None else _saving(decision)
    (best,) = work.fetch("Try every threshold", bind("evaluation/best_threshold", ranked=ranked, merit=merit))
    reached = f"{metric} is {best['merit']:.4g}" if costs is None else f"the cost per row is {0 - best['merit']:.4g}"
    log.info(f"At a threshold of {best['threshold']:g}, {reached} on these {sum(class_rows.values()):,} rows.")
    tuned = with_decision(version.record, positive, best["threshold"], None)
    own = [_ON_TRAINING_ROWS] if version.seems_trained_on(source, class_rows) else []
    for notice in notices + own:
        log.warning(notice)
    version.check_missing(source)
    return replace(tuned, notices=tuned.notices + own)


def _saving(decision: Decision) -> q.Expr:
    assert decision.costs is not None and decision.positive is not None
    yes, no = decision.positive, 1 - decision.positive
    cells = {"tp_cost": (yes, yes), "fp_cost": (no, yes), "fn_cost": (yes, no), "tn_cost": (no, no)}
    costs = {name: q.double(decision.costs[actual][predicted]) for name, (actual, predicted) in cells.items()}
    return formula("evaluation/merits/cost", **costs)
