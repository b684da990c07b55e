"""The scoring plan: ordered, named expressions that end in a probability per class."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from sqlglot import Tokenizer, exp

from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, rewritten, select


@dataclass(frozen=True)
class Stage:
    """Values that read the inputs and earlier stages by name. A value that needs a subquery is a `Search`."""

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
        numbered = q.raw_sql(lambda dialect, *texts: dialect.stable_number(texts), *map(q.col, keys))
        return self.number if self.single else numbered


@dataclass(frozen=True)
class Search:
    """A stage that needs a query.

    `query` takes points with the columns `keys`, and gives one row for each, with only the keys and the `outputs`.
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
    # A shortcut to the predicted class as one of `class_constants`. It and `confidence` obey a threshold or costs.
    label: Expr | None = None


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


def read_by(stages: Stages, results: Iterable[Expr]) -> Counter[str]:
    """How often each name is read."""
    values = [*results, *(value for stage in stages if isinstance(stage, Stage) for value in stage.values.values())]
    keys = [key for stage in stages if isinstance(stage, Search) for key in stage.keys]
    return Counter(chain(keys, *map(q.references, values)))


def names_in(stages: Stages) -> list[str]:
    return [name for stage in stages for name in (stage.outputs if isinstance(stage, Search) else stage.values)]


def chained(stages: Stages, source: Fragment, prefix: str = "") -> tuple[list[tuple[str, str, Fragment]], Expr]:
    """A named query per stage, each adding its values to the rows before it; and the last one's name."""
    ends_in_search = stages and isinstance(stages[-1], Search)
    queries, last = stage_queries([*stages, *([Stage("found", "", {})] if ends_in_search else [])], source, prefix)
    assert isinstance(last, Expr)
    return queries, last


def stage_queries(
    stages: Stages, rows: Fragment, prefix: str, carried: Sequence[Expr] = (q.STAR,)
) -> tuple[list[tuple[str, str, Fragment]], Fragment]:
    """A named query per stage, and the rows with all their values. The first stage keeps the `carried` columns."""
    queries: list[tuple[str, str, Fragment]] = []
    for stage in stages:
        table = q.table(prefix + stage.name)
        if isinstance(stage, Search):
            keys = list(map(own_column, stage.keys))
            points = Points(bind("scoring/points", keys=keys, rows=rows))
            query = rewritten(stage.query(points), partial(_unquoted, stage))
            rows = bind("scoring/search", rows=rows, found=table, keys=keys)
        else:
            values = [q.named(value, own_column(name)) for name, value in stage.values.items()]
            query = bind("query/stage", columns=[*carried, *values], source=rows, fence=q.idiom("fence"))
            rows = table
        queries.append((table.name, stage.comment, query))
        carried = [q.STAR]
    return queries, rows


def _unquoted(search: Search, part: Expr) -> Expr | None:
    """A search's keys, outputs and class counts need no quotes."""
    if not isinstance(part, exp.Column | exp.Alias):
        return None
    key = "alias" if isinstance(part, exp.Alias) else "this"
    part = q.with_args(part, {"this": q.rewrite(part.this, partial(_unquoted, search))})
    name = part.args[key].name
    is_own = name.startswith("n_") or name in search.keys or name in search.outputs
    return q.with_args(part, {key: own_column(name).this}) if is_own else part


def own_column(name: str) -> exp.Column:
    """A value of a plan, without quotes unless its name is a keyword."""
    return q.col(name) if name.upper() in Tokenizer.KEYWORDS or not name.isidentifier() else q.internal(name)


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
