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


@pytest.mark.parametrize("classes", [2, 4])
def test_a_large_model_equals_scikit_learns_and_its_reasons_add_up(lab, classes):
    random = np.random.default_rng(0)
    y = random.integers(0, classes, 1500)
    x, codes = random.normal(1e6 + y, 1 + y / 2), (random.integers(0, 55, 1500) + y)[:, None]
    rows = {"x": x, "code": codes[:, 0], "y": y}
    model = lab.fit("naive_bayes", rows, categorical=["code"], min_frequency=1, calibrate=False)
    bell, counted = GaussianNB(var_smoothing=0).fit(x[:, None], y), CategoricalNB().fit(codes, y)
    joint = bell.predict_proba(x[:20, None]) * counted.predict_proba(codes[:20]) / bell.class_prior_
    expected, first = joint / joint.sum(axis=1, keepdims=True), {name: own[:20] for name, own in rows.items()}
    assert flat(lab.proba(model, first)) == pytest.approx(expected.ravel().tolist())
    *_, rival, best = np.sort(expected).T
    added = [sum(reason["weight"] for reason in reasons) for reasons in lab.explain(model, first)]
    assert added == pytest.approx(np.log(best / rival))


@pytest.mark.parametrize("offset", [1, 1e4])
def test_a_large_tables_variances_keep_their_digits(duck, offset):
    y = np.arange(210_000) % 2
    x = np.random.default_rng(0).normal(offset * y, 1)
    model = duck.fit("naive_bayes", {"x": x, "y": y})
    assert model.parameters["features"][0]["variances"] == pytest.approx([x[::2].var(), x[1::2].var()], rel=1e-10)


def test_a_large_table_of_few_distinct_rows_is_checked_whole(duck):
    # Twelve copies of a column that is right four times in five: tempered, they are as sure as one.
    at = np.arange(400_000)
    y, x = at % 2, (at % 2 == 1) ^ (at % 10 < 2)
    model = duck.fit("naive_bayes", {f"x{copy}": x for copy in range(12)} | {"y": y})
    assert model.parameters["calibration"]["factor"] == pytest.approx(1 / 12, rel=0.01)
