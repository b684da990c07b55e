"""The scoring plan: ordered, named expressions that end in a probability per class."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, select, subquery


@dataclass(frozen=True)
class Stage:
    """Values that read the inputs and earlier stages by name."""

    name: str
    comment: str
    values: Mapping[str, Expr]


@dataclass(frozen=True)
class Points:
    """A relation of distinct keys, none of them NULL."""

    rows: Fragment
    single: bool = False

    @property
    def number(self) -> Expr:
        """Tells the points apart, in a query that is read once.

        In a macro, a window for the one point would sort all the caller's rows.
        """
        return q.integer(1) if self.single else q.idiom("row_number")

    def stable_number(self, keys: Sequence[str]) -> Expr:
        """A `number` that can be joined on: an engine may evaluate a query anew, in another order, for each use."""
        if self.single:
            return self.number
        return q.raw_sql(lambda dialect, *texts: dialect.stable_number(texts), *map(q.col, keys))


@dataclass(frozen=True)
class Search:
    """A stage that needs a query.

    `query` takes points with the columns `keys`, and gives one row for each, with the keys and the `outputs`.
    """

    name: str
    comment: str
    keys: Sequence[str]
    outputs: Sequence[str]
    query: Callable[[Points], Fragment]


Stages = Sequence[Stage | Search]


@dataclass(frozen=True)
class Plan:
    stages: Stages
    probabilities: Sequence[Expr]
    # Shortcuts to the most probable class's number, counted from 1, and to its probability.
    choice: Expr | None = None
    confidence: Expr | None = None
    # The first stage is a tree: it mentions inputs often, and evaluates few of them for any one row.
    branching: bool = False


def needed(stages: Stages, results: Iterable[Expr]) -> list[Stage | Search]:
    """The stages without the values that `results` do not depend on."""
    wanted = {name for result in results for name in q.references(result)}
    kept: list[Stage | Search] = []
    for stage in reversed(stages):
        if isinstance(stage, Search):
            if wanted.intersection(stage.outputs):
                wanted.update(stage.keys)
                kept.append(stage)
        elif values := {name: value for name, value in stage.values.items() if name in wanted}:
            wanted.update(name for value in values.values() for name in q.references(value))
            kept.append(replace(stage, values=values))
    return kept[::-1]


def read_by(stages: Stages, results: Iterable[Expr]) -> set[str]:
    values = [*results, *(value for stage in stages if isinstance(stage, Stage) for value in stage.values.values())]
    return {name for value in values for name in q.references(value)}


def names_in(stages: Stages) -> list[str]:
    return [name for stage in stages for name in (stage.outputs if isinstance(stage, Search) else stage.values)]


def chained(stages: Stages, source: Fragment, prefix: str = "") -> tuple[list[tuple[str, str, Fragment]], Expr]:
    """A named query per stage, each adding its values to the rows before it; and the last one's name."""
    queries: list[tuple[str, str, Fragment]] = []
    previous = source
    for stage in stages:
        query: Fragment
        if isinstance(stage, Search):
            query = _joined(stage, previous)
        else:
            query = stage_query([q.STAR, *(q.named(value, name) for name, value in stage.values.items())], previous)
        queries.append((prefix + stage.name, stage.comment, query))
        previous = q.table(prefix + stage.name)
    assert isinstance(previous, Expr)
    return queries, previous


def stage_query(columns: Sequence[Expr], source: Fragment) -> Fragment:
    return bind("query/stage", columns=columns, source=source, fence=q.idiom("fence"))


def _joined(search: Search, rows: Fragment) -> Fragment:
    keys = [q.col(key) for key in search.keys]
    return bind(
        "scoring/search",
        found=search.query(Points(subquery(bind("query/distinct", keys=keys, rows=rows), "points"))),
        outputs=[q.col(name, "found") for name in search.outputs],
        rows=rows,
        same_keys=q.all_of(*(q.eq(q.col(key, "scored"), q.col(key, "found")) for key in search.keys)),
    )


def for_one_row(stages: Stages, first: Fragment, result: Expr) -> With:
    """A query that gives `result` for the single row `first`, in which a search needs no join on its keys."""
    queries: list[tuple[str, str, Fragment]] = [("sqlmine_row", "", first)]
    for at, stage in enumerate(stages):
        previous = q.table(queries[-1][0])
        if isinstance(stage, Search):
            earlier = set(names_in(stages[:at])) - set(stage.keys)
            # Later stages may need more of the row than the search gives back.
            followed = any(name in earlier or name.startswith("x_") for name in read_by(stages[at + 1 :], [result]))
            outputs = [q.col(name, "found") for name in stage.outputs]
            found = stage.query(Points(previous, single=True))
            if followed:
                found = bind("scoring/search_one", found=found, outputs=outputs, row=previous)
            queries.append((f"sqlmine_{stage.name}", "", found))
        else:
            queries += chained([stage], previous, "sqlmine_")[0]
    return With(queries, select([result], q.table(queries[-1][0])))
