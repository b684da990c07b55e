import json

import pytest

from sqlmine import SqlmineError

ROWS = {"x": [1, 9], "y": ["A", "B"]}
FLIPPED = {"x": [1, 9], "y": ["B", "A"]}


def called(lab, reference):
    return lab.column(f"SELECT sqlmine_predict('{reference}', t) FROM {lab.table({'x': [1]})} t")[0]


def test_versions(lab):
    first, second = lab.fit("id3", ROWS), lab.fit("naive_bayes", FLIPPED)
    assert (first.version, second.version) == (1, 2)
    assert [called(lab, name) for name in ("m", "m@1", "m@2")] == ["B", "A", "B"]
    assert lab.predict(first, {"x": [1]}) == ["A"]
    lab.db.activate("m", 1)
    assert (called(lab, "m"), lab.db.model("m").version) == ("A", 1)
    lab.db.drop("m@1")
    assert called(lab, "m") == "B"
    lab.db.drop("m")
    assert lab.db.models().num_rows == 0
    with pytest.raises(SqlmineError, match="no model named"):
        called(lab, "m")


def test_a_dropped_version_number_is_not_given_out_again(lab):
    lab.fit("id3", ROWS), lab.fit("id3", ROWS)
    lab.db.drop("m@2")
    assert lab.fit("id3", ROWS).version == 3
    lab.db.drop("m")
    assert lab.fit("id3", FLIPPED).version == 4
    with pytest.raises(SqlmineError, match=r"m@1|no version 1"):
        called(lab, "m@1")


def test_dropping_the_active_version_returns_to_the_one_active_before(lab):
    lab.fit("id3", ROWS), lab.fit("id3", FLIPPED)
    lab.db.activate("m", 1)
    lab.fit("id3", FLIPPED)
    lab.db.drop("m@3")
    assert (lab.db.model("m").version, called(lab, "m")) == (1, "A")


def test_the_listing(lab):
    lab.fit("id3", ROWS, max_depth=3)
    (row,) = lab.db.sql("SELECT * FROM sqlmine_models").to_pylist()
    assert list(row) == [
        "name",
        "version",
        "active",
        "algorithm",
        "target",
        "features",
        "options",
        "rows",
        "trained_at",
    ]
    assert list(row.values())[:6] == ["m", 1, True, "id3", "y", ["x"]]
    assert (json.loads(row["options"])["max_depth"], row["rows"]) == (3, 2)
    assert lab.db.models().column_names == list(row)


def test_names_are_text_and_match_exactly(lab):
    for name, rows in {"it's": ROWS, "IT'S": FLIPPED}.items():
        lab.fit("id3", rows, name=name)
    assert [called(lab, name) for name in ("it''s", "IT''S")] == ["A", "B"]
    with pytest.raises(SqlmineError, match="Did you mean"):
        lab.db.model("its")
    with pytest.raises(SqlmineError, match="@"):
        lab.fit("id3", ROWS, name="a@1")


def test_create_and_drop_model(lab):
    create = f"MODEL m OPTIONS (target='y', algorithm='knn', k=1) AS SELECT * FROM {lab.table(ROWS)}"
    assert lab.db.sql(f"CREATE {create}")["version"].to_pylist() == [1]
    with pytest.raises(SqlmineError, match="OR REPLACE"):
        lab.db.sql(f"CREATE {create}")
    assert lab.db.sql(f"CREATE OR REPLACE {create};")["version"].to_pylist() == [2]
    assert called(lab, "m") == "A"
    lab.db.sql("DROP MODEL m@1; DROP MODEL IF EXISTS other")
    assert lab.db.models()["version"].to_pylist() == [2]


def test_predict_into(lab):
    model, source = lab.fit("id3", ROWS), lab.table(ROWS)
    assert model.predict(source, into="scored") is None
    assert lab.column("SELECT prediction FROM scored ORDER BY x") == ["A", "B"]
    with pytest.raises(SqlmineError, match="replace=True"):
        model.predict(source, into="scored")
    model.predict(f"SELECT * FROM {source} WHERE x = 9", into="scored", replace=True)
    assert lab.column("SELECT prediction FROM scored") == ["B"]
    lab.db.sql(f"CREATE TABLE kept AS SELECT * FROM {source}")
    lab.db.sql("CREATE VIEW seen AS SELECT * FROM kept")
    for reading in ("kept", "SELECT * FROM kept", "seen"):
        with pytest.raises(SqlmineError, match="never replace"):
            model.predict(reading, into="kept", replace=True)


def test_a_clashing_column_points_to_prefix(lab):
    model, source = lab.fit("id3", ROWS), lab.table({"x": [1], "Prediction": ["old"]})
    with pytest.raises(SqlmineError, match="prefix"):
        model.predict(source)
    assert model.predict(source, prefix="new_").to_pylist() == [
        {"x": 1, "Prediction": "old", "new_prediction": "A", "new_probability": 1.0}
    ]
