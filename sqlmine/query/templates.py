"""Loads the statements in sql/ and fills their `$slots`.

A slot takes only sqlglot nodes and other bound templates, never text. The layout and comments of the
file are kept, since the SQL that runs is the SQL that users read. A line whose slot is None is left out,
so that a table gets only the SQL that it needs.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TypeAlias

from sqlglot import exp

from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import KEPT_BREAK, Dialect

_SLOT = re.compile(r"--[^\n]*|/\*.*?\*/|'[^']*'|\$([a-z_]+)", re.DOTALL)
_HEADER = re.compile(r"(?:--[^\n]*\n)*")
# Engines nest a set operation per branch, so long unions are bracketed in groups.
_LONGEST_UNION = 50
_LONGEST_SUM = 80
_LONGEST_CASE = 90
# The commonest nodes skip sqlglot's generator, which is slow. Their operands are bracketed already.
_OPERATORS: dict[type, str] = {exp.Mul: "*", exp.Div: "/", exp.Sub: "-", exp.LTE: "<=", exp.GT: ">", exp.EQ: "="}
_FORMS = (exp.Case, exp.Paren, exp.Alias)


@dataclass(frozen=True)
class Bound:
    """A template with a value for each slot."""

    name: str
    slots: Mapping[str, Fragment | None]


@dataclass(frozen=True)
class UnionAll:
    branches: Sequence[Fragment]


@dataclass(frozen=True)
class Lines:
    """Statements, one below the other."""

    statements: Sequence[Fragment]


@dataclass(frozen=True)
class With:
    """Named queries, each with a comment, and the SELECT that reads them."""

    queries: Sequence[tuple[str, str, Fragment]]
    select: Fragment


# A sequence is written with commas between its items.
Fragment: TypeAlias = "exp.Expr | Bound | UnionAll | Lines | With | Sequence[Fragment]"


def bind(template: str, /, **slots: Fragment | None) -> Bound:
    """`sql/<template>.sql`, with exactly its slots filled."""
    expected = _slots_of(template)
    if slots.keys() != expected:
        raise TypeError(f"{template}.sql takes {sorted(expected)}, not {sorted(slots)}")
    for slot, value in slots.items():
        if not isinstance(value, exp.Expr | Bound | UnionAll | Lines | With | list | tuple | None):
            raise TypeError(f"${slot} in {template}.sql takes a node, not {value!r}")
    return Bound(template, slots)


def formula(template: str, /, **operands: exp.Expr) -> exp.Expr:
    """The expression in `sql/<template>.sql`, as a node. Its opening comment is for the reader of the file."""
    bind(template, **operands)
    source = _body(template)
    # An operand for each use, since a scoring plan counts how often a value is read.
    uses = [
        operands[slot[1]] if _stands_alone(source, slot) else q.bracketed(operands[slot[1]])
        for slot in _SLOT.finditer(source)
        if slot[1]
    ]

    def spell(dialect: Dialect, *texts: str) -> str:
        rest = iter(texts)
        return _SLOT.sub(lambda slot: next(rest) if slot[1] else slot[0], _text(template, dialect)[1])

    return q.raw_sql(spell, *uses, loose=True)


def union_all(branches: Iterable[Fragment]) -> UnionAll:
    return UnionAll(list(branches))


def lines(statements: Iterable[Fragment]) -> Lines:
    return Lines(list(statements))


def select(columns: Sequence[Fragment], source: Fragment, where: exp.Expr | None = None) -> Bound:
    if where is None:
        return bind("query/select", columns=columns, source=source)
    return bind("query/filter", columns=columns, source=source, condition=where)


def subquery(query: Fragment, name: str) -> Bound:
    return bind("query/subquery", query=query, name=exp.Identifier(this=name))


def render(fragment: Fragment, dialect: Dialect) -> str:
    return _Renderer(dialect).fragment(fragment).replace(KEPT_BREAK, "\n")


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


class _Renderer:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._generator = dialect.generator()

    def fragment(self, fragment: Fragment, *, commented: bool = True) -> str:
        if isinstance(fragment, exp.Expr):
            return self._node(fragment)
        if isinstance(fragment, Bound):
            return self._bound(fragment, commented)
        if isinstance(fragment, UnionAll):
            return self._union(fragment.branches, commented)
        if isinstance(fragment, Lines):
            return "\n".join(map(self.fragment, fragment.statements))
        if isinstance(fragment, With):
            return self._with(fragment)
        if not isinstance(fragment, list | tuple) or not fragment:
            raise TypeError(f"a slot takes one or more nodes, not {fragment!r}")
        items = [self.fragment(item) for item in fragment]
        fits = sum(len(item) + 2 for item in items) < 70 and not any("\n" in item for item in items)
        return (", " if fits else ",\n").join(items)

    def _bound(self, bound: Bound, commented: bool) -> str:
        header, body = _text(bound.name, self._dialect)
        if absent := [slot for slot, value in bound.slots.items() if value is None]:
            body = re.sub(rf"(?m)^.*\$({'|'.join(absent)})\b.*\n?", "", body)

        def fill(match: re.Match[str]) -> str:
            if not match[1]:
                return match[0]
            value = bound.slots[match[1]]
            assert value is not None
            before = body[body.rfind("\n", 0, match.start()) + 1 : match.start()]
            if isinstance(value, exp.Expr) and not _stands_alone(body, match):
                value = q.bracketed(value)
            margin = " " * (len(before) - len(before.lstrip()))
            return self.fragment(value).replace("\n", "\n" + margin)

        return (header if commented else "") + _SLOT.sub(fill, body).rstrip()

    def _union(self, branches: Sequence[Fragment], commented: bool) -> str:
        if len(branches) > _LONGEST_UNION:
            groups = [branches[at : at + _LONGEST_UNION] for at in range(0, len(branches), _LONGEST_UNION)]
            texts = [f"({self._union(group, commented and at == 0)})" for at, group in enumerate(groups)]
        else:
            texts = [self.fragment(branch, commented=commented and at == 0) for at, branch in enumerate(branches)]
        return "\nUNION ALL\n".join(texts)

    def _with(self, query: With) -> str:
        def body(comment: str, fragment: Fragment) -> str:
            return ((f"-- {comment}\n" if comment else "") + self.fragment(fragment)).replace("\n", "\n  ")

        named = ", ".join(f"{name} AS (\n  {body(*rest)}\n)" for name, *rest in query.queries)  # type: ignore[arg-type]
        return (f"WITH {named}\n" if named else "") + self.fragment(query.select)

    def _node(self, node: exp.Expr) -> str:
        # Nodes never change, and many are shared, so each is spelled once.
        texts: dict[type, str] = node.meta.setdefault("texts", {})
        if (text := texts.get(type(self._dialect))) is None:
            text = texts[type(self._dialect)] = self._spelled(node)
        return text

    def _spelled(self, node: exp.Expr) -> str:
        if speller := q.speller_of(node):
            return speller(self._dialect, *map(self._node, node.expressions))
        if type(node) is exp.Literal:
            return self._dialect.string(node.name) if node.is_string else node.name
        if type(node) is exp.Column and not node.table:
            return self._name(node.this)
        if type(node) is exp.Case:
            return self._case(node)
        if type(node) is exp.Paren:
            inside = self._node(node.this)
            return f"(\n  {_indented(inside)}\n)" if "\n" in inside else f"({inside})"
        if type(node) is exp.Alias:
            return f"{self._node(node.this)} AS {self._name(node.args['alias'])}"
        if type(node) in _OPERATORS:
            return f"{self._node(node.this)} {_OPERATORS[type(node)]} {self._node(node.expression)}"
        return self._generator.generate(q.rewrite(node, self._spell), copy=False)

    def _name(self, name: exp.Identifier) -> str:
        return self._dialect.identifier(name.name) if name.quoted else name.name

    def _is_respelled(self, name: exp.Expr) -> bool:
        folded = bool(name.args.get("quoted")) and self._dialect.folded(name.name) != name.name
        return folded or "\n" in name.name or "$" in name.name

    def _case(self, node: exp.Case) -> str:
        """A line per arm, unless all fit on one."""
        start = "CASE" if node.this is None else f"CASE {self._node(node.this)}"
        arms = [f"WHEN {self._node(arm.this)} THEN {self._node(arm.args['true'])}" for arm in node.args["ifs"]]
        if (otherwise := node.args.get("default")) is not None:
            arms.append(f"ELSE {self._node(otherwise)}")
        line = " ".join([start, *arms, "END"])
        if len(line) <= _LONGEST_CASE and "\n" not in line:
            return line
        return _indented("\n".join([start, *arms])) + "\nEND"

    def _sum(self, node: exp.Expr) -> str:
        """A long sum gets a line per term."""
        terms = []
        while type(node) is exp.Add:
            terms.append(self._node(node.expression))
            node = node.this
        terms.append(self._node(node))
        return (" + " if sum(map(len, terms)) < _LONGEST_SUM else "\n+ ").join(reversed(terms))

    def _spell(self, node: exp.Expr) -> exp.Expr | None:
        kind = type(node)
        if kind is exp.Literal:
            return exp.Var(this=self._dialect.string(node.name)) if node.is_string else node
        if kind is exp.Identifier:
            return exp.Var(this=self._dialect.identifier(node.name)) if self._is_respelled(node) else node
        if kind is exp.Add:
            return exp.Var(this=self._sum(node))
        if kind is exp.Var:  # the user's own query
            return exp.Var(this=node.name.replace("\n", KEPT_BREAK))
        return exp.Var(this=self._node(node)) if kind in _OPERATORS or kind in _FORMS or q.speller_of(node) else None


def _indented(text: str) -> str:
    """All but the first line."""
    return text.replace("\n", "\n  ")


def _stands_alone(body: str, slot: re.Match[str]) -> bool:
    """Whether a slot is a whole expression rather than an operand, so that it needs no brackets."""
    before, after = body[body.rfind("\n", 0, slot.start()) + 1 : slot.start()], body[slot.end() :]
    opens = re.search(r"(^|[(,]|\b(SELECT|WHERE|ON|BY|HAVING|THEN|WHEN|ELSE))\s*$", before)
    closes = re.match(r"\s*($|[),]|(AS|FROM|GROUP|ORDER|WINDOW|THEN|END|ELSE|JOIN|WHERE|ASC|DESC)\b)", after)
    return bool(opens and closes)
