"""k-NN on arrays of numbers, and what an array may hold."""

import math

import numpy as np
import pyarrow as pa
import pytest
from sklearn.neighbors import KNeighborsClassifier

from sqlmine import SqlmineError

LENGTH = 6


def drawn(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, LENGTH)) * np.arange(1, LENGTH + 1) + 1
    return x, np.where(x[:, -1] + x[:, -2] + random.normal(size=rows) * 3 > 2, "yes", "no")


def table(arrays, **others):
    return pa.table({"e": pa.array([a if a is None else list(a) for a in arrays], pa.list_(pa.float64())), **others})


def shares_of_yes(lab, model, rows):
    return [row["yes"] for row in lab.proba(model, rows)]


@pytest.mark.parametrize(
    ("metric", "vote"), [("euclidean", "distance"), ("cosine", "distance"), ("manhattan", "uniform")]
)
def test_the_votes_are_those_of_scikit_learn(lab, metric, vote):
    (x, y), (queries, _) = drawn(210, 0), drawn(12, 1)
    model = lab.fit("knn", table(x, y=y), k=4, metric=metric, vote=vote)
    peer = KNeighborsClassifier(4, metric=metric, weights=vote).fit(x, y)
    assert shares_of_yes(lab, model, table(queries)) == pytest.approx(peer.predict_proba(queries)[:, 1])
    [reasons] = lab.explain(model, table(queries[:1]))
    assert [reason["weight"] for reason in reasons] == pytest.approx(peer.kneighbors(queries[:1])[0][0])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_beside_a_number_a_vector_is_scaled_as_a_whole(lab, metric):
    (x, y), (queries, _) = drawn(60, 2), drawn(8, 3)
    model = lab.fit("knn", table(x[:, 1:], size=x[:, 0], y=y), k=3, vote="distance", metric=metric)
    scale = math.sqrt(x[:, 1:].var(axis=0).sum() / math.sqrt(LENGTH - 1))

    def placed(rows):
        return np.column_stack([(rows[:, 0] - x[:, 0].mean()) / x[:, 0].std(), rows[:, 1:] / scale])

    peer = KNeighborsClassifier(3, weights="distance", metric=metric).fit(placed(x), y)
    found = shares_of_yes(lab, model, table(queries[:, 1:], size=queries[:, 0]))
    assert found == pytest.approx(peer.predict_proba(placed(queries))[:, 1])


def test_a_missing_vector_is_near_only_to_other_missing_ones(lab):
    rows = table([[4, 0], [4, 0], [-4, 0], [-4, 0], None, []], y=["no", "no", "no", "no", "yes", "yes"])
    model = lab.fit("knn", rows, k=2)
    assert shares_of_yes(lab, model, table([[0, 0], None, []])) == [0, 1, 1]


def test_a_weight_counts_as_so_many_rows_in_the_spread(lab):
    x, y = drawn(12, 4)
    weights = np.arange(12) % 3 + 1
    copies = np.repeat(np.arange(12), weights)
    weighted = lab.fit("knn", table(x, size=x[:, 0], y=y, w=weights), sample_weight="w", k=1, name="weighted")
    repeated = lab.fit("knn", table(x[copies], size=x[copies, 0], y=y[copies]), k=1)
    assert weighted.importance()[1].to_pylist() == pytest.approx(repeated.importance()[1].to_pylist())


def test_a_saved_or_exported_model_keeps_its_vectors(lab, tmp_path):
    (x, y), (queries, _) = drawn(70, 5), drawn(9, 6)
    model = lab.fit("knn", table(x, y=y), k=3)
    model.save(tmp_path / "m.json")
    expected = KNeighborsClassifier(3).fit(x, y).predict(queries).tolist()
    assert lab.predict(lab.db.load(tmp_path / "m.json", name="loaded"), table(queries)) == expected
    exported = lab.db.sql(model.prediction_sql(lab.last_table, dialect=lab.engine))
    assert exported.sort_by("seq")["prediction"].to_pylist() == expected


def test_leave_one_out_is_that_of_scikit_learn(lab):
    x, y = drawn(8, 7)
    nearest = KNeighborsClassifier(1).fit(x, y).kneighbors()[1][:, 0]
    report = lab.fit("knn", table(x, y=y), k=1).validate(method="loo")
    assert report.accuracy == pytest.approx(np.mean(y[nearest] == y))


@pytest.mark.parametrize("bad", [None, math.nan, -math.inf, 1e200])
def test_an_array_of_more_than_finite_numbers_is_refused(lab, bad):
    with pytest.raises(SqlmineError, match=r'"e" holds a NULL, a NaN.* in 1 of its arrays'):
        lab.fit("knn", table([[1, 2], [3, bad]], y=["a", "b"]), k=1)
    model = lab.fit("knn", table([[1, 2], [3, 4]], y=["a", "b"]), k=1)
    name = lab.table(table([[1, 2], [3, bad]]))
    with pytest.raises(SqlmineError, match=r'"e" held arrays of 2 numbers .* one with a NULL, a NaN'):
        model.predict(name)
    with pytest.raises(SqlmineError, match='"e" held arrays of 2 numbers'):
        lab.column(f"SELECT sqlmine_predict('m', t) FROM {name} t")


def test_the_sql_does_not_grow_with_the_length(lab):
    def size(length):
        rows = table(np.random.default_rng(0).normal(size=(4, length)), y=["a", "b"] * 2)
        model = lab.fit("knn", rows, k=1)
        return len(model.prediction_sql(lab.last_table)) + len(model.training_sql())

    assert size(300) < size(2) + 100
