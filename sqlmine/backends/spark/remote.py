"""Opening a Spark Connect session from its URL."""

from __future__ import annotations

import re
from typing import Any

from sqlmine.backends.spark.connection import SparkEngine, translated_errors
from sqlmine.errors import EngineError, SqlmineError


def open_remote(database: Any, read_only: bool) -> SparkEngine:
    if not isinstance(database, str):
        return SparkEngine(database, owned=False, read_only=read_only)
    try:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession
    except ImportError:
        raise SqlmineError('Spark Connect needs more packages. Install sqlmine with its extra "spark".') from None
    try:
        # Not through the builder, which would make it the whole process's default session.
        session: Any = SparkSession(database)
    except ValueError:  # the driver's message would quote the URL, and its token
        raise SqlmineError("The Spark Connect URL cannot be read. Write it as sc://host:port/;token=...") from None
    # By default the client tries an unreachable server for ten minutes.
    session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    try:
        with translated_errors():
            _ = session.version
    except EngineError as error:
        session.client.close()
        reason = re.search(r'details = "(.*)"', str(error.__cause__))
        raise EngineError(f"Cannot connect to Spark Connect: {reason[1] if reason else error}") from None
    return SparkEngine(session, owned=True, read_only=read_only)
