"""Calling a model from Spark SQL: as a function with named arguments, or written out in the query."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from sqlmine.algorithms.scoring import Scoring
from sqlmine.backends import calls
from sqlmine.backends.binding import bound_in_turn, layers_of, struct, with_carried
from sqlmine.errors import SqlmineError
from sqlmine.features.reading import unchecked
from sqlmine.features.schema import Shape
from sqlmine.query import nodes as q
from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, render
from sqlmine.scoring.plan import Search, Stage, needed
from sqlmine.sources.tables import tokens_of


def function_for(name: str) -> exp.Table | None:
    """Spark's names ignore case, and take no other characters."""
    return q.table(f"sqlmine_predict_{name}") if re.fullmatch("[a-z0-9_]+", name) else None


def named_function(name: exp.Table, scoring: Scoring) -> Fragment | None:
    """None for k-NN, kernel machines and large ensembles, whose join Spark cannot run inside a function."""
    schema = scoring.fitted.schema
    if any(isinstance(stage, Search) for stage in scoring.stages):
        return None
    source, arguments = calls.as_arguments(schema, Kind.TEXT)
    stages = [stage for stage in needed(scoring.stages, [scoring.label]) if isinstance(stage, Stage)]
    layers, result = layers_of(stages, scoring.label)
    inputs = scoring.inputs_from(source)
    body = q.substitute(result, inputs)
    if layers:
        body = bound_in_turn(struct(inputs), with_carried(layers, result), result)
    return bind(
        "backends/spark/function", name=name, arguments=arguments, returns=q.type_named(schema.label_type), body=body
    )


def with_plain_quotes(text: str) -> str:
    """Spark reads 'it''s' as one string and sqlglot as two, so the doubled quote becomes an escaped one."""
    if "''" not in text or "sqlmine_" not in text.lower():
        return text
    for first, second in reversed(list(pairwise(tokens_of(text, "spark") or []))):
        if first.token_type == second.token_type == TokenType.STRING and text[first.end : second.start + 1] == "''":
            text = f"{text[: first.end]}\\{text[first.end + 1 :]}"
    return text


def with_scored_relations(statement: calls.Statement, scoring_of: Callable[[str], Scoring]) -> str:
    """Each table that a call reads becomes a subquery with a column for the call."""
    if not statement.calls:
        return statement.text
    dialect = dialect_named("spark")
    by_relation: dict[int, list[calls.Call]] = defaultdict(list)
    for call in statement.calls:
        if statement.defines_view and "@" not in call.model:
            raise SqlmineError(f"A view on Spark cannot follow the active version. Name one, as in '{call.model}@1'.")
        by_relation[id(statement.relation_of(call))].append(call)
    # Equal calls share a column, so that Spark sees them as equal in GROUP BY.
    plans = []
    for group in sorted(by_relation.values(), key=lambda group: -statement.relation_of(group[0]).depth):
        shared: dict[tuple[str, str, str | None], calls.Call] = {}
        relation, source = statement.relation_of(group[0]), statement.source_of(group[0])
        columns = [
            (statement.column_of(call), shared.setdefault((call.function, call.model, call.key), call))
            for call in group
        ]
        plans.append((relation, source, list(shared.values()), columns))
    for relation, source, distinct, columns in plans:
        rows, added = exp.Var(this=relation.sql("spark")), []
        for call in distinct:
            query, names = _scored(scoring_of(call.model), call, source, rows)
            rows = exp.Var(this=f"({render(query, dialect)}) AS {call.alias}")
            source = Source(rows, source.title, (*source.columns, *(Column(name, Kind.OTHER, "") for name in names)))
            added += names
        for column, call in columns:
            column.set("this", exp.Identifier(this=call.column))
            if _complaint_column(call) in added:
                _raise_at(column, _complaint_column(call))
        _hide_from_stars(relation, added)
        relation.replace(exp.Table(this=rows))
    return statement.tree.sql("spark", copy=False)


def _scored(scoring: Scoring, call: calls.Call, source: Source, rows: exp.Expr) -> tuple[Fragment, list[str]]:
    """The rows with the call's result and, if some may not be readable, the reason why; and the new columns."""
    schema = scoring.fitted.schema
    result = scoring.label
    if call.function == "explain":
        result = scoring.explanation.reasons
    elif call.key is not None:
        result = scoring.probabilities[calls.class_named(schema, call.key)]
    elif call.function == "proba":
        result = q.call("MAP_FROM_ARRAYS", q.array(schema.typed_labels), q.array(scoring.probabilities))
    stages = scoring.explanation.stages if call.function == "explain" else None
    kept = [column.name for column in source.columns]
    inputs, complaints = _inputs(scoring, source)
    results = {call.column: result}
    if complaints:
        inputs["complaint"], results[_complaint_column(call)] = q.case(complaints), q.col("complaint")
    return scoring.query(rows, inputs, kept, results, stages=stages), list(results)


def _inputs(scoring: Scoring, source: Source) -> tuple[dict[str, Expr], list[tuple[Expr, Expr]]]:
    """The features, read without failing; and each condition under which one is wrong, with its message."""
    inputs, complaints = {}, []
    for feature in scoring.fitted.schema.inputs:
        column = source.column(feature.root)
        found = unchecked(feature, q.col(column.name), column, bounded=scoring.classifier.bounded)
        inputs[feature.input_name] = q.idiom("bytewise", found.value) if feature.is_category else found.value
        if found.lossy is not None:
            complaints.append((found.lossy, found.complaint))
            if feature.shape == Shape.VECTOR:  # a search would find no neighbour, and lose the row with its complaint
                inputs[feature.input_name] = q.when(found.lossy, q.NULL, found.value)
    return inputs, complaints


def _complaint_column(call: calls.Call) -> str:
    return f"{call.column}_complaint"


def _raise_at(column: exp.Column, complaint_column: str) -> None:
    """Every row is scored, but one that cannot be read fails only where the call stood. So a CASE can skip it."""
    message = column.copy()
    message.set("this", exp.Identifier(this=complaint_column))
    checked = q.when(q.is_null(message), column.copy(), q.call("RAISE_ERROR", message.copy()))
    selected = isinstance(column.parent, exp.Select) and column.arg_key == "expressions"
    column.replace(exp.alias_(checked, column.name) if selected else checked)


def _hide_from_stars(relation: exp.Expr, added: list[str]) -> None:
    query, alias = relation.parent_select, relation.alias_or_name
    for item in query.expressions if query else ():
        star = item.this if isinstance(item, exp.Column) and item.table.lower() == alias.lower() else item
        if isinstance(star, exp.Star):
            star.set("except_", [*(star.args.get("except_") or []), *map(exp.column, added)])
