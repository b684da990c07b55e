"""Predictions never replace what their source reads, by any route."""

import pytest

from sqlmine import SqlmineError

OBJECTS = """
    CREATE TABLE t AS SELECT 1 AS x UNION ALL SELECT 9;
    CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS x, 2 AS t; CREATE VIEW s.v AS FROM memory.main.t;
    ATTACH ':memory:' AS w; CREATE TABLE w.t AS SELECT 1 AS x;
    CREATE MACRO low() AS TABLE FROM t WHERE x < 5; CREATE MACRO least_x() AS (SELECT min(x) FROM t);
    CREATE MACRO named(name) AS TABLE FROM query_table(name)"""
READING = [
    "FROM low()",
    "SELECT least_x() AS x",
    "s.v",
    "FROM named('s.v')",
    "FROM query_table('main.t')",
    "FROM query('FROM memory.T')",
    "FROM low() LIMIT 0",
    "SELECT count(*) AS x FROM low()",
]


@pytest.fixture
def model(duck):
    duck.connection.execute(OBJECTS)
    return duck.fit("id3", {"x": [1, 9], "y": ["A", "B"]})


@pytest.mark.parametrize("locked", [False, True])
def test_a_table_that_the_source_reads_is_kept(duck, model, locked):
    duck.connection.execute(f"SET lock_configuration = {locked}")
    for source, into in zip(READING, ["t", "T", "main.t", "memory.t", "memory.main.t", "t", "t", "t"], strict=True):
        with pytest.raises(SqlmineError, match="never replace"):
            model.predict(source, into=into, replace=True)
    assert duck.db.sql("FROM t ORDER BY x").to_pydict() == {"x": [1, 9]}


def test_a_temporary_table_does_not_hide_the_one_that_would_be_replaced(duck, model):
    duck.connection.execute("CREATE TEMP TABLE t AS SELECT 5 AS x")
    with pytest.raises(SqlmineError, match="never replace"):
        model.predict("memory.main.t", into="t", replace=True)


def test_a_namesake_is_replaced_and_its_views_stay(duck, model):
    before = duck.db.sql("FROM duckdb_settings()")
    for source in ("s.t", "w.t", "WITH t AS (SELECT 1 AS x, 't' AS t) FROM t"):
        model.predict(source, into="t", replace=True)
        assert duck.column("SELECT prediction FROM s.v") == ["A"]
    with pytest.raises(SqlmineError, match="oops"):
        model.predict("SELECT 'oops' AS x", into="t", replace=True)
    assert duck.column("SELECT prediction FROM s.v") == ["A"] and duck.db.sql("FROM duckdb_settings()") == before


def test_a_file_that_the_source_reads_is_kept(duck, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in.csv", "other.csv"):
        (tmp_path / name).write_text("x\n1\n")
    duck.connection.execute("""
        CREATE MACRO fixed() AS TABLE FROM 'in.csv'; CREATE MACRO given(path) AS TABLE FROM read_csv(path);
        CREATE MACRO stem(name) AS TABLE FROM read_csv(name || '.csv'); CREATE VIEW s.file AS FROM fixed();
        SET VARIABLE path = 'in.csv'""")
    for source in (
        "FROM query_table('s.file')",
        "FROM given('in' || '.csv')",
        "FROM stem('in')",
        "FROM read_csv(getvariable('path'))",
        "FROM read_csv(['other.csv', 'i*.csv'])",
        "FROM query('FROM ''in.csv''')",
    ):
        with pytest.raises(SqlmineError, match=r"is the input|may read this one"):
            model.predict_to_file(source, "in.csv")
    assert (tmp_path / "in.csv").read_text() == "x\n1\n"
    model.predict_to_file("SELECT x, 'in.csv' AS note FROM given('other.csv')", "in.csv")
    assert (tmp_path / "in.csv").read_text().startswith("x,note,prediction")
