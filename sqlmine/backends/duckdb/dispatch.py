"""How `sqlmine_predict` and its kin reach one version's macro, so that only that model's expression is bound.

A public macro looks the name up in a text that lists every version's id. Three overloaded macros follow: the root
picks a bucket by the id's first digit, the bucket picks the version, and the version picks the call. So a change
rewrites one bucket, and a query binds one path. Files in the 1.x default format refuse typed overloads, and go
through `query()`.

Macros are named and created inner first, which is the order in which IMPORT DATABASE needs them. So whatever
calls a rewritten macro is written again too.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from sqlmine.backends.duckdb.macros import CALLS, macro_bodies
from sqlmine.backends.duckdb.reports import drift_text, report_macros
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, formula
from sqlmine.store.catalog import Entry
from sqlmine.store.record import ModelRecord

ROOT, _WITH_ID = "sqlmine_b_root", "sqlmine_b_with_id"
_PICKS_CALL = "with_call"  # sorts after the version's other macros
_ROW = q.internal("r")


def in_main(name: str) -> exp.Table:
    # Not qualified by database, whose name changes with the file's.
    return exp.table_(name, db="main")


def version_macros(entry: Entry, record: ModelRecord, *, typed: bool) -> Iterator[Fragment]:
    bodies = macro_bodies(record, entry.function(), entry.function("common"))
    reading = {"features": bodies.features, "check": bodies.check, "drift": drift_text(entry, record)}
    yield bind("backends/duckdb/reading_macro", name=in_main(entry.function()), **reading)
    if bodies.common:
        yield bind("backends/duckdb/model_macro", name=in_main(entry.function("common")), body=bodies.common)
    if typed:
        yield _overloaded(entry.function(_PICKS_CALL), bodies.calls, [_ROW])
    else:
        for call, body in bodies.calls.items():
            yield bind("backends/duckdb/model_macro", name=in_main(entry.function(call)), body=body)


def picking_call(entry: Entry) -> Fragment:
    """For a version that has a macro per call, as in a 1.x file."""
    return _overloaded(
        entry.function(_PICKS_CALL), {call: q.call(entry.function(call), _ROW) for call in CALLS}, [_ROW]
    )


def drop_version(entry: Entry) -> list[Fragment]:
    """Format 1 had "check" as a macro of its own."""
    return [
        _drop(name) for name in (*map(entry.function, ("", "check", "common", *CALLS, _PICKS_CALL)), _signpost(entry))
    ]


def drop_empty_signpost() -> Fragment:
    return _drop(_signpost(None))


def drop_format_1() -> list[Fragment]:
    """Format 1 had one dispatcher per call, with an overload for every version."""
    return [_drop(f"sqlmine_b_{call}") for call in CALLS]


def typed_dispatchers(entries: Sequence[Entry], before: Sequence[Entry]) -> Iterator[Fragment]:
    """The macros on the way to the versions that have come or gone since `before`."""
    for digit in sorted({version[0] for version in {entry.id for entry in entries} ^ {entry.id for entry in before}}):
        versions = {entry.id: entry.function(_PICKS_CALL) for entry in entries if entry.id[0] == digit}
        yield _dispatcher(f"sqlmine_b_{digit}", versions, "call")
    yield _dispatcher(ROOT, {entry.id[0]: f"sqlmine_b_{entry.id[0]}" for entry in entries}, "id", "call")
    yield bind("backends/duckdb/with_id", name=in_main(_WITH_ID)) if entries else _drop(_WITH_ID)


def public_macros(entries: Sequence[Entry], before: Sequence[Entry], *, typed: bool) -> Iterator[Fragment]:
    here = q.table(_signpost(_first(entries)))
    is_new = not before or here.name != _signpost(_first(before))
    if is_new:
        yield bind("backends/duckdb/model_macro", name=in_main(here.name), body=_ROW)
    named = [(entry.reference, entry) for entry in entries] + [(entry.name, entry) for entry in entries if entry.active]
    # Each public macro holds the ids itself, so that an attached file's never runs this file's model.
    directory = "".join(f" {name.encode().hex().upper()}:{entry.id}" for name, entry in named)
    found = bind("backends/duckdb/model_id", directory=q.text(directory))
    for call, name in CALLS.items():
        if not entries:
            macro = bind("backends/duckdb/no_models", name=in_main(name))
        else:
            template = "backends/duckdb/by_token" if typed else "backends/duckdb/by_query"
            macro = bind(template, name=in_main(name), here=here, id=found, call=q.text(call))
        yield bind("backends/duckdb/id_overload", macro=macro, id=found) if call == "truth" else macro
    if is_new:  # table macros are not bound when they are made, so their order does not matter
        yield from report_macros(in_main, here)


def _first(entries: Sequence[Entry]) -> Entry | None:
    return min(entries, key=lambda entry: (entry.name, entry.version), default=None)


def _drop(name: str) -> Fragment:
    return bind("backends/duckdb/drop_macro", name=in_main(name))


def _dispatcher(name: str, macros: Mapping[str, str], *keys: str) -> Fragment:
    """A macro that calls the one of `macros` that its token names. The first of its `keys` becomes the next token."""
    parameters = [*map(q.internal, keys), _ROW]
    token = formula("backends/duckdb/token", key=parameters[0])
    return _overloaded(name, {key: q.call(macro, token, *parameters[1:]) for key, macro in macros.items()}, parameters)


def _overloaded(name: str, bodies: Mapping[str, Fragment], parameters: Sequence[Fragment]) -> Fragment:
    overloads = [
        bind("backends/duckdb/overload", token=q.internal(f"m{key}"), parameters=parameters, body=body)
        for key, body in bodies.items()
    ]
    return bind("backends/duckdb/dispatcher", name=in_main(name), overloads=overloads) if overloads else _drop(name)


def _signpost(entry: Entry | None) -> str:
    """A macro that only gives its argument back, and that no other file has.

    DuckDB looks a macro's inner calls up in the caller's database. From another one this is the first that it
    misses, so its name is the message.
    """
    return f"sqlmine_a_{entry.id if entry else 0}_to_call_a_model_in_an_attached_file_first_USE_that_database"
