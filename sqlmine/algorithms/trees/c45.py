"""C4.5 release 8 (Quinlan 1993, 1996): the highest gain ratio among attributes of at least average gain.

gain = share(known) * (entropy(known rows) - sum over branches of share(branch) * entropy(branch))
gain ratio = gain / entropy(the branches' sizes, with the unknown rows as one more branch)

A number's gain is charged log2(cuts tried) / rows. A row with a missing value goes down every branch with
a fraction of its weight. The grown tree is pruned pessimistically, with subtree raising.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from sqlglot import exp

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.options import Option, Options, flag, positive
from sqlmine.algorithms.rule import Rule
from sqlmine.algorithms.trees import pessimistic, tree
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS, TreeClassifier, default_sizes, planted
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.entropy import branches_of, entropy, winning_branches
from sqlmine.algorithms.trees.grower import Branching, Level, Sizes, SplitRule, grow
from sqlmine.algorithms.trees.pouring import shared_out
from sqlmine.algorithms.trees.routing import NODE
from sqlmine.algorithms.trees.simplify import simplified_rules
from sqlmine.algorithms.trees.tree import Missing, Node, Split
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record, Workspace

_SMALLEST_LEAF = 2
_TOLERANCE = 1e-6
# Above this many categories, the leaves that no row reached are not listed. They answer the same.
_MOST_EMPTY_LEAVES = 64


class GainRatio(SplitRule):
    spreads_missing = True

    def __init__(self, attributes: exp.Table, roots: Sequence[Node]) -> None:
        self._attributes = attributes
        self._classes = {root.id: sum(count > 0 for count in root.counts) for root in roots}

    def choose(self, level: Level) -> dict[int, Branching]:
        nodes = q.rows(
            {"node": "INTEGER", "tree": "INTEGER", "classes": "INTEGER"},
            [(node.id, node.tree, self._classes[node.tree]) for node in level.nodes.values()],
        )
        smallest = q.number(level.sizes.leaf)
        branches = branches_of(
            level,
            lambda cuts: bind(
                "trees/c45/admissible", cuts=cuts, nodes=nodes, attributes=self._attributes, smallest=smallest
            ),
            tie=_TOLERANCE,
        )
        query = bind(
            "trees/c45/gain_ratios",
            branches=branches,
            nodes=nodes,
            attributes=self._attributes,
            branch_entropy=entropy(level.columns(), q.internal("n")),
            class_totals=[q.named(q.sum(column), column.name) for column in level.columns()],
            known_entropy=entropy(level.columns(), q.internal("known")),
            cuts_tried=q.internal("cuts_tried") if level.data.numeric else q.cast(q.NULL, "BIGINT"),
            smallest=smallest,
        )
        ratios = level.table("ratios", "the gain ratio of each attribute", query)
        return {node: _branching(level, rows) for node, rows in winning_branches(level, branches, ratios).items()}


def _branching(level: Level, rows: list[Record]) -> Branching:
    first, feature = rows[0], level.feature(rows[0])
    known = [row for row in rows if row["outcome"] is not None]
    split = Split(first["column_number"] - 1, saw_missing=len(known) < len(rows))
    if feature.numeric:
        cut = level.encoding.threshold(feature, first["cut"], first["next_number"], exact=True)
        split = replace(split, cuts=(cut,))
    else:
        split = replace(split, groups=tuple((row["outcome"],) for row in known))
    unknown = level.class_counts(rows[-1]) if split.saw_missing else None
    return Branching(split, shared_out([level.class_counts(row) for row in known], unknown))


class C45(TreeClassifier):
    name = "c45"
    title = "C4.5 tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {"prune": flag(True), "confidence": positive(0.25, 0.5)}
    pools_categories = False
    missing = Missing.SPREAD

    def sizes(self, data: TrainingSet, options: Options) -> Sizes:
        sizes = default_sizes(data, options, restrained=data.count > EXACT_ROWS, leaf=_SMALLEST_LEAF)
        # Fractions of rows could otherwise be split without end.
        return replace(sizes, leaf=max(sizes.leaf, 1))

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        data, work = encoding.data, encoding.data.work
        rows = planted(encoding, start)
        counts = encoding.value_counts(rows, data.count, encoding.attributes(), [NODE], {"n": data.size})
        values = work.table("values", "List the values of each attribute", counts)
        attributes = work.table(
            "attributes",
            "What C4.5 needs to know of each attribute in the whole table",
            bind("trees/c45/attributes", values=values),
            shown_by="tree, column_number",
        )
        grow(encoding, rows, roots, GainRatio(attributes, roots), self.sizes(data, options))
        for root in roots:
            pessimistic.collapse(root)
        _lower_thresholds(encoding, roots, values)
        if options["prune"]:
            pessimistic.prune(encoding, rows, roots, options["confidence"])

    def finished(self, grown: Node, schema: Schema, work: Workspace) -> FittedModel:
        _add_empty_leaves(grown, schema)
        return super().finished(grown, schema, work)

    def simplified_rules(self, fitted: FittedModel, options: Options, work: Workspace, source: Source) -> list[Rule]:
        root = tree.from_json(fitted.params["tree"])
        return simplified_rules(root, fitted.schema, options["confidence"], work, source)


def _lower_thresholds(encoding: Encoding, roots: Sequence[Node], values: exp.Table) -> None:
    """A threshold is a value that occurs in the table. A bin's edge stays as it is."""
    cuts = {node.id: (node, node.split) for root in roots for node in root.walk() if node.split and node.split.cuts}
    if not cuts or encoding.bins:
        return
    types = {"node": "INTEGER", "tree": "INTEGER", "column_number": "INTEGER", "midpoint": "DOUBLE"}
    given = q.rows(types, [(node.id, node.tree, split.feature + 1, split.cuts[0]) for node, split in cuts.values()])
    query = bind("trees/c45/thresholds", cuts=given, values=values)
    for row in encoding.data.work.fetch("Lower each threshold to a value in the table", query):
        node, split = cuts[row["node"]]
        node.split = replace(split, cuts=(row["threshold"],))


def _add_empty_leaves(root: Node, schema: Schema) -> None:
    for node in list(root.walk()):
        if (
            node.split
            and node.split.groups
            and len(levels := schema.features[node.split.feature].levels) <= _MOST_EMPTY_LEAVES
        ):
            children = dict(zip(node.split.groups, node.children, strict=True))
            node.split = replace(node.split, groups=tuple((level,) for level in levels))
            node.children = [
                children.get((level,)) or Node([0.0] * len(node.counts), node.depth + 1) for level in levels
            ]
