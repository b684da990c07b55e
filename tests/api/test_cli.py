import json
import subprocess
import sys

import pytest

from tests.support.data import EXAMPLES

PENGUINS = str(EXAMPLES / "penguins.csv")


def run(folder, *arguments):
    command = [sys.executable, "-m", "sqlmine", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    trained = run(folder, "train", PENGUINS, "--target", "species", "--set", "max_depth=2")
    assert trained.returncode == 0, trained.stderr
    assert "flipper_length_mm <= 206.5" in trained.stdout
    return folder


def test_predict(folder):
    rows = json.loads(run(folder, "predict", "penguins", PENGUINS, "--json").stdout)
    assert len(rows) == 344 and sum(row["prediction"] == row["species"] for row in rows) > 320
    assert run(folder, "predict", "penguins", PENGUINS, "-o", "out.csv").stdout == ""
    assert (folder / "out.csv").read_text().splitlines()[0].endswith("prediction,probability")


def test_show_and_models(folder):
    assert run(folder, "show", "penguins").stdout.startswith("penguins@1: CART")
    assert "GROUP BY" in run(folder, "show", "penguins@1", "--sql").stdout
    assert run(folder, "models", "--csv").stdout.splitlines()[1].startswith("penguins,1,true,cart,species")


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
