"""Delivers a version's predictions: to Python, to a table, to a file, or as SQL."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import replace

import pyarrow as pa

from sqlmine.algorithms.scoring import Scoring
from sqlmine.errors import SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import Source
from sqlmine.query.templates import Fragment, render, select, subquery
from sqlmine.scoring import export
from sqlmine.sources.files import File
from sqlmine.sources.output import check_output, output_format, write_rows
from sqlmine.sources.tables import is_file, is_query
from sqlmine.store.version import Version


class Predictions:
    def __init__(self, version: Version, probabilities: bool, prefix: str = "") -> None:
        self._version, self._engine, self._prefix = version, version.engine, prefix
        scoring = version.record.scoring
        self._scoring: Scoring = replace(scoring, every_class=True) if probabilities else scoring

    def fetch(self, source: object, as_typed: bool) -> pa.Table:
        with self._version.opened(source, others_as_typed=as_typed) as opened:
            # A search is slow to plan, and copying its result costs little beside it.
            fetch = self._engine.fetch_summary if self._scoring.training_rows_held else self._engine.fetch
            predicted = fetch(self._fetched_exactly(opened))
            self._version.check_missing(opened)
            return predicted

    def write_table(self, source: object, name: str, as_typed: bool, replacing: bool) -> None:
        with self._engine.lock:
            self._engine.check_writable("write predictions")
        with self._version.opened(source, others_as_typed=as_typed) as opened:
            query = render(self._scoring.prediction(opened, self._prefix), self._engine.dialect)
            self._engine.write_table(name, query, opened, replace=replacing)
            self._version.check_missing(replace(opened, relation=self._engine.table_named(name), rescannable=True))

    def write_file(self, source: object, path: str | os.PathLike[str]) -> None:
        if isinstance(trained_on := self._version.record.source, dict):
            check_output(path, File(trained_on["path"]).paths, "the model's training file")
        with self._version.opened(source, others_as_typed=output_format(path) == "csv") as opened:
            check_output(path, self._engine.files_read(opened))
            with self._engine.stream(self._fetched_exactly(opened)) as rows:
                write_rows(rows, path)
            self._version.check_missing(opened)

    def _fetched_exactly(self, source: Source) -> str:
        """The SQL of a prediction, with the columns that would be altered on the way to Python cast to text."""
        prediction: Fragment = self._scoring.prediction(source, self._prefix)
        if as_text := set(filter(self._engine.fetches_as_text, source.columns)):
            columns = [
                q.named(q.idiom("text", q.col(column.name)), column.name) if column in as_text else q.col(column.name)
                for column in source.columns
            ]
            added = map(q.col, self._scoring.results(self._prefix))
            prediction = select([*columns, *added], subquery(prediction, "predicted"))
        return render(prediction, self._engine.dialect)

    def sql(self, source: object, dialect: str | None) -> str:
        spelling = self._engine.dialect if dialect is None else dialect_named(dialect)
        with self._version.opened(source) as opened:
            rows = None if dialect is None else self._version.stored_rows()
            named = export.in_dialect(opened, self._engine.dialect, spelling)
            return export.standalone(self._scoring, named, rows, spelling)

    def script(self, source: str, dialect: str | None, form: str) -> str:
        if form not in export.FORMS:
            raise SqlmineError(f"form must be {' or '.join(map(repr, export.FORMS))}, not {form!r}.")
        version, engine = self._version, self._engine
        spelling = dialect_named(dialect or engine.dialect.name)
        with engine.lock, ExitStack() as stack:
            if is_query(source) or is_file(source) or engine.table_exists(engine.table_named(source)):
                named = export.in_dialect(stack.enter_context(version.opened(source)), engine.dialect, spelling)
            else:
                named = export.absent_table(source, version.schema, spelling)
            return export.script(version.entry.name, self._scoring, named, version.stored_rows(), spelling, form)
