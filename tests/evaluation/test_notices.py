"""Columns that give the label away in training, and columns that have gone missing since."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from sqlmine.evaluation.missing import missing_notices
from sqlmine.sources.opening import open_source


@pytest.mark.parametrize("every", [2, 5, 25])
def test_a_column_filled_for_one_class_only_is_a_leak_whatever_its_kind(lab, every):
    def filled(value, otherwise=None):
        return [otherwise if i % every else value(i) for i in range(500)]

    leaks = {
        "coupon": filled(lambda i: f"c{i}"),
        "courier": filled(lambda i: f"c{i % 97}", "none"),
        "shipped": filled(lambda i: date(2020, 1, 1) + timedelta(i)),
        "gift": filled(lambda i: i % 3 == 0),
        "paid": filled(float),
    }
    random = np.random.default_rng(0)
    innocent = {
        "name": [f"n{i}" for i in range(500)],
        "town": [f"t{i}" for i in random.integers(200, size=500)],
        "remark": [f"r{i}" if draw < 0.3 else None for i, draw in enumerate(random.random(500))],
    }
    model = lab.fit("naive_bayes", leaks | innocent | {"y": filled(lambda _: "buyer", "visitor")})
    assert [notice.split('"')[1] for notice in model.notices if "leak" in notice] == list(leaks)


def customers(rows, seed):
    random = np.random.default_rng(seed)
    plan = random.choice(["basic", "pro"], rows)
    return {
        "plan": plan.tolist(),
        "spend": pa.array(random.random(rows), mask=random.random(rows) < 0.3),
        "since": [date(2020, 1, 1) + timedelta(int(days)) for days in random.integers(900, size=rows)],
        "street": [f"s{i}" for i in random.zipf(1.2, rows)],
        "y": ((plan == "pro") ^ (random.random(rows) < 0.2)).tolist(),
    }


def changed(rows):
    empty = {"spend": pa.nulls(len(rows["y"]), pa.float64()), "since": pa.nulls(len(rows["y"]), pa.date32())}
    return rows | empty | {"plan": [plan.upper() for plan in rows["plan"]]}


def test_every_route_names_the_columns_that_changed(lab, caplog, tmp_path):
    model, table = lab.fit("naive_bayes", customers(400, 0)), lab.table(changed(customers(50, 1)))
    routes = [
        lambda: model.predict(table),
        lambda: model.predict(f"SELECT * FROM {table}"),
        lambda: model.predict(table, into="scored"),
        lambda: model.predict_to_file(table, tmp_path / "scored.csv"),
        lambda: model.evaluate(table),
    ]
    for route in routes:
        caplog.clear()
        result = route()
        plan, spend, since = notices = [record.message for record in caplog.records if record.name == "sqlmine"]
        assert plan.startswith('"plan"') and "'BASIC', in 100%" in plan and "'basic', 'pro'" in plan
        assert spend.startswith('"spend" is missing in 100%')
        assert since == '"since" is missing in 100% of these rows, against 0% in training.'
    assert result.notices == notices


@pytest.mark.parametrize("training_rows", [30, 1000])
def test_fresh_rows_of_the_same_kind_get_no_notice(duck, caplog, training_rows):
    model = duck.fit("naive_bayes", customers(training_rows, 0))
    caplog.clear()
    for seed, rows in enumerate([1, 2, 5, 20, 100] * 3 + [5000], 1):
        model.predict(pa.table(customers(rows, seed)))
    model.predict(pa.table(customers(1, 0)).slice(0, 0))
    assert caplog.messages == []


def test_the_share_counts_rows_and_not_weights(duck):
    rows = {"a": ["p", None, "q", "q"], "b": [1.0, None, float("nan"), 2.0], "w": [1, 9, 1, 1], "y": list("AABB")}
    schema = duck.fit("naive_bayes", rows, sample_weight="w")._record.fitted.schema
    assert [feature.missing_share for feature in schema.features] == [0.25, 0.5]


def test_a_model_that_recorded_no_shares_is_checked_too(duck):
    schema = duck.fit("naive_bayes", customers(400, 0))._record.fitted.schema
    schema = replace(schema, features=tuple(replace(feature, missing_share=None) for feature in schema.features))

    def named(rows):
        with open_source(duck.db._engine, pa.table(rows)) as source:
            return [notice.split('"')[1] for notice in missing_notices(duck.db._engine, source, schema, 400)]

    assert named(customers(400, 1)) == []
    assert named(changed(customers(400, 1))) == ["plan", "spend", "since"]
