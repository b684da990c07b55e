"""The scores of words and sets: the mean, over a row's distinct terms, of naive Bayes's evidence for each class.

SQL counts each fold once. A fold's weights come of the counts of the others.
"""

from __future__ import annotations

from sqlmine.algorithms.summaries.summary import FOLDS, Summary, own, score_names
from sqlmine.features import terms
from sqlmine.features.schema import Feature, Shape
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.limits import MAX_VOCABULARY
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula
from sqlmine.scoring.plan import Stage

_MOST_WEIGHTS = 200_000
_OWN_TAGS = 8


def key(composite: Feature) -> Expr:
    value = composite.stored
    return value if composite.shape == Shape.WORDS else q.idiom("listed", value)


def distinct_terms(composite: Feature, value: Expr) -> Expr:
    found = terms.tokens(composite, value)
    return q.idiom("members", found) if composite.shape == Shape.WORDS else found


def stages(summary: Summary, composite: Feature) -> list[Stage]:
    found, codes = terms.terms_of(composite), terms.codes_of(composite)
    coded = {codes.name: terms.codes(summary["terms"], found), own("size", composite).name: size(found)}
    return [
        Stage(
            "summary_terms", "The distinct words or members.", {found.name: distinct_terms(composite, composite.input)}
        ),
        Stage("summary_codes", "Each one's place in the vocabulary, or 0.", coded),
    ]


def size(found: Expr) -> Expr:
    return q.cast(q.idiom("length", found), "DOUBLE")


def scores(summary: Summary, composite: Feature) -> list[Expr]:
    totals = (terms.weight_sum(weights, terms.codes_of(composite)) for weights in summary["weights"])
    return [formula("summaries/mean", total=total, size=own("size", composite)) for total in totals]


def has_tag(composite: Feature, value: Expr, tag: str) -> Expr:
    found = q.gt(q.idiom("place_of", terms.tokens(composite, value), q.text(tag)), q.integer(0))
    return q.case([(found, q.text("yes")), (q.not_null(value), q.text("no"))])


def learn(data: TrainingSet, composite: Feature) -> tuple[Summary, Fragment]:
    """The summary of all the rows, and a table of each row's key, copy, size and scores by the other folds."""
    work, schema, names = data.work, data.schema, score_names(data.schema, composite)
    row = [own("key", composite), own("copy", composite)]
    keys = [*row, q.named(own("fold", composite), q.internal("fold")), LABEL, q.named(data.weight, WEIGHT)]
    query = bind("terms/split", terms=distinct_terms(composite, composite.stored), keys=keys, rows=data.rows)
    rows = work.table("terms", f"Split {composite.name} into its distinct terms", query)
    known = terms.vocabulary(data, composite, rows, min(MAX_VOCABULARY, _MOST_WEIGHTS // len(names)))
    tags = known.terms[:_OWN_TAGS] if composite.shape == Shape.SET else []
    if tags:
        terms.guard_vocabulary(data, known)

    counts = list(map(q.col, schema.per_class("n")))
    smoothing = q.double(float(f"{data.total_weight / data.count:.6g}"))
    evidence = [formula("summaries/evidence", n_class=n, row=smoothing) for n in counts]
    weights = [q.sub(evidence[1], evidence[0])] if len(names) == 1 else evidence
    each = {"term": q.idiom("bytewise", q.internal("term")), "each": q.idiom("unnested", terms.TERMS)}
    query = bind(
        "summaries/term_weights",
        counts=[
            q.named(q.sum(q.when(q.eq(LABEL, q.text(label)), WEIGHT, q.integer(0))), n.name)
            for label, n in zip(schema.classes, counts, strict=True)
        ],
        sums=[q.named(q.sum(n), n.name) for n in counts],
        folds=q.rows({"fold": "INTEGER"}, [(fold,) for fold in range(FOLDS + 1)]),
        fewest=q.integer(terms.FEWEST_ROWS),
        weights=[q.named(formula("summaries/rounded", score=w), name) for w, name in zip(weights, names, strict=True)],
        rows=rows,
        vocabulary=known.table,
        **each,
    )
    table = work.table("term_weights", f"Weigh each term of {composite.name}, for each fold by the others", query)
    query = bind("query/select", columns=[q.STAR], source=table, condition=q.eq(q.internal("fold"), q.integer(FOLDS)))
    found = work.fetch_table("Read the weights that come of all the rows", query).sort_by("code")
    summary: Summary = {"weights": [found[name].to_pylist() for name in names], "terms": known.terms, "tags": tags}

    totals = [q.named(q.sum(q.col(name)), name) for name in names]
    query = bind("summaries/term_totals", row=row, totals=totals, rows=rows, weights=table, **each)
    sizes = q.named(size(terms.TERMS), own("size", composite).name)
    means = [
        q.named(formula("summaries/mean", total=q.coalesce(q.col(name), q.integer(0)), size=size(terms.TERMS)), name)
        for name in names
    ]
    query = bind("summaries/term_scores", totals=query, row=row, values=[sizes, *means], rows=rows)
    return summary, work.table("term_scores", f"Score each row's {composite.name} by the other folds", query)
