"""The lessons on naive Bayes and k-NN."""

import html
import re

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from tests.support.data import EXAMPLES
from tests.support.pages import assert_in_order, checked_results, lesson_of, table_rows, visible_text

CUSTOMER = {"age": "<=30", "income": "medium", "student": "yes", "credit_rating": "fair"}
BAYES = ("buys_computer", "buys_computer", "naive_bayes", CUSTOMER)
STUDENT = ("students", "result", "knn", {"internal": "3", "external": 7})


@pytest.fixture(autouse=True)
def only_the_method(monkeypatch, no_pictures):
    """Drawing and the evaluation take most of a lesson's time."""
    monkeypatch.setattr("sqlmine.teaching.lesson._evaluation", lambda *_, **__: [])


def assert_adds_up(page):
    assert len(checked_results(page, units=2, whole=5e-6, in_words=True)) >= 3


def run_as_shown(page, caption):
    """In a connection that has never seen sqlmine."""
    shown = re.search(f"<summary>{caption}[^<]*</summary>(.*?)</details>", page, re.DOTALL)[1]
    return duckdb.connect().sql(html.unescape(re.sub("<[^>]+>", "", shown))).fetchall()


def test_the_bayes_example_is_read_off_the_page(duck, tmp_path):
    page = lesson_of(duck, tmp_path, *BAYES, smoothing=0)
    assert_in_order(
        visible_text(page),
        *("P(yes) = 9/14 = 0.643", "P(no) = 5/14 = 0.357", "<=30 2/9 = 0.222 3/5 = 0.600"),
        "No row of the class no has age = 31..40",
        *("2/9 × 4/9 × 6/9 × 6/9 = 0.044", "3/5 × 2/5 × 1/5 × 2/5 = 0.019"),
        *("0.044 × 9/14 = 0.028", "0.019 × 5/14 = 0.007", "0.028219 / (0.028219 + 0.0068571) = 0.8045"),
    )
    assert "Left out:" not in page
    assert_adds_up(page)


def test_smoothing_is_put_in(duck, tmp_path):
    rows = table_rows(lesson_of(duck, tmp_path, *BAYES))
    assert ["31..40", "(4+1) / (9+3) = 5/12", "(0+1) / (5+3) = 1/8"] in rows


def test_the_knn_example_is_read_off_the_page_and_its_sql_runs_anywhere(duck, tmp_path):
    page = lesson_of(duck, tmp_path, *STUDENT, k=3, scale=False)
    assert_in_order(
        visible_text(page),
        *("S1 7, 7 Pass √((7 − 3)² + (7 − 7)²) = 4", "S2", "= 5", "S3", "= 3", "S4", "= 3.606", "vote: S3, S4, S1."),
        *("votes for Fail = 1 + 1 = 2", "votes for Pass = 1", "Fail leads, 2 to 1", "P(Fail) = 2 / (2 + 1) = 0.6667"),
    )
    assert [row[0] for row in table_rows(page, marked=True)[:3]] == ["S1", "S3", "S4"] and "Left out:" not in page
    found = {name: (round(far, 3), votes) for name, *_, far, votes in run_as_shown(page, "The SQL that measures")}
    assert found == {"S1": (4, True), "S2": (5, False), "S3": (3, True), "S4": (3.606, True)}
    assert run_as_shown(page, "The query that scores this row") == [("Fail", pytest.approx(2 / 3))]


@pytest.mark.manual
def test_the_picture_names_the_rows(duck, monkeypatch):
    monkeypatch.undo()
    model = duck.db.train("m", EXAMPLES / "students.csv", target="result", algorithm="knn", k=3, scale=False)
    [axes] = model.plot("neighbours", row=STUDENT[-1]).figure.axes
    assert {note.get_text() for note in axes.texts} == {"S1: 4", "S2: 5", "S3: 3", "S4: 3.606"}


def test_an_exercise_gives_nothing_away(duck, tmp_path):
    seen = visible_text(lesson_of(duck, tmp_path, *BAYES, exercise=True, smoothing=0))
    assert "P(yes | row) = ?" in seen and not re.search(r"\d/\d|0\.\d\d", seen.partition("The evaluation The")[0])
    page = lesson_of(duck, tmp_path, *STUDENT, exercise=True, k=3, scale=False)
    assert "S4 1, 4 Fail ?" in visible_text(page) and not re.search(r"3\.606|S3, S4|0\.66", visible_text(page))


def test_equal_rows_are_all_named_and_a_tie_is_said(duck, tmp_path):
    table = pa.table({"id": list("ABCDE"), "x": [1, 1, 3, 8, 9], "z": [0, 0, 0, 5, 6], "y": list("pqppq")})
    model = duck.db.train("m", duck.table(table), target="y", algorithm="knn", k=1, scale=False)
    model.lesson(tmp_path / "m.html", row={"x": 2, "z": 0})
    text = visible_text((tmp_path / "m.html").read_text(encoding="utf-8"))
    assert_in_order(text, "A, B 1, 0 p, q", "k is 1, but 3 rows vote", "P(p) = 2 / (2 + 1) = 0.6667")


def mixed(rows, classes):
    random = np.random.default_rng(0)
    y = np.arange(rows) % classes
    return pa.table(
        {
            "x": pa.array((random.normal(size=rows) + y - 2).round(2), mask=np.arange(rows) % 9 == 8),
            "z": (random.normal(size=rows) * 50 + 30 * y).round(1),
            "c": random.choice(["<a>", "b", "it's"], rows),
            "point": (random.normal(size=(rows, 3)) + y[:, None]).tolist(),
            "w": random.integers(1, 5, rows) / 2,
            "y": [f"class {at}" for at in y],
        }
    )


PLAIN, WEIGHED = {"features": ["x", "z", "c"]}, {"features": ["x", "z", "c"], "sample_weight": "w"}
FAR = {"x": 500, "z": None, "c": "new"}
CASES = [
    ("naive_bayes", 18, 2, PLAIN, 1),
    ("naive_bayes", 60, 12, {"features": ["c"], "sample_weight": "w", "smoothing": 0}, 2),
    ("naive_bayes", 60, 3, PLAIN | {"calibrate": True}, 3),
    ("naive_bayes", 60, 3, PLAIN, FAR),
    ("naive_bayes", 60, 2, {"features": ["x", "point"]}, 2),
    ("knn", 30, 3, WEIGHED | {"vote": "distance"}, FAR),
    ("knn", 30, 3, PLAIN | {"vote": "distance", "metric": "manhattan"}, 2),
    ("knn", 30, 3, PLAIN | {"metric": "cosine"}, 2),
    ("knn", 30, 3, {"features": ["x", "point"]}, 2),
    ("knn", 30, 3, {"features": ["point"], "metric": "cosine"}, 2),
    ("knn", 1200, 4, {"features": ["x", "z", "c", "w"]}, 9),
    ("knn", 300, 2, {"features": ["c"]}, 1),
    ("svm", 30, 2, PLAIN, 1),
]


@pytest.mark.manual
@pytest.mark.parametrize(("name", "rows", "classes", "options", "row"), CASES)
def test_the_arithmetic_ends_in_what_the_sql_gives(duck, tmp_path, name, rows, classes, options, row):
    model = duck.db.train("m", duck.table(mixed(rows, classes)), target="y", algorithm=name, **options)
    model.lesson(tmp_path / "m.html", row=row)
    page = (tmp_path / "m.html").read_text(encoding="utf-8")
    [(label, probability)] = run_as_shown(page, "The query that scores this row")
    assert f"So the prediction is {label}, with probability {probability:.4g}." in page
    if name != "svm":
        assert_adds_up(page)
        assert re.search(rf"P\({label}( \| row)?\) = [^<]*<b>{probability:.4g}</b>", page)


@pytest.mark.postgres
def test_the_lessons_on_postgres(on_postgres, tmp_path):
    table = on_postgres.table(mixed(30, 3).drop_columns("point"))
    for name in ("naive_bayes", "knn"):
        on_postgres.db.train(name, table, target="y", algorithm=name).lesson(tmp_path / "m.html")
        page = (tmp_path / "m.html").read_text(encoding="utf-8")
        assert_adds_up(page)
    shown = re.search("<summary>The query that scores this row</summary>(.*?)</details>", page, re.DOTALL)[1]
    [found] = on_postgres.db.sql(html.unescape(re.sub("<[^>]+>", "", shown))).to_pylist()
    assert f"So the prediction is {found['prediction']}, with probability {found['probability']:.4g}." in page
