import csv

import pyarrow.parquet as pq
import pytest

from sqlmine import SqlmineError

ROWS = {"x": ["=1+1", "-5", "@cmd", "plain"], "y": ["+A1", "b", "b", "b"]}


def test_formulas_stay_text_in_csv_and_as_they_are_in_parquet(duck, tmp_path):
    model = duck.fit("id3", ROWS)
    for name in ("out.csv", "out.parquet"):
        model.predict_to_file(duck.last_table, tmp_path / name)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["x"] for row in rows] == ["'=1+1", "-5", "'@cmd", "plain"] and rows[0]["prediction"] == "'+A1"
    assert pq.read_table(tmp_path / "out.parquet")["x"].to_pylist() == ROWS["x"]


def test_output_never_replaces_its_input(duck, tmp_path):
    model, path = duck.fit("id3", ROWS), tmp_path / "in.csv"
    path.write_text("x\nplain\n")
    (tmp_path / "link.csv").symlink_to(path)
    duck.db.sql(f"CREATE VIEW v AS FROM '{path}'")
    for source in (path, f"{tmp_path}/*.csv", f"FROM '{path}'", tmp_path / "link.csv", "v"):
        with pytest.raises(SqlmineError, match="is the input"):
            model.predict_to_file(source, path)
    assert path.read_text() == "x\nplain\n"


def test_a_failure_midway_leaves_the_old_file(duck, tmp_path):
    model, path = duck.fit("id3", {"x": [1, 2], "y": ["A", "B"]}), tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(SqlmineError, match="oops"):
        model.predict_to_file("SELECT if(i < 300000, i::TEXT, 'oops') AS x FROM range(300001) t(i)", path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
