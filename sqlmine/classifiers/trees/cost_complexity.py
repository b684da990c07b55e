"""Cost-complexity pruning, with the size chosen on rows that the tree has not seen.

For a price alpha per leaf, the best subtree minimises impurity + alpha * leaves. Trial trees grow beside
the real one, each without one fold of the rows. The alpha that gives their held-out rows the lowest Brier
score then prunes the real tree. (Accuracy would prune an imbalanced table down to one leaf.)
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from sqlmine.classifiers.options import Options
from sqlmine.classifiers.trees.classifier import TreeClassifier, default_sizes
from sqlmine.classifiers.trees.counting import node_counts
from sqlmine.classifiers.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.classifiers.trees.grower import Sizes, grow
from sqlmine.classifiers.trees.routing import NODE, node_case
from sqlmine.classifiers.trees.tree import Missing, Node
from sqlmine.features.draws import with_draws
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.templates import Fragment, bind, select, subquery

# A two-way tree this shallow stays small on any table.
_SHALLOW = 10
_FOLDS = 5
# Above this, one fold holds enough rows to judge by.
_CROSS_VALIDATED_ROWS = 10_000
_ALPHAS: Vector = np.concatenate([[0.0], np.geomspace(1e-7, 1, 140)])
_ROUNDING = 1e-12


class CostComplexityTree(TreeClassifier):
    missing = Missing.SIDE

    @staticmethod
    def impurity(shares: list[float]) -> float:
        return 1 - sum(share * share for share in shares)

    def sizes(self, data: TrainingSet, options: Options) -> Sizes:
        shallow = options["max_depth"] is not None and options["max_depth"] <= _SHALLOW
        return default_sizes(data, options, restrained=not shallow and (options["prune"] or data.count > EXACT_ROWS))

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        if not options["prune"]:
            super().grow(encoding, start, roots, options)
            return
        data, work = encoding.data, encoding.data.work
        small = data.count <= _CROSS_VALIDATED_ROWS
        folds = range(_FOLDS if small else 1)
        drawn = with_draws(subquery(start, "encoded"), data.columns, data.seed, within=[NODE])
        deal = bind(
            "cart/deal_evenly" if small else "cart/deal",
            drawn=drawn,
            columns=data.columns,
            folds=q.integer(_FOLDS),
        )
        dealt = work.table("dealt", "Deal the rows into folds", deal)

        numbers = {(root, fold): len(roots) * (fold + 1) + root.id for root in roots for fold in folds}
        plan = [(root.id, root.id, -1) for root in roots] + [
            (root.id, at, fold) for (root, fold), at in numbers.items()
        ]
        trees = q.rows({"node": "INTEGER", "tree": "INTEGER", "held_out": "INTEGER"}, plan)
        planting = bind("cart/plant", trees=trees, columns=data.columns, dealt=dealt)
        rows = work.table("rows_0", "Put the rows in the roots: the real tree's, and each trial tree's", planting)
        totals = node_counts(encoding, "Count the classes in each root", select([q.STAR], rows))
        work.note("The first root is the real tree's. The others are trial trees, which only help to choose its size.")
        trials = {key: Node(totals[at], id=at) for key, at in numbers.items() if at in totals}
        grow(encoding, rows, [*roots, *trials.values()], self.rule(options), self.sizes(data, options))
        work.drop(rows)

        reached = node_case(
            encoding, list(trials.values()), [leaf for trial in trials.values() for leaf in trial.leaves()]
        )
        placed = bind("cart/held_out", trees=trees, columns=data.columns, dealt=dealt, leaf=reached)
        held_out = node_counts(encoding, "Send each trial tree's held-out rows to its leaves", placed)
        for root in roots:
            own = [trial for (owner, _), trial in trials.items() if owner is root]
            scores = sum((_pruned(trial, trial.weight, held_out)[1] for trial in own), np.zeros_like(_ALPHAS))
            # The smallest tree among the best.
            alpha = float(_ALPHAS[np.flatnonzero(scores <= scores.min() * (1 + 1e-9))[-1]])
            grown = len(root.leaves())
            prune(root, alpha, root.weight)
            work.note(
                f"alpha = {alpha:.3g} gives the held-out rows the lowest Brier score. "
                f"It prunes the real tree from {grown:,} leaves to {len(root.leaves()):,}."
            )


def _impurity(node: Node, whole: float) -> float:
    """The node's Gini impurity times its share of the rows: its training Brier score."""
    return (node.weight - sum(count * count for count in node.counts) / node.weight) / whole


def _pruned(node: Node, whole: float, held_out: Mapping[int, list[float]]) -> tuple[Vector, Vector, Vector]:
    """For each alpha, the best subtree's cost and its held-out Brier loss; and the held-out class counts."""
    below = [_pruned(child, whole, held_out) for child in node.children]
    seen = (
        np.sum([counts for *_, counts in below], axis=0)
        if below
        else np.array(held_out.get(node.id, [0.0] * len(node.counts)))
    )
    shares = np.array(node.counts) / node.weight
    cost = _impurity(node, whole) + _ALPHAS
    loss = np.full_like(_ALPHAS, seen.sum() * (1 + shares @ shares) - 2 * shares @ seen)
    if below:
        split_cost, split_loss = (np.sum([child[at] for child in below], axis=0) for at in (0, 1))
        keep = split_cost < cost - _ROUNDING
        cost, loss = np.where(keep, split_cost, cost), np.where(keep, split_loss, loss)
    return cost, loss, seen


def prune(node: Node, alpha: float, whole: float) -> float:
    """Cut the subtree back to its cheapest form, and give that cost."""
    as_leaf = _impurity(node, whole) + alpha
    as_tree = sum(prune(child, alpha, whole) for child in node.children)
    if node.children and as_tree < as_leaf - _ROUNDING:
        return as_tree
    node.make_leaf()
    return as_leaf
