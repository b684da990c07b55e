"""ID3 (Quinlan 1986): split on the attribute with the highest information gain, a branch per value.

entropy = - sum over classes of share * log2(share)
gain = entropy(node) - sum over branches of share(branch) * entropy(branch)

A number splits in two at its best cut. Missing values get a branch of their own. Nothing is pruned.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from sqlmine.algorithms.options import Option, Options
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS, TreeClassifier
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.entropy import EntropyRule
from sqlmine.algorithms.trees.grower import Branching, Level, SplitRule
from sqlmine.algorithms.trees.sql import GAIN, NODE, cte, spelled
from sqlmine.algorithms.trees.tree import Missing, Split
from sqlmine.algorithms.trees.winners import SHOWN, chosen_rows, result, rounded, winners
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import With
from sqlmine.query.workspace import Record


class InformationGain(EntropyRule):
    @cached_property
    def query(self) -> With:
        return self._query(None)

    def _query(self, is_first: Expr | None) -> With:
        cut = ["cut", "next_place"] * bool(self.data.numeric)
        candidates = spelled("gains LEFT JOIN best_cuts USING (node, attribute)" if cut else "gains")
        steps = [
            *self.best_cuts(self.smallest_leaf, tie=1e-12),
            *self.entropies(NODE),
            cte("gains", "id3/gains", smallest_leaf=self.smallest_leaf),
            winners(self.encoding, candidates, rounded(GAIN), is_first),
        ]
        return With(steps, result(self.encoding, self.counts, ["gain", "chosen", *cut, "value"]))

    def choose(self, level: Level) -> dict[int, Branching]:
        query = self._query(self.is_first(level)) if level.first else self.query
        found = level.fetch("the information gain of each attribute", query, f"{SHOWN} gain")
        self.read_losers(level, query)
        return {node: self._branching(rows) for node, rows in chosen_rows(self, level, found, "value").items()}

    def _branching(self, rows: list[Record]) -> Branching:
        at, (values, counts, missing) = self.encoding.position(rows[0]), self.branches(rows)
        split = Split(at, missing=None if missing is None else len(values), saw_missing=missing is not None)
        if not (feature := self.data.features[at]).numeric:
            split = replace(split, groups=tuple((value,) for value in values))
        elif rows[0]["cut"] is not None:
            split = replace(split, cuts=(self.encoding.threshold(feature, rows[0]),))
        return Branching(split, counts if missing is None else [*counts, missing])


class ID3(TreeClassifier):
    name = "id3"
    title = "ID3 tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS
    pools_categories = False
    missing = Missing.BRANCH

    def rule(self, encoding: Encoding, options: Options) -> SplitRule:
        return InformationGain(encoding, self.sizes(encoding.data, options))
