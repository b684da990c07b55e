"""Ten-fold accuracy with default options on twelve public data sets, against what the peers score."""

from statistics import mean

import pytest

from tests.support.data import DATA_SETS, peer_results, reference

# (algorithm, options, peer, points that it may lie below the peer)
GOALS = [
    ("cart", {}, "cart", 0),
    ("chaid", {}, "chaid", 0),
    ("quest", {}, "chaid", 0),
    ("naive_bayes", {}, "naive_bayes", 0),
    ("knn", {}, "knn", 0.5),
    ("logistic", {}, "logistic", 1),
    ("svm", {"kernel": "linear"}, "svm_linear", 1),
    ("svm", {}, "svm_rbf", 1),
    ("neural_net", {}, "mlp", 1),
    ("genetic", {}, "ripper", 4),
    ("fuzzy", {}, "ripper", 5),
    ("random_forest", {}, "random_forest", 0.5),
    ("boosting", {}, "lightgbm", 0.5),
]


def validated(duck, name, algorithm, **options):
    rows, target = reference(name)
    return duck.db.validate(duck.table(rows), target=target, algorithm=algorithm, folds="fold", **options)


@pytest.mark.accuracy
@pytest.mark.parametrize("name", DATA_SETS)
def test_c45_gets_as_many_rows_right_as_weka(duck, name):
    report = validated(duck, name, "c45")
    assert round(report.accuracy * report.rows) == int(peer_results("c45")[name]["correct"])


SLOW = [("logistic", {}), ("svm", {"kernel": "linear"}), ("genetic", {}), ("random_forest", {}), ("boosting", {})]
SMALLEST = ["contact_lenses", "iris", "breast_cancer", "penguins", "vote", "diabetes"]


def cases():
    """The slow learners meet the goal on the six smallest sets here, and on all twelve in the full suite."""
    for goal in GOALS:
        name = "-".join([goal[0], *goal[1].values()])
        if goal[:2] in SLOW:
            yield pytest.param(*goal, SMALLEST, id=f"{name}-smallest", marks=pytest.mark.accuracy)
        mark = pytest.mark.accuracy_full if goal[:2] in SLOW else pytest.mark.accuracy
        yield pytest.param(*goal, DATA_SETS, id=name, marks=mark)


@pytest.mark.parametrize(("algorithm", "options", "peer", "allowance", "names"), list(cases()))
def test_mean_accuracy(duck, algorithm, options, peer, allowance, names):
    ours = {name: round(validated(duck, name, algorithm, **options).accuracy, 6) for name in names}
    theirs = mean(float(peer_results(peer)[name]["accuracy"]) for name in names)
    print(f"{algorithm} {options}: {mean(ours.values()):.4f} against {peer}'s {theirs:.4f}", ours)
    assert algorithm != "boosting" or ours.get("adult", 1) >= 0.870
    assert mean(ours.values()) >= theirs - allowance / 100


@pytest.mark.accuracy_full
def test_auto_is_about_as_good_as_the_best_single_algorithm(duck):
    accuracy = {}
    for algorithm in ("auto", "random_forest", "boosting"):
        reports = [validated(duck, name, algorithm) for name in DATA_SETS]
        accuracy[algorithm] = mean(report.accuracy for report in reports)
        print(f"{algorithm}: {accuracy[algorithm]:.4f}, log loss {mean(report.log_loss for report in reports):.4f}")
    assert accuracy["auto"] >= max(accuracy.values()) - 0.005
