"""What a DataFrame reads, and replacing a user's table without a transaction."""

from __future__ import annotations

import json
import re
import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from sqlglot import exp

from sqlmine.errors import SqlmineError

_FILE_FORMATS = ("parquet", "orc", "csv", "json", "avro", "xml", "text", "hive")


def explained(session: SparkSession, mode: str, relation: exp.Expr) -> str:
    return str(session.sql(f"EXPLAIN {mode} SELECT * FROM {relation.sql('spark')}").collect()[0][0])


def places_read(session: SparkSession, relation: exp.Expr) -> set[str]:
    """The full name of each table in the plan, and the URI of each file or folder, with a slash after it."""
    places = set(map(unquote, session.sql(f"SELECT * FROM {relation.sql('spark')}").inputFiles()))
    # Those files leave out subqueries, cached tables and empty ones. Spark Connect gives a plan only as text.
    plan = explained(session, "EXTENDED", relation)
    places |= set(re.findall(r"SubqueryAlias (.+\..+)", plan))
    # The text names only a scan's first path. A scan of several comes from a DataFrame, and so stands in a view.
    for view in set(re.findall(r"View \(((?:`(?:[^`]|``)+`\.?)+), \[", plan)):
        with suppress(AnalysisException):  # a DataFrame outlives the views that it was made from
            places |= set(map(unquote, session.table(view).inputFiles()))
    scans = explained(session, "FORMATTED", relation)
    places |= set(re.findall(r"^Location: \w+ \[(.+?)(?:, \.\.\. \d+ entries)?\]$", scans, re.MULTILINE))
    return {re.sub("/+", "/", f"{place}/") for place in places}


def overlap(some: set[str], others: set[str]) -> bool:
    """Whether a place of one set is, or holds, a place of the other."""
    return bool(some & _with_folders(others) or others & _with_folders(some))


def _with_folders(places: set[str]) -> set[str]:
    return {place[: slash.end()] for place in places for slash in re.finditer("/", place)}


def replace_table(session: SparkSession, table: exp.Table, rows: DataFrame) -> None:
    """Spark drops a table before it overwrites it, so the rows go to a table beside it first."""
    name, layout = table.sql("spark"), _layout(session, table.sql("spark"))
    columns = {column.lower() for column in rows.columns}
    for column in (*layout.get("partition_columns", ()), *layout.get("bucket_columns", ())):
        if column.lower() not in columns:
            raise SqlmineError(
                f'Table "{table.name}" is partitioned or bucketed by "{column}", which the source lacks. '
                "Add that column, or drop the table first."
            )
    new, old = (_beside(table, f"sqlmine_{word}_{secrets.token_hex(4)}") for word in ("new", "old"))
    try:
        _writer(rows, layout).saveAsTable(new)
    except BaseException:
        session.sql(f"DROP TABLE IF EXISTS {new}")
        raise
    if layout.get("type") == "MANAGED" and layout.get("provider", "").lower() in _FILE_FORMATS:
        _swap(session, name, new, old, partitioned=bool(layout.get("partition_columns")))
        return
    # Its files must stay where they are.
    writer = _writer(session.table(new), layout)
    if layout.get("type") == "EXTERNAL":
        writer = writer.option("path", layout["location"])
    if layout.get("provider") == "delta":
        writer = writer.option("overwriteSchema", "true")
    try:
        writer.saveAsTable(name, mode="overwrite")
    except Exception as error:
        raise SqlmineError(f"Writing to {name} failed midway. All the predictions are in {new}.") from error
    session.sql(f"DROP TABLE {new}")


def _swap(session: SparkSession, name: str, new: str, old: str, *, partitioned: bool) -> None:
    def rename(before: str, after: str) -> None:
        session.sql(f"ALTER TABLE {before} RENAME TO {after}")
        if partitioned:  # without a metastore, the partitions still point to the folder's earlier name
            session.sql(f"REPAIR TABLE {after} SYNC PARTITIONS")

    try:
        rename(name, old)
        rename(new, name)
    finally:
        if not session.catalog.tableExists(name):
            rename(old, name)
            session.sql(f"DROP TABLE {new}")
    session.sql(f"DROP TABLE {old}")


def _layout(session: SparkSession, name: str) -> dict[str, Any]:
    with suppress(AnalysisException):  # only the session's own catalog answers in JSON
        return dict(json.loads(session.sql(f"DESCRIBE TABLE EXTENDED {name} AS JSON").collect()[0][0]))
    return {"partition_columns": [column.name for column in session.catalog.listColumns(name) if column.isPartition]}


def _writer(rows: DataFrame, layout: dict[str, Any]) -> Any:
    options = {key: value for key, value in layout.get("storage_properties", {}).items() if key.lower() != "path"}
    writer = rows.write.options(**options)
    if "provider" in layout:
        writer = writer.format(layout["provider"])
    if layout.get("partition_columns"):
        writer = writer.partitionBy(layout["partition_columns"])
    if layout.get("bucket_columns"):
        writer = writer.bucketBy(int(layout["num_buckets"]), layout["bucket_columns"])
    return writer


def _beside(table: exp.Table, name: str) -> str:
    return exp.table_(name, table.db or None, table.catalog or None, quoted=True).sql("spark")
