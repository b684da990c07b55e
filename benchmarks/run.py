"""Times sqlmine beside its peers in one run: python benchmarks/run.py [--rows N] [name ...]"""

import argparse
import logging
import os
import platform

import duckdb
import numpy as np
from harness import CATEGORIES, NUMBERS, Line, encoded, generated, timed
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import sqlmine

THREADS = os.cpu_count()


class Bench:
    def __init__(self, rows):
        self.rows = rows
        self.connection = duckdb.connect(config={"threads": THREADS, "memory_limit": "8GB"})
        self.connection.execute("SET enable_progress_bar = false")
        self.connection.execute(f"CREATE TABLE train AS {generated(rows)}")
        self.connection.execute(f"CREATE TABLE test AS {generated(200_000, start=rows)}")
        self.db = sqlmine.connect(self.connection)
        self.fetch, (self.x, self.y) = timed(lambda: encoded(self.connection, "train"))
        self.test_x, self.test_y = encoded(self.connection, "test")

    def train(self, algorithm, **options):
        return timed(lambda: self.db.train(algorithm, "train", target="label", algorithm=algorithm, **options))

    def accuracies(self, model, peer_labels):
        scored = model.predict("test")
        ours = np.mean(scored["prediction"].to_numpy() == scored["label"].to_numpy())
        return f"held-out accuracy {ours:.4f} against {np.mean(peer_labels == self.test_y):.4f}"

    def query(self, sql):
        return timed(lambda: self.connection.sql(sql).to_arrow_table())


class MixedBayes:
    """scikit-learn's two naive Bayes models, one for the numbers and one for the categories."""

    def fit(self, x, y):
        self.numbers = GaussianNB().fit(x[:, : len(NUMBERS)], y)
        self.categories = CategoricalNB().fit(x[:, len(NUMBERS) :], y)
        return self

    def predict(self, x):
        joint = self.numbers.predict_joint_log_proba(x[:, : len(NUMBERS)]) - self.categories.class_log_prior_
        return (joint + self.categories.predict_joint_log_proba(x[:, len(NUMBERS) :])).argmax(axis=1)


def cart(bench):
    ours, model = bench.train("cart", max_depth=8, prune=False)
    theirs, peer = timed(lambda: DecisionTreeClassifier(max_depth=8, random_state=0).fit(bench.x, bench.y))
    remark = bench.accuracies(model, peer.predict(bench.test_x))
    yield Line("Train CART, depth 8", ours, "scikit-learn", theirs, bench.fetch, remark)


def bayes(bench):
    ours, model = bench.train("naive_bayes")
    theirs, peer = timed(lambda: MixedBayes().fit(bench.x, bench.y))
    remark = bench.accuracies(model, peer.predict(bench.test_x))
    yield Line("Train naive Bayes", ours, "scikit-learn", theirs, bench.fetch, remark)


def knn(bench):
    for columns in (NUMBERS[:4], NUMBERS[:8]):
        listed = ", ".join(columns)
        bench.connection.execute(f"CREATE OR REPLACE TABLE stored AS SELECT {listed}, label FROM train LIMIT 100000")
        bench.connection.execute(f"CREATE OR REPLACE TABLE queries AS SELECT {listed}, label FROM test LIMIT 5000")
        yield from _knn(bench, columns)


def _knn(bench, columns):
    task = f"k-NN, 5,000 queries, {len(columns)} columns"
    model = bench.db.train("near", "stored", target="label", algorithm="knn")
    ours, scored = timed(lambda: model.predict("queries"))
    labels = scored["prediction"].to_pylist()
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(n_jobs=THREADS))
    peer.fit(*encoded(bench.connection, "stored", columns, {}))
    fetch, (x, _) = timed(lambda: encoded(bench.connection, "queries", columns, {}))
    theirs, found = timed(lambda: peer.predict(x))
    same = labels == ["yes" if positive else "no" for positive in found]
    yield Line(f"{task}: `predict`", ours, "scikit-learn", theirs, fetch, f"same answers: {same}")
    if len(columns) > 4:
        return
    gap = " + ".join(
        f"(q.{c} - s.{c}) * (q.{c} - s.{c}) / {v!r}" for c, v in zip(columns, peer[0].var_.tolist(), strict=True)
    )
    all_pairs, exact = bench.query(f"""
        SELECT list_mode(arg_min(s.label, {gap}, 5)) AS prediction
        FROM queries q, stored s GROUP BY q.rowid ORDER BY q.rowid""")
    function, called = bench.query("SELECT sqlmine_predict('near', q) AS prediction FROM queries q ORDER BY rowid")
    for way, seconds, answers in (("predict", ours, scored), ("sqlmine_predict", function, called)):
        same = answers["prediction"].to_pylist() == exact["prediction"].to_pylist()
        yield Line(f"{task}: `{way}`", seconds, "all-pairs query", all_pairs, remark=f"same answers: {same}")


def dispatch(bench):
    model = bench.db.train("tree", "test", target="label", max_depth=8, prune=False)
    for at in range(100 - bench.db.models().num_rows):
        bench.db.train(
            f"other_{at}",
            "FROM test LIMIT 200",
            target="label",
            features=[*NUMBERS[:2], *CATEGORIES][:3],
            max_depth=2,
            prune=False,
        )
    bench.connection.execute("CREATE OR REPLACE TABLE five AS SELECT train.* FROM train, range(5)")
    count = "SELECT count(*) FILTER ({} = 'yes') FROM {}"
    ours, called = bench.query(count.format("sqlmine_predict('tree', t)", "five t"))
    theirs, inline = bench.query(count.format("prediction", f"({model.prediction_sql('five')})"))
    bench.connection.execute("DROP TABLE five")
    for at in range(100):
        bench.db.sql(f"DROP MODEL IF EXISTS other_{at}")
    task = f"`sqlmine_predict` among 100 models, {5 * bench.rows:,} rows"
    yield Line(task, ours, "the same tree inline", theirs, remark=f"same answers: {called[0] == inline[0]}")


BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (cart, bayes, knn, dispatch)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    logging.disable()
    bench = Bench(arguments.rows)
    print(f"{arguments.rows:,} rows, {THREADS} threads, {platform.machine()}, DuckDB {duckdb.__version__}\n")
    print(Line.HEADER)
    for name in arguments.names or BENCHMARKS:
        for line in BENCHMARKS[name](bench):
            print(line, flush=True)


if __name__ == "__main__":
    main()
