"""Means and variances of the numeric features."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlmine.features.resolution import resolutions
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record

_MANY_ROWS = 200_000
# A sum of squares loses the digits of a variance that is a smaller share of the squared mean.
_LEAST_SPREAD = 1e-4


@dataclass(frozen=True)
class Moments:
    n: float = 0.0
    mean: float = 0.0
    variance: float = 0.0  # with divisor n


def pooled(groups: Sequence[Moments]) -> Moments:
    """The moments of several groups taken together."""
    groups = [group for group in groups if group.n]
    if not groups:
        return Moments()
    n = sum(group.n for group in groups)
    # Measured from one of the means, so that equal means give exactly that mean.
    mean = groups[0].mean + sum(group.n * (group.mean - groups[0].mean) for group in groups) / n
    return Moments(n, mean, sum(group.n * (group.variance + (group.mean - mean) ** 2) for group in groups) / n)


def class_moments(data: TrainingSet) -> dict[str, list[Moments]]:
    """For each numeric feature, by name, its moments in each class."""
    if data.moments is not None or not data.numeric:
        return data.moments or {}
    title = "The mean and variance of each numeric column in each class"
    rows = fetch_moments(data, title, [LABEL], deciding="*")
    found = {(r["attribute"], r["label"]): Moments(r["n"], r["mean"], r["variance"]) for r in rows if r["n"]}
    return {f.name: [found.get((f.name, label), Moments()) for label in data.schema.classes] for f in data.numeric}


def column_moments(data: TrainingSet, by_class: Mapping[str, Sequence[Moments]]) -> dict[str, Moments]:
    """Each numeric feature's moments over all the classes, with a variance that is fit to standardise by."""
    found, whole = resolutions(data), {name: pooled(moments) for name, moments in by_class.items()}
    return {name: replace(own, variance=found[name].variance(own.variance)) for name, own in whole.items()}


def fetch_moments(data: TrainingSet, title: str, keys: Sequence[Expr], deciding: str = "") -> list[Record]:
    """Gives (attribute, *keys, n, mean, variance). A large table's come from plain sums, where those are precise."""
    summed: set[str] = set()
    if data.count > _MANY_ROWS and data.work.engine.prefers_plain_sums and not data.weighted:
        summed = {f.name for f in data.numeric if 2 * (f.high - f.low) > max(-f.low, f.high)}
    rows = data.work.fetch(title, _moments_query(data, keys, summed), deciding)
    if any(r["attribute"] in summed and r["n"] and r["variance"] < _LEAST_SPREAD * r["mean"] ** 2 for r in rows):
        return data.work.fetch(f"{title}, more precisely", _moments_query(data, keys, ()), deciding)
    return rows


def _mean_and_variance(feature: Feature, summed: bool) -> tuple[Expr, Expr]:
    if not summed:
        return q.call("AVG", feature.stored), q.call("VAR_POP", feature.stored)
    n = q.call("COUNT", feature.stored)
    mean = q.div(q.sum(feature.stored), n)
    return mean, q.sub(q.div(q.sum(q.squared(feature.stored)), n), q.call("POWER", mean, q.integer(2)))


def _moments_query(data: TrainingSet, keys: Sequence[Expr], summed: Collection[str]) -> Fragment:
    values = [feature.stored for feature in data.numeric]
    names = [q.text(feature.name) for feature in data.numeric]
    if not data.weighted:
        means, variances = zip(*(_mean_and_variance(f, f.name in summed) for f in data.numeric), strict=True)
        counts = [q.call("COUNT", value) for value in values]
        summary = q.stack(attribute=names, n=counts, mean=means, variance=variances)
        return bind("features/moments", keys=keys, summary=summary, rows=data.rows)
    columns = [*keys, WEIGHT, q.stack(attribute=names, number=values)]
    return bind("features/weighted_moments", keys=keys, columns=columns, rows=data.rows)
