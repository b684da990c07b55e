"""The scores that stand in for words, sets and vectors."""

import math

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from sqlmine import SqlmineError
from tests.support.labs import DuckDBLab
from tests.support.nested import nested
from tests.teaching.test_scripts import run

NAMED = {"text": ["note"], "include": ["tags", "point"]}


def noise(rows, copies):
    """Values that a model could learn by heart, and labels that have nothing to do with them."""
    random = np.random.default_rng(0)
    drawn = [[f"w{term}" for term in random.integers(1500, size=25)] for _ in range(rows)]
    columns = {"note": list(map(" ".join, drawn)), "tags": drawn, "point": random.normal(size=(rows, 100)).tolist()}
    return pa.concat_tables([pa.table(columns | {"y": random.choice(["a", "b"], rows).tolist()})] * copies)


@pytest.mark.parametrize("copies", [1, 3])
def test_random_labels_give_no_signal(duck, copies):
    """Scores that had seen a row's label, or that of its copy, would let one cut get nearly every row right."""
    options = {"max_depth": 1, "prune": False}
    rules = duck.db.train("m", duck.table(noise(400, copies)), target="y", algorithm="cart", **NAMED, **options).rules()
    assert len(rules) == 2 and sum(rule.support * rule.confidence for rule in rules) < 0.6


def test_validation_makes_each_folds_scores_without_its_tested_rows(duck):
    report = duck.db.validate(duck.table(noise(300, 1)), target="y", algorithm="id3", folds=2, max_depth=2, **NAMED)
    assert 0.4 < report.roc_auc < 0.6 and duck.work_tables() == []


def test_a_texts_score_is_the_mean_evidence_of_its_distinct_words(duck):
    rows = {"note": ["win cash"] * 30 + ["see cash"] * 10 + ["see mum"] * 20, "y": ["spam"] * 30 + ["ham"] * 30}
    model = duck.db.train("m", duck.table(rows), target="y", algorithm="id3", text=["note"])
    # Each class has half of the words, so a word's evidence is ln((2 * spam + 1) / (2 * ham + 1)).
    score = (math.log(61 / 1) + math.log(61 / 21)) / (3 + 1)
    [[reason]] = duck.explain(model, {"note": ["Win, win CASH now"]})
    shown, words = reason["value"].split(" ", 1)
    assert (reason["feature"], words) == ("spam_score(note)", "(win, cash)")
    assert float(shown) == pytest.approx(score, abs=1e-4)
    assert duck.predict(model, {"note": ["win", "mum"]}) == ["spam", "ham"]


def test_a_vectors_score_allows_for_correlation(duck):
    """The classes differ by far less than each coordinate varies, and the best possible accuracy is 97.7 %."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=1200)
    points = 4 * random.normal(size=(1200, 1)) + random.normal(size=(1200, 2)) / 2**0.5 + np.outer(labels, [4, 0])
    rows = pa.table({"point": (points + 1e6).tolist(), "y": labels})
    model = duck.db.train("m", duck.table(rows[:800]), target="y", algorithm="cart", include=["point"], max_depth=1)
    assert np.mean(duck.predict(model, rows[800:]) == labels[800:]) > 0.95


@pytest.mark.parametrize("in_struct", [False, True])
def test_a_rule_on_a_tag_has_sql(duck, in_struct):
    tags = [["it's urgent", f"t{at % 7}"] if at % 3 == 0 else [f"t{at % 7}", f"u{at % 5}"] for at in range(90)]
    tags = [{"labels": own} for own in tags] if in_struct else tags
    table = duck.table({"tags": tags, "y": [at % 3 == 0 for at in range(90)]})
    rules = duck.db.train("m", table, target="y", algorithm="id3", include=["tags"]).rules()
    assert {rule.label: duck.column(f"SELECT COUNT(*) FROM {table} WHERE {rule.sql}") for rule in rules} == {
        True: [30],
        False: [60],
    }


def test_the_sql_of_a_rule_on_a_score_is_refused(duck):
    model = duck.db.train("m", duck.table(nested()), target="y", algorithm="id3", features=["point"])
    with pytest.raises(SqlmineError, match="tests a score"):
        _ = model.rules()[0].sql


@pytest.mark.parametrize("column", ["note", "tags", "point"])
def test_after_an_edit_the_script_gives_what_training_again_gives_or_stops(column):
    def trained(lab, edit=None):
        lab.table(nested(80).select([column, "y"]), "t")
        if edit:
            lab.connection.execute(edit)
        named = {"features": [column], "text": [column] * (column == "note")}
        return lab.db.train("m", "t", target="y", algorithm="id3", max_depth=1, **named).training_sql()

    with DuckDBLab() as lab:
        script = trained(lab)
        assert run(script, lab.connection) == run(script, lab.connection) != []
    with DuckDBLab() as lab:
        fresh = trained(lab, f"UPDATE t SET {column} = (SELECT MAX({column}) FROM t) WHERE rowid = 3")
        try:
            results = run(script, lab.connection)
        except duckdb.InvalidInputException as error:
            assert "train again" in str(error).lower()
        else:
            assert results == run(fresh, lab.connection)
