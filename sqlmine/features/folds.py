"""The training set of each fold. One pass counts every part of the table, and each fold adds up its parts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlmine.features.kinds.numbers import range_summary
from sqlmine.features.moments import Moments, fetch_moments, pooled
from sqlmine.features.rare_categories import with_pooling
from sqlmine.features.resolution import coarse_features
from sqlmine.features.schema import Feature, Schema
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.limits import MAX_MAGNITUDE
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select
from sqlmine.query.workspace import Record

PART = q.internal("part")


@dataclass(frozen=True)
class Fold:
    """Learns from the parts `first` to `last`, except the one that it is `tested` on."""

    number: int
    first: int
    last: int
    tested: int
    repeat: int = 1

    def learns_from(self, part: int) -> bool:
        return self.first <= part <= self.last and part != self.tested

    @property
    def training(self) -> Expr:
        inside = (q.ge(PART, q.integer(self.first)), q.le(PART, q.integer(self.last)))
        return q.all_of(*inside, q.ne(PART, q.integer(self.tested)))

    @property
    def testing(self) -> Expr:
        return q.eq(PART, q.integer(self.tested))


class Folds:
    """`data.rows` has `part` and the `tags`. Folds that would have no row to learn from or to test are left out."""

    def __init__(self, data: TrainingSet, folds: Sequence[Fold], tags: Sequence[Expr] = ()) -> None:
        self.data, self.tags = data, tags
        query = bind("evaluation/parts", rows=data.rows, size=data.size)
        self._classes = data.work.fetch("Count the classes in each part", query)
        self.class_rows: dict[int, dict[str, int]] = {}  # by part
        for row in self._classes:
            self.class_rows.setdefault(row["part"], {})[row["label"]] = row["row_count"]
        self._sizes = {part: sum(rows.values()) for part, rows in self.class_rows.items()}
        self._category_counts = data.count_categories(
            "part_counts", "Count each category in each part and class", [PART, LABEL]
        )
        self.folds = [fold for fold in folds if self.test_rows(fold) and self.training_rows(fold)]

    @cached_property
    def pooled(self) -> Folds:
        """The same folds with rare categories pooled."""
        data = with_pooling(self.data, [PART, *self.tags])
        return self if data is self.data else Folds(data, self.folds, self.tags)

    def test_rows(self, fold: Fold) -> int:
        return self._sizes.get(fold.tested, 0)

    def training_rows(self, fold: Fold) -> int:
        return sum(size for part, size in self._sizes.items() if fold.learns_from(part))

    def class_weights(self, fold: Fold) -> list[float]:
        """For each class of the whole table."""
        weights = dict.fromkeys(self.data.schema.classes, 0.0)
        for row in self._classes:
            weights[row["label"]] += row["n"] * fold.learns_from(row["part"])
        return list(weights.values())

    def rows_by_fold(self, folds: Sequence[Fold]) -> Fragment:
        """A copy of each row for each of these folds that learns from it, with its place among them as `node`."""
        types = dict.fromkeys(["node", "first_part", "last_part", "tested_part"], "INTEGER")
        given = q.rows(types, [(at, fold.first, fold.last, fold.tested) for at, fold in enumerate(folds, 1)])
        return bind("evaluation/rows_by_fold", folds=given, columns=self.data.columns, rows=self.data.rows)

    def features(self, fold: Fold) -> tuple[Feature, ...]:
        """With the categories and ranges that this fold sees."""
        rows = self.training_rows(fold)

        def seen(feature: Feature) -> Feature:
            if feature.numeric:
                parts = [row for row in self._ranges[feature.name] if row["known"] and fold.learns_from(row["part"])]
                low, high = min((p["low"] for p in parts), default=0.0), max((p["high"] for p in parts), default=0.0)
                return replace(feature, low=low, high=high).known_in(sum(p["known"] for p in parts), rows)
            counts = self._levels[feature.name]
            found = {level: sum(n for part, n in counts[level] if fold.learns_from(part)) for level in feature.levels}
            levels = tuple(filter(found.__getitem__, feature.levels))
            return replace(feature, levels=levels).known_in(sum(found.values()), rows)

        return tuple(map(seen, self.data.features))

    def training_set(self, fold: Fold, *, with_moments: bool) -> TrainingSet:
        data, work = self.data, self.data.work
        weights = {label: n for label, n in zip(data.schema.classes, self.class_weights(fold), strict=True) if n}
        target = replace(data.schema.target, levels=tuple(weights))
        schema = Schema(self.features(fold), target, data.schema.label_type, composites=data.schema.composites)
        rows = work.view(
            "fold_rows", f"Fold {fold.number}: its training rows", select(data.columns, data.rows, fold.training)
        )
        counts = None
        if self._category_counts is not None:
            query = bind("evaluation/fold_counts", counts=self._category_counts, training=fold.training)
            counts = work.view("fold_counts", f"Fold {fold.number}: add up the counts of its parts", query)
        found = replace(
            data,
            rows=rows,
            schema=schema,
            count=self.training_rows(fold),
            class_weights=list(weights.values()),
            notices=[],
            pooled_features=None,
            coarse=coarse_features(data) if with_moments else None,
        )
        found.category_counts, found.fold_of = counts, (data, fold.training)
        if with_moments and max((max(-f.low, f.high) for f in data.numeric), default=0) <= MAX_MAGNITUDE:
            found.moments = {
                feature.name: [
                    pooled([moments for part, moments in self._moments[feature.name, label] if fold.learns_from(part)])
                    for label in weights
                ]
                for feature in data.numeric
            }
        return found

    @cached_property
    def _levels(self) -> dict[str, dict[str | None, list[tuple[int, int]]]]:
        """For each attribute and category, the parts that have it, each with its number of rows."""
        levels: dict[str, dict[str | None, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
        if self._category_counts is not None:
            rows = q.internal("row_count" if self.data.weighted else "n")
            query = bind("evaluation/part_levels", counts=self._category_counts, rows=rows)
            for row in self.data.work.fetch("List the categories of each part", query):
                levels[row["attribute"]][row["category"]].append((row["part"], row["n"]))
        return levels

    @cached_property
    def _ranges(self) -> dict[str, list[Record]]:
        query = bind("evaluation/by_part", summary=q.stack(**range_summary(self.data.numeric)), rows=self.data.rows)
        ranges = defaultdict(list)
        for row in self.data.work.fetch("Find the range of each numeric column in each part", query):
            ranges[row["attribute"]].append(row)
        return ranges

    @cached_property
    def _moments(self) -> dict[tuple[str, str], list[tuple[int, Moments]]]:
        moments = defaultdict(list)
        title = "The mean and variance of each numeric column in each part and class"
        for row in fetch_moments(self.data, title, [PART, LABEL]):
            if row["n"]:
                moments[row["attribute"], row["label"]].append(
                    (row["part"], Moments(row["n"], row["mean"], row["variance"]))
                )
        return moments
