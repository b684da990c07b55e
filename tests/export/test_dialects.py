"""What can be checked of exported SQL without the engine that it is for."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from sqlmine import SqlmineError
from sqlmine.query.dialects import DIALECTS
from sqlmine.query.dialects.base import Limits
from tests.export.cases import LABELS, fit_label, statements, wide
from tests.support.data import mixed
from tests.support.labs import DuckDBLab, close_fit

WAREHOUSES = ("bigquery", "snowflake", "trino")


def on_sqlite(script, rows):
    """The rows of a script's last statement, or of the view that it creates."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE things ({', '.join(rows.column_names)})")
        slots = ", ".join("?" * rows.num_columns)
        connection.executemany(f"INSERT INTO things VALUES ({slots})", zip(*rows.to_pydict().values(), strict=True))
        found = [connection.execute(statement).fetchall() for statement in statements(script)][-1]
        return found or connection.execute("SELECT * FROM m_predictions").fetchall()


def assert_alike(found, expected):
    assert [row[-2] for row in found] == expected["prediction"].to_pylist()
    assert [row[-1] for row in found] == pytest.approx(expected["probability"].to_pylist(), abs=1e-9)


def resolved(query, dialect, columns=("x", "z", "colour", "size", "y")):
    """Raises unless each name resolves, against a table that was created without quotes."""
    tree = qualify(
        sqlglot.parse_one(query, dialect), dialect=dialect, schema={"things": dict.fromkeys(columns, "TEXT")}
    )
    tables = {table.name for table in tree.find_all(exp.Table)} - {cte.alias for cte in tree.find_all(exp.CTE)}
    assert tables == {"THINGS" if dialect == "snowflake" else "things"}
    return tree


def small(lab, algorithm):
    """k-NN gets enough rows to search by cells."""
    options = close_fit(algorithm, {"max_depth": 2, "trees": 2, "hidden": (2,), "max_iter": 2, "generations": 2})
    return lab.fit(algorithm, mixed(210 if algorithm == "knn" else 40), **options)


def test_names_resolve_and_no_arbitrary_numbering_is_read_twice(duck, algorithm):
    model = small(duck, algorithm)
    for dialect in WAREHOUSES:
        tree = resolved(model.export("things", dialect=dialect), dialect)
        assert [name.lower() for name in tree.named_selects[-2:]] == ["prediction", "probability"]
        reads = Counter(table.name for table in tree.find_all(exp.Table))
        for window in tree.find_all(exp.Window):
            if isinstance(window.this, exp.RowNumber) and not window.find(exp.Column):
                assert reads[window.find_ancestor(exp.CTE).alias] == 1


@pytest.mark.parametrize("algorithm", ["boosting", "knn", "svm"])
def test_a_cte_may_be_evaluated_anew_for_each_use(duck, algorithm, monkeypatch):
    monkeypatch.setattr("sqlmine.algorithms.ensembles.ensemble._MOST_TERMS", -1)  # so that the trees are a table
    model = small(duck, algorithm)
    rows = duck.table(mixed(60, seed=1).append_column("id", pa.array(range(60))))
    tree = sqlglot.parse_one(model.prediction_sql(rows), "duckdb")
    while cte := tree.find(exp.CTE):
        for table in [table for table in tree.find_all(exp.Table) if table.name == cte.alias]:
            table.replace(cte.this.subquery(table.alias_or_name))
        (cte if len(cte.parent.expressions) > 1 else cte.parent).pop()
    for distinct in list(tree.find_all(exp.Distinct)):
        shuffled = sqlglot.parse_one(f"FROM ({distinct.parent.sql('duckdb')}) ORDER BY RANDOM() LIMIT 100", "duckdb")
        distinct.parent.replace(shuffled)
    expected = model.predict(rows)
    duck.connection.execute("PRAGMA disable_optimizer")
    assert_alike(duck.connection.execute(f"FROM ({tree.sql('duckdb')}) ORDER BY id").fetchall(), expected)


@pytest.mark.parametrize("source", ["FROM {} LIMIT 5", "FROM {} WHERE RANDOM() < 0.5", "FROM {} USING SAMPLE 50%"])
def test_a_source_that_changes_is_not_read_twice(duck, source):
    model = duck.fit("knn", mixed(20))
    with pytest.raises(SqlmineError, match="reads its source twice"):
        model.export(f"SELECT * {source.format(duck.last_table)}", dialect="trino")


def test_snowflake_keeps_the_case_only_of_a_name_that_needs_quotes(duck):
    model = duck.fit("id3", {"order": [1, 2], "Bill length": [1, 2], "y": ["a", "b"]})
    source = f'SELECT "order", "Bill length" FROM "{duck.table(duck.db.sql(f"FROM {duck.last_table}"), "things")}"'
    for given in ("things", source):
        resolved(model.export(given, dialect="snowflake"), "snowflake", ['"ORDER"', '"Bill length"', "y"])
    assert 'FROM "SHOP"."orders"\n' in model.export('shop."orders"', dialect="snowflake")


# From each engine's manual.
KNOWN_TYPES = {
    "bigquery": "INT64 FLOAT64 BIGNUMERIC STRING DATE",
    "snowflake": "TINYINT SMALLINT INTEGER BIGINT DECIMAL FLOAT DOUBLE VARCHAR DATE",
    "trino": "TINYINT SMALLINT INTEGER BIGINT DECIMAL REAL DOUBLE VARCHAR DATE UUID",
}


@pytest.mark.parametrize(("type_name", "values"), LABELS, ids=lambda value: str(value)[:24])
def test_a_label_gets_a_type_that_the_engine_knows(duck, type_name, values):
    model = fit_label(duck, type_name, values)
    assert [
        str(row[1]) for row in on_sqlite(model.export("things", dialect="sqlite"), pa.table({"x": [0, 1]}))
    ] == values
    for dialect, known in KNOWN_TYPES.items():
        casts = re.findall(r"END\s+AS ([A-Z]\w+)", model.export("things", dialect=dialect).rpartition("SELECT")[2])
        assert set(casts) <= set(known.split())


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_a_deep_tree_runs_on_sqlite(duck, algorithm):
    """Alternating labels give a chain of splits. C4.5 nests more, to weigh every branch for a missing value."""
    x = np.arange(600)
    model, given = duck.fit(algorithm, {"x": x, "y": (x // 30) % 2}), pa.table({"x": [*range(0, 600, 7), None]})
    assert_alike(on_sqlite(model.export("things", dialect="sqlite", form="view"), given), model.predict(given))


def test_no_expression_is_too_large_for_trino(duck):
    """Trino writes a value that is used once into its user, and compiles the result as one method."""
    model = duck.fit("neural_net", wide(20, 16), hidden=(12,), max_iter=1)
    tree = sqlglot.parse_one(model.export("things", dialect="trino"), "trino")
    values = {alias.alias: alias.this for alias in tree.find_all(exp.Alias)}
    uses = Counter(column.name for value in values.values() for column in value.find_all(exp.Column))

    def size(value):
        written_in = [values.get(column.name) for column in value.find_all(exp.Column) if uses[column.name] == 1]
        return len(list(value.find_all(exp.Column, exp.Literal))) + sum(map(size, filter(None, written_in)))

    assert max(map(size, values.values())) < 300


def test_long_lists_and_tables_are_single_constants_on_trino(duck):
    """An array takes 254 items, and VALUES is slow to plan."""
    moments = np.datetime64("2024-01-01T00:00:00") + np.arange(260)
    rows = {"x": np.arange(260) + 0.5, "seen": moments, "y": np.arange(260) % 2}
    query = duck.fit("svm", rows, categorical=["x", "seen"]).export("things", dialect="trino")
    tree = sqlglot.parse_one(query, "trino")
    assert not tree.find(exp.Values)
    assert max(len(node.expressions or node.args["ifs"]) for node in tree.find_all(exp.Array, exp.Case)) <= 254
    assert "AS TIMESTAMP(6))" in query and "AS TIMESTAMP)" not in query


def test_too_many_stages_or_joined_features_are_refused(duck, large, monkeypatch):
    monkeypatch.setattr("sqlmine.algorithms.ensembles.ensemble._MOST_TERMS", -1)  # so that the trees are a table
    model = duck.fit("boosting", mixed(40), trees=1, max_depth=1)
    monkeypatch.setattr(type(DIALECTS["trino"]), "limits", Limits(stages=10, joined_features=50))
    with pytest.raises(SqlmineError, match="stages, and trino's limit is 10"):
        model.export(dialect="trino")
    with pytest.raises(SqlmineError, match="64 kB, and trino's limit is 50"):
        large.export(dialect="trino")


def test_costs_among_many_classes(duck):
    rows = pa.table({"x": list("abcdefghij"), "y": range(10)})
    model = duck.fit("naive_bayes", rows, costs={(0, 1): 5})
    assert_alike(on_sqlite(model.export("things", dialect="sqlite"), rows), model.predict(rows))


@pytest.fixture(scope="module")
def large():
    """A model whose rows take over 1 MB."""
    with DuckDBLab() as lab:
        rows = pa.table(wide(100, 60)).append_column("note", [[f"{at % 2}{'x' * 10_000}" for at in range(100)]])
        yield lab.fit("knn", rows)


@pytest.mark.parametrize("dialect", WAREHOUSES)
def test_a_large_model_gets_a_table_or_a_refusal(large, dialect):
    sizes = [len(statement.encode()) for statement in statements(large.export("things", dialect=dialect, form="view"))]
    assert sum(sizes) > 1_000_000 > max(sizes) and sizes[-1] < 256_000
    with pytest.raises(SqlmineError, match=f"{dialect}'s limit for a statement is 1,000,000. Export it as"):
        large.export("things", dialect=dialect, form="dbt")


def test_a_view_on_bigquery_is_shorter_than_a_statement(duck):
    levels = [f"{at:0100}x" for at in range(1500)]
    model = duck.fit("naive_bayes", {"x": levels, "y": [at % 2 for at in range(1500)]})
    assert len(statements(model.export("things", dialect="bigquery"))) == 1
    assert model.export("things", dialect="bigquery", form="dbt").startswith("{{ config(materialized='table') }}")
    with pytest.raises(SqlmineError, match="bigquery's limit for a view is 256,000"):
        model.export("things", dialect="bigquery", form="view")


def test_a_script_can_run_again_and_gives_nothing_from_half_a_table(duck, monkeypatch):
    monkeypatch.setattr(type(DIALECTS["sqlite"]), "limits", Limits(statement_bytes=8_000))
    model, rows = duck.fit("knn", mixed(190)), mixed(30, seed=1)
    script = statements(model.export("things", dialect="sqlite"))
    assert_alike(on_sqlite(";\n\n".join(script * 2), rows), model.predict(rows))
    with pytest.raises(sqlite3.Error, match="run the whole script again"):
        on_sqlite(";\n\n".join(script[:2] + script[3:]), rows)
