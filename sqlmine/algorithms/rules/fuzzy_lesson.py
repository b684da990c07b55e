"""The lesson on fuzzy rules."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons import board
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.board import by_class, countable_rows
from sqlmine.algorithms.lessons.subject import Row, RowChoice
from sqlmine.algorithms.rules import fuzzy, pictures
from sqlmine.algorithms.rules.fuzzy import FuzzyParams, shares_of, words_of
from sqlmine.algorithms.rules.rows import seen
from sqlmine.algorithms.rules.terms import Terms
from sqlmine.query import nodes as q
from sqlmine.query.functions import Vector
from sqlmine.query.steps import KEPT_ROWS
from sqlmine.reports.numerals import added, bracketed, number, plain
from sqlmine.reports.parts import Answer, Card, Equation, Heading, LeftOut, Part, Table
from sqlmine.reports.picture import Picture, can_plot

_MOST_RULES = 8


def _difference(one: float, other: float) -> str:
    return f"({plain(one, 10)} − {bracketed(plain(other, 10))})"


def _membership(terms: Terms, term: int, value: float) -> str:
    """The arithmetic of a degree between 0 and 1."""
    start, end = terms.cores[term]
    if value < start:
        return f"{_difference(value, terms.cores[term - 1][1])} / {_difference(start, terms.cores[term - 1][1])}"
    return f"{_difference(terms.cores[term + 1][0], value)} / {_difference(terms.cores[term + 1][0], end)}"


def _information(counts: Vector) -> float:
    return float(-counts @ np.log((counts / counts.sum()).clip(1e-300)))


class FuzzyLesson(Lesson[FuzzyParams]):
    @cached_property
    def _terms(self) -> list[Terms]:
        return fuzzy.terms_of(self.fitted)

    def _premise(self, rule: int) -> str:
        return " AND ".join(words_of(self._terms, self.fitted.params["rules"][rule])) or "always"

    def learning(self) -> Iterator[Part]:
        yield Heading("The terms", 3)
        if numeric := fuzzy.numeric_terms(self.fitted):
            yield (
                "A term holds fully, to the degree 1, at the values below, and fades in a straight line to 0 where "
                "the next term holds fully. Unless the option terms places them, they lie at evenly spaced "
                "percentiles from the 10th to the 90th."
            )
            lines = [[own.feature.name, own.meaning()] for own in numeric]
            yield Table(["feature", "where its terms hold fully"], lines)
            yield from self.drawn("memberships")
        if any(not own.feature.numeric for own in self._terms):
            yield "A category is a term that holds fully or not at all."
        yield from self.sql("Each row's membership", "The SQL that gives each row's memberships", first=True)
        if parts := list(self._first_condition()):
            yield Card("The first condition", parts)
        yield Card("A rule's class and weight", list(self._weight()))

    def _first_condition(self) -> Iterator[Part]:
        results = {step.title: step.result for step in self.steps if step.result is not None}
        if (found := results.get("The gain of each column")) is None or "term" not in found.column_names:
            return
        places = {own.text(term): at for at, own in enumerate(self._terms) for term in range(len(own.names))}
        gains = {places[row["term"]]: row["gain"] for row in found.to_pylist() if row["term"] in places}
        yield (
            "At first one empty rule holds every row. A feature would split it into a rule per term, and a row counts "
            "in each by its membership. The gain is the information that this removes, less a price for each added "
            "rule. The information of n rows is n × their entropy, in nats, and the price is 0.6 × √(classes − 1)."
        )
        ranked = sorted(gains, key=lambda at: -round(gains[at], 7))
        lines: list[list[str | float]] = [[self._terms[at].feature.name, gains[at]] for at in ranked]
        premise = self.fitted.params["rules"][0]["premise"]
        table = Table(["feature", "gain"], lines, {0} if premise else (), most=12)
        parts: list[Part] = [table]
        if len(gains) < len(self._terms) and found.num_rows == KEPT_ROWS:
            parts = [
                replace(table, marked=()),
                LeftOut(f"the gains of {len(self._terms) - len(gains):,} more features"),
            ]
        if premise:
            best, counted = premise[0][0], results.get("Sum each class's membership of each term, within each rule")
            own = self._terms[best]
            counts = np.zeros((len(own.names), len(self.schema.classes)))
            rows = counted.to_pylist() if counted else []
            for row in rows:
                if row["column_number"] == best + 1:
                    counts[row["term"] - 1, row["class_number"] - 1] = row["n"]
            # A result is cut short after some rows, which may be in the middle of this feature.
            if rows and best in gains and (rows[-1]["column_number"] > best + 1 or len(rows) < KEPT_ROWS):
                parts += self._gain(own, counts, gains[best])
            parts.append(
                f"So every rule begins with {text.shown(own.feature.name)}. Each new rule is refined in the same way, "
                "for as long as a feature gains and there is room for more rules."
            )
        else:
            parts.append("No feature is worth its added rules, so the empty rule stays.")
        yield Answer("What does each feature gain?", parts, lines=6)
        yield from self.sql("Sum each class's membership", "The SQL that sums the memberships", opened=True, first=True)
        yield from self.sql("The gain of each", "The SQL that gives the gains", first=True)

    def _gain(self, terms: Terms, counts: Vector, gain: float) -> Iterator[Part]:
        groups = [(terms.text(at), own) for at, own in enumerate(counts) if own.any()]
        groups = [("together", counts.sum(axis=0)), *groups]
        whole, *parts = (_information(own) for _, own in groups)
        lines: list[list[str | float]] = [
            [n, by_class(own, self.schema.classes), _information(own)] for n, own in groups
        ]
        yield Table(["rows", "sum of memberships", "information"], lines)
        price = number((whole - sum(parts) - gain) / (len(parts) - 1))
        working = f"{number(whole)} − ({added(parts)}) − {len(parts) - 1} × {price}"
        yield Equation(f"gain of {text.shown(terms.feature.name)}", working, number(gain))

    def _weight(self) -> Iterator[Part]:
        rules, classes, priors = self.fitted.params["rules"], self.schema.classes, self.fitted.params["priors"]
        # The rule with most rows outside its own class has the most to show.
        outside = [(sum(rule["counts"]) - max(rule["counts"]), len(rule["premise"])) for rule in rules]
        at = outside.index(max(outside))
        counts, shares = np.array(rules[at]["counts"]), shares_of(rules[at])
        yield (
            "Each class sums how strongly its rows fire the rule. The class with the largest share is the rule's "
            "class, and that share is its weight."
        )
        asked = {"strength": fuzzy.strength_of(at)}
        fired = [(row, self.subject.values(row, asked)["strength"]) for row in countable_rows(self.subject)]
        lines = [[row["name"], row["label"], strength] for row, strength in fired if strength]
        sums = [sum(line[2] for line in lines if line[1] == label) for label in classes]
        parts: list[Part] = []
        if np.allclose(sums, counts):  # the source may have changed
            parts.append(Table(["row", self.schema.target.column, "strength"], lines, caption="The rows that fire it"))
        best = fuzzy.label_of(self.fitted, rules[at])
        parts.append(f"The sums are {by_class(counts, classes, board.MOST_CLASSES)}, or {number(counts.sum())} in all.")
        working = f"{number(counts[best])} / {number(counts.sum())}"
        if "shares" in rules[at]:
            extra = sum(self.subject.class_weights) / self.subject.rows / (1 - max(priors))
            parts.append(f"So that no rule is certain, {number(extra)} rows with the table's class shares are added.")
            above = f"{number(counts[best])} + {number(extra)} × {number(priors[best])}"
            working = f"({above}) / ({number(counts.sum())} + {number(extra)})"
        parts.append(Equation(f"share of {text.shown(classes[best])}", working, number(shares[best])))
        yield f"Take rule {at + 1}: IF {self._premise(at)}."
        yield Answer("What are its class and its weight?", parts, lines=4)
        yield from self.sql("Weigh each rule", "The SQL that sums the strengths", first=True)

    def model(self) -> Iterator[Part]:
        lines: list[list[str | float]] = []
        for at, rule in enumerate(self.fitted.params["rules"]):
            label, shares = fuzzy.label_of(self.fitted, rule), shares_of(rule)
            lines.append([at + 1, self._premise(at), self.schema.classes[label], shares[label]])
        yield Table(["rule", "IF", "THEN", "weight"], lines, most=48)
        yield from self.drawn("regions")

    def _fired(self, row: Row) -> tuple[list[int], Vector, Vector]:
        """The rules that fire, the strongest first; their strengths; and their class shares."""
        rules = self.fitted.params["rules"]
        asked = q.array([q.cast(fuzzy.strength_of(at), "DOUBLE") for at in range(len(rules))])
        strengths = np.array(self.subject.values(row, {"fired": asked})["fired"])
        fired = [int(at) for at in np.argsort(-strengths, kind="stable") if strengths[at]]
        return fired, strengths[fired], np.array(list(map(shares_of, rules)))[fired]

    def _firing(self, fired: Sequence[int], strengths: Vector, shares: Vector) -> Picture:
        names, parts = [f"rule {at + 1}" for at in fired], strengths[:, None] * shares
        if len(fired) > _MOST_RULES:
            names = [*names[:_MOST_RULES], f"{len(fired) - _MOST_RULES} more"]
            parts = np.vstack([parts[:_MOST_RULES], parts[_MOST_RULES:].sum(axis=0)])
        return pictures.firing(names, parts, self.schema)

    def prediction(self, row: Row) -> Iterator[Part]:
        (fired, strengths, shares), classes = self._fired(row), self.schema.classes
        if not fired:
            outcome = "No rule fires, so the probabilities are the class shares of the training rows."
            yield Answer("Which rules fire?", [outcome])
            return
        premises = [self.fitted.params["rules"][at]["premise"] for at in fired[:_MOST_RULES]]
        used = sorted({(at, term) for premise in premises for at, term in premise})
        asked = {f"degree_{at}_{t}": self._terms[at].membership(t, seen(self._terms[at].feature)) for at, t in used}
        degrees = dict(zip(used, map(float, self.subject.values(row, asked).values() if used else ()), strict=True))
        known = row | self.subject.summaries(row)
        parts: list[Part] = []
        for (at, term), degree in degrees.items():
            own, value = self._terms[at], known[self._terms[at].feature.input_name]
            absent = value is None or not (own.feature.numeric or value in own.feature.levels)
            working = _membership(own, term, value) if degree < 1 else "1 (a missing value drops out)" * absent
            parts.append(Equation(f"degree of “{own.text(term)}”", working, number(degree)))
        numeric = [self._terms[at] for at in dict(used) if self._terms[at].feature.numeric]
        parts += [[pictures.memberships(numeric, known)]] if numeric and can_plot() else []
        lines = [
            [str(at + 1), self._premise(at), by_class(own, classes)] for at, own in zip(fired, shares, strict=True)
        ]
        yield Table(["rule", "IF", "class shares"], lines, most=_MOST_RULES, caption="The rules that the row fires")
        yield "First, the degree to which each term holds for the row."
        yield Answer("Find the row's degree in each term.", parts, lines=4)
        yield "A rule fires as strongly as the product of its terms' degrees."
        parts = [
            Equation(
                f"strength of rule {at + 1}",
                " × ".join(number(degrees[feature, term]) for feature, term in premise),
                number(strength),
            )
            for at, premise, strength in zip(fired, premises, strengths, strict=False)
        ]
        if len(fired) > _MOST_RULES:
            parts.append("The weaker rules are summed in the last term of each grade.")
        parts += [[self._firing(fired, strengths, shares)]] if can_plot() else []
        yield Answer("How strongly does each rule fire?", parts, lines=4)
        yield "A class's grade adds up each rule's strength times that class's share of the rule."
        grades = strengths @ shares
        likeliest = board.likeliest(grades)
        for at in likeliest:
            products = [
                f"{number(s)} × {number(p)}" for s, p in zip(strengths[:_MOST_RULES], shares[:, at], strict=False)
            ]
            products += [number(float(strengths[_MOST_RULES:] @ shares[_MOST_RULES:, at]))] * (len(fired) > _MOST_RULES)
            yield Equation(f"grade of {text.shown(classes[at])}", " + ".join(products), number(grades[at]))
        yield "A probability is a grade's share of all the grades."
        faint = fuzzy.PRIOR_STRENGTH * np.array(self.fitted.params["priors"])
        for at in likeliest:
            p, working = (grades + faint)[at] / (grades + faint).sum(), f"{number(grades[at])} / {number(grades.sum())}"
            if not math.isclose(p, grades[at] / grades.sum(), rel_tol=2e-4):  # the priors' tiny say shows
                working = (
                    f"({number(grades[at])} + {number(faint[at])} from its prior) / {number((grades + faint).sum())}"
                )
            yield Equation(f"P({text.shown(classes[at])})", working, number(p))
        yield from board.other_classes(self.schema.classes)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        def memberships() -> Picture:
            return pictures.memberships(numeric, None if row is None else self.subject.row(row))

        numeric = fuzzy.numeric_terms(self.fitted)
        found: Pictures = {"memberships": memberships} if numeric else {}
        firing: Pictures = {"firing": lambda: self._firing(*self._fired(self.subject.row(row)))}
        return found | super().pictures(row, features) | firing
