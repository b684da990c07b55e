"""What the summaries of words, sets and vectors have in common."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr

FOLDS = 5


class Summary(TypedDict):
    weights: list[list[float]]  # for each score, of each term or coordinate
    intercepts: NotRequired[list[float]]
    terms: NotRequired[list[str]]
    tags: NotRequired[list[str]]  # those that are features of their own


def own(name: str, composite: Feature) -> Expr:
    """A value that each composite has, such as its `fold`."""
    return q.col(f"sqlmine_{name}_{composite.alias}")


def score_names(schema: Schema, composite: Feature, name: str = "score") -> list[str]:
    """Two classes share one score, the log-odds of the second."""
    count = len(schema.classes)
    return [f"sqlmine_{name}{at}_{composite.alias}" for at in range(1, 2 if count == 2 else count + 1)]
