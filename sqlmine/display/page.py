"""The parts of a lesson, and the self-contained HTML page that they make."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import pyarrow as pa
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.sql import PostgresLexer

from sqlmine.display import tables
from sqlmine.display.picture import Picture
from sqlmine.errors import SqlmineError
from sqlmine.sources.output import check_output, whole_file
from sqlmine.sources.values import rows_of

_MOST_SQL_LINES = 240
MOST_LINES_TO_RUN = 700  # a query that is meant to be copied is of no use once it is cut
_LONGEST_SQL_LINE = 800
_MOST_COLUMNS = 24
_MOST_ITEMS = 6
_LONGEST_CELL = 300
# Figures as a lesson writes them: 0.247, 5/14, 2/9 = 0.222, −1.5e-07, 80 %.
_FIGURE = re.compile(r"[-−+]?[\d.]([\d.,/=×%+−e -])*|")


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
    opened: bool = True  # an exercise folds it, since it can give the answer away
    most: int = _MOST_SQL_LINES


@dataclass(frozen=True)
class Shown:
    table: pa.Table
    marked: Collection[int] = ()  # an exercise with `answers` marks nothing
    rows: int | None = None  # how many there were, if `table` holds only the first
    most: int = 24
    answers: Collection[int] = ()  # the positions of the columns that an exercise hides, cell by cell
    caption: str = ""


class Tile(NamedTuple):
    shade: Literal["light", "dark", "empty"]
    text: str = ""
    width: int = 1


@dataclass(frozen=True)
class Grid:
    """Each row is some labels and a strip of tiles, which shrinks to fit the page. The first row is the head."""

    rows: Sequence[tuple[Sequence[str], Sequence[Tile]]]
    legend: Sequence[tuple[Tile, str]]


@dataclass(frozen=True)
class Equation:
    """`name = working = result`, with the numbers put in. An exercise shows only the name."""

    name: str
    working: str
    result: str
    marked: bool = False


@dataclass(frozen=True)
class Answer:
    """A lesson shows the parts. An exercise asks the question instead, and in print leaves `lines` to write on."""

    question: str
    parts: Sequence[Part]
    lines: int = 2
    stepwise: bool = False  # once it is opened, its parts still hide their own answers


@dataclass(frozen=True)
class Card:
    """One decision, in a frame."""

    title: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Beside:
    """Columns that stand side by side as far as the page is wide."""

    columns: Sequence[Sequence[Part]]


@dataclass(frozen=True)
class Folded:
    caption: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class LeftOut:
    what: str  # completes "Left out: ..."


# Plain text is a paragraph. A list of pictures stands side by side.
Part: TypeAlias = (
    "str | Heading | Verbatim | Sql | Shown | Grid | Equation | Answer | Card | Beside | Folded | LeftOut"
    " | list[Picture]"
)


def number(value: float, decimals: int = 3) -> str:
    """As on a board: 0, 4, 0.940, −1.250. A value that so many decimals would lose keeps three digits."""
    if abs(value) < 1e12 and (value == 0 or (round(value) and abs(value - round(value)) < 1e-12)):
        written = str(round(value))
    else:
        written = f"{value:.{decimals}f}" if 5 * 10**-decimals <= abs(value) < 1e7 else f"{value:.3g}"
    return re.sub("^-", "−", written)


def plain(value: float, digits: int = 6, *, bracketed: bool = False) -> str:
    """To so many digits, without trailing zeros: 39.1, −0.0004. After an operator, a negative one is `bracketed`."""
    written = tables.cell(float(value) + 0.0, digits).replace("-", "−")
    return f"({written})" if bracketed and value < 0 else written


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


def page(title: str, parts: Sequence[Part], *, exercise: bool = False) -> str:
    sections = [part.text for part in parts if isinstance(part, Heading) and part.level == 2]
    contents = " ".join(f'<a href="#{_anchor(section)}">{escape(section)}</a>' for section in sections)
    style = files("sqlmine.display").joinpath("page.css").read_text(encoding="utf-8")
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
{_all(parts, exercise)}
</body>
</html>
"""


def _anchor(heading: str) -> str:
    return escape(heading.lower().replace(" ", "-"))


def _all(parts: Iterable[Part], exercise: bool) -> str:
    return "\n".join(_html(part, exercise) for part in parts)


def _html(part: Part, exercise: bool) -> str:
    match part:
        case str():
            return f"<p>{escape(part)}</p>"
        case Heading(text, level):
            anchor = f' id="{_anchor(text)}"' if level == 2 else ""
            return f"<h{level}{anchor}>{escape(text)}</h{level}>"
        case Verbatim(text, style):
            return f'<pre class="{style}">{escape(text)}</pre>'
        case Sql():
            return _sql(part, opened=part.opened and not exercise)
        case Shown():
            return _table(part, part.answers if exercise else ())
        case Grid():
            return _grid(part)
        case Equation(name, working, result, marked):
            answer = f"{escape(working)} = " * (working not in ("", result)) + f"<b>{escape(result)}</b>"
            if exercise:
                return f'<div class="equation asked">{escape(name)} = {_hidden(answer)}</div>'
            return f'<div class="equation{" winner" * marked}">{escape(name)} = {answer}</div>'
        case Answer(question, parts, lines, stepwise) if exercise:
            opening = f'<details class="answer" style="--lines: {lines:d}"><summary>{escape(question)}</summary>'
            return f"{opening}{_all(parts, stepwise)}</details>"
        case Answer():
            return _all(part.parts, False)
        case Card(title, parts):
            return f'<section class="card"><h3>{escape(title)}</h3>\n{_all(parts, exercise)}</section>'
        case Beside(columns):
            return f'<div class="beside">{"".join(f"<div>{_all(column, exercise)}</div>" for column in columns)}</div>'
        case Folded(caption, parts):
            return f'<details class="folded"><summary>{escape(caption)}</summary>{_all(parts, False)}</details>'
        case LeftOut(what):
            return f'<p class="cut">Left out: {escape(what)}.</p>'
        case _:
            return f'<div class="pictures">{"".join(map(_figure, part))}</div>'


def _hidden(html: str) -> str:
    return f'<details class="blank"><summary>?</summary>{html}</details>'


def _figure(picture: Picture) -> str:
    # As an image, an SVG can run nothing, and its ids cannot clash with another's.
    data, title = base64.b64encode(picture.svg.encode()).decode(), escape(picture.title)
    return (
        f'<figure><img alt="{title}" src="data:image/svg+xml;base64,{data}"><figcaption>{title}</figcaption></figure>'
    )


def _grid(part: Grid) -> str:
    def tile(one: Tile) -> str:
        width = f' style="flex: {one.width:d}"' * (one.width != 1)
        return f'<i class="{one.shade}"{width}>{escape(one.text)}</i>'

    def line(tag: str, labels: Sequence[str], tiles: Sequence[Tile]) -> str:
        named = "".join(f"<{tag}>{escape(label)}</{tag}>" for label in labels)
        return f"<tr>{named}<{tag}><div>{''.join(map(tile, tiles))}</div></{tag}></tr>"

    head, *rows = part.rows
    across = min(sum(one.width for one in head[1]), 100)
    legend = " ".join(f"<span>{tile(one)} {escape(meaning)}</span>" for one, meaning in part.legend)
    body = "\n".join(line("td", *row) for row in rows)
    return (
        f'<div class="grid{" long" * (len(rows) > 30)}" style="--across: {across:d}"><p>{legend}</p>'
        f"<table><thead>{line('th', *head)}</thead><tbody>\n{body}</tbody></table></div>"
    )


def _sql(part: Sql, opened: bool) -> str:
    lines = part.text.splitlines()
    kept = [line[:_LONGEST_SQL_LINE] for line in lines[: part.most]]
    code = highlight("\n".join(kept), PostgresLexer(), HtmlFormatter(cssclass="sql"))
    code = re.sub('<span class="[nopsw]">([^<]*)</span>', r"\1", code)  # these have no colour, and triple the size
    rest = LeftOut(f"the rest of this query, which has {len(lines):,} lines and {len(part.text):,} characters")
    cut = _html(rest, False) * (kept != lines)
    return f"<details{' open' * opened}><summary>{escape(part.caption)}</summary>{code}{cut}</details>"


def _table(part: Shown, hidden: Collection[int]) -> str:
    table = part.table.slice(0, part.most).select(range(min(part.table.num_columns, _MOST_COLUMNS)))
    rows = [[cell(value) for value in row] for row in rows_of(table)]
    figures = [all(_FIGURE.fullmatch(row[at]) or row[at] == "NULL" for row in rows) for at in range(table.num_columns)]

    def line(tag: str, cells: Sequence[str], marked: bool = False) -> str:
        written = [
            _hidden(escape(one)) if tag == "td" and one and at in hidden else escape(one)
            for at, one in enumerate(cells)
        ]
        sides = [' class="figure"' * is_figure for is_figure in figures]
        inside = "".join(f"<{tag}{side}>{one}</{tag}>" for side, one in zip(sides, written, strict=True))
        return f'<tr class="winner">{inside}</tr>' if marked and not hidden else f"<tr>{inside}</tr>"

    head = line("th", [name and tables.cell(name) for name in table.column_names])
    body = "\n".join(line("td", row, at in part.marked) for at, row in enumerate(rows))
    caption = f"<caption>{escape(part.caption)}</caption>" * bool(part.caption)
    sizes = (
        (table.num_rows, part.rows or part.table.num_rows, "rows"),
        (table.num_columns, part.table.num_columns, "columns"),
    )
    cuts = " and ".join(f"{whole - shown:,} of the {whole:,} {noun}" for shown, whole, noun in sizes if shown < whole)
    note = _html(LeftOut(f"the last {cuts}"), False) * bool(cuts)
    return f'<div class="table"><table>{caption}<thead>{head}</thead><tbody>\n{body}</tbody></table></div>{note}'


def cell(value: object) -> str:
    """An embedding or a long text would fill the page."""
    if isinstance(value, list) and len(value) > _MOST_ITEMS:
        value = [*value[:_MOST_ITEMS], f"... {len(value):,} in all"]
    written = tables.cell(value, 4)
    return (
        written if len(written) <= _LONGEST_CELL else f"{written[:_LONGEST_CELL]}... {len(written):,} characters in all"
    )
