"""A model as the subject of a lesson or a picture: what it learnt, and what it says about chosen rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.options import is_whole
from sqlmine.algorithms.scoring import Scoring
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.features.preparation import MOST_NAMED_ROWS as MOST_NAMED_ROWS
from sqlmine.features.preparation import identifier_of
from sqlmine.features.random_keys import hashed
from sqlmine.features.reading import read
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Engine, Source
from sqlmine.query.nodes import Expr
from sqlmine.query.steps import Step, plain_types
from sqlmine.query.templates import Fragment, With, bind, render, select, subquery
from sqlmine.query.workspace import Record
from sqlmine.reports.tables import cell
from sqlmine.scoring.explanation import CHOICE
from sqlmine.sources.values import rows_of

# A row's place in the source, counted from 1, or its values by column.
RowChoice = int | Mapping[str, Any] | None
# Each of the schema's inputs, by its `input_name`.
Row = dict[str, Any]

_SAMPLE_ROWS = 400
STORED_ROWS = q.table("stored_rows")


@dataclass(frozen=True)
class Subject:
    scoring: Scoring
    options: Mapping[str, Any]
    rows: int  # that it learnt from
    class_weights: Sequence[float]  # of those rows
    notices: Sequence[str]
    steps: Sequence[Step]  # a result is None if it is not stored and training was not repeated
    engine: Engine
    open: Callable[[object], AbstractContextManager[Source]]
    source: object  # None if the rows cannot be found

    @property
    def fitted(self) -> FittedModel:
        return self.scoring.fitted

    @property
    def schema(self) -> Schema:
        return self.fitted.schema

    @property
    def plain_features(self) -> list[Feature]:
        """The numbers and categories that a row gives, which a picture can take as its sides."""
        return [feature for feature in self.schema.features if not feature.summary_of]

    @property
    def is_weighted(self) -> bool:
        return any(map(self.options.get, ("sample_weight", "class_weight")))

    def fetch(self, query: Fragment) -> pa.Table:
        return self.engine.fetch(render(query, self.engine.dialect))

    def first_rows(self, count: int) -> pa.Table:
        """The features and the label. In a small table, its identifier too."""
        with self.open(self.source) as opened:
            shown = {opened.column(f.column) for f in (*self.schema.inputs, self.schema.target) if not f.path}
            identifier = identifier_of(opened, self.notices)
            if identifier and self.fetch(select([q.COUNT], opened.relation))[0][0].as_py() <= MOST_NAMED_ROWS:
                shown.add(identifier)
            # A struct or a JSON object may hold fields that were left out.
            fields = [q.named(read(f, opened.column(f.root)), f.name) for f in self.schema.inputs if f.path]
            columns = [*fields, *(q.col(column.name) for column in opened.columns if column in shown)]
            return self.fetch(bind("features/head", columns=columns, rows=opened.relation, most=q.integer(count)))

    def usable_rows(self) -> int:
        """How many of the source's rows training would use now."""
        with self.open(self.source) as opened:
            counted = select([q.call("COUNT", q.when(self._is_usable(opened), q.integer(1)))], opened.relation)
            return int(self.fetch(counted)[0][0].as_py())

    def _is_usable(self, opened: Source) -> Expr:
        usable = q.among(read(self.schema.target, opened.column(self.schema.target.column)), self.schema.classes)
        if weight := opened.find(self.options.get("sample_weight", "")):
            return q.all_of(usable, q.gt(read(Feature(weight.name, weight.kind, True), weight), q.integer(0)))
        return usable

    @cached_property
    def rows_to_draw(self) -> list[Record]:
        """The named rows or else a sample, as their inputs and `label`. There are none if the source is gone."""
        if self.source is None or self.named_rows:
            return self.named_rows
        with self.open(self.source) as opened:
            rows = subquery(select(self._labelled(opened), opened.relation, self._is_usable(opened)), "labelled")
            order = hashed(0, *(feature.input for feature in self.schema.inputs))
            query = bind("query/first_rows", source=rows, order=q.ascending([order]), rows=q.integer(_SAMPLE_ROWS))
            return list(self.fetch(query).to_pylist())

    @cached_property
    def named_rows(self) -> list[Record]:
        """All the training rows of a small table, as `name`, their inputs and `label`. A larger table gives none."""
        if self.source is None or self.rows > MOST_NAMED_ROWS:
            return []
        with self.open(self.source) as opened:
            identifier = identifier_of(opened, self.notices)
            columns = [*self._labelled(opened), q.named(self._is_usable(opened), q.internal("usable"))]
            columns += [q.named(q.col(identifier.name), q.internal("name"))] if identifier else []
            query = bind("features/head", columns=columns, rows=opened.relation, most=q.integer(MOST_NAMED_ROWS + 1))
            found = self.fetch(query).to_pylist()
        rows = [row | {"name": cell(row.get("name", at))} for at, row in enumerate(found, 1) if row.pop("usable")]
        return rows if len(rows) == self.rows and len(found) <= MOST_NAMED_ROWS else []

    def _labelled(self, opened: Source) -> list[Expr]:
        label = q.named(read(self.schema.target, opened.column(self.schema.target.column)), q.internal("label"))
        return [*(q.named(value, name) for name, value in self.scoring.inputs_from(opened).items()), label]

    def row(self, choice: RowChoice) -> Row:
        """By default the source's first row or, without a source, one of middling values."""
        if isinstance(choice, Mapping):
            return self._first_of(self._as_table(choice), 1)
        if choice is not None and not (is_whole(choice) and choice >= 1):
            raise SqlmineError(f"row must be a row's number, counted from 1, or its values by column, not {choice!r}.")
        if self.source is None and choice is not None:
            raise SqlmineError("The training rows cannot be found. Pass them as source, or give the row's values.")
        return self.middling() if self.source is None else self._first_of(self.source, choice or 1)

    def middling(self, sample: Sequence[Record] = ()) -> Row:
        """A composite has no middle, and so is missing."""

        def middle(feature: Feature) -> Any:
            seen = sorted(row[feature.input_name] for row in sample if row[feature.input_name] is not None)
            if feature.numeric:
                return seen[len(seen) // 2] if seen else feature.low / 2 + feature.high / 2
            return max(seen or feature.levels, key=seen.count, default=None)

        missing = dict.fromkeys(feature.input_name for feature in self.schema.composites)
        return {feature.input_name: middle(feature) for feature in self.plain_features} | missing

    def _as_table(self, values: Mapping[str, Any]) -> pa.Table:
        given = {str(name).lower(): deepcopy(value) for name, value in values.items()}
        for feature in self.schema.inputs:
            if feature.path and feature.column.lower() in given:  # account.plan stands for {account: {plan: ...}}
                *parents, key = feature.root.lower(), *feature.path[1:]
                value, holder = given.pop(feature.column.lower()), given
                for parent in parents:
                    holder = holder.setdefault(parent, {})
                holder[key] = value
        for name in given.keys() - {column.lower() for column in (*self.schema.roots, self.schema.target.column)}:
            raise SqlmineError(f'The model has no feature "{name}".{did_you_mean(name, self.schema.columns)}')
        found = {column: given.get(column.lower()) for column in self.schema.roots}
        return pa.table(
            {name: pa.array([value], pa.string() if value is None else None) for name, value in found.items()}
        )

    def _first_of(self, source: object, number: int) -> Row:
        with self.open(source) as opened:
            inputs = [q.named(value, name) for name, value in self.scoring.inputs_from(opened).items()]
            query = bind("query/one_row", columns=inputs, source=opened.relation, skipped=q.integer(number - 1))
            rows: list[Row] = self.fetch(query).to_pylist()
            if not rows:
                raise SqlmineError(f"{opened.title} has no row {number:,}.")
            return rows[0]

    def inputs(self, row: Row) -> dict[str, Expr]:
        def constant(feature: Feature) -> Expr:
            if (value := row[feature.input_name]) is None:
                return q.cast(q.NULL, feature.value_type)
            if isinstance(value, list):
                return q.cast(q.array(list(map(q.constant, value))), feature.value_type)
            return q.double(value) if feature.numeric else q.text(value)

        features = (*self.schema.features, *self.schema.composites)
        return {feature.input_name: constant(feature) for feature in features if feature.input_name in row}

    def query(self, row: Row, results: Mapping[str, Expr]) -> With:
        """`results` for one row. They may read the explanation's stages too."""
        one = subquery(bind("query/constants", columns=[q.named(q.integer(1), q.internal("one"))]), "one_row")
        return self.scoring.query(one, self.inputs(row), [], results, stages=self.scoring.explanation.stages)

    def self_contained(self, query: With, rows: pa.Table) -> str:
        """A query that reads `STORED_ROWS`, with those rows written in, so that it needs no catalog."""
        given = (STORED_ROWS.name, "Rows that the model keeps.", q.rows(plain_types(rows), list(rows_of(rows))))
        return render(With([given, *query.queries], query.select, query.comment), self.engine.dialect)

    def values(self, row: Row, results: Mapping[str, Expr]) -> Record:
        found: Record = self.fetch(self.query(row, results)).to_pylist()[0]
        return found

    def scored(self, rows: Sequence[Row], results: Sequence[Expr]) -> list[list[Any]]:
        """`results` for each of these rows, which have no composites."""
        features = {f"given_{at}": feature for at, feature in enumerate(self.plain_features)}
        types = {"place": "INTEGER"} | {name: feature.value_type for name, feature in features.items()}
        listed = q.rows(types, [[at, *(row[f.input_name] for f in features.values())] for at, row in enumerate(rows)])
        inputs = {feature.input_name: q.internal(name) for name, feature in features.items()}
        named = {f"value_{at}": value for at, value in enumerate(results)}
        found = self.fetch(self.scoring.query(subquery(listed, "listed"), inputs, ["place"], named))
        return list(map(list, rows_of(found.sort_by("place").select(list(named)))))

    def summaries(self, row: Row) -> Row:
        """The inputs of the features that are computed from the row's composites."""
        wanted = {f"summary_{at}": feature for at, feature in enumerate(self.schema.features) if feature.summary_of}
        found = self.values(row, {name: feature.input for name, feature in wanted.items()}) if wanted else {}
        return {feature.input_name: found[name] for name, feature in wanted.items()}

    def on_grid(
        self, row: Row, across: tuple[Feature, Sequence[Any]], up: tuple[Feature, Sequence[Any]], **more: Expr
    ) -> list[Record]:
        """The class number, counted from 1, and `more` at each point of a grid. Other features are as in `row`."""
        inputs, axes = self.inputs(row), {}
        for name, (feature, values) in {"across": across, "up": up}.items():
            types = {f"{name}_place": "INTEGER", f"{name}_value": "DOUBLE" if feature.numeric else "VARCHAR"}
            axes[name], inputs[feature.input_name] = q.rows(types, list(enumerate(values))), q.internal(f"{name}_value")
        query = self.scoring.query(
            bind("scoring/grid", **axes), inputs, ["across_place", "up_place"], {"class": CHOICE} | more
        )
        return list(self.fetch(query).to_pylist())
