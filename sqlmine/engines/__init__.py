"""The only code that knows a driver or a dialect's quirks."""

from sqlmine.engines.base import Column, Engine, Kind, Source

__all__ = ["Column", "Engine", "Kind", "Source", "open_engine"]


def open_engine(database: object, read_only: bool) -> Engine:
    """The engine for whatever was passed to `sqlmine.connect`."""
    from sqlmine.engines.duckdb import DuckDBEngine

    return DuckDBEngine.open(database, read_only)
