"""Lesson pages, as a reader sees them."""

import html
import re

from tests.support.data import EXAMPLES


def lesson_of(duck, tmp_path, table, target, algorithm, row=None, exercise=False, **options):
    duck.db.train("m", EXAMPLES / f"{table}.csv", target=target, algorithm=algorithm, **options)
    duck.db.model("m").lesson(tmp_path / "lesson.html", row=row, exercise=exercise)
    return (tmp_path / "lesson.html").read_text(encoding="utf-8")


def table_rows(page, marked=False):
    rows = re.findall('<tr class="winner">(.*?)</tr>' if marked else "<tr.*?>(.*?)</tr>", page)
    return [list(map(html.unescape, re.findall("<t[dh].*?>(.*?)</t[dh]>", row))) for row in rows]


def unfolded(page):
    """The page before any click."""
    page = page[page.index("<body>") :]
    innermost = re.compile(r"<details([^>]*)><summary>([^<]*)</summary>((?:(?!<details).)*?)</details>", re.DOTALL)
    while innermost.search(page):
        page = innermost.sub(lambda found: f"{found[2]} {found[3] * ('open' in found[1])}", page)
    return page


def visible_text(page):
    spaced = re.sub(r"<[^>]+>", " ", re.sub(r"</?(b|span)\b[^>]*>", "", unfolded(page)))
    return " ".join(html.unescape(spaced).split())


def assert_in_order(text, *pieces):
    at = 0
    for piece in pieces:
        assert piece in text[at:], f"{piece!r} does not follow {text[max(at - 80, 0) : at]!r}"
        at = text.index(piece, at) + len(piece)
