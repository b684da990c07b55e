"""How models are stored in the user's database and published as SQL functions."""

from importlib import import_module

from sqlmine.catalog.catalog import Catalog, Entry
from sqlmine.catalog.trained import Trained
from sqlmine.engines import Engine

__all__ = ["Catalog", "Entry", "Trained", "catalog_of"]

_CATALOGS = {"duckdb": "DuckDBCatalog", "postgres": "PostgresCatalog", "spark": "SparkCatalog"}


def catalog_of(engine: Engine) -> Catalog:
    name = engine.dialect.name
    catalog: Catalog = getattr(import_module(f"{__name__}.{name}_catalog"), _CATALOGS[name])(engine)
    return catalog
