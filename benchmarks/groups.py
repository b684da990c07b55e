"""A model for each of a hundred groups beside one model of all rows, with publishing: python -m benchmarks.groups"""

import argparse
import time

import duckdb

import sqlmine
from benchmarks.tables import generated

CASES = {
    "naive_bayes": ("naive_bayes", {}),
    "naive_bayes_uncalibrated": ("naive_bayes", {"calibrate": False}),
    "cart_depth_4_unpruned": ("cart", {"max_depth": 4, "prune": False}),
    "cart": ("cart", {}),
}


def timed(call, *arguments, **options):
    """What it gives, and the CPU seconds that it takes."""
    started = time.process_time()
    return call(*arguments, **options), time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--groups", type=int, default=100)
    given = parser.parse_args()
    connection = duckdb.connect(config={"threads": 1})
    db, group = sqlmine.connect(connection), f"'shop_' || hash(x1, x2) % {given.groups}"
    connection.execute(f"CREATE TABLE t AS SELECT *, {group} AS shop FROM ({generated(given.rows)})")
    db.train("warm", "SELECT * FROM t LIMIT 500", target="label", algorithm="naive_bayes")
    for case in given.cases:
        algorithm, options = CASES[case]
        seconds = []
        for way in ({"exclude": ["shop"]}, {"by": "shop"}):
            seconds.append(timed(db.train, "m", "t", target="label", algorithm=algorithm, **options, **way)[1])
            seconds.append(timed(db.sql, "SELECT COUNT(DISTINCT sqlmine_predict('m', t)) FROM t")[1])
        one, scored_one, each, scored_each = seconds
        print(f"{case}: one model {one:.2f} s, by group {each:.2f} s ({each / one:.1f} times);", end=" ")
        print(f"scoring {scored_one:.2f} s and {scored_each:.2f} s")


if __name__ == "__main__":
    main()
