"""A model for each of a hundred groups, beside one model. The times include the model of all rows, and publishing."""

from harness import Line


def _by_group(bench, algorithm, **options):
    query = "SELECT *, 'shop_' || hash(x1, x2) % 100 AS shop FROM million"
    bench.connection.execute(f"CREATE TABLE IF NOT EXISTS shops AS {query}")
    scoring, remark = f"SELECT sqlmine_predict('{algorithm}', t) FROM shops t", str(options or "defaults")
    one, _ = bench.train(algorithm, "shops", exclude=["shop"], **options)
    scored_by_one, _ = bench.query(scoring)
    each, _ = bench.train(algorithm, "shops", by="shop", **options)
    yield Line(f"Train {algorithm}, 100 groups", "million", each, "one model", one, remark=remark)
    yield Line(f"Score {algorithm}, 100 groups", "million", bench.query(scoring)[0], "one model", scored_by_one)


def groups_bayes(bench):
    yield from _by_group(bench, "naive_bayes")
    yield from _by_group(bench, "naive_bayes", calibrate=False)


def groups_cart(bench):
    """One model cuts between bins. Each group is small enough to try every cut, which costs far more."""
    yield from _by_group(bench, "cart", max_depth=4, prune=False)


BENCHMARKS = (groups_bayes, groups_cart)
