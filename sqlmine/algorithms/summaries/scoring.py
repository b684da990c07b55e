"""The stages that compute the summary features of a row, and that name the terms behind them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sqlglot import exp

from sqlmine.algorithms.rule import SUMMARY
from sqlmine.algorithms.summaries import discriminant, term_scores
from sqlmine.algorithms.summaries.summary import Summary, own, score_names
from sqlmine.features import terms
from sqlmine.features.reading import unchecked
from sqlmine.features.schema import Feature, Schema, Shape
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import formula
from sqlmine.scoring.explanation import terms_behind
from sqlmine.scoring.plan import Stage
from sqlmine.scoring.scores import first_largest

# With more classes, the features are the likeliest one and its lead.
_FEW_CLASSES = 10


class Part(NamedTuple):
    name: str
    value: Expr
    numeric: bool = True


def _rounded(score: Expr) -> Expr:
    return q.known_double(formula("summaries/rounded", score=score))


def final_scores(schema: Schema, composite: Feature, scores: Sequence[Expr], value: Expr) -> Stage:
    final = [q.when(q.not_null(value), _rounded(score)) for score in scores]
    named = dict(zip(score_names(schema, composite, "final"), final, strict=True))
    return Stage("summary_scores", "The evidence for each class, or with two classes for the second.", named)


def parts(schema: Schema, composite: Feature, summary: Summary, value: Expr) -> tuple[list[Stage], list[Part]]:
    """The features that come of a composite's `final_scores` and its `value`, and the stages that they need."""
    # These come first, and so win a tie with a score. If they are all the tags, a score has nothing to add.
    tags = [Part(f"has {tag}", term_scores.has_tag(composite, value, tag), False) for tag in summary.get("tags", ())]
    if tags and len(tags) == len(summary["terms"]):
        return [], tags
    classes, scores, stages = schema.classes, list(map(q.col, score_names(schema, composite, "final"))), []
    if len(classes) == 2:
        found = [Part(f"{classes[1]}_score", scores[0])]
    elif len(classes) <= _FEW_CLASSES:
        leads = (q.sub(score, q.greatest(*scores[:at], *scores[at + 1 :])) for at, score in enumerate(scores))
        found = [Part(f"{label}_score", _rounded(lead)) for label, lead in zip(classes, leads, strict=True)]
    else:
        best, first = own("best", composite), own("first", composite)
        others = [q.when(q.ne(first, q.integer(at)), score) for at, score in enumerate(scores, 1)]
        stages = [
            Stage("summary_best", "The best score.", {best.name: q.greatest(*scores)}),
            Stage("summary_first", "Its class.", {first.name: q.when(q.not_null(best), first_largest(scores, best))}),
        ]
        likeliest = q.when(q.not_null(first), q.lookup(classes, first))
        found = [Part("lead", _rounded(q.sub(best, q.greatest(*others)))), Part("likeliest", likeliest, numeric=False)]
    if composite.shape != Shape.VECTOR:
        found.append(Part("length", q.when(q.not_null(value), own("size", composite))))
    return stages, tags + found


def _features(schema: Schema, composite: Feature) -> list[Feature]:
    return [feature for feature in schema.features if feature.summary_of == composite.alias]


def stages(schema: Schema, summaries: Mapping[str, Summary]) -> list[Stage]:
    """They give the `input` of each summary feature."""
    found: list[Stage] = []
    for at, composite in enumerate((one for one in schema.composites if one.alias in summaries), 1):
        summary, first = summaries[composite.alias], []
        if composite.shape == Shape.VECTOR:
            scores = discriminant.scores(summary, composite, composite.input)
        else:
            first, scores = term_scores.stages(summary, composite), term_scores.scores(summary, composite)
        more, values = parts(schema, composite, summary, composite.input)
        inputs = {f.input_name: part.value for f, part in zip(_features(schema, composite), values, strict=True)}
        last = Stage("summary", "The features that stand in for the column.", inputs)
        all_stages = [*first, final_scores(schema, composite, scores, composite.input), *more, last]
        found += [replace(stage, name=f"{stage.name}_{at}") for stage in all_stages]
    return found


def on_source(schema: Schema, summaries: Mapping[str, Summary], where: Expr) -> Expr | None:
    """A rule's condition on the user's table; None if it tests a score, whose SQL holds the whole vocabulary."""
    tests: dict[str, Expr] = {}
    for composite in schema.composites:
        if composite.alias in summaries and (tags := summaries[composite.alias].get("tags")):
            column = Column(composite.root, schema.roots[composite.root], "")
            read = unchecked(composite, q.col(composite.root), column, bounded=False)
            for feature, tag in zip(_features(schema, composite), tags, strict=False):
                tests[feature.alias] = term_scores.has_tag(composite, read.value, tag)
    refused = []

    def change(part: Expr) -> Expr | None:
        if not isinstance(part, exp.Column) or part.table != SUMMARY:
            return None
        refused.append(part.name not in tests)
        return tests.get(part.name)

    where = q.rewrite(where, change)
    return None if any(refused) else where


def naming_stages(schema: Schema, summaries: Mapping[str, Summary]) -> list[Stage]:
    """They give `terms_behind` each score: the few that pull hardest the way that it points."""
    named: dict[str, Expr] = {terms_behind(f).name: q.text("") for f in schema.features if f.summary_of}
    for composite in (one for one in schema.composites if one.alias in summaries and one.shape != Shape.VECTOR):
        summary = summaries[composite.alias]
        weights, features = summary["weights"], _features(schema, composite)[len(summary["tags"]) :]
        if not weights[0]:
            continue
        if len(schema.classes) <= _FEW_CLASSES:
            pulls = [(f, partial(q.lookup, row), f.input) for f, row in zip(features, weights, strict=False)]
        else:
            pulls = [(f, partial(_of_likeliest, composite, weights), q.integer(1)) for f in features[:2]]
        for feature, weight_of, direction in pulls:
            strongest = terms.strongest_terms(composite, weight_of, direction)
            named[terms_behind(feature).name] = q.coalesce(strongest, q.text(""))
    return [Stage("summary_reasons", "The terms that weigh most in each score.", named)] if named else []


def _of_likeliest(composite: Feature, weights: Sequence[Sequence[float]], code: Expr) -> Expr:
    start = q.mul(q.sub(own("first", composite), q.integer(1)), q.integer(len(weights[0])))
    return q.lookup([weight for row in weights for weight in row], q.add(start, code))
