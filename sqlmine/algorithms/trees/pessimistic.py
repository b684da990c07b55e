"""C4.5's pruning: each leaf is charged an upper confidence limit on its errors.

From the leaves up, a node becomes a leaf, or is replaced by its heaviest branch, if that is charged no more
than its subtree. Judging a branch takes a query, so all the nodes that are ready are judged in one round.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.raising import count_raised
from sqlmine.algorithms.trees.tree import Node

# A smaller tree wins unless it is charged this many more errors.
_SLACK = 0.1 + 1e-6
_RECORDED_ROUNDS = 3


def charge(rows: float, errors: float, confidence: float) -> float:
    """The errors to expect at worst from a leaf that made `errors` on `rows`."""
    if rows <= 0:
        return 0.0
    if errors < 1:
        pure: float = rows * (1 - confidence ** (1 / rows))
        return pure + errors * (charge(rows, 1, confidence) - pure) if errors > 0 else pure
    if errors + 0.5 >= rows:
        return max(rows, errors)
    z, rate = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / rows
    margin = z * math.sqrt(rate * (1 - rate) / rows + z * z / (4 * rows * rows))
    return rows * (rate + z * z / (2 * rows) + margin) / (1 + z * z / rows)


class Judgement(NamedTuple):
    """What a node with a split was charged in each form. A size is a leaf's rows and errors."""

    number: int
    size: tuple[float, float]
    as_leaf: float
    children: list[float]
    leaves: list[tuple[float, float]]  # the sizes of the children that are leaves
    as_branch: float | None
    outcome: str  # "keep", "prune" or "raise"


def collapse(node: Node) -> list[int]:
    """Undo the splits that correct no training error, and give their nodes' numbers."""
    if node.split and not node.forced and sum(leaf.errors for leaf in node.leaves()) >= node.errors - 1e-3:
        node.make_leaf()
        return [node.number]
    return [number for child in node.children for number in collapse(child)]


def prune(encoding: Encoding, rows: exp.Table, roots: Sequence[Node], confidence: float) -> None:
    work, grown = encoding.data.work, len(roots[0].leaves())
    pruning, rounds = _Pruning(confidence), 0
    while waiting := [node for root in roots for node in pruning.settle(root)]:
        rounds += 1
        with work.unrecorded(rounds > _RECORDED_ROUNDS):
            pruning.raised = count_raised(encoding, rows, roots, {node: _heaviest(node) for node in waiting})
    more = f" The last query ran {rounds - _RECORDED_ROUNDS:,} more times." if rounds > _RECORDED_ROUNDS else ""
    work.detail("judged", pruning.judged.copy)
    work.note(
        f"Pessimistic pruning takes the tree from {grown:,} leaves to {len(roots[0].leaves()):,}, "
        f"and raises {text.counted(sum(one.outcome == 'raise' for one in pruning.judged), 'subtree')}.{more}"
    )


def _heaviest(node: Node) -> Node:
    most = max(child.weight for child in node.children)
    return next(child for child in reversed(node.children) if child.weight >= most - 1e-6)


class _Pruning:
    def __init__(self, confidence: float) -> None:
        self._confidence = confidence
        self._charges: dict[Node, float] = {}  # of the subtrees that are final
        self.raised: dict[Node, Node] = {}  # a node's heaviest branch, counted with all the node's rows
        self.judged: list[Judgement] = []

    def _as_leaf(self, node: Node) -> float:
        return charge(node.weight, node.errors, self._confidence)

    def settle(self, node: Node) -> list[Node]:
        """Prune as far as the counts at hand allow. Returns the nodes whose heaviest branch needs counting."""
        if node in self._charges:
            return []
        if waiting := [below for child in node.children for below in self.settle(child)]:
            return waiting
        as_leaf = as_branch = self._as_leaf(node)
        as_tree = sum(self._charges[child] for child in node.children) if node.children else as_leaf
        if node.forced:
            self._charges[node] = as_tree
            return []
        branch = self.raised.pop(node, None)
        if branch is not None:
            as_branch = sum(map(self._as_leaf, branch.leaves()))
        elif node.children and _heaviest(node).children:
            return [node]
        raises = branch is not None and as_branch <= as_tree + _SLACK
        outcome = "prune" if as_leaf <= min(as_tree, as_branch) + _SLACK else "raise" if raises else "keep"
        if node.children:
            charges = [self._charges[child] for child in node.children]
            leaves = [(child.weight, child.errors) for child in node.children if not child.split]
            size, raised = (node.weight, node.errors), as_branch if branch else None
            self.judged.append(Judgement(node.number, size, as_leaf, charges, leaves, raised, outcome))
        if outcome == "prune":
            node.make_leaf()
            self._charges[node] = as_leaf
        elif branch and raises:
            node.split, node.children = branch.split, branch.children
            return self.settle(node)
        else:
            self._charges[node] = as_tree
        return []
