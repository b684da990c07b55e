"""A Spark session, classic or over Spark Connect. Work tables are local checkpoints behind temporary views."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import ArrayType, DataType, StructType
from sqlglot import exp

from sqlmine.backends.spark import settings, tables
from sqlmine.errors import EngineError, SqlmineError, own_message
from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import BATCH_ROWS, Column, Engine, Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.table_names import parse_table
from sqlmine.sources.opening import open_uploaded
from sqlmine.sources.tables import unknown_table

_TYPES = {
    "tinyint": (Kind.INTEGER, "TINYINT"),
    "smallint": (Kind.INTEGER, "SMALLINT"),
    "int": (Kind.INTEGER, "INTEGER"),
    "bigint": (Kind.INTEGER, "BIGINT"),
    "float": (Kind.FLOAT, "FLOAT"),
    "double": (Kind.FLOAT, "DOUBLE"),
    "boolean": (Kind.BOOLEAN, "BOOLEAN"),
    "date": (Kind.DATE, "DATE"),
    "timestamp_ntz": (Kind.TIMESTAMP, "TIMESTAMP"),
    "timestamp": (Kind.INSTANT, "TIMESTAMP WITH TIME ZONE"),
    "time": (Kind.TIME, "TIME"),
    "variant": (Kind.JSON, "variant"),
    "array<void>": (Kind.VECTOR, "INTEGER[]"),
} | dict.fromkeys(["string", "varchar", "char"], (Kind.TEXT, "VARCHAR"))
# Python has no value for an interval of months, and a variant would come as its binary form.
_WITHOUT_PYTHON_TYPE = re.compile(r"(^|[<:,])(interval( year| month|(?=[>,]|$))|variant\b(?!:))")
# Tables up to this size are worked on in one partition, where every shuffle is skipped.
_SMALL_TABLE = 200_000
_SETTINGS = {
    # Inferring constraints takes exponential time on a sum over many columns, such as a distance.
    "spark.sql.constraintPropagation.enabled": "false",
    # The JVM never compiles a longer method, so a large CASE must be generated in pieces.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    # Each stage takes a few rounds to resolve, and two calls in one query can pass the default of 100.
    "spark.sql.analyzer.maxIterations": "10000",
}
_FOR_TRAINING = {"spark.sql.cteRecursionRowLimit": "-1", "spark.sql.cteRecursionLevelLimit": "-1"}
_FOR_SMALL_TABLES = {
    # Planning each stage anew, and compiling it, take longer than such a query runs.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    # Spark guesses a join's size as the product of its sides, and would shuffle it out of its one partition.
    "spark.sql.maxSinglePartitionBytes": str(2**63 - 1),
}
ABSENT = re.compile("PATH_NOT_FOUND|FILE_NOT_EXIST|FileNotFound|TABLE_OR_VIEW_NOT_FOUND")
_STORED_ROWS = re.compile("sqlmine_rows_[0-9a-f]{12}|/sqlmine_catalog/models/[0-9a-f]{12}/rows")
# A model whose files are dropped under a query must fail, and not score without its rows.
_FOR_STORED_ROWS = {"spark.sql.files.ignoreMissingFiles": "false", "spark.sql.files.ignoreCorruptFiles": "false"}


class SparkEngine(Engine):
    dialect = dialect_named("spark")
    prefers_single_scan = True

    def __init__(self, session: SparkSession, *, owned: bool, read_only: bool) -> None:
        super().__init__()
        self.session, self._owned, self._read_only = session, owned, read_only
        self._checkpoints: dict[str, DataFrame] = {}
        self._is_small: dict[str, bool] = {}  # by work table or view

    @classmethod
    def open(cls, database: object, read_only: bool) -> SparkEngine:
        if isinstance(database, SparkSession):
            return cls(database, owned=False, read_only=read_only)
        running = SparkSession.getActiveSession()
        with translated_errors():
            builder = SparkSession.builder.master(str(database)).appName("sqlmine")
            session = (
                builder.config("spark.ui.showConsoleProgress", "false").config("spark.log.level", "OFF").getOrCreate()
            )
        return cls(session, owned=running is None, read_only=read_only)

    def execute(self, sql: str) -> None:
        with self._running(sql):
            self.session.sql(sql).collect()

    def fetch(self, sql: str) -> pa.Table:
        with self._running(sql), self._suited_to(sql):
            frame = self.session.sql(sql)
            return frame.toArrow() if frame.columns else pa.table({})

    @contextmanager
    def stream(self, sql: str) -> Iterator[pa.RecordBatchReader]:
        with self._running(sql):
            frame = self.session.sql(sql)
            schema, rows = frame.limit(0).toArrow().schema, frame.toLocalIterator()
            batches = (
                pa.record_batch(list(map(_arrow_array, zip(*some, strict=True), schema.types)), schema)
                for some in iter(lambda: list(islice(rows, BATCH_ROWS)), [])
            )
            yield pa.RecordBatchReader.from_batches(schema, batches)

    def describe(self, relation: exp.Expr) -> tuple[Column, ...]:
        with self._running():
            fields = self.session.sql(f"SELECT * FROM {relation.sql('spark')}").schema.fields
        return tuple(_column(field.name, field.dataType) for field in fields)

    @contextmanager
    def open_local(self, source: object, expected: Expected) -> Iterator[Source]:
        if isinstance(source, DataFrame):
            with self._named(source) as view:
                yield Source(view, "The DataFrame", self.describe(view))
        elif isinstance(source, str) and source.lower().endswith(".parquet") and not _looks_like_glob(source):
            table = exp.table_(source, db="parquet", quoted=True)
            yield Source(table, f'File "{source}"', self.describe(table), rescannable=True, given=source)
        else:
            with open_uploaded(
                self, source, expected, lambda _, rows: self._named(self.frame_of(rows.read_all()))
            ) as copy:
                yield copy

    def open_table(self, name: str, visible: set[str]) -> Source:
        table = self.table_named(name, visible)
        if not self.table_exists(table):
            raise unknown_table(name, visible)
        stored = self.session.catalog.getTable(table.sql("spark")).tableType in ("MANAGED", "EXTERNAL")
        rescannable = stored or self._is_columnar_files(table)
        return Source(table, f'Table "{name}"', self.describe(table), rescannable=rescannable, given=name)

    def _is_columnar_files(self, view: exp.Table) -> bool:
        """Whether a view only names Parquet or ORC files, which are quicker to read again than a copy is."""
        with self._running():
            plan = tables.explained(self.session, "EXTENDED", view)
        return bool(re.search(r"== Optimized Logical Plan ==\nRelation .*\] (parquet|orc)\n\n", plan, re.IGNORECASE))

    def fetches_as_text(self, column: Column) -> bool:
        return bool(_WITHOUT_PYTHON_TYPE.search(column.type))

    def frame_of(self, rows: pa.Table) -> DataFrame:
        # Without a schema, Spark would read a timestamp that has no time zone in the session's.
        from pyspark.sql.pandas.types import from_arrow_schema

        with translated_errors():
            return self.session.createDataFrame(rows, from_arrow_schema(rows.schema, prefer_timestamp_ntz=True))

    @contextmanager
    def _named(self, frame: DataFrame) -> Iterator[exp.Table]:
        name = self.upload_name()
        frame.createTempView(name)
        try:
            yield exp.table_(name)
        finally:
            with suppress(EngineError):
                self.drop_temporary(name, view=True)

    def visible_tables(self) -> set[str]:
        with translated_errors():
            return {row.tableName for row in self.session.sql("SHOW TABLES").collect()}

    def create_temporary(self, name: str, query: str, *, view: bool) -> tuple[str, int | None]:
        with self._running(query), self._suited_to(query):
            frame, rows = self.session.sql(query), None
            if not view:
                with _as_active(self.session):
                    frame = self._checkpoints[name] = frame.localCheckpoint(eager=False)
                rows = frame.count()
                if rows <= _SMALL_TABLE:
                    # The limit tells Spark the size. Its own guess would grow with each table made from the last.
                    frame = frame.coalesce(1).limit(rows)
            frame.createTempView(name)
            self._is_small[name] = rows is not None and rows <= _SMALL_TABLE
        return f"CREATE TEMP VIEW {name} AS\n{query}", rows

    def drop_temporary(self, name: str, *, view: bool) -> None:
        with translated_errors():
            self.session.catalog.dropTempView(name)
            self._is_small.pop(name, None)
            # A Spark Connect server frees the rows some time after the last reference is gone.
            if (checkpoint := self._checkpoints.pop(name, None)) is not None and isinstance(self.session, SparkSession):
                checkpoint._jdf.queryExecution().analyzed().rdd().unpersist(False)

    def tuned(self) -> AbstractContextManager[None]:
        # Results are small once aggregated, and each partition of them costs a task.
        count_cores = "SELECT SPARK_PARTITION_ID() + 1 FROM RANGE(100000) WHERE id = 99999"  # a partition for each
        with translated_errors():
            [[cores]] = self.session.sql(count_cores).collect()
        # Each query would otherwise change and restore `_SETTINGS`, at a round trip each.
        return settings.changed(self.session, {"spark.sql.shuffle.partitions": str(cores)} | _FOR_TRAINING | _SETTINGS)

    @contextmanager
    def _running(self, sql: str = "") -> Iterator[None]:
        values = _SETTINGS | (_FOR_STORED_ROWS if _STORED_ROWS.search(sql) else {})
        with translated_errors(), settings.changed(self.session, values):
            yield

    def _suited_to(self, sql: str) -> AbstractContextManager[None]:
        read = [self._is_small[name] for name in re.findall(r"sqlmine_\w+", sql) if name in self._is_small]
        return settings.changed(self.session, _FOR_SMALL_TABLES if read and all(read) else {})

    def table_exists(self, table: exp.Table) -> bool:
        with translated_errors():
            return self.session.catalog.tableExists(table.sql("spark"))

    def _places_read(self, relation: exp.Expr) -> set[str]:
        with self._running():
            return tables.places_read(self.session, relation)

    def reads_table(self, source: Source, table: exp.Table) -> bool:
        with translated_errors():
            if self.session.catalog.getTable(table.sql("spark")).tableType in ("VIEW", "TEMPORARY"):
                raise SqlmineError(f'"{table.name}" is a view, and predictions never replace one. Name a table.')
        return tables.overlap(self._places_read(source.relation), self._places_read(table))

    def files_read(self, source: Source) -> Iterator[str]:
        yield from source.files
        for place in self._places_read(source.relation):
            if place.startswith("file:"):
                path = Path(place.removeprefix("file:"))
                yield from map(str, path.rglob("*") if path.is_dir() else [path])

    def store(self, table: str, query: str, *, replace: bool) -> None:
        with self._running(query):
            rows = self.session.sql(query)
            if replace and self.session.catalog.tableExists(table):
                tables.replace_table(self.session, parse_table(table, "spark"), rows)
            else:
                rows.write.saveAsTable(table)

    def in_transaction(self) -> bool:
        return False

    def read_only(self) -> bool:
        return self._read_only

    def close(self) -> None:
        if self._owned:
            self.session.stop()


@contextmanager
def _as_active(session: SparkSession) -> Iterator[None]:
    """Spark Connect's client gives a checkpoint to the thread's active session, whichever session made it."""
    active: Any = getattr(type(session), "_active_session", SimpleNamespace())
    earlier, active.session = getattr(active, "session", None), session
    try:
        yield
    finally:
        active.session = earlier


def _column(name: str, described: DataType) -> Column:
    spark_type = described.simpleString()
    family = re.split(r"\W", spark_type)[0]
    if isinstance(described, StructType):
        return Column(name, Kind.STRUCT, spark_type, fields=tuple(_column(f.name, f.dataType) for f in described))
    if isinstance(described, ArrayType) and (item := _column(name, described.elementType)).kind.listed != Kind.OTHER:
        return Column(name, item.kind.listed, f"{item.type}[]")
    if family == "decimal":
        return Column(name, Kind.INTEGER if spark_type.endswith(",0)") else Kind.FLOAT, spark_type.upper())
    return Column(name, *_TYPES.get(spark_type, _TYPES.get(family, (Kind.OTHER, spark_type))))


def _arrow_array(values: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    return pa.array([_with_zones(value, kind) for value in values] if "tz=" in str(kind) else values, kind)


def _with_zones(value: Any, kind: pa.DataType) -> Any:
    """PySpark gives an instant in the driver's local time, at any depth."""
    if value is None:
        return None
    if pa.types.is_map(kind):
        return [(_with_zones(key, kind.key_type), _with_zones(item, kind.item_type)) for key, item in value.items()]
    if pa.types.is_list(kind):
        return [_with_zones(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return tuple(_with_zones(item, field.type) for item, field in zip(value, kind, strict=True))
    return value.astimezone() if pa.types.is_timestamp(kind) and kind.tz else value


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError, ConnectionError) as error:
        lost = type(error).__name__ == "Py4JNetworkError" or "StatusCode.UNAVAILABLE" in str(error)
        if lost or isinstance(error, ConnectionError):
            raise EngineError("The connection to Spark was lost. The stored models are intact.") from error
        cause = getattr(error, "java_exception", None)
        while cause is not None and cause.getCause() is not None:  # a failed job wraps what went wrong
            cause = cause.getCause()
        message = re.split(r" SQLSTATE|\n", str(error if cause is None else cause).strip())[0]
        if ABSENT.search(message) and _STORED_ROWS.search(message):
            message = "This version of the model has been dropped. Get it again with db.model(name)."
        raise EngineError(own_message(message) or message) from error


def _looks_like_glob(path: str) -> bool:
    """Whether Spark would read other files than the local one of just this name."""
    return bool(set("*?[{") & set(path)) and Path(path).exists()
