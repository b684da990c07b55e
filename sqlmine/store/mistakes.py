"""Words an engine's complaint about the inside of `sqlmine_predict` and its kin as the caller's mistake."""

from __future__ import annotations

import re

_CALL = re.compile(r"\bsqlmine_(predict|proba|explain|evaluate|confusion)\s*\(", re.IGNORECASE)
_NAME = "A model's name must be a constant, as in sqlmine_predict('churn', t)."
_ROW = "The second argument must be a row, such as the alias t in sqlmine_predict('churn', t) FROM customers t."
_MISTAKES = {
    r'struct_extract"? (must|needs to) be a constant|function "query" does not support lateral': (
        f"{_NAME} To choose a model per row, use CASE over calls."
    ),
    r"UNRESOLVED_ROUTINE.*`sqlmine_(predict|proba|explain)`": (
        f"{_NAME} Its row must be a table's alias. To choose a model per row, use CASE over calls."
    ),
    r"No function matches the given name and argument types 'struct_extract\(": _ROW,
    r'(?:Could not find key|record "r" has no field) "(.*?)"(?: in struct|$)': (
        r'The row has no column "\1". Add it, or rename one with AS.'
    ),
    r"(?i)first_USE_that_database": (
        "DuckDB finds a model only in the current database. For a file attached as w, run USE w first."
    ),
}


def reworded(statement: str, message: str) -> str | None:
    """The cause and the fix, if the statement calls a model and failed in a known way."""
    for pattern, wording in _MISTAKES.items() if _CALL.search(statement) else ():
        if found := re.search(pattern, message):
            return found.expand(wording)
    return None
