"""Arrow values as Python's, with text for those that Python would refuse or alter."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

_MICROSECONDS_A_DAY = 86_400_000_000


def has_interval(kind: pa.DataType) -> bool:
    inner = (kind.field(at).type for at in range(kind.num_fields))
    return pa.types.is_interval(kind) or any(map(has_interval, inner))


def python_values(values: pa.Array) -> list[Any]:
    """A column with an interval, an infinite date or the like comes as DuckDB prints it."""
    if not (has_interval(values.type) or _is_beyond_python_time(values)):
        with suppress(OverflowError, ValueError):
            return list(values.to_pylist(maps_as_pydicts="lossy"))
    with duckdb.connect() as printer:
        printer.register("given", pa.table({"value": values}))
        return [text for (text,) in printer.execute("SELECT CAST(value AS VARCHAR) FROM given").fetchall()]


def _is_beyond_python_time(values: pa.Array) -> bool:
    """Python's times have no nanoseconds, and no 24:00."""
    if not pa.types.is_time64(values.type):
        return False
    return bool(values.type.unit == "ns" or pc.max(values.cast(pa.int64())).as_py() == _MICROSECONDS_A_DAY)


def rows_of(table: pa.Table) -> Iterator[list[Any]]:
    for batch in table.to_batches(max_chunksize=10_000):
        columns = map(python_values, batch.columns)
        yield from map(list, zip(*columns, strict=True))


def exact_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):  # as DuckDB reads it back
        return "".join(f"\\x{byte:02X}" for byte in value)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def plain(value: Any) -> Any:
    """`value` as JSON can hold it."""
    if isinstance(value, pa.Table):
        return [dict(zip(value.column_names, map(plain, row), strict=True)) for row in rows_of(value)]
    if isinstance(value, dict):
        return {exact_text(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else exact_text(value)
