"""Times sqlmine beside its peers in one run: make benchmark ONLY="[--rows N] [name ...]"."""

import argparse
import logging
import platform
import warnings

import drift
import duckdb
import embeddings
import ensembles
import groups
import on_postgres
import on_spark
import scoring
import sizes
import text
import training
from harness import THREADS, Bench, Line

MODULES = (training, ensembles, text, embeddings, scoring, drift, groups, sizes, on_postgres, on_spark)
BENCHMARKS = {benchmark.__name__: benchmark for module in MODULES for benchmark in module.BENCHMARKS}
# These take long, or need a server or the public data sets, so they run only when named.
ON_REQUEST = ("spark", "postgres", "adult", "large_forest", "ten_million", "fifty_million", "memory", "first_row")
ON_REQUEST += ("groups_cart",)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    bench = Bench(arguments.rows)
    print(f"{arguments.rows:,} rows, {THREADS} threads, {platform.machine()}, DuckDB {duckdb.__version__}\n")
    print(Line.HEADER)
    for name in arguments.names or [name for name in BENCHMARKS if name not in ON_REQUEST]:
        for line in BENCHMARKS[name](bench):
            print(line, flush=True)
        for model in set(bench.db.models()["name"].to_pylist()):
            bench.db.drop(model)


if __name__ == "__main__":
    main()
