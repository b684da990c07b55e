"""The rules that every algorithm keeps."""

import datetime
import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sqlmine import SqlmineError
from sqlmine.algorithms import REGISTRY
from tests.support.data import mixed
from tests.support.labs import flat, quick


def test_learns_a_mixed_table_and_leaves_nothing_behind(lab, algorithm):
    table = lab.table(mixed(400))
    before = lab.db.sql(f"SELECT * FROM {table} ORDER BY z, x, colour")
    model = lab.db.train("m", table, target="y", **quick(algorithm))
    unseen = mixed(200, seed=1)
    right = np.array(lab.predict(model, unseen)) == unseen["y"].to_numpy()
    assert right.mean() > 0.72  # guessing gives one half
    assert lab.db.sql(f"SELECT * FROM {table} ORDER BY z, x, colour") == before
    assert lab.work_tables() == []
    assert all(step.title and "SELECT" in step.sql for step in model.steps)
    assert str(model).startswith("m@1: ")
    assert str(lab.db.model("m")) == str(model)


def test_columns_match_by_name_ignoring_case_and_extras(lab, algorithm):
    rows = mixed(80)
    model = lab.fit(algorithm, rows)
    shuffled = {name.upper(): rows[name] for name in ("size", "z", "colour", "x")} | {"extra": range(80)}
    assert lab.score(model, shuffled) == lab.score(model, rows)
    lacking = lab.table(rows.drop_columns("colour"))
    with pytest.raises(SqlmineError, match="colour"):
        model.predict(lacking)
    with pytest.raises(SqlmineError, match="colour"):
        lab.db.sql(f"SELECT sqlmine_predict('m', t) FROM {lacking} t")


def test_nan_infinities_and_unseen_categories_count_as_missing(lab, algorithm):
    model = lab.fit(algorithm, mixed(120))
    rows = {
        "x": [None, math.nan, math.inf, -math.inf],
        "z": [40.0] * 4,
        "colour": [None, "purple", "", "RED"],
        "size": ["S"] * 4,
    }
    first, *others = lab.proba(model, rows)
    assert others == [pytest.approx(first)] * 3


def test_nan_in_training_is_missing(lab, algorithm):
    rows = mixed(100)
    fills = np.resize([math.nan, math.inf, -math.inf], 100)
    filled = rows.set_column(0, "x", pc.coalesce(rows["x"], pa.array(fills)))
    expected = lab.proba(lab.fit(algorithm, rows), rows)
    assert flat(lab.proba(lab.fit(algorithm, filled), rows)) == pytest.approx(flat(expected), abs=1e-6)


def test_row_order_does_not_matter(lab, algorithm):
    rows = pa.concat_tables([mixed(100), mixed(100).slice(0, 20)])
    shuffled = rows.take(np.random.default_rng(3).permutation(120))
    one, other = (lab.db.train("m", lab.table(table), target="y", **quick(algorithm)) for table in (rows, shuffled))
    assert flat(lab.proba(one, rows)) == pytest.approx(flat(lab.proba(other, rows)), abs=1e-5)


# The forest and the network draw at random, so symmetric rows give them no exact tie.
@pytest.mark.parametrize("algorithm", [name for name in REGISTRY if name not in ("random_forest", "neural_net")])
def test_a_tie_goes_to_the_smallest_label(lab, algorithm):
    model = lab.fit(algorithm, {"x": ["p", "p", "q", "q"], "y": [10, 2, 10, 2]})
    labels, shares = lab.score(model, {"x": ["p", "q"]})
    assert labels == [2, 2] and flat(shares) == pytest.approx([0.5] * 4, abs=1e-9)


@pytest.mark.parametrize("decision", [{}, {"positive": "A", "threshold": 0.5}])
def test_a_tied_fuzzy_rule_prints_the_commoner_class_which_the_model_predicts(lab, decision):
    model = lab.fit("fuzzy", {"x": list("ppqqqqqrrr"), "y": list("ABBBBBBAAA")}, **decision)
    assert [rule.label for rule in model.rules() if rule.conditions == ["x is p"]] == ["B"]
    assert lab.predict(model, {"x": ["p"]}) == ["B"]


def test_dates_become_calendar_parts(lab, algorithm):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(3 * at) for at in range(120)]
    rows = {"day": days, "y": ["late" if day.month > 6 else "early" for day in days]}
    model = lab.fit(algorithm, rows)
    assert lab.predict(model, {"day": [datetime.date(2024, 2, 14), datetime.date(2024, 11, 13)]}) == ["early", "late"]


def test_text_where_a_number_was_converts_or_names_the_column(lab, algorithm):
    model = lab.fit(algorithm, {"amount": [1.0, 2.0, 8.0, 9.0] * 10, "y": list("AABB") * 10})
    assert lab.score(model, {"amount": ["1.0", "9", None]}) == lab.score(model, {"amount": [1.0, 9.0, None]})
    bad = lab.table({"amount": ["1", "many"]})
    for call in (lambda: model.predict(bad), lambda: lab.db.sql(f"SELECT sqlmine_predict('m', t) FROM {bad} t")):
        with pytest.raises(SqlmineError, match=r"amount.*many"):
            call()


def test_an_unknown_option_is_an_error(lab, algorithm):
    with pytest.raises(SqlmineError, match='no option "colour"'):
        lab.fit(algorithm, mixed(20), colour=3)


def test_an_empty_source_gives_no_predictions(lab, algorithm):
    model = lab.fit(algorithm, mixed(40))
    assert lab.predict(model, mixed(40).slice(0, 0)) == []
