"""One prediction, worked through. The figures come from the model's own scoring query."""

from __future__ import annotations

import math
from collections.abc import Callable

import pyarrow as pa

from sqlmine.algorithms import text
from sqlmine.display.tables import cell
from sqlmine.query import nodes as q
from sqlmine.query.templates import render
from sqlmine.scoring.explanation import CHOICE
from sqlmine.teaching.page import Part, Shown, Sql
from sqlmine.teaching.subject import Row, Subject

_FURTHER_ROWS = 5


def worked_prediction(subject: Subject, row: Row) -> list[Part]:
    schema, scoring = subject.schema, subject.scoring
    shares = dict(zip(schema.per_class("p"), scoring.probabilities, strict=True))
    found = subject.values(row, {"class": CHOICE} | shares)
    values = {
        feature.name: ["missing" if (value := row[feature.input_name]) is None else value]
        for feature in schema.features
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
    fractions = {
        (
            found.get("attribute"),
            found.get("category"),
            found["label"],
        ): f"{cell(found['numerator'])}/{cell(found['denominator'])} = "
        for step in subject.steps
        if step.result is not None and "denominator" in step.result.column_names
        for found in step.result.to_pylist()
    }
    lines = []
    for feature, fit in zip(schema.features, params["features"], strict=True):
        value = row[feature.input_name]
        if value is None or not (feature.numeric or value in feature.levels):
            lines.append([f"{feature.name} is missing or unseen", *["left out"] * len(schema.classes)])
        elif feature.numeric:
            bells = zip(fit["means"], fit["variances"], strict=True)
            densities = [f"normal({m:.4g}, {math.sqrt(v):.3g}) gives {_density(value, m, v):.3g}" for m, v in bells]
            lines.append([f"density({feature.name} = {value:g} | class)", *densities])
        else:
            own = [shares[feature.levels.index(value)] for shares in fit["likelihoods"]]
            cells = [
                f"{fractions.get((feature.name, value, c), '')}{p:.3f}"
                for c, p in zip(schema.classes, own, strict=True)
            ]
            lines.append([f"P({feature.name} = {value} | class)", *cells])
    scores = subject.values(row, {name: q.col(name) for name in schema.per_class("score")})
    joint, priors = [math.exp(min(score, 700)) for score in scores.values()], params["priors"]
    lines.append(["their product", *(_small(p / prior) for p, prior in zip(joint, priors, strict=True))])
    lines.append(
        [
            "P(class)",
            *(f"{fractions.get((None, None, c), '')}{p:.3f}" for c, p in zip(schema.classes, priors, strict=True)),
        ]
    )
    lines.append(["product × P(class)", *map(_small, joint)])
    return [
        "Multiply each class's likelihoods, and then by its prior. Scaled to sum to 1, these are probabilities.",
        Shown(
            pa.table(list(map(list, zip(*lines, strict=True))), names=["", *schema.classes]),
            marked={len(lines) - 1},
            most=200,
        ),
    ]


def _density(value: float, mean: float, variance: float) -> float:
    return math.exp(-((value - mean) ** 2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)


def _small(value: float) -> str:
    return f"{value:.3f}" if 0.005 <= value < 1000 else f"{value:.3g}"


def _neighbours(subject: Subject, row: Row) -> list[Part]:
    schema, near = subject.schema, subject.neighbours(row, more=_FURTHER_ROWS)
    counts = list(zip(schema.classes, schema.per_class("n"), strict=True))
    labels = [", ".join(c if point[n] == 1 else f"{c} × {point[n]:g}" for c, n in counts if point[n]) for point in near]
    columns = [[point[f"value_{feature.alias}"] for point in near] for feature in schema.features]
    table = pa.table(
        [[point["distance"] for point in near], labels, *columns],
        names=["distance", schema.target.column, *(feature.name for feature in schema.features)],
    )
    votes = subject.values(row, {name: q.col(name) for name in schema.per_class("votes")}).values()
    cast = sorted(((float(n), c) for n, c in zip(votes, schema.classes, strict=True) if n), key=lambda vote: -vote[0])
    tally = " to ".join(f"{n:.4g}" for n, _ in cast) + " to 0" * (len(cast) == 1)
    return [
        f"The stored rows by their distance from it. The marked ones vote, as k is {subject.fitted.params['k']}.",
        Shown(table, marked={at for at, point in enumerate(near) if point["votes"]}),
        f"The vote is {tally}: {', '.join(f'{n:.4g} for {c}' for n, c in cast)}.",
    ]


_WORKINGS: dict[str, Callable[[Subject, Row], list[Part]]] = {"naive_bayes": _bayes, "knn": _neighbours}
