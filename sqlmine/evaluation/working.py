"""What a report keeps for its lesson, so that it needs no database. No feature's value is among it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from sqlmine.evaluation.splits import Splitting
from sqlmine.features.folds import Fold


@dataclass
class Split:
    """The split that ran."""

    splitting: Splitting
    rows: int
    unlabelled: int  # the source's other rows
    has_copies: bool
    folds: Sequence[Fold]
    parts: Mapping[int, Mapping[str, int]]  # each part's rows of each class
    sql: str
    fold_sql: str = ""
    placed: pa.Table | None = None  # of a small table, the result of rows_of_parts.sql
    resubstitution: float | None = None  # for the .632 estimate


@dataclass
class Working:
    labels: Mapping[str, str]  # from a class in SQL to its name on a page
    cells: pa.Table  # the confusion matrix, with each cell's losses and cost
    threshold: float | None
    repeats: float
    weighted: bool
    sql: Mapping[str, str]  # by the step's title
    split: Split | None = None
