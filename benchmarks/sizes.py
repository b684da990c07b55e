"""Very small and very large tables."""

import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import duckdb
from harness import QUICK, THREADS, Line, timed
from tables import generated

import sqlmine
from tests.support.data import ROOT, reference


def _process(*arguments):
    return timed(lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True))[0]


def small(bench):
    importing = _process("-c", "import duckdb")
    yield Line("`sqlmine --help`", "", _process("-m", "sqlmine", "--help"), "importing duckdb", importing)
    file = ROOT / "examples" / "data" / "tenis.csv"
    bench.connection.execute(f"CREATE OR REPLACE TABLE tennis AS FROM '{file}'")
    ours, _ = timed(lambda: bench.db.train("tennis", "tennis", target="Tenis", algorithm="id3"))
    yield Line("Train `id3`", "tennis", ours, "importing duckdb", importing)


def growth(bench):
    bench.connection.execute(f"CREATE OR REPLACE TABLE tenth AS FROM million LIMIT {bench.rows // 10}")
    for name, options in QUICK.items():
        tenth, _ = bench.train(name, "tenth", **options)
        yield Line(
            f"Train `{name}`", "million", bench.train(name, **options)[0], "ten times a tenth of the rows", 10 * tenth
        )


def fifty_million(bench):
    with tempfile.TemporaryDirectory() as folder:
        limits = {"memory_limit": "2GB", "threads": THREADS, "temp_directory": folder}
        with duckdb.connect(config=limits) as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"COPY ({generated(bench.rows)}) TO '{folder}/0.parquet'")
            for copy in range(1, 50):
                Path(folder, f"{copy}.parquet").hardlink_to(Path(folder, "0.parquet"))
            db = sqlmine.connect(connection)
            for name, options in (QUICK | {"boosting": {}}).items():

                def train(files, name=name, options=options):
                    return timed(
                        lambda: db.train(name, f"{folder}/{files}", target="label", algorithm=name, **options), 1
                    )[0]

                task = f"Train `{name}` on 50 copies in Parquet, in 2 GB"
                yield Line(task, "fifty million", train("*.parquet"), "50 times one copy", 50 * train("0.parquet"))


def memory(bench):
    """What Python and NumPy allocate should not follow the rows. Tracing it slows both sides."""
    bench.connection.execute(f"CREATE OR REPLACE TABLE quarter AS FROM million LIMIT {bench.rows // 4}")

    def traced(name, source):
        tracemalloc.start()
        seconds, _ = timed(lambda: bench.db.train(name, source, target="label", algorithm=name), 1)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return seconds, peak / 1e6

    for name in ("logistic", "svm", "neural_net", "genetic", "fuzzy"):
        (quarter, less), (whole, more) = traced(name, "quarter"), traced(name, "million")
        remark = f"Python's peak {more:.0f} MB against {less:.0f} MB"
        yield Line(f"Train `{name}`, traced", "million", whole, "a quarter of the rows", quarter, remark=remark)


def first_row(bench):
    """A new process, with only DuckDB, scores one row by models trained on adult with their defaults."""
    rows, target = reference("adult")
    with tempfile.TemporaryDirectory() as folder:
        crowded, alone = f"{folder}/crowded.duckdb", f"{folder}/alone.duckdb"
        for file, names in {crowded: ["cart", "random_forest", "boosting"], alone: ["cart"]}.items():
            with sqlmine.connect(file) as db:
                models = [db.train(name, rows, target=target, algorithm=name, exclude=["fold"]) for name in names]
                models[0].predict(rows.slice(0, 1), into="one")

        def scored(file, name):
            query = f"SELECT sqlmine_predict('{name}', t) FROM one t"
            return _process("-c", f"import duckdb; duckdb.connect({file!r}, read_only=True).sql({query!r}).fetchall()")

        for name in ("random_forest", "boosting", "cart"):
            task = f"One row by `{name}`, in a new process"
            yield Line(task, "adult", scored(crowded, name), "`cart` alone in its file", scored(alone, "cart"))


BENCHMARKS = (small, growth, fifty_million, memory, first_row)
