"""Renders a scoring plan as PL/pgSQL: a variable for each named value.

PL/pgSQL plans each expression once, and unlike a plain SQL function it takes a subquery's rows and a
prepared model name. A row's features travel as an array of numbers and one of text, since a function takes
at most 100 arguments.
"""

from __future__ import annotations

from collections.abc import Mapping

from sqlglot import exp

from sqlmine.algorithms.scoring import Scoring
from sqlmine.backends.postgres.connection import PostgresEngine
from sqlmine.features.reading import finite, read_value
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, formula, lines, render, select, subquery
from sqlmine.scoring.plan import Points, Search, Stages, chained, needed

RETURNS = {"predict": "VARCHAR", "proba": "JSONB", "explain": "JSON"}
# A version has a function for each of these.
PARTS = (*RETURNS, "numbers", "texts")

# A column's type is known only when the function is called, so it is read through its text.
_TYPES = {
    "'float8'": (Kind.FLOAT, "DOUBLE"),
    "'int2', 'int4', 'int8'": (Kind.INTEGER, "BIGINT"),
    "'float4'": (Kind.FLOAT, "FLOAT"),
    "'numeric'": (Kind.FLOAT, "NUMERIC"),
    "'bool'": (Kind.BOOLEAN, "BOOLEAN"),
    "'date'": (Kind.DATE, "DATE"),
    "'timestamp'": (Kind.TIMESTAMP, "TIMESTAMP"),
    "'timestamptz'": (Kind.INSTANT, "TIMESTAMPTZ"),
    "'time'": (Kind.TIME, "TIME"),
}


def packed(schema: Schema, inputs: Mapping[str, Expr]) -> list[Expr]:
    """The arrays `numbers` and `texts`."""
    return [
        q.cast(q.array([inputs[f.input_name] for f in schema.features if f.numeric == numeric]), array)
        for numeric, array in ((True, "FLOAT8[]"), (False, "TEXT[]"))
    ]


def share(shares: Expr, label: str) -> Expr:
    """One class's probability, out of what "proba" returns."""
    return q.cast(q.raw_sql(lambda _, *both: " ->> ".join(both), shares, q.text(label)), "DOUBLE")


def reading_bodies(scoring: Scoring) -> dict[str, tuple[str, Fragment]]:
    """The return type and the body of the functions that give `numbers` and `texts` from the row r."""
    schema, bounded = scoring.fitted.schema, scoring.classifier.bounded
    inputs = {feature.input_name: _read(feature, bounded) for feature in schema.features}
    # PostgreSQL quotes the whole expression in which a column is missing, so a short one meets each column first.
    steps = [bind("backends/postgres/probe", column=q.col(name, "r")) for name in schema.columns]
    if plain := {f: q.col(f.column, "r") for f in schema.features if f.numeric and not f.part}:
        cast = {f.input_name: finite(q.cast(raw, "DOUBLE"), bounded=bounded) for f, raw in plain.items()}
        types = q.array([q.call("PG_TYPEOF", raw) for raw in plain.values()])
        steps.append(bind("backends/postgres/as_numbers", types=types, numbers=packed(schema, inputs | cast)[0]))
    numbers, texts = packed(schema, inputs)
    return {
        "numbers": (
            "FLOAT8[]",
            bind("backends/postgres/body", variables=lines([]), steps=lines(steps), result=numbers),
        ),
        "texts": ("TEXT[]", bind("backends/postgres/body", variables=lines([]), steps=lines([]), result=texts)),
    }


def _read(feature: Feature, bounded: bool) -> Expr:
    # The base type, so that a domain counts as what it is made of.
    field = q.col(feature.column, "r")
    text, kind = q.idiom("text", field), q.call("PG_TYPEOF", q.when(q.TRUE, field))

    def value(raw: Expr, given: Kind, type_name: str) -> Expr:
        found = read_value(feature, raw, Column(feature.column, given, type_name), bounded=bounded)
        return found if feature.numeric else q.idiom("text", found)

    arms = [
        (
            q.raw_sql(lambda _, found, names=names: f"{found} = ANY(CAST(ARRAY[{names}] AS REGTYPE[]))", kind),
            value(q.cast(text, type_name), given, type_name),
        )
        for names, (given, type_name) in _TYPES.items()
    ]
    return q.case(arms, value(text, Kind.TEXT, "VARCHAR"))


def scoring_body(engine: PostgresEngine, scoring: Scoring, call: str) -> Fragment:
    schema = scoring.fitted.schema
    stages, result = scoring.stages, scoring.label
    if call == "proba":
        labels = q.array(list(map(q.text, schema.classes)))
        result = formula("backends/postgres/shares", shares=q.array(scoring.probabilities), labels=labels)
    elif call == "explain":
        stages, result = scoring.explanation.stages, scoring.explanation.reasons
    stages = needed(stages, [result])
    variables: dict[str, Expr] = {}
    for numeric, array in ((True, "numbers"), (False, "texts")):
        for at, feature in enumerate((feature for feature in schema.features if feature.numeric == numeric), 1):
            variables[feature.input_name] = exp.Var(this=f"{array}[{at}]")
    types, declared, steps = _types(engine, schema, stages), [], []
    for stage in stages:
        names = list(stage.outputs if isinstance(stage, Search) else stage.values)
        own = {name: exp.Var(this=f"sqlmine_{len(variables) + at}") for at, name in enumerate(names)}
        if isinstance(stage, Search):
            point = bind("query/constants", columns=[q.named(variables[key], key) for key in stage.keys])
            found = stage.query(Points(subquery(point, "sqlmine_point"), single=True))
            outputs = list(map(q.col, names))
            steps.append(bind("backends/postgres/search", outputs=outputs, variables=list(own.values()), found=found))
        else:
            steps += [
                bind("backends/postgres/assign", variable=own[name], value=q.substitute(stage.values[name], variables))
                for name in names
            ]
        declared += [
            bind("backends/postgres/declare", variable=own[name], type=exp.Var(this=types[name])) for name in names
        ]
        variables |= own
    return bind(
        "backends/postgres/body", variables=lines(declared), steps=lines(steps), result=q.substitute(result, variables)
    )


def _types(engine: PostgresEngine, schema: Schema, stages: Stages) -> dict[str, str]:
    """The type of each named value, as PostgreSQL infers it."""
    types = {feature.input_name: "FLOAT8" if feature.numeric else "TEXT" for feature in schema.features}
    for stage in stages:
        read = stage.keys if isinstance(stage, Search) else set().union(*map(q.references, stage.values.values()))
        nulls = [q.named(q.cast(q.NULL, types[name]), name) for name in read]
        given = bind("query/constants", columns=[q.TRUE, *nulls])
        queries, last = chained([stage], q.table("given"), "sqlmine_")
        names = list(stage.outputs if isinstance(stage, Search) else stage.values)
        query = With([("given", "", given), *queries], select(list(map(q.col, names)), last, q.FALSE))
        types |= zip(names, engine.result_types(render(query, engine.dialect)), strict=True)
    return types
