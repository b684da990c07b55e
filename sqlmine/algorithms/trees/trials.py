"""Trial trees, which grow beside the real one, each without one fold of the rows. Those rows then judge them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sqlmine.algorithms.trees.counting import class_counts
from sqlmine.algorithms.trees.grower import SplitRule, grow
from sqlmine.algorithms.trees.paths import node_case
from sqlmine.algorithms.trees.sql import NODE
from sqlmine.algorithms.trees.tree import Node, smoothed
from sqlmine.features.copies import with_splitting_key
from sqlmine.features.training_set import LABEL
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.templates import Fragment, bind, subquery

FOLDS = 5
# The amounts of smoothing to choose from, in rows.
SMOOTHINGS: Vector = np.geomspace(0.5, 2048, 13)
_STRATIFIED_ROWS = 100_000
ROUNDING = 1e-12


@dataclass(frozen=True)
class Trials:
    """One real tree's trial trees, and the held-out class counts of their leaves, by id."""

    roots: Sequence[Node]
    held_out: Mapping[object, list[float]]

    def losses(self, alphas: Vector, leaf_loss: float = 0.0, doubt: float = 0.0) -> Vector:
        """The held-out Brier loss, with a row for each of `SMOOTHINGS` and a column for each price per leaf.

        Each leaf adds `leaf_loss`.
        """
        if not (nodes := [node for root in self.roots for node in root.walk()]):
            return np.zeros((len(SMOOTHINGS), len(alphas)))
        above = {child: at for at, node in enumerate(nodes) for child in node.children}
        parent, depth = np.array([(above.get(node, 0), node.depth) for node in nodes]).T
        levels = [np.flatnonzero(depth == at) for at in range(1, depth.max() + 1)]
        counts = np.array([[node.counts] for node in nodes])
        shares = (counts / counts.sum(axis=2, keepdims=True)).repeat(len(SMOOTHINGS), axis=1)
        seen = np.array([[self.held_out.get(node.id, [0.0] * len(node.counts))] for node in nodes])
        # For each alpha, what a node's best subtree gains over a leaf.
        profit = np.array([[node.gain(doubt) / root.weight] for root in self.roots for node in root.walk()]) - alphas
        for level in reversed(levels):
            np.add.at(profit, parent[level], profit[level] * (profit[level] > ROUNDING))
            np.add.at(seen, parent[level], seen[level])
        splits, reached = profit > ROUNDING, np.full(profit.shape, True)
        splits[[node.forced for node in nodes]] = True
        for level in levels:
            shares[level] = smoothed(counts[level], shares[parent[level]], SMOOTHINGS[:, None])
            reached[level] = reached[parent[level]] & splits[parent[level]]
        as_leaf = leaf_loss + (seen * (1 + (shares**2).sum(axis=2, keepdims=True) - 2 * shares)).sum(axis=2)
        return np.asarray(as_leaf.T @ (reached & ~splits))


def grow_with_trials(rule: SplitRule, start: Fragment, roots: Sequence[Node], trials: int) -> list[Trials]:
    """Grow `roots`, each with so many trial trees."""
    data, work = rule.data, rule.data.work
    query = bind(
        "trees/cart/stratified_folds" if data.count <= _STRATIFIED_ROWS else "trees/cart/folds",
        drawn=with_splitting_key(data, subquery(start, "encoded"), data.seed, within=[NODE]),
        columns=data.columns,
        folds=q.integer(FOLDS),
    )
    folds = work.table("folds", "Give each row a fold", query)
    numbers = {(root, fold): len(roots) * (fold + 1) + root.id for root in roots for fold in range(trials)}
    plan = [(root.id, root.id, -1) for root in roots] + [(root.id, at, fold) for (root, fold), at in numbers.items()]
    trees = q.rows({"node": "INTEGER", "tree": "INTEGER", "held_out": "INTEGER"}, plan)
    query = bind("trees/cart/roots", trees=trees, columns=data.columns, folds=folds)
    rows = work.table("rows_0", "Put the rows in the roots: the real tree's, and each trial tree's", query)
    classes = partial(bind, "trees/counting/classes", label=q.named(rule.encoding.label_text, LABEL), size=data.size)
    query = classes(rows=rows)
    totals = class_counts(data.schema, work.fetch("Count the classes in each root", query, "node label n"), "node")
    work.note("The first root is the real tree's. The others are trial trees, which only help to judge it.")
    grown = {key: Node(totals[at], id=at) for key, at in numbers.items() if at in totals}
    grow(rule, rows, [*roots, *grown.values()])
    work.drop(rows)

    leaves = [leaf for trial in grown.values() for leaf in trial.leaves()]
    query = bind(
        "trees/cart/held_out",
        trees=trees,
        columns=data.columns,
        folds=folds,
        leaf=node_case(rule.encoding, list(grown.values()), leaves),
        counts=classes(rows=q.table("placed")),
    )
    found = work.fetch("Send each trial tree's held-out rows to its leaves", query, "node label n")
    work.stop_if_changed("the pruning and smoothing", "held_out")
    held_out = class_counts(data.schema, found, "node")
    return [Trials([trial for (owner, _), trial in grown.items() if owner is root], held_out) for root in roots]


def best_smoothing(losses: Vector) -> float:
    """Given the loss for each of `SMOOTHINGS`. The least wins a tie."""
    return float(SMOOTHINGS[np.argmax(losses <= losses.min() * (1 + 1e-9))].round(9))
