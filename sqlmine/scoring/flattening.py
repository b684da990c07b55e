"""Cuts expressions that are too deep or too large for an engine into parts, which earlier stages compute.

A part is computed for every row, even if it stood in a branch of a CASE. No value of a plan can fail.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from sqlglot import exp

from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Limits
from sqlmine.query.nodes import Expr
from sqlmine.scoring.plan import Search, Stage, Stages, own_column, read_by

_NESTING = (exp.Case, exp.Anonymous, exp.Paren)
_MOST_ARMS = 100
# About what it takes to read a feature from its column.
_INPUT_NODES = 25
_KEPT_APART_NODES = 5


@dataclass(frozen=True)
class _Measured:
    node: Expr
    nesting: int = 0
    nodes: int = 1
    level: int = 0  # the number of stages of parts that must come before it


def flattened(stages: Stages, limits: Limits) -> Stages:
    """Stages that give the same values, each within the limits on an expression."""
    if limits.nesting is None and limits.nodes is None:
        return stages
    cutter = _Cutter(limits, read_by(stages, []))
    result: list[Stage | Search] = []
    for stage in stages:
        result += cutter.stages(stage) if isinstance(stage, Stage) else [stage]
    return result


class _Cutter:
    """An optimiser writes a value that is used once into its user, so its nodes count there too."""

    def __init__(self, limits: Limits, uses: Counter[str]) -> None:
        self._nesting, self._nodes = limits.nesting or math.inf, limits.nodes or math.inf
        self._numbers, self._uses = count(1), uses
        self._sizes: dict[str, int] = {}
        self._parts: dict[int, dict[str, Expr]] = defaultdict(dict)

    def stages(self, stage: Stage) -> list[Stage]:
        self._parts.clear()
        fitted = {name: self._fitted(value) for name, value in stage.values.items()}
        self._sizes |= {name: value.nodes for name, value in fitted.items()}
        comment = "Parts of an expression that would be too large in one piece."
        earlier = [Stage(f"{stage.name}_parts_{at + 1}", comment, self._parts[at]) for at in sorted(self._parts)]
        return [*earlier, replace(stage, values={name: value.node for name, value in fitted.items()})]

    def _fitted(self, node: Expr) -> _Measured:
        if type(node) is exp.Case and self._nodes < math.inf and len(arms := node.args["ifs"]) > _MOST_ARMS:
            rest = q.with_args(node, {"ifs": arms[_MOST_ARMS:]})
            node = q.with_args(node, {"ifs": arms[:_MOST_ARMS], "default": rest})
        if type(node) is exp.Column:
            return _Measured(node, nodes=self._sizes.get(node.name, _INPUT_NODES) if self._uses[node.name] == 1 else 1)
        given = list(_operands(node))
        if not (operands := list(map(self._fitted, given))):
            return _Measured(node)
        own_nesting, nodes = int(isinstance(node, _NESTING)), 1 + sum(operand.nodes for operand in operands)
        for at, operand in sorted(enumerate(operands), key=lambda pair: -pair[1].nodes):
            too_deep = operand.nesting + own_nesting > self._nesting
            if too_deep or (nodes > self._nodes and operand.nodes > _KEPT_APART_NODES):
                operands[at] = self._moved_out(operand)
                nodes -= operand.nodes - operands[at].nodes
        level = max(operand.level for operand in operands)
        if any(operand.node is not old for operand, old in zip(operands, given, strict=True)):
            node = _with_operands(node, (operand.node for operand in operands))
        return _Measured(node, own_nesting + max(operand.nesting for operand in operands), nodes, level)

    def _moved_out(self, part: _Measured) -> _Measured:
        if type(part.node) is not exp.Column:
            name = f"part_{next(self._numbers)}"
            self._parts[part.level][name] = part.node
            part = _Measured(own_column(name), level=part.level + 1)
        if self._nodes == math.inf:
            return part
        # Used twice, it is not written back in.
        return _Measured(q.when(q.not_null(part.node), part.node), 1, _KEPT_APART_NODES, part.level)


def _operands(node: Expr) -> Iterator[Expr]:
    """An arm of a CASE is no value, so its condition and its result stand for it."""
    for child in node.iter_expressions():
        yield from _operands(child) if type(child) is exp.If else [child]


def _with_operands(node: Expr, operands: Iterator[Expr]) -> Expr:
    def following(child: Expr) -> Expr:
        return _with_operands(child, operands) if type(child) is exp.If else next(operands)

    changed = {
        key: list(map(following, value)) if isinstance(value, list) else following(value)
        for key, value in node.args.items()
        if isinstance(value, Expr | list)
    }
    return q.with_args(node, changed)
