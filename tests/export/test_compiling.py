"""Scoring SQL leaves out what the table at hand does not need, and still gives the right answers."""

import re
import sqlite3
from contextlib import closing

import pytest

from sqlmine.query import nodes as q
from sqlmine.query.dialects import DIALECTS
from sqlmine.query.templates import bind, formula, render

# Two of the three dry days are played, and neither of the wet ones.
DAYS = {"sky": ["dry", "dry", "dry", "wet", "wet"], "y": ["yes", "yes", "no", "no", "no"]}


def selected(lab, *values):
    return list(
        lab.db.sql(render(bind("query/constants", columns=values), lab.db._engine.dialect)).to_pylist()[0].values()
    )


def test_a_fraction_is_an_exact_double(lab):
    counts = [(1, 3), (2.5, 7.25), (1 / 3, 10), (123456789012, 7)]
    fractions = [q.named(q.fraction(*pair), f"f{at}") for at, pair in enumerate(counts)]
    assert selected(lab, *fractions) == [top / bottom for top, bottom in counts]


def test_a_fraction_ignores_integer_division(duck):
    duck.connection.execute("SET integer_division = true")
    assert selected(duck, q.fraction(1, 3)) == [1 / 3]
    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(f"SELECT {render(q.fraction(1, 3), DIALECTS['sqlite'])}").fetchall() == [(1 / 3,)]


def test_brackets_stand_only_where_they_are_needed(duck):
    two, three, eight = map(q.double, (2, 3, 8))
    values = {
        "(8e0 - 2.0) / 3.0": (q.div(q.sub(eight, two), three), 2),
        "8.0 / (2e0 * 3.0)": (q.div(eight, q.mul(two, three)), 8 / 6),
        "8.0 - (3e0 - 2.0)": (q.sub(eight, q.sub(three, two)), 7),
        "8e0 / 2.0 - 3.0": (q.add(q.bracketed(q.div(eight, two)), q.double(-3)), 1),
        "2e0 * 3.0 / (2e0 + 8.0)": (formula("scoring/share", part=q.mul(two, three), total=q.add(two, eight)), 0.6),
        "1 / (1 + EXP(-(-700)))": (formula("scoring/logistic", log_odds=q.integer(-700)), 0),
    }
    for text, (node, value) in values.items():
        assert render(node, DIALECTS["duckdb"]) == text
        assert selected(duck, node) == [pytest.approx(value)]


def test_a_long_line_is_never_broken_inside_text(lab):
    words = [
        f"{start} one, two AND three + four FROM five" for start in ("it's", 'a "', "a --", "a \\'", "(", "`", "\n")
    ]
    for word in words:
        assert selected(lab, q.named(q.when(q.eq(q.text(word), q.text(word)), q.text(word * 4)), "same")) == [word * 4]


@pytest.mark.parametrize(
    ("options", "leaves"),
    [({}, ("yes", "no")), ({"threshold": 0.7}, ("no", "no")), ({"costs": {("yes", "no"): 9}}, ("yes", "no", "yes"))],
    ids=["likeliest", "threshold", "costs"],
)
def test_a_trees_leaves_are_its_labels(duck, options, leaves):
    model = duck.fit("id3", DAYS, **options)
    query = model.prediction_sql(duck.last_table)
    assert not re.search(r"WITH|COLLATE|CAST|\[", query)
    assert all(f"'{label}'" in query for label in leaves)
    dry, wet, unseen = (*leaves, "no")[:3]
    assert duck.predict(model, {"sky": ["dry", "wet", "fog", None]}) == [dry, wet, unseen, unseen]


@pytest.mark.parametrize(
    "setup",
    [
        "CREATE TABLE days AS SELECT 'DRY' COLLATE NOCASE AS sky",
        "CREATE TABLE days AS SELECT 'DRY' AS sky; SET default_collation = 'nocase'",
        "CREATE TABLE days AS SELECT 'DRY' AS sky; CREATE TEMP VIEW days AS SELECT 'DRY' COLLATE NOCASE AS sky",
    ],
    ids=["column", "default", "hidden by a view"],
)
def test_a_collation_does_not_make_a_category_known(duck, setup):
    model = duck.fit("id3", DAYS)
    duck.connection.execute(setup)
    assert model.predict("days").to_pylist() == [{"sky": "DRY", "prediction": "no", "probability": 0.6}]


@pytest.mark.parametrize("algorithm", ["c45", "naive_bayes", "knn", "logistic"])
def test_a_column_may_be_named_like_any_value_of_the_plan(duck, algorithm):
    rows = {"x": [1.0, 2.0, 3.0, 7.0, 8.0, 9.0], "y": list("aaabbb")}
    model = duck.fit(algorithm, rows)
    expected = model.predict(duck.last_table)
    names = {*re.findall(r" AS (\w+)", model.prediction_sql(duck.last_table)), "sqlmine_0"} - {
        "prediction",
        "probability",
    }
    others = {name.upper(): [9, 8, 7, 3, 2, 1] for name in names}
    found = model.predict(duck.table(rows | others)).to_pydict()
    assert found == expected.to_pydict() | others
    assert found["prediction"] == rows["y"]
