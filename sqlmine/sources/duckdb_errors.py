"""DuckDB's errors as sqlmine's, with the remedy where there is one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from sqlmine.errors import ConflictError, EngineError, own_message


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        text = str(error)
        if "KeyboardInterrupt" in text:  # it struck inside a Python function
            raise KeyboardInterrupt from None
        if locked := re.search(r'Could not set lock on file (".*?")(?:.*(PID \d+))?', text):
            raise EngineError(
                f"{locked[1]} is open in another process ({locked[2] or 'unknown'}). Close it there first."
            ) from error
        if "max_temp_directory_size" in text:
            raise EngineError(
                "DuckDB's memory and temp directory are full. "
                "Raise memory_limit or max_temp_directory_size, or free some disk."
            ) from error
        if re.search(r"Table with name \W?sqlmine_rows_[0-9a-f]{12}\W? does not exist", text):
            raise EngineError(
                "This version of the model has been dropped, or is in another database. "
                "Get it again with db.model(name), or USE its database."
            ) from error
        if own := own_message(text.partition("\nLINE ")[0]):
            raise EngineError(own) from error
        message = " ".join(re.split(r"\n\n|\nLINE ", text)[0].split("\n")[:2])
        raise (ConflictError if "conflict" in text.lower() else EngineError)(message) from error
    except RuntimeError as error:
        if "interrupted" in str(error).lower():
            raise KeyboardInterrupt from None
        raise
