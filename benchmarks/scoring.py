"""k-NN, and the cost of calling a model by its name."""

from harness import THREADS, Export, Line, timed
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import CATEGORIES, NUMBERS


def knn(bench):
    for columns in (NUMBERS[:4], NUMBERS[:8]):
        listed = ", ".join(columns)
        bench.connection.execute(f"CREATE OR REPLACE TABLE stored AS SELECT {listed}, label FROM million LIMIT 100000")
        bench.connection.execute(
            f"CREATE OR REPLACE TABLE queries AS SELECT {listed}, label FROM million_test LIMIT 5000"
        )
        yield from _knn(bench, columns)


def _knn(bench, columns):
    task = f"k-NN, 5,000 queries, {len(columns)} columns"
    model = bench.db.train("near", "stored", target="label", algorithm="knn", k=5)
    ours, scored = timed(lambda: model.predict("queries"))
    labels = scored["prediction"].to_pylist()
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(n_jobs=THREADS))
    export = Export(bench.fetch)
    peer.fit(*export("stored"))
    fetch, (x, _) = timed(lambda: export("queries"))
    theirs, found = timed(lambda: peer.predict(x))
    same = labels == ["yes" if positive else "no" for positive in found]
    yield Line(f"{task}: `predict`", "100,000 stored", ours, "scikit-learn", theirs, fetch, f"same answers: {same}")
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
        yield Line(
            f"{task}: `{way}`", "100,000 stored", seconds, "all-pairs query", all_pairs, remark=f"same answers: {same}"
        )


def dispatch(bench):
    model = bench.db.train("tree", "million_test", target="label", max_depth=8, prune=False)
    for at in range(100 - bench.db.models().num_rows):
        bench.db.train(
            f"other_{at}",
            "FROM million LIMIT 200",
            target="label",
            features=[*NUMBERS[:2], *CATEGORIES][:3],
            max_depth=2,
            prune=False,
        )
    bench.connection.execute("CREATE OR REPLACE TABLE five AS SELECT million.* FROM million, range(5)")
    count = "SELECT count(*) FILTER ({} = 'yes') FROM {}"
    ours, called = bench.query(count.format("sqlmine_predict('tree', t)", "five t"))
    theirs, inline = bench.query(count.format("prediction", f"({model.prediction_sql('five')})"))
    bench.connection.execute("DROP TABLE five")
    task = "`sqlmine_predict` among 100 models"
    yield Line(
        task, "five million", ours, "the same tree inline", theirs, remark=f"same answers: {called[0] == inline[0]}"
    )


BENCHMARKS = (knn, dispatch)
