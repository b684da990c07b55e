"""Trains the network a block of rows at a time, so that memory does not grow with the table."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from sqlmine.algorithms.linear.blocks import Block, Blocks, permutation_importance, softmax_of, vectors
from sqlmine.algorithms.linear.design import Design, DesignParams
from sqlmine.algorithms.options import Options
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.functions import Vector

# A smaller table cannot spare rows, and stops when its penalised training loss settles.
_FEWEST_TO_HOLD_OUT = 2_000
_MOST_HELD_OUT = 20_000
# Without early stopping, only the decay keeps a network from learning noise by heart.
_DECAYS = (0.5, 2.0, 8.0, 32.0)
_DECAY_GAIN = 0.005
_PATIENCE_STEPS = 150
_IMPROVEMENT = 2e-3
# Each time the loss stalls the learning rate falls to a third, and the last time training stops.
_STALLS = 3
_DIGITS = 6


class Layer(TypedDict):
    weights: list[list[float]]  # a row per input and a column per unit
    biases: list[float]


class NetworkParams(TypedDict):
    design: DesignParams
    layers: list[Layer]
    importance: list[float]
    history: dict[str, list[float]]


class Network:
    """All the weights are views of one vector, so that Adam can update them at once."""

    def __init__(self, sizes: list[int], random: np.random.Generator, inputs_per_row: int) -> None:
        self._shapes = [shape for below, above in pairwise(sizes) for shape in ((below, above), (above,))]
        self.values = np.zeros(sum(map(math.prod, self._shapes)))
        self.penalised = np.zeros_like(self.values)
        self.layers = self.views(self.values)
        for at, ((weights, _), (marks, _)) in enumerate(zip(self.layers, self.views(self.penalised), strict=True)):
            weights[:] = random.normal(0, 1 / math.sqrt(len(weights) if at else inputs_per_row), weights.shape)
            marks[:] = 1

    def views(self, vector: Vector) -> list[tuple[Vector, Vector]]:
        parts = np.split(vector, np.cumsum([math.prod(shape) for shape in self._shapes])[:-1])
        shaped = [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(shaped[::2], shaped[1::2], strict=True))

    def forward(self, rows: Any) -> tuple[list[Any], Vector]:
        """What goes into each layer, and the probabilities that come out."""
        inputs = [rows]
        for weights, biases in self.layers[:-1]:
            inputs.append(np.maximum(inputs[-1] @ weights + biases, 0))
        return inputs, softmax_of(inputs[-1] @ self.layers[-1][0] + self.layers[-1][1])

    def backward(self, rows: Any, labels: NDArray[np.intp], weights: Vector) -> tuple[float, Vector]:
        """The weighted sum of the rows' log losses, and its gradient."""
        inputs, errors = self.forward(rows)
        own = (np.arange(len(labels)), labels)
        loss = float(-weights @ np.log(np.maximum(errors[own], 1e-300)))
        errors[own] -= 1
        errors = errors[:, -len(self.layers[-1][1]) :] * weights[:, None]
        parts = []
        for depth in reversed(range(len(self.layers))):
            parts += [errors.sum(axis=0), (inputs[depth].T @ errors).ravel()]
            if depth:
                errors = (errors @ self.layers[depth][0].T) * (inputs[depth] > 0)
        return loss, np.concatenate(parts[::-1])


class _Training:
    def __init__(self, data: TrainingSet, design: Design, options: Options, decay: float, held_out: Block) -> None:
        classes, self._design = len(data.schema.classes), design
        self._random = np.random.default_rng(data.seed)
        self.network = Network(
            [design.width, *options["hidden"], 1 if classes == 2 else classes], self._random, len(design.features)
        )
        self.rate: float = options["learning_rate"]
        self.batch: int = options["batch_size"] or min(max(data.count // 16, 32), 512)
        self.decay = decay / data.total_weight * self.network.penalised
        self._mean_weight = data.total_weight / data.count
        self._moments, self._steps = np.zeros((2, len(self.network.values))), 0
        self._held_out, self._epochs = held_out, options["max_iter"]
        self._patience = math.ceil(_PATIENCE_STEPS * self.batch / max(data.count, self.batch * 3))

    def run(self, blocks: Blocks, watched: str) -> tuple[dict[str, list[float]], bool]:
        """Trains until the `watched` loss settles. Gives the losses of each epoch, and whether it did."""
        history: dict[str, list[float]] = {}
        lowest, best, waited, stalls = math.inf, self.network.values.copy(), 0, 0
        while stalls < _STALLS and len(history.get("loss", ())) < self._epochs:
            for name, loss in self.epoch(blocks).items():
                history.setdefault(name, []).append(loss)
            loss = history[watched][-1]
            waited = 0 if loss < lowest - _IMPROVEMENT * (lowest + 0.05) or math.isinf(lowest) else waited + 1
            if loss < lowest:
                lowest, best = loss, self.network.values.copy()
            if waited >= self._patience:
                waited, stalls, self.rate = 0, stalls + 1, self.rate / 3
        self.network.values[:] = np.round(best, _DIGITS)
        return history, stalls == _STALLS

    def epoch(self, blocks: Blocks) -> dict[str, float]:
        sums, passed = np.zeros(2), 0

        def learn(block: Block) -> None:
            nonlocal passed
            fitted, passed = block[max(len(self._held_out) - passed, 0) :], passed + len(block)
            fitted = fitted[self._random.permutation(len(fitted))]
            rows = vectors(self._design, fitted.axes)
            for start in range(0, len(fitted), self.batch):
                batch = slice(start, start + self.batch)
                loss, gradient = self.network.backward(rows[batch], fitted.labels[batch], fitted.weights[batch])
                self._adam(
                    gradient / (min(self.batch, len(fitted)) * self._mean_weight) + self.decay * self.network.values
                )
                sums[:] += loss, fitted.weights[batch].sum()

        blocks.each("One epoch: backpropagate each batch of rows, and update the weights", learn)
        losses = {"loss": float(sums[0] / sums[1] + self.decay @ self.network.values**2 / 2)}
        if held := self._held_out:
            loss, _ = self.network.backward(vectors(self._design, held.axes), held.labels, held.weights)
            losses["held_out_loss"] = float(loss / held.weights.sum())
        return losses

    def _adam(self, gradient: Vector) -> None:
        self._steps += 1
        mean, square = self._moments
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient * gradient - square)
        rate = self.rate * math.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
        self.network.values -= rate * mean / (np.sqrt(square) + 1e-8)


def fit_network(data: TrainingSet, options: Options) -> NetworkParams:
    sizes = [len(data.features), *options["hidden"], len(data.schema.classes)]
    data.check_terms(sum(below * above for below, above in pairwise(sizes)), "Use fewer units.")
    design = Design.learn(data)
    blocks, decay = Blocks(data, design, "sqlmine_backpropagate"), options["weight_decay"]
    sample = blocks.first(_MOST_HELD_OUT)
    holds_out = options["early_stopping"] and data.count >= _FEWEST_TO_HOLD_OUT
    if decay is None:
        chooses = data.can_tune and data.count < _FEWEST_TO_HOLD_OUT
        decay = _best_decay(data, design, options, blocks, sample) if chooses else _DECAYS[0]
    training = _Training(data, design, options, decay, sample[: data.count // 10 if holds_out else 0])
    history, settled = training.run(blocks, "held_out_loss" if holds_out else "loss")
    if not settled:
        data.warn_unconverged(options["max_iter"], "max_iter")
    data.work.note(
        "Forward: unit = max(0, bias + the sum of weight * the layer below).\n"
        "Backward: the output's error is p - y, and an active unit's is the sum of weight * the errors above it.\n"
        "A weight's gradient is its input * the error at its unit, and Adam steps against it.\n"
        f"There were {len(history['loss']):,} epochs, with a weight decay of {decay:g}. "
        "The weights with the lowest loss are kept."
    )
    network = training.network
    return {
        "design": design.to_json(),
        "layers": [{"weights": weights.tolist(), "biases": biases.tolist()} for weights, biases in network.layers],
        "importance": permutation_importance(sample, lambda axes: network.forward(vectors(design, axes))[1]),
        "history": history,
    }


def _best_decay(data: TrainingSet, design: Design, options: Options, blocks: Blocks, sample: Block) -> float:
    """Raises the decay for as long as that helps on a held-out quarter of the rows."""
    best, lowest = _DECAYS[0], math.inf
    for decay in _DECAYS:
        history, _ = _Training(data, design, options, decay, sample[: data.count // 4]).run(blocks, "loss")
        if history["held_out_loss"][-1] > lowest - _DECAY_GAIN:
            break
        best, lowest = decay, history["held_out_loss"][-1]
    return best
