"""Lesson pages, as a reader sees them."""

import base64
import html
import math
import re

import pytest

from sqlmine.reports.page import page as page_of
from sqlmine.teaching.lesson import _with_all_results
from tests.support.data import EXAMPLES


def lesson_of(duck, tmp_path, table, target, algorithm, row=None, exercise=False, **options):
    duck.db.train("m", EXAMPLES / f"{table}.csv", target=target, algorithm=algorithm, **options)
    duck.db.model("m").lesson(tmp_path / "lesson.html", row=row, exercise=exercise)
    return (tmp_path / "lesson.html").read_text(encoding="utf-8")


def parts_of(model, row=None):
    """What the algorithm writes, without the slow evaluation."""
    lesson = _with_all_results(model._subject(None))[0].lesson
    return [*lesson.learning(), *lesson.prediction(lesson.subject.row(row))]


def cards(model, row=None, exercise=False):
    return page_of("", parts_of(model, row), exercise=exercise)


def decoded(page):
    """With each picture's SVG in place of its base64."""
    return re.sub(r'base64,([^"]*)', lambda found: base64.b64decode(found[1]).decode(), page)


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


_SIGNS = {"−": "-", "×": "*", "log₂": "log2", "²": "**2", "³": "**3", "^": "**", "√": "sqrt", "2π": "2*pi", "∞": "inf"}
_ARITHMETIC = re.compile(r"([-+*/(), .\de]|exp|ln|log2|sqrt|abs|max|min|pi|inf)+")


def value_of(written):
    """What printed arithmetic comes to, or None if it is in words."""
    code = re.sub(r"(?<=\d),(?=\d)| \([a-z][a-z' ,]*\)| from its prior", "", " ".join(written.split()))
    code = re.sub(r"\|([^|]+)\|", r"abs(\1)", code)
    for sign, python in _SIGNS.items():
        code = code.replace(sign, python)
    is_arithmetic = _ARITHMETIC.fullmatch(code) and re.search(r"\d|inf", code) and ".." not in code
    return eval(code, vars(math) | {"ln": math.log}) if is_arithmetic else None


def _sides(line):
    """A name may hold a test, such as P(x = 1), whose sign does not count."""
    return re.split(r" = (?![^()]*\))", html.unescape(re.sub("</?b>", "", line)))


def checked_results(page, rel=2e-3, units=1.6, whole=1e-3, in_words=False):
    """Each equation's result by its name, once every `working = result` on the page is seen to hold as printed.

    Rounded terms may leave it off by some `units` of its last decimal, which for a whole number is `whole`.
    A working may be `in_words` only if that is allowed.
    """
    lines = [_sides(line) for line in re.findall('<div class="equation.*?>(.*?)</div>', page)]
    cells = [_sides(cell) for cell in re.findall("<td[^>]*>([^<]* = [^<]*)</td>", page)]
    found = {}
    for name, *workings, result in lines + [[None, *cell] for cell in cells if value_of(cell[0]) is not None]:
        if (value := value_of(result)) is not None:
            last = 0 if "e" in result else 10.0 ** -max(len(result.split(".")[1]), 3) if "." in result else whole
            for worked in map(value_of, workings):
                is_near = worked == pytest.approx(value, rel=rel, abs=units * last + 1e-300)
                assert is_near or (in_words and worked is None), (name, workings, result)
        if name:
            found[name] = result if value is None else value
    return found


def probabilities(page):
    """By class, from the equations or from the softmax's table."""
    found = {name[2:-1]: value for name, value in checked_results(page, units=6).items() if name.startswith("P(")}
    rows = [row for row in table_rows(page) if len(row) == 4 and re.fullmatch(r"\S+ / \S+ = \S+", row[3])]
    powers = [math.exp(value_of(row[1])) for row in rows]
    for (label, *_, line), power in zip(rows, powers, strict=True):
        found[label] = value_of(line.split(" = ")[1])
        assert found[label] == pytest.approx(power / sum(powers), abs=0.002)
    return found
