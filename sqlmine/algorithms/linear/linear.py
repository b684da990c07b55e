"""Linear models: margin = intercept + the sum of weight * input. The loss and its derivatives are SQL aggregates."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NotRequired, TypedDict

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.linear.calibration import PlattParams, platt
from sqlmine.algorithms.linear.composites import Composite, CompositeParams
from sqlmine.algorithms.linear.design import Design, DesignParams, short
from sqlmine.algorithms.linear.joint import JointObjective
from sqlmine.algorithms.linear.newton import minimise
from sqlmine.algorithms.linear.objective import HINGE, SOFTMAX, Objective
from sqlmine.features.schema import Feature, Schema, Shape
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Bound
from sqlmine.reports.tables import aligned
from sqlmine.scoring.explanation import Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Plan, Stage
from sqlmine.scoring.scores import from_margins, per_class
from sqlmine.scoring.terms import coding_stages

# Without all the rows' Hessian the last digits are dear, and the hinge's corners make them dearer.
# With a sample's Hessian and two classes, the last step, which is not checked, gains nearly two more.
_TOLERANCE, _LOOSE_TOLERANCE, _LOOSEST_TOLERANCE = 1e-11, 1e-9, 1e-7
# With words or vectors, a pass is dear and what follows these digits no longer changes a prediction.
_JOINT_TOLERANCE = 1e-5
COMPOSITES = (Shape.WORDS, Shape.SET, Shape.VECTOR)
# A model of more weights or categories is too large to read, and scores faster with codes and lists.
_READABLE_WEIGHTS, _READABLE_LEVELS = 100, 10


class LinearParams(TypedDict):
    design: DesignParams
    weights: list[list[float]]  # for each output, a weight per coordinate
    intercepts: list[float]
    history: dict[str, list[float]]
    composites: NotRequired[list[CompositeParams]]
    platt: NotRequired[PlattParams]


def outputs_of(schema: Schema, prefix: str) -> list[str]:
    """Two classes share one output, which speaks for the second."""
    names = schema.per_class(prefix)
    return names[1:] if len(names) == 2 else names


def fit_linear(data: TrainingSet, loss: Bound, c: float, max_iter: int, *, scale: bool = True) -> LinearParams:
    """Minimises c * the sum of the rows' losses + half the squared weights. Intercepts are free."""
    data.check_terms(len(data.features) * len(data.schema.classes))
    design = Design.learn(data)
    origins, units = design.units
    # Training always standardises. Without `scale`, the penalty is on the weights per unit.
    penalties = (np.ones(design.width) if scale else units**-2) / c
    joint = JointObjective(data, design, loss, penalties, c, scale=scale) if data.schema.unsummarised else None
    objective = joint or Objective(data, design, loss, penalties)
    whole, start = objective.one_in == 1 and objective.has_hessian, np.zeros(objective.shape)
    stops_sooner = loss is HINGE or (loss is not SOFTMAX and objective.has_hessian)
    tolerance = _TOLERANCE if whole else _LOOSEST_TOLERANCE if stops_sooner else _LOOSE_TOLERANCE
    if joint:
        tolerance = min(_JOINT_TOLERANCE, _LOOSE_TOLERANCE * data.count)
    elif not whole:  # the more rows, the dearer a pass
        tolerance = max(tolerance, _TOLERANCE * min(data.count, 1_000_000 if stops_sooner else 100_000))
    exact = whole and loss is not SOFTMAX
    fit = partial(minimise, data, objective, objective.solver_at, start, max_iter, tolerance, exact)
    found, history = fit()
    method = "L-BFGS" if joint else "Newton's method"
    data.work.note(f"Python adds the penalty and steps downhill, by {method}. It took {len(history)} steps.")
    if loss is HINGE:
        factor, shifts = platt(*objective.margin_counts(found, lambda: fit()[0]), len(data.schema.classes))
        data.work.note(f"A is {factor:.4g}. The model's weights take in A and B, so its margins are log-odds.")
        found = found * factor
        found[0] += shifts
    weights = found[1 : design.width + 1]
    composites, intercepts = joint.learnt(found) if joint else ([], found[0])
    # Rounded in the columns' own units, in which scoring shows them.
    weights = np.vectorize(short, otypes=[float])(weights.round(9) / units[:, None])
    if _has_plain_units(design) or not scale:
        intercepts = (intercepts - origins @ weights).round(9) + origins @ weights * scale
    params: LinearParams = {
        "design": (design if scale else design.unscaled()).to_json(),
        "weights": (weights.T * (units if scale else 1)).tolist(),
        "intercepts": intercepts.tolist(),
        "history": {"loss": history},
    }
    if loss is HINGE:
        params["platt"] = {"slope": factor, "offsets": shifts.tolist()}
    return params | {"composites": composites} if composites else params


def _has_plain_units(design: Design) -> bool:
    """Whether weights per unit keep their digits, which a mean far from 0 would cancel."""
    origins, units = design.units
    return bool((abs(origins) < 1e4 * units).all() and (units < 1e12).all())


def _by_category(feature: Feature, weights: list[float]) -> Expr:
    """An unseen category counts as missing, or as 0 if training saw no missing one."""
    arms = zip(map(q.text, feature.levels), map(q.double, weights), strict=False)
    return q.case(arms, q.double(weights[-1] if feature.has_missing else 0), on=feature.input)


@dataclass(frozen=True)
class LinearModel:
    schema: Schema
    design: Design
    weights: Vector  # a row per coordinate and a column per output
    intercepts: Vector
    composites: list[Composite]

    @classmethod
    def of(cls, schema: Schema, params: LinearParams) -> LinearModel:
        design = Design(schema.features, **params["design"])
        weights, intercepts = np.array(params["weights"], float).T, np.array(params["intercepts"], float)
        composites = list(map(Composite, schema.unsummarised, params.get("composites", [])))
        return cls(schema, design, weights, intercepts, composites)

    def added_by(self, composite: Composite) -> list[str]:
        return outputs_of(self.schema, f"adds_{self.composites.index(composite) + 1}")

    def _composite_stages(self) -> list[Stage]:
        vocabularies = {
            one.feature: one.params["terms"] for one in self.composites if one.feature.shape != Shape.VECTOR
        }
        norms = {name: norm for one in self.composites for name, norm in one.norm.items()}
        scores = {name: one.score(at) for one in self.composites for at, name in enumerate(self.added_by(one))}
        return [
            *coding_stages(vocabularies),
            Stage("norms", "The length of each text's vector of TF * IDF.", norms),
            Stage("added", "What each text, set or vector adds to the margin.", scores),
        ]

    def plan(self) -> Plan:
        levels = max((len(feature.levels) for feature in self.schema.features), default=0)
        plain = self.weights.size <= _READABLE_WEIGHTS and levels <= _READABLE_LEVELS and _has_plain_units(self.design)
        sums = map(self._per_unit if plain else self.design.linear, self.weights.T, self.intercepts)
        if self.composites:
            sums = map(q.add, sums, *(map(q.col, self.added_by(one)) for one in self.composites))
        margins = dict(zip(outputs_of(self.schema, "margin"), sums, strict=True))
        stage = Stage("margins", "The intercept, plus each feature times its weight.", margins)
        return from_margins(
            self.schema, [self.design.stage, *self._composite_stages(), stage], list(map(q.col, margins))
        )

    def _per_unit(self, weights: Vector, intercept: float) -> Expr:
        """The margin over the columns as they are. Cutting the last digits undoes the noise of the conversion."""
        design, (origins, units) = self.design, self.design.units
        terms = [
            q.mul(q.number(short(own[0], 14)), q.coalesce(feature.clamped_input, q.number(mean)))
            if feature.numeric
            else _by_category(feature, own.tolist())
            for feature, mean, block in zip(design.features, design.means, design.blocks, strict=True)
            for own in [weights[block] / units[block]]
        ]
        return q.add(q.double(round(intercept - float(origins @ (weights / units)), 10)), *terms)

    def explanation(self) -> Explanation:
        terms = [
            against_rival(per_class([self.design.term(at, column, centred=True) for column in self.weights.T]))
            for at in range(len(self.design.features))
        ]
        added = [against_rival(per_class(list(map(q.col, self.added_by(one))))) for one in self.composites]
        named = {one.feature: one.deciding_terms for one in self.composites}
        average = against_rival(per_class(list(map(q.double, self.intercepts + self.design.centre @ self.weights))))
        scores = per_class(list(map(q.col, outputs_of(self.schema, "margin"))))
        return by_feature(self.schema, rival_stages(scores), [*terms, *added], ("(average row)", average), named)

    def importance(self) -> list[float]:
        """For each feature, the standard deviation of what it adds."""
        design, weights = self.design, self.weights
        return [
            math.sqrt(
                design.variances[block] @ (weights[block] ** 2).sum(axis=1)
                if feature.numeric
                else design.centre[block] @ ((weights[block] - design.centre[block] @ weights[block]) ** 2).sum(axis=1)
            )
            for feature, block in zip(design.features, design.blocks, strict=True)
        ] + [one.params["spread"] for one in self.composites]

    def lines(self, most: int | None) -> list[str]:
        rows = [["", *map(text.shown, self.schema.classes[-len(self.intercepts) :])]]
        rows += [
            [text.shown(name), *(f"{weight:+.4f}" for weight in own)]
            for name, own in zip(["intercept", *self.design.names()], [self.intercepts, *self.weights], strict=True)
        ]
        strongest = [line for one in self.composites for line in one.lines(self.schema.classes, full=most is None)]
        unit = "standard deviation" if self.design.scales else "unit"
        return [f"Weights on the log-odds. A number's is per {unit}.", *text.cut(aligned(rows), most), *strongest]
