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
from sqlmine.features.fields import as_json
from sqlmine.features.reading import finite, read_value
from sqlmine.features.schema import Feature, Schema, Shape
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
_NUMERIC_ARRAYS = "'_float8', '_float4', '_numeric', '_int2', '_int4', '_int8'"


def packed(schema: Schema, inputs: Mapping[str, Expr]) -> list[Expr]:
    """The arrays `numbers` and `texts`. A list travels as its text."""
    values = {f: q.idiom("text", inputs[f.input_name]) if _is_list(f) else inputs[f.input_name] for f in schema.inputs}
    return [
        q.cast(q.array([value for feature, value in values.items() if feature.numeric == numeric]), array)
        for numeric, array in ((True, "FLOAT8[]"), (False, "TEXT[]"))
    ]


def _is_list(feature: Feature) -> bool:
    return feature.value_type.endswith("[]")


def share(shares: Expr, label: str) -> Expr:
    """One class's probability, out of what "proba" returns."""
    return q.cast(q.raw_sql(lambda _, *both: " ->> ".join(both), shares, q.text(label)), "DOUBLE")


def reading_bodies(scoring: Scoring) -> dict[str, tuple[str, Fragment]]:
    """The return type and the body of the functions that give `numbers` and `texts` from the row r."""
    schema, bounded = scoring.fitted.schema, scoring.classifier.bounded
    documents = {root: exp.Var(this=f"sqlmine_json_{at}") for at, root in enumerate(schema.roots)}
    inputs: dict[str, Expr] = {}
    # Of each function, by whether it gives the numbers: its variables' types, and the statements that set them.
    own: dict[bool, dict[Expr, tuple[str, Fragment]]] = {True: {}, False: {}}
    for at, feature in enumerate(schema.inputs):
        if feature.path:
            document, column = documents[feature.root], Column(feature.root, Kind.JSON, "JSONB")
            own[feature.numeric][document] = "JSONB", _set_document(document, q.col(feature.root, "r"))
            inputs[feature.input_name] = read_value(feature, document, column, bounded=bounded)
        elif feature.shape != Shape.SCALAR:
            inputs[feature.input_name] = variable = exp.Var(this=f"sqlmine_{at}")
            own[False][variable] = feature.value_type, _set_composite(variable, feature)
        else:
            inputs[feature.input_name] = _read(feature, bounded)
    # PostgreSQL quotes the whole expression in which a column is missing, so a short one meets each column first.
    probes = [bind("backends/postgres/probe", column=q.col(name, "r")) for name in schema.roots]
    shortcut = []
    if plain := {f: q.col(f.column, "r") for f in schema.inputs if f.numeric and not f.part and not f.path}:
        cast = {f.input_name: finite(q.cast(raw, "DOUBLE"), bounded=bounded) for f, raw in plain.items()}
        types = q.array([q.call("PG_TYPEOF", raw) for raw in plain.values()])
        shortcut = [bind("backends/postgres/as_numbers", types=types, numbers=packed(schema, inputs | cast)[0])]

    def body(numeric: bool, result: Expr) -> Fragment:
        declared = [_declared(variable, type_name) for variable, (type_name, _) in own[numeric].items()]
        steps = [step for _, step in own[numeric].values()]
        steps = [*probes, *steps, *shortcut] if numeric else steps
        return bind("backends/postgres/body", variables=lines(declared), steps=lines(steps), result=result)

    numbers, texts = packed(schema, inputs)
    return {"numbers": ("FLOAT8[]", body(True, numbers)), "texts": ("TEXT[]", body(False, texts))}


def _declared(variable: Expr, type_name: str) -> Fragment:
    return bind("backends/postgres/declare", variable=variable, type=q.type_named(type_name))


def _assigned(variable: Expr, value: Expr) -> Fragment:
    return bind("backends/postgres/assign", variable=variable, value=value)


def _type_of(field: Expr) -> Expr:
    """The base type, so that a domain counts as what it is made of."""
    return q.call("PG_TYPEOF", q.when(q.TRUE, field))


def _is_one_of(field: Expr, names: str) -> Expr:
    return q.raw_sql(lambda _, found: f"{found} = ANY(CAST(ARRAY[{names}] AS REGTYPE[]))", _type_of(field))


def _set_document(variable: Expr, field: Expr) -> Fragment:
    is_text = _is_one_of(field, "'text', 'varchar', 'bpchar'")
    return _assigned(variable, q.when(is_text, as_json(field, Kind.TEXT), as_json(field, Kind.STRUCT)))


def _set_composite(variable: Expr, feature: Feature) -> Fragment:
    """Only a branch that is taken gets planned, so each can read the column as the type that it has found."""
    field = q.col(feature.column, "r")

    def read_as(kind: Kind) -> Fragment:
        return _assigned(variable, read_value(feature, field, Column(feature.column, kind, ""), bounded=False))

    def either(condition: Expr, kind: Kind, otherwise: Fragment) -> Fragment:
        return bind("backends/postgres/either", condition=condition, first=read_as(kind), second=otherwise)

    is_array = q.eq(q.call("RIGHT", q.idiom("text", _type_of(field)), q.integer(2)), q.text("[]"))
    if feature.shape == Shape.WORDS:
        is_other = _is_one_of(field, ", ".join([*_TYPES, "'json', 'jsonb', 'bytea'"]))
        return either(q.any_of(is_array, is_other), Kind.OTHER, read_as(Kind.TEXT))
    return either(_is_one_of(field, _NUMERIC_ARRAYS), Kind.VECTOR, either(is_array, Kind.LIST, read_as(Kind.OTHER)))


def _read(feature: Feature, bounded: bool) -> Expr:
    field = q.col(feature.column, "r")
    text = q.idiom("text", field)

    def value(raw: Expr, given: Kind, type_name: str) -> Expr:
        found = read_value(feature, raw, Column(feature.column, given, type_name), bounded=bounded)
        return found if feature.numeric else q.idiom("text", found)

    arms = [
        (_is_one_of(field, names), value(q.cast(text, type_name), given, type_name))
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
    types, declared, steps = _types(engine, schema, stages), [], []
    for numeric, array in ((True, "numbers"), (False, "texts")):
        for at, feature in enumerate((feature for feature in schema.inputs if feature.numeric == numeric), 1):
            variables[feature.input_name] = item = exp.Var(this=f"{array}[{at}]")
            if _is_list(feature):
                variables[feature.input_name] = variable = exp.Var(this=f"sqlmine_list_{at}")
                declared.append(_declared(variable, feature.value_type))
                steps.append(_assigned(variable, q.cast(item, feature.value_type)))
    for stage in stages:
        names = list(stage.outputs if isinstance(stage, Search) else stage.values)
        own = {name: exp.Var(this=f"sqlmine_{len(variables) + at}") for at, name in enumerate(names)}
        if isinstance(stage, Search):
            point = bind("query/constants", columns=[q.named(variables[key], key) for key in stage.keys])
            found = stage.query(Points(subquery(point, "sqlmine_point"), single=True))
            outputs = list(map(q.col, names))
            steps.append(bind("backends/postgres/search", outputs=outputs, variables=list(own.values()), found=found))
        else:
            steps += [_assigned(own[name], q.substitute(stage.values[name], variables)) for name in names]
        declared += [_declared(own[name], types[name]) for name in names]
        variables |= own
    return bind(
        "backends/postgres/body", variables=lines(declared), steps=lines(steps), result=q.substitute(result, variables)
    )


def _types(engine: PostgresEngine, schema: Schema, stages: Stages) -> dict[str, str]:
    """The type of each named value, as PostgreSQL infers it."""
    types = {feature.input_name: feature.value_type for feature in schema.inputs}
    for stage in stages:
        read = stage.keys if isinstance(stage, Search) else set().union(*map(q.references, stage.values.values()))
        nulls = [q.named(q.cast(q.NULL, types[name]), name) for name in read]
        given = bind("query/constants", columns=[q.TRUE, *nulls])
        queries, last = chained([stage], q.table("given"), "sqlmine_")
        names = list(stage.outputs if isinstance(stage, Search) else stage.values)
        query = With([("given", "", given), *queries], select(list(map(q.col, names)), last, q.FALSE))
        types |= zip(names, engine.result_types(render(query, engine.dialect)), strict=True)
    return types
