"""C4.5 release 8 (Quinlan 1993, 1996): the highest gain ratio among attributes of at least average gain.

entropy = - sum over classes of share * log2(share)
gain = share(known) * (entropy(known rows) - sum over branches of share(branch) * entropy(branch))
gain ratio = gain / entropy(the branches' sizes, with the unknown rows as one more branch)

A number's gain is charged log2(cuts tried) / rows. A row with a missing value goes down every branch with
a fraction of its weight. The grown tree is pruned pessimistically, with subtree raising.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from sqlglot import exp

from sqlmine.algorithms.options import Option, Options, flag, positive
from sqlmine.algorithms.rule import Rule
from sqlmine.algorithms.trees import pessimistic, tree
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS, FittedTree, TreeClassifier, default_sizes, root_rows
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.entropy import ENTROPY, EntropyRule
from sqlmine.algorithms.trees.grower import Branching, Level, SplitRule, grow
from sqlmine.algorithms.trees.raising import shared_out
from sqlmine.algorithms.trees.simplify import simplified_rules
from sqlmine.algorithms.trees.sql import ATTRIBUTE, GAIN, NODE, alias, cte, listed, spelled
from sqlmine.algorithms.trees.tree import Missing, Node, Split
from sqlmine.algorithms.trees.winners import SHOWN, chosen_rows, result, rounded, winners
from sqlmine.errors import SqlmineError
from sqlmine.features.folds import Folds
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, formula
from sqlmine.query.workspace import Record, Workspace

_SCORES = "gain average_gain split_information gain_ratio"
_SMALLEST_LEAF = 2
_TOLERANCE = 1e-6
# Numbers closer than this count as equal. It shrinks for a column whose range is below 1.
_RESOLUTION = 1e-5
# Above this many categories, the leaves that no row reached are not listed. They answer the same.
_MOST_EMPTY_LEAVES = 64


class GainRatio(EntropyRule):
    spreads_missing = True
    pruned = False

    @cached_property
    def query(self) -> With:
        return self._query(None)

    def _query(self, is_first: Expr | None) -> With:
        encoding, missing = self.encoding, self.has_missing
        classes, many_valued = _whole_table(self.data.features, self.data.class_weights)
        smallest = q.number(self.sizes.leaf)
        size = self.cuts.measure("size")
        side = formula("trees/c45/smallest_side", size=size, classes=q.integer(classes), smallest_leaf=smallest)
        keys = listed("node", *["attribute"] * missing)
        saved = "CASE WHEN value IS NOT NULL THEN node_entropy - entropy END" if missing else "(node_entropy - entropy)"
        averaged = q.case([(q.eq(ATTRIBUTE, encoding.attribute(at)), spelled("NULL")) for at in many_valued], GAIN)
        cut = ["cut", "next_place"] * bool(self.data.numeric)
        merit = q.internal("is_best") if is_first is None else rounded(q.internal("gain_ratio"))
        steps = [
            *self.best_cuts(side, _TOLERANCE, self._apart()),
            *self.entropies(keys, of_known=missing),
            cte("branch_shares", "id3/shares", keys=listed("node", "attribute"), counts=q.table("branches")),
            cte("gains", "c45/gains", saved=spelled(saved), entropy=ENTROPY, keys=keys, smallest_leaf=smallest),
            *([cte("charged", "c45/charged", is_first=is_first)] if cut else []),
            cte("gain_ratios", "c45/gain_ratios", averaged=averaged, gains=q.table("charged" if cut else "gains")),
            cte("compared", "c45/compared"),
            winners(encoding, q.table("compared"), merit, is_first, " AND is_best IS TRUE"),
        ]
        return With(steps, result(encoding, self.counts, [*_SCORES.split(), "chosen", *cut, "value"]))

    def _apart(self) -> Expr | None:
        if self.encoding.bins:
            return None
        arms = [
            (q.eq(ATTRIBUTE, self.encoding.attribute(at)), q.double(_RESOLUTION * span))
            for at, feature in enumerate(self.data.features)
            if feature.numeric and (span := feature.high - feature.low) < 1
        ]
        return spelled("next_place > place + {}", q.case(arms, q.double(_RESOLUTION)))

    def choose(self, level: Level) -> dict[int, Branching]:
        query = self._query(self.is_first(level)) if level.first else self.query
        found = level.fetch("the gain ratio of each attribute", query, f"{SHOWN} {_SCORES}")
        self.read_losers(level, query)
        chosen = {node: self._branching(rows) for node, rows in chosen_rows(self, level, found, "value").items()}
        if any(branching.split.saw_missing for branching in chosen.values()):
            level.work.stop_if_changed("the shares of the rows with a missing value")
        elif self.pruned and chosen:
            level.work.stop_if_changed("the prunings below", only=["n"])
        return chosen

    def _branching(self, rows: list[Record]) -> Branching:
        at, (values, counts, missing) = self.encoding.position(rows[0]), self.branches(rows)
        split = Split(at, saw_missing=missing is not None)
        if (feature := self.data.features[at]).numeric:
            split = replace(split, cuts=(self.encoding.threshold(feature, rows[0], exact=True),))
        else:
            split = replace(split, groups=tuple((value,) for value in values))
        return Branching(split, shared_out(counts, missing))


def _whole_table(features: Sequence[Feature], class_weights: Sequence[float]) -> tuple[int, tuple[int, ...]]:
    """The number of classes, and the attributes that stay out of the average gain.

    Those have a category for nearly every row, and so gain by chance.
    """
    many = tuple(at for at, feature in enumerate(features) if len(feature.levels) >= 0.3 * sum(class_weights))
    return sum(weight > 0 for weight in class_weights), () if len(many) == len(features) else many


class C45(TreeClassifier):
    name = "c45"
    title = "C4.5 tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {"prune": flag(True), "confidence": positive(0.25, 0.5)}
    pools_categories = False
    missing = Missing.SPREAD

    def rule(self, encoding: Encoding, options: Options) -> SplitRule:
        sizes = default_sizes(encoding.data, options, restrained=encoding.data.count > EXACT_ROWS, leaf=_SMALLEST_LEAF)
        # Fractions of rows could otherwise be split without end.
        rule = GainRatio(encoding, replace(sizes, leaf=max(sizes.leaf, 1)))
        rule.pruned = options["prune"]
        return rule

    def fit_together(self, folds: Folds, options: Options) -> Iterator[FittedTree] | None:
        """One statement serves all the folds only if they agree on what it has written into it."""
        together = super().fit_together(folds, options)
        found = (
            _whole_table(features, folds.class_weights(fold))
            for fold in folds.folds
            for features in (folds.features(fold), folds.data.features)
        )
        return together if together is not None and len(set(found)) == 1 else None

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        rows = root_rows(encoding, start)
        grow(self.rule(encoding, options), rows, roots)
        undone = [number for root in roots for number in pessimistic.collapse(root)]
        encoding.data.work.detail("collapsed", undone.copy)
        _lower_thresholds(encoding, rows, roots)
        if options["prune"]:
            pessimistic.prune(encoding, rows, roots, options["confidence"])

    def finished(self, root: Node, schema: Schema) -> FittedTree:
        _add_empty_leaves(root, schema)
        return super().finished(root, schema)

    def simplified_rules(self, fitted: FittedTree, options: Options, work: Workspace, source: Source) -> list[Rule]:
        if fitted.schema.composites:
            raise SqlmineError("The rules of a model that reads words, tags or vectors cannot be simplified.")
        root = tree.from_json(fitted.params["tree"])
        return simplified_rules(root, fitted.schema, options["confidence"], work, source)


def _lower_thresholds(encoding: Encoding, rows: exp.Table, roots: Sequence[Node]) -> None:
    """A threshold is a value that occurs in the table. A bin's edge stays as it is."""
    cuts = {node.id: (node, node.split) for root in roots for node in root.walk() if node.split and node.split.cuts}
    if not cuts or encoding.bins:
        return
    data, tested = encoding.data, sorted({split.feature for _, split in cuts.values()})
    types = {"node": "INTEGER", "tree": "INTEGER", "column_number": "INTEGER", "midpoint": "DOUBLE"}
    given = q.rows(types, [(node.id, node.tree, split.feature + 1, split.cuts[0]) for node, split in cuts.values()])
    stacked = q.stack(
        column_number=[q.integer(at + 1) for at in tested], value=[data.features[at].stored for at in tested]
    )
    root = alias(q.integer(roots[0].id) if rows is data.rows else NODE, "tree")
    query = bind(
        "trees/c45/thresholds", cuts=given, cells=bind("trees/counting/cells", columns=root, cells=stacked, rows=rows)
    )
    lowered = data.work.fetch("Lower each threshold to a value in the table", query)
    data.work.detail("thresholds", lowered.copy)
    for row in lowered:
        node, split = cuts[row["node"]]
        node.split = replace(split, cuts=(row["threshold"],))
    data.work.stop_if_changed("the thresholds", "thresholds")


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
