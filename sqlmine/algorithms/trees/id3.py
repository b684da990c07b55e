"""ID3 (Quinlan 1986): split on the attribute with the highest information gain, a branch per value.

gain = entropy(node) - sum over branches of share(branch) * entropy(branch)

A number splits in two at its best cut. Missing values get a branch of their own. Nothing is pruned.
"""

from __future__ import annotations

from typing import ClassVar

from sqlmine.algorithms.options import Option, Options
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS, TreeClassifier
from sqlmine.algorithms.trees.entropy import branches_of, entropy, winning_branches
from sqlmine.algorithms.trees.grower import Branching, Level, SplitRule
from sqlmine.algorithms.trees.tree import Missing, Split
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, select, subquery
from sqlmine.query.workspace import Record


class InformationGain(SplitRule):
    def choose(self, level: Level) -> dict[int, Branching]:
        smallest = q.number(level.sizes.leaf)
        large_enough = q.ge(q.least(q.internal("low"), q.internal("high")), smallest)
        branches = branches_of(level, lambda cuts: select([q.STAR], subquery(cuts, "all_cuts"), large_enough))
        query = bind(
            "trees/id3/gains",
            branches=branches,
            branch_entropy=entropy(level.columns(), q.internal("n")),
            class_totals=[q.named(q.sum(column), column.name) for column in level.columns()],
            node_entropy=entropy(level.columns(), q.internal("n")),
            smallest_leaf=smallest,
        )
        gains = level.table("gains", "the information gain of each attribute", query)
        return {node: _branching(level, rows) for node, rows in winning_branches(level, branches, gains).items()}


def _branching(level: Level, rows: list[Record]) -> Branching:
    first, feature = rows[0], level.feature(rows[0])
    missing = len(rows) - 1 if rows[-1]["outcome"] is None else None
    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[str, ...], ...] = ()
    if not feature.numeric:
        groups = tuple((row["outcome"],) for row in rows[:missing])
    elif first["cut"] is not None:
        cuts = (level.encoding.threshold(feature, first["cut"], first["next_number"]),)
    split = Split(first["column_number"] - 1, cuts, groups, missing, saw_missing=missing is not None)
    return Branching(split, [level.class_counts(row) for row in rows])


class ID3(TreeClassifier):
    name = "id3"
    title = "ID3 tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS
    pools_categories = False
    missing = Missing.BRANCH

    def rule(self, data: TrainingSet, options: Options) -> SplitRule:
        return InformationGain()
