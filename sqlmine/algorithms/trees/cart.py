"""CART (Breiman, Friedman, Olshen and Stone 1984): the two-way split that lowers Gini impurity most.

gini = 1 - sum over classes of share^2
gain = gini(node) - sum over the two branches of share(branch) * gini(branch)

Numbers split at a cut and categories into two subsets. The grown tree is pruned by cost complexity.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import ClassVar

from sqlmine.algorithms.options import Option, Options, flag
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS
from sqlmine.algorithms.trees.cost_complexity import CostComplexityTree, rare_class_doubt, trial_trees
from sqlmine.algorithms.trees.cuts import Cuts
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.grower import Branching, Level, Sizes, SplitRule
from sqlmine.algorithms.trees.sql import GAIN, Cte, alias, cte, known, listed, more, spelled
from sqlmine.algorithms.trees.winners import SHOWN, chosen_rows, rounded, winners
from sqlmine.features.copies import most_copies
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import With, formula

# With more categories than this, an attribute competes with its chance gain taken off.
_MANY_CATEGORIES = 16
_MOST_ORDERINGS = 4


class Gini(SplitRule):
    def __init__(self, encoding: Encoding, sizes: Sizes, doubt: float) -> None:
        """For `doubt`, see `rare_class_doubt`."""
        super().__init__(encoding, sizes)
        data = self.data
        missing = any(feature.has_missing for feature in data.features)
        self._cuts = cuts = Cuts(
            self,
            "gini",
            missing=missing,
            orderings=bool(data.categorical) and len(data.schema.classes) > 2,
            neighbours=bool(data.numeric) or missing or data.weighted,
            fractions=data.weighted,
        )
        many = encoding.most_categories > _MANY_CATEGORIES
        gain: Expr = GAIN
        if doubt:
            sides = {side: q.internal(side) for side in ("low", "high")}
            gain = q.bracketed(formula("trees/cart/discount", gain=GAIN, doubt=q.number(doubt), **sides))
        measures = ["low", "high"] * bool(many or doubt) + ["impurity"] * many
        steps = [
            *self._ordered(),
            *cuts.steps(self.smallest_leaf, columns=[alias(cuts.measure(name), name) for name in measures]),
            cte("ranked", "cart/ranked", gain=gain, ties=cuts.ties),
        ]
        if many:
            steps.append(cte("merits", "cart/merits", gain=gain))
        candidates = q.table("merits") if many else spelled("ranked WHERE cut_rank = 1")
        self._winners = partial(winners, encoding, candidates, rounded(q.internal("merit") if many else gain))
        self._doubt, self._many = doubt, many
        self._best_few = partial(cuts.best_few, gain=gain, of_categories=bool(data.categorical))
        self._steps, self._result = steps, cuts.result(alias(gain, "gain") if doubt else "gain")

    def _ordered(self) -> list[Cte]:
        data, cuts = self.data, self._cuts
        numbers = q.table("numbers") if data.numeric else None
        if not data.categorical:
            return [cuts.ordered(numbers)]
        source, steps = "categories", []
        if cuts.orderings:
            source = "categories JOIN orderings USING (node)"
            most = q.integer(_MOST_ORDERINGS) if len(data.schema.classes) > _MOST_ORDERINGS else None
            by_size = spelled("ROW_NUMBER() OVER (PARTITION BY node ORDER BY ROUND(SUM(n) * 1e6) DESC, label ASC)")
            ranks = [] if most is None else [alias(by_size, "by_size")]
            steps.append(cte("orderings", "cart/orderings", by_size=more(*ranks), most=most))
        places = cte(
            "places",
            "cart/places",
            keys=listed(*cuts.keys),
            sorted_by=q.internal("sorted_by") if cuts.orderings else self.encoding.first_class,
            categories=known(source, cuts.missing),
        )
        return [*steps, places, cuts.ordered(numbers, spelled(source))]

    def choose(self, level: Level) -> dict[int, Branching]:
        query = With([*self._steps, self._winners(self.is_first(level))], self._result)
        found = level.fetch("the best cut of each attribute, by Gini", query, f"{SHOWN} gain")
        self.read(level, "cuts", query, self._best_few)
        if self._many:
            self.read(level, "merits", query, "merits")
        level.work.detail("doubt", lambda: self._doubt)
        return {node: self._cuts.branching(rows) for node, rows in chosen_rows(self, level, found, "branch").items()}


class CART(CostComplexityTree):
    name = "cart"
    title = "CART tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {"prune": flag(True)}

    def rule(self, encoding: Encoding, options: Options) -> SplitRule:
        data = encoding.data
        return Gini(encoding, self.sizes(data, options), rare_class_doubt(data) if options["prune"] else 0.0)

    def likeness(self, data: TrainingSet, options: Options) -> Hashable:
        """All that the growing and the pruning take from a table besides its rows; see `fit_alike`."""
        many = any(len(feature.levels) > _MANY_CATEGORIES for feature in data.features)
        features = tuple((feature.name, feature.has_missing) for feature in data.features)
        pruning = options["prune"] and (rare_class_doubt(data), trial_trees(data), data.can_tune, most_copies(data))
        return data.schema.classes, features, many, self.sizes(data, options), pruning
