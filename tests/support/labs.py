"""An engine with sqlmine on it, and the checks that most tests want."""

import math
from itertools import count

import duckdb
import pyarrow as pa
import pytest

import sqlmine
from sqlmine.algorithms import classifier_named

# Options that keep the slow methods quick.
QUICK = {"trees": 4, "candidates": ["naive_bayes", "id3"], "population": 30, "hidden": (12,)}
# Options under which a method follows a few rows as closely as it can, and quickly.
CLOSE_FIT = {"prune": False, "min_samples_leaf": 1, "k": 1} | QUICK


def close_fit(algorithm, options=CLOSE_FIT):
    declared = classifier_named(algorithm).options
    return {name: value for name, value in options.items() if name in declared}


def quick(algorithm):
    """The arguments for training with the defaults, but for those that take long."""
    return {"algorithm": algorithm} | close_fit(algorithm, QUICK)


def as_arrow(rows):
    """Columns from a mapping, an Arrow table or a DuckDB query."""
    if isinstance(rows, str):
        with duckdb.connect() as helper:
            return helper.sql(rows).to_arrow_table()
    return pa.table(rows)


class Lab:
    names = count(1)

    def __enter__(self):
        return self

    def table(self, rows, name=None):
        name = name or f"t{next(self.names)}"
        self.store(name, as_arrow(rows))
        self.last_table = name
        return name

    def fit(self, algorithm, rows, target="y", name="m", **options):
        """Train closely on every column."""
        rows = as_arrow(rows)
        features = [column for column in rows.column_names if column not in (target, options.get("sample_weight"))]
        options = {"features": features} | close_fit(algorithm) | options
        return self.db.train(name, self.table(rows), target=target, algorithm=algorithm, **options)

    def score(self, model, rows):
        """Each row's label and probabilities, once every way of scoring has agreed on them."""
        rows = as_arrow(rows)
        table = self.table(rows.append_column("seq", pa.array(range(rows.num_rows), pa.int64())))
        reference = f"'{model.name}@{model.version}'"
        called = self.db.sql(
            f"SELECT sqlmine_predict({reference}, t) AS label, sqlmine_proba({reference}, t) AS shares "
            f"FROM {table} t ORDER BY seq ASC"
        )
        labels, shares = self.labels(model, called["label"]), self.shares(model, called["shares"])
        assert len(labels) == rows.num_rows
        for row in shares:
            assert list(row) == model.classes
            assert all(math.isfinite(share) and share >= 0 for share in row.values())
            assert sum(row.values()) == pytest.approx(1, abs=1e-9)
        for scored in (model.predict(table), self.db.sql(model.prediction_sql(table))):
            scored = scored.select(["seq", "prediction", "probability"]).sort_by("seq")
            assert scored["prediction"].to_pylist() == labels
            expected = [row[label] for row, label in zip(shares, labels, strict=True)]
            assert scored["probability"].to_pylist() == pytest.approx(expected, abs=1e-9)
        return labels, shares

    def predict(self, model, rows):
        return self.score(model, rows)[0]

    def proba(self, model, rows):
        return self.score(model, rows)[1]

    def explain(self, model, rows):
        rows = as_arrow(rows)
        table = self.table(rows.append_column("seq", pa.array(range(rows.num_rows), pa.int64())))
        return self.column(f"SELECT sqlmine_explain('{model.name}@{model.version}', t) FROM {table} t ORDER BY seq ASC")

    def labels(self, model, column):
        return column.to_pylist()

    def shares(self, model, column):
        return [dict(pairs) for pairs in column.to_pylist()]

    def column(self, query):
        return self.db.sql(query)[0].to_pylist()


class DuckDBLab(Lab):
    engine = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        self.db = sqlmine.connect(self.connection)

    def __exit__(self, *_):
        self.connection.close()

    def store(self, name, rows):
        self.connection.register("given", rows)
        self.connection.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")
        self.connection.unregister("given")

    def work_tables(self):
        query = "SELECT table_name FROM information_schema.tables WHERE table_catalog = 'temp'"
        return self.column(query)


def flat(shares):
    """Probabilities as one list, for pytest.approx."""
    return [share for row in shares for share in row.values()]
