"""Gradient boosting (Friedman 2001): each tree is fitted to what the trees before it still get wrong.

residual = 1 for the row's own class and 0 for another, less the probability so far
leaf value = learning rate * sum of residuals / (sum of p * (1 - p) + l2)

The leaf values add up to log-odds. One tree serves all the classes, with a value for each in its leaves.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import ClassVar, Protocol, TypeVar, cast

import numpy as np

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.ensembles import node_table, sampling, symmetric
from sqlmine.algorithms.ensembles.ensemble import Ensemble, EnsembleParams, stored, summed, table_of, trees_of
from sqlmine.algorithms.ensembles.gradients import FEWEST_TO_HOLD_OUT, outputs
from sqlmine.algorithms.ensembles.ordinary_grower import OrdinaryGrower
from sqlmine.algorithms.ensembles.symmetric import Scorer, SymmetricTree
from sqlmine.algorithms.ensembles.symmetric_grower import SymmetricGrower, more_rows
from sqlmine.algorithms.ensembles.tree import Trees, significant
from sqlmine.algorithms.options import Option, Options, flag, positive, whole
from sqlmine.errors import SqlmineError
from sqlmine.features.batch import Batch
from sqlmine.features.training_set import TrainingSet
from sqlmine.limits import MAX_TREES
from sqlmine.query import nodes as q
from sqlmine.query.workspace import Workspace
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, per_class
from sqlmine.scoring.selecting import plan_query

# Above this many rows, the trees are symmetric.
_LARGE_TABLE = 10_000
# The rows that it learns from. From a million on, they grow with the fifth root of the table's.
_POOL_ROWS = 250_000
# Where no rows are held out, training stops once this share of the loss is left.
LITTLE_LEFT = 0.01
# An update that cannot hold rows out grows a tree for so many rows.
_ROWS_PER_TREE = 20

Tree = TypeVar("Tree")


class Grower(Protocol[Tree]):
    rounds: int
    patience: int

    @property
    def tolerance(self) -> float:
        """Training stops when the last `patience` trees have not taken this share off the held-out loss."""

    def grow(self, *, splitting: bool) -> tuple[Tree, float, float | None]:
        """The next tree, if it is `splitting`; and the loss before it, on the training and the held-out rows."""

    def add(self, tree: Tree) -> None: ...


class BoostingParams(EnsembleParams):
    start: list[float]
    history: dict[str, list[float]]


class Boosting(Ensemble[BoostingParams]):
    name = "boosting"
    title = "Gradient boosting"
    options: ClassVar[dict[str, Option]] = {
        "trees": whole(None, 1, MAX_TREES),
        "learning_rate": positive(None, 1),
        "max_depth": whole(None, 1, 12),
        "min_samples_leaf": whole(None),
        "l2_regularization": positive(None, or_zero=True),
        "early_stopping": flag(True),
        "sample": flag(True),
    }
    update_options = tuple(options)

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[BoostingParams]:
        logs = [math.log(max(weight / data.total_weight, 1e-9)) for weight in data.class_weights]
        start = [round(start, 9) for start in ([logs[1] - logs[0]] if len(logs) == 2 else logs)]
        if data.count <= _LARGE_TABLE:
            ordinary = OrdinaryGrower(data, start, options)
            trees, history = _boost(data.work, ordinary, stops=options["early_stopping"])
            params, table = stored(data, ordinary.coding, Trees.joined(trees or [Trees(values=[[0.0] * len(start)])]))
            return FittedModel(data.schema, BoostingParams(**params, start=start, history=history), table)
        grower = SymmetricGrower(_pool(data, len(start), options), start, options)
        grown, history = _boost(data.work, grower, stops=options["early_stopping"])
        params = symmetric.stored(grower.coding, grown or [SymmetricTree(values=[[[0.0]] * len(start)])])
        return FittedModel(data.schema, BoostingParams(**params, start=start, history=history))

    def update(
        self, fitted: FittedModel[BoostingParams], batch: Batch, options: Options
    ) -> FittedModel[BoostingParams]:
        """More trees learn what the model gets wrong in the new rows.

        The earlier rows would pull the other way, so the new trees count by the new rows' share of all the weight.
        """
        data, before, start = batch.data, fitted.params, fitted.params["start"]
        share = data.total_weight / sum(batch.class_weights)
        if data.count < FEWEST_TO_HOLD_OUT:
            rounds = options["trees"] or math.ceil(data.count / _ROWS_PER_TREE)
            options = options | {"trees": rounds, "early_stopping": False}
        # The growers measure noise by the classes' shares, and the new rows may all be of one.
        data = replace(data, class_weights=[share * weight for weight in batch.class_weights])
        data = _with_margins(_pool(data, len(start), options), self.compile(fitted))
        if "symmetric" in before:
            grower, table = SymmetricGrower(data, start, options, resumed=True), None
            grown = _boost(data.work, grower, stops=options["early_stopping"])[0]
            for tree in grown:
                tree.values = [significant(share * np.array(values), 5) for values in tree.values]
            later = symmetric.stored(grower.coding, grown or [SymmetricTree(values=[[[0.0]] * len(start)])])
            added, params = len(grown), symmetric.joined(before, fitted.schema.features, later, data.features)
        else:
            ordinary = OrdinaryGrower(data, start, options, resumed=True)
            trees = _boost(data.work, ordinary, stops=options["early_stopping"])[0]
            added, new = len(trees), Trees.joined(trees or [Trees(values=[[0.0] * len(start)])])
            new.values = significant(share * np.array(new.values), 5)
            params, table = stored(replace(data, count=batch.rows), ordinary.coding, new, trees_of(fitted, data))
        if params["trees"] > MAX_TREES:
            raise SqlmineError(
                f"The model would have more trees than the limit of {MAX_TREES:,}. Train again on all the rows."
            )
        params["gains"] = [old + share * new for old, new in zip(before["gains"], params["gains"], strict=True)]
        data.inform(
            f"Added {added:,} tree{'s' * (added > 1)}, weighed by the new rows' share of all, {share:.3g}."
            if added
            else "No further tree did better on the new rows that were held out, so the predictions are as before."
        )
        kept = {name: value for name, value in before.items() if name not in ("splits", "values")}
        return FittedModel(batch.schema, cast(BoostingParams, kept | params | {"history": {}}), table)

    def compile(self, fitted: FittedModel[BoostingParams]) -> Plan:
        starts = fitted.params["start"]
        sums, names = (fitted.schema.per_class(prefix)[-len(starts) :] for prefix in ("sum", "margin"))
        margins = {name: q.add(q.double(start), q.col(of)) for name, start, of in zip(names, starts, sums, strict=True)}
        last = Stage("margins", "The trees start from the prior log-odds.", margins)
        comment, columns = "The sum, over the trees, of the leaf's values.", list(map(q.col, names))
        if model := fitted.params.get("symmetric"):
            return from_margins(
                fitted.schema, [*Scorer(fitted.schema, model).sums(sums, comment), last], columns, branching=True
            )
        return from_margins(
            fitted.schema, [*summed(fitted, sums, comment), last], columns, branching=fitted.rows is None
        )

    def explain(self, fitted: FittedModel[BoostingParams]) -> Explanation:
        """What each feature's tests add to the log-odds of the predicted class against the runner-up."""
        margins = fitted.schema.per_class("margin")[-fitted.params["outputs"] :]
        scores = per_class(list(map(q.col, margins)))
        if model := fitted.params.get("symmetric"):
            return Scorer(fitted.schema, model).explanation(scores)
        return node_table.explanation(table_of(fitted), scores)

    def describe(self, fitted: FittedModel[BoostingParams], most_lines: int | None) -> list[str]:
        lines = super().describe(fitted, most_lines)
        if losses := fitted.params["history"].get("held_out_loss"):
            lines.append(f"Of {len(losses):,} rounds, that many gave the lowest held-out loss, {min(losses):.4f}.")
        return lines


def _with_margins(data: TrainingSet, plan: Plan) -> TrainingSet:
    inputs = {feature.input_name: feature.stored for feature in data.features}
    results = {f.alias: f.input for f in data.features} | {margin.name: margin for margin in outputs(data, "margin")}
    kept = [column.name for column in data.columns[len(data.features) :]]
    query = plan_query(data.rows, inputs, kept, results, plan.stages)
    return replace(data, rows=data.work.table("scored", "Find each new row's log-odds by the trees so far", query))


def _pool(data: TrainingSet, outputs: int, options: Options) -> TrainingSet:
    size = round(_POOL_ROWS * more_rows(outputs) * max(data.count / 1e6, 1) ** 0.2)
    return sampling.pool(data, size) if options["sample"] else data


def _boost(work: Workspace, grower: Grower[Tree], *, stops: bool) -> tuple[list[Tree], dict[str, list[float]]]:
    """The trees that are worth keeping, and the losses after each round."""
    trees, losses, held_out, best = list[Tree](), list[float](), list[float](), 0
    while True:
        with work.unrecorded(bool(trees)):
            tree, loss, held_out_loss = grower.grow(splitting=len(trees) < grower.rounds)
            losses.append(loss)
            if held_out_loss is None:
                best, done = len(trees), loss <= LITTLE_LEFT * losses[0]
            else:
                held_out.append(held_out_loss)
                best = len(trees) if held_out_loss < held_out[best] - 1e-5 else best
                earlier = min(held_out[: -grower.patience], default=math.inf)
                done = len(trees) - best >= grower.patience or held_out[best] > earlier * (1 - grower.tolerance) + 1e-5
            if (done and stops) or len(trees) == grower.rounds:
                return trees[:best], {"loss": losses[1:]} | ({"held_out_loss": held_out[1:]} if held_out else {})
            trees.append(tree)
            grower.add(tree)
            work.note("That is the first round. The same queries grow each later tree, from the new residuals.")
