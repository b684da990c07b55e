"""Builders for the sqlglot nodes through which names and values reach SQL.

Nodes are never changed once built, so they can be shared without copying.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import is_not
from typing import Any, NamedTuple

from sqlglot import exp

from sqlmine.query.dialects.base import Constant, Dialect, is_short

Expr = exp.Expr
Speller = Callable[..., str]

NULL = exp.Null()
TRUE = exp.Boolean(this=True)
FALSE = exp.Boolean(this=False)
STAR = exp.Star()
COUNT = exp.Count(this=STAR)

# DuckDB refuses expressions nested 1,000 deep, and a flat sum nests once per term.
_LONGEST_CHAIN = 24
# How tightly each operator binds. An operand that binds less tightly needs brackets.
OR, AND, COMPARISON, SUM, PRODUCT, TIGHTEST = 1, 2, 4, 5, 6, 9
_TIGHTNESS: dict[type, int] = {exp.Or: OR, exp.And: AND, exp.Not: 3, exp.Between: 3, exp.Add: SUM, exp.Sub: SUM}
_TIGHTNESS |= dict.fromkeys([exp.Mul, exp.Div, exp.Mod], PRODUCT)
_EXTREMES = ("greatest", "least")


class Spelling(NamedTuple):
    """How to write a `raw_sql` node."""

    write: Speller
    tightness: int
    beside: Sequence[int] | None  # the tightness that each operand needs, where that is known
    name: str  # of an idiom or a formula


def quoted(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def col(name: str, table: str | None = None) -> exp.Column:
    """A column whose name may come from the user."""
    return exp.Column(this=quoted(name), table=exp.Identifier(this=table) if table else None)


def internal(name: str, table: str | None = None) -> exp.Column:
    """A column that sqlmine named, and that needs no quotes."""
    return exp.Column(this=exp.Identifier(this=name), table=exp.Identifier(this=table) if table else None)


def table(name: str) -> exp.Table:
    """A table or CTE that sqlmine named."""
    return exp.Table(this=exp.Identifier(this=name))


def named(value: Expr, name: str | exp.Column) -> Expr:
    identifier = quoted(name) if isinstance(name, str) else name.this
    if type(value) is exp.Column and value.name == identifier.name:
        return value
    return exp.Alias(this=value, alias=identifier)


def raw_sql(
    speller: Speller, *operands: Expr, tightness: int = TIGHTEST, beside: Sequence[int] | None = None, name: str = ""
) -> Expr:
    """A node that each dialect spells its own way: `speller(dialect, *operands as text)`."""
    node = exp.Anonymous(this="sqlmine_raw", expressions=list(operands))
    node.meta["spelling"] = Spelling(speller, tightness, beside, name)
    return node


def spelling_of(node: Expr) -> Spelling | None:
    return node.meta.get("spelling") if type(node) is exp.Anonymous else None


def name_of(node: Expr) -> str:
    """The name of the idiom or the formula that `node` is, if any."""
    return spelling.name if (spelling := spelling_of(node)) else ""


def idiom(name: str, *operands: Expr) -> Expr:
    """An entry of the dialects' `idioms` tables."""
    beside = [0] * len(operands) if name in _EXTREMES else None
    return raw_sql(lambda dialect, *texts: dialect.spell(name, *texts), *operands, beside=beside, name=name)


def text(value: str) -> Expr:
    return exp.Literal(this=str(value), is_string=True)


def integer(value: int) -> Expr:
    return exp.Literal(this=str(int(value)), is_string=False)


def double(value: float) -> Expr:
    value = float(value)
    node = raw_sql(lambda dialect: dialect.double(value))
    node.meta["value"] = value
    return known_double(node)


def known_double(node: Expr) -> Expr:
    """Records that `node` is a DOUBLE, so that the constants beside it can be written plainly."""
    node.meta["double"] = True
    return node


def is_double(node: Expr) -> bool:
    """Whether it certainly is one."""
    if "double" not in node.meta:
        parts: Iterable[Expr] = ()
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Paren) or name_of(node) in _EXTREMES:
            parts = node.iter_expressions(reverse=True)
        elif type(node) is exp.Case or (type(node) is exp.Anonymous and node.name == "COALESCE"):
            parts = node.expressions or results_of(node)
        node.meta["double"] = any(map(is_double, parts))
    return bool(node.meta["double"])


def constant(value: Constant) -> Expr:
    return raw_sql(lambda dialect: dialect.constant(value))


def constant_value(node: Expr) -> float | None:
    """The number that `double` or `number` was given."""
    if isinstance(node, exp.Literal):
        return None if node.is_string else int(node.name) if node.name.isdigit() else float(node.name)
    return node.meta.get("value")


def array(items: Sequence[Expr]) -> Expr:
    return raw_sql(lambda dialect, *texts: dialect.array(texts), *items)


def number(value: float) -> Expr:
    """A number to compare or combine with a DOUBLE, written plainly where that is exact."""
    digits = repr(float(value)).removesuffix(".0")
    return exp.Literal(this=digits, is_string=False) if is_short(value) else double(value)


def cast(value: Expr, type_name: str) -> Expr:
    node = raw_sql(lambda dialect, operand: f"CAST({operand} AS {dialect.type_name(type_name)})", value, beside=[0])
    return known_double(node) if type_name == "DOUBLE" else node


def failure(message: Expr, type_name: str) -> Expr:
    """A value of this type that raises an error instead."""
    failed = idiom("fail", message)
    if type_name.endswith("[]"):
        return array([failure(message, type_name[:-2])])
    return cast(failed if type_name in ("DOUBLE", "VARCHAR") else idiom("text", failed), type_name)


def type_named(type_name: str) -> Expr:
    return raw_sql(lambda dialect: dialect.type_name(type_name))


def call(function: str, *arguments: Expr) -> Expr:
    """A function that has the same name on every engine."""
    return exp.Anonymous(this=function, expressions=list(arguments))


def lookup(values: Sequence[Constant], index: Expr) -> Expr:
    """`values[index]`, counted from 1."""
    if type(index) is exp.Literal and values[int(index.name) - 1] is not None:
        return constant(values[int(index.name) - 1])
    node = raw_sql(lambda dialect, at: dialect.lookup(values, at), index)
    return known_double(node) if values and type(values[0]) is float else node


def position(values: Sequence[Constant], value: Expr) -> Expr:
    """Where `value` stands among texts or numbers, counted from 1; NULL if it is not there."""
    return raw_sql(lambda dialect, found: dialect.position(values, found), value) if values else cast(NULL, "INTEGER")


def words(value: Expr) -> Expr:
    """The list of a text's words, in lower case."""
    return raw_sql(lambda dialect, found: dialect.spell("words", found, dialect.string(dialect.word_pattern)), value)


def among(value: Expr, levels: Sequence[str], *, often_not: bool = False) -> Expr:
    if len(levels) == 1:
        return eq(value, text(levels[0]))
    if often_not and levels:
        return raw_sql(lambda dialect, operand: dialect.sometimes_among(levels, operand), value)
    return raw_sql(lambda dialect, operand: dialect.among(levels, operand), value) if levels else FALSE


def rows(types: Mapping[str, str], records: Sequence[Sequence[Constant]]) -> Expr:
    """A SELECT that gives constant rows."""
    return raw_sql(lambda dialect: dialect.rows(types, records))


def stack(**columns: Sequence[Expr]) -> Expr:
    """Select-list items that give a row for each position in these equally long lists."""
    length = len(next(iter(columns.values())))

    def spell(dialect: Dialect, *items: str) -> str:
        return dialect.stack({name: items[at * length : (at + 1) * length] for at, name in enumerate(columns)})

    return raw_sql(spell, *(item for items in columns.values() for item in items))


def packed_values(values: Sequence[Expr]) -> Expr:
    """Select-list items from which `value_at` can pick: one array, or on an engine without arrays the columns."""
    return raw_sql(lambda dialect, *texts: dialect.packed(texts), *values)


def row_values(values: Sequence[Expr], table: str) -> Expr:
    """Select-list items that carry `packed_values` on."""
    return raw_sql(lambda dialect, *texts: dialect.carried(texts, table), *values)


def value_at(values: Sequence[Expr], table: str, place: Expr) -> Expr:
    return raw_sql(lambda dialect, at, *texts: dialect.picked(texts, table, at), place, *values)


def case(arms: Iterable[tuple[Expr, Expr]], otherwise: Expr | None = None, *, on: Expr | None = None) -> Expr:
    ifs = [exp.If(this=condition, true=value) for condition, value in arms]
    if not ifs:
        return NULL if otherwise is None else otherwise
    return exp.Case(this=on, ifs=ifs, default=otherwise)


def results_of(case: Expr) -> list[Expr]:
    """What each arm of a CASE gives, and last what ELSE gives."""
    return [*(arm.args["true"] for arm in case.args["ifs"]), case.args.get("default") or NULL]


def when(condition: Expr, value: Expr, otherwise: Expr | None = None) -> Expr:
    return case([(condition, value)], otherwise)


def bracketed(node: Expr, tightness: int = TIGHTEST) -> Expr:
    """`node`, safe to use as an operand of an operator of this `tightness`."""
    return exp.Paren(this=node) if tightness_of(node) < tightness else node


def tightness_of(node: Expr) -> int:
    if spelling := spelling_of(node):
        return spelling.tightness
    return _TIGHTNESS.get(type(node), COMPARISON if isinstance(node, exp.Binary) else TIGHTEST)


def _binary(kind: type[exp.Binary], left: Expr, right: Expr) -> Expr:
    tightness = _TIGHTNESS.get(kind, COMPARISON)
    node = kind(this=bracketed(left, tightness), expression=bracketed(right, tightness + 1))
    assert isinstance(node, Expr)
    return node


sub = partial(_binary, exp.Sub)
div = partial(_binary, exp.Div)  # at least one side must be a DOUBLE
mod = partial(_binary, exp.Mod)
eq = partial(_binary, exp.EQ)
ne = partial(_binary, exp.NEQ)
lt = partial(_binary, exp.LT)
le = partial(_binary, exp.LTE)
gt = partial(_binary, exp.GT)
ge = partial(_binary, exp.GTE)


def _chain(kind: type[exp.Binary], terms: Sequence[Expr], empty: Expr) -> Expr:
    if len(terms) > _LONGEST_CHAIN:
        groups = [terms[start : start + _LONGEST_CHAIN] for start in range(0, len(terms), _LONGEST_CHAIN)]
        return _chain(kind, [exp.Paren(this=_chain(kind, group, empty)) for group in groups], empty)
    result = terms[0] if terms else empty
    for term in terms[1:]:
        result = _binary(kind, result, term)
    return result


def add(*terms: Expr) -> Expr:
    return _chain(exp.Add, terms, integer(0))


def mul(*factors: Expr) -> Expr:
    return _chain(exp.Mul, factors, integer(1))


def all_of(*conditions: Expr) -> Expr:
    return _chain(exp.And, conditions, TRUE)


def any_of(*conditions: Expr) -> Expr:
    return _chain(exp.Or, conditions, FALSE)


def fraction(numerator: float, denominator: float) -> Expr:
    """A DOUBLE that shows its counts, such as 3.0 / 12."""
    return known_double(div(raw_sql(lambda dialect: dialect.dividend(numerator)), number(denominator)))


def negated(condition: Expr) -> Expr:
    return exp.Not(this=bracketed(condition))


def is_null(value: Expr) -> Expr:
    return _binary(exp.Is, value, NULL)


def not_null(value: Expr) -> Expr:
    return _binary(exp.Is, value, exp.Var(this="NOT NULL"))


def coalesce(*values: Expr) -> Expr:
    return call("COALESCE", *values)


def sum(value: Expr) -> Expr:
    return call("SUM", value)


def ascending(values: Iterable[Expr]) -> list[Expr]:
    """For ORDER BY, whatever the connection's default order."""
    return [raw_sql(lambda _, value: f"{value} ASC NULLS LAST", value) for value in values]


def squared(value: Expr) -> Expr:
    return mul(value, value)


def greatest(*values: Expr) -> Expr:
    return idiom("greatest", *values) if len(values) > 1 else values[0]


def least(*values: Expr) -> Expr:
    return idiom("least", *values) if len(values) > 1 else values[0]


def rewrite(node: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """`node` with parts replaced, from the top down. Parts that do not change are shared, not copied."""
    if (replacement := change(node)) is not None:
        return replacement
    changed: dict[str, object] = {}
    for key, value in node.args.items():
        if type(value) is list:
            parts = [rewrite(item, change) for item in value]
            if any(map(is_not, parts, value)):
                changed[key] = parts
        elif isinstance(value, Expr) and (part := rewrite(value, change)) is not value:
            changed[key] = part
    return with_args(node, changed) if changed else node


def with_args(node: Expr, changed: Mapping[str, object]) -> Expr:
    """A node like `node`, with other operands."""
    rebuilt = type(node)(**{**node.args, **changed})
    if spelling := spelling_of(node):
        rebuilt.meta["spelling"] = spelling
    return rebuilt


def substitute(node: Expr, values: Mapping[str, Expr]) -> Expr:
    """`node` with the named columns replaced."""

    def change(part: Expr) -> Expr | None:
        if type(part) is not exp.Column:
            return None
        return bracketed(values[part.name]) if part.name in values and not part.table else part

    return rewrite(node, change)


def references(node: Expr) -> list[str]:
    """The name of every column in `node` that names no table, once per use."""
    if "references" not in node.meta:
        names: list[str] = []
        waiting: list[Any] = [node]
        while waiting:
            if (kind := type(part := waiting.pop())) is list:
                waiting += reversed(part)
            elif kind is exp.Column:
                names += [] if part.args.get("table") else [part.name]
            elif kind is not exp.Literal and isinstance(part, Expr):
                waiting += reversed(part.args.values())
        node.meta["references"] = names
    return list(node.meta["references"])
