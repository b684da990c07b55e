"""Writes results as CSV or Parquet. A file is written whole or not at all, and never over its input."""

from __future__ import annotations

import csv
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import duckdb
import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.paths import local_files
from sqlmine.sources.cells import literal, quoted
from sqlmine.sources.reader import translated_errors
from sqlmine.sources.values import exact_text, has_interval, plain, rows_of

_FORMATS = {".csv": "csv", ".csv.gz": "csv", ".parquet": "parquet"}
# A spreadsheet runs a cell that starts like this, unless it is a plain number, an infinity or an interval.
_FORMULA = r"^[=+@\t\r-]"
_PLAIN_VALUE = (
    r"^[+-]((\d+\.?\d*|\.\d+)?([eE][+-]?\d+)?|[iI]nfinity|(\d+ (year|mon|month|day)s? ?[+-]?)*(\d+:\d\d:[\d.]+)?)$"
)


def check_output(path: str | os.PathLike[str], inputs: Iterable[str], what: str = "the input") -> None:
    """Refuse to write over a file that one of `inputs` names, directly, by its folder or by a glob."""
    target = Path(path).expanduser()
    for given in inputs if target.exists() else ():
        if any(map(target.samefile, filter(os.path.exists, local_files(given)))):
            raise SqlmineError(f'"{path}" is {what}. Write the result to another file.')


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which replaces `path` only if all goes well."""
    target = Path(path).expanduser().resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".sqlmine-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise SqlmineError(f'Cannot write "{path}": {error.strerror or error}.') from error


def output_format(path: str | os.PathLike[str]) -> str:
    kinds = [kind for suffix, kind in _FORMATS.items() if os.fspath(path).lower().endswith(suffix)]
    if not kinds:
        raise SqlmineError(f'The name "{path}" must end in {", ".join(_FORMATS)}.')
    return kinds[0]


def write_rows(rows: pa.RecordBatchReader | pa.Table, path: str | os.PathLike[str]) -> None:
    kind = output_format(path)
    with whole_file(path) as draft, translated_errors(), duckdb.connect() as writer:
        writer.execute("SET enable_progress_bar = false")
        columns = ", ".join(map(_inert if kind == "csv" else _for_parquet, rows.schema))
        writer.register("result", rows)
        writer.execute(f"COPY (SELECT {columns} FROM result) TO {literal(str(draft))} (FORMAT {kind})")


def print_csv(table: pa.Table, out: TextIO) -> None:
    """For a pipe, which DuckDB cannot write to on every system. Lists and structs become JSON."""

    def field(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(plain(value), ensure_ascii=False)
        if isinstance(value, bool | bytes | Decimal):
            return exact_text(value)
        return _inert_text(value) if isinstance(value, str) else value

    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(field, table.column_names))
    writer.writerows(map(field, row) for row in rows_of(table))


def _inert_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return "'" + text if re.match(_FORMULA, text) and not re.match(_PLAIN_VALUE, text) else text


def _for_parquet(field: pa.Field) -> str:
    """Parquet's intervals are never negative, and have no microseconds."""
    column = quoted(field.name)
    return f"CAST({column} AS VARCHAR) AS {column}" if has_interval(field.type) else column


def _inert(field: pa.Field) -> str:
    column, name = quoted(field.name), quoted(_inert_text(field.name))
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if not (pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)):
        return f"{column} AS {name}"
    risky = f"REGEXP_MATCHES({column}, {literal(_FORMULA)}) AND NOT REGEXP_MATCHES({column}, {literal(_PLAIN_VALUE)})"
    return f"CASE WHEN {risky} THEN '''' || {column} ELSE {column} END AS {name}"
