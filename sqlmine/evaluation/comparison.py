"""Ranks algorithms that ran on the same folds, and tests whether the leader is really ahead."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean, stdev, variance
from typing import Any

import pyarrow as pa

from sqlmine.algorithms import REGISTRY, classifier_named
from sqlmine.errors import SqlmineError
from sqlmine.evaluation.report import Ranking, Report
from sqlmine.limits import MAX_CANDIDATES

Entry = tuple[str, dict[str, Any]]

SIGNIFICANT = 0.05
# Each measure with the sign that makes more of it better.
MEASURES = {"accuracy": 1, "log_loss": -1, "roc_auc": 1, "cost": -1}


def checked_measure(given: object, default: str, *, has_costs: bool) -> str:
    """What to rank by. Costs, if there are any, take the place of the `default`."""
    measures = [name for name in MEASURES if name != "cost" or has_costs]
    if (measure := given or ("cost" if has_costs else default)) not in measures:
        raise SqlmineError(f"rank_by must be {' or '.join(map(repr, measures))}, not {given!r}.")
    return str(measure)


def expanded(algorithms: Any, shared: Mapping[str, Any]) -> list[Entry]:
    """An entry for each algorithm and each combination of the options that are given as lists.

    A `shared` option goes to the algorithms that have it.
    """
    if algorithms is None:
        algorithms = [name for name in REGISTRY if name != "auto"]
    elif isinstance(algorithms, str):
        algorithms = [algorithms]
    elif isinstance(algorithms, Mapping):
        algorithms = list(algorithms.items())
    if not isinstance(algorithms, Sequence) or not algorithms:
        raise SqlmineError(f"algorithms must be a list with at least one entry, not {algorithms!r}.")
    entries: list[Entry] = []
    unused = set(shared)
    for name, own in map(_entry, algorithms):
        declared = classifier_named(name).options
        options = {option: value for option, value in shared.items() if option in declared} | own
        unused -= set(declared)
        choices = [value if isinstance(value, list | range) else [value] for value in options.values()]
        if not 0 < math.prod(map(len, choices)) <= MAX_CANDIDATES - len(entries):
            raise SqlmineError(f"A comparison takes 1 to {MAX_CANDIDATES} combinations of algorithm and options.")
        entries += [(name, dict(zip(options, values, strict=True))) for values in product(*choices)]
    if unused:
        raise SqlmineError(f'None of these algorithms has the option "{min(unused)}".')
    return entries


def _entry(given: Any) -> Entry:
    if isinstance(given, str):
        return given, {}
    if isinstance(given, Mapping) and "algorithm" in given:
        return given["algorithm"], {name: value for name, value in given.items() if name != "algorithm"}
    if isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Mapping):
        return given[0], dict(given[1])
    raise SqlmineError(f"An entry is a name, or a pair such as ('cart', {{'max_depth': [2, 4]}}), not {given!r}.")


def corrected_p_value(differences: Sequence[float], test_share: float) -> float | None:
    """Nadeau and Bengio's paired t-test, two-sided. Folds share training rows, so it widens their variance.

    `test_share` is a fold's test rows over its training rows.
    """
    from scipy.special import stdtr

    if len(differences) < 2:
        return None
    spread = math.sqrt(variance(differences) * (1 / len(differences) + test_share))
    if spread < 1e-15:
        return 1.0 if abs(fmean(differences)) < 1e-15 else 0.0
    return float(2 * stdtr(len(differences) - 1, -abs(fmean(differences)) / spread))


def rank(entries: Sequence[Entry], reports: Sequence[Report], seconds: Sequence[float], measure: str) -> Ranking:
    def per_fold(report: Report, column: str) -> list[Any]:
        assert report.folds is not None
        return list(report.folds[column].to_pylist())

    order = sorted(
        range(len(entries)), key=lambda at: -MEASURES[measure] * round(getattr(reports[at], measure) or 0, 12)
    )
    leader = reports[order[0]]
    test_share = sum(per_fold(leader, "test_rows")) / sum(per_fold(leader, "train_rows"))
    rows = []
    for place, at in enumerate(order, 1):
        # A fold with one class has no AUC.
        report, scores = reports[at], [score for score in per_fold(reports[at], measure) if score is not None]
        best = [score for score in per_fold(leader, measure) if score is not None]
        behind = [ahead - score for ahead, score in zip(best, scores, strict=True)]
        rows.append(
            {
                "rank": place,
                "algorithm": entries[at][0],
                "options": ", ".join(f"{name}={value!r}" for name, value in entries[at][1].items()),
                "accuracy": report.accuracy,
                measure: getattr(report, measure),
                "std": stdev(scores) if len(scores) > 1 else None,
                "baseline": report.baseline,
                "roc_auc": report.roc_auc,
                "seconds": round(seconds[at], 2),
                "p_value": corrected_p_value(behind, test_share) if place > 1 else None,
            }
        )
    title = f"Ranked by {measure}, {leader.title.partition(', ')[2]}"
    verdict = " ".join(filter(None, [_verdict(rows), leader.warning]))
    return Ranking(
        title, pa.Table.from_pylist(rows), verdict, [reports[at] for at in order], [entries[at] for at in order]
    )


def _verdict(rows: Sequence[Mapping[str, Any]]) -> str:
    if len(rows) < 2:
        return ""
    first, second = (row["algorithm"] + (f" ({row['options']})" if row["options"] else "") for row in rows[:2])
    if (p_value := rows[1]["p_value"]) is None:
        return f"{first} leads, but one fold cannot tell whether that is chance."
    lead = "is really ahead of" if p_value < SIGNIFICANT else "leads, but may by chance be ahead of"
    return f"{first} {lead} {second} (corrected paired t-test, p = {p_value:.2g})."
