"""A connection to the database in which models are trained and kept."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol, Self, runtime_checkable

import pyarrow as pa

from sqlmine import promoting, statements, training
from sqlmine.algorithms import classifier_named
from sqlmine.algorithms.options import resolve
from sqlmine.algorithms.trees.first_split import with_first_split
from sqlmine.arguments import check_flag, checked, checked_methods
from sqlmine.backends import catalog_of, open_engine
from sqlmine.errors import SqlmineError
from sqlmine.evaluation import comparison
from sqlmine.evaluation.report import Promotion, Ranking, Report
from sqlmine.evaluation.splits import Splitting
from sqlmine.evaluation.validation import Trial, validate
from sqlmine.features.candidates import Request, names
from sqlmine.features.decision import Costs
from sqlmine.features.labels import ClassWeight
from sqlmine.model import Model
from sqlmine.query.engine import Engine, Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.workspace import Progress, Workspace, workspace
from sqlmine.sources.opening import open_source
from sqlmine.store import saved
from sqlmine.store.catalog import check_name
from sqlmine.store.redaction import storable
from sqlmine.store.resolving import resolve_model


@checked
def connect(database: object = None, *, read_only: bool = False) -> Database:
    """Use a DuckDB file or connection, a PostgreSQL URL or a SparkSession. Given nothing, work in memory."""
    return Database(open_engine(database, read_only))


def _trial(algorithm: str, given: Mapping[str, Any]) -> Trial:
    classifier = classifier_named(algorithm)
    given = dict(given)
    if "first_split" not in classifier.options and given.pop("first_split", None) is not None:
        raise SqlmineError(f"first_split is for the single trees (id3, c45, cart, chaid and quest), not {algorithm}.")
    return Trial(classifier, resolve(algorithm, classifier.options, given))


@runtime_checkable
class _Granting(Protocol):
    """A catalog on an engine that has roles."""

    def grant(self, name: str, role: str) -> None: ...

    def revoke(self, name: str, role: str) -> None: ...


@checked_methods
class Database:
    """Trains and keeps models. As a context manager, it closes a connection that it opened itself."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._catalog = catalog_of(engine)
        #: Called with the title of each query before it runs.
        self.progress: Progress | None = None

    def train(
        self,
        name: str,
        source: object,
        *,
        target: str,
        algorithm: str = "cart",
        features: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        categorical: Sequence[str] = (),
        text: Sequence[str] = (),
        include: Sequence[str] = (),
        by: str | None = None,
        sample_weight: str | None = None,
        class_weight: ClassWeight = None,
        seed: int = 0,
        positive: object = None,
        threshold: float | None = None,
        costs: Costs | None = None,
        min_frequency: int | None = None,
        activate: bool = True,
        **options: Any,
    ) -> Model:
        """Train on all labelled rows of `source`, and store the model as the active version of `name`.

        With `activate=False` it is only a candidate, for `promote` or `activate`.
        """
        request = Request(
            target,
            features,
            exclude,
            categorical,
            sample_weight,
            class_weight,
            seed,
            positive,
            threshold,
            costs,
            min_frequency,
            text,
            include,
            by,
        )
        return self._train(name, source, request, _trial(algorithm, options), activate)

    def _train(
        self, name: str, source: object, request: Request, trial: Trial, activate: bool, only_new: bool = False
    ) -> Model:
        check_flag("activate", activate)
        check_name(name)
        with self._engine.lock, self._engine.remembering():
            self._engine.check_can_store_models("train")
            self._catalog.stored_format()  # refuses a newer catalog before the work, not after
            with self._opened(source, request) as (opened, request, work):
                record = training.train(work, opened, request, trial.classifier, trial.options)
                if self.progress:  # it may have used the connection
                    self._engine.forget()
                entry, stored = self._catalog.publish(
                    name, record, storable(work.steps), only_new=only_new, activate=activate
                )
            return Model(
                self._validate_again,
                self._catalog,
                entry,
                stored,
                source if record.source is None else None,
                work.steps,
            )

    def validate(
        self,
        source: object,
        *,
        target: str,
        algorithm: str = "cart",
        method: str = "kfold",
        folds: int | str | None = None,
        test_size: float | None = None,
        repeats: int | None = None,
        group: str | None = None,
        time: str | None = None,
        **options: Any,
    ) -> Report:
        """Estimate how an algorithm does on rows that it has not seen. `options` are those of `train`."""
        splitting = Splitting(method, folds, test_size, repeats, group, time)
        request = Request.taken_from(options := options | {"target": target})
        return self._validated(source, request, splitting, [_trial(algorithm, options)])[0]

    def compare(
        self,
        source: object,
        *,
        target: str,
        algorithms: Sequence[Any] | Mapping[str, Any] | None = None,
        rank_by: str | None = None,
        **options: Any,
    ) -> Ranking:
        """Rank algorithms on the same folds. `options` are those of `validate`.

        An entry is a name or a pair such as `("cart", {"max_depth": [2, 4]})`, where a list is searched.
        """
        splitting = Splitting.taken_from(options)
        request = Request.taken_from(options := options | {"target": target})
        rank_by = comparison.checked_measure(rank_by, "accuracy", has_costs=bool(request.costs))
        entries = comparison.expanded(algorithms, options)
        trials = [_trial(*entry) for entry in entries]
        reports = self._validated(source, request, splitting, trials)
        return comparison.rank(entries, reports, [trial.seconds for trial in trials], rank_by)

    def _validate_again(self, source: object, notices: Sequence[str], /, *, algorithm: str, **options: Any) -> Report:
        """A stored model names its features, so only its training's `notices` tell which column names the rows."""
        splitting, request = Splitting.taken_from(options), Request.taken_from(options)
        return self._validated(source, request, splitting, [_trial(algorithm, options)], notices)[0]

    def _validated(
        self, source: object, request: Request, splitting: Splitting, trials: list[Trial], notices: Sequence[str] = ()
    ) -> list[Report]:
        with self._engine.lock, self._engine.remembering():
            self._engine.check_no_transaction("validate")
            with (
                self._opened(source, request) as (opened, request, work),
                training.prepared(work, opened, request, splitting.carried(opened), naming=notices) as data,
            ):
                for trial in trials:
                    trial.options = with_first_split(trial.options, opened, data)
                return validate(data, splitting, trials)

    @contextmanager
    def _opened(self, source: object, request: Request) -> Iterator[tuple[Source, Request, Workspace]]:
        named = [*names(request.categorical, "categorical"), *names(request.text, "text")]
        as_text = {str(name).lower(): Kind.TEXT for name in named}
        expected = Expected(as_text, target=str(request.target).lower())
        with open_source(self._engine, source, expected) as opened, workspace(self._engine, self.progress) as work:
            yield *training.with_own_weights(opened, request), work

    def model(self, name: str) -> Model:
        """The active version of "name", or the fixed one of "name@2"."""
        with self._engine.lock:
            return Model(self._validate_again, self._catalog, *resolve_model(self._catalog, name))

    def load(self, path: str | os.PathLike[str], *, name: str | None = None) -> Model:
        """Store the model that `Model.save` wrote, as the active version of its own name or of `name`."""
        saved_name, record, rows = saved.read(path)
        check_name(name := saved_name if name is None else name)
        with self._engine.lock, ExitStack() as stack:
            self._engine.check_can_store_models("load a model")
            if rows is not None:
                record = record.with_rows(stack.enter_context(open_source(self._engine, rows)).relation)
            return Model(self._validate_again, self._catalog, *self._catalog.publish(name, record, []))

    def models(self) -> pa.Table:
        """A row per stored version, as in the view `sqlmine_models`."""
        with self._engine.lock:
            return self._catalog.listing()

    def activate(self, name: str, version: int) -> None:
        """Make `sqlmine_predict(name, ...)`, and every view that calls it, use this version."""
        with self._engine.lock:
            self._catalog.activate(f"{name}@{version}")

    def promote(
        self,
        name: str,
        source: object,
        rank_by: str = "log_loss",
        *,
        costs: Costs | None = None,
        significant: bool = False,
    ) -> Promotion:
        """Activate the newest version if it is better than the active one on these labelled rows.

        With `significant`, its lead must also be unlikely to be chance.
        """
        check_name(name)
        with self._engine.lock:
            self._engine.check_can_store_models("promote a version")
            return promoting.promote(self._catalog, name, source, rank_by, costs, significant, self.progress)

    def drop(self, name: str) -> None:
        """Drop every version of "name", or only the one of "name@2"."""
        with self._engine.lock:
            self._catalog.drop(name)

    def grant(self, name: str, role: str) -> None:
        """On PostgreSQL, let a role call every version of a model, now and after retraining. "public" is every role."""
        with self._engine.lock:
            self._granting("grant", name).grant(name, role)

    def revoke(self, name: str, role: str) -> None:
        """Take back what `grant` gave. Revoking from "public" closes a model that every role could call."""
        with self._engine.lock:
            self._granting("revoke", name).revoke(name, role)

    def _granting(self, action: str, name: str) -> _Granting:
        if not isinstance(self._catalog, _Granting):
            raise SqlmineError(
                f"Cannot {action}: only PostgreSQL has roles that sqlmine can grant a model to. "
                "Here, whoever can read the catalog can call every model, so restrict access to its files."
            )
        check_name(name)
        return self._catalog

    def upgrade(self) -> bool:
        """Migrate an older catalog, rebuild the SQL functions, and move a DuckDB 1.x file to the faster dispatch.

        Returns whether the file's storage format changed. DuckDB before 1.4 cannot open it afterwards.
        """
        with self._engine.lock:
            return self._catalog.upgrade()

    def sql(self, query: str) -> pa.Table:
        """Run SQL, including CREATE MODEL and DROP MODEL. Gives the last statement's result."""
        if not isinstance(query, str):
            raise SqlmineError(f"sql() takes text, not {type(query).__name__}.")
        result = pa.table({})
        with self._engine.lock:
            for statement in statements.split(query, self._engine.dialect.name):
                if isinstance(statement, statements.CreateModel):
                    result = self._create_model(statement)
                elif isinstance(statement, statements.DropModel):
                    result = self._drop_model(statement)
                else:
                    result = self._catalog.query(statement)
        return result

    def _create_model(self, statement: statements.CreateModel) -> pa.Table:
        if statement.if_not_exists and self._has(statement.name):
            return pa.table({})
        if not statement.replace:
            self._catalog.check_free(statement.name)
        options = dict(statement.options)
        request, activate = Request.taken_from(options), options.pop("activate", True)
        trial = _trial(options.pop("algorithm", "cart"), options)
        model = self._train(statement.name, statement.query, request, trial, activate, not statement.replace)
        return pa.table({column: [getattr(model, column)] for column in ("name", "version", "algorithm", "rows")})

    def _drop_model(self, statement: statements.DropModel) -> pa.Table:
        if not statement.if_exists or self._has(statement.name):
            self.drop(statement.name)
        return pa.table({})

    def _has(self, name: str) -> bool:
        return any(name in (entry.name, entry.reference) for entry in self._catalog.entries())

    def interrupt(self) -> None:
        """Stop the running DuckDB query, from another thread. Its call raises KeyboardInterrupt."""
        self._engine.interrupt()

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
