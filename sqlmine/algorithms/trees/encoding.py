"""The rows as the grower holds them: as they are on a small table, in bins on a large one."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

from sqlmine.algorithms.trees.sql import ATTRIBUTE, alias
from sqlmine.algorithms.trees.tree import midpoint
from sqlmine.features.bins import Bins, Quantiles, even_bins, fine_bins, quantiles
from sqlmine.features.random_keys import sample
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.workspace import Record

EXACT_ROWS = 50_000
_CODED_ROWS = 8_000
_TEXTBOOK_COLUMNS = 12


@dataclass(frozen=True)
class Encoding:
    data: TrainingSet
    bins: Mapping[str, Bins]  # by feature name
    coded: bool = False  # categories and labels are held as codes, from 0, as the bins are
    # The table is small enough to follow by hand, so attributes and classes go by their names.
    # Otherwise the counts hold their numbers, which are quicker to sort and join.
    by_name: bool = False
    typical: TrainingSet | None = None  # one of several tables that `data` stands for, with its own categories

    @classmethod
    def of(cls, data: TrainingSet) -> Encoding:
        return cls(data, {}, by_name=_is_textbook(data)) if data.count <= EXACT_ROWS else cls._binned(data, fine_bins)

    @classmethod
    def in_intervals(cls, data: TrainingSet, intervals: int) -> Encoding:
        """With each number in about equally filled intervals, on a table of any size."""
        return cls._binned(data, partial(even_bins, count=intervals))

    @classmethod
    def _binned(cls, data: TrainingSet, binning: Callable[[Feature, Quantiles], Bins]) -> Encoding:
        bins = {}
        if data.numeric:
            found = quantiles(data, data.numeric, sample(data), data.count)
            data.work.stop_if_changed("the bins", "quantiles")
            bins = {feature.name: binning(feature, found[feature.name]) for feature in data.numeric}
        return cls(data, bins, data.count > _CODED_ROWS, _is_textbook(data))

    @property
    def most_categories(self) -> int:
        return max(len(feature.levels) for feature in (self.typical or self.data).features)

    def columns(self) -> list[Expr]:
        """The select list that encodes the training rows."""
        columns = [q.named(self._encoded(feature), feature.alias) for feature in self.data.features]
        label = _code(self.data.schema.classes, LABEL) if self.coded else LABEL
        return [*columns, q.named(label, LABEL), *([WEIGHT] if self.data.weighted else [])]

    def _encoded(self, feature: Feature) -> Expr:
        if feature.name in self.bins:
            return q.idiom("small", self.bins[feature.name].code(feature.stored))
        return _code(feature.levels, feature.stored) if self.coded else feature.stored

    def codes(self, feature: Feature) -> int:
        """How many a known value can have."""
        return len(self.bins[feature.name].edges) + 1 if feature.numeric else len(feature.levels)

    def value(self, feature: Feature) -> Expr:
        return _decoded(feature.levels, feature.stored) if self.coded and not feature.numeric else feature.stored

    def category(self, column_number: Expr, code: Expr) -> Expr:
        """The category that a code stands for, in any attribute."""
        features = self.data.features
        first = q.lookup([0, *accumulate(len(feature.levels) for feature in features[:-1])], column_number)
        return _decoded([level for feature in features for level in feature.levels], q.add(first, code))

    @property
    def label_text(self) -> Expr:
        """A row's class, by its name."""
        return _decoded(self.data.schema.classes, LABEL) if self.coded else LABEL

    def key(self, at: int) -> str | int:
        """The `attribute` of the feature at this position."""
        return self.data.features[at].name if self.by_name else at + 1

    def attribute(self, at: int) -> Expr:
        key = self.key(at)
        return q.text(key) if isinstance(key, str) else q.integer(key)

    @property
    def column_number(self) -> Expr:
        return q.position([feature.name for feature in self.data.features], ATTRIBUTE) if self.by_name else ATTRIBUTE

    @property
    def label(self) -> Expr:
        """A row's class, as the counts hold it."""
        if self.coded:
            return q.add(LABEL, q.integer(1))
        return LABEL if self.by_name else q.position(self.data.schema.classes, LABEL)

    @property
    def shown_label(self) -> Expr:
        return LABEL if self.by_name else alias(q.lookup(self.data.schema.classes, LABEL), "label")

    @property
    def first_class(self) -> Expr:
        return q.text(self.data.schema.classes[0]) if self.by_name else q.integer(1)

    def shown(self, attribute: Expr) -> list[Expr]:
        """The columns by which a result names an attribute."""
        if self.by_name:
            return [attribute]
        name = q.lookup([feature.name for feature in self.data.features], attribute)
        return [alias(attribute, "column_number"), alias(name, "attribute")]

    def position(self, row: Record) -> int:
        """Of the feature that such a result's row is about."""
        if self.by_name:
            return [feature.name for feature in self.data.features].index(row["attribute"])
        return int(row["column_number"]) - 1

    def with_names(self, row: Record) -> Record:
        """A row of the counts, with its attribute and its class by name."""
        names = {"attribute": [feature.name for feature in self.data.features], "label": self.data.schema.classes}
        return row if self.by_name else row | {key: own[row[key] - 1] for key, own in names.items() if key in row}

    def threshold(self, feature: Feature, row: Record, *, exact: bool = False) -> float:
        """The number between a row's `cut` and its `next_place`."""
        if feature.name in self.bins:
            return self.bins[feature.name].edges[int(row["cut"])]
        return midpoint(row["cut"], row["next_place"], exact=exact)

    def stored_cut(self, feature: Feature, cut: float) -> float:
        return self.bins[feature.name].code_of(cut) if feature.name in self.bins else cut

    def stored_category(self, feature: Feature, level: str) -> str | int:
        return self._codes[feature.name][level] if self.coded else level

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {f.name: {level: code for code, level in enumerate(f.levels)} for f in self.data.categorical}


def _code(levels: Sequence[str], value: Expr) -> Expr:
    code = q.sub(q.position(levels, value), q.integer(1))
    return q.idiom("small", code) if len(levels) < 256 else code


def _decoded(levels: Sequence[str], code: Expr) -> Expr:
    return q.idiom("bytewise", q.lookup(levels or [""], q.add(code, q.integer(1))))


def _is_textbook(data: TrainingSet) -> bool:
    """Its names must differ under any collation, none may hide a column of the long table, and its classes
    must sort as text."""
    names = {"".join(filter(str.isalnum, unicodedata.normalize("NFKD", f.name.casefold()))) for f in data.features}
    distinct = len(names - {"attribute", "value"}) == len(data.features)
    in_order = list(data.schema.classes) == sorted(data.schema.classes)
    return distinct and in_order and not data.can_tune and len(names) <= _TEXTBOOK_COLUMNS
