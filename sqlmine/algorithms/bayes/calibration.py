"""Tempers naive Bayes where it is so sure of itself that the class shares would be better probabilities.

Features that repeat each other count the same evidence many times. A factor below 1 takes that back.
"""

from __future__ import annotations

import numpy as np

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.bayes.params import BayesParams, Calibration
from sqlmine.algorithms.bayes.posterior import LOG_ODDS, by_logarithms, has_ratios
from sqlmine.algorithms.linear.blocks import softmax_of
from sqlmine.algorithms.linear.calibration import MarginCounts, margin_counts, platt
from sqlmine.algorithms.linear.design import CLASS_NUMBER
from sqlmine.features.random_keys import hashed, rows_to_check
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, With, bind, select, subquery
from sqlmine.scoring.plan import chained, needed

# The training rows flatter a model, so it must beat the class shares on them by a margin.
_TOO_SURE = 0.9
_CHECKED_TEXTS = 4_000  # of a large table, since a text is slow to score
_LEAST_FACTOR = 1e-4
_LARGEST_MARGIN = 1e9


def with_calibration(data: TrainingSet, params: BayesParams, always: bool, *, is_part: bool = False) -> BayesParams:
    """Calibrated on `data`, `always` or if it is too sure. `is_part` says that it has learnt from other rows too."""
    params = params.copy()
    params.pop("calibration", None)
    if always or _is_too_sure(data, params, is_part):
        params["calibration"] = _calibration(data, params, is_part)
    return params


def _is_too_sure(data: TrainingSet, params: BayesParams, is_part: bool) -> bool:
    with data.work.unrecorded():
        rows = rows_to_check(data)
        if data.schema.unsummarised and rows is not data.rows:
            order = q.ascending([hashed(data.seed, *data.columns)])
            rows = subquery(bind("query/first_rows", source=rows, order=order, rows=q.integer(_CHECKED_TEXTS)), "fewer")
        margins, labels, weights = _margins(data, params, rows, is_part)
    given = np.maximum(softmax_of(margins)[np.arange(len(labels)), labels], np.finfo(float).eps)
    return bool(-weights @ np.log(given) > -weights @ np.log(np.array(params["priors"])[labels]) * _TOO_SURE)


def _calibration(data: TrainingSet, params: BayesParams, is_part: bool) -> Calibration:
    """The `factor` for the model's scores, and a shift for each class."""
    margins, labels, weights = _margins(data, params, data.rows, is_part)
    data.work.stop_if_changed("the likelihoods written into this step", "margins")
    classes = len(data.schema.classes)
    # A factor alone changes no label. Shifts do, so they are only for labels that are worse than guessing.
    right = weights @ (softmax_of(margins).argmax(axis=1) == labels)
    shifted = bool(right < np.bincount(labels, weights).max())
    factor, shifts = platt(margins, labels, weights, classes, slopes=(_LEAST_FACTOR, 1), start=0.1, shifted=shifted)
    data.work.note(f"Platt scaling multiplies the scores by {factor:.4g}.")
    return {"factor": round(factor, 8), "shifts": [0.0, *shifts.round(8).tolist()][-classes:]}


def _margins(data: TrainingSet, params: BayesParams, rows: Fragment, is_part: bool) -> MarginCounts:
    inputs = [q.named(feature.stored, feature.input_name) for feature in (*data.features, *data.schema.unsummarised)]
    inputs += [q.named(q.position(data.schema.classes, LABEL), CLASS_NUMBER), q.named(data.weight, WEIGHT)]
    fitted = FittedModel(data.schema, params)
    scores: list[q.Expr] = [LOG_ODDS] if has_ratios(fitted) else list(map(q.col, data.schema.per_class("score")))
    if len(scores) > 2:
        margins = [q.sub(score, q.col("best_score")) for score in scores]
    else:
        margins = [q.sub(scores[1], scores[0])] if len(scores) == 2 else scores
    queries, last = chained(needed(by_logarithms(fitted).stages, margins), q.table("inputs"))
    scored = With([("inputs", "", select(inputs, rows)), *queries], select([q.STAR], last))
    capped = [q.greatest(q.least(margin, q.double(_LARGEST_MARGIN)), q.double(-_LARGEST_MARGIN)) for margin in margins]
    found, labels, weights = margin_counts(data, subquery(scored, "scored"), capped)
    if is_part:  # its classes may come in other shares than those of all the rows
        weights = weights * weights.sum() * np.array(params["priors"])[labels] / np.bincount(labels, weights)[labels]
    return found, labels, weights
