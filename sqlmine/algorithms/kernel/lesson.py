"""The lesson of a support vector machine, linear or with a kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.kernel import pictures
from sqlmine.algorithms.kernel.kernel_scoring import KernelModel
from sqlmine.algorithms.kernel.kernel_training import SAMPLE_ROWS
from sqlmine.algorithms.lessons import maps
from sqlmine.algorithms.lessons.base import Pictures
from sqlmine.algorithms.lessons.subject import Row, RowChoice
from sqlmine.algorithms.linear.arithmetic import MOST_TERMS, Term, largest, weighted_sum
from sqlmine.algorithms.linear.lesson import GRADIENT, LinearLesson
from sqlmine.algorithms.linear.linear import outputs_of
from sqlmine.algorithms.linear.vector_lesson import MOST_ROWS
from sqlmine.query.functions import Vector
from sqlmine.query.templates import render
from sqlmine.reports.numerals import added, bracketed, written
from sqlmine.reports.parts import Answer, Card, Equation, Part, Sql, Table, Verbatim
from sqlmine.reports.picture import Picture

# A row that is on the margin but for rounding is no support vector.
_LEAST_SLACK = 1e-5


class MachineLesson(LinearLesson):
    @cached_property
    def kernel(self) -> KernelModel | None:
        params = self.fitted.params
        return KernelModel(self.schema, params, self.fitted.rows) if "landmarks" in params else None

    @property
    def has_platt(self) -> bool:
        """Version 0.1 did not keep the slope and the offsets apart from the weights."""
        return "platt" in self.fitted.params

    @cached_property
    def support(self) -> pictures.Support | None:
        """None unless the rows at hand are those of training."""
        if self.is_cut_short or not (self.has_platt and self.rows) or self.subject.usable_rows() != self.subject.rows:
            return None
        values = self.decision_values(np.array([row["margins"] for row in self.rows]))
        classes = self.schema.classes[-len(self.outputs) :]
        sides = np.array([[1 if row["label"] == label else -1 for label in classes] for row in self.rows])
        slacks = np.maximum(1 - sides * values, 0)
        # At the minimum the two sides pull on the intercept equally. Changed rows would not.
        is_uneven = (abs((sides * slacks).sum(axis=0)) > 0.02 * slacks.sum(axis=0) + 1e-3).any()
        if is_uneven and len(self.rows) == self.subject.rows and not self.subject.is_weighted:
            return None
        return pictures.Support(self.rows, values, sides, slacks > _LEAST_SLACK)

    def learning(self) -> Iterator[Part]:
        machines = len(self.outputs)
        yield self.encoding()
        if self.kernel:
            yield self._kernel_card(self.kernel)
        sides = (
            f"A row's side y is +1 for {self.outputs[0]} and −1 for {text.shown(self.schema.classes[0])}."
            if machines == 1
            else f"There are {machines} machines, one for each class against the rest. For each, a row's side y is +1 "
            "if it has the class, and −1 if not."
        )
        total = "bias + sum of alpha × kernel(row, landmark)" if self.kernel else "intercept + sum of weight × input"
        yield self.objective(
            f"{sides} The boundary is where the decision value is 0, and the margin reaches from −1 to +1. "
            "A row costs nothing if it lies beyond the margin on its own side. Smaller weights make a wider margin.",
            f"decision value = {total}\nslack = max(0, 1 − y × decision value)\nloss of a row = slack²",
        )
        loss = Equation("loss of each row", " + ".join(["max(0, 1 − 0)²"] * machines) * (machines < 4), str(machines))
        if not self.kernel:
            yield from self.first_round("every decision value is 0.", loss, (-2, 2))
        elif summing := self.sql("Sum the hinge loss", "The SQL that hands over the rows", opened=True):
            said = (
                "A round is one pass over the rows. NumPy takes each row's kernel with each landmark, and adds up the "
                "loss, its gradient and its second derivatives H. Newton's method then gives the next weights: "
                "weights − H⁻¹ × gradient."
            )
            yield Card("One round", [said, *summing])
        from_zero = self.has_platt and self.subject.rows <= SAMPLE_ROWS if self.kernel else self.step(GRADIENT)
        if self.kernel and self.has_platt and not from_zero:
            yield "On a table this large, the rounds start from a machine that was trained on a sample."
        yield self.newton_rounds(machines if from_zero else None)
        if self.support:
            yield Card("The support vectors", list(self._support_vectors(self.support)))
        elif self.has_platt:
            yield f"The support vectors are not shown. {pictures.UNKNOWN}"
        yield Card("From decision values to probabilities", list(self._platt()))

    def _kernel_card(self, model: KernelModel) -> Card:
        gamma, count = f"{model.params['gamma']:.6g}", model.params["landmarks"]
        formula = f"exp(−{gamma} × squared distance)"
        formula = (
            formula if model.params["kernel"] == "rbf" else f"({gamma} × dot product + 1)^{model.params['degree']}"
        )
        which = "Every training row is" if count == self.subject.rows else f"{count:,} distinct training rows are each"
        parts: list[Part] = [
            "A kernel says how alike the inputs of two rows are. With it, the boundary can bend.",
            Verbatim(f"kernel(row, landmark) = {formula}", "formula"),
            f"{which} a landmark, which the model keeps. Training finds a weight, alpha, for each landmark.",
            "The kernel is a dot product in a larger space, where the boundary is flat. "
            "The weights that are penalised below are those of that space, and the alphas follow from them.",
        ]
        return Card("The kernel", [*parts, *self.sql("Take a sample", "The SQL that draws the rows")])

    def _support_vectors(self, support: pictures.Support) -> Iterator[Part]:
        yield (
            "The rows with some slack are the support vectors: they lie inside the margin or on the wrong side. "
            "Only they pull on the boundary. As the slack is squared, they lie inside the margin's edge and not on it."
        )
        if self.few_rows and len(self.outputs) == 1:
            rows = [
                [row["name"], row["label"], f"{y:+d}".replace("-", "−"), written(value), written(max(0, 1 - y * value))]
                for row, (value,), (y,) in zip(support.rows, support.values, support.sides, strict=True)
            ]
            heads = ["row", self.schema.target.column, "y", "decision value", "slack"]
            yield Table(heads, rows, np.flatnonzero(support.inside).tolist(), answers=(4,))
        counts = [
            f"{count:,} for {label}" for count, label in zip(support.inside.sum(axis=0), self.outputs, strict=True)
        ]
        found = text.listed(counts, 12)[1:-1] if len(counts) > 1 else f"{support.inside.sum():,}"
        among = "the" if len(support.rows) == self.subject.rows else "a sample of"
        said = f"Support vectors among {among} {len(support.rows):,} rows: {found}."
        yield Answer("How many support vectors are there?", [said, *self.drawn("support_vectors")])

    def _platt(self) -> Iterator[Part]:
        result = "log-odds" if len(self.outputs) == 1 else "score"
        rows = "each row's decision value as if it had been left out" if self.kernel else "the rows' decision values"
        yield (
            "A decision value is no probability. Platt scaling is a small logistic regression of the class on "
            f"{rows}. It finds a slope A and an offset B{' for each class' * (len(self.outputs) > 1)}."
        )
        if not self.has_platt:
            yield "This model's weights have taken in A and B, which it did not keep. So its margin cannot be shown."
            return
        slope, offsets = self.platt
        lines = [
            f"{result} for {label} = {added([f'{written(slope)} × decision value', written(offset)])}"
            for label, offset in zip(self.outputs, offsets, strict=True)
        ]
        yield Verbatim("\n".join(lines), "formula")
        yield "The stored weights have A and B multiplied in. This page takes them out again, to show both steps."
        yield from self.sql("Count the rows by their margins", "The SQL that Platt scaling reads")

    def model(self) -> Iterator[Part]:
        if self.kernel:
            yield f"The model is its {text.counted(self.kernel.params['landmarks'], 'landmark')} and their alphas."
        else:
            yield from self.weights()
        count = len(self.subject.plain_features)
        # Several machines, each in a slice, confuse more than they show.
        is_clear = count == 2 or (count > 2 and len(self.outputs) == 1)
        is_drawable = is_clear and all(feature.numeric for feature in maps.two_features(self.subject, None))
        yield from self.drawn("margin" if self.has_platt and is_drawable else "regions")

    def prediction(self, row: Row) -> Iterator[Part]:
        axes, margins, shares = self.computed(row, self.design.axes, self.margins, self.subject.scoring.probabilities)
        values, result = self.decision_values(margins), "log-odds" if len(margins) == 1 else "score"
        noun = "decision value" if self.has_platt else result
        yield from self.inputs(row, axes)
        yield from (
            self._kernel_sums(self.kernel, axes, values, noun) if self.kernel else self.sums(row, axes, values, noun)
        )
        if self.has_platt:
            slope, offsets = self.platt
            yield f"Platt scaling gives the {result}: A × decision value + B."
            for label, value, offset, margin in zip(self.outputs[:24], values, offsets, margins, strict=False):
                working = added([Term("", value, slope).working, written(offset)])
                yield Equation(f"{result} for {label}", working, written(margin))
        yield from self.probabilities(margins, shares)
        yield from self.row_on_sigmoid(row)

    def _kernel_sums(self, model: KernelModel, axes: Vector, totals: Vector, noun: str) -> Iterator[Part]:
        query, columns = model.kernels(axes.tolist()), [axis.name for axis in self.design.axes]
        found = self.subject.fetch(query).sort_by([(column, "ascending") for column in columns]).to_pylist()
        places = np.array([[one[column] for column in columns] for one in found])
        names = [f"landmark {at}" for at in range(1, len(found) + 1)]
        for row in reversed(self.rows if self.subject.named_rows else []):
            for at in np.flatnonzero(np.isclose(places, row["axes"]).all(axis=1)):
                names[at] = row["name"] if not row["name"].isdigit() else f"row {row['name']}"
        alphas = np.array([[one[name] for name in outputs_of(self.schema, "alpha")] for one in found]) / self.platt[0]
        kernels = np.array([one["kernel"] for one in found])
        is_other = ~np.isclose(places, axes).all(axis=1)  # a row against itself would show little
        first = int(np.argmax(abs(alphas).max(axis=1) * abs(kernels) * is_other))
        inputs = self.design.names()
        own = [f"{inputs[at]}: {written(value)}" for at, value in self.active(places[first])]
        yield (
            f"The row is compared with each landmark. Take {names[first]}, with the inputs "
            f"{text.listed(own, MOST_TERMS)}."
        )
        yield from self._one_kernel(model, axes, places[first], found[first]["measure"], kernels[first])
        yield Sql(render(query, self.subject.engine.dialect), "The SQL that does so for every landmark", opened=False)
        yield "Each kernel is multiplied by its landmark's alpha, and the products are added to the bias."
        biases = self.decision_values(np.array(model.params["intercepts"]))

        def worked(output: int, name: str) -> Iterator[Part]:
            terms = sorted(map(Term, names, kernels, alphas[:, output]), key=lambda term: -abs(term.product))
            terms = [*largest(terms, MOST_ROWS if self.few_rows else 8), Term("bias", 1, biases[output])]
            # A large table's landmarks are not on the page, so an exercise must give their kernels.
            return weighted_sum(name, terms, totals[output], ("alpha", "kernel"), given=not self.few_rows)

        yield from self.by_output(totals, noun, worked)

    def _one_kernel(
        self, model: KernelModel, row: Vector, other: Vector, measure: float, kernel: float
    ) -> Iterator[Part]:
        here, there = dict(self.active(row)), dict(self.active(other))
        pairs = [(written(here.get(at, 0)), written(there.get(at, 0))) for at in sorted(here | there)]
        gamma, is_short = f"{model.params['gamma']:.6g}", len(pairs) <= MOST_TERMS
        if model.params["kernel"] == "rbf":
            working = " + ".join(f"({a} − {bracketed(b)})²" for a, b in pairs)
            yield Equation("squared distance", working * is_short, written(measure))
            yield Equation("kernel", f"exp(−{gamma} × {written(measure)})", written(kernel))
        else:
            yield Equation(
                "dot product", added([f"{a} × {bracketed(b)}" for a, b in pairs]) * is_short, written(measure)
            )
            working = f"({gamma} × {bracketed(written(measure, kernel))} + 1)^{model.params['degree']}"
            yield Equation("kernel", working, written(kernel))

    def _margin(self, names: Sequence[str] | None) -> Picture:
        numbers = [feature.name for feature in self.subject.plain_features if feature.numeric]
        features = maps.two_features(self.subject, names)
        if names is None and not all(feature.numeric for feature in features):
            features = maps.two_features(self.subject, numbers[:2])
        return pictures.margin(self.subject, features, self.margins, self.decision_values, self.support)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        found = super().pictures(row, features)
        if self.has_platt and sum(feature.numeric for feature in self.subject.plain_features) > 1:
            found["margin"] = lambda: self._margin(features)
        if self.has_platt and self.subject.source is not None and not self.schema.composites:
            found["support_vectors"] = lambda: pictures.support_vectors(self.subject, self.support)
        return found
