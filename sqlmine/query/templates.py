"""Loads the statements in sql/ and fills their `$slots`.

A slot takes only sqlglot nodes and other bound templates, never text. The layout and comments of the
file are kept, since the SQL that runs is the SQL that users read. A line whose slot is None is left out,
so that a table gets only the SQL that it needs.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple, TypeAlias

from sqlglot import exp

from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import KEPT_BREAK, Dialect
from sqlmine.query.expressions import indented, spell
from sqlmine.query.layout import wrap_lines

_SLOT = re.compile(r"--[^\n]*|/\*.*?\*/|'[^']*'|\$([a-z_]+)", re.DOTALL)
_EMPTIED_LINE = re.compile(r"\n +(?=\n)")  # by a slot that this dialect leaves empty
_HEADER = re.compile(r"(?:--[^\n]*\n)*")
# Engines nest a set operation per branch, so long unions are bracketed in groups.
_LONGEST_UNION = 50
_SHORT_ITEM = 24
# What may stand before and after a slot, and how tightly its value must then bind. Anything else needs brackets.
_BEFORE = {r"^|[(,]|\b(SELECT|WHERE|ON|BY|HAVING|CASE|THEN|WHEN|ELSE)": 0, r"\bOR": q.AND, r"\bAND": q.AND + 1}
_BEFORE |= {" (<|<=|=|<>|>=|>)": q.SUM, "[-+] ": q.PRODUCT, "[*/] ": q.PRODUCT + 1}
_AFTER = {r"$|[),]|(AS|FROM|GROUP|ORDER|WINDOW|WHEN|THEN|END|ELSE|JOIN|WHERE|ASC|DESC|OR)\b": 0, r"AND\b": q.AND}
_AFTER |= {"(<|<=|=|<>|>=|>|[-+]) ": q.SUM, "[*/] ": q.PRODUCT}
_ENCLOSED = re.compile(r"--.*|'[^']*'|\([^()]*\)|\bCASE\b(?:(?!\bCASE\b)[\s\S])*?\bEND\b")


@dataclass(frozen=True)
class Bound:
    """A template with a value for each slot."""

    name: str
    slots: Mapping[str, Fragment | None]


@dataclass(frozen=True)
class Lines:
    """Statements one below the other, or the branches of a UNION ALL."""

    statements: Sequence[Fragment]
    is_union: bool = False


@dataclass(frozen=True)
class With:
    """Named queries, each with a comment, and the SELECT that reads them."""

    queries: Sequence[tuple[str, str, Fragment]]
    select: Fragment
    comment: str = ""  # on the SELECT


# A sequence is written with commas between its items.
Fragment: TypeAlias = "exp.Expr | Bound | Lines | With | Sequence[Fragment]"


def bind(template: str, /, **slots: Fragment | None) -> Bound:
    """`sql/<template>.sql`, with exactly its slots filled."""
    expected = _slots_of(template)
    if slots.keys() != expected:
        raise TypeError(f"{template}.sql takes {sorted(expected)}, not {sorted(slots)}")
    for slot, value in slots.items():
        if not isinstance(value, exp.Expr | Bound | Lines | With | list | tuple | None):
            raise TypeError(f"${slot} in {template}.sql takes a node, not {value!r}")
    return Bound(template, slots)


def formula(template: str, /, **operands: exp.Expr) -> exp.Expr:
    """The expression in `sql/<template>.sql`, as a node. Its opening comment is for the reader of the file."""
    bind(template, **operands)
    # An operand for each use, since a scoring plan counts how often a value is read.
    uses = _slots_in(_body(template))[0]

    def write(dialect: Dialect, *texts: str) -> str:
        slots, end = _slots_in(_text(template, dialect)[1])
        return "".join(slot.filled(text) for slot, text in zip(slots, texts, strict=True)) + end

    values, beside = [operands[use.name] for use in uses], [use.tightness for use in uses]
    return q.raw_sql(write, *values, tightness=_tightness(template), beside=beside, name=template)


def union_all(branches: Iterable[Fragment]) -> Lines:
    return Lines(list(branches), is_union=True)


def lines(statements: Iterable[Fragment]) -> Lines:
    return Lines(list(statements))


def select(columns: Sequence[Fragment], source: Fragment, where: exp.Expr | None = None) -> Bound:
    return bind("query/select", columns=columns, source=source, condition=where)


def subquery(query: Fragment, name: str) -> Bound:
    return bind("query/subquery", query=query, name=exp.Identifier(this=name))


def rewritten(fragment: Fragment, change: Callable[[exp.Expr], exp.Expr | None]) -> Fragment:
    """`q.rewrite` of every node in a fragment."""
    if isinstance(fragment, exp.Expr):
        return q.rewrite(fragment, change)
    if isinstance(fragment, Bound):
        return Bound(fragment.name, {slot: part and rewritten(part, change) for slot, part in fragment.slots.items()})
    if isinstance(fragment, With):
        queries = [(name, comment, rewritten(query, change)) for name, comment, query in fragment.queries]
        return With(queries, rewritten(fragment.select, change), fragment.comment)
    return [rewritten(item, change) for item in fragment] if isinstance(fragment, list | tuple) else fragment


def render(fragment: Fragment, dialect: Dialect) -> str:
    text = _EMPTIED_LINE.sub("", _written(fragment, dialect))
    return (wrap_lines(text) if dialect.is_read else text).replace(KEPT_BREAK, "\n")


@cache
def _source(template: str) -> str:
    return files("sqlmine.sql").joinpath(f"{template}.sql").read_text(encoding="utf-8").rstrip()


@cache
def _slots_of(template: str) -> frozenset[str]:
    return frozenset(match[1] for match in _SLOT.finditer(_source(template)) if match[1])


@cache
def _body(template: str) -> str:
    return _HEADER.sub("", _source(template), count=1)


@cache
def _text(template: str, dialect: Dialect) -> tuple[str, str]:
    """The opening comment and the statement."""
    body = _body(template)
    if template.startswith("query/"):  # plain enough for every engine, and in no need of a comment
        return "", body
    header = _source(template).removesuffix(body)
    return header, body if template.startswith(f"backends/{dialect.name}/") else dialect.transpile(body)


@cache
def _tightness(template: str) -> int:
    """That of a formula's loosest operator."""
    outside, found = _body(template), 1
    while found:
        outside, found = _ENCLOSED.subn("x", outside)
    operators = set(outside.split()[1::2])
    if outside.startswith("-") or operators & {"+", "-"}:
        return q.SUM if operators <= {"+", "-", "*", "/"} else 0
    return q.TIGHTEST if not operators else q.PRODUCT if operators <= {"*", "/"} else 0


class _Slot(NamedTuple):
    before: str  # the text since the slot before it
    name: str
    margin: str
    tightness: int

    def filled(self, text: str) -> str:
        if self.before.endswith("-") and text.startswith("-"):  # two would start a comment
            text = f"({text})"
        return (self.before.rstrip(" ") if text.startswith("\n") else self.before) + text.replace("\n", self.margin)


@cache
def _slots_in(body: str, absent: tuple[str, ...] = ()) -> tuple[list[_Slot], str]:
    """The slots, and the text after the last. The lines of the `absent` ones are left out."""
    if absent:
        body = re.sub(rf"(?m)^.*\$({'|'.join(absent)})\b.*\n?", "", body)
    slots, end = [], 0
    for match in (match for match in _SLOT.finditer(body) if match[1]):
        line, after = body[body.rfind("\n", 0, match.start()) + 1 : match.start()], body[match.end() :].lstrip()
        left = next((at for pattern, at in _BEFORE.items() if re.search(f"({pattern}) *$", line)), q.TIGHTEST)
        right = next((at for pattern, at in _AFTER.items() if re.match(pattern, after)), q.TIGHTEST)
        margin = "\n" + " " * (len(line) - len(line.lstrip()))
        slots.append(_Slot(body[end : match.start()], match[1], margin, max(left, right)))
        end = match.end()
    return slots, body[end:]


def _written(fragment: Fragment, dialect: Dialect, *, commented: bool = True) -> str:
    if isinstance(fragment, exp.Expr):
        return spell(fragment, dialect)
    if isinstance(fragment, Bound):
        return _bound(fragment, dialect, commented)
    if isinstance(fragment, Lines) and fragment.is_union:
        return _union(fragment.statements, dialect, commented)
    if isinstance(fragment, Lines):
        return "\n".join(_written(statement, dialect) for statement in fragment.statements)
    if isinstance(fragment, With):
        named = ", ".join(
            f"{name} AS (\n  {indented(_comment(comment) + _written(query, dialect))}\n)"
            for name, comment, query in fragment.queries
        )
        return (f"WITH {named}\n" if named else "") + _comment(fragment.comment) + _written(fragment.select, dialect)
    return _list(fragment, dialect)


def _comment(text: str) -> str:
    return "".join(f"-- {line}\n" for line in text.splitlines())


def _list(items: Sequence[Fragment], dialect: Dialect, *, follows_word: bool = False) -> str:
    """Names and other short items share lines. Each longer one has its own, unless all fit on one."""
    if not isinstance(items, list | tuple) or not items:
        raise TypeError(f"a slot takes one or more nodes, not {items!r}")
    texts = [_written(item, dialect) for item in items]
    if len(line := ", ".join(texts)) <= 80 and "\n" not in line:
        return line
    short = [type(item) is exp.Column or len(text) <= _SHORT_ITEM for item, text in zip(items, texts, strict=True)]
    runs = groupby(zip(short, texts, strict=True), key=lambda pair: pair[0])
    text = ",\n".join((", " if shared else ",\n").join(text for _, text in run) for shared, run in runs)
    return indented(text if short[0] else "\n" + text) if follows_word else text


def _bound(bound: Bound, dialect: Dialect, commented: bool) -> str:
    header, body = _text(bound.name, dialect)
    slots, end = _slots_in(body, tuple(slot for slot, value in bound.slots.items() if value is None))

    def text_of(slot: _Slot) -> str:
        value = bound.slots[slot.name]
        assert value is not None
        if isinstance(value, list | tuple):
            return _list(value, dialect, follows_word=bool(slot.before.rpartition("\n")[2].strip()))
        return spell(value, dialect, slot.tightness) if isinstance(value, exp.Expr) else _written(value, dialect)

    return (header if commented else "") + ("".join(slot.filled(text_of(slot)) for slot in slots) + end).rstrip()


def _union(branches: Sequence[Fragment], dialect: Dialect, commented: bool) -> str:
    if len(branches) > _LONGEST_UNION:
        groups = [branches[at : at + _LONGEST_UNION] for at in range(0, len(branches), _LONGEST_UNION)]
        texts = [f"({_union(group, dialect, commented and at == 0)})" for at, group in enumerate(groups)]
    else:
        texts = [_written(branch, dialect, commented=commented and at == 0) for at, branch in enumerate(branches)]
    return "\nUNION ALL\n".join(texts)
