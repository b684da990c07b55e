"""What the rest of sqlmine needs from a database."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum

import pyarrow as pa
from sqlglot import exp

from sqlmine.engines.dialects import Dialect
from sqlmine.errors import EngineError, SqlmineError, did_you_mean

BATCH_ROWS = 65_536


class Kind(StrEnum):
    """A family of column types that sqlmine reads alike."""

    INTEGER = "integer"
    FLOAT = "float"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    INSTANT = "instant"  # a timestamp with a time zone
    TIME = "time"
    OTHER = "other"

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.FLOAT)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    type: str  # in DuckDB's spelling, on every engine


@dataclass(frozen=True)
class Source:
    """Rows to train on or to score."""

    relation: exp.Expr  # fits after FROM
    title: str  # starts a sentence: 'Table "customers"'
    columns: tuple[Column, ...]
    keys: frozenset[str] = frozenset()
    rescannable: bool = False  # cheap to read again, and gives the same rows
    given: str | None = None  # opens it again; None if it has a name only for the length of the call

    @property
    def in_memory(self) -> bool:
        return self.given is None

    def find(self, name: str) -> Column | None:
        exact = [column for column in self.columns if column.name == name]
        loose = [column for column in self.columns if column.name.lower() == name.lower()]
        return next(iter(exact + loose), None)

    def column(self, name: str) -> Column:
        if not isinstance(name, str):
            raise SqlmineError(f"A column is named by text, not by {name!r}.")
        if found := self.find(name):
            return found
        hint = did_you_mean(name, (column.name for column in self.columns))
        raise SqlmineError(f'{self.title} has no column "{name}".{hint}')


class Engine(ABC):
    """One connection. Driver errors leave it as `EngineError`."""

    dialect: Dialect
    # Whether one scan that stacks the columns beats a scan per column.
    prefers_single_scan = False

    def __init__(self) -> None:
        self.lock = threading.RLock()

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def fetch(self, sql: str) -> pa.Table: ...

    @abstractmethod
    def stream(self, sql: str) -> AbstractContextManager[pa.RecordBatchReader]:
        """A result in batches of about `BATCH_ROWS`. No other query may run until it is closed."""

    @abstractmethod
    def open_source(self, source: object, as_text: Collection[str] = ()) -> AbstractContextManager[Source]:
        """Name the rows of a table, query, file or frame. A file's `as_text` columns stay as typed."""

    @abstractmethod
    def visible_tables(self) -> set[str]:
        """The tables and views that an unqualified name can mean."""

    @abstractmethod
    def create_temporary(self, name: str, query: str, *, view: bool) -> tuple[str, int | None]:
        """Make a work table or view. Returns the statement and, where known, the number of rows."""

    @abstractmethod
    def drop_temporary(self, name: str, *, view: bool) -> None: ...

    @abstractmethod
    def write_table(self, name: str, query: str, source: Source, *, replace: bool) -> None:
        """Store a query over `source` as the user's table `name`."""

    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    def read_only(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def tuned(self) -> Iterator[None]:
        """Settings that suit training, put back afterwards."""
        yield

    @contextmanager
    def python_function(self, name: str, function: Callable[..., pa.Array], arity: int) -> Iterator[str | None]:
        """Lets queries call a function of DOUBLE columns. Gives its name; None if the engine runs no Python."""
        yield None

    def has_compact_text(self) -> bool:
        """Whether the dialect's `compact` idiom keeps text comparisons exact on this connection."""
        return False

    def check_no_transaction(self, action: str) -> None:
        if self.in_transaction():
            raise SqlmineError(
                f"Cannot {action} inside an open transaction, since a failure would undo your work. "
                "COMMIT or ROLLBACK first."
            )

    def check_writable(self, action: str) -> None:
        self.check_no_transaction(action)
        if self.read_only():
            raise SqlmineError(f"Cannot {action}: the database is open read-only.")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self.execute("BEGIN")
            yield
            self.execute("COMMIT")
        except BaseException:
            with suppress(EngineError):  # a failed COMMIT has rolled back already
                self.execute("ROLLBACK")
            raise
