"""Whatever a release stored opens in every later one, and what is damaged is refused."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlmine
from sqlmine import SqlmineError
from sqlmine.algorithms import REGISTRY
from sqlmine.statements import split
from sqlmine.store.saved import _checksum
from tests.stored.old_catalogs import unpacked
from tests.support.data import ROOT

FORMATS = sorted(Path(__file__).parent.glob("format_*"))
FIRST = "(FROM things ORDER BY rowid LIMIT 12)"


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def path(folder, tmp_path):
    file = "models.duckdb.xz" if folder.name == "format_1" else "duckdb_2.xz"
    (tmp_path / "renamed.duckdb").write_bytes(unpacked(file, folder))
    return tmp_path / "renamed.duckdb"


def expected_in(folder):
    return json.loads((folder / "expected.txt").read_text())


def assert_functions_work(connection, folder):
    for name, expected in expected_in(folder).items():
        found = connection.execute(f"SELECT sqlmine_predict('{name}', t) FROM {FIRST} t").fetchall()
        assert [label for (label,) in found] == expected["prediction"], name
    assert connection.execute("SELECT rows FROM sqlmine_evaluate('knn', things)").fetchall() == [(60,)]


@pytest.mark.parametrize("folder", FORMATS[:1], indirect=True)  # test_catalogs.py opens the later ones
def test_an_old_catalog_and_old_files_open_whole(folder, path):
    with sqlmine.connect(path) as db:
        assert_functions_work(db._engine.connection, folder)
        for name, expected in expected_in(folder).items():
            assert db.model(name).steps
            for model in (db.model(name), db.load(folder / f"{name}.json")):
                scored = model.predict(FIRST).to_pydict()
                assert scored["prediction"] == expected["prediction"] and str(model)
                assert scored["probability"] == pytest.approx(expected["probability"], abs=1e-9)


@pytest.mark.parametrize(
    "folder", [FORMATS[0], *(pytest.param(later, marks=pytest.mark.old_duckdb) for later in FORMATS[1:])], indirect=True
)
def test_export_and_import_database(folder, path, tmp_path):
    with duckdb.connect(path) as connection:
        connection.execute(f"EXPORT DATABASE '{tmp_path}/dump'")
    with duckdb.connect() as connection:
        connection.execute(f"IMPORT DATABASE '{tmp_path}/dump'")
        assert_functions_work(connection, folder)
        assert sqlmine.connect(connection).model("cart").predict(FIRST).num_rows == 12


@pytest.mark.old_duckdb
def test_a_file_moves_between_duckdb_versions(tmp_path):
    old = ROOT / ".cache" / "duckdb-1.5"
    assert old.exists()
    code = """
import sys, sqlmine
with sqlmine.connect(sys.argv[1]) as db:
    for name in sys.argv[2:]:
        db.train(name, "SELECT i AS x, i > 4 AS y FROM range(10) t(i)", target="y", algorithm=name)
    for name in db.models()["name"].to_pylist():
        print(db.sql(f"SELECT sqlmine_predict('{name}', {{x: 9}}), sqlmine_explain('{name}', {{x: 9}})")[0][0])"""
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", code, tmp_path / "f.duckdb", *names],
            env=os.environ | {"PYTHONPATH": str(where)},
            text=True,
        )
        for where, names in ((old, ["id3", "knn"]), (ROOT, ["naive_bayes", "svm"]), (old, []))
    ]
    assert [output.split() for output in outputs] == [["True"] * count for count in (2, 4, 4)]


def test_a_newer_format_is_refused(folder, path, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(json.loads((folder / "id3.json").read_text()) | {"format": 99}))
    with sqlmine.connect(path) as db:
        db.sql("UPDATE sqlmine_catalog SET format = 99")
        for call in (db.models, lambda: db.train("m", "things", target="y"), lambda: db.load(tmp_path / "m.json")):
            with pytest.raises(SqlmineError, match=r"format 99.*Upgrade sqlmine"):
                call()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "not JSON"),
        (lambda text: text.replace("yes", "yep"), "checksum"),
        (lambda _: "[]", "not a saved"),
    ],
)
def test_a_damaged_file_is_refused(duck, folder, tmp_path, damage, message):
    (tmp_path / "m.json").write_text(damage((folder / "id3.json").read_text()))
    with pytest.raises(SqlmineError, match=message):
        duck.db.load(tmp_path / "m.json")


INJECTION = "x'\") ; CREATE TABLE hacked (a INT); --"
ODD_VALUES = st.sampled_from([None, True, -1, 0, 10**6, 10**30, 0.5, "", INJECTION, [], [INJECTION], {}, {"a": 1}])


@settings(max_examples=120)
@given(
    name=st.sampled_from(sorted(REGISTRY)), turns=st.lists(st.integers(0, 99), min_size=1, max_size=7), value=ODD_VALUES
)
def test_a_tampered_file_with_a_mended_checksum_loads_as_data_or_is_refused(duck, tmp_path, name, turns, value):
    document = json.loads((FORMATS[-1] / f"{name}.json").read_text())
    holder, key = document["content"], "model"
    for turn in turns:
        if isinstance(inner := holder[key], dict | list) and inner:
            holder, key = inner, list(inner if isinstance(inner, dict) else range(len(inner)))[turn % len(inner)]
    holder[key] = value
    (tmp_path / "m.json").write_text(json.dumps(document | {"sha256": _checksum(document["content"])}))
    try:
        model = duck.db.load(tmp_path / "m.json", name="m")
    except SqlmineError as error:
        assert re.search(r'm.json" is damaged', str(error)) and not duck.db.models().num_rows
    else:  # then it is some other model, and a whole one
        blank = duck.table({"seq": [1]} | {column: pa.nulls(1) for column in model.features})
        (scored,) = model.predict(blank).to_pylist()
        assert scored["prediction"] in model.classes and 0 <= scored["probability"] <= 1 + 1e-9
        assert duck.column(f"SELECT sqlmine_predict('m', t) FROM {blank} t") == [scored["prediction"]]
        duck.db.drop("m")
    assert "hacked" not in duck.column("SHOW TABLES")


WORDS = "CREATE OR REPLACE MODEL DROP IF NOT EXISTS OPTIONS AS SELECT m target".split()
WORDS += "= 'y' ( ) [ ] { } : , ; - . 1 1e999 @ \" ' -- /* $$ ²".split()


@settings(max_examples=600)
@given(
    start=st.sampled_from(["", "DROP MODEL ", "CREATE MODEL m OPTIONS (target = "]),
    words=st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12),
)
def test_any_script_is_split_or_refused(start, words):
    script = start + " ".join(words)
    try:
        assert all(part in script for part in split(script, "duckdb") if isinstance(part, str))
    except SqlmineError as error:
        assert "MODEL" in str(error) or "name" in str(error)
