"""Result tables as aligned text and as HTML."""

from __future__ import annotations

from collections.abc import Container, Sequence
from html import escape
from typing import Any

import pyarrow as pa
from rich.cells import cell_len

from sqlmine.sources.values import exact_text, rows_of

_NULL_CLASS = ' class="null"'


def cell(value: Any, digits: int = 6) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{cell(key)}: {cell(item, digits)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(cell(item, digits) for item in value) + "]"
    text = exact_text(value)
    return text if text.isprintable() else repr(text)


def is_numeric(field: pa.Field) -> bool:
    return bool(pa.types.is_integer(field.type) or pa.types.is_floating(field.type) or pa.types.is_decimal(field.type))


def aligned(rows: Sequence[Sequence[str]], left: Container[int] = (0,), *, ruled: bool = False) -> list[str]:
    """A line per row, with the columns `left` to the left and the others to the right. The first may be `ruled` off."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    if ruled:
        rows = [rows[0], ["-" * width for width in widths], *rows[1:]]

    def padded(at: int, text: str) -> str:
        padding = " " * (widths[at] - cell_len(text))
        return text + padding if at in left else padding + text

    return ["  ".join(padded(*item) for item in enumerate(row)).rstrip() for row in rows]


def as_text(table: pa.Table, most_rows: int | None = None, digits: int = 6) -> str:
    shown = table.slice(0, most_rows)
    rows = [[cell(value, digits) for value in row] for row in [table.column_names, *rows_of(shown)]]
    text = "\n".join(aligned(rows, [at for at, field in enumerate(table.schema) if not is_numeric(field)], ruled=True))
    left_out = table.num_rows - shown.num_rows
    return f"{text}\n... and {left_out:,} more rows" if left_out else text


def as_html(table: pa.Table, most_rows: int, digits: int = 6) -> str:
    styles = [
        ' style="text-align: right"' if is_numeric(field) else ' style="text-align: left"' for field in table.schema
    ]

    def row(tag: str, values: list[Any]) -> str:
        cells = "".join(
            f"<{tag}{style}{_NULL_CLASS * (v is None)}>{escape(cell(v, digits))}</{tag}>"
            for v, style in zip(values, styles, strict=True)
        )
        return f"<tr>{cells}</tr>"

    body = "\n".join(row("td", values) for values in rows_of(table.slice(0, most_rows)))
    more = f"<p>... and {table.num_rows - most_rows:,} more rows</p>" if table.num_rows > most_rows else ""
    return f"<table><thead>{row('th', table.column_names)}</thead><tbody>\n{body}</tbody></table>{more}"
