"""Calls of DuckDB's readers that read just the files that were named, with just their own columns."""

from __future__ import annotations

import glob
import re
from collections.abc import Sequence

from sqlglot import exp

from sqlmine.sources.cells import literal
from sqlmine.sources.reader import Reader


def scan(reader: Reader, function: str, options: str, paths: Sequence[str], pattern: str | None) -> exp.Expr:
    """A `pattern` that gave the paths is kept, so that the SQL also reads files that come later."""
    exact = [literal(path if "://" in path else glob.escape(path)) for path in paths]
    files = literal(pattern) if pattern else exact[0] if len(exact) == 1 else f"[{', '.join(exact)}]"

    def call(*more: str) -> exp.Expr:
        return exp.Var(this=f"{function}({', '.join(filter(None, (files, options, 'union_by_name = true', *more)))})")

    # DuckDB makes a column of each folder named like month=5, even over a column that the files have.
    keys = {key.lower() for path in paths for key in re.findall(r"([^/\\=]+)=[^/\\]*(?=[/\\])", path)}
    if not keys:
        return call()
    own = call("hive_partitioning = false")
    if (len(paths) == 1 and not pattern) or keys & {column.name.lower() for column in reader.describe(own)}:
        return own
    return call("hive_types_autocast = false" if function == "read_csv" else "")
