"""Random forest (Breiman 2001): the mean of many Gini trees that are made to differ.

Each tree learns from a bootstrap sample, and each node chooses among a few attributes drawn at random.
The trees grow together, in the same passes.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.ensembles import node_table
from sqlmine.algorithms.options import Option, Options, whole
from sqlmine.algorithms.trees.cart import CART, Gini
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS, default_sizes
from sqlmine.algorithms.trees.counting import Drawn, node_counts
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.grower import Sizes, grow
from sqlmine.algorithms.trees.tree import Node, impurity_decreases
from sqlmine.features.draws import hashed, with_draws
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.limits import MAX_TREES
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, select, subquery
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan
from sqlmine.scoring.scores import normalised

_ROWS_AT_ONCE = 2_000_000
_DEPTH = 16
# Up to this many rows the trees grow in full. Above, a node must hold this share of the excess to be split.
_FULLY_GROWN_ROWS = 3_000
_SPLIT_SHARE = 1 / 150
# In a bootstrap sample, the number of a row's copies follows a Poisson distribution with mean 1.
_DRAWS = 1_000_000
_MOST_COPIES = 6


class _DrawingGini(Gini):
    def __init__(self, features: int, per_node: int, seed: int) -> None:
        self._features, self._per_node, self._random = range(features), per_node, random.Random(seed)

    def draw(self, nodes: Sequence[Node]) -> Drawn | None:
        if self._per_node >= len(self._features):
            return None
        return {node.id: self._random.sample(self._features, self._per_node) for node in nodes}


class RandomForest(Classifier):
    name = "random_forest"
    title = "Random forest"
    options: ClassVar[dict[str, Option]] = {
        "trees": whole(100, 1, MAX_TREES),
        "max_features": whole(None),
    } | SIZE_OPTIONS

    def fit(self, data: TrainingSet, options: Options) -> FittedModel:
        work, count = data.work, options["trees"]
        encoding = Encoding.for_ensembles(data)
        encoded = subquery(bind("trees/start", columns=encoding.columns(), rows=data.rows), "encoded")
        rows = work.table(
            "drawn",
            "Put the numbers in bins, and give each row a random draw",
            with_draws(encoded, data.columns, data.seed),
        )
        sizes = _sizes(data, options)
        rule = _DrawingGini(
            len(data.features), options["max_features"] or math.ceil(math.sqrt(len(data.features))), data.seed
        )
        sampled, at_once = replace(encoding, data=replace(data, weighted=True)), max(1, _ROWS_AT_ONCE // data.count)
        roots: list[Node] = []
        for first in range(0, count, at_once):
            with work.unrecorded(first > 0), work.scope():
                planted = _bootstrapped(data, rows, range(first, min(first + at_once, count)))
                totals = node_counts(sampled, "Count the classes in each root", select([q.STAR], planted))
                if batch := [Node(counts, id=at) for at, counts in totals.items()]:
                    grow(sampled, planted, batch, rule, sizes)
                roots += batch
        if count > at_once:
            work.note(f"Those are the first {at_once:,} trees. The same queries grow the others.")
        roots = roots or [Node(list(data.class_weights))]  # a tiny table can give only empty samples
        outputs = node_table.output_names(data.schema, len(data.schema.classes))
        # One more tree votes by the class shares, so that no class is impossible.
        priors = np.array(data.class_weights) / data.total_weight / len(roots)
        table, params = node_table.stored(
            work, data.schema, roots, outputs, lambda node: ((node.shares + priors) / (len(roots) + 1)).tolist()
        )
        decreases = [impurity_decreases(root, len(data.features), CART.impurity) for root in roots]
        return FittedModel(data.schema, params | {"gains": list(map(sum, zip(*decreases, strict=True)))}, table)

    def why_constant(self, fitted: FittedModel, options: Options) -> str:
        return "" if fitted.params["depth"] else "no tree has a split that helps."

    def compile(self, fitted: FittedModel) -> Plan:
        votes = fitted.schema.per_class("votes")
        search = node_table.sums(fitted, votes, "The mean, over the trees, of the leaf's class shares.")
        return normalised([node_table.coded(fitted), search], list(map(q.col, votes)))

    def explain(self, fitted: FittedModel) -> Explanation:
        """How far each feature's tests moved the predicted class's probability ahead of the runner-up's."""
        return node_table.explanation(fitted, list(map(q.col, fitted.schema.per_class("votes"))))

    def importance(self, fitted: FittedModel) -> list[float]:
        return list(fitted.params["gains"])

    def describe(self, fitted: FittedModel, most_lines: int | None) -> list[str]:
        return [node_table.shape_line(fitted)]


def _sizes(data: TrainingSet, options: Options) -> Sizes:
    sizes = default_sizes(data, options, restrained=False)
    if options["max_depth"] is not None:
        return sizes
    split = min((data.total_weight - _FULLY_GROWN_ROWS) * _SPLIT_SHARE, min(data.class_weights) / 10)
    return replace(sizes, depth=_DEPTH, split=sizes.split or split)


def _bootstrapped(data: TrainingSet, rows: exp.Table, trees: range) -> exp.Table:
    """Each tree's rows, weighted by how often they were drawn."""
    at_most = [sum(math.exp(-1) / math.factorial(n) for n in range(copies + 1)) for copies in range(_MOST_COPIES)]
    arms = [
        (q.lt(q.internal("luck"), q.integer(round(share * _DRAWS))), q.integer(copies))
        for copies, share in enumerate(at_most)
    ]
    query = bind(
        "ensembles/bootstrap",
        trees=q.rows({"node": "INTEGER", "tree": "INTEGER"}, list(enumerate(trees, 1))),
        luck=q.mod(hashed(data.seed, q.internal("draw"), q.internal("tree")), q.integer(_DRAWS)),
        rows=rows,
        columns=[*(feature.stored for feature in data.features), LABEL],
        copies=q.case(arms[1:], q.integer(_MOST_COPIES)),
        weight=data.weight,
        never=arms[0][0],
    )
    return data.work.table("rows_0", "Draw each tree's bootstrap sample", query)
