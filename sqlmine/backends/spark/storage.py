"""The catalog's tables in Spark's current database, reached through DataFrames and SQL alone."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.sql import DataFrame, Row
from sqlglot import exp

from sqlmine.backends.spark.connection import ABSENT, SparkEngine, translated_errors
from sqlmine.errors import EngineError
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, render

_OURS = re.compile(r"sqlmine_(state_[0-9]{8}|(draft|model|rows)_[0-9a-f]{12})")


@contextmanager
def _unless_absent() -> Iterator[None]:
    try:
        with translated_errors():
            yield
    except EngineError as error:
        if not ABSENT.search(str(error)):
            raise


@dataclass(frozen=True)
class Folder:
    engine: SparkEngine
    uri: str

    def _matches(self, pattern: str) -> str:
        return re.sub(r"[][{}*?\\]", r"\\\g<0>", self.uri) + f"/{pattern}"

    def files(self, pattern: str) -> list[list[str]]:
        """The parts of the path of each file that matches, or that lies in a folder that does."""
        with _unless_absent():
            found = self.engine.session.read.format("binaryFile").load(self._matches(pattern)).inputFiles()
            return [unquote(file).split("/") for file in found]
        return []

    def text(self, path: str) -> str | None:
        with _unless_absent():
            found = self.engine.session.read.text(self._matches(path), wholetext=True).collect()
            return found[0][0] if found and found[0][0] else None
        return None

    def row(self, pattern: str, columns: Collection[str]) -> dict[str, str]:
        with _unless_absent():
            reader = self.engine.session.read.schema(", ".join(f"{column} STRING" for column in columns))
            return _only_row(reader.parquet(self._matches(pattern)))
        return {}

    def parquet(self, path: str) -> exp.Table:
        return exp.table_(f"{self.uri}/{path}", db="parquet", quoted=True)

    def erase(self, path: str) -> None:
        """Leaves an empty folder in place of a file or a folder."""
        with translated_errors():
            nothing = self.engine.session.sql("SELECT '' AS part, '' AS line WHERE FALSE").write.partitionBy("part")
            nothing.mode("overwrite").option("partitionOverwriteMode", "static").text(f"{self.uri}/{path}")


@dataclass(frozen=True)
class Tables:
    """In a catalog such as Unity Catalog, which chooses the format, and may keep the files out of reach."""

    engine: SparkEngine
    catalog: str
    database: str
    location: str  # the database's, percent-encoded; empty if the catalog does not tell

    @property
    def folder(self) -> Folder:
        return Folder(self.engine, unquote(self.location))

    def _named(self, name: str) -> exp.Table:
        return exp.table_(name, self.database, self.catalog, quoted=True)

    def relation(self, name: str) -> exp.Table:
        return self._named(name)

    def names(self, prefix: str = "sqlmine_") -> set[str]:
        return set(filter(_OURS.fullmatch, self._listed(prefix)))

    def _listed(self, prefix: str) -> list[str]:
        database = exp.table_(self.database, self.catalog, quoted=True)
        return [row.tableName for row in self._sql("list_tables", database=database, pattern=q.text(f"{prefix}*"))]

    def read(self, name: str, columns: Collection[str]) -> dict[str, str]:
        """The only row of a table; empty if the table is gone."""
        with _unless_absent():
            return _only_row(self.engine.session.table(self._named(name).sql("spark")).select(*columns))
        return {}

    def write(self, name: str, rows: DataFrame, provider: str | None = None) -> None:
        with translated_errors():
            # As one file, so that a reader finds all the rows or none while the table is being dropped.
            writer = rows.coalesce(1).writeTo(self._named(name).sql("spark"))
            (writer.using(provider) if provider else writer).create()

    def rename(self, name: str, new_name: str) -> None:
        self._sql("rename_table", table=self._named(name), name=exp.table_(new_name, self.database, quoted=True))

    def drop(self, names: Collection[str]) -> None:
        for name in filter(_OURS.fullmatch, names):
            self._sql("drop_table", table=self._named(name))

    def _sql(self, file: str, **slots: exp.Expr) -> list[Row]:
        with translated_errors():
            frame = self.engine.session.sql(render(bind(f"backends/spark/{file}", **slots), self.engine.dialect))
            return frame.collect()


class ParquetTables(Tables):
    """In Spark's own catalog. Without a metastore it forgets its tables, so they are found by their folders."""

    def relation(self, name: str) -> exp.Table:
        return self.folder.parquet(name)

    def _listed(self, prefix: str) -> list[str]:
        return [path[-2] for path in self.folder.files(f"{prefix}*/*.parquet")]

    def read(self, name: str, columns: Collection[str]) -> dict[str, str]:
        # Not the whole folder: a rename that loses a race can put its own folder inside.
        return self.folder.row(f"{name}/*.parquet", columns)

    def write(self, name: str, rows: DataFrame, provider: str | None = "parquet") -> None:
        super().write(name, rows, provider)

    def drop(self, names: Collection[str]) -> None:
        super().drop(names)
        # SQL deletes a folder only along with what is located there, and Spark may have forgotten the table.
        for name in self.names() & set(names) if names else ():
            database = q.table(f"sqlmine_dropped_{secrets.token_hex(6)}")
            self._sql("create_database", database=database, location=q.text(f"{self.folder.uri}/{name}"))
            self._sql("drop_database", database=database)


def current_tables(engine: SparkEngine) -> Tables:
    with translated_errors():
        known = engine.session.catalog
        catalog, database = known.currentCatalog(), known.currentDatabase()
        location = known.getDatabase(exp.table_(database, catalog, quoted=True).sql("spark")).locationUri or ""
    kind = ParquetTables if catalog == "spark_catalog" and location else Tables
    return kind(engine, catalog, database, location.rstrip("/"))


def _only_row(frame: DataFrame) -> dict[str, str]:
    return next((row.asDict() for row in frame.collect()), {})
