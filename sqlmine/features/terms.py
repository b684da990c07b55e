"""The terms of a composite: the words of a text, or the members of a set.

To learn, inside `fit`:

    rows = split(data, feature)                    # a table (terms, label[, weight]); `keys` adds or replaces columns
    known = vocabulary(data, feature, rows)        # known.terms, known.row_counts; known.table (code, term, row_count)
    query = term_counts(rows, known, [LABEL])      # the long table (label, code, term, n); by a row's id, n is TF

Codes count from 1, in the order of `known.terms`, which may be empty. Keep `known.terms` in the params.
Call `guard_vocabulary` straight after `vocabulary` if Python writes the terms into later training SQL.

To score, with no join (`coding_stages` is in scoring/terms.py):

    stages = coding_stages({feature: terms})       # gives terms_of(feature), and codes_of(feature) with 0 for unknown
    weight_sum(weights, codes_of(feature))         # adds weights[code] for each occurrence; 0 if there is none
    l2_norm(idfs, codes_of(feature))               # of TF * IDF; NULL if no term is known
    strongest_terms(feature, weight_of, total)     # 'free, claim, prize', as the value of a reason

A linear score on TF-IDF is COALESCE(weight_sum(coefficients * idfs) / l2_norm(idfs), 0).
Text is put in lower case and split alike on every engine; query/dialects/words.py says how. In a script without spaces,
such as Chinese, Japanese or Thai, each character is a word.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlmine.features.schema import Feature, Shape
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.limits import MAX_VOCABULARY
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind

# A rarer term says little, and may tell of one person.
FEWEST_ROWS = 3
TERMS = q.internal("terms")
_TERM = q.idiom("bytewise", q.internal("term"))
_MOST_NAMED = 5
_FEW_ROWS = 1_000


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]
    row_counts: list[int]  # whatever the rows' weights
    table: exp.Table


def tokens(feature: Feature, value: Expr) -> Expr:
    """The list of terms in a stored or an input value. A word may repeat, and a set's member does not."""
    return q.words(value) if feature.shape == Shape.WORDS else q.idiom("members", value)


def split(data: TrainingSet, feature: Feature, keys: Sequence[Expr] = (), rows: Fragment | None = None) -> exp.Table:
    """The `terms` of each row, beside `keys`: by default the label and the weight."""
    keys = keys or [LABEL, *([WEIGHT] if data.weighted else [])]
    query = bind("terms/split", terms=tokens(feature, feature.stored), keys=list(keys), rows=rows or data.rows)
    return data.work.table("terms", f"Split {feature.name} into its terms", query)


def vocabulary(
    data: TrainingSet, feature: Feature, rows: Fragment, most: int = MAX_VOCABULARY, fewest: int = FEWEST_ROWS
) -> Vocabulary:
    """Of `rows` from `split`. Of terms that are as common as each other, the first in byte order are kept."""
    is_quicker = data.count > _FEW_ROWS and "distinct_words" in data.work.engine.dialect.idioms
    distinct = "distinct_words" if is_quicker else "members"
    each = q.idiom("unnested", q.idiom(distinct, TERMS) if feature.shape == Shape.WORDS else TERMS)
    limits = {"fewest": q.integer(fewest), "most": q.integer(most)}
    query = bind("terms/vocabulary", term=_TERM, each=each, rows=rows, **limits)
    table = data.work.table("vocabulary", f"The vocabulary of {feature.name}", query, shown_by="code")
    with data.work.unrecorded():
        query = bind("query/select", columns=[q.STAR], source=table, condition=None)
        found = data.work.fetch_table("Read the vocabulary", query).sort_by("code")
    return Vocabulary(found["term"].to_pylist(), found["row_count"].to_pylist(), table)


def guard_vocabulary(data: TrainingSet, known: Vocabulary) -> None:
    """Makes the script stop if the vocabulary that was just made comes out otherwise."""
    code, stop = q.internal("code"), q.idiom("stop", q.text("The vocabulary has changed. Train again."))
    same = [q.eq(_TERM, q.lookup(known.terms, code)), q.eq(q.internal("row_count"), q.lookup(known.row_counts, code))]
    kept = q.call("COUNT", q.when(q.all_of(*same) if known.terms else q.FALSE, code))
    size = q.integer(len(known.terms))
    problem = q.named(q.when(q.any_of(q.ne(kept, size), q.ne(q.COUNT, size)), stop), q.internal("problem"))
    data.work.guard(lambda rows: bind("query/select", columns=[problem], source=rows, condition=None))


def term_counts(rows: Fragment, known: Vocabulary, keys: Sequence[Expr], *, weighted: bool = False) -> Fragment:
    """(keys, code, term, n): how often each term of the vocabulary stands in each group of `rows` from `split`."""
    return bind(
        "terms/counts",
        keys=list(keys),
        columns=[*keys, *([WEIGHT] if weighted else [])],
        term=_TERM,
        n=q.sum(WEIGHT) if weighted else q.COUNT,
        each=q.idiom("unnested", TERMS),
        rows=rows,
        vocabulary=known.table,
    )


def terms_of(feature: Feature) -> Expr:
    return q.col(f"terms_{feature.alias}")


def codes_of(feature: Feature) -> Expr:
    return q.col(f"codes_{feature.alias}")


def codes(known: Sequence[str], terms: Expr) -> Expr:
    """The code of each of a list of `terms`, or 0. It may mention `terms` several times, so pass a column."""
    return q.raw_sql(lambda dialect, found: dialect.positions(known, found), terms)


def weight_sum(weights: Sequence[float], codes: Expr) -> Expr:
    if not len(weights):
        return q.double(0)
    return total(q.raw_sql(lambda dialect, found: dialect.lookups(list(map(float, weights)), found), codes))


def l2_norm(idfs: Sequence[float], codes: Expr) -> Expr:
    """The square root of the sum, over the distinct codes, of (occurrences * idfs[code])^2."""
    if not len(idfs):
        return q.cast(q.NULL, "DOUBLE")
    constant = q.raw_sql(lambda dialect: dialect.constant_list(list(map(float, idfs))))
    return q.known_double(q.call("SQRT", q.call("NULLIF", q.idiom("squared_counts", codes, constant), q.integer(0))))


def each(items: Expr, name: str, value_of: Callable[[Expr], Expr]) -> Expr:
    """The list of `value_of` each item, which SQL calls `name`."""
    item = exp.Identifier(this=name)
    return q.idiom("each", items, item, value_of(item))


def total(numbers: Expr) -> Expr:
    """The sum of a list of doubles, without its NULLs; 0 if there are none."""
    return q.known_double(q.coalesce(q.idiom("total", numbers), q.integer(0)))


def strongest_terms(feature: Feature, weight_of: Callable[[Expr], Expr], weight: Expr) -> Expr:
    """The few terms that pull hardest in the direction of the feature's `weight`, as text; NULL if none does.

    `weight_of` gives what one occurrence of a code adds, or NULL. It may read the plan's values, such as `CHOICE`.
    """
    sign = q.call("SIGN", weight)
    pulls = each(codes_of(feature), "code", lambda at: q.when(q.gt(at, q.integer(0)), q.mul(weight_of(at), sign)))
    return q.call("NULLIF", q.idiom("strongest", terms_of(feature), pulls, q.integer(_MOST_NAMED)), q.text(""))
