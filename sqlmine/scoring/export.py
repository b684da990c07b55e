"""A model as a SELECT, a view or a dbt model that needs no sqlmine function."""

from __future__ import annotations

import hashlib
import re
from dataclasses import replace
from decimal import Decimal
from typing import Protocol, Self

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlmine.errors import SqlmineError
from sqlmine.features.schema import Schema, Shape
from sqlmine.query import nodes as q
from sqlmine.query.dialects import Dialect
from sqlmine.query.dialects.base import Constant, Limits
from sqlmine.query.engine import Column, Source
from sqlmine.query.steps import plain_types
from sqlmine.query.table_names import parse_table
from sqlmine.query.templates import Fragment, With, bind, render
from sqlmine.scoring.flattening import flattened
from sqlmine.scoring.plan import Points, Search, Stages, names_in, needed

FORMS = ("select", "view", "dbt")
_SPARK_SETTING = "-- Spark plans this in time only after: SET spark.sql.constraintPropagation.enabled = false\n"
_STORED = "sqlmine_stored"
_PREDICTED = "sqlmine_predicted"
_REFERENCE = "sqlmine_dbt_reference"
# Snowflake takes 16,384 rows in one VALUES.
_ROWS_PER_INSERT = 10_000
# Those that Trino takes for the rest of a query that joins.
_OTHER_STAGES = 16
# What a composite holds, and an idiom that a dialect has only if it can score that.
_NEEDS = {Shape.WORDS: ("words", "words"), Shape.SET: ("sets", "members"), Shape.VECTOR: ("vectors", "dot")}
_SMALLER = "Train a smaller model, for example with fewer features or a lower max_depth."


class Exportable(Protocol):
    """What an export needs of a model's `Scoring`."""

    @property
    def schema(self) -> Schema: ...
    @property
    def stages(self) -> Stages: ...
    @property
    def training_rows_held(self) -> int: ...
    def results(self) -> dict[str, exp.Expr]: ...
    def changed(self, schema: Schema, rows: exp.Expr | None) -> Self: ...
    def prediction(self, source: Source, *, in_order: bool, limits: Limits) -> With: ...


class _TooLongError(SqlmineError):
    """A statement is longer than the engine takes."""


def in_dialect(source: Source, written_in: Dialect, dialect: Dialect) -> Source:
    """The source as another engine would name it."""
    if source.in_memory or source.uploaded:
        raise SqlmineError("SQL cannot name rows that Python holds. Pass a table or a SELECT.")
    if dialect is not written_in:  # there a column may have a collation, or another type of the same kind
        source = replace(source, columns=tuple(replace(c, type="", bytewise=False, fields=()) for c in source.columns))
    if isinstance(source.relation, exp.Table) or dialect is written_in:
        return source
    if source.files:
        raise SqlmineError(f"{dialect.name} cannot read this file. Pass the name of a table with the same columns.")
    try:
        query = sqlglot.parse_one(f"SELECT * FROM {source.relation.name}", written_in.name)
        for name in query.find_all(exp.Identifier):
            name.set("this", dialect.folded(name.name) if name.quoted else name.name)
        whole = query.sql(dialect.name)
    except SqlglotError as error:
        raise SqlmineError(f"The query cannot be written for {dialect.name}. Pass a table's name.") from error
    return replace(source, relation=exp.Var(this=whole.removeprefix("SELECT * FROM ")))


def absent_table(name: str, schema: Schema, dialect: Dialect) -> Source:
    """A table of another database, with the model's columns."""
    table = parse_table(name, dialect.name)
    for part in table.parts:
        if dialect.folded(part.name) != part.name and f'"{part.name}"' in name:  # the user's quotes keep its case
            part.replace(exp.Var(this=f'"{part.name}"'))
    # Any numeric type may stand there, and engines compare a REAL with a threshold in single precision.
    return Source(table, f'Table "{name}"', tuple(Column(column, kind, "") for column, kind in schema.roots.items()))


def standalone(model: Exportable, source: Source, rows: pa.Table | None, dialect: Dialect) -> str:
    """The prediction query as one statement, with the model's stored `rows` written into it."""
    return _statement(_with_rows_inside(model, source, rows, dialect), dialect, rows)


def script(name: str, model: Exportable, source: Source, rows: pa.Table | None, dialect: Dialect, form: str) -> str:
    if form == "dbt":
        return _dbt_model(model, source, rows, dialect)
    view = f"{name}_predictions" if form == "view" else None
    try:
        statements = [_statement(_with_rows_inside(model, source, rows, dialect), dialect, rows, view)]
    except _TooLongError:
        if rows is None:
            raise
        statements = _with_own_table(model, source, rows, dialect, view)
    setting = _SPARK_SETTING if _searches(model) and dialect.name == "spark" else ""
    return setting + ";\n\n".join(statements) + ";"


def _dbt_model(model: Exportable, source: Source, rows: pa.Table | None, dialect: Dialect) -> str:
    if not isinstance(source.relation, exp.Table) or not source.relation.name.isidentifier():
        raise SqlmineError("A dbt model reads another one. Pass that model's name as the source.")
    text = standalone(model, replace(source, relation=q.table(_REFERENCE)), rows, dialect)
    # Jinja must not read the user's values as its own syntax.
    text = text.replace("{", "{{ '{' }}")
    text = re.sub(f"(?m)FROM {_REFERENCE}$", f"FROM {{{{ ref('{source.relation.name}') }}}}", text, count=1)
    too_long_for_view = len(text.encode()) >= (dialect.limits.view_bytes or float("inf"))
    return ("{{ config(materialized='table') }}\n" if too_long_for_view else "") + text


def _with_rows_inside(model: Exportable, source: Source, rows: pa.Table | None, dialect: Dialect) -> With:
    if rows is None:
        return _prediction(model, source, dialect)
    query = _prediction(model, source, dialect, q.table(_STORED))
    stored = (_STORED, _about_rows(model, "query"), q.rows(plain_types(rows), _records(rows)))
    return replace(query, queries=[stored, *query.queries])


def _with_own_table(model: Exportable, source: Source, rows: pa.Table, dialect: Dialect, view: str | None) -> list[str]:
    """Statements that store the model's rows, and then the one that reads them."""
    types, records = plain_types(rows), _records(rows)
    # Named by its content, so that it replaces no other table, and another version's view keeps its own.
    table = q.table(f"sqlmine_export_{hashlib.sha256(repr((types, records)).encode()).hexdigest()[:12]}")
    if dialect.name == "bigquery" and isinstance(source.relation, exp.Table):  # a view's tables need their dataset
        table = exp.Table(**source.relation.args | {"this": table.this})
    query = _prediction(model, source, dialect, table)
    complaint = q.text(f"sqlmine: run the whole script again. {table.name} needs {len(records)} rows, and has ")
    failure = q.idiom("fail", q.idiom("concat", complaint, q.idiom("text", q.COUNT)))
    count = q.integer(len(records))
    checked = bind("scoring/if_complete", predicted=q.table(_PREDICTED), rows=count, failure=failure, stored=table)
    last = _statement(With([*query.queries, (_PREDICTED, query.comment, query.select)], checked), dialect, None, view)
    columns = [q.raw_sql(lambda _, *both: " ".join(both), q.col(name), q.type_named(types[name])) for name in types]
    parts = [records[start : start + _ROWS_PER_INSERT] for start in range(0, len(records), _ROWS_PER_INSERT)]
    opening = "-- The model is too large for one statement. Send these one at a time.\n"
    return [
        f"{opening}-- {_about_rows(model, 'script')}\n" + render(bind("scoring/drop_rows", name=table), dialect),
        render(bind("scoring/create_rows", name=table, columns=columns), dialect),
        *(insert for part in parts for insert in _inserts(table, types, part, dialect)),
        last,
    ]


def _inserts(table: exp.Table, types: dict[str, str], rows: list[tuple[Constant, ...]], dialect: Dialect) -> list[str]:
    """One statement, or those for each half if that would be too long."""
    try:
        return [_statement(bind("scoring/insert_rows", name=table, rows=q.rows(types, rows)), dialect, None)]
    except _TooLongError:
        if not (half := len(rows) // 2):
            raise
        return _inserts(table, types, rows[:half], dialect) + _inserts(table, types, rows[half:], dialect)


def _statement(query: Fragment, dialect: Dialect, rows: pa.Table | None, view: str | None = None) -> str:
    """The text of `query`, or of a `view` of it. `rows` are those that are written into it."""
    most, what = dialect.limits.statement_bytes, "statement"
    if view is not None:
        query = bind("scoring/view", name=exp.table_(view, quoted=True), query=query)
        if dialect.limits.view_bytes:
            most, what = dialect.limits.view_bytes, "view"
    text = render(query, dialect)
    if most is not None and (size := len(text.encode()) + len(";")) > most:
        remedy = _SMALLER if rows is None else 'Export it as a "select" or a "view", which stores it in a table.'
        raise _TooLongError(
            f"This model takes {size:,} bytes of SQL, and {dialect.name}'s limit for a {what} is {most:,}. {remedy}"
        )
    return text


def _prediction(model: Exportable, source: Source, dialect: Dialect, rows: exp.Table | None = None) -> With:
    schema, limits, (low, high) = model.schema, dialect.limits, dialect.number_range
    for feature in (feature for feature in schema.inputs if feature.path or feature.shape in _NEEDS):
        held, idiom = ("fields", "json") if feature.path else _NEEDS[feature.shape]
        if idiom not in dialect.idioms:
            raise SqlmineError(
                f'Column "{feature.root}" holds {held}, which sqlmine cannot write for {dialect.name}. '
                "Export to duckdb, postgres or spark, or train without that column."
            )
    if not all(low <= label < high for label in schema.labels if isinstance(label, int | Decimal)):
        schema = replace(schema, label_type="VARCHAR")  # the engine would round or refuse these numbers
    model = model.changed(schema, rows)
    query = model.prediction(source, in_order=not dialect.is_warehouse, limits=limits)

    def check(taken: int, what: str, most: int | None) -> None:
        if most is not None and taken > most:
            raise SqlmineError(f"This model takes {taken:,} {what}, and {dialect.name}'s limit is {most:,}. {_SMALLER}")

    if limits.columns is not None:
        stages = flattened(needed(model.stages, model.results().values()), limits)
        check(len(source.columns) + len(schema.inputs) + len(names_in(stages)) + 1, "columns", limits.columns)
    for search in _searches(model):
        check(len(search.keys), "values in a join that must compile to 64 kB", limits.joined_features)
        joins = render(search.query(Points(q.table("points"))), dialect).count("JOIN ")
        check(2 * joins + _OTHER_STAGES, "stages", limits.stages)  # a stage for each side
        if dialect.is_warehouse:
            _check_repeatable(source, dialect)
    return query


def _check_repeatable(source: Source, dialect: Dialect) -> None:
    if isinstance(source.relation, exp.Table):
        return
    query = sqlglot.parse_one(f"SELECT * FROM {source.relation.name}", dialect.name)
    if query.find(exp.Limit, exp.Fetch, exp.TableSample, exp.Rand, exp.Uuid):
        raise SqlmineError(
            f"On {dialect.name} this model reads its source twice, and a query with a LIMIT, a sample or a random "
            "value can give other rows each time. Store its rows in a table, and pass that table's name."
        )


def _searches(model: Exportable) -> list[Search]:
    return [stage for stage in model.stages if isinstance(stage, Search)]


def _records(rows: pa.Table) -> list[tuple[Constant, ...]]:
    return list(zip(*rows.to_pydict().values(), strict=True))


def _about_rows(model: Exportable, holder: str) -> str:
    held = model.training_rows_held
    return f"This {holder} contains the model's training data: {held:,} rows." if held else "The model's own table."
