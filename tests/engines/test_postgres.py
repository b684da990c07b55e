import threading

import psycopg
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.support.data import mixed

pytestmark = pytest.mark.postgres

ROWS = {"x": [1, 9], "y": ["A", "B"]}


def test_any_client_calls_the_stored_functions(on_postgres):
    on_postgres.fit("id3", ROWS)
    on_postgres.fit("knn", {"other": [1.5, 8.5], "y": [0, 1]}, name="near")
    table = on_postgres.table(ROWS)
    with on_postgres.client() as connection:

        def column(query, *parameters, **options):
            return [row[0] for row in connection.execute(query, parameters or None, **options)]

        connection.execute(f"CREATE VIEW v AS SELECT sqlmine_predict('m', t) FROM {table} t ORDER BY x")
        assert column("SELECT sqlmine_predict('near', s) FROM (SELECT 7 AS other) s") == ["1"]
        assert column(f"SELECT (sqlmine_proba('m', t))['B']::float8 FROM {table} t ORDER BY x") == [0, 1]
        assert column(f"SELECT sqlmine_explain('m', t) -> 0 ->> 'reason' FROM {table} t") == ["x <= 5", "x > 5"]
        for _ in range(8):
            assert column(f"SELECT sqlmine_predict(%s, t) FROM {table} t", "m", prepare=True) == ["A", "B"]
        on_postgres.fit("cart", ROWS | {"y": ["B", "A"]})
        assert column("TABLE v") == ["B", "A"]
        for call, message in {"'near', t": "other", "'absent', t": "no model named absent"}.items():
            with pytest.raises(psycopg.Error, match=message):
                column(f"SELECT sqlmine_predict({call}) FROM {table} t")


@pytest.mark.parametrize("column", ["found", "sqlmine_row", "$2", "end"])
def test_an_argument_may_have_any_name(on_postgres, column):
    on_postgres.fit("id3", {column: [1, 9], "other": [0, 1], "y": ["A", "B"]}, features=[column])
    assert on_postgres.column(f'SELECT sqlmine_predict_m("{column}" => 9)') == ["B"]


@pytest.mark.parametrize("temporary", [True, False], ids=["with TEMP", "without"])
def test_select_and_a_schema_of_ones_own_are_enough(on_postgres, temporary):
    name = f"shop_{on_postgres.schema}"
    on_postgres.db.sql(f"CREATE DATABASE {name}")
    url = on_postgres.url.replace("///postgres", f"///{name}")
    with sqlmine.connect(url) as owner:
        owner.sql("CREATE TABLE t AS SELECT i AS x, i > 20 AS y FROM generate_series(1, 40) i")
        owner.sql(f"CREATE ROLE {name} LOGIN; GRANT SELECT ON t TO {name}")
        if not temporary:
            owner.sql(f"REVOKE TEMP ON DATABASE {name} FROM PUBLIC")
        with sqlmine.connect(url.replace("user=postgres", f"user={name}")) as db:
            with pytest.raises(SqlmineError, match='no CREATE privilege on the schema "public"'):
                db.train("m", "t", target="y")
            owner.sql(f"CREATE SCHEMA AUTHORIZATION {name}")
            db.sql("CREATE TABLE sqlmine_left_work999999999 ()" if not temporary else "SELECT 1")
            assert db.train("m", "t", target="y").evaluate("t").accuracy == 1
        tables = owner.sql(f"SELECT tablename::text FROM pg_tables WHERE tableowner = '{name}' ORDER BY 1")
        assert tables[0].to_pylist() == ["sqlmine_access", "sqlmine_catalog", "sqlmine_versions"]


@pytest.mark.parametrize("moment", ["Depth 1", "INSERT INTO", "sqlmine_predict_m"])
def test_a_lost_connection_leaves_the_earlier_version(on_postgres, moment, monkeypatch):
    on_postgres.fit("id3", ROWS)
    engine = on_postgres.db._engine
    with on_postgres.client() as other:

        def cut_off(text):
            if moment in text and not engine.connection.closed:
                other.execute("SELECT pg_terminate_backend(%s, 5000)", [engine.connection.info.backend_pid])

        on_postgres.db.progress, execute = cut_off, engine.execute
        monkeypatch.setattr(engine, "execute", lambda sql: (cut_off(sql), execute(sql)))
        with pytest.raises(SqlmineError, match="connection to PostgreSQL was lost"):
            on_postgres.fit("id3", mixed(40))
        query = "SELECT version, sqlmine_predict('m', s) FROM sqlmine_models, (SELECT 9 AS x) s"
        assert other.execute(query).fetchall() == [(1, "B")]


def test_two_connections_publish_at_once(on_postgres):
    table = on_postgres.table(ROWS)

    def publish():
        with sqlmine.connect(on_postgres.url_for()) as db:
            for _ in range(3):
                db.train("m", table, target="y", algorithm="id3")

    threads = [threading.Thread(target=publish) for _ in range(2)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert on_postgres.db.models()["active"].to_pylist() == [False] * 5 + [True]


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz", "hun@ter2", "hun/ter2"])
def test_a_password_is_never_shown(tmp_path, password):
    with pytest.raises(SqlmineError) as caught:
        sqlmine.connect(f"postgresql://me:{password}@/shop?host={tmp_path}")
    assert "ter2" not in str(caught.value) and caught.value.__cause__ is None
