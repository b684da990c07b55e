"""Weka's ARFF files: https://waikato.github.io/weka-wiki/formats_and_processing/arff_stable/

SciPy's reader has no strings, sparse rows or weights, and liac-arff is no longer kept.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import partial

import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.query.engine import Source
from sqlmine.sources.files import File
from sqlmine.sources.frames import distinct_names
from sqlmine.sources.reader import Reader

# A word, quoted text, a comment, or else a brace or an open quote. To Weka a comma is only a space.
_TOKEN = re.compile(r"""[^\x00-\x20,%'"{}]+|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|['"{}]""")
_NOT_ONLY_WORDS = re.compile(r"[^\t !#$&(-z]")
_ESCAPE = re.compile(r"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|(.))")
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
# The fields of Java's SimpleDateFormat, and strptime's for them.
_DATE_FIELDS = {
    "yy": "%y", "y+": "%Y", "MM?": "%m", "MMM": "%b", "M+": "%B", "d+": "%d", "D+": "%j", "E{1,3}": "%a", "E+": "%A",
    "H+": "%H", "h+": "%I", "a+": "%p", "m+": "%M", "s+": "%S", "SSS": "%f", "z+|Z+|X+": "%z",
}  # fmt: skip


@dataclass(frozen=True)
class Attribute:
    name: str
    type: pa.DataType
    parse: Callable[[str], object]  # raises ValueError or KeyError
    expected: str = ""  # what a value must be, for the error
    omitted: object = None  # the value where a sparse row leaves it out
    nominal: bool = False
    notices: tuple[str, ...] = ()


class _LineError(Exception):
    """Why a line cannot be read."""


@contextmanager
def open_arff(reader: Reader, file: File, title: str) -> Iterator[Source]:
    attributes, table = read_arff(file)
    nominal = [attribute.nominal for attribute in attributes]
    weight = table.column_names[-1] if table.num_columns > len(attributes) else None
    with reader.registered(table) as name:
        columns = [
            replace(c, categorical=own) for c, own in zip(reader.describe(name), [*nominal, False], strict=False)
        ]
        notices = tuple(notice for attribute in attributes for notice in attribute.notices)
        yield Source(name, title, tuple(columns), rescannable=True, uploaded=True, notices=notices, weight=weight)


def read_arff(file: File) -> tuple[list[Attribute], pa.Table]:
    """The table has a column for each attribute, and one more if the rows have weights."""
    return _Parser(file).read()


class _Parser:
    def __init__(self, file: File) -> None:
        self._file = file
        self._line = 1  # the one to blame

    def read(self) -> tuple[list[Attribute], pa.Table]:
        try:
            lines = self._lines()
            attributes = _header(lines)
            width = len(attributes)
            rows = [(self._line, _weight(tokens), *_cells(tokens, width)) for tokens in lines]
            numbers, weights, *cells = zip(*rows, strict=True) if rows else [()] * (width + 2)
            arrays = [self._array(*column, numbers) for column in zip(attributes, cells, strict=True)]
        except _LineError as error:
            raise SqlmineError(f'File "{self._file.path}", line {self._line}: {error}') from None
        names = [attribute.name for attribute in attributes]
        if set(weights) - {1}:
            names, arrays = [*names, "row_weight"], [*arrays, pa.array(weights, pa.float64())]
        return attributes, pa.table(arrays, names=distinct_names(names))

    def _lines(self) -> Iterator[list[str]]:
        """The tokens of each line that has any."""
        encoding = self._file.encoding or "UTF-8"
        try:
            with pa.input_stream(os.fspath(self._file)) as stream:
                text = stream.read().decode(encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            self._line = len(error.object[: error.start + 1].splitlines())
            raise _LineError(f"this is not {encoding}. Pass --encoding, such as cp1252 or utf-16.") from None
        except FileNotFoundError:
            raise SqlmineError(f'There is no file "{self._file.path}".') from None
        except (LookupError, OSError, ValueError) as error:
            raise SqlmineError(f'File "{self._file.path}" cannot be read: {error}') from error
        for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
            tokens = _TOKEN.findall(line) if _NOT_ONLY_WORDS.search(line) else line.replace(",", " ").split()
            if tokens and tokens[-1][0] == "%":
                tokens.pop()
            if tokens:
                self._line = number
                if ("'" in line or '"' in line) and ("'" in tokens or '"' in tokens):
                    raise _LineError("a quote is not closed.")
                yield tokens

    def _array(self, attribute: Attribute, tokens: Sequence[str | None], lines: Sequence[int]) -> pa.Array:
        marks, is_number = list(map(str, self._file.missing_marks or ())), attribute.parse is float
        values: Sequence[object] | None = None
        if is_number and not marks:  # most cells are plain numbers, so they are tried all at once
            with suppress(ValueError):
                values = [None if token == "?" else float(token or 0) for token in tokens]
        if values is None:
            parsed = {None: attribute.omitted, "?": None}
            for token in dict.fromkeys(tokens):
                if token is not None and token != "?":
                    text = _unquoted(token)
                    try:
                        parsed[token] = None if text in marks else attribute.parse(text)
                    except (KeyError, OverflowError, ValueError):
                        self._line = lines[tokens.index(token)]
                        raise _LineError(
                            f'"{attribute.name}" has "{text}", which is not {attribute.expected}.'
                        ) from None
            values = [parsed[token] for token in tokens]
        array = pa.array(values, pa.float64() if is_number else attribute.type)
        with suppress(pa.ArrowInvalid):  # to Weka, 1.8 is as good an "integer" as 2
            return array.cast(attribute.type)
        return array


def _unquoted(token: str) -> str:
    def unescaped(found: re.Match[str]) -> str:
        octal, code, letter = found.groups()
        return chr(int(octal, 8)) if octal else chr(int(code, 16)) if code else _ESCAPED.get(letter, letter)

    return _ESCAPE.sub(unescaped, token[1:-1]) if token[0] in "'\"" else token


def _header(lines: Iterator[list[str]]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for keyword, *rest in lines:
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(rest))
        elif keyword.lower() == "@data" and attributes:
            if rest:
                raise _LineError("the rows must start on the line after @data.")
            return attributes
        elif keyword.lower() != "@relation":
            raise _LineError(f'expected {"@attribute or @data" if attributes else "@attribute"}, not "{keyword[:40]}".')
    raise _LineError("the file ends before @data.")


def _attribute(tokens: list[str]) -> Attribute:
    if len(tokens) < 2:
        raise _LineError("@attribute needs a name and a type.")
    name, kind, rest = _unquoted(tokens[0]), _unquoted(tokens[1]).lower(), tokens[2:]
    if kind == "{":
        if "}" not in rest:
            raise _LineError(f'the values of "{name}" have no closing brace.')
        end = rest.index("}")
        values, rest = {value: value for value in map(_unquoted, rest[:end])}, rest[end + 1 :]
        expected = "one of the values that its @attribute line lists"
        found = Attribute(name, pa.string(), values.__getitem__, expected, next(iter(values), None), nominal=True)
    elif number := re.fullmatch(r"(numeric|real|integer)([\[(].*)?", kind):  # Weka ignores a range such as [1,10]
        found = Attribute(name, pa.int64() if number[1] == "integer" else pa.float64(), float, "a number", 0.0)
    elif kind == "string":
        found = Attribute(name, pa.string(), str)
    elif kind == "date":
        found = _date_attribute(name, _unquoted(rest[0]) if rest and rest[0] != "{" else "yyyy-MM-dd'T'HH:mm:ss")
    elif kind == "relational":
        raise _LineError(f'"{name}" is a relational attribute (a table in each cell), which sqlmine does not support.')
    else:
        raise _LineError(
            f'"{name}" has the type "{kind}", not numeric, string, date or {{a list}}. Quote a name that has spaces.'
        )
    if _weight(rest) != 1:
        return replace(found, notices=(*found.notices, f'Ignored the weight of "{name}": only rows can have weights.'))
    return found


def _date_attribute(name: str, pattern: str) -> Attribute:
    form = ""
    for part, letter in re.findall(r"('(?:[^']|'')+'|''|([A-Za-z])\2*|.)", pattern, re.S):
        if letter:
            field = next((own for java, own in _DATE_FIELDS.items() if re.fullmatch(java, part)), None)
            if field is None or field in form.replace("%%", ""):
                raise _LineError(f'"{name}" has the date pattern "{pattern}", whose "{part}" sqlmine does not support.')
            form += field
        else:
            form += re.sub("'('?)", r"\1", part).replace("%", "%%")
    fields = set("".join(re.findall("%(.)", form)))
    zero = datetime(1970, 1, 1)
    attribute = partial(Attribute, name, expected=f'a date of the form "{pattern}"')

    def parse(text: str) -> datetime:
        if "z" in fields:  # strptime knows a zone only by its offset in hours and minutes
            text = re.sub(r"(?:UTC|GMT)([+-])?", lambda found: found[1] or "Z", text)
            text = re.sub(r"(?<=\d) ?[+-]\d\d$", r"\g<0>00", text)
        # Where there is no year, Java takes 1970.
        return datetime.strptime(text, form) if fields & set("yY") else datetime.strptime(f"1970 {text}", f"%Y {form}")

    if "z" in fields:
        found = attribute(pa.timestamp("us", "UTC"), lambda text: parse(text).astimezone(UTC), omitted=zero)
    elif not fields & set("HIMS"):
        found = attribute(pa.date32(), lambda text: parse(text).date(), omitted=date(1970, 1, 1))
    elif not fields & set("yYmbBdj"):
        found = attribute(pa.time64("us"), lambda text: parse(text).time(), omitted=time())
    else:
        found = attribute(pa.timestamp("us"), parse, omitted=zero)
    return replace(found, notices=(f'Read the two-digit years in "{name}" as 1969 to 2068.',) * ("y" in fields))


def _weight(tokens: list[str]) -> float:
    """Takes a closing {5} off the tokens."""
    if len(tokens) < 3 or tokens[-1] != "}" or tokens[-3] != "{":
        return 1.0
    text = _unquoted(tokens[-2])
    del tokens[-3:]
    with suppress(ValueError):
        if 0 <= float(text) < float("inf"):
            return float(text)
    raise _LineError(f'a weight must be a number of at least 0, not "{text}".')


def _cells(tokens: list[str], width: int) -> Sequence[str | None]:
    """A row's tokens by attribute, with None for those that a sparse row leaves out."""
    if tokens[:1] != ["{"]:
        if "{" in tokens or "}" in tokens:
            raise _LineError("a value with a brace must be quoted.")
        if len(tokens) != width:
            raise _LineError(
                f"expected {width} values, but found {len(tokens)}. "
                "Write ? for a missing value, and quote one that has a space, a comma or %."
            )
        return tokens
    indexes, values = tokens[1:-1:2], tokens[2:-1:2]
    if tokens[-1] != "}" or len(indexes) != len(values) or "{" in values or "}" in values:
        raise _LineError("a sparse row is pairs of an index and a value in braces, such as {0 1.5, 3 yes}.")
    cells: list[str | None] = [None] * width
    for index, value in zip(indexes, values, strict=True):
        at = int(index) if index.isdecimal() and len(index) < 10 else width
        if at >= width or cells[at] is not None:
            raise _LineError(f'a sparse row may have each index from 0 to {width - 1} once, so not this "{index}".')
        cells[at] = value
    return cells
