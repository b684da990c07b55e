"""Writes the fixtures of the present format: python -m tests.stored.make_fixtures

It needs PostgreSQL, Java, and the older DuckDB that `make test-duckdb-1.5` installs. Name catalogs to write only those.
The fixtures of a released format never change.
"""

import getpass
import json
import lzma
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, nullcontext, suppress
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import parquet

import sqlmine
from sqlmine.algorithms import REGISTRY
from sqlmine.algorithms.ensembles import ensemble
from sqlmine.store.migrations import FORMAT
from tests.conftest import QUICK_SPARK
from tests.stored.old_catalogs import FIRST, for_spark
from tests.support.data import ROOT, mixed
from tests.support.labs import quick
from tests.support.servers import PostgresLab, SparkLab, postgres_server, spark_session

FOLDER = Path(__file__).parent / f"format_{FORMAT}"
PLAIN = {"features": ["x", "z", "colour", "size"]}
EVERY_KIND = {
    "source": "others",
    "features": "x colour city member born seen paid opens note tags embedding account extra".split(),
    "text": ["note"],
    "min_frequency": 3,
}
MODELS = {name: quick(name) for name in REGISTRY} | {
    "c45": {"algorithm": "c45", "first_split": "size"},
    "cart": {"algorithm": "cart", "sample_weight": "weight", "class_weight": "balanced"},
    "svm": {"algorithm": "svm", "landmarks": 12},
    "poly_svm": {"algorithm": "svm", "kernel": "poly", "landmarks": 12, "target": "grade", "costs": {(1, 2): 3}},
    "linear_svm": {"algorithm": "svm", "kernel": "linear", "threshold": 0.3} | EVERY_KIND,
    "calibrated_bayes": {"algorithm": "naive_bayes", "calibrate": True} | EVERY_KIND,
    "summarising_cart": {"algorithm": "cart", "prune": False, "max_depth": 4} | EVERY_KIND,
    "vector_knn": {"algorithm": "knn", "metric": "cosine", "features": ["embedding"]},
    "knn_with_cells": {"algorithm": "knn", "k": 3, "vote": "distance", "source": "others"},
    "forest_table": {"algorithm": "random_forest", "trees": 3, "max_depth": 4, "target": "grade"},
    "boosting_table": {"algorithm": "boosting", "trees": 6, "min_samples_leaf": 5},
    "symmetric_boosting": {"algorithm": "boosting", "trees": 3, "max_depth": 3, "source": "many"},
    "grouped_cart": {"algorithm": "cart", "by": "shop", "max_depth": 2, "source": "others"},
    "grouped_bayes": {"algorithm": "naive_bayes", "by": "shop", "source": "others"},
    "grouped_knn": {"algorithm": "knn", "by": "shop", "k": 3, "source": "others"},
}
# Spark is slow to train. It loads the others, which stores the same but for their steps.
TRAINED_ON_SPARK = ["id3", "knn"]


def things(rows, seed):
    """Synthetic rows with a column of each kind."""
    table, random = mixed(rows, seed), np.random.default_rng(seed + 100)
    sign = np.where(np.array(table["y"]) == "yes", 1, -1) * random.choice([1, 1, 1, -1], rows)
    days = np.datetime64("2021-01-01") + random.integers(0, 1000, rows)
    words = {1: ["win", "free", "prize", "now", "çay"], -1: ["lunch", "later", "call", "now", "çay"]}
    columns = {
        "seq": range(rows),
        "grade": random.integers(1, 4, rows),
        "weight": random.integers(1, 4, rows),
        "shop": random.choice(["north", "south", "new"], rows, p=[0.48, 0.48, 0.04]),
        "city": [f"city {number}" for number in random.geometric(0.08, rows)],
        "member": random.random(rows) < 0.5 + sign / 5,
        "born": days,
        "seen": (days + random.integers(0, 86_400, rows).astype("timedelta64[s]")).astype("datetime64[us]"),
        "paid": pa.array(random.integers(1_600_000_000, 1_700_000_000, rows) * 10**6, pa.timestamp("us", "UTC")),
        "opens": pa.array(random.integers(8, 11, rows) * 3_600_000_000, pa.time64("us")),
        "note": [" ".join(random.choice(words[side], 4)) for side in sign],
        "tags": [random.choice([*"abcdefghijkl"][side + 1 : side + 11], 2, replace=False).tolist() for side in sign],
        "embedding": (random.normal(size=(rows, 3)) + sign[:, None]).round(2).tolist(),
        "account": [{"plan": random.choice(["free", "pro"]).item(), "seats": int(side + 2)} for side in sign],
        "extra": [json.dumps({"app": {"visits": int(random.integers(5)) + int(side)}}) for side in sign],
    }
    unnamed = {"column1": days, "column2": np.array(table["z"]) * 30}  # as in a file without a header
    return pa.table({name: table[name] for name in table.column_names} | columns | unnamed)


def train(db, name):
    options = {"source": "things", "target": "y"} | PLAIN | MODELS[name]
    source = options.pop("source")
    rows = {"others": lambda: things(240, 1), "many": lambda: mixed(10_100, 2)}.get(source, lambda: source)()
    # Only a large ensemble gets a table of nodes. With the limit lowered, a small one is stored in the same way.
    with patch.object(ensemble, "_MOST_TERMS", 0) if name.endswith("_table") else nullcontext():
        return db.train(name, rows, target=options.pop("target"), **options)


def train_on_file(db):
    """It has no header, its dates have the day first, and its numbers have decimal commas."""
    rows = things(60, 3).to_pylist()
    lines = [f"{row['column1']:%d/%m/%Y};{row['column2']:_.2f};{row['y']}" for row in rows]
    text = "\n".join(lines).replace(".", ",").replace("_", ".")
    Path("european.csv").write_text(text + "\n", encoding="utf-8")
    return db.train("from_file", sqlmine.File("european.csv", header=False), target="column3", algorithm="logistic")


def add_history(db):
    """Version 2 is an update and is active, 3 was dropped, and 4 is a candidate with costs."""
    first = db.train("history", "things", target="y", algorithm="naive_bayes", **PLAIN)
    updated = first.update(mixed(30, 4))
    first.with_decision(threshold=0.9, activate=False)
    db.drop("history@3")
    return [first, updated, updated.with_decision(costs={("yes", "no"): 5}, activate=False)]


def answers(model):
    scored = model.predict(FIRST).sort_by("seq").select(["prediction", "probability"]).to_pydict()
    with suppress(sqlmine.SqlmineError):
        scored["rules"] = len(model.rules())
    return scored | {"psi": model.drift(FIRST)["psi"].to_pylist(), "steps": len(model.steps)}


def write_answers(file, expected):
    lines = [f"{json.dumps(name)}: {json.dumps(found)}" for name, found in expected.items()]
    (FOLDER / file).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def fill(db, catalog, trained=MODELS):
    saved = json.loads((FOLDER / "expected.txt").read_text())
    loaded = {
        db.load(FOLDER / f"{name}.json").name: saved[name] | {"steps": 0} for name in saved if name not in trained
    }
    expected = {name: answers(train(db, name)) for name in trained}
    history = {f"history@{model.version}": answers(model) for model in add_history(db)}
    write_answers(f"expected_{catalog}.txt", loaded | expected | history)


def saved_files():
    parquet.write_table(things(60, 0), FOLDER / "things.parquet")
    with sqlmine.connect() as db:
        db._engine.connection.from_arrow(things(60, 0)).to_table("things")
        models = [*(train(db, name) for name in MODELS), train_on_file(db)]
        grown = db.train("updated_boosting", "things", target="y", **quick("boosting"), **PLAIN)
        models.append(grown.update(mixed(40, 5), trees=2))
        typed = "SELECT CAST(extra AS JSON) AS extra, y FROM things"
        models.append(db.train("typed_json", typed, target="y", algorithm="logistic", include=["extra"]))
        for model in models:
            model.save(FOLDER / f"{model.name}.json")
            check_anonymous((FOLDER / f"{model.name}.json").read_bytes())
        write_answers("expected.txt", {model.name: answers(model) for model in models})


def check_anonymous(content):
    """Gives the content, if it says nothing of this machine."""
    for private in (tempfile.gettempdir() + "/", f"{ROOT}/", f"{Path.home()}/", socket.getfqdn(), getpass.getuser()):
        assert private == "root" or private.encode() not in content, private  # a tree has a root too
    return content


def on_duckdb(catalog="duckdb_2"):
    if catalog == "duckdb_1.5":  # in that version's default storage format, which has no typed macros
        duckdb.connect("models.duckdb").close()
    with sqlmine.connect("models.duckdb") as db:
        db._engine.connection.from_arrow(things(60, 0)).to_table("things")
        fill(db, catalog)
        db.sql("CREATE VIEW scored AS SELECT seq, sqlmine_predict('history', t) AS history FROM things t")
    (FOLDER / f"{catalog}.xz").write_bytes(lzma.compress(check_anonymous(Path("models.duckdb").read_bytes())))


def on_old_duckdb():
    if duckdb.__version__.startswith("1.5"):
        return on_duckdb("duckdb_1.5")
    old = ROOT / ".cache" / "duckdb-1.5"
    assert old.exists(), "Run `make .cache/duckdb-1.5` first"
    command = [sys.executable, "-m", __spec__.name, "duckdb_1.5"]
    return subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(old)}, check=True)


def on_postgres():
    with postgres_server() as url, PostgresLab(url) as lab:
        lab.db.sql("SET search_path = public; CREATE ROLE analyst")
        lab.table(things(60, 0), "things")
        fill(lab.db, "postgres")
        lab.db.grant("knn", "analyst")
        lab.db.revoke("id3", "public")
        lab.db.sql("CREATE VIEW scored AS SELECT seq, sqlmine_predict('history', t) AS history FROM things t")
        lab.db.sql("GRANT SELECT ON things TO PUBLIC")
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--inserts", "-N", lab.schema, url])
    statements = b"".join(line for line in dump.splitlines(keepends=True) if not line.startswith(b"\\"))
    (FOLDER / "postgres.sql.xz").write_bytes(lzma.compress(check_anonymous(statements)))


def on_spark():
    settings = QUICK_SPARK | {"spark.sql.parquet.compression.codec": "uncompressed"}  # xz does better
    with SparkLab(spark_session(Path("warehouse").resolve(), **settings)) as lab:
        lab.table(for_spark(things(60, 0)), "things")
        fill(lab.db, "spark", TRAINED_ON_SPARK)
    with tarfile.open(FOLDER / "spark.tar.xz", "w:xz") as archive:
        for file in sorted(Path("warehouse").glob("*/sqlmine_*/*.parquet")):
            check_anonymous(str(parquet.read_table(file).to_pylist()).encode())
            member = tarfile.TarInfo("/".join(file.parts[-2:]))  # with no owner
            member.size = file.stat().st_size
            archive.addfile(member, BytesIO(file.read_bytes()))


PARTS = {
    "files": saved_files,
    "duckdb_2": on_duckdb,
    "duckdb_1.5": on_old_duckdb,
    "postgres": on_postgres,
    "spark": on_spark,
}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            PARTS[part]()
