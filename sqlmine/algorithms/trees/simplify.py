"""C4.5's rule induction: drop each condition without which a rule's pessimistic error rate is no higher."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlmine.algorithms.rule import Condition, Rule, make_rule
from sqlmine.algorithms.trees.pessimistic import charge
from sqlmine.algorithms.trees.printing import paths
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.features.reading import read
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record, Workspace

_RULES_PER_QUERY = 200
# A bit of a BIGINT for each. Conditions past these share the last bit, and are kept.
_BITS = 60


def simplified_rules(root: Node, schema: Schema, confidence: float, work: Workspace, source: Source) -> list[Rule]:
    """The distinct rules that are left, the most reliable first. Their figures count the rows of `source`."""
    drafts = [
        ([part for condition in conditions for part in _one_sided(condition)], schema.decision.label_of(leaf.shares))
        for conditions, leaf, _ in paths(root, schema, Missing.SPREAD)
        if leaf.weight
    ]
    found: dict[tuple[tuple[str, ...], int], tuple[float, Rule]] = {}
    for start in range(0, len(drafts), _RULES_PER_QUERY):
        batch = drafts[start : start + _RULES_PER_QUERY]
        counts: dict[int, list[Record]] = defaultdict(list)
        for row in work.fetch("Count the rows by the conditions that they fail", _failures(batch, schema, source)):
            counts[row["rule_number"]].append(row)
        for at, (conditions, label) in enumerate(batch):
            kept, rows, right = _shortened(conditions, counts[at], confidence)
            rule = make_rule(kept, schema, label, rows, right, sum(row["n"] for row in counts[at]) or 1)
            found[tuple(sorted(rule.conditions)), label] = (_error_rate(rows, right, confidence), rule)
    return [rule for _, rule in sorted(found.values(), key=lambda ranked: ranked[0])]


def _one_sided(condition: Condition) -> list[Condition]:
    if condition.above > -np.inf and condition.up_to < np.inf:
        return [replace(condition, up_to=np.inf), replace(condition, above=-np.inf)]
    return [condition]


def _failures(drafts: Sequence[tuple[list[Condition], int]], schema: Schema, source: Source) -> Fragment:
    def failed(conditions: list[Condition]) -> q.Expr:
        tests = [condition.test(condition.feature.stored) for condition in conditions]
        tests[_BITS:] = [q.all_of(*tests[_BITS:])] if tests[_BITS:] else []
        bits = (q.when(test, q.integer(0), q.cast(q.integer(1 << at), "BIGINT")) for at, test in enumerate(tests))
        return q.cast(q.add(*bits), "BIGINT")

    columns = [
        q.named(read(feature, source.column(feature.root)), feature.alias)
        for feature in (*schema.features, schema.target)
    ]
    stacked = q.stack(
        rule_number=[q.integer(at) for at in range(len(drafts))],
        concluded=[q.text(schema.classes[label]) for _, label in drafts],
        failed=[failed(conditions) for conditions, _ in drafts],
    )
    return bind("trees/c45/failed_conditions", columns=columns, source=source.relation, rules=stacked)


def _error_rate(rows: float, right: float, confidence: float) -> float:
    return charge(rows, rows - right, confidence) / rows if rows else 1.0


def _shortened(
    conditions: list[Condition], counts: list[Record], confidence: float
) -> tuple[list[Condition], float, float]:
    failed, n, right = (np.array([row[name] for row in counts], np.int64) for name in ("failed", "n", "n_right"))

    def covered(kept: Sequence[int]) -> tuple[float, float]:
        passing = failed & sum({1 << min(at, _BITS) for at in kept}) == 0
        return float(n[passing].sum()), float(right[passing].sum())

    kept = list(range(len(conditions)))
    while len(kept) > 1:
        shorter = [[other for other in kept if other != at] for at in kept if at < _BITS]
        best = min(shorter, key=lambda rest: _error_rate(*covered(rest), confidence), default=None)
        if best is None or _error_rate(*covered(best), confidence) > _error_rate(*covered(kept), confidence):
            break
        kept = best
    return [conditions[at] for at in kept], *covered(kept)
