"""Two trainers change a model while four readers score with it. SQLMINE_SOAK=full makes it 10,000 reads."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle

import duckdb
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.duck.test_stored_functions import train_two_rows
from tests.support.labs import close_fit

READS, ROUNDS = (10_000, 20) if os.environ.get("SQLMINE_SOAK") == "full" else (60, 2)
ROWS = [x for x in range(4) for _ in range(10)]


def labels(tag):
    """A version's labels carry its tag, and fall otherwise than its neighbours', so a mixture of two shows."""
    return [f"{tag} {(tag % 14 + 1) >> x & 1}" for x in ROWS]


def train(db, tag, algorithm):
    source = f"SELECT unnest({ROWS}) AS x, unnest({labels(tag)}) AS y"
    options = close_fit(algorithm) | ({"trees": 2} if algorithm == "random_forest" else {})
    return db.train("m", source, target="y", algorithm=algorithm, **options).version


def by_sql(cursor):
    return [label for (label,) in cursor.execute("FROM scored").fetchall()]


def by_python(cursor):
    return sqlmine.connect(cursor).model("m").predict("t").sort_by("x")["prediction"].to_pylist()


def by_python_alone(cursor):
    """Outside a transaction, the version can be dropped between finding it and using it."""
    while True:
        try:
            return by_python(cursor)
        except SqlmineError as error:
            assert "has been dropped" in str(error)


def in_transaction(first, second):
    def read(cursor):
        cursor.execute("BEGIN")
        found = first(cursor)
        assert second(cursor) == found
        cursor.execute("COMMIT")
        return found

    return read


def test_every_read_gives_one_versions_answers(tmp_path, caplog):
    caplog.set_level("ERROR", "sqlmine")
    sqlmine.connect(tmp_path / "shop.duckdb").close()
    reads, rounds, stop = [], [0, 0], threading.Event()

    def trainer(number, cursor):
        db, own = sqlmine.connect(cursor), []
        algorithms = cycle(["knn", "random_forest", "id3"][:: 1 if number else -1])
        for tag in count(1 + number, 2):
            own.append(train(db, tag, next(algorithms)))
            db.activate("m", own[-2:][0])
            if len(own) > 1:
                db.drop(f"m@{own.pop(0)}")
            rounds[number] += 1
            if stop.is_set() or (len(reads) >= READS and min(rounds) >= ROUNDS):
                return

    def reader(read, cursor):
        while not stop.is_set():
            found = read(cursor)
            reads.append(tag := int(found[0].split()[0]))
            assert found == labels(tag)

    with duckdb.connect(tmp_path / "shop.duckdb") as connection, ThreadPoolExecutor(6) as pool:
        db = sqlmine.connect(connection)
        train(db, 0, "knn")
        db.sql(f"CREATE TABLE t AS SELECT unnest({ROWS}) AS x")
        db.sql("CREATE VIEW scored AS SELECT sqlmine_predict('m', t) FROM t ORDER BY x")
        ways = [by_sql, by_python_alone, in_transaction(by_sql, by_python), in_transaction(by_python, by_sql)]
        cursors = [connection.cursor() for _ in range(6)]
        jobs = [pool.submit(reader, read, cursor) for read, cursor in zip(ways, cursors[2:], strict=True)]
        jobs += [pool.submit(trainer, number, cursors[number]) for number in range(2)]
        for job in jobs:
            job.add_done_callback(lambda _: stop.set())
        for job in jobs:
            job.result()
        print(f"{len(reads)} reads saw {len(set(reads))} of {sum(rounds) + 1} versions")
        assert len(reads) >= READS and len(set(reads)) > 2
        assert db.models()["active"].to_pylist().count(True) == 1 and db.models().num_rows == 3
        db.drop("m")
        with sqlmine.connect() as unused:
            train_two_rows(unused), unused.drop("m")
            for cursor in cursors:
                assert objects(sqlmine.connect(cursor)) == objects(unused) | {"t", "scored"}


def objects(db):
    query = """
        SELECT table_name FROM information_schema.tables
        UNION SELECT function_name FROM duckdb_functions() WHERE function_name LIKE 'sqlmine%'"""
    return set(db.sql(query)[0].to_pylist())


def test_a_model_whose_rows_were_dropped_says_so(duck):
    model = train_two_rows(duck.db, algorithm="knn")
    duck.db.drop("m")
    with pytest.raises(SqlmineError, match="has been dropped"):
        model.predict("SELECT 1 AS x")
