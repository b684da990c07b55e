"""Grows trees a whole depth per statement, so the number of queries follows the depth and not the nodes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import pyarrow as pa
from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.trees.counting import Counter
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.routing import Frontier, is_one_of
from sqlmine.algorithms.trees.sql import NODE, Cte, listed, spelled
from sqlmine.algorithms.trees.tree import Node, Split
from sqlmine.errors import UnsuitedError
from sqlmine.features.preparation import MOST_NAMED_ROWS
from sqlmine.features.schema import Feature
from sqlmine.limits import MAX_DEPTH, MAX_NODES
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, select
from sqlmine.query.workspace import Record, Workspace

_MOST_NOTED = 8


@dataclass(frozen=True)
class Sizes:
    """When to stop. Sizes are weights, and a `leaf` of 0 allows any leaf that has a row."""

    depth: int | None
    leaf: float
    split: float
    first: tuple[int, ...] = ()  # a root must test one of these features

    @property
    def smallest_parent(self) -> float:
        return max(self.split, 2 * self.leaf) - 1e-6


@dataclass(frozen=True)
class Branching:
    split: Split
    counts: list[list[float]]  # for each child


@dataclass(frozen=True)
class Level:
    """The open nodes of one depth, and the CTEs that count their rows."""

    work: Workspace
    depth: int
    counts: list[Cte]
    first: tuple[int, ...] = ()  # if any, only these features may win
    carded: tuple[int, ...] = ()  # the nodes that a lesson works through

    def fetch(self, title: str, query: With, deciding: str = "") -> pa.Table:
        """Run a query that reads the counts."""
        statement = With([*self.counts, *query.queries], query.select)
        return self.work.fetch_table(f"Depth {self.depth}: {title}", statement, deciding)

    def detail(self, name: str, find: Callable[[], list[Record]]) -> None:
        """In a replay, keeps those of the records that are about the `carded` nodes."""
        if self.carded:
            self.work.detail(name, lambda: [row for row in find() if row["node"] in self.carded])


class SplitRule(ABC):
    spreads_missing = False

    def __init__(self, encoding: Encoding, sizes: Sizes) -> None:
        self.encoding, self.data, self.sizes = encoding, encoding.data, sizes
        self.smallest_leaf = q.number(sizes.leaf) if sizes.leaf else None

    def is_first(self, level: Level) -> Expr | None:
        """Whether `attribute` may win, at a depth where not all may."""
        allowed = [self.encoding.attribute(at) for at in level.first]
        return spelled("(attribute IN ({}))", listed(*allowed)) if allowed else None

    def may_win(self, level: Level, row: Record) -> bool:
        return not level.first or self.encoding.position(row) in level.first

    def read(self, level: Level, name: str, query: With, source: str | Callable[[Expr], Fragment]) -> None:
        """In a replay, reads one of the query's CTEs, or a SELECT from them, for the `carded` nodes."""

        def find() -> list[Record]:
            is_carded = is_one_of(NODE, level.carded)
            wanted = select([q.STAR], q.table(source), is_carded) if isinstance(source, str) else source(is_carded)
            return list(map(self.encoding.with_names, level.fetch(name, With(query.queries, wanted)).to_pylist()))

        level.detail(name, find)

    @abstractmethod
    def choose(self, level: Level) -> dict[int, Branching]:
        """The splits of the nodes that get one, by node."""


def most_cards(rows: int) -> int:
    return 12 if rows <= MOST_NAMED_ROWS else 4


def grow(rule: SplitRule, rows: exp.Table, roots: Sequence[Node]) -> None:
    """Grow each root from the rows whose `node` is its id."""
    work, sizes = rule.data.work, rule.sizes
    frontier = Frontier(rule.encoding, rows, roots, spread=rule.spreads_missing)
    ids = count(max(root.id for root in roots) + 1)
    for root in roots:
        root.tree = root.number = root.id
    growing, counter = [root for root in roots if _can_split(root, sizes)], Counter(rule.encoding, frontier)
    parents: list[Node] = []
    cards = most_cards(rule.data.count)
    while growing:
        carded = tuple(node.id for node in growing if node.tree == roots[0].id)[:cards]
        cards -= len(carded)
        first = () if parents else sizes.first
        chosen = rule.choose(Level(work, growing[0].depth, counter.count(growing, parents), first, carded))
        work.detail("carded", partial(list, carded))
        parents = [node for node in growing if node.id in chosen]
        for parent in parents:
            parent.split, parent.forced = chosen[parent.id].split, bool(first)
            parent.children = [Node(counts, parent.depth + 1, tree=parent.tree) for counts in chosen[parent.id].counts]
        growing = [child for parent in parents for child in parent.children if _can_split(child, sizes)]
        for child in counter.in_order(parents, growing):
            child.id = child.number = next(ids)
        _check_limits(parents, len(roots))
        if work.recording:
            work.note(_described(parents, rule.data.features))
        if growing:
            frontier.advance(parents, growing)
    work.detail("grown", lambda: [root.copy() for root in roots])
    counter.close()
    frontier.close()


def _can_split(node: Node, sizes: Sizes) -> bool:
    mixed = node.errors > 1e-9 * node.weight
    return mixed and node.weight >= sizes.smallest_parent and node.depth != sizes.depth


def _check_limits(parents: Sequence[Node], trees: int) -> None:
    advice = "Set max_depth or a larger min_samples_leaf."
    if parents and parents[0].depth >= MAX_DEPTH:
        raise UnsuitedError(f"The tree would pass the depth limit of {MAX_DEPTH}. {advice}")
    if any(child.id > MAX_NODES * trees for parent in parents for child in parent.children):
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
