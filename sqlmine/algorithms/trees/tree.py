"""A decision tree as plain data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np

from sqlmine.algorithms.rule import Condition
from sqlmine.features.decision import Decision
from sqlmine.features.schema import Feature
from sqlmine.query.functions import Vector


class Missing(Enum):
    """What a tree does with a value for which a split has no branch."""

    SIDE = auto()  # it follows the split's `missing` child
    BRANCH = auto()  # a missing value follows that child if there is one; otherwise the node answers
    SPREAD = auto()  # a missing value goes down every branch, by weight


@dataclass(frozen=True)
class Split:
    """A child per interval between `cuts`, or per group of categories.

    `missing` is the child that takes missing values: one of those, or one more after them.
    """

    feature: int
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[str, ...], ...] = ()
    missing: int | None = None
    saw_missing: bool = False

    def conditions(
        self, feature: Feature, policy: Missing | None = None, *, with_default: bool = False
    ) -> list[Condition]:
        """What leads to each child. With `policy`, categories that never reached the node count too.

        `with_default` names the side for missing values even if training saw none.
        """
        if feature.numeric:
            bounds = [-math.inf, *self.cuts, math.inf]
            tests = [Condition(feature, bounds[at], bounds[at + 1]) for at in range(len(self.cuts) + 1)]
        else:
            groups = [frozenset(group) for group in self.groups]
            if policy == Missing.SIDE and self.missing is not None:
                groups[self.missing] = frozenset(feature.levels) - groups[1 - self.missing]
            tests = [Condition(feature, levels=group, known=bool(group)) for group in groups]
        if self.missing == len(tests):
            tests.append(Condition(feature, known=False, missing=True))
        elif self.missing is not None and (self.saw_missing or with_default):
            tests[self.missing] = replace(tests[self.missing], missing=True)
        return tests


@dataclass(eq=False)
class Node:
    counts: list[float]  # the weight of each class
    depth: int = 0
    id: int = 0  # its number in the work tables
    split: Split | None = None
    children: list[Node] = field(default_factory=list)
    tree: int = 0  # the id of its root
    smoothed: list[float] | None = None  # its probabilities, where they are not its class shares
    forced: bool = False  # `first_split` chose its split, so pruning must leave that
    number: int = 0  # its `id` while it grew, by which readers know it. A leaf that was added later has none.

    @property
    def weight(self) -> float:
        return sum(self.counts)

    @property
    def shares(self) -> list[float]:
        weight = self.weight
        return [count / weight for count in self.counts]

    @property
    def probabilities(self) -> list[float]:
        return self.smoothed or self.shares

    @property
    def likeliest(self) -> int:
        """The first class wins a tie."""
        return Decision().label_of(self.probabilities)

    @property
    def gini_loss(self) -> float:
        """Its Gini impurity times its weight."""
        return self.weight - sum(count * count for count in self.counts) / self.weight

    def gain(self, doubt: float) -> float:
        """The `gini_loss` that its split removes. Each child's part counts by weight / (weight + doubt)."""
        own = self.shares if self.children else []
        return sum(one.weight**2 / (one.weight + doubt) * math.dist(one.shares, own) ** 2 for one in self.children)

    def smooth(self, rows: float) -> None:
        """Give each node below this one the probabilities that it would have with so many more rows of its parent.

        A node takes fewer if they would give it a label that none of its own rows has.
        """
        for node in self.walk():
            for child in node.children:
                above, added = np.array(node.probabilities), rows
                while child.weight and not child.counts[smoothed(child.counts, above, added).argmax()]:
                    added /= 2
                child.smoothed = smoothed(child.counts, above, added).tolist()

    @property
    def errors(self) -> float:
        return self.weight - max(self.counts)

    def make_leaf(self) -> None:
        self.split, self.children = None, []

    def copy(self) -> Node:
        return replace(self, children=[child.copy() for child in self.children])

    def walk(self) -> Iterator[Node]:
        """This node and all below it, each before its children."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.children))

    def leaves(self) -> list[Node]:
        return [node for node in self.walk() if not node.children]


def smoothed(counts: Sequence[float] | Vector, above: Vector, rows: float | Vector) -> Vector:
    return np.asarray((np.array(counts) + rows * above) / (np.sum(counts, axis=-1, keepdims=True) + rows))


def to_json(root: Node) -> list[dict[str, Any]]:
    """The nodes in the order of `walk`."""
    saved = []
    for node in root.walk():
        entry: dict[str, Any] = {"counts": list(node.counts)}
        if node.smoothed:
            entry["smoothed"] = node.smoothed
        if split := node.split:
            entry |= {"feature": split.feature, "children": len(node.children)}
            entry |= {"groups": list(map(list, split.groups))} if split.groups else {"cuts": list(split.cuts)}
            entry |= {"missing": split.missing, "saw_missing": split.saw_missing}
        saved.append(entry)
    return saved


def from_json(saved: Sequence[dict[str, Any]]) -> Node:
    """The tree, its nodes numbered from 1 in the order of `walk`."""
    entries = enumerate(saved, 1)

    def read(depth: int) -> Node:
        number, entry = next(entries)
        node = Node(entry["counts"], depth, number, smoothed=entry.get("smoothed"))
        if "feature" in entry:
            cuts, groups = tuple(entry.get("cuts", ())), tuple(map(tuple, entry.get("groups", ())))
            node.split = Split(entry["feature"], cuts, groups, entry["missing"], entry["saw_missing"])
            node.children = [read(depth + 1) for _ in range(entry["children"])]
        return node

    return read(0)


def midpoint(lower: float, upper: float, *, exact: bool = False) -> float:
    """A short number t near the middle with lower <= t < upper, even for huge or adjacent doubles."""
    middle = lower / 2 + upper / 2
    for candidate in (middle,) if exact else (float(f"{middle:.12g}"), middle):
        if lower < candidate < upper:
            return candidate
    return lower


def impurity_decreases(root: Node, features: int, impurity: Callable[[list[float]], float]) -> list[float]:
    """For each feature, the weighted impurity that its splits removed."""
    decreases = [0.0] * features
    for node in root.walk():
        if node.split:
            after = sum(child.weight * impurity(child.shares) for child in node.children if child.weight)
            decreases[node.split.feature] += max(node.weight * impurity(node.shares) - after, 0.0)
    return decreases
