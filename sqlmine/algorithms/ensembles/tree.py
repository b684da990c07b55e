"""The trees of an ensemble. Nodes are numbered from 0: the roots first, and then each split's two children."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr


class Split(NamedTuple):
    node: int
    feature: int  # its place in the schema
    cut: float  # a number goes high if it is above this: a bin while the trees grow, and a value in the model
    marks: str | None  # a category goes high if this has an x at its code
    missing_high: bool
    gain: float = 0.0


# A split's condition, and whether the rows that pass it go high.
Test = Callable[[Split], tuple[Expr, bool]]


def significant(values: NDArray[np.float64], digits: int) -> list[list[float]]:
    """Rounded, which keeps the model's text small."""
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(abs(values).clip(1e-200))))
    return list((np.round(values * scale) / scale).tolist())


@dataclass
class Trees:
    roots: int = 1
    splits: list[Split] = field(default_factory=list)  # a parent comes before its children
    values: list[list[float]] = field(default_factory=list)  # for each node and output

    @classmethod
    def joined(cls, trees: Sequence[Trees]) -> Trees:
        roots = [values for part in trees for values in part.values[: part.roots]]
        whole, first = cls(len(roots), [], roots), 0
        for part in trees:
            shift = whole.size - part.roots
            whole.splits += [s._replace(node=s.node + (first if s.node < part.roots else shift)) for s in part.splits]
            whole.values += part.values[part.roots :]
            first += part.roots
        return whole

    @property
    def size(self) -> int:
        return self.roots + 2 * len(self.splits)

    @property
    def depth(self) -> int:
        depths = [0] * self.roots
        for split in self.splits:
            depths += [depths[split.node] + 1] * 2
        return max(depths)

    def cases(self, test: Test, leaf: Callable[[int, int], Expr]) -> list[Expr]:
        """Each tree as a CASE. `leaf` takes the numbers of the root and of the leaf."""
        lows = {split.node: (split, self.roots + 2 * at) for at, split in enumerate(self.splits)}

        def case(root: int, node: int) -> Expr:
            arms = []
            while node in lows:
                split, low = lows[node]
                condition, high = test(split)
                arms.append((condition, case(root, low + high)))
                node = low + (not high)
            return q.case(arms, leaf(root, node))

        return [case(root, root) for root in range(self.roots)]

    def leaf_values(self, test: Test) -> tuple[dict[str, Expr], list[list[Expr]]]:
        """For each output, each tree's value. Several outputs look it up by the leaf's number, which is given first."""
        if len(self.values[0]) == 1:
            return {}, [self.cases(test, lambda _, node: q.double(self.values[node][0]))]
        reached: dict[str, list[list[float]]] = {}

        def number(root: int, node: int) -> Expr:
            (leaves := reached.setdefault(f"leaf_{root + 1}", [])).append(self.values[node])
            return q.integer(len(leaves))

        cases = self.cases(test, number)
        by_tree = [[q.lookup(of, q.col(name)) for of in zip(*leaves, strict=True)] for name, leaves in reached.items()]
        return dict(zip(reached, cases, strict=True)), list(map(list, zip(*by_tree, strict=True)))
