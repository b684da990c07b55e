"""The lesson on naive Bayes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa

from sqlmine.algorithms.bayes import params as bayes
from sqlmine.algorithms.bayes.pictures import likelihoods
from sqlmine.algorithms.bayes.posterior import composites, log_likelihoods
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.subject import Row, RowChoice, Subject
from sqlmine.display.page import Part, Shown
from sqlmine.display.tables import cell
from sqlmine.features.schema import Feature
from sqlmine.features.terms import terms_of
from sqlmine.query import nodes as q

_MOST_TERMS = 60
_MULTINOMIAL = (
    "A term's likelihood is (its count in the class + smoothing) / (the count of all terms in the class + smoothing × "
    "the terms in the vocabulary). A word that stands twice is multiplied in twice."
)


class BayesLesson(Lesson):
    def model(self) -> Iterator[Part]:
        return self.drawn("likelihoods", "regions")

    def prediction(self, row: Row) -> Iterator[Part]:
        yield from _bayes(self.subject, row)

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        ranking = self.subject.scoring.classifier.importance
        return {
            "likelihoods": lambda: likelihoods(self.fitted, ranking(self.fitted)),
            **super().pictures(row, features),
        }


def _bayes(subject: Subject, row: Row) -> list[Part]:
    schema, params = subject.schema, subject.fitted.params
    lines, known = [], row | subject.summaries(row)
    for feature, fit in composites(subject.fitted).items():
        lines += _terms(subject, row, feature, fit)
    for at, feature in enumerate(schema.features):
        value = known[feature.input_name]
        if value is None or not (feature.numeric or value in feature.levels):
            lines.append([f"{feature.name} is missing or unseen", *["left out"] * len(schema.classes)])
        elif feature.numeric:
            densities = [
                f"normal({own.mean:.4g}, {math.sqrt(own.variance):.3g}) gives {own.density(value):.3g}"
                for own in bayes.normals(params, at)
            ]
            lines.append([f"density({feature.name} = {value:g} | class)", *densities])
        else:
            shares = [_share(by_level[feature.levels.index(value)]) for by_level in bayes.likelihoods(params, at)]
            lines.append([f"P({feature.name} = {value} | class)", *shares])
    sums = dict(zip(schema.per_class("sum"), map(q.add, *log_likelihoods(subject.fitted)), strict=True))
    products, priors = [math.exp(min(log, 700)) for log in subject.values(row, sums).values()], bayes.priors(params)
    lines.append(["their product", *map(_small, products)])
    lines.append(["P(class)", *map(_share, priors)])
    lines.append(["product × P(class)", *(_small(p * prior.value) for p, prior in zip(products, priors, strict=True))])
    return [
        "Multiply each class's likelihoods, and then by its prior. Scaled to sum to 1, these are probabilities, "
        "which a calibrated model then tempers.",
        *[_MULTINOMIAL] * bool(schema.unsummarised),
        Shown(
            pa.table(list(map(list, zip(*lines, strict=True))), names=["", *schema.classes]),
            marked={len(lines) - 1},
            most=200,
        ),
    ]


def _terms(subject: Subject, row: Row, feature: Feature, fit: bayes.TermCounts) -> list[list[str]]:
    """A line for each term of the row that the vocabulary has, and one for the rest."""
    found = Counter(subject.values(row, {"found": terms_of(feature)})["found"] or ())
    places, table = {term: at for at, term in enumerate(fit["terms"])}, bayes.term_shares(fit)
    lines = [
        [
            f"P({term} in {feature.name} | class)" + f", {n} times" * (n > 1),
            *(_share(own[places[term]]) for own in table),
        ]
        for term, n in found.items()
        if term in places
    ]
    if len(lines) > _MOST_TERMS:
        lines[_MOST_TERMS:] = [[f"and {len(lines) - _MOST_TERMS:,} more", *["..."] * len(table)]]
    if (unknown := [term for term in found if term not in places]) or not found:
        why = f"not in the vocabulary: {', '.join(unknown)}" if found else f"{feature.name} is missing"
        lines.append([why, *["left out"] * len(table)])
    return lines


def _share(share: bayes.Share) -> str:
    return (f"{'/'.join(map(cell, share.fraction))} = " if share.fraction else "") + (
        f"{share.value:.3f}" if not 0 < share.value < 0.005 else _small(share.value)
    )


def _small(value: float) -> str:
    return f"{value:.3f}" if 0.005 <= value < 1000 else f"{value:.3g}"
