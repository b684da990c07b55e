"""The same query text on every engine, and each engine's own functions."""

import datetime

import pytest

from sqlmine import SqlmineError
from tests.support.data import EXAMPLES, mixed

REMOTE = [pytest.param("on_postgres", marks=pytest.mark.postgres), pytest.param("on_spark", marks=pytest.mark.spark)]
QUERIES = [
    """SELECT size, avg(sqlmine_proba('churn', c)['yes']) AS risk FROM customers c
       WHERE sqlmine_predict('churn', c) = 'yes' GROUP BY size ORDER BY size""",
    """WITH large AS (SELECT * FROM customers WHERE z > 50)
       SELECT sqlmine_predict('near@1', l) + 1 AS guess, sqlmine_predict('churn', l) AS other, count(*) AS n
       FROM large l GROUP BY sqlmine_predict('near@1', l), sqlmine_predict('churn', l) ORDER BY guess, other""",
    """SELECT *, sqlmine_proba('near', s)[1] AS p, 'sqlmine_predict(''x'', y)' AS note
       FROM (SELECT 10.0 AS z, 0.5 AS x) s""",
    "SELECT accuracy, roc_auc FROM sqlmine_evaluate('churn', customers)",
    "SELECT * FROM sqlmine_confusion('churn', 'customers') ORDER BY actual_class, predicted_class",
    "SELECT name, version, active FROM sqlmine_models ORDER BY name",
]


@pytest.fixture(params=REMOTE)
def remote(request):
    return request.getfixturevalue(request.param)


def test_the_same_text_gives_the_same_rows(duck, remote):
    for lab in (duck, remote):
        lab.table(mixed(60), "customers")
        lab.db.sql("""
            CREATE MODEL churn OPTIONS (target='y', algorithm='naive_bayes') AS SELECT * FROM customers;
            CREATE MODEL near OPTIONS (target='y', algorithm='knn')
            AS SELECT x, z, CASE WHEN y = 'yes' THEN 1 ELSE 0 END AS y FROM customers""")
    for query in QUERIES:
        expected = [pytest.approx(row) for row in duck.db.sql(query).to_pylist()]
        assert remote.db.sql(query).to_pylist() == expected


def test_a_function_per_model_with_named_arguments(remote):
    rows = {"amount": [1, 9, 1, 9], "kind": list("ppqq"), "y": [2, 10, 2, 10]}
    call = "SELECT sqlmine_predict_m(kind => 'p', amount => 8)"
    remote.fit("naive_bayes", rows)
    assert remote.column(call) == [10]
    remote.fit("id3", rows | {"y": rows["y"][::-1]})
    assert remote.column(call) == [2]
    remote.db.activate("m", 1)
    assert remote.column(call) == [10]
    remote.db.drop("m")
    with pytest.raises(SqlmineError, match="sqlmine_predict_m"):
        remote.db.sql(call)


def test_files_frames_and_moments_in_time(duck, remote, tmp_path):
    start = datetime.datetime(2024, 3, 30, 20)
    moments = [start + datetime.timedelta(hours=3 * at) for at in range(16)]
    rows = {"local": moments, "instant": [m.replace(tzinfo=datetime.UTC) for m in moments], "y": list("ABBA") * 4}
    expected = duck.proba(duck.fit("naive_bayes", rows), rows)
    assert remote.proba(remote.fit("naive_bayes", rows), rows) == list(map(pytest.approx, expected))
    model = remote.db.train("t", EXAMPLES / "tenis.csv", target="Tenis", algorithm="naive_bayes")
    model.predict_to_file(EXAMPLES / "tenis.csv", tmp_path / "out.csv")
    assert duck.column(f"SELECT count(*) FROM '{tmp_path}/out.csv' WHERE Tenis = prediction") == [13]


def test_awkward_text_explanations_and_validation(duck, remote):
    levels = ["${env:HOME}", "it's \\ */", "a\n--", "A"]
    rows = {"order": levels * 6, "a.b": list(range(24)), "y": ["%s", "'); --"] * 12}
    for algorithm in ("c45", "naive_bayes", "knn"):
        expected = duck.explain(duck.fit(algorithm, rows), rows)[:4]
        found = remote.explain(remote.fit(algorithm, rows), rows)[:4]
        assert found == [list(map(pytest.approx, reasons)) for reasons in expected]
    report = remote.db.validate(remote.table(rows), target="y", algorithm="naive_bayes", features=["order"], folds=2)
    assert (report.rows, report.accuracy, report.roc_auc) == (24, 1, 1)


def test_a_saved_model_moves_from_duckdb(duck, remote, tmp_path):
    rows = mixed(30)
    model = duck.fit("knn", rows, k=3)
    model.save(tmp_path / "m.json")
    assert remote.predict(remote.db.load(tmp_path / "m.json", name="copy"), rows) == duck.predict(model, rows)
