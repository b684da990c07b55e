"""The macros that find one version among many."""

import shutil

import duckdb
import pytest

import sqlmine
from tests.duck.test_stored_functions import make_file, train_two_rows

MACROS = "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_name LIKE 'sqlmine%' ORDER BY 1"


def label(connection, reference):
    return connection.execute(f"SELECT sqlmine_predict('{reference}', {{x: 1}})").fetchall()[0][0]


def test_versions_that_share_a_bucket_stay_apart_and_go_without_trace(duck):
    # There are 16 buckets. Some of these names are the start or the end of another.
    expected = {f"{name}@{n}": f"{name}{n}" for name in ("m", "mm", "M", "é:m", "m m", "6D") for n in (1, 2, 3)}
    for reference, first in expected.items():
        train_two_rows(duck.db, [first, "other"], reference.partition("@")[0])
    duck.db.drop("mm@3")
    duck.db.activate("M", 1)
    del expected["mm@3"]
    expected |= {"m": "m3", "mm": "mm2", "M": "M1"}
    assert {reference: label(duck.connection, reference) for reference in expected} == expected
    with pytest.raises(duckdb.Error, match="no model named mm@3"):
        label(duck.connection, "mm@3")
    for name in set(duck.db.models()["name"].to_pylist()):
        duck.db.drop(name)
    assert [name for name in duck.column(MACROS) if name.startswith(("sqlmine_a", "sqlmine_b"))] == [
        "sqlmine_a_0_to_call_a_model_in_an_attached_file_first_USE_that_database"
    ]


@pytest.mark.parametrize("old", [False, True], ids=["new file", "1.x file"])
def test_an_imported_database_calls_its_models_and_takes_more(tmp_path, old):
    path = make_file(tmp_path / "shop.duckdb", old)
    with sqlmine.connect(path) as db:
        train_two_rows(db, "AB"), train_two_rows(db, "CD", algorithm="knn"), train_two_rows(db, "EF")
        db.drop("m@3")
        db.sql("CREATE TABLE t AS SELECT 1 AS x, 'C' AS y")
        db.sql(f"CREATE VIEW v AS SELECT sqlmine_predict('m', {{x: 1}}); EXPORT DATABASE '{tmp_path}/as_made'")
    with duckdb.connect(path) as reopened:
        reopened.execute(f"EXPORT DATABASE '{tmp_path}/reopened'")
    for folder in ("as_made", "reopened"):
        with duckdb.connect() as copy:
            copy.execute(f"IMPORT DATABASE '{tmp_path}/{folder}'")
            assert copy.execute("FROM v").fetchall() == [("C",)]
            assert copy.execute("SELECT accuracy FROM sqlmine_evaluate('m', t)").fetchall() == [(1,)]
            train_two_rows(sqlmine.connect(copy), "GH", "n")
            assert [label(copy, reference) for reference in ("m@1", "m", "n")] == ["A", "C", "G"]


def test_an_attached_copy_never_runs_the_originals_active_version(tmp_path):
    with sqlmine.connect(tmp_path / "here.duckdb") as db:
        train_two_rows(db, "AB")
    with sqlmine.connect(shutil.copy(tmp_path / "here.duckdb", tmp_path / "w.duckdb")) as db:
        train_two_rows(db, "BA")
    with duckdb.connect(tmp_path / "here.duckdb") as connection:
        connection.execute(f"ATTACH '{tmp_path}/w.duckdb'")
        with pytest.raises(duckdb.Error, match="sqlmine_"):
            connection.execute("SELECT w.sqlmine_predict('m', {x: 1})")
