"""Boosting on a small table, where every row counts and each node chooses a test of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlmine.algorithms.ensembles import gradients, sampling
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.gradients import FEWEST_TO_HOLD_OUT, HELD_OUT, LARGEST_STEP, Round, outputs, weighed
from sqlmine.algorithms.ensembles.splits import Histogram, Sums, best_splits
from sqlmine.algorithms.ensembles.tree import Trees, significant
from sqlmine.algorithms.options import Options
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula, select, subquery

# Once the held-out loss has halved, the labels have little noise to overfit. Then fewer, larger steps do as well.
_RATE, _FAST_RATE, _FAST_ROUNDS = 0.2, 0.35, 45


class OrdinaryGrower:
    """Keeps each row's codes, log-odds and residuals in a table, which it writes anew after each tree."""

    patience, tolerance = 8, 0.0

    def __init__(self, data: TrainingSet, start: Sequence[float], options: Options, *, resumed: bool = False) -> None:
        """If it is `resumed`, the rows hold the log-odds to start from."""
        self._data, self._options, self.coding = data, options, Coding(data)
        self._is_shown = data.work.recording
        self.rounds = options["trees"] or (100 if data.count >= FEWEST_TO_HOLD_OUT else 30)
        self._rate, self._held_out_losses = options["learning_rate"] or _RATE, list[float]()
        self._depth = options["max_depth"] or min(max(int(math.log2(data.count) / 2), 2), 6)
        # What one row weighs, and the variance that it adds to a sum of residuals.
        self._row_weight = data.total_weight / data.count
        self._variance = self._row_weight * gradients.impurity(data) / 2
        leaf = options["min_samples_leaf"] or min(max(data.count // 100, 1), 10)
        self._smallest_leaf = leaf if leaf > 1 else 0
        self._holds_out = options["early_stopping"] and data.count >= FEWEST_TO_HOLD_OUT
        self._kept = [*self.coding.columns, LABEL, *[HELD_OUT] * self._holds_out, *[WEIGHT] * data.weighted]

        self._margins, self._residuals = outputs(data, "margin"), outputs(data, "residual")
        shares, everyones = outputs(data, "p"), list(map(q.col, data.schema.per_class("p")))
        residuals = [
            weighed(formula("ensembles/boosting/gradient", is_class=q.eq(LABEL, q.text(label)), p=p), data)
            for label, p in zip(data.schema.classes[-len(shares) :], shares, strict=True)
        ]
        self._columns = [*self._kept, *self._margins, *everyones, *map(q.named, residuals, self._residuals)]
        own = q.case(zip(map(q.text, data.schema.classes), everyones, strict=True), on=LABEL)
        self._residual_sums = {residual.name: q.sum(residual) for residual in self._residuals}
        sums = {"n": data.size, "loss": q.sum(weighed(formula("ensembles/boosting/log_loss", p=own), data))}
        sums |= self._residual_sums
        for hessian, p in zip(outputs(data, "hessian"), shares, strict=True):
            sums[hessian.name] = q.sum(weighed(formula("ensembles/boosting/hessian", p=p), data))
        self._leaf_sums = list(map(q.named, sums.values(), sums))

        carried = self._margins if resumed else []
        rows = sampling.coded_rows(data, self.coding, carried)[0]
        if self._holds_out:
            held_out = q.eq(q.mod(sampling.RANDOM_KEY, q.integer(10)), q.integer(0))
            rows = select([q.STAR, q.named(held_out, HELD_OUT)], gradients.keyed_rows(data, self.coding, carried))
        title = f"Start every row at {'its' if resumed else 'the prior'} log-odds, and find its residual"
        self._store(title, subquery(rows, "started"), carried or list(map(q.double, start)))

    def grow(self, *, splitting: bool) -> tuple[Trees, float, float | None]:
        tree = self._split() if splitting else Trees()
        sums, held_out = self._node_sums(tree)
        residuals, hessians = np.hsplit(sums[:, 2:], 2)
        self._variance = max(self._row_weight * hessians[0].sum() / sums[0, 0], 1e-300)
        l2 = 1 if self._options["l2_regularization"] is None else self._options["l2_regularization"]
        steps = (residuals / (hessians + l2 + 1e-9)).clip(-LARGEST_STEP, LARGEST_STEP)
        held_out_loss = float(held_out[1] / held_out[0]) if held_out[0] else None
        if held_out_loss and not (self._options["learning_rate"] or self._options["trees"]) and self._rate == _RATE:
            (losses := self._held_out_losses).append(held_out_loss)
            if losses[-1] < losses[0] / 2:
                self._rate, self.rounds = _FAST_RATE, min(self.rounds, len(losses) + _FAST_ROUNDS)
        tree.values = significant(self._rate * steps, 5)
        if self._is_shown:
            firsts = [0, 2, 2 + len(self._margins)]
            self._data.work.detail("round", lambda: Round(self._rate, l2, dict(enumerate(sums[:, firsts].tolist()))))
        return tree, float(sums[0, 1] / sums[0, 0]), held_out_loss

    def add(self, tree: Trees) -> None:
        leaves, values = tree.leaf_values(self.coding.test)
        earlier = self._data.rows
        rows = (
            subquery(select([q.STAR, *map(q.named, leaves.values(), leaves)], earlier), "placed") if leaves else earlier
        )
        margins = [q.add(margin, *terms) for margin, terms in zip(self._margins, values, strict=True)]
        self._store("Add each leaf's value to its rows' log-odds, and find the new residuals", rows, margins)
        self._data.work.drop(earlier)

    def _split(self) -> Trees:
        def variance(sums: Sums) -> Sums:
            return np.full(len(sums), self._variance)

        def least_gain(sums: Sums) -> Sums:
            """A root may gain nothing and still open the way, as it does for XOR."""
            return variance(sums) * (1e-6 if tree.splits else -1)

        tree = Trees()
        for depth in range(self._depth):
            splits, _ = best_splits(
                self._histogram(tree, depth), self.coding, self._smallest_leaf, variance, least_gain
            )
            if not splits:
                break
            tree.splits += splits
        return tree

    def _histogram(self, tree: Trees, depth: int) -> Histogram:
        data, learning = self._data, q.negated(HELD_OUT) if self._holds_out else None
        measures, sums = [*self._residuals, *[WEIGHT] * data.weighted], {"n": data.size} | self._residual_sums
        features = range(len(data.features))
        found = gradients.histogram(data, self.coding, features, self._leaf_of(tree), measures, sums, learning, depth)
        columns = gradients.sums_in(found.columns[3:], data)
        return Histogram.of(found, lambda places, _: columns[places.argsort()])

    def _node_sums(self, tree: Trees) -> tuple[Sums, Sums]:
        """The weight, loss, residuals and hessians in each node; and those of all the held-out rows."""
        data, node = self._data, self._leaf_of(tree)
        node = q.when(HELD_OUT, q.integer(-1), node) if self._holds_out else node
        query = bind("ensembles/boosting/leaves", sums=self._leaf_sums, node=node, rows=data.rows)
        found = data.work.fetch_table("Sum the residuals in each leaf", query, "*")
        data.work.stop_if_changed("the leaf values", "leaves")
        totals = np.zeros((tree.size + 1, len(self._leaf_sums)))
        totals[found["node"].to_numpy()] = gradients.sums_in(found.columns[1:], data)
        for at, split in reversed(list(enumerate(tree.splits))):
            totals[split.node] = totals[2 * at + 1] + totals[2 * at + 2]
        return totals[:-1], totals[-1]

    def _store(self, title: str, rows: Fragment, margins: Sequence[Expr]) -> None:
        first = select([*self._kept, *map(q.named, margins, self._margins)], rows)
        table = self._data.work.table(
            "residuals", title, gradients.with_probabilities(self._data, first, self._columns)
        )
        self._data = replace(self._data, rows=table)

    def _leaf_of(self, tree: Trees) -> Expr:
        return tree.cases(self.coding.test, lambda _, node: q.integer(node))[0]
