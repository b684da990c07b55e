"""Which columns and targets are used, and how a changed type is read."""

import datetime

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from sqlmine import SqlmineError
from tests.support.data import mixed


def test_useless_columns_are_left_out_with_their_reasons(duck):
    duck.db.sql("""
        CREATE TABLE t (code INT PRIMARY KEY, user_id INT, name TEXT, token UUID, remark TEXT, one INT,
                        tags INT[], order_id DOUBLE, price_index DOUBLE, amount INT, y BOOLEAN);
        INSERT INTO t SELECT i, i, 'n' || i, uuid(), 'a long remark with several words ' || i % 40, 1,
                             [i], i * 37 % 50, i * 37 % 50 / 49, i * 13 % 50, i % 3 = 0 FROM range(50) r(i)""")
    model = duck.db.train("m", "t", target="y")
    assert model.features == ["price_index", "amount"]
    reasons = {"code": "key", "user_id": "identifier", "name": "identifier", "token": "identifier"}
    reasons["order_id"] = "identifier"
    for column, reason in (reasons | {"remark": "free text", "one": "one value", "tags": "type"}).items():
        assert any(f'"{column}"' in line and reason in line for line in str(model).splitlines())
    assert duck.db.train("m", "t", target="y", features=["name", "one"]).features == ["name", "one"]


@pytest.mark.parametrize("leak", ["y || '!'", "CASE y WHEN 'yes' THEN z + 200 ELSE z END"])
def test_a_leak_gets_a_notice(duck, leak):
    model = duck.db.train("m", f"SELECT *, {leak} AS later FROM {duck.table(mixed(500))}", target="y", max_depth=1)
    assert [notice.split()[0] for notice in model.notices if "leak" in notice] == ['"later"']


@pytest.mark.parametrize("target", ["DATE '2020-01-01' + i::INT", "'name' || i"])
def test_a_class_for_each_row_gets_a_notice_and_is_no_leak(duck, target):
    model = duck.db.train("m", f"SELECT sin(i) AS x, {target} AS y FROM range(40) t(i)", target="y")
    assert any('"y" has 40 classes in 40 rows' in notice for notice in model.notices)
    assert not any("leak" in notice for notice in model.notices)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("'same'", "only one class"),
        ("i / 7", "continuous"),
        ("i", "continuous"),
        ("NULL::INT", "no rows"),
        ("[i]", "cannot hold"),
    ],
)
def test_bad_targets_are_refused(duck, target, message):
    with pytest.raises(SqlmineError, match=message):
        duck.db.train("m", f"SELECT i % 5 AS x, {target} AS y FROM range(100) t(i)", target="y")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "colur"}, 'no column "colur". Did you mean "colour"'),
        ({"exclude": ["sise"]}, 'Did you mean "size"'),
        ({"features": ["y"]}, "is the target"),
        ({"algorithm": "kart"}, 'Did you mean "cart"'),
        ({"max_depth": -1}, "max_depth must be a whole number"),
        ({"seed": "a"}, "seed must be"),
    ],
)
def test_bad_arguments_name_their_cause(duck, arguments, message):
    with pytest.raises(SqlmineError, match=message):
        duck.db.train("m", duck.table(mixed(20)), **{"target": "y"} | arguments)


def test_every_kind_of_source_gives_the_same_model(duck, tmp_path):
    rows = mixed()
    table = duck.table(rows)
    pq.write_table(rows.slice(0, 70), tmp_path / "a.parquet")
    pq.write_table(rows.slice(70), tmp_path / "b.parquet")
    duck.db.sql(f"COPY {table} TO '{tmp_path}/rows.csv'; CREATE VIEW v AS FROM {table}")
    sources = [
        "v",
        f"memory.main.{table}",
        f"FROM {table};",
        tmp_path / "rows.csv",
        f"{tmp_path}/*.parquet",
        rows,
        pd.DataFrame(rows.to_pydict()),
        pl.from_arrow(rows),
        duck.connection.table(table),
    ]
    expected = duck.db.train("m", table, target="y")
    for source in sources:
        assert duck.db.train("m", source, target="y").rules() == expected.rules()
        assert expected.predict(source)["prediction"].to_pylist() == expected.predict(table)["prediction"].to_pylist()


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["yes", "no"], [True, False]),
        (["t", "f"], [True, False]),
        ([True, False], ["yes", "no"]),
        ([True, False], [1, 0]),
        (["007", "12"], [7, 12]),
        ([1, 0], [True, False]),
        ([1, 2], [1.0, 2.0]),
        ([datetime.date(2020, 1, 5), datetime.date(2021, 1, 5)], ["2020-01-05", "2021-01-05"]),
    ],
    ids=str,
)
def test_a_changed_type_converts_without_loss(lab, trained, given):
    assert lab.predict(lab.fit("id3", {"x": trained, "y": ["A", "B"]}), {"x": given}) == ["A", "B"]


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["red", "blue"], [1]),
        (["red", "blue"], [True]),
        ([True, False], ["maybe"]),
        (["7", "07"], [7]),
        ([1, 2], [datetime.date(2020, 1, 1)]),
    ],
    ids=str,
)
def test_a_changed_type_never_passes_as_missing(lab, trained, given):
    model, table = lab.fit("id3", {"thing": trained, "y": ["A", "B"]}), lab.table({"thing": given})
    with pytest.raises(SqlmineError, match="thing"):
        model.predict(table)
    with pytest.raises(SqlmineError, match="thing"):
        lab.db.sql(f"SELECT sqlmine_predict('m', t) FROM {table} t")


def test_an_enum_label_comes_as_text(duck):
    query = "SELECT x::ENUM('q', 'p') AS x, y::ENUM('B', 'A') AS y FROM (VALUES ('p', 'A'), ('q', 'B')) t(x, y)"
    duck.db.train("m", query, target="y", algorithm="id3", features=["x"])
    assert (
        duck.db.sql(
            f"SELECT typeof(sqlmine_predict('m', t)) AS kind, sqlmine_predict('m', t) = y AS same FROM ({query}) t"
        ).to_pylist()
        == [{"kind": "VARCHAR", "same": True}] * 2
    )


def test_one_value_typed_in_two_ways_gets_a_notice(duck):
    model = duck.fit("id3", {"plan": ["basic", "BASIC.", "pro"], "y": list("AAB")})
    assert model.notices == ["\"plan\" has both 'BASIC.' and 'basic', which count as different values."]


def test_pandas_intervals_and_periods_are_text(duck):
    frame = pd.DataFrame({"age": range(21), "month": pd.period_range("2024-01", periods=21, freq="M")})
    frame["band"] = pd.cut(frame.age, [0, 10, 20])
    scored = duck.db.train("m", frame, target="band", algorithm="id3").predict(frame)
    assert scored["band"].to_pylist() == [None] + ["(0, 10]"] * 10 + ["(10, 20]"] * 10
    assert scored["prediction"][1:] == scored["band"][1:].cast("string")
    assert scored["month"][0].as_py() == "2024-01"


def test_a_pandas_category_of_numbers_is_categorical(duck):
    frame = pd.DataFrame({"shop": pd.Categorical([10, 20, 30] * 2), "y": pd.Categorical([1, 2, 1] * 2)})
    model = duck.db.train("m", frame, target="y", algorithm="id3")
    assert "shop = 20: 2" in str(model) and model.classes == [1, 2]


@pytest.mark.parametrize(("value", "what"), [("i % 30 * 1.5", "numbers"), ("DATE '2024-01-01' + i::INT % 30", "dates")])
def test_numbers_and_dates_held_as_text_get_a_notice(duck, value, what):
    source = f"SELECT ({value})::TEXT AS x, i % 7 = 0 AS y FROM range(90) t(i)"
    assert f'"x" holds {what} as text' in duck.db.train("m", source, target="y", max_depth=1).notices[0]
    assert duck.db.train("m", source, target="y", max_depth=1, prune=False, categorical=["X"]).notices == []


def test_the_summary_owns_up_to_weights_and_to_pruning_everything(duck):
    rows = {"x": [1, 2] * 6, "y": ["A"] * 8 + ["B"] * 4}
    assert "Classes, by weight: A 6, B 6" in str(duck.fit("cart", rows, class_weight="balanced"))
    assert "No split was worth keeping" in str(duck.fit("cart", rows, prune=True))
