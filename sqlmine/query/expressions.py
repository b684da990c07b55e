"""Writes a node as text. The common kinds skip sqlglot's generator, which is slow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

from sqlglot import exp

from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import KEPT_BREAK, Dialect, is_short, wrapped
from sqlmine.query.nodes import Expr

# An expression seldom starts its line, and an alias may follow it.
_LONGEST = 80
_LONGEST_CASE = 90
_CHAINS: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.And: "AND", exp.Or: "OR"}
_COMPARISONS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.Is: "IS"}
_COMPARISONS |= {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}


def spell(node: Expr, dialect: Dialect, tightness: int = 0) -> str:
    """`node` as the operand of an operator of this `tightness`, with brackets only if it needs them."""
    while type(node) is exp.Paren:
        node = node.this
    if type(node) is exp.Literal:
        return dialect.string(node.args["this"]) if node.args["is_string"] else str(node.args["this"])
    # Nodes never change, and many are shared, so each is spelled once.
    if (text := node.meta.get(key := type(dialect).__name__)) is None:
        text = node.meta[key] = _spelled(node, dialect)
    if not tightness or q.tightness_of(node) >= tightness:
        return str(text)
    return f"(\n  {indented(text)}\n)" if "\n" in text else f"({text})"


def indented(text: str) -> str:
    """All but the first line."""
    return text.replace("\n", "\n  ")


def _spelled(node: Expr, dialect: Dialect) -> str:
    kind, args = type(node), node.args
    if spelling := q.spelling_of(node):
        if not (operands := args["expressions"]):
            return spelling.write(dialect)
        beside = spelling.beside or [q.TIGHTEST * (type(operand) is exp.Paren) for operand in operands]
        return spelling.write(dialect, *(spell(part, dialect, at) for part, at in zip(operands, beside, strict=True)))
    if kind is exp.Identifier:
        return dialect.identifier(node.name) if args.get("quoted") else node.name
    if type(node) is exp.Column:
        return (f"{node.table}." if args.get("table") else "") + _column_name(args["this"], dialect)
    if kind is exp.Alias:
        return f"{spell(args['this'], dialect)} AS {_column_name(args['alias'], dialect)}"
    if kind is exp.Anonymous:
        if node.name == "COALESCE":
            return f"COALESCE({wrapped(_alternatives(node.expressions, dialect))})"
        return f"{node.name.upper()}({wrapped([spell(argument, dialect) for argument in node.expressions])})"
    if kind is exp.Table and len(args) == 1:
        return spell(args["this"], dialect)
    if kind is exp.Var:  # it may be the user's own query
        return node.name.replace("\n", KEPT_BREAK)
    if kind is exp.Case:
        return _case(node, dialect)
    if kind is exp.Between:
        return "{} BETWEEN {} AND {}".format(*(spell(args[key], dialect, q.SUM) for key in ("this", "low", "high")))
    if kind is exp.Not:
        return f"NOT {spell(args['this'], dialect, q.TIGHTEST)}"
    if kind in _COMPARISONS:
        left, right = args["this"], args["expression"]
        value = _plain(right, [left]) or spell(right, dialect, q.SUM)
        return f"{spell(left, dialect, q.SUM)} {_COMPARISONS[kind]} {value}"
    if kind in _CHAINS:
        return _chain(node, dialect)

    def spelled_part(part: Expr) -> Expr | None:
        return None if part is node else exp.Var(this=spell(part, dialect, q.TIGHTEST))

    return dialect.generate(q.rewrite(node, spelled_part))


def _column_name(name: exp.Identifier, dialect: Dialect) -> str:
    return dialect.identifier(name.name) if name.args.get("quoted") else dialect.column_name(name.name)


def _case(node: Expr, dialect: Dialect) -> str:
    """A line per arm, unless all fit on one."""
    start = "CASE" if node.this is None else f"CASE {spell(node.this, dialect)}"
    tests = [f"WHEN {spell(arm.this, dialect)} THEN" for arm in node.args["ifs"]]
    results = _alternatives(q.results_of(node), dialect)
    arms = [
        f"{test} {result}"
        for test, result in zip([*tests, "ELSE"], results, strict=False)
        if result != "NULL" or test != "ELSE"
    ]
    line = " ".join([start, *arms, "END"])
    return line if len(line) <= _LONGEST_CASE and "\n" not in line else indented("\n".join([start, *arms])) + "\nEND"


def _chain(node: Expr, dialect: Dialect) -> str:
    """A long sum, product or condition gets a line per term, unless the terms are only names."""
    tightness, right = q.tightness_of(node), node.expression
    terms: list[str] = []
    while type(node) in _CHAINS and q.tightness_of(node) == tightness:
        sign, node, right = _CHAINS[type(node)], node.this, node.expression
        term = _plain(right, [node]) or spell(right, dialect, tightness + 1)
        terms.append(f"- {term[1:]}" if sign == "+" and term[0] == "-" and term[1].isdigit() else f"{sign} {term}")
    first = _plain(node, [] if _is_short(right) else [right]) or spell(node, dialect, tightness)
    line = " ".join(terms := [first, *reversed(terms)])
    fits = "\n" not in line and (len(line) <= _LONGEST or line.count(" ") < 2 * len(terms))
    if fits or (len(terms) == 2 and tightness == q.PRODUCT):
        return line
    return "\n".join(terms) if first.endswith("\nEND") else indented("\n".join(terms))


def _is_short(node: Expr) -> bool:
    return type(node) is exp.Anonymous and (value := node.meta.get("value")) is not None and is_short(value)


def _plain(node: Expr, beside: Iterable[Expr]) -> str:
    """0.6 for a DOUBLE constant that one of the values `beside` it will convert exactly; otherwise nothing."""
    return repr(node.meta["value"]) if _is_short(node) and any(map(q.is_double, beside)) else ""


def _alternatives(values: Sequence[Expr], dialect: Dialect) -> list[str]:
    """The results of a CASE or the arguments of COALESCE, which take one type."""
    others = (value for value in values if not _is_short(value) and type(value) is not exp.Case)
    typed = list(islice(filter(q.is_double, others), 1))
    return [_plain(value, typed) or spell(value, dialect) for value in values]
