"""Training, and scoring with what was trained."""

import numpy as np
from harness import NUMBERS, THREADS, Line, encoded, timed
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier


class MixedBayes:
    """scikit-learn's two naive Bayes models, one for the numbers and one for the categories."""

    def fit(self, x, y):
        self.numbers = GaussianNB().fit(x[:, : len(NUMBERS)], y)
        self.categories = CategoricalNB().fit(x[:, len(NUMBERS) :], y)
        return self

    def predict(self, x):
        joint = self.numbers.predict_joint_log_proba(x[:, : len(NUMBERS)]) - self.categories.class_log_prior_
        return (joint + self.categories.predict_joint_log_proba(x[:, len(NUMBERS) :])).argmax(axis=1)


def duel(bench, task, options, peer_name, peer, *, one_hot=False, score=False):
    ours, model = bench.train(**options)
    fetch, (x, y) = timed(lambda: encoded(bench.connection, "train", one_hot=one_hot))
    theirs, peer = timed(lambda: peer.fit(x, y))
    test_x, test_y = encoded(bench.connection, "test", one_hot=one_hot)
    remark = f"held-out accuracy {bench.accuracy(model):.4f} against {np.mean(peer.predict(test_x) == test_y):.4f}"
    yield Line(f"Train {task}", ours, peer_name, theirs, fetch, remark)
    if score:
        theirs, _ = timed(lambda: peer.predict(x))
        called, _ = bench.query(f"SELECT sqlmine_predict('{model.name}', t) FROM train t")
        yield Line(f"Score {task}", called, peer_name, theirs, fetch)
        if "trees" in options:  # the function also pays for joining its results back to the caller's rows
            selected, _ = bench.query(f"SELECT prediction FROM ({model.prediction_sql('train')})")
            yield Line(f"Score {task}, by `prediction_sql`", selected, peer_name, theirs, fetch)


def lightgbm(trees, depth):
    return LGBMClassifier(
        n_estimators=trees, max_depth=depth, num_leaves=2**depth, learning_rate=0.2, n_jobs=THREADS, verbose=-1
    )


def trees(bench):
    options = {"algorithm": "cart", "max_depth": 8, "prune": False}
    lines = list(duel(bench, "CART, depth 8", options, "scikit-learn", DecisionTreeClassifier(max_depth=8), score=True))
    yield from lines
    cart, (x, y) = lines[0].ours, encoded(bench.connection, "train")
    yield Line(
        "Train CART, depth 8", cart, "one LightGBM tree", timed(lambda: lightgbm(1, 8).fit(x, y))[0], lines[0].fetch
    )
    for name, more in {"c45": {}, "chaid": {}, "quest": {"prune": False}}.items():
        ours, model = bench.train(name, max_depth=8, **more)
        yield Line(
            f"Train `{name}`, depth 8",
            ours,
            "sqlmine's CART",
            cart,
            remark=f"held-out accuracy {bench.accuracy(model):.4f}",
        )


def bayes(bench):
    lines = list(duel(bench, "naive Bayes", {"algorithm": "naive_bayes"}, "scikit-learn", MixedBayes(), score=True))
    yield from lines
    ours, _ = timed(lambda: bench.db.validate("train", target="label", algorithm="naive_bayes"))
    yield Line("Ten-fold naive Bayes", ours, "one training and one scoring", lines[0].ours + lines[1].ours)


def linear(bench):
    peer = make_pipeline(StandardScaler(), LogisticRegression())
    yield from duel(
        bench, "logistic regression", {"algorithm": "logistic"}, "scikit-learn", peer, one_hot=True, score=True
    )
    peer = make_pipeline(StandardScaler(), LinearSVC())
    yield from duel(bench, "linear SVM", {"algorithm": "svm", "kernel": "linear"}, "scikit-learn", peer, one_hot=True)


def curved(bench):
    # An exact kernel machine does not finish on a million rows.
    peer = make_pipeline(StandardScaler(), Nystroem(n_components=300), SGDClassifier(early_stopping=True, tol=0.01))
    yield from duel(bench, "RBF SVM", {"algorithm": "svm"}, "scikit-learn, Nystroem", peer, one_hot=True)
    peer = make_pipeline(
        StandardScaler(), MLPClassifier((32,), batch_size=512, early_stopping=True, n_iter_no_change=3)
    )
    yield from duel(bench, "neural network", {"algorithm": "neural_net"}, "scikit-learn", peer, one_hot=True)


def rules(bench):
    cart, _ = bench.train("cart", max_depth=8, prune=False)
    for name in ("genetic", "fuzzy"):
        ours, model = bench.train(name)
        remark = f"held-out accuracy {bench.accuracy(model):.4f}"
        yield Line(f"Train `{name}`", ours, "sqlmine's CART", cart, remark=remark)


def forest(bench):
    options = {"algorithm": "random_forest", "trees": bench.trees, "max_depth": 8}
    peer = RandomForestClassifier(bench.trees, max_depth=8, n_jobs=THREADS)
    yield from duel(bench, f"forest, {bench.trees} trees of depth 8", options, "scikit-learn", peer, score=True)


def boosting(bench):
    options = {"algorithm": "boosting", "trees": bench.trees, "max_depth": 5, "early_stopping": False}
    yield from duel(
        bench, f"boosting, {bench.trees} trees of depth 5", options, "LightGBM", lightgbm(bench.trees, 5), score=True
    )


BENCHMARKS = (trees, bayes, linear, curved, rules, forest, boosting)
