"""Runs the queries of one call, records them as steps, and clears its work tables afterwards."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from sqlmine.errors import EngineError
from sqlmine.query import nodes as q
from sqlmine.query.engine import Engine
from sqlmine.query.steps import KEPT_ROWS, Step, plain_types, without_decimals
from sqlmine.query.templates import Fragment, bind, formula, render, select

if TYPE_CHECKING:
    from sqlmine.query.functions import Vector, VectorFunction

Progress = Callable[[str], None]
Record = dict[str, Any]

# Sorting a larger work table only to show its first rows is not worth the time.
_LARGEST_SHOWN = 2_000


class OutOfTime(Exception):
    """The deadline of `Workspace.until` has passed."""


class Workspace:
    def __init__(self, engine: Engine, progress: Progress | None, *, showing: bool = False) -> None:
        self.engine = engine
        self.steps: list[Step] = []
        self.recording = True
        self._progress = progress
        self._showing = showing  # for a lesson, small work tables are fetched too
        self._checking = False
        self.tuning = ExitStack()
        # The step that was last recorded, and all that it fetched or the table that it made.
        self._last: Step | None = None
        self._result: pa.Table | exp.Table | None = None
        self._taken = {name.lower() for name in engine.visible_tables()}
        self._is_view: dict[str, bool] = {}
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._deadline: float | None = None
        self._kept: set[str] = set()
        self._sizes: dict[str, int | None] = {}

    def fetch_table(self, title: str, query: Fragment, deciding: str = "") -> pa.Table:
        """The catalog stores only the `deciding` columns: none may have a row per training row or per number."""
        sql = self._start(title, query)
        result = without_decimals(self.engine.fetch_summary(sql))
        self._record(Step(title, sql, result.slice(0, KEPT_ROWS), result.num_rows, deciding=deciding.split()), result)
        return result

    def fetch(self, title: str, query: Fragment, deciding: str = "") -> list[Record]:
        records: list[Record] = self.fetch_table(title, query, deciding).to_pylist()
        return records

    def fetch_with(self, title: str, query: Fragment, function: VectorFunction, deciding: str = "") -> list[Record]:
        """The rows of a query over nodes and attributes, each with the result of a Python function."""
        order = q.ascending([q.internal("node"), q.internal("column_number")])
        with self.engine.python_function(function.name, function.over_arrow, len(function.arguments)) as name:
            if name is None:
                sql = self._start(title, query)
                result = self.engine.fetch_summary(sql).sort_by([("node", "ascending"), ("column_number", "ascending")])
                result = result.append_column(function.result, function.over_arrow(*result.select(function.arguments)))
            else:
                call = q.named(q.call(name, *map(q.internal, function.arguments)), q.internal(function.result))
                sql = self._start(title, bind("query/with_function", call=call, query=query, order=order))
                result = self.engine.fetch_summary(sql)
        step = Step(title, sql, result.slice(0, KEPT_ROWS), result.num_rows, deciding=deciding.split())
        step.uses_python = name is not None
        self._record(step, result.drop_columns(function.result))
        records: list[Record] = result.to_pylist()
        return records

    def feed(
        self, title: str, rows: exp.Table, columns: Sequence[exp.Expr], name: str, take: Callable[[list[Vector]], None]
    ) -> None:
        """Hands Python the numeric `columns` of a table stored in the order of `random_key`, in batches."""

        def function(*batch: pa.ChunkedArray) -> pa.Array:
            take([column.to_numpy(zero_copy_only=False).astype(float, copy=False) for column in batch])
            return batch[0]

        with self.engine.python_function(name, function, len(columns)) as called:
            if called is None:
                query = bind("query/in_order", columns=columns, source=rows, order=q.internal("random_key"))
                with self.engine.stream(sql := self._start(title, query)) as batches:
                    for batch in batches:
                        function(*batch.columns)
                self._record(Step(title, sql))
            else:
                sql = self._start(title, bind("backends/duckdb/feed", call=q.call(called, *columns), rows=rows))
                self._record(Step(title, sql, self.engine.fetch_summary(sql), 1, uses_python=True))

    def table(
        self, name: str, title: str, query: Fragment, *, shown_by: str | Sequence[str] = "", lasting: bool = False
    ) -> exp.Table:
        """Store a query's rows. In a lesson a small table is the step's result, sorted by the columns `shown_by`.

        A `lasting` table outlives the scopes that it is made in.
        """
        name = self._claim(name, view=False)
        if lasting:
            self.keep(q.table(name))
        statement, rows = self.engine.create_temporary(name, self._start(title, query), view=False)
        self._sizes[name] = rows
        step = Step(title, statement, rows=rows)
        if shown_by and self.recording and rows is not None and rows <= _LARGEST_SHOWN:
            order = [q.col(column) for column in (shown_by.split(", ") if isinstance(shown_by, str) else shown_by)]
            first = bind("query/first_rows", source=q.table(name), order=q.ascending(order), rows=q.integer(KEPT_ROWS))
            step.result_sql = render(first, self.engine.dialect)
            step.result = self.engine.fetch(step.result_sql) if self._showing else None
        self._record(step, q.table(name))
        return q.table(name)

    def update(self, title: str, statement: Fragment) -> None:
        """Change a work table, where the engine's `most_updated_rows` allows it."""
        self.engine.execute(sql := self._start(title, statement))
        self._record(Step(title, sql))

    def view(self, name: str, title: str, query: Fragment) -> exp.Table:
        name = self._claim(name, view=True)
        statement, _ = self.engine.create_temporary(name, self._start(title, query), view=True)
        self._record(Step(title, statement), q.table(name))
        return q.table(name)

    def is_view(self, rows: Fragment) -> bool:
        return isinstance(rows, exp.Table) and self._is_view.get(rows.name, False)

    def count(self, table: exp.Table) -> int:
        """How many rows a work table has."""
        if self._sizes.get(table.name) is None:
            query = render(select([q.COUNT], table), self.engine.dialect)
            self._sizes[table.name] = self.engine.fetch(query)[0][0].as_py()
        return self._sizes[table.name] or 0

    def note(self, text: str) -> None:
        """Say what Python made of the last step."""
        if self.recording and self._last:
            self._last.note = f"{self._last.note}\n{text}".strip()

    def stop_if(self, wrong: exp.Expr, message: exp.Expr, name: str = "result") -> None:
        """Makes the script stop with `message` if a row of the last step's result is `wrong`.

        Later steps have Python's choice written into them, and a script may run on other rows.
        """
        self.guard(lambda rows: bind("query/stop_if", stop=q.idiom("stop", message), rows=rows, wrong=wrong), name)

    def stop_if_changed(self, choice: str, name: str = "result", only: Sequence[str] = ()) -> None:
        """Makes the script stop if the numbers that were last fetched come out otherwise. `choice` came of them."""
        if not self.recording or not isinstance(found := self._result, pa.Table):
            return
        numbers = only or [column for column, kind in plain_types(found).items() if kind in ("BIGINT", "DOUBLE")]
        expected = sum(pc.sum(pc.sqrt(pc.abs(found[c].cast("double", safe=False)))).as_py() or 0 for c in numbers)
        slots = {
            "stop": q.idiom("stop", q.text(f"These numbers have changed, so {choice} no longer hold. Train again.")),
            "checksum": q.add(*(formula("query/checksum", column=q.col(column)) for column in numbers)),
            "low": q.double(float(f"{expected * (1 - 1e-9):.12g}")),
            "high": q.double(float(f"{expected * (1 + 1e-9):.12g}")),
        }
        self.guard(lambda rows: bind("query/stop_if_changed", rows=rows, **slots), name)

    def guard(self, query: Callable[[exp.Table], Fragment], name: str = "result") -> None:
        """Adds a statement to the script that reads the last step's result, which it stores as `name` if need be."""
        if self.recording and (step := self._last):
            if not isinstance(rows := self._result, exp.Table):
                step.result_name = step.result_name or self._free_name(name)
                rows = q.table(step.result_name)
            step.guards.append(render(query(rows), self.engine.dialect))

    def show(self, result: Callable[[], pa.Table | None]) -> None:
        """Replace the last step's result, whose codes would mean nothing to a reader."""
        if self.recording and self._last:
            table = result()
            self._last.result = None if table is None else table.slice(0, KEPT_ROWS)

    def detail(self, name: str, find: Callable[[], object]) -> None:
        """In a replay, adds what `find` gives to the last recorded step's list of that name. It may send queries."""
        if self._showing and (step := self._last):
            with self.unrecorded():
                step.details.setdefault(name, []).append(find())

    def drop(self, *tables: exp.Expr) -> None:
        for table in tables:
            if table.name in self._is_view:
                self.engine.drop_temporary(table.name, view=self._is_view[table.name])
                del self._is_view[table.name]

    def keep(self, table: exp.Expr | None) -> None:
        """Let a table outlive its scope. It still goes when the call ends."""
        if table is not None:
            self._kept.add(table.name)

    @contextmanager
    def scope(self, *, outermost: bool = False) -> Iterator[None]:
        """Drops the work tables that are made inside it."""
        before = set(self._is_view)
        try:
            yield
        finally:
            spared = before if outermost else before | self._kept
            for name in reversed([name for name in self._is_view if name not in spared]):
                with suppress(EngineError):  # the first error is the one to report
                    self.drop(q.table(name))

    def unrecorded(self, quiet: bool = True) -> AbstractContextManager[None]:
        """For repeats of queries that are on record already."""
        return self._setting("recording", self.recording and not quiet)

    def checking(self) -> AbstractContextManager[None]:
        """For queries that are no part of the method."""
        return self._setting("_checking", True)

    def tune_for(self, rows: int) -> None:
        """Settings that suit a table of this size, until the call ends."""
        self.tuning.enter_context(self.engine.tuned_for(rows))

    def until(self, deadline: float | None) -> AbstractContextManager[None]:
        """Starts no query after this moment of `time.monotonic`."""
        return self._setting("_deadline", deadline)

    @contextmanager
    def _setting(self, attribute: str, value: object) -> Iterator[None]:
        before = getattr(self, attribute)
        setattr(self, attribute, value)
        try:
            yield
        finally:
            setattr(self, attribute, before)

    def _claim(self, name: str, *, view: bool) -> str:
        self._is_view[free := self._free_name(name)] = view
        return free

    def _free_name(self, name: str) -> str:
        candidates = (
            f"sqlmine_{name}" + (f"_{number}" if number > 1 else "") + self.engine.work_suffix
            for number in self._numbers[name]
        )
        free = next(candidate for candidate in candidates if candidate not in self._taken)
        self._taken.add(free)
        return free

    def _start(self, title: str, query: Fragment) -> str:
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise OutOfTime
        if self._progress:
            self._progress(title)
        return render(query, self.engine.dialect)

    def _record(self, step: Step, result: pa.Table | exp.Table | None = None) -> None:
        if self.recording:
            self._last, self._result = step, result
            step.is_check = self._checking
            # The checks are listed first, even one that waits until the method needs it.
            self.steps.insert(sum(one.is_check for one in self.steps) if step.is_check else len(self.steps), step)


@contextmanager
def workspace(engine: Engine, progress: Progress | None = None, *, showing: bool = False) -> Iterator[Workspace]:
    with engine.tuned():
        work = Workspace(engine, progress, showing=showing)
        with work.tuning, work.scope(outermost=True):
            yield work
