"""How models are stored in the user's database and published as SQL functions."""

from sqlmine.catalog.catalog import Catalog, Entry
from sqlmine.catalog.trained import Trained
from sqlmine.engines import Engine

__all__ = ["Catalog", "Entry", "Trained", "catalog_of"]


def catalog_of(engine: Engine) -> Catalog:
    from sqlmine.catalog.duckdb_catalog import DuckDBCatalog
    from sqlmine.engines.duckdb import DuckDBEngine

    assert isinstance(engine, DuckDBEngine)
    return DuckDBCatalog(engine)
