"""The generated table, and timing of sqlmine beside a peer."""

import os
import time
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import sqlmine

THREADS = os.cpu_count()
NUMBERS = [f"x{at}" for at in range(1, 15)]
CATEGORIES = {"c1": 2, "c2": 3, "c3": 5, "c4": 8, "c5": 12, "c6": 20}
QUICK = {"cart": {"max_depth": 8, "prune": False}, "naive_bayes": {}}


def generated(rows, start=0):
    """A SELECT of 14 DOUBLE columns (uniform, normal and skewed), 6 text columns and a non-linear label."""

    def uniform(salt):
        return f"((hash(i * 64 + {salt}) >> 11) + 0.5e0) / 9007199254740992e0"

    def number(at):
        if at <= 6:
            return uniform(at)
        normal = f"sqrt(-2 * ln({uniform(at)})) * cos(2 * pi() * {uniform(at + 20)})"
        return normal if at <= 12 else f"exp({normal})"

    columns = [f"{number(at)} AS {name}" for at, name in enumerate(NUMBERS, 1)]
    columns += [
        f"'{name}_' || CAST(floor({uniform(40 + at)} * {levels}) AS INT) AS {name}"
        for at, (name, levels) in enumerate(CATEGORIES.items())
    ]
    score = """3 * sin(6 * x1) + 6 * (x2 - 0.5) * x7 + 1.5 * x8 - 0.6 * x9 * x9 + ln(x13)
        + CASE WHEN c3 IN ('c3_0', 'c3_3') THEN 1.5 ELSE -0.5 END
        + CASE WHEN c1 = 'c1_0' AND x3 > 0.6 THEN 2 ELSE 0 END"""
    return f"""SELECT * EXCLUDE (noise), CASE WHEN {score} > ln(noise / (1 - noise)) THEN 'yes' ELSE 'no' END AS label
        FROM (SELECT {", ".join(columns)}, {uniform(60)} AS noise FROM range({start}, {start + rows}) AS t(i))"""


def encoded(connection, table, numbers=NUMBERS, categories=CATEGORIES, one_hot=False):
    """What a peer needs: the rows fetched through Arrow as a matrix, and the labels as 0 and 1."""
    rows = connection.sql(f"SELECT {', '.join([*numbers, *categories])}, label FROM {table}").to_arrow_table()
    columns = [rows[name].to_numpy() for name in numbers]
    for name, levels in categories.items():
        codes = pc.index_in(rows[name], pa.array([f"{name}_{at}" for at in range(levels)])).to_numpy()
        columns += [codes == at for at in range(levels)] if one_hot else [codes]
    return np.array(columns, dtype=np.float64).T, pc.equal(rows["label"], "yes").to_numpy()


def timed(work, repeats=3):
    """The best time in seconds, and the last result. Slow work runs once."""
    best = float("inf")
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - started)
        if best > 4:
            break
    return best, result


class Bench:
    def __init__(self, rows, trees):
        self.rows, self.trees = rows, trees
        self.connection = duckdb.connect(config={"threads": THREADS, "memory_limit": "8GB"})
        self.connection.execute("SET enable_progress_bar = false")
        self.connection.execute(f"CREATE TABLE train AS {generated(rows)}")
        self.connection.execute(f"CREATE TABLE test AS {generated(rows // 10, start=rows)}")
        self.db = sqlmine.connect(self.connection)

    def train(self, algorithm, source="train", **options):
        return timed(lambda: self.db.train(algorithm, source, target="label", algorithm=algorithm, **options))

    def accuracy(self, model):
        return model.evaluate("test").accuracy

    def query(self, sql):
        return timed(lambda: self.connection.sql(sql).to_arrow_table())


@dataclass
class Line:
    task: str
    ours: float
    peer: str
    theirs: float
    fetch: float = 0.0
    remark: str = ""

    HEADER = (
        "| Task | sqlmine | Peer | Peer's time | without fetch | Speed-up | without fetch | Remark |\n"
        "| --- | ---: | --- | ---: | ---: | ---: | ---: | --- |"
    )

    def __str__(self):
        whole = self.theirs + self.fetch
        bare = (f"{self.theirs:.2f} s", f"{self.theirs / self.ours:.2f}×") if self.fetch else ("", "")
        cells = [
            self.task,
            f"{self.ours:.2f} s",
            self.peer,
            f"{whole:.2f} s",
            bare[0],
            f"{whole / self.ours:.2f}×",
            bare[1],
        ]
        return f"| {' | '.join(cells)} | {self.remark} |"
