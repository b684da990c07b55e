"""The rows that DuckDB hands to Python for the neural network and the kernel SVM."""

import duckdb
import pytest

import sqlmine


def test_threads_do_not_change_a_network_on_many_row_groups():
    rows = "SELECT sin(i) AS x, cos(3 * i) AS z, sin(i) * cos(3 * i) > 0.1 AS y FROM range(400000) t(i)"
    shares = []
    for threads in (1, 4):
        with duckdb.connect(config={"threads": threads}) as connection:
            db = sqlmine.connect(connection.execute(f"CREATE TABLE t AS {rows}"))
            model = db.train("m", "t", target="y", algorithm="neural_net", hidden=[4], max_iter=1)
            shares.append(model.predict("FROM t LIMIT 100")["probability"].to_pylist())
    assert shares[1] == pytest.approx(shares[0], abs=1e-5)
