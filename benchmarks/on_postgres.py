"""A throwaway PostgreSQL server with its default settings. The peers fetch its rows by COPY."""

import io

import psycopg
import pyarrow.csv
from ensembles import boost
from harness import QUICK, Bench
from sklearn.tree import DecisionTreeClassifier
from training import MixedBayes

import sqlmine
from tests.support.servers import postgres_server


class PostgresBench(Bench):
    def __init__(self, local, url):
        self._local, self._client, self.db = local, psycopg.connect(url, autocommit=True), sqlmine.connect(url)
        self._loaded = set()

    def table(self, name):
        for table in {name, f"{name}_test"} - self._loaded:
            rows, text = self._local.fetch(f"FROM {table}"), io.BytesIO()
            columns = (f"{field.name} {'text' if field.type == 'string' else 'float8'}" for field in rows.schema)
            self._client.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            pyarrow.csv.write_csv(rows, text)
            with self._client.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(text.getvalue())
            self._client.execute(f"VACUUM ANALYZE {table}")
            self._loaded.add(table)
        return name

    def scoring_queries(self, model, table):
        exported = f"SELECT prediction FROM ({model.prediction_sql(table)}) AS scored"
        return super().scoring_queries(model, table) | {" by its SELECT": exported}

    def fetch(self, sql):
        with self._client.cursor().copy(f"COPY ({sql}) TO STDOUT (FORMAT csv, HEADER)") as copy:
            return pyarrow.csv.read_csv(io.BytesIO(b"".join(copy)))


def postgres(local):
    with postgres_server() as url:
        bench, cart = PostgresBench(local, url), {"algorithm": "cart"} | QUICK["cart"]
        duels = (
            bench.duel("naive Bayes", {"algorithm": "naive_bayes"}, "scikit-learn", MixedBayes(), score=True),
            bench.duel("CART, depth 8", cart, "scikit-learn", DecisionTreeClassifier(max_depth=8), score=True),
            boost(bench, "million"),
        )
        for line in (line for duel in duels for line in duel):
            line.task += " on PostgreSQL"
            yield line


BENCHMARKS = (postgres,)
