"""The lessons on CHAID and QUEST, whose attributes compete by their p-values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.board import Counts, amount, grouped, joined
from sqlmine.algorithms.trees import lesson_pruning
from sqlmine.algorithms.trees.discriminant import category_scores, superclasses
from sqlmine.algorithms.trees.lesson import TreeLesson
from sqlmine.algorithms.trees.tree import Node
from sqlmine.features.moments import Moments
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import bracketed, figure, from_log, plain, precise
from sqlmine.reports.parts import Answer, Beside, Equation, Heading, Part, Table

_MOST_CELLS = 12


def _is_levene(test: Record) -> bool:
    return test.get("test") == "Levene"


class SignificanceLesson(TreeLesson):
    def tests(self, node: Node) -> list[Record]:
        """In the order of the columns."""
        order = list(self.features)
        return sorted(self.results("tests", node, "log_p"), key=lambda row: order.index(row["attribute"]))

    def counted(self, node: Node, heading: str, groups: Sequence[tuple[str, Counts]]) -> Part:
        classes = self.classes(node)
        names, rows = [heading, *classes.names], [[name, *classes.cells(own)] for name, own in groups]
        return Table(names, rows, answers=range(1, len(names)), most=12)

    def chi_square(self, groups: Sequence[Counts], test: Record) -> Iterator[Part]:
        totals = [sum(column) for column in zip(*groups, strict=True)]
        cells = [
            (n, sum(own) * total / sum(totals)) for own in groups for n, total in zip(own, totals, strict=True) if total
        ]
        terms = [f"({precise(n)} − {precise(expected)})²/{precise(expected)}" for n, expected in cells]
        yield Equation("χ²", " + ".join(terms) * (len(terms) <= _MOST_CELLS), figure(test["statistic"]))
        yield Equation(
            "p", f"P(χ² with {amount(test['df'])} df > {figure(test['statistic'])})", from_log(test["log_p"])
        )

    def weighing(self, node: Node) -> Iterator[Part]:
        tests = self.tests(node)
        if not node.depth and self.replayed and any(row.get("test") in (None, "chi-square") for row in tests):
            yield "In χ², a cell adds (count − expected)²/expected. It expects its row's total × its class's share."
        best, by_spread = self.winner(node, tests), self.is_by_spread(node)
        ranked = sorted(tests, key=lambda row: (row is not best, _is_levene(row) != by_spread, self.log_p(row)))
        names = self.in_full(list(grouped(ranked, "attribute"))) if self.replayed else []
        own = grouped(tests, "attribute")
        yield Beside([[Heading(name, 4), *self.worked(node, own[name])] for name in names])
        if tests:
            shown = tests if len(tests) <= 16 else ranked
            summary = self.summary(shown, [at for at, row in enumerate(shown) if row is best])
            yield summary if len(names) == len(own) else Answer("What do all the tests give?", [summary])
        elif node.split:
            yield "The tests at this node are not stored."

    def log_p(self, test: Record) -> float:
        return float(test["log_p"] + test.get("log_multiplier", 0))

    def winner(self, node: Node, tests: Sequence[Record]) -> Record | None:
        return next((row for row in tests if row.get("chosen", row["attribute"] == self.tested(node))), None)

    def is_by_spread(self, node: Node) -> bool:
        return _is_levene(self.winner(node, self.tests(node)) or {})

    def worked(self, node: Node, tests: Sequence[Record]) -> Iterator[Part]:
        raise NotImplementedError

    def summary(self, tests: Sequence[Record], marked: Sequence[int]) -> Part:
        raise NotImplementedError


class CHAIDLesson(SignificanceLesson):
    def _adjusted(self, test: Record) -> str:
        return from_log(min(self.log_p(test), 0))

    def worked(self, node: Node, tests: Sequence[Record]) -> Iterator[Part]:
        test, alpha = tests[0], self.subject.options["alpha_merge"]
        found = next(row for row in self.recorded("merges", node) if row["attribute"] == test["attribute"])
        feature, start, groups = self.features[test["attribute"]], found["start"], found["groups"]
        yield self.counted(node, "interval" if feature.numeric else "value", start)
        parts: list[Part] = []
        if merges := found["merges"]:
            rows = [
                [one, other, from_log(log_p), f"p > {alpha:g}" if is_alike else "too few rows"]
                for one, other, log_p, is_alike in merges
            ]
            parts.append(
                Table(["merge", "with", "p", "because"], rows, caption="The most alike pair merges first", most=12)
            )
        if len(groups) < len(start):
            parts.append(self.counted(node, "group", groups))
        else:
            parts.append(
                "Nothing merges: " + ("two groups are the fewest." if len(groups) == 2 else "all pairs differ.")
            )
        parts += self.chi_square([counts for _, counts in groups], test)
        c, r, ways = len(start), len(groups), from_log(test["log_multiplier"])
        if r < c:
            formula = f"C({c - 1}, {r - 1})" if feature.numeric else f"Stirling's S({c}, {r})"
            formula = f"C({c - 2}, {r - 2}) + {r} × C({c - 2}, {r - 1})" if found["floats"] else formula
            parts.append(Equation(f"ways to merge {c} into {r}", formula, ways))
        working, marked = f"{ways} × {from_log(test['log_p'])}", test["attribute"] == self.tested(node)
        working = f"min(1, {working})" if self.log_p(test) > 0 else working
        parts.append(Equation("adjusted p", working, self._adjusted(test), marked))
        yield Answer("Which values merge, and what is the adjusted p-value?", parts, lines=6)

    def summary(self, tests: Sequence[Record], marked: Sequence[int]) -> Part:
        rows = [
            [
                row["attribute"],
                figure(row["statistic"], 2),
                amount(row["df"]),
                from_log(row["log_p"]),
                from_log(row["log_multiplier"]),
                self._adjusted(row),
            ]
            for row in tests
        ]
        names = ["attribute", "χ²", "df", "p", "ways", "adjusted p"]
        return Table(names, rows, marked, answers=range(1, 6), caption="Adjusted p = p × ways, but at most 1")

    def verdict(self, node: Node) -> Iterator[Part]:
        if not self.replayed and (winner := self.winner(node, self.tests(node))):
            yield f"For {winner['attribute']}, whose merged groups are the branches below:"
            yield from self.chi_square([child.counts for child in node.children], winner)
        alpha, best = self.subject.options["alpha_split"], min(self.tests(node), key=self.log_p, default=None)
        if self.is_forced(node):
            yield self.forced(node, best["attribute"] if best and self.log_p(best) <= math.log(alpha) else None)
        elif node.split:
            yield f"{self.tested(node)} has the smallest adjusted p-value. That is at most {alpha:g}, so it wins."
        elif best:
            yield f"The smallest adjusted p-value, {self._adjusted(best)} for {best['attribute']}, is above {alpha:g}."
        else:
            yield "No attribute leaves two groups that are large enough."

    def pruning(self) -> Iterator[Part]:
        return self.trial_trees(
            "CHAID does not prune. One trial tree grows without a fifth of the rows, and those rows choose how far "
            "each node's class shares are smoothed towards its parent's."
        )


class QUESTLesson(SignificanceLesson):
    def _summaries(self, node: Node, name: str, kind: str = "summaries") -> list[Record]:
        """A number's moments in each class, or the counts of the categories."""
        rows = [row for row in self.recorded(kind, node) if row["attribute"] == name and row["label"] is not None]
        return sorted(rows, key=lambda row: self.schema.classes.index(row["label"]))

    def _by_value(self, rows: Sequence[Record]) -> list[tuple[str, Counts]]:
        return sorted((str(value), counts) for value, counts in self.counts(rows, "value").items())

    def worked(self, node: Node, tests: Sequence[Record]) -> Iterator[Part]:
        test = max(tests, key=lambda row: _is_levene(row) == self.is_by_spread(node))
        rows = self._summaries(node, test["attribute"])
        if test["test"] == "chi-square":
            groups = self._by_value(rows)
            yield self.counted(node, "value", [(text.shown(value), counts) for value, counts in groups])
            yield from self.chi_square([counts for _, counts in groups], test)
            return
        if _is_levene(test):
            yield "Levene's test is ANOVA on x = |value − its class's mean|, and so compares the classes' spread."
            rows = [
                row | {"mean": row["mean_deviation"], "squares": row["squares"] - row["n"] * row["mean_deviation"] ** 2}
                for row in self._summaries(node, test["attribute"], "moments")
            ]
        cells = [[row["label"], amount(row["n"]), precise(row["mean"]), precise(row["squares"])] for row in rows]
        yield Table(["class", "rows", "mean", "Σ(x − mean)²"], cells, answers=range(1, 4), most=12)
        mean = sum(row["n"] * row["mean"] for row in rows) / sum(row["n"] for row in rows)
        between, within = sum(row["n"] * (row["mean"] - mean) ** 2 for row in rows), sum(row["squares"] for row in rows)
        terms = [f"{amount(row['n'])} × {plain(abs(row['mean'] - mean))}²" for row in rows]
        yield Equation("mean of all", "", precise(mean))
        yield Equation("Σ rows × (mean − mean of all)²", " + ".join(terms) * (len(terms) <= 12), precise(between))
        df, df_within, statistic = amount(test["df"]), amount(test["df_within"]), figure(test["statistic"])
        working = f"({precise(between)} / {df}) / ({precise(within)} / {df_within})" * (within > 1e-9 * between)
        yield Equation("F", working, statistic)
        yield Equation("p", f"P(F with {df} and {df_within} df > {statistic})", from_log(test["log_p"]))

    def summary(self, tests: Sequence[Record], marked: Sequence[int]) -> Part:
        rows = [[row["attribute"], row["test"], figure(row["statistic"], 2), from_log(row["log_p"])] for row in tests]
        return Table(["attribute", "test", "F or χ²", "p"], rows, marked, answers=(2, 3))

    def verdict(self, node: Node) -> Iterator[Part]:
        tests, alpha, count = self.tests(node), self.subject.options["alpha"], len(self.features)
        if not (best := self.winner(node, tests)):
            yield (
                f"It tests {self.tested(node)}." if node.split else "No attribute gives a split that is worth keeping."
            )
            return
        name, numbers = best["attribute"], sum(feature.numeric for feature in self.features.values())
        limit, for_spread = (f"{alpha:g}/{n} = {alpha / n:.3g}" for n in (count, count + numbers))
        if self.is_forced(node):
            means = min((row for row in tests if not _is_levene(row)), key=self.log_p)
            spread = min((row for row in tests if _is_levene(row)), key=self.log_p, default=means)
            by_spread = means["log_p"] >= math.log(alpha / count) and spread["log_p"] < math.log(
                alpha / (count + numbers)
            )
            yield self.forced(node, (spread if by_spread else means)["attribute"])
        elif _is_levene(best):
            yield f"No other p-value is below {limit}, but Levene's for {name} is below {for_spread}. So it wins."
        elif best["log_p"] < math.log(alpha / count):
            spread_too = ", so Levene's tests of spread do not count" * bool(numbers)
            yield f"{name} has the smallest p-value. That is below {limit}{spread_too}."
        else:
            spread_too = f", nor any of Levene's below {for_spread}" * bool(numbers)
            yield f"No p-value is below {limit}{spread_too}. {name} has the smallest, and is taken all the same."
        if not node.split:
            yield "But no cut of it leaves enough rows on each side, or pruning has removed the split."
        for row in self.recorded("wanted", node) if node.split else ():
            yield from self._cut(node, name, row["cut"])

    def _cut(self, node: Node, name: str, wanted: float) -> Iterator[Part]:
        assert node.split is not None
        rows = self._summaries(node, name)
        if not self.features[name].numeric:
            groups = self._by_value(rows)
            if len(groups) > 2 and (found := category_scores([counts for _, counts in groups])):
                scores, cut = found
                cells = [
                    [text.shown(value), figure(score)] for score, (value, _) in sorted(zip(scores, groups, strict=True))
                ]
                yield "Each category gets a number on the axis that best separates the classes (CRIMCOORD)."
                yield Table([name, "number"], cells)
                yield f"The discriminant cuts them at {figure(cut)}, or as near to that as leaves enough rows."
            return
        classes = [Moments(row["n"], row["mean"], row["squares"] / row["n"]) for row in rows]
        low, span = min(row["low"] for row in rows), max(row["high"] for row in rows) - min(row["low"] for row in rows)
        scaled = superclasses([Moments(m.n, (m.mean - low) / span, m.variance / span**2) for m in classes])
        sides = [
            (m.n, low + span * m.mean, m.variance * span**2 * m.n / (m.n - 1) if m.n > 1 + 1e-9 else 0.0)
            for m in scaled
        ]
        members = [[text.shown(row["label"])] for row in rows]
        if len(rows) > 2:
            by_mean = sorted(rows, key=lambda row: row["mean"])
            size = min(range(1, len(rows)), key=lambda k: abs(sum(row["n"] for row in by_mean[:k]) - scaled[0].n))
            members = [[text.shown(row["label"]) for row in part] for part in (by_mean[:size], by_mean[size:])]
            yield "Two-means on the classes' means makes two groups of them."
        cells = [
            [f"{letter}: {joined(own, 4)}", amount(n), precise(mean), precise(variance)]
            for letter, own, (n, mean, variance) in zip("AB", members, sides, strict=True)
        ]
        yield Table(["group", "rows n", "mean m", "variance v"], cells)
        yield from _crossing(wanted, span, *sides)
        if node.split.cuts and not math.isclose(node.split.cuts[0], wanted, rel_tol=1e-5, abs_tol=1e-6 * span):
            yield f"That leaves a side too small, so the cut moves to {text.exact(node.split.cuts[0])}."

    def pruning(self) -> Iterator[Part]:
        return lesson_pruning.cost_complexity(self)


def _crossing(cut: float, span: float, one: tuple[float, ...], other: tuple[float, ...]) -> Iterator[Part]:
    (na, ma, va), (nb, mb, vb) = one, other
    if min(va, vb) > (1e-9 * span) ** 2:
        a, b = va - vb, 2 * (ma * vb - mb * va)
        c = mb * mb * va - ma * ma * vb + 2 * va * vb * math.log(na * math.sqrt(vb) / (nb * math.sqrt(va)))
        if abs(a * cut * cut + b * cut + c) <= 1e-7 * (abs(a * cut * cut) + abs(b * cut) + abs(c)):
            yield "The cut is where the groups' normal curves cross, each weighted by its rows: a x² + b x + c = 0."
            yield Equation("a", "vA − vB", precise(a))
            yield Equation("b", "2 (mA vB − mB vA)", precise(b))
            yield Equation("c", "mB² vA − mA² vB + 2 vA vB ln(nA √vB / (nB √vA))", precise(c))
            yield Equation("cut", "the root nearer mA", precise(cut), True)
            return
    if math.isclose(cut, (ma + mb) / 2, abs_tol=1e-9 * span):
        yield "The groups' normal curves give no crossing among the values, so the cut lies midway between the means."
        yield Equation("cut", f"({plain(ma)} + {bracketed(plain(mb))}) / 2", precise(cut), True)
    else:
        yield "One group has no spread, so the cut lies just beside its value."
        yield Equation("cut", "", precise(cut), True)
