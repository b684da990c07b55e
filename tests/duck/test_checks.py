"""What a training does around its algorithm: the view of the rows, its guard, and the statements that it sends."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlmine import SqlmineError
from sqlmine.query import nodes as q
from sqlmine.query.templates import select
from sqlmine.query.workspace import workspace
from tests.support.data import EXAMPLES

ROWS = """SELECT (i / 4)::DOUBLE AS x, ['a', 'b', 'c'][i % 3 + 1] AS c, 1 AS one, IF(i < 9, 'p', 'q') AS y
FROM range(24) r(i)"""


@pytest.mark.parametrize("edit", ["x = NULL", "x = 'nan'", "x = '-inf'", "c = NULL", "y = NULL", "y = 'r'"])
def test_the_script_stops_at_a_row_that_its_view_does_not_provide_for(duck, edit):
    table = duck.table(ROWS)
    script = duck.db.train("m", table, target="y", algorithm="naive_bayes").training_sql()
    assert f'SELECT "x", "c", "y" AS label\nFROM "{table}";' in script
    duck.connection.execute(script)
    duck.connection.execute(f"UPDATE {table} SET {edit} WHERE x = 2")
    with pytest.raises(duckdb.Error, match="does not expect"):
        duck.connection.execute(script)
    duck.connection.execute(duck.db.train("m", table, target="y", algorithm="naive_bayes").training_sql())


@pytest.mark.parametrize("odd", ["nan", "inf", "-inf"])
def test_a_value_that_is_not_finite_is_found_whatever_a_files_statistics_say(duck, tmp_path, odd):
    pq.write_table(pa.table({"x": [1, 2, float(odd), 4], "y": list("ppqq")}), tmp_path / "t.parquet")
    model = duck.db.train("m", tmp_path / "t.parquet", target="y", algorithm="id3")
    assert [(f.low, f.high, f.missing_share) for f in model._record.fitted.schema.features] == [(1, 4, 0.25)]


def test_the_checks_are_listed_first_and_stay_out_of_the_script(duck):
    model = duck.db.train("m", duck.table(ROWS.replace("24", "240")), target="y")
    checks = [step.title for step in model.steps if step.is_check]
    assert checks == [step.title for step in model.steps[: len(checks)]]
    assert {"Look for columns that give the label away", "Count the rows that repeat"} <= set(checks)
    assert [title for title in checks if title in model.training_sql()] == ["Read the labelled rows"]


@pytest.mark.parametrize("copied", [0, 300])
def test_copies_in_a_rare_class_of_a_large_table_are_found(duck, copied):
    rows = f"""
        SELECT (HASH(i) / 1e19)::DOUBLE AS x, (HASH(-i) / 1e19)::DOUBLE AS z, i < 1000 AS y
        FROM (FROM range(210000) UNION ALL FROM range({copied})) r(i)"""
    model = duck.db.train("m", duck.table(rows), target="y", algorithm="boosting", trees=1)
    assert [notice[:15] for notice in model.notices if "copies" in notice] == ["300 rows repeat"] * bool(copied)


def test_a_transaction_that_begins_during_training_loses_nothing(duck):
    begin = ["BEGIN; CREATE TABLE mine AS SELECT 1"]
    duck.db.progress = lambda _: begin and duck.connection.execute(begin.pop())
    with pytest.raises(SqlmineError, match="open transaction"):
        duck.db.train("m", duck.table(ROWS), target="y")
    duck.connection.execute("COMMIT")
    assert duck.column("FROM mine") == [1]


def test_default_cart_on_the_penguins_sends_at_most_45_statements(duck):
    duck.connection.execute(f"CREATE TABLE penguins AS FROM read_csv('{EXAMPLES / 'penguins.csv'}', nullstr = 'NA')")
    duck.connection.execute("CALL enable_logging('QueryLog')")
    # The first model, a new version, and a name that comes first, for which the most macros are written again.
    for name in ("m", "m", "a"):
        duck.connection.execute("CALL truncate_duckdb_logs()")
        duck.db.train(name, "penguins", target="species")
        sent = duck.connection.execute("SELECT message FROM duckdb_logs WHERE type = 'QueryLog'").fetchall()
        # DuckDB also logs an entry without text when it copies a result into Arrow.
        statements = [sql for (sql,) in sent if sql and "duckdb_logs" not in sql]
        assert "COMMIT" in statements and len(statements) <= 45


def test_a_guard_checks_the_last_step_on_record(duck):
    client = duckdb.connect()
    with workspace(duck.db._engine) as work:
        one, other = (select([q.named(q.integer(n), "n")], q.call("RANGE", q.integer(1))) for n in (4, 9))
        work.fetch("On record", one)
        with work.unrecorded():
            work.fetch("Off the record", other)
        work.stop_if_changed("the choices")
    [step] = work.steps
    client.execute(f"CREATE TABLE {step.result_name} AS {step.sql}")
    assert client.execute(step.guards[0]).fetchall() == [(None,)]
    client.execute(f"UPDATE {step.result_name} SET n = 9")
    with pytest.raises(duckdb.Error, match="These numbers have changed"):
        client.execute(step.guards[0])


def test_a_large_table_is_counted_exactly_and_sampled_fairly_though_most_rows_share_their_numbers(duck):
    table = duck.table(
        """SELECT x, 2 * x AS x2, 3 * x AS x3, ['a', 'A', NULL][i % 3 + 1] COLLATE NOCASE AS c, 'v' || i % 97 AS d,
          'w' || i % 89 AS e, IF(i % 10 < 3 OR i % 6 = 0, 'p', 'q') AS y
        FROM (SELECT i, IF(i % 10 < 3, i, 0)::DOUBLE AS x FROM range(210000) r(i))"""
    )
    model = duck.db.train("m", table, target="y", algorithm="naive_bayes", min_frequency=1)
    fits = model._record.fitted.params["features"]
    in_q = [sum(i % 10 >= 3 and i % 6 != 0 and i % 3 == level for i in range(210_000)) + 1 for level in (1, 0)]
    assert fits[3]["likelihoods"][1] == pytest.approx([n / sum(in_q) for n in in_q], rel=1e-12)
    # x is constant in q. Its variance there is a floor, which takes the share of the zeros from all the rows.
    ((variance,),) = duck.connection.execute(f"SELECT VAR_POP(x) FROM {table}").fetchall()
    assert fits[0]["variances"][1] == pytest.approx(0.7**2 * variance, rel=1e-4)


def test_the_folds_of_a_large_table_are_tempered_by_one_sample(duck):
    """Ten copies of a column that is right in 7 rows of 10. Untempered, the log loss would be 2.5."""
    columns = ", ".join(f"IF(i % 10 < 7, i // 10 % 2, 1 - i // 10 % 2)::VARCHAR AS c{at}" for at in range(10))
    table = duck.table(f"SELECT {columns}, hash(i) / 1e19 AS x, (i // 10 % 2)::VARCHAR AS y FROM range(64000) r(i)")
    assert duck.db.validate(table, target="y", algorithm="naive_bayes", folds=3).log_loss == pytest.approx(0.611, 0.01)


@pytest.mark.parametrize(("every", "test_size", "tolerance"), [(3, 0.25, 0.02), (3, 50_000, 0), (500, 0.25, 0)])
def test_a_large_table_is_split_by_chance_only_where_every_class_is_large(duck, every, test_size, tolerance):
    table = duck.table(f"SELECT i::DOUBLE AS x, IF(i % {every} = 1, 'p', 'q') AS y FROM range(200000) r(i)")
    report = duck.db.validate(table, target="y", algorithm="naive_bayes", method="holdout", test_size=test_size)
    in_p = report.per_class["support"][0].as_py()
    assert (report.rows, in_p) == pytest.approx((50_000, 50_000 / every), rel=tolerance, abs=0.9)
