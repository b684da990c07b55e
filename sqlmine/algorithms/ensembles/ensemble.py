"""What the forest and boosting share: how their trees are stored, scored and explained."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any, NotRequired, TypedDict, TypeVar

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.ensembles import node_table
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.node_table import NodeTable, node_rows
from sqlmine.algorithms.ensembles.tree import Node, Split, leaf_values
from sqlmine.algorithms.options import Options
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.scoring.plan import Stage, Stages

# Up to this many tests and look-ups, a model is one expression. More would take seconds to plan at each call.
_MOST_TERMS = 7_000
_MOST_LISTED = 5


class EnsembleParams(TypedDict):
    trees: int
    depth: int
    nodes: int
    tested: list[int]
    outputs: int
    gains: list[float]
    # The split and the values of each node of each tree, in the order of `Node.walk`; unless they are in a table.
    inline: NotRequired[list[list[Any]]]


P = TypeVar("P", bound=EnsembleParams)


class Ensemble(Classifier[P]):
    def why_constant(self, fitted: FittedModel[P], options: Options) -> str:
        return "" if fitted.params["depth"] else "no tree has a split that helps."

    def importance(self, fitted: FittedModel[P]) -> list[float]:
        return list(fitted.params["gains"])

    def describe(self, fitted: FittedModel[P], most_lines: int | None) -> list[str]:
        params = fitted.params
        return [f"{params['trees']:,} trees of depth up to {params['depth']}, with {params['nodes']:,} nodes in all."]


def stored(data: TrainingSet, coding: Coding, trees: Sequence[Node]) -> tuple[EnsembleParams, Expr | None]:
    """The parameters of these grown trees, and their table if they need one."""
    walks, gains, outputs = [tree.walk() for tree in trees], [0.0] * len(data.features), len(trees[0].values)
    tested, splits = set(), 0
    for node in (node for nodes in walks for node in nodes):
        if split := node.split:
            node.split = Split(split.feature, coding.threshold(split), split.marks, split.missing_high)
            gains[split.feature] += node.gain
            tested.add(split.feature)
            splits += 1
    params = EnsembleParams(
        trees=len(trees),
        depth=max(tree.depth for tree in trees),
        nodes=len(trees) + 2 * splits,
        tested=sorted(tested) or [0],
        outputs=outputs,
        gains=gains,
    )
    if splits + len(trees) * (outputs - 1) <= _MOST_TERMS:
        params["inline"] = [[[node.split and list(node.split), list(node.values)] for node in walk] for walk in walks]
        return params, None
    with data.work.unrecorded():
        return params, data.work.table("nodes", "Store the trees", node_rows(data.schema, trees, params["tested"]))


def _tree(listed: list[Any]) -> Node:
    nodes = [Node(0)]
    for node, (split, values) in zip(nodes, listed, strict=True):
        node.values = values
        if split:
            node.divide(Split(*split), 0.0, count())
            nodes.extend(node.children)
    return nodes[0]


def table_of(fitted: FittedModel[P]) -> NodeTable:
    schema, params = fitted.schema, fitted.params
    rows = fitted.rows or node_rows(schema, list(map(_tree, params["inline"])), params["tested"])
    tested = [schema.features[at] for at in params["tested"]]
    outputs = node_table.output_names(schema, params["outputs"])
    return NodeTable(schema, rows, "inline" in params, params["trees"], params["depth"], tested, outputs)


def summed(fitted: FittedModel[P], names: Sequence[str], comment: str) -> Stages:
    """Stages that give, for each output, the sum of the values in the leaves that a row reaches."""
    if "inline" not in fitted.params:
        return node_table.sums(table_of(fitted), names, comment)
    codes: dict[str, Expr] = {}
    leaves, values = leaf_values(
        list(map(_tree, fitted.params["inline"])), lambda split: _test(split, fitted.schema, codes)
    )
    stages = [
        Stage("codes", "The place of each category in its list.", codes),
        Stage("leaves", "The leaf that the row reaches in each tree.", leaves),
        Stage("trees", comment, {name: q.add(*terms) for name, terms in zip(names, values, strict=True)}),
    ]
    return [stage for stage in stages if stage.values]


def _test(split: Split, schema: Schema, codes: dict[str, Expr]) -> tuple[Expr, bool]:
    """Missing and unseen values fail every condition, so it describes the side that they do not take."""
    feature, high = schema.features[split.feature], not split.missing_high
    if split.marks is None:
        return (q.gt if high else q.le)(feature.input, q.number(split.cut)), high
    mark = "x" if high else "-"
    levels = [level for level, marked in zip(feature.levels, split.marks, strict=True) if marked == mark]
    if len(levels) <= _MOST_LISTED:
        return q.among(feature.input, levels), high
    code = q.col(f"code_{feature.alias}")
    codes.setdefault(code.name, q.position(feature.levels, feature.input))
    return q.eq(q.call("SUBSTR", q.text(split.marks), code, q.integer(1)), q.text(mark)), high
