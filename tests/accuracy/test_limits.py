"""Large inputs below the limits work, and those above are refused."""

import pytest

from sqlmine import SqlmineError


def wide(columns, rows=60):
    numbers = (f"hash(i * 2000 + {at}) % 100 / 100 + i % 2 * {int(at < 400)} AS x{at}" for at in range(columns))
    return f"SELECT {', '.join(numbers)}, i % 2 AS y FROM range({rows}) t(i)"


BITS = ", ".join(f"((i % 200) >> {bit}) & 1 AS x{bit}" for bit in range(8))
LARGE = {
    "1,000 columns": wide(1000),
    "200 classes": f"SELECT {BITS}, 'c' || i % 200 AS y FROM range(600) t(i)",
    "100,000 categories": "SELECT 'v' || i % 100000 AS x, i % 2 AS y FROM range(300000) t(i)",
}


@pytest.mark.accuracy
@pytest.mark.parametrize("algorithm", ["cart", "naive_bayes", "logistic", "random_forest"])
@pytest.mark.parametrize("size", LARGE)
def test_below_the_limits(duck, algorithm, size):
    options = {"cart": {"prune": False}, "logistic": {"max_iter": 10}, "random_forest": {"trees": 5}}.get(algorithm, {})
    table = duck.table(LARGE[size])
    model = duck.db.train("m", table, target="y", algorithm=algorithm, **options)
    accuracy = model.evaluate(f"FROM {table} LIMIT 600").accuracy
    called = duck.column(f"SELECT avg((sqlmine_predict('m', t) = y)::INT) FROM (FROM {table} LIMIT 600) t")
    assert called == [pytest.approx(accuracy)]
    assert accuracy > 0.75


@pytest.mark.accuracy
@pytest.mark.parametrize(
    ("algorithm", "options", "cast"),
    [("cart", {"prune": False}, ""), ("boosting", {"trees": 2}, ""), ("logistic", {"max_iter": 3}, "::VARCHAR")],
)
def test_a_wide_table_trains_and_scores_in_little_memory(duck, algorithm, options, cast):
    table = duck.table(f"SELECT floor(COLUMNS(* EXCLUDE y) * 2){cast}, y FROM ({wide(600, 4000)})")
    duck.db.sql("SET memory_limit = '1500MB'; SET threads = 2")
    duck.db.train("m", table, target="y", algorithm=algorithm, **options)
    assert duck.column(f"SELECT bool_and(sqlmine_predict('m', t) = y) FROM (FROM {table} LIMIT 100) t") == [True]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (wide(1501, 4), {}, "limit of 1,500"),
        ("SELECT i AS x, 'c' || i AS y FROM range(501) t(i)", {}, "limit of 500"),
        ("SELECT 'v' || i // 2 AS x, i % 2 AS y FROM range(400002) t(i)", {}, "limit of 200,000"),
        ("SELECT 1 AS x, 2 AS y", {"max_depth": 101}, "from 0 to 100"),
        (
            wide(300, 1000).replace("i % 2 AS y", "'c' || i % 400 AS y"),
            {"algorithm": "naive_bayes"},
            "limit of 100,000",
        ),
        (wide(20), {"algorithm": "neural_net", "hidden": (512, 512)}, "limit of 100,000"),
    ],
    ids=["features", "classes", "categories", "depth", "terms", "weights"],
)
def test_above_the_limits(duck, source, options, message):
    with pytest.raises(SqlmineError, match=message):
        duck.db.train("m", source, target="y", **options)
