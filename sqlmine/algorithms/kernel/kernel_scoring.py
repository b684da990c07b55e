"""Scores with a kernel machine: a join with its landmarks, and a weighted sum."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.linear.design import Design
from sqlmine.algorithms.linear.linear import outputs_of
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select
from sqlmine.scoring.explanation import CHOICE, RIVAL, Explanation, by_feature, of_class, rival_stages
from sqlmine.scoring.plan import Plan, Points, Search
from sqlmine.scoring.scores import from_margins, per_class, safe_exp

_LARGEST_BASE = 1e20
_MEASURE = q.internal("measure")


def landmark_columns(design: Design, outputs: int) -> list[str]:
    """The columns of the model's table: a landmark's place on each axis, and its weight in each margin."""
    counts = {"axis": len(design.features), "alpha": outputs}
    return [f"{prefix}_{at}" for prefix, count in counts.items() for at in range(1, count + 1)]


def _terms(fitted: FittedModel, design: Design, *, blank: bool = False) -> list[Expr]:
    """Each feature's part of the squared distance or of the inner product; if `blank`, with its value unknown."""
    terms = []
    for feature, axis in zip(design.features, design.space.axes, strict=True):
        here, there = q.double(0) if blank else q.col(axis, "queries"), q.col(axis, "landmarks")
        if fitted.params["kernel"] != "rbf":
            terms.append(q.mul(here, there) if feature.numeric else q.when(q.eq(here, there), q.double(1), q.double(0)))
        elif feature.numeric:
            terms.append(q.squared(q.sub(here, there)))
        else:
            terms.append(
                q.case([(q.eq(here, there), q.double(0)), (q.eq(here, q.integer(0)), q.double(1))], q.double(2))
            )
    return terms


def _kernel(fitted: FittedModel, measure: Expr) -> Expr:
    gamma = float(fitted.params["gamma"])
    if fitted.params["kernel"] == "rbf":
        return safe_exp(q.least(q.mul(q.double(-gamma), measure), q.integer(0)), -100)
    base = q.add(q.mul(q.double(gamma), measure), q.integer(1))
    capped = q.greatest(q.least(base, q.double(_LARGEST_BASE)), q.double(-_LARGEST_BASE))
    return q.call("POWER", capped, q.integer(fitted.params["degree"]))


def _summed(
    fitted: FittedModel, name: str, comment: str, keys: Sequence[str], parts: Sequence[Expr], sums: dict[str, Expr]
) -> Search:
    """`parts` are columns over each pair of a row and a landmark, and `sums` aggregate them."""
    design, alphas, table = Design.of(fitted), outputs_of(fitted.schema, "alpha"), fitted.rows
    assert table is not None
    names = zip(landmark_columns(design, len(alphas)), [*design.space.axes, *alphas], strict=True)
    stored = [q.named(q.col(column), name) for column, name in names]

    def query(points: Points) -> Fragment:
        return bind(
            "kernel/kernel_sums",
            landmarks=select(stored, table),
            points=points.rows,
            columns=[*(q.col(key, "queries") for key in keys), *parts],
            measure=q.add(*_terms(fitted, design)),
            likeness=_kernel(fitted, _MEASURE),
            fence=q.idiom("fence"),
            keys=list(map(q.col, keys)),
            sums=[q.named(value, name) for name, value in sums.items()],
        )

    return Search(name, comment, keys, list(sums), query)


def plan(fitted: FittedModel) -> Plan:
    design, alphas = Design.of(fitted), [q.col(name) for name in outputs_of(fitted.schema, "alpha")]
    sums = {
        name: q.add(q.double(intercept), q.sum(q.mul(alpha, q.internal("likeness"))))
        for name, alpha, intercept in zip(
            outputs_of(fitted.schema, "margin"), alphas, fitted.params["intercepts"], strict=True
        )
    }
    search = _summed(fitted, "margins", "The weighted likeness to the landmarks.", design.space.axes, alphas, sums)
    return from_margins(fitted.schema, [design.stage, search], list(map(q.col, sums)))


def explanation(fitted: FittedModel) -> Explanation:
    design = Design.of(fitted)
    alphas = per_class([q.col(name) for name in outputs_of(fitted.schema, "alpha")])
    parts = [q.named(q.sub(of_class(alphas), of_class(alphas, RIVAL)), "alpha")]
    sums = {}
    for feature, known, blank in zip(
        design.features, _terms(fitted, design), _terms(fitted, design, blank=True), strict=True
    ):
        change = q.col(f"change_{feature.alias}")
        parts.append(q.named(q.sub(blank, known), change.name))
        without = _kernel(fitted, q.add(_MEASURE, change))
        sums[f"effect_{feature.alias}"] = q.sum(q.mul(q.col("alpha"), q.sub(q.internal("likeness"), without)))
    keys = [*design.space.axes, CHOICE.name, RIVAL.name]
    search = _summed(fitted, "effects", "The margin, less what it would be without each feature.", keys, parts, sums)
    scores = per_class(list(map(q.col, outputs_of(fitted.schema, "margin"))))
    return by_feature(fitted.schema, [*rival_stages(scores), search], list(map(q.col, sums)))
