"""A multilayer perceptron: layers of max(0, weighted sum), and a softmax.

unit = max(0, bias + sum of weight * the layer below)
error at the output = probability - (1 for the row's own class, else 0)
error at a unit = sum of weight * the errors above it, if the unit is active
gradient by a weight = sum over rows of its input * the error at its unit

Training is backpropagation with Adam over shuffled batches, in NumPy. Scoring is plain SQL.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.linear.design import Design
from sqlmine.algorithms.linear.linear import outputs_of
from sqlmine.algorithms.neural.backpropagation import NetworkParams, fit_network
from sqlmine.algorithms.options import Option, Options, flag, is_whole, positive, whole
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula
from sqlmine.scoring.explanation import Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, per_class

_MOST_LAYERS = 8
_MOST_UNITS = 512


def _sizes(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


_HIDDEN = Option(
    [32],
    f"1 to {_MOST_LAYERS} layer sizes from 1 to {_MOST_UNITS}, such as (32, 16)",
    lambda value: (
        0 < len(_sizes(value)) <= _MOST_LAYERS and all(is_whole(n) and 0 < n <= _MOST_UNITS for n in _sizes(value))
    ),
    lambda value: list(map(int, _sizes(value))),
)


class NeuralNet(Classifier[NetworkParams]):
    name = "neural_net"
    title = "Neural network"
    options: ClassVar[dict[str, Option]] = {
        "hidden": _HIDDEN,
        "learning_rate": positive(0.01, 1),
        "weight_decay": positive(None, or_zero=True),
        "batch_size": whole(None),
        "max_iter": whole(500),
        "early_stopping": flag(True),
    }
    bounded = True

    def fit(self, data: TrainingSet, options: Options) -> FittedModel[NetworkParams]:
        data.check_magnitudes(self.name)
        return FittedModel(data.schema, fit_network(data, options))

    def compile(self, fitted: FittedModel[NetworkParams]) -> Plan:
        design, layers = Design(fitted.schema.features, **fitted.params["design"]), layers_of(fitted)
        stages = [design.stage]
        below: list[Expr] = []
        for depth, (weights, biases) in enumerate(layers, 1):
            sums = list(map(partial(_weighted, below) if below else design.linear, weights.T, biases))
            if depth < len(layers):
                below = units_of(depth, len(sums))
                units = {u.name: formula("neural/relu", weighted_sum=s) for u, s in zip(below, sums, strict=True)}
                stages.append(Stage(f"layer_{depth}", "Each unit is max(0, a weighted sum of the layer below).", units))
        margins = dict(zip(outputs_of(fitted.schema, "margin"), sums, strict=True))
        stages.append(Stage("margins", "The output layer.", margins))
        return from_margins(fitted.schema, stages, list(map(q.col, margins)))

    def explain(self, fitted: FittedModel[NetworkParams]) -> Explanation:
        """Each feature's distance from the average, times the derivative of the log-odds by it at this row."""
        design, layers = Design(fitted.schema.features, **fitted.params["design"]), layers_of(fitted)
        stages = rival_stages(per_class(list(map(q.col, outputs_of(fitted.schema, "margin")))))
        above: list[Expr] = []
        for depth in range(len(layers) - 1, 0, -1):
            weights = layers[depth][0]
            gradients = {
                f"gradient_{unit.name}": q.when(
                    q.gt(unit, q.integer(0)),
                    _weighted(above, row, 0.0) if above else against_rival(per_class(list(map(q.double, row)))),
                    q.double(0),
                )
                for unit, row in zip(units_of(depth, len(weights)), weights, strict=True)
            }
            stages.append(Stage(f"gradients_{depth}", "The derivative of the log-odds by each unit.", gradients))
            above = list(map(q.col, gradients))
        effects = [
            q.mul(design.axes[at], _weighted(above, layers[0][0][block.start], 0.0))
            if design.features[at].numeric
            else q.add(
                *(
                    q.mul(gradient, design.term(at, column, centred=True))
                    for gradient, column in zip(above, layers[0][0].T, strict=True)
                )
            )
            for at, block in enumerate(design.blocks)
        ]
        return by_feature(fitted.schema, stages, effects)

    def importance(self, fitted: FittedModel[NetworkParams]) -> list[float]:
        return list(fitted.params["importance"])

    def describe(self, fitted: FittedModel[NetworkParams], most_lines: int | None) -> list[str]:
        layers, history = layers_of(fitted), fitted.params["history"]
        shape = " -> ".join(str(size) for size in (len(layers[0][0]), *(len(biases) for _, biases in layers)))
        count = sum(weights.size + biases.size for weights, biases in layers)
        judged = "held-out" if "held_out_loss" in history else "training"
        return [
            f"Layers: {shape}, with {text.counted(count, 'weight')}.",
            f"Trained for {text.counted(len(history['loss']), 'epoch')}. "
            f"The lowest {judged} loss was {min(history.get('held_out_loss', history['loss'])):.4f}.",
        ]


def layers_of(fitted: FittedModel[NetworkParams]) -> list[tuple[Vector, Vector]]:
    return [(np.array(layer["weights"], float), np.array(layer["biases"], float)) for layer in fitted.params["layers"]]


def units_of(depth: int, count: int) -> list[Expr]:
    return [q.col(f"unit_{depth}_{at}") for at in range(1, count + 1)]


def _weighted(values: Sequence[Expr], weights: Vector, bias: float) -> Expr:
    terms = (q.mul(q.number(weight), value) for weight, value in zip(weights, values, strict=True) if weight)
    return q.add(q.double(bias), *terms)
