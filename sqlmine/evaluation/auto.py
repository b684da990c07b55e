"""Automatic choice: a few strong methods are validated on the same folds, and the best one learns from all the rows.

The quick ones go first, and those that do not finish within the time budget are left out.
"""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any, ClassVar, NoReturn

from sqlmine.classifiers import REGISTRY, classifier_named
from sqlmine.classifiers.base import Classifier, Learnt
from sqlmine.classifiers.options import Option, Options, positive, resolve
from sqlmine.errors import SqlmineError, UnsuitedError
from sqlmine.evaluation.splits import Splitting, split
from sqlmine.evaluation.validation import Trial, fold_results, pooled_scores, score_folds
from sqlmine.features.draws import with_draws
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import select, subquery
from sqlmine.query.workspace import OutOfTime

_CROSS_VALIDATED_ROWS = 2_000
_COMPARED_ROWS = 40_000


def _are_algorithms(names: Any) -> bool:
    return (
        isinstance(names, list | tuple)
        and bool(names)
        and all(isinstance(name, str) and name in REGISTRY and name != "auto" for name in names)
    )


class Auto(Classifier):
    name = "auto"
    title = "Automatic choice"
    options: ClassVar[dict[str, Option]] = {
        "time_budget": positive(60.0),
        "candidates": Option(
            ["naive_bayes", "logistic", "svm", "boosting", "random_forest"],
            "a list of other algorithms",
            _are_algorithms,
            list,
        ),
    }

    def fit(self, data: TrainingSet, options: Options) -> Learnt:
        with data.work.unrecorded(), data.work.scope():
            ranking, left_out = _ranked(data, options)
        winner = classifier_named(ranking[0]["algorithm"])
        if left_out:
            data.notices.append(f"Not compared: {'; '.join(left_out)}.")
        learnt = winner.fit(data, resolve(winner.name, winner.options, {}))
        return replace(learnt, params=learnt.params | {"winner": winner.name, "ranking": ranking})

    def compile(self, learnt: Learnt, most_lines: int | None = None) -> NoReturn:
        raise SqlmineError("The model is damaged: it does not name the algorithm that was chosen.")

    # The winner answers for the model from here on.
    explain = importance = describe = compile


def _ranked(data: TrainingSet, options: Options) -> tuple[list[dict[str, Any]], list[str]]:
    """The candidates that finished, the best first; and why the others did not."""
    work, deadline, compared = data.work, time.monotonic() + options["time_budget"], _sampled(data)
    small = compared.count <= _CROSS_VALIDATED_ROWS
    splitting = Splitting(folds=min(3, compared.count)) if small else Splitting("holdout", test_size=0.25)
    ranking: list[dict[str, Any]] = []
    left_out: dict[str, SqlmineError | None] = {}
    for folds in split(compared, splitting):
        for classifier in map(classifier_named, options["candidates"]):
            started, trial = time.monotonic(), Trial(classifier, resolve(classifier.name, classifier.options, {}))
            try:
                with work.until(deadline if ranking else None):
                    results = fold_results(compared, pooled_scores(compared, score_folds(folds, trial)))
            except (OutOfTime, UnsuitedError) as error:
                left_out[classifier.name] = error if isinstance(error, SqlmineError) else None
                continue
            means = {
                name: sum(row[name] or 0 for row in results) / len(results) for name in ("accuracy", "log_loss", "cost")
            }
            ranking.append({"algorithm": classifier.name, **means, "seconds": round(time.monotonic() - started, 2)})
    if not ranking:
        raise next(filter(None, left_out.values()))
    ranking.sort(key=lambda row: (round(row["cost"], 9), -round(row["accuracy"], 9), round(row["log_loss"], 6)))
    return ranking, [
        f"{name}, {'which does not suit this table' if error else 'for lack of time'}"
        for name, error in left_out.items()
    ]


def _sampled(data: TrainingSet) -> TrainingSet:
    if data.count <= _COMPARED_ROWS:
        return data
    drawn = subquery(with_draws(data.rows, data.columns, data.seed), "drawn")
    chosen = q.lt(q.mod(q.own("draw"), q.integer(data.count)), q.integer(_COMPARED_ROWS))
    rows = data.work.table("compared", "Draw the rows to compare on", select(data.columns, drawn, chosen))
    return replace(data, rows=rows, count=data.work.count(rows))
