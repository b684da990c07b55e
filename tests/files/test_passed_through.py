"""Columns that the model does not read arrive as they were."""

import csv
import io
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow.parquet as pq
import pytest

from sqlmine.sources.output import print_csv

ROWS = {"x": [1, 2], "y": ["A", "B"]}
# Each value as its engine prints it, with its type.
VALUES = {
    "duckdb": {
        "340282366920938463463374607431768211455": "UHUGEINT",
        "170141183460469231731687303715884105727": "HUGEINT",
        "12:00:00+02": "TIMETZ",
        "24:00:00": "TIME",
        "1 year 1 month": "INTERVAL",
        "-3 days": "INTERVAL",
        "00:00:01.000001": "INTERVAL",
        "infinity": "DATE",
        "-infinity": "TIMESTAMP",
        "0044-03-15 (BC)": "DATE",
        "101": "BIT",
        "123": "BIGNUM",
        "\\xAA": "BLOB",
        "0.0000000010": "DECIMAL(18,10)",
        '{"paid": true}': "JSON",
    },
    "postgres": {
        '{"paid": true}': "jsonb",
        '{"share": 1}': "jsonb",
        '[1.10, "a"]': "json",
        "1 year 1 mon": "interval",
        "-3 days -01:00:00": "interval",
        "12:00:00+02": "timetz",
        "24:00:00": "time",
        "infinity": "date",
        "-infinity": "timestamptz",
        "0044-03-15 BC": "date",
        "NaN": "numeric(5,2)",
        "Infinity": "numeric",
        "1" + "0" * 90: "numeric",
        "[1,5)": "int4range",
        "10.0.0.0/8": "cidr",
        "\\xAA": "text",
    },
}
ON_SPARK = {
    "INTERVAL '1-1' YEAR TO MONTH": "INTERVAL '1-1' YEAR TO MONTH",
    '{"paid":true}': """PARSE_JSON('{"paid":true}')""",
}


def test_by_every_route(lab, tmp_path):
    model = lab.fit("knn", ROWS)
    values = (
        ON_SPARK if lab.engine == "spark" else {v: f"CAST('{v}' AS {kind})" for v, kind in VALUES[lab.engine].items()}
    )
    source = f"SELECT 1 AS x, {', '.join(f'{value} AS c{at}' for at, value in enumerate(values.values()))}"
    printed = io.StringIO()
    print_csv(model.predict(source), printed)
    for name in ("out.csv", "out.parquet"):
        model.predict_to_file(source, tmp_path / name)
    with duckdb.connect() as reader:
        from_parquet = reader.sql(f"SELECT COLUMNS(*)::TEXT FROM '{tmp_path / 'out.parquet'}'").fetchall()[0]
    from_csv = [
        list(csv.reader(text.splitlines()))[1] for text in (printed.getvalue(), (tmp_path / "out.csv").read_text())
    ]
    for row in (*from_csv, from_parquet):
        assert list(row[1:-1]) == [*values, "A"]


@pytest.mark.postgres
def test_a_late_value_decides_its_columns_type(on_postgres, tmp_path):
    model = on_postgres.fit("id3", ROWS)
    source = """
        SELECT 1 AS x, CASE WHEN i < 70000 THEN 1 ELSE 12345.678 END AS amount,
          CASE WHEN i = 70000 THEN ARRAY[1, 2] END AS tags, DATE '2020-01-02' AS opened,
          CASE WHEN i < 70000 THEN DATE '2020-01-02' ELSE 'infinity' END AS closed
        FROM generate_series(1, 70000) AS i"""
    model.predict_to_file(source, tmp_path / "out.parquet")
    for result in (pq.read_table(tmp_path / "out.parquet"), model.predict(source)):
        assert result.select(["amount", "tags", "opened", "closed"]).take([0, 69_999]).to_pydict() == {
            "amount": [1, Decimal("12345.678")],
            "tags": [None, [1, 2]],
            "opened": [date(2020, 1, 2)] * 2,
            "closed": ["2020-01-02", "infinity"],
        }


@pytest.mark.postgres
def test_a_frame_goes_to_postgres_and_back(on_postgres):
    with duckdb.connect() as local:
        frame = local.sql(r"SELECT 1 AS x, '\xAA'::BLOB AS b, INTERVAL 13 MONTH AS i, 'infinity'::DATE AS d")
        (row,) = on_postgres.fit("id3", ROWS).predict(frame.to_arrow_table()).to_pylist()
    assert (row["b"], row["i"], row["d"]) == (b"\xaa", "1 year 1 mon", "infinity")


@pytest.mark.spark_full
def test_nested_instants_from_spark_keep_their_moment(on_spark, tmp_path, monkeypatch):
    model, at = on_spark.fit("id3", ROWS), "TIMESTAMP '2020-01-02 03:00:00Z'"
    source = f"SELECT 1 AS x, NAMED_STRUCT('times', ARRAY({at}), 'named', MAP('a', {at})) AS nested"
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "JST-9")
            time.tzset()
            model.predict_to_file(source, tmp_path / "out.parquet")
    finally:
        time.tzset()
    moment = datetime(2020, 1, 2, 3, tzinfo=UTC)
    assert pq.read_table(tmp_path / "out.parquet")["nested"][0].as_py() == {"times": [moment], "named": [("a", moment)]}
