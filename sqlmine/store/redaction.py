"""Keeps the training data out of the catalog: of a step's result, only what decided something is stored."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from sqlmine.features.schema import Schema
from sqlmine.query.steps import Step

_COPYING = "Read the source once"


def matching(columns: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [column for column in columns if any(fnmatchcase(column, pattern) for pattern in patterns)]


def lists_rows(source: object) -> bool:
    """Whether the source is a query with rows written into it, so that its text is training data."""
    return isinstance(source, str) and bool(re.search(r"\bVALUES(\s*\(|\s+[-\d'])", source, re.IGNORECASE))


def without_listed_rows(title: str, sql: str) -> str:
    """The SQL of a step, for a source that `lists_rows`. Only the step that copies it has its text."""
    if title != _COPYING:
        return sql
    create = re.match(r".*?\bAS\b|", sql)
    assert create is not None
    return f"{create[0]}\n-- The query listed its rows, so it was not kept. Put it here.\nSELECT * FROM source_query"


def shareable(steps: Sequence[Step], schema: Schema, source: object) -> list[Step]:
    """The steps as they ran, but for the values of left-out columns and the rows that the source's text lists."""
    features = {feature.name for feature in schema.features}

    def reduced(step: Step) -> Step:
        if lists_rows(source):
            step = replace(step, sql=without_listed_rows(step.title, step.sql))
        result = step.result
        if result is None or "attribute" not in result.column_names:
            return step
        if step.is_check and matching(result.column_names, step.deciding) == result.column_names:
            return step  # it shows why they were left out, by counts alone
        used = [name in features for name in result["attribute"].to_pylist()]
        if all(used):
            return step
        rows = sum(used) if result.num_rows == step.rows else step.rows
        return replace(step, result=result.filter(used) if any(used) else None, rows=rows)

    return list(map(reduced, steps))


def storable(steps: Sequence[Step]) -> list[Step]:
    """The steps with only their deciding results."""

    def reduced(step: Step) -> Step:
        if step.result is None:
            return step
        columns = matching(step.result.column_names, step.deciding)
        return replace(step, result=step.result.select(columns) if columns else None)

    return list(map(reduced, steps))
