"""A tree's scoring plan, and the path that explains its answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from sqlmine.algorithms import text
from sqlmine.algorithms.trees.descent import Descent, Stop, lookup_or_case
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.features.decision import Decision
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.explanation import CHOICE, Explanation, in_order, of_class, reason, value_text
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import class_constants, decided, picked

_LEAF, _ZERO, _ONE = q.col("leaf"), q.integer(0), q.integer(1)
# A larger tree is not read, and is quicker to descend once, to a leaf's number.
_READABLE_STOPS = 16
_MIXED = "A missing value goes down every branch, by the branch's share of the rows."


class _Step(NamedTuple):
    """A move down one branch, or a stop for want of one."""

    parent: Node
    feature: int
    reached: Node | None
    why: str


class TreeScoring:
    def __init__(self, root: Node, schema: Schema, policy: Missing) -> None:
        self._root, self._schema, self._policy = root, schema, policy
        self._parents = {child: node for node in root.walk() for child in node.children}
        self._stops: list[Stop] = []
        reached = self._descend(self._numbered)
        self._is_readable = len(self._stops) <= _READABLE_STOPS
        self._tree = Stage("tree", "The tree. It gives the number of the leaf that the row reaches.", {"leaf": reached})

    def _descend(self, answer: Callable[[Stop], Expr]) -> Expr:
        return Descent(self._schema.features, self._policy).case(self._root, answer)

    def _numbered(self, stop: Stop) -> Expr:
        self._stops.append(stop)
        return q.integer(len(self._stops))

    def _answering(self, node: Node) -> Node:
        """An empty leaf answers as its parent does."""
        return node if node.weight else self._parents[node]

    def plan(self) -> Plan:
        answers = [self._answer(stop) for stop in self._stops]
        classes = range(len(self._schema.classes))
        probabilities = [q.lookup([answer[at] if answer else None for answer in answers], _LEAF) for at in classes]
        if all(answers):
            known = list(filter(None, answers))
            likeliest = [Decision().label_of(answer) for answer in known]
            choice = q.lookup([at + 1 for at in likeliest], _LEAF)
            plan = Plan([self._tree], probabilities, choice, q.lookup(list(map(max, known)), _LEAF), branching=True)
        else:
            names = self._schema.per_class("mixed")[:-1]  # the last class gets what the others leave
            mixed = {
                n: q.when(q.is_null(probabilities[at]), self._mixture(self._root, at)) for at, n in enumerate(names)
            }
            shares = [*map(q.col, names), q.greatest(q.sub(_ONE, q.add(*map(q.col, names))), _ZERO)]
            stages = [self._tree, Stage("mixed", _MIXED, mixed)]
            plan = Plan(stages, list(map(q.coalesce, probabilities, shares)), branching=True)
        return self._with_labels(plan, mixes=not all(answers)) if self._is_readable else plan

    def _answer(self, stop: Stop) -> list[float] | None:
        """The probabilities of a row that stops here; None if they depend on its other values."""
        if not stop.spreads:
            return self._answering(stop.node).probabilities
        return None if any(child.split for child in stop.node.children) else stop.node.shares

    def _with_labels(self, plan: Plan, *, mixes: bool) -> Plan:
        """The tree as it is drawn, with the labels in its leaves, and again with their probabilities."""
        decision, labels = self._schema.decision, class_constants(self._schema)

        def label_at(stop: Stop) -> Expr:
            return labels[decision.label_of(shares)] if (shares := self._answer(stop)) else q.NULL

        def share_at(stop: Stop) -> Expr:
            if not (shares := self._answer(stop)):
                return q.NULL
            node, at = self._answering(stop.node), decision.label_of(shares)
            return q.fraction(node.counts[at], node.weight) if shares == node.shares else q.double(shares[at])

        label, share = (_plainest(self._descend(answer)) for answer in (label_at, share_at))
        if not mixes:
            return replace(plan, label=label, confidence=share)
        own_label, own_share = q.col("leaf_label"), q.col("leaf_share")
        names = self._schema.per_class("mixed")
        mixed = {name: q.when(q.is_null(own_label), self._mixture(self._root, at)) for at, name in enumerate(names)}
        values = {**self._tree.values, own_label.name: label, own_share.name: share}
        stages = [
            Stage("tree", "The tree. It gives NULL where a row needs more than one leaf.", values),
            Stage("mixed", _MIXED, mixed),
        ]
        shares = list(map(q.col, names))
        choice = decided(decision, shares)
        label, share = (picked(choice, values) or of_class(values, choice) for values in (labels, shares))
        return replace(plan, stages=stages, label=q.coalesce(own_label, label), confidence=q.coalesce(own_share, share))

    def _mixture(self, node: Node, at: int) -> Expr:
        """One class's probability when a missing value sends the row down every branch, by weight."""
        if node.split is None or not node.counts[at]:
            return q.double(node.probabilities[at])
        feature, deeper = self._schema.features[node.split.feature], []
        known = q.not_null(feature.input) if feature.numeric else q.among(feature.input, feature.levels)
        tests = [condition.test(feature.input) for condition in node.split.conditions(feature)]
        for test, child in zip(tests, node.children, strict=True):
            if child.split and child.counts[at]:
                part, below = q.fraction(child.weight, node.weight), self._mixture(child, at)
                if self._is_readable:
                    deeper.append(q.mul(q.case([(test, _ONE), (known, _ZERO)], part), below))
                else:  # a row skips the branches that it does not take
                    elsewhere = q.negated(test) if feature.numeric else q.all_of(q.negated(test), known)
                    deeper.append(q.when(elsewhere, _ZERO, q.mul(q.when(test, _ONE, part), below)))
        # The leaves need no test of their own for a missing value: what they add up to is a constant.
        direct = [0.0 if child.split else self._answering(child).probabilities[at] for child in node.children]
        spread = q.fraction(sum(child.counts[at] for child in node.children if not child.split), node.weight)
        if feature.numeric:
            leaves = q.case(zip(tests, map(q.double, direct), strict=True), spread)
        else:
            by_level = dict.fromkeys(feature.levels, node.probabilities[at])
            for group, share in zip(node.split.groups, direct, strict=True):
                by_level |= dict.fromkeys(group, share)
            arms = [((level,), q.double(share)) for level, share in by_level.items()]
            leaves = lookup_or_case(feature.input, arms, spread)
        return q.add(_plainest(leaves), *deeper)

    def explanation(self) -> Explanation:
        moves = dict(self._moves())
        paths = [self._path(stop, moves) for stop in self._stops]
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
            by_leaf = [numbers[path[depth - 1]] if len(path) >= depth else None for path in paths]
            taken[step.name] = q.lookup(by_leaf, _LEAF)
            # Where the row stops, the share is the final one.
            unknown = [None] * len(self._schema.classes)
            shares = [p for s in steps for p in (self._answering(s.reached).probabilities if s.reached else unknown)]
            place = q.add(q.mul(q.sub(step, q.integer(1)), q.integer(len(self._schema.classes))), CHOICE)
            known = [q.lookup(shares, place)] if any(found.reached for found in steps) else []
            values[f"share_{depth}"] = q.coalesce(*known, final)
            name = q.lookup([self._schema.features[found.feature].name for found in steps], step)
            at = q.lookup([tested.index(found.feature) + 1 for found in steps], step)
            why = q.lookup([found.why for found in steps], step)
            change = q.sub(q.col(f"share_{depth}"), q.col(f"share_{depth - 1}"))
            reasons.append(reason(name, q.idiom("item", q.col("tested_values"), at), why, change))
        branches = Stage("path", "The branch taken at each depth.", taken)
        after = Stage("shares", "The predicted class's share after each.", values)
        return Explanation([branches, after], in_order(reasons))

    def _path(self, stop: Stop, moves: dict[Node, _Step]) -> list[_Step]:
        node, steps = stop.node, []
        if node.split:
            name = text.shown(self._schema.features[node.split.feature].name)
            why = "is missing or unseen: every branch answers, by weight" if stop.spreads else "has no branch here"
            steps.append(_Step(node, node.split.feature, None, f"{name} {why}"))
        while move := moves.get(node):
            steps.append(move)
            node = move.parent
        return steps[::-1]

    def _moves(self) -> Iterator[tuple[Node, _Step]]:
        """The step that reaches each node."""
        for node in self._root.walk():
            if split := node.split:
                tests = split.conditions(self._schema.features[split.feature], self._policy, with_default=True)
                for child, test in zip(node.children, tests, strict=True):
                    yield child, _Step(node, split.feature, child, test.text())


def _plainest(node: Expr) -> Expr:
    """A nested CASE without the arms that say what ELSE says, and as CASE x WHEN ... where it tests one category."""
    if type(node) is not exp.Case:
        return node
    otherwise = node.args["default"] and _plainest(node.args["default"])
    arms = [(arm.this, _plainest(arm.args["true"])) for arm in node.args["ifs"]]
    equalities = all(type(test) is exp.EQ for test, _ in arms)
    # Categories exclude each other, but an interval's test relies on those before it.
    arms = [
        arm for at, arm in enumerate(arms) if any(r is not otherwise for _, r in ([arm] if equalities else arms[at:]))
    ]
    if equalities and arms:
        return q.case([(test.expression, result) for test, result in arms], otherwise, on=arms[0][0].this)
    return q.case(arms, otherwise)
