"""A lesson's parts as one self-contained HTML page."""

from __future__ import annotations

import base64
import re
from collections.abc import Collection, Iterable, Sequence
from html import escape
from importlib.resources import files

from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.sql import PostgresLexer

from sqlmine.reports import tables
from sqlmine.reports.numerals import number
from sqlmine.reports.parts import (
    Answer,
    Beside,
    Card,
    Equation,
    Folded,
    Grid,
    Heading,
    LeftOut,
    Part,
    Sql,
    Table,
    Tile,
    Verbatim,
)
from sqlmine.reports.picture import Picture

_LONGEST_SQL_LINE = 800
_MOST_COLUMNS = 24
_LONGEST_CELL = 300
_PHONE_LETTERS = 48
# Figures as a lesson writes them: 0.247, 5/14, 2/9 = 0.222, −1.5e-07, 80 %.
_FIGURE = re.compile(r"[-−+]?[\d.]([\d.,/=×%+−e -])*|")


def page(title: str, parts: Sequence[Part], *, exercise: bool = False) -> str:
    sections = [part.text for part in parts if isinstance(part, Heading) and part.level == 2]
    contents = " ".join(f'<a href="#{_anchor(section)}">{escape(section)}</a>' for section in sections)
    style = files("sqlmine.reports").joinpath("page.css").read_text(encoding="utf-8")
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
        case Table():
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


def _table(part: Table, hidden: Collection[int]) -> str:
    names = [name and tables.cell(name) for name in part.names[:_MOST_COLUMNS]]
    rows = [list(map(_cell, row[: len(names)])) for row in part.rows[: part.most]]
    figures = [all(_FIGURE.fullmatch(row[at]) or row[at] == "NULL" for row in rows) for at in range(len(names))]

    def line(tag: str, cells: Sequence[str], marked: bool = False) -> str:
        written = [
            _hidden(escape(one)) if tag == "td" and one and at in hidden else escape(one)
            for at, one in enumerate(cells)
        ]
        sides = [' class="figure"' * is_figure for is_figure in figures]
        inside = "".join(f"<{tag}{side}>{one}</{tag}>" for side, one in zip(sides, written, strict=True))
        return f'<tr class="winner">{inside}</tr>' if marked and not hidden else f"<tr>{inside}</tr>"

    head = line("th", names)
    body = "\n".join(line("td", row, at in part.marked) for at, row in enumerate(rows))
    caption = f"<caption>{escape(part.caption)}</caption>" * bool(part.caption)
    sizes = (len(rows), part.count or len(part.rows), "rows"), (len(names), len(part.names), "columns")
    cuts = " and ".join(f"{whole - shown:,} of the {whole:,} {noun}" for shown, whole, noun in sizes if shown < whole)
    note = _html(LeftOut(f"the last {cuts}"), False) * bool(cuts)
    table = f"<table>{caption}<thead>{head}</thead><tbody>\n{body}</tbody></table>"
    return f'<div class="table{" crowded" * _is_crowded(names, rows)}">{table}</div>{note}'


def _cell(value: str | float) -> str:
    text = tables.cell(value) if isinstance(value, str) else number(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}... {len(text):,} characters in all"


def _is_crowded(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether its headings make a table too wide for a phone. A column is as wide as its longest word."""

    def width(*lines: Sequence[str]) -> float:
        return sum(max(map(len, " ".join(column).split()), default=0) + 1.3 for column in zip(*lines, strict=False))

    return len(names) > 4 and width(names, *rows) > max(_PHONE_LETTERS, width(*rows) + len(names))
