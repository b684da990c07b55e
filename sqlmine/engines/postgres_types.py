"""PostgreSQL's types as sqlmine's kinds and as Arrow."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import psycopg
import pyarrow as pa

from sqlmine.engines.base import Column
from sqlmine.engines.dialects import dialect_named
from sqlmine.engines.kinds import Kind

# By the name in pg_type: the kind, DuckDB's spelling and the Arrow type.
TYPES = {
    "int2": (Kind.INTEGER, "SMALLINT", pa.int16()),
    "int4": (Kind.INTEGER, "INTEGER", pa.int32()),
    "int8": (Kind.INTEGER, "BIGINT", pa.int64()),
    "float4": (Kind.FLOAT, "FLOAT", pa.float32()),
    "float8": (Kind.FLOAT, "DOUBLE", pa.float64()),
    "numeric": (Kind.FLOAT, "DECIMAL(38,9)", None),
    "bool": (Kind.BOOLEAN, "BOOLEAN", pa.bool_()),
    "text": (Kind.TEXT, "VARCHAR", pa.string()),
    "uuid": (Kind.TEXT, "UUID", None),
    "date": (Kind.DATE, "DATE", pa.date32()),
    "timestamp": (Kind.TIMESTAMP, "TIMESTAMP", pa.timestamp("us")),
    "timestamptz": (Kind.INSTANT, "TIMESTAMP WITH TIME ZONE", pa.timestamp("us", "UTC")),
    "time": (Kind.TIME, "TIME", pa.time64("us")),
}
_TEXT_CATEGORIES = "SE"  # strings and enums


def column(described: psycopg.Column, type_name: str, category: str) -> Column:
    if type_name == "numeric" and described.precision and described.precision <= 38:
        kind = Kind.FLOAT if described.scale else Kind.INTEGER
        return Column(described.name, kind, f"DECIMAL({described.precision},{described.scale or 0})")
    if found := TYPES.get("text" if category in _TEXT_CATEGORIES else type_name):
        return Column(described.name, *found[:2])
    return Column(described.name, Kind.OTHER, type_name)


def declared(local: Column) -> str:
    """The type in which to upload a column of a file or a frame."""
    if local.kind == Kind.OTHER:
        return "JSON"
    plain = {Kind.TEXT: "VARCHAR", Kind.TIMESTAMP: "TIMESTAMP", Kind.TIME: "TIME"}.get(local.kind, local.type)
    return dialect_named("postgres").type_name(plain)


def copied(values: pa.Array) -> list[Any]:
    if pa.types.is_nested(values.type) or pa.types.is_binary(values.type) or pa.types.is_interval(values.type):
        return [None if value is None else json.dumps(value, default=str) for value in values.to_pylist()]
    return list(values.to_pylist())


def arrow(described: Sequence[psycopg.Column], rows: Sequence[Sequence[Any]]) -> pa.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(described)
    arrays = [_array(column, values) for column, values in zip(described, columns, strict=True)]
    return pa.table(arrays, names=[column.name for column in described])


def _array(described: psycopg.Column, values: Sequence[Any]) -> pa.Array:
    info = psycopg.postgres.types.get(described.type_code)
    name = info.name if info and info.oid == described.type_code else ""
    if name in TYPES and TYPES[name][2] is not None:
        return pa.array(values, TYPES[name][2])
    if name == "numeric" and described.precision and described.precision <= 38:
        return pa.array(values, pa.decimal128(described.precision, described.scale or 0), from_pandas=True)
    known = [value for value in values if value is not None]
    try:
        if name == "jsonb" and known and all(isinstance(value, dict) for value in known):  # as sqlmine_proba gives
            return pa.array(
                [None if v is None else list(v.items()) for v in values], pa.map_(pa.string(), pa.float64())
            )
        if known and name != "uuid":
            return pa.array(values)
    except (pa.ArrowException, TypeError, OverflowError):
        pass  # Arrow has no type for it, so it comes as text
    as_text = json.dumps if name.startswith("json") else str
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())
