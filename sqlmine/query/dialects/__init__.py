"""How each engine spells what SQL does not standardise."""

from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.query.dialects.base import Dialect
from sqlmine.query.dialects.duckdb import DuckDBDialect
from sqlmine.query.dialects.exported import BigQueryDialect, SnowflakeDialect, SQLiteDialect, TrinoDialect
from sqlmine.query.dialects.postgres import PostgresDialect
from sqlmine.query.dialects.spark import SparkDialect

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

_ALL = (DuckDBDialect, PostgresDialect, SparkDialect, SQLiteDialect, BigQueryDialect, SnowflakeDialect, TrinoDialect)
DIALECTS: dict[str, Dialect] = {dialect.name: dialect() for dialect in _ALL}


def dialect_named(name: str) -> Dialect:
    name = "postgres" if name == "postgresql" else str(name).lower()
    if name not in DIALECTS:
        raise SqlmineError(f'There is no dialect "{name}".{did_you_mean(str(name), DIALECTS)}')
    return DIALECTS[name]
