"""Boosting's work table, with each row's codes, log-odds and residuals; and the sums that Python reads from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlglot import exp

from sqlmine.algorithms.ensembles import sampling
from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.algorithms.ensembles.splits import Histogram, Sums
from sqlmine.algorithms.ensembles.tree import Trees
from sqlmine.features.copies import with_splitting_key
from sqlmine.features.random_keys import with_random_key
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, formula, select, subquery, union_all
from sqlmine.scoring.plan import Stage, chained
from sqlmine.scoring.scores import from_margins

_NODE, _HELD_OUT = q.internal("node"), q.internal("held_out")
_MOST_HELD_OUT = 25_000
# From this many rows on, a GROUP BY for each feature beats one over all of them, though it takes longer to plan.
_ROWS_TO_COUNT_APART = 8_000


@dataclass(frozen=True)
class Gradients:
    data: TrainingSet  # its rows are the work table
    coding: Coding
    carried: Sequence[Expr]  # the columns that no round changes, but for the weight

    @classmethod
    def first(
        cls, data: TrainingSet, coding: Coding, start: Sequence[float], *, holds_out: bool, drawn: bool
    ) -> Gradients:
        rows, by = sampling.coded_rows(data, coding)
        if holds_out:
            one_in = q.integer(max(10, data.count // _MOST_HELD_OUT))
            rows = subquery(with_splitting_key(data, subquery(rows, "coded"), data.seed, by=by), "drawn")
            rows = select([q.STAR, q.named(q.eq(q.mod(sampling.RANDOM_KEY, one_in), q.integer(0)), _HELD_OUT)], rows)
        elif drawn:
            rows = with_random_key(subquery(rows, "coded"), by, data.seed)
        self = cls(data, coding, [*coding.columns, LABEL, *[_HELD_OUT] * holds_out, *[sampling.RANDOM_KEY] * drawn])
        title = "Start every row at the prior log-odds, and find its residual"
        return self._stored(title, subquery(rows, "started"), list(map(q.double, start)))

    @property
    def rows(self) -> exp.Table:
        return self.data.rows

    def after(self, trees: Trees) -> Gradients:
        """With these trees added, in place of this table."""
        leaves, values = trees.leaf_values(self.coding.test)
        rows: Fragment = self.rows
        if leaves:
            rows = subquery(select([q.STAR, *map(q.named, leaves.values(), leaves)], rows), "placed")
        margins = [q.add(margin, *terms) for margin, terms in zip(self._outputs("margin"), values, strict=True)]
        moved = self._stored("Add each leaf's value to its rows' log-odds, and find the new residuals", rows, margins)
        self.data.work.drop(self.rows)
        return moved

    def sample(self, size: int, number: int) -> Gradients:
        """About `size` rows, drawn by the size of their gradients, and all that are held out."""
        data, margins = self.data, self._outputs("margin")
        squares = q.add(*map(q.squared, self._outputs("residual")))
        pull = formula("ensembles/boosting/pull", squares=squares, weight=data.weight)
        query = select([q.named(q.sum(sampling.rounded(pull, data)), "total")], self.rows)
        total = data.work.fetch("Add up the sizes of the gradients", query, "total")[0]["total"]
        chance = q.least(q.mul(pull, q.double(size / total)), q.double(1))
        if _HELD_OUT in self.carried:
            chance = q.when(_HELD_OUT, q.double(1), chance)
        carried = [column for column in self.carried if column != sampling.RANDOM_KEY]
        random = sampling.uniform(data.seed, sampling.RANDOM_KEY, q.integer(number))
        rows = subquery(sampling.weighted_sample(data, self.rows, [*carried, *margins], chance, random), "kept")
        sampled = Gradients(replace(data, weighted=True), self.coding, carried)
        return sampled._stored("Draw the rows that the next trees count", rows, margins)

    def histogram(self, tree: Trees, features: Sequence[int], depth: int) -> Histogram:
        data, residuals, codes = self.data, self._outputs("residual"), [self.coding.columns[at] for at in features]
        numbers, node = [q.integer(at + 1) for at in features], self._leaf_of(tree)
        sums = _summed({"n": data.size} | {residual.name: q.sum(residual) for residual in residuals})
        measures = [*residuals, *[WEIGHT] * data.weighted]
        learning = q.negated(_HELD_OUT) if _HELD_OUT in self.carried else None
        if data.count < _ROWS_TO_COUNT_APART or data.work.engine.prefers_single_scan:
            stacked = q.stack(feature=numbers, code=codes)
            query = bind(
                "ensembles/boosting/histogram",
                sums=sums,
                measures=measures,
                node=node,
                codes=stacked,
                rows=self.rows,
                learning=learning,
            )
        else:
            each = [
                bind("ensembles/boosting/histogram_of_one", feature=number, code=code, sums=sums)
                for number, code in zip(numbers, codes, strict=True)
            ]
            placed = select([q.named(node, _NODE), *codes, *measures], self.rows, learning)
            query = bind("ensembles/boosting/histograms", placed=placed, histograms=union_all(each))
        found = data.work.fetch_table(f"Depth {depth}: sum the residuals in each bin", query)
        data.work.stop_if_changed("the splits", "histogram")
        columns = np.column_stack([column.to_numpy() for column in found.columns[3:]])
        return Histogram.of(found, lambda places, _: columns[places.argsort()])

    def node_sums(self, tree: Trees) -> tuple[Sums, Sums]:
        """The weight, loss, residuals and hessians in each node; and those of all the held-out rows."""
        data, shares = self.data, list(map(q.col, self.data.schema.per_class("p")))
        own = q.case(zip(map(q.text, data.schema.classes), shares, strict=True), on=LABEL)
        sums = {"n": data.size, "loss": q.sum(self._weighed(formula("ensembles/boosting/log_loss", p=own)))}
        sums |= {residual.name: q.sum(residual) for residual in self._outputs("residual")}
        for hessian, p in zip(self._outputs("hessian"), self._outputs("p"), strict=True):
            sums[hessian.name] = q.sum(self._weighed(formula("ensembles/boosting/hessian", p=p)))
        node = self._leaf_of(tree)
        node = q.when(_HELD_OUT, q.integer(-1), node) if _HELD_OUT in self.carried else node
        query = bind("ensembles/boosting/leaves", sums=_summed(sums), node=node, rows=self.rows)
        found = data.work.fetch_table("Sum the residuals in each leaf", query, "*")
        data.work.stop_if_changed("the leaf values", "leaves")
        nodes, *columns = (column.to_numpy() for column in found.columns)
        totals = np.zeros((tree.size + 1, len(columns)))
        totals[nodes] = np.column_stack(columns)
        for at, split in reversed(list(enumerate(tree.splits))):
            totals[split.node] = totals[2 * at + 1] + totals[2 * at + 2]
        return totals[:-1], totals[-1]

    def _stored(self, title: str, rows: Fragment, margins: Sequence[Expr]) -> Gradients:
        data, schema, names = self.data, self.data.schema, self._outputs("margin")
        plan, kept = from_margins(schema, [], names), [*self.carried, *[WEIGHT] * data.weighted]
        shares = dict(zip(schema.per_class("p"), plan.probabilities, strict=True))
        queries, last = chained([*plan.stages, Stage("probabilities", "", shares)], q.table("margins"))
        residuals = [
            self._weighed(formula("ensembles/boosting/gradient", is_class=q.eq(LABEL, q.text(label)), p=p))
            for label, p in zip(schema.classes[-len(names) :], self._outputs("p"), strict=True)
        ]
        columns = [*kept, *names, *map(q.col, shares), *map(q.named, residuals, self._outputs("residual"))]
        first = ("margins", "The log-odds so far.", select([*kept, *map(q.named, margins, names)], rows))
        table = data.work.table("residuals", title, With([first, *queries], select(columns, last)))
        return replace(self, data=replace(data, rows=table))

    def _outputs(self, prefix: str) -> list[exp.Column]:
        """Two classes share one output, which speaks for the second."""
        names = self.data.schema.per_class(prefix)
        return list(map(q.col, names[1:] if len(names) == 2 else names))

    def _weighed(self, value: Expr) -> Expr:
        return sampling.rounded(q.mul(WEIGHT, value) if self.data.weighted else value, self.data)

    def _leaf_of(self, tree: Trees) -> Expr:
        return tree.cases(self.coding.test, lambda _, node: q.integer(node))[0]


def _summed(sums: Mapping[str, Expr]) -> list[Expr]:
    return list(map(q.named, sums.values(), sums))
