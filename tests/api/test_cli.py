import json
import os
import subprocess
import sys

import pytest

import sqlmine
from tests.support.commands import run
from tests.support.data import EXAMPLES

PENGUINS = str(EXAMPLES / "penguins.csv")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    trained = run(folder, "train", PENGUINS, "--target", "species", "--set", "max_depth=2")
    assert trained.returncode == 0, trained.stderr
    assert "flipper_length_mm <= 206.5" in trained.stdout
    assert "Always guessing the largest class gives 44.2%" in trained.stdout.splitlines()[-1]
    return folder


def test_evaluate_validate_and_compare(folder):
    assert json.loads(run(folder, "evaluate", "penguins", PENGUINS, "--json").stdout)["rows"] == 344
    validated = run(folder, "validate", PENGUINS, "--target", "species", "--algorithm", "knn", "--test-size", "0.25")
    assert validated.stdout.startswith("knn, holdout: 86 predictions")
    entries = ["--algorithm", "naive_bayes,id3(max_depth=[0,1])", "--folds", "3", "--csv"]
    ranked = run(folder, "compare", PENGUINS, "--target", "species", *entries).stdout.splitlines()
    assert [line.split(",")[1:3] for line in ranked[1:]] == [
        ["naive_bayes", ""],
        ["id3", "max_depth=1"],
        ["id3", "max_depth=0"],
    ]


@pytest.mark.parametrize(("label", "words"), [("hash(i) % 2", "than guessing"), ("x // 2", "suspiciously perfect")])
def test_train_says_when_a_model_is_not_to_be_trusted(tmp_path, label, words):
    source = f"SELECT i % 4 AS x, {label} AS y FROM range(200) t(i)"
    assert words in run(tmp_path, "train", source, "--target", "y", "--algorithm", "id3").stdout.splitlines()[-1]


def test_predict(folder):
    rows = json.loads(run(folder, "predict", "penguins", PENGUINS, "--json").stdout)
    assert len(rows) == 344 and sum(row["prediction"] == row["species"] for row in rows) > 320
    assert run(folder, "predict", "penguins", PENGUINS, "-o", "out.csv").stdout == ""
    assert (folder / "out.csv").read_text().splitlines()[0].endswith("prediction,probability")


def test_a_column_gone_missing_is_named_on_standard_error(folder):
    source = f"SELECT * REPLACE (upper(island) AS island) FROM read_csv('{PENGUINS}', nullstr = 'NA')"
    for command in ("predict", "evaluate"):
        result = run(folder, command, "penguins", source, "--json")
        assert json.loads(result.stdout) and result.stderr.count('"island"') == 1


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_redirected_output_is_utf_8_in_any_locale(tmp_path, encoding):
    def output(*arguments, given=None):
        command, environment = (
            [sys.executable, "-m", "sqlmine", *arguments],
            os.environ | {"PYTHONIOENCODING": encoding},
        )
        return subprocess.check_output(command, cwd=tmp_path, env=environment, input=given).decode("utf-8")

    source = "SELECT i AS x, if(i < 5, 'né', '日本') AS y FROM range(10) t(i)"
    assert "日本" in output("train", source, "--target", "y", "--algorithm", "naive_bayes", "--no-estimate")
    exported = output("export", "y", "--source", "SELECT 0 AS x UNION ALL SELECT 9")
    assert [row["prediction"] for row in json.loads(output("sql", "-", "--json", given=exported.encode()))] == [
        "né",
        "日本",
    ]


def test_show_and_models(folder):
    assert run(folder, "show", "penguins").stdout.startswith("penguins@1: CART")
    assert "GROUP BY" in run(folder, "show", "penguins@1", "--sql").stdout
    assert run(folder, "models", "--csv").stdout.splitlines()[1].startswith("penguins,1,true,cart,species")


def test_steps_pictures_and_the_lesson(folder):
    assert "<- winner" in run(folder, "show", "penguins", "--steps").stdout
    for name, start in {"tree.png": b"\x89PNG", "tree.dot": b"digraph", "tree.mmd": b"flowchart"}.items():
        run(folder, "show", "penguins", "--plot", name)
        assert (folder / name).read_bytes().startswith(start)
    run(folder, "lesson", "penguins", "-o", "page.html", "--row", "flipper_length_mm=230, island=Biscoe")
    assert "So the prediction is Gentoo" in (folder / "page.html").read_text(encoding="utf-8")


def test_sql(folder):
    query = "SELECT sqlmine_predict('penguins', p) AS guess FROM read_csv('{}', nullstr = 'NA') p LIMIT 1"
    assert run(folder, "sql", query.format(PENGUINS), "--csv").stdout == "guess\nAdelie\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", PENGUINS, "--target", "specie"], 'Did you mean "species"'),
        (["train", "absent.csv", "--target", "y"], 'no file "absent.csv"'),
        (["train", PENGUINS, "--target", "species", "--set", "depth"], "option=value"),
        (["show", "penguin"], 'Did you mean "penguins"'),
        (["models", "--db", "other.duckdb"], "no database"),
        (["sql", "SELEC 1"], "syntax error"),
    ],
)
def test_a_mistake_is_a_short_message(folder, arguments, message):
    result = run(folder, *arguments)
    assert result.returncode != 0 and result.stdout == ""
    assert message in result.stderr and len(result.stderr.splitlines()) <= 2


def test_help_loads_no_heavy_library():
    code = "import sys, sqlmine.cli; print({'duckdb', 'pyarrow', 'sqlglot', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_promote_tells_a_scheduler_what_happened(tmp_path):
    with sqlmine.connect(str(tmp_path / "sqlmine.duckdb")) as db:
        db.train("m", PENGUINS, target="sex", max_depth=0)
        db.train("m", PENGUINS, target="sex", max_depth=2, activate=False)
    statuses = [run(tmp_path, "promote", "m", source).returncode for source in ("absent", PENGUINS, PENGUINS)]
    assert statuses == [1, 0, 3]
