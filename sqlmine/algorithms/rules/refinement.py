"""Chooses the premises of fuzzy rules, a condition per round."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms.rules.terms import Terms, membership
from sqlmine.algorithms.trees.counting import class_sums
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.steps import KEPT_ROWS
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Record

# (feature, term) pairs that must all hold.
Premise = Sequence[Sequence[int]]

# A refinement must gain this much, in nats, for each class share that it adds.
_PRICE = 0.6
# Each round may look at this many times the rules that are finally kept.
_BREADTH = 3


@dataclass(eq=False)
class _Rule:
    premise: tuple[tuple[int, int], ...]
    gain: float = 0.0
    refined: tuple[_Rule, ...] = ()


def refine(
    data: TrainingSet, rows: exp.Table, terms: Sequence[Terms], most_rules: int, most_conditions: int
) -> tuple[list[Premise], list[float]]:
    """The premises, and the information that each feature gave."""
    work, positions = data.work, [own.feature.stored for own in terms]
    columns = [q.named(own.position(own.feature.stored), own.feature.alias) for own in terms]
    query = bind("rules/fuzzy/positions", positions=columns, weight=data.weight, rows=rows)
    members = work.table("members_0", "Place each value among its terms. Every row fully fires the empty rule", query)
    root = _Rule(())
    growing = [root]
    for length in range(1, most_conditions + 1):
        stacked = q.stack(
            column_number=[q.integer(at) for at in range(1, len(terms) + 1)],
            attribute=[q.text(own.feature.name) for own in terms],
            place=positions,
        )
        query = bind("rules/fuzzy/memberships", stacked=stacked, members=members, class_counts=class_sums(data.schema))
        tables: dict[tuple[int, int], dict[int, list[float]]] = defaultdict(dict)
        found = work.fetch(f"Condition {length}: sum each class's membership of each term, within each rule", query)
        for row in found:
            counts = [row[name] for name in data.schema.per_class("n")]
            tables[row["rule_number"], row["column_number"] - 1][row["term"]] = counts
        work.show(partial(_in_words, found, growing, terms))
        growing, moves = _refined(growing, tables, _BREADTH * most_rules)
        if not growing or length == most_conditions:
            break
        place = q.case(
            ((q.integer(at), positions[at - 1]) for at in sorted({move[1] for move in moves})),
            on=q.internal("column_number"),
        )
        query = bind(
            "rules/fuzzy/refine",
            moves=q.rows(
                dict.fromkeys(["rule_number", "column_number", "term", "refined"], "INTEGER") | {"share": "DOUBLE"},
                moves,
            ),
            degree=membership(place, q.internal("term")),
            columns=[*positions, LABEL],
            members=members,
        )
        earlier, members = members, work.table(f"members_{length}", "Share each row among the refined rules", query)
        work.drop(earlier)
    return _best_first(root, most_rules, len(terms))


def _in_words(found: Sequence[Record], rules: Sequence[_Rule], terms: Sequence[Terms]) -> pa.Table:
    premises = [" AND ".join(terms[at].text(term) for at, term in rule.premise) or "any row" for rule in rules]
    return pa.Table.from_pylist(
        [
            {"within": premises[row["rule_number"] - 1], "term": terms[row["column_number"] - 1].text(row["term"])}
            | {name: n for name, n in row.items() if name.startswith("n_")}
            for row in found[:KEPT_ROWS]
        ]
    )


def _information(counts: Vector) -> float:
    """Rows times entropy, in nats."""
    present = counts[counts > 0]
    return float(present @ np.log(present.sum() / present))


def _refined(
    rules: Sequence[_Rule], tables: dict[tuple[int, int], dict[int, list[float]]], most: int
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
    moves = []
    for number, (gain, at) in sorted(best.items(), key=lambda item: -item[1][0]):
        rule, by_term = rules[number - 1], tables[number, at]
        if len(children) < most:
            rule.gain, rule.refined = gain, tuple(_Rule((*rule.premise, (at, term))) for term in by_term)
            for child, (term, counts) in zip(rule.refined, by_term.items(), strict=True):
                children.append(child)
                moves.append((number, at + 1, term, len(children), sum(counts) / sum(map(sum, by_term.values()))))
    return children, moves


def _best_first(root: _Rule, most: int, features: int) -> tuple[list[Premise], list[float]]:
    rules, gains = [root], [0.0] * features
    while fitting := [rule for rule in rules if rule.refined and len(rules) + len(rule.refined) - 1 <= most]:
        best = max(fitting, key=lambda rule: rule.gain / math.sqrt(len(rule.refined) - 1))
        at = rules.index(best)
        rules[at : at + 1] = best.refined
        gains[best.refined[0].premise[-1][0]] += best.gain
    return [rule.premise for rule in rules], gains
