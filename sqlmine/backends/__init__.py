"""A folder per engine, and the only code that knows a driver."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sqlmine.backends.addresses import locate, without_secrets
from sqlmine.errors import SqlmineError
from sqlmine.query.engine import Engine

if TYPE_CHECKING:
    from sqlmine.store.catalog import Catalog

_CATALOGS = {"duckdb": "DuckDBCatalog", "postgres": "PostgresCatalog", "spark": "SparkCatalog"}
_DRIVERS = {"duckdb": "duckdb", "postgres": "psycopg", "spark": "pyspark"}


def open_engine(database: object, read_only: bool) -> Engine:
    """The engine for whatever was passed to `sqlmine.connect`."""
    name, address = locate(database)
    extra = name.split()[0]
    if find_spec(_DRIVERS[extra]) is None:
        raise SqlmineError(f'This needs {_DRIVERS[extra]}. Install sqlmine with its extra "{extra}".')
    try:
        return _open(name, address, read_only)
    except SqlmineError as error:  # its cause may quote a password too
        raise type(error)(without_secrets(str(error), address)) from None


def _open(name: str, address: object, read_only: bool) -> Engine:
    if name == "postgres":
        from sqlmine.backends.postgres.connection import PostgresEngine

        return PostgresEngine(str(address), read_only)
    if name == "spark":
        from sqlmine.backends.spark.connection import SparkEngine

        return SparkEngine.open(address, read_only)
    if name == "spark connect":
        from sqlmine.backends.spark.remote import SparkConnectEngine

        return SparkConnectEngine.open(address, read_only)
    from sqlmine.backends.duckdb.connection import DuckDBEngine

    return DuckDBEngine.open(address, read_only)


def catalog_of(engine: Engine) -> Catalog:
    name = engine.dialect.name
    catalog: Catalog = getattr(import_module(f"{__name__}.{name}.catalog"), _CATALOGS[name])(engine)
    return catalog
