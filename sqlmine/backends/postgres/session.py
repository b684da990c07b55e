"""Sends statements to PostgreSQL and leaves nothing behind in the session, which a pooler may lend to others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import pairwise
from typing import Any

import psycopg
import sqlglot
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from sqlmine.errors import ConflictError, EngineError, SqlmineError, own_message
from sqlmine.query.engine import commit_or_roll_back

# JIT makes a deep CASE eight times slower.
_SETTINGS = ("LOCAL jit = off", "LOCAL work_mem = '128MB'", "LOCAL DateStyle = ISO", "LOCAL extra_float_digits = 1")
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
# What PostgreSQL says about a version's own objects, and what that means.
_MEANINGS = {
    r"(relation|function) .*sqlmine_(rows|a)_[0-9a-f]{12}.* does not exist": (
        "This version of the model has been dropped. Get the active one with db.model(name)."
    ),
    r"permission denied for table sqlmine_rows_[0-9a-f]{12}": (
        "This role may not read the model's own table. Only the catalog's owner can save or export such a model."
    ),
    r"permission denied for function sqlmine_a_[0-9a-f]{12}_.*": (
        "This role may not call the model (permission denied). Its owner can allow that with db.grant."
    ),
}


def _connect(url: str) -> psycopg.Connection[Any]:
    try:
        settings = conninfo_to_dict(url)
    except psycopg.Error:
        # The driver's message would quote the URL, and its password.
        raise SqlmineError("The PostgreSQL URL cannot be read. Percent-encode special characters in it.") from None
    if "@" in str(settings.get("host", "")).lstrip("@") or "@" in str(settings.get("dbname", "")):
        raise SqlmineError("The PostgreSQL URL has an @ or a / in its user or password. Percent-encode it.")
    try:
        return psycopg.connect(url, autocommit=True, client_encoding="utf8", prepare_threshold=None)
    except psycopg.Error as error:
        reason = " ".join(str(error).split("\n")[0].split())
        if password := settings.get("password"):
            reason = reason.replace(str(password), "***")
        raise EngineError(f"Cannot connect to PostgreSQL: {reason}") from None


class Session:
    def __init__(self, url: str, read_only: bool) -> None:
        self.connection = _connect(url)
        self._read_only = read_only
        self._settings = "".join(f"SET {setting}; " for setting in (*_SETTINGS, *["TRANSACTION READ ONLY"] * read_only))
        self._held = self._atomic = False
        # A pooler announces a process id of its own making.
        self._pooled = False
        self._pooled = self.backend_pid() != self.connection.info.backend_pid

    def backend_pid(self) -> int:
        return int(self.send("SELECT pg_backend_pid()").fetchall()[0][0])

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            message = error.diag.message_primary or str(error).split("\n")[0]
            if self.connection.closed:
                raise EngineError(
                    f"The connection to PostgreSQL was lost ({message}). Unfinished work was undone."
                ) from None
            conflict = isinstance(error, errors.DeadlockDetected | errors.SerializationFailure)
            message = next((text for said, text in _MEANINGS.items() if re.fullmatch(said, message)), message)
            message = own_message(message.removesuffix('"')) or message
            raise (ConflictError if conflict else EngineError)(message) from error

    def send(self, sql: str, parameters: Sequence[object] = ()) -> psycopg.Cursor[Any]:
        """Run SQL under sqlmine's settings. The cursor is at the last result."""
        with self.statement():
            was_idle = self._status == TransactionStatus.IDLE
            # Statements that are sent together share a transaction, and the settings end with it.
            settings = "" if self._status == TransactionStatus.INERROR else self._settings
            cursor = psycopg.ClientCursor(self.connection)
            try:
                cursor.execute(settings + sql, parameters or None)
            except (errors.ActiveSqlTransaction, errors.InvalidTransactionTermination):
                if self._read_only or not was_idle:
                    raise
                cursor.execute(sql, parameters or None)  # such as VACUUM, which must be sent alone
            while cursor.nextset():
                pass
            return cursor

    def guarded(self, script: str) -> str:
        """The user's script. If this is read-only, each statement says so again, since one may end a transaction."""
        if not self._read_only or ";" not in script:
            return script
        try:
            tokens = sqlglot.tokenize(script, read="postgres")
        except SqlglotError as error:
            raise SqlmineError(f"The statement cannot be read: {str(error).splitlines()[0]}") from error
        for token, following in reversed(list(pairwise(tokens))):
            if token.token_type == TokenType.SEMICOLON != following.token_type:
                script = f"{script[: token.end + 1]} {self._settings}{script[token.end + 1 :]}"
        return script

    @contextmanager
    def cursor(self) -> Iterator[psycopg.ServerCursor[Any]]:
        """For a result that is read in parts."""
        with self.statement(), self.connection.transaction(), self.connection.cursor("sqlmine_stream") as cursor:
            self.connection.execute(self._settings)
            yield cursor

    @contextmanager
    def statement(self) -> Iterator[None]:
        """What runs inside is committed or undone by itself, unless it is part of a transaction."""
        with self.translated():
            try:
                yield
            finally:
                if self._held and not self._atomic:
                    self._chain("COMMIT")  # which undoes a failed statement

    @contextmanager
    def held(self) -> Iterator[None]:
        """Stay on one server connection, as temporary tables need.

        A pooler takes the connection back between transactions, so each one is chained to the next.
        One long transaction would do too, but it would keep a lock on each of thousands of work tables.
        """
        if not self._pooled or self._status != TransactionStatus.IDLE:
            yield
            return
        with self._begun():
            self._held = True
            try:
                yield
            finally:
                self._held = False

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """In READ COMMITTED, so that it sees what was committed while it waited for a lock."""
        if not self._held:
            with self._begun():
                yield
            return
        self._atomic = True
        try:
            yield
            self._chain("COMMIT")
        except BaseException:
            with suppress(EngineError):
                self._chain("ROLLBACK")
            raise
        finally:
            self._atomic = False

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Inside a transaction: a failure undoes only what ran in here."""
        with self.translated(), self.connection.transaction():
            yield

    @contextmanager
    def snapshot_held(self) -> Iterator[None]:
        """Let others see that this connection is reading, even between its statements, as an open cursor does."""
        if self._status == TransactionStatus.IDLE:
            with self._begun("BEGIN"):
                self.send("DECLARE sqlmine_reading CURSOR FOR SELECT")
                yield
            return
        self.send("DECLARE sqlmine_reading CURSOR FOR SELECT")
        try:
            yield
        finally:
            if self._status == TransactionStatus.INTRANS:
                self.send("CLOSE sqlmine_reading")

    def in_transaction(self) -> bool:
        is_open = self._status in (TransactionStatus.INTRANS, TransactionStatus.INERROR)
        return self._atomic if self._held else is_open

    def _begun(self, begin: str = _BEGIN) -> AbstractContextManager[None]:
        return commit_or_roll_back(self._control, begin)

    def _chain(self, end: str) -> None:
        if not self.connection.closed:
            is_idle = self._status == TransactionStatus.IDLE
            self._control(_BEGIN if is_idle else f"{end} AND CHAIN")

    def _control(self, sql: str) -> None:
        with self.translated():
            self.connection.execute(sql)

    @property
    def _status(self) -> TransactionStatus:
        return self.connection.info.transaction_status
