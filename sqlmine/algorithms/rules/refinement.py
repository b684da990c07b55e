"""Chooses the premises of fuzzy rules, a condition per round."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.rules.terms import Terms
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.steps import KEPT_ROWS
from sqlmine.query.templates import bind

# (feature, term) pairs that must all hold.
Premise = Sequence[Sequence[int]]
# By (rule number, feature) and then by term, the fuzzy count of each class.
_Tables = dict[tuple[int, int], dict[int, Vector]]

# A refinement must gain this much, in nats, for each class share that it adds.
_PRICE = 0.6
# Each round may look at this many times the rules that are finally kept.
_BREADTH = 3
_DEGREE: q.Expr = q.internal("degree")


@dataclass(eq=False)
class _Rule:
    premise: tuple[tuple[int, int], ...]
    gain: float = 0.0
    refined: tuple[_Rule, ...] = ()


def refine(
    data: TrainingSet, rows: exp.Table, terms: Sequence[Terms], most_rules: int, most_conditions: int
) -> tuple[list[Premise], list[float]]:
    """The premises, and the information that each feature gave."""
    work, root, classes = data.work, _Rule(()), len(data.schema.classes)
    if all(len(own.names) < 2 for own in terms):
        return _best_first(root, most_rules, len(terms))
    memberships, growing = _memberships(data, rows, terms), [root]
    firing = work.table("firing", "Every row fully fires the empty rule", bind("rules/fuzzy/empty_rule", rows=rows))
    for length in range(1, most_conditions + 1):
        query = bind("rules/fuzzy/counts", firing=firing, memberships=memberships)
        title = f"Condition {length}: sum each class's membership of each term, within each rule"
        tables: _Tables = defaultdict(lambda: defaultdict(lambda: np.zeros(classes)))
        found = work.fetch_table(title, query, "within term n_*").to_pydict()
        for number, column, term, class_number, n in zip(*found.values(), strict=True):
            tables[number, column - 1][term - 1][class_number - 1] = n
        work.stop_if_changed("the rules", "fuzzy_counts")
        work.show(partial(_in_words, data, tables, growing, terms))
        growing, refinements = _refined(growing, tables, _BREADTH * most_rules)
        if not growing or length == most_conditions:
            break
        work.note("Python refines each rule by the column that gains the most information, with a new rule per term.")
        types, degree = dict.fromkeys(["rule_number", "column_number", "term", "refined"], "INTEGER"), _DEGREE
        if any(terms[column - 1].feature.has_missing for _, column, *_ in refinements):
            # A row without a value is shared as the other rows are.
            types, degree = types | {"share": "DOUBLE"}, q.coalesce(_DEGREE, q.internal("share"))
        listed = q.rows(types, [refinement[: len(types)] for refinement in refinements])
        query = bind("rules/fuzzy/refine", refinements=listed, degree=degree, firing=firing, memberships=memberships)
        earlier, firing = firing, work.table("firing", "Share each row among the refined rules", query)
        work.drop(earlier)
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


def _in_words(data: TrainingSet, tables: _Tables, rules: Sequence[_Rule], terms: Sequence[Terms]) -> pa.Table:
    premises = [" AND ".join(terms[at].text(term) for at, term in rule.premise) or "any row" for rule in rules]
    rows = (
        {"within": premises[number - 1], "term": terms[at].text(term)}
        | dict(zip(data.schema.per_class("n"), counts, strict=True))
        for (number, at), by_term in tables.items()
        for term, counts in by_term.items()
    )
    return pa.Table.from_pylist(list(islice(rows, KEPT_ROWS)))


def _information(counts: Vector) -> float:
    """Rows times entropy, in nats."""
    present = counts[counts > 0]
    return float(present @ np.log(present.sum() / present))


def _refined(
    rules: Sequence[_Rule], tables: _Tables, most: int
) -> tuple[list[_Rule], list[tuple[int, int, int, int, float]]]:
    """The new rules, and for each: (its parent's number, column number, term, its own number, its share)."""
    best: dict[int, tuple[float, int]] = {}
    for (number, at), by_term in sorted(tables.items()):
        table = np.array(list(by_term.values()))
        if len(table) > 1 and at not in dict(rules[number - 1].premise):
            classes = int((table.sum(axis=0) >= 0.5).sum())
            gain = _information(table.sum(axis=0)) - sum(map(_information, table))
            gain = round(gain - _PRICE * (len(table) - 1) * math.sqrt(max(classes - 1, 1)), 7)
            if gain > best.get(number, (0.0, 0))[0]:
                best[number] = (gain, at)
    children: list[_Rule] = []
    refinements = []
    for number, (gain, at) in sorted(best.items(), key=lambda item: -item[1][0]):
        rule, by_term = rules[number - 1], tables[number, at]
        if len(children) < most:
            rule.gain, rule.refined = gain, tuple(_Rule((*rule.premise, (at, term))) for term in by_term)
            for child, (term, counts) in zip(rule.refined, by_term.items(), strict=True):
                children.append(child)
                share = float(counts.sum() / np.sum(list(by_term.values())))
                refinements.append((number, at + 1, term + 1, len(children), share))
    return children, refinements


def _best_first(root: _Rule, most: int, features: int) -> tuple[list[Premise], list[float]]:
    rules, gains = [root], [0.0] * features
    while fitting := [rule for rule in rules if rule.refined and len(rules) + len(rule.refined) - 1 <= most]:
        best = max(fitting, key=lambda rule: rule.gain / math.sqrt(len(rule.refined) - 1))
        at = rules.index(best)
        rules[at : at + 1] = best.refined
        gains[best.refined[0].premise[-1][0]] += best.gain
    return [rule.premise for rule in rules], gains
