"""The caller's connection: its settings neither change nor matter."""

import pytest

from sqlmine import SqlmineError
from tests.support.data import mixed
from tests.support.labs import DuckDBLab, flat, quick

ODD_SETTINGS = """
    SET default_order = 'DESC'; SET default_null_order = 'NULLS_FIRST'; SET integer_division = true;
    SET default_collation = 'nocase'; SET preserve_insertion_order = false; SET threads = 4"""


def test_settings_do_not_change_the_model_and_are_left_as_they_were(duck, algorithm):
    rows = mixed(120).to_pydict()
    rows["colour"] = [{"green": "RED"}.get(colour, colour) for colour in rows["colour"]]
    expected = duck.proba(duck.db.train("m", duck.table(rows), target="y", **quick(algorithm)), rows)
    with DuckDBLab() as odd:
        odd.connection.execute(ODD_SETTINGS)
        before = odd.db.sql("SELECT name, value FROM duckdb_settings() ORDER BY name")
        model = odd.db.train("m", odd.table(rows), target="y", **quick(algorithm))
        assert flat(odd.proba(model, rows)) == pytest.approx(flat(expected), abs=1e-5)
        assert odd.db.sql("SELECT name, value FROM duckdb_settings() ORDER BY name") == before


def test_a_columns_collation_does_not_merge_levels(duck):
    duck.db.sql(
        "CREATE TABLE t (x TEXT COLLATE NOCASE, y TEXT COLLATE NOCASE); INSERT INTO t VALUES ('a', 'p'), ('A', 'P')"
    )
    model = duck.db.train("m", "t", target="y", algorithm="id3", features=["x"])
    assert (
        model.predict("t")["prediction"].to_pylist()
        == duck.column("SELECT sqlmine_predict('m', t) FROM t")
        == ["p", "P"]
    )


def test_the_time_zone_does_not_matter(duck):
    duck.db.sql("CREATE TABLE t AS SELECT to_timestamp(i * 3600) AS at, i < 12 AS y FROM range(24) r(i)")
    duck.db.sql("SET TimeZone = 'Asia/Tokyo'")
    model = duck.db.train("m", "t", target="y", algorithm="id3")
    assert model.rules()[0].conditions == ["hour(at) <= 11.5"]
    duck.db.sql("SET TimeZone = 'America/Lima'")
    assert duck.column("SELECT bool_and(sqlmine_predict('m', t) = y) FROM t") == [True]


def test_training_inside_a_transaction_is_refused_and_loses_nothing(duck):
    table = duck.table(mixed(20))
    duck.connection.execute("BEGIN; CREATE TABLE mine AS SELECT 1")
    with pytest.raises(SqlmineError, match="open transaction"):
        duck.db.train("m", table, target="y")
    duck.connection.execute("COMMIT")
    assert duck.column("FROM mine") == [1]


def test_a_given_connection_stays_open(duck):
    duck.db.close()
    assert duck.connection.execute("SELECT 1").fetchall() == [(1,)]


def test_a_users_table_named_like_a_work_table_is_safe(duck):
    duck.table(mixed(40), "sqlmine_rows")
    assert duck.db.train("m", "sqlmine_rows", target="y").rows == 40
    assert duck.column("SELECT count(*) FROM sqlmine_rows") == [40]


def test_a_failure_leaves_the_earlier_version_and_no_work_tables(duck):
    duck.fit("cart", mixed(60))

    def interrupt(title):
        if title.startswith("Depth 1"):
            raise KeyboardInterrupt

    duck.db.progress = interrupt
    with pytest.raises(KeyboardInterrupt):
        duck.fit("cart", mixed(60))
    assert duck.work_tables() == [] and duck.db.models()["version"].to_pylist() == [1]
