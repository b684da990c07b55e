"""The lessons of logistic regression, the SVM and the network. Their printed arithmetic is done again here."""

import math
import re

import numpy as np
import pyarrow as pa
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sqlmine import SqlmineError
from sqlmine.reports.page import page
from tests.support.data import EXAMPLES, mixed
from tests.support.pages import assert_in_order, checked_results, probabilities, table_rows, value_of, visible_text

MODELS = {
    "logistic": ("logistic", {}),
    "linear": ("svm", {"kernel": "linear"}),
    "rbf": ("svm", {}),
    "poly": ("svm", {"kernel": "poly"}),
    "network": ("neural_net", {"hidden": (8, 3), "max_iter": 20, "weight_decay": 0.5}),
}
QUICK = {("logistic", 3), ("rbf", 2), ("network", 2)}


def lesson_for(model):
    return model._subject(None).lesson


def assert_adds_up(written):
    results = checked_results(written, units=6)
    for table in re.findall("product</th>(.*?)</table>", written, re.DOTALL):
        for _, weight, value, product in table_rows(table):
            assert value_of(f"{weight} × {value}") == pytest.approx(value_of(product), abs=0.003)
    if (log_odds := results.get("log-odds for yes")) is not None:
        assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(results["P(yes)"], abs=0.001)
    if totals := re.findall(r'"equation">score.*<b>(.*)</b>', written):
        assert [row[1] for row in table_rows(written)[-4:-1]] == totals


def rows_with(classes, noted):
    rows = mixed(60).to_pydict()
    if classes == 3:
        rows["y"] = ["maybe" if z > 70 else y for y, z in zip(rows["y"], rows["z"], strict=True)]
    notes = [f"{y if at % 3 else 'hm'} please" for at, y in enumerate(rows["y"])]
    return rows | ({"note": notes} if noted else {})


@pytest.mark.parametrize(
    ("name", "classes", "noted"),
    [
        pytest.param(name, classes, noted, marks=[] if (name, classes) in QUICK and not noted else pytest.mark.manual)
        for name in MODELS
        for classes, noted in ((2, False), (3, False), (2, True), (3, True))
        if not noted or (name, classes) in QUICK | {("linear", 2)}
    ],
)
def test_the_worked_prediction_adds_up_to_what_predict_gives(duck, no_pictures, name, classes, noted):
    algorithm, options = MODELS[name]
    model = duck.fit(algorithm, rows_with(classes, noted), **options, **{"text": ["note"]} if noted else {})
    lesson = lesson_for(model)
    for row in (
        {"x": 0.4, "z": 31.0, "colour": "red", "size": "S"},
        {"x": None, "z": 64.5, "colour": None, "size": "XL"},
    ):
        row |= {"note": "yes please"} if noted else {}
        written = page("", list(lesson.prediction(lesson.subject.row(row))))
        assert_adds_up(written)
        types = {key: pa.float64() if key in ("x", "z") else pa.string() for key in row}
        [said] = model.predict(pa.Table.from_pylist([row], pa.schema(types))).to_pylist()
        assert probabilities(written)[said["prediction"]] == pytest.approx(said["probability"], abs=6e-4)


@pytest.mark.manual
@pytest.mark.parametrize("name", ["logistic", "linear"])
def test_the_reasons_of_a_linear_model_add_up_to_the_log_odds(duck, name):
    algorithm, options = MODELS[name]
    subject = lesson_for(duck.fit(algorithm, rows_with(3, noted=True), text=["note"], **options)).subject
    shares = {f"share_{at}": share for at, share in enumerate(subject.scoring.probabilities)}
    for row in (1, {"z": 3, "size": "XL"}):
        found = subject.values(subject.row(row), shares | {"reasons": subject.scoring.explanation.reasons})
        _, second, first = sorted(found[share] for share in shares)
        assert sum(reason["weight"] for reason in found["reasons"]) == pytest.approx(math.log(first / second), abs=1e-6)


def test_the_first_round_on_tennis(duck, no_pictures):
    model = duck.db.train("m", EXAMPLES / "tennis.csv", target="PlayTennis", algorithm="logistic")
    lesson = lesson_for(model)
    parts = [*lesson.learning(), *lesson.prediction(lesson.subject.row(1))]
    assert_adds_up(page("", parts))
    shown, asked = (visible_text(page("", parts, exercise=exercise)) for exercise in (False, True))
    # 9 rows have the error -1/2 and 5 have +1/2. All 4 overcast days are among the 9.
    assert_in_order(shown.lower(), "−ln(1/2) = 0.693", "intercept −2 outlook = overcast −2", "group by term", "0.69315")
    assert "Left out" not in shown and not re.search(r"intercept −2|P\(\w+\) = [^?]", asked.split("The first round")[1])


@pytest.mark.manual
def test_the_support_vectors_are_those_of_scikit_learn(duck):
    rows = mixed(40, gaps=False).select(["x", "z", "y"])
    model = duck.fit("svm", rows, kernel="linear")
    inputs = StandardScaler().fit_transform(np.column_stack([rows["x"], rows["z"]]))
    peer = LinearSVC(intercept_scaling=100, dual=False, tol=1e-10).fit(inputs, rows["y"].to_pylist())
    values, support = peer.decision_function(inputs), lesson_for(model).support
    assert support.values[:, 0] == pytest.approx(values, abs=1e-3)
    inside = np.where(np.array(rows["y"]) == "yes", values, -values) < 1
    rings = model.plot("margin").figure.axes[0].collections[-1].get_offsets()
    assert 0 < inside.sum() < 40 and rings[:, 0].tolist() == np.array(rows["x"])[inside].tolist()
    duck.db.sql(f"UPDATE {duck.last_table} SET x = x + 1")
    assert "Rings" not in model.plot("margin").title
    with pytest.raises(SqlmineError, match="unchanged training rows"):
        model.plot("support_vectors")


@pytest.mark.manual
def test_the_pictures_name_what_they_show_and_what_they_cut(duck):
    model = duck.db.train("m", EXAMPLES / "tennis.csv", target="PlayTennis", algorithm="neural_net", max_iter=5)
    assert "8 of 32 units" in model.plot("network").title
    regions = model.plot("regions")
    assert len({one.get_text() for one in regions.figure.axes[0].texts}) == 14 and "slice where" in regions.title
