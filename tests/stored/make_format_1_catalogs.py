"""How release 0.1 made the catalogs in format_1/: python make_format_1_catalogs.py duckdb|postgres|spark FOLDER

Run it with that release and its tests on the path, and once more with DuckDB 1.5. The first run adds two saved models.
"""

import json
import lzma
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import duckdb

import sqlmine
from tests.support.data import mixed
from tests.support.servers import PostgresLab, SparkLab, postgres_server, spark_session

PEOPLE = """
SELECT 'MARKED-' || i AS ssn, 987654000 + i AS salary, i % 10 AS age, CASE WHEN i % 10 < 5 THEN 'no' ELSE 'yes' END AS y
FROM range(150) t(i)"""
THREE = "SELECT * REPLACE (CASE WHEN z < 30 THEN 'maybe' ELSE y END AS y) FROM things"


def things():
    return mixed(60).append_column("seq", [list(range(60))])


def save_more_models(folder):
    with sqlmine.connect() as db:
        db._engine.connection.from_arrow(mixed(60)).to_table("things")
        models = [
            db.train("auto_svm", "things", target="y", algorithm="auto", candidates=["svm"]),
            db.train("poly_svm", THREE, target="y", algorithm="svm", kernel="poly", landmarks=12),
        ]
        expected = {}
        for model in models:
            model.save(folder / f"{model.name}.json")
            scored = model.predict("things").select(["prediction", "probability"])
            expected[model.name] = scored.slice(0, 12).to_pydict()
    (folder / "expected_more.txt").write_text(json.dumps(expected) + "\n")


def fill(db, folder, *, view=True):
    names = [db.load(file).name for file in sorted(folder.glob("*.json"))]
    for algorithm in ("cart", "naive_bayes", "id3"):
        db.train("staff", "people", target="y", algorithm=algorithm, exclude=["salary"])
    db.drop("staff@3")
    db.activate("staff", 1)
    if view:
        calls = ", ".join(f"sqlmine_predict('{name}', t) AS {name}" for name in names)
        db.sql(f"CREATE VIEW scored AS SELECT seq, {calls} FROM things t WHERE seq < 12")
        db.sql("CREATE VIEW listed AS SELECT name, version FROM sqlmine_models")


def on_duckdb(folder, scratch):
    path, old = scratch / "models.duckdb", duckdb.__version__.startswith("1.")
    if old:  # in that version's default storage format
        duckdb.connect(path).close()
    with sqlmine.connect(path) as db:
        db._engine.connection.from_arrow(things()).to_table("things")
        db.sql(f"CREATE TEMP TABLE people AS {PEOPLE}")
        fill(db, folder)
    (folder / f"duckdb_{'1.5' if old else '2'}.xz").write_bytes(lzma.compress(path.read_bytes()))


def on_postgres(folder, _):
    with postgres_server() as url, PostgresLab(url) as lab:
        lab.db.sql("SET search_path = public")
        lab.table(things(), "things"), lab.table(PEOPLE, "people")
        fill(lab.db, folder)
        lab.db.sql('CREATE VIEW by_name AS SELECT seq, sqlmine_predict_svm(x, z, colour, "size") FROM things')
        lab.db.sql("DROP TABLE people")
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--inserts", "-N", lab.schema, url], text=True)
    statements = "".join(line for line in dump.splitlines(keepends=True) if not line.startswith("\\"))
    (folder / "postgres.sql.xz").write_bytes(lzma.compress(statements.encode()))


def on_spark(folder, scratch):
    with SparkLab(spark_session(scratch, **{"spark.sql.shuffle.partitions": "1"})) as lab:
        lab.table(PEOPLE, "people")
        fill(lab.db, folder, view=False)
    (catalog,) = scratch.glob("*/sqlmine_catalog")
    with tarfile.open(folder / "spark.tar.xz", "w:xz") as archive:
        archive.add(catalog, catalog.name, filter=lambda item: None if item.name.endswith(".crc") else item)


if __name__ == "__main__":
    if not ((target := Path(sys.argv[2])) / "expected_more.txt").exists():
        save_more_models(target)
    with tempfile.TemporaryDirectory() as temporary:
        {"duckdb": on_duckdb, "postgres": on_postgres, "spark": on_spark}[sys.argv[1]](target, Path(temporary))
