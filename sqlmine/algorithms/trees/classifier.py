"""What the single-tree algorithms share."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NotRequired, TypedDict

from sqlglot import exp

from sqlmine.algorithms.base import Classifier, FittedModel
from sqlmine.algorithms.options import Option, Options, whole
from sqlmine.algorithms.rule import Rule
from sqlmine.algorithms.trees import printing, tree
from sqlmine.algorithms.trees.encoding import EXACT_ROWS, Encoding
from sqlmine.algorithms.trees.first_split import FIRST_SPLIT, FirstSplitError, first_features
from sqlmine.algorithms.trees.grower import Sizes, SplitRule, grow
from sqlmine.algorithms.trees.scoring import TreeScoring
from sqlmine.algorithms.trees.sql import NODE
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.features.folds import Fold, Folds
from sqlmine.features.schema import Schema
from sqlmine.features.training_set import TrainingSet
from sqlmine.limits import MAX_DEPTH
from sqlmine.query import nodes as q
from sqlmine.query.templates import Fragment, bind, select, union_all
from sqlmine.scoring.explanation import Explanation
from sqlmine.scoring.plan import Plan

SIZE_OPTIONS: dict[str, Option] = {
    "max_depth": whole(None, 0, MAX_DEPTH),
    "min_samples_leaf": whole(None),
    "min_samples_split": whole(None, 2),
    "first_split": FIRST_SPLIT,
}
_LARGE_TABLE_DEPTH = 30
# Folds and groups grow together up to this many rows in all.
ROWS_TOGETHER = 120_000


class TreeParams(TypedDict):
    tree: list[dict[str, Any]]  # see `tree.to_json`
    numbers: NotRequired[list[int]]  # of those nodes in the training's SQL, if the tree grew alone


FittedTree = FittedModel[TreeParams]


class TreeClassifier(Classifier[TreeParams]):
    missing: ClassVar[Missing]

    @abstractmethod
    def rule(self, encoding: Encoding, options: Options) -> SplitRule: ...

    def encoding(self, data: TrainingSet, options: Options) -> Encoding:
        return Encoding.of(data)

    def sizes(self, data: TrainingSet, options: Options) -> Sizes:
        return default_sizes(data, options, restrained=data.count > EXACT_ROWS)

    def grow(self, encoding: Encoding, start: Fragment, roots: Sequence[Node], options: Options) -> None:
        """Grow and prune `roots`. `start` selects their encoded rows, each with its root as `node`."""
        grow(self.rule(encoding, options), root_rows(encoding, start), roots)

    def finished(self, root: Node, schema: Schema) -> FittedTree:
        return FittedModel(schema, {"tree": tree.to_json(root)})

    def fit(self, data: TrainingSet, options: Options) -> FittedTree:
        encoding, root = self.encoding(data, options), Node(list(data.class_weights), id=1)
        start = bind("trees/counting/start", columns=[q.named(q.integer(1), NODE), *encoding.columns()], rows=data.rows)
        self.grow(encoding, start, [root], options)
        self._check_first_split(encoding, [root], options)
        fitted = self.finished(root, data.schema)
        fitted.params["numbers"] = [node.number for node in root.walk()]
        return fitted

    def _check_first_split(self, encoding: Encoding, roots: Sequence[Node], options: Options) -> None:
        """A fold with a single class needs no split."""
        if (name := options.get("first_split")) is None or all(root.split or not root.errors for root in roots):
            return
        sizes, data = self.rule(encoding, options).sizes, encoding.data
        limits = {"min_samples_leaf": sizes.leaf, "min_samples_split": sizes.split}
        binding = " and ".join(f"{option}={size:g}" for option, size in limits.items() if size > 1)
        raise FirstSplitError(
            f'first_split names "{name}", which cannot split the {data.count:,} training rows'
            + (
                f" with {binding}. Lower the limit, or name another column."
                if binding
                else ": its values vary too little."
            )
        )

    def fit_together(self, folds: Folds, options: Options) -> Iterator[FittedTree] | None:
        """Bins are learnt inside each fold, so only trees without them can share their passes."""
        return None if folds.data.count > EXACT_ROWS else self._grown_together(folds, options)

    def _grown_together(self, folds: Folds, options: Options) -> Iterator[FittedTree]:
        whole, at_once = folds.data, max(1, ROWS_TOGETHER // folds.data.count)
        # Default sizes follow the rows that there are, so only folds of about one size go together.
        batches: list[list[Fold]] = []
        for fold in folds.folds:
            if (
                not batches
                or len(batches[-1]) == at_once
                or abs(folds.training_rows(fold) / folds.training_rows(batches[-1][0]) - 1) > 0.1
            ):
                batches.append([])
            batches[-1].append(fold)
        for batch in batches:
            roots = [Node(folds.class_weights(fold), id=at) for at, fold in enumerate(batch, 1)]
            typical = replace(whole, count=folds.training_rows(batch[0]), class_weights=roots[0].counts)
            encoding = replace(self.encoding(typical, options), by_name=False)
            with whole.work.unrecorded(batch is not batches[0]), whole.work.scope():
                self.grow(encoding, folds.rows_by_fold(batch), roots, options)
            self._check_first_split(encoding, roots, options)
            for fold, root in zip(batch, roots, strict=True):
                yield self.finished(root, replace(whole.schema, features=folds.features(fold)))

    def fit_alike(self, sets: Sequence[TrainingSet], options: Options) -> list[FittedTree]:
        """A tree for each of several tables without bins, for which the rule and the sizes are the same."""
        features = tuple(
            replace(alike[0], levels=tuple(sorted({level for own in alike for level in own.levels})))
            for alike in zip(*(data.features for data in sets), strict=True)
        )
        together = replace(sets[0], schema=replace(sets[0].schema, features=features))
        roots = [Node(list(data.class_weights), id=at) for at, data in enumerate(sets, 1)]
        start = union_all(
            select([q.named(q.integer(at), NODE), *data.columns], data.rows) for at, data in enumerate(sets, 1)
        )
        self.grow(replace(self.encoding(together, options), by_name=False, typical=sets[0]), start, roots, options)
        return [self.finished(root, data.schema) for root, data in zip(roots, sets, strict=True)]

    def root(self, fitted: FittedTree) -> Node:
        nodes = list(tree.from_json(fitted.params["tree"]).walk())
        for node, number in zip(nodes, fitted.params.get("numbers", ()), strict=False):
            node.number = number
        if "numbers" not in fitted.params:
            for number, node in enumerate(sorted(nodes, key=lambda one: one.depth), 1):
                node.number = number
        return nodes[0]

    def pinned_options(self, fitted: FittedTree) -> Options:
        return {} if len(fitted.params["tree"]) > 1 else {"max_depth": 0}

    def why_constant(self, fitted: FittedTree, options: Options) -> str:
        if len(fitted.params["tree"]) > 1:
            return ""
        pruned = options.get("prune") and options["max_depth"] != 0
        return "the tree is a single leaf." + " No split was worth keeping; prune=False shows them all." * bool(pruned)

    def compile(self, fitted: FittedTree) -> Plan:
        return self._scoring(fitted).plan()

    def explain(self, fitted: FittedTree) -> Explanation:
        """Each test on the path, weighted by how much it changed the predicted class's probability."""
        return self._scoring(fitted).explanation()

    def _scoring(self, fitted: FittedTree) -> TreeScoring:
        return TreeScoring(self.root(fitted), fitted.schema, self.missing)

    def importance(self, fitted: FittedTree) -> list[float]:
        root = self.root(fitted)
        return tree.impurity_decreases(root, len(fitted.schema.features), self.impurity)

    @staticmethod
    def impurity(shares: list[float]) -> float:
        return -sum(share * math.log2(share) for share in shares if share > 0)

    def describe(self, fitted: FittedTree, most_lines: int | None) -> list[str]:
        return printing.outline(self.root(fitted), fitted.schema, most_lines)

    def rules(self, fitted: FittedTree) -> list[Rule]:
        return printing.leaf_rules(self.root(fitted), fitted.schema, self.missing)


def root_rows(encoding: Encoding, start: Fragment) -> exp.Table:
    if encoding.by_name and not encoding.bins:
        return encoding.data.rows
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
    return Sizes(
        depth, smallest if smallest > 1 else 0, split if split > 2 else 0, first_features(data.features, options)
    )
