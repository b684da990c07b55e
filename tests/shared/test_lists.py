"""Lists of text and of numbers, as each engine holds them and as they are read."""

import pyarrow as pa
import pytest

import sqlmine
from sqlmine import SqlmineError
from sqlmine.features.reading import read
from sqlmine.features.schema import Feature, Shape
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.steps import plain_types
from sqlmine.query.templates import render, select
from sqlmine.sources.opening import open_source

LISTS = pa.table(
    {
        "seq": [1, 2, 3],
        "tags": [['a "b"', "c,\\d", "NULL"], [], None],
        "codes": [[1.0, 20.0], [], None],
        "point": pa.array([[0.5, -2.0], None, [1.0, 4.0]], pa.list_(pa.float32())),
    }
)


def values(lab, feature):
    engine = lab.db._engine
    with open_source(engine, LISTS) as source:
        value = q.named(read(feature, source.column(feature.column)), "v")
        rows = engine.fetch(render(select([q.col("seq"), value], source.relation), engine.dialect))
    return rows.sort_by("seq")["v"].to_pylist()


def test_a_frame_keeps_its_lists_and_an_empty_one_is_missing(lab):
    assert values(lab, Feature("tags", Kind.LIST, False, shape=Shape.SET)) == [['a "b"', "c,\\d", "NULL"], None, None]
    assert values(lab, Feature("codes", Kind.VECTOR, False, shape=Shape.SET)) == [["1", "20"], None, None]
    vector = Feature("point", Kind.VECTOR, False, shape=Shape.VECTOR, length=2)
    assert values(lab, vector) == [[0.5, -2.0], None, [1.0, 4.0]]


@pytest.mark.parametrize(("column", "found"), [("point", "an array of 2"), ("tags", "the value"), ("seq", "the value")])
def test_another_length_or_type_is_refused(lab, column, found):
    with pytest.raises(SqlmineError, match=f'"{column}" held arrays of 3 numbers in training, and .* from {found}'):
        values(lab, Feature(column, Kind.VECTOR, False, shape=Shape.VECTOR, length=3))


@pytest.mark.parametrize("copies", [1, 30])
def test_lists_can_be_written_as_constant_rows(lab, copies):
    engine, rows = lab.db._engine, LISTS.to_pylist() * copies
    constants = q.rows(plain_types(LISTS), [list(row.values()) for row in rows])
    assert engine.fetch(render(constants, engine.dialect)).to_pylist() == rows


def test_the_stored_functions_take_lists_and_name_a_wrong_column(lab):
    rows = {
        "point": [[i % 2 + i / 100, 1.0] for i in range(20)],
        "tags": [["ab"[i % 2], "c"] for i in range(20)],
        "y": ["ab"[i % 2] for i in range(20)],
    }
    assert lab.predict(lab.fit("knn", rows), rows) == rows["y"]
    fetch = lab.db.sql if lab.engine == "spark" else lab.db._engine.fetch
    for wrong, message in [({"point": [[1.0]]}, '"point" .* an array of 1'), ({"tags": [3]}, '"tags" held lists')]:
        table = lab.table({"point": [[0.0, 1.0]], "tags": [["a"]]} | wrong)
        with pytest.raises(SqlmineError, match=message):
            fetch(f"SELECT sqlmine_predict('m', t) FROM {table} t")


@pytest.mark.postgres
def test_a_role_that_cannot_read_the_stored_vectors_scores_through_the_functions(on_postgres):
    lab, analyst = on_postgres, on_postgres.role("analyst")
    lab.fit("knn", {"point": [[i / 10, 1.0] for i in range(10)], "y": list("aaaaabbbbb")})
    lab.db.grant("m", analyst)
    assert lab.column("SELECT sqlmine_predict_m(point => ARRAY[0.1, 1])") == ["a"]
    with sqlmine.connect(lab.url_for(analyst)) as db:
        assert db.model("m").predict("SELECT ARRAY[0.8, 1] AS point")["prediction"].to_pylist() == ["b"]
