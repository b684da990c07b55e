"""Ten-fold accuracy with default options on twelve public data sets, against what the peers score."""

from statistics import mean

import pytest

from tests.support.data import DATA_SETS, peer_results, reference

pytestmark = pytest.mark.accuracy

# (algorithm, options, peer, points that it may lie below the peer)
GOALS = [
    ("cart", {}, "cart", 0),
    ("chaid", {}, "chaid", 0),
    ("quest", {}, "chaid", 0),
    ("naive_bayes", {}, "naive_bayes", 0.5),
    ("knn", {}, "knn", 0.5),
]


def accuracy(duck, name, algorithm, **options):
    rows, target = reference(name)
    table, right = duck.table(rows), 0
    for fold in range(10):
        source = f"SELECT * EXCLUDE (fold) FROM {table} WHERE fold <> {fold}"
        model = duck.db.train("m", source, target=target, algorithm=algorithm, **options)
        scored = model.predict(f"FROM {table} WHERE fold = {fold}").to_pylist()
        right += sum(row["prediction"] == row[target] for row in scored)
    return right / rows.num_rows


@pytest.mark.parametrize(("algorithm", "options", "peer", "allowance"), GOALS, ids=str)
def test_mean_accuracy(duck, algorithm, options, peer, allowance):
    ours = {name: accuracy(duck, name, algorithm, **options) for name in DATA_SETS}
    theirs = mean(float(row["accuracy"]) for row in peer_results(peer).values())
    print(f"{algorithm} {options}: {mean(ours.values()):.4f} against {peer}'s {theirs:.4f}", ours)
    assert mean(ours.values()) >= theirs - allowance / 100
