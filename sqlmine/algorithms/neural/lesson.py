"""The lesson of a neural network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.base import Pictures
from sqlmine.algorithms.lessons.subject import Row, RowChoice
from sqlmine.algorithms.linear.arithmetic import MOST_TERMS, Term, largest, together, weighted_sum
from sqlmine.algorithms.linear.vector_lesson import VectorLesson
from sqlmine.algorithms.neural.neural_net import layers_of, units_of
from sqlmine.algorithms.neural.pictures import network, unit_name
from sqlmine.query.functions import Vector
from sqlmine.reports.numerals import added, written
from sqlmine.reports.parts import Card, Equation, Folded, Part, Table, Verbatim
from sqlmine.reports.picture import short

_MOST_WORKED = 4
_MOST_LISTED = 128

# A layer's values for one row: the place of each among the weights, its name and the value.
Values = list[tuple[int, str, float]]


class NetworkLesson(VectorLesson):
    iteration = "epoch"

    def learning(self) -> Iterator[Part]:
        layers, one = layers_of(self.fitted), len(self.outputs) == 1
        hidden = " and then ".join(text.counted(len(biases), "hidden unit") for _, biases in layers[:-1])
        count = sum(weights.size + biases.size for weights, biases in layers)
        output = f"one output, the log-odds for {self.outputs[0]}" if one else "an output for each class, its score"
        yield self.encoding()
        formulas = (
            "unit = max(0, bias + sum of weight × the layer below)\n"
            "output = bias + sum of weight × the last hidden layer\n"
            f"probability = {'sigmoid of the output' if one else 'softmax of the outputs'}\n"
            "loss of a row = −ln P(its actual class)\n"
            "minimise  sum of the rows' losses + ½ × decay × (sum of the squared weights)"
        )
        shape = f"The {text.counted(self.design.width, 'input')} feed {hidden}, which feed {output}."
        parts: list[Part] = [f"{shape} That makes {count:,} weights and biases.", Verbatim(formulas, "formula")]
        yield Card("What is minimised", [*parts, "The second part is a penalty that keeps the weights small."])
        parts = [
            "The weights start at random. An epoch takes the shuffled rows a batch at a time, and for each batch:",
            "1. Forward: each row's units and probabilities are computed, as in the prediction below.",
            "2. The error at an output is its probability, less 1 if the row has that class.",
            "3. Backward: the error at a unit is the sum of weight × the errors above it, or 0 if the unit was 0.",
            "4. A weight's gradient is the sum over the rows of its input × the error at its unit.",
            "5. Each weight takes a small step against its gradient. Adam sizes the step by the recent gradients.",
            "SQL shuffles the rows and hands them over, and NumPy does this arithmetic.",
            *self.sql("One epoch", "The SQL that hands over the rows", opened=True),
        ]
        if (step := self.step("One epoch")) and "decay" in step.note:
            parts.append(Verbatim(step.note.splitlines()[-1], "note"))
        yield Card("One epoch of backpropagation", parts)
        holds_out = "held_out_loss" in self.fitted.params["history"]
        measure = "The loss here is what is minimised, per row."
        measure += " Some rows are held out of training, to tell when the network starts to learn noise." * holds_out
        settled = (
            f"the {'held-out ' * holds_out}loss had stopped falling, even with smaller steps. "
            "The weights of the best epoch are kept."
        )
        yield self.rounds(measure, settled)

    def model(self) -> Iterator[Part]:
        yield "The model is its weights and biases."
        yield from self.drawn("network", "regions")

    def prediction(self, row: Row) -> Iterator[Part]:
        *hidden, (weights, biases) = layers = layers_of(self.fitted)
        units = [units_of(depth, len(own)) for depth, (_, own) in enumerate(hidden, 1)]
        groups = (self.design.axes, self.margins, self.subject.scoring.probabilities, *units)
        axes, margins, shares, *activations = self.computed(row, *groups)
        yield from self.inputs(row, axes)
        names = self.design.names()
        below = [(at, names[at], value) for at, value in self.active(axes)]
        for depth, found in enumerate(activations, 1):
            above = [(at, unit_name(depth, at, len(hidden)), value) for at, value in enumerate(found)]
            effects = found * abs(layers[depth][0]).sum(axis=1)
            most = _MOST_WORKED + (len(found) == _MOST_WORKED + 1)
            chosen = sorted(np.argsort(-effects, kind="stable")[:most].tolist())
            title = f"Hidden layer {depth}" if len(hidden) > 1 else "The hidden layer"
            yield Card(title, list(_layer(below, above, *layers[depth - 1], chosen)))
            below = above

        def worked(output: int, name: str) -> Iterator[Part]:
            terms = [Term(unit, value, weights[at, output]) for at, unit, value in below]
            others = [term for at, term in enumerate(terms) if at not in chosen]
            terms = [*(terms[at] for at in chosen), *[together(others)] * bool(others), Term("bias", 1, biases[output])]
            return weighted_sum(name, terms, margins[output], ("weight", "activation"))

        yield "An output multiplies each unit's activation by a weight, and adds the products to its bias."
        yield from self.by_output(margins, "log-odds" if len(margins) == 1 else "score", worked)
        yield from self.probabilities(margins, shares)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        own: Pictures = {"network": lambda: network(layers_of(self.fitted), self.design.names(), self.outputs)}
        return super().pictures(row, features) | own


def _layer(below: Values, above: Values, weights: Vector, biases: Vector, chosen: list[int]) -> Iterator[Part]:
    """The `chosen` units are worked out, and the others listed."""
    terms = [[Term(name, value, weights[at, unit]) for at, name, value in below] for unit in range(len(above))]
    sums = [bias + sum(term.product for term in own) for bias, own in zip(biases, terms, strict=True)]
    yield "A unit adds weight × input to its bias. Its activation is that sum, or 0 if the sum is negative."
    rows = [["bias", *(written(biases[unit]) for unit in chosen)]]
    rows += [[short(name, 28), *(written(weights[at, unit], value) for unit in chosen)] for at, name, value in below]
    if len(chosen) < len(above):
        yield f"These are the {len(chosen)} of the {len(above)} units that pass on most for this row."
    heads = ["", *(above[unit][1] for unit in chosen)]
    yield Table(heads, rows, caption="The weights", most=2 * MOST_TERMS + 1)
    for unit in chosen:
        working = added([written(biases[unit]), *(term.working for term in largest(terms[unit]))])
        yield Equation(above[unit][1], f"max(0, {working}) = max(0, {written(sums[unit])})", written(above[unit][2]))
    if len(below) > MOST_TERMS:
        yield "In each sum the largest products are written out, and the last number stands for all the others."
    if others := [[name, written(sums[at]), written(value)] for at, name, value in above if at not in chosen]:
        listed = Table(["", "sum", "activation"], others, most=_MOST_LISTED)
        yield Folded(f"The other {len(others)} units", [listed])
