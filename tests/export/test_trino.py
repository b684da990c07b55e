"""Exported SQL on a real Trino."""

import datetime
from decimal import Decimal

import numpy as np
import pytest

from tests.export.cases import LABELS, fit_label, statements
from tests.export.trino_server import connect, trino_server
from tests.shared.test_reading import LOCAL, ZONED, fit_levels
from tests.support.data import mixed

pytestmark = pytest.mark.trino

# Whole-number arithmetic, so that both engines make the same rows. Some values are missing, unseen or -0.0.
THINGS = """
SELECT
  i AS id,
  CASE WHEN i % 17 <> 0 THEN CAST(i * 7919 % 6007 - 3000 AS DOUBLE) / (1000 - i % 2 * 2000) END AS x,
  CAST(i * 104729 % 1009 AS DOUBLE) / 10 AS z,
  CASE i % 11 WHEN 0 THEN NULL WHEN 1 THEN 'pink' WHEN 2 THEN 'green' WHEN 3 THEN 'blue' ELSE 'red' END AS colour,
  CASE WHEN i % 3 = 0 THEN 'S' ELSE 'L' END AS size
FROM {numbers}
"""


@pytest.fixture(scope="module")
def port():
    with trino_server() as port:
        yield port


@pytest.fixture(scope="module")
def trino(port):
    """Runs a script, and gives the rows of its last statement."""
    with connect(port) as connection:

        def run(script):
            return [connection.cursor().execute(statement).fetchall() for statement in statements(script)][-1]

        numbers = "(SELECT 1000 * a + b AS i FROM UNNEST(SEQUENCE(0, 99)) t(a), UNNEST(SEQUENCE(0, 999)) u(b))"
        run(f"CREATE TABLE IF NOT EXISTS things AS {THINGS.format(numbers=numbers)}")
        yield run


@pytest.fixture
def duck(duck):
    duck.db.sql(f"CREATE TABLE things AS {THINGS.format(numbers='range(100000) t(i)')}")
    return duck


def assert_same_answers(trino, model, source="things", script=None):
    expected = model.predict(source).sort_by("id")
    found = sorted(trino(script or model.export(source, dialect="trino")), key=lambda row: row[0])
    assert len(found) == expected.num_rows
    assert sum(row[-2] != label for row, label in zip(found, expected["prediction"].to_pylist(), strict=True)) == 0
    assert max(abs(row[-1] - p) for row, p in zip(found, expected["probability"].to_pylist(), strict=True)) < 1e-9


def test_every_algorithm_gives_its_own_labels_on_100_000_rows(duck, trino, algorithm):
    assert_same_answers(trino, duck.db.train("m", duck.table(mixed(500)), target="y", algorithm=algorithm))


def test_a_tree_too_large_for_one_method(duck, trino):
    noise = mixed(1500).set_column(4, "y", [np.random.default_rng(0).integers(0, 3, 1500)])
    assert_same_answers(trino, duck.fit("id3", noise))


def test_a_forest_too_large_for_one_statement_as_a_view(duck, trino):
    model = duck.db.train("m", duck.table(mixed(2000)), target="y", algorithm="random_forest")
    source = "SELECT * FROM things WHERE id < 2000"
    script = model.export(source, dialect="trino", form="view")
    assert len(script) > 1_000_000
    assert_same_answers(trino, model, source, f"{script}\n\nSELECT * FROM m_predictions")


@pytest.mark.parametrize(("type_name", "values"), LABELS, ids=lambda value: str(value)[:24])
def test_a_label_of_any_type(duck, trino, type_name, values):
    query = fit_label(duck, type_name, values).export("SELECT 0 AS x UNION ALL SELECT 1", dialect="trino")
    assert [str(row[1]) for row in sorted(trino(query))] == values


@pytest.mark.parametrize(
    ("levels", "given"),
    [
        ([5, 0.0005, 1e-7, 12345678.5, 1e20], ["5e0", "5e-4", "1e-7", "12345678.5e0", "1e20"]),
        ([Decimal("5"), Decimal("0.0005")], ["5.00000", "0.00050"]),
        ([datetime.date(2020, 1, 1), datetime.date(2024, 1, 5)], ["DATE '2020-01-01'", "DATE '2024-01-05'"]),
        (
            [*LOCAL, LOCAL[1].replace(microsecond=250_001)],
            [f"TIMESTAMP '2024-01-01 {time}'" for time in ("03:00:00", "15:00:00.250", "15:00:00.250001")],
        ),
        (ZONED, ["TIMESTAMP '2024-01-01 03:00:00 UTC'", "TIMESTAMP '2024-01-01 16:00:00.250 Europe/Paris'"]),
        ([datetime.time(3), datetime.time(3, 0, 0, 1)], ["TIME '03:00:00'", "TIME '03:00:00.000001'"]),
        (["x", "1", "02", "it's", 'a "b" \\', "é"], ["'x'", "'1.0'", "'2'", "'it''s'", "'a \"b\" \\'", "'é'"]),
    ],
    ids=["doubles", "decimals", "dates", "timestamps", "instants", "times", "text"],
)
def test_categories_compare_by_value(duck, trino, levels, given):
    trino(f"CREATE OR REPLACE VIEW levels AS SELECT * FROM (VALUES {', '.join(given)}) AS t(x)")
    found = trino(fit_levels(duck, levels).export("levels", dialect="trino"))
    assert [row[1] for row in found] == list(range(len(levels)))


@pytest.mark.parametrize(("levels", "zone"), [(LOCAL, ""), (ZONED, "Z")], ids=["timestamps", "instants"])
def test_iso_text_is_read_as_a_moment(duck, trino, levels, zone):
    query = fit_levels(duck, levels).export(f"SELECT '2024-01-01T15:00:00.25{zone}' AS x", dialect="trino")
    assert trino(query)[0][1] == 1
