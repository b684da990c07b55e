"""Where the argument of `connect` leads. Nothing here reaches a server."""

import sys
import traceback
from pathlib import Path

import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.backends.addresses import locate, without_secrets
from sqlmine.cli.shared import opened

PAIRS = "dbname=w user=me password=hunter2"


@pytest.mark.parametrize(
    ("given", "engine", "address"),
    [
        (PAIRS, "postgres", PAIRS),
        (" host = /run/db password='a b;c=d'", "postgres", "host = /run/db password='a b;c=d'"),
        ("keepalives=1 dbname=w", "postgres", "keepalives=1 dbname=w"),
        ("service=shop", "postgres", "service=shop"),
        (f"postgres:{PAIRS}", "postgres", PAIRS),
        ("postgresql+psycopg://me:x@db/w", "postgres", "postgresql://me:x@db/w"),
        ("POSTGRES://db/w", "postgres", "postgresql://db/w"),
        ("jdbc:postgresql://db/w?password=x", "postgres", "postgresql://db/w?password=x"),
        ("sc://db:15002/;token=x", "spark connect", "sc://db:15002/;token=x"),
        ("local[2]", "spark", "local[2]"),
        *(
            (path, "duckdb", path)
            for path in ("year=2024/a.duckdb", "./user=me/a.db", "me@work.duckdb", "C:/me@work/a.db", "md:w?token=x")
        ),
    ],
)
def test_each_form_goes_to_its_engine(given, engine, address):
    assert locate(given) == (engine, address)


@pytest.mark.parametrize(
    "given",
    [
        "Host=db;Username=me;Password=hunter2",
        "host=db;password=hunter2",
        "DRIVER={PostgreSQL};PWD=hunter2",
        "mysql://db/w?password=hunter2",
        "mysql://me:hunter2@db/w",
        "postgresql:/me:hunter2@db/w",
        "me:hunter2@db",
        Path(PAIRS),
        Path("postgresql://me:hunter2@db/w"),
    ],
)
def test_an_unknown_connection_string_makes_no_file_and_is_not_repeated(given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    attempts = [lambda: sqlmine.connect(given)]
    if isinstance(given, str):
        attempts.append(lambda: opened(given, writes=False).__enter__())
    for attempt in attempts:
        with pytest.raises(SqlmineError, match="postgresql://") as caught:
            attempt()
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("given", [PAIRS, "md:w?motherduck_token=hunter2&x=1", "https://me:hunter2@db/a.duckdb"])
def test_a_drivers_message_loses_the_secret(given):
    assert without_secrets(f"Cannot open {given}", given) == f"Cannot open {given.replace('hunter2', '***')}"


@pytest.mark.spark
def test_spark_connect_names_the_packages_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "pyspark.sql.connect.client.retries", None)
    with pytest.raises(SqlmineError, match='extra "spark"'):
        sqlmine.connect("sc://127.0.0.1:port/;token=hunter2")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.postgres
def test_key_value_pairs_reach_postgres(postgres_url, tmp_path, monkeypatch):
    from psycopg.conninfo import make_conninfo

    monkeypatch.chdir(tmp_path)
    for given in (make_conninfo(postgres_url, password="hunter2"), postgres_url.replace("://", "+psycopg://", 1)):
        with opened(given, writes=False) as db:
            assert db.sql("SELECT version()")[0][0].as_py().startswith("PostgreSQL")
    with pytest.raises(SqlmineError) as caught:
        sqlmine.connect(make_conninfo(postgres_url, password="hunter2", dbname="absent"))
    assert "hunter2" not in str(caught.value) and list(tmp_path.iterdir()) == []
