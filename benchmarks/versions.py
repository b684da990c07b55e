"""What publishing and calling cost with 200 stored versions, against one: python -m benchmarks.versions [case ...].

The two databases take turns, so that a busy machine slows both alike. It fails if a ratio is above 1.5.
"""

import logging
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

import sqlmine

VERSIONS, ROUNDS, LIMIT = 200, 25, 1.5
ROWS = "CREATE TABLE t AS SELECT i AS x, i % 7 AS z, i > 20 AS y FROM generate_series(1, 60) AS r(i)"
CALL = "SELECT sqlmine_predict('m', t) FROM t"


@contextmanager
def duckdb_file(folder, storage="v1.4.0"):
    """Each case gives a new database, and a function that runs a query in a client without sqlmine."""
    with duckdb.connect() as helper:
        helper.execute(f"ATTACH '{folder}/shop.duckdb' (STORAGE_VERSION '{storage}'); CREATE TABLE shop.first (x INT)")
    with sqlmine.connect(folder / "shop.duckdb") as db, duckdb.connect(folder / "shop.duckdb") as client:
        yield db, lambda query: client.execute(query).fetchall()


@contextmanager
def postgres(_):
    from tests.support.servers import PostgresLab, postgres_server

    with postgres_server() as url, PostgresLab(url) as lab, lab.client() as client:
        yield lab.db, lambda query: client.execute(query).fetchall()


CASES = {"postgres": postgres, "duckdb": duckdb_file, "duckdb_1x_file": lambda folder: duckdb_file(folder, "v1.0.0")}


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def one_round(db, client, saved):
    """Loading a saved model is publishing without the training."""
    times = {"publish": seconds(db.load, saved, name="extra")}
    db.drop("extra")
    client(CALL)
    times["sqlmine_predict"] = seconds(client, CALL)
    times["model.predict"] = seconds(lambda: db.model("m").predict("t"))
    return times


def measure(case, names):
    """The median time of each task, with one version and with the further ones that `names` name."""
    with ExitStack() as stack:
        sides = []
        for further in ([], names):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            db, client = stack.enter_context(case(folder))
            db.sql(ROWS)
            db.train("m", "t", target="y", algorithm="id3").save(saved := folder / "m.json")
            for name in further:
                db.load(saved, name=name)
            sides.append((db, client, saved))
        rounds = [[one_round(*side) for side in sides] for _ in range(ROUNDS)]
    return {task: [statistics.median(both[at][task] for both in rounds) for at in (0, 1)] for task in rounds[0][0]}


def main():
    logging.disable()
    shapes = {"one name": ["m"] * (VERSIONS - 1), f"{VERSIONS} names": [f"m{at}" for at in range(1, VERSIONS)]}
    print(f"| Case | Task | 1 version | {VERSIONS} versions | Ratio |\n| --- | --- | ---: | ---: | ---: |")
    worst = 0
    for case in sys.argv[1:] or CASES:
        for shape, names in shapes.items():
            for task, (one, many) in measure(CASES[case], names).items():
                worst = max(worst, many / one)
                cells = [f"{case}, {shape}", task, f"{one * 1000:.1f} ms", f"{many * 1000:.1f} ms", f"{many / one:.2f}"]
                print(f"| {' | '.join(cells)} |", flush=True)
    sys.exit(f"A ratio is above {LIMIT}." if worst > LIMIT else 0)


if __name__ == "__main__":
    main()
