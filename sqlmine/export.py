"""A model as a SELECT, a view or a dbt model that needs no sqlmine function."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlmine.errors import SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.dialects import Dialect
from sqlmine.query.engine import Source
from sqlmine.query.plan import Search
from sqlmine.query.steps import plain_types
from sqlmine.query.templates import Fragment, With, bind, render
from sqlmine.store import saved
from sqlmine.store.trained import Trained

FORMS = ("select", "view", "dbt")
_SPARK_SETTING = "-- Spark plans this in time only after: SET spark.sql.constraintPropagation.enabled = false\n"
_STORED = "sqlmine_stored"
_REFERENCE = "sqlmine_dbt_reference"


def in_dialect(source: Source, written_in: Dialect, dialect: Dialect) -> Source:
    """The source as another engine would name it."""
    if source.in_memory or source.uploaded:
        raise SqlmineError("SQL cannot name rows that Python holds. Pass a table or a SELECT.")
    if isinstance(source.relation, exp.Table) or dialect is written_in:
        return source
    if source.files:
        raise SqlmineError(f"{dialect.name} cannot read this file. Pass the name of a table with the same columns.")
    try:
        whole = sqlglot.transpile(f"SELECT * FROM {source.relation.name}", written_in.name, dialect.name)[0]
    except SqlglotError as error:
        raise SqlmineError(f"The query cannot be written for {dialect.name}. Pass a table's name.") from error
    return replace(source, relation=exp.Var(this=whole.removeprefix("SELECT * FROM ")))


def standalone(trained: Trained, source: Source, rows: pa.Table | None) -> Fragment:
    """The prediction query, with the model's stored `rows` written into it."""
    if rows is None:
        return trained.scoring.prediction(source)
    query = trained.with_rows(q.table(_STORED)).scoring.prediction(source)
    records = list(zip(*saved.plain(rows).to_pydict().values(), strict=True))
    held = trained.scoring.classifier.training_rows_held(trained.learnt)
    comment = f"This query contains the model's training data: {held:,} rows." if held else "The model's own table."
    return With([(_STORED, comment, q.rows(plain_types(rows), records)), *query.queries], query.select)


def script(name: str, trained: Trained, source: Source, rows: pa.Table | None, dialect: Dialect, form: str) -> str:
    if form == "dbt":
        return _dbt_model(trained, source, rows, dialect)
    query = standalone(trained, source, rows)
    if form == "view":
        query = bind("scoring/view", name=exp.table_(f"{name}_predictions", quoted=True), query=query)
    joins = any(isinstance(stage, Search) for stage in trained.scoring.stages)
    return (_SPARK_SETTING if joins and dialect.name == "spark" else "") + render(query, dialect) + ";"


def _dbt_model(trained: Trained, source: Source, rows: pa.Table | None, dialect: Dialect) -> str:
    if not isinstance(source.relation, exp.Table) or not source.relation.name.isidentifier():
        raise SqlmineError("A dbt model reads another one. Pass that model's name as the source.")
    text = render(standalone(trained, replace(source, relation=q.table(_REFERENCE)), rows), dialect)
    # Jinja must not read the user's values as its own syntax.
    text = text.replace("{", "{{ '{' }}")
    return text.replace(f"FROM {_REFERENCE}\n", f"FROM {{{{ ref('{source.relation.name}') }}}}\n", 1)
