"""Tables that several tests use."""

import csv
import os
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "data"
REFERENCE = ROOT.parent / "shared" / "reference"
DATA_SETS = (
    "adult iris vote breast_cancer diabetes credit_g soybean contact_lenses segment kr_vs_kp penguins titanic"
).split()


def mixed(rows=160, seed=0, gaps=True):
    """Two numbers and two categories, with a label that three of them explain."""
    random = np.random.default_rng(seed)
    x, z = random.normal(size=rows).round(3), random.uniform(0, 100, rows).round(1)
    colour, size = random.choice(["red", "green", "blue"], rows), random.choice(["S", "L"], rows)
    score = 2.5 * x + 3 * (colour == "red") + (z - 50) / 40 - 1 + random.normal(size=rows) / 2

    def column(values):
        return pa.array(values.tolist(), mask=random.random(rows) < 0.06 if gaps else None)

    labels = np.where(score > 0, "yes", "no").tolist()
    return pa.table({"x": column(x), "z": z, "colour": column(colour), "size": size.tolist(), "y": labels})


def reference_file(name):
    if not REFERENCE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the reference data is not at {REFERENCE}")
    return REFERENCE / name


def reference_records(name):
    with reference_file(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def reference(name):
    """A reference data set with its `fold` column, and the name of its label."""
    path = reference_file(f"{name}.csv.gz" if name == "adult" else f"{name}.csv")
    numeric = {
        row["column"] for row in reference_records("columns.csv") if (row["dataset"], row["kind"]) == (name, "numeric")
    }
    with duckdb.connect() as helper:
        rows = helper.read_csv(str(path), all_varchar=True, header=True).to_arrow_table()
    types = {column: pa.float64() if column in numeric else pa.string() for column in rows.column_names}
    return rows.cast(pa.schema(types | {"fold": pa.int32()})), rows.column_names[-1]


def peer_results(algorithm):
    return {row["dataset"]: row for row in reference_records("peers.csv") if row["algorithm"] == algorithm}
