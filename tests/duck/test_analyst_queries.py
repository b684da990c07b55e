"""The queries that an analyst writes around a stored model, from a client that has only DuckDB."""

import duckdb
import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.algorithms import REGISTRY
from tests.duck.test_stored_functions import in_plain_client, make_file, train_two_rows
from tests.support.data import mixed
from tests.support.labs import close_fit

LIFT = """
    SELECT decile, count(*), sum(p) FROM (
      SELECT sqlmine_proba('{0}', t)[true] AS p, ntile(10) OVER (ORDER BY sqlmine_proba('{0}', t)[true] DESC) AS decile
      FROM customers t)
    GROUP BY decile ORDER BY decile"""
REUSED = "SELECT sqlmine_proba('{0}', t)[true] AS p FROM customers t WHERE p > 0.4567 ORDER BY p DESC"
GROUPED = "SELECT sqlmine_proba('{0}', t)[true] > 0.4567 AS high, count(*) FROM customers t GROUP BY high ORDER BY high"
TOP = """
    SELECT sqlmine_proba('{0}', t)[true] AS p FROM customers t
    QUALIFY ntile(10) OVER (ORDER BY p DESC) = 1 ORDER BY p DESC"""


@pytest.mark.parametrize("old", [False, True], ids=["new file", "1.x file"])
def test_a_lift_table_by_every_algorithm(tmp_path, old):
    path, queries, expected = make_file(tmp_path / "shop.duckdb", old), [], []
    with duckdb.connect() as helper:
        helper.register("given", mixed(60))
        helper.execute(f"COPY (SELECT x, colour, y = 'yes' AS y FROM given) TO '{tmp_path}/rows.parquet'")
    with sqlmine.connect(path) as db:
        db.sql(f"CREATE TABLE customers AS FROM '{tmp_path}/rows.parquet'")
        for algorithm in REGISTRY:
            model = db.train(algorithm, "customers", target="y", algorithm=algorithm, **close_fit(algorithm))
            scored = model.predict("customers").to_pylist()
            shares = sorted(
                (r["probability"] if r["prediction"] else 1 - r["probability"] for r in scored), reverse=True
            )
            high = [share for share in shares if share > 0.4567]
            queries += [query.format(algorithm) for query in (LIFT, REUSED, GROUPED, TOP)]
            expected += [
                [[at + 1, 6, sum(shares[6 * at : 6 * at + 6])] for at in range(10)],
                [[share] for share in high],
                [[side, count] for side, count in ((False, 60 - len(high)), (True, len(high))) if count],
                [[share] for share in shares[:6]],
            ]
    for query, found, rows in zip(queries, in_plain_client(path, queries), expected, strict=True):
        assert found == [pytest.approx(row, abs=1e-9) for row in rows], query


@pytest.mark.parametrize("old", [False, True], ids=["new file", "1.x file"])
def test_a_wrong_call_gets_its_cause_and_fix(tmp_path, old):
    calls = {
        "sqlmine_predict(name, t)": "name must be a constant",
        "sqlmine_proba('m', x)": "must be a row",
        "sqlmine_explain('m', {z: 1})": 'The row has no column "x"',
        "sqlmine_predict('m', {x: name})": '^Column "x" held numbers in training, and cannot be read from the value m$',
    }
    with sqlmine.connect(make_file(tmp_path / "shop.duckdb", old)) as db:
        train_two_rows(db)
        for call, message in calls.items():
            with pytest.raises(SqlmineError, match=message):
                db.sql(f"SELECT {call} FROM (SELECT 'm' AS name, 1 AS x) t")
        db.drop("m")
        with pytest.raises(SqlmineError, match="no model named m"):
            db.sql(LIFT.format("m").replace("customers", "(SELECT 1 AS x)"))


@pytest.mark.parametrize("own_model", [False, True])
@pytest.mark.parametrize("old", [False, True], ids=["new file", "1.x file"])
def test_a_call_into_an_attached_file_says_to_use_it(tmp_path, old, own_model):
    with sqlmine.connect(make_file(tmp_path / "w.duckdb", old)) as db:
        train_two_rows(db)
        db.sql("CREATE TABLE t AS SELECT 1 AS x, 'A' AS y")
    with duckdb.connect() as client:
        db = sqlmine.connect(client)
        if own_model:
            train_two_rows(db, "BA")
        client.execute(f"ATTACH '{tmp_path}/w.duckdb'")
        queries = ["SELECT w.sqlmine_predict('m', t) FROM w.t", "SELECT accuracy FROM w.sqlmine_evaluate('m', 'w.t')"]
        for query in [*queries, "FROM w.sqlmine_confusion('m', 'w.t')"]:
            with pytest.raises(duckdb.Error, match=r"(?i)attached_file_first_use_that_database"):
                client.execute(query)
            with pytest.raises(SqlmineError, match="run USE w first"):
                db.sql(query)
        client.execute("USE w")
        assert [client.execute(query).fetchall() for query in queries] == [[("A",)], [(1,)]]
