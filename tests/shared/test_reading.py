"""A value finds its category, or an error, in the same way by every route."""

import sqlite3
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from sqlmine import SqlmineError

LOCAL = [datetime(2024, 1, 1, 3), datetime(2024, 1, 1, 15, 0, 0, 250_000)]
ZONED = [moment.replace(tzinfo=UTC) for moment in LOCAL]


def fit_levels(lab, levels, algorithm="id3"):
    """Each level has its place as its label, but for the first and commonest. An unseen value gets that one's."""
    levels = pa.array(levels)
    places = [0, 0, *range(len(levels))]
    return lab.fit(algorithm, {"x": levels.take(places), "y": places}, categorical=["x"])


@pytest.mark.parametrize(
    ("levels", "given", "expected"),
    [
        (["0", "1", "2", "3+"], ["1.0", "2", "3+", "+2e0", "3", "2F", "1e999", None], [1, 2, 3, 2, 0, 0, 0, 0]),
        (["x", "02134", "10", "0.50"], ["2134", "1_0", ".5"], [1, 0, 3]),
        (["x", "02134", "10", "0.50"], [2134.0, 10.0, 0.5, 0.25], [1, 2, 3, 0]),
        (["x", "7", "07"], ["7", "07", "7.0"], [1, 2, 0]),
        (["x", "12345678901234567"], ["12345678901234568"], [0]),
        (pa.array([5, 0.1, 0.7], pa.float32()), [0.1, 0.7, 0.10001], [1, 2, 0]),
        (pa.array([5, 0.1, 0.7], pa.float32()), [Decimal("0.10")], [1]),
        ([5, 0.1, 0.7], pa.array([0.1, 0.7], pa.float32()), [1, 2]),
        ([5, 0.0005, 1e20], ["5e-4", "1E20", "6"], [1, 2, 0]),
        (["x", "2024-01-01T03:00:00", "2024-01-01T15:00:00.250"], LOCAL, [1, 2]),
        (["x", "2024-01-01T04:00:00+01:00"], ZONED, [1, 0]),
        ([datetime(2020, 1, 1), *LOCAL], ["2024-01-01T03:00:00.000", "2024-01-01 15:00:00"], [1, 0]),
        ([date(2020, 1, 1), date(2024, 1, 5)], ["2024-01-05 00:00:00", "2024-01-05 01:00:00"], [1, 0]),
    ],
    ids=lambda value: " ".join(map(str, value)),
)
def test_the_same_value_in_another_spelling_is_the_level(lab, levels, given, expected):
    assert lab.predict(fit_levels(lab, levels), {"x": given}) == expected


@pytest.mark.parametrize("width", [1, 5], ids=["plain", "padded"])
def test_a_code_is_found_among_many(lab, width):
    codes = [str(number).zfill(width) for number in range(600)]
    model = lab.fit("naive_bayes", {"x": codes, "y": [number % 3 == 1 for number in range(600)]}, smoothing=0.01)
    given = [codes[7], "7", "00007", "007.0", "7e0", codes[8], "8", "00700", "7x"]
    assert lab.predict(model, {"x": given}) == [True] * 5 + [False] * 4


def test_a_file_scores_alike_by_predict_and_by_sql(duck, algorithm, tmp_path):
    rows = {"kids": ["0", "1", "2", "3+"] * 12, "zip": ["02134", "02134", "10001"] * 16, "y": list("ABAA") * 12}
    model = duck.fit(algorithm, rows)
    expected = duck.score(model, {"kids": ["1", "2"], "zip": ["02134", "10001"]})
    assert duck.score(model, {"kids": ["1.0", "2.0"], "zip": ["2134", "10001"]}) == expected
    (tmp_path / "new.csv").write_text("kids,zip\n1.0,2134\n2.0,10001\n")
    assert model.predict(tmp_path / "new.csv")["prediction"].to_pylist() == expected[0]
    assert duck.column(f"SELECT sqlmine_predict('m', t) FROM '{tmp_path}/new.csv' t") == expected[0]


@pytest.mark.parametrize(
    "levels",
    [[5, 0.0005, 1e-7, 12345678.5, 1e20], [datetime(2020, 1, 1), *LOCAL], [datetime(2020, 1, 1, tzinfo=UTC), *ZONED]],
    ids=["numbers", "timestamps", "instants"],
)
def test_a_category_is_found_whichever_engine_printed_it(duck, lab, levels, tmp_path):
    for home, away in ((duck, lab), (lab, duck)):
        fit_levels(home, levels).save(tmp_path / "m.json")
        assert away.predict(away.db.load(tmp_path / "m.json"), {"x": levels}) == list(range(len(levels)))
    exported = fit_levels(duck, levels).export(lab.table({"x": levels}, "elsewhere"), dialect=lab.engine)
    assert lab.db.sql(exported)["prediction"].to_pylist() == list(range(len(levels)))


def on_sqlite(model, values, source="things"):
    with sqlite3.connect(":memory:") as connection:
        connection.execute("CREATE TABLE things (x)")
        connection.executemany("INSERT INTO things VALUES (?)", [[value] for value in values])
        return [row[1] for row in connection.execute(model.export(source, dialect="sqlite"))]


def test_categories_and_zones_in_exported_sql(duck):
    assert on_sqlite(fit_levels(duck, [5, 1e-7, 0.1 + 0.2, 0.3]), [1e-7, 0.1 + 0.2, 0.3]) == [1, 2, 3]
    assert on_sqlite(fit_levels(duck, ["x", "1", "02"]), ["1.0", "2", "1x"]) == [1, 2, 0]
    moments = ["2024-01-01T03:00:00.000", "2024-01-01 15:00:00.250", "2024-01-01 15:00:00"]
    assert on_sqlite(fit_levels(duck, [datetime(2020, 1, 1), *LOCAL]), moments) == [1, 2, 0]
    model, as_text = duck.fit("id3", {"x": ZONED, "y": [0, 1]}), duck.table({"x": ["text"]}, "things")
    assert on_sqlite(model, ["2024-01-01 03:00:00Z", "2024-01-01 03:00:00-12:00"], as_text) == [0, 1]
    with pytest.raises(sqlite3.Error, match="with a time zone"):
        on_sqlite(model, ["2024-01-01 03:00:00"], as_text)


@pytest.mark.parametrize("categorical", [[], ["seen"]], ids=["parts", "category"])
@pytest.mark.parametrize(
    ("trained", "given", "held"),
    [
        (LOCAL, ZONED, "timestamps without"),
        (ZONED, LOCAL, "timestamps with"),
        (LOCAL, ["2024-01-01 03:00:00+02:00"], "timestamps without"),
        (ZONED, ["2024-01-01 03:00:00"], "timestamps with"),
        ([date(2024, 1, 1), date(2024, 1, 2)], ZONED, "dates without"),
    ],
    ids=["gains", "loses", "text gains", "text loses", "date gains"],
)
def test_a_time_zone_that_comes_or_goes_is_an_error(lab, trained, given, held, categorical):
    model = lab.fit("id3", {"seen": trained, "y": ["A", "B"]}, categorical=categorical)
    table, message = lab.table({"seen": given}), f'Column "seen" held {held} a time zone in training.*is meant in.$'
    with pytest.raises(SqlmineError, match=message):
        model.predict(table)
    for row in ("t", "(t)") if lab.engine == "postgres" else ("t",):  # in brackets, the stored function reads it
        with pytest.raises(SqlmineError, match=message):
            lab.db.sql(f"SELECT sqlmine_predict('m', {row}) FROM {table} t")


def test_text_with_a_zone_is_an_instant(lab):
    model = lab.fit("id3", {"seen": ZONED, "y": ["A", "B"]})
    given = ["2024-01-01 03:00:00 UTC", "2024-01-01T15:00:00Z", "2024-01-01 15:00:00+12:00"]
    assert lab.predict(model, {"seen": given}) == ["A", "B", "A"]


@pytest.mark.parametrize("algorithm", ["cart", "logistic", "knn", "svm", "random_forest"])
def test_a_case_can_skip_a_row_that_cannot_be_read(lab, algorithm):
    lab.fit(algorithm, {"x": [1, 2, 8, 9] * 5, "y": list("AABB") * 5})
    rows = f"FROM {lab.table({'x': ['1', '9', 'n/a']})} t ORDER BY x"
    assert lab.column(f"SELECT CASE WHEN x <> 'n/a' THEN sqlmine_predict('m', t) END {rows}") == ["A", "B", None]
    with pytest.raises(SqlmineError, match=r'"x" held numbers.*n/a'):
        lab.db.sql(f"SELECT sqlmine_predict('m', t) {rows}")


def test_an_identifier_may_be_kept_as_floats(lab):
    rows = {"id": [1.0, 3.0, None, 1e5], "price_index": [0.0, 0.25, 0.5, 1.0], "y": list("aabb")}
    model = lab.db.train("m", lab.table(rows), target="y", algorithm="id3")
    assert model.features == ["price_index"]


def test_an_evaluation_counts_the_rows_without_a_label(lab):
    model = lab.fit("id3", {"x": [1, 2], "y": ["a", "b"]})
    report = model.evaluate(lab.table({"x": [1, 2, 1, 2], "y": ["a", "b", None, None]}))
    assert report.rows == 2 and 'Left out 2 rows whose "y" is missing.' in report.notices
