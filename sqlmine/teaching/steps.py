"""The training steps as a script that replays, and as text with their results."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlmine.algorithms.lessons.statements import readable, winners
from sqlmine.query import nodes as q
from sqlmine.query.dialects import Dialect
from sqlmine.query.steps import Step, plain_types
from sqlmine.query.templates import render
from sqlmine.reports import tables
from sqlmine.sources.values import rows_of

ONLY_STORED = "Only the results that decided something are shown, since the others are not stored."
# On more rows, training again takes longer than anyone expects of a lesson or of `show`.
MOST_REPLAYED_ROWS = 50_000
_MOST_ROWS = 30


def _comment(text: str) -> str:
    return "".join(f"-- {line}".rstrip() + "\n" for line in text.splitlines())


def script(steps: Sequence[Step], dialect: Dialect) -> str:
    """Runs from top to bottom in a client that knows nothing of sqlmine."""
    parts, steps = [], _method(steps)
    if any("sqlmine_frame_" in step.sql for step in steps):
        parts.append(
            _comment("The rows came from Python. Make a view with the name sqlmine_frame_... that is read below.")
        )
    for number, step in enumerate(steps, 1):
        statement = f"{step.sql};\n" + (f"{step.result_sql};\n" if step.result_sql else "")
        if step.result_name:
            statement = f"{dialect.spell('replace_table', step.result_name)}\n{statement}"
            statement += f"SELECT * FROM {step.result_name};\n"
        if step.uses_python:
            statement = _comment(f"This step needs a Python UDF, so its recorded result stands in for it.\n{step.sql}")
            if step.result is not None:
                recorded = q.rows(plain_types(step.result), list(rows_of(step.result)))
                statement += f"{render(recorded, dialect)};\n"
        guards = "".join(f"{guard};\n" for guard in step.guards)
        parts.append(_comment(f"Step {number}. {step.title}") + statement + _comment(step.note) + guards)
    return "\n".join(parts)


def _method(steps: Sequence[Step]) -> list[Step]:
    """The steps without the checks, but for those that make a table which a later step reads."""
    kept: list[Step] = []
    for step in reversed(steps):
        made = re.match(r"CREATE [A-Z ]+ (\w+) AS", step.sql)
        if not step.is_check or (made and any(re.search(rf"\b{made[1]}\b", later.sql) for later in kept)):
            kept.append(step)
    return kept[::-1]


def with_results(steps: Sequence[Step]) -> str:
    parts = []
    for number, step in enumerate(steps, 1):
        heading = f"Step {number}. {step.title}"
        parts += [f"{heading}\n{'=' * len(heading)}", step.sql]
        if step.result is not None:
            table, marked = readable(step.result).slice(0, _MOST_ROWS), winners(step.result)
            if marked:
                table = table.append_column("", [["<- winner" * (at in marked) for at in range(table.num_rows)]])
            more = (step.rows or 0) - table.num_rows
            parts.append(tables.as_text(table) + f"\n... and {more:,} more rows" * (more > 0))
        parts += [step.note] if step.note else []
    return "\n\n".join(parts)
