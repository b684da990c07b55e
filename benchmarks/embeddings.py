"""Learning from a column of FLOAT[384]."""

import numpy as np
import pyarrow as pa
from harness import Line, timed
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

ROWS, TEST_ROWS, LENGTH = 50_000, 10_000, 384
QUERIES = 200


def make_tables(connection):
    """`embeddings` and `embeddings_test`. Like real ones, they have length 1 and a few strong directions."""
    random, rows = np.random.default_rng(0), ROWS + TEST_ROWS
    topics = random.normal(size=(rows, LENGTH)) / np.sqrt(np.arange(1, LENGTH + 1))
    x = (topics + 0.1) @ np.linalg.qr(random.normal(size=(LENGTH, LENGTH)))[0]
    x = (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)
    label = topics @ random.normal(size=LENGTH) + random.logistic(size=rows) > 0
    table = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(x.ravel(), LENGTH), "label": label})
    for name, part in {"embeddings": table[:ROWS], "embeddings_test": table[ROWS:]}.items():
        connection.execute(f"DROP TABLE IF EXISTS {name}")
        connection.from_arrow(part).create(name)


def export(bench, table):
    rows = bench.fetch(f"SELECT embedding, label FROM {table}")
    return rows["embedding"].combine_chunks().flatten().to_numpy().reshape(-1, LENGTH), rows["label"].to_numpy()


def embeddings_logistic(bench):
    make_tables(bench.connection)
    options = {"algorithm": "logistic", "include": ["embedding"]}
    return bench.column_duel("logistic regression", options, LogisticRegression(), "embeddings", export)


def embeddings_knn(bench):
    make_tables(bench.connection)
    bench.connection.execute(f"CREATE OR REPLACE TABLE queries AS FROM embeddings_test LIMIT {QUERIES}")
    ours, model = bench.train("knn", "embeddings", include=["embedding"], k=5, metric="cosine")
    fetch, (x, y) = timed(lambda: export(bench, "embeddings"))
    theirs, peer = timed(lambda: KNeighborsClassifier(5, metric="cosine").fit(x, y))
    yield Line("Train k-NN", "embeddings", ours, "scikit-learn", theirs, fetch)
    queries, _ = export(bench, "queries")
    ours, found = timed(lambda: model.predict("queries"))
    theirs, expected = timed(lambda: peer.predict(queries))
    reasons = bench.fetch("SELECT sqlmine_explain('knn', t) FROM queries t ORDER BY t.rowid")[0].to_pylist()
    distances = [[reason["weight"] for reason in row[:5]] for row in reasons]
    near = np.isclose(distances, peer.kneighbors(queries)[0], rtol=0, atol=1e-6).all(axis=1)
    same = np.sum(near & (found["prediction"].to_numpy() == expected))
    remark = f"the same neighbours and label for {same}"
    yield Line(f"Score {QUERIES} rows by k-NN", "embeddings", ours, "scikit-learn", theirs, fetch, remark)


BENCHMARKS = [embeddings_logistic, embeddings_knn]
