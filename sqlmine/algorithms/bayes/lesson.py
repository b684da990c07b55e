"""The lesson on naive Bayes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain

from sqlmine.algorithms import text
from sqlmine.algorithms.bayes import params as bayes
from sqlmine.algorithms.bayes.figures import by_class, count_of, counted, fraction
from sqlmine.algorithms.bayes.multinomial import most_telling
from sqlmine.algorithms.bayes.pictures import likelihoods
from sqlmine.algorithms.bayes.posterior import composites
from sqlmine.algorithms.bayes.worked import worked
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.board import MOST_CLASSES
from sqlmine.algorithms.lessons.subject import Row, RowChoice, Subject
from sqlmine.features.schema import OTHER, Feature, Shape
from sqlmine.reports.numerals import added, bracketed, number, plain
from sqlmine.reports.parts import Answer, Beside, Card, Equation, LeftOut, Part

_MOST_TABLES = 8
_MOST_LINES = 12
_COUNTED = "The SQL that counted them"


class BayesLesson(Lesson[bayes.BayesParams]):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.params = self.fitted.params
        self.smoothing = subject.options.get("smoothing", subject.scoring.classifier.options["smoothing"].default)
        # The places and the names of the classes that are shown, the commonest first.
        self.places = sorted(range(len(self.schema.classes)), key=lambda c: -self.params["priors"][c])[:MOST_CLASSES]
        self.classes = [text.shown(self.schema.classes[c]) for c in self.places]

    def learning(self) -> Iterator[Part]:
        yield "Learning is counting: how common each class is, and how common each value is within each class."
        if self.subject.is_weighted:
            yield "The rows have weights, so each count below is a sum of weights."
        if rest := len(self.schema.classes) - len(self.classes):
            yield LeftOut(f"the {rest:,} rarest of the {len(self.schema.classes):,} classes")
        if "total" not in self.params:
            yield "An earlier sqlmine trained this model and did not store its counts, so the shares are decimals."
        yield Card("The priors", list(self._priors()))
        if not all(feature.numeric for feature in self.schema.features):
            yield Card("The likelihoods of the categories", list(self._categories()))
        if any(feature.numeric for feature in self.schema.features):
            yield Card("The bell curves of the numbers", list(self._numbers()))
        for feature, fit in composites(self.fitted).items():
            yield Card(f"The terms of {feature.name}", list(self._terms(feature, fit)))
        if calibration := self.params.get("calibration"):
            yield Card("Calibration", list(self._calibration(calibration)))

    def model(self) -> Iterator[Part]:
        calibrated = ", with the calibration," * ("calibration" in self.params)
        yield f"The priors and the likelihoods above{calibrated} are the whole model."
        yield from self.drawn("likelihoods", *["regions"] * any(f.numeric for f in self.subject.plain_features))

    def prediction(self, row: Row) -> Iterator[Part]:
        return worked(self.subject, row, self.places)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        ranking = self.subject.scoring.classifier.importance
        return {
            "likelihoods": lambda: likelihoods(self.fitted, ranking(self.fitted)),
            **super().pictures(row, features),
        }

    def _most_important(self, *, numeric: bool, most: int) -> tuple[list[int], list[Part]]:
        """The places of such features, and a notice if those are not all."""
        found = [at for at, feature in enumerate(self.schema.features) if feature.numeric == numeric]
        if len(found) <= most:
            return found, []
        importance = self.subject.scoring.classifier.importance(self.fitted)
        notice = LeftOut(f"the {len(found) - most:,} least telling of these {len(found):,} columns")
        return sorted(sorted(found, key=lambda at: -importance[at])[:most]), [notice]

    def _priors(self) -> Iterator[Part]:
        yield "A class's prior is its share of the rows: what we would believe of a row before seeing its values."
        priors = bayes.priors(self.params)
        for c, label in zip(self.places, self.classes, strict=True):
            yield Equation(f"P({label})", fraction(priors[c]), number(priors[c].value))
        yield from self.sql("The prior of each class", _COUNTED, opened=True)

    def _categories(self) -> Iterator[Part]:
        yield "Take the rows of one class. The share of them that have a value is its likelihood, P(value | class)."
        if self.smoothing:
            yield (
                f"Smoothing adds {plain(self.smoothing)} to each value's count, and so {plain(self.smoothing)} for "
                "each of the column's values to the class's count."
            )
        else:
            yield "There is no smoothing."
        chosen, notice = self._most_important(numeric=False, most=_MOST_TABLES)
        tables = [list(self._category(at)) for at in chosen]
        is_narrow = len(self.classes) == 2 and self.subject.rows < 100
        yield from [Beside(tables)] if is_narrow else chain(*tables)
        yield from notice
        yield from self._zeros(chosen)
        yield from self.sql("The likelihood of each category", _COUNTED)

    def _category(self, at: int) -> Iterator[Part]:
        feature, table = self.schema.features[at], bayes.likelihoods(self.params, at)
        size, priors = len(feature.levels), self.params["priors"]
        by_rows = sorted(
            range(size), key=lambda x: -sum(p * own[x].value for p, own in zip(priors, table, strict=True))
        )
        lines = [
            [text.shown(feature.levels[x]), *(counted(table[c][x], self.smoothing, size) for c in self.places)]
            for x in sorted(by_rows[:_MOST_LINES])
        ]
        if lines:
            yield by_class(feature.name, self.classes, lines, f"P({feature.name} | class)")
        if size > _MOST_LINES:
            yield LeftOut(f"the {size - _MOST_LINES:,} rarest of its {size:,} values")
        if feature.pooled:
            yield f"The rare values of {feature.name} are counted together, as {OTHER}."
        if feature.has_missing:
            yield f"A row that lacks {feature.name} is not counted in this table."

    def _zeros(self, chosen: Sequence[int]) -> Iterator[Part]:
        zeros = [
            f"No row of the class {label} has {self.schema.features[at].name} = {text.shown(level)}"
            for at in chosen
            for c, label in zip(self.places, self.classes, strict=True)
            for level, share in zip(self.schema.features[at].levels, bayes.likelihoods(self.params, at)[c], strict=True)
            if not (count_of(share, self.smoothing) if share.denominator else share.value)
        ]
        if zeros:
            others = f", and there {'are' if len(zeros) > 2 else 'is'} {text.counted(len(zeros) - 1, 'more such zero')}"
            effect = (
                "One factor of 0 makes a whole product 0, and so rules the class out whatever the other values say."
            )
            cure = "Here smoothing prevents that." if self.smoothing else "smoothing=1 would prevent that."
            yield Answer(
                "Where is a count 0, and what does that do?",
                [f"{zeros[0]}{others * (len(zeros) > 1)}. {effect} {cure}"],
            )

    def _numbers(self) -> Iterator[Part]:
        yield (
            "A number has too many values to count each. So we take it to follow a normal curve in each class, and "
            "learn that curve's mean and standard deviation. The deviation divides by n, not by n − 1."
        )
        chosen, notice = self._most_important(numeric=True, most=_MOST_LINES)
        yield from self._one_curve(chosen[0])
        lines, raised, shared = [], list[str](), list[str]()
        for at in chosen:
            name, curves = self.schema.features[at].name, bayes.normals(self.params, at)
            cells = (f"{plain(curves[c].mean, 5)} ± {plain(math.sqrt(curves[c].variance), 4)}" for c in self.places)
            lines.append([name, *cells])
            summary = self.params["features"][at].get("summary")
            if summary and [own.variance for own in curves] != [variance for *_, variance in summary["moments"]]:
                (shared if summary["shared"] else raised).append(name)
        yield by_class("", self.classes, lines, "Mean ± standard deviation")
        yield from notice
        if raised:
            yield (
                f"In {', '.join(raised)}, a class's values vary too little to measure, so its deviation is set higher "
                "than the rows give. So narrow a curve would outweigh every other column."
            )
        if shared:
            yield f"In {', '.join(shared)}, a long tail widens one class, so all the classes share one deviation."
        yield from self.sql("The mean and variance", "The SQL that measured them")

    def _one_curve(self, at: int) -> Iterator[Part]:
        """The arithmetic, if the class has few rows."""
        feature, c = self.schema.features[at], self.places[0]
        own = [row.get(feature.input_name) for row in self.subject.named_rows if row["label"] == self.schema.classes[c]]
        values, summary = [x for x in own if x is not None], self.params["features"][at].get("summary")
        if not summary or self.subject.is_weighted or not 0 < len(values) <= _MOST_LINES:
            return
        n, mean, variance = summary["moments"][c]
        if n == len(values) and math.isclose(sum(values) / n, mean):
            of = f"{feature.name} in {self.classes[0]}"
            squares = " + ".join(f"({plain(x)} − {bracketed(plain(mean))})²" for x in values)
            yield Equation(f"mean of {of}", f"({added(map(plain, values))}) / {len(values)}", plain(mean, 5))
            yield Equation(f"deviation of {of}", f"√(({squares}) / {len(values)})", plain(math.sqrt(variance), 4))

    def _terms(self, feature: Feature, fit: bayes.TermCounts) -> Iterator[Part]:
        size, table = len(fit["terms"]), bayes.term_shares(fit)
        if not size:
            yield f"No term stands in enough rows, so {feature.name} says nothing."
            return
        noun, smoothing = "word" if feature.shape == Shape.WORDS else "member", plain(fit["smoothing"])
        yield (
            f"The vocabulary has {text.counted(size, noun)}. A {noun}'s likelihood is (its count in the class + "
            f"{smoothing}) / (the count of all {noun}s in the class + {smoothing} × {size}), where {smoothing} is the "
            f"smoothing. The {noun}s that tell the classes apart best come first."
        )
        lines = [
            [text.shown(fit["terms"][x]), *(counted(table[c][x], fit["smoothing"], size) for c in self.places)]
            for x in most_telling(fit)[:_MOST_LINES]
        ]
        yield by_class(noun, self.classes, lines, f"P({noun} | class)")
        if size > _MOST_LINES:
            yield LeftOut(text.counted(size - _MOST_LINES, f"less telling {noun}"))
        yield from self.sql(f"The likelihood of each term of {feature.name} in", _COUNTED)

    def _calibration(self, calibration: bayes.Calibration) -> Iterator[Part]:
        yield (
            "Columns that repeat each other count the same evidence several times, which makes the products too sure. "
            "So each class's score, the logarithm of its product, is multiplied by a factor of at most 1. Platt "
            "scaling finds the factor that makes the training rows' own classes likeliest."
        )
        yield f"Here the factor is {plain(calibration['factor'])}."
        if any(shifts := calibration["shifts"]):
            each = (f"{plain(shifts[c], 4)} for {label}" for c, label in zip(self.places, self.classes, strict=True))
            yield f"The labels were worse than guessing, so each score also gets a shift: {', '.join(each)}."
        yield from self.sql("Count the rows by their margins", "The SQL that scored the training rows for it")
