"""Small pieces from which the trees put their statements together."""

from __future__ import annotations

from typing import TypeAlias

from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind

# One named query of a WITH.
Cte: TypeAlias = "tuple[str, str, Fragment]"

NODE = q.internal("node")
ATTRIBUTE = q.internal("attribute")
VALUE = q.internal("value")
GAIN = q.internal("gain")

_LINE = 95


def cte(name: str, template: str, /, **slots: Fragment | None) -> Cte:
    return name, "", bind(f"trees/{template}", **slots)


def listed(*items: Expr | str) -> Expr:
    """Expressions and sqlmine's own column names, with commas, on as few lines as they need."""

    def spell(_: object, *texts: str) -> str:
        lines = [texts[0]]
        for text in texts[1:]:
            if len(lines[-1]) + len(text) < _LINE - 6 * (len(lines) == 1) and "\n" not in lines[-1] + text:
                lines[-1] += f", {text}"
            else:
                lines.append(text)
        return ",\n".join(lines).replace("\n", "\n  ")

    return q.raw_sql(spell, *(q.internal(item) if isinstance(item, str) else item for item in items))


def spelled(pattern: str, *operands: Expr) -> Expr:
    """A clause or a window, which nodes cannot hold. `pattern` is sqlmine's own text, never the user's."""
    return q.raw_sql(lambda _, *texts: pattern.format(*texts), *operands)


def more(*columns: Expr) -> Expr:
    """What a select list gets for some tables only."""
    return spelled(",\n  {}", listed(*columns)) if columns else spelled("")


def known(source: str, has_missing: bool, column: str = "value") -> Expr:
    """What follows FROM, for the rows whose value is not missing."""
    return spelled(f"{source} WHERE {column} IS NOT NULL" if has_missing else source)


def alias(value: Expr, name: str) -> Expr:
    return q.named(value, q.internal(name))
