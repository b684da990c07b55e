"""The conditions that the genetic algorithm builds its rules from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.rule import Condition
from sqlmine.algorithms.trees.counting import class_sums
from sqlmine.algorithms.trees.tree import midpoint
from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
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
    counts = value_counts(
        data.work, rows, data.work.count(rows), attributes_of(data.features), [LABEL], {"n": data.size}
    )
    names = data.schema.per_class("n")
    query = bind(
        "rules/genetic/slices",
        by_label=counts,
        class_counts=class_sums(data.schema),
        class_sums=[q.named(q.sum(q.col(name)), name) for name in names],
        slices=q.integer(_SLICES),
    )
    by_feature: dict[int, list[Record]] = defaultdict(list)
    for row in data.work.fetch("Count the classes in each category and each slice of the numbers", query):
        by_feature[row["column_number"] - 1].append(row)
    conditions: list[Condition] = []
    passing: list[Vector] = []
    for at, found in by_feature.items():
        table = np.array([[row[name] for name in names] for row in found])
        totals = table.sum(axis=0)
        for condition, counts_passing in _conditions(data.features[at], found, table):
            conditions.append(condition)
            passing.append(counts_passing)
    if not conditions:
        return Genes([], np.zeros((0, len(names))))
    own = np.array(passing)
    others = (own.sum(axis=1, keepdims=True) - own) / np.maximum(totals.sum() - totals, 1e-9)
    lifts = np.round(own / np.maximum(totals, 1e-9) - others, 9)
    kept = np.sort(np.argsort(-np.abs(lifts).max(axis=1), kind="stable")[:_MOST_GENES])
    return Genes([conditions[at] for at in kept], lifts[kept])


def _conditions(feature: Feature, slices: Sequence[Record], table: Vector) -> list[tuple[Condition, Vector]]:
    """Each with the class counts of the rows that pass it."""
    known = [at for at, row in enumerate(slices) if row["category"] is not None or row["low"] is not None]
    everything, found = table[known].sum(axis=0), []
    if 0 < len(known) < len(slices):
        found.append((Condition(feature, known=False, missing=True), table.sum(axis=0) - everything))
    if feature.numeric:
        cuts = [midpoint(slices[at]["high"], slices[at + 1]["low"]) for at in known[:-1]]
        below = list(zip(cuts, table[known].cumsum(axis=0), strict=False))
        found += [(Condition(feature, up_to=cut), counts) for cut, counts in below]
        return found + [(Condition(feature, above=cut), everything - counts) for cut, counts in below]
    commonest = sorted(known, key=lambda at: -round(table[at].sum(), 6))[: 4 * _SLICES] if len(slices) > 1 else []
    for at in commonest:
        level = frozenset([slices[at]["category"]])
        found.append((Condition(feature, levels=level), table[at]))
        if 2 < len(feature.levels) <= _SLICES:
            found.append((Condition(feature, levels=frozenset(feature.levels) - level), everything - table[at]))
    return found
