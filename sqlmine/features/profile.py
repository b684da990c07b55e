"""The share of each category among the training rows."""

from __future__ import annotations

from sqlmine.features.training_set import TrainingSet
from sqlmine.query.templates import bind


def category_shares(data: TrainingSet) -> dict[tuple[str, str | None], float]:
    if data.category_counts is None:
        return {}
    found = data.work.fetch("The share of each category", bind("features/category_shares", counts=data.category_counts))
    return {(row["attribute"], row["category"]): row["share"] for row in found}
