"""A scikit-learn estimator. Each call opens a DuckDB in memory and closes it, so a fitted one is plain data."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sqlmine.algorithms.scoring import Scoring
from sqlmine.backends import open_engine
from sqlmine.database import connect
from sqlmine.errors import SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.templates import render
from sqlmine.scoring.selecting import plan_query
from sqlmine.sources.opening import open_source
from sqlmine.sources.tables import arrow_table, is_pandas
from sqlmine.store import saved
from sqlmine.store.record import ModelRecord

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_consistent_length,
        check_is_fitted,
        column_or_1d,
        validate_data,
    )
except ImportError as error:
    raise ImportError('This needs scikit-learn 1.6 or later. Install sqlmine with its extra "sklearn".') from error

_NAME = "model"


class EstimatorError(SqlmineError, ValueError):
    """sqlmine's error, of the type that scikit-learn's callers catch."""


class SqlmineClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Trains and scores in SQL. `options` are those of `Database.train`, such as `max_depth`, `text` or `seed`.

    The columns of an array are called x0, x1 and so on. Fitting sets `classes_` and `notices_`.
    """

    def __init__(self, algorithm: str = "cart", **options: Any) -> None:
        self.algorithm = algorithm
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"algorithm": self.algorithm, **self._options}

    def set_params(self, **params: Any) -> Self:
        """Takes any name, since which ones are options depends on the algorithm. `fit` checks them."""
        self.algorithm = params.pop("algorithm", self.algorithm)
        self._options = self._options | params
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.__dict__.pop("_definition", None)  # a failed fit must not leave the old model under new column names
        # A grid made by NumPy holds its own scalars.
        options = {
            key: value.item() if isinstance(value, np.generic) else value for key, value in self._options.items()
        }
        with _estimator_errors(), TemporaryDirectory() as folder, connect() as db:
            table = self._table(X, reset=True)
            self.classes_, codes = _classes(y)
            check_consistent_length(table, codes)
            table, target = _with_column(table, "label", _labels(self.classes_).take(codes))
            if sample_weight is not None:
                if options.get("sample_weight") is not None:
                    raise SqlmineError("sample_weight is both an option and an argument of fit. Choose one.")
                table, options["sample_weight"] = _with_column(table, "weight", _weights(sample_weight, len(codes)))
            model = db.train(_NAME, table, target=target, algorithm=self.algorithm, **options)
            model.save(path := Path(folder, "model.json"))
            _, record, self._rows = saved.read(path)
        self.notices_, self._definition = model.notices, record.to_json()
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, unless `threshold` or `costs` decide otherwise."""
        _, (labels,) = self._scored(X, lambda scoring: [scoring.label])
        predicted: NDArray[Any] = self.classes_[self._positions(labels)]
        return predicted

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`. A class that had no weight gets 0."""
        scoring, columns = self._scored(X, lambda scoring: scoring.probabilities)
        probabilities = np.zeros((len(columns[0]), len(self.classes_)))
        probabilities[:, self._positions(pa.array(scoring.schema.labels))] = np.column_stack(columns)
        return probabilities

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `Database.load` stores on any engine."""
        saved.write(path, _NAME, self._record(), self._rows)

    def _record(self) -> ModelRecord:
        check_is_fitted(self)
        return ModelRecord.from_json(self._definition, q.table("sqlmine_stored"))

    def _scored(self, X: Any, wanted: Callable[[Scoring], Sequence[q.Expr]]) -> tuple[Scoring, list[pa.ChunkedArray]]:
        """One SELECT. Storing the model first would write all its macros on every call."""
        record = self._record()
        with _estimator_errors(), closing(open_engine(None, False)) as engine, ExitStack() as stack:
            source = stack.enter_context(open_source(engine, self._table(X, reset=False)))
            if self._rows is not None:
                record = record.with_rows(stack.enter_context(open_source(engine, self._rows)).relation)
            scoring = record.scoring
            results = {f"sqlmine_result_{at}": result for at, result in enumerate(wanted(scoring))}
            query = plan_query(source.relation, scoring.inputs_from(source), [], results, scoring.stages, in_order=True)
            return scoring, engine.fetch_summary(render(query, engine.dialect)).columns

    def _positions(self, labels: pa.Array | pa.ChunkedArray) -> NDArray[np.intp]:
        known = _labels(self.classes_)
        return np.asarray(pc.index_in(labels.cast(known.type), known), np.intp)

    def _table(self, X: Any, *, reset: bool) -> Any:
        """`X` with the column names of training. A pandas frame stays one, for its `category` columns."""
        is_frame = hasattr(X, "columns") and hasattr(X, "shape")
        if not is_frame:
            # NumPy would turn the numbers of a list into text, if it has any text.
            given = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            X = check_array(given, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = list(getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)]))
        if is_frame:
            return X.set_axis(names, axis=1) if is_pandas(X) else arrow_table(X).rename_columns(names)
        return pa.table({name: _column(values, name) for name, values in zip(names, X.T, strict=True)})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_definition")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@contextmanager
def _estimator_errors() -> Iterator[None]:
    try:
        yield
    except SqlmineError as error:
        raise EstimatorError(str(error)) from error


def _column(values: NDArray[Any], name: str) -> pa.Array:
    try:
        return pa.array(values.astype(np.float32) if values.dtype == np.float16 else values, from_pandas=True)
    except pa.ArrowException as error:
        raise TypeError(
            f'Column "{name}" of the X argument must be all strings, all numbers or all of one other type: {error}'
        ) from error


def _with_column(table: Any, name: str, values: pa.Array) -> tuple[Any, str]:
    """The table with one more column, and that column's name, which no other has."""
    taken = {own.lower() for own in (table.columns if is_pandas(table) else table.column_names)}
    while name in taken:
        name += "_"
    if is_pandas(table):
        return table.assign(**{name: values.to_numpy(zero_copy_only=False)}), name
    return table.append_column(name, values), name


def _classes(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct labels in order, and each row's position among them."""
    # scikit-learn would turn pandas' nullable integers and booleans into floats.
    y = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
    try:
        classes, codes = np.unique(y, return_inverse=True)
        is_whole = all(label is not None and label == label for label in classes)
    except TypeError:
        is_whole = False
    if not is_whole:
        raise SqlmineError("y has labels that are missing (NaN or None), or of several types. Leave those rows out.")
    if y.dtype != object:
        check_classification_targets(y)
    return classes, codes


def _labels(classes: NDArray[Any]) -> pa.Array:
    """The classes as the database holds them: numbers and truth values as they are, and the rest as text."""
    are_numbers = all(isinstance(label, int | float | np.integer | np.floating | np.bool_) for label in classes)
    return pa.array(np.array(classes.tolist()) if are_numbers else [str(label) for label in classes])


def _weights(given: Any, rows: int) -> pa.Array:
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise SqlmineError(
            f"sample_weight must have one number for each of {rows:,} rows, not the shape {weights.shape}."
        )
    if not weights.any():
        raise SqlmineError("Every sample weight is zero, so there is nothing to learn.")
    return pa.array(weights)
