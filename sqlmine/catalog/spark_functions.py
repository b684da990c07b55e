"""Calling a model from Spark SQL: as a function with named arguments, or written out in the query."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from sqlmine.catalog import calls
from sqlmine.catalog.binding import bound_in_turn, layers_of, struct, with_carried
from sqlmine.classifiers.scoring import Scoring
from sqlmine.engines import Column, Kind, Source
from sqlmine.engines.dialects import dialect_named
from sqlmine.errors import SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.plan import Search, Stage, needed
from sqlmine.query.templates import Fragment, bind, render


def function_for(name: str) -> exp.Table | None:
    """Spark's names ignore case, and take no other characters."""
    return q.table(f"sqlmine_predict_{name}") if re.fullmatch("[a-z0-9_]+", name) else None


def named_function(name: exp.Table, scoring: Scoring) -> Fragment | None:
    """None for k-NN, kernel machines and ensembles, whose join Spark cannot run inside a function."""
    schema = scoring.learnt.schema
    if any(isinstance(stage, Search) for stage in scoring.stages):
        return None
    source, arguments = calls.as_arguments(schema)
    stages = [stage for stage in needed(scoring.stages, [scoring.label]) if isinstance(stage, Stage)]
    layers, result = layers_of(stages, scoring.label)
    inputs = scoring.inputs_from(source)
    body = q.substitute(result, inputs)
    if layers:
        body = bound_in_turn(struct(inputs), with_carried(layers, result), result)
    return bind("spark/function", name=name, arguments=arguments, returns=q.type_named(schema.label_type), body=body)


def with_plain_quotes(text: str) -> str:
    """Spark reads 'it''s' as one string and sqlglot as two, so the doubled quote becomes an escaped one."""
    if "''" not in text or "sqlmine_" not in text.lower():
        return text
    try:
        tokens = sqlglot.tokenize(text, read="spark")
    except SqlglotError:
        return text  # Spark's own message will be the better one
    for first, second in reversed(list(pairwise(tokens))):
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
        for column, call in columns:
            column.set("this", exp.Identifier(this=call.column))
        rows = exp.Var(this=relation.sql("spark"))
        for call in distinct:
            scored = render(_scored(scoring_of(call.model), call, source, rows), dialect)
            rows = exp.Var(this=f"({scored}) AS {call.alias}")
            source = Source(rows, source.title, (*source.columns, Column(call.column, Kind.OTHER, "")))
        _hide_from_stars(relation, [call.column for call in distinct])
        relation.replace(exp.Table(this=rows))
    return statement.tree.sql("spark", copy=False)


def _scored(scoring: Scoring, call: calls.Call, source: Source, rows: exp.Expr) -> Fragment:
    schema = scoring.learnt.schema
    result = scoring.label
    if call.function == "explain":
        result = scoring.explanation.reasons
    elif call.key is not None:
        result = scoring.probabilities[calls.class_named(schema, call.key)]
    elif call.function == "proba":
        result = q.call("MAP_FROM_ARRAYS", q.array(schema.typed_labels), q.array(scoring.probabilities))
    stages = scoring.explanation.stages if call.function == "explain" else None
    kept = [column.name for column in source.columns]
    return scoring.query(rows, scoring.inputs_from(source), kept, {call.column: result}, stages=stages)


def _hide_from_stars(relation: exp.Expr, added: list[str]) -> None:
    query, alias = relation.parent_select, relation.alias_or_name
    for item in query.expressions if query else ():
        star = item.this if isinstance(item, exp.Column) and item.table.lower() == alias.lower() else item
        if isinstance(star, exp.Star):
            star.set("except_", [*(star.args.get("except_") or []), *map(exp.column, added)])
