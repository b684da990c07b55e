"""Naive Bayes on words and sets."""

import math
import random

import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from sqlmine import SqlmineError

MAIL = {
    "x": ["Win cash", "win, WIN now", "win now zebra", "lunch now", "lunch?", "Lunch now", "...", None],
    "y": ["spam"] * 3 + ["ham"] * 5,
}


def messages(classes, words):
    drawn, labels = random.Random(0), [at % classes for at in range(120)]
    texts = [" ".join(f"w{(int(drawn.expovariate(3 / words)) + 2 * y)}" for _ in range(8)) for y in labels]
    return {"x": texts, "y": labels, "w": [1.0 + at % 5 for at in range(120)]}


@pytest.mark.parametrize(("classes", "words", "as_set"), [(2, 8, False), (2, 150, False), (3, 150, True)])
def test_probabilities_are_those_of_scikit_learn(lab, classes, words, as_set):
    rows, counter = messages(classes, words), CountVectorizer(min_df=3, binary=as_set)
    peer = MultinomialNB(alpha=0.5).fit(counter.fit_transform(rows["x"]), rows["y"], rows["w"])
    texts = [*rows["x"][:9], "never seen", "w1 w1 w1 unknown"]
    held = (lambda values: [text.split() for text in values]) if as_set else list
    options = {"sample_weight": "w", "smoothing": 0.5} | ({} if as_set else {"text": ["x"]})
    model = lab.fit("naive_bayes", rows | {"x": held(rows["x"])}, **options)
    expected = peer.predict_proba(counter.transform(texts))
    found = lab.proba(model, {"x": held(texts)})
    assert [share for row in found for share in row.values()] == pytest.approx(expected.ravel())
    for reasons, shares in zip(lab.explain(model, {"x": held(texts)}), expected, strict=True):
        second, first = sorted(shares)[-2:]
        assert sum(reason["weight"] for reason in reasons) == pytest.approx(math.log(first / second), abs=1e-9)


def test_a_small_model_shows_its_arithmetic(lab):
    # The vocabulary is now, lunch and win. Spam has them 2, 0 and 4 times, and ham 2, 3 and 0 times.
    model = lab.fit("naive_bayes", MAIL, text=["x"])
    spam, ham = 3 / 8 * (5 / 9) ** 2 * (1 / 9), 5 / 8 * (1 / 8) ** 2 * (4 / 8)
    found = lab.proba(model, {"x": ["WIN win lunch zebra", "?!", "", None]})
    assert [row["spam"] for row in found] == pytest.approx([spam / (spam + ham), 3 / 8, 3 / 8, 3 / 8])
    named = [
        {reason["feature"]: reason["value"] for reason in reasons}["x"]
        for reasons in lab.explain(model, {"x": ["win win lunch", "now lunch", "zebra"]})
    ]
    assert named == ["win", "lunch, now", None]
    assert "4.4 to 1 for spam" in model.describe()
    assert "WHEN 'win' THEN LN(5" in model.export(lab.table(MAIL))
    assert "zebra" not in model.describe() + repr([(step.sql, step.result) for step in model.steps])


def test_a_word_that_rules_a_class_out(duck):
    model = duck.fit("naive_bayes", MAIL, text=["x"], smoothing=0)
    found = duck.proba(model, {"x": ["win", "lunch", "win lunch"]})
    assert [row["spam"] for row in found] == pytest.approx([1, 0, 3 / 8])


def test_no_word_is_common_enough(lab):
    model = lab.fit("naive_bayes", {"x": ["a b", "c d", "e f"], "y": [0, 0, 1]}, text=["x"])
    assert any("says nothing" in notice for notice in model.notices)
    assert lab.proba(model, {"x": ["e"]})[0][1] == pytest.approx(1 / 3)
    assert [reason["value"] for reason in lab.explain(model, {"x": ["e"]})[0]] == [None, None]


def test_calibration_and_importance_beside_other_columns(lab):
    rows = messages(2, 8)
    rows |= {"x": [" ".join([text] * 6) for text in rows["x"]], "c": ["a", "a", "b", "b"] * 30}
    rows["y"] = [0] * 20 + rows["y"][20:]
    plain, tempered = (lab.fit("naive_bayes", rows, text=["x"], calibrate=flag) for flag in (False, True))
    table = lab.table(rows)
    assert tempered.evaluate(table).log_loss < plain.evaluate(table).log_loss
    assert tempered.importance()["feature"][0].as_py() == "x"


def test_members_are_told_apart_whatever_the_collation(duck):
    duck.db.sql("SET default_collation = 'nocase'")
    model = duck.fit("naive_bayes", {"x": [["a", "A"]] * 3 + [["a"]] * 3, "y": [1] * 3 + [0] * 3})
    ones = [(1 / 2) / (1 / 2 + 1 / 5), (1 / 4) / (1 / 4 + 4 / 25)]
    assert [row[1] for row in duck.proba(model, {"x": [["A"], ["a", "A", None]]})] == pytest.approx(ones)


@pytest.mark.parametrize("others", [0, 55, 120])
def test_words_are_told_apart_whatever_the_collation(duck, others):
    duck.db.sql("SET default_collation = 'noaccent'")
    rest = "".join(f" w{at}" for at in range(others))
    model = duck.fit(
        "naive_bayes",
        {"x": [f"ou où{rest}"] * 3 + [f"ou ou{rest}"] * 3 + [None] * 1000, "y": [1] * 3 + [0] * 3 + [0, 1] * 500},
        text=["x"],
        calibrate=False,
    )
    assert [row[1] for row in duck.proba(model, {"x": ["où", "ou", "oü"]})] == pytest.approx([4 / 5, 4 / 11, 1 / 2])


@pytest.mark.parametrize("dialect", ["sqlite", "bigquery", "snowflake", "trino"])
def test_an_export_that_cannot_split_text_is_refused(duck, dialect):
    model = duck.fit("naive_bayes", MAIL, text=["x"])
    with pytest.raises(SqlmineError, match=f'Column "x" holds words.*{dialect}'):
        model.export("elsewhere", dialect=dialect)
