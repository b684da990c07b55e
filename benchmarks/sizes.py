"""Very small and very large tables, and Spark."""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from harness import CATEGORIES, NUMBERS, THREADS, Line, generated, timed

import sqlmine

ROOT = Path(__file__).parent.parent
QUICK = {"cart": {"max_depth": 8, "prune": False}, "naive_bayes": {}}


def small(bench):
    def run(*arguments):
        return timed(lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True))[0]

    yield Line("`sqlmine --help`", run("-m", "sqlmine", "--help"), "importing duckdb", run("-c", "import duckdb"))
    file = ROOT / "examples" / "data" / "tenis.csv"
    bench.connection.execute(f"CREATE OR REPLACE TABLE tennis AS FROM '{file}'")
    ours, _ = timed(lambda: bench.db.train("tennis", "tennis", target="Tenis", algorithm="id3"))
    yield Line("Train the tennis tree", ours, "importing duckdb", run("-c", "import duckdb"))


def growth(bench):
    bench.connection.execute(f"CREATE OR REPLACE TABLE tenth AS FROM train LIMIT {bench.rows // 10}")
    for name, options in QUICK.items():
        tenth, _ = bench.train(name, "tenth", **options)
        yield Line(f"Train `{name}`", bench.train(name, **options)[0], "ten times a tenth of the rows", 10 * tenth)


def fifty_million(bench):
    with tempfile.TemporaryDirectory() as folder:
        limits = {"memory_limit": "2GB", "threads": THREADS, "temp_directory": folder}
        with duckdb.connect(config=limits) as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"COPY ({generated(bench.rows)}) TO '{folder}/0.parquet'")
            for copy in range(1, 50):
                Path(folder, f"{copy}.parquet").hardlink_to(Path(folder, "0.parquet"))
            db = sqlmine.connect(connection)
            for name, options in QUICK.items():

                def train(files, name=name, options=options):
                    return timed(
                        lambda: db.train(name, f"{folder}/{files}", target="label", algorithm=name, **options), 1
                    )[0]

                task = f"Train `{name}` on 50 copies in Parquet, in 2 GB"
                yield Line(task, train("*.parquet"), "50 times one copy", 50 * train("0.parquet"))


def spark(bench):
    """Two executor processes. MLlib's times include indexing and assembling the columns."""
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier, NaiveBayes
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    sys.path.insert(0, str(ROOT))
    from tests.support.servers import spark_session

    texts = [*CATEGORIES, "label"]
    codes = [f"{name}_code" for name in texts]
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/train.parquet"
        bench.connection.execute(f"COPY train TO '{file}'")
        with spark_session(folder, "local-cluster[2,1,3072]", **{"spark.executor.memory": "3g"}) as session:
            db, rows = sqlmine.connect(session), session.read.parquet(file)
            rows.createTempView("train")
            preparing = [
                StringIndexer(inputCols=texts, outputCols=codes),
                VectorAssembler(inputCols=NUMBERS + codes[:-1], outputCol="features"),
            ]
            peers = {
                "cart": DecisionTreeClassifier(labelCol="label_code", maxDepth=8, maxBins=64),
                "naive_bayes": NaiveBayes(labelCol="label_code", modelType="gaussian"),
            }
            rows.groupBy("label").count().collect()  # the executors start
            for name in reversed(QUICK):
                ours, model = timed(
                    lambda name=name: db.train(name, file, target="label", algorithm=name, **QUICK[name]), 1
                )
                theirs, peer = timed(lambda name=name: Pipeline(stages=[*preparing, peers[name]]).fit(rows), 1)
                fetched = max(step.rows or 0 for step in model.steps if not step.sql.startswith("CREATE"))
                yield Line(
                    f"Train `{name}` on Spark",
                    ours,
                    "MLlib",
                    theirs,
                    remark=f"at most {fetched:,} rows fetched by a step",
                )
                query = f"SELECT count_if(sqlmine_predict('{name}', t) = 'yes') FROM train t"
                ours, _ = timed(lambda query=query: db.sql(query), 1)
                theirs, _ = timed(lambda peer=peer: peer.transform(rows).where("prediction = 1").count(), 1)
                yield Line(f"Score `{name}` on Spark", ours, "MLlib", theirs)


BENCHMARKS = (small, growth, fifty_million, spark)
