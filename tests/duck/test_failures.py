"""Accidents, with real processes. The user's table and the earlier model survive each."""

import signal
import subprocess
import sys
import threading

import duckdb
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.support.data import mixed

# Sends itself a signal just before the statement that has the given words.
VICTIM = """
import os, sys
from sqlmine.cli import main
from sqlmine.backends.duckdb.connection import DuckDBEngine
number, words = int(sys.argv.pop(1)), sys.argv.pop(1)
records = DuckDBEngine.records
def struck(engine, sql, *parameters):
    global words
    if words in sql:
        words = "only once"
        os.kill(os.getpid(), number)
    return records(engine, sql, *parameters)
DuckDBEngine.records = struck
main()
"""


@pytest.fixture
def path(tmp_path):
    with sqlmine.connect(tmp_path / "shop.duckdb") as db:
        db.sql("CREATE TABLE t AS SELECT i AS x, i % 7 AS z, i > 20 AS y FROM range(60) r(i)")
        db.train("t", "t", target="y", algorithm="id3")
    return tmp_path / "shop.duckdb"


def assert_intact(path, versions=1):
    with duckdb.connect(path) as connection:
        query = "SELECT count(*) FILTER (sqlmine_predict('t', t) = y), (SELECT count(*) FROM sqlmine_models) FROM t"
        assert connection.execute(query).fetchall() == [(60, versions)]
        tables = [name for (name,) in connection.execute("SHOW TABLES").fetchall()]
        assert tables == ["sqlmine_catalog", "sqlmine_models", "sqlmine_versions", "t"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "Ctrl-C"])
@pytest.mark.parametrize("words", ["sqlmine_points", "INSERT INTO", "sqlmine_b_root\n", "COMMIT"])
def test_a_signal_at_any_point(path, number, words):
    arguments = [str(int(number)), words, "train", "t", "--target", "y", "--algorithm", "knn", "--db", path]
    result = subprocess.run([sys.executable, "-c", VICTIM, *arguments], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr[:12]) == ((130, "Interrupted.") if number == signal.SIGINT else (-9, ""))
    assert_intact(path)


def test_ctrl_c_during_a_long_query(path):
    source = "SELECT i % 2 AS y, i % 9 AS x FROM range(100000000000) r(i) WHERE hash(i) % 1000000000 = 0"
    code = "import sqlmine.database, sqlmine.cli; print(flush=True); sqlmine.cli.main()"
    command = [sys.executable, "-c", code, "train", source, "--target", "y", "--name", "t", "--db", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=20)[1].startswith("Interrupted.")
        finally:
            process.kill()
    assert_intact(path)


def test_a_locked_file(path):
    with duckdb.connect(path):
        command = [sys.executable, "-m", "sqlmine", "models", "--db", path]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "is open in another process" in result.stderr
    assert_intact(path)


def test_a_full_temp_directory(path):
    with sqlmine.connect(path) as db:
        db.sql("SET threads = 1; SET memory_limit = '40MB'; SET max_temp_directory_size = '1MB'")
        with pytest.raises(SqlmineError, match="temp"):
            db.train("t", "SELECT hash(i) / 7 AS x, hash(-i) / 7 AS z, i % 2 AS y FROM range(9000000) r(i)", target="y")
    assert_intact(path)


def test_two_connections_publish_at_once(path):
    barrier, errors = threading.Barrier(2), []

    def publish():
        with sqlmine.connect(path) as db:
            for _ in range(3):
                barrier.wait(60)
                try:
                    db.train("t", "t", target="y", algorithm="id3")
                except SqlmineError as error:
                    errors.append(error)

    threads = [threading.Thread(target=publish) for _ in range(2)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert errors == []
    assert_intact(path, versions=7)
    with sqlmine.connect(path) as db:
        assert db.models().select(["version", "active"]).to_pylist() == [
            {"version": n, "active": n == 7} for n in range(1, 8)
        ]


def test_another_connections_changes_during_training_are_not_seen(duck):
    table, other = duck.table(mixed()), duck.connection.cursor()
    expected = duck.db.train("m", table, target="y", algorithm="id3").rules()
    duck.db.progress = lambda title: title.startswith("Depth") and other.execute(f"UPDATE {table} SET x = x + 1")
    assert duck.db.train("m", table, target="y", algorithm="id3").rules() == expected


@pytest.mark.parametrize("kind", ["table", "file"])
def test_a_source_that_is_seen_to_change_is_refused(duck, tmp_path, kind):
    table, file = duck.table(mixed()), tmp_path / "rows.parquet"
    duck.db.sql(f"COPY {table} TO '{file}'")
    changes = [
        f"DELETE FROM {table} WHERE z > 50"
        if kind == "table"
        else f"COPY (SELECT * REPLACE (-x AS x) FROM {table}) TO '{file}'"
    ]
    duck.db.progress = lambda title: title.startswith("Depth 1") and changes and duck.connection.execute(changes.pop())
    with pytest.raises(SqlmineError, match="changed during training"):
        duck.db.train("m", table if kind == "table" else file, target="y", algorithm="id3")
    assert duck.db.models().num_rows == 0
