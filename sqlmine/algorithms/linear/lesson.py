"""The lesson of a linear model, and of logistic regression."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.base import Pictures
from sqlmine.algorithms.lessons.subject import Row, RowChoice
from sqlmine.algorithms.linear import pictures
from sqlmine.algorithms.linear.arithmetic import Term, largest, weighted_sum
from sqlmine.algorithms.linear.linear import LinearModel
from sqlmine.algorithms.linear.vector_lesson import VectorLesson
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.reports.numerals import added, written
from sqlmine.reports.parts import Answer, Card, Equation, LeftOut, Part, Table, Verbatim
from sqlmine.reports.picture import Picture, can_plot

GRADIENT = "The loss and its gradient"
_MOST_CLASSES, _MOST_WEIGHTS = 4, 24


class LinearLesson(VectorLesson):
    @cached_property
    def linear(self) -> LinearModel:
        return LinearModel.of(self.schema, self.fitted.params)

    @property
    def platt(self) -> tuple[float, Vector]:
        """The slope and the offsets that the stored weights have taken in."""
        found = self.fitted.params.get("platt", {"slope": 1.0, "offsets": [0.0] * len(self.outputs)})
        return found["slope"], np.array(found["offsets"])

    def decision_values(self, margins: Vector) -> Vector:
        return (margins - self.platt[1]) / self.platt[0]

    def objective(self, idea: str, formulas: str) -> Card:
        c = f"Here C = {self.subject.options['C']:g}. " if "C" in self.subject.options else ""
        penalty = (
            f"The second part is a penalty that keeps the weights small. {c}A larger C fits the rows more closely."
        )
        formulas += "\nminimise  C × (sum of the rows' losses) + ½ × (sum of the squared weights)"
        return Card("What is minimised", [idea, Verbatim(formulas, "formula"), penalty])

    def first_round(self, start: str, loss: Equation, errors: tuple[float, float]) -> Iterator[Part]:
        """At weights of 0, `errors` are those of a row that has the output's class, and of one that has not."""
        if not (step := self.step(GRADIENT)):
            return
        label, (own, other) = self.outputs[0], errors
        parts: list[Part] = [
            f"All the weights start at 0, so {start}",
            loss,
            f"A row's error is the derivative of its loss. For {label} it is now {written(own)} in a row of that "
            f"class, and {written(other)} in any other. A weight's gradient is the sum over the rows of error × input.",
        ]
        if (result := step.result) is not None and result.column_names[0] == "weight of":
            rows = [[name, *map(written, found)] for name, *found in map(dict.values, result.to_pylist())]
            parts += self._one_gradient(result[1][1].as_py(), errors) if len(rows) > 1 else []
            heads = ["weight of", *(f"gradient for {one}" for one in self.outputs)]
            count = step.rows and step.rows // len(self.outputs)
            parts.append(Table(heads[: _MOST_CLASSES + 1], rows, answers=range(1, len(heads)), count=count, most=14))
            parts += [LeftOut("the gradients for the other classes")] * (len(self.outputs) > _MOST_CLASSES)
        parts += self.sql("Each row's margin", "The SQL for each row's loss and error")
        parts += self.sql(GRADIENT, "The SQL for the gradient", opened=True)
        hessian = self.sql("The second derivatives", "The SQL for the second derivatives")
        method = (
            "Newton's method finds how far from the second derivatives H: new weights = weights − H⁻¹ × gradient."
            if hessian
            else "L-BFGS finds how far from the way that the gradient changed in earlier rounds."
        )
        parts.append(f"The weights then move against the gradient, with the penalty's added to it. {method}")
        yield Card("The first round", [*parts, *hessian])

    def _one_gradient(self, found: float, errors: tuple[float, float]) -> Iterator[Part]:
        label = self.schema.classes[-len(self.outputs)]
        sides = [
            [dict(self.active(r["axes"])).get(0, 0) for r in self.few_rows if (r["label"] == label) == is_own]
            for is_own in (True, False)
        ]
        # Not so where rows have weights, or have changed.
        if self.few_rows and math.isclose(np.dot(errors, list(map(sum, sides))), found, abs_tol=1e-6):
            sums = [f"{written(e)} × ({added(list(map(written, own)))})" for e, own in zip(errors, sides, strict=True)]
            yield Equation(f"gradient({self.design.names()[0]})", added(sums), written(found))

    def newton_rounds(self, start: float | None) -> Card:
        measure = "Each round improves the weights. The loss here is what is minimised, divided by C and by the rows."
        settled = "a further step promised next to nothing. The loss has one lowest point, and the weights are near it."
        return self.rounds(measure, settled, start)

    def weights(self) -> Iterator[Part]:
        slope, model = self.platt[0], self.linear
        names = ["intercept", *self.design.names()]
        found = np.vstack([self.decision_values(model.intercepts), model.weights / slope])
        rows = [
            [name, *(written(w, 1 if self.design.scales else 1e3) for w in own)]
            for name, own in zip(names, found, strict=True)
        ]
        yield "The model is its weights. A positive weight speaks for the class, and a negative one against it."
        heads, caption = ["weight of", *(f"for {label}" for label in self.outputs[:_MOST_CLASSES])], ""
        if len(rows) > _MOST_WEIGHTS:
            order = np.argsort(-abs(found[1:]).max(axis=1), kind="stable")
            rows, caption = [rows[0], *(rows[at + 1] for at in order)], "The largest weights first"
        yield Table(heads, rows, most=_MOST_WEIGHTS, caption=caption)
        if len(self.outputs) > _MOST_CLASSES:
            yield LeftOut(f"the weights for the other {len(self.outputs) - _MOST_CLASSES} classes")
        yield from self.drawn("weights")

    def sums(self, row: Row, axes: Vector, totals: Vector, noun: str) -> Iterator[Part]:
        model, names, slope = self.linear, self.design.names(), self.platt[0]
        columns = [list(map(q.col, model.added_by(one))) for one in model.composites]
        composites = list(zip(model.composites, self.computed(row, *columns), strict=True)) if columns else []

        def worked(output: int, name: str) -> Iterator[Part]:
            terms = [Term(names[at], value, model.weights[at, output] / slope) for at, value in self.active(axes)]
            whole = [Term(f"the inputs of {one.feature.name}", own[output] / slope, None) for one, own in composites]
            intercept = Term("intercept", 1, self.decision_values(model.intercepts)[output])
            return weighted_sum(name, [*largest(terms), *whole, intercept], totals[output], ("weight", "input"))

        yield "Each input is multiplied by its weight, and the products are added to the intercept."
        yield from self.by_output(totals, noun, worked)

    def on_sigmoid(self, row: Row) -> Picture:
        (margin,), (share,) = self.computed(row, self.margins, self.subject.scoring.probabilities[1:])
        return pictures.sigmoid(self.schema, self.rows, self.platt, (margin, share))

    def row_on_sigmoid(self, row: Row) -> Iterator[Part]:
        if len(self.outputs) == 1 and can_plot():
            yield Answer("Where does the row lie on the sigmoid?", [[self.on_sigmoid(row)]], lines=6)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        found = super().pictures(row, features)
        if "weights" in self.fitted.params and (
            self.design.width or any(c.params["terms"] for c in self.linear.composites)
        ):
            found["weights"] = lambda: pictures.weights(self.linear, self.outputs, self.platt[0])
        if len(self.outputs) == 1:
            found["sigmoid"] = lambda: self.on_sigmoid(self.subject.row(row))
        return found


class LogisticLesson(LinearLesson):
    def learning(self) -> Iterator[Part]:
        classes = len(self.schema.classes)
        yield self.encoding()
        formulas = (
            f"log-odds = intercept + sum of weight × input\nP({self.outputs[0]}) = 1 / (1 + exp(−log-odds))"
            if classes == 2
            else "score of a class = its intercept + sum of its weight × input\n"
            "P(class) = exp(its score) / sum of exp(score) over the classes"
        )
        idea = "A row's loss is small if the model gives its actual class a high probability."
        yield self.objective(idea, f"{formulas}\nloss of a row = −ln P(its actual class)")
        loss = Equation("loss of each row", f"−ln(1/{classes})", written(math.log(classes)))
        start = f"each of the {text.counted(classes, 'class', 'classes')} is equally likely."
        yield from self.first_round(start, loss, (1 / classes - 1, 1 / classes))
        yield self.newton_rounds(math.log(classes) if self.step(GRADIENT) else None)

    def model(self) -> Iterator[Part]:
        yield from self.weights()
        yield from self.drawn("regions")

    def prediction(self, row: Row) -> Iterator[Part]:
        axes, margins, shares = self.computed(row, self.design.axes, self.margins, self.subject.scoring.probabilities)
        yield from self.inputs(row, axes)
        yield from self.sums(row, axes, margins, "log-odds" if len(margins) == 1 else "score")
        yield from self.probabilities(margins, shares)
        yield from self.row_on_sigmoid(row)
