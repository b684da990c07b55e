"""CART (Breiman, Friedman, Olshen and Stone 1984): the two-way split that lowers Gini impurity most.

gini = 1 - sum over classes of share^2

Numbers split at a cut and categories into two subsets. The grown tree is pruned by cost complexity.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from sqlmine.algorithms.options import Option, Options, flag
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS
from sqlmine.algorithms.trees.cost_complexity import CostComplexityTree, rare_class_doubt
from sqlmine.algorithms.trees.cuts import along_categories, two_way_branchings, two_way_cuts
from sqlmine.algorithms.trees.grower import Branching, Level, SplitRule
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind


def gini(counts: Sequence[Expr], size: Expr) -> Expr:
    return q.sub(q.integer(1), q.div(q.add(*map(q.squared, counts)), q.squared(size)))


class Gini(SplitRule):
    doubt = 0.0  # see `rare_class_doubt`

    def choose(self, level: Level) -> dict[int, Branching]:
        categories = None
        if level.data.categorical:
            title = "order each attribute's categories by a class's share"
            categories = level.table("ordered", title, along_categories(level), "node, column_number, sorted_by, place")
        low, high = level.columns("low"), level.columns("high")
        query = bind(
            "trees/cart/gains",
            cuts=two_way_cuts(level, categories),
            smallest_leaf=q.number(level.sizes.leaf),
            node_gini=gini(list(map(q.add, low, high)), q.add(q.internal("low"), q.internal("high"))),
            low_gini=gini(low, q.internal("low")),
            high_gini=gini(high, q.internal("high")),
            discount=bind("trees/cart/discount", doubt=q.number(self.doubt)) if self.doubt else q.where(None),
            sides=[*low, *high],
        )
        gains = level.table("gains", "the best cut of each attribute, by Gini", query)
        winners = level.fetch("the winner in each node", bind("trees/chosen", scores=gains))
        return two_way_branchings(level, winners, categories)


class CART(CostComplexityTree):
    name = "cart"
    title = "CART tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {"prune": flag(True)}

    def rule(self, data: TrainingSet, options: Options) -> SplitRule:
        rule = Gini()
        rule.doubt = rare_class_doubt(data) if options["prune"] else 0.0
        return rule
