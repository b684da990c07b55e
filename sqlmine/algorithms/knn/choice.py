"""k-NN's default k. Five neighbours suit clean classes, and are far too few to measure a rate of 5 %."""

from __future__ import annotations

from sqlglot import exp

from sqlmine.algorithms.knn.space import Space
from sqlmine.features.random_keys import hashed
from sqlmine.features.training_set import TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.templates import bind, formula

CHOICES = (5, 10, 20, 40, 80)
_STORED = 2_000
_MOST_QUERIES = 400
_MOST_TERMS = 20_000_000
# A larger k is slower and blurs small classes, so it must lower the loss by this share.
_GAIN = 0.02


def prior_votes(data: TrainingSet) -> list[float]:
    """One more voter, of average weight, who votes by the class shares. No class is then impossible."""
    return [weight / data.count for weight in data.class_weights]


def choose_k(data: TrainingSet, space: Space, points: exp.Table) -> int:
    counts, votes = (data.schema.per_class(prefix) for prefix in ("n", "votes"))
    choices = [k for k in CHOICES if 10 * k <= data.count]
    shares = [q.div(q.col(name), q.internal("all_votes")) for name in votes]
    errors = [formula("knn/brier_term", p=p, n=q.col(n)) for p, n in zip(shares, counts, strict=True)]
    # An engine's own loop over an array is several times faster than so many terms.
    terms = len(data.features) + len(counts) + sum(vector.feature.length for vector in space.vectors) // 8
    query = bind(
        "knn/choose_k",
        points=points,
        random_key=hashed(data.seed, *map(q.col, space.identity(data.schema))),
        stored=q.integer(_STORED),
        queries=q.integer(min(_MOST_QUERIES, max(_MOST_TERMS // _STORED // terms, 50))),
        counts=[q.col(name, "stored") for name in counts],
        reduced=space.reduced(),
        choices=q.rows({"k": "INTEGER"}, [(k,) for k in choices]),
        largest=q.integer(choices[-1]),
        votes=[
            q.named(q.add(q.sum(q.col(count)), q.double(prior)), name)
            for count, prior, name in zip(counts, prior_votes(data), votes, strict=True)
        ],
        squared_error=q.add(q.internal("weight"), *errors),
        all_votes=q.add(*map(q.col, votes)),
        weight=q.add(*map(q.col, counts)),
    )
    rows = data.work.fetch("Try each k on a sample of the rows", query, deciding="k brier_score")
    losses = {row["k"]: row["brier_score"] for row in rows}
    chosen = next((k for k, loss in losses.items() if loss <= min(losses.values()) * (1 + _GAIN)), CHOICES[0])
    data.work.note(f"k = {chosen} is the smallest with about the lowest loss.")
    data.work.stop_if_changed("the reasons for that k", "losses")
    return int(chosen)
