"""Table names as users write them."""

import re

from sqlglot import exp

from sqlmine.errors import SqlmineError


def parse_table(name: str, dialect: str) -> exp.Table:
    """`schema.table`, with or without quotes. Anything else is taken whole as one name."""
    if not isinstance(name, str) or not name.strip():
        raise SqlmineError(f"A table is named by text, not by {name!r}.")
    part = r'(?:[^\s."`]+|"(?:[^"]|"")+"|`(?:[^`]|``)+`)'
    if not re.fullmatch(rf"{part}(\.{part}){{0,2}}", name):
        return exp.table_(name, quoted=True)

    def unquoted(word: str) -> str:
        if word[0] in '"`':
            return word[1:-1].replace(word[0] * 2, word[0])
        return word.lower() if dialect == "postgres" else word

    table, *containers = reversed([unquoted(word) for word in re.findall(part, name)])
    schema, catalog = [*containers, "", ""][:2]
    return exp.table_(table, db=schema or None, catalog=catalog or None, quoted=True)
