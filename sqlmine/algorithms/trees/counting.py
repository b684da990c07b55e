"""Counts the classes for each value of each attribute, in the open nodes of one depth.

The counts are the CTEs `numbers` and `categories`, each of (node, attribute, value, label, n). A table gets only
the kinds that it has, and a missing value is NULL.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlglot import exp

from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.routing import Frontier, is_one_of
from sqlmine.algorithms.trees.sql import NODE, Cte, alias, cte, known, listed
from sqlmine.algorithms.trees.tree import Node
from sqlmine.features.counting import MANY_COLUMNS, Attribute, value_counts
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import LABEL, WEIGHT
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select
from sqlmine.query.workspace import Record

# Up to this many rows, unpivoting them is quicker than a GROUP BY per column.
_UNPIVOTED_ROWS = 8_000
# Below this many rows, a second pass over the counts costs more than counting fewer rows saves.
_WORTH_SUBTRACTING = 100_000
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
        data = self._encoding.data
        rows = data.count * sum(node.weight for node in nodes) / data.total_weight
        if self._frontier.rows is data.rows:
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

    def close(self) -> None:
        if self._above is not None:
            self._encoding.data.work.drop(self._above)
            self._above = None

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
        frontier, depth, work = self._frontier, nodes[0].depth, self._encoding.data.work
        # Whole rows only: a difference of fractions would leave traces of rounding.
        afresh = self._above is None or frontier.weighted or rows < _WORTH_SUBTRACTING
        with work.scope():
            query = self._by_column(nodes, rows) if afresh else self._by_subtraction(set(nodes), parents, rows)
            title = f"Depth {depth}: count the classes for each value of each attribute, in each open node"
            counts = work.table(f"counts_{depth}", title, query, lasting=True)
        self.close()
        self._above = counts
        return counts

    def _by_subtraction(self, wanted: set[Node], parents: Sequence[Node], rows: float) -> Fragment:
        counted: list[Node] = []
        terms = []
        for parent in parents:
            heaviest: Node | None = max(parent.children, key=lambda child: child.weight)
            # A finished leaf can be subtracted only while its rows are there to be counted.
            if heaviest not in wanted or not self._frontier.holds(parent.children):
                heaviest = None
            others = [child for child in parent.children if child is not heaviest and (heaviest or child in wanted)]
            counted += others
            terms += [(child.id, child.id, 1) for child in others if child in wanted]
            if heaviest:
                terms += [(parent.id, heaviest.id, 1), *((child.id, heaviest.id, -1) for child in others)]
        given = q.rows(dict.fromkeys(["source", "target", "factor"], "INTEGER"), terms)
        return bind("trees/counting/subtract", counted=self._by_column(counted, rows), above=self._above, terms=given)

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
            node = q.cast(q.call("FLOOR", q.div(both, classes)), "INTEGER")
            label = q.substitute(label, {"label": q.mod(both, classes)})
            placed = bind("trees/counting/one_key", classes=classes, columns=self._frontier.columns[1:], rows=placed)

        def counts(source: Fragment) -> Fragment:
            by_column = value_counts(data.work, source, rows, attributes, keys, {"n": self._size})
            return bind("trees/counting/by_column", node=alias(node, "node"), label=label, counts=by_column)

        if self._frontier.is_stored(nodes):
            return counts(self._frontier.rows)
        if len(attributes) > MANY_COLUMNS:
            return counts(data.work.table("placed", f"Depth {nodes[0].depth}: find each row's node", placed))
        return bind("trees/counting/placed", placed=placed, counts=counts(q.table("placed")))
