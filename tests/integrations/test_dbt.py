"""The project in examples/dbt, run by dbt itself."""

import os
import shutil
import subprocess

import duckdb
import pytest

from tests.support.data import ROOT

pytestmark = pytest.mark.dbt


def test_each_run_trains_a_version_and_scores_with_it(tmp_path):
    left_by_a_run = shutil.ignore_patterns("*.duckdb", "target", "logs")
    project = shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=left_by_a_run) / "dbt"

    def run():
        command = [ROOT / ".cache/dbt/bin/dbt", "run"]
        done = subprocess.run(
            command, cwd=project, env=os.environ | {"DO_NOT_TRACK": "1"}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def query(sql):
        with duckdb.connect(project / "colony.duckdb", read_only=True) as connection:
            return connection.execute(sql).fetchall()

    run()
    ((rows, accuracy),) = query("SELECT count(*), avg((prediction = species)::INT) FROM analytics.predictions")
    assert rows == 120
    assert accuracy > 0.9

    # Only a model trained by the second run knows these labels. This time the scores are a table.
    for name, old, new in [
        ("penguins", "*", "* REPLACE (upper(species) AS species)"),
        ("predictions", '"view"', '"table"'),
    ]:
        file = project / "models" / f"{name}.sql"
        file.write_text(file.read_text().replace(old, new))
    run()
    assert query("SELECT avg((prediction = species)::INT) FROM analytics.predictions") == [(accuracy,)]
    versions = query("SELECT version, active, rows FROM analytics.species_model ORDER BY version")
    assert versions == [(1, False, 224), (2, True, 224)]
    in_schema = "USE analytics; SELECT DISTINCT sqlmine_predict('species@1', p) FROM penguins p ORDER BY 1"
    assert query(in_schema) == [("Adelie",), ("Chinstrap",), ("Gentoo",)]
