"""Boosting on a large table. A sample of the rows chooses each symmetric tree's tests, and all give its leaf values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.ensembles import gradients, sampling
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.gradients import HELD_OUT, NODE, outputs
from sqlmine.algorithms.ensembles.levels import best_level
from sqlmine.algorithms.ensembles.splits import Sums
from sqlmine.algorithms.ensembles.symmetric import Level, SymmetricTree, node_of
from sqlmine.algorithms.options import Options
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula, select, subquery

_SAMPLE_ROWS = 40_000
_LEAVES = 512
_MOST_LEVELS = 6
_FEWEST_FEATURES = 8
# A feature's histogram has at most so many cells, but at the root.
_MOST_CELLS = 10_000
_L2_PER_NOISE = 10
_OPEN = 2
_RATE = 0.5
_ROUNDS = 24
_PATIENCE, _TOLERANCE = 3, 0.002
# PostgreSQL refuses to underflow, and the square of a probability must not.
_LARGEST_ODDS = 1e50
_MEASURED_ROWS = 25_000
_CLASS, _HESSIAN, _PART = q.internal("class_number"), q.internal("hessian"), q.internal("part")


class SymmetricGrower:
    """Keeps each row's codes and odds in one table. Odds, unlike their logarithm, give a probability without EXP."""

    def __init__(self, data: TrainingSet, start: Sequence[float], options: Options) -> None:
        self._data, self._work, self._options = data, data.work, options
        self.coding = Coding(data, coarse=True)
        # The classes share the trees, so more of them need more. Fewer trees take larger steps, and the other way round.
        reach = _RATE * min(_ROUNDS * math.sqrt(len(start)), 100)
        self._rate = options["learning_rate"] or min(max(reach / (options["trees"] or 1), 0.1), _RATE)
        self.rounds = options["trees"] or min(round(reach / self._rate), 1_000)
        self.patience = math.ceil(_PATIENCE * _RATE / max(self._rate, 0.1))
        self.tolerance = 0 if options["trees"] or options["learning_rate"] else _TOLERANCE
        self._leaves = 2 ** options["max_depth"] if options["max_depth"] else max(_LEAVES // len(start), 64)
        self._odds, self._residuals = outputs(data, "odds"), outputs(data, "residual")
        self._merits, self._random = np.zeros(len(data.features)), np.random.default_rng(abs(data.seed))
        self._samples = options["sample"] and data.count > 1.5 * _SAMPLE_ROWS
        # Turns a row's pull into its chance. Each draw corrects it for the next.
        self._scale = _SAMPLE_ROWS / data.total_weight / math.sqrt(gradients.impurity(data) / 2 + 0.01)
        self._trees, self._reach = 0, max(map(abs, start))  # no row's log-odds are larger
        self._roots: set[int] = set()  # the features that have been at a root
        self._opening: list[Level] = []
        self._root_gain = 0.0

        self._parts = max(10, data.count // _MEASURED_ROWS)
        numbers = [(q.text(label), q.integer(at)) for at, label in enumerate(data.schema.classes, 1)]
        columns = [*self.coding.columns, *[WEIGHT] * data.weighted, sampling.RANDOM_KEY]
        columns.append(q.named(q.cast(q.case(numbers, on=LABEL), "SMALLINT"), _CLASS))
        columns.append(q.named(q.cast(q.mod(sampling.RANDOM_KEY, q.integer(self._parts)), "INTEGER"), _PART))
        columns += map(q.named, map(q.double, np.exp(start)), self._odds)
        query = select(columns, gradients.keyed_rows(data, self.coding))
        self._rows = self._work.table("odds", "Start every row at the prior odds", query)
        self._learning = q.gt(_PART, q.integer(0)) if options["early_stopping"] else None

    def _losses(self) -> tuple[float, float | None]:
        """On the rows that it learns from, or a part of them, and on those that are held out."""
        data, held_out = self._data, q.negated(self._learning) if self._learning else q.FALSE
        shares = map(q.col, data.schema.per_class("p"))
        own = q.case(((q.integer(at), p) for at, p in enumerate(shares, 1)), on=_CLASS)
        query = bind(
            "ensembles/boosting/losses",
            held_out=held_out,
            size=data.size,
            loss=gradients.weighed(formula("ensembles/boosting/log_loss", p=own), data),
            rows=self._with_probabilities(q.lt(_PART, q.integer(2)) if self._samples else None),
        )
        losses = {row["held_out"]: row["loss"] for row in self._work.fetch("Measure the loss", query, "*")}
        return losses[False], losses.get(True)

    def grow(self, *, splitting: bool) -> tuple[SymmetricTree, float, float | None]:
        losses, tree = self._losses(), SymmetricTree(self._opening)
        if splitting:
            with self._work.scope():
                self._split(tree)
            tree.values = self._values(tree)
            self._opening = self._next_opening(tree)
        return tree, *losses

    def add(self, tree: SymmetricTree) -> None:
        node, changes = node_of(tree.steps(self._place)), {}
        self._reach += np.abs(tree.values[-1]).max()
        for odds, factors in zip(self._odds, np.exp(tree.values[-1]).tolist(), strict=True):
            changes[odds] = q.mul(odds, q.lookup(factors, node))
            if self._reach > math.log(_LARGEST_ODDS):
                changes[odds] = q.greatest(q.least(changes[odds], q.double(_LARGEST_ODDS)), q.double(1 / _LARGEST_ODDS))
        kept = [*self.coding.columns, *[WEIGHT] * self._data.weighted, sampling.RANDOM_KEY, _CLASS, _PART]
        self._rows = self._work.update(self._rows, "Multiply each row's odds by EXP of its leaf's value", kept, changes)
        self._trees += 1

    def _split(self, tree: SymmetricTree) -> None:
        sample, noise = self._sample(tree)
        opened = len(tree.levels)
        for depth in range(opened, self._options["max_depth"] or _MOST_LEVELS):
            nodes = math.prod(tree.shape)
            is_new = depth == opened and (not depth and not self._trees or depth and tree.levels[0].feature not in self._roots)
            if 2 * nodes > self._leaves or not (features := self._features(nodes, every=bool(is_new))):
                return
            histograms = self._histograms(sample, tree, features, moved=depth > opened)
            level, promised = best_level(histograms, self.coding, noise, self._leaves // nodes)
            gains = np.array(list(promised.values())).clip(0)
            self._merits[features] = 0.7 * self._merits[features] + 0.3 * gains / (gains.max() + 1e-300)
            if level.gain <= 0 or not max(level.branches):
                return
            tree.levels.append(level)

    def _next_opening(self, tree: SymmetricTree) -> list[Level]:
        """A test that gains only below another would never be chosen for a root, so the next tree is given it.

        So is a feature that has not been there yet, which may be half of such a pair.
        """
        self._roots.update(level.feature for level in tree.levels[:1])
        self._root_gain = (tree.levels and tree.levels[0].gain) or self._root_gain
        fit = [level for level in tree.levels[1:] if level.gain > _OPEN * self._root_gain or level.feature not in self._roots]
        return [max(fit, key=lambda level: level.gain)._replace(gain=0.0)] if fit else []

    def _sample(self, tree: SymmetricTree) -> tuple[TrainingSet, float]:
        """Rows drawn by the size of their gradients, with weighted residuals; and what a leaf of them gains by luck."""
        data, work, (residuals, hessians) = self._data, self._work, self._derivatives()
        rows, weight = self._with_probabilities(self._learning), data.weight
        if self._samples:
            pull = formula("ensembles/boosting/pull", squares=q.add(*map(q.squared, residuals)))
            chance = q.mul(pull, *[WEIGHT] * data.weighted, q.double(self._scale))
            random = sampling.uniform(data.seed, sampling.RANDOM_KEY, q.integer(self._trees))
            rows = subquery(bind("ensembles/boosting/draw", rows=rows, chance=chance, random=random), "drawn")
            weight = q.div(weight, q.least(sampling.CHANCE, q.double(1)))
        terms = [q.div(q.add(*hessians), q.integer(len(hessians))) if hessians[1:] else hessians[0], *residuals]
        measures = [sampling.rounded(q.mul(weight, term), data) for term in terms]
        columns = [*self.coding.columns, q.named(q.cast(node_of(tree.steps(self._place)), "SMALLINT"), NODE)]
        columns += map(q.named, measures, [_HESSIAN, *self._residuals])
        sample = work.table("sample", "Find the residuals of the rows that choose the tree's tests", select(columns, rows))
        squares = sampling.rounded(q.div(q.add(*map(q.squared, self._residuals)), q.double(self._unit)), data)
        query = bind("ensembles/boosting/noise", squares=squares, rows=sample)
        (found,) = work.fetch("Measure the noise in their sums", query, "*")
        self._scale *= min(_SAMPLE_ROWS / max(found["n"], 1), 4)
        noise = max((found["noise"] or 0) * self._unit, 1e-6 * self._unit)
        return replace(data, rows=sample, count=found["n"]), noise

    @property
    def _unit(self) -> float:
        return self._data.total_weight / self._data.count

    def _features(self, nodes: int, *, every: bool) -> list[int]:
        """With a sample, a level looks at some of the features, mostly those that gained lately."""
        fit = np.flatnonzero((self.coding.sizes * nodes <= _MOST_CELLS) | (nodes == 1) | (not self._samples))
        wanted = max(len(self._merits) // 3, _FEWEST_FEATURES)
        if self._samples and not every and len(fit) > wanted:
            odds = self._merits[fit] + self._merits.mean() / 5 + 1e-9
            fit = np.sort(self._random.choice(fit, wanted, False, odds / odds.sum()))
        return list(fit.tolist())

    def _histograms(self, sample: TrainingSet, tree: SymmetricTree, features: Sequence[int], *, moved: bool) -> dict[int, Sums]:
        steps, measures, depth = tree.steps(self._place), [_HESSIAN, *self._residuals], len(tree.levels)
        node = NODE if self._work.engine.updates_in_place else node_of(steps)
        if moved and node is NODE:
            self._work.update(sample.rows, f"Send the rows down to depth {depth}", [], {NODE: q.add(NODE, steps[-1]) if depth > 1 else steps[0]})
        sums = {measure.name: q.sum(measure) for measure in measures}
        found = gradients.histogram(sample, self.coding, features, node, measures, sums, None, depth)
        nodes, numbers, codes, *columns = (column.to_numpy() for column in found.columns)
        sizes, width = self.coding.sizes[features], math.prod(tree.shape)
        starts = np.zeros(len(self._merits) + 1, np.int64)
        starts[np.add(features, 1)] = sizes.cumsum() - sizes
        cells = np.zeros((len(columns), sizes.sum(), width))
        cells.reshape(len(columns), -1)[:, (starts[numbers] + codes) * width + nodes - 1] = columns
        return dict(zip(features, np.split(cells, sizes.cumsum()[:-1], 1), strict=True))

    def _values(self, tree: SymmetricTree) -> list[list[list[float]]]:
        """Newton steps, level by level: l2 draws each node's value towards its parent's."""
        data, (residuals, hessians) = self._data, self._derivatives()
        terms = zip([*self._residuals, *outputs(data, "hessian")], [*residuals, *hessians], strict=True)
        sums = [q.named(q.sum(gradients.weighed(term, data)), name) for name, term in terms]
        node, rows = node_of(tree.steps(self._place)), self._with_probabilities(self._learning)
        query = bind("ensembles/boosting/leaves", sums=[q.named(data.size, "n"), *sums], node=node, rows=rows)
        found = self._work.fetch_table("Sum the residuals in each leaf", query, "*")
        self._work.stop_if_changed("the leaf values", "leaves")
        nodes, *columns = (column.to_numpy() for column in found.columns)
        leaves = np.zeros((len(columns), math.prod(tree.shape)))
        leaves[:, nodes - 1] = columns
        l2 = self._options["l2_regularization"]
        l2 = _L2_PER_NOISE * self._unit if l2 is None else l2
        steps, values = np.zeros((len(residuals), 1)), []
        for branches in [1, *tree.shape]:
            steps = np.tile(steps, branches)
            totals = leaves.reshape(len(leaves), -1, steps.shape[1]).sum(1)
            residual, hessian = np.split(totals[1:], 2)
            change = (residual - hessian * steps) / (hessian + l2 + 1e-9 * self._unit)
            steps = (steps + change * (totals[0] >= (self._options["min_samples_leaf"] or 0))).clip(-8, 8)
            values.append((self._rate * steps).round(2 - math.floor(math.log10(self._rate))).tolist())
        return values

    def _place(self, feature: int) -> Expr:
        return q.add(self.coding.columns[feature], q.integer(1))

    def _derivatives(self) -> tuple[list[Expr], list[Expr]]:
        """Each output's residual and hessian, before the row's weight."""
        shares, classes = outputs(self._data, "p"), len(self._data.schema.classes)
        residuals = [
            formula("ensembles/boosting/gradient", is_class=q.eq(_CLASS, q.integer(at)), p=p)
            for at, p in enumerate(shares, classes - len(shares) + 1)
        ]
        return residuals, [formula("ensembles/boosting/hessian", p=p) for p in shares]

    def _with_probabilities(self, condition: Expr | None) -> Fragment:
        odds = self._odds if self._odds[1:] else [q.double(1), *self._odds]
        shares = [formula("scoring/share", part=part, total=q.add(*odds)) for part in odds]
        columns = [q.STAR, *map(q.named, shares, self._data.schema.per_class("p"))]
        return subquery(select(columns, self._rows, condition), "scored")
