"""Replaces composites by summary features. A row is scored by the other folds, so its label cannot leak."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from sqlmine.algorithms.summaries import discriminant, term_scores
from sqlmine.algorithms.summaries.scoring import final_scores, parts
from sqlmine.algorithms.summaries.summary import FOLDS, Summary, own, score_names
from sqlmine.features.kinds.numbers import range_summary
from sqlmine.features.schema import Feature, Shape
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.names import distinct_names
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, formula, select, subquery
from sqlmine.scoring.plan import Stage, chained

# Up to so many copies of a value share a fold. Unrelated rows often have the same set, and seldom the same text.
_MOST_COPIES = {Shape.WORDS: 10, Shape.VECTOR: 10, Shape.SET: 3}


def summarise(data: TrainingSet, composites: Sequence[Feature]) -> tuple[TrainingSet, dict[str, Summary]]:
    """`data` with summary features in place of these composites, and by alias what scoring needs to compute them."""
    schema, summaries, values = data.schema, {}, {}
    stages: list[Stage] = []
    taken = [feature.alias for feature in schema.inputs]
    with data.work.scope():
        folded = replace(data, rows=_with_folds(data, composites))
        source: Fragment = folded.rows
        for composite in composites:
            if composite.shape == Shape.VECTOR:
                summary, scores = discriminant.learn(folded, composite)
            else:
                summary, scored = term_scores.learn(folded, composite)
                row = [own("key", composite), own("copy", composite)]
                source = bind("summaries/joined", rows=source, scores=scored, row=row)
                scores = list(map(q.col, score_names(schema, composite)))
            more, found = parts(schema, composite, summary, composite.stored)
            stages += [final_scores(schema, composite, scores, composite.stored), *more]
            aliases = distinct_names([f"{composite.alias[:24]}_{part.name}" for part in found], taken)
            for part, alias in zip(found, aliases, strict=True):
                kind = Kind.FLOAT if part.numeric else Kind.TEXT
                feature = Feature(composite.column, kind, part.numeric, part.name, alias, summary_of=composite.alias)
                values[feature] = part.value
            summaries[composite.alias], taken = summary, taken + aliases
        kept = tuple(composite for composite in schema.composites if composite not in composites)
        others = replace(data, schema=replace(schema, composites=kept)).columns
        queries, last = chained(
            [replace(stage, name=f"{stage.name}_{at}") for at, stage in enumerate(stages, 1)], source
        )
        query = With(queries, select([*(q.named(value, f.alias) for f, value in values.items()), *others], last))
        rows = data.work.table("summarised", "Replace words, sets and vectors by their scores", query, lasting=True)
    features = (*schema.features, *_profiled(data, rows, list(values)))
    schema = replace(schema, features=features, composites=kept)
    return replace(data, rows=rows, schema=schema, moments=None, coarse=None, most_copies=None), summaries


def _with_folds(data: TrainingSet, composites: Sequence[Feature]) -> exp.Table:
    """The rows with their folds, which depend on their contents alone and are the same on every engine."""
    keys: dict[str, Expr] = {}
    copies, draws, folds = {}, {}, {}
    scalars = replace(data, schema=replace(data.schema, composites=())).columns
    order = q.ascending([*scalars, *(own("key", composite) for composite in composites)])
    for composite in composites:
        key, copy, draw, fold = (own(name, composite) for name in ("key", "copy", "draw", "fold"))
        value = (discriminant if composite.shape == Shape.VECTOR else term_scores).key(composite)
        keys[key.name] = q.call("MD5", q.idiom("concat", q.text(f"{data.seed}:"), q.coalesce(value, q.text(""))))
        copies[copy.name] = formula("summaries/copy", key=key, order=q.raw_sql(lambda _, *by: ", ".join(by), *order))
        draws[draw.name] = formula("summaries/draw", key=key, copy=copy, most=q.integer(_MOST_COPIES[composite.shape]))
        folds[fold.name] = q.mod(q.call("ASCII", draw), q.integer(FOLDS))
    stages = [
        Stage("keyed", "A hash of each value.", keys),
        Stage("copies", "Each row's number among those with the same value.", copies),
        Stage("drawn", "Copies share a fold, unless they are many.", draws),
        Stage("folds", "The first digit of the hash gives the fold.", folds),
    ]
    queries, last = chained(stages, subquery(select(data.columns, data.rows), "labelled"))
    return data.work.table("folded", f"Put the rows into {FOLDS} folds", With(queries, select([q.STAR], last)))


def _profiled(data: TrainingSet, rows: exp.Table, features: Sequence[Feature]) -> list[Feature]:
    found: list[Feature] = []
    with data.work.checking():
        ranges, levels = {}, []
        if numbers := [feature for feature in features if feature.numeric]:
            query = bind("features/numbers", summary=q.stack(**range_summary(numbers)), rows=select([q.STAR], rows))
            ranges = {row["attribute"]: row for row in data.work.fetch("Find the range of each score", query)}
        if categories := [feature for feature in features if not feature.numeric]:
            cells = q.stack(attribute=[q.text(f.name) for f in categories], category=[f.stored for f in categories])
            levels = data.work.fetch("List the summaries' categories", bind("summaries/levels", cells=cells, rows=rows))
    for feature in features:
        if row := ranges.get(feature.name):
            found.append(
                replace(feature, low=row["low"] or 0.0, high=row["high"] or 0.0).known_in(row["known"], data.count)
            )
        else:
            sizes = {row["category"]: row["n"] for row in levels if row["attribute"] == feature.name}
            found.append(replace(feature, levels=tuple(sorted(sizes))).known_in(sum(sizes.values()), data.count))
    return found
