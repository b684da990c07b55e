"""The parts of a lesson, and the self-contained HTML page that they make."""

from __future__ import annotations

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import TypeAlias

import pyarrow as pa
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.sql import PostgresLexer

from sqlmine.display import tables
from sqlmine.display.picture import Picture

_MOST_SQL_LINES = 160
_LONGEST_SQL_LINE = 400
_MOST_COLUMNS = 24
_MOST_ITEMS = 6


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Verbatim:
    text: str
    style: str = "listing"  # or "formula", or "note"


@dataclass(frozen=True)
class Sql:
    text: str
    caption: str = "SQL"
    opened: bool = True


@dataclass(frozen=True)
class Shown:
    table: pa.Table
    marked: Collection[int] = ()
    rows: int | None = None  # how many there were, if `table` holds only the first
    most: int = 24


@dataclass(frozen=True)
class Folded:
    caption: str
    parts: Sequence[Part]


# Plain text is a paragraph. A list of pictures stands side by side.
Part: TypeAlias = "str | Heading | Verbatim | Sql | Shown | Folded | list[Picture]"


def page(title: str, parts: Sequence[Part]) -> str:
    sections = [part.text for part in parts if isinstance(part, Heading) and part.level == 2]
    contents = " ".join(f'<a href="#{_anchor(section)}">{escape(section)}</a>' for section in sections)
    style = files("sqlmine.teaching").joinpath("lesson.css").read_text(encoding="utf-8")
    body = "\n".join(map(_html, parts))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{escape(title)}</title>
<style>
{style}</style>
</head>
<body>
<h1>{escape(title)}</h1>
<nav>{contents}</nav>
{body}
</body>
</html>
"""


def _anchor(heading: str) -> str:
    return escape(heading.lower().replace(" ", "-"))


def _html(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, Heading):
        anchor = f' id="{_anchor(part.text)}"' if part.level == 2 else ""
        return f"<h{part.level}{anchor}>{escape(part.text)}</h{part.level}>"
    if isinstance(part, Verbatim):
        return f'<pre class="{part.style}">{escape(part.text)}</pre>'
    if isinstance(part, Folded):
        inside = "\n".join(map(_html, part.parts))
        return f'<details class="folded"><summary>{escape(part.caption)}</summary>{inside}</details>'
    if isinstance(part, list):
        return f'<div class="pictures">{"".join(map(_figure, part))}</div>'
    return _sql(part) if isinstance(part, Sql) else _table(part)


def _figure(picture: Picture) -> str:
    # As an image, an SVG can run nothing, and its ids cannot clash with another's.
    data, title = base64.b64encode(picture.svg.encode()).decode(), escape(picture.title)
    return (
        f'<figure><img alt="{title}" src="data:image/svg+xml;base64,{data}"><figcaption>{title}</figcaption></figure>'
    )


def _sql(part: Sql) -> str:
    lines = part.text.splitlines()
    kept = [line[:_LONGEST_SQL_LINE] for line in lines[:_MOST_SQL_LINES]]
    code = highlight("\n".join(kept), PostgresLexer(), HtmlFormatter(cssclass="sql"))
    cut = f'<p class="cut">Cut: the whole query has {len(lines):,} lines and {len(part.text):,} characters.</p>' * (
        kept != lines
    )
    return f"<details{' open' * part.opened}><summary>{escape(part.caption)}</summary>{code}{cut}</details>"


def _table(part: Shown) -> str:
    table = part.table.slice(0, part.most).select(range(min(part.table.num_columns, _MOST_COLUMNS)))
    table = pa.table(list(map(_shortened, table.columns)), names=table.column_names)
    sizes = (
        (table.num_rows, part.rows or part.table.num_rows, "rows"),
        (table.num_columns, part.table.num_columns, "columns"),
    )
    cuts = " and ".join(f"{shown:,} of {whole:,} {noun}" for shown, whole, noun in sizes if shown < whole)
    note = f'<p class="cut">Cut: these are the first {cuts}.</p>' if cuts else ""
    return f'<div class="table">{tables.as_html(table, part.most, 4, marked=part.marked)}</div>{note}'


def _shortened(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """An embedding would fill the page."""
    values = column.to_pylist() if pa.types.is_nested(column.type) else []
    if not any(isinstance(value, list) and len(value) > _MOST_ITEMS for value in values):
        return column

    def shown(items: list[object]) -> str:
        return tables.cell([*items[:_MOST_ITEMS], *[f"... {len(items):,} in all"] * (len(items) > _MOST_ITEMS)], 4)

    return pa.array([None if items is None else shown(items) for items in values])
