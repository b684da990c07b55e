"""The rows as the grower holds them: as they are on a small table, in bins on a large one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sqlmine.algorithms.trees.descent import Descent
from sqlmine.algorithms.trees.tree import Missing, midpoint
from sqlmine.features.bins import Bins, Quantiles, even_bins, fine_bins, quantiles, value_bins
from sqlmine.features.counting import Attribute, value_counts
from sqlmine.features.draws import sample
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind

EXACT_ROWS = 50_000
_COMPACT_ROWS = 2_000


@dataclass(frozen=True)
class Encoding:
    data: TrainingSet
    bins: Mapping[str, Bins]  # by feature name
    edges: Expr | None = None  # a table of (column_number, attribute, bin, up_to)
    compact: bool = False  # categories and labels are held in the engine's smallest form
    residuals: tuple[Expr, ...] = ()  # in boosting, the columns that are summed in place of the label

    @classmethod
    def of(cls, data: TrainingSet) -> Encoding:
        if data.count <= EXACT_ROWS:
            return cls(data, {})
        return cls._binned(data, fine_bins)

    @classmethod
    def in_intervals(cls, data: TrainingSet, intervals: int) -> Encoding:
        """With each number in about equally filled intervals, on a table of any size."""
        return cls._binned(data, partial(even_bins, count=intervals))

    @classmethod
    def for_ensembles(cls, data: TrainingSet) -> Encoding:
        return cls._binned(data, fine_bins if data.count > EXACT_ROWS else value_bins)

    @classmethod
    def _binned(cls, data: TrainingSet, binning: Callable[[Feature, Quantiles], Bins]) -> Encoding:
        found = quantiles(data, data.numeric, sample(data), data.count) if data.numeric else {}
        bins = {feature.name: binning(feature, found[feature.name]) for feature in data.numeric}
        edges = _stored_edges(data, bins) if bins else None
        return cls(data, bins, edges, data.count > _COMPACT_ROWS and data.work.engine.has_compact_text())

    def columns(self) -> list[Expr]:
        """The select list that encodes the training rows."""
        columns = [q.named(self._encoded(feature), feature.alias) for feature in self.data.features]
        label = q.compact(LABEL, self.data.schema.classes) if self.compact else LABEL
        return [*columns, q.named(label, LABEL), *([WEIGHT] if self.data.weighted else [])]

    def _encoded(self, feature: Feature) -> Expr:
        if feature.name in self.bins:
            return q.idiom("small", self.bins[feature.name].code(feature.stored))
        return q.compact(feature.stored, feature.levels) if self.compact and feature.levels else feature.stored

    def text(self, stored: Expr) -> Expr:
        return q.idiom("text", stored) if self.compact else stored

    def attributes(self) -> list[Attribute]:
        return [
            Attribute(at, feature, feature.stored if feature.numeric else self.text(feature.stored))
            for at, feature in enumerate(self.data.features, 1)
        ]

    def value_counts(
        self,
        rows: Fragment,
        row_count: float,
        attributes: Sequence[Attribute],
        keys: Sequence[Expr],
        measures: Mapping[str, Expr],
    ) -> Fragment:
        """`counting.value_counts` over encoded rows, with a bin's upper edge as its number."""
        counts = value_counts(self.data.work, rows, row_count, attributes, keys, measures)
        if self.edges is None:
            return counts
        return bind("trees/bin_edges", counts=counts, bins=self.edges, results=[*keys, *map(q.internal, measures)])

    def threshold(self, feature: Feature, last_low: float, first_high: float, *, exact: bool = False) -> float:
        """The cut between two neighbouring numbers in the counts."""
        return last_low if feature.name in self.bins else midpoint(last_low, first_high, exact=exact)

    def stored_cut(self, feature: Feature, cut: float) -> float:
        return self.bins[feature.name].code_of(cut) if feature.name in self.bins else cut

    def descent(self, policy: Missing | None = None) -> Descent:
        return Descent(self.data.features, policy, lambda feature: feature.stored, self.stored_cut)


def _stored_edges(data: TrainingSet, bins: Mapping[str, Bins]) -> Expr:
    records = [
        (at, feature.name, code, edge)
        for at, feature in enumerate(data.features, 1)
        if feature.numeric
        for code, edge in enumerate(bins[feature.name].upper_edges)
    ]
    edges = q.rows({"column_number": "INTEGER", "attribute": "VARCHAR", "bin": "INTEGER", "up_to": "DOUBLE"}, records)
    return data.work.table("bins", "List the bins", bind("trees/bins", edges=edges), shown_by="column_number, bin")
