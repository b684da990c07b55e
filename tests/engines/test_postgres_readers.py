"""A read gives one version's answers, whatever is published while it runs."""

import threading

import psycopg
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.stored.old_catalogs import EXPECTED, old_postgres

pytestmark = pytest.mark.postgres

FIRST = {"x": list(range(8)), "y": list("AAAABBBB")}
SECOND = FIRST | {"y": list("BBBBAAAA")}
CALLS = ["sqlmine_predict('m', t)", "sqlmine_predict_m(x => x)", "(SELECT label FROM seen WHERE seen.x = t.x)"]


def column(client, query):
    return [value for (value,) in client.execute(query)]


@pytest.fixture
def lab(on_postgres):
    on_postgres.table(FIRST, "t")
    return on_postgres


@pytest.mark.parametrize("algorithm", ["knn", "boosting"])
def test_a_snapshot_keeps_its_version_through_retraining_and_dropping(lab, algorithm):
    lab.fit(algorithm, FIRST)
    lab.db.sql("CREATE VIEW seen AS SELECT x, sqlmine_predict('m', t) AS label FROM t")
    queries = [f"SELECT {call} FROM t ORDER BY x" for call in CALLS]
    with lab.client() as repeatable, lab.client() as serializable:
        repeatable.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        serializable.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1")
        lab.fit(algorithm, SECOND)
        lab.db.drop("m@1")
        lab.db.upgrade()  # after which no function names the dropped version
        for reader in (repeatable, serializable):
            assert [column(reader, query) for query in queries] == [FIRST["y"]] * 3
            shares = column(reader, "SELECT (sqlmine_proba('m@1', t))['A']::float8 FROM t ORDER BY x")
            assert [share > 0.5 for share in shares] == [label == "A" for label in FIRST["y"]]
            reader.execute("COMMIT")
            assert [column(reader, query) for query in queries] == [SECOND["y"]] * 3
        with pytest.raises(psycopg.Error, match="no model named m@1"):
            repeatable.execute("SELECT sqlmine_predict('m@1', t) FROM t")
    assert len(lab.version_objects()) == 2
    lab.fit("id3", FIRST, name="other")
    assert lab.version_objects() == lab.live_ids()


@pytest.mark.parametrize("call", CALLS[:2])
def test_an_open_cursor_keeps_its_version(lab, call):
    lab.fit("knn", FIRST)
    with lab.client() as reader:
        reader.execute(f"BEGIN; DECLARE scores CURSOR FOR SELECT {call} FROM t")
        labels = []
        for change in (lambda: lab.fit("knn", SECOND), lambda: lab.db.drop("m@1"), lambda: lab.fit("id3", SECOND)):
            labels += column(reader, "FETCH 2 scores")
            change()
            # A later statement of the same transaction has a newer snapshot.
            assert column(reader, f"SELECT {call} FROM t") == SECOND["y"]
        assert labels + column(reader, "FETCH ALL scores") == FIRST["y"]


def test_a_long_statement_keeps_its_version_through_activation(lab):
    lab.fit("id3", SECOND), lab.fit("id3", FIRST)
    # It stops at the fifth row until the lock is free, and then reads a table, which refreshes its functions.
    lab.db.sql("""
        CREATE FUNCTION pause(x BIGINT) RETURNS BOOLEAN LANGUAGE plpgsql AS
        'BEGIN IF x = 4 THEN PERFORM pg_advisory_xact_lock(7); PERFORM FROM pg_am; END IF; RETURN TRUE; END'""")
    labels = []
    with lab.client() as gate, lab.client() as reader:
        gate.execute("SELECT pg_advisory_lock(7)")
        query = "SELECT sqlmine_predict('m', t) FROM t WHERE pause(x)"
        thread = threading.Thread(target=lambda: labels.extend(column(reader, query)))
        thread.start()
        while thread.is_alive() and not column(gate, "SELECT 1 FROM pg_locks WHERE NOT granted"):
            pass
        lab.db.activate("m", 1)
        gate.execute("SELECT pg_advisory_unlock(7)")
        thread.join()
    assert labels == FIRST["y"]


def test_python_reads_under_its_own_snapshot_and_a_dropped_model_says_so(lab):
    first = lab.fit("knn", FIRST)
    with sqlmine.connect(lab.url_for()) as reader:
        reader.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        lab.fit("knn", SECOND)
        lab.db.drop("m")
        assert reader.model("m").predict("t")["prediction"].to_pylist() == FIRST["y"]
        assert reader.sql("SELECT sqlmine_predict('m', t) FROM t")[0].to_pylist() == FIRST["y"]
    lab.fit("id3", FIRST)
    with pytest.raises(SqlmineError, match="has been dropped"):
        first.predict("t")


def test_a_drop_neither_waits_for_an_idle_reader_nor_breaks_a_view(lab):
    model = lab.fit("knn", FIRST)
    lab.db.sql(f"CREATE VIEW scored AS {model.prediction_sql('t')}")
    with pytest.raises(SqlmineError, match="because view scored needs it"):
        lab.db.drop("m")
    lab.db.sql("DROP VIEW scored")
    with lab.client() as reader:
        reader.execute("BEGIN; SELECT sqlmine_predict('m', t) FROM t")
        lab.db.drop("m")
    lab.db.upgrade()
    assert lab.version_objects() == set()
    lab.fit("knn", FIRST)
    lab.db.drop("m")
    assert lab.version_objects() == set()


def test_a_snapshot_from_before_a_migration_sees_the_moved_landmarks(postgres_url):
    with old_postgres(postgres_url, "migrated") as url, psycopg.connect(url, autocommit=True) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with sqlmine.connect(url) as db:
            db.upgrade()
        query = "SELECT sqlmine_predict('svm', t) FROM things t WHERE seq < 12 ORDER BY seq"
        assert column(reader, query) == EXPECTED["svm"]["prediction"]
