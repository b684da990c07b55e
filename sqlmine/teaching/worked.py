"""One prediction, worked through. The figures come from the model's own scoring query."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable

import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.algorithms.bayes import params as bayes
from sqlmine.algorithms.bayes.posterior import composites, log_likelihoods
from sqlmine.algorithms.knn.search import k_of
from sqlmine.display.tables import cell
from sqlmine.features.schema import Feature
from sqlmine.features.terms import terms_of
from sqlmine.query import nodes as q
from sqlmine.query.templates import render
from sqlmine.scoring.explanation import CHOICE
from sqlmine.teaching.page import Part, Shown, Sql
from sqlmine.teaching.subject import Row, Subject

_FURTHER_ROWS = 5
_MOST_TERMS = 60
_MULTINOMIAL = (
    "A term's likelihood is (its count in the class + smoothing) / (the count of all terms in the class + smoothing × "
    "the terms in the vocabulary). A word that stands twice is multiplied in twice."
)


def worked_prediction(subject: Subject, row: Row) -> list[Part]:
    schema, scoring = subject.schema, subject.scoring
    shares = dict(zip(schema.per_class("p"), scoring.probabilities, strict=True))
    found = subject.values(row, {"class": CHOICE} | shares)
    known = row | subject.summaries(row)
    values = {
        feature.name: ["missing" if (value := known[feature.input_name]) is None else value]
        for feature in (*schema.composites, *schema.features)
    }
    winner = found["class"] - 1
    ranked = sorted(range(len(shares)), key=lambda at: (at != winner, -found[schema.per_class("p")[at]]))
    answer = {schema.target.column: [schema.classes[at] for at in ranked]}
    probabilities = [found[schema.per_class("p")[at]] for at in ranked]
    query = subject.query(row, {"prediction": scoring.label, "probability": scoring.probability})
    return [
        "The row:",
        Shown(pa.table(values)),
        *_WORKINGS.get(scoring.classifier.name, _reasons)(subject, row),
        f"So the prediction is {text.shown(schema.classes[winner])}, with probability {probabilities[0]:.4g}.",
        Shown(pa.table([*answer.values(), probabilities], names=[*answer, "probability"]), marked={0}),
        Sql(render(query, subject.engine.dialect), "The query that scores this row", opened=False),
    ]


def _reasons(subject: Subject, row: Row) -> list[Part]:
    reasons = subject.values(row, {"reasons": subject.scoring.explanation.reasons})["reasons"]
    meaning = " ".join((type(subject.scoring.classifier).explain.__doc__ or "").split())
    return [f"What sqlmine_explain says of it. {meaning}", Shown(pa.Table.from_pylist(reasons))]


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


def _neighbours(subject: Subject, row: Row) -> list[Part]:
    schema, near = subject.schema, subject.neighbours(row, more=_FURTHER_ROWS)
    labels = [
        ", ".join(c if n == 1 else f"{c} × {n:g}" for c, n in zip(schema.classes, point.counts, strict=True) if n)
        for point in near
    ]
    table = pa.table(
        [[point.distance for point in near], labels, *map(list, zip(*(point.values for point in near), strict=True))],
        names=["distance", schema.target.column, *(feature.name for feature in schema.features)],
    )
    votes = subject.values(row, {name: q.col(name) for name in schema.per_class("votes")}).values()
    cast = sorted(((float(n), c) for n, c in zip(votes, schema.classes, strict=True) if n), key=lambda vote: -vote[0])
    tally = " to ".join(f"{n:.4g}" for n, _ in cast) + " to 0" * (len(cast) == 1)
    return [
        f"The stored rows by their distance from it. The marked ones vote, as k is {k_of(subject.fitted)}.",
        Shown(table, marked={at for at, point in enumerate(near) if point.votes}),
        f"The vote is {tally}: {', '.join(f'{n:.4g} for {c}' for n, c in cast)}.",
    ]


_WORKINGS: dict[str, Callable[[Subject, Row], list[Part]]] = {"naive_bayes": _bayes, "knn": _neighbours}
