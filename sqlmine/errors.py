"""The errors that a user can cause."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class SqlmineError(Exception):
    """The base of every error that a user can cause."""


class UnsuitedError(SqlmineError):
    """This algorithm cannot learn from this table, though another may."""


class EngineError(SqlmineError):
    """The database refused a statement."""


class ConflictError(EngineError):
    """Another connection changed the same thing first; trying again may work."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error: the closest choice, or the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f' Did you mean "{by_folded[close[0]]}"?'
    if not by_folded:
        return ""
    shown = list(by_folded.values())[:16]
    return f" There are: {', '.join(shown)}{', ...' if len(by_folded) > len(shown) else ''}."


def own_message(text: str) -> str | None:
    """The message that sqlmine's SQL raised, out of the engine's words around it."""
    found = re.search(r"""sqlmine: (.+?)(?:" in struct|' to DOUBLE|\n|$)""", text)
    return found[1][0].upper() + found[1][1:] if found else None
