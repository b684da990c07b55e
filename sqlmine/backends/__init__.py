"""A folder per engine, and the only code that knows a driver."""

from __future__ import annotations

import re
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sqlmine.errors import SqlmineError
from sqlmine.query.engine import Engine

if TYPE_CHECKING:
    from sqlmine.store.catalog import Catalog

_CATALOGS = {"duckdb": "DuckDBCatalog", "postgres": "PostgresCatalog", "spark": "SparkCatalog"}
_SPARK_MASTER = re.compile(r"local(\[.*\])?|local-cluster\[.*\]|yarn|(spark|k8s)://.*")


def engine_name(database: object) -> str:
    if isinstance(database, str) and re.match("postgres(ql)?://", database):
        return "postgres"
    is_master = isinstance(database, str) and _SPARK_MASTER.fullmatch(database)
    return "spark" if is_master or type(database).__name__ == "SparkSession" else "duckdb"


def open_engine(database: object, read_only: bool) -> Engine:
    """The engine for whatever was passed to `sqlmine.connect`."""
    name = engine_name(database)
    driver = {"postgres": "psycopg", "spark": "pyspark", "duckdb": "duckdb"}[name]
    if find_spec(driver) is None:
        raise SqlmineError(f'This needs {driver}. Install sqlmine with its extra "{name}".')
    if name == "postgres":
        from sqlmine.backends.postgres.connection import PostgresEngine

        return PostgresEngine(str(database), read_only)
    if name == "spark":
        from sqlmine.backends.spark.connection import SparkEngine

        return SparkEngine.open(database, read_only)
    if isinstance(database, str) and (scheme := re.match(r"([\w+]+)://[^/]*@", database)):
        raise SqlmineError(f'There is no engine for "{scheme[1]}://". A PostgreSQL URL starts with postgresql://.')
    from sqlmine.backends.duckdb.connection import DuckDBEngine

    return DuckDBEngine.open(database, read_only)


def catalog_of(engine: Engine) -> Catalog:
    name = engine.dialect.name
    catalog: Catalog = getattr(import_module(f"{__name__}.{name}.catalog"), _CATALOGS[name])(engine)
    return catalog
