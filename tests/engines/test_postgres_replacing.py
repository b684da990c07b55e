"""`predict(into=..., replace=True)` never costs the source a row, and keeps what depends on the table."""

import pytest

from sqlmine import SqlmineError

pytestmark = pytest.mark.postgres

TABLES = """
    CREATE TABLE orders (x INT) PARTITION BY RANGE (x);
    CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (5);
    CREATE TABLE high PARTITION OF orders FOR VALUES FROM (5) TO (10);
    CREATE TABLE parent (x INT PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
    CREATE TABLE referred (x INT PRIMARY KEY); CREATE TABLE referring (x INT REFERENCES referred ON DELETE CASCADE);
    INSERT INTO orders VALUES (1), (9); INSERT INTO child VALUES (1);
    INSERT INTO referred VALUES (1); INSERT INTO referring VALUES (1);
    CREATE VIEW seen AS TABLE orders;
    CREATE FUNCTION hidden() RETURNS TABLE (x INT) LANGUAGE plpgsql AS
    'BEGIN RETURN QUERY EXECUTE ''TABLE chi'' || ''ld''; END'"""


@pytest.fixture
def model(on_postgres):
    return on_postgres.fit("id3", {"x": [1, 9], "y": ["A", "B"]})


def test_a_table_that_the_source_reads_by_any_route_is_refused(on_postgres, model):
    on_postgres.db.sql(TABLES)
    for source, target, message in [
        ("orders", "high", "never replace"),
        ("high", "orders", "never replace"),
        ("SELECT * FROM orders WHERE x < 5", "high", "never replace"),
        ("seen", "low", "never replace"),
        ("parent", "child", "never replace"),
        ("SELECT * FROM hidden()", "child", "never replace"),
        ("referring", "referred", "a foreign key"),
        ("orders", "parent", "inherit from it"),
        ("child", "seen", "not a table"),
    ]:
        with pytest.raises(SqlmineError, match=message):
            model.predict(source, into=target, replace=True)
    counts = "SELECT ARRAY[(SELECT count(*) FROM orders), (SELECT count(*) FROM child), count(*)] FROM referring"
    assert on_postgres.column(counts) == [[2, 1, 1]]
    assert on_postgres.work_tables() == []


def test_replacing_keeps_grants_views_and_an_older_snapshots_rows(on_postgres, model):
    lab, analyst = on_postgres, on_postgres.role("analyst")
    model.predict("SELECT 1 AS x, 0 AS old, 0 AS retyped", into="scored")
    lab.db.sql(f"CREATE VIEW seen AS SELECT x, prediction FROM scored; GRANT SELECT ON scored, seen TO {analyst}")
    with lab.client(analyst) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        model.predict("SELECT 9 AS x, 0 AS old, 0 AS retyped, 'scored' AS note", into="scored", replace=True)
        assert reader.execute("TABLE seen").fetchall() == [(1, "A")]
        reader.execute("COMMIT")
        model.predict("SELECT 9 AS x, 'new' AS retyped", into="scored", replace=True)
        with pytest.raises(SqlmineError, match=r"left as it is.*a view needs"):
            model.predict("SELECT 1.5 AS x", into="scored", replace=True)
        assert reader.execute("TABLE scored").fetchall() == [(9, "new", "B", 1.0)]
