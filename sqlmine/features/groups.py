"""The training set of each group, as if its rows were the whole table. All the groups are profiled together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from sqlmine.errors import SqlmineError, UnsuitedError
from sqlmine.features.candidates import Request, names
from sqlmine.features.date_parts import kept_parts
from sqlmine.features.folds import PART
from sqlmine.features.kinds.numbers import range_summary
from sqlmine.features.labels import Labels, class_factors
from sqlmine.features.rare_categories import may_be_pooled, pooled_features
from sqlmine.features.resolution import measure
from sqlmine.features.schema import Schema, label_value
from sqlmine.features.training_set import FEWEST_TO_TUNE, LABEL, WEIGHT, TrainingSet
from sqlmine.limits import MAX_GROUPS
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import bind, select
from sqlmine.query.workspace import Record

FEWEST_ROWS = 30
# More groups read their rows from a copy that is sorted by group.
_FEW_GROUPS = 8


@dataclass(frozen=True)
class Grouping:
    """What it takes to treat a group as the whole table was treated."""

    column: str
    request: Request
    asked: Collection[str]  # the columns to use even if they would be left out
    labels: Labels


@dataclass(frozen=True, eq=False)
class Group:
    number: int  # its `part`
    value: str
    class_rows: dict[str, int]
    class_weights: list[float]
    weight: Expr | None  # of one of its rows

    @property
    def count(self) -> int:
        return sum(self.class_rows.values())

    @property
    def can_tune(self) -> bool:
        return self.count >= FEWEST_TO_TUNE


def with_group_column(source: Source, request: Request, set_aside: Sequence[Column]) -> Request:
    """The request that also reads the column `by`, as a category."""
    if request.by is None:
        return request
    if not isinstance(request.by, str):
        raise SqlmineError(f"by takes the name of one column, not {request.by!r}. Join several into one in a SELECT.")
    column = source.column(request.by)
    if not column.kind.is_scalar:
        raise SqlmineError(f'by names "{column.name}", which is {column.type}. A group is a text, a number or a date.')
    if column in set_aside or column in map(source.find, names(request.text, "text")):
        raise SqlmineError(f'by names "{column.name}", which is already the target, the weight, the split or a text.')
    return replace(
        request,
        exclude=[name for name in names(request.exclude, "exclude") if source.find(name) != column],
        include=[*names(request.include, "include"), column.name],
        categorical=[*names(request.categorical, "categorical"), column.name],
    )


class Groups:
    """Those with `FEWEST_ROWS` rows and two classes. `data.rows` has their rows, each with its group's `part`."""

    def __init__(self, given: TrainingSet, carried: Sequence[Expr]) -> None:
        assert given.grouping is not None
        self._grouping, self._given, self._carried = given.grouping, given, carried
        self.by = by = next(feature for feature in given.features if feature.column == self._grouping.column)
        self._schema = replace(given.schema, features=tuple(f for f in given.features if f is not by))
        if not self._schema.inputs:
            raise SqlmineError(f'No column is left to learn from besides "{by.column}", which tells the groups apart.')
        query = bind("groups/sizes", by=by.stored, size=given.size, rows=given.rows, fewest=q.integer(FEWEST_ROWS))
        sizes: dict[str, dict[str, Record]] = defaultdict(dict)
        for row in given.work.fetch("Count the classes in each group", query):
            sizes[row["part"]][row["label"]] = row
        given.work.note("The model of all rows comes first. Steps that only repeat for further groups are not listed.")
        values = sorted((v for v in sizes if len(sizes[v]) > 1), key=lambda v: label_value(v, by.kind))
        if len(values) > MAX_GROUPS:
            raise UnsuitedError(f'"{by.column}" has {len(values):,} groups, above the limit of {MAX_GROUPS:,}.')
        self.groups = [self._group(number, value, sizes[value]) for number, value in enumerate(values, 1)]

    def _group(self, number: int, value: str, sizes: dict[str, Record]) -> Group:
        """Weights are scaled and balanced within the group."""
        request, labels = self._grouping.request, self._grouping.labels
        rows = {label: sizes[label]["row_count"] for label in self._schema.classes if label in sizes}
        whole = dict(zip(labels.target.levels, labels.factors, strict=True))
        before = [labels.scale * whole[label] for label in rows]
        totals = [float(n) for n in rows.values()]
        if request.sample_weight:
            totals = [sizes[label]["n"] / factor for label, factor in zip(rows, before, strict=True)]
        factors = [whole[label] for label in rows]
        if request.class_weight == "balanced":
            factors = class_factors(labels.target, totals, "balanced")
        factors = [max(1.0, sum(rows.values()) / sum(totals)) * factor for factor in factors]
        weight: Expr | None = WEIGHT if self._given.weighted else None
        if factors != before:
            own = [new / old for new, old in zip(factors, before, strict=True)] if request.sample_weight else factors
            weight = q.case(zip(map(q.text, rows), map(q.double, own), strict=True), on=LABEL)
            weight = q.mul(WEIGHT, weight) if request.sample_weight and self._given.weighted else weight
        if not request.sample_weight and set(factors) == {1.0}:
            weight = None
        return Group(number, value, rows, [n * factor for n, factor in zip(totals, factors, strict=True)], weight)

    def all_rows(self) -> TrainingSet:
        """The whole table, without the column of the groups."""
        given = self._given
        data = replace(given, schema=self._schema, grouping=None, most_copies=None, coarse=None, moments=None)
        query = select([*data.columns, *self._carried], given.rows)
        data.rows = given.work.view("all_rows", "All the rows, whatever their group", query)
        if data.categorical and (counts := vars(given).get("category_counts")) is not None:
            query = select([q.STAR], counts, q.ne(q.internal("attribute"), q.text(self.by.name)))
            data.category_counts = given.work.view("category_counts", "Their counts", query)
        return self._with_pooling(data)

    @cached_property
    def data(self) -> TrainingSet:
        data, values = replace(self._given, schema=self._schema, grouping=None), [group.value for group in self.groups]
        count = sum(group.count for group in self.groups)
        columns = [q.named(q.position(values, self.by.stored), PART), *data.columns, *self._carried]
        query = select(columns, data.rows, None if count == data.count else q.among(self.by.stored, values))
        return replace(data, rows=data.work.view("grouped", "Number the groups", query), count=count)

    @cached_property
    def category_counts(self) -> exp.Table | None:
        counts = self.data.count_categories("group_counts", "Count each category in each group", [PART, LABEL])
        self.data.work.keep(counts)
        return counts

    def profile(self) -> None:
        """Finds every group's categories and ranges."""
        data = self.data
        self._levels: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
        self._ranges: dict[tuple[int, str], Record] = {}
        if self.category_counts is not None:
            rows = q.internal("row_count" if data.weighted else "n")
            query = bind("evaluation/part_levels", counts=self.category_counts, rows=rows)
            for row in data.work.fetch("List the categories of each group", query):
                if row["category"] is not None:
                    self._levels[row["part"], row["attribute"]][row["category"]] = row["n"]
        if data.numeric:
            query = bind("evaluation/by_part", summary=q.stack(**range_summary(data.numeric)), rows=data.rows)
            found = data.work.fetch("Find the range of each numeric column in each group", query)
            self._ranges = {(row["part"], row["attribute"]): row for row in found}

    def schema(self, group: Group) -> Schema:
        """With the group's own classes, categories and ranges, and without the columns that say nothing in it."""
        features = []
        for feature in self._schema.features:
            if feature.numeric:
                found = self._ranges[group.number, feature.name]
                known, constant, identifies = found["known"], found["low"] == found["high"], False
                feature = replace(feature, low=found["low"] or 0.0, high=found["high"] or 0.0)
            else:
                levels = self._levels[group.number, feature.name]
                known, constant = sum(levels.values()), len(levels) == 1
                identifies = feature.kind == Kind.TEXT and len(levels) == known and 2 * known > group.count
                feature = replace(feature, levels=tuple(sorted(levels)))
            useless = not known or (constant and known == group.count) or identifies
            if not useless or feature.column in self._grouping.asked:
                features.append(feature.known_in(known, group.count))
        return self._schema.with_classes(list(group.class_rows), features)

    def plain_schemas(self) -> dict[Group, Schema]:
        """Of the groups that can learn from `data.rows` as they are: with no weights, pooling or dates of their own."""
        found, weight = {}, WEIGHT if self.data.weighted else None
        for group in [] if self._schema.composites or any(f.part for f in self._schema.features) else self.groups:
            schema = self.schema(group)
            pooled = may_be_pooled([f for f in schema.features if not f.numeric], self._grouping.request.min_frequency)
            if schema.features and group.weight is weight and not pooled:
                found[group] = schema
        return found

    @cached_property
    def _sorted(self) -> exp.Table:
        query = bind("query/in_order", columns=q.STAR, source=self.data.rows, order=PART)
        return self.data.work.table("by_group", "Store each group's rows together", query, lasting=True)

    def training_set(self, group: Group, wanted: int) -> TrainingSet:
        """`wanted` is the number of groups that will be asked for."""
        work, schema = self.data.work, self.schema(group)
        data = TrainingSet(
            work,
            self.data.rows,
            schema,
            group.count,
            group.class_weights,
            weighted=group.weight is not None,
            seed=self.data.seed,
            class_rows=group.class_rows,
            quiet=True,
        )
        columns = [q.named(group.weight, WEIGHT) if c is WEIGHT and group.weight else c for c in data.columns]
        query = select([*columns, *self._carried], self._given.rows, q.eq(self.by.stored, q.text(group.value)))
        if wanted > _FEW_GROUPS:
            query = select([*columns, *self._carried], self._sorted, q.eq(PART, q.integer(group.number)))
        data.rows = work.table("group_rows", f"Group {group.number}: its rows", query)
        if parts := [feature for feature in schema.features if feature.part]:
            features = kept_parts(schema.features, measure(data, parts), self._grouping.asked)
            data.schema = replace(schema, features=tuple(features))
        return self._with_pooling(data)

    def _with_pooling(self, data: TrainingSet) -> TrainingSet:
        with data.work.checking():
            data.pooled_features = pooled_features(data, self._grouping.request)
        return data
