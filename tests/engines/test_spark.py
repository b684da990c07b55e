import secrets
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.support.data import ROOT

pytestmark = pytest.mark.spark

SPARK = "sqlmine.backends.spark"
ROWS = {"x": [1, 9], "y": ["A", "B"]}


def stored(lab):
    """The kind of each of the catalog's tables."""
    return sorted(name.split("_")[1] for name in lab.db._catalog._present().tables.names())


def test_a_failed_publication_leaves_the_earlier_version_and_is_cleared(on_spark, monkeypatch):
    settings = on_spark.session.conf.getAll
    on_spark.fit("naive_bayes", ROWS)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"{SPARK}.storage.Tables.rename", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        on_spark.fit("knn", ROWS)
    assert on_spark.db.models()["algorithm"].to_pylist() == ["naive_bayes"]
    on_spark.db.activate("m", 1)
    assert stored(on_spark) == ["draft", "model", "model", "rows", "state"]  # they may be another connection's
    later = time.time() + 3601
    monkeypatch.setattr(f"{SPARK}.catalog.time", SimpleNamespace(time=lambda: later))
    on_spark.db.activate("m", 1)
    assert stored(on_spark) == ["model", "state"]
    assert on_spark.session.conf.getAll == settings and on_spark.work_tables() == []


@pytest.mark.parametrize("changes", [1, 2])
def test_a_publisher_that_is_overtaken_tries_again(on_spark, monkeypatch, changes):
    """After one change its state's number is taken. After two that state is gone again, and the rename succeeds."""
    on_spark.fit("naive_bayes", ROWS, name="other")
    catalog, rival = on_spark.db._catalog, sqlmine.connect(on_spark.session)
    publish = catalog._publish

    def overtaken(*arguments):
        monkeypatch.undo()
        for _ in range(changes - 1):
            rival.activate("other", 1)
        rival.drop("other")
        publish(*arguments)

    monkeypatch.setattr(catalog, "_publish", overtaken)
    on_spark.fit("knn", ROWS)
    assert rival.models()["name"].to_pylist() == ["m"] and stored(on_spark) == ["model", "rows", "state"]
    assert rival.model("m").evaluate(on_spark.last_table).accuracy == 1


def test_models_in_a_catalog_that_has_no_files(on_spark, tmp_path):
    session, name = on_spark.session, f"derby_{secrets.token_hex(4)}"
    catalog, driver = f"spark.sql.catalog.{name}", "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog"
    session.conf.set(catalog, driver)
    session.conf.set(f"{catalog}.url", f"jdbc:derby:memory:{name};create=true")
    session.sql(f"USE {name}.APP")
    try:
        on_spark.fit("knn", ROWS)
        assert stored(on_spark) == ["model", "rows", "state"]
        model = sqlmine.connect(session).model("m")
        assert model.evaluate(on_spark.last_table).accuracy == 1
        on_spark.db.drop("m")
        assert stored(on_spark) == ["state"]
        with pytest.raises(SqlmineError, match="has been dropped"):
            model.predict(on_spark.last_table)
    finally:
        session.sql("USE spark_catalog.default")


def test_a_setting_that_may_not_be_changed_is_left_alone(on_spark, monkeypatch):
    from sqlmine.backends.spark import connection

    monkeypatch.setattr(connection, "_SETTINGS", {"spark.sql.warehouse.dir": "fixed"} | connection._SETTINGS)
    assert on_spark.column("SET spark.sql.warehouse.dir") == ["spark.sql.warehouse.dir"]
    assert on_spark.db.sql("SET spark.sql.analyzer.maxIterations")["value"].to_pylist() == ["10000"]


def test_data_frames_tables_and_views(on_spark):
    frame = on_spark.session.table(on_spark.table(ROWS))
    model = on_spark.db.train("m", frame, target="y", algorithm="naive_bayes")
    model.predict(frame, into="scored")
    assert on_spark.column("SELECT prediction FROM scored ORDER BY x") == ["A", "B"]
    with pytest.raises(SqlmineError, match="never replace"):
        model.predict("SELECT x FROM scored", into="scored", replace=True)
    with pytest.raises(SqlmineError, match="m@1"):
        on_spark.db.sql("CREATE VIEW v AS SELECT sqlmine_predict('m', s) AS p FROM scored s")
    on_spark.db.sql("CREATE VIEW v AS SELECT sqlmine_predict('m@1', s) AS p FROM scored s")
    assert on_spark.column("SELECT p FROM v ORDER BY p") == ["A", "B"]


def test_the_command_line_shares_models_with_another_process(spark, tmp_path):
    """It runs a classic session with no metastore, so neither knows the other's tables."""

    def run(*arguments):
        command = [sys.executable, "-m", "sqlmine", *map(str, arguments), "--db", "local[1]"]
        return subprocess.check_output(command, cwd=tmp_path, text=True, stderr=subprocess.DEVNULL)

    students, warehouse = ROOT / "examples" / "data" / "students.csv", tmp_path / "spark-warehouse"
    run("train", students, "--target", "result", "--algorithm", "naive_bayes", "--no-estimate")
    name = f"shared_{secrets.token_hex(4)}"
    spark.sql(f"CREATE DATABASE {name} LOCATION '{warehouse}'")
    spark.sql(f"USE {name}")
    db = sqlmine.connect(spark)
    db.model("students").save(tmp_path / "m.json")
    db.load(tmp_path / "m.json", name="copied")
    db.drop("students")
    assert sorted(folder.name.split("_")[1] for folder in warehouse.iterdir()) == ["model", "state"]
    assert run("sql", "SELECT sqlmine_predict_copied(7, 7) AS p", "--csv") == "p\nPass\n"


def test_spark_reads_a_doubled_quote_as_one(spark):
    assert spark.sql("SELECT 'it''s'").first()[0] == "it's"


def test_predictions_never_replace_what_the_source_reads(on_spark, tmp_path):
    model, sql = on_spark.fit("naive_bayes", ROWS), on_spark.session.sql
    sql(f"CREATE TABLE t USING parquet LOCATION '{tmp_path}/t.parquet' AS SELECT 1 AS x")
    sql(f"CREATE TABLE twin USING parquet LOCATION '{tmp_path}/t.parquet'")
    sql("CREATE VIEW v AS SELECT (SELECT MIN(x) FROM t) AS x")
    for source in ("v", "twin", f"{tmp_path}/t.parquet", sql("WITH w AS (FROM t) SELECT x FROM w")):
        with pytest.raises(SqlmineError, match="is read by the source"):
            model.predict(source, into="t", replace=True)
    sql("SELECT 2 AS x").write.parquet(f"{tmp_path}/a.parquet")
    on_spark.session.read.parquet(f"{tmp_path}/a.parquet", f"{tmp_path}/t.parquet").createTempView("two_paths")
    for inner in ("twin", "two_paths"):
        with pytest.raises(SqlmineError, match="is read by the source"):
            model.predict(f"SELECT (SELECT MIN(x) FROM {inner}) AS x", into="t", replace=True)
    with pytest.raises(SqlmineError, match="is the input"):
        model.predict_to_file("v", next((tmp_path / "t.parquet").glob("*.parquet")))
    model.predict("SELECT 9 AS x, 't' AS t", into="t", replace=True)
    assert on_spark.column("FROM v") == [9]
    assert on_spark.column(f"SELECT prediction FROM parquet.`{tmp_path}/t.parquet`") == ["B"]


def test_replacing_keeps_the_layout_and_the_views_and_a_failure_keeps_the_rows(on_spark):
    model, sql = on_spark.fit("naive_bayes", ROWS), on_spark.session.sql
    sql("CREATE TABLE t USING csv OPTIONS (sep ';') PARTITIONED BY (day) AS SELECT 'old' AS prediction, 1 AS day")
    sql("CREATE VIEW v AS SELECT prediction FROM t")
    failing = {"SELECT 1 AS x, 2 AS day, array(1) AS a": "CSV datasource", "SELECT 1 AS x": 'by "day"'}
    for source, message in failing.items():
        with pytest.raises(SqlmineError, match=message):
            model.predict(source, into="t", replace=True)
    assert on_spark.column("FROM v") == ["old"]
    model.predict("SELECT EXPLODE(ARRAY(1, 2)) AS day, 9 AS x", into="t", replace=True)
    assert on_spark.column("FROM v") == ["B", "B"] and on_spark.column("SHOW PARTITIONS t") == ["day=1", "day=2"]
    (definition,) = on_spark.column("SHOW CREATE TABLE t")
    assert "USING csv" in definition and "'sep' = ';'" in definition
    tables = {row.tableName for row in sql("SHOW TABLES").collect() if not row.isTemporary}
    assert tables - on_spark.db._catalog._present().tables.names() == {"t", "v"}


def test_a_read_only_session_evaluates_and_a_dropped_version_is_an_error(on_spark):
    on_spark.fit("knn", ROWS)
    reader = sqlmine.connect(on_spark.session, read_only=True)
    model = reader.model("m")
    assert model.evaluate(on_spark.last_table).accuracy == 1
    with pytest.raises(SqlmineError, match="read-only"):
        model.predict(on_spark.last_table, into="scored")
    on_spark.db.drop("m")
    with pytest.raises(SqlmineError, match="has been dropped"):
        model.predict(on_spark.last_table)


def test_overlapping_calls_put_the_callers_setting_back(spark):
    from sqlmine.backends.spark.settings import changed

    name = "spark.sql.shuffle.partitions"
    before, first, second = spark.conf.get(name), changed(spark, {name: "7"}), changed(spark, {name: "8"})
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert spark.conf.get(name) == "8"
    second.__exit__(None, None, None)
    assert spark.conf.get(name) == before
