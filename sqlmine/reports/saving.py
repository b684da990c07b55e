"""Where a page may be written."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from sqlmine.errors import SqlmineError
from sqlmine.sources.output import check_output, whole_file


def page_file(path: str | os.PathLike[str]) -> AbstractContextManager[Path]:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SqlmineError(f'The name "{path}" must end in .html.')
    return whole_file(path)


def check_page_path(path: str | os.PathLike[str], inputs: Iterable[str]) -> None:
    """Refuses now what `page_file` would refuse after the work, and a path that is one of the `inputs`."""
    page_file(path)
    check_output(path, inputs)
    target = Path(path).expanduser().resolve()
    if os.path.isdir(target) or not os.access(f"{target.parent}/.", os.W_OK):  # noqa: PTH112
        raise SqlmineError(f'Cannot write "{path}": it must be a file in a folder that exists and may be written to.')
