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


def test_csv_output_keeps_the_other_columns_as_typed(duck, tmp_path):
    model, path = duck.fit("id3", {"x": [1, 2], "y": ["A", "B"]}), tmp_path / "in.csv"
    lines = ["x,phone,version,at", "1,+15551234567,1.10,2024-01-03T00:30:00+02:00", "2,+15551234568,1.1,"]
    path.write_text("\n".join(lines))
    model.predict_to_file(path, tmp_path / "out.csv")
    assert [line.rsplit(",", 2)[0] for line in (tmp_path / "out.csv").read_text().splitlines()] == lines
    assert model.predict(path)["phone"][0].as_py() == "+15551234567"


def test_the_training_file_is_not_replaced(duck, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(content := "x,y\n1,A\n2,B\n")
    model = duck.db.train("m", path, target="y")
    with pytest.raises(SqlmineError, match="training file"):
        model.predict_to_file("SELECT 1 AS x", path)
    with pytest.raises(SqlmineError, match="not a saved model"):
        model.save(path)
    assert path.read_text() == content
    for _ in range(2):
        model.save(tmp_path / "any.name")
    assert duck.db.load(tmp_path / "any.name").rows == 2


def test_with_decimal_commas_only_the_numbers_that_need_it_are_rewritten(duck, tmp_path):
    model, path = duck.fit("id3", {"x": [1.5, 2.5], "y": ["A", "B"]}), tmp_path / "in.csv"
    path.write_text("x;fee;born;country;phone\n1,5;0,25;13.02.55;NA;+49301234\nNA;1.200;14.02.61;DE;+4930123456\n")
    model.predict_to_file(path, tmp_path / "out.csv")
    assert [line.rsplit(",", 2)[0] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]] == [
        "1.5,0.25,13.02.55,NA,+49301234",
        ",1200.0,14.02.61,DE,+4930123456",
    ]
    assert model.predict(path)["born"].to_pylist() == ["13.02.55", "14.02.61"]


def test_a_column_kept_as_typed_keeps_its_marks(duck, tmp_path):
    model, path = duck.fit("id3", {"x": [1, 2], "y": ["A", "B"]}), tmp_path / "in.csv"
    path.write_text("x,region\nNA,NA\n2,EU\n")
    kept = model.predict(path, as_typed=True)
    assert kept.select(["x", "region"]).to_pydict() == {"x": [None, 2], "region": ["NA", "EU"]}
