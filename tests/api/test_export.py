"""Exported SQL on SQLite, and models saved as files."""

import datetime
import json
import sqlite3

import pyarrow as pa
import pytest
import sqlglot
from jinja2 import Template

from sqlmine import SqlmineError
from tests.support.data import mixed


def dated(rows):
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(5 * at) for at in range(rows.num_rows)]
    return rows.append_column("day", pa.array(days)).append_column("flag", [[at % 3 == 0 for at in range(len(days))]])


def test_exports_run_on_sqlite_and_parse_elsewhere(duck, algorithm):
    rows = dated(mixed(260))
    model = duck.fit(algorithm, rows)
    duck.table(rows.slice(0, 40), "things")
    expected = model.predict("things")
    with sqlite3.connect(":memory:") as connection:
        connection.execute(
            "CREATE TABLE things (x REAL, z REAL, colour TEXT, size TEXT, y TEXT, day TEXT, flag BOOLEAN)"
        )
        values = [list((row | {"day": str(row["day"])}).values()) for row in rows.to_pylist()[:40]]
        connection.executemany("INSERT INTO things VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        connection.execute(model.export("things", dialect="sqlite", form="view"))
        labels, shares = zip(*connection.execute("SELECT prediction, probability FROM m_predictions"), strict=True)
    assert list(labels) == expected["prediction"].to_pylist()
    assert shares == pytest.approx(expected["probability"].to_pylist(), abs=1e-9)
    for dialect in ("bigquery", "snowflake", "trino"):
        query = sqlglot.parse_one(model.prediction_sql("things", dialect=dialect), dialect)
        assert query.named_selects[-2].lower() == "prediction"


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark", "sqlite", "bigquery", "snowflake", "trino"])
def test_a_line_break_in_a_value_survives_the_layout(duck, dialect):
    model = duck.fit("id3", {"x": ["one\ntwo", "three"], "y": ["A\n  B", "C"]})
    query = sqlglot.parse_one(model.prediction_sql(duck.last_table, dialect=dialect), dialect)
    texts = [literal.name for literal in query.find_all(sqlglot.exp.Literal)]
    assert "one\ntwo" in texts and any("A\n  B" in text for text in texts)


def test_sqlite_refuses_text_that_is_no_number(duck):
    model = duck.fit("id3", {"x": [1, 9], "y": ["A", "B"]})
    query = model.prediction_sql("SELECT 'many' AS x UNION ALL SELECT '9'", dialect="sqlite")
    with pytest.raises(sqlite3.Error, match="many"):
        sqlite3.connect(":memory:").execute(query).fetchall()
    assert [row[1] for row in sqlite3.connect(":memory:").execute(query.replace("many", "1.0"))] == ["A", "B"]


def test_a_dbt_model_keeps_values_as_text(duck):
    rows = {"x": ["{{ 1 + 1 }}", "{% raw %}"], "y": ["{#", "b"]}
    model = duck.fit("id3", rows)
    query = Template(model.export("elsewhere", form="dbt")).render(ref={"elsewhere": duck.table(rows)}.get)
    assert duck.db.sql(query)["prediction"].to_pylist() == rows["y"]


def test_an_unknown_dialect_is_refused(duck):
    with pytest.raises(SqlmineError, match='Did you mean "snowflake"'):
        duck.fit("id3", mixed(20)).export(dialect="snowflak")


def test_a_saved_model_loads_whole(duck, algorithm, tmp_path, caplog):
    rows = dated(mixed(60))
    model = duck.fit(algorithm, rows, threshold=0.3)
    model.save(tmp_path / "m.json")
    assert ("contains the training data" in caplog.text) == (algorithm in ("knn", "svm"))
    assert json.loads((tmp_path / "m.json").read_text())["format"] == 2
    loaded = duck.db.load(tmp_path / "m.json")
    assert (loaded.version, loaded.options) == (2, duck.db.model("m@1").options)
    assert duck.score(loaded, rows) == duck.score(model, rows)
