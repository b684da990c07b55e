"""A coarse profile of the training rows, against which later rows are checked for drift.

The prediction is profiled by each class's mean probability. A histogram would not do: many models are surer of
their own training rows than of fresh ones.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from sqlglot import exp

from sqlmine.algorithms.scoring import Scoring
from sqlmine.evaluation.drift import UNSEEN, DriftProfile, Histogram, measure, scored_counts, watched
from sqlmine.features.random_keys import CHECKED_ROWS, hashed, rows_to_check
from sqlmine.features.schema import OTHER, Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select, subquery, union_all
from sqlmine.query.workspace import Record

_TITLE = "Profile the rows, for checking drift"
_SAMPLE_ROWS = 2_500
# No bin that is named or bounded holds fewer rows, so that the profile tells of no single one.
_FEWEST_ROWS = 10
_MOST_LEVELS = 20
# Thinner categories escaped pooling partly by luck, so more of the new rows will be pooled.
_ROWS_PER_LEVEL = 30
# Without weights, their mean probabilities are the classes' shares. Their SQL is too slow to plan for nothing.
_MATCH_CLASS_SHARES = ("random_forest", "boosting")
# A model that searches its training rows scores only as many as make this many pairs, within these bounds.
_SEARCHED_PAIRS, _FEWEST_SEARCHES, _MOST_SEARCHES = 5_000_000, 50, 500
_COPIES = q.internal("sqlmine_copies")


def profile_of(data: TrainingSet, scoring: Scoring) -> DriftProfile:
    """From one query over a sample. Rows count alike whatever their weights, as new rows will."""
    features, drawn = watched(scoring.schema), q.table("sqlmine_drawn")
    parts = [subquery(_histograms(features, drawn), "histograms")]
    if needs_scoring := data.weighted or scoring.classifier.name not in _MATCH_CLASS_SHARES:
        searched = subquery(_sample(data, scoring), "drawn") if scoring.training_rows_held else drawn
        parts.append(subquery(_class_totals(scoring, searched, len(features)), "class_totals"))
    size = [q.named(q.integer(-1), "place"), q.cast(q.NULL, "VARCHAR"), *[q.cast(q.NULL, "DOUBLE")] * 2]
    branches = [*(select([q.STAR], part) for part in parts), select([*size, q.sum(_COPIES), q.integer(0)], drawn)]
    found: dict[int, list[Record]] = defaultdict(list)
    with data.work.unrecorded():
        query = With([(drawn.name, "", _sample(data, scoring, searching=False))], union_all(branches))
        for row in data.work.fetch(_TITLE, query):
            found[row["place"]].append(row)
    totals = {row["frequent"]: row["n"] for row in found[len(features)]} if needs_scoring else {}
    per_class = [float((totals or data.class_rows).get(label, 0)) for label in scoring.schema.classes]
    return {
        "rows": data.count,
        "sampled": float(found[-1][0]["n"]),
        "columns": {f.column: _histogram(f, found[place], data.count) for place, f in enumerate(features)},
        "probabilities": _rounded([total / sum(per_class) for total in per_class]),
        "scored": float(round(sum(per_class))),
    }


def extended(profile: DriftProfile | None, data: TrainingSet, scoring: Scoring) -> DriftProfile | None:
    """`profile` with these rows counted into its bins, for the model `scoring` that has learnt them too."""
    if profile is None:
        return None
    features, found = watched(scoring.schema), defaultdict[int, dict[int, float]](dict)
    with data.work.unrecorded():
        query = scored_counts(scoring, profile, subquery(_sample(data, scoring), "drawn"), _inputs(scoring), _COPIES)
        for row in data.work.fetch(_TITLE, query):
            found[row["place"]][row["bin"]] = row["n"]
    new, sampled = data.count / (profile["rows"] + data.count), sum(found[0].values())

    def blended(shares: Sequence[float], counts: dict[int, float], first: int) -> list[float]:
        added = [counts.get(at + first, 0) for at in range(len(shares))]
        return _rounded([(1 - new) * share + new * n / sampled for share, n in zip(shares, added, strict=True)])

    def worth(rows: float) -> float:
        """The size of one sample that is as precise as the blend of the two."""
        return float(round(1 / ((1 - new) ** 2 / rows + new**2 / sampled)))

    columns = {feature.column: profile["columns"][feature.column].copy() for feature in features}
    for place, histogram in enumerate(columns.values()):
        counts, last = found[place], len(histogram["shares"]) - 1
        if histogram["unseen"] is None:
            counts[last] = counts.get(last, 0) + counts.get(UNSEEN, 0)
        else:
            [histogram["unseen"]] = blended([histogram["unseen"]], counts, UNSEEN)
        histogram["shares"] = blended(histogram["shares"], counts, 0)

    return {
        "rows": profile["rows"] + data.count,
        "sampled": worth(profile["sampled"]),
        "columns": columns,
        "probabilities": blended(profile["probabilities"], found[len(features)], 1),
        "scored": worth(profile["scored"]),
    }


def _sample(data: TrainingSet, scoring: Scoring, *, searching: bool = True) -> Fragment:
    """Rows, each with the number of copies that it stands for."""
    about, columns = _SAMPLE_ROWS, [feature.stored for feature in scoring.schema.inputs]
    if searching and (held := scoring.training_rows_held):
        about = min(max(_SEARCHED_PAIRS // held, _FEWEST_SEARCHES), _MOST_SEARCHES)
    if data.count < 2 * about:
        return select([*columns, q.named(q.double(1), _COPIES)], data.rows)
    rows, count = _fair_rows(data)
    key = hashed(data.seed + 2, *columns)
    return bind(
        "evaluation/drift/training_sample", columns=columns, hash=key, step=q.integer(count // about), rows=rows
    )


def _fair_rows(data: TrainingSet) -> tuple[Fragment, int]:
    """The checks' sample takes all of a row's copies or none. Where that has skewed it, its size shows it."""
    rows = rows_to_check(data)
    if isinstance(rows, exp.Table) and rows is not data.rows:
        count, expected = data.work.count(rows), data.count / (data.count // CHECKED_ROWS)
        if abs(count - expected) < 4 * math.sqrt(expected):
            return rows, count
    return data.rows, data.count


def _inputs(scoring: Scoring) -> dict[str, Expr]:
    return {feature.input_name: feature.pooling(feature.stored) for feature in scoring.schema.inputs}


def _histograms(features: Sequence[Feature], rows: Fragment) -> Fragment:
    cells = q.stack(
        place=list(map(q.integer, range(len(features)))),
        number=[q.cast(q.NULL, "DOUBLE") if f.is_category else measure(f, f.stored) for f in features],
        category=[f.pooling(f.stored) if f.is_category else q.cast(q.NULL, "VARCHAR") for f in features],
        n=[q.cast(_COPIES, "DOUBLE")] * len(features),
    )
    category = q.idiom("bytewise", q.internal("category"))
    return bind("evaluation/drift/profile", cells=cells, rows=rows, category=category, fewest=q.integer(_FEWEST_ROWS))


def _class_totals(scoring: Scoring, rows: Fragment, place: int) -> Fragment:
    shares = {f"share_{at}": value for at, value in enumerate(scoring.probabilities)}
    cells = q.stack(
        place=[q.integer(place)] * len(shares),
        frequent=[q.idiom("bytewise", q.text(label)) for label in scoring.schema.classes],
        n=[q.cast(q.mul(q.internal(name), _COPIES), "DOUBLE") for name in shares],
    )
    scored = subquery(scoring.query(rows, _inputs(scoring), [_COPIES.name], shares), "scored")
    return bind("evaluation/drift/class_totals", cells=cells, scored=scored)


def _histogram(feature: Feature, found: Sequence[Record], rows: int) -> Histogram:
    known, missing = sum(row["n"] for row in found), feature.missing_share or 0.0
    cuts: list[float] = []
    levels: list[str] = []
    unseen: float | None = None
    if feature.is_category:
        own = set(feature.own_levels)
        frequent = sorted((-row["n"], row["frequent"]) for row in found if row["frequent"] in own)[:_MOST_LEVELS]
        levels, sizes = [level for _, level in frequent], [-n for n, _ in frequent]
        unseen = _unseen(feature, found, known, rows * (1 - missing))
        sizes.append(known - sum(sizes) - (unseen or 0))
    else:
        bins = _merged(sorted(found, key=lambda row: row["low"]))
        cuts, sizes = [_between(a["high"], b["low"]) for a, b in pairwise(bins)], [row["n"] for row in bins]
    shares = [(1 - missing) * n / known for n in sizes] if known else [1 - missing]
    unseen = unseen and _rounded([(1 - missing) * unseen / known])[0]
    return {"cuts": cuts, "levels": levels, "shares": _rounded([missing, *shares]), "unseen": unseen}


def _unseen(feature: Feature, found: Sequence[Record], known: float, rows: float) -> float | None:
    """How many of the sample's `known` values would be unknown to the model in fresh rows, if that can be told."""
    if feature.pooled:
        pooled = next((row["n"] for row in found if row["frequent"] == OTHER), None)
        is_steady = pooled and rows * (1 - pooled / known) >= _ROWS_PER_LEVEL * len(feature.own_levels)
        return pooled if is_steady else None
    # New rows bring new categories about as often as training saw one just once (Good and Turing).
    once = min(sum(row["once"] for row in found), len(feature.levels) * known / max(rows, 1))
    return 0.0 if once <= max(1, known / 100) else None


def _merged(tenths: Sequence[Record]) -> list[Record]:
    """Neighbours joined until each has enough rows."""
    bins: list[Record] = []
    left = sum(tenth["n"] for tenth in tenths)
    for tenth in tenths:
        if bins and min(bins[-1]["n"], left) < _FEWEST_ROWS:
            bins[-1] |= {"high": tenth["high"], "n": bins[-1]["n"] + tenth["n"]}
        else:
            bins.append(dict(tenth))
        left -= tenth["n"]
    return bins


def _between(low: float, high: float) -> float:
    """A short number that parts the two, and is neither."""
    rounded = (float(f"{low / 2 + high / 2:.{digits}e}") for digits in range(17))
    return next((cut for cut in rounded if low < cut < high), low)


def _rounded(shares: Sequence[float]) -> list[float]:
    """A sum's last digits vary with the order of the rows."""
    return [round(share, 12) for share in shares]
