"""A model learns further rows without the earlier ones."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sqlmine import SqlmineError


def rows(count, seed, *, later=False):
    """Later rows have a category that sorts first, and missing values."""
    random = np.random.default_rng(seed)
    x, colour = random.normal(size=count), random.choice(["amber", "blue", "red"][not later :], count)
    y = x + 2 * (colour == "red") + 3 * (colour == "amber") + random.normal(size=count) > 1.5
    gone = random.random((2, count)) < 0.1 * later
    return pa.table(
        {
            "x": pa.array(x, mask=gone[0]),
            "colour": pa.array(colour, mask=gone[1]),
            "claims": (random.random(count) < 0.02 + 0.2 * y).astype(int),
            "w": random.random(count) / (1 + later),
            "y": np.where(y, "yes", "no"),
        }
    )


def chances(model, table):
    found = model.predict(table).sort_by("w")
    return np.where(pc.equal(found["prediction"], "yes"), found["probability"], 1 - np.array(found["probability"]))


def train(db, name, table, algorithm, **options):
    return db.train(name, table, target="y", features=["x", "colour", "claims"], algorithm=algorithm, **options)


@pytest.fixture
def db(lab):
    return lab.db


FIRST, LATER, PROBE = rows(80, 1), rows(60, 2, later=True), rows(50, 3, later=True)
ODD = pa.table({"x": pa.array([None], pa.float64()), "colour": ["pink"], "claims": [0], "w": [0.5], "y": ["no"]})


@pytest.mark.parametrize("options", [{"threshold": 0.3}, {"class_weight": "balanced", "sample_weight": "w"}])
def test_bayes_equals_one_trained_on_all_the_rows(db, options):
    updated = train(db, "parts", FIRST, "naive_bayes", **options).update(LATER).update(ODD)
    whole = train(db, "whole", pa.concat_tables([FIRST, LATER, ODD]), "naive_bayes", **options)
    assert chances(updated, PROBE) == pytest.approx(chances(whole, PROBE), abs=1e-9)
    assert (updated.version, updated.rows) == (3, 141)
    assert str(updated).splitlines()[1:3] == str(whole).splitlines()[1:3]
    assert updated.predict(PROBE).sort_by("w")["prediction"] == whole.predict(PROBE).sort_by("w")["prediction"]


def test_bayes_counts_known_and_new_words(db):
    first = pa.table({"t": ["buy now", "hello you"] * 3, "y": ["yes", "no"] * 3})
    later = pa.table({"t": ["buy prize", "prize prize", "hello prize"], "y": ["yes", "yes", "no"]})
    options = {"target": "y", "text": ["t"], "algorithm": "naive_bayes"}
    whole = db.train("whole", pa.concat_tables([first, later]), **options)
    assert db.train("parts", first, **options).update(later).parameters["composites"] == whole.parameters["composites"]


def test_unscaled_knn_equals_one_trained_on_all_the_rows(db):
    later = pa.concat_tables([rows(150, 2, later=True).filter(pc.field("x").is_valid()), FIRST[:5]])
    options, probe = {"k": 3, "scale": False, "class_weight": "balanced"}, PROBE.filter(pc.field("x").is_valid())
    updated = train(db, "parts", FIRST, "knn", **options).update(later)
    whole = train(db, "whole", pa.concat_tables([FIRST, later]), "knn", **options)
    assert chances(updated, probe) == pytest.approx(chances(whole, probe), abs=1e-9)
    assert updated.parameters["points"] == whole.parameters["points"]


@pytest.mark.parametrize("count", [80, 10_001], ids=["ordinary", "symmetric"])
def test_boosting_keeps_its_trees_and_learns_a_new_category(db, count):
    first = train(db, "m", rows(count, 1), "boosting", trees=3, max_depth=2)
    before, amber = chances(first, PROBE), PROBE.filter(pc.field("colour") == "amber")
    assert chances(first.update(LATER, trees=1, learning_rate=1e-9), PROBE) == pytest.approx(before, abs=1e-8)
    assert chances(first.update(ODD), PROBE) == pytest.approx(before, abs=0.01)
    updated = first.update(rows(count, 2, later=True), learning_rate=0.5)
    assert updated.parameters["trees"] == first.parameters["trees"] + 3
    assert chances(updated, amber).mean() > chances(first, amber).mean() + 0.05


def test_refusals_store_nothing(db):
    with pytest.raises(SqlmineError, match=r"not cart\. Train again"):
        train(db, "tree", FIRST, "cart", max_depth=1).update(LATER)
    with pytest.raises(SqlmineError, match="each group cannot be updated"):
        db.train("by", FIRST, target="y", by="colour", algorithm="naive_bayes").update(LATER)
    model = train(db, "m", FIRST, "naive_bayes")
    with pytest.raises(SqlmineError, match="never saw: 'maybe'"):
        model.update(ODD.set_column(4, "y", [["maybe"]]))
    with pytest.raises(SqlmineError, match="no rows"):
        model.update(FIRST[:0])
    with pytest.raises(SqlmineError, match='no option "smoothing"'):
        model.update(LATER, smoothing=2)
    assert db.model("m").version == 1
    with pytest.raises(SqlmineError, match="Pass them as source"):
        model.update(LATER).validate()
    with pytest.raises(SqlmineError, match="was updated"):
        db.model("m").replay_steps(LATER)


def test_bayes_names_a_variance_that_it_cannot_make_exact(db):
    """Class a is constant, so the gaps between the values decide its variance. Those are not stored."""
    first = pa.table({"x": [5.0] * 4 + [0.0, 2.0, 8.0, 9.0, 20.0], "y": ["a"] * 4 + ["b"] * 5})
    model = db.train("m", first, target="y", algorithm="naive_bayes")
    assert 'The limits on the variances of "x"' in model.update(pa.table({"x": [1.0], "y": ["b"]})).notices[1]


def test_bayes_that_began_small_is_calibrated_by_a_large_update(db):
    """Eight copies of a column count its evidence eight times, so the right factor is an eighth."""
    random = np.random.default_rng(0)
    y = np.r_[np.arange(100) % 2, random.random(1_500) < 0.3] > 0
    x = random.normal(size=len(y)) + y
    table = pa.table({f"x{copy}": x for copy in range(8)} | {"y": y})
    updated = db.train("m", table[:100], target="y", algorithm="naive_bayes").update(table[100:])
    assert updated.parameters["calibration"]["factor"] == pytest.approx(1 / 8, rel=0.15)
    assert updated.update(table[:10]).parameters["calibration"] == updated.parameters["calibration"]


def test_bayes_that_began_small_finds_a_long_tail(db):
    x, y = np.random.default_rng(0).random(300), np.arange(300) % 2
    table = pa.table({"x": x + 100 * (np.arange(300) % 20 == 1), "y": y})
    options = {"target": "y", "algorithm": "naive_bayes", "calibrate": False}
    updated = db.train("m", table[:100], **options).update(table[100:])
    pooled = np.mean([table["x"].to_numpy()[y == label].var() for label in (0, 1)])
    assert updated.parameters["features"][0]["variances"] == pytest.approx([pooled] * 2, rel=0.02)


def test_a_column_of_nan_is_missing_where_training_had_text(db):
    model = train(db, "m", FIRST, "naive_bayes")
    as_nan, as_null = (ODD.set_column(1, "colour", [gone]) for gone in ([np.nan], pa.array([None], pa.string())))
    assert chances(model, as_nan) == pytest.approx(chances(model, as_null))
    call = "SELECT sqlmine_proba('m', t)['yes'] FROM (SELECT 0 AS x, 0 AS claims, CAST({} AS {}) AS colour) t"
    double = "FLOAT8" if db._engine.dialect.name == "postgres" else "DOUBLE"
    assert db.sql(call.format("'NaN'", double))[0] == db.sql(call.format("NULL", double))[0]
    assert model.update(as_nan).rows == 81
    with pytest.raises(SqlmineError, match='"colour" held text'):
        model.predict(ODD.set_column(1, "colour", [[1.5]]))
