"""Steps as parts of a page: what each asks, its SQL and its result."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.query.steps import Step
from sqlmine.reports.parts import Heading, LeftOut, Part, Sql, Table, Verbatim

_MOST_STEPS, _MOST_CHARACTERS = 48, 100_000


def statements(steps: Sequence[Step]) -> Iterator[Part]:
    """In the order that they ran."""
    seen: set[str] = set()
    before = accumulate((len(step.sql) for step in steps), initial=0)
    shown = [step for step, size in zip(steps[:_MOST_STEPS], before, strict=False) if size < _MOST_CHARACTERS]
    for step in shown:
        is_new = (kind := re.sub(r"\d+", "", step.title)) not in seen
        yield Heading(step.title, 3)
        if is_new:
            yield from opening_comment(step)
        yield sql_of(step)
        if step.result is not None:
            yield Table.of(readable(step.result), winners(step.result), step.rows, 12 if (step.rows or 0) > 60 else 60)
        elif step.rows is not None:
            purpose = ", for the next steps to read" * step.sql.startswith("CREATE")
            yield f"It gives {text.counted(step.rows, 'row')}{purpose}."
        if step.note:
            yield Verbatim(step.note, "note")
        seen.add(kind)
    if len(steps) > len(shown):
        yield LeftOut(f"{text.counted(len(steps) - len(shown), 'later step')}. `sqlmine show --steps` prints them all")


def sql_of(step: Step, caption: str = "The SQL that ran", *, opened: bool = False) -> Sql:
    return Sql(step.sql, caption + ", which calls a Python function" * step.uses_python, opened)


def opening_comment(step: Step) -> Iterator[Part]:
    """A query opens with what it asks, and its formulas are the lines that are indented or are equations."""
    found = re.match(r"(?:CREATE .*\n)?((?:--.*\n)+)", step.sql)
    lines = [line[3:] for line in found[1].splitlines()] if found else []
    formulas = [line for line in lines if line.startswith("  ") or (" = " in line and not line.endswith("."))]
    if words := " ".join(line for line in lines if line not in formulas):
        yield words
    if formulas:
        yield Verbatim(inspect.cleandoc("\n" + "\n".join(formulas)), "formula")


def readable(result: pa.Table) -> pa.Table:
    """Without the columns that only put the rows in order or that hold nothing."""
    named = "attribute" in result.column_names
    for at, name in reversed(list(enumerate(result.column_names))):
        empty = result[at].null_count == result.num_rows > 0
        if name == "chosen" or (named and name == "column_number") or (empty and result.num_columns > 1):
            result = result.remove_column(at)
    return result


def winners(result: pa.Table) -> set[int]:
    """The rows that a node chose: those so marked, or the one with its smallest p-value."""
    rows = result.to_pylist()
    if "chosen" in result.column_names:
        return {at for at, row in enumerate(rows) if row["chosen"]}
    by_node: dict[int, list[tuple[float, int]]] = defaultdict(list)
    for at, row in enumerate(rows if "log_p" in result.column_names else ()):
        if row.get("test") != "Levene":
            by_node[row["node"]].append((row["log_p"] + row.get("log_multiplier", 0), at))
    return {min(tests)[1] for tests in by_node.values()}
