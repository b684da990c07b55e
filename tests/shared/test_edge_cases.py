"""Small inputs on which similar tools go wrong."""

import math
from decimal import Decimal

import pyarrow as pa
import pytest

from sqlmine import SqlmineError
from tests.support.data import mixed
from tests.support.labs import flat

# Enough copies for a significance test, or a validation split, to have something to go on.
COPIES = 15


def repeated(**columns):
    return {name: pa.concat_arrays([pa.array(values)] * COPIES) for name, values in columns.items()}


def test_single_precision_values_keep_their_labels(lab, algorithm):
    x = pa.array([0.1, 0.2], pa.float32())
    model = lab.fit(algorithm, repeated(x=x, y=["A", "B"]))
    assert lab.predict(lab.db.model(model.name), {"x": x}) == ["A", "B"]


def test_adjacent_doubles_keep_their_labels(lab, algorithm):
    x = [1.0, math.nextafter(1, 2)]
    assert lab.predict(lab.fit(algorithm, repeated(x=x, y=["A", "B"])), {"x": x}) == ["A", "B"]


SQUARES_ITS_INPUTS = ("quest", "naive_bayes", "knn", "logistic", "svm", "neural_net", "fuzzy")


def test_huge_doubles_keep_their_labels_unless_they_must_be_squared(lab, algorithm):
    x = [1e308, 1.6e308]
    if algorithm in SQUARES_ITS_INPUTS:
        with pytest.raises(SqlmineError, match=r'"wide" holds 1.6e\+308.* up to 1e\+100'):
            lab.fit(algorithm, repeated(wide=x, y=["A", "B"]))
    else:
        assert lab.predict(lab.fit(algorithm, repeated(wide=x, y=["A", "B"])), {"wide": x}) == ["A", "B"]


def test_extreme_values_at_scoring_give_finite_probabilities(lab, algorithm):
    model = lab.fit(algorithm, repeated(x=[1.0, 2.0, 8.0, 9.0], y=list("AABB")))
    assert len(lab.predict(model, {"x": [1e308, -1e308, 1e-300]})) == 3


def test_decimals_and_big_integers_score_like_doubles(lab, algorithm):
    values, labels = [10**9 + step for step in (0, 100, 700, 900)], list("AABB")
    copies = [
        pa.array(values, pa.float64()),
        pa.array(values, pa.int64()),
        pa.array(map(Decimal, values), pa.decimal128(18, 6)),
    ]
    expected, *others = (lab.proba(lab.fit(algorithm, repeated(x=x, y=labels)), {"x": x}) for x in copies)
    for shares in others:
        assert flat(shares) == pytest.approx(flat(expected), abs=1e-6)


def test_an_unseen_category_gets_one_answer(lab, algorithm):
    model = lab.fit(algorithm, repeated(x=["red", "red", "red", "blue"], y=list("AAAB")))
    assert lab.predict(model, {"x": ["green"]}) == ["A"]


def test_labels_that_look_missing_are_classes(lab, algorithm):
    model = lab.fit(algorithm, repeated(x=list("pqrs"), y=["NULL", "", "x", None]))
    assert (model.classes, model.rows) == (["", "NULL", "x"], 3 * COPIES)
    assert f'Left out {COPIES} rows whose "y" is missing.' in model.notices
    assert lab.predict(model, {"x": list("pqr")}) == ["NULL", "", "x"]


@pytest.mark.parametrize("labels", [[10, 2], [True, False], ["1", "01"]], ids=["integer", "boolean", "text"])
def test_labels_keep_their_type(lab, algorithm, labels):
    model = lab.fit(algorithm, repeated(x=["p", "q"], y=labels))
    found, shares = lab.score(model, {"x": ["p", "q"]})
    assert [(type(label), label) for label in found] == [(type(label), label) for label in labels]
    assert [max(row, key=row.get) for row in shares] == labels


def test_awkward_names_and_values_give_the_same_model(lab, algorithm):
    plain = mixed(80)
    for name, values in {"a": [1.0, 2.0], "b": [5, 3, 4], "c": [0, 0, 0, 1]}.items():
        plain = plain.add_column(0, name, pa.array((values * 40)[:80]))
    # The new spellings sort as the old ones do, so ties fall alike.
    spelling = {"blue": "${x}", "green": "*/ it's", "red": 'a\\b"\n--', "no": "$1 %s \\", "yes": "'); --"}
    names = dict(zip(plain.column_names, ["rowid", "n", "node", "order", "a.b", "weight", "r", "label"], strict=True))
    names["size"] = "unit price"
    awkward = {
        names[name]: [spelling.get(value, value) for value in values] for name, values in plain.to_pydict().items()
    }
    expected, found = (
        lab.score(lab.fit(algorithm, plain), plain),
        lab.score(lab.fit(algorithm, awkward, "label"), awkward),
    )
    if algorithm in DRAWS_BY_CONTENT:
        agreeing = sum(spelling[label] == other for label, other in zip(expected[0], found[0], strict=True))
        assert agreeing >= 60
    else:
        assert flat(found[1]) == pytest.approx(flat(expected[1]), abs=1e-6)


# Their random draws hash the values, so other spellings mean other draws.
DRAWS_BY_CONTENT = ("random_forest", "auto")


def test_similar_levels_stay_distinct(lab, algorithm):
    levels = ["x" * 69 + "1", "x" * 69 + "2", "a", "A", "a "]
    model = lab.fit(algorithm, repeated(x=levels, y=[*levels[:4], "A"]))
    assert lab.predict(model, {"x": levels}) == [*levels[:4], "A"]


def test_a_feature_that_says_nothing_still_scores(lab, algorithm):
    rows = repeated(x=[7, 7, 7], empty=pa.array([None] * 3, pa.float64()), c=["k"] * 3, y=list("AAB"))
    assert lab.predict(lab.fit(algorithm, rows), rows) == ["A"] * 3 * COPIES


def test_two_rows_are_enough_to_train(lab, algorithm):
    rows = {"x": [1.0, 3.0], "y": ["A", "B"]}
    model = lab.db.train("m", lab.table(rows), target="y", algorithm=algorithm)
    assert len(lab.predict(model, rows)) == 2
