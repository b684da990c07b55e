"""A tree's scoring plan, and the path that explains its answer."""

from __future__ import annotations

from dataclasses import dataclass

from sqlmine.algorithms import text
from sqlmine.algorithms.trees.descent import Descent, Stop, lookup_or_case
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.explanation import CHOICE, Explanation, in_order, of_class, reason, value_text
from sqlmine.scoring.plan import Plan, Stage

_LEAF = q.col("leaf")


@dataclass(frozen=True)
class _Step:
    """A move down one branch, or a stop for want of one."""

    parent: Node
    reached: Node | None
    why: str

    @property
    def feature(self) -> int:
        assert self.parent.split is not None
        return self.parent.split.feature


class TreeScoring:
    def __init__(self, root: Node, schema: Schema, policy: Missing) -> None:
        self._root, self._schema, self._policy = root, schema, policy
        self._parents = {child: node for node in root.walk() for child in node.children}
        self._stops: list[Stop] = []
        self._texts: dict[Node, str] = {}
        reached = Descent(schema.features, policy).case(root, self._numbered)
        assert reached is not None
        self._tree = Stage("tree", "The tree. It gives the number of the leaf that the row reaches.", {"leaf": reached})

    def _numbered(self, stop: Stop) -> Expr:
        self._stops.append(stop)
        return q.integer(len(self._stops))

    def _answering(self, node: Node) -> Node:
        """An empty leaf answers as its parent does."""
        return node if node.weight else self._parents[node]

    def plan(self) -> Plan:
        nodes = [self._answering(stop.node) for stop in self._stops]
        spread = [stop.spreads for stop in self._stops]
        shares = [
            [None if mixes else share for share in node.probabilities]
            for node, mixes in zip(nodes, spread, strict=True)
        ]
        probabilities = [q.lookup(column, _LEAF) for column in zip(*shares, strict=True)]
        if any(spread):
            mixed = [q.coalesce(share, self._mixture(self._root, at)) for at, share in enumerate(probabilities)]
            return Plan([self._tree], mixed, branching=True)
        return Plan(
            [self._tree],
            probabilities,
            choice=q.lookup([node.likeliest + 1 for node in nodes], _LEAF),
            confidence=q.lookup([node.probabilities[node.likeliest] for node in nodes], _LEAF),
            branching=True,
        )

    def _mixture(self, node: Node, at: int) -> Expr:
        """One class's probability when a missing value sends the row down every branch, by weight."""
        if node.split is None or not node.counts[at]:
            return q.double(node.probabilities[at])
        feature, zero = self._schema.features[node.split.feature], q.double(0)
        tests = [condition.test(feature.input) for condition in node.split.conditions(feature)]
        unknown = q.is_null(feature.input if feature.numeric else q.position(feature.levels, feature.input))
        deeper = [
            q.when(
                q.any_of(test, unknown),
                q.mul(q.when(unknown, q.double(child.weight / node.weight), q.double(1)), self._mixture(child, at)),
                zero,
            )
            for test, child in zip(tests, node.children, strict=True)
            if child.split and child.counts[at]
        ]
        # The leaves need no test of their own for a missing value: what they add up to is a constant.
        direct = [0.0 if child.split else self._answering(child).probabilities[at] for child in node.children]
        spread = sum(child.counts[at] for child in node.children if not child.split) / node.weight
        if feature.numeric:
            leaves = q.case(zip(tests, map(q.double, direct), strict=True), q.double(spread))
        else:
            by_level = dict.fromkeys(feature.levels, node.probabilities[at])
            by_level |= {
                level: share for group, share in zip(node.split.groups, direct, strict=True) for level in group
            }
            arms = [((level,), q.double(share)) for level, share in by_level.items()]
            leaves = lookup_or_case(feature.input, arms, q.double(spread))
        return q.add(leaves, *deeper)

    def explanation(self) -> Explanation:
        paths = [self._path(stop) for stop in self._stops]
        if not self._root.split:
            return Explanation([], in_order([reason(q.NULL, q.NULL, q.text("the tree is a single leaf"), q.double(0))]))
        tested = sorted({node.split.feature for node in self._root.walk() if node.split})
        values: dict[str, Expr] = {
            "tested_values": q.array([value_text(self._schema.features[at]) for at in tested]),
            "share_0": q.lookup(self._root.probabilities, CHOICE),
        }
        final = of_class([q.col(name) for name in self._schema.per_class("p")])
        taken, reasons = {}, []
        for depth in range(1, max(map(len, paths)) + 1):
            steps = list(dict.fromkeys(path[depth - 1] for path in paths if len(path) >= depth))
            numbers = {step: at for at, step in enumerate(steps, 1)}
            step = q.col(f"step_{depth}")
            taken[step.name] = q.lookup(
                [numbers[path[depth - 1]] if len(path) >= depth else None for path in paths], _LEAF
            )
            # Where the row stops, the share is the final one.
            shares = [share if found.reached else None for found in steps for share in self._shares_at(found)]
            place = q.add(q.mul(q.sub(step, q.integer(1)), q.integer(len(self._schema.classes))), CHOICE)
            known = [q.lookup(shares, place)] if any(found.reached for found in steps) else []
            values[f"share_{depth}"] = q.coalesce(*known, final)
            reasons.append(
                reason(
                    q.lookup([self._schema.features[found.feature].name for found in steps], step),
                    q.idiom(
                        "item",
                        q.col("tested_values"),
                        q.lookup([tested.index(found.feature) + 1 for found in steps], step),
                    ),
                    q.lookup([found.why for found in steps], step),
                    q.sub(q.col(f"share_{depth}"), q.col(f"share_{depth - 1}")),
                )
            )
        stages = [
            Stage("path", "The branch taken at each depth.", taken),
            Stage("shares", "The predicted class's share after each.", values),
        ]
        return Explanation(stages, in_order(reasons))

    def _shares_at(self, step: _Step) -> list[float]:
        return self._answering(step.reached or step.parent).probabilities

    def _path(self, stop: Stop) -> list[_Step]:
        node, steps = stop.node, []
        if node.split:
            name = text.shown(self._feature(node).name)
            why = "is missing or unseen: every branch answers, by weight" if stop.spreads else "has no branch here"
            steps.append(_Step(node, None, f"{name} {why}"))
        while parent := self._parents.get(node):
            steps.append(_Step(parent, node, self._branch_text(parent, node)))
            node = parent
        return steps[::-1]

    def _feature(self, node: Node) -> Feature:
        assert node.split is not None
        return self._schema.features[node.split.feature]

    def _branch_text(self, parent: Node, child: Node) -> str:
        if child not in self._texts:
            assert parent.split is not None
            tests = parent.split.conditions(self._feature(parent), self._policy, with_default=True)
            self._texts |= {node: test.text() for node, test in zip(parent.children, tests, strict=True)}
        return self._texts[child]
