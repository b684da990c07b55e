"""Training, and scoring with what was trained."""

from ensembles import lightgbm
from harness import Line, timed
from scipy.special import softmax
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from tables import NUMBERS


class MixedBayes:
    """scikit-learn's two naive Bayes models, one for the numbers and one for the categories."""

    def fit(self, x, y):
        self.numbers = GaussianNB().fit(x[:, : len(NUMBERS)], y)
        self.categories = CategoricalNB().fit(x[:, len(NUMBERS) :], y)
        return self

    def _joint(self, x):
        joint = self.numbers.predict_joint_log_proba(x[:, : len(NUMBERS)]) - self.categories.class_log_prior_
        return joint + self.categories.predict_joint_log_proba(x[:, len(NUMBERS) :])

    def predict(self, x):
        return self._joint(x).argmax(axis=1)

    def predict_proba(self, x):
        return softmax(self._joint(x), axis=1)


def _beside_cart(bench, cart, task, algorithm, **options):
    ours, model = bench.train(algorithm, **options)
    quality = f"accuracy {model.evaluate('million_test').accuracy:.4f}"
    return Line(f"Train {task}", "million", ours, "sqlmine's CART", cart, remark=quality)


def trees(bench):
    options = {"algorithm": "cart", "max_depth": 8, "prune": False}
    yield from bench.duel("CART, depth 8", options, "scikit-learn", DecisionTreeClassifier(max_depth=8), score=True)
    tree = lightgbm(n_estimators=1, max_depth=8, num_leaves=256, learning_rate=1)
    yield (cart := next(bench.duel("CART, depth 8", options, "one LightGBM tree", tree)))
    for name, more in {"c45": {}, "chaid": {}, "quest": {"prune": False}}.items():
        yield _beside_cart(bench, cart.ours, f"`{name}`, depth 8", name, max_depth=8, **more)


def bayes(bench):
    lines = list(bench.duel("naive Bayes", {"algorithm": "naive_bayes"}, "scikit-learn", MixedBayes(), score=True))
    yield from lines
    ours, _ = timed(lambda: bench.db.validate("million", target="label", algorithm="naive_bayes"))
    yield Line("Ten-fold naive Bayes", "million", ours, "one training and one scoring", lines[0].ours + lines[1].ours)


def linear(bench):
    peer = make_pipeline(StandardScaler(), LogisticRegression())
    yield from bench.duel(
        "logistic regression", {"algorithm": "logistic"}, "scikit-learn", peer, one_hot=True, score=True
    )
    peer = make_pipeline(StandardScaler(), LinearSVC())
    yield from bench.duel("linear SVM", {"algorithm": "svm", "kernel": "linear"}, "scikit-learn", peer, one_hot=True)


def curved(bench):
    # An exact kernel machine does not finish on a million rows.
    peer = make_pipeline(StandardScaler(), Nystroem(n_components=300), SGDClassifier(early_stopping=True, tol=0.01))
    yield from bench.duel("RBF SVM", {"algorithm": "svm"}, "scikit-learn, Nystroem", peer, one_hot=True)
    peer = make_pipeline(
        StandardScaler(), MLPClassifier((32,), batch_size=512, early_stopping=True, n_iter_no_change=3)
    )
    yield from bench.duel("neural network", {"algorithm": "neural_net"}, "scikit-learn", peer, one_hot=True)


def rules(bench):
    cart, _ = bench.train("cart", max_depth=8, prune=False)
    for name in ("genetic", "fuzzy"):
        yield _beside_cart(bench, cart, f"`{name}`", name)


BENCHMARKS = (trees, bayes, linear, curved, rules)
