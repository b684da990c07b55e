"""The job of docs/monthly.md, on the flights that left New York in 2013."""

import json
import runpy

import duckdb
import pytest
from sklearn import metrics
from typer.testing import CliRunner

import sqlmine
from sqlmine.cli import app
from tests.support.data import ROOT

MONTHS = {"winter": (1, 2), "march": (3, 3), "june": (6, 6), "july": (7, 7)}


@pytest.fixture(scope="module")
def flights():
    with sqlmine.connect() as db:
        runpy.run_path(str(ROOT / "examples" / "flights.py"))["load"](db)
        return db.sql("SELECT month, hour, carrier, origin, dest, distance, late FROM flights WHERE month <= 7")


@pytest.fixture(
    params=[pytest.param("duckdb", marks=pytest.mark.accuracy), pytest.param("postgres", marks=pytest.mark.postgres)]
)
def address(request, flights, tmp_path):
    if request.param == "postgres":
        lab = request.getfixturevalue("on_postgres")
        lab.table(flights, "flights")
        return lab.url_for()
    with duckdb.connect(path := str(tmp_path / "flights.duckdb")) as connection:
        connection.from_arrow(flights).create("flights")
    return path


def test_the_monthly_job_on_flights(address, tmp_path):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--db", address], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    def report(source, name="late"):
        return json.loads(run("evaluate", name, source, "--json"))

    def flagged():
        return json.loads(run("sql", "SELECT COUNT(*) AS n FROM june j WHERE sqlmine_predict('late', j)", "--json"))

    for name, (first, last) in MONTHS.items():
        columns = "hour, carrier, origin, dest, distance, late"
        run("sql", f"CREATE VIEW {name} AS SELECT {columns} FROM flights WHERE month BETWEEN {first} AND {last}")
    training = ["--target", "late", "--name", "late", "--algorithm", "naive_bayes", "--no-estimate"]
    run("train", "winter", *training)
    run("tune", "late", "march")
    assert report("june")["f1_score"] > report("june", "late@1")["f1_score"] + 0.2

    run("predict", "late", "june", "--probabilities", "-o", tmp_path / "june.parquet")
    scored = duckdb.read_parquet(str(tmp_path / "june.parquet")).filter("late IS NOT NULL").to_arrow_table()
    assert report("june")["brier_score"] == pytest.approx(
        metrics.brier_score_loss(scored["late"], scored["probability_true"])
    )

    run("drift", "late", "march")
    renamed = "SELECT hour, LOWER(carrier) AS carrier, origin, dest, distance FROM june"
    drifted = {
        row["feature"] for row in json.loads(run("drift", "late", renamed, "--json", status=3)) if row["drifted"]
    }
    assert "carrier" in drifted and not drifted & {"hour", "origin", "distance"}

    before = flagged()
    run("train", "june", *training, "--no-activate")
    assert flagged() == before
    result = json.loads(run("promote", "late", "july", "--json"))
    assert result["candidate"] == "late@3" and result["p_value"] < 0.001 and flagged() != before
    assert result["active_score"] == pytest.approx(report("july", "late@2")["log_loss"])
    run("promote", "late", "july", status=3)

    run("activate", "late", 2)
    assert flagged() == before
