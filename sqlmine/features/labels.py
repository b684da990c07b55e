"""Finds the classes of a target, and each row's weight."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

from sqlmine.errors import SqlmineError
from sqlmine.features.decision import Decision, checked_costs, checked_threshold
from sqlmine.features.reading import level_of, read
from sqlmine.features.schema import Feature, label_value
from sqlmine.features.training_set import LABEL, WEIGHT, LabelTotals
from sqlmine.limits import MAX_CLASSES
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind
from sqlmine.query.workspace import Record, Workspace

ClassWeight = Mapping[object, float] | str | None

_LABEL_KINDS = (Kind.TEXT, Kind.INTEGER, Kind.FLOAT, Kind.BOOLEAN, Kind.DATE)
# A numeric target with no more values than this is never taken for a measurement.
_FEW_CLASSES = 20


@dataclass(frozen=True)
class Labels:
    target: Feature
    label_type: str
    label: Expr  # over the source's columns
    weight: Expr | None
    class_weights: list[float]
    class_rows: list[int]
    totals: LabelTotals
    notices: list[str]
    source_rows: int
    usable: Expr | None  # the rows to learn from, if not all
    unexpected: list[Expr]  # conditions on `label` and `weight` that none of those meets
    scale: float
    factors: list[float]  # by class. A row weighs its own weight, times its factor, times the scale.


def read_labels(
    work: Workspace, source: Source, column: Column, sample_weight: Column | None, class_weight: ClassWeight
) -> Labels:
    if column.kind not in _LABEL_KINDS:
        raise SqlmineError(f'The target "{column.name}" is {column.type}, which cannot hold class labels.')
    if sample_weight and not (sample_weight.kind.is_number or sample_weight.kind == Kind.BOOLEAN):
        raise SqlmineError(f'The weights in "{sample_weight.name}" must be numbers, not {sample_weight.type}.')
    target = Feature(column.name, column.kind, numeric=False, alias="label")
    label = read(target, column)
    weight = read(Feature(sample_weight.name, sample_weight.kind, True), sample_weight) if sample_weight else None
    groups = count_labels(work, source, label, weight)
    unlabelled = sum(group["n"] for group in groups if group["label"] is None)
    labelled = [group for group in groups if group["label"] is not None]
    _check_labels(source, column, labelled)
    if sample_weight and (bad := sum(group["n"] - group["valid"] for group in labelled)):
        raise SqlmineError(f'"{sample_weight.name}" has {bad:,} weights that are missing or negative.')

    labelled.sort(key=lambda group: label_value(group["label"], column.kind))
    target = replace(target, levels=tuple(group["label"] for group in labelled))
    totals = [float(group["weight" if sample_weight else "n"]) for group in labelled]
    counts = [group["used" if sample_weight else "n"] for group in labelled]
    by_label = {label: [n, total] for label, n, total in zip(target.levels, counts, totals, strict=True)}
    scale = _scale(by_label)
    unscaled = class_factors(target, totals, class_weight)
    factors = [scale * factor for factor in unscaled]
    kept = [at for at, total in enumerate(totals) if total * factors[at] > 0]
    if len(kept) < 2:
        raise SqlmineError(f'Fewer than two classes of "{column.name}" have any weight.')

    parts = [] if weight is None else [weight]
    if len(set(factors)) > 1:
        parts.append(q.case(zip(map(q.text, target.levels), map(q.double, factors), strict=True), on=label))
    elif factors[0] != 1:
        parts.append(q.double(factors[0]))
    count = sum(counts[at] for at in kept)
    weightless = sum(group["n"] for group in labelled) - count
    left_out = {f'whose "{column.name}" is missing': unlabelled, "of weight zero": weightless}
    target = replace(target, levels=tuple(target.levels[at] for at in kept))
    usable = [q.not_null(label if column.kind == Kind.FLOAT else q.col(column.name))] if unlabelled else []
    unexpected = [] if unlabelled else [q.is_null(LABEL)]
    unexpected.append(q.raw_sql(lambda dialect: f"label NOT IN ({dialect.constants(target.levels)})"))
    if weightless:
        usable.append(q.gt(q.mul(*parts), q.integer(0)))
    elif sample_weight:
        unexpected += [q.is_null(WEIGHT), q.le(WEIGHT, q.integer(0))]
    return Labels(
        target,
        "VARCHAR" if column.kind == Kind.TEXT and column.type != "UUID" else column.type,
        label,
        q.mul(*parts) if parts else None,
        [totals[at] * factors[at] for at in kept],
        [counts[at] for at in kept],
        by_label,
        [f"Left out {n:,} row{'s' * (n > 1)} {why}." for why, n in left_out.items() if n],
        unlabelled + weightless + count,
        q.all_of(*usable) if usable else None,
        unexpected,
        scale,
        [unscaled[at] for at in kept],
    )


def count_labels(work: Workspace, source: Source, label: Expr, weight: Expr | None) -> list[Record]:
    columns, sums = [q.named(label, LABEL)], [q.named(q.COUNT, q.internal("n"))]
    if weight is not None:
        given, zero = WEIGHT, q.integer(0)
        columns.append(q.named(weight, given))
        sums += [
            q.named(q.sum(given), given),
            q.named(q.call("COUNT", q.when(q.ge(given, zero), given)), q.internal("valid")),
            q.named(q.call("COUNT", q.when(q.gt(given, zero), given)), q.internal("used")),
        ]
    most = q.integer(MAX_CLASSES + 2)
    query = bind("features/labels", columns=columns, source=source.relation, sums=sums, most=most)
    return work.fetch("Count the rows of each class", query, deciding="label n weight valid used")


def _check_labels(source: Source, column: Column, groups: list[Record]) -> None:
    rows = sum(group["n"] for group in groups)
    if not groups:
        raise SqlmineError(f'{source.title} has no rows with a value in "{column.name}".')
    if len(groups) == 1:
        problem = f'The target "{column.name}" has only one class ({groups[0]["label"]}), so there is nothing to learn.'
        causes = (notice for notice in source.notices if f'"{column.name}" as missing' in notice)
        raise SqlmineError(" ".join([problem, *causes]))
    if column.kind.is_number:
        fractional = any(not float(group["label"]).is_integer() for group in groups)
        mostly_distinct = 2 * len(groups) > rows
        many = len(groups) > _FEW_CLASSES
        if (fractional and (many or (mostly_distinct and len(groups) > 2))) or (many and mostly_distinct):
            raise SqlmineError(
                f'The target "{column.name}" looks continuous, and sqlmine predicts classes. '
                "Group its values with CASE, or cast it to text if each value is a class."
            )
    if len(groups) > MAX_CLASSES:
        raise SqlmineError(f'The target "{column.name}" has more classes than the limit of {MAX_CLASSES}.')


def _scale(by_label: LabelTotals) -> float:
    """Sizes and tests treat a weight as a number of rows, so weights that sum to 1 must not mean one row."""
    rows, total = map(sum, zip(*by_label.values(), strict=True))
    return max(1.0, rows / total) if total else 1.0


def weight_factors(target: Feature, by_label: LabelTotals, class_weight: ClassWeight) -> list[float]:
    """For each of the target's levels, what its rows' own weights are multiplied by."""
    totals = [by_label[label][1] for label in target.levels]
    return [_scale(by_label) * factor for factor in class_factors(target, totals, class_weight)]


def class_factors(target: Feature, totals: list[float], class_weight: ClassWeight) -> list[float]:
    if class_weight is None:
        return [1.0] * len(totals)
    if class_weight == "balanced":
        share = sum(totals) / max(1, sum(total > 0 for total in totals))
        return [share / total if total else 0.0 for total in totals]
    if not isinstance(class_weight, Mapping):
        raise SqlmineError(f'class_weight must be "balanced" or a mapping of labels to weights, not {class_weight!r}.')
    factors = dict.fromkeys(target.levels, 1.0)
    for label, factor in class_weight.items():
        if not isinstance(factor, Real) or not math.isfinite(factor) or factor < 0:
            raise SqlmineError(f"class_weight for {label!r} must be a number of at least 0, not {factor!r}.")
        factors[level_of(target, label, "class_weight")] = float(factor)
    return list(factors.values())


def decision_for(target: Feature, positive: object, threshold: object, costs: object) -> Decision:
    classes = range(len(target.levels))

    def place(label: object, what: str) -> int:
        return target.levels.index(level_of(target, label, what))

    if len(classes) != 2 and (positive is not None or threshold is not None):
        raise SqlmineError(
            f'positive and threshold need two classes, and "{target.column}" has {len(classes)}. Use costs.'
        )
    if threshold is not None and costs is not None:
        raise SqlmineError("Give a threshold or costs, not both: the costs imply a threshold.")
    matrix = None
    if costs is not None:
        given = {(place(a, "costs"), place(p, "costs")): cost for (a, p), cost in checked_costs(costs).items()}
        matrix = [[given.get((a, p), float(a != p)) for p in classes] for a in classes]
    return Decision(
        (1 if len(classes) == 2 else None) if positive is None else place(positive, "positive"),
        None if threshold is None else checked_threshold(threshold),
        matrix,
    )
