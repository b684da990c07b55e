"""Poolers, read-only connections and the session's own settings."""

import datetime
from contextlib import ExitStack

import psycopg
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import sqlmine
from sqlmine import SqlmineError
from sqlmine.cli import app
from tests.support.data import mixed
from tests.support.servers import pgbouncer

pytestmark = pytest.mark.postgres

ROWS = {"x": [1, 9], "y": ["A", "B"]}
STATE = """
    SELECT name::text FROM pg_settings WHERE source = 'session' AND name <> 'client_encoding' AND setting <> reset_val
    UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema() OR relname ~ '_work[0-9]+$'
    UNION ALL SELECT name FROM pg_cursors
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'"""


def states(url):
    """What is left in each of the pool's three server connections."""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(3)]
        for client in clients:
            client.execute("INSERT INTO t SELECT * FROM t WHERE FALSE")
        return [row for client in clients for row in client.execute(STATE)]


@pytest.fixture(params=["with TEMP", "without"])
def pool(on_postgres, request):
    name = on_postgres.role("pooled")
    on_postgres.db.sql(f"CREATE DATABASE {name}")
    on_postgres.db.sql(f"GRANT ALL ON DATABASE {name} TO {name}")
    if request.param == "without":
        on_postgres.db.sql(f"REVOKE TEMP ON DATABASE {name} FROM PUBLIC, {name}")
    direct = on_postgres.url.replace("///postgres", f"///{name}").replace("user=postgres", f"user={name}")
    with pgbouncer(direct, connections=3) as url:
        with psycopg.connect(url, autocommit=True) as client:
            client.execute(f"CREATE SCHEMA {name}; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
            client.execute("CREATE TABLE t AS SELECT i AS x, i > 20 AS y FROM generate_series(1, 40) i")
        assert states(url) == []  # which also opens all three
        yield url


def test_everything_works_behind_a_pooler_and_leaves_nothing(pool, tmp_path):
    with sqlmine.connect(pool) as db, psycopg.connect(pool, autocommit=True, prepare_threshold=None) as other:
        seen = []

        def watch(_):
            locks = "SELECT count(*) FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND database = "
            here = "(SELECT oid FROM pg_database WHERE datname = current_database())"
            readable = (
                "SELECT count(*) FROM pg_class WHERE relname ~ '_work' AND has_table_privilege('public', oid, 'SELECT')"
            )
            seen.append(other.execute(f"SELECT ({locks}{here}), ({readable})").fetchone())

        db.progress = watch
        model = db.train("m", mixed(40), target="y", algorithm="knn", k=1)
        assert set(seen) == {(0, 0)}
        with pytest.raises(SqlmineError, match="division by zero"):
            db.train("bad", "SELECT 1 / (x - 30) AS x, y FROM t", target="y")
        assert model.evaluate(mixed(40)).accuracy == 1
        for _ in range(2):
            model.predict(mixed(5), into="scored", replace=True)
        model.predict_to_file(mixed(5), tmp_path / "scored.csv")
        assert db.sql("SELECT count(*) FROM scored s WHERE sqlmine_predict('m', s) = prediction")[0][0].as_py() == 5
        db.drop("m")
    with sqlmine.connect(pool, read_only=True) as db:
        assert db.sql("SELECT count(*) FROM t")[0][0].as_py() == 40
        with pytest.raises(SqlmineError, match="read-only"):
            db.sql("DELETE FROM t")
    assert states(pool) == []


def test_read_only_prevents_writes_and_says_what_needs_them(on_postgres):
    lab = on_postgres
    lab.fit("knn", ROWS)
    table = lab.last_table
    command = CliRunner().invoke(app, ["sql", f"DELETE FROM {table}", "--read-only", "--db", lab.url_for()])
    assert "read-only transaction" in str(command.exception)
    with sqlmine.connect(lab.url_for(), read_only=True) as db:
        model = db.model("m")
        assert model.predict(table)["prediction"].to_pylist() == ROWS["y"]
        assert db.sql("SELECT 1; SELECT $$a;b$$ || ';'; -- done")[0].to_pylist() == ["a;b;"]
        deleting = f"DELETE FROM {table} t WHERE sqlmine_predict('m', t) = 'A'"
        for write in (deleting, f"BEGIN READ WRITE; DELETE FROM {table}", f"COMMIT;; DELETE FROM {table}"):
            with pytest.raises(SqlmineError, match="read-only transaction"):
                db.sql(write)
            db.sql("ROLLBACK")
        for work in (
            lambda: model.evaluate(table),
            lambda: model.predict(pa.table(ROWS)),
            lambda: db.validate(table, target="y", folds=2),
            lambda: db.sql(f"SELECT * FROM sqlmine_evaluate('m', {table})"),
        ):
            with pytest.raises(SqlmineError, match="Connect to the primary without read_only=True"):
                work()


def test_a_roles_own_settings_change_nothing(on_postgres):
    role = on_postgres.role("german", "SUPERUSER")
    for setting in ("DateStyle = German", "extra_float_digits = -5", "default_transaction_isolation = serializable"):
        on_postgres.db.sql(f"ALTER ROLE {role} SET {setting}")
    with sqlmine.connect(on_postgres.url_for(role)) as db:
        row = db.sql("SELECT DATE '2024-03-01' AS d, TIMESTAMPTZ '2024-03-01 09:00+02' AS t, 0.1::float8 + 0.2 AS f")
        moment = datetime.datetime(2024, 3, 1, 7, tzinfo=datetime.UTC)
        assert row.to_pylist() == [{"d": moment.date(), "t": moment, "f": 0.1 + 0.2}]
        db.train("m", on_postgres.table(ROWS), target="y", algorithm="id3")
        db.sql("VACUUM sqlmine_versions")
