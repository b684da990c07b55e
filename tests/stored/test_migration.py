"""A catalog of format 1 is read as it is, and the first write migrates it whole or not at all."""

import json
import logging

import pytest
from pyarrow import parquet

import sqlmine
from sqlmine import SqlmineError
from sqlmine.algorithms import REGISTRY
from sqlmine.store.documents import Documents
from sqlmine.store.migrations import migrated
from tests.stored.old_catalogs import (
    EXPECTED,
    FOLDER,
    KERNEL_MACHINES,
    MARKS,
    assert_predictions_kept,
    assert_view_works,
    kill_spark_upgrade,
    kill_upgrade,
    old_postgres,
    old_spark,
    unpacked,
)
from tests.support.data import mixed

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

POSTGRES = pytest.param("postgres", marks=pytest.mark.postgres)
# After the new column, after the first SVM's table, between two models, and between the commit and the clearing.
KILLS = [("_migrate_version", 1), ("_rewrite", 2), ("_migrate_version", 4), ("_erase_replaced", 1)]


@pytest.fixture
def old(request, tmp_path):
    """What `connect` takes to open the catalog."""
    if request.param == "postgres":
        with old_postgres(request.getfixturevalue("postgres_url"), "old_release") as url:
            yield url
    else:
        (tmp_path / "old.duckdb").write_bytes(unpacked(f"{request.param}.xz"))
        yield tmp_path / "old.duckdb"


def stored_text(db):
    """The catalog's rows and the text of every function."""
    on_duckdb = db._engine.dialect.name == "duckdb"
    functions = "macro_definition FROM duckdb_functions() WHERE NOT internal" if on_duckdb else "prosrc FROM pg_proc"
    return str(db._engine.records("SELECT * FROM sqlmine_versions") + db._engine.records(f"SELECT {functions}"))


def marks_in(text):
    return [mark for mark in MARKS if mark in text]


def assert_history_kept(db):
    """Of "staff", 3 was dropped, and then 1 was activated in place of 2."""
    assert db.load(FOLDER / "id3.json", name="staff").version == 4
    db.drop("staff@4")
    assert db.model("staff").version == 1


@pytest.mark.parametrize("old", ["duckdb_1.5", "duckdb_2", POSTGRES], indirect=True)
def test_the_first_write_migrates_and_every_model_keeps_its_answers(old):
    assert set(EXPECTED) >= set(REGISTRY)
    with sqlmine.connect(old, read_only=True) as db:
        assert_view_works(db)
        assert_predictions_kept(db, EXPECTED)
        assert marks_in(stored_text(db)) == MARKS
        steps, listing = [step.sql for step in db.model("staff").steps], db.models()
        assert "MARKED-" not in str([step.result for step in db.model("staff").steps])
    with sqlmine.connect(old) as db:
        opened_before = db.model("svm")
        db.activate("cart", 1)
        assert db._engine.records("SELECT format FROM sqlmine_catalog") == [(2,)]
        assert_view_works(db)
        assert_predictions_kept(db, EXPECTED)
        assert opened_before.predict("things") == db.model("svm").predict("things")
        assert marks_in(stored_text(db)) == []
        assert [step.sql for step in db.model("staff").steps] == steps
        assert db.models().drop("options") == listing.drop("options")
        assert db.sql("SELECT * FROM listed").num_rows == listing.num_rows
        if db._engine.dialect.name == "postgres":
            named = db.sql("SELECT * FROM by_name WHERE seq < 12 ORDER BY seq")
            assert named[1].to_pylist() == EXPECTED["svm"]["prediction"]
        (dropped,) = db.sql("SELECT * FROM sqlmine_versions WHERE name = 'staff' AND version = 3").to_pylist()
        assert [column for column, value in dropped.items() if value] == ["name", "version", "id"]
        assert_history_kept(db)


@pytest.mark.parametrize("old", ["duckdb_2", POSTGRES], indirect=True)
def test_a_kill_during_migration_loses_nothing(old):
    with sqlmine.connect(old) as db:
        before = db._engine.records("SELECT * FROM sqlmine_versions ORDER BY id")
    for method, call in KILLS:
        kill_upgrade(lambda: sqlmine.connect(old), method, call)
        with sqlmine.connect(old) as db:
            unchanged = db._engine.records("SELECT * FROM sqlmine_versions ORDER BY id") == before
            assert unchanged == (method != "_erase_replaced")
            assert_predictions_kept(db, ["auto_svm"])
    with sqlmine.connect(old) as db:
        assert_view_works(db)


@pytest.mark.postgres
@pytest.mark.parametrize("old", ["postgres"], indirect=True)
def test_postgres_keeps_no_dead_copy_of_the_cleared_values(old):
    with sqlmine.connect(old) as db:
        file = "SELECT pg_relation_filenode('sqlmine_versions')"
        before = db._engine.records(file)
        db.upgrade()
        assert db._engine.records(file) != before


@pytest.mark.postgres
@pytest.mark.parametrize("old", ["postgres"], indirect=True)
def test_a_reader_whose_snapshot_is_older_than_the_migration_gets_the_same_answers(old):
    import psycopg

    with psycopg.connect(old) as reader, sqlmine.connect(old) as db:
        reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        reader.execute("SELECT COUNT(*) FROM things")
        db.upgrade()
        for name in EXPECTED:
            labels = reader.execute(f"SELECT {name} FROM scored ORDER BY seq").fetchall()
            assert [label for (label,) in labels] == EXPECTED[name]["prediction"], name


@pytest.mark.parametrize("old", ["duckdb_2"], indirect=True)
def test_a_damaged_version_does_not_block_the_migration(old, caplog):
    with sqlmine.connect(old) as db:
        db.sql("UPDATE sqlmine_versions SET definition = '{\"format\": 1}' WHERE name <> 'svm'")
        db.drop("cart")
        assert 'Model "cart@1" is damaged' in caplog.text
        assert_predictions_kept(db, ["svm"])
        with pytest.raises(SqlmineError, match="damaged"):
            db.model("id3")


@pytest.mark.parametrize(
    "names",
    [pytest.param(["svm", "knn"], marks=pytest.mark.spark), pytest.param(EXPECTED, marks=pytest.mark.spark_full)],
)
def test_spark_migrates_with_one_rename_and_survives_kills(on_spark, names):
    folder, db = old_spark(on_spark), on_spark.db
    if names is not EXPECTED:  # each model costs seconds here
        state = max(folder.glob("states/*.json"))
        versions = [row for row in json.loads(state.read_text())["versions"] if row["name"] in [*names, "staff"]]
        state.write_text(json.dumps({"format": 1, "versions": versions}))

    def marks():
        texts = [file.read_text() for file in folder.rglob("*.json") if file.is_file()]
        texts += [str(parquet.read_table(file).to_pylist()) for file in folder.parent.glob("sqlmine_model_*/*.parquet")]
        return marks_in("".join(texts))

    calls = ", ".join(f"sqlmine_predict('{name}@1', t) AS {name}" for name in ("svm", "knn"))
    db.sql(f"CREATE OR REPLACE TEMP VIEW scored AS SELECT seq, {calls} FROM things t WHERE seq < 12")
    on_spark._mine.add("scored")
    files = sorted(folder.parent.rglob("*"))
    assert_predictions_kept(db, names)
    assert sorted(folder.parent.rglob("*")) == files and marks() == MARKS
    for method, call in [("_rewrite", 2), ("_migrate_version", 4), ("_erase_replaced", 1)]:
        kill_spark_upgrade(on_spark, method, call)
        assert db._catalog.stored_format() == (2 if method == "_erase_replaced" else 1)
        assert_predictions_kept(db, ["svm"])
    db.upgrade()
    assert_predictions_kept(db, names)
    assert_view_works(db, ["svm", "knn"])
    assert marks() == []
    assert_history_kept(db)
    assert list(folder.rglob("*.parquet"))
    for name in {"knn", "random_forest", "boosting"}.intersection(names):  # those that release 0.1 gave a table
        db.drop(name)
    assert list(folder.rglob("*.parquet")) == []


@pytest.mark.parametrize("name", KERNEL_MACHINES)
def test_an_old_file_of_a_kernel_machine_loads_with_a_table_and_saves_again(duck, name, tmp_path):
    duck.table(mixed(60).append_column("seq", [list(range(60))]), "things")
    duck.db.load(FOLDER / f"{name}.json").save(tmp_path / "m.json")
    landmarks = json.loads((FOLDER / f"{name}.json").read_text())["content"]["model"]["params"]["landmarks"]
    columns = json.loads((tmp_path / "m.json").read_text())["content"]["table"]["columns"]
    assert columns["axis_1"] == sorted(row[0] for row in landmarks)
    duck.db.load(tmp_path / "m.json")
    assert_predictions_kept(duck.db, [name])


def test_the_defaults_of_the_time_are_recorded():
    def options(name, **changed):
        definition = json.loads((FOLDER / f"{name}.json").read_text())["content"]["model"]
        return migrated(Documents(definition | changed)).definition["options"]

    assert options("knn", rows=500)["k"] == 5
    assert options("naive_bayes")["calibrate"] is False
    assert options("auto")["rank_by"] == "accuracy"


@pytest.mark.parametrize("algorithm", ["svm", "knn"])
def test_training_rows_are_kept_only_in_a_table_and_training_says_so(duck, algorithm, caplog):
    rows = mixed(40)
    with caplog.at_level(logging.INFO, "sqlmine"):
        duck.fit(algorithm, rows)
    assert "keeps 40 of its training rows" in caplog.text
    (table,) = duck.column("SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'sqlmine_rows%'")
    places = duck.column(f"SELECT {'axis_2' if algorithm == 'svm' else 'at_z'} FROM {table}")
    stored = stored_text(duck.db)
    assert len(places) == 40 and [place for place in places if f"{abs(place):.12f}"[:-2] in stored] == []


@pytest.mark.parametrize("old", ["duckdb_1.5", POSTGRES], indirect=True)
def test_an_old_model_takes_a_new_decision_rule(old):
    with sqlmine.connect(old) as db:
        before = db.model("svm").predict("things", probabilities=True)
        db.model("svm").with_decision(costs={}, activate=False)
        assert "has the same log_loss" in db.promote("svm", "things").verdict
        db.activate("svm", 2)
        db.drop("svm@1")
        after = db.model("svm@2").predict("things", probabilities=True)
        assert after[-1].to_pylist() == pytest.approx(before[-1].to_pylist())
