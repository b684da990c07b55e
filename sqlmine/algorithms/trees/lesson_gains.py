"""The lessons on ID3, C4.5 and CART, whose attributes compete by the impurity that they remove."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.board import Counts, amount, grouped, joined, share, squared_shares
from sqlmine.algorithms.trees import lesson_pruning
from sqlmine.algorithms.trees.lesson import TreeLesson
from sqlmine.algorithms.trees.printing import outcome
from sqlmine.algorithms.trees.tree import Node, Split, midpoint
from sqlmine.features.schema import Feature
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import figure, fine
from sqlmine.reports.parts import Answer, Beside, Equation, Heading, Part, Table

_MOST_TERMS = 12
_TIMES = "\u00a0×\u00a0"  # a line breaks between terms, not inside one
_MISSING = "missing"


@dataclass(frozen=True)
class _Candidate:
    """An attribute at a node."""

    feature: Feature
    score: Record | None  # its row of the result, if it competed
    branches: list[tuple[str, Counts]]
    cuts: Sequence[Sequence[Record]] = ()  # the best few, the best first
    unknown: Counts | None = None  # the rows that C4.5 puts in no branch


class GainLesson(TreeLesson):
    """That on ID3, which the others amend."""

    impurity_name = "entropy"
    merit = "gain"

    def impurity(self, counts: Counts) -> float:
        whole = sum(counts)
        return self.classifier.impurity([n / whole for n in counts]) if whole else 0.0

    def written_impurity(self, counts: Counts) -> str:
        shares = [share(n, sum(counts)) for n in counts if n > 0]
        return "−" + " − ".join(f"{p} × log₂({p})" for p in shares) if len(shares) <= _MOST_TERMS else ""

    def weighing(self, node: Node) -> Iterator[Part]:
        yield Equation(self.impurity_name, self.written_impurity(node.counts), figure(self.impurity(node.counts)))
        candidates = self._candidates(node)
        ranked = sorted(candidates, key=lambda name: (name != self.tested(node), -self._rank(node, candidates[name])))
        shown = self.in_full([name for name in ranked if len(candidates[name].branches) > 1])
        yield Beside([[Heading(name, 4), *self._worked(node, candidates[name])] for name in shown])
        scores = {name: own.score for name, own in candidates.items() if own.score}
        if len(scores) > 1 or (scores and not shown):
            # In the order of the columns, which gives nothing away, unless some would be cut.
            names = [name for name in (self.features if len(scores) <= 12 else ranked) if name in scores]
            columns = self.columns(node, scores)
            rows = [[name, *(fine(values[name]) for values in columns.values())] for name in names]
            marked = [at for at, name in enumerate(names) if name == self.tested(node)]
            summary = Table(["attribute", *columns], rows, marked, answers=range(1, len(columns) + 1), most=12)
            yield summary if len(shown) >= len(scores) else Answer("What do the other attributes gain?", [summary])
        idle = [name for name in self.features if scores and name not in scores and name not in shown]
        reasons = grouped([{"name": n, "why": self.why_idle(node, n, candidates.get(n))} for n in idle], "why")
        if said := [f"{why}: {joined([row['name'] for row in own])}." for why, own in reasons.items()]:
            yield Answer("Which attributes do not compete, and why?", said, 1)

    def why_idle(self, node: Node, name: str, candidate: _Candidate | None) -> str:
        if candidate and len(candidate.branches) > 1:
            return "A branch would be too small"
        if name in self.tested_above(node):
            return "Already used above" + ", with no cut left that is allowed" * self.features[name].numeric
        return "Only one value here, or too few rows for a second branch"

    def columns(self, node: Node, scores: dict[str, Record]) -> dict[str, dict[str, float]]:
        """Of the table that compares the attributes. The last one decides."""
        return {"gain": {name: row["gain"] for name, row in scores.items()}}

    def _rank(self, node: Node, candidate: _Candidate) -> float:
        return float(candidate.score[self.merit.replace(" ", "_")]) if candidate.score else -1.0

    def scores(self, node: Node) -> dict[str, Record]:
        found = grouped(self.results("scores", node, "gain"), "attribute")
        return {name: found[name][0] for name in self.features if name in found}

    def verdict(self, node: Node) -> Iterator[Part]:
        scores = self.scores(node)
        if self.is_forced(node):
            yield self.forced(node, self.favourite(node, scores)) if scores else "You chose the root, with first_split."
        elif not node.split:
            won = [name for name, row in scores.items() if row["chosen"]]
            yield f"{won[0]} wins, but pruning removes that split." if won else "No split is allowed and worth keeping."
        elif not scores:
            yield f"It tests {self.tested(node)}. What the other attributes would have gained here is not stored."
        else:
            merits = self.eligible(node, scores)
            best = merits.get(winner := str(self.tested(node)), math.inf)
            tied = [name for name, merit in merits.items() if name != winner and abs(merit - best) < 1e-9]
            tie = f" It ties with {joined(tied)}, and the earlier column wins." * bool(tied)
            yield f"{winner} has the highest {self.merit}, so node {node.number} tests it.{tie}"

    def eligible(self, node: Node, scores: dict[str, Record]) -> dict[str, float]:
        return list(self.columns(node, scores).values())[-1]

    def favourite(self, node: Node, scores: dict[str, Record]) -> str | None:
        merits = self.eligible(node, scores)
        return max(merits, key=lambda name: round(merits[name], 12), default=None)

    def _candidates(self, node: Node) -> dict[str, _Candidate]:
        scores, cuts = self.scores(node), grouped(self.recorded("cuts", node), "attribute")
        counted = grouped(self.recorded("branches", node), "attribute")
        found = {}
        for name, feature in self.features.items():
            best = [rows for _, rows in sorted(grouped(cuts.get(name, []), "cut_rank").items())]
            if name in counted:
                found[name] = self._by_value(feature, scores.get(name), counted[name], best)
            elif best:
                found[name] = _Candidate(feature, scores.get(name), self._sides(feature, best[0]), best)
            elif name == self.tested(node):
                found[name] = self.as_split(node, feature, scores.get(name))
            elif name in scores:
                found[name] = self._pruned(node, feature, scores[name])
        return found

    def _pruned(self, node: Node, feature: Feature, score: Record) -> _Candidate:
        """From the catalog, which has the branches of a winner that the tree lacks, but not its threshold."""
        rows = [row for row in self.results("scores", node, "gain") if row["chosen"] and score["chosen"]]
        counts = self.counts(rows, "branch" if "branch" in score else "value")
        unknown, end = counts.pop(None, None), " side" if "branch" in score else " its cut" * feature.numeric
        branches: list[tuple[str, Counts]] = [(f"{value}{end}", own) for value, own in counts.items()]
        return self.with_unknown(_Candidate(feature, score, branches), unknown)

    def as_split(self, node: Node, feature: Feature, score: Record | None) -> _Candidate:
        """The winner, from the tree alone."""
        tests = node.split.conditions(feature) if node.split else []
        pairs = zip(tests, node.children, strict=True)
        return _Candidate(feature, score, [(outcome(test), child.counts) for test, child in pairs if child.weight])

    def _by_value(
        self, feature: Feature, score: Record | None, rows: Sequence[Record], cuts: Sequence[Sequence[Record]]
    ) -> _Candidate:
        counts = self.counts(rows, "value")
        unknown = counts.pop(None, None)
        names = {value: text.shown(str(value)) for value in counts}
        if feature.numeric:
            cut = (score or cuts[0][0]) if cuts else None
            at = text.exact(midpoint(cut["cut"], cut["next_place"])) if cut else ""
            names = {value: f"{value} {at}" if cut else "known" for value in counts}
        return self.with_unknown(
            _Candidate(feature, score, [(names[v], counts[v]) for v in sorted(counts, key=str)], cuts), unknown
        )

    def with_unknown(self, candidate: _Candidate, unknown: Counts | None) -> _Candidate:
        candidate.branches.extend([(_MISSING, unknown)] if unknown else [])
        return candidate

    def _sides(self, feature: Feature, rows: Sequence[Record]) -> list[tuple[str, Counts]]:
        """The two branches of a cut."""
        first, sides = rows[0], ("low", "high")
        side = first.get("missing_side")
        counts = self.counts([row | {"side": row["side"] or side} for row in rows], "side")
        cuts = (
            (midpoint(first["cut"], first["next_place"]),)
            if feature.numeric and first["next_place"] is not None
            else ()
        )
        groups = tuple(tuple({row["value"] for row in rows if row["side"] == s}) for s in sides if not feature.numeric)
        split = Split(0, cuts, groups, sides.index(side) if side else None, saw_missing=bool(side))
        return [(outcome(test), counts[s]) for test, s in zip(split.conditions(feature), sides, strict=True)]

    def _worked(self, node: Node, candidate: _Candidate) -> Iterator[Part]:
        classes = self.classes(node)
        rows = [
            [name, amount(sum(counts)), *classes.cells(counts), figure(self.impurity(counts))]
            for name, counts in candidate.branches
        ]
        if unknown := candidate.unknown:
            rows.append([_MISSING, amount(sum(unknown)), *classes.cells(unknown), ""])
        names = ["branch", "rows", *classes.names, self.impurity_name]
        parts = [Table(names, rows, answers=range(1, len(names)), most=_MOST_TERMS), *self.arithmetic(node, candidate)]
        if len(candidate.cuts) > 1:
            parts = [*self._cuts(node, candidate), *parts]
        if candidate.cuts or not self.replayed:
            yield Answer("Which split is best, and what does it gain?", parts, lines=6)
        else:
            yield from parts

    def _cuts(self, node: Node, candidate: _Candidate) -> Iterator[Part]:
        feature, tried, classes = candidate.feature, candidate.cuts[0][0]["tried"], self.classes(node)
        # Two orders of the categories can give the same split, mirrored.
        distinct: dict[frozenset[str], Sequence[Record]] = {}
        for cut in candidate.cuts:
            distinct.setdefault(frozenset(str(side) for side in self._sides(feature, cut)), cut)
        cuts = list(distinct.values())
        if is_all := len(candidate.cuts) == tried:
            cuts.sort(key=lambda rows: rows[0]["cut"])
        rows = []
        for cut in cuts:
            (name, low), (_, high) = self._sides(feature, cut)
            sides = [":".join(classes.cells(side)) if classes.names[1:] else amount(sum(side)) for side in (low, high)]
            rows.append([name, *sides, fine(cut[0]["gain"])])
        caption = "The candidates" if is_all else f"The best {len(cuts)} of {tried:,} candidates"
        caption += f", as {' : '.join(classes.names)}" if classes.names[1:] else ""
        caption += ", where the value is known" * ("missing_side" not in cuts[0][0] and feature.has_missing)
        yield Table(["test", "passes", "fails", "gain"], rows, [cuts.index(candidate.cuts[0])], caption=caption)

    def gain(self, branches: Sequence[tuple[str, Counts]]) -> tuple[str, float]:
        """The textbook's line, and what it comes to."""
        known = [sum(column) for column in zip(*(counts for _, counts in branches), strict=True)]
        whole, before = sum(known), self.impurity(known)
        after = sum(sum(counts) / whole * self.impurity(counts) for _, counts in branches)
        decimals = 5 if 1e-9 < before - after < 0.005 else 3
        terms = [
            f"{share(sum(counts), whole)}{_TIMES}{figure(self.impurity(counts), decimals)}" for _, counts in branches
        ]
        terms = terms if len(terms) <= _MOST_TERMS else [figure(after, decimals)]
        return " − ".join([figure(before, decimals), *terms]), before - after

    def arithmetic(self, node: Node, candidate: _Candidate) -> Iterator[Part]:
        working, gain = self.gain(candidate.branches)
        name = candidate.feature.name
        gain = candidate.score["gain"] if candidate.score else gain
        yield Equation(f"gain({name})", working, figure(gain), name == self.tested(node))
        if self.replayed and not candidate.score:
            yield Answer("May it compete?", ["It does not compete, since a branch would be too small."], 1)


class C45Lesson(GainLesson):
    merit = "gain ratio"

    def with_unknown(self, candidate: _Candidate, unknown: Counts | None) -> _Candidate:
        return _Candidate(candidate.feature, candidate.score, candidate.branches, candidate.cuts, unknown)

    def as_split(self, node: Node, feature: Feature, score: Record | None) -> _Candidate:
        found = super().as_split(node, feature, score)
        rows = [row for row in self.results("scores", node, "gain") if row["chosen"]]
        counts = self.counts(rows, "value")
        if not (unknown := counts.pop(None, None)):
            return found
        # The tree's counts have the unknown rows shared out among them.
        known = [counts[value] for value in sorted(counts, key=str)]
        return _Candidate(feature, score, list(zip(dict(found.branches), known, strict=False)), (), unknown)

    def why_idle(self, node: Node, name: str, candidate: _Candidate | None) -> str:
        if candidate and candidate.cuts:
            return "No gain is left after the charge for the cuts tried"
        if self.features[name].numeric and not self.replayed:
            return "No cut leaves enough rows on each side and gains more than its charge"
        return super().why_idle(node, name, candidate)

    def is_as_grown(self, node: Node) -> bool:
        rows = [row for row in self._stored(node, "gain") if row["chosen"]]
        if self.replayed or not rows or not node.split:
            return True
        return rows[0]["attribute"] == self.tested(node) and math.isclose(sum(row["n"] for row in rows), node.weight)

    def arithmetic(self, node: Node, candidate: _Candidate) -> Iterator[Part]:
        name, score, whole = candidate.feature.name, candidate.score, node.weight
        (working, gain), sizes = self.gain(candidate.branches), [sum(counts) for _, counts in candidate.branches]
        if candidate.unknown:
            working, gain = f"{share(sum(sizes), whole)} × ({working})", gain * sum(sizes) / whole
            sizes.append(sum(candidate.unknown))
        is_charged = candidate.feature.numeric and bool(score or candidate.cuts)
        yield Equation(f"gain({name})", working, figure(score["gain"] if score and not is_charged else gain))
        if is_charged:
            tried = candidate.cuts[0][0]["tried"] if candidate.cuts else 1
            left = score["gain"] if score else gain - math.log2(tried) / whole
            charge = f"log₂({tried:,})/{amount(whole)}" if candidate.cuts else fine(gain - left)
            if gain - left > 1e-9:  # a single cut costs nothing
                yield Equation("less the charge for the cuts tried", f"{fine(gain)} − {charge}", figure(left))
        if score:
            information = score["split_information"]
            yield Equation("split information", self.written_impurity(sizes), figure(information))
            working = f"{fine(score['gain'])} / {fine(information)}"
            yield Equation("gain ratio", working, figure(score["gain_ratio"]), name == self.tested(node))
        elif self.replayed:
            why = "no gain is left" if is_charged else "fewer than two of its branches are large enough"
            yield Answer("May it compete?", [f"It does not compete, since {why}."], 1)

    def columns(self, node: Node, scores: dict[str, Record]) -> dict[str, dict[str, float]]:
        names = ("gain", "split information", "gain ratio")
        return {column: {name: row[column.replace(" ", "_")] for name, row in scores.items()} for column in names}

    def eligible(self, node: Node, scores: dict[str, Record]) -> dict[str, float]:
        return {
            name: row["gain_ratio"]
            for name, row in scores.items()
            if row["average_gain"] is not None
            and row["gain"] >= row["average_gain"] - 1e-3
            and row["gain_ratio"] > 1e-6
        }

    def verdict(self, node: Node) -> Iterator[Part]:
        scores = self.scores(node)
        average = next((row["average_gain"] for row in scores.values()), None)
        if average is not None and len(scores) > 1:
            gains = {name: row["gain"] for name, row in scores.items()}
            if not math.isclose(sum(gains.values()) / len(gains), average, abs_tol=1e-12):
                many = [name for name in gains if len(self.features[name].levels) >= 0.3 * self.root.weight]
                yield f"The average leaves out {joined(many)}, whose values number 30% of the table's rows or more."
                gains = {name: gain for name, gain in gains.items() if name not in many}
            terms = " + ".join(fine(gain) for gain in gains.values())
            yield Equation("average gain", f"({terms}) / {len(gains)}" * (len(gains) <= _MOST_TERMS), fine(average))
            if eligible := list(self.eligible(node, scores)):
                yield f"Only a gain that reaches the average, less 0.001, may win. That leaves {joined(eligible)}."
        yield from super().verdict(node)
        if node.split and node.split.cuts and self.replayed and scores:
            row = scores[str(self.tested(node))]
            if node.split.cuts[0] != midpoint(row["cut"], row["next_place"], exact=True):
                yield f"The threshold moves down to {text.exact(node.split.cuts[0])}, the nearest value in the table."

    def learning(self) -> Iterator[Part]:
        lowered = {row["node"]: row["threshold"] for rows in self.details("thresholds") for row in rows}
        for node in self.grown.walk():
            if node.split and node.number in lowered:
                node.split = Split(node.split.feature, (lowered[node.number],), saw_missing=node.split.saw_missing)
        return super().learning()

    def pruning(self) -> Iterator[Part]:
        return lesson_pruning.pessimistic(self)


class CARTLesson(GainLesson):
    impurity_name = "Gini"

    def written_impurity(self, counts: Counts) -> str:
        shares = squared_shares(counts)
        return " − ".join(["1", *shares]) if len(shares) <= _MOST_TERMS else ""

    def weighing(self, node: Node) -> Iterator[Part]:
        if node is self.grown and self.replayed and any(len(feature.levels) > 2 for feature in self.features.values()):
            yield (
                "Categories are put in the order of one class's share, and each cut in that order is a candidate. "
                + (
                    "No other subset does better."
                    if len(self.schema.classes) == 2
                    else "With over two classes, several orders are tried."
                )
            )
        yield from super().weighing(node)

    def arithmetic(self, node: Node, candidate: _Candidate) -> Iterator[Part]:
        (working, gain), name = self.gain(candidate.branches), candidate.feature.name
        scored = candidate.score["gain"] if candidate.score else gain
        is_discounted = not math.isclose(gain, scored, rel_tol=1e-6, abs_tol=1e-12)
        yield Equation(f"gain({name})", working, figure(gain if is_discounted else scored), name == self.tested(node))
        if is_discounted:
            low, high = (amount(sum(counts)) for _, counts in candidate.branches)
            working = ""
            if doubts := self.details("doubt"):
                doubt, whole = amount(doubts[0]), amount(node.weight)
                parts = f"{high}/{whole} × {low}/({low} + {doubt}) + {low}/{whole} × {high}/({high} + {doubt})"
                working = f"{fine(gain)} × ({parts})"
            yield Equation("discounted, since a class is rare and a small side may be luck", working, figure(scored))
        for row in self.recorded("merits", node):
            if row["attribute"] == name and abs(row["merit"] - scored) > 1e-12:
                chance = f"({row['places']:,} − 1) × {fine(row['impurity'])} / {amount(node.weight)}"
                yield Equation(
                    "less its categories' gain by chance", f"{fine(scored)} − {chance}", figure(row["merit"])
                )

    def columns(self, node: Node, scores: dict[str, Record]) -> dict[str, dict[str, float]]:
        columns = super().columns(node, scores)
        merits = {row["attribute"]: row["merit"] for row in self.recorded("merits", node)}
        is_corrected = any(abs(merits[name] - gain) > 1e-12 for name, gain in columns["gain"].items() if merits)
        columns = {"discounted gain": columns["gain"]} if any(self.details("doubt")) else columns
        return columns | {"less chance": merits} if is_corrected else columns

    def verdict(self, node: Node) -> Iterator[Part]:
        scores = self.scores(node)
        gains = self.eligible(node, scores)
        if (
            scores
            and node.split
            and not self.is_forced(node)
            and gains[str(self.tested(node))] < max(gains.values()) - 1e-9
        ):
            yield f"{self.tested(node)} wins, once an attribute with many categories loses what it gains by chance."
        else:
            yield from super().verdict(node)

    def pruning(self) -> Iterator[Part]:
        return lesson_pruning.cost_complexity(self)
