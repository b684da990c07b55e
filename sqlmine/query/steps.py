"""The record of a query that ran."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa

KEPT_ROWS = 200


@dataclass
class Step:
    """A training query as it ran.

    `result` holds at most `KEPT_ROWS` rows of the `rows` that there were, and is None for large work
    tables. `note` says what Python chose from it, and `uses_python` that the query calls a Python UDF.
    """

    title: str
    sql: str
    result: pa.Table | None = None
    rows: int | None = None
    note: str = ""
    uses_python: bool = False
    preparing: bool = False  # it reads or profiles the source, as for any algorithm
    result_sql: str = ""  # the SELECT that shows the result, if `sql` only stores it


def without_decimals(table: pa.Table) -> pa.Table:
    """Engines differ in which sums are decimals."""
    for at, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            table = table.set_column(
                at, field.name, pa.array([None if v is None else float(v) for v in table[at].to_pylist()], pa.float64())
            )
    return table


def plain_types(rows: pa.Table) -> dict[str, str]:
    """The plainest SQL type that holds each column."""

    def name(kind: pa.DataType) -> str:
        if pa.types.is_integer(kind):
            return "BIGINT"
        return "DOUBLE" if pa.types.is_floating(kind) or pa.types.is_decimal(kind) else "VARCHAR"

    return {field.name: name(field.type) for field in rows.schema}
