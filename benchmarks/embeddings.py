"""Learning from a column of FLOAT[384]."""

import numpy as np
import pyarrow as pa
from harness import Line, timed
from sklearn.linear_model import LogisticRegression

ROWS, TEST_ROWS, LENGTH = 50_000, 10_000, 384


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
    ours, model = bench.train("logistic", "embeddings", include=["embedding"])
    fetch, (x, y) = timed(lambda: export(bench, "embeddings"))
    theirs, peer = timed(lambda: LogisticRegression().fit(x, y))
    accuracy = model.evaluate("embeddings_test").accuracy
    quality = f"accuracy {accuracy:.4f} against {peer.score(*export(bench, 'embeddings_test')):.4f}"
    yield Line("Train logistic regression", "embeddings", ours, "scikit-learn", theirs, fetch, quality)
    ours, _ = bench.query("SELECT sqlmine_predict('logistic', t) FROM embeddings t")
    theirs, _ = timed(lambda: peer.predict(x))
    size = f"{len(model.export('embeddings')):,} bytes of SQL"
    yield Line("Score logistic regression", "embeddings", ours, "scikit-learn", theirs, fetch, size)


BENCHMARKS = [embeddings_logistic]
