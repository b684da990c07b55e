"""Keeps the training data out of the catalog: of a step's result, only what decided something is stored."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from sqlmine.features.schema import Schema
from sqlmine.query.steps import Step

_SPLIT = "node column_number attribute"
_CUT = f"{_SPLIT} gain *_gini missing_side low high low_* high_* chosen"
_TEST = f"{_SPLIT} test statistic df df_within log_multiplier log_p"
_LOSS = "node held_out n residual_* curvature_* loss"

# The columns that are stored, by the step's title. A step or a column that is not listed is not stored.
# List none that has a row per training row or per number, nor the numbers on either side of a cut.
# The titles of format 1 must stay, for its migration.
_DECIDING = {
    "Count the rows of each class": "label n weight valid used",
    "Describe each categorical column": "attribute known categories mean_length share_with_spaces",
    "The mean and variance of each numeric column in each class": "attribute label n mean variance",
    # Trees
    "Count the classes in each root": "node n_*",
    "the information gain of each attribute": f"{_SPLIT} entropy_* gain chosen",
    "the gain ratio of each attribute": f"{_SPLIT} gain average_gain split_information gain_ratio chosen",
    "the branches of the winners": f"{_SPLIT} outcome n n_*",
    "the best cut of each attribute, by Gini": _CUT,
    "the winner in each node": _CUT,
    "the rows on each side of the discriminant's cut": _CUT,
    "test each attribute's groups": _TEST,
    "test the numeric attributes": _TEST,
    "test the categorical attributes": _TEST,
    "Send each trial tree's held-out rows to its leaves": "node n_*",
    "Measure the loss so far": _LOSS,
    "Sum the residuals in each leaf": _LOSS,
    # Bayes and neighbours
    "The prior of each class": "label numerator denominator prior",
    "The likelihood of each category in each class": "attribute category label numerator denominator likelihood",
    "Measure how far each categorical column separates the classes": "attribute separation",
    "Try each k on a sample of the rows": "k brier_score",
    # Vector methods
    "The loss and its gradient at the present weights": "weight?of slope_*",
    "Sum the loss and its derivatives over the rows' likeness to each landmark": "rows_read last_row",
    "One epoch: backpropagate each batch of rows, and update the weights": "rows_read last_row",
    # Rules
    "Score a whole generation": "individual place n_*",
    "Count the classes that each rule of the fittest list decides": "node n_*",
    "sum each class's membership of each term, within each rule": "within term n_*",
    "Weigh each rule by all the rows": "label rule_number n",
}
_COPYING = "Read the source once"


def _deciding_columns(title: str, columns: Iterable[str], own: Sequence[str] = ()) -> list[str]:
    """Those of a step's result that may be stored."""
    patterns = own or _DECIDING.get(re.sub(r"^\w+ \d+: ", "", title), "").split()
    return [column for column in columns if any(fnmatchcase(column, pattern) for pattern in patterns)]


def lists_rows(source: object) -> bool:
    """Whether the source is a query with rows written into it, so that its text is training data."""
    return isinstance(source, str) and bool(re.search(r"\bVALUES(\s*\(|\s+[-\d'])", source, re.IGNORECASE))


def _without_listed_rows(title: str, sql: str) -> str:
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
            step = replace(step, sql=_without_listed_rows(step.title, step.sql))
        result = step.result
        if result is None or "attribute" not in result.column_names:
            return step
        if step.is_check and _deciding_columns(step.title, result.column_names, step.deciding) == result.column_names:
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
        columns = _deciding_columns(step.title, step.result.column_names, step.deciding)
        return replace(step, result=step.result.select(columns) if columns else None)

    return list(map(reduced, steps))


def redacted(steps: list[dict[str, Any]], definition: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The steps and the definition of a model of format 1, without what should not have been stored.

    Its notes and notices need no change: they quote only the classes, and the features' cuts and categories.
    """
    listed = lists_rows(definition.get("source"))

    def reduced(step: dict[str, Any]) -> dict[str, Any]:
        title, result = step["title"], step["result"] or {}
        return step | {
            "sql": _without_listed_rows(title, step["sql"]) if listed else step["sql"],
            "result": {column: result[column] for column in _deciding_columns(title, result)} or None,
        }

    return list(map(reduced, steps)), definition | ({"source": None} if listed else {})
