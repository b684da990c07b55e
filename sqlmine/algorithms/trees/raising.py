"""Counts what a subtree would hold if all the rows of the node above it were sent through it.

A row with a missing value is shared among the branches by their weights, which are known only after the
count. So the query counts whole rows and says at which branches each was shared, and Python multiplies.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from sqlglot import exp

from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.paths import last_test
from sqlmine.algorithms.trees.routing import BRANCH_TYPES, Outcomes
from sqlmine.algorithms.trees.sql import NODE
from sqlmine.algorithms.trees.tree import Node
from sqlmine.features.training_set import LABEL, WEIGHT
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record

Counts = list[float]


def shared_out(known: Sequence[Counts], unknown: Counts | None) -> list[Counts]:
    """Each branch's class counts, with its share of the rows whose value is missing."""
    whole = sum(map(sum, known))
    if unknown is None or not whole:
        return list(known)
    return [[n + more * sum(counts) / whole for n, more in zip(counts, unknown, strict=True)] for counts in known]


def count_raised(
    encoding: Encoding, rows: exp.Table, roots: Sequence[Node], raised: Mapping[Node, Node]
) -> dict[Node, Node]:
    """For each node in `raised`, a copy of that branch of it, counted with all the node's rows."""
    ids, copies = count(1), {}

    def copied(node: Node, depth: int, tree: int) -> Node:
        own, children = next(ids), [copied(child, depth + 1, tree) for child in node.children]
        return Node([], depth, own, node.split, children, tree, number=node.number)

    def trial(node: Node) -> Node:
        """The tree with the branches raised, and with no more of the rest than leads to them."""
        if node in raised:
            copies[node] = copied(raised[node], node.depth, node.tree)
            return copies[node]
        children = [trial(child) for child in node.children]
        if any(child.split for child in children):
            return Node([], node.depth, next(ids), node.split, children, node.tree)
        return Node([], node.depth, next(ids))

    trials = {root.id: found for root in roots if (found := trial(root)).split}
    tests = [node for top in trials.values() for node in top.walk() if node.split]
    tally = _Tally(encoding, Outcomes(encoding, tests))
    tally.fetch(rows, trials, tests, alone=len(roots) == 1)
    for top in trials.values():
        tally.fill(top)
    return copies


class _Tally:
    def __init__(self, encoding: Encoding, outcomes: Outcomes) -> None:
        self._encoding, self._outcomes = encoding, outcomes
        self._classes = {label: at for at, label in enumerate(encoding.data.schema.classes)}
        self._stopped: dict[int, list[Record]] = defaultdict(list)
        self._fractions: dict[str, float] = {}

    def fetch(self, rows: exp.Table, trials: Mapping[int, Node], tests: Sequence[Node], *, alone: bool) -> None:
        data, outcomes = self._encoding.data, self._outcomes
        features = [data.features[at] for at in sorted({node.split.feature for node in tests if node.split})]
        splits = [(node, node.split) for node in tests if node.split]
        reached = [(q.integer(root), last_test(self._encoding, top)) for root, top in trials.items()]
        slots: dict[str, Fragment] = {
            "tests": q.rows(
                dict(list(BRANCH_TYPES.items())[:3]),
                [(node.id, split.feature + 1, outcomes.cut(split)) for node, split in splits],
            ),
            "node": reached[0][1] if alone else q.case(reached, on=NODE),
            "columns": [*(feature.stored for feature in features), LABEL, *([WEIGHT] if data.weighted else [])],
            "rows": rows,
            "outcome": outcomes.of_row(),
            "label": self._encoding.label_text,
            "size": data.size,
        }
        if spreads := any(feature.has_missing for feature in features):
            onward = [
                (node.id, outcome, node.children[at].id)
                for node, split in splits
                for outcome, at in outcomes.known(split) + [(outcomes.missing, at) for at in range(len(node.children))]
                if node.children[at].split
            ]
            slots["branches"] = q.rows({"node": "INTEGER", "outcome": "VARCHAR", "child": "INTEGER"}, onward)
            slots["missing"] = q.text(outcomes.missing)
        query = bind("trees/c45/raised_counts_with_missing" if spreads else "trees/c45/raised_counts", **slots)
        for row in data.work.fetch("Send each node's rows through its heaviest branch", query):
            self._stopped[row["node"]].append(row)
        data.work.stop_if_changed("the prunings", "raised")

    def _added(self, counts: Counts, row: Record) -> None:
        fraction = math.prod(self._fractions[child] for child in row["shared_at"].split())
        counts[self._classes[row["label"]]] += row["n"] * fraction

    def fill(self, node: Node) -> None:
        """Give the children of `node`, and all below them, their counts."""
        assert node.split is not None
        by_outcome: dict[str, Counts] = defaultdict(lambda: [0.0] * len(self._classes))
        children = {outcome: node.children[at] for outcome, at in self._outcomes.known(node.split)}
        for row in self._stopped[node.id]:
            self._added(by_outcome[row["outcome"]], row)
        for outcome, child in children.items():
            passed = by_outcome[outcome]
            # Whole rows are counted only at the last test that they reach.
            for row in (row for below in child.walk() for row in self._stopped[below.id] if not row["shared_at"]):
                self._added(passed, row)
        unknown = by_outcome.pop(self._outcomes.missing, None)
        outcomes = sorted(by_outcome)
        if node.split.groups:
            node.split = replace(node.split, groups=tuple((outcome,) for outcome in outcomes))
        node.children = [children.get(outcome) or Node([], node.depth + 1) for outcome in outcomes]
        known = [by_outcome[outcome] for outcome in outcomes]
        for child, own, counts in zip(node.children, known, shared_out(known, unknown), strict=True):
            child.counts = counts
            self._fractions[str(child.id)] = sum(own) / sum(map(sum, known))
            if child.split:
                self.fill(child)
