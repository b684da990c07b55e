"""The only code that knows a driver or a dialect's quirks."""

import re
from importlib.util import find_spec

from sqlmine.engines.base import Column, Engine, Source
from sqlmine.engines.kinds import Kind
from sqlmine.errors import SqlmineError

__all__ = ["Column", "Engine", "Kind", "Source", "engine_name", "open_engine"]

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
        from sqlmine.engines.postgres import PostgresEngine

        return PostgresEngine(str(database), read_only)
    if name == "spark":
        from sqlmine.engines.spark import SparkEngine

        return SparkEngine.open(database, read_only)
    if isinstance(database, str) and (scheme := re.match(r"([\w+]+)://[^/]*@", database)):
        raise SqlmineError(f'There is no engine for "{scheme[1]}://". A PostgreSQL URL starts with postgresql://.')
    from sqlmine.engines.duckdb import DuckDBEngine

    return DuckDBEngine.open(database, read_only)
