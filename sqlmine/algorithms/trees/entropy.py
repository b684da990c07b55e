"""The branches that ID3 and C4.5 weigh by entropy: one per category, or two for a number at its best cut."""

from __future__ import annotations

from sqlmine.algorithms.trees.counting import class_counts
from sqlmine.algorithms.trees.cuts import Cuts
from sqlmine.algorithms.trees.grower import Level, SplitRule
from sqlmine.algorithms.trees.sql import Cte, cte, known, listed
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, formula, select, union_all
from sqlmine.query.workspace import Record

ENTROPY = formula("trees/entropy", p=q.internal("p"))


class EntropyRule(SplitRule):
    @property
    def counts(self) -> str:
        """The CTE with a row per node, attribute, branch (`value`) and class."""
        return "branch_counts" if self.data.numeric else "categories"

    @property
    def has_missing(self) -> bool:
        return any(feature.has_missing for feature in self.data.features)

    @property
    def cuts(self) -> Cuts:
        return Cuts(self, "entropy", fractions=self.data.weighted or (self.spreads_missing and self.has_missing))

    def best_cuts(self, smallest_side: Expr | None, tie: float, apart: Expr | None = None) -> list[Cte]:
        """Turns `numbers` into branches. Gains within `tie` of each other are equal."""
        if not self.data.numeric:
            return []
        parts: list[Fragment] = [select([q.STAR], q.table("categories"))] * bool(self.data.categorical)
        return [
            self.cuts.ordered(known("numbers", any(feature.has_missing for feature in self.data.numeric))),
            *self.cuts.steps(smallest_side, apart=apart),
            cte("best_cuts", "id3/best_cuts", tie=q.double(tie)),
            (self.counts, "", union_all([*parts, bind("trees/id3/number_branches")])),
        ]

    def entropies(self, keys: Expr, *, of_known: bool = False) -> list[Cte]:
        """The CTEs `branches` and `nodes`. The latter has a row for each of `keys`."""
        return [
            cte("shares", "id3/shares", keys=listed("node", "attribute", "value"), counts=q.table(self.counts)),
            cte("branches", "id3/branches", entropy=ENTROPY),
            cte("node_shares", "id3/node_shares", keys=keys, counts=known(self.counts, of_known)),
            cte("nodes", "id3/nodes", keys=keys, entropy=ENTROPY),
        ]

    def read_losers(self, level: Level, query: With) -> None:
        self.read(level, "branches", query, self.counts)
        if self.data.numeric:
            self.read(level, "cuts", query, self.cuts.best_few)

    def branches(self, rows: list[Record]) -> tuple[list[str], list[list[float]], list[float] | None]:
        """A winner's known values in order, their class counts, and those of its missing values."""
        counts = class_counts(self.data.schema, rows, "value")
        missing = counts.pop(None, None)
        values = sorted(map(str, counts))
        return values, [counts[value] for value in values], missing
