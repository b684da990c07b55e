"""Boosting on a large table. A sample of the rows chooses each symmetric tree's tests, and all give its leaf values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlmine.algorithms.ensembles import gradients, sampling
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.gradients import LARGEST_STEP, NODE, Round, outputs
from sqlmine.algorithms.ensembles.levels import best_level, even_level
from sqlmine.algorithms.ensembles.splits import Sums
from sqlmine.algorithms.ensembles.symmetric import Level, SymmetricTree, node_of
from sqlmine.algorithms.options import Options
from sqlmine.features.copies import most_copies
from sqlmine.features.training_set import WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula, select, subquery

_RATE = 0.5
_ROUNDS = 24
# Training ends when so many trees take less than this share off the held-out loss. Beyond the usual rounds it goes
# on only while the loss falls fast, as it does where the labels have little noise.
_PATIENCE, _TOLERANCE, _LATE_TOLERANCE = 4, 0.001, 0.025
_LEAVES = 512
_MOST_LEVELS = 6
_L2_PER_ROW = 10
_SAMPLE_ROWS = 25_000
_FINELY_BINNED_ROWS = 100_000
_MEASURED_ROWS = 25_000
_FEWEST_FEATURES = 8
# The most cells in a feature's histogram below the root, with a sample and without.
_SAMPLE_CELLS, _MOST_CELLS = 10_000, 1_000_000
# A root that gains less than this many times the noise has found nothing.
_WEAK_ROOT = 8
# PostgreSQL refuses to underflow, and the square of a probability must not.
_LARGEST_ODDS = 1e50
_HESSIAN, _PART, _TOTAL = q.internal("hessian"), q.internal("part"), q.internal("total")


def more_rows(outputs: int) -> float:
    """How many times the rows of two classes it takes to learn so many outputs."""
    return min(math.sqrt(outputs), 2)


def _is_mostly_copies(data: TrainingSet) -> bool:
    """Copies are held out together. If few rows differ, bad luck with a handful of them would end the training."""
    if not most_copies(data):
        return False
    return sampling.distinct_rows(data, data.rows, data.columns) < gradients.FEWEST_TO_HOLD_OUT


class SymmetricGrower:
    """Keeps each row's codes and odds in one table. Odds, unlike their logarithm, give a probability without EXP."""

    def __init__(self, data: TrainingSet, start: Sequence[float], options: Options, *, resumed: bool = False) -> None:
        """If it is `resumed`, the rows hold the log-odds to start from."""
        self._data, self._work, self._options = data, data.work, options
        self._is_shown = data.work.recording
        self.coding = Coding(data, coarse=data.count > _FINELY_BINNED_ROWS)
        # The classes share the trees, so more of them need more. More trees take smaller steps.
        total_step = _RATE * min(_ROUNDS * math.sqrt(len(start)), 100)
        self._rate = options["learning_rate"] or min(max(total_step / (options["trees"] or 1), 0.1), _RATE)
        self._usual_rounds = options["trees"] or min(round(total_step / self._rate), 300)
        holds_out = options["early_stopping"] and not _is_mostly_copies(data)
        self.rounds = options["trees"] or self._usual_rounds * (3 if holds_out else 1)
        self.patience = max(round(_PATIENCE * total_step / _ROUNDS / max(self._rate, 0.1)), _PATIENCE)
        self._depth = options["max_depth"] or _MOST_LEVELS
        self._leaves = 2**self._depth if options["max_depth"] else int(_LEAVES / math.sqrt(len(start)))
        self._sample_rows = max(_SAMPLE_ROWS * more_rows(len(start)), sampling.fewest_rows(data))
        self._samples = options["sample"] and data.count > 1.5 * self._sample_rows
        self._row_weight, self._impurity = data.total_weight / data.count, max(gradients.impurity(data), 1e-9)
        # Turns a row's pull into its chance. Each draw corrects it for the next.
        self._scale = self._sample_rows / data.total_weight / self._impurity

        self._trees, self._largest_margin = 0, math.inf if resumed else max(map(abs, start))
        self._merits, self._random = np.zeros(len(data.features)), np.random.default_rng(abs(data.seed))
        self._roots: set[int] = set()  # the features that have been at a root
        self._root_gain = 0.0
        self._opening: list[Level] = []

        # The rows are cut into parts. The first is held out, and the second gives the training loss.
        parts = q.integer(max(10, data.count // _MEASURED_ROWS))
        self._learning = q.gt(_PART, q.integer(0)) if holds_out else None
        self._odds, self._residuals = outputs(data, "odds"), outputs(data, "residual")
        copied = [*self.coding.columns, *[WEIGHT] * data.weighted, sampling.RANDOM_KEY]
        self._kept = [*copied, sampling.CLASS, _PART]
        carried, most = outputs(data, "margin") if resumed else [], math.log(_LARGEST_ODDS)
        odds = [q.call("EXP", q.greatest(q.least(margin, q.double(most)), q.double(-most))) for margin in carried]
        columns = [
            *copied,
            sampling.class_number(data),
            q.named(q.cast(q.mod(sampling.RANDOM_KEY, parts), "INTEGER"), _PART),
            *map(q.named, odds or map(q.double, np.exp(start)), self._odds),
        ]
        query = select(columns, gradients.keyed_rows(data, self.coding, carried))
        self._rows = self._work.table("odds", f"Start every row at {'its' if resumed else 'the prior'} odds", query)

    @property
    def tolerance(self) -> float:
        if self._options["trees"]:
            return 0
        return _TOLERANCE if self._trees < self._usual_rounds else _LATE_TOLERANCE

    def grow(self, *, splitting: bool) -> tuple[SymmetricTree, float, float | None]:
        losses, tree = self._losses(), SymmetricTree(self._opening)
        if splitting:
            with self._work.scope():
                sample, noise = self._sample(tree)
                self._split(tree, sample, noise)
            tree.values = self._values(tree, noise)
            self._opening = self._next_opening(tree)
        return tree, *losses

    def add(self, tree: SymmetricTree) -> None:
        work, node, changed = self._work, self._node(tree), []
        self._trees += 1
        self._largest_margin += np.abs(tree.values[-1]).max()
        for odds, factors in zip(self._odds, np.exp(tree.values[-1]).tolist(), strict=True):
            changed.append(q.mul(odds, q.lookup(factors, node)))
        if self._largest_margin > math.log(_LARGEST_ODDS):
            changed = [q.greatest(q.least(x, q.double(_LARGEST_ODDS)), q.double(1 / _LARGEST_ODDS)) for x in changed]
        title, earlier = "Multiply each row's odds by EXP of its leaf's value", self._rows
        if self._data.count * len(changed) <= work.engine.most_updated_rows:
            work.update(title, bind("query/update", table=earlier, changes=list(map(q.eq, self._odds, changed))))
        else:
            self._rows = work.table("odds", title, select([*self._kept, *map(q.named, changed, self._odds)], earlier))
            work.drop(earlier)

    def _losses(self) -> tuple[float, float | None]:
        data, shares = self._data, map(q.col, self._data.schema.per_class("p"))
        own = q.case(((q.integer(at), p) for at, p in enumerate(shares, 1)), on=sampling.CLASS)
        query = bind(
            "ensembles/boosting/losses",
            held_out=q.eq(_PART, q.integer(0)) if self._learning else q.FALSE,
            size=data.size,
            loss=gradients.weighed(formula("ensembles/boosting/log_loss", p=own), data),
            rows=self._with_probabilities(q.lt(_PART, q.integer(2)) if self._samples else None),
        )
        losses = {row["held_out"]: row["loss"] for row in self._work.fetch("Measure the loss", query, "*")}
        return losses.get(False, 0.0), losses.get(True)

    def _sample(self, tree: SymmetricTree) -> tuple[TrainingSet, float]:
        """Rows drawn by the size of their gradients, with weighted residuals; and what a leaf of them gains by luck."""
        data, work, (residuals, hessians) = self._data, self._work, self._derivatives()
        rows, weight = self._with_probabilities(self._learning), data.weight
        if self._samples:
            least = q.double(float(f"{(self._impurity / 5) ** 2:.2g}"))
            pull = formula("ensembles/boosting/pull", squares=q.add(*map(q.squared, residuals)), least=least)
            chance = q.mul(pull, *[WEIGHT] * data.weighted, q.double(float(f"{self._scale:.4g}")))
            random = sampling.uniform(data.seed, sampling.RANDOM_KEY, q.integer(self._trees))
            rows = subquery(bind("ensembles/boosting/draw", rows=rows, chance=chance, random=random), "drawn")
            weight = q.div(weight, q.least(sampling.CHANCE, q.double(1)))
        hessian = q.div(q.add(*hessians), q.integer(len(hessians))) if hessians[1:] else hessians[0]
        measures = [sampling.rounded(q.mul(weight, term), data) for term in [hessian, *residuals]]
        columns = [*self.coding.columns, q.named(q.cast(self._node(tree), "SMALLINT"), NODE)]
        columns += map(q.named, measures, [_HESSIAN, *self._residuals])
        drawn = work.table("drawn", "Find the residuals of the rows that choose the tests", select(columns, rows))
        sample = replace(data, rows=drawn, count=work.count(drawn))
        self._scale *= min(self._sample_rows / max(sample.count, 1), 4)

        unit = q.double(2.0 ** round(math.log2(self._row_weight)))
        squares = sampling.rounded(q.div(q.add(*map(q.squared, self._residuals)), unit), data)
        query = bind("ensembles/boosting/noise", squares=squares, unit=unit, rows=drawn)
        noise = work.fetch("Measure the noise in their sums", query, "noise")[0]["noise"]
        return sample, max(noise or 0, 1e-6 * self._row_weight)

    def _split(self, tree: SymmetricTree, sample: TrainingSet, noise: float) -> None:
        stored = len(tree.levels)  # how many levels the sample's column `node` has followed
        for depth in range(stored, self._depth):
            nodes = math.prod(tree.shape)
            below_new_root = depth == 1 and not tree.levels[0].gain and tree.levels[0].feature not in self._roots
            features = self._features(nodes, every=below_new_root or not self._merits.any())
            if 2 * nodes > self._leaves or not features:
                return
            histograms = self._histograms(sample, tree, features, moved=depth > stored)
            level, gains = best_level(histograms, self.coding, noise, self._leaves // nodes)
            self._merits[features] = 0.7 * self._merits[features] + 0.3 * gains / (gains.max() + 1e-300)
            if depth == 0 and self._depth > 1 and level.gain < _WEAK_ROOT * noise:
                # A root may gain nothing and still open the way, as it does for XOR.
                at = max(features, key=lambda at: (at not in self._roots, self._random.random()))
                level = even_level(at, histograms[at], min(self._leaves // 2, 4))
            if level.gain < 0 or not max(level.branches):
                return
            tree.levels.append(level)

    def _next_opening(self, tree: SymmetricTree) -> list[Level]:
        """A test that gains mostly below another would never be chosen for a root, so the next tree is given it.

        So is a feature that has not been at a root yet, which may be half of such a pair.
        """
        if not tree.levels:
            return []
        root, *others = tree.levels
        self._roots.add(root.feature)
        self._root_gain = root.gain or self._root_gain
        fit = [level for level in others if level.gain > 2 * self._root_gain or level.feature not in self._roots]
        return [max(fit, key=lambda level: level.gain)._replace(gain=0.0)] if fit else []

    def _features(self, nodes: int, *, every: bool) -> list[int]:
        """With a sample, a level looks at some of the features, mostly those that gained lately."""
        cells = _SAMPLE_CELLS if self._samples else _MOST_CELLS
        fit = np.flatnonzero((self.coding.sizes * nodes <= cells) | (nodes == 1))
        wanted = max(len(self._merits) // 3, _FEWEST_FEATURES)
        if self._samples and not every and len(fit) > wanted:
            odds = self._merits[fit] + self._merits.mean() / 5
            fit = np.sort(self._random.choice(fit, wanted, False, odds / odds.sum()))
        return list(fit.tolist())

    def _histograms(
        self, sample: TrainingSet, tree: SymmetricTree, features: Sequence[int], *, moved: bool
    ) -> dict[int, Sums]:
        """For each feature, the hessian and the residuals in each code and node."""
        measures, depth, node = [_HESSIAN, *self._residuals], len(tree.levels), self._node(tree)
        if sample.count <= self._work.engine.most_updated_rows:
            if moved:
                change = q.eq(NODE, q.add(NODE, tree.steps(self._place)[-1]) if depth > 1 else node)
                update = bind("query/update", table=sample.rows, changes=[change])
                self._work.update(f"Send the rows down to depth {depth}", update)
            node = NODE
        sums = {measure.name: q.sum(measure) for measure in measures}
        found = gradients.histogram(sample, self.coding, features, node, measures, sums, None, depth)
        nodes, numbers, codes, *columns = (column.to_numpy() for column in found.columns)
        sizes, width = self.coding.sizes[features], math.prod(tree.shape)
        starts = np.zeros(len(self._merits) + 1, np.int64)
        starts[np.add(features, 1)] = sizes.cumsum() - sizes
        cells = np.zeros((len(columns), sizes.sum(), width))
        cells.reshape(len(columns), -1)[:, (starts[numbers] + codes) * width + nodes - 1] = columns
        return dict(zip(features, np.split(cells, sizes.cumsum()[:-1], 1), strict=True))

    def _values(self, tree: SymmetricTree, noise: float) -> list[list[list[float]]]:
        """Newton steps, level by level: l2 draws each node's value towards its parent's."""
        data, (residuals, hessians) = self._data, self._derivatives()
        terms = zip([*self._residuals, *outputs(data, "hessian")], [*residuals, *hessians], strict=True)
        sums = [q.named(q.sum(gradients.weighed(term, data)), name) for name, term in terms]
        node, rows = self._node(tree), self._with_probabilities(self._learning)
        query = bind("ensembles/boosting/leaves", sums=[q.named(data.size, "n"), *sums], node=node, rows=rows)
        found = self._work.fetch_table("Sum the residuals in each leaf", query, "*")
        self._work.stop_if_changed("the leaf values", "leaves")
        nodes, *columns = (column.to_numpy() for column in found.columns)
        leaves = np.zeros((len(columns), math.prod(tree.shape)))
        leaves[:, nodes - 1] = columns
        if (l2 := self._options["l2_regularization"]) is None:  # the rows of a rare class weigh less, and set the noise
            l2 = _L2_PER_ROW * min(self._row_weight, noise)
        steps, values = np.zeros((len(residuals), 1)), []
        for branches in [1, *tree.shape]:
            steps = np.tile(steps, branches)
            totals = leaves.reshape(len(leaves), -1, steps.shape[1]).sum(1)
            residual, hessian = np.split(totals[1:], 2)
            change = (residual - hessian * steps) / (hessian + l2 + 1e-9 * self._row_weight)
            steps = steps + change * (totals[0] >= (self._options["min_samples_leaf"] or 0))
            steps = steps.clip(-LARGEST_STEP, LARGEST_STEP)
            values.append((self._rate * steps).round(4 - math.ceil(math.log10(self._rate))).tolist())
        if self._is_shown:
            firsts = [0, 1, 1 + len(residuals)]
            self._work.detail("round", lambda: Round(self._rate, l2, dict(enumerate(leaves[firsts].T.tolist(), 1))))
        return values

    def _node(self, tree: SymmetricTree) -> Expr:
        return node_of(tree.steps(self._place))

    def _place(self, feature: int) -> Expr:
        return q.add(self.coding.columns[feature], q.integer(1))

    def _derivatives(self) -> tuple[list[Expr], list[Expr]]:
        """Each output's residual and hessian, before the row's weight."""
        shares, classes = outputs(self._data, "p"), len(self._data.schema.classes)
        residuals = [
            formula("ensembles/boosting/gradient", is_class=q.eq(sampling.CLASS, q.integer(at)), p=p)
            for at, p in enumerate(shares, classes - len(shares) + 1)
        ]
        return residuals, [formula("ensembles/boosting/hessian", p=p) for p in shares]

    def _with_probabilities(self, condition: Expr | None) -> Fragment:
        odds = self._odds if self._odds[1:] else [q.double(1), *self._odds]
        rows: Fragment = self._rows
        total = q.add(*odds)
        if odds[2:]:  # written out for each class, the sum would make the SQL grow with the square of the classes
            rows, total = subquery(select([q.STAR, q.named(total, _TOTAL)], rows), "summed"), _TOTAL
        shares = [formula("scoring/share", part=part, total=total) for part in odds]
        columns = [q.STAR, *map(q.named, shares, self._data.schema.per_class("p"))]
        return subquery(select(columns, rows, condition), "scored")
