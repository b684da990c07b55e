"""Keeps track of the node that each training row has reached."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Sequence

from sqlglot import exp

from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.paths import node_case
from sqlmine.algorithms.trees.sql import NODE
from sqlmine.algorithms.trees.tree import Node, Split
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, WEIGHT
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Constant
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select

# A CASE costs nothing to store, but is written and planned again at each depth. Few rows are soon stored.
_MOST_ARMS = 100
_FEW_ROWS = 10_000
# Up to this many arms, it is quicker than an UPDATE too.
_SHORT_CASE = 20
BRANCH_TYPES = {
    "node": "INTEGER",
    "column_number": "INTEGER",
    "cut": "DOUBLE",
    "outcome": "VARCHAR",
    "child": "INTEGER",
    "fraction": "DOUBLE",
}


class Frontier:
    """Finds each row's node by a CASE. When that grows long, the rows are stored with their nodes, by a join.

    Where the engine does that cheaply, a large table has its column `node` updated instead.
    """

    def __init__(self, encoding: Encoding, rows: exp.Table, roots: Sequence[Node], *, spread: bool = False) -> None:
        self._encoding, self._spread = encoding, spread
        self._given = self.rows = rows
        self._anchors = list(roots)  # the nodes named in the table's own `node` column
        self.weighted = encoding.data.weighted

    @property
    def has_moved(self) -> bool:
        return self.rows is not self._given

    @property
    def columns(self) -> list[Expr]:
        features = [feature.stored for feature in self._encoding.data.features]
        return [LABEL, *features, *([WEIGHT] if self.weighted else [])]

    def _is_anchor(self, node: Node) -> bool:
        return node.depth == self._anchors[0].depth

    def holds(self, siblings: Sequence[Node]) -> bool:
        """Whether the table still has their rows. Storing it anew drops those of the finished leaves."""
        return not self._is_anchor(siblings[0]) or all(node in self._anchors for node in siblings)

    def is_stored(self, nodes: Sequence[Node]) -> bool:
        """Whether the table has just these nodes in its column `node`."""
        return self.rows is not self._encoding.data.rows and list(nodes) == self._anchors

    def node(self, nodes: Sequence[Node], nowhere: int | None = None) -> Expr:
        """Which of `nodes` a row is in."""
        return NODE if self.is_stored(nodes) else node_case(self._encoding, self._anchors, nodes, nowhere)

    def placed(self, nodes: Sequence[Node]) -> Fragment:
        """The rows that are in these nodes, each with its `node`."""
        first = min(node.id for node in nodes)  # DuckDB groups faster by numbers whose range it knows
        if self.rows is not self._encoding.data.rows and self._is_anchor(nodes[0]):
            wanted = q.ge(NODE, q.integer(first))
            if sum(anchor.id >= first for anchor in self._anchors) > len(nodes):
                wanted = q.all_of(wanted, is_one_of(NODE, [node.id for node in nodes]))
            return select([NODE, *self.columns], self.rows, wanted)
        columns = [q.named(self.node(nodes, first - 1), NODE), *self.columns]
        return bind("trees/counting/place", columns=columns, rows=self.rows, first=q.integer(first))

    def advance(self, parents: Sequence[Node], growing: Sequence[Node]) -> None:
        """Follow the new splits of `parents` into the children that are `growing`."""
        data, depth, wanted = self._encoding.data, parents[0].depth + 1, set(growing)

        def arms(node: Node) -> int:
            below = [found for child in node.children if (found := arms(child))]
            # A row tries a node's branches in turn, so many of them are dear.
            return 1 if node in wanted else sum(below) + len(below) ** 2 // 4

        fractional = self._spread and any(parent.split and parent.split.saw_missing for parent in parents)
        stored, title = self._is_anchor(parents[0]), f"Send the rows down to depth {depth}"
        length = sum(map(arms, self._anchors))
        if not fractional and (length > _SHORT_CASE or self._anchors[0].depth) and self._suits_update(growing):
            children = [child for parent in parents for child in parent.children]
            if stored:
                slots = _looked_up(self._encoding, parents, set(children))
                data.work.update(title, bind("trees/counting/update", rows=self.rows, **slots))
            else:
                data.work.update(title, bind("trees/counting/set_node", rows=self.rows, node=self.node(children, 0)))
            self._anchors = [*children, Node([], id=0)]  # the last stands for the earlier leaves
            return
        # On many rows, trying each of the stored nodes in turn costs more than the join.
        limit = _MOST_ARMS if data.count <= _FEW_ROWS else 0 if self._anchors[0].depth else 4 * _MOST_ARMS
        if not fractional and length <= limit:
            return
        stored = stored and self.rows is not data.rows
        placed = self.rows if stored else bind("query/brackets", query=self.placed(parents))
        query = route(self._encoding, placed, parents, growing, weighted=self.weighted, spread=fractional)
        routed = data.work.table(f"rows_{depth}", title, query)
        self.close()
        self.rows, self._anchors, self.weighted = routed, list(growing), self.weighted or fractional

    def _suits_update(self, growing: Sequence[Node]) -> bool:
        """Once most of the rows are in finished leaves, a table without them pays for its writing."""
        data = self._encoding.data
        open_rows = data.count * sum(node.weight for node in growing) / data.total_weight
        most = min(data.work.engine.most_updated_rows, 4 * open_rows)
        return self._encoding.coded and _FEW_ROWS < data.work.count(self.rows) <= most

    def close(self) -> None:
        if self.has_moved:
            self._encoding.data.work.drop(self.rows)


def is_one_of(value: Expr, numbers: Sequence[int]) -> Expr:
    return q.raw_sql(lambda dialect, operand: f"{operand} IN ({dialect.constants(numbers)})", value)


def _looked_up(encoding: Encoding, parents: Sequence[Node], wanted: Collection[Node]) -> dict[str, Fragment]:
    """For coded rows: the `tests` to join them with, and each row's `child`, which is 0 unless it is `wanted`."""
    tests: list[Sequence[Constant]] = []
    children: list[int] = []
    outcomes: dict[int, Expr] = {}
    by_bin = {parent.split.feature for parent in parents if parent.split and len(parent.split.cuts) > 1}
    for parent in parents:
        split = parent.split
        assert split is not None
        feature, outcome = encoding.data.features[split.feature], encoding.data.features[split.feature].stored
        cuts = [encoding.stored_cut(feature, cut) for cut in split.cuts]
        if not feature.numeric:
            places = {level: at for at, group in enumerate(split.groups) for level in group}
            branches = list(map(places.get, feature.levels))
        elif split.feature in by_bin:
            branches = [bisect_left(cuts, code) for code in range(encoding.codes(feature))]
        else:
            branches, outcome = [0, len(cuts)], q.cast(q.gt(outcome, q.internal("cut")), "INTEGER")
        outcomes[split.feature] = outcome
        tests.append((parent.id, split.feature + 1, cuts[0] if cuts else 0, len(children) + 2))
        ids = {at: child.id for at, child in enumerate(parent.children) if child in wanted}
        children += [0 if at is None else ids.get(at, 0) for at in (split.missing, *branches)]
    outcome = q.case([(q.integer(at + 1), outcomes[at]) for at in sorted(outcomes)], on=q.internal("column_number"))
    return {
        "tests": q.rows(dict.fromkeys(["node", "column_number", "cut", "split_place"], "INTEGER"), tests),
        "child": q.lookup(children, q.add(q.internal("split_place"), q.coalesce(outcome, q.integer(-1)))),
    }


def route(
    encoding: Encoding,
    rows: Fragment,
    parents: Sequence[Node],
    wanted: Collection[Node],
    *,
    weighted: bool,
    spread: bool,
) -> Fragment:
    """The rows of `parents`, each moved to its child; those whose child is not `wanted` are dropped."""
    outcomes, kept = Outcomes(encoding, parents), set(wanted)
    columns = [*(feature.stored for feature in encoding.data.features), LABEL]
    if spread:
        columns.append(q.named(q.mul(*([WEIGHT] if weighted else []), q.internal("fraction")), WEIGHT))
    elif weighted:
        columns.append(WEIGHT)
    if encoding.coded and not spread:
        return bind("trees/counting/route_codes", rows=rows, columns=columns, **_looked_up(encoding, parents, kept))
    branches = [
        (parent.id, parent.split.feature + 1, outcomes.cut(parent.split), outcome, child.id, fraction)
        for parent in parents
        if parent.split
        for outcome, child, fraction in outcomes.branches(parent, spread)
        if child in kept
    ]
    return bind(
        "trees/counting/route",
        branches=q.rows(BRANCH_TYPES, branches),
        outcome=outcomes.of_row(),
        rows=rows,
        columns=columns,
    )


class Outcomes:
    """A test's result as text: a category, '<=' or '>', a bin's number, or the mark for a missing value."""

    def __init__(self, encoding: Encoding, parents: Sequence[Node]) -> None:
        self._encoding = encoding
        self._features = encoding.data.features
        splits = [parent.split for parent in parents if parent.split]
        self._tested = sorted({split.feature for split in splits})
        self._by_bin = {split.feature for split in splits if len(split.cuts) > 1}
        self.missing = "?"
        while any(self.missing in self._features[at].levels for at in self._tested):
            self.missing += "?"

    def of_row(self) -> Expr:
        """Reads the columns `column_number` and `cut` of the row's test."""
        arms = [(q.integer(at + 1), self._of_value(at, self._features[at])) for at in self._tested]
        return q.coalesce(q.case(arms, on=q.internal("column_number")), q.text(self.missing))

    def _of_value(self, at: int, feature: Feature) -> Expr:
        if not feature.numeric:
            return self._encoding.value(feature)
        if at in self._by_bin:
            return q.idiom("text", feature.stored)
        arms = [(q.gt(feature.stored, q.internal("cut")), q.text(">")), (q.not_null(feature.stored), q.text("<="))]
        return q.case(arms)

    def cut(self, split: Split) -> Constant:
        return float(self._encoding.stored_cut(self._features[split.feature], split.cuts[0])) if split.cuts else None

    def known(self, split: Split) -> list[tuple[str, int]]:
        """Each outcome of a known value, with the position of its child."""
        feature = self._features[split.feature]
        if not feature.numeric:
            return [(level, at) for at, group in enumerate(split.groups) for level in group]
        if split.feature not in self._by_bin:
            return [("<=", 0), (">", 1)][: len(split.cuts) + 1]
        cuts = [self._encoding.stored_cut(feature, cut) for cut in split.cuts]
        codes = range(self._encoding.codes(feature))
        return [(str(code), sum(code > cut for cut in cuts)) for code in codes]

    def branches(self, parent: Node, spread: bool) -> list[tuple[str, Node, float]]:
        """(outcome, child, the fraction of the row's weight that goes there)."""
        assert parent.split is not None
        found = [(outcome, parent.children[at], 1.0) for outcome, at in self.known(parent.split)]
        if spread and parent.split.saw_missing:
            found += [(self.missing, child, child.weight / parent.weight) for child in parent.children if child.weight]
        elif parent.split.missing is not None:
            found.append((self.missing, parent.children[parent.split.missing], 1.0))
        return found
