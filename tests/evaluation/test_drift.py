import json

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import sqlmine
from tests.api.test_cli import PENGUINS
from tests.duck.test_stored_functions import make_file
from tests.shared.test_drift import by_feature, customers, flagged
from tests.support.commands import run


def test_fresh_samples_are_quiet_however_small(duck):
    duck.db.train("m", duck.table(customers(300)), target="y", max_depth=3)
    sizes, alarms = [5, 20, 60, 400] * 5, 0
    for seed, rows in enumerate(sizes, 1):
        alarms += bool(flagged(duck.db.sql(f"FROM sqlmine_drift('m', {duck.table(customers(rows, seed))})")))
    assert alarms <= len(sizes) // 20


def test_the_profile_tells_of_no_single_row(duck):
    rows = {"pay": [1000.25 + 37 * at for at in range(24)] + [987654.0], "town": ["Leeds"] * 22 + ["Rye"] * 3}
    profile = duck.fit("naive_bayes", rows | {"y": list("ab" * 12 + "a")})._record.profile
    [cut] = profile["columns"]["pay"]["cuts"]
    assert 10 <= sum(pay < cut for pay in rows["pay"]) <= 15 and cut not in rows["pay"]
    assert "Rye" not in json.dumps(profile)


def test_a_large_table_is_sampled_fairly_although_half_its_rows_are_one(duck):
    rows = "SELECT IF(i % 2 = 0, 0, hash(i) % 100000) AS x, i % 6 = 1 AS y FROM range(210000) t(i)"
    duck.connection.execute(f"CREATE TABLE t AS {rows}")
    model = duck.db.train("m", "t", target="y", algorithm="naive_bayes")
    found = by_feature(model.drift("t"))["x"]
    assert found["psi"] < 0.01 and found == by_feature(duck.db.sql("FROM sqlmine_drift('m', t)"))["x"]


def test_pooled_categories_weights_and_odd_settings(duck):
    duck.connection.execute("SET default_collation = nocase; SET integer_division = true; SET default_order = 'DESC'")

    def rows(seed):
        shop = np.minimum(np.random.default_rng(seed).zipf(1.3, 800), 5000)
        return customers(800, seed) | {"prediction": [f"s{at}" for at in shop], "w": np.arange(800) % 3 + 1}

    options = {"sample_weight": "w", "class_weight": "balanced", "min_frequency": 5, "max_depth": 2}
    model = duck.db.train("m", duck.table(rows(0)), target="y", **options)
    fresh = rows(1)
    assert flagged(model.drift(duck.table(fresh))) == []
    table = duck.table(fresh | {"prediction": np.char.upper(fresh["prediction"])})
    for report in (model.drift(table), duck.db.sql(f"FROM sqlmine_drift('m', {table})")):
        assert flagged(report) == ["prediction"] and report["feature"].to_pylist()[-1] == "(prediction)"


def test_renaming_many_thin_categories_is_drift(duck):
    rows = "SELECT '{}' || IF(i % 2 = 0, i // 2 % 500, i // 8 + 500) AS shop, i % 4 = 0 AS y FROM range({}, {}) t(i)"
    model = duck.db.train("m", rows.format("s", 0, 40_000), target="y", algorithm="naive_bayes", min_frequency=20)
    assert flagged(model.drift(rows.format("s", 40_000, 42_000))) == []
    assert "shop" in flagged(model.drift(rows.format("S", 40_000, 42_000)))


@pytest.mark.parametrize("old", [False, True])
def test_a_plain_client_checks_a_read_only_file_and_an_imported_one(tmp_path, old):
    path = str(tmp_path / "models.duckdb")
    make_file(path, old)
    with sqlmine.connect(path) as db:
        db.sql(f"CREATE TABLE bins AS FROM read_csv('{PENGUINS}', nullstr = 'NA')")
        db.sql("CREATE TABLE later AS SELECT * REPLACE (lower(sex) || '.' AS sex) FROM bins")
        db.train("m", "bins", target="species", max_depth=1)
    with duckdb.connect(path, read_only=True) as client, duckdb.connect() as imported:
        client.execute(f"EXPORT DATABASE '{tmp_path / 'out'}'")
        imported.execute(f"IMPORT DATABASE '{tmp_path / 'out'}'")
        # DuckDB 2 exports the lambdas in a 1.x file in a syntax that it then refuses.
        for connection in (client,) if old else (client, imported):
            query = "SELECT feature FROM sqlmine_drift({}) WHERE drifted"
            assert connection.execute(query.format("'m', bins")).fetchall() == []
            assert connection.execute(query.format("'m@1', later")).fetchall() == [("sex",)]
            with pytest.raises(duckdb.Error, match="no model named n"):
                connection.execute(query.format("'n', later"))


def test_a_model_of_format_1_must_be_trained_again(duck, request):
    model = duck.db.load(next((request.config.rootpath / "tests/stored/format_1").rglob("cart.json")), name="m")
    table = duck.table(dict.fromkeys(model.features, pa.nulls(1, "int32")))
    for check in (lambda: model.drift(table), lambda: duck.db.sql(f"FROM sqlmine_drift('m', {table})")):
        with pytest.raises(sqlmine.SqlmineError, match="Train it again"):
            check()


def test_the_exit_status_tells_whether_anything_drifted(tmp_path):
    with sqlmine.connect(str(tmp_path / "sqlmine.duckdb")) as db:
        db.train("m", PENGUINS, target="species", max_depth=1)
    assert run(tmp_path, "drift", "m", PENGUINS).returncode == 0
    done = run(tmp_path, "drift", "m", f"SELECT * REPLACE (2030 AS year) FROM read_csv('{PENGUINS}', nullstr = 'NA')")
    assert (done.returncode, done.stderr) == (3, 'Drifted: "year".\n')
