"""What the single-tree algorithms share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from sqlglot import exp

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.options import Option, Options, whole
from sqlmine.algorithms.rule import Rule
from sqlmine.algorithms.trees import printing, tree
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.grower import Sizes, SplitRule, grow
from sqlmine.algorithms.trees.growing import GrownClassifier
from sqlmine.algorithms.trees.scoring import TreeScoring
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.limits import MAX_DEPTH
from sqlmine.query.templates import Fragment
from sqlmine.query.workspace import Workspace
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan

SIZE_OPTIONS: dict[str, Option] = {
    "max_depth": whole(None, 0, MAX_DEPTH),
    "min_samples_leaf": whole(None),
    "min_samples_split": whole(None, 2),
}
_LARGE_TABLE_DEPTH = 30


class TreeClassifier(GrownClassifier):
    missing: ClassVar[Missing]

    def rule(self, data: TrainingSet, options: Options) -> SplitRule:
        """The split rule, for a tree that does not have a `grow` of its own."""
        raise NotImplementedError

    def sizes(self, data: TrainingSet, options: Options) -> Sizes:
        return default_sizes(data, options, restrained=data.count > EXACT_ROWS)

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        """Grow and prune `roots`. `start` selects their encoded rows, each with its root as `node`."""
        grow(
            encoding,
            planted(encoding, start),
            roots,
            self.rule(encoding.data, options),
            self.sizes(encoding.data, options),
        )

    def grown(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> Sequence[Node]:
        self.grow(encoding, start, roots, options)
        return roots

    def finished(self, grown: Node, schema: Schema, work: Workspace) -> FittedModel:
        return FittedModel(schema, {"tree": tree.to_json(grown)})

    def why_constant(self, fitted: FittedModel, options: Options) -> str:
        if len(fitted.params["tree"]) > 1:
            return ""
        pruned = options.get("prune") and options["max_depth"] != 0
        return "the tree is a single leaf." + " No split was worth keeping; prune=False shows them all." * bool(pruned)

    def compile(self, fitted: FittedModel) -> Plan:
        return self._scoring(fitted).plan()

    def explain(self, fitted: FittedModel) -> Explanation:
        """Each test on the path, weighted by how much it changed the predicted class's probability."""
        return self._scoring(fitted).explanation()

    def _scoring(self, fitted: FittedModel) -> TreeScoring:
        return TreeScoring(tree.from_json(fitted.params["tree"]), fitted.schema, self.missing)

    def importance(self, fitted: FittedModel) -> list[float]:
        root = tree.from_json(fitted.params["tree"])
        return tree.impurity_decreases(root, len(fitted.schema.features), self.impurity)

    @staticmethod
    def impurity(shares: list[float]) -> float:
        return -sum(share * math.log2(share) for share in shares if share > 0)

    def describe(self, fitted: FittedModel, most_lines: int | None) -> list[str]:
        return printing.outline(tree.from_json(fitted.params["tree"]), fitted.schema, most_lines)

    def rules(self, fitted: FittedModel) -> list[Rule]:
        return printing.leaf_rules(tree.from_json(fitted.params["tree"]), fitted.schema, self.missing)


def planted(encoding: Encoding, start: Fragment) -> exp.Table:
    return encoding.data.work.table("rows_0", "Put every row in the root", start)


def default_sizes(
    data: TrainingSet, options: Options, *, restrained: bool, leaf: int = 1, about_leaves: int = 1000
) -> Sizes:
    """The sizes asked for. A `restrained` tree gets the others from the table's size."""
    depth, split = options["max_depth"], 2.0
    smallest = float(leaf)
    if restrained and options["min_samples_leaf"] is None:
        depth = _LARGE_TABLE_DEPTH if depth is None else depth
        # Leaves stay small enough for the rarest class to fill several.
        smallest = max(smallest, min(data.total_weight // (2 * about_leaves), min(data.class_weights) // 10))
        split = max(split, data.total_weight // about_leaves)
    smallest, split = options["min_samples_leaf"] or smallest, options["min_samples_split"] or split
    # Rows may weigh less than 1, and the loosest limits must not bind them.
    return Sizes(depth, smallest if smallest > 1 else 0, split if split > 2 else 0)
