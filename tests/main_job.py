"""What a user does first. package.sh runs it in an empty folder, with an installed sqlmine and no test tools."""

import csv
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import duckdb
from pyarrow import parquet

import sqlmine
from sqlmine.algorithms import REGISTRY, classifier_named

PENGUINS = Path(__file__).parents[1] / "examples/data/penguins.csv"
WORKBOOK = Path(__file__).parent / "files/penguins.xlsx"  # the same rows; examples/data/README.md has their credit


def run(*arguments, status=0):
    done = subprocess.run([Path(sys.executable).with_name("sqlmine"), *arguments], capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in output, output
    return output


assert all(map(classifier_named, REGISTRY))
assert "predict" in run("--help")
assert "--target" in run("train", "--help")
assert "Missing argument" in run("train", status=2)

duckdb.read_csv(PENGUINS, na_values="NA").write_parquet("penguins.parquet")
sources = {"cart": PENGUINS, "naive_bayes": WORKBOOK, "logistic": "penguins.parquet"}
for name, source in sources.items():
    run("train", source, "--target", "species", "--name", name, "--algorithm", name)

run("predict", "cart", PENGUINS, "-o", "scored.csv")
with Path("scored.csv").open(encoding="utf-8") as file:
    assert sum(row["prediction"] == row["species"] for row in csv.DictReader(file)) > 0.95 * 344

with duckdb.connect("sqlmine.duckdb") as connection:
    connection.read_parquet("penguins.parquet").to_table("penguins")
    for name in sources:
        for query in (
            f"SELECT avg((sqlmine_predict('{name}', p) = species)::INT) > 0.95 FROM penguins p",
            f"SELECT avg(sqlmine_proba('{name}', p)[species]) > 0.9 FROM penguins p",
            f"SELECT max(len(sqlmine_explain('{name}', p))) > 1 FROM penguins p",
            f"SELECT accuracy > 0.95 FROM sqlmine_evaluate('{name}', penguins)",
        ):
            assert connection.execute(query).fetchall() == [(True,)], query

frame = parquet.read_table("penguins.parquet")
assert sqlmine.connect().train("m", frame, target="species", algorithm="knn").evaluate(frame).accuracy > 0.95

run("lesson", "cart", "-o", "lesson.html")
page = Path("lesson.html").read_text(encoding="utf-8")
assert "SELECT" in page

if find_spec("matplotlib"):
    assert "<svg" in page or "<img" in page
    run("evaluate", "logistic", "penguins.parquet", "--plot", "calibration.svg")

if find_spec("sklearn"):
    from sqlmine.sklearn import SqlmineClassifier

    assert list(SqlmineClassifier().fit([[x] for x in range(40)], ["a"] * 20 + ["b"] * 20).predict([[39]])) == ["b"]

if find_spec("psycopg"):
    import sqlmine.backends.postgres.catalog
