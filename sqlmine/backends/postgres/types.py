"""PostgreSQL's types as sqlmine's kinds and as Arrow."""

from __future__ import annotations

import json
import math
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import psycopg
import pyarrow as pa
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format

from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.sources.values import python_values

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
# Of the other types, those that reach Arrow unchanged. An array's name starts with an underscore.
FETCHED_AS_THEY_ARE = {"bytea", "_bool", "_date"}
_ARRAYS = {"_float4": pa.float32(), "_float8": pa.float64(), "_text": pa.string()}
_TEMPORAL = ("date", "timestamp", "timestamptz", "time")
_UNFIT = (pa.ArrowException, TypeError, ValueError, OverflowError)
# The most that Parquet's readers take.
_DECIMAL_DIGITS = 38

Rows = Sequence[Sequence[Any]]


class _TemporalLoader(Loader):
    """Gives text for what Python cannot hold, such as infinity, a year BC and 24:00."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert usual is not None
        # Without the connection it expects ISO dates, which every query asks for whatever the session's style is.
        self._load = usual(oid, None).load

    def load(self, data: Buffer) -> Any:
        try:
            return self._load(data)
        except psycopg.DataError:
            return bytes(data).decode()


def register_loaders(connection: psycopg.Connection[Any]) -> None:
    for name in _TEMPORAL:
        connection.adapters.register_loader(name, _TemporalLoader)


def column(described: psycopg.Column, type_name: str, category: str, item: Sequence[str] | None = None) -> Column:
    """`item` has the type name and the category of an array's items."""
    if item and (one := column(described, item[0], item[1])).kind.listed != Kind.OTHER:
        return Column(described.name, one.kind.listed, f"{one.type}[]")
    if type_name == "numeric" and described.precision and described.precision <= _DECIMAL_DIGITS:
        kind = Kind.FLOAT if described.scale else Kind.INTEGER
        return Column(described.name, kind, f"DECIMAL({described.precision},{described.scale or 0})")
    if found := TYPES.get("text" if category in _TEXT_CATEGORIES else type_name):
        return Column(described.name, *found[:2])
    is_record = category == "C" or type_name == "record"
    kind = Kind.JSON if type_name in ("json", "jsonb") else Kind.STRUCT if is_record else Kind.OTHER
    return Column(described.name, kind, type_name)


def _is_array(kind: pa.DataType) -> bool:
    """Whether it is uploaded as one. Other nested values become JSON."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_string)
    return pa.types.is_list(kind) and any(test(kind.value_type) for test in tests)


def declared(local: Column, arriving: pa.DataType) -> str:
    """The type in which to upload a column of a file or a frame."""
    if _is_array(arriving):
        item = local.item_type if local.kind == Kind.VECTOR else "VARCHAR"
        return dialect_named("postgres").type_name(f"{item}[]")
    if not local.kind.is_scalar:
        return {"BLOB": "BYTEA", "INTERVAL": "INTERVAL"}.get(local.type, "JSON")
    plain = {Kind.TEXT: "VARCHAR", Kind.TIMESTAMP: "TIMESTAMP", Kind.TIME: "TIME"}.get(local.kind, local.type)
    return dialect_named("postgres").type_name(plain)


def copied(values: pa.Array) -> list[Any]:
    if pa.types.is_nested(values.type) and not _is_array(values.type):
        return [None if v is None else json.dumps(_for_json(v), default=str) for v in python_values(values)]
    return python_values(values)


def _for_json(value: Any) -> Any:
    """Decimals stay numbers where that is exact. NaN and the infinities become text, as PostgreSQL writes them."""
    if isinstance(value, dict):
        return {key: _for_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_for_json, value))
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def arrow(described: Sequence[psycopg.Column], rows: Rows) -> pa.Table:
    arrays = [_array(column, values) for column, values in zip(described, _columns(described, rows), strict=True)]
    return pa.table(arrays, names=[column.name for column in described])


@contextmanager
def arrow_reader(described: Sequence[psycopg.Column], batches: Iterable[Rows]) -> Iterator[pa.RecordBatchReader]:
    """Where a column's type depends on all its values, the rows wait in a temporary file until it is known."""
    names, types = [column.name for column in described], arrow(described, []).schema.types

    def reader(given: Iterable[Rows]) -> pa.RecordBatchReader:
        typed = (
            pa.record_batch(list(map(_as_type, described, _columns(described, rows), types)), names) for rows in given
        )
        return pa.RecordBatchReader.from_batches(pa.schema(zip(names, types, strict=True)), typed)

    unsettled = [at for at, column in enumerate(described) if not _has_fixed_type(column)]
    if not unsettled:
        yield reader(batches)
        return
    met: dict[int, set[pa.DataType]] = {at: set() for at in unsettled}
    with tempfile.TemporaryFile() as waiting:
        count = 0
        for rows in batches:
            pickle.dump(rows, waiting)
            count += 1
            for at in unsettled:
                if known := [row[at] for row in rows if row[at] is not None]:
                    met[at].add(_array(described[at], known).type)
        types = [_common_type(met[at]) if met.get(at) else kind for at, kind in enumerate(types)]
        waiting.seek(0)
        yield reader(pickle.load(waiting) for _ in range(count))


def _columns(described: Sequence[psycopg.Column], rows: Rows) -> Rows:
    return list(zip(*rows, strict=True)) or [()] * len(described)


def _type_name(described: psycopg.Column) -> str:
    info = psycopg.postgres.types.get(described.type_code)
    return "" if info is None else info.name if info.oid == described.type_code else f"_{info.name}"


def _has_fixed_type(described: psycopg.Column) -> bool:
    name = _type_name(described)
    return not (name in (*_TEMPORAL, "numeric", "bytea") or name.startswith(("_", "json")))


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    try:
        (common,) = pa.unify_schemas([pa.schema({"v": kind}) for kind in types], promote_options="permissive").types
    except _UNFIT:
        return pa.string()
    return pa.string() if "decimal256" in str(common) else common


def _array(described: psycopg.Column, values: Sequence[Any]) -> pa.Array:
    name, known = _type_name(described), [value for value in values if value is not None]
    try:
        if name in TYPES and TYPES[name][2] is not None:
            return pa.array(values, TYPES[name][2])
        if name == "numeric" and described.precision and described.precision <= _DECIMAL_DIGITS:
            return pa.array(values, pa.decimal128(described.precision, described.scale or 0))
        if name == "jsonb" and known and all(map(_holds_probabilities, known)):
            return pa.array(values, pa.map_(pa.string(), pa.float64()))
        if name in _ARRAYS and not any(isinstance(item, list) for value in known for item in value[:1]):
            return pa.array(values, pa.list_(_ARRAYS[name]))
        if known and name != "uuid":
            return pa.array(values)
    except _UNFIT:
        pass  # Arrow has no type for it, so it comes as text
    return _as_type(described, values, pa.string())


def _holds_probabilities(value: Any) -> bool:
    """As sqlmine_proba gives them."""
    return isinstance(value, dict) and all(type(item) in (int, float) and 0 <= item <= 1 for item in value.values())


def _as_type(described: psycopg.Column, values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    def text(value: Any) -> str:
        if is_json or isinstance(value, list):
            return json.dumps(value, ensure_ascii=False, default=str)
        return f"{value:f}" if isinstance(value, Decimal) else str(value)

    is_json = _type_name(described).startswith("json")
    return pa.array([None if v is None else text(v) for v in values] if kind == pa.string() else values, kind)
