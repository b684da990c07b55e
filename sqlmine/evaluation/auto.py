"""Automatic choice: a few strong methods are validated on the same folds, and the best one learns from all the rows.

The best is the one with the lowest log loss, since accuracy cannot tell models apart where one class is rare.

The quick ones go first, and those that do not finish within the time budget are left out.
"""

from __future__ import annotations

import math
import time
from dataclasses import replace
from statistics import fmean
from typing import Any, ClassVar, NoReturn

from sqlmine.algorithms import REGISTRY, classifier_named
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.options import Option, Options, positive, resolve
from sqlmine.errors import SqlmineError, UnsuitedError
from sqlmine.evaluation.comparison import MEASURES, SIGNIFICANT, checked_measure, corrected_p_value
from sqlmine.evaluation.splits import SPLIT_KEY, Splitting, split
from sqlmine.evaluation.validation import Trial, fold_results, pooled_scores, score_folds
from sqlmine.features.copies import with_splitting_key
from sqlmine.features.schema import Shape
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import select, subquery
from sqlmine.query.workspace import OutOfTime

_CROSS_VALIDATED_ROWS = 2_000
_COMPARED_ROWS = 40_000
_FOLDS = 3
# The default seconds, and the rows times features times classes that a table must pass for them to apply.
_BUDGET, _SMALL_TABLE = 60.0, 1_000_000
_TERMS_PER_ROW = 50
_CANDIDATES = ["naive_bayes", "logistic", "svm", "boosting", "random_forest"]
_SLOWER_PER_CLASS = ("logistic", "boosting")
# The best on average, and so the choice where a few rows cannot tell the candidates apart.
_SAFEST = "random_forest"


def _are_algorithms(names: Any) -> bool:
    return (
        isinstance(names, list | tuple)
        and bool(names)
        and all(isinstance(name, str) and name in REGISTRY and name != "auto" for name in names)
    )


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


class Auto(Classifier):
    name = "auto"
    title = "Automatic choice"
    options: ClassVar[dict[str, Option]] = {
        "time_budget": positive(None),
        "candidates": Option(_CANDIDATES, "a list of other algorithms", _are_algorithms, list),
        "rank_by": Option(None, "the name of a measure", _is_text, str),
        "group": Option(None, "a column's name", _is_text, str),
        "time": Option(None, "a column's name", _is_text, str),
    }
    pools_categories = False  # each candidate sees to that

    def reads(self, options: Options) -> list[Shape]:
        """Each candidate makes the summaries that it needs."""
        return list(Shape)

    def fit(self, data: TrainingSet, options: Options) -> FittedModel:
        with data.work.unrecorded(), data.work.scope():
            ranking, left_out = _ranked(data, options)
        winner = classifier_named(ranking[0]["algorithm"])
        if left_out:
            data.notices.append(f"Not compared: {'; '.join(left_out)}.")
        fitted = winner.train(data, resolve(winner.name, winner.options, {}))
        return replace(fitted, params=fitted.params | {"winner": winner.name, "ranking": ranking})

    def chosen(self, fitted: FittedModel) -> Classifier:
        return classifier_named(fitted.params["winner"]) if "winner" in fitted.params else self

    def ranking(self, fitted: FittedModel) -> list[dict[str, Any]]:
        return list(fitted.params["ranking"])

    def compile(self, fitted: FittedModel, most_lines: int | None = None) -> NoReturn:
        raise SqlmineError("The model is damaged: it does not name the algorithm that was chosen.")

    # The winner answers for the model from here on.
    explain = importance = describe = compile


def _ranked(data: TrainingSet, options: Options) -> tuple[list[dict[str, Any]], list[str]]:
    """The candidates that finished, the best first; and why the others did not."""
    measure = checked_measure(options["rank_by"], "log_loss", has_costs=bool(data.schema.decision.costs))
    work, deadline, compared = data.work, time.monotonic() + _budget(data, options), _sampled(data, options)
    ranking: list[dict[str, Any]] = []
    left_out: dict[str, SqlmineError | None] = {}
    per_fold: dict[str, list[float]] = {}
    candidates = options["candidates"]
    if candidates == _CANDIDATES and len(data.schema.classes) > 2:
        candidates = sorted(candidates, key=_SLOWER_PER_CLASS.__contains__)
    for folds in split(compared, _splitting(compared, options)):
        for classifier in map(classifier_named, candidates):
            started, trial = time.monotonic(), Trial(classifier, resolve(classifier.name, classifier.options, {}))
            try:
                with work.until(deadline if ranking else None):
                    results = fold_results(compared, pooled_scores(compared, score_folds(folds, trial)))
            except (OutOfTime, UnsuitedError) as error:
                left_out[classifier.name] = error if isinstance(error, SqlmineError) else None
                continue
            means = {name: fmean([row[name] for row in results if row[name] is not None] or [0]) for name in MEASURES}
            per_fold[classifier.name] = [row[measure] or 0 for row in results]
            ranking.append({"algorithm": classifier.name, **means, "seconds": round(time.monotonic() - started, 2)})
    if not ranking:
        raise next(filter(None, left_out.values()), SqlmineError("This split leaves no row to compare on."))
    ranking.sort(key=lambda row: (-MEASURES[measure] * round(row[measure], 6), round(row["log_loss"], 6)))
    if not data.can_tune and _SAFEST in per_fold and (leader := ranking[0]["algorithm"]) != _SAFEST:
        lead = [ahead - behind for ahead, behind in zip(per_fold[leader], per_fold[_SAFEST], strict=True)]
        if (corrected_p_value(lead, 1 / (_FOLDS - 1)) or 0) > SIGNIFICANT:
            ranking.sort(key=lambda row: row["algorithm"] != _SAFEST)
            data.inform(f"On so few rows {leader} may lead by chance, so the choice is {_SAFEST}.")
    return ranking, [
        f"{name}, {'which does not suit this table' if error else 'for lack of time'}"
        for name, error in left_out.items()
    ]


def _budget(data: TrainingSet, options: Options) -> float:
    """A small table has none by default, so a busy machine makes the same choice. On Spark no table is quick."""
    width = len(data.features) + sum(composite.length or _TERMS_PER_ROW for composite in data.schema.composites)
    is_small = data.count * width * len(data.schema.classes) <= _SMALL_TABLE
    return options["time_budget"] or (math.inf if is_small and not data.work.engine.prefers_single_scan else _BUDGET)


def _splitting(data: TrainingSet, options: Options) -> Splitting:
    """Cross-validation, until a holdout has enough rows outside the largest class."""
    keys = {"group": options["group"], "time": options["time"]}
    if data.count > _CROSS_VALIDATED_ROWS and data.count * data.minority_share > _CROSS_VALIDATED_ROWS:
        return Splitting("holdout", test_size=0.25, **keys)
    return Splitting(folds=min(_FOLDS, data.count), **keys)


def _sampled(data: TrainingSet, options: Options) -> TrainingSet:
    if data.count <= _COMPARED_ROWS:
        return data
    drawn = subquery(with_splitting_key(data, data.rows, data.seed), "drawn")
    chosen = q.lt(q.mod(q.internal("random_key"), q.integer(data.count)), q.integer(_COMPARED_ROWS))
    columns = [*data.columns, *([SPLIT_KEY] if options["group"] or options["time"] else [])]
    rows = data.work.table("compared", "Draw the rows to compare on", select(columns, drawn, chosen))
    return replace(data, rows=rows, count=data.work.count(rows))
