"""Cuts numeric columns into about equally filled bins."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from sqlmine.features.counting import attributes_of, value_counts
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind

# A bin's number fits one byte.
_MOST_EDGES = 254
_FEW_EDGES = 124
_BODY = 48
# Rare classes often sit in a tail, so the tails get thinner bins.
_TAILS = (1 / 1024, 1 / 512, 1 / 256, 1 / 128)


@dataclass(frozen=True)
class Bins:
    """Bin i holds the values above `edges[i - 1]` and up to `edges[i]`; the last has no upper edge."""

    edges: tuple[float, ...]
    largest: float
    # Set where the edges are consecutive multiples of this power of two, so that arithmetic finds the bin.
    width: float | None = None

    def code(self, value: Expr) -> Expr:
        """A value's bin; NULL stays NULL."""
        if not self.edges:
            return q.when(q.not_null(value), q.integer(0))
        if self.width is None:
            return self._search(value, 0, len(self.edges))
        first = round(self.edges[0] / self.width)
        steps = q.call("CEIL", q.mul(value, q.double(1 / self.width)))
        arms = [
            (q.le(value, q.number(self.edges[0])), q.integer(0)),
            (q.gt(value, q.number(self.edges[-1])), q.integer(len(self.edges))),
        ]
        return q.case(arms, q.sub(steps, q.integer(first)) if first > 0 else q.add(steps, q.integer(-first)))

    def _search(self, value: Expr, first: int, last: int) -> Expr:
        if last - first < 4:
            arms = [(q.le(value, q.number(self.edges[at])), q.integer(at)) for at in range(first, last)]
            if last < len(self.edges):
                return q.case(arms, q.integer(last))
            return q.case([*arms, (q.not_null(value), q.integer(last))])
        middle = (first + last) // 2
        low = q.le(value, q.number(self.edges[middle]))
        return q.when(low, self._search(value, first, middle), self._search(value, middle + 1, last))

    @property
    def upper_edges(self) -> list[float]:
        top = self.largest
        if len(self.edges) > 1:  # an outlier must not stand for the whole last bin
            top = min(top, 2 * self.edges[-1] - self.edges[-2])
        if self.edges:
            top = max(top, math.nextafter(self.edges[-1], math.inf))
        return [*self.edges, top]

    def code_of(self, value: float) -> int:
        return bisect_left(self.edges, value)


# Values in rising order, each with the share of the rows up to and including it.
Quantiles = list[tuple[float, float]]


def quantiles(data: TrainingSet, features: Sequence[Feature], rows: Fragment, count: int) -> dict[str, Quantiles]:
    """Up to 1,024 quantiles of each feature, by its name."""
    # DuckDB's running sums of whole numbers take twice as long.
    counts = value_counts(data.work, rows, count, attributes_of(features), [], {"n": q.cast(data.size, "DOUBLE")})
    table = data.work.fetch_table(
        "Find the quantiles of each numeric column", bind("features/quantiles", counts=counts)
    )
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for name, value, n in zip(*table.to_pydict().values(), strict=True):
        found[name].append((value, n))
    result: dict[str, Quantiles] = {feature.name: [] for feature in features}
    for name, slices in found.items():
        values, sizes = zip(*slices, strict=True)
        whole = sum(sizes)
        result[name] = [(value, below / whole) for value, below in zip(values, accumulate(sizes), strict=True)]
    return result


def edges_at(found: Quantiles, shares: Sequence[float]) -> list[float]:
    reached = [share for _, share in found]
    return sorted({found[min(bisect_left(reached, share - 1e-12), len(found) - 1)][0] for share in shares if found})


def even_bins(feature: Feature, found: Quantiles, count: int) -> Bins:
    """At most `count` bins."""
    edges = [value for value, _ in found]
    if len(edges) > count:
        edges = edges_at(found, [step / count for step in range(1, count)])
    return Bins(tuple(edge for edge in edges if edge < feature.high), feature.high)


def fine_bins(feature: Feature, found: Quantiles) -> Bins:
    """Bins narrow enough that a tree loses next to nothing by cutting only between them."""
    if few_values := len(found) <= _BODY + 2 * len(_TAILS):
        body = edges = sorted({feature.low, *(value for value, _ in found)})
    else:
        body = edges_at(found, [step / _BODY for step in range(1, _BODY)])
        edges = sorted({*body, *edges_at(found, [*_TAILS, *(1 - tail for tail in _TAILS)])})
    edges = [edge for edge in edges if edge < feature.high]
    narrowest = min((upper - lower for lower, upper in pairwise(body)), default=0.0)
    if len(edges) > 4 and 1e-30 < narrowest < 1e30:
        width = 2.0 ** math.floor(math.log2(narrowest))
        if (
            not few_values and (edges[-1] - edges[0]) / width > _FEW_EDGES
        ):  # the counts grow with the bins, and little is lost
            width *= 2
        first, last = edges[0] / width, edges[-1] / width
        if last - first < _MOST_EDGES - 2 and abs(first) < 2**40:
            steps = range(math.ceil(first), math.ceil(last) + 1)
            return Bins(tuple(step * width for step in steps), feature.high, width)
    return Bins(tuple(edges), feature.high)
