"""QUEST (Loh and Shih 1997): choose the attribute by a statistical test, and only then its cut.

Numbers are tested by ANOVA and, failing that, by Levene's test; categories by chi-square. The cut is where
two normal densities cross. Categories first become numbers (CRIMCOORD). Pruning is CART's.
"""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa

from sqlmine.algorithms.options import Option, Options, flag, positive
from sqlmine.algorithms.trees import tails
from sqlmine.algorithms.trees.classifier import SIZE_OPTIONS
from sqlmine.algorithms.trees.cost_complexity import CostComplexityTree
from sqlmine.algorithms.trees.counting import class_counts
from sqlmine.algorithms.trees.cuts import Cuts
from sqlmine.algorithms.trees.discriminant import category_order, discriminant_cut
from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.grower import Branching, Level, Sizes, SplitRule
from sqlmine.algorithms.trees.sql import Cte, cte, known, listed, more, spelled
from sqlmine.algorithms.trees.winners import SHOWN, chosen_rows
from sqlmine.features.moments import Moments
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import With, bind, select, union_all
from sqlmine.query.workspace import Record

_TESTS = ["node", "column_number", "attribute", "test", "statistic", "df", "df_within"]


class Discriminant(SplitRule):
    def __init__(self, encoding: Encoding, sizes: Sizes, alpha: float) -> None:
        super().__init__(encoding, sizes)
        self._alpha = alpha
        self._cuts = Cuts(self, "gini", any(f.has_missing for f in self.data.features), fractions=self.data.weighted)
        self._edges = [cte("edges", "quest/bin_edges", bins=_stored_edges(encoding))] if encoding.bins else []
        self._numbers = "edges" if encoding.bins else "numbers"

    def choose(self, level: Level) -> dict[int, Branching]:
        found = level.fetch("test each attribute", self._tests, f"{' '.join(_TESTS)} log_p chosen")
        level.work.stop_if_changed(f"the splits at depth {level.depth}", f"tests_{level.depth}")
        if not found.num_rows:
            return {}
        names = [name for name in _TESTS if name in found.column_names]
        tests = found.group_by(names, use_threads=False).aggregate([])
        statistic, df, df_within = (tests[name].to_numpy().astype(float) for name in _TESTS[-3:])
        by_chi_square = np.array(tests["test"].to_pylist()) == "chi-square"
        log_p = np.where(by_chi_square, tails.chi2_log_p(statistic, df), tails.f_log_p(statistic, df, df_within))
        rows = tests.append_column("log_p", pa.array(log_p)).to_pylist()
        best = self._most_significant([row for row in rows if self.may_win(level, row)])

        def marked() -> list[Record]:
            return [row | {"chosen": row is best.get(row["node"])} for row in rows]

        level.work.show(lambda: pa.Table.from_pylist(marked()))
        level.detail("tests", marked)
        level.detail("summaries", found.to_pylist)
        if self.data.numeric:
            self.read(level, "moments", self._tests, "moments")
        if level.work.recording:
            level.work.steps[-1].rows = len(rows)  # only the tests are shown
        rule = "Each node takes the smallest p-value. Levene's counts only if no other is small."
        level.work.note("first_split has settled the root's attribute." if level.first else rule)
        if not best:
            return {}
        key, summaries = names[1], defaultdict(list)
        chosen = [
            node in best and best[node][key] == own
            for node, own in zip(*found.select(names[:2]).to_pydict().values(), strict=True)
        ]
        for row in found.filter(chosen).to_pylist():
            if row["label"] is not None:
                summaries[row["node"]].append(row)
        return self._split(level, summaries)

    @cached_property
    def _tests(self) -> With:
        """A row per test, repeated beside the class moments or the counts from which the winner's cut will come."""
        steps, parts = list(self._edges), []

        def candidates(name: str, counts: str) -> Cte:
            source = known(counts, self._cuts.missing)
            return cte(name, "quest/candidates", counts=q.table(counts), known=source, smallest_leaf=self.smallest_leaf)

        if self.data.numeric:
            steps.append(candidates("known_numbers", self._numbers))
            steps += [cte(name, f"quest/{name}") for name in ("moments", "samples", "squares", "f_tests")]
            parts.append(bind("trees/quest/tested_numbers"))
        if self.data.categorical:
            steps.append(candidates("known_categories", "categories"))
            steps.append(
                cte("chi_squares", "chi_square", keys=listed("node", "attribute"), counts=q.table("known_categories"))
            )
            parts.append(bind("trees/quest/tested_categories", no_moments=more(*[q.NULL] * 4 * len(parts))))
        moments = ["mean", "squares", "low", "high"] * bool(self.data.numeric)
        columns = listed(
            "node",
            *self.encoding.shown(q.internal("attribute", "tests")),
            *_TESTS[3:],
            "value",
            self.encoding.shown_label,
            "n",
            *moments,
        )
        key = self.encoding.column_number if self.encoding.by_name else q.internal("column_number")
        order = [*q.ascending([q.internal("node"), q.internal("test"), key, q.internal("value")]), q.internal("label")]
        final = bind("query/in_order", columns=columns, source=q.table("tests"), order=listed(*order))
        return With([*steps, ("tests", "", union_all(parts))], final)

    def _most_significant(self, rows: list[Record]) -> dict[int, Record]:
        tests: dict[tuple[int, bool], list[Record]] = defaultdict(list)
        for row in rows:
            tests[row["node"], row["test"] == "Levene"].append(row)
        attributes, numeric, position = len(self.data.features), len(self.data.numeric), self.encoding.position
        chosen = {node: tails.most_significant(own, position) for (node, levene), own in tests.items() if not levene}
        for node, best in chosen.items():
            if best["log_p"] >= math.log(self._alpha / attributes) and tests[node, True]:
                spread = tails.most_significant(tests[node, True], position)
                chosen[node] = spread if spread["log_p"] < math.log(self._alpha / (attributes + numeric)) else best
        return chosen

    def _split(self, level: Level, summaries: dict[int, list[Record]]) -> dict[int, Branching]:
        """Python finds the discriminant's cut, and SQL the rows on its sides."""
        data, encoding, cuts = self.data, self.encoding, self._cuts
        wanted, places = {}, []
        for node, rows in summaries.items():
            at = encoding.position(rows[0])
            if data.features[at].numeric:
                rows.sort(key=lambda row: data.schema.classes.index(row["label"]))
                classes = [Moments(row["n"], row["mean"], row["squares"] / row["n"]) for row in rows]
                cut = discriminant_cut(classes, min(row["low"] for row in rows), max(row["high"] for row in rows))
            else:
                counts = class_counts(data.schema, rows, "value")
                values = sorted(map(str, counts))
                order, low = category_order([counts[value] for value in values])
                places += [(node, encoding.key(at), values[which], place) for place, which in enumerate(order, 1)]
                cut = low + 0.5
            wanted[node] = (node, encoding.key(at), cut)
        level.detail("wanted", lambda: [{"node": node, "cut": cut} for node, _, cut in wanted.values()])
        keys = {"node": "INTEGER", "attribute": "VARCHAR" if encoding.by_name else "INTEGER"}
        steps = [*self._edges, ("wanted", "", q.rows(keys | {"wanted_cut": "DOUBLE"}, list(wanted.values())))]
        if data.categorical:
            given = q.rows(keys | {"value": "VARCHAR", "place": "INTEGER"}, places)
            steps.append(
                ("places", "CRIMCOORD puts the categories on the axis that best separates the classes.", given)
            )
        numbers, categories = (
            spelled(f"{name} JOIN wanted USING (node, attribute)") for name in (self._numbers, "categories")
        )
        steps += [
            cuts.ordered(numbers if data.numeric else None, categories if data.categorical else None),
            *cuts.steps(self.smallest_leaf),
            cte("nearest", "quest/nearest", ties=cuts.ties),
            ("winners", "", select([q.STAR], q.table("nearest"), q.internal("chosen"))),
        ]
        found = level.fetch("the rows on each side of the discriminant's cut", With(steps, cuts.result()), SHOWN)
        return {
            node: cuts.branching(rows, self._threshold(rows[0], wanted[node][2]))
            for node, rows in chosen_rows(self, level, found, "branch").items()
        }

    def _threshold(self, row: Record, wanted: float) -> float | None:
        """The wanted cut in a few digits, if it parts the rows as the chosen one does. With bins, the bin's edge."""
        if self.encoding.bins:
            return float(row["cut"])
        if "cut" not in row or not row["cut"] <= wanted < row["next_place"]:
            return None
        shortened = (float(f"{near:.7g}") for near in (wanted, wanted - abs(wanted) * 1e-6))
        return next((short for short in shortened if row["cut"] <= short < row["next_place"]), wanted)


def _stored_edges(encoding: Encoding) -> Expr:
    records = [
        (at, code, edge)
        for at, feature in enumerate(encoding.data.features, 1)
        if feature.numeric
        for code, edge in enumerate(encoding.bins[feature.name].upper_edges)
    ]
    edges = q.rows({"column_number": "INTEGER", "bin": "INTEGER", "up_to": "DOUBLE"}, records)
    return encoding.data.work.table("bins", "List the bins", bind("trees/counting/bins", edges=edges))


class QUEST(CostComplexityTree):
    name = "quest"
    title = "QUEST tree"
    options: ClassVar[dict[str, Option]] = SIZE_OPTIONS | {"prune": flag(True), "alpha": positive(0.05, 1)}

    def encoding(self, data: TrainingSet, options: Options) -> Encoding:
        data.check_magnitudes(self.name)
        return super().encoding(data, options)

    def rule(self, encoding: Encoding, options: Options) -> SplitRule:
        return Discriminant(encoding, self.sizes(encoding.data, options), options["alpha"])
