"""Tempers naive Bayes where it is so sure of itself that the class shares would be better probabilities.

Features that repeat each other count the same evidence many times. A factor below 1 takes that back.
"""

from __future__ import annotations

import numpy as np

from sqlmine.algorithms.base import Params
from sqlmine.algorithms.linear.blocks import softmax_of
from sqlmine.algorithms.linear.calibration import MarginCounts, margin_counts, platt
from sqlmine.algorithms.linear.design import CLASS_NUMBER
from sqlmine.features.draws import hashed
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import With, select, subquery
from sqlmine.scoring.plan import Stages, chained

_SAMPLE_ROWS = 20_000
# The training rows flatter a model, so it must beat the class shares on them by a margin.
_TOO_SURE = 0.9
_LEAST_FACTOR = 1e-4
_LARGEST_MARGIN = 1e9


def calibration(data: TrainingSet, stages: Stages, *, always: bool) -> Params | None:
    """The `factor` for the scores that `stages` give, and a shift for each class; None if they need neither."""
    sampled = not always and data.count > 2 * _SAMPLE_ROWS
    draw = q.mod(hashed(data.seed, *data.columns), q.integer(data.count // _SAMPLE_ROWS))
    with data.work.unrecorded(not always):
        margins, labels, weights = _margins(data, stages, q.eq(draw, q.integer(0)) if sampled else None)
    if not always:
        given = np.maximum(softmax_of(margins)[np.arange(len(labels)), labels], np.finfo(float).eps)
        priors = np.array(data.class_weights)[labels] / data.total_weight
        if -weights @ np.log(given) <= -weights @ np.log(priors) * _TOO_SURE:
            return None
        if sampled or data.work.recording:
            margins, labels, weights = _margins(data, stages, None)
    classes = len(data.schema.classes)
    # A factor alone changes no label. Shifts do, so they are only for labels that are worse than guessing.
    right = weights @ (softmax_of(margins).argmax(axis=1) == labels)
    shifted = bool(right < np.bincount(labels, weights).max())
    factor, shifts = platt(margins, labels, weights, classes, slopes=(_LEAST_FACTOR, 1), start=0.1, shifted=shifted)
    data.work.note(f"Platt scaling multiplies the scores by {factor:.4g}.")
    return {"factor": round(factor, 8), "shifts": [0.0, *shifts.round(8).tolist()][-classes:]}


def _margins(data: TrainingSet, stages: Stages, chosen: Expr | None) -> MarginCounts:
    inputs = [q.named(feature.stored, feature.input_name) for feature in data.features]
    inputs += [q.named(q.position(data.schema.classes, LABEL), CLASS_NUMBER), q.named(data.weight, WEIGHT)]
    queries, last = chained(stages, q.table("inputs"))
    scored = With([("inputs", "", select(inputs, data.rows, chosen)), *queries], select([q.STAR], last))
    scores = [q.col(name) for name in data.schema.per_class("score")]
    margins = [q.sub(scores[1], scores[0])] if len(scores) == 2 else [q.sub(s, q.greatest(*scores)) for s in scores]
    capped = [q.greatest(q.least(margin, q.double(_LARGEST_MARGIN)), q.double(-_LARGEST_MARGIN)) for margin in margins]
    return margin_counts(data, subquery(scored, "scored"), capped)
