"""Grows trees a whole level per pass, so the number of queries follows the depth and not the nodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.trees.counting import Counter, Drawn
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.routing import Frontier
from sqlmine.algorithms.trees.tree import Node, Split
from sqlmine.errors import UnsuitedError
from sqlmine.features.schema import Feature, Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.limits import MAX_DEPTH, MAX_NODES
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment
from sqlmine.query.workspace import Record, Workspace

_MOST_NOTED = 8


@dataclass(frozen=True)
class Sizes:
    """When to stop. Sizes are weights, and a `leaf` of 0 allows any leaf that has a row."""

    depth: int | None
    leaf: float
    split: float


@dataclass(frozen=True)
class Branching:
    split: Split
    counts: list[list[float]]  # for each child


@dataclass(frozen=True)
class Level:
    """The open nodes of one depth.

    `counts` has a row per node, attribute and value: (node, column_number, attribute, category, number, n)
    and a column of `n_<class>` for each class.
    """

    encoding: Encoding
    depth: int
    nodes: Mapping[int, Node]
    counts: exp.Table
    sizes: Sizes

    @property
    def data(self) -> TrainingSet:
        return self.encoding.data

    @property
    def work(self) -> Workspace:
        return self.data.work

    @property
    def schema(self) -> Schema:
        return self.data.schema

    def columns(self, prefix: str = "n") -> list[Expr]:
        return [q.col(name) for name in self.schema.per_class(prefix)]

    def class_counts(self, row: Record, prefix: str = "n") -> list[float]:
        return [max(row[name], 0.0) for name in self.schema.per_class(prefix)]

    def feature(self, row: Record) -> Feature:
        return self.data.features[int(row["column_number"]) - 1]

    def table(self, name: str, title: str, query: Fragment, shown_by: str = "node, column_number") -> exp.Table:
        return self.work.table(f"{name}_{self.depth}", f"Depth {self.depth}: {title}", query, shown_by=shown_by)

    def fetch(self, title: str, query: Fragment) -> list[Record]:
        return self.work.fetch(f"Depth {self.depth}: {title}", query)


class SplitRule(ABC):
    spreads_missing = False

    def draw(self, nodes: Sequence[Node]) -> Drawn | None:
        """The features that each node may split on; None for all."""
        return None

    @abstractmethod
    def choose(self, level: Level) -> dict[int, Branching]:
        """The splits of the nodes that get one, by node."""


def grow(encoding: Encoding, rows: exp.Table, roots: Sequence[Node], rule: SplitRule, sizes: Sizes) -> None:
    """Grow each root from the rows whose `node` is its id."""
    work = encoding.data.work
    frontier = Frontier(encoding, rows, roots, spread=rule.spreads_missing)
    ids = count(max(root.id for root in roots) + 1)
    for root in roots:
        root.tree = root.id
    growing, counter = [root for root in roots if _can_split(root, sizes)], Counter(encoding, frontier)
    parents: list[Node] = []

    def splits(nodes: Sequence[Node], drawn: Drawn | None) -> dict[int, Branching]:
        with work.scope():
            counts = counter.count(nodes, parents, drawn)
            return rule.choose(Level(encoding, nodes[0].depth, {node.id: node for node in nodes}, counts, sizes))

    while growing:
        chosen = splits(growing, drawn := rule.draw(growing))
        if drawn is not None and (unlucky := [node for node in growing if node.id not in chosen]):
            with work.unrecorded():  # their draw could not split them, so they try every attribute
                chosen |= splits(unlucky, {node.id: range(len(encoding.data.features)) for node in unlucky})
        parents = [node for node in growing if node.id in chosen]
        for parent in parents:
            parent.split = chosen[parent.id].split
            parent.children = [
                Node(counts, parent.depth + 1, next(ids), tree=parent.tree) for counts in chosen[parent.id].counts
            ]
        _check_limits(parents, len(roots))
        if work.recording:
            work.note(_described(parents, encoding.data.features))
        growing = [child for parent in parents for child in parent.children if _can_split(child, sizes)]
        if growing:
            frontier.advance(parents, growing)
    counter.close()
    frontier.close()


def _can_split(node: Node, sizes: Sizes) -> bool:
    mixed = node.errors > 1e-9 * node.weight
    return mixed and node.weight >= max(sizes.split, 2 * sizes.leaf) - 1e-6 and node.depth != sizes.depth


def _check_limits(parents: Sequence[Node], trees: int) -> None:
    advice = "Set max_depth or a larger min_samples_leaf."
    if parents and parents[0].depth >= MAX_DEPTH:
        raise UnsuitedError(f"The tree would pass the depth limit of {MAX_DEPTH}. {advice}")
    if parents and parents[-1].children[-1].id > MAX_NODES * trees:
        raise UnsuitedError(f"The tree would pass the limit of {MAX_NODES:,} nodes. {advice}")


def _described(parents: Sequence[Node], features: Sequence[Feature]) -> str:
    lines = []
    for parent in parents[:_MOST_NOTED]:
        assert parent.split is not None
        tests = parent.split.conditions(features[parent.split.feature])
        branches = [f"{test.text()} is node {child.id}" for test, child in zip(tests, parent.children, strict=True)]
        more = len(branches) - _MOST_NOTED
        lines.append(
            f"Node {parent.id} splits: {'; '.join(branches[:_MOST_NOTED])}{f'; and {more:,} more' * (more > 0)}."
        )
    if len(parents) > _MOST_NOTED:
        lines.append(f"And so on for {text.counted(len(parents) - _MOST_NOTED, 'more node')}.")
    return "\n".join(lines) or "No node splits further."
