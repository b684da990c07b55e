"""Breaks the lines of rendered SQL that are too long."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlmine.query.dialects.base import KEPT_BREAK, WIDTH

# A break is a space. Of those inside the fewest brackets, the kind that stands first here is taken.
_BREAKS = (
    r" (?=FROM |WHERE |GROUP BY |HAVING |ORDER BY |(?:LEFT |CROSS )JOIN |ON )",
    r"(?<=,) ",
    r" (?=WHEN |ELSE )",
    r" (?=THEN )",
    r" (?=OR |AND )",
    r" (?=[-+] )",
    r" (?=[*/] |AS [^ ()]+$)",
)
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|(?P<open>[(\[{]|\bCASE\b)|(?P<close>[)\]}]|\bEND\b)|(?P<unknown>['"`$#]|--|/\*)|"""
    + "|".join(f"(?P<break{rank}>{pattern})" for rank, pattern in enumerate(_BREAKS))
)
_SHORTEST_PART = 16


def wrap_lines(sql: str) -> str:
    return "\n".join(line if len(line) <= WIDTH else _wrapped(line) for line in sql.split("\n"))


def _wrapped(line: str) -> str:
    start = indent = len(line) - len(line.lstrip())
    # Engines disagree about backslashes, so it is not certain where the text in quotes ends.
    if "\\" in line or KEPT_BREAK in line or 2 * indent > WIDTH:
        return line
    breaks = [found for found in _breaks(line) if found[2] > indent]  # one in the margin would leave a blank line
    parts, margin, first = [], indent, 0
    while margin + len(line) - start > WIDTH and first < len(breaks):
        last = first
        while last + 1 < len(breaks) and breaks[last + 1][2] - start + margin <= WIDTH:
            last += 1
        fitting = [at for at in range(first, last + 1) if breaks[at][2] - start >= _SHORTEST_PART]
        chosen = min(reversed(fitting), key=lambda at: breaks[at][:2], default=last)
        depth, rank, position = breaks[chosen]
        parts.append(" " * margin + line[start:position])
        in_line = depth <= 0 and (rank == 0 or (rank == 1 and not line.startswith(("SELECT", "GROUP"), indent)))
        start, first, margin = position + 1, chosen + 1, indent if in_line else indent + 2
    return "\n".join([*parts, " " * margin + line[start:]])


def _breaks(line: str) -> Iterator[tuple[int, int, int]]:
    """The depth, the rank and the position of each. There are none after a comment or a quote that is left open."""
    depth = 0
    for token in _TOKEN.finditer(line):
        if token.lastgroup == "unknown":
            return
        if token.lastgroup in ("open", "close"):
            depth += 1 if token.lastgroup == "open" else -1
        elif token.lastgroup:
            yield depth, int(token.lastgroup[-1]), token.start()
