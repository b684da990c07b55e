"""`first_split`: the root tests the column that is named. The tennis trees are derived by hand."""

import re
from datetime import date, timedelta

import duckdb
import numpy as np
import pytest
from pyarrow import csv

import sqlmine
from sqlmine import SqlmineError
from sqlmine.algorithms.trees import encoding
from tests.support.commands import run
from tests.support.data import EXAMPLES

TREES = ["id3", "c45", "cart", "chaid", "quest"]
TENNIS = csv.read_csv(EXAMPLES / "tennis.csv")


def root(model):
    return {rule.split()[1] for rule in model.rules()}


def useless(rows=240):
    """`signal` gives the class away. Every value of the other columns has each class equally often."""
    at = np.arange(rows)
    return {"signal": at % 2, "word": np.array(list("pqr"))[at // 2 % 3], "size": at // 2 % 20, "y": at % 2}


def test_the_english_table_is_the_turkish_one():
    turkish = csv.read_csv(EXAMPLES / "tenis.csv")
    for one, other in zip(TENNIS.to_pydict().values(), turkish.to_pydict().values(), strict=True):
        assert [one.index(word) for word in one] == [other.index(word) for word in other]
    assert list(TENNIS.to_pylist()[0].values()) == ["D1", "Sunny", "Hot", "High", "Weak", "No"]


def test_id3_grows_on_from_humidity(lab):
    """Under Normal, Outlook and Wind both leave 3/7 * 0.918 bits, and the earlier column wins."""
    model = lab.fit("id3", TENNIS.drop_columns("Day"), "PlayTennis", first_split="humidity")
    assert str(model).count("Outlook = ") == 6 and model.options["first_split"] == "Humidity"
    rules = {tuple(re.findall(r"= (\w+)", rule)) for rule in model.rules()}
    assert rules == {
        ("High", "Sunny", "No"),
        ("High", "Overcast", "Yes"),
        ("High", "Rain", "Weak", "Yes"),
        ("High", "Rain", "Strong", "No"),
        ("Normal", "Sunny", "Yes"),
        ("Normal", "Overcast", "Yes"),
        ("Normal", "Rain", "Weak", "Yes"),
        ("Normal", "Rain", "Strong", "No"),
    }
    scores = next(step.result for step in model.steps if step.title.startswith("Depth 0")).to_pylist()
    gains = {"Outlook": 0.2467, "Humidity": 0.1518, "Wind": 0.0481, "Temperature": 0.0292}
    assert {row["attribute"]: round(row["gain"], 4) for row in scores} == gains


@pytest.mark.parametrize("algorithm", TREES)
def test_the_script_runs_and_is_guarded(algorithm):
    connection = duckdb.connect()
    connection.execute("CREATE TABLE t AS FROM TENNIS")
    model = sqlmine.connect(connection).train("m", "t", target="PlayTennis", algorithm=algorithm, first_split="Wind")
    assert root(model) == {"Wind"}
    connection.execute(model.training_sql())
    connection.execute("UPDATE t SET Wind = 'Weak'")
    with pytest.raises(duckdb.Error, match="Train again"):
        connection.execute(model.training_sql())


@pytest.mark.parametrize("algorithm", TREES)
@pytest.mark.parametrize("column", ["word", "size"])
def test_a_split_that_gains_nothing_stays(lab, algorithm, column, monkeypatch):
    if column == "size":
        monkeypatch.setattr(encoding, "EXACT_ROWS", 100)
    model = lab.fit(algorithm, useless(), first_split=column)
    assert all(column in rule.partition(" AND ")[0] for rule in model.rules())
    assert lab.predict(model, useless(12)) == [0, 1] * 6


def test_every_fold_starts_with_the_column(duck):
    """Without D1 to D14 in turn, a stump on Wind says Yes for Weak (6 of 8 right), and is wrong on all 6 of Strong."""
    entries = [("id3", {"first_split": ["wind"]})]
    ranking = duck.db.compare(TENNIS, target="PlayTennis", algorithms=entries, max_depth=1, method="loo")
    assert ranking["accuracy"].to_pylist() == [pytest.approx(6 / 14)]


def test_a_column_of_several_features(duck):
    days = [date(2024, 1, 1) + timedelta(3 * at) for at in range(60)]
    rows = useless(60) | {"seen": days, "note": ["red hat", "old hat", "red car"] * 20}
    for name, tested in {"Seen": "(seen)", "weekday(seen)": "weekday(seen)", "note": "(note)"}.items():
        model = duck.fit("id3", rows, text=["note"], first_split=name, max_depth=1)
        assert all(tested in rule for rule in model.rules())


def test_a_group_that_it_cannot_split_gets_the_model_of_all_rows(duck):
    rows = useless() | {"region": ["north"] * 120 + ["south"] * 120}
    rows["word"][120:] = "p"
    model = duck.fit("cart", rows, by="region", first_split="word", prune=False)
    assert model.parameters["values"] == ["north"] and "1 group" in " ".join(model.notices)
    assert str(model).count("word in") == 2


@pytest.mark.manual
def test_the_statement_the_command_and_the_estimator(duck):
    from sqlmine.sklearn import SqlmineClassifier

    options = "target='PlayTennis', algorithm='id3', first_split='Wind'"
    duck.db.sql(f"CREATE MODEL m OPTIONS ({options}) AS SELECT * FROM {duck.table(TENNIS)}")
    assert root(duck.db.model("m")) == {"Wind"}
    words = "--target PlayTennis --algorithm id3 --first-split Wind --set max_depth=1 --method loo --json".split()
    printed = run(EXAMPLES, "validate", "tennis.csv", *words, "--db", ":memory:").stdout
    assert '"accuracy": 0.428' in printed
    x = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    assert SqlmineClassifier("id3", first_split="x1", max_depth=1).fit(x, x[:, 0]).score(x, x[:, 0]) == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"first_split": "Wnd"}, 'no column "Wnd". Did you mean "Wind"'),
        ({"first_split": 3}, "must be a column's name"),
        ({"first_split": "Day"}, "it is an identifier"),
        ({"first_split": "PlayTennis"}, "is the target"),
        ({"exclude": ["Wind"]}, "it is excluded"),
        ({"by": "Wind"}, "also named in by"),
        ({"max_depth": 0}, "max_depth=0 allows none"),
        ({"min_samples_leaf": 7}, "cannot split the 14 training rows with min_samples_leaf=7"),
        ({"algorithm": "knn"}, "for the single trees"),
    ],
)
def test_refusals(duck, options, message):
    with pytest.raises(SqlmineError, match=message):
        duck.db.train("m", TENNIS, target="PlayTennis", **{"algorithm": "id3", "first_split": "Wind"} | options)
