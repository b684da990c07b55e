"""How each engine spells what SQL does not standardise."""

from sqlmine.engines.dialects.base import Dialect
from sqlmine.engines.dialects.duckdb import DuckDBDialect
from sqlmine.errors import SqlmineError, did_you_mean

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

DIALECTS: dict[str, Dialect] = {dialect.name: dialect for dialect in (DuckDBDialect(),)}


def dialect_named(name: str) -> Dialect:
    if name not in DIALECTS:
        raise SqlmineError(f'There is no dialect "{name}".{did_you_mean(str(name), DIALECTS)}')
    return DIALECTS[name]
