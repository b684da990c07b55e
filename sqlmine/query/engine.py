"""What the rest of sqlmine needs from a database."""

from __future__ import annotations

import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from sqlglot import exp

from sqlmine.errors import EngineError, SqlmineError, did_you_mean
from sqlmine.paths import local_files
from sqlmine.query.dialects import Dialect
from sqlmine.query.kinds import Kind
from sqlmine.query.table_names import parse_table

BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    type: str  # in DuckDB's spelling, on every engine
    problem: str = ""  # why a file's column cannot be used as it is
    padded: bool = False  # a file had spaces around its text
    respelled: tuple[tuple[str, str], ...] = ()  # other text that was tidied: as typed, and as read
    categorical: bool = False  # a data frame declares it so
    bytewise: bool = False  # it is known to have no collation, nor the connection a default one
    fields: tuple[Column, ...] = ()  # of a struct, where the engine describes them
    path: tuple[str, ...] = ()  # if it is itself a field: the column that holds it, and the keys that lead to it

    @property
    def item_type(self) -> str:
        """Of a list. One that is always empty has no type of its own."""
        return self.type.rpartition("[")[0].replace('"NULL"', "INTEGER")


@dataclass(frozen=True)
class Notation:
    """How a file wrote its values, as options or its own cells showed. The thousands sign follows from `decimal`."""

    delimiter: str | None = None
    decimal: str | None = None
    null: tuple[str, ...] = ()  # marks that meant a missing value even among text
    date_formats: Mapping[str, str] = field(default_factory=dict)  # by column in lower case; ISO dates need none
    widths: tuple[int, ...] = ()  # without a header: the numbers of columns that leave each feature in its place


@dataclass(frozen=True)
class Source:
    """Rows to train on or to score."""

    relation: exp.Expr  # fits after FROM
    title: str  # starts a sentence: 'Table "customers"'
    columns: tuple[Column, ...]
    keys: frozenset[str] = frozenset()
    rescannable: bool = False  # cheap to read again, and gives the same rows
    # A name, a query or a `File`'s fields; None if it has a name only for the length of the call.
    given: str | dict[str, Any] | None = None
    uploaded: bool = False  # a copy, in the engine, of rows from this machine
    notices: tuple[str, ...] = ()
    weight: str | None = None  # the column that holds the weights which an ARFF file gives its rows
    notation: Notation | None = None  # of a file whose cells are text

    @property
    def in_memory(self) -> bool:
        return self.given is None

    @property
    def files(self) -> list[str]:
        """The local files that it was given as."""
        given = self.given["path"] if isinstance(self.given, dict) else []
        return [file for path in ([given] if isinstance(given, str) else given) for file in local_files(path) or [path]]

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


@dataclass(frozen=True)
class Expected:
    """What a file's columns are known to hold, by name in lower case."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    # The categories of training. One of them is a value, even if it looks like a mark for a missing one.
    levels: Mapping[str, Collection[str]] = field(default_factory=dict)
    # Labels may mix numbers and words.
    target: str | None = None
    # Columns of no known kind stay text, so that 1.10 is not written back as 1.1.
    others_as_typed: bool = False
    # Of the training files. They settle what this file's own cells leave open.
    notations: tuple[Notation, ...] = ()


class Engine(ABC):
    """One connection. Driver errors leave it as `EngineError`."""

    dialect: Dialect
    # Whether one scan that stacks the columns beats a scan per column.
    prefers_single_scan = False
    # Whether GROUPING SETS counts text faster than a GROUP BY per column.
    prefers_grouping_sets = False
    # Whether a sum of squares is much faster than VAR_POP.
    prefers_plain_sums = False
    # Up to this many rows, changing one column of a work table is far cheaper than writing the table anew.
    most_updated_rows = 0
    # Ends the name of every work table.
    work_suffix = ""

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
    def open_table(self, name: str, visible: set[str]) -> Source: ...

    @abstractmethod
    def open_local(self, source: object, expected: Expected) -> AbstractContextManager[Source]:
        """Name the rows of a file or a frame."""

    @abstractmethod
    def describe(self, relation: exp.Expr) -> tuple[Column, ...]: ...

    @abstractmethod
    def visible_tables(self) -> set[str]:
        """The tables and views that an unqualified name can mean."""

    @abstractmethod
    def create_temporary(self, name: str, query: str, *, view: bool) -> tuple[str, int | None]:
        """Make a work table or view. Returns the statement and, where known, the number of rows."""

    @abstractmethod
    def drop_temporary(self, name: str, *, view: bool) -> None: ...

    @abstractmethod
    def table_exists(self, table: exp.Table) -> bool: ...

    @abstractmethod
    def store(self, table: str, query: str, *, replace: bool) -> None:
        """Write a query's rows to one of the user's tables, whose name is given as SQL."""

    @abstractmethod
    def in_transaction(self) -> bool: ...

    @abstractmethod
    def read_only(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def remembering(self) -> AbstractContextManager[None]:
        """For a call that changes nothing about the connection, so that the engine need ask about itself only once."""
        return nullcontext()

    def forget(self) -> None:  # noqa: B027
        """Somebody else may have used the connection."""

    def fetch_summary(self, sql: str) -> pa.Table:
        """`fetch`, for a SELECT whose result is small."""
        return self.fetch(sql)

    def tuned(self) -> AbstractContextManager[None]:
        """Settings that suit training, put back afterwards."""
        return nullcontext()

    def tuned_for(self, rows: int) -> AbstractContextManager[None]:
        """Further settings, once the size of the table is known."""
        return nullcontext()

    @contextmanager
    def python_function(self, name: str, function: Callable[..., pa.Array], arity: int) -> Iterator[str | None]:
        """Lets queries call a function of DOUBLE columns. Gives its name; None if the engine runs no Python."""
        yield None

    def fetches_as_text(self, column: Column) -> bool:
        """Whether a column's values would be altered on their way into Arrow, and so must be cast to text first."""
        return False

    def has_other_writers(self) -> bool:
        """Whether a table may well change between two queries, and so should be copied before training."""
        return False

    def interrupt(self) -> None:  # noqa: B027
        """Stop the running query, from another thread. Drivers that heed Ctrl-C need nothing."""

    def upload_name(self) -> str:
        return f"sqlmine_frame_{secrets.token_hex(4)}{self.work_suffix}"

    def table_named(self, name: str, visible: Collection[str] | None = None) -> exp.Table:
        if name in (self.visible_tables() if visible is None else visible):
            return exp.table_(name, quoted=True)
        return parse_table(name, self.dialect.name)

    def write_table(self, name: str, query: str, source: Source, *, replace: bool) -> None:
        """Store a query over `source` as the user's table `name`."""
        table = self.table_named(name)
        if self.table_exists(table):
            if self.reads_table(source, table):
                raise SqlmineError(f'"{name}" is read by the source, and predictions never replace it.')
            if not replace:
                raise SqlmineError(f'Table "{name}" exists. Pass replace=True to overwrite it.')
        self.store(table.sql(self.dialect.name), query, replace=replace)

    def reads_table(self, source: Source, table: exp.Table) -> bool:
        """Whether the source reads this table, by any route. An engine that cannot tell says yes."""
        return True

    def files_read(self, source: Source) -> Iterable[str]:
        """The paths or globs of the local files that the source reads."""
        return source.files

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

    def check_can_store_models(self, action: str) -> None:
        self.check_writable(action)

    def transaction(self) -> AbstractContextManager[None]:
        return commit_or_roll_back(self.execute)


@contextmanager
def commit_or_roll_back(execute: Callable[[str], object], begin: str = "BEGIN") -> Iterator[None]:
    try:
        execute(begin)
        yield
        execute("COMMIT")
    except BaseException:
        with suppress(EngineError):  # a failed COMMIT has rolled back already
            execute("ROLLBACK")
        raise
