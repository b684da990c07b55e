"""A file as a source, and how to read it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.errors import SqlmineError


@dataclass(frozen=True)
class File:
    """A path with the settings that its contents leave open. A plain path is a `File` with none."""

    path: str | os.PathLike[str]
    delimiter: str | None = None
    decimal: str | None = None  # "." or ","
    encoding: str | None = None  # such as "utf-16" or "cp1252"
    null: str | Sequence[str] | None = None  # what stands for a missing value, besides an empty cell
    date_format: str | None = None  # as in "%d/%m/%Y"
    sheet: str | None = None
    header: bool | None = None  # False if the first row is data; True if it is a header that looks like data

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SqlmineError(f'decimal must be "." or ",", not {self.decimal!r}.')

    def __fspath__(self) -> str:
        return os.path.expanduser(self.path)  # noqa: PTH111 (Path would rewrite URLs)

    @property
    def missing_marks(self) -> list[str] | None:
        return None if self.null is None else [self.null] if isinstance(self.null, str) else list(self.null)
