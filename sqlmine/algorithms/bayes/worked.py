"""Bayes's rule for one row, written out. The last line ends in what the model's own query gives."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmine.algorithms import text
from sqlmine.algorithms.bayes import params as bayes
from sqlmine.algorithms.bayes.figures import by_class, factor
from sqlmine.algorithms.bayes.posterior import composites
from sqlmine.algorithms.lessons.subject import Row, Subject
from sqlmine.features.terms import terms_of
from sqlmine.reports.numerals import added, bracketed, number, plain
from sqlmine.reports.parts import Answer, Card, Equation, LeftOut, Part, Verbatim

_MOST_FACTORS = 24
_MOST_DENSITIES = 6
_LARGEST_LOG = 200  # beyond this, a product nears the end of what a double holds
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class _Factor:
    """What one value says, by class."""

    name: str
    written: list[str]
    logs: list[float]


def worked(subject: Subject, row: Row, places: Sequence[int]) -> Iterator[Part]:
    """For the classes at these `places`."""
    schema, params = subject.schema, subject.fitted.params
    results = dict(zip(schema.per_class("p"), subject.scoring.probabilities, strict=True))
    board = _Board(subject, places, list(subject.values(row, results).values()))
    board.read_values(row | subject.summaries(row))
    board.read_terms(row)
    logs = [sum(own.logs[c] for own in board.factors) for c in range(len(schema.classes))]
    if len(board.factors) > _MOST_FACTORS:
        rest = board.factors[_MOST_FACTORS - 1 :]
        together = [sum(own) for own in zip(*(own.logs for own in rest), strict=True)]
        board.factors[_MOST_FACTORS - 1 :] = [_of_logs(f"the other {len(rest):,} values together", together)]
        board.notes.append(LeftOut(f"the single likelihoods of {len(rest):,} values"))
    by_logs = "calibration" in params or any(_LARGEST_LOG < abs(log) < math.inf for log in logs)

    yield Card("The likelihood of each of its values", [*board.densities, *board.table(by_logs), *board.notes])
    if max(logs) == -math.inf:
        why = "Every class has a likelihood of 0, so the row says nothing, and the priors answer."
        priors = [factor(prior) for prior in bayes.priors(params)]
        last = [Equation(f"P({label} | row)", priors[c], plain(board.shares[c], 4)) for c, label in board.classes]
        yield Card("Bayes's rule", [Answer("What is each class's probability?", [why, *last])])
    else:
        yield Card("Bayes's rule", list(board.sums(logs) if by_logs else board.products(logs)))


class _Board:
    def __init__(self, subject: Subject, places: Sequence[int], shares: list[float]) -> None:
        self.subject, self.params, self.shares = subject, subject.fitted.params, shares
        self.classes = [(c, text.shown(subject.schema.classes[c])) for c in places]
        self.factors: list[_Factor] = []
        self.densities: list[Part] = []
        self.notes: list[Part] = []

    def read_values(self, row: Row) -> None:
        for at, feature in enumerate(self.subject.schema.features):
            value = row[feature.input_name]
            if value is None:
                self.notes.append(f"{feature.name} is missing, so it gives no factor.")
            elif feature.numeric:
                if feature.clamped and not feature.low <= value <= feature.high:
                    value = min(max(value, feature.low), feature.high)
                    self.notes.append(f"{feature.name} lies beyond the training rows, and counts as {plain(value)}.")
                self._read_number(f"{feature.name} = {plain(value)}", value, bayes.normals(self.params, at))
            elif value in feature.levels:
                shares = [own[feature.levels.index(value)] for own in bayes.likelihoods(self.params, at)]
                self.factors.append(_of_shares(f"{feature.name} = {text.shown(value)}", shares))
            else:
                self.notes.append(f"No training row has {feature.name} = {text.shown(value)}, so it gives no factor.")

    def _read_number(self, name: str, x: float, curves: Sequence[bayes.Normal]) -> None:
        logs = [math.log(own.density(own.mean)) - (x - own.mean) * (x - own.mean) / 2 / own.variance for own in curves]
        self.factors.append(found := _of_logs(name, logs))
        if not self.densities:
            self.densities += [
                "A number's likelihood is the height of its class's normal curve at that number. For example:",
                Verbatim("density = exp(−(x − mean)² / (2 × deviation²)) / (deviation × √(2π))", "formula"),
            ]
            for c, label in self.classes[:_MOST_DENSITIES]:
                mean, deviation = bracketed(plain(curves[c].mean)), plain(math.sqrt(curves[c].variance))
                working = f"exp(−({plain(x)} − {mean})² / (2 × {deviation}²)) / ({deviation} × √(2π))"
                self.densities.append(Equation(f"density({name} | {label})", working, found.written[c]))

    def read_terms(self, row: Row) -> None:
        for feature, fit in composites(self.subject.fitted).items():
            found = Counter(self.subject.values(row, {"found": terms_of(feature)})["found"] or ())
            places, table = {term: at for at, term in enumerate(fit["terms"])}, bayes.term_shares(fit)
            for term, n in found.items():
                if term in places:
                    name = f"{text.shown(term)} in {feature.name}" + f", {n} times" * (n > 1)
                    self.factors.append(_of_shares(name, [own[places[term]] for own in table], n))
            if unknown := [term for term in found if term not in places]:
                self.notes.append(f"What is not in the vocabulary gives no factor: {text.listed(unknown)[1:-1]}.")
            if not found:
                self.notes.append(f"{feature.name} is missing or empty, so it gives no factor.")

    def table(self, by_logs: bool) -> Iterator[Part]:
        def cell(own: _Factor, c: int) -> str:
            if not by_logs:
                return own.written[c]
            return f"ln({own.written[c]}) = " * (not own.written[c].startswith("exp")) + _log(own.logs[c])

        if by_logs:
            why = "Calibration works on logarithms" if "calibration" in self.params else "A product could underflow"
            yield f"{why}, so we take the logarithm of each likelihood, and add where we would have multiplied."
        if lines := [[own.name, *(cell(own, c) for c, _ in self.classes)] for own in self.factors]:
            yield by_class("", [label for _, label in self.classes], lines, "ln " * by_logs + "P(value | class)")

    def products(self, logs: Sequence[float]) -> Iterator[Part]:
        priors, products = bayes.priors(self.params), list(map(math.exp, logs))
        joints = [product * prior.value for product, prior in zip(products, priors, strict=True)]
        # The textbook's three decimals, where they leave a digit of every figure.
        short = number if all(not joint or 0.005 <= joint < 1 for joint in joints) else lambda x: plain(x, 4)
        yield "The naive step: we take the values to be independent within a class, and so multiply their likelihoods."
        for c, label in self.classes:
            yield Equation(f"P(row | {label})", " × ".join(own.written[c] for own in self.factors), short(products[c]))
        yield "Multiply each by its class's prior."
        for c, label in self.classes:
            working = f"{short(products[c])} × {factor(priors[c])}"
            yield Equation(f"P(row | {label}) × P({label})", working, short(joints[c]))
        yield f"Divide each by their sum, so that they add up to 1.{' That needs more digits.' * (short is number)}"
        yield from self._normalised(joints)

    def sums(self, logs: Sequence[float]) -> Iterator[Part]:
        priors, calibration = bayes.priors(self.params), self.params.get("calibration")
        scores = [log + _ln(prior.value) for log, prior in zip(logs, priors, strict=True)]
        yield "A class's score is the sum of its logarithms and that of its prior."
        for c, label in self.classes:
            terms = [*(_log(own.logs[c]) for own in self.factors), f"ln({factor(priors[c])})"]
            yield Equation(f"score of {label}", added(terms), _log(scores[c]))
        if calibration:
            times, shifts = calibration["factor"], calibration["shifts"]
            tempered = [times * score + shift for score, shift in zip(scores, shifts, strict=True)]
            yield f"Calibration multiplies each score by its factor{', and adds its shift' * any(shifts)}."
            for c, label in self.classes:
                working = added([f"{plain(times)} × ({_log(scores[c])})", *[_log(shifts[c])] * any(shifts)])
                yield Equation(f"calibrated score of {label}", working, _log(tempered[c]))
            scores = tempered
        yield "Undo the logarithm. Taking the best score from each first keeps their ratios, and the numbers in range."
        weights = [math.exp(score - max(scores)) for score in scores]
        for c, label in self.classes:
            working = f"exp({_log(scores[c])} − {_log(max(scores))})".replace("− −", "+ ")
            yield Equation(f"weight of {label}", working, plain(weights[c], 4))
        yield "Divide each by their sum, so that they add up to 1."
        yield from self._normalised(weights, 4)

    def _normalised(self, weights: Sequence[float], digits: int = 5) -> Iterator[Part]:
        shown = {c: plain(weights[c], digits) for c, _ in self.classes}
        rest = [own for c, own in enumerate(weights) if c not in shown]
        total = " + ".join([*shown.values(), *[plain(sum(rest), digits)] * bool(rest)])
        if rest:
            yield LeftOut(f"the {len(rest):,} rarest classes, which are together the last term of the sum")
        if len(weights) > 3:
            yield Equation("their sum", total, divisor := plain(sum(weights), 5))
        else:
            divisor = f"({total})"
        for c, label in self.classes:
            working, is_best = f"{shown[c]} / {divisor}", self.shares[c] == max(self.shares)
            yield Equation(f"P({label} | row)", working, plain(self.shares[c], 4), is_best)


def _of_shares(name: str, shares: Sequence[bayes.Share], times: int = 1) -> _Factor:
    written = [factor(own) if times == 1 else f"({factor(own)}){str(times).translate(_RAISED)}" for own in shares]
    return _Factor(name, written, [times * _ln(own.value) for own in shares])


def _of_logs(name: str, logs: list[float]) -> _Factor:
    written = [f"exp({_log(log)})" if _LARGEST_LOG < abs(log) < math.inf else plain(math.exp(log), 4) for log in logs]
    return _Factor(name, written, logs)


def _ln(share: float) -> float:
    return math.log(share) if share else -math.inf


def _log(log: float) -> str:
    """A logarithm's decimals are its number's digits, so it keeps four."""
    return "−∞" if log == -math.inf else number(round(log, 4), 4)
