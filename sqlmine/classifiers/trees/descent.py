"""A tree as a nested CASE."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlmine.classifiers.trees.tree import Missing, Node, Split
from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr

# Past this many leaves under one split, a lookup beats a WHEN for each.
_MANY_ARMS = 12


def _input(feature: Feature) -> Expr:
    return feature.input


def _as_is(_feature: Feature, cut: float) -> float:
    return cut


@dataclass(frozen=True)
class Descent:
    """`value` and `cut` say how the rows at hand hold a feature and its thresholds.

    Training rows meet only categories that their nodes have seen, and need no `policy`.
    """

    features: Sequence[Feature]
    policy: Missing | None
    value: Callable[[Feature], Expr] = _input
    cut: Callable[[Feature, float], float] = _as_is

    def case(self, node: Node, answer: Callable[[Node], Expr | None], stops: Container[Node] = ()) -> Expr | None:
        """The `answer` of the node at which a row stops. A subtree with no answers is left out."""
        if node.split is None or node in stops:
            return answer(node)
        branches = [self.case(child, answer, stops) for child in node.children]
        if all(branch is None for branch in branches):
            return None
        split, feature = node.split, self.features[node.split.feature]
        own = answer(node) if self.policy in (Missing.BRANCH, Missing.SPREAD) else None
        otherwise = own if self.policy == Missing.BRANCH else None
        if split.missing is not None:
            otherwise = branches[split.missing]
        results = [q.NULL if branch is None else branch for branch in branches]
        if feature.numeric:
            return q.case(self._intervals(split, feature, results), otherwise)
        arms = [(group, results[at]) for at, group in enumerate(split.groups) if at != split.missing]
        if own is not None and own is not otherwise:
            present = {level for group in split.groups for level in group}
            arms.append((tuple(level for level in feature.levels if level not in present), own))
        return self._categories(self.value(feature), [arm for arm in arms if arm[0]], otherwise)

    def _intervals(self, split: Split, feature: Feature, results: list[Expr]) -> list[tuple[Expr, Expr]]:
        """A WHEN for every interval but the one that shares the ELSE with missing values."""
        value = self.value(feature)
        if not split.cuts:
            return [(q.not_null(value), results[0])]
        cuts = [q.number(self.cut(feature, cut)) for cut in split.cuts]
        last = len(cuts)
        shared = split.missing if split.missing is not None and split.missing <= last else None
        below = range(last if shared is None else shared)
        above = range(last, last - 1 if shared is None else shared, -1)
        return [(q.le(value, cuts[at]), results[at]) for at in below] + [
            (q.gt(value, cuts[at - 1]), results[at]) for at in above
        ]

    @staticmethod
    def _categories(value: Expr, arms: list[tuple[tuple[str, ...], Expr]], otherwise: Expr | None) -> Expr:
        numbers = [(group, int(result.name)) for group, result in arms if isinstance(result, exp.Literal)]
        if len(numbers) <= _MANY_ARMS:
            return q.case([(q.among(value, group), result) for group, result in arms], otherwise)
        deeper = [(q.among(value, group), result) for group, result in arms if not isinstance(result, exp.Literal)]
        levels = [level for group, _ in numbers for level in group]
        found = q.lookup([number for group, number in numbers for _ in group], q.position(levels, value))
        return q.case(deeper, found if otherwise is None else q.coalesce(found, otherwise))
