import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from tests.support.labs import flat


def test_gaussians_equal_scikit_learns(duck):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 200)
    x = random.normal(size=(200, 2)) + y[:, None]
    rows = {"a": x[:, 0], "b": x[:, 1], "y": y}
    expected = GaussianNB(var_smoothing=0).fit(x, y).predict_proba(x)
    assert flat(duck.proba(duck.fit("naive_bayes", rows), rows)) == pytest.approx(expected.ravel().tolist())


@pytest.mark.parametrize(("smoothing", "count"), [(1, 60), (0.25, 60), (1, 3100)])
def test_categories_equal_scikit_learns(duck, smoothing, count):
    random = np.random.default_rng(0)
    x, y = random.integers(0, 5, (count, 2)), random.integers(0, 3, count)
    rows = {"a": x[:, 0], "b": x[:, 1], "y": y}
    model = duck.fit("naive_bayes", rows, categorical=["a", "b"], smoothing=smoothing)
    expected = CategoricalNB(alpha=smoothing).fit(x, y).predict_proba(x)
    assert flat(duck.proba(model, rows)) == pytest.approx(expected.ravel().tolist())


def test_priors_are_never_smoothed(duck):
    model = duck.fit("naive_bayes", {"x": ["red", "red", "red", "blue"], "y": list("AAAB")})
    assert duck.proba(model, {"x": ["green"]})[0]["A"] == pytest.approx(0.75)


@pytest.mark.accuracy
def test_1200_features_do_not_underflow(duck):
    model = duck.fit("naive_bayes", {f"f{at}": ["0", "1"] for at in range(1200)} | {"y": ["A", "B"]})
    row = {f"f{at}": ["0" if at < 601 else "1"] for at in range(1200)}
    assert duck.proba(model, row)[0]["A"] == pytest.approx(0.8)


def test_a_far_value_has_finite_probabilities(duck):
    model = duck.fit("naive_bayes", {"x": [-1, 1, 3, 5], "y": list("AABB")})
    assert duck.predict(model, {"x": [1000]}) == ["B"]


def test_the_priors_answer_when_every_class_is_ruled_out(duck):
    model = duck.fit("naive_bayes", {"a": list("ppq"), "b": list("ppq"), "y": list("AAB")}, smoothing=0)
    assert duck.proba(model, {"a": ["p"], "b": ["q"]}) == [pytest.approx({"A": 2 / 3, "B": 1 / 3})]


def test_a_product_that_would_underflow_becomes_a_sum(duck):
    rows = dict.fromkeys("abcde", ("p", "q")) | {"y": ["A", "B"]}
    model = duck.fit("naive_bayes", {name: list(values) for name, values in rows.items()}, smoothing=1e-200)
    row = {name: [value] for name, value in zip("abcde", "qqqpp", strict=True)}
    assert duck.proba(model, row) == [pytest.approx({"A": 0, "B": 1})]


def test_a_class_without_any_value_finds_each_category_equally_likely(duck):
    model = duck.fit("naive_bayes", {"x": ["p", "p", "p", "q", None], "y": list("AAAAB")}, smoothing=0)
    assert duck.proba(model, {"x": ["q"]})[0]["B"] == pytest.approx(0.2 * 0.5 / (0.2 * 0.5 + 0.8 * 0.25))
