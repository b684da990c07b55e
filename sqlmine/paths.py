"""Which files a path names, and which format their ending stands for."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path

_ENDINGS = {
    "csv": "csv tsv psv tab txt data dat",
    "parquet": "parquet parq pq",
    "json": "json jsonl ndjson",
    "workbook": "xlsx xlsm xls ods",
    "arff": "arff",
}
_FORMATS = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()}


def format_of(path: str) -> str | None:
    """Compression, and the parameters of a URL, do not count."""
    found = re.search(r"\.(\w+?)(\.gz|\.zst)?$", path.partition("?")[0] if path.startswith("http") else path, re.I)
    return _FORMATS.get(found[1].lower()) if found else None


def local_files(path: str) -> list[str]:
    """The file of just this name, or a folder's files of rows. Only if there is neither is the path a glob."""
    path = os.path.expanduser(path)  # noqa: PTH111 (Path would rewrite URLs)
    if os.path.isdir(path):  # noqa: PTH112 (Path fails on a name that is too long)
        files = (file for file in Path(path).rglob("*") if format_of(file.name) and file.is_file())
        inside = (file.relative_to(path) for file in files if file.stat().st_size)
        # Spark and Hive keep their own notes, and unfinished files, under such names.
        return sorted(str(path / file) for file in inside if not any(part[0] in "._" for part in file.parts))
    return [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH110, PTH207
