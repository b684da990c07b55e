"""A folder per engine, and the only code that knows a driver."""

from __future__ import annotations

from importlib.util import find_spec
from pkgutil import resolve_name

from sqlmine.backends.addresses import locate, without_secrets
from sqlmine.errors import SqlmineError
from sqlmine.query.engine import Engine
from sqlmine.store.catalog import Catalog

_CATALOGS = {"duckdb": "DuckDBCatalog", "postgres": "PostgresCatalog", "spark": "SparkCatalog"}
_ENGINES = {
    "duckdb": "duckdb.connection:DuckDBEngine.open",
    "postgres": "postgres.connection:PostgresEngine",
    "spark": "spark.connection:SparkEngine.open",
    "spark connect": "spark.remote:open_remote",
}
_DRIVERS = {"duckdb": "duckdb", "postgres": "psycopg", "spark": "pyspark"}


def open_engine(database: object, read_only: bool) -> Engine:
    """The engine for whatever was passed to `sqlmine.connect`."""
    name, address = locate(database)
    extra = name.split()[0]
    if find_spec(_DRIVERS[extra]) is None:
        raise SqlmineError(f'This needs {_DRIVERS[extra]}. Install sqlmine with its extra "{extra}".')
    try:
        engine: Engine = resolve_name(f"{__name__}.{_ENGINES[name]}")(address, read_only)
    except SqlmineError as error:  # its cause may quote a password too
        raise type(error)(without_secrets(str(error), address)) from None
    return engine


def catalog_of(engine: Engine) -> Catalog:
    name = engine.dialect.name
    catalog: Catalog = resolve_name(f"{__name__}.{name}.catalog:{_CATALOGS[name]}")(engine)
    return catalog
