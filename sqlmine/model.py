"""One stored version of a model."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property, partial
from html import escape
from typing import TYPE_CHECKING, Any, overload

import pyarrow as pa

from sqlmine import deciding, training, updating
from sqlmine.algorithms.rule import Rule
from sqlmine.arguments import check_flag, checked_methods
from sqlmine.errors import SqlmineError
from sqlmine.evaluation import metrics
from sqlmine.evaluation.drift import drift
from sqlmine.evaluation.report import Report
from sqlmine.features.decision import Costs
from sqlmine.features.labels import decision_for
from sqlmine.features.preparation import MOST_NAMED_ROWS
from sqlmine.predicting import Predictions
from sqlmine.query.steps import Step
from sqlmine.query.templates import render
from sqlmine.query.workspace import workspace
from sqlmine.sources.files import File
from sqlmine.store import saved
from sqlmine.store.catalog import Catalog, Entry
from sqlmine.store.record import ModelRecord
from sqlmine.store.redaction import storable
from sqlmine.store.version import Version
from sqlmine.teaching.summary import summary

if TYPE_CHECKING:
    from sqlmine.algorithms.lessons.subject import RowChoice
    from sqlmine.reports.picture import Diagram, Picture
    from sqlmine.teaching.subject import StoredSubject

log = logging.getLogger("sqlmine")

_SHORT_LINES = 48
# Up to this many rows, one holdout would be too few to judge by.
_CROSS_VALIDATED_ROWS = 2_000


@checked_methods
class Model:
    """It stays on its own version, whichever is active later."""

    def __init__(
        self,
        validate: Callable[..., Report],
        catalog: Catalog,
        entry: Entry,
        record: ModelRecord,
        source: object = None,
        steps: list[Step] | None = None,
    ) -> None:
        self._whole_steps = steps  # known only to the call that trained it
        self._catalog, self._entry, self._engine = catalog, entry, catalog.engine
        self._validate, self._record = validate, record
        self._scoring, self._version = record.scoring, Version(self._engine, entry, record)
        self._opened = self._version.opened
        given = record.source if source is None else source
        self._source = File(**given) if isinstance(given, dict) else given
        schema = self._record.fitted.schema
        self.name: str = entry.name
        self.version: int = entry.version
        self.algorithm: str = self._record.algorithm
        self.options: dict[str, Any] = dict(self._record.options)
        self.target: str = schema.target.column
        self.features: list[str] = schema.columns
        self.classes: list[Any] = list(schema.labels)
        self.rows: int = self._record.rows
        self.notices: list[str] = list(self._record.notices)

    @overload
    def predict(
        self,
        source: object,
        *,
        into: None = None,
        replace: bool = False,
        prefix: str = "",
        as_typed: bool = False,
        probabilities: bool = False,
    ) -> pa.Table: ...

    @overload
    def predict(
        self,
        source: object,
        *,
        into: str,
        replace: bool = False,
        prefix: str = "",
        as_typed: bool = False,
        probabilities: bool = False,
    ) -> None: ...

    def predict(
        self,
        source: object,
        *,
        into: str | None = None,
        replace: bool = False,
        prefix: str = "",
        as_typed: bool = False,
        probabilities: bool = False,
    ) -> pa.Table | None:
        """The source's columns and rows, plus `prediction` and its `probability`.

        With `probabilities`, a column `probability_<label>` for each class follows.
        With `into`, they are written to that table and nothing is fetched.
        With `as_typed`, the columns of a CSV file or a workbook that the model does not use stay text.
        """
        predictions = Predictions(self._version, probabilities, prefix)
        if into is None:
            return predictions.fetch(source, as_typed)
        predictions.write_table(source, into, as_typed, replace)
        return None

    def predict_to_file(
        self, source: object, path: str | os.PathLike[str], *, prefix: str = "", probabilities: bool = False
    ) -> None:
        """Write what `predict` gives to a CSV or Parquet file, whole or not at all."""
        Predictions(self._version, probabilities, prefix).write_file(source, path)

    def prediction_sql(self, source: object, *, dialect: str | None = None, probabilities: bool = False) -> str:
        """A SELECT that gives what `predict` gives, and needs no sqlmine function.

        With a `dialect` it stands alone, and so for k-NN contains the training rows.
        """
        return Predictions(self._version, probabilities).sql(source, dialect)

    def export(
        self,
        source: str | None = None,
        *,
        dialect: str | None = None,
        form: str = "select",
        probabilities: bool = False,
    ) -> str:
        """`prediction_sql` as a "select", a "view" or a "dbt" model, for a table that need not be here.

        Without a `source`, it reads a table named like the model. One that is not here keeps only its features.
        A model too large for one statement gives a script that first stores it in a table.
        """
        return Predictions(self._version, probabilities).script(source or self.name, dialect, form)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON that `Database.load` reads on any engine."""
        saved.write(path, self.name, self._record, self._version.stored_rows())

    def evaluate(self, source: object, *, positive: object = None) -> Report:
        """Measure the model on labelled rows. `positive` changes whose metrics are reported, not any label."""
        schema = self._record.fitted.schema
        if positive is not None:
            chosen = decision_for(schema.target, positive, None, None).positive
            schema = dataclasses.replace(schema, decision=dataclasses.replace(schema.decision, positive=chosen))
        with self._engine.lock:
            self._engine.check_no_transaction("evaluate")
            with self._opened(source) as opened, workspace(self._engine) as work:
                reference, weighted = self._entry.reference, self._version.weighted
                report = metrics.evaluate(work, self._scoring, schema, opened, reference, weighted)
                for notice in report.notices:
                    log.warning(notice)
                report.notices += self._version.check_missing(opened)
                return report

    def drift(self, source: object) -> pa.Table:
        """How far each feature, and the prediction, has moved since training. It needs no labels."""
        with self._opened(source) as opened:
            return drift(self._engine, self._scoring, self._record.profile, opened, self._entry.reference)

    def update(self, source: object, *, activate: bool = True, **options: Any) -> Model:
        """A new version that has also learnt these rows, without reading the old ones."""
        check_flag("activate", activate)
        with self._engine.lock:
            self._engine.check_can_store_models("update a model")
            with self._opened(source) as opened, workspace(self._engine) as work:
                record = updating.update(work, opened, self._record, options)
                entry, stored = self._catalog.publish(self.name, record, storable(work.steps), activate=activate)
                return Model(self._validate, self._catalog, entry, stored, None, work.steps)

    def with_decision(
        self,
        *,
        positive: object = None,
        threshold: float | None = None,
        costs: Costs | None = None,
        activate: bool = True,
    ) -> Model:
        """A new version with the same probabilities and this decision rule. Given none, the likeliest class wins."""
        check_flag("activate", activate)
        with self._engine.lock:
            return self._published(deciding.with_decision(self._record, positive, threshold, costs), activate)

    def tune_threshold(
        self,
        source: object,
        metric: str = "f1_score",
        costs: Costs | None = None,
        *,
        positive: object = None,
        activate: bool = True,
    ) -> Model:
        """A new version with the threshold that has the best `metric`, or the least cost, on these labelled rows."""
        check_flag("activate", activate)
        with self._engine.lock:
            self._engine.check_can_store_models("tune a threshold")
            with self._opened(source) as opened, workspace(self._engine) as work:
                record = deciding.tune_threshold(work, self._version, opened, metric, costs, positive)
            return self._published(record, activate)

    def _published(self, record: ModelRecord, activate: bool) -> Model:
        """A version that came of the same training as this one."""
        entry, stored = self._catalog.publish(self.name, record, self._catalog.steps(self._entry), activate=activate)
        return Model(self._validate, self._catalog, entry, stored, self._source, self._whole_steps)

    @cached_property
    def steps(self) -> list[Step]:
        """The training queries as they ran. Read from the catalog, they have only the results that decided."""
        with self._engine.lock:
            return self._whole_steps or self._catalog.steps(self._entry)

    def replay_steps(self, source: object = None) -> list[Step]:
        """`steps` with all their results, from training again on `source`, by default the training rows."""
        from sqlmine.teaching.replay import replayed_steps

        with self._engine.lock:
            return replayed_steps(self._subject(source))

    @property
    def parameters(self) -> dict[str, Any]:
        """What was learnt, as plain data."""
        return dict(deepcopy(self._record.fitted.params))

    @property
    def history(self) -> pa.Table:
        """The loss or the fitness after each iteration. It is empty for a method that does not iterate."""
        curves = self._scoring.classifier.history(self._record.fitted)
        length = max(map(len, curves.values()), default=0)
        return pa.table({"iteration": pa.array(range(1, length + 1), pa.int64())} | curves)

    @property
    def ranking(self) -> pa.Table:
        """The candidates that `auto` compared, the winner first. It is empty for any other algorithm."""
        return pa.Table.from_pylist(self._record.ranking)

    def rules(self, *, simplify: bool = False, source: object = None) -> list[Rule]:
        """An IF-THEN rule per leaf.

        For C4.5, `simplify` drops the conditions that do not help on `source`, by default the training rows.
        """
        classifier, fitted = self._scoring.classifier, self._record.fitted
        if simplify:
            with self._opened(self._or_training_source(source)) as opened, workspace(self._engine) as work:
                rules = classifier.simplified_rules(fitted, self.options, work, opened)
        else:
            rules = classifier.rules(fitted)
        for rule in rules:
            if (where := self._scoring.on_source(rule)) is not None:
                rule.sql = render(where, self._engine.dialect)
        return rules

    def importance(self) -> pa.Table:
        """Each column's share of what the model relies on, the largest first."""
        return self._record.importance()

    def validate(self, source: object = None, **splitting: Any) -> Report:
        """`Database.validate` with this model's own settings, by default on its training rows.

        Without `splitting`, a small table gets five folds and a large one a holdout of a quarter.
        """
        if not splitting:
            small = self.rows <= _CROSS_VALIDATED_ROWS
            splitting = {"folds": min(5, self.rows)} if small else {"method": "holdout", "test_size": 0.25}
            most = self._scoring.classifier.most_tested(self._record.fitted)
            if most and most < (self.rows if small else self.rows / 4):
                splitting = {"method": "holdout", "test_size": min(most / self.rows, 0.25)}
            splitting |= {key: self.options[key] for key in ("group", "time") if self.options.get(key)}
        settings = training.settings_of(self._record)
        notices = self._record.notices if self.rows <= MOST_NAMED_ROWS else []
        return self._validate(self._or_training_source(source), notices, **settings, **splitting)

    def training_sql(self) -> str:
        """The steps as a script that runs in a client without sqlmine."""
        from sqlmine.teaching.steps import script

        return script(self.steps, self._engine.dialect)

    def lesson(
        self, path: str | os.PathLike[str], *, row: RowChoice = None, source: object = None, exercise: bool = False
    ) -> None:
        """Write one self-contained page that shows how the model was learnt, and works through one `row`.

        An `exercise` hides each answer behind a click, and prints as a worksheet.
        """
        from sqlmine.reports.saving import page_file
        from sqlmine.teaching.lesson import lesson

        with self._engine.lock, page_file(path) as draft:
            draft.write_text(lesson(self._subject(source), row, exercise=exercise), encoding="utf-8")

    def plot(
        self,
        kind: str | None = None,
        *,
        features: Sequence[str] | None = None,
        row: RowChoice = None,
        source: object = None,
    ) -> Picture | Diagram:
        """A picture that a notebook shows and `.save(path)` writes; by default the most telling one."""
        from sqlmine.teaching.plots import plot

        with self._engine.lock:
            return plot(self._subject(source), kind, features, row)

    def _subject(self, source: object) -> StoredSubject:
        from sqlmine.teaching.subject import StoredSubject

        if source is None and self._source is not None:
            with suppress(SqlmineError), self._opened(self._source) as opened:
                self._scoring.inputs_from(opened), opened.column(self.target)
                source = self._source
        record = self._record
        return StoredSubject(
            scoring=self._scoring,
            options=record.options,
            rows=record.rows,
            class_weights=record.class_weights,
            notices=record.notices,
            steps=self.steps,
            engine=self._engine,
            open=self._opened,
            source=source,
            reference=self._entry.reference,
            record=record,
            validate=partial(self.validate, source),
        )

    def _or_training_source(self, source: object) -> object:
        found = self._source if source is None else source
        if found is None:
            raise SqlmineError(f'The rows that "{self.name}" learnt from have no name here. Pass them as source.')
        return found

    def describe(self, *, full: bool = False, notices: bool = True) -> str:
        """What `str(model)` gives; with `full`, nothing is cut."""
        return summary(self._entry.reference, self._record, None if full else _SHORT_LINES, notices)

    def __str__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"

    def __repr__(self) -> str:
        return f"<Model {self._entry.reference}: {self.algorithm}, predicts {self.target}>"
