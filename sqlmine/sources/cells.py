"""Gives a file's columns of text their types. Where the cells leave a doubt, the column carries a message.

The message is raised only if the column is used, so a stray cell elsewhere does no harm.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from importlib.resources import files
from string import Template
from typing import Any

from sqlglot import exp

from sqlmine.query.engine import Expected, Notation, Source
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
_WAYS_OUT = "Mend that, pass it as --null if it means missing, or name the column in categorical or exclude."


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
    shapes: dict[str, dict[str, Any]] = field(default_factory=dict)  # its rows of shapes.sql
    value: str = "{cell}"
    problem: str = ""
    date_format: str = ""

    def others(self, *shapes: str) -> list[dict[str, Any]]:
        """The shapes of the cells that are not missing, but for these. The rarest is first."""
        found = (row for shape, row in self.shapes.items() if shape not in (*shapes, "empty", "mark"))
        return sorted(found, key=lambda row: (row["n"], row["example"]))

    def mostly(self, *shapes: str) -> bool:
        """Whether four cells in five have these shapes, or all but one of four."""
        known, strays = (sum(row["n"] for row in rows) for rows in (self.others(), self.others(*shapes)))
        return known > 0 and (5 * strays <= known or (strays, known) == (1, 4))

    @property
    def is_text(self) -> bool:
        return self.kind in (Kind.TEXT, Kind.BOOLEAN) or (self.value == "{cell}" and bool(self.others()))

    @property
    def marks(self) -> list[str]:
        return sorted(self.shapes["mark"]["marks"]) if "mark" in self.shapes else []


def typed(reader: Reader, source: Source, file: File, expected: Expected, delimiter: str | None) -> Source:
    """`source`, all text, with its cells trimmed, its blank rows dropped and its columns typed.

    A workbook has no `delimiter`.
    """
    given = file.missing_marks
    null = (
        {mark for notation in expected.notations for mark in notation.null} if given is None else set(map(str, given))
    )
    marks = sorted(null.union(_MARKS) if given is None else null)
    columns = _shaped(reader, source, expected, marks)
    trimmed = ",\n      ".join(f"{_tidied(quoted(c.name), c.levels)} AS {quoted(c.name)}" for c in columns)
    rows = f"(\n    -- {_TIDYING}\n    SELECT {trimmed}\n    FROM {source.relation.sql('duckdb')}\n  )"
    decimal, doubted = _decimal_sign(columns, file, expected, delimiter)
    # Beside numbers with points, a decimal comma that stayed as typed would be misread.
    read = [cells for cells in columns if cells.kind or not expected.others_as_typed or decimal == ","]
    dates, notices = _Dates(reader, rows, marks, columns, file, expected), []
    for cells in (cells for cells in read if cells.kind not in (Kind.TEXT, Kind.BOOLEAN)):
        if cells.others() and not cells.others("time"):
            cells.value = "CAST({cell} AS TIME)"
        elif cells.mostly("iso", "date") or (cells.others() and cells.kind and dates.told_of(cells)):
            notices += dates.read(cells)
        else:
            notices += _read_numbers(cells, decimal, doubted)

    # What the file writes for a missing number, it means so among text too. Otherwise NA may be a region.
    used, values = {mark for cells in read if not cells.is_text for mark in cells.marks}, {}
    notation_null = set(null)
    for cells in read:
        missing, name = cells.marks, quoted(cells.name)
        if cells.is_text and given is None:
            meant = null if "empty" in cells.shapes else null | used
            missing = [mark for mark in missing if mark in meant and mark not in cells.levels]
            notation_null.update(missing)
        if cells.is_text or cells.is_label:
            told = (mark for mark in missing if mark not in null)
            why = ", as among the numbers. " if cells.is_text else ". If it is a class, "
            notices += [f'Read {mark} in "{cells.name}" as missing{why}--null "" keeps it.' for mark in told]
        cell = f"CASE WHEN NOT LIST_CONTAINS({_list(missing)}, {name}) THEN {name} END" if missing else name
        if (value := cells.value.replace("{cell}", cell)) != name:
            values[name] = f"{value} AS {name}"
    names = [quoted(cells.name) for cells in columns]
    filled = f"COALESCE({', '.join(names)}) IS NOT NULL" if len(names) > 1 else "TRUE"
    selected = ",\n    ".join(values.get(name, name) for name in names)
    relation = exp.Var(this=f"(\n  SELECT {selected}\n  FROM {rows}\n  WHERE {filled}\n) AS source")
    described, title = [], source.title[0].lower() + source.title[1:]
    for column, cells in zip(reader.describe(relation), columns, strict=True):
        texts = cells.shapes.values() if column.kind == Kind.TEXT else ()
        respelled = sorted(tuple(pair) for row in texts for pair in row["respelled"] or ())[:_MOST_RESPELLED]
        problem = f'In {title}, "{column.name}" {cells.problem}' if cells.problem and not cells.is_label else ""
        padded = any(row["padded"] for row in texts)
        described.append(replace(column, problem=problem, padded=padded, respelled=tuple(respelled)))
    formats = {cells.name.lower(): cells.date_format for cells in columns if cells.date_format}
    notation = Notation(delimiter, decimal, tuple(sorted(notation_null)), formats)
    return Source(relation, source.title, tuple(described), notices=tuple(notices), notation=notation)


def _tidied(column: str, levels: Collection[str] = ()) -> str:
    """Differences that nobody can see are removed, unless the model was trained with them."""
    if all(level == unicodedata.normalize("NFC", level).replace("\u00a0", " ").strip(" \t") for level in levels):
        column = f"TRIM(NFC_NORMALIZE(REPLACE({column}, CHR(160), ' ')), ' ' || CHR(9))"
    return f"NULLIF({column}, '')"


def _shaped(reader: Reader, source: Source, expected: Expected, marks: Iterable[str]) -> list[_Cells]:
    names = [quoted(column.name) for column in source.columns]
    query = Template(files("sqlmine.sql").joinpath("sources/shapes.sql").read_text(encoding="utf-8")).substitute(
        {"number": literal(NUMBER), "date": literal(DATE), "figure": literal(_FIGURE)},
        rows=source.relation.sql("duckdb"),
        cells=", ".join(names),
        filled=f"COALESCE({', '.join(map(_tidied, names))}) IS NOT NULL",
        tidied=_tidied("typed"),
        most_respelled=_MOST_RESPELLED,
        width=len(names),
        marks=_list(marks),
    )
    keys = {column.name: column.name.lower() for column in source.columns}
    columns = [
        _Cells(n, expected.kinds.get(k), expected.levels.get(k, ()), k == expected.target) for n, k in keys.items()
    ]
    for row in reader.fetch(query).to_pylist():
        columns[row["place"]].shapes[row["shape"]] = row
    return columns


def _decimal_sign(
    columns: list[_Cells], file: File, expected: Expected, delimiter: str | None
) -> tuple[str | None, str]:
    """The sign that the option, the file's own numbers or the training file give. Else, the signs that are in doubt."""
    proofs = [(sign, c) for c in columns for sign in ".," if sign in c.shapes and c.mostly(sign, *_NUMBERS)]
    proven = {sign for sign, _ in proofs}
    # A file with another delimiter may come from another country. A workbook's own numbers always have points.
    trained = [notation for notation in expected.notations if notation.decimal and delimiter]
    alike = {notation.decimal for notation in trained if notation.delimiter == delimiter or len(columns) == 1}
    if file.decimal:
        return file.decimal, ""
    if len(alike) == 1 and (alike <= proven or not proven):
        return alike.pop(), ""
    # Between commas, a quoted "1,2" is as likely to be a list. Nor does an unused column outweigh the training file.
    if ("." in proven or (proven and delimiter not in (",", None))) and (
        not alike or any(c.kind and c.kind.is_number for _, c in proofs)
    ):
        return max(proven), ""
    return None, ".," if delimiter == ";" or any(notation.decimal == "," for notation in trained) else ","


def _read_numbers(cells: _Cells, decimal: str | None, doubted: str) -> list[str]:
    """Returns notices."""
    sign, thousands = (",", ".") if decimal == "," else (".", ",")
    numeric, strays = cells.kind is not None and cells.kind.is_number, cells.others(sign, *_NUMBERS)
    doubts = [shape for shape in (*(f"maybe {sign}" for sign in doubted), *doubted[-1:]) if shape in cells.shapes]
    if not numeric and not strays and ("code" in cells.shapes or not cells.others("phone")):
        if cells.mostly("whole", "real", sign, f"maybe {sign}") and not cells.is_label:
            code = cells.shapes["code"]["example"]
            return [f'Read "{cells.name}" as categories, because {code} looks like a code and not a number.']
    elif doubts and not (strays and cells.others(",", *_NUMBERS)):
        cells.problem = (
            f"has {cells.shapes[doubts[0]]['example']}, whose {'point' if '.' in doubts[0] else 'comma'} "
            "may be a decimal sign or not. Pass --decimal , or --decimal ."
        )
    elif not strays:
        plain = sign == "." and all(row["castable"] for row in cells.others())
        digits = "{cell}" if plain else f"TRANSLATE({{cell}}, {literal(f'−{sign}{thousands}{_GAPS}')}, '-.')"
        cells.value = (
            f"CAST({digits} AS {'DOUBLE' if cells.others('whole', 'phone') or not cells.others() else 'BIGINT'})"
        )
    elif numeric or cells.mostly(".", ",", "figure", *_NUMBERS):
        cells.problem = f'holds numbers, but also "{strays[0]["example"]}". {_WAYS_OUT}'
    return []


@dataclass(frozen=True)
class _Dates:
    reader: Reader
    rows: str
    marks: list[str]
    columns: list[_Cells]
    file: File
    expected: Expected

    def told_of(self, cells: _Cells) -> str | None:
        """The format that the option gives, or else that of the training file."""
        trained = {notation.date_formats.get(cells.name.lower()) for notation in self.expected.notations} - {None}
        told = self.file.date_format or (trained.pop() if len(trained) == 1 else None)
        return None if cells.kind and cells.kind.is_number else told

    def read(self, cells: _Cells) -> list[str]:
        """Returns notices."""
        told, known = self.told_of(cells), cells.others()
        kind = (
            "TIMESTAMPTZ"
            if any(r["zoned"] for r in known)
            else "TIMESTAMP"
            if any(r["timed"] for r in known)
            else "DATE"
        )
        if not cells.others("iso") and not (told or "").startswith("%Y-%d"):
            cells.value = f"CAST({{cell}} AS {kind})"
            return []
        texts, fitting, stray = self._tried(cells)
        if told in fitting and (len(fitting) == 1 or not self._proves_any(fitting.keys() - {told})):
            fitting = {told: fitting[told]}
        if not fitting:
            cells.problem = (
                f'holds dates, but "{stray}" cannot be read like the others or by --date-format. {_WAYS_OUT}'
            )
        elif example := next(
            (t for t, *days in zip(texts, *fitting.values(), strict=True) if len(set(days)) > 1), None
        ):
            cells.problem = (
                f"has {example}, in which the day or the month may come first. "
                "Pass --date-format, such as %d/%m/%Y or %m/%d/%Y."
            )
        else:
            day, *equals = fitting  # 01/01/2024 fits both orders, and proves neither
            cells.value, cells.date_format = f"CAST({_parsed('{cell}', day)} AS {kind})", "" if equals else day
            return [f'Read the two-digit years in "{cells.name}" as 1969 to 2068.'] if "%y" in day else []
        return []

    def _tried(self, cells: _Cells) -> tuple[list[str], dict[str, list[str]], str]:
        """The different cells, their dates by each format that fits them all, and a cell that the best one fails on."""
        told = self.told_of(cells)
        days = list(dict.fromkeys([*([told] if told else []), *([] if self.file.date_format else _DAYS)]))
        # %Y would take 24 for a year.
        lists = (
            f"LIST(IF(YEAR({p}) > 999, {p}::VARCHAR, NULL) ORDER BY cell)" for p in (_parsed("cell", d) for d in days)
        )
        ((texts, *read),) = self.reader.records(
            f"SELECT LIST(cell ORDER BY cell), {', '.join(lists)} FROM (SELECT DISTINCT {quoted(cells.name)} AS cell "
            f"FROM {self.rows}) WHERE cell IS NOT NULL AND NOT LIST_CONTAINS({_list(self.marks)}::VARCHAR[], cell)"
        )
        best = min(read, key=lambda dates: dates.count(None))
        strays = [row["example"] for row in cells.others("iso", "date")] or [
            texts[best.index(None) if None in best else 0]
        ]
        return texts, {day: dates for day, dates in zip(days, read, strict=True) if None not in dates}, strays[0]

    def _proves_any(self, days: Collection[str]) -> bool:
        """Whether some column fits only these formats, though it was not so written in training."""
        tried = ((cells, self._tried(cells)[1].keys()) for cells in self.columns if cells.mostly("date"))
        return any(fits and fits <= set(days) and self.told_of(cells) not in fits for cells, fits in tried)


def _parsed(cell: str, day: str) -> str:
    return f"TRY_STRPTIME({cell}, {_list(day + time for time in _TIMES)})"
