"""A file as a source, and how to read it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sqlmine.errors import SqlmineError


@dataclass(frozen=True)
class File:
    """A path with the settings that its contents leave open. A plain path is a `File` with none."""

    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]  # a file, a folder, a glob, or a list of them
    delimiter: str | None = None
    decimal: str | None = None  # "." or ","
    encoding: str | None = None  # such as "utf-16" or "cp1252"
    null: str | Sequence[str] | None = None  # what stands for a missing value, besides an empty cell
    date_format: str | None = None  # as in "%d/%m/%Y"
    sheet: str | None = None
    header: bool | None = None  # False if the first row is data; True if it is a header that looks like data

    def __post_init__(self) -> None:
        if not self.paths:
            raise SqlmineError("The list of files is empty.")
        if any("\0" in path for path in self.paths):
            raise SqlmineError(f"A file's name cannot hold a NUL character, as in {self.path!r}.")
        if self.header not in (None, True, False) or type(self.header) is int:
            raise SqlmineError(f"header must be True or False, not {self.header!r}.")
        if self.delimiter in ('"', "\n", "\r"):
            raise SqlmineError(f"delimiter cannot be {self.delimiter!r}.")
        if self.decimal not in (None, ".", ","):
            raise SqlmineError(f'decimal must be "." or ",", not {self.decimal!r}.')

    def __fspath__(self) -> str:
        return self.paths[0]

    @property
    def paths(self) -> list[str]:
        listed = [self.path] if isinstance(self.path, str | os.PathLike) else self.path
        return [os.path.expanduser(path) for path in listed]  # noqa: PTH111 (Path would rewrite URLs)

    @property
    def pattern(self) -> str | None:
        """The path, if it is a glob."""
        path, *others = self.paths
        return path if not others and set("*?[") & set(path) and not os.path.exists(path) else None  # noqa: PTH110

    @property
    def title(self) -> str:
        if isinstance(self.path, str | os.PathLike):
            return f'File "{self.path}"'
        return f'File "{self.path[0]}"' + (f" (with {len(self.path) - 1} more)" if len(self.path) > 1 else "")

    @property
    def settings(self) -> dict[str, Any]:
        """The fields that were given, with paths that hold from any folder."""
        paths = [path if "://" in path else str(Path(path).absolute()) for path in self.paths]
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return given | {"path": paths if len(paths) > 1 else paths[0]}

    @property
    def missing_marks(self) -> list[str] | None:
        return None if self.null is None else [self.null] if isinstance(self.null, str) else list(self.null)
