"""Gives a file's columns of text their types. Where the cells leave a doubt, the column carries a message.

The message is raised only if the column is used, so a stray cell elsewhere does no harm.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from string import Template
from typing import Any

from sqlglot import exp

from sqlmine.query.engine import Expected, Notation, Source
from sqlmine.query.kinds import Kind
from sqlmine.sources.files import File
from sqlmine.sources.reader import Reader

_MARKS = ("NA", "N/A", "n/a", "#N/A", "?", "NULL", "null", "NaN", "nan", "None", "-")
_DIGITS, _EXPONENT = "(0|[1-9][0-9]*)", "([eE][+-]?[0-9]+)?"
_SHAPES = {
    "whole": "[+-]?(0|[1-9][0-9]{0,17})",
    "point": f"[+-]?({_DIGITS}([.][0-9]*)?{_EXPONENT}|[.][0-9]+|(?i:inf|infinity)"
    "|[1-9][0-9]{0,2}(,[0-9]{3})+([.][0-9]+)?)",
    "comma": f"[+-]?({_DIGITS}(,[0-9]*)?{_EXPONENT}|,[0-9]+|[1-9][0-9]{{0,2}}([.][0-9]{{3}})+(,[0-9]+)?)",
    "doubtful": "[+-]?[1-9][0-9]{0,2},[0-9]{3}",
    # Leading zeros, a telephone number, or too many digits for a number to keep.
    "code": "0[0-9]+|[+][0-9]{9,}|[0-9]{19,}",
    "figure": r"[-+(]?\p{Sc}? ?[-+]?[0-9][0-9.,'’ \x{a0}\x{202f}]*(%| ?\p{Sc}|[)-])?",
    "date": r"([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}"
    r"|[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4})([T ][0-9]{1,2}:[0-9].*)?",
    "time": "([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?",
}
_DAYS = (
    "%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|%d-%m-%Y|%m-%d-%Y|%d/%m/%y|%m/%d/%y|%d.%m.%y|%Y/%m/%d|%Y.%m.%d|"
    "%d %b %Y|%d %B %Y|%d-%b-%Y|%d-%b-%y|%b %d, %Y|%B %d, %Y|%b %d %Y"
).split("|")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# A column is meant to hold numbers, or dates, if this share of its cells do.
_MOSTLY = 0.8
_MOST_RESPELLED = 10_000
_TIDYING = "Each cell as text: trimmed, with plain spaces and composed accents. An empty cell is NULL."
_WAYS_OUT = "Mend that, pass it as --null if it means missing, or name the column in categorical or exclude."


def literal(text: str) -> str:
    return exp.Literal.string(text).sql("duckdb")


def quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")


def _list(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]"


@dataclass(frozen=True)
class _Reading:
    """`template` gives the column's value from its {cell}."""

    template: str = "{cell}"
    is_text: bool = True
    problem: str = ""
    notice: str = ""
    date_format: str = ""


def typed(reader: Reader, source: Source, file: File, expected: Expected, delimiter: str) -> Source:
    """`source`, all text, with its cells trimmed, its blank rows dropped and its columns typed."""
    names = [column.name for column in source.columns]
    trimmed = ",\n      ".join(
        f"{_tidied(quoted(name), expected.levels.get(name.lower(), ()))} AS {quoted(name)}" for name in names
    )
    rows = f"(\n    -- {_TIDYING}\n    SELECT {trimmed}\n    FROM {source.relation.sql('duckdb')}\n  )"
    marks = list(_MARKS) if file.missing_marks is None else file.missing_marks
    profiles = _profiles(reader, source, marks)
    typing = _Typing(reader, rows, file, expected, _decimal_sign(file, profiles, delimiter), marks)
    readings = [typing.reading(name, profile) for name, profile in zip(names, profiles, strict=True)]
    notices = [found.notice for found in readings if found.notice]
    # What the file writes for a missing number, it means so among text too. Otherwise NA may be a region.
    used = set().union(*(p["marks"] for found, p in zip(readings, profiles, strict=True) if not found.is_text))
    columns, null = [], set(map(str, file.missing_marks or ()))
    for name, found, profile in zip(names, readings, profiles, strict=True):
        missing = [] if typing.keeps_as_typed(name) else sorted(profile["marks"])
        if found.is_text and file.missing_marks is None:
            levels = expected.levels.get(name.lower(), ())
            missing = [mark for mark in missing if mark in used and mark not in levels and not profile["empty"]]
            null.update(missing)
            notices += [
                f'Read {mark} in "{name}" as missing, as among the numbers. --null "" keeps it.' for mark in missing
            ]
        column = quoted(name)
        cell = f"CASE WHEN NOT LIST_CONTAINS({_list(missing)}, {column}) THEN {column} END" if missing else column
        value = found.template.replace("{cell}", cell)
        columns.append(value if value == column else f"{value} AS {column}")
    filled = f"COALESCE({', '.join(map(quoted, names))}) IS NOT NULL" if len(names) > 1 else "TRUE"
    relation = exp.Var(
        this="(\n  SELECT " + ",\n    ".join(columns) + f"\n  FROM {rows}\n  WHERE {filled}\n) AS source"
    )
    described = [
        replace(
            column,
            problem=found.problem
            and f'In {source.title[0].lower()}{source.title[1:]}, "{column.name}" {found.problem}',
            padded=column.kind == Kind.TEXT and profile["padded"],
            respelled=tuple(map(tuple, profile["respelled"])) if column.kind == Kind.TEXT else (),
        )
        for column, found, profile in zip(reader.describe(relation), readings, profiles, strict=True)
    ]
    formats = {n.lower(): found.date_format for n, found in zip(names, readings, strict=True) if found.date_format}
    notation = Notation(delimiter, typing.decimal, tuple(sorted(null)), formats)
    return Source(relation, source.title, tuple(described), notices=tuple(notices), notation=notation)


def _tidied(column: str, levels: Collection[str] = ()) -> str:
    """Differences that nobody can see are removed, unless the model was trained with them."""
    if all(level == unicodedata.normalize("NFC", level).replace("\u00a0", " ").strip(" \t") for level in levels):
        column = f"TRIM(NFC_NORMALIZE(REPLACE({column}, CHR(160), ' ')), ' ' || CHR(9))"
    return f"NULLIF({column}, '')"


def _query(name: str, **slots: str) -> str:
    """A statement from sql/sources. The slots are names and values that sqlglot has quoted."""
    return Template(files("sqlmine.sql").joinpath(f"sources/{name}.sql").read_text(encoding="utf-8")).substitute(slots)


def _profiles(reader: Reader, source: Source, marks: Sequence[str]) -> list[dict[str, Any]]:
    """For each column: how many cells have each shape, and some that lack one."""
    names = [quoted(column.name) for column in source.columns]
    query = _query(
        "shapes",
        rows=source.relation.sql("duckdb"),
        cells=", ".join(names),
        filled=f"COALESCE({', '.join(map(_tidied, names))}) IS NOT NULL",
        tidied=_tidied("typed"),
        most_respelled=str(_MOST_RESPELLED),
        width=str(len(names)),
        marks=_list(marks),
        matches=", ".join(
            f"REGEXP_FULL_MATCH(plain, {literal(shape)}) AS is_{name}" for name, shape in _SHAPES.items()
        ),
        counts=", ".join(f"COALESCE(SUM(n) FILTER (known AND is_{name}), 0)::BIGINT AS {name}" for name in _SHAPES),
    )
    no_cells = dict.fromkeys(["known", *_SHAPES], 0) | {"marks": [], "empty": True, "padded": False, "respelled": []}
    return list(reader.fetch(query).to_pylist()) or [no_cells] * len(names)


def _decimal_sign(file: File, profiles: Sequence[Mapping[str, Any]], delimiter: str) -> str | None:
    """The sign that the file's own numbers prove; None if 1,234 could be either."""
    if file.decimal:
        return file.decimal
    proofs = {
        sign
        for profile in profiles
        for sign, own, other in ((".", "point", "comma"), (",", "comma", "point"))
        if profile[own] >= _MOSTLY * profile["known"] and profile[own] > profile[other]
    }
    # Between commas, a quoted "1,2" is as likely to be a list.
    return "," if proofs == {","} and delimiter != "," else "." if "." in proofs else None


@dataclass(frozen=True)
class _Typing:
    reader: Reader
    rows: str
    file: File
    expected: Expected
    decimal: str | None
    marks: Sequence[str]

    def keeps_as_typed(self, name: str) -> bool:
        # Beside numbers with points, a decimal comma would be misread.
        return self.expected.others_as_typed and name.lower() not in self.expected.kinds and self.decimal != ","

    def reading(self, name: str, profile: Mapping[str, Any]) -> _Reading:
        kind = self.expected.kinds.get(name.lower())
        if self.keeps_as_typed(name):
            return _Reading()
        if kind in (Kind.TEXT, Kind.BOOLEAN) or (not profile["known"] and not (kind and kind.is_number)):
            return _Reading(is_text=kind in (Kind.TEXT, Kind.BOOLEAN))
        if not profile["known"]:
            return _Reading("CAST({cell} AS DOUBLE)", is_text=False)
        if profile["time"] == profile["known"]:
            return _Reading("CAST({cell} AS TIME)", is_text=False)
        found = (
            self._date(name, profile)
            if _most(profile["date"], profile["known"]) or (kind and not kind.is_number and self.file.date_format)
            else self._number(profile, kind)
        )
        return _Reading() if found.problem and name.lower() == self.expected.target and kind is None else found

    def _number(self, profile: Mapping[str, Any], kind: Kind | None) -> _Reading:
        known, shape = profile["known"], "comma" if self.decimal == "," else "point"
        plain, numeric = "REPLACE({cell}, '−', '-')", kind is not None and kind.is_number
        if profile["whole"] == known and (numeric or profile["code"] < known):
            return _Reading(f"CAST({plain} AS BIGINT)", is_text=False)
        only_figures = profile["no_point"] is None and profile["not_figure"] is None
        if not numeric and only_figures and 10 * profile["code"] >= min(known, 10):
            return _Reading()
        stray = profile[f"no_{shape}"]
        if self.decimal is None and (profile["doubtful"] if stray is None else profile["comma"] == known):
            return _Reading(
                problem=f"has {profile['doubt'] or stray}, whose comma may be a decimal sign or not. "
                "Pass --decimal , or --decimal ."
            )
        if stray is None:
            digits = (
                f"REPLACE(REPLACE({plain}, '.', ''), ',', '.')" if self.decimal == "," else f"REPLACE({plain}, ',', '')"
            )
            return _Reading(f"CAST({digits} AS DOUBLE)", is_text=False)
        if numeric or _most(max(profile[shape], profile["figure"]), known):
            return _Reading(problem=f'holds numbers, but also "{stray}". {_WAYS_OUT}')
        return _Reading()

    def _date(self, name: str, profile: Mapping[str, Any]) -> _Reading:
        values = _query("known_cells", column=quoted(name), rows=self.rows, marks=_list(self.marks))
        ((not_iso, timed, zoned),) = self.reader.records(_query("iso_dates", values=values))
        type_name = "TIMESTAMPTZ" if zoned else "TIMESTAMP" if timed else "DATE"
        if not_iso is None:
            return _Reading(f"CAST({{cell}} AS {type_name})", is_text=False)
        spellings = (
            [[self.file.date_format]] if self.file.date_format else [[day + time for time in _TIMES] for day in _DAYS]
        )
        parsers = [f"TRY_STRPTIME({{cell}}, {_list(formats)})" for formats in spellings]
        # %Y would take 24 for a year.
        lists = ", ".join(
            f"LIST(CASE WHEN YEAR({p}) > 999 THEN {p} END::VARCHAR ORDER BY cell)"
            for p in (p.replace("{cell}", "cell") for p in parsers)
        )
        cells, *read = self.reader.records(f"SELECT LIST(cell ORDER BY cell), {lists} FROM ({values})")[0]
        complete = {tuple(dates): parser for dates, parser in zip(read, parsers, strict=True) if None not in dates}
        if len(complete) == 1:
            (parser,) = complete.values()
            notice = f'Read the two-digit years in "{name}" as 1969 to 2068.' if "%y" in parser else ""
            return _Reading(
                f"CAST({parser} AS {type_name})", False, notice=notice, date_format=spellings[parsers.index(parser)][0]
            )
        if complete:
            example = next(cell for cell, *dates in zip(cells, *complete, strict=True) if len(set(dates)) > 1)
            return _Reading(
                problem=f"has {example}, in which the day or the month may come first. "
                "Pass --date-format, such as %d/%m/%Y or %m/%d/%Y."
            )
        best = min(read, key=lambda dates: dates.count(None))
        stray = profile["not_date"] or (cells[best.index(None)] if any(best) else not_iso)
        return _Reading(
            problem=f'holds dates, but "{stray}" cannot be read like the others or by --date-format. {_WAYS_OUT}'
        )


def _most(count: int, known: int) -> bool:
    return count >= _MOSTLY * known or (count == known - 1 and count >= 3)
