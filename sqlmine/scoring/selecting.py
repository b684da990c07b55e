"""Renders a scoring plan as a SELECT, with only the named queries that the rows at hand need."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import islice

from sqlglot import exp

from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import NO_LIMITS, Limits
from sqlmine.query.names import distinct_names
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select
from sqlmine.scoring.flattening import flattened
from sqlmine.scoring.plan import Search, Stage, Stages, names_in, needed, own_column, read_by, stage_queries

# A larger value is easier to read under its name, even if it is read once.
_FEW_NODES = 20


def plan_query(
    source: Fragment,
    inputs: Mapping[str, Expr],
    kept: Sequence[str],
    results: Mapping[str, Expr],
    stages: Stages,
    *,
    keeps_all: bool = False,
    in_order: bool = False,
    limits: Limits = NO_LIMITS,
) -> With:
    """A SELECT of the columns `kept` from `source`, and of `results`. The `inputs` read its columns."""
    stages = needed(stages, results.values())
    wanted = read_by(stages, results.values())
    inputs = {name: value for name, value in inputs.items() if name in wanted}
    columns = dict.fromkeys([*kept, *(name for value in inputs.values() for name in q.references(value))])
    inputs = {name: value for name, value in inputs.items() if type(value) is not exp.Column or value.name != name}
    row_number = distinct_names(["source_row"], columns)[0]
    if reordered := in_order and any(isinstance(stage, Search) for stage in stages):  # a join loses the order
        stages = [Stage("numbered", "", {row_number: q.idiom("row_number")}), *stages]

    # A column gets another name if a value of the plan could be mistaken for it.
    taken = {name.casefold() for name in [*inputs, *names_in(stages)]}
    names = {name: f"sqlmine_{at}" if _clashes(name, taken) else name for at, name in enumerate(columns)}
    queries: list[tuple[str, str, Fragment]] = []
    if renamed := {name: q.col(new) for name, new in names.items() if new != name}:
        queries.append(("sqlmine_renamed", "", select([q.named(q.col(name), names[name]) for name in names], source)))
        source = q.table("sqlmine_renamed")
        inputs = {name: q.substitute(value, renamed) for name, value in inputs.items()}

    first = Stage("inputs", "The features, with NULL for a missing value.", inputs)
    *stages, last = _written_in_place([first, *stages, Stage("result", "", results)])
    *stages, last = flattened([*_merged(stages), last], limits)
    assert isinstance(last, Stage)
    # Named, since a * would let a column that is added later hide a value of the plan.
    carried = [q.col(name) for name in names.values()]
    more, source = stage_queries(stages, source, "sqlmine_", carried or [q.TRUE])
    queries += more
    outputs = [q.STAR] if keeps_all and not queries else [q.named(q.col(names[name]), name) for name in kept]
    outputs += [q.named(value, own_column(name)) for name, value in last.values.items()]
    if reordered:
        final = bind("query/in_order", columns=outputs, source=source, order=own_column(row_number))
        return With(queries, final, last.comment)
    return With(queries, select(outputs, source), last.comment)


def _clashes(column: str, taken: set[str]) -> bool:
    """Also with the names that are made later: those of renamed columns, and of the parts of a large value."""
    return column.casefold() in taken or bool(re.fullmatch(r"(sqlmine|part)_\d+", column.casefold()))


def _written_in_place(stages: Stages) -> list[Stage | Search]:
    """Without the values that only repeat a column, and the stages whose values are all small and read once."""
    uses = read_by(stages[1:], [])
    # A search reads these by name.
    pinned = {key for stage in stages if isinstance(stage, Search) for key in stage.keys}
    written: dict[str, Expr] = {name: own_column(name) for name in names_in(stages[:-1])}
    comments: dict[str, list[str]] = {}
    kept: list[Stage | Search] = []

    def in_place(node: Expr, notes: list[str]) -> Expr:
        def change(part: Expr) -> Expr | None:
            if type(part) is not exp.Column:
                return None
            if part.table or part.name not in written:
                return part
            notes.extend(comments.get(part.name, ()))
            return q.bracketed(written[part.name])

        return q.rewrite(node, change)

    for stage in stages:
        if isinstance(stage, Search):
            kept.append(stage)
            continue
        notes: list[str] = []
        own = dict(stage.values) if stage is stages[0] else {n: in_place(v, notes) for n, v in stage.values.items()}
        notes = list(dict.fromkeys([*notes, stage.comment]))
        if stage is not stages[-1]:
            for name, value in stage.values.items():
                if q.is_double(own[name]):
                    q.known_double(written[name])
                if type(value) is exp.Column and type(own[name]) is exp.Column and name not in pinned:
                    written[name] = own.pop(name)
            if all(uses[name] == 1 and name not in pinned and _is_small(value) for name, value in own.items()):
                written |= own
                comments |= dict.fromkeys(own, [] if stage is stages[0] else notes)
                continue
        kept.append(Stage(stage.name, "\n".join(filter(None, notes)), own))
    return kept


def _is_small(value: Expr) -> bool:
    """One that can fail is never so: inside a CASE, it would fail only for some rows."""
    parts = list(islice(value.dfs(prune=lambda part: type(part) is exp.Column), _FEW_NODES + 1))
    return len(parts) <= _FEW_NODES and not any(q.name_of(part) == "fail" for part in parts)


def _merged(stages: Stages) -> list[Stage | Search]:
    """A stage shares the query of the one before it, unless it reads one of its values."""
    kept: list[Stage | Search] = []
    for stage in stages:
        last = kept[-1] if kept else None
        if isinstance(stage, Stage) and isinstance(last, Stage) and read_by([stage], []).keys().isdisjoint(last.values):
            kept[-1] = Stage(stage.name, f"{last.comment}\n{stage.comment}".strip(), {**last.values, **stage.values})
        else:
            kept.append(stage)
    return kept
