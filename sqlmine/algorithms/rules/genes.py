"""The conditions that the genetic algorithm builds its rules from."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.rule import Condition
from sqlmine.algorithms.trees.tree import midpoint
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Record

_SLICES = 24
_MOST_GENES = 720


@dataclass(frozen=True)
class Genes:
    """A feature's conditions stand together, a number's in the order of their cuts."""

    conditions: list[Condition]
    # For each condition and class: the share of the class that passes, less the share of the other rows that do.
    lifts: Vector


def gene_pool(data: TrainingSet, rows: exp.Table) -> Genes:
    groups, classes = _groups(data, rows), len(data.schema.classes)
    found = [pair for feature in data.features for pair in _conditions(feature, groups[feature.name], classes)]
    if not found:
        return Genes([], np.zeros((0, classes)))
    conditions, own = [condition for condition, _ in found], np.array([counts for _, counts in found])
    totals = _class_counts(groups[data.features[0].name], classes).sum(axis=0)
    others = (own.sum(axis=1, keepdims=True) - own) / np.maximum(totals.sum() - totals, 1e-9)
    lifts = np.round(own / np.maximum(totals, 1e-9) - others, 9)
    kept = np.sort(np.argsort(-np.abs(lifts).max(axis=1), kind="stable")[:_MOST_GENES])
    return Genes([conditions[at] for at in kept], lifts[kept])


def _groups(data: TrainingSet, rows: exp.Table) -> dict[str, dict[Any, list[Record]]]:
    """By feature, and then by category or slice with None for missing: a record for each class that has rows there."""
    groups: dict[str, dict[Any, list[Record]]] = defaultdict(lambda: defaultdict(list))

    def count(template: str, features: list[Feature], value: str, key: str, **slots: q.Expr) -> None:
        stacked = q.stack(attribute=[q.text(f.name) for f in features], **{value: [f.stored for f in features]})
        query = bind(f"rules/genetic/{template}", stacked=stacked, rows=rows, **slots)
        for row in data.work.fetch(f"Count the classes in each {key}", query):
            groups[row["attribute"]][row[key]].append(row)
        data.work.stop_if_changed("the conditions", template)

    if data.categorical:
        count("categories", data.categorical, "category", "category")
    if data.numeric:
        number = q.call("FLOOR", q.add(q.mul(q.internal("below"), q.integer(_SLICES)), q.double(1e-9)))
        if any(feature.has_missing for feature in data.numeric):
            number = q.when(q.not_null(q.internal("number")), number)
        count("slices", data.numeric, "number", "slice", slice=number)
    return groups


def _class_counts(groups: dict[Any, list[Record]], classes: int) -> Vector:
    table = np.zeros((len(groups), classes))
    for counts, rows in zip(table, groups.values(), strict=True):
        counts[[row["class_number"] - 1 for row in rows]] = [row["n"] for row in rows]
    return table


def _conditions(feature: Feature, groups: dict[Any, list[Record]], classes: int) -> list[tuple[Condition, Vector]]:
    """Each with the class counts of the rows that pass it."""
    known, table = [key for key in groups if key is not None], _class_counts(groups, classes)
    everything, found = table[: len(known)].sum(axis=0), []
    if 0 < len(known) < len(groups):
        found.append((Condition(feature, known=False, missing=True), table[-1]))
    if feature.numeric:
        cuts = [
            midpoint(max(row["high"] for row in groups[lower]), min(row["low"] for row in groups[upper]))
            for lower, upper in pairwise(known)
        ]
        below = list(zip(cuts, table.cumsum(axis=0), strict=False))
        found += [(Condition(feature, up_to=cut), counts) for cut, counts in below]
        return found + [(Condition(feature, above=cut), everything - counts) for cut, counts in below]
    commonest = sorted(range(len(known)), key=lambda at: -round(table[at].sum(), 6))[: 4 * _SLICES]
    for at in commonest if len(groups) > 1 else ():
        level = frozenset([known[at]])
        found.append((Condition(feature, levels=level), table[at]))
        if 2 < len(feature.levels) <= _SLICES:
            found.append((Condition(feature, levels=frozenset(feature.levels) - level), everything - table[at]))
    return found
