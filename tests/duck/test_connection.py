"""The caller's connection: its settings neither change nor matter."""

from importlib import import_module
from pathlib import Path

import duckdb
import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.support.data import mixed
from tests.support.labs import DuckDBLab, close_fit, flat, quick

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


def test_a_later_global_setting_still_reaches_the_connection(duck):
    duck.fit("id3", mixed(6_000), max_depth=1)  # large enough to be tuned for
    duck.connection.cursor().execute("SET GLOBAL perfect_ht_threshold = 9")
    assert duck.column("SELECT current_setting('perfect_ht_threshold')") == [9]


def test_a_read_only_database_evaluates_and_validates(tmp_path):
    with sqlmine.connect(tmp_path / "shop.duckdb") as db:
        db.sql("CREATE TABLE t AS SELECT i % 2 AS x, i % 2 = 0 AS y FROM range(40) r(i)")
        db.train("m", "t", target="y", algorithm="knn")
    with sqlmine.connect(tmp_path / "shop.duckdb", read_only=True) as db:
        assert db.model("m").evaluate("t").accuracy == 1
        for algorithm in ("knn", "chaid"):  # the second calls a Python function
            assert db.validate("t", target="y", folds=2, algorithm=algorithm, **close_fit(algorithm)).accuracy == 1


def test_read_only_holds_on_a_given_connection(duck):
    with pytest.raises(SqlmineError, match="read-only"):
        sqlmine.connect(duck.connection, read_only=True).train("m", duck.table(mixed(20)), target="y")


@pytest.mark.old_duckdb
@pytest.mark.parametrize(("extension", "kind"), [("ducklake", "ducklake"), ("sqlite_scanner", "sqlite")])
def test_another_kind_of_catalog_is_a_source_but_holds_no_models(duck, tmp_path, extension, kind):
    package = import_module(f"duckdb_extension_{extension}")
    file = Path(package.__file__).parent / f"extensions/v{duckdb.__version__}/{extension}.duckdb_extension"
    duck.connection.execute(f"""
        LOAD '{file}'; ATTACH '{kind}:{tmp_path}/w.db' AS w; USE w;
        CREATE TABLE t AS SELECT i % 2 AS x, i % 2 AS y FROM range(40) r(i)""")
    assert duck.db.validate("t", target="y", folds=2).accuracy == 1
    with pytest.raises(SqlmineError, match=f'"w" is a {kind} catalog. USE a DuckDB database'):
        duck.db.train("m", "t", target="y")
    duck.connection.execute("USE memory")
    model = duck.db.train("m", "w.t", target="y")
    for _ in range(2):
        model.predict("w.t", into="w.scored", replace=True)
    with pytest.raises(SqlmineError, match="never replace"):
        model.predict("w.t", into="w.t", replace=True)
    assert duck.column("SELECT count(*) FROM w.scored WHERE prediction = y") == [40]
