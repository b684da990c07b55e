"""Means and variances of the numeric features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlmine.features.resolution import resolutions
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind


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
    rows = data.work.fetch(title, moments_query(data, [LABEL]), deciding="*")
    found = {(r["attribute"], r["label"]): Moments(r["n"], r["mean"], r["variance"]) for r in rows if r["n"]}
    return {f.name: [found.get((f.name, label), Moments()) for label in data.schema.classes] for f in data.numeric}


def column_moments(data: TrainingSet, by_class: Mapping[str, Sequence[Moments]]) -> dict[str, Moments]:
    """Each numeric feature's moments over all the classes, with a variance that is fit to standardise by."""
    found, whole = resolutions(data), {name: pooled(moments) for name, moments in by_class.items()}
    return {name: replace(own, variance=found[name].variance(own.variance)) for name, own in whole.items()}


def moments_query(data: TrainingSet, keys: Sequence[Expr]) -> Fragment:
    """Gives (attribute, *keys, n, mean, variance)."""
    values = [feature.stored for feature in data.numeric]
    names = [q.text(feature.name) for feature in data.numeric]
    if not data.weighted:
        summary = q.stack(
            attribute=names,
            n=[q.call("COUNT", value) for value in values],
            mean=[q.call("AVG", value) for value in values],
            variance=[q.call("VAR_POP", value) for value in values],
        )
        return bind("features/moments", keys=keys, summary=summary, rows=data.rows)
    columns = [*keys, WEIGHT, q.stack(attribute=names, number=values)]
    return bind("features/weighted_moments", keys=keys, columns=columns, rows=data.rows)
