"""Default boosting and the default forest, beside the peers' defaults."""

from harness import THREADS
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier


def lightgbm(**options):
    return LGBMClassifier(n_jobs=THREADS, verbose=-1, **options)


def boost(bench, table, score=True):
    return bench.duel("boosting", {"algorithm": "boosting"}, "LightGBM", lightgbm(), table, score=score)


def boosting(bench):
    for table in ("million", "three_classes", "flights"):
        yield from boost(bench, table)


def bag(bench, table):
    peer = RandomForestClassifier(n_jobs=THREADS)
    return bench.duel("forest", {"algorithm": "random_forest"}, "scikit-learn", peer, table, score=True)


def forest(bench):
    yield from bag(bench, "flights")


def large_forest(bench):
    yield from bag(bench, "million")


def adult(bench):
    yield from boost(bench, "adult")
    yield from bag(bench, "adult")


def ten_million(bench):
    yield from boost(bench, "ten_million", score=False)
    cart, tree = (
        {"algorithm": "cart", "max_depth": 8, "prune": False},
        lightgbm(n_estimators=1, max_depth=8, num_leaves=256, learning_rate=1),
    )
    yield from bench.duel("CART, depth 8", cart, "one LightGBM tree", tree, "ten_million")
    bench.connection.execute("DROP TABLE ten_million; DROP TABLE ten_million_test")


BENCHMARKS = (boosting, forest, large_forest, adult, ten_million)
