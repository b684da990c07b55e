"""Counts the classes for each value of each attribute, in the open nodes of one depth."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.routing import NODE, Frontier
from sqlmine.algorithms.trees.tree import Node
from sqlmine.features.counting import MANY_COLUMNS, Attribute
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import LABEL, WEIGHT
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select, subquery

# For each node, by id, the positions of the features that it may split on.
Drawn = Mapping[int, Collection[int]]

# Below this many rows, a second pass over the counts costs more than counting fewer rows saves.
_WORTH_SUBTRACTING = 100_000
_BITS = 60


def class_sums(schema: Schema) -> list[Expr]:
    """Turns rows of (label, n) into a column per class."""
    return [
        q.named(q.cast(q.sum(q.when(q.eq(LABEL, q.text(label)), q.internal("n"), q.integer(0))), "DOUBLE"), name)
        for label, name in zip(schema.classes, schema.per_class("n"), strict=True)
    ]


def node_counts(encoding: Encoding, title: str, placed: Fragment) -> dict[int, list[float]]:
    """The weight of each class in each node."""
    data = encoding.data
    query = bind("trees/node_counts", placed=placed, size=data.size, class_counts=class_sums(data.schema))
    return {row["node"]: [row[name] for name in data.schema.per_class("n")] for row in data.work.fetch(title, query)}


class Counter:
    """On a large table, the heaviest child is not counted: it is its parent less its siblings."""

    def __init__(self, encoding: Encoding, frontier: Frontier) -> None:
        self._encoding, self._frontier = encoding, frontier
        self._above: exp.Table | None = None

    def count(self, nodes: Sequence[Node], parents: Sequence[Node], drawn: Drawn | None) -> exp.Table:
        """The table lasts until the next is counted, or until `close`."""
        data, frontier, depth = self._encoding.data, self._frontier, nodes[0].depth
        rows = data.count * sum(node.weight for node in nodes) / data.total_weight
        # Whole rows only: a difference of fractions would leave traces of rounding.
        if (
            self._above is None
            or drawn is not None
            or frontier.weighted
            or not frontier.by_case
            or rows < _WORTH_SUBTRACTING
        ):
            query = self._counted(nodes, rows, drawn)
        else:
            query = self._by_subtraction(set(nodes), parents, rows)
        title = f"Depth {depth}: count the classes for each value of each attribute, in each open node"
        counts = data.work.table(
            f"counts_{depth}", title, query, shown_by="node, column_number, number, category", lasting=True
        )
        self.close()
        self._above = counts
        return counts

    def close(self) -> None:
        if self._above is not None:
            self._encoding.data.work.drop(self._above)

    def _by_subtraction(self, wanted: set[Node], parents: Sequence[Node], rows: float) -> Fragment:
        counted: list[Node] = []
        terms = []
        for parent in parents:
            heaviest = max(parent.children, key=lambda child: child.weight)
            others = [
                child for child in parent.children if child is not heaviest and (heaviest in wanted or child in wanted)
            ]
            counted += others
            terms += [(child.id, child.id, 1) for child in others if child in wanted]
            if heaviest in wanted:
                terms += [(parent.id, heaviest.id, 1), *((child.id, heaviest.id, -1) for child in others)]
        assert self._above is not None
        names = [*self._encoding.data.schema.per_class("n"), "n"]
        return bind(
            "trees/subtract",
            counted=self._counted(counted, rows, None),
            above=self._above,
            terms=q.rows(dict.fromkeys(["source", "target", "factor"], "INTEGER"), terms),
            sums=[q.named(q.sum(q.mul(q.internal("factor"), q.col(name))), name) for name in names],
        )

    def _counted(self, nodes: Sequence[Node], rows: float, drawn: Drawn | None) -> Fragment:
        data, placed = self._encoding.data, self._frontier.placed(nodes, with_others=drawn is not None)
        attributes, source = self._encoding.attributes(), q.table("placed")
        if drawn is not None:
            placed, attributes = _with_draws(placed, attributes, drawn)
        with_placed: Fragment = bind("trees/placed", placed=placed)
        if len(attributes) > MANY_COLUMNS:
            title = f"Depth {nodes[0].depth}: find each row's node"
            source, with_placed = data.work.table("placed", title, placed), q.where(None)
        size = q.sum(WEIGHT) if self._frontier.weighted else q.COUNT
        if not self._encoding.residuals:
            by_label = self._encoding.value_counts(source, rows, attributes, [NODE, LABEL], {"n": size})
            return bind(
                "trees/counts", with_placed=with_placed, by_label=by_label, class_counts=class_sums(data.schema)
            )
        sums = {f"sum_{at}": q.sum(residual) for at, residual in enumerate(self._encoding.residuals)}
        by_value = self._encoding.value_counts(source, rows, attributes, [NODE], {"n": size} | sums)
        counts = list(
            map(q.named, soft_counts(q.internal("n"), list(map(q.internal, sums))), data.schema.per_class("n"))
        )
        return bind("ensembles/boosting/counts", with_placed=with_placed, by_value=by_value, class_counts=counts)


def _with_draws(placed: Fragment, attributes: Sequence[Attribute], drawn: Drawn) -> tuple[Fragment, list[Attribute]]:
    """The rows with a bit for each attribute that their node has drawn, and the attributes that test their bits.

    The rows of other nodes have no bits.
    """
    first, words = min(drawn) - 1, [q.internal(f"drawn_{word}") for word in range((len(attributes) - 1) // _BITS + 1)]
    masks = [[0] * (max(drawn) - first + 1) for _ in words]
    for node, features in drawn.items():
        for at in features:
            masks[at // _BITS][node - first] |= 1 << at % _BITS
    columns = [
        q.named(q.lookup(mask, q.sub(NODE, q.integer(first - 1))), word)
        for mask, word in zip(masks, words, strict=True)
    ]
    wanted = {at for features in drawn.values() for at in features}
    return select([q.STAR, *columns], subquery(placed, "placed_rows")), [
        replace(
            attribute, where=q.gt(q.idiom("both_bits", words[at // _BITS], q.integer(1 << at % _BITS)), q.integer(0))
        )
        for at, attribute in enumerate(attributes)
        if at in wanted
    ]


def soft_counts(size: Expr, residuals: Sequence[Expr]) -> list[Expr]:
    """Sums of residuals as class counts, on which the Gini gain is the fall in their squared error."""
    if len(residuals) == 1:
        return [q.mul(both, q.double(0.5)) for both in (q.sub(size, residuals[0]), q.add(size, residuals[0]))]
    return [q.div(q.add(size, residual), q.double(len(residuals))) for residual in residuals]
