"""Counts the classes for each value of each attribute, in the open nodes of one depth.

The counts are the CTEs `numbers` and `categories`, each of (node, attribute, value, label, n). A table gets only
the kinds that it has, and a missing value is NULL.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from sqlglot import exp

from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.routing import Frontier, is_one_of
from sqlmine.algorithms.trees.sql import NODE, Cte, alias, cte, known, listed
from sqlmine.algorithms.trees.tree import Node
from sqlmine.features.counting import MANY_COLUMNS, Attribute, packed_counts, value_counts
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import LABEL, WEIGHT
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select, union_all
from sqlmine.query.workspace import Record

# Up to this many rows, unpivoting them is quicker than a GROUP BY per column.
_UNPIVOTED_ROWS = 8_000
# Below this many rows, a second pass over the counts costs more than counting fewer rows saves.
_WORTH_SUBTRACTING = 100_000
_ROWS_PER_GROUP = 150
# Up to keys of this many bits, DuckDB groups in an array and not in a hash table.
_MOST_BITS = 17
# The counts of this many nodes fit the processor's cache.
_FEW_NODES = 4
_PLURALS = {"number": "numbers", "category": "categories"}


def class_counts(schema: Schema, rows: Sequence[Record], key: str) -> dict[object, list[float]]:
    """For each value of the column `key`, the `n` of each `label`."""
    places = {label: at for at, label in enumerate(schema.classes)}
    counts: dict[object, list[float]] = defaultdict(lambda: [0.0] * len(places))
    for row in rows:
        counts[row[key]][places[row["label"]]] += row["n"]
    return dict(counts)


class Counter:
    def __init__(self, encoding: Encoding, frontier: Frontier) -> None:
        self._encoding, self._frontier = encoding, frontier
        self._above: exp.Table | None = None
        features = encoding.data.features
        kinds = {"number": True, "category": False}
        self._kinds = {
            kind: found
            for kind, numeric in kinds.items()
            if (found := [at for at, feature in enumerate(features) if feature.numeric == numeric])
        }
        self._cells = {
            kind: q.stack(
                attribute=list(map(encoding.attribute, found)), value=[encoding.value(features[at]) for at in found]
            )
            for kind, found in self._kinds.items()
        }
        self._long: dict[str, exp.Table] = {}

    def count(self, nodes: Sequence[Node], parents: Sequence[Node]) -> list[Cte]:
        rows = self._rows_in(nodes)
        if self._frontier.rows is self._encoding.data.rows:
            node = self._frontier.node(nodes)
            return [self._counts(kind, node, self._long_table(kind)) for kind in self._kinds]
        if rows <= _UNPIVOTED_ROWS or self._encoding.by_name:
            self.close()
            return self._unpivoted(nodes)
        counts, column_number = self._stored(nodes, parents, rows), q.internal("column_number")
        values: dict[str, Expr] = {kind: q.internal(kind) for kind in _PLURALS}
        if self._encoding.coded:
            values["category"] = self._encoding.category(column_number, values["number"])
        return [
            cte(
                _PLURALS[kind],
                "counting/stored",
                value=values[kind],
                counts=counts,
                of_this_kind=is_one_of(column_number, [at + 1 for at in found]),
            )
            for kind, found in self._kinds.items()
        ]

    def in_order(self, parents: Sequence[Node], growing: Sequence[Node]) -> list[Node]:
        """Their children, in the order to number them in. Those to be counted come last, so that `>=` finds them."""
        children, wanted = [child for parent in parents for child in parent.children], set(growing)
        if not self._subtracts(self._rows_in(growing)):
            return children
        counted = {child for parent in parents for child in _divided(parent, wanted)[1]}
        return sorted(children, key=counted.__contains__)

    def close(self) -> None:
        if self._above is not None:
            self._encoding.data.work.drop(self._above)
            self._above = None

    def _rows_in(self, nodes: Sequence[Node]) -> float:
        return self._encoding.data.count * sum(node.weight for node in nodes) / self._encoding.data.total_weight

    def _subtracts(self, rows: float) -> bool:
        """Whole rows only: a difference of fractions would leave traces of rounding."""
        return self._above is not None and not self._frontier.weighted and rows >= _WORTH_SUBTRACTING

    @property
    def _values(self) -> Expr:
        return listed("number") if self._encoding.coded else listed("category", "number")

    @property
    def _size(self) -> Expr:
        return q.sum(WEIGHT) if self._frontier.weighted else q.COUNT

    def _counts(self, kind: str, node: Expr, cells: Fragment) -> Cte:
        columns = listed(alias(node, "node"), "attribute", "value", "label", alias(q.cast(self._size, "DOUBLE"), "n"))
        return cte(_PLURALS[kind], "counting/counts", columns=columns, cells=cells)

    def _long_table(self, kind: str) -> exp.Table:
        if kind not in self._long:
            query = bind("trees/counting/cells", columns=q.STAR, cells=self._cells[kind], rows=self._frontier.rows)
            self._long[kind] = self._encoding.data.work.table(f"{kind}_cells", f"Unpivot the {_PLURALS[kind]}", query)
        return self._long[kind]

    def _unpivoted(self, nodes: Sequence[Node]) -> list[Cte]:
        steps: list[Cte] = []
        rows: Expr = self._frontier.rows
        weight = [WEIGHT] * self._frontier.weighted
        if (node := self._frontier.node(nodes)) is not NODE:
            placed = select([alias(node, "node"), *self._frontier.columns], rows)
            steps.append(("placed", "The tree so far gives each row its node.", placed))
            rows = known("placed", True, "node")
        carried = listed(NODE, alias(self._encoding.label, "label"), *weight)
        for kind, cells in self._cells.items():
            steps.append(cte(f"{kind}_cells", "counting/cells", columns=carried, cells=cells, rows=rows))
            steps.append(self._counts(kind, NODE, q.table(f"{kind}_cells")))
        return steps

    def _stored(self, nodes: Sequence[Node], parents: Sequence[Node], rows: float) -> exp.Table:
        """The table lasts until the next is counted, or until `close`."""
        depth, work = nodes[0].depth, self._encoding.data.work
        with work.scope():
            query = (
                self._by_subtraction(set(nodes), parents, rows)
                if self._subtracts(rows)
                else self._by_column(nodes, rows)
            )
            title = f"Depth {depth}: count the classes for each value of each attribute, in each open node"
            counts = work.table(f"counts_{depth}", title, query, lasting=True)
        self.close()
        self._above = counts
        return counts

    def _by_subtraction(self, wanted: set[Node], parents: Sequence[Node], rows: float) -> Fragment:
        counted: list[Node] = []
        terms = []
        for parent in parents:
            # A finished leaf can be subtracted only while its rows are there to be counted.
            heaviest, others = _divided(parent, wanted, subtracting=self._frontier.holds(parent.children))
            counted += others
            terms += [(child.id, child.id, 1) for child in others if child in wanted]
            if heaviest:
                terms += [(parent.id, heaviest.id, 1), *((child.id, heaviest.id, -1) for child in others)]
        given = q.rows(dict.fromkeys(["source", "target", "factor"], "INTEGER"), terms)
        slots = {"counted": self._by_column(counted, rows), "above": self._above, "terms": given}
        return bind("trees/counting/subtract", values=self._values, **slots)

    def _by_column(self, nodes: Sequence[Node], rows: float) -> Fragment:
        data, placed = self._encoding.data, self._frontier.placed(nodes)
        attributes = [Attribute(at, f, f.numeric or self._encoding.coded) for at, f in enumerate(data.features, 1)]
        keys: list[Expr] = [NODE, LABEL]
        node: Expr = NODE
        label = self._encoding.label
        if len(nodes) == 1:
            keys, node = [LABEL], q.integer(nodes[0].id)
        elif self._encoding.coded and not self._frontier.is_stored(nodes):
            keys, classes = [both := q.internal("cell")], q.integer(len(data.schema.classes))
            # From the number of the rows that drop out, or DuckDB would not know that the cell fits its type.
            first, last = min(one.id for one in nodes) - 1, max(one.id for one in nodes)
            cell = q.add(q.mul(q.sub(NODE, q.integer(first)), classes), LABEL)
            cell = q.idiom("small", cell) if (last - first + 1) * len(data.schema.classes) <= 256 else cell
            node = q.add(q.cast(q.call("FLOOR", q.div(both, classes)), "INTEGER"), q.integer(first))
            label = q.substitute(label, {"label": q.mod(q.cast(both, "INTEGER"), classes)})
            placed = bind("trees/counting/one_key", cell=cell, columns=self._frontier.columns[1:], rows=placed)

        def counts(source: Fragment) -> Fragment:
            packs = self._packs(attributes, nodes)
            single = [pack[0] for pack in packs if len(pack) == 1]
            parts = [value_counts(data.work, source, rows, single, keys, {"n": self._size})] if single else []
            parts += [packed_counts(data.work, source, pack, keys, self._size) for pack in packs if len(pack) > 1]
            by_column = union_all(parts)
            return bind(
                "trees/counting/by_column", node=alias(node, "node"), values=self._values, label=label, counts=by_column
            )

        if data.work.engine.prefers_single_scan and len(nodes) > 1:
            placed = bind("backends/spark/by_node", rows=placed, node=keys[0] if len(nodes) > _FEW_NODES else None)
        elif self._frontier.is_stored(nodes):
            return counts(self._frontier.rows)
        elif len(attributes) > MANY_COLUMNS:
            return counts(data.work.table("placed", f"Depth {nodes[0].depth}: find each row's node", placed))
        return bind("trees/counting/placed", placed=placed, counts=counts(q.table("placed")))

    def _packs(self, attributes: Sequence[Attribute], nodes: Sequence[Node]) -> list[list[Attribute]]:
        """Columns with few codes share a GROUP BY, for as long as its groups stay far fewer than the rows."""
        encoding = self._encoding
        if not encoding.coded or encoding.data.work.engine.prefers_single_scan:
            return [[attribute] for attribute in attributes]
        cells = len(nodes) * len(encoding.data.schema.classes)
        most_groups = self._rows_in(nodes) / _ROWS_PER_GROUP
        packs: list[list[Attribute]] = []
        for attribute in sorted(attributes, key=lambda one: encoding.codes(one.feature)):
            sizes = [cells, *(encoding.codes(one.feature) for one in [*(packs[-1] if packs else []), attribute])]
            if packs and math.prod(sizes) <= most_groups and sum((n + 1).bit_length() for n in sizes) <= _MOST_BITS:
                packs[-1].append(attribute)
            else:
                packs.append([attribute])
        return packs


def _divided(parent: Node, wanted: set[Node], *, subtracting: bool = True) -> tuple[Node | None, list[Node]]:
    """The child whose counts come by subtraction, if any, and those to count."""
    heaviest = max(parent.children, key=lambda child: child.weight)
    if subtracting and heaviest in wanted:
        return heaviest, [child for child in parent.children if child is not heaviest]
    return None, [child for child in parent.children if child in wanted]
