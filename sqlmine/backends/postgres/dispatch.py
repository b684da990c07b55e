"""The public functions, which find a model's version under the caller's snapshot and run it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from psycopg import errors
from sqlglot import exp

from sqlmine.backends import calls
from sqlmine.backends.postgres.functions import PARTS, RETURNS, packed
from sqlmine.errors import EngineError
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import bind, lines, render
from sqlmine.store.catalog import Entry

if TYPE_CHECKING:
    from sqlmine.backends.postgres.catalog import PostgresCatalog

DIGITS = "0123456789abcdef"
_MOST_ARGUMENTS = 100
_LONGEST_NAME = 63
# Scanning a few hundred versions takes longer than a model does, and a bitmap scan revisits every version that was
# once active. Where a scan cannot be avoided, its penalty would set off JIT for each row.
_BY_INDEX = "SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off"


def shared_functions() -> list[str]:
    return ["sqlmine_route", *(f"sqlmine_{call}" for call in RETURNS), *map(_digit_function, DIGITS)]


def named_function(name: str) -> str | None:
    """`sqlmine_predict_<name>`, where PostgreSQL's limit on names allows it."""
    function = f"sqlmine_predict_{name}"
    return function if len(function.encode()) <= _LONGEST_NAME else None


def _digit_function(digit: str) -> str:
    return f"sqlmine_b_{digit}"


def write_public_functions(catalog: PostgresCatalog) -> None:
    """They name no version, so publishing leaves them alone."""
    versions = catalog.table("sqlmine_versions")
    catalog.run(bind("backends/postgres/index_versions", versions=versions))
    route = bind("backends/postgres/route", versions=versions)
    catalog.define("sqlmine_route", "model TEXT", "TEXT", route, _BY_INDEX)
    for call, returns in RETURNS.items():
        branches = lines(
            bind(
                "backends/postgres/digit_branch",
                digit=q.text(digit),
                function=catalog.table(_digit_function(digit)),
                call=q.text(call),
            )
            for digit in DIGITS
        )
        body = bind("backends/postgres/dispatch", route=catalog.table("sqlmine_route"), branches=branches)
        catalog.define(f"sqlmine_{call}", "model TEXT, r ANYELEMENT", returns, body)


def write_digit_function(catalog: PostgresCatalog, digit: str, entries: Sequence[Entry]) -> None:
    """The function that runs the versions whose id starts with this digit."""
    branches = lines(
        bind(
            "backends/postgres/branch",
            id=q.text(entry.id),
            **{part: catalog.table(entry.function(part)) for part in PARTS},
        )
        for entry in entries
        if entry.id.startswith(digit)
    )
    body = bind("backends/postgres/dispatch_digit", branches=branches, prefix=catalog.function_prefix())
    catalog.define(_digit_function(digit), "id TEXT, wanted TEXT, r ANYELEMENT", "TEXT", body)


def write_named_function(catalog: PostgresCatalog, name: str, active: Entry | None) -> None:
    """`sqlmine_predict_<name>(column => value, ...)`, where PostgreSQL's limits allow it."""
    if (function := named_function(name)) is None:
        return
    record = None if active is None else catalog.load(active)
    if active is None or record is None or len(record.fitted.schema.roots) > _MOST_ARGUMENTS:
        _drop(catalog, function)
        return
    schema, engine = record.fitted.schema, catalog.engine
    source, arguments = calls.as_arguments(schema, Kind.JSON)
    # By position, since PL/pgSQL has variables of its own, such as `found`.
    given: dict[str, q.Expr] = {column.name: exp.Var(this=f"${at}") for at, column in enumerate(source.columns, 1)}
    inputs = {key: q.substitute(value, given) for key, value in record.scoring.inputs_from(source).items()}
    body = bind(
        "backends/postgres/named_body",
        route=catalog.table("sqlmine_route"),
        predict=catalog.table("sqlmine_predict"),
        model=q.text(name),
        id=q.text(active.id),
        result=catalog.scored(active, "predict", packed(schema, inputs)),
        columns=[q.named(value, column) for column, value in given.items()],
    )
    definition = function, render(arguments, engine.dialect), schema.label_type, body
    types = ", ".join(engine.dialect.type_name(column.type) for column in source.columns)
    signature = f"{catalog.table(function).sql('postgres')}({types})"
    if engine.records("SELECT to_regprocedure(%s) IS NOT NULL", signature)[0][0]:
        try:
            with engine.session.savepoint():
                catalog.define(*definition)
            return
        except EngineError as error:  # the arguments have other names, or the label another type
            if not isinstance(error.__cause__, errors.InvalidFunctionDefinition):
                raise
    callers = catalog.privileges.callers([function])
    _drop(catalog, function)
    catalog.define(*definition)
    catalog.privileges.set_callers(callers)


def _drop(catalog: PostgresCatalog, function: str) -> None:
    try:
        catalog.run(bind("backends/postgres/drop_functions", names=[catalog.table(function)]))
    except EngineError as error:
        if isinstance(error.__cause__, errors.DependentObjectsStillExist):
            raise EngineError(f"A view calls {function}, which this change would break. Drop it first.") from error
        raise
