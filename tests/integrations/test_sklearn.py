"""SqlmineClassifier, used as scikit-learn's own tools use an estimator."""

import datetime
import pickle
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import sqlmine
from sqlmine.sklearn import SqlmineClassifier

EXPECTED_FAILURES = {
    "cart": {
        "check_sample_weight_equivalence_on_dense_data": "Pruning holds rows out. A weighted row is held out whole, "
        "while its copies may fall on both sides.",
    },
}

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 2))
Y = (X[:, 0] + RANDOM.normal(size=200) > 0).astype(int)
PLANS = {"plan": ["a", "b", "c", "b"] * 10, "label": [1.5, None, 2.5, 1.5, 0.5] * 8}
CHURNED = ["no", "yes", "no", "yes"] * 10


@pytest.mark.manual
@parametrize_with_checks(
    [SqlmineClassifier(), SqlmineClassifier("logistic")],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES.get(estimator.algorithm, {}),
    xfail_strict=True,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_importing_sqlmine_leaves_scikit_learn_alone():
    code = "import sys; from sqlmine import *; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_options_are_parameters():
    first = SqlmineClassifier(max_depth=2)
    second = clone(first).set_params(algorithm="c45", seed=3)
    assert first.get_params() == {"algorithm": "cart", "max_depth": 2}
    assert repr(second) == "SqlmineClassifier(algorithm='c45', max_depth=2, seed=3)"


@pytest.mark.manual
def test_a_grid_search_in_two_processes_scores_as_with_the_peer():
    def searched(classifier, option):
        pipeline = make_pipeline(StandardScaler(), classifier)
        grid = {f"{pipeline.steps[-1][0]}__{option}": np.array([1, 15])}
        return GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(X, Y).cv_results_["mean_test_score"]

    own = searched(SqlmineClassifier("knn", scale=False), "k")
    assert own == pytest.approx(searched(KNeighborsClassifier(), "n_neighbors"))


def test_neighbours_survive_pickling_and_keep_the_order_of_rows():
    fitted = pickle.loads(pickle.dumps(SqlmineClassifier("knn", k=3, scale=False).fit(X, Y)))
    rows = np.random.default_rng(1).normal(size=(3000, 2))
    assert (fitted.predict(rows) == KNeighborsClassifier(3).fit(X, Y).predict(rows)).all()


def test_weights_give_the_peers_probabilities_and_a_weightless_class_none():
    weights = 1 + 3 * (X[:, 1] > 0) * Y
    peer = LogisticRegression(C=1e9, tol=1e-9).fit(X, Y, sample_weight=weights).predict_proba(X)
    own = SqlmineClassifier("logistic", C=1e9).fit([*X, [0, 0]], [*Y, -1], sample_weight=[*weights, 0])
    assert own.predict_proba(X) == pytest.approx(np.column_stack([np.zeros(200), peer]), abs=1e-4)


@pytest.mark.parametrize(
    "made", [pd.DataFrame, pl.DataFrame, pa.table, lambda columns: list(zip(*columns.values(), strict=True))]
)
def test_tables_with_text_and_missing_values(made):
    fitted = SqlmineClassifier("naive_bayes").fit(made(PLANS), CHURNED)
    assert list(fitted.predict(made({"plan": ["b", "c"], "label": [None, None]}))) == ["yes", "no"]
    # Only in pandas and NumPy does NaN stand for missing text.
    for missing in [None] if made in (pl.DataFrame, pa.table) else [None, np.nan]:
        nothing = made({"plan": [missing], "label": [missing]})
        assert fitted.predict_proba(nothing)[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, 2], np.uint8),
        np.array([10, 2], object),
        np.array([True, False]),
        np.array([1.0, -1.0], np.float32),
        np.array(["a", ""]),
        np.array(["a", "A"], object),
        np.array(["2021-01-01", "2020-01-01"], "datetime64[ns]"),
        np.array([datetime.date(2021, 1, 1), datetime.date(2020, 1, 1)]),
    ],
    ids=str,
)
def test_labels_come_back_in_their_own_type(labels):
    fitted = SqlmineClassifier("naive_bayes").fit([["x"], ["y"]] * 5, np.tile(labels, 5))
    predicted = fitted.predict([["x"], ["y"]])
    assert (predicted.dtype, list(predicted)) == (labels.dtype, list(labels))
    assert list(fitted.predict_proba([["x"], ["y"]]).argmax(axis=1)) == [1, 0]


def test_half_floats_and_nullable_labels():
    rows, labels = np.array([[0], [1]] * 5, np.float16), pd.Series([2**60, 2**60 + 1] * 5, dtype="Int64")
    assert SqlmineClassifier("naive_bayes").fit(rows, labels).predict(rows).tolist() == list(labels)


def test_a_threshold_decides_and_the_saved_model_predicts_in_sql(tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    fitted = SqlmineClassifier("naive_bayes", threshold=0.2).fit(frame, Y)
    predicted = fitted.predict(frame)
    assert (predicted == (fitted.predict_proba(frame)[:, 1] >= 0.2)).all()
    fitted.save(tmp_path / "model.json")
    with sqlmine.connect() as db:
        assert db.load(tmp_path / "model.json").predict(frame)["prediction"].to_pylist() == list(predicted)


def test_bad_input_is_named_and_no_connection_stays_open(monkeypatch):
    opened, connect = [], duckdb.connect
    monkeypatch.setattr(
        duckdb, "connect", lambda *given, **named: opened.append(connect(*given, **named)) or opened[-1]
    )
    fitted = SqlmineClassifier("naive_bayes").fit(X, Y)
    with pytest.raises(ValueError, match="x0"):
        fitted.predict([["many", 1.0]])
    with pytest.raises(ValueError, match="labels that are missing"):
        fitted.fit(X[:3], pd.Series(["a", "b", None]))
    with pytest.raises(sqlmine.SqlmineError, match='no option "depth"'):
        fitted.set_params(depth=3).fit(X, Y)
    with pytest.raises(NotFittedError):
        fitted.predict(X)
    assert opened
    for connection in opened:
        with pytest.raises(duckdb.ConnectionException):
            connection.execute("SELECT 1")
