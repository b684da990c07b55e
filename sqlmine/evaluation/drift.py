"""Compares new rows with the profile of the training rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

import pyarrow as pa

from sqlmine.algorithms.scoring import Scoring
from sqlmine.errors import SqlmineError
from sqlmine.features.schema import Feature, Schema, Shape
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Constant
from sqlmine.query.engine import Engine, Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, render, subquery

COLUMNS = {"feature": "VARCHAR"} | dict.fromkeys(["psi", "missing_before", "missing_now", "unseen"], "DOUBLE")
COLUMNS |= {"drifted": "BOOLEAN"}
MISSING, UNSEEN = 0, -1
_BIN_TYPES = {"place": "INTEGER", "feature": "VARCHAR", "bin": "INTEGER", "counts_as": "INTEGER"}
_BIN_TYPES |= {"share": "DOUBLE", "rows_before": "DOUBLE"}


class Histogram(TypedDict):
    """Bin 0 holds the missing values. The last lies above the last cut, or holds the other categories."""

    cuts: list[float]
    levels: list[str]
    shares: list[float]
    # The share of categories that the model does not know. None if it cannot be foreseen: they then go in the last bin.
    unseen: float | None


class DriftProfile(TypedDict):
    rows: int  # that it stands for
    sampled: float  # that the histograms were counted from
    columns: dict[str, Histogram]
    probabilities: list[float]  # the mean of each class's
    scored: float  # rows behind those means


def watched(schema: Schema) -> list[Feature]:
    """A feature for each column. Any one part of a date tells whether it is missing."""
    return list({feature.column: feature for feature in schema.inputs}.values())


def measure(feature: Feature, value: Expr) -> Expr:
    """The number or the category that is put into bins."""
    if feature.part:  # the calendar moves on by nature
        return q.when(q.not_null(value), q.double(0))
    if feature.shape == Shape.SCALAR:
        return value
    if feature.shape == Shape.VECTOR:
        return q.idiom("item", value, q.integer(1))
    return q.cast(q.call("LENGTH", value) if feature.shape == Shape.WORDS else q.idiom("length", value), "DOUBLE")


def _bin(feature: Feature, histogram: Histogram) -> Expr:
    value, last = measure(feature, feature.input), q.integer(len(histogram["shares"]) - 1)
    arms = [(q.is_null(value), q.integer(MISSING))]
    if not feature.is_category:
        arms += [(q.le(value, q.double(cut)), q.integer(at)) for at, cut in enumerate(histogram["cuts"], 1)]
        return q.case(arms, last)
    rare = sorted(set(feature.own_levels) - set(histogram["levels"]))
    other = q.case([(q.among(value, rare, often_not=True), last)] if rare else [], q.integer(UNSEEN))
    return q.case(arms, q.coalesce(q.position(histogram["levels"], value), other))


def bins_of(schema: Schema, profile: DriftProfile) -> list[Expr]:
    """Each column's bin, from a scoring plan's inputs."""
    return [_bin(feature, profile["columns"][feature.column]) for feature in watched(schema)]


def counts(rows: Fragment, bins: Sequence[Expr], probabilities: Sequence[Expr], copies: Expr | None = None) -> Fragment:
    """(place, bin, n). The prediction's place follows the columns', and its bins are the classes."""
    shares = [q.cast(p if copies is None else q.mul(p, copies), "DOUBLE") for p in probabilities]
    cells = q.stack(
        place=[q.integer(min(at, len(bins))) for at in range(len(bins) + len(shares))],
        bin=[*bins, *(q.integer(at) for at in range(1, len(shares) + 1))],
        n=[*[q.cast(copies, "DOUBLE") if copies else q.double(1)] * len(bins), *shares],
    )
    return bind("evaluation/drift/counts", cells=cells, rows=rows)


def scored_counts(
    scoring: Scoring, profile: DriftProfile, rows: Fragment, inputs: dict[str, Expr], copies: Expr | None = None
) -> Fragment:
    """`counts` of rows that have yet to be scored."""
    bins = {f"bin_{at}": value for at, value in enumerate(bins_of(scoring.schema, profile))}
    shares = {f"share_{at}": value for at, value in enumerate(scoring.probabilities)}
    scored = subquery(scoring.query(rows, inputs, [copies.name] if copies else [], bins | shares), "scored")
    return counts(scored, list(map(q.internal, bins)), list(map(q.internal, shares)), copies)


def beside_profile(schema: Schema, profile: DriftProfile, counted: Fragment) -> Fragment:
    """The profile's bins, each with its rows in `counted`."""
    features, sampled = watched(schema), float(profile["sampled"])
    bins: list[tuple[Constant, ...]] = []
    for place, feature in enumerate(features):
        histogram = profile["columns"][feature.column]
        bins += [(place, feature.column, at, at, share, sampled) for at, share in enumerate(histogram["shares"])]
        if feature.is_category:
            counts_as = len(histogram["shares"]) - 1 if histogram["unseen"] is None else UNSEEN
            bins.append((place, feature.column, UNSEEN, counts_as, histogram["unseen"] or 0.0, sampled))
    name, scored = "(prediction)" if "prediction" in profile["columns"] else "prediction", float(profile["scored"])
    bins += [(len(features), name, at, at, share, scored) for at, share in enumerate(profile["probabilities"], 1)]
    before = subquery(q.rows(_BIN_TYPES, bins), "profile")
    return bind("evaluation/drift/beside", profile=before, counts=subquery(counted, "counts"))


def sample(rows: Fragment, columns: Sequence[Expr]) -> Fragment:
    key = q.idiom("hash", q.internal("sqlmine_place"))
    return bind("evaluation/drift/sample", columns=columns, row_number=q.idiom("row_number"), rows=rows, hash=key)


def psi(bins: Fragment) -> Fragment:
    return bind("evaluation/drift/psi", bins=bins)


def no_profile(reference: str) -> str:
    return (
        f'"{reference}" was trained by sqlmine 0.1, which kept no profile of its rows. Train it again to check drift.'
    )


def drift(engine: Engine, scoring: Scoring, profile: DriftProfile | None, source: Source, reference: str) -> pa.Table:
    """A row for each column and one for the prediction, with the `COLUMNS`."""
    if profile is None:
        raise SqlmineError(no_profile(reference))
    inputs, columns = scoring.inputs_from(source), [q.col(source.column(name).name) for name in scoring.schema.roots]
    counted = scored_counts(scoring, profile, subquery(sample(source.relation, columns), "drawn"), inputs)
    query = psi(subquery(beside_profile(scoring.schema, profile, counted), "filled"))
    report = engine.fetch_summary(render(query, engine.dialect))
    if report["psi"].null_count:
        raise SqlmineError(f"{source.title} has no rows to check for drift.")
    return report
