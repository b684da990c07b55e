"""The stored macros, as any client meets them."""

import json
import subprocess
import sys

import duckdb
import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.algorithms import REGISTRY
from tests.support.data import mixed
from tests.support.labs import close_fit

CLIENT = """
import json, sys
sys.modules["sqlmine"] = None
import duckdb
connection = duckdb.connect(sys.argv[1], read_only=True)
print(json.dumps([connection.execute(query).fetchall() for query in json.load(sys.stdin)]))
"""


def in_plain_client(path, queries):
    output = subprocess.check_output([sys.executable, "-c", CLIENT, path], input=json.dumps(queries), text=True)
    return json.loads(output)


def make_file(path, old):
    if old:
        with duckdb.connect() as helper:
            helper.execute(f"ATTACH '{path}' AS old (STORAGE_VERSION 'v1.0.0'); CREATE TABLE old.first AS SELECT 1")
    return path


def storage_version(path):
    with duckdb.connect(path, read_only=True) as connection:
        query = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = current_database()"
        return connection.execute(query).fetchall()[0][0]


@pytest.fixture(params=[False, True], ids=["new file", "1.x file"])
def path(request, tmp_path):
    return make_file(tmp_path / "shop.duckdb", request.param)


def test_a_client_with_only_duckdb_uses_every_algorithm(path):
    rows = mixed(60)
    rows.to_pandas().to_parquet(path.with_suffix(".parquet"))
    queries, expected = [], []
    with sqlmine.connect(path) as db:
        db.sql(f"CREATE TABLE a AS FROM '{path.with_suffix('.parquet')}'")
        db.sql("CREATE TABLE b AS SELECT z AS other, (y = 'yes')::INT AS y FROM a")
        db.sql("CREATE TABLE c AS SELECT colour AS third, y = 'yes' AS y FROM a")
        for at, algorithm in enumerate(REGISTRY):
            table = "abc"[at % 3]
            model = db.train(algorithm, table, target="y", algorithm=algorithm, **close_fit(algorithm))
            labels = model.predict(table)["prediction"].to_pylist()
            call = f"sqlmine_predict('{algorithm}', t)"
            db.sql(f"CREATE VIEW v_{algorithm} AS SELECT t.rowid AS id, {call} AS guess FROM {table} t")
            queries += [
                f"SELECT {call} FROM {table} t ORDER BY t.rowid",
                f"SELECT count(*) FROM {table} t WHERE {call} = {labels[0]!r}",
                f"SELECT {call} AS guess, count(*) FROM {table} t GROUP BY guess ORDER BY guess",
                f"SELECT guess FROM v_{algorithm} ORDER BY id",
            ]
            listed = [[label] for label in labels]
            counts = [[label, labels.count(label)] for label in sorted(set(labels))]
            expected += [listed, [[labels.count(labels[0])]], counts, listed]
    assert in_plain_client(path, queries) == expected


def train_two_rows(db, labels="AB", name="m", algorithm="id3"):
    source = f"SELECT unnest([1, 9]) AS x, unnest({list(labels)}) AS y"
    return db.train(name, source, target="y", algorithm=algorithm, **close_fit(algorithm))


def test_views_and_other_connections_follow_retraining(path):
    with sqlmine.connect(path) as db, duckdb.connect(path) as other:
        train_two_rows(db)
        db.sql("CREATE VIEW v AS SELECT sqlmine_predict('m', {x: 1})")
        assert other.execute("FROM v").fetchall() == [("A",)]
        train_two_rows(db, "BA", algorithm="knn")
        assert other.execute("FROM v").fetchall() == [("B",)]


def test_an_unknown_model_is_named(path):
    with sqlmine.connect(path) as db:
        train_two_rows(db)
        with pytest.raises(SqlmineError, match="no model named absent"):
            db.sql("SELECT sqlmine_predict('absent', {x: 1})")


def test_a_read_only_connection_predicts(path):
    with sqlmine.connect(path) as db:
        train_two_rows(db, algorithm="knn")
    with sqlmine.connect(path, read_only=True) as db:
        assert db.model("m").predict("SELECT 8 AS x")["prediction"].to_pylist() == ["B"]
        with pytest.raises(SqlmineError, match="read-only"):
            train_two_rows(db)


def test_an_old_file_keeps_its_format_until_upgraded(tmp_path):
    path = make_file(tmp_path / "old.duckdb", old=True)
    before = storage_version(path)
    with sqlmine.connect(path) as db:
        train_two_rows(db)
    assert storage_version(path) == before
    output = subprocess.check_output([sys.executable, "-m", "sqlmine", "upgrade", "--db", path], text=True)
    assert "Upgraded" in output and storage_version(path).startswith("v1.4")
    definition = (
        "SELECT macro_definition ILIKE '%query(%' FROM duckdb_functions() WHERE function_name = 'sqlmine_predict'"
    )
    assert in_plain_client(path, ["SELECT sqlmine_predict('m', {x: 1})", definition]) == [[["A"]], [[False]]]


@pytest.mark.parametrize("alias", ["r", "x", "model", "stored", "queries", "sqlmine_row"])
def test_the_callers_alias_is_never_captured(duck, alias):
    for algorithm in ("id3", "naive_bayes", "knn"):
        train_two_rows(duck.db, algorithm=algorithm)
        query = f"SELECT sqlmine_predict('m', {alias}) FROM (SELECT 9 AS x) AS \"{alias}\""
        if alias == "x":  # DuckDB reads a name as the column before the table
            query = query.replace("'m', x", "'m', struct_pack(x)")
        assert duck.column(query) == ["B"]


def test_an_attached_file_never_runs_the_local_model(tmp_path):
    for name, labels in {"here": "AB", "there": "BA"}.items():
        with sqlmine.connect(tmp_path / f"{name}.duckdb") as db:
            train_two_rows(db, labels)
            db.sql("CREATE VIEW v AS SELECT sqlmine_predict('m', {x: 1})")
    with duckdb.connect(tmp_path / "here.duckdb") as connection:
        connection.execute(f"ATTACH '{tmp_path / 'there.duckdb'}' AS w")
        assert connection.execute("FROM w.v").fetchall() == [("B",)]


def test_yes_and_no_read_as_booleans_score_alike(duck, tmp_path, algorithm):
    (tmp_path / "rows.csv").write_text("x,y\n" + "yes,A\nno,B\n" * 20)
    duck.db.train("m", tmp_path / "rows.csv", target="y", algorithm=algorithm, **close_fit(algorithm))
    scored = duck.db.sql(f"SELECT DISTINCT x, sqlmine_predict('m', c) AS p FROM '{tmp_path}/rows.csv' c ORDER BY x")
    assert scored.to_pydict() == {"x": [False, True], "p": ["B", "A"]}
