import numpy as np
import pytest

from sqlmine import SqlmineError
from tests.support.data import mixed
from tests.support.labs import flat

# Two thirds of p are A, and two thirds of q are B.
MUDDLED = {"x": ["p"] * 60 + ["q"] * 60, "y": list("AAB") * 20 + list("BBA") * 20}


def test_sample_weights_outvote_numbers(lab, algorithm):
    weights = [1, 1, 8] * 40
    model = lab.fit(algorithm, MUDDLED | {"w": weights}, sample_weight="w")
    assert model.features == ["x"] and lab.predict(model, {"x": ["p", "q"]}) == ["B", "A"]


def test_class_weights_outvote_numbers(lab, algorithm):
    assert lab.predict(lab.fit(algorithm, MUDDLED, class_weight={"B": 8}), {"x": ["p", "q"]}) == ["B", "B"]


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "chaid", "quest", "naive_bayes"])
def test_a_weight_counts_as_that_many_rows(lab, algorithm):
    rows, weights = mixed(80), np.resize([0, 1, 2, 3], 80)
    weighted = lab.fit(algorithm, rows.append_column("w", [weights]), sample_weight="w")
    repeated = lab.fit(algorithm, rows.take(np.repeat(range(80), weights)))
    assert flat(lab.proba(weighted, rows)) == pytest.approx(flat(lab.proba(repeated, rows)))


def test_balanced_gives_each_class_the_same_weight(lab):
    model = lab.fit("naive_bayes", {"x": ["p"] * 4, "y": list("AAAB")}, class_weight="balanced")
    assert lab.proba(model, {"x": ["p"]}) == [pytest.approx({"A": 0.5, "B": 0.5})]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": "w"}, "missing or negative"),
        ({"class_weight": {"C": 2}}, "not a value of"),
        ({"class_weight": {"A": -1}}, "at least 0"),
        ({"class_weight": "even"}, "balanced"),
    ],
)
def test_bad_weights_are_refused(duck, options, message):
    with pytest.raises(SqlmineError, match=message):
        duck.fit("cart", {"x": [1, 2], "w": [1, -1], "y": ["A", "B"]}, **options)
