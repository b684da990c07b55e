"""What the forest and boosting share: how their trees are stored, scored and explained."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NotRequired, TypedDict, TypeVar

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.ensembles import node_table
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.node_table import NodeTable, node_rows
from sqlmine.algorithms.ensembles.tree import Split, Trees
from sqlmine.algorithms.options import Options
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, select
from sqlmine.query.workspace import Record
from sqlmine.scoring.plan import Stage, Stages

# A model with few enough tests and look-ups is one expression. That scores faster than a table of nodes, but takes
# time to store and to plan. So a model may have more of them where its table is larger.
_FEW_TERMS = 1_000
_MOST_TERMS = 7_000
# DuckDB's macros read a wider row through a lambda, where a CASE is twenty times slower.
_MOST_FEATURES = 60


class Symmetric(TypedDict):
    cuts: list[list[float]]  # for each feature, the values between its bins
    levels: list[list[list[Any]]]  # for each tree and level, the feature and its branches
    values: list[list[list[list[float]]]]  # those of each `SymmetricTree`


class EnsembleParams(TypedDict):
    trees: int
    depth: int
    nodes: int
    tested: list[int]
    outputs: int
    gains: list[float]
    # Those of `Trees`, unless the model has a table of nodes.
    splits: NotRequired[list[list[Any]]]
    values: NotRequired[list[list[float]]]
    # In their place, for boosting on a large table.
    symmetric: NotRequired[Symmetric]


P = TypeVar("P", bound=EnsembleParams)


class Ensemble(Classifier[P]):
    def why_constant(self, fitted: FittedModel[P], options: Options) -> str:
        return "" if fitted.params["depth"] else "no tree has a split that helps."

    def importance(self, fitted: FittedModel[P]) -> list[float]:
        return list(fitted.params["gains"])

    def describe(self, fitted: FittedModel[P], most_lines: int | None) -> list[str]:
        params = fitted.params
        return [f"{params['trees']:,} trees of depth up to {params['depth']}, with {params['nodes']:,} nodes in all."]


def stored(
    data: TrainingSet, coding: Coding, grown: Trees, earlier: Trees | None = None
) -> tuple[EnsembleParams, Expr | None]:
    """The parameters of these trees, after any `earlier` ones, and their table if they need one."""
    splits = [split._replace(cut=coding.threshold(split)) for split in grown.splits]
    trees, gains, outputs = replace(grown, splits=splits), [0.0] * len(data.features), len(grown.values[0])
    for split in splits:
        gains[split.feature] += split.gain
    if earlier:
        trees = Trees.joined([earlier, trees])
        splits = trees.splits
    tested = sorted({split.feature for split in splits}) or [0]
    params = EnsembleParams(
        trees=trees.roots, depth=trees.depth, nodes=trees.size, tested=tested, outputs=outputs, gains=gains
    )
    terms = sum(1 + len(split.marks or "") // 20 for split in splits) + trees.roots * (outputs - 1)
    if terms <= min(_MOST_TERMS, _FEW_TERMS + data.count / 10) and len(data.features) <= _MOST_FEATURES:
        params["splits"], params["values"] = [list(split[:-1]) for split in splits], trees.values
        return params, None
    with data.work.unrecorded():
        return params, data.work.table("nodes", "Store the trees", node_rows(data.schema, trees, tested))


def _trees(params: EnsembleParams) -> Trees:
    return Trees(params["trees"], [Split(*split) for split in params["splits"]], params["values"])


def read_trees(fitted: FittedModel[P], fetch: Callable[[Fragment], list[Record]]) -> Trees:
    if fitted.rows is None:
        return _trees(fitted.params)
    return node_table.from_rows(table_of(fitted), fetch(select([q.STAR], fitted.rows)))


def trees_of(fitted: FittedModel[P], data: TrainingSet) -> Trees:
    """The model's trees over the features of `data`. A category that is new to them goes the way of a missing one."""
    with data.work.unrecorded():
        before, trees = fitted.schema.features, read_trees(fitted, partial(data.work.fetch, "Read the trees"))

    def widened(split: Split) -> Split:
        if split.marks is None:
            return split
        marks, unseen = dict(zip(before[split.feature].levels, split.marks, strict=True)), "-x"[split.missing_high]
        return split._replace(marks="".join(marks.get(level, unseen) for level in data.features[split.feature].levels))

    return replace(trees, splits=list(map(widened, trees.splits)))


def table_of(fitted: FittedModel[P]) -> NodeTable:
    schema, params = fitted.schema, fitted.params
    rows = fitted.rows or node_rows(schema, _trees(params), params["tested"])
    tested = [schema.features[at] for at in params["tested"]]
    outputs = node_table.output_names(schema, params["outputs"])
    return NodeTable(schema, rows, "splits" in params, params["trees"], params["depth"], tested, outputs)


def summed(fitted: FittedModel[P], names: Sequence[str], comment: str) -> Stages:
    """Stages that give, for each output, the sum of the values in the leaves that a row reaches."""
    if "splits" not in fitted.params:
        return node_table.sums(table_of(fitted), names, comment)
    leaves, values = _trees(fitted.params).leaf_values(lambda split: split_test(split, fitted.schema))
    stages = [
        Stage("leaves", "The leaf that the row reaches in each tree.", leaves),
        Stage("trees", comment, {name: q.add(*terms) for name, terms in zip(names, values, strict=True)}),
    ]
    return [stage for stage in stages if stage.values]


def split_test(split: Split, schema: Schema) -> tuple[Expr, bool]:
    """Missing and unseen values fail every condition, so it describes the side that they do not take."""
    feature, high = schema.features[split.feature], not split.missing_high
    if split.marks is None:
        return (q.gt if high else q.le)(feature.input, q.number(split.cut)), high
    mark = "x" if high else "-"
    levels = [level for level, marked in zip(feature.levels, split.marks, strict=True) if marked == mark]
    return q.among(feature.input, levels), high
