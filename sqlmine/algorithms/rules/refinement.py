"""Chooses the premises of fuzzy rules, a condition per round."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter

import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.rules.terms import Terms
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.steps import KEPT_ROWS
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Record

# (feature, term) pairs that must all hold.
Premise = Sequence[Sequence[int]]

# Each round may look at this many times the rules that are finally kept.
_BREADTH = 3
_DEGREE = q.internal("degree")
_REFINEMENT = [
    *((name, "INTEGER") for name in ("rule_number", "column_number", "term", "refined")),
    ("share", "DOUBLE"),
]


@dataclass(eq=False)
class _Rule:
    premise: tuple[tuple[int, int], ...]
    gain: float = 0.0
    refined: tuple[_Rule, ...] = ()


def refine(
    data: TrainingSet, rows: exp.Table, terms: Sequence[Terms], most_rules: int, most_conditions: int
) -> tuple[list[Premise], list[float]]:
    """The premises, and the information that each feature gave."""
    work, root = data.work, _Rule(())
    if all(len(own.names) < 2 for own in terms):
        return _best_first(root, most_rules, len(terms))
    memberships, growing = _memberships(data, rows, terms), [root]
    firing = work.table("firing", "Every row fully fires the empty rule", bind("rules/fuzzy/empty_rule", rows=rows))
    for length in range(1, most_conditions + 1):
        with work.unrecorded(length > 1):
            query = bind("rules/fuzzy/counts", firing=firing, memberships=memberships)
            title = "Sum each class's membership of each term, within each rule"
            counts = work.table("fuzzy_counts", title, query, shown_by="column_number, term, class_number")
            found = work.fetch("The gain of each column", bind("rules/fuzzy/gains", counts=counts), "term share gain")
            work.stop_if_changed("the rules", "gains")
            work.show(partial(_in_words, found, terms))
            growing, refinements = _refined(growing, found, _BREADTH * most_rules)
            if not growing or length == most_conditions:
                break
            # A row without a value is shared as the other rows are.
            missing = any(own.feature.has_missing for own in terms)
            degree = q.coalesce(_DEGREE, q.internal("share")) if missing else _DEGREE
            types = dict(_REFINEMENT[: 4 + missing])
            listed = q.rows(types, [[refinement[name] for name in types] for refinement in refinements])
            query = bind("rules/fuzzy/refine", listed=listed, degree=degree, firing=firing, memberships=memberships)
            earlier, firing = firing, work.table("firing", "Refine each rule by the column that gains most", query)
            work.note("These steps repeat with the refined rules, for as long as a column gains.")
            work.drop(earlier, counts)
    return _best_first(root, most_rules, len(terms))


def _memberships(data: TrainingSet, rows: exp.Table, terms: Sequence[Terms]) -> exp.Table:
    entries = []
    for column, own in enumerate(terms, 1):
        for term in range(len(own.names)):
            value, degree = own.feature.stored, own.membership(term, own.feature.stored)
            entries.append((column, term + 1, q.when(q.not_null(value), degree) if own.feature.has_missing else degree))
    columns, numbers, degrees = zip(*entries, strict=True)
    stacked = q.stack(column_number=list(map(q.integer, columns)), term=list(map(q.integer, numbers)), degree=degrees)
    query = bind("rules/fuzzy/memberships", stacked=stacked, rows=rows)
    return data.work.table("memberships", "Each row's membership of each term", query)


def _in_words(found: Sequence[Record], terms: Sequence[Terms]) -> pa.Table:
    words = [terms[row["column_number"] - 1].text(row["term"] - 1) for row in found[:KEPT_ROWS]]
    return pa.Table.from_pylist(found[:KEPT_ROWS]).select(["share", "gain"]).add_column(0, "term", [words])


def _refined(rules: Sequence[_Rule], found: Sequence[Record], most: int) -> tuple[list[_Rule], list[Record]]:
    """The new rules, and the row of `found` that each came from, with its number as `refined`."""
    best: dict[int, list[Record]] = {}
    for (number, column), group in groupby(found, itemgetter("rule_number", "column_number")):
        rule, rows = rules[number - 1], list(group)
        if len(rows) > 1 and column - 1 not in dict(rule.premise) and round(rows[0]["gain"], 7) > rule.gain:
            rule.gain, best[number] = round(rows[0]["gain"], 7), rows
    children: list[_Rule] = []
    refinements = []
    for rule, rows in sorted(((rules[at - 1], rows) for at, rows in best.items()), key=lambda pair: -pair[0].gain):
        if len(children) < most:
            rule.refined = tuple(_Rule((*rule.premise, (row["column_number"] - 1, row["term"] - 1))) for row in rows)
            refinements += [row | {"refined": at} for at, row in enumerate(rows, len(children) + 1)]
            children += rule.refined
    return children, refinements


def _best_first(root: _Rule, most: int, features: int) -> tuple[list[Premise], list[float]]:
    rules, gains = [root], [0.0] * features
    while fitting := [rule for rule in rules if rule.refined and len(rules) + len(rule.refined) - 1 <= most]:
        best = max(fitting, key=lambda rule: rule.gain / math.sqrt(len(rule.refined) - 1))
        at = rules.index(best)
        rules[at : at + 1] = best.refined
        gains[best.refined[0].premise[-1][0]] += best.gain
    return [rule.premise for rule in rules], gains
