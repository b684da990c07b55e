"""Gradient boosting (Friedman 2001): each tree is fitted to what the trees before it still get wrong.

residual = 1 for the row's own class and 0 for another, less the probability so far
leaf value = learning rate * sum of residuals / (sum of p * (1 - p) + l2)

The leaf values add up to log-odds. One tree serves all the classes, with a value for each in its leaves.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.ensembles import node_table, sampling
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.ensemble import Ensemble, EnsembleParams, stored, summed, table_of
from sqlmine.algorithms.ensembles.gradients import Gradients
from sqlmine.algorithms.ensembles.splits import Sums, best_splits
from sqlmine.algorithms.ensembles.tree import Trees, significant
from sqlmine.algorithms.options import Option, Options, flag, positive, whole
from sqlmine.features.training_set import TrainingSet
from sqlmine.limits import MAX_TREES
from sqlmine.query import nodes as q
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, per_class

# A smaller table cannot spare rows. It stops once it has little left to learn.
_FEWEST_TO_HOLD_OUT = 500
_LITTLE_LEFT = 0.01
_PATIENCE = 8
_POOL_ROWS = 500_000
_SAMPLE_ROWS = 60_000
_TREES_PER_SAMPLE = 5
_FEWEST_FEATURES = 8


class BoostingParams(EnsembleParams):
    start: list[float]
    history: dict[str, list[float]]


class Boosting(Ensemble[BoostingParams]):
    name = "boosting"
    title = "Gradient boosting"
    options: ClassVar[dict[str, Option]] = {
        "trees": whole(None, 1, MAX_TREES),
        "learning_rate": positive(0.2, 1),
        "max_depth": whole(None, 1, 12),
        "min_samples_leaf": whole(None),
        "l2_regularization": positive(1.0, or_zero=True),
        "early_stopping": flag(True),
        "sample": flag(True),
    }

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[BoostingParams]:
        booster = _Booster(sampling.pool(data, _POOL_ROWS) if options["sample"] else data, options)
        params, table = stored(data, booster.coding, booster.run())
        history = {name: losses[1:] for name, losses in booster.history.items()}
        return FittedModel(data.schema, BoostingParams(**params, start=booster.start, history=history), table)

    def compile(self, fitted: FittedModel[BoostingParams]) -> Plan:
        starts = fitted.params["start"]
        sums, names = (fitted.schema.per_class(prefix)[-len(starts) :] for prefix in ("sum", "margin"))
        margins = {name: q.add(q.double(start), q.col(of)) for name, start, of in zip(names, starts, sums, strict=True)}
        stages = [
            *summed(fitted, sums, "The sum, over the trees, of the leaf's values."),
            Stage("margins", "The trees start from the prior log-odds.", margins),
        ]
        return from_margins(fitted.schema, stages, list(map(q.col, names)), branching=fitted.rows is None)

    def explain(self, fitted: FittedModel[BoostingParams]) -> Explanation:
        """What each feature's tests add to the log-odds of the predicted class against the runner-up."""
        margins = fitted.schema.per_class("margin")[-fitted.params["outputs"] :]
        return node_table.explanation(table_of(fitted), per_class(list(map(q.col, margins))))

    def describe(self, fitted: FittedModel[BoostingParams], most_lines: int | None) -> list[str]:
        lines = super().describe(fitted, most_lines)
        if losses := fitted.params["history"].get("held_out_loss"):
            lines.append(f"Of {len(losses):,} rounds, that many gave the lowest held-out loss, {min(losses):.4f}.")
        return lines


class _Booster:
    def __init__(self, data: TrainingSet, options: Options) -> None:
        self._data, self._options, self.coding = data, options, Coding(data)
        logs = [math.log(max(weight / data.total_weight, 1e-9)) for weight in data.class_weights]
        self.start = [round(start, 9) for start in ([logs[1] - logs[0]] if len(logs) == 2 else logs)]
        self.history: dict[str, list[float]] = {"loss": []}
        self._best = 0  # how many trees to keep
        self._rounds = options["trees"] or (100 if data.count >= _FEWEST_TO_HOLD_OUT else 30)
        self._depth = options["max_depth"] or min(max(int(math.log2(data.count) / 2), 2), 6)
        self._samples = options["sample"] and data.count > 1.5 * _SAMPLE_ROWS
        # What one counted row weighs, and the variance that it adds to a sum of residuals.
        self._row_weight = data.total_weight / (_SAMPLE_ROWS if self._samples else data.count)
        self._variance = self._row_weight * (1 - sum(np.square(data.class_weights)) / data.total_weight**2) / 2
        leaf = min(max(data.count // 100, 1), 10) * (self._row_weight if self._samples else 1)
        self._smallest_leaf = leaf if (leaf := options["min_samples_leaf"] or leaf) > 1 else 0
        self._merits, self._random = np.ones(len(data.features)), np.random.default_rng(abs(data.seed))

    def run(self) -> Trees:
        work, stops = self._data.work, self._options["early_stopping"]
        holds_out = stops and self._data.count >= _FEWEST_TO_HOLD_OUT
        whole = Gradients.first(self._data, self.coding, self.start, holds_out=holds_out, drawn=self._samples)
        counted, trees = whole, list[Trees]()
        while True:
            with work.unrecorded(bool(trees)):
                if self._samples and len(trees) % _TREES_PER_SAMPLE == 0:
                    whole = whole.after(Trees.joined(trees[-_TREES_PER_SAMPLE:])) if trees else whole
                    counted = whole.sample(_SAMPLE_ROWS, len(trees))
                tree = self._grown(counted) if len(trees) < self._rounds else Trees()
                sums, held_out = counted.node_sums(tree)
                if (not self._goes_on(sums[0], held_out, len(trees)) and stops) or len(trees) == self._rounds:
                    return Trees.joined(trees[: self._best] or [Trees(values=[[0.0] * len(self.start)])])
                residuals, hessians = np.hsplit(sums[:, 2:], 2)
                steps = (residuals / (hessians + self._options["l2_regularization"] + 1e-9)).clip(-8, 8)
                tree.values = significant(self._options["learning_rate"] * steps, 5)
                trees.append(tree)
                if self._samples and len(trees) % _TREES_PER_SAMPLE == 0:
                    work.drop(counted.rows)
                else:
                    counted = counted.after(tree)
                work.note("That is the first round. The same queries grow each later tree, from the new residuals.")

    def _grown(self, counted: Gradients) -> Trees:
        def variance(sums: Sums) -> Sums:
            return np.full(len(sums), self._variance)

        def least_gain(sums: Sums) -> Sums:
            """A root may gain nothing and still open the way, as it does for XOR."""
            return variance(sums) * ((2 if self._samples else 1e-6) if tree.splits else -1)

        tree = Trees()
        for depth in range(self._depth):
            found = counted.histogram(tree, self._features(), depth)
            splits, _ = best_splits(found, self.coding, self._smallest_leaf, variance, least_gain)
            if not splits:
                break
            tree.splits += splits
        self._merits *= 0.8
        for split in tree.splits:
            self._merits[split.feature] += split.gain / self._variance
        return tree

    def _features(self) -> Sequence[int]:
        """On a sample, a level looks at half of the features, mostly those that gained lately."""
        total = len(self._merits)
        if not self._samples or total <= _FEWEST_FEATURES or not self.history["loss"]:
            return range(total)
        odds = np.sqrt(self._merits + self._merits.mean() / 20 + 1e-9)
        return sorted(self._random.choice(total, max(total // 2, _FEWEST_FEATURES), False, odds / odds.sum()))

    def _goes_on(self, learning: Sums, held_out: Sums, trees: int) -> bool:
        """Notes the losses with so many trees."""
        self._variance = max(self._row_weight * learning[-len(self.start) :].sum() / learning[0], 1e-300)
        self.history["loss"].append(float(learning[1] / learning[0]))
        if not held_out[0]:
            self._best = trees
            return self.history["loss"][-1] > _LITTLE_LEFT * self.history["loss"][0]
        losses = self.history.setdefault("held_out_loss", [])
        losses.append(float(held_out[1] / held_out[0]))
        self._best = trees if losses[-1] < losses[self._best] - 1e-5 else self._best
        return trees - self._best < _PATIENCE
