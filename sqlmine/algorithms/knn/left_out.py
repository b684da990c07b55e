"""Leave-one-out for k-NN in one query. Each row is scaled by the moments of all the others."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.knn.search import sorted_queries, vote_shares, votes_query
from sqlmine.algorithms.knn.space import SMALLEST_SCALE, Space
from sqlmine.algorithms.options import Options
from sqlmine.features.folds import PART, Folds
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, formula, select
from sqlmine.scoring.plan import chained


def left_out_votes(folds: Folds, options: Options, k: int, prior_votes: Sequence[float] | None) -> Fragment:
    """Gives (part, actual, p_<class>), for parts of one row each. Cosine distance is not covered."""
    data, zero = folds.data, q.double(0)
    space = Space(data.features, [], None, options["metric"])
    fitted: list[Expr] = []
    terms: list[Expr] = []
    for feature in data.features:
        here, there = q.col(feature.alias, "queries"), q.col(feature.alias, "stored")
        if feature.numeric:
            mean, scale = q.col(f"mean_{feature.alias}", "fitted"), q.col(f"scale_{feature.alias}", "fitted")
            deviation = formula("knn/left_out_scale", x=there, smallest=q.double(SMALLEST_SCALE))
            fitted += [q.named(q.coalesce(q.call("AVG", there), zero), mean.name)]
            fitted += [q.named(deviation if options["scale"] else q.double(1), scale.name)]
            terms.append(space.term(q.div(q.sub(q.coalesce(here, mean), q.coalesce(there, mean)), scale), zero))
        else:
            same = q.any_of(q.eq(here, there), q.all_of(q.is_null(here), q.is_null(there)))
            shared, lacking = (q.col(f"{name}_{feature.alias}", "fitted") for name in ("shared", "lacking"))
            for count, test in ((shared, same), (lacking, q.is_null(there))):
                fitted.append(q.named(q.call("COUNT", q.when(test, q.integer(1))), count.name))
            terms.append(formula("knn/left_out_category", same=same, shared=shared, lacking=lacking, other=there))
    schema, keys = data.schema, [PART, q.internal("actual")]
    counts = [
        q.named(q.when(q.eq(q.internal("label", "stored"), q.text(label)), q.double(1), zero), name)
        for label, name in zip(schema.classes, schema.per_class("n"), strict=True)
    ]
    distance = space.distance(q.cast(q.add(*terms), "DOUBLE"))
    distances = bind("knn/left_out_distances", rows=data.rows, fitted=fitted, counts=counts, distance=distance)
    votes = votes_query(schema, space, sorted_queries(distances, k, repeats=False), keys, options["vote"])
    plan = vote_shares(schema, [], prior_votes)
    queries, last = chained(plan.stages, q.table("votes"))
    shares = map(q.named, plan.probabilities, schema.per_class("p"))
    return With([("votes", "", votes), *queries], select([*keys, *shares], last))
