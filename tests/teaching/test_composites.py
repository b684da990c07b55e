"""Lessons, pictures and scripts of models that read texts, lists and vectors."""

import math
import re

import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from sqlmine import SqlmineError
from tests.support.data import EXAMPLES
from tests.support.labs import close_fit
from tests.support.pages import lesson_of, table_rows
from tests.teaching.test_scripts import run

COMPOSITES = {"text": ["note"], "include": ["tags", "point"]}


def tickets(rows=40):
    random = np.random.default_rng(0)
    urgent = np.arange(rows) % 2 == 0
    words = {True: ["down", "broken", "now", "please"], False: ["thanks", "later", "now", "please"]}
    return pa.table(
        {
            "note": [" ".join(random.choice(words[one], 3)) for one in urgent],
            "tags": [random.choice(words[one], 2, replace=False).tolist() for one in urgent],
            "point": [None, *(random.normal(size=(rows, 20)) + urgent[:, None]).tolist()[1:]],
            "x": random.normal(size=rows).round(2) + urgent,
            "z": random.normal(size=rows).round(2),
            "y": np.where(urgent, "urgent", "calm"),
        }
    )


def test_the_spam_lesson_shows_the_multinomial_arithmetic(duck, tmp_path):
    message = "Free prize, free zebra"
    page = lesson_of(duck, tmp_path, "messages", "kind", "naive_bayes", {"message": message}, text=["message"])
    rows = {row[0]: row[1:] for row in table_rows(page)}
    source = duck.db.sql(f"FROM '{EXAMPLES}/messages.csv'").to_pydict()
    counter = CountVectorizer(min_df=3, token_pattern=r"\w+")
    peer = MultinomialNB().fit(counter.fit_transform(source["message"]), source["kind"])
    counts, free = peer.feature_count_ + 1, counter.vocabulary_["free"]
    expected = [f"({row[free]:g}/{row.sum():g})²" for row in counts]
    assert rows["free in message, 2 times"] == expected
    assert "not in the vocabulary gives no factor: zebra." in page
    [joint] = peer.predict_joint_log_proba(counter.transform([message]))
    products = re.findall(r"\) × P\(\w+\) = .*?<b>(.*?)</b>", page)
    assert [float(own.replace("−", "-")) for own in products] == pytest.approx(list(map(math.exp, joint)), rel=0.01)


def test_a_picture_that_needs_two_plain_columns_is_refused(duck):
    model = duck.fit("knn", tickets().select(["point", "x", "y"]), k=3)
    for kind in ("regions", "neighbours"):
        with pytest.raises(SqlmineError, match="needs two numeric or categorical columns"):
            model.plot(kind)
    with pytest.raises(SqlmineError, match='"point" cannot be a side'):
        duck.fit("knn", tickets().select(["point", "x", "z", "y"]), k=3).plot("regions", features=["point", "x"])


@pytest.mark.manual
def test_a_lesson_takes_fields_by_name_and_hides_the_others(duck, tmp_path):
    accounts = [{"plan": "ab"[at % 2], "seats": at % 3, "owner": f"secret{at % 2}"} for at in range(12)]
    table = duck.table(pa.table({"account": accounts, "y": ["no", "yes"] * 6}))
    model = duck.db.train("m", table, target="y", algorithm="naive_bayes", features=["account.plan", "account.seats"])
    model.lesson(tmp_path / "lesson.html", row={"account.plan": "b", "account.seats": 2})
    page = (tmp_path / "lesson.html").read_text(encoding="utf-8")
    assert "<td>account.plan = b</td>" in page and "density(account.seats = 2 | no)" in page
    assert "secret" not in page


@pytest.mark.manual
def test_every_algorithm_has_a_lesson_and_a_script(duck, algorithm, tmp_path):
    plain = ["x", "z"] if algorithm in ("knn", "naive_bayes", "logistic", "cart") else []
    table = duck.table(tickets().select(["note", "tags", "point", *plain, "y"]))
    duck.db.train("m", table, target="y", algorithm=algorithm, **COMPOSITES, **close_fit(algorithm))
    model = duck.db.model("m")
    model.lesson(tmp_path / "lesson.html", row=2)
    page = (tmp_path / "lesson.html").read_text(encoding="utf-8")
    assert "... 20 in all" in page and "Always guessing" in page and "Training again gives" not in page
    assert ("The decision regions" in page) == bool(plain)
    script = model.training_sql()
    assert run(script, duck.connection) == run(script, duck.connection)
