import json
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from sqlmine import SqlmineError
from tests.support.labs import quick


def customers(rows, seed=0):
    random = np.random.default_rng(seed)
    age, plan = random.normal(40, 10, rows), random.choice(["basic", "Basic", "it's"], rows, p=[0.5, 0.3, 0.2])
    spend = pa.array(random.lognormal(size=rows), mask=random.random(rows) < 0.1)
    leaves = age + 10 * (plan == "basic") + random.normal(0, 10, rows) > 52
    columns = {"age": age, "plan": plan, "spend": spend, "calls": random.poisson(1, rows)}
    return columns | {"y": np.where(leaves, "yes", "no")}


def by_feature(report):
    return {row["feature"]: row for row in report.to_pylist()}


def flagged(report):
    return [row["feature"] for row in report.to_pylist() if row["drifted"]]


def psi(before, now):
    expected, actual = (np.maximum(np.array(counts) / sum(counts), 1e-4) for counts in (before, now))
    return np.sum((actual - expected) * np.log(actual / expected))


def test_psi_matches_numpy_and_names_what_changed(lab):
    old, new = customers(600), customers(300, seed=1)
    model = lab.db.train("m", lab.table(old), target="y", algorithm="naive_bayes")
    assert flagged(model.drift(lab.table(new))) == []

    new |= {"age": new["age"] + 8, "plan": np.char.replace(new["plan"], "Basic", "BASIC")}
    new["spend"] = pa.nulls(300, pa.float64())
    del new["y"]
    report = model.drift(table := lab.table(new))
    assert report.column_names == ["feature", "psi", "missing_before", "missing_now", "unseen", "drifted"]
    assert flagged(report)[:3] == ["age", "plan", "spend"] and "calls" not in flagged(report)
    found, cuts = by_feature(report), model._record.profile["columns"]["age"]["cuts"]
    ages = [np.bincount(np.searchsorted(cuts, rows["age"]), minlength=10) for rows in (old, new)]
    assert ages[0].tolist() == [60] * 10 and found["age"]["psi"] == pytest.approx(psi(*ages), abs=1e-8)
    plans = [[sum(rows["plan"] == plan) for plan in ("basic", "Basic", "BASIC", "it's")] for rows in (old, new)]
    assert found["plan"]["psi"] == pytest.approx(psi(*plans), abs=1e-8)
    assert found["plan"]["unseen"] == pytest.approx(np.mean(new["plan"] == "BASIC"))
    assert found["spend"]["missing_before"] == pytest.approx(old["spend"].null_count / 600)
    assert found["spend"]["missing_now"] == 1
    totals = [np.sum([list(row.values()) for row in lab.proba(model, rows)], axis=0) for rows in (old, new)]
    assert found["prediction"]["psi"] == pytest.approx(psi(*totals), abs=1e-8)

    called = by_feature(lab.db.sql(f"SELECT * FROM sqlmine_drift('m', {table})"))
    assert list(called) == list(found) and all(called[name] == pytest.approx(found[name]) for name in found)


@pytest.mark.parametrize("algorithm", ["random_forest", "knn"])
def test_a_model_that_knows_its_rows_by_heart_sees_no_drift_in_fresh_ones(lab, algorithm):
    options = quick(algorithm) | ({"k": 1} if algorithm == "knn" else {})
    model = lab.db.train("m", lab.table(customers(1_100)), target="y", **options)
    fresh = lab.table(customers(500, seed=1))
    assert flagged(model.drift(fresh)) == flagged(lab.db.sql(f"SELECT * FROM sqlmine_drift('m', {fresh})")) == []


def test_dates_may_move_on_and_composites_are_watched(lab):
    def rows(start, words, tags, offset):
        columns = {
            "day": [start + timedelta(at % 90) for at in range(120)],
            "note": [("good " if at % 2 else "bad ") * (words + at % 3) for at in range(120)],
            "tags": [["a", "b", "c", "d"][: tags + at % 2] for at in range(120)],
            "vector": [[offset + at % 7, at % 2 + 0.5] for at in range(120)],
            "account": [json.dumps({"seats": offset + at % 5}) for at in range(120)],
        }
        columns = {name: [None] * 30 + values[30:] for name, values in columns.items()}
        return lab.table(columns | {"y": [at % 2 for at in range(120)]})

    options = {"target": "y", "algorithm": "naive_bayes", "text": ["note"], "include": ["account", "tags", "vector"]}
    model = lab.db.train("m", rows(date(2024, 1, 1), 1, 1, 0.5), **options)
    assert flagged(model.drift(rows(date(2025, 7, 1), 1, 1, 0.5))) == []
    changed = rows(date(2024, 1, 1), 5, 3, 9.5)
    for report in (model.drift(changed), lab.db.sql(f"SELECT * FROM sqlmine_drift('m', {changed})")):
        assert set(flagged(report)) - {"prediction"} == {"note", "tags", "vector", "account.seats"}


def test_a_column_that_was_empty_drifts_when_it_fills(lab):
    rows = {"x": list(range(40)), "y": ["a", "b"] * 20}
    model = lab.fit("naive_bayes", rows | {"c": pa.nulls(40, pa.string()), "n": pa.nulls(40, pa.float64())})
    assert flagged(model.drift(lab.last_table)) == []
    assert flagged(model.drift(lab.table(rows | {"c": ["new"] * 40, "n": [1.5] * 40}))) == ["c", "n"]


def test_no_rows_are_refused(lab):
    model = lab.db.train("m", table := lab.table(customers(40)), target="y", algorithm="naive_bayes")
    with pytest.raises(SqlmineError, match="has no rows"):
        model.drift(f"SELECT * FROM {table} WHERE 1 = 0")
