"""Gradient boosting (Friedman 2001): each tree is fitted to what the trees before it still get wrong.

residual = 1 for the row's own class and 0 for another, less the probability so far
leaf value = learning rate * sum of residuals / (sum of p * (1 - p) + l2)

The leaf values add up to log-odds. One tree serves all the classes, with a value for each in its leaves.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from sqlglot import exp

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.ensembles import node_table
from sqlmine.algorithms.linear.linear import outputs_of
from sqlmine.algorithms.options import Option, Options, flag, positive, whole
from sqlmine.algorithms.trees.cart import CART, Gini
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.grower import Sizes, grow
from sqlmine.algorithms.trees.growing import GrownClassifier
from sqlmine.algorithms.trees.routing import NODE, node_case
from sqlmine.algorithms.trees.tree import Node, impurity_decreases
from sqlmine.features.copies import split_draws
from sqlmine.features.folds import Folds
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.limits import MAX_TREES
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select, subquery
from sqlmine.query.workspace import Record, Workspace
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan, Stage, Stages, chained
from sqlmine.scoring.scores import from_margins, per_class, safe_exp

# A smaller table cannot spare rows. It stops once it has little left to learn.
_FEWEST_TO_HOLD_OUT = 500
_LITTLE_LEFT = 0.01
_HELD_OUT = 10  # one row in this many
_PATIENCE = 8
# Residuals are multiples of 1 / this, so that their sums do not depend on their order.
_GRAIN = 2**20


@dataclass
class _Sequence:
    """One model's trees so far."""

    start: list[float]
    trees: list[Node] = field(default_factory=list)
    values: dict[Node, list[float]] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=lambda: {"loss": []})
    best: int = 0  # how many trees to keep

    def record(self, fitted: Record, held_out: Record | None) -> bool:
        """Note the losses with the trees so far. Returns whether to go on."""
        self.history["loss"].append(fitted["loss"] / fitted["n"])
        if held_out is None:
            self.best = len(self.trees)
            return self.history["loss"][-1] > _LITTLE_LEFT * self.history["loss"][0]
        losses = self.history.setdefault("held_out_loss", [])
        losses.append(held_out["loss"] / held_out["n"])
        self.best = len(self.trees) if losses[-1] < losses[self.best] - 1e-5 else self.best
        return len(self.trees) - self.best < _PATIENCE


class Boosting(GrownClassifier):
    name = "boosting"
    title = "Gradient boosting"
    options: ClassVar[dict[str, Option]] = {
        "trees": whole(None, 1, MAX_TREES),
        "learning_rate": positive(0.2, 1),
        "max_depth": whole(None, 1, 12),
        "min_samples_leaf": whole(None),
        "l2_regularization": positive(1.0, or_zero=True),
        "early_stopping": flag(True),
    }
    exact_rows = 5_000

    def encoding(self, data: TrainingSet, options: Options) -> Encoding:
        return Encoding(data, {}) if data.count <= self.exact_rows else Encoding.for_ensembles(data)

    def fit_together(self, folds: Folds, options: Options) -> Iterator[FittedModel] | None:
        """A fold that lacks a class needs fewer outputs than the others."""
        complete = all(all(folds.class_weights(fold)) for fold in folds.folds)
        return super().fit_together(folds, options) if complete else None

    def grown(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> list[_Sequence]:
        return _Booster(encoding, options).run(start, roots)

    def finished(self, grown: _Sequence, schema: Schema, work: Workspace) -> FittedModel:
        trees = grown.trees[: grown.best] or [Node([1.0])]
        outputs = node_table.output_names(schema, len(grown.start))
        table, params = node_table.stored(
            work, schema, trees, outputs, lambda node: grown.values.get(node, [0.0] * len(outputs))
        )
        decreases = [impurity_decreases(root, len(schema.features), CART.impurity) for root in trees]
        gains = list(map(sum, zip(*decreases, strict=True)))
        history = {name: losses[1:] for name, losses in grown.history.items()}
        return FittedModel(schema, params | {"start": grown.start, "gains": gains, "history": history}, table)

    def why_constant(self, fitted: FittedModel, options: Options) -> str:
        return "" if fitted.params["depth"] else "no tree has a split that helps."

    def compile(self, fitted: FittedModel) -> Plan:
        sums, names = outputs_of(fitted.schema, "sum"), outputs_of(fitted.schema, "margin")
        search = node_table.sums(fitted, sums, "The sum, over the trees, of the leaf's values.")
        margins = {
            name: q.add(q.double(start), q.col(total))
            for name, start, total in zip(names, fitted.params["start"], sums, strict=True)
        }
        stages: Stages = [
            node_table.coded(fitted),
            search,
            Stage("margins", "The trees start from the prior log-odds.", margins),
        ]
        return from_margins(fitted.schema, stages, list(map(q.col, names)))

    def explain(self, fitted: FittedModel) -> Explanation:
        """What each feature's tests add to the log-odds of the predicted class against the runner-up."""
        return node_table.explanation(fitted, per_class(list(map(q.col, outputs_of(fitted.schema, "margin")))))

    def importance(self, fitted: FittedModel) -> list[float]:
        return list(fitted.params["gains"])

    def describe(self, fitted: FittedModel, most_lines: int | None) -> list[str]:
        losses = fitted.params["history"].get("held_out_loss")
        stopped = (
            [f"Of {len(losses):,} rounds, that many gave the lowest held-out loss, {min(losses):.4f}."]
            if losses
            else []
        )
        return [node_table.shape_line(fitted), *stopped]


class _Booster:
    """Boosts several models at once, such as one per fold. A row's `node` is the number of its model."""

    def __init__(self, encoding: Encoding, options: Options) -> None:
        data = self._data = encoding.data
        self._margins = [q.internal(f"margin_{at}") for at in range(len(outputs_of(data.schema, "")))]
        self._residuals = [q.internal(f"residual_{at}") for at in range(len(self._margins))]
        self._curvatures = [q.internal(f"curvature_{at}") for at in range(len(self._margins))]
        self._encoding, self._options = replace(encoding, residuals=tuple(self._residuals)), options
        self._holds_out = options["early_stopping"] and data.count >= _FEWEST_TO_HOLD_OUT
        self._rounds = options["trees"] or (100 if data.count >= _FEWEST_TO_HOLD_OUT else 30)
        depth = options["max_depth"] or min(max(int(math.log2(data.count) / 2), 2), 6)
        leaf = options["min_samples_leaf"] or min(max(data.count // 100, 1), 10)
        self._sizes = Sizes(depth, leaf if leaf > 1 else 0, 0)

    def run(self, start: Fragment, roots: Sequence[Node]) -> list[_Sequence]:
        work, models = self._data.work, {root.id: _Sequence(_prior_margins(root.counts)) for root in roots}
        rows = self._started(start, models)
        going = dict(models)
        for number in range(self._rounds + 1):
            with work.unrecorded(number > 0):
                totals = {
                    (row["node"], row["held_out"]): row
                    for row in self._sums("Measure the loss so far", select([q.STAR], rows))
                }
                for at in list(going):
                    goes_on = (at, 0) in totals and going[at].record(totals[at, 0], totals.get((at, 1)))
                    if not goes_on and self._options["early_stopping"]:
                        del going[at]
                if not going or number == self._rounds:
                    break
                earlier, rows = rows, self._round(rows, going, totals)
                work.note("That is the first round. The same queries grow each later tree, from the new residuals.")
                work.drop(earlier)
        return list(models.values())

    def _started(self, start: Fragment, models: dict[int, _Sequence]) -> exp.Table:
        rows, held_out = subquery(start, "encoded"), q.integer(0)
        if self._holds_out:
            rows = subquery(split_draws(self._data, rows, self._data.seed, within=[NODE]), "drawn")
            held_out = q.when(
                q.eq(q.mod(q.internal("draw"), q.integer(_HELD_OUT)), q.integer(0)), q.integer(1), q.integer(0)
            )
        margins = [q.lookup([model.start[at] for model in models.values()], NODE) for at in range(len(self._margins))]
        query = self._with_residuals(rows, held_out, margins)
        return self._data.work.table("residuals", "Start every row at the prior log-odds, and find its residual", query)

    def _with_residuals(self, rows: Fragment, held_out: Expr, margins: Sequence[Expr]) -> Fragment:
        data, kept = self._data, [NODE, *self._data.columns]
        is_class = [q.eq(LABEL, q.text(label)) for label in data.schema.classes[-len(margins) :]]
        stages, loss, slopes = _log_loss(self._margins, is_class)
        first = select([*kept, q.named(held_out, q.internal("held_out")), *map(q.named, margins, self._margins)], rows)
        errors = Stage(
            "errors",
            "The probability, less 1 for the row's own class.",
            {f"error_{at}": slope for at, slope in enumerate(slopes)},
        )
        queries, last = chained([*stages, errors], q.table("margins"))

        def grained(value: Expr) -> Expr:
            rounded = q.mul(q.call("FLOOR", q.add(q.mul(value, q.double(_GRAIN)), q.double(0.5))), q.double(1 / _GRAIN))
            return q.mul(rounded, data.weight) if data.weighted else rounded

        sizes = [q.call("ABS", q.col(name)) for name in errors.values]
        found = [
            *(
                q.named(grained(q.sub(q.double(0), q.col(name))), residual)
                for name, residual in zip(errors.values, self._residuals, strict=True)
            ),
            *(
                q.named(grained(q.mul(size, q.sub(q.double(1), size))), name)
                for size, name in zip(sizes, self._curvatures, strict=True)
            ),
            q.named(grained(loss), q.internal("loss")),
        ]
        return With(
            [("margins", "The log-odds so far.", first), *queries],
            select([*kept, q.internal("held_out"), *self._margins, *found], last),
        )

    def _sums(self, title: str, placed: Fragment) -> list[Record]:
        sums = [q.named(q.sum(column), column) for column in (*self._residuals, *self._curvatures, q.internal("loss"))]
        return self._data.work.fetch(
            title, bind("ensembles/boosting/sums", placed=placed, size=self._data.size, sums=sums)
        )

    def _round(self, rows: exp.Table, going: dict[int, _Sequence], totals: dict[tuple[int, int], Record]) -> exp.Table:
        """Grows a tree for each model, and gives the rows with their new residuals."""
        work, wanted = self._data.work, q.any_of(*(q.eq(NODE, q.integer(at)) for at in going))
        roots = [Node(self._soft_counts(totals[at, 0]), id=at) for at in going]
        with work.scope():
            learning = work.view(
                "learning",
                "The rows that are not held out",
                select([q.STAR], rows, q.all_of(wanted, q.eq(q.internal("held_out"), q.integer(0)))),
            )
            grow(self._encoding, learning, roots, Gini(), self._sizes)
        leaves = [leaf for root in roots for leaf in root.leaves()]
        reached = node_case(self._encoding, roots, leaves)
        columns = [
            q.named(reached, NODE),
            q.internal("held_out"),
            *self._residuals,
            *self._curvatures,
            q.internal("loss"),
            *self._data.columns[len(self._data.features) :],
        ]
        sums = {
            row["node"]: row
            for row in self._sums("Sum the residuals in each leaf", select(columns, rows, wanted))
            if not row["held_out"]
        }
        values: dict[int, list[float]] = {}
        for root in roots:
            going[root.id].trees.append(root)
            self._valued(root, sums, going[root.id].values)
            values |= {leaf.id: going[root.id].values[leaf] for leaf in root.leaves()}
        placed = subquery(select([q.STAR, q.named(reached, q.internal("leaf"))], rows, wanted), "placed")
        steps = [
            q.lookup(
                [values[at][output] if at in values else 0.0 for at in range(1, max(values) + 1)], q.internal("leaf")
            )
            for output in range(len(self._margins))
        ]
        query = self._with_residuals(placed, q.internal("held_out"), list(map(q.add, self._margins, steps)))
        return work.table("residuals", "Add each leaf's value to its rows' log-odds, and find the new residuals", query)

    def _soft_counts(self, sums: Record) -> list[float]:
        """What `counting.soft_counts` gives in SQL."""
        residuals = [sums[residual.name] for residual in self._residuals]
        residuals = [-residuals[0], *residuals] if len(residuals) == 1 else residuals
        return [(sums["n"] + residual) / len(residuals) for residual in residuals]

    def _valued(self, node: Node, sums: dict[int, Record], values: dict[Node, list[float]]) -> list[float]:
        """Gives every node its Newton step. Returns its sums of residuals, then of curvatures."""
        below = [self._valued(child, sums, values) for child in node.children]
        own: list[float] = list(map(sum, zip(*below, strict=True))) or [
            sums[node.id][c.name] for c in (*self._residuals, *self._curvatures)
        ]
        rate, l2, outputs = self._options["learning_rate"], self._options["l2_regularization"], len(self._margins)
        values[node] = [
            round(rate * min(max(g / (h + l2 + 1e-9), -8), 8), 9)
            for g, h in zip(own[:outputs], own[outputs:], strict=True)
        ]
        return own


def _prior_margins(counts: Sequence[float]) -> list[float]:
    logs = [math.log(max(count, 1e-9 * sum(counts)) / sum(counts)) for count in counts]
    return [logs[1] - logs[0]] if len(logs) == 2 else logs


def _log_loss(margins: Sequence[Expr], is_class: Sequence[Expr]) -> tuple[list[Stage], Expr, list[Expr]]:
    """The stages that they need, the loss, and its slope by each margin."""
    best, total, zero = q.col("best"), q.col("total"), q.double(0)
    odds = {f"odds_{at}": safe_exp(q.sub(score, best), -100) for at, score in enumerate(per_class(margins))}
    stages = [
        Stage(
            "shifted",
            "Subtracting the best margin keeps EXP from overflowing.",
            {best.name: q.greatest(*per_class(margins))},
        ),
        Stage("odds", "Each class against the likeliest.", odds),
        Stage("summed", "A probability is a share of this total.", {total.name: q.add(*map(q.col, odds))}),
    ]
    own = q.case(zip(is_class, margins, strict=True), zero)
    shares = [q.div(q.col(name), total) for name in odds][-len(margins) :]
    slopes = [q.sub(share, q.when(actual, q.double(1), zero)) for share, actual in zip(shares, is_class, strict=True)]
    return stages, q.sub(q.add(best, q.call("LN", total)), own), slopes
