"""Renders a scoring plan as the body of a DuckDB macro over one row, `r`.

A tree reads the row directly rather than through a binding, since CASE is ten times slower inside a lambda.
"""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sqlglot import exp

from sqlmine.backends.binding import BOUND, bound_in_turn, field, layers_of, struct, with_carried
from sqlmine.features.fields import as_json
from sqlmine.features.reading import complaint, convert, finite, is_known, unchecked
from sqlmine.features.schema import Feature, Schema, Shape
from sqlmine.query import nodes as q
from sqlmine.query.dialects.duckdb import MacroDialect
from sqlmine.query.engine import Column
from sqlmine.query.expressions import spell
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
from sqlmine.scoring.plan import Search, Stage, Stages, for_one_row, names_in, needed, read_by
from sqlmine.sources.reader import TYPE_PATTERNS
from sqlmine.store.record import FROM_ZERO, SHIFTED, ModelRecord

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
_FEW_TESTS = 10
_FEW_MENTIONS = 100
_MANY_MENTIONS = 150


@dataclass(frozen=True)
class Bodies:
    features: Expr
    check: Expr
    calls: dict[str, Fragment]
    common: Fragment | None = None  # the stages that are too long to write into each call


def macro_bodies(record: ModelRecord, reader: str, common: str) -> Bodies:
    """The calls read and check the row through the macro `reader`, and share the macro `common`."""
    scoring, schema = record.scoring, record.scoring.schema
    nested = {feature.root for feature in schema.inputs if feature.path}
    wide = len(schema.inputs) > _WIDE or bool(nested)
    inputs = [_Input.of(feature, BOUND if wide else _ROW, scoring.classifier.bounded) for feature in schema.inputs]
    read, check = struct({item.feature.input_name: item.value for item in inputs}), _checked(inputs)
    if wide:
        # A struct's fields cannot be listed here, so it is read as JSON, once.
        row = {name: as_json(q.col(name), Kind.TEXT) if name in nested else q.col(name) for name in schema.roots}
        read, check = (bound_in_turn(_ROW, [row] if nested else [], result) for result in (read, check))
    if record.by_position:
        shifted = q.call("REGEXP_MATCHES", q.call("TYPEOF", _ROW), q.text(f"[( ]{FROM_ZERO} "))
        check = q.when(shifted, q.failure(q.text(f"sqlmine: {SHIFTED}"), "BOOLEAN"), check)
    packed = q.call(reader, _ROW)
    once = wide or bool(schema.composites)  # their readings are too long to repeat
    direct = inputs if scoring.plan.branching and not once else None
    labels = schema.typed_labels
    calls = {
        "predict": (scoring.stages, scoring.label),
        "proba": (scoring.stages, q.call("MAP", q.array(labels), q.array(scoring.probabilities))),
        "explain": (scoring.explanation.stages, scoring.explanation.reasons),
    }
    shared = None
    if length := _long_start(scoring.stages, direct):
        calls = {call: (needed(stages[length:], [result]), result) for call, (stages, result) in calls.items()}
        wanted = {
            name for stages, result in calls.values() for name in read_by(stages, [result]).keys() - names_in(stages)
        }
        shared = _body(scoring.stages[:length], struct({name: q.col(name) for name in sorted(wanted)}), packed, direct)
        packed, direct = q.call(common, _ROW), None
    bodies = {call: _body(*own, packed, None if call == "explain" else direct) for call, own in calls.items()}
    searches = any(item.spelling for item in inputs)
    if not (shared or once or direct or searches) and (label := _written_out(scoring.stages, scoring.label)):
        bodies["predict"] = _body([], label, packed, inputs)
    passed = q.call(reader, _ROW, q.TRUE)
    checked = {call: bind("backends/duckdb/checked", check=passed, result=body) for call, body in bodies.items()}
    return Bodies(read, check, {**checked, "truth": _truth(schema, labels)}, shared)


def _long_start(stages: Stages, direct: Sequence[_Input] | None) -> int:
    """How many stages there are up to the last long one. None are shared if one needs a query."""
    if any(isinstance(stage, Search) for stage in stages):
        return 0
    if direct:  # a tree is quicker in each call, unless the next stage walks it again
        return 2 * (sum(read_by(stages[1:2], [])[item.feature.input_name] for item in direct) > _FEW_TESTS)
    return max((at for at, stage in enumerate(stages, 1) if read_by([stage], []).total() > _MANY_MENTIONS), default=0)


def _truth(schema: Schema, labels: Sequence[Expr]) -> Expr:
    target, positive = _Input.of(schema.target, _ROW, bounded=False), schema.decision.positive
    actual = q.idiom("bytewise", q.when(_checked([target]), target.value))
    typed = q.cast(actual, schema.label_type)
    if schema.target.kind == Kind.INTEGER:  # a cast would round 2.5
        refused = q.when(q.not_null(actual), q.cast(target.error, schema.label_type))
        typed = q.when(q.eq(q.idiom("text", typed), actual), typed, refused)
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
    lossy: Expr
    error: Expr  # for a row that is `lossy`
    spelling: Expr | None  # a short form of `value`, which is right for a row that is `settled`
    settled: Expr

    @classmethod
    def of(cls, feature: Feature, row: Expr, bounded: bool) -> _Input:
        raw = field(row, feature.root)
        if feature.path:
            whole = unchecked(feature, raw, Column(feature.root, Kind.JSON, "JSON"), bounded=bounded)
            value = q.idiom("bytewise", whole.value) if feature.is_category else whole.value
            return cls(feature, value, value, whole.lossy or q.FALSE, q.idiom("fail", whole.complaint), None, q.TRUE)
        conversions = {kind: found for kind in TYPE_PATTERNS if (found := convert(feature, raw, kind))}
        # A list's cast would fail before the check could name the column.
        otherwise = None if feature.shape == Shape.SCALAR else q.cast(q.NULL, feature.value_type)
        value = _by_type(raw, {kind: found.value for kind, found in conversions.items()}, otherwise)
        losses = {kind: found.lossy or q.FALSE for kind, found in conversions.items()}
        lossy = _by_type(raw, losses | {Kind.FLOAT: losses.get(Kind.FLOAT, is_known(raw, Kind.FLOAT))}, q.not_null(raw))
        clean = q.idiom("bytewise", value) if feature.is_category else value
        if feature.numeric and not feature.part:
            clean = finite(value, bounded=bounded)
        spelling: Expr | None = None
        settled: Expr = q.TRUE
        if any(found.spelling for found in conversions.values()):
            spellings = {kind: found.spelling or found.value for kind, found in conversions.items()}
            spelling = q.idiom("bytewise", _by_type(raw, spellings))
            settled = _by_type(raw, {kind: found.settled or q.TRUE for kind, found in conversions.items()})
        message = complaint(feature, raw)
        if feature.shape == Shape.VECTOR:
            message = _by_type(raw, {Kind.VECTOR: complaint(feature, raw, Kind.VECTOR)}, message)
        return cls(feature, value, clean, lossy, q.idiom("fail", message), spelling, settled)


def _by_type(raw: Expr, choices: Mapping[Kind, Expr], otherwise: Expr | None = None) -> Expr:
    """The choice for the column's kind. DuckDB folds this away when it plans the query."""
    alike: dict[str, list[Kind]] = defaultdict(list)
    for kind, choice in choices.items():
        alike[spell(choice, DIALECT)].append(kind)
    patterns = {"|".join(TYPE_PATTERNS[kind] for kind in kinds): choices[kinds[0]] for kinds in alike.values()}
    arms = [(q.call("REGEXP_FULL_MATCH", q.call("TYPEOF", raw), q.text(text)), then) for text, then in patterns.items()]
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
    return q.case([(item.lossy, q.cast(item.error, "BOOLEAN")) for item in inputs], q.TRUE)


def _body(stages: Stages, result: Expr, packed: Expr, direct: Sequence[_Input] | None) -> Fragment:
    """`packed` is the struct of the inputs. With `direct`, the first stage reads the row instead."""
    stages = needed(stages, [result])
    if any(isinstance(stage, Search) for stage in stages):
        row = bind("backends/duckdb/one_row", inputs=q.internal(packed.name))
        return bind("query/brackets", query=for_one_row(stages, row, result))
    layers, result = layers_of([stage for stage in stages if isinstance(stage, Stage)], result)
    if direct is None:
        return bound_in_turn(packed, with_carried(layers, result), result)
    # A search for a level is too long to repeat at each mention, so the rows that need one take the slow way.
    plain = [q.any_of(item.settled, q.is_null(item.spelling)) for item in direct if item.spelling]
    direct = [replace(item, value=item.spelling or item.value) for item in direct]
    if not layers:
        fast = _inlined(result, direct)
        return q.when(q.all_of(*plain), fast, bound_in_turn(packed, [], result)) if plain else fast
    first, *later = with_carried(layers, result)
    fast = struct({name: _inlined(value, direct) for name, value in first.items()})
    start = q.when(q.all_of(*plain), fast, bound_in_turn(packed, [], struct(first))) if plain else fast
    return bound_in_turn(start, later, result)


def _inlined(node: Expr, inputs: Sequence[_Input]) -> Expr:
    """`node` reading the row itself. BETWEEN rejects NaN and the infinities with one mention of the row."""
    by_name = {item.feature.input_name: item for item in inputs}
    largest = sys.float_info.max
    double = cache(q.double)

    def change(part: Expr) -> Expr | None:
        if isinstance(part, exp.Column):
            return q.bracketed(by_name[part.name].value) if part.name in by_name else part
        if not (isinstance(part, exp.LTE | exp.GT) and isinstance(part.this, exp.Column) and part.this.name in by_name):
            return None
        cut = q.constant_value(part.expression)
        if cut is None or cut == largest:
            return None
        low, high = (-largest, cut) if isinstance(part, exp.LTE) else (math.nextafter(cut, math.inf), largest)
        return exp.Between(this=by_name[part.this.name].unchecked, low=double(low), high=double(high))

    return q.rewrite(node, change)
