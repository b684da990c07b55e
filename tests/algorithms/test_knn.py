import duckdb
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from sqlmine import SqlmineError
from tests.support.labs import flat


def points(rows, seed):
    random = np.random.default_rng(seed)
    x, c = random.normal(size=(rows, 3)) * [1, 10, 100], random.integers(0, 3, rows)
    table = {"a": x[:, 0], "b": x[:, 1], "d": x[:, 2], "c": [f"c{at}" for at in c], "y": random.integers(0, 3, rows)}
    return table, x, np.eye(3)[c]


@pytest.mark.parametrize("rows", [150, 2500], ids=["every pair", "pruned"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("vote", ["uniform", "distance"])
def test_equals_scikit_learn(duck, rows, metric, vote):
    (stored, x, one_hot), (queries, query_x, query_one_hot) = points(rows, 0), points(60, 1)
    model = duck.fit("knn", stored, k=7, metric=metric, vote=vote)

    def matrix(numbers, categories):
        return np.hstack([(numbers - x.mean(axis=0)) / x.std(axis=0), categories])

    peer = KNeighborsClassifier(7, metric=metric, weights=vote).fit(matrix(x, one_hot), stored["y"])
    expected = peer.predict_proba(matrix(query_x, query_one_hot))
    assert flat(duck.proba(model, queries)) == pytest.approx(expected.ravel().tolist(), abs=1e-9)


def test_an_exact_match_votes_alone(duck):
    model = duck.fit("knn", {"x": [0, 1, 1.1], "y": list("ABB")}, k=3, vote="distance")
    assert duck.proba(model, {"x": [0]}) == [{"A": 1, "B": 0}]


def test_every_row_as_near_as_the_kth_votes(duck):
    model = duck.fit("knn", {"x": [-1, 1, 1, 5], "y": list("ABBA")}, k=1)
    assert duck.proba(model, {"x": [0]}) == [pytest.approx({"A": 1 / 3, "B": 2 / 3})]


def test_k_above_the_number_of_rows_is_refused(duck):
    with pytest.raises(SqlmineError, match="k is 4, but there are only 3 rows"):
        duck.fit("knn", {"x": [1, 2, 3], "y": list("ABB")}, k=4)


def test_identical_rows_are_stored_once(duck):
    model = duck.fit("knn", "SELECT 1 AS x, i % 4 = 0 AS y FROM range(100000) t(i)", k=5)
    assert duck.proba(model, {"x": [1]}) == [{False: 0.75, True: 0.25}]
    assert [step.rows for step in model.steps if "distinct point" in step.title] == [1]


def test_the_model_keeps_its_own_rows_and_drop_deletes_them(duck):
    table = duck.table({"x": [1, 9], "y": ["A", "B"]})
    model = duck.db.train("m", table, target="y", algorithm="knn", k=1)
    duck.db.sql(f"DROP TABLE {table}")
    assert duck.predict(model, {"x": [2, 8]}) == ["A", "B"]
    duck.db.drop("m")
    assert not [name for name in duck.column("SHOW TABLES") if name.startswith("sqlmine_rows")]


@pytest.mark.parametrize("stored", [[0.1, 0.3, 5], [0.1, 0.3, 5, 5]], ids=["distinct", "with repeats"])
def test_rounding_does_not_break_a_tie(duck, stored):
    model = duck.fit("knn", {"x": stored, "y": list("ABBB")[: len(stored)]}, k=1, scale=False)
    assert duck.proba(model, {"x": [0.2]}) == [{"A": 0.5, "B": 0.5}]


def test_repeated_rows_in_cells_each_count_towards_k(duck):
    rows = "SELECT i % 300 AS x, i % 300 = 100 AS y FROM range(900) t(i)"
    model = duck.fit("knn", rows, k=4, scale=False)
    assert duck.proba(model, {"x": [100.1]}) == [{False: 0.5, True: 0.5}]


@pytest.mark.parametrize("edit", ["x = NULL", "colour = 'green'", "y = 'C'"])
def test_the_script_stops_at_a_row_that_it_cannot_place(duck, edit):
    table = duck.table({"x": [1, 2, 3, 4], "colour": ["red", "red", "blue", "blue"], "y": list("AABB")})
    script = duck.db.train("m", table, target="y", algorithm="knn", k=1, scale=False).training_sql()
    duck.db.sql(f"UPDATE {table} SET x = 9 WHERE x = 4")
    duck.connection.execute(script).fetchall()
    assert sorted(duck.column("SELECT at_x FROM sqlmine_points")) == [1, 2, 3, 9]
    duck.db.sql(f"UPDATE {table} SET {edit} WHERE x = 1")
    with pytest.raises(duckdb.Error, match="Train again"):
        duck.connection.execute(script).fetchall()
