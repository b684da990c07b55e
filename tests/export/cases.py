"""What the quick tests and those on Trino share."""

import numpy as np

# A type, and two labels as they print.
LABELS = [
    ("UTINYINT", ["1", "255"]),
    ("USMALLINT", ["1", "65535"]),
    ("UINTEGER", ["1", str(2**32 - 1)]),
    ("UBIGINT", ["1", str(2**64 - 1)]),
    ("TINYINT", ["-128", "1"]),
    ("HUGEINT", ["1", "2"]),
    ("HUGEINT", ["1", str(2**127 - 1)]),
    ("UHUGEINT", ["1", str(2**128 - 1)]),
    ("DECIMAL(4,0)", ["1", "2"]),
    ("DECIMAL(4,1)", ["0.5", "1.5"]),
    ("FLOAT", ["0.5", "1.5"]),
    ("DOUBLE", ["0.0005", "1.5"]),
    ("DATE", ["2024-01-01", "2024-01-02"]),
    ("ENUM('b', 'a')", ["a", "b"]),
    ("UUID", ["00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000002"]),
]


def fit_label(duck, type_name, values):
    """A model that gives the first label for x = 0, and the second for x = 1."""
    rows = f"SELECT x, CAST(y AS {type_name}) AS y FROM (VALUES (0, '{values[0]}'), (1, '{values[1]}')) AS t(x, y)"
    return duck.db.train("m", rows, target="y", algorithm="id3", features=["x"])


def wide(rows, features):
    numbers = np.random.default_rng(0).normal(size=(features, rows))
    return {f"x{at}": column for at, column in enumerate(numbers)} | {"y": numbers[0] > 0}


def statements(script):
    return script.removesuffix(";").split(";\n\n")
