"""The trainers and readers of the PostgreSQL soak. Each version has labels of its own, which name it."""

import logging
import random
import re
import time

import psycopg

import sqlmine
import sqlmine.backends.postgres.catalog  # so that forked trainers need not import these
import sqlmine.database
from sqlmine import SqlmineError

ROWS = 8
LEVELS = ["READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
ALGORITHMS = [
    {"algorithm": "knn", "k": 1},
    {"algorithm": "knn", "k": 1},
    {"algorithm": "id3"},
    {"algorithm": "boosting", "trees": 1, "learning_rate": 1, "min_samples_leaf": 1},
]
QUERIES = [
    "SELECT sqlmine_predict('m', t) FROM t",
    "SELECT label FROM seen",
    "SELECT sqlmine_predict_m(x => x) FROM t",
    "SELECT (SELECT key FROM jsonb_each(sqlmine_proba('m', t)) ORDER BY value DESC LIMIT 1) FROM t",
]


def cut_of(mark):
    return 3 + mark % 3


def train(db):
    mark = random.randrange(10**9)
    label = f"CASE WHEN x < {cut_of(mark)} THEN 'low {mark}' ELSE 'high {mark}' END"
    source = f"SELECT x + copy / 100.0 AS x, {label} AS y FROM t, generate_series(-2, 2) AS copy"
    return db.train("m", source, target="y", features=["x"], **random.choice(ALGORITHMS))


def version_of(labels):
    """Fails unless these are all of one version's answers."""
    mark = int(labels[0].split()[1])
    assert labels == [f"{'low' if x < cut_of(mark) else 'high'} {mark}" for x in range(ROWS)], labels
    return mark


def run_trainer(url):
    """Until it is killed. The two newest versions are never dropped, so the model always exists."""
    logging.disable()
    random.seed()
    with sqlmine.connect(url) as db:
        while True:
            versions = db.models()["version"].to_pylist()
            try:
                db.activate("m", random.choice(versions))
                for version in versions[:-2]:
                    db.drop(f"m@{version}")
            except SqlmineError as error:  # the other trainer dropped it first
                assert re.search("has no version", str(error))
            train(db)


def reads(url, level):
    """Yields the version of each read, a transaction at a time."""
    with psycopg.connect(url, autocommit=True) as client, sqlmine.connect(url) as db:
        while True:
            through = random.choice([_by_client] * 9 + [_by_sqlmine])
            marks = [version_of(labels) for labels in through(client, db, level)]
            assert level.startswith("READ") or len(set(marks)) == 1
            yield from marks


def _pause():
    """Now and then long enough for a version to be replaced and dropped."""
    time.sleep(1 if random.random() < 0.003 else 0.01)


def _by_client(client, _, level):
    client.execute(f"BEGIN ISOLATION LEVEL {level}; DECLARE scores CURSOR FOR {random.choice(QUERIES)}")
    first = client.execute("FETCH 4 scores").fetchall()
    for query in random.sample(QUERIES, 3):
        _pause()
        yield [label for (label,) in client.execute(query)]
    yield [label for (label,) in first + client.execute("FETCH ALL scores").fetchall()]
    client.execute("COMMIT")


def _by_sqlmine(_, db, level):
    db.sql(f"BEGIN ISOLATION LEVEL {level}")
    yield db.sql(QUERIES[0])[0].to_pylist()
    try:
        model = db.model("m")
        _pause()
        yield model.predict("t")["prediction"].to_pylist()
    except SqlmineError as error:  # a Model names its version, which only a snapshot keeps
        assert level.startswith("READ") and "version of the model has been dropped" in str(error)
    db.sql("COMMIT")
