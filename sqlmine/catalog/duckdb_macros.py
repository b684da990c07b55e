"""Renders a scoring plan as the body of a DuckDB macro over one row, `r`.

A tree reads the row directly rather than through a binding, since CASE is ten times slower inside a lambda.
"""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlmine.catalog.binding import BOUND, bound_in_turn, field, layers_of, struct, with_carried
from sqlmine.classifiers.scoring import Scoring
from sqlmine.engines import Kind
from sqlmine.engines.dialects.duckdb import MacroDialect
from sqlmine.engines.duckdb_sources import TYPE_PATTERNS
from sqlmine.features.reading import convert, failure, finite
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.plan import Search, Stage, Stages, for_one_row, needed
from sqlmine.query.templates import Fragment, bind, render

# Each call's own name for its macro. "truth" reads a row's actual label for the report macros, which sort after it.
CALLS = {
    "predict": "sqlmine_predict",
    "proba": "sqlmine_proba",
    "explain": "sqlmine_explain",
    "truth": "sqlmine_c_truth",
}

DIALECT = MacroDialect()
_ROW = exp.Identifier(this="r")
# Each mention of `r` binds all its columns, so a model this wide mentions it once.
_WIDE = 60
_FEW_MENTIONS = 100


def macro_bodies(scoring: Scoring, inputs_macro: str) -> tuple[Fragment, dict[str, Fragment]]:
    """The body of `inputs_macro`, which reads and checks the features, and that of each of the `CALLS`."""
    schema = scoring.learnt.schema
    wide = len(schema.features) > _WIDE
    inputs = [_Input.of(feature, BOUND if wide else _ROW, scoring.classifier.bounded) for feature in schema.features]
    read = q.when(_checked(inputs), struct({item.feature.input_name: item.value for item in inputs}))
    packed = q.call(inputs_macro, _ROW)
    direct = inputs if scoring.plan.branching and not wide else None
    label = None if wide or direct else _written_out(scoring.stages, scoring.label)
    labels = schema.typed_labels
    bodies = {
        "predict": _body(scoring.stages, scoring.label, packed, direct)
        if label is None
        else _body([], label, packed, inputs),
        "proba": _body(scoring.stages, q.call("MAP", q.array(labels), q.array(scoring.probabilities)), packed, direct),
        "explain": _body(scoring.explanation.stages, scoring.explanation.reasons, packed, None),
        "truth": _truth(schema, labels),
    }
    return bound_in_turn(_ROW, [], read) if wide else read, bodies


def _truth(schema: Schema, labels: Sequence[Expr]) -> Expr:
    target, positive = _Input.of(schema.target, _ROW, bounded=False), schema.decision.positive
    actual = q.idiom("bytewise", q.when(_checked([target]), target.value))
    typed = q.cast(actual, schema.label_type)
    if schema.target.kind == Kind.INTEGER:  # a cast would round 2.5
        typed = q.when(
            q.eq(q.idiom("text", typed), actual),
            typed,
            q.when(q.not_null(actual), q.cast(target.problem[1], schema.label_type)),
        )
    return struct(
        {
            "actual": actual,
            "label": typed,
            "classes": q.array(list(map(q.text, schema.classes))),
            "labels": q.array(labels),
            "positive": q.cast(q.NULL, "VARCHAR") if positive is None else q.text(schema.classes[positive]),
        }
    )


@dataclass(frozen=True)
class _Input:
    """A feature read from a column whose type is known only when the macro is called."""

    feature: Feature
    unchecked: Expr  # may be NaN or infinite
    value: Expr
    problem: tuple[Expr, Expr]  # a condition and its error

    @classmethod
    def of(cls, feature: Feature, row: Expr, bounded: bool) -> _Input:
        raw = field(row, feature.column)
        conversions = {kind: found for kind in TYPE_PATTERNS if (found := convert(feature, raw, kind))}
        value = _by_type(raw, {kind: found.value for kind, found in conversions.items()})
        lossy = _by_type(raw, {kind: found.lossy or q.FALSE for kind, found in conversions.items()}, q.not_null(raw))
        clean = (
            value if feature.part else finite(value, bounded=bounded) if feature.numeric else q.idiom("bytewise", value)
        )
        return cls(feature, value, clean, (lossy, failure(feature, raw)))


def _by_type(raw: Expr, choices: Mapping[Kind, Expr], otherwise: Expr | None = None) -> Expr:
    """The choice for the column's kind. DuckDB folds this away when it plans the query."""
    alike: dict[str, list[Kind]] = defaultdict(list)
    for kind, choice in choices.items():
        alike[render(choice, DIALECT)].append(kind)
    arms = [
        (
            q.call(
                "REGEXP_FULL_MATCH",
                q.call("TYPEOF", raw),
                q.text("|".join(map(TYPE_PATTERNS.__getitem__, kinds))),
            ),
            choices[kinds[0]],
        )
        for kinds in alike.values()
    ]
    return q.case(arms[:-1], arms[-1][1]) if otherwise is None else q.case(arms, otherwise)


def _written_out(stages: Stages, result: Expr) -> Expr | None:
    """`result` over the inputs alone, if that repeats little. It then runs faster than through bindings."""
    for stage in reversed(needed(stages, [result])):
        if isinstance(stage, Search):
            return None
        sizes = {name: len(list(q.references(value))) for name, value in stage.values.items()}
        if sum(sizes.get(name, 1) for name in q.references(result)) > _FEW_MENTIONS:
            return None
        result = q.substitute(result, stage.values)
    return result


def _checked(inputs: Sequence[_Input]) -> Expr:
    """TRUE, or the error for the first column that cannot be read."""
    return q.case([(lossy, q.is_null(error)) for lossy, error in (item.problem for item in inputs)], q.TRUE)


def _body(stages: Stages, result: Expr, packed: Expr, direct: Sequence[_Input] | None) -> Fragment:
    """`packed` is the struct of the inputs. With `direct`, the first stage reads the row instead."""
    stages = needed(stages, [result])
    if any(isinstance(stage, Search) for stage in stages):
        return bind(
            "work/brackets", query=for_one_row(stages, bind("duckdb/one_row", inputs=q.own(packed.name)), result)
        )
    layers, result = layers_of([stage for stage in stages if isinstance(stage, Stage)], result)
    if direct is None:
        later = with_carried(layers, result)
    elif not layers:
        return q.when(_checked(direct), _inlined(result, direct))
    else:
        values = {item.feature.input_name: item.value for item in direct}
        layers[0] = values | {name: _inlined(value, direct) for name, value in layers[0].items()}
        first, *later = with_carried(layers, result)
        packed = q.when(_checked(direct), struct(first))
    return bound_in_turn(packed, later, result)


def _inlined(node: Expr, inputs: Sequence[_Input]) -> Expr:
    """`node` reading the row itself. BETWEEN rejects NaN and the infinities with one mention of the row."""
    by_name = {item.feature.input_name: item for item in inputs}
    largest = sys.float_info.max

    def change(part: Expr) -> Expr | None:
        if isinstance(part, exp.Column):
            return q.bracketed(by_name[part.name].value) if part.name in by_name else part
        if (
            not isinstance(part, exp.LTE | exp.GT)
            or not isinstance(part.this, exp.Column)
            or part.this.name not in by_name
        ):
            return None
        cut = q.constant_value(part.expression)
        if cut is None or cut == largest:
            return None
        low, high = (-largest, cut) if isinstance(part, exp.LTE) else (math.nextafter(cut, math.inf), largest)
        return exp.Between(this=by_name[part.this.name].unchecked, low=q.double(low), high=q.double(high))

    return q.rewrite(node, change)
