"""Timing of sqlmine beside a peer."""

import os
import time
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tables
from sklearn.metrics import log_loss

import sqlmine

THREADS = os.cpu_count()
QUICK = {"cart": {"max_depth": 8, "prune": False}, "naive_bayes": {}}


class Export:
    """What a peer needs: the rows as a matrix, and the labels as numbers. The first rows that it sees fix the codes."""

    def __init__(self, fetch, one_hot=False):
        self._fetch, self._one_hot, self._levels = fetch, one_hot, {}
        self.categorical = []

    def __call__(self, table):
        rows, columns = self._fetch(f"SELECT * FROM {table}"), []
        for name in rows.drop_columns("label").column_names:
            if pa.types.is_timestamp(rows[name].type):
                columns.append(rows[name].cast(pa.int64()).to_numpy())
            elif not pa.types.is_string(rows[name].type):
                columns.append(rows[name].to_numpy())
            elif self._one_hot:
                codes = self._codes(rows, name)
                columns += [codes == at for at in range(len(self._levels[name]))]
            else:
                self.categorical = sorted({*self.categorical, len(columns)})
                columns.append(self._codes(rows, name))
        return np.array(columns, dtype=np.float64).T, self._codes(rows, "label")

    def _codes(self, rows, name):
        if name not in self._levels:
            self._levels[name] = rows[name].unique().drop_null().sort()
        return pc.index_in(rows[name], self._levels[name]).to_numpy()


def timed(work, repeats=3):
    """The best time in seconds, and the last result. Slow work runs once."""
    best = float("inf")
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - started)
        if best > 6:
            break
    return best, result


class Bench:
    def __init__(self, rows):
        self.rows = rows
        self.connection = duckdb.connect(config={"threads": THREADS, "memory_limit": "8GB"})
        self.connection.execute("SET enable_progress_bar = false")
        self.db = sqlmine.connect(self.connection)
        self.table("million")

    def table(self, name):
        return tables.make(self.connection, name, self.rows)

    def fetch(self, sql):
        return self.connection.sql(sql).to_arrow_table()

    def train(self, algorithm, source="million", **options):
        return timed(lambda: self.db.train(algorithm, source, target="label", algorithm=algorithm, **options))

    def query(self, sql):
        return timed(lambda: self.fetch(sql))

    def duel(self, task, options, peer_name, peer, table="million", *, one_hot=False, score=False):
        """Both sides train on `table`, and with `score` predict its rows."""
        ours, model = self.train(source=self.table(table), **options)
        export = Export(self.fetch, one_hot)
        fetch, (x, y) = timed(lambda: export(table))
        hints = {"categorical_feature": export.categorical} if type(peer).__name__ == "LGBMClassifier" else {}
        theirs, peer = timed(lambda: peer.fit(x, y, **hints))
        test_x, test_y = export(f"{table}_test")
        report = model.evaluate(f"{table}_test")
        if hasattr(peer, "predict_proba"):
            quality = f"log loss {report.log_loss:.4f} against {log_loss(test_y, peer.predict_proba(test_x)):.4f}"
        else:
            quality = f"accuracy {report.accuracy:.4f} against {np.mean(peer.predict(test_x) == test_y):.4f}"
        yield Line(f"Train {task}", table, ours, peer_name, theirs, fetch, quality)
        if score:
            yield from self._scoring(task, model, table, peer_name, timed(lambda: peer.predict(x))[0], fetch)

    def column_duel(self, task, options, peer, table, export):
        """As `duel`, beside scikit-learn, for a table whose one column `export` hands over in a form of its own."""
        ours, model = self.train(source=table, **options)
        fetch, (x, y) = timed(lambda: export(self, table))
        theirs, peer = timed(lambda: peer.fit(x, y))
        accuracy = model.evaluate(f"{table}_test").accuracy
        quality = f"accuracy {accuracy:.4f} against {peer.score(*export(self, f'{table}_test')):.4f}"
        yield Line(f"Train {task}", table, ours, "scikit-learn", theirs, fetch, quality)
        yield from self._scoring(task, model, table, "scikit-learn", timed(lambda: peer.predict(x))[0], fetch)

    def _scoring(self, task, model, table, peer_name, theirs, fetch):
        size = f"{len(model.export(table)):,} bytes of SQL"
        for how, sql in self.scoring_queries(model, table).items():
            yield Line(f"Score {task}{how}", table, self.query(sql)[0], peer_name, theirs, fetch, size)

    def scoring_queries(self, model, table):
        return {"": f"SELECT sqlmine_predict('{model.name}', t) FROM {table} t"}


@dataclass
class Line:
    task: str
    table: str
    ours: float
    peer: str
    theirs: float
    fetch: float = 0.0
    remark: str = ""

    HEADER = (
        "| Task | Table | sqlmine | Peer | Peer's time | Its fetch | Speed-up | Remark |\n"
        "| --- | --- | ---: | --- | ---: | ---: | ---: | --- |"
    )

    def __str__(self):
        whole, fetch = self.theirs + self.fetch, f"{self.fetch:.2f} s" if self.fetch else ""
        cells = [self.task, self.table.replace("_", " "), f"{self.ours:.2f} s", self.peer, f"{whole:.2f} s", fetch]
        return f"| {' | '.join(cells)} | {whole / self.ours:.2f}× | {self.remark} |"
