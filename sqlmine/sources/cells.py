"""Gives a file's columns of text their types. Where the cells leave a doubt, the column carries a message.

The message is raised only if the column is used, so a stray cell elsewhere does no harm.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import compress
from string import Template
from typing import Any

from sqlglot import exp

from sqlmine.query.engine import Column, Expected, Notation, Source
from sqlmine.query.kinds import Kind
from sqlmine.sources.files import File
from sqlmine.sources.reader import Reader

_MARKS = ("NA", "N/A", "n/a", "#N/A", "?", "NULL", "null", "NaN", "nan", "None", "-")
_GAPS = " '’\u2009\u202f"  # thousands signs that cannot be decimal signs
# With a decimal point. For a decimal comma, the cell's points and commas are swapped first.
_GROUPED = rf"[1-9]\d{{0,2}}((,\d{{3}})+|([{_GAPS}]\d{{3}}){{1,5}})"
NUMBER = rf"[-+−]?(((0|[1-9]\d*|{_GROUPED})(\.\d*)?|\.\d+)([eE][-+−]?\d+)?|(?i:inf|infinity))"
_FIGURE = rf"[-+−(]?\p{{Sc}}? ?[-+−]?\d[\d.,{_GAPS}]*(%| ?\p{{Sc}}|[)-])?"
DATE = (
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d{4}-\d\d?-\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    r"([T ]\d\d?:\d.*)?"
)
_NUMBERS = ("whole", "phone", "code", "real", "maybe .", "maybe ,")  # the shapes that fit either decimal sign
_DAYS = (
    "%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|%d-%m-%Y|%m-%d-%Y|%d/%m/%y|%m/%d/%y|%d.%m.%y|%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|"
    "%d %b %Y|%d %B %Y|%d-%b-%Y|%d-%b-%y|%b %d, %Y|%B %d, %Y|%b %d %Y"
).split("|")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_MOST_RESPELLED = 10_000
_TIDYING = "Each cell as text: trimmed, with plain spaces and composed accents. An empty cell is NULL."
_ORDERS = "Pass --date-format, such as %d/%m/%Y or %m/%d/%Y."
_WAYS_OUT = "Mend that, pass it as --null if it means missing, or name the column in --exclude or --set categorical."


def literal(text: str) -> str:
    return exp.Literal.string(text).sql("duckdb")


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]"


@dataclass
class _Cells:
    """A column's cells, and what is decided about them. `value` is its SQL, given a {cell}."""

    name: str
    kind: Kind | None  # that the model expects
    levels: Collection[str]
    is_label: bool  # labels may mix numbers and words
    told: str  # the date format of the option, or else of the training file
    rows: list[dict[str, Any]]  # of shapes.sql, with the rarest first
    value: str = "{cell}"
    has_values: bool = False  # numbers, dates or times, as against text
    missing: Sequence[str] = ()  # the marks that mean missing here
    problem: str = ""
    notice: str = ""
    date_format: str = ""

    def having(self, *shapes: str) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["shape"] in shapes]

    def others(self, *shapes: str) -> list[dict[str, Any]]:
        """Of the cells that are not missing."""
        return [row for row in self.rows if row["shape"] not in (*shapes, "empty", "mark")]

    def mostly(self, *shapes: str) -> bool:
        """Whether four cells in five have these shapes, or three of four."""
        known, strays = (sum(row["n"] for row in rows) for rows in (self.others(), self.others(*shapes)))
        return known > 0 and (5 * strays <= known or (strays, known) == (1, 4))

    def has_numbers(self, shapes: Sequence[str]) -> bool:
        """Whether it holds only numbers, of which some have these shapes."""
        return bool(self.having(*shapes)) and not self.others(*shapes, *_NUMBERS)

    @property
    def numeric(self) -> bool:
        return self.kind is not None and self.kind.is_number

    @property
    def formats(self) -> set[str]:
        """The date formats that fit every cell."""
        return set.intersection(*[row["formats"] for row in self.others()] or [set()])

    @property
    def marks(self) -> list[str]:
        return sorted(mark for row in self.having("mark") for mark in row["marks"])

    @property
    def selected(self) -> str:
        name = quoted(self.name)
        cell = f"CASE WHEN NOT LIST_CONTAINS({_list(self.missing)}, {name}) THEN {name} END" if self.missing else name
        value = self.value.replace("{cell}", cell)
        return name if value == name else f"{value} AS {name}"


def typed(reader: Reader, source: Source, file: File, expected: Expected, delimiter: str | None) -> Source:
    """`source`, all text, with its cells trimmed, its blank rows dropped and its columns typed.

    A workbook has no `delimiter`.
    """
    given = file.missing_marks
    certain = set(map(str, given)) if given is not None else {mark for n in expected.notations for mark in n.null}
    columns = _shaped(reader, source, file, expected, certain.union(_MARKS if given is None else ()))
    decimal, doubted = _decimal_sign(columns, file, expected, delimiter)
    # Beside numbers with points, a decimal comma or a thousands point that stayed as typed would be misread.
    foreign = (",", "maybe ,", "maybe .") if decimal == "," else ()
    read = [cells for cells in columns if cells.kind or not expected.others_as_typed or cells.has_numbers(foreign)]
    for cells in read:
        if cells.kind == Kind.TEXT:
            _read_booleans(cells)
        elif cells.kind != Kind.BOOLEAN:
            _read_values(cells, columns, decimal, doubted)
        if "%y" in cells.value and expected.kinds and not (expected.target or cells.kind):
            cells.value, cells.date_format = "{cell}", ""  # it only passes through scoring, so its century stays open
    notices = [cells.notice for cells in read if cells.notice]
    # What the file writes for a missing number, it means so among text too. Otherwise NA may be a region.
    used = {mark for cells in read if cells.has_values for mark in cells.marks}
    null = set(certain)
    for cells in read:
        cells.missing = cells.marks
        if given is None and not cells.has_values:
            meant = certain if cells.having("empty") else certain | used
            cells.missing = [mark for mark in cells.marks if mark in meant and mark not in cells.levels]
            null.update(cells.missing)
        notices += [_missing_notice(cells, mark) for mark in cells.missing if mark not in certain]
    relation = _relation(source, columns)
    described = (_described(*pair, source.title) for pair in zip(reader.describe(relation), columns, strict=True))
    formats = {cells.name.lower(): cells.date_format for cells in columns if cells.date_format}
    notation = Notation(delimiter, decimal, tuple(sorted(null)), formats)
    return Source(relation, source.title, tuple(described), notices=tuple(filter(None, notices)), notation=notation)


def _missing_notice(cells: _Cells, mark: str) -> str:
    if cells.has_values and not cells.is_label:  # among numbers and dates, it can mean nothing else
        return ""
    read = f"Read {mark} in {quoted(cells.name)} as missing"
    if cells.has_values:
        return f'{read}. If it is a class, --null "" keeps it.'
    return f"{read}, as among the numbers. If it is a category, leave the missing numbers' cells empty."


def _relation(source: Source, columns: list[_Cells]) -> exp.Var:
    names = [quoted(cells.name) for cells in columns]
    trimmed = ",\n      ".join(f"{_tidied(quoted(c.name), c.levels)} AS {quoted(c.name)}" for c in columns)
    rows = f"(\n    -- {_TIDYING}\n    SELECT {trimmed}\n    FROM {source.relation.sql('duckdb')}\n  )"
    selected = ",\n    ".join(cells.selected for cells in columns)
    filled = f"COALESCE({', '.join(names)}) IS NOT NULL" if len(names) > 1 else "TRUE"
    return exp.Var(this=f"(\n  SELECT {selected}\n  FROM {rows}\n  WHERE {filled}\n) AS source")


def _described(column: Column, cells: _Cells, title: str) -> Column:
    texts = cells.rows if column.kind == Kind.TEXT else ()
    respelled = sorted(tuple(pair) for row in texts for pair in row["respelled"] or ())[:_MOST_RESPELLED]
    where = f'In {title[0].lower()}{title[1:]}, "{column.name}"'
    problem = f"{where} {cells.problem}" if cells.problem and not cells.is_label else ""
    return replace(column, problem=problem, padded=any(row["padded"] for row in texts), respelled=tuple(respelled))


def _tidied(column: str, levels: Collection[str] = ()) -> str:
    """Differences that nobody can see are removed, unless the model was trained with them."""
    if all(level == unicodedata.normalize("NFC", level).replace("\u00a0", " ").strip(" \t") for level in levels):
        column = f"TRIM(NFC_NORMALIZE(REPLACE({column}, CHR(160), ' ')), ' ' || CHR(9))"
    return f"NULLIF({column}, '')"


def _shaped(reader: Reader, source: Source, file: File, expected: Expected, marks: Iterable[str]) -> list[_Cells]:
    names = [quoted(column.name) for column in source.columns]
    trained = {pair for notation in expected.notations for pair in notation.date_formats.items()}
    # The unusual formats come first.
    days = [file.date_format] if file.date_format else sorted({day for _, day in trained}.union(_DAYS), key=_DAYS.count)
    query = Template(files("sqlmine.sql").joinpath("sources/shapes.sql").read_text(encoding="utf-8")).substitute(
        {"number": literal(NUMBER), "date": literal(DATE), "figure": literal(_FIGURE)},
        rows=source.relation.sql("duckdb"),
        cells=", ".join(names),
        filled=f"COALESCE({', '.join(map(_tidied, names))}) IS NOT NULL",
        tidied=_tidied("typed"),
        most_respelled=_MOST_RESPELLED,
        width=len(names),
        label=next((at for at, column in enumerate(source.columns) if column.name.lower() == expected.target), -1),
        marks=_list(marks),
        every_date=f"[{', '.join(_parsed('cell', day) for day in days)}]",
        unusual_dates=f"[{', '.join(_parsed('cell', day) for day in days if day not in _DAYS)}]",
    )
    columns = []
    for name, key in ((column.name, column.name.lower()) for column in source.columns):
        own = [day for column, day in trained if column == key]
        told = file.date_format or (own[0] if len(own) == 1 else "")
        kind, levels = expected.kinds.get(key), expected.levels.get(key, ())
        columns.append(_Cells(name, kind, levels, key == expected.target, told, []))
    for row in reader.fetch(query).to_pylist():
        columns[row["place"]].rows.append(row | {"formats": set(compress(days, row["fits"]))})
    return columns


def _decimal_sign(
    columns: list[_Cells], file: File, expected: Expected, delimiter: str | None
) -> tuple[str | None, str]:
    """The sign that the option, the file's own numbers or the training file give. Else, the signs that are in doubt."""
    proofs = [(sign, c) for c in columns for sign in ".," if c.having(sign) and c.mostly(sign, *_NUMBERS)]
    proven = {sign for sign, _ in proofs}
    # A file with another delimiter may come from another country. A workbook's own numbers always have points.
    trained = [notation for notation in expected.notations if notation.decimal and delimiter]
    alike = {notation.decimal for notation in trained if notation.delimiter == delimiter or len(columns) == 1}
    if file.decimal:
        return file.decimal, ""
    if len(alike) == 1 and (alike <= proven or not proven):
        return alike.pop(), ""
    # Between commas, a quoted "1,2" is as likely to be a list. Nor does an unused column outweigh the training file.
    if proven - ({","} if delimiter in (",", None) else set()) and (not alike or any(c.numeric for _, c in proofs)):
        return max(proven), ""
    return None, ".," if delimiter == ";" or any(notation.decimal == "," for notation in trained) else ","


def _read_booleans(cells: _Cells) -> None:
    """Excel and R write TRUE, pandas True, and DuckDB true. Each finds the training file's spelling."""
    spellings = {level.lower(): level for level in cells.levels}
    if spellings and spellings.keys() <= {"true", "false"} and len(spellings) == len(cells.levels):
        arms = " ".join(f"WHEN {literal(word)} THEN {literal(level)}" for word, level in spellings.items())
        cells.value = f"CASE LOWER({{cell}}) {arms} ELSE {{cell}} END"


def _read_values(cells: _Cells, columns: list[_Cells], decimal: str | None, doubted: str) -> None:
    if cells.having("time") and not cells.others("time"):
        cells.value = "CAST({cell} AS TIME)"
    elif cells.mostly("iso", "date") or (cells.told in cells.formats and not cells.numeric):
        _read_dates(cells, columns)
    else:
        _read_numbers(cells, decimal, doubted)
    cells.has_values = cells.value != "{cell}" or not cells.others()


def _read_numbers(cells: _Cells, decimal: str | None, doubted: str) -> None:
    sign, thousands = (",", ".") if decimal == "," else (".", ",")
    strays, codes = cells.others(sign, *_NUMBERS), cells.having("code")
    doubts = cells.having(*(f"maybe {sign}" for sign in doubted), *doubted[-1:])
    # A program that writes 500 without decimals would write 1.2, so its 1.200 may be over a thousand.
    if not decimal and cells.having("whole"):
        doubts += [row for row in cells.having("maybe .") if row["ends_in_zero"]]
    labels = [label for row in cells.rows for label in row["labels"] or ()]
    if len({label.rstrip("0") for label in labels}) < len(labels):
        return  # as numbers, the classes 1.1 and 1.10 would be one
    if not cells.numeric and not strays and (codes or not cells.others("phone")):
        if cells.mostly("whole", "real", sign, f"maybe {sign}") and not cells.is_label:
            cells.notice = f'Read "{cells.name}" as categories, because {codes[0]["example"]} looks like a code.'
    elif doubts and not (strays and cells.others(",", *_NUMBERS)):
        doubt, what = doubts[0]["example"], "comma" if "," in doubts[0]["shape"] else "point"
        cells.problem = f"has {doubt}, whose {what} may be a decimal sign or not. Pass --decimal , or --decimal ."
    elif not strays:
        plain = sign == "." and all(row["castable"] for row in cells.others())
        digits = "{cell}" if plain else f"TRANSLATE({{cell}}, {literal(f'−{sign}{thousands}{_GAPS}')}, '-.')"
        whole = cells.others() and not cells.others("whole", "phone")
        cells.value = f"CAST({digits} AS {'BIGINT' if whole else 'DOUBLE'})"
    elif cells.numeric or cells.mostly(".", ",", "figure", *_NUMBERS):
        cells.problem = f'holds numbers, but also "{strays[0]["example"]}". {_WAYS_OUT}'


def _read_dates(cells: _Cells, columns: list[_Cells]) -> None:
    known, fitting = cells.others(), cells.formats
    kind = max(row["date_type"] for row in known)  # the widest comes last in the alphabet
    # Another column may prove that this file has another order than the training file.
    rivals = fitting - {cells.told}
    if cells.told in fitting and not any(c.formats and c.formats <= rivals - {c.told} for c in columns):
        fitting = {cells.told}
    doubt = min(filter(None, (row["ambiguous"] for row in known)), default=None) if len(fitting) > 1 else None
    if doubt:
        cells.problem = f"has {doubt}, in which the day or the month may come first. {_ORDERS}"
    elif fitting:
        day, *equals = sorted(fitting)  # 01/01/2024 fits both orders, and proves neither
        kind = max(kind, "TIMESTAMP") if "%H" in day or "%I" in day else kind
        cells.value, cells.date_format = f"CAST({_parsed('{cell}', day)} AS {kind})", "" if equals else day
        cells.notice = f'Read the two-digit years in "{cells.name}" as 1969 to 2068.' if "%y" in day else ""
    elif not cells.others("iso"):
        cells.value = f"CAST({{cell}} AS {kind})"
    else:
        stray = min(known, key=lambda row: row["shape"] == "iso" or bool(row["formats"]))["example"]
        cells.problem = f'holds dates, but "{stray}" cannot be read like the others or by --date-format. {_WAYS_OUT}'


def _parsed(cell: str, day: str) -> str:
    return f"TRY_STRPTIME({cell}, {_list(day + time for time in _TIMES)})"
