"""Scores with a kernel machine: a join with its landmarks, and a weighted sum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NotRequired, TypedDict

from sqlmine.algorithms import text
from sqlmine.algorithms.linear.calibration import PlattParams
from sqlmine.algorithms.linear.design import Design, DesignParams
from sqlmine.algorithms.linear.linear import outputs_of
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula, select
from sqlmine.scoring.explanation import CHOICE, RIVAL, Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Plan, Points, Search
from sqlmine.scoring.scores import from_margins, per_class

# Its tenth power is still a number.
_LARGEST_BASE = 1e20
_KERNEL = q.internal("kernel")


class KernelParams(TypedDict):
    design: DesignParams
    kernel: str
    gamma: float
    degree: int
    landmarks: int
    intercepts: list[float]
    importance: list[float]
    history: dict[str, list[float]]
    platt: NotRequired[PlattParams]


def landmark_columns(design: Design, outputs: int) -> list[str]:
    """The columns of the model's table: a landmark's place on each axis, and its weight in each margin."""
    counts = {"axis": len(design.features), "alpha": outputs}
    return [f"{prefix}_{at}" for prefix, count in counts.items() for at in range(1, count + 1)]


@dataclass(frozen=True)
class KernelModel:
    schema: Schema
    params: KernelParams
    landmarks: Expr | None

    @cached_property
    def _design(self) -> Design:
        return Design(self.schema.features, **self.params["design"])

    @property
    def _measure(self) -> Expr:
        return q.internal("squared_distance" if self.params["kernel"] == "rbf" else "dot_product")

    def _terms(self, *, blank: bool = False) -> list[Expr]:
        """Each feature's part of the measure; if `blank`, with its value unknown."""
        terms, (zero, one, two) = [], map(q.double, range(3))
        for feature, axis in zip(self.schema.features, self._design.axes, strict=True):
            here, there = zero if blank else q.col(axis.name, "queries"), q.col(axis.name, "landmarks")
            if self.params["kernel"] != "rbf":
                terms.append(q.mul(here, there) if feature.numeric else q.when(q.eq(here, there), one, zero))
            elif feature.numeric:
                terms.append(q.squared(q.sub(here, there)))
            else:  # two categories differ in two one-hot coordinates, and an unseen one in one
                terms.append(q.case([(q.eq(here, there), zero), (q.eq(here, q.integer(0)), one)], two))
        return terms

    def _kernel(self, measure: Expr) -> Expr:
        gamma = self.params["gamma"]
        if self.params["kernel"] == "rbf":
            return formula("kernel/rbf", gamma=q.number(gamma), squared_distance=measure)
        cap = float(f"{min(_LARGEST_BASE / gamma, 1e300):.0e}")
        capped, degree = q.greatest(q.least(measure, q.double(cap)), q.double(-cap)), q.integer(self.params["degree"])
        return formula("kernel/polynomial", gamma=q.number(gamma), dot_product=capped, degree=degree)

    @property
    def _stored(self) -> Fragment:
        """The landmarks, with a column for each axis and each alpha."""
        alphas = outputs_of(self.schema, "alpha")
        assert self.landmarks is not None
        names = [*(axis.name for axis in self._design.axes), *alphas]
        columns = map(q.col, landmark_columns(self._design, len(alphas)))
        return select(list(map(q.named, columns, names)), self.landmarks)

    def kernels(self, axes: Sequence[float]) -> Fragment:
        """Each landmark, with its `measure` and `kernel` against the row that has these axes."""
        point = list(map(q.named, map(q.double, axes), (axis.name for axis in self._design.axes)))
        slots = {"measure": q.add(*self._terms()), "kernel": self._kernel(q.internal("measure"))}
        return bind("kernel/kernels", landmarks=self._stored, point=point, **slots)

    def _summed(self, name: str, comment: str, parts: Sequence[Expr], sums: dict[str, Expr], *more: Expr) -> Search:
        """`parts` are columns over each pair of a row and a landmark, and `sums` aggregate them. `more` are keys."""
        keys = [key.name for key in (*self._design.axes, *more)]

        def query(points: Points) -> Fragment:
            return bind(
                "kernel/kernel_sums",
                landmarks=self._stored,
                points=points.rows,
                columns=[
                    *(q.col(k, "queries") for k in keys),
                    *parts,
                    q.named(q.add(*self._terms()), self._measure.name),
                ],
                kernel=self._kernel(self._measure),
                fence=q.idiom("fence"),
                keys=list(map(q.col, keys)),
                sums=[q.named(value, name) for name, value in sums.items()],
            )

        return Search(name, comment, keys, list(sums), query)

    def plan(self) -> Plan:
        alphas, names = list(map(q.col, outputs_of(self.schema, "alpha"))), outputs_of(self.schema, "margin")
        sums = {
            name: q.add(q.double(intercept), q.sum(q.mul(alpha, _KERNEL)))
            for name, alpha, intercept in zip(names, alphas, self.params["intercepts"], strict=True)
        }
        search = self._summed("margins", "Each row against each landmark.", alphas, sums)
        return from_margins(self.schema, [self._design.stage, search], list(map(q.col, sums)))

    def explanation(self) -> Explanation:
        alphas, scores = (per_class(list(map(q.col, outputs_of(self.schema, name)))) for name in ("alpha", "margin"))
        parts, sums = [q.named(against_rival(alphas), "alpha")], {}
        for feature, known, blank in zip(self.schema.features, self._terms(), self._terms(blank=True), strict=True):
            change = q.col(f"change_{feature.alias}")
            parts.append(q.named(q.sub(blank, known), change.name))
            without = self._kernel(q.add(self._measure, change))
            sums[f"effect_{feature.alias}"] = q.sum(q.mul(q.col("alpha"), q.sub(_KERNEL, without)))
        search = self._summed("effects", "What the margin loses without each feature.", parts, sums, CHOICE, RIVAL)
        return by_feature(self.schema, [*rival_stages(scores), search], list(map(q.col, sums)))

    def importance(self) -> list[float]:
        return self.params["importance"]

    def lines(self) -> list[str]:
        params, landmarks = self.params, text.counted(self.params["landmarks"], "landmark")
        kernel = "exp(-gamma * distance^2)" if params["kernel"] == "rbf" else f"(gamma * x.z + 1)^{params['degree']}"
        return [
            f"Kernel: {params['kernel']}, {kernel} with gamma = {params['gamma']:.4g}.",
            f"Each margin is a weighted sum over {landmarks}. They are training rows.",
        ]
