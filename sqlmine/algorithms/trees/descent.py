"""A tree as a nested CASE."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlmine.algorithms.trees.tree import Missing, Node, Split
from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr

# Past this many leaves under one split, a lookup beats a WHEN for each.
_MANY_ARMS = 12


@dataclass(frozen=True)
class Stop:
    """Where a row's descent ends: at a leaf, or at a split that has no branch for it."""

    node: Node
    spreads: bool = False  # it goes on down every branch


@dataclass(frozen=True)
class Descent:
    features: Sequence[Feature]
    policy: Missing

    def case(self, node: Node, answer: Callable[[Stop], Expr]) -> Expr:
        """The `answer` of the node at which a row stops."""
        if node.split is None:
            return answer(Stop(node))
        results = [self.case(child, answer) for child in node.children]
        split, feature = node.split, self.features[node.split.feature]
        absent = sorted(set(feature.levels).difference(*split.groups))
        own = otherwise = None
        if self.policy == Missing.BRANCH or (self.policy == Missing.SPREAD and absent):
            own = otherwise = answer(Stop(node))
        if self.policy == Missing.SPREAD:
            otherwise = answer(Stop(node, spreads=True))
        elif split.missing is not None:
            otherwise = results[split.missing]
        if feature.numeric:
            return q.case(self._intervals(split, feature, results), otherwise)
        arms = [(group, results[at]) for at, group in enumerate(split.groups) if at != split.missing]
        if own is not None and own is not otherwise:
            arms.append((tuple(absent), own))
        return lookup_or_case(feature.input, [arm for arm in arms if arm[0]], otherwise)

    def _intervals(self, split: Split, feature: Feature, results: list[Expr]) -> list[tuple[Expr, Expr]]:
        """A WHEN for every interval but the one that shares the ELSE with missing values."""
        value = feature.input
        if not split.cuts:
            return [(q.not_null(value), results[0])]
        cuts = [q.number(cut) for cut in split.cuts]
        last = len(cuts)
        shared = split.missing if split.missing is not None and split.missing <= last else None
        below = range(last if shared is None else shared)
        above = range(last, last - 1 if shared is None else shared, -1)
        return [(q.le(value, cuts[at]), results[at]) for at in below] + [
            (q.gt(value, cuts[at - 1]), results[at]) for at in above
        ]


def lookup_or_case(value: Expr, arms: Sequence[tuple[tuple[str, ...], Expr]], otherwise: Expr | None) -> Expr:
    """The result of the arm whose group of categories holds `value`."""
    constants = {
        level: number for group, result in arms if (number := q.constant_value(result)) is not None for level in group
    }
    deeper = [(q.among(value, group), result) for group, result in arms if group[0] not in constants]
    if len(arms) - len(deeper) <= _MANY_ARMS:
        return q.case([(q.among(value, group), result) for group, result in arms], otherwise)
    found = q.lookup(list(constants.values()), q.position(list(constants), value))
    return q.case(deeper, found if otherwise is None else q.coalesce(found, otherwise))
