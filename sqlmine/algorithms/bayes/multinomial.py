"""Naive Bayes on words and sets: each occurrence of a term multiplies a class's likelihood by P(term | class)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sqlmine.algorithms import text
from sqlmine.algorithms.bayes.params import TermCounts, term_likelihoods
from sqlmine.features import terms
from sqlmine.features.batch import Batch
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.limits import MAX_VOCABULARY
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind
from sqlmine.reports.tables import aligned

# With many classes the vocabulary shrinks, since the SQL holds a likelihood for each term in each class.
_MOST_LIKELIHOODS = 1_000_000


def count_terms(data: TrainingSet, feature: Feature, smoothing: float) -> TermCounts:
    classes, rows = data.schema.classes, terms.split(data, feature)
    known = terms.vocabulary(data, feature, rows, _most_terms(classes))
    if not known.terms:
        data.warn(f'"{feature.name}" says nothing: none of its terms stands in {terms.FEWEST_ROWS} rows or more.')
    query = bind(
        "bayes/term_likelihoods",
        counts=terms.term_counts(rows, known, [LABEL], weighted=data.weighted),
        vocabulary=known.table,
        rows=rows,
        smoothing=q.double(smoothing),
    )
    found = data.work.fetch_table(f"The likelihood of each term of {feature.name} in each class", query, deciding="*")
    data.work.drop(rows, known.table)
    counts = {label: [0.0] * len(known.terms) for label in classes}
    for label, code, n in zip(*(found[name].to_pylist() for name in ("label", "code", "n")), strict=True):
        counts[label][code - 1] = n
    return TermCounts(terms=known.terms, row_counts=known.row_counts, counts=list(counts.values()), smoothing=smoothing)


def more_terms(earlier: TermCounts, batch: Batch, feature: Feature) -> TermCounts:
    """A term that the model lacks joins it if enough of the new rows have it."""
    data, classes = batch.data, batch.schema.classes
    rows = terms.split(data, feature)
    seen = terms.vocabulary(data, feature, rows, most=2**31 - 1, fewest=1)
    row_counts = Counter(dict(zip(earlier["terms"], earlier["row_counts"], strict=True)))
    pairs = zip(seen.terms, seen.row_counts, strict=True)
    row_counts.update({term: n for term, n in pairs if term in row_counts or n >= terms.FEWEST_ROWS})
    kept = sorted(row_counts, key=lambda term: (-row_counts[term], term))[: _most_terms(classes)]
    counts = {
        label: {term: n * factor for term, n in zip(earlier["terms"], own, strict=True)}
        for label, own, factor in zip(classes, earlier["counts"], batch.rescaling, strict=True)
    }
    query = terms.term_counts(rows, seen, [LABEL], weighted=data.weighted)
    for row in data.work.fetch(f"Count the terms of {feature.name} in each class", query):
        counts[row["label"]][row["term"]] = counts[row["label"]].get(row["term"], 0.0) + row["n"]
    data.work.show(lambda: None)  # it has the rare terms too
    data.inform(
        f'Terms of "{feature.name}" in fewer than {terms.FEWEST_ROWS} of the earlier rows were not stored, '
        "so they count from this update on."
    )
    table = [[own.get(term, 0.0) for term in kept] for own in counts.values()]
    return TermCounts(
        terms=kept, row_counts=[row_counts[t] for t in kept], counts=table, smoothing=earlier["smoothing"]
    )


def _most_terms(classes: Sequence[str]) -> int:
    return min(MAX_VOCABULARY, _MOST_LIKELIHOODS // len(classes))


def most_telling(fit: TermCounts) -> list[int]:
    """The places of the terms, by how far their likelihoods lie apart in ratio and in difference together."""
    import numpy as np

    shares = np.array(term_likelihoods(fit)).clip(1e-12)
    high, low = shares.max(axis=0), shares.min(axis=0)
    return list(map(int, np.argsort((low - high) * np.log(high / low), kind="stable")))


def describe_terms(feature: Feature, fit: TermCounts, classes: Sequence[str], most_lines: int | None) -> list[str]:
    table, rows = term_likelihoods(fit), [["", *map(text.shown, classes), "ratio"]]
    for at in most_telling(fit):
        shares = [row[at] for row in table]
        second, first = sorted(shares)[-2:]
        ratio = f"{first / second:,.1f} to 1 for" if second else "only in"
        side = "even" if first == second else f"{ratio} {text.shown(classes[shares.index(first)])}"
        rows.append([text.shown(fit["terms"][at]), *(f"{share:.5f}" for share in shares), side])
    title = (
        f"P(term | class) for the {len(fit['terms']):,} terms of {text.shown(feature.name)}, the most telling first:"
    )
    return ["", title, *text.cut(aligned(rows), most_lines)]
