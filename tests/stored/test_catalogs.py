"""The catalogs and saved files of format 2 and later open without a write, and give the answers that they gave."""

import json
from pathlib import Path

import pyarrow.compute as pc
import pytest
from pyarrow import parquet

import sqlmine
from sqlmine.algorithms import REGISTRY
from sqlmine.features.schema import Shape
from sqlmine.query.kinds import Kind
from sqlmine.store.migrations import FORMAT
from tests.stored.old_catalogs import FIRST, assert_answers, for_spark, old_postgres, unpack_on_spark, unpacked
from tests.support.servers import label_text

CATALOGS = ["duckdb_2", "duckdb_1.5", "postgres", "spark"]
POSTGRES = pytest.param("postgres", marks=pytest.mark.postgres)
OLD_DUCKDB = pytest.param("duckdb_1.5", marks=pytest.mark.old_duckdb)


@pytest.fixture(params=range(2, FORMAT + 1), ids="format_{}".format)
def folder(request):
    return Path(__file__).parent / f"format_{request.param}"


@pytest.fixture
def address(catalog, folder, request, tmp_path):
    if catalog == "postgres":
        with sqlmine.connect(url := request.getfixturevalue("postgres_url")) as server:
            server.sql("CREATE ROLE analyst LOGIN; CREATE ROLE stranger LOGIN")
            with old_postgres(url, "stored", folder) as own:
                yield own
            server.sql("DROP ROLE analyst, stranger")
    else:
        (tmp_path / "stored.duckdb").write_bytes(unpacked(f"{catalog}.xz", folder))
        yield tmp_path / "stored.duckdb"


def expected_in(folder, catalog=None):
    return json.loads((folder / f"expected{f'_{catalog}' if catalog else ''}.txt").read_text())


def assert_functions_answer(run, name, expected):
    calls = f"sqlmine_predict('{name}', t) AS label, sqlmine_proba('{name}', t) AS shares"
    rows = run(f"SELECT {calls} FROM things t WHERE seq < 12 ORDER BY seq")
    assert [label_text(label) for label, _ in rows] == list(map(label_text, expected["prediction"])), name
    shares = [dict(shares)[label] for label, shares in rows]
    assert shares == pytest.approx(expected["probability"], abs=1e-9), name


def assert_whole(db, name, expected):
    model = db.model(name)
    assert str(model) and all(step.sql and step.title for step in model.steps), name
    assert len(model.steps) == expected["steps"], name
    assert model.drift(FIRST)["psi"].to_pylist() == pytest.approx(expected["psi"], abs=1e-6), name
    assert_answers(db.sql(model.export("things")).filter(pc.field("seq") < 12), expected, name)
    if "rules" in expected:
        assert len(model.rules()) == expected["rules"], name


def assert_history_whole(db):
    versions = [(row["version"], row["active"]) for row in db.models().to_pylist() if row["name"] == "history"]
    assert versions == [(1, False), (2, True), (4, False)]
    assert db.model("history").rows == 90


def test_the_format_has_fixtures_of_every_algorithm_and_kind_on_every_engine(folder):
    models = [json.loads(file.read_text("utf-8"))["content"]["model"] for file in folder.glob("*.json")]
    assert {f"format_{model['format']}" for model in models} == {folder.name}
    for catalog in CATALOGS:
        assert len(list(folder.glob(f"{catalog}*.xz"))) == 1
        assert set(expected_in(folder, catalog)) > set(expected_in(folder)) == {f.stem for f in folder.glob("*.json")}
    if folder.name == f"format_{FORMAT}":
        features = [
            feature for model in models for key in ("features", "composites") for feature in model["schema"][key]
        ]
        assert set(expected_in(folder)) >= set(REGISTRY)
        assert {feature["shape"] for feature in features} == {shape.value for shape in Shape}
        assert {feature[key] for feature in features for key in ("kind", "held_in")} == set(Kind)


@pytest.mark.parametrize("catalog", ["duckdb_2", OLD_DUCKDB, POSTGRES])
def test_every_model_keeps_its_answers(catalog, folder, address):
    expected = expected_in(folder, catalog)
    with sqlmine.connect(address, read_only=True) as db:
        for name in expected:
            assert_answers(db.model(name).predict(FIRST), expected[name], name)
            assert_functions_answer(db._engine.records, name, expected[name])
        viewed = db.sql("SELECT history FROM scored WHERE seq < 12 ORDER BY seq")[0].to_pylist()
        assert viewed == expected["history@2"]["prediction"]
        assert_history_whole(db)
        assert_whole(db, "c45", expected["c45"])


@pytest.mark.parametrize("catalog", [pytest.param("duckdb_2", marks=pytest.mark.manual), OLD_DUCKDB, POSTGRES])
def test_every_model_keeps_its_steps_rules_drift_and_export(catalog, folder, address):
    with sqlmine.connect(address, read_only=True) as db:
        for name, expected in expected_in(folder, catalog).items():
            assert_whole(db, name, expected)


@pytest.mark.manual
def test_every_saved_file_keeps_its_answers(folder, duck):
    duck.table(parquet.read_table(folder / "things.parquet"), "things")
    for name, expected in expected_in(folder).items():
        assert_answers(duck.db.load(folder / f"{name}.json").predict(FIRST), expected, name)


@pytest.mark.parametrize("catalog", ["duckdb_2", POSTGRES])
def test_a_model_remembers_how_its_file_was_read(address, folder, duck, tmp_path):
    (tmp_path / "new.csv").write_text("01/12/2022;1.200\n")
    file = sqlmine.File(tmp_path / "new.csv", header=False)
    with sqlmine.connect(address) as db:
        for model in (db.model("from_file"), duck.db.load(folder / "from_file.json")):
            meant = model.predict("SELECT DATE '2022-12-01' AS column1, 1200 AS column2")["probability"].to_pylist()
            assert model.predict(file)["probability"].to_pylist() == pytest.approx(meant)


@pytest.mark.parametrize("catalog", [POSTGRES])
def test_grants_are_kept(address):
    def may_call(role, name):
        with sqlmine.connect(address.replace("user=postgres", f"user={role}"), read_only=True) as db:
            try:
                return db.sql(f"SELECT sqlmine_predict('{name}', t) FROM things t").num_rows == 60
            except sqlmine.SqlmineError as error:
                assert "grant" in str(error).lower() or "permission" in str(error)
                return False

    assert [may_call("analyst", name) for name in ("cart", "knn", "svm", "id3")] == [True, True, False, False]
    assert [may_call("stranger", name) for name in ("cart", "knn")] == [True, False]


@pytest.mark.parametrize(
    "names",  # each model costs seconds here
    [
        pytest.param(["id3", "knn", "linear_svm", "forest_table"], marks=pytest.mark.spark, id="some"),
        pytest.param(None, marks=pytest.mark.spark_full, id="all"),
    ],
)
def test_spark_keeps_its_models(on_spark, folder, names):
    def run(query):
        return [tuple(row.values()) for row in db.sql(query).to_pylist()]

    db, expected, tables = on_spark.db, expected_in(folder, "spark"), unpack_on_spark(on_spark, folder)
    on_spark.table(for_spark(parquet.read_table(folder / "things.parquet")), "things")
    files = sorted(tables.rglob("*"))
    for name in names or expected:
        assert_answers(db.model(name).predict(FIRST), expected[name], name)
        assert_functions_answer(run, name, expected[name])
    for name in ["id3"] if names else expected:
        assert_whole(db, name, expected[name])
    assert_history_whole(db)
    assert sorted(tables.rglob("*")) == files
