"""Which engine an argument of `connect` means. No message here repeats it, since it may hold a password."""

from __future__ import annotations

import os
import re

from sqlmine.errors import SqlmineError

# SQLAlchemy's and JDBC's spellings too.
_POSTGRES_URL = re.compile(r"\s*(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_POSTGRES_KEY = r"host|hostaddr|port|dbname|user|password|passfile|service|options|connect_timeout|application_name"
# libpq's key=value form, perhaps with the prefix that DuckDB's ATTACH takes.
_POSTGRES_PAIRS = re.compile(
    rf"\s*(?:postgres(?:ql)?:)?((?:\w+\s*=.*\s)?(?:{_POSTGRES_KEY}|ssl\w+)\s*=.*)",
    re.DOTALL,
)
_SPARK_CONNECT = re.compile(r"\s*sc://(.*)", re.IGNORECASE | re.DOTALL)
_SPARK_MASTER = re.compile(r"local(\[.*\])?|local-cluster\[.*\]|yarn|(spark|k8s)://.*")
# What DuckDB opens through an extension, and never as a local file of that name.
_DUCKDB_REMOTE = re.compile(r"(md|motherduck|ducklake):|(https?|s3[an]?|gc?s|r2|az|azure|abfss|hf|file)://")
_SCHEME = re.compile(r"\s*([A-Za-z][\w+:]+)://")
_SECRET = re.compile(
    r"(?:password|pwd|token|secret|signature|\bsig)\s*=\s*('(?:\\.|[^'])*'|[^\s;&]+)|^(?:[\w+:]+:/+)?[^:/\\]{2,}:([^\\]+)@",
    re.IGNORECASE,
)


def locate(database: object) -> tuple[str, object]:
    """The engine's name, and the argument as that engine's driver takes it."""
    if type(database).__name__ == "SparkSession":
        return "spark connect" if ".connect." in type(database).__module__ else "spark", database
    if type(database).__module__.startswith("dbt.adapters.duckdb.") and hasattr(database, "sql"):
        return "duckdb", database.sql.__self__  # a Python model's session forwards to a connection
    if isinstance(database, str):
        if found := _POSTGRES_URL.fullmatch(database):
            return "postgres", f"postgresql://{found[1]}"
        if (found := _POSTGRES_PAIRS.fullmatch(database)) and not re.match(r"\w+=[^\s;]*;\s*[\w ]+=", found[1]):
            return "postgres", found[1]
        if found := _SPARK_CONNECT.fullmatch(database):
            return "spark connect", f"sc://{found[1]}"
        if _SPARK_MASTER.fullmatch(database):
            return "spark", database
    if isinstance(database, str | os.PathLike) and not _DUCKDB_REMOTE.match(path := os.fspath(database)):
        _check_is_path(path)
    return "duckdb", database


def _check_is_path(path: str) -> None:
    forms = 'PostgreSQL takes "postgresql://..." or "host=... dbname=...", and Spark Connect "sc://...".'
    if scheme := _SCHEME.match(path):
        raise SqlmineError(f'There is no engine for "{scheme[1]}://". {forms}')
    if _SECRET.search(path) or re.match(r"\s*[\w ]+=[^;]*;\s*[\w ]+=", path):
        raise SqlmineError(
            f"This looks like a connection string, but not one that sqlmine knows. {forms} "
            "If it is a DuckDB file, pass a connection to it."
        )


def without_secrets(message: str, database: object) -> str:
    """A driver's message, with any password or token of `database` starred out."""
    for found in _SECRET.finditer(database) if isinstance(database, str) else ():
        if secret := (found[1] or found[2]).strip("'"):
            message = message.replace(secret, "***")
    return message
