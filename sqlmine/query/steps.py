"""The record of a query that ran."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

KEPT_ROWS = 200


@dataclass
class Step:
    """A training query as it ran.

    `result` holds at most `KEPT_ROWS` rows of the `rows` that there were, and is None for large work
    tables. `note` says what Python chose from it.
    """

    title: str
    sql: str
    result: pa.Table | None = None
    rows: int | None = None
    note: str = ""

    def to_json(self) -> dict[str, Any]:
        result = None if self.result is None else _plain(self.result).to_pydict()
        return {"title": self.title, "sql": self.sql, "result": result, "rows": self.rows, "note": self.note}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Step:
        result = None if saved["result"] is None else pa.table(saved["result"])
        return cls(saved["title"], saved["sql"], result, saved["rows"], saved["note"])


def _plain(table: pa.Table) -> pa.Table:
    """`table` with only types that JSON holds."""
    for at, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            table = table.set_column(at, field.name, table[at].cast(pa.float64()))
    return table


def script(steps: list[Step]) -> str:
    """The steps as one script that runs from top to bottom."""

    def comment(text: str) -> str:
        return "".join(f"-- {line}\n" for line in text.splitlines())

    return "\n".join(
        f"{comment(f'Step {number}. {step.title}')}{step.sql};\n{comment(step.note)}"
        for number, step in enumerate(steps, 1)
    )
