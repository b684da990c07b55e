"""The record of a query that ran."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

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
    is_check: bool = False  # it reads or profiles the source, and is no part of the method
    result_sql: str = ""  # the SELECT that shows the result, if `sql` only stores it
    # For a script, where nobody chooses: a name for the result, and statements that stop if a choice would differ.
    result_name: str = ""
    guards: list[str] = field(default_factory=list)
    deciding: Sequence[str] = ()  # patterns for the columns of `result` that the catalog may store
    details: dict[str, Any] = field(default_factory=dict, repr=False)  # what only a replay records, for a lesson


def without_decimals(table: pa.Table) -> pa.Table:
    """Engines differ in which sums are decimals."""
    for at, column in enumerate(table.schema):
        if pa.types.is_decimal(column.type):
            values = pa.array([None if v is None else float(v) for v in table[at].to_pylist()], pa.float64())
            table = table.set_column(at, column.name, values)
    return table


def plain_types(rows: pa.Table) -> dict[str, str]:
    """The plainest SQL type that holds each column."""

    def name(kind: pa.DataType) -> str:
        if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
            return f"{name(kind.value_type)}[]"
        if pa.types.is_integer(kind):
            return "BIGINT"
        return "DOUBLE" if pa.types.is_floating(kind) or pa.types.is_decimal(kind) else "VARCHAR"

    return {column.name: name(column.type) for column in rows.schema}
