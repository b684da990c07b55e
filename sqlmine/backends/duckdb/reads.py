"""Which tables and files a source reads, so that a result never replaces one of them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlmine.errors import EngineError, SqlmineError
from sqlmine.query.engine import Source
from sqlmine.query.table_names import parse_table
from sqlmine.query.templates import bind, render

if TYPE_CHECKING:
    from sqlmine.backends.duckdb.connection import DuckDBEngine

_READER = re.compile(r"read_\w+|parquet_scan|query|query_table")


def scans_table(engine: DuckDBEngine, source: Source, table: exp.Table) -> bool:
    """By the plan. Where that cannot tell, any mention of the name counts."""
    name = table.name.lower()
    steps = _plan(engine, source.relation)
    # postgres_query and its kin pass their text on to another database.
    if steps is None or any(step["name"].strip().endswith("_QUERY") for step in steps):
        return any(name in _words(text) for text in _texts_behind(source, _definitions(engine)))
    # Reading a name finds a temporary table first, and writing to it does not.
    ((database, schema),) = engine.records("SELECT current_database(), current_schema()")
    written = exp.table_(table.name, table.db or schema, table.catalog or database, quoted=True)
    targets = {
        name for meant in (table, written) if engine.table_exists(meant) for name in _tables(_plan(engine, meant))
    }
    return any(name in (both.lower(), parse_table(both, "duckdb").name.lower()) for both in targets & _tables(steps))


def _plan(engine: DuckDBEngine, relation: exp.Expr) -> list[dict[str, Any]] | None:
    """The steps before optimizing, which would drop the scan of a table if it can do without the rows."""
    with engine.setting("explain_output", "all"):
        plans = dict(engine.records(f"EXPLAIN (FORMAT JSON) SELECT * FROM {relation.sql('duckdb')}"))
    if "logical_plan" not in plans:  # the configuration is locked
        return None
    steps: list[dict[str, Any]] = json.loads(plans["logical_plan"])
    for step in steps:
        steps.extend(step["children"])
    return steps


def _tables(steps: list[dict[str, Any]] | None) -> set[str]:
    """DuckDB's own tables come with their database and schema, and those of another catalog bare."""
    return {step["extra_info"]["Table"] for step in steps or () if "Table" in step["extra_info"]}


def _definitions(engine: DuckDBEngine) -> list[tuple[str, str]]:
    return engine.records(render(bind("backends/duckdb/definitions"), engine.dialect))


def _texts_behind(source: Source, definitions: list[tuple[str, str]]) -> list[str]:
    """The SQL of the source, of every view and macro that it mentions, and of those that they mention."""
    texts = [f"SELECT * FROM {source.relation.sql('duckdb')}"]
    for text in texts:
        words = _words(text)
        texts += [sql for name, sql in definitions if name in words and sql not in texts]
    return texts


def _words(text: str) -> set[str]:
    """In lower case, and with those inside strings, which may be names or queries."""
    tokens = {token.text.lower() for token in sqlglot.tokenize(text, "duckdb")}
    return tokens | {word for token in tokens for word in re.findall(r"\w+", token)}


def paths_read(engine: DuckDBEngine, source: Source) -> Iterator[str]:
    """A plan names no files, so these come from what follows FROM in the source and its views and macros."""
    definitions = _definitions(engine)
    macros, unread = {name for name, _ in definitions}, _texts_behind(source, definitions)
    for text in unread:
        try:
            tree = sqlglot.parse_one(text, "duckdb")
        except SqlglotError:
            tree = exp.Command()
        if isinstance(tree, exp.Command):
            yield from (token.text for token in sqlglot.tokenize(text, "duckdb"))
        for table in tree.find_all(exp.Table):
            if not isinstance(table.this, exp.Func):
                yield ".".join(part.name for part in table.parts)
        for call in tree.find_all(exp.Func):
            name = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
            if _READER.fullmatch(name):
                paths = _values(engine, next(call.iter_expressions()))
                unread += paths if name == "query" else []
                yield from paths
            elif name in macros and isinstance(call.parent, exp.Table):
                for argument in call.expressions:
                    yield from _values(engine, argument)
            elif name in macros:
                yield from (literal.name for literal in call.find_all(exp.Literal))


def _values(engine: DuckDBEngine, argument: exp.Expr) -> list[str]:
    """The text, or the list of them, that an argument stands for."""
    if isinstance(argument, exp.PropertyEQ | exp.Kwarg | exp.EQ):  # passed by name
        argument = argument.expression
    if isinstance(argument, exp.Array):
        return [text for item in argument.expressions for text in _values(engine, item)]
    if isinstance(argument, exp.Column):  # a macro's parameter, whose value is in the call; or a path in double quotes
        return [".".join(part.name for part in argument.parts)]
    unknown = SqlmineError("The source computes the names of its files, and may read this one. Write to a new file.")
    if argument.find(exp.Column):
        raise unknown
    try:
        ((value,),) = engine.records(f"SELECT {argument.sql('duckdb')}")
    except EngineError as error:
        raise unknown from error
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
