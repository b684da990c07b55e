"""The trees of an ensemble, which split two ways."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr


class Split(NamedTuple):
    feature: int  # its place in the schema
    cut: float  # a number goes high if it is above this: a bin while the tree grows, and a value in the model
    marks: str | None  # a category goes high if this has an x at its code
    missing_high: bool


@dataclass(eq=False, slots=True)
class Node:
    number: int
    split: Split | None = None
    children: Sequence[Node] = ()  # low, then high
    gain: float = 0.0
    values: Sequence[float] = ()

    def divide(self, split: Split, gain: float, numbers: Iterator[int]) -> None:
        self.split, self.gain, self.children = split, gain, (Node(next(numbers)), Node(next(numbers)))

    @property
    def depth(self) -> int:
        """Of the tree below it."""
        return 1 + max(self.children[0].depth, self.children[1].depth) if self.children else 0

    def walk(self) -> list[Node]:
        """Level by level, so that siblings stay together."""
        nodes = [self]
        for node in nodes:
            nodes.extend(node.children)
        return nodes

    def case(self, test: Callable[[Split], tuple[Expr, bool]], leaf: Callable[[Node], Expr]) -> Expr:
        """The tree as a CASE. `test` gives a split's condition, and whether the rows that pass it go high."""
        arms, node = [], self
        while node.split:
            condition, high = test(node.split)
            arms.append((condition, node.children[high].case(test, leaf)))
            node = node.children[not high]
        return q.case(arms, leaf(node))


def leaf_values(
    trees: Sequence[Node], test: Callable[[Split], tuple[Expr, bool]]
) -> tuple[dict[str, Expr], list[list[Expr]]]:
    """For each output, each tree's value. With several outputs they look up the leaf numbers, which come first."""
    if len(trees[0].values) == 1:
        return {}, [[tree.case(test, lambda leaf: q.double(leaf.values[0])) for tree in trees]]

    def numbered(tree: Node, name: str) -> tuple[Expr, list[Expr]]:
        leaves = {leaf: at for at, leaf in enumerate((node for node in tree.walk() if not node.split), 1)}
        outputs = zip(*(leaf.values for leaf in leaves), strict=True)
        return tree.case(test, lambda leaf: q.integer(leaves[leaf])), [q.lookup(of, q.col(name)) for of in outputs]

    names = [f"leaf_{at}" for at in range(1, len(trees) + 1)]
    numbers, values = zip(*map(numbered, trees, names), strict=True)
    return dict(zip(names, numbers, strict=True)), list(map(list, zip(*values, strict=True)))
