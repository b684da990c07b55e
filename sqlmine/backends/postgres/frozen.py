"""Fills a table so that even a transaction that began earlier sees its rows."""

from __future__ import annotations

import pyarrow as pa
from sqlglot import exp

from sqlmine.backends.postgres.connection import PostgresEngine


def refill_frozen(engine: PostgresEngine, table: exp.Table, rows: pa.Table) -> None:
    """For a migration: an older snapshot runs a version's rebuilt function, and would find its new table empty."""
    name = table.sql("postgres")
    engine.execute(f"TRUNCATE {name}")
    with engine.session.statement(), engine.connection.cursor().copy(f"COPY {name} FROM STDIN (FREEZE)") as copy:
        for row in zip(*rows.to_pydict().values(), strict=True):
            copy.write_row(row)
