"""Leave-one-out for k-NN in one query. Each row is scaled by the moments of all the others."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.knn.space import SMALLEST_SCALE, Space
from sqlmine.algorithms.options import Options
from sqlmine.features.folds import PART, Folds
from sqlmine.features.training_set import LABEL
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind


def left_out_votes(folds: Folds, options: Options, k: int, priors: Sequence[float]) -> Fragment:
    """Gives (part, actual, p_<class>), for parts of one row each. Cosine distance is not covered."""
    data, zero = folds.data, q.double(0)
    space = Space(data.features, [], None, options["metric"])
    fitted: list[Expr] = []
    terms: list[Expr] = []
    for feature in data.features:
        here, there = q.col(feature.alias, "queries"), q.col(feature.alias, "stored")
        if feature.numeric:
            mean, scale = q.col(f"mean_{feature.alias}", "learnt"), q.col(f"scale_{feature.alias}", "learnt")
            deviation = q.call("SQRT", q.call("NULLIF", q.call("VAR_POP", there), zero))
            floored = q.when(q.gt(deviation, zero), q.greatest(deviation, q.double(SMALLEST_SCALE)), q.double(1))
            fitted += [q.named(q.coalesce(q.call("AVG", there), zero), mean.name)]
            fitted += [q.named(floored if options["scale"] else q.double(1), scale.name)]
            terms.append(space.step(q.div(q.sub(q.coalesce(here, mean), q.coalesce(there, mean)), scale)))
        else:
            same = q.any_of(q.eq(here, there), q.all_of(q.is_null(here), q.is_null(there)))
            shared = q.col(f"shared_{feature.alias}", "learnt")
            fitted.append(q.named(q.call("COUNT", q.when(same, q.integer(1))), shared.name))
            # A category that no other row has counts as missing, if any of them lacks a value.
            lacking = q.col(f"lacking_{feature.alias}", "learnt")
            fitted.append(q.named(q.call("COUNT", q.when(q.is_null(there), q.integer(1))), lacking.name))
            unseen = q.case([(q.eq(lacking, zero), q.double(1)), (q.is_null(there), zero)], q.double(2))
            terms.append(q.case([(same, zero), (q.eq(shared, zero), unseen)], q.double(2)))
    pairs = bind("knn/left_out_pairs", rows=data.rows, fitted=fitted, gap=q.add(*terms))
    neighbours = bind(
        "knn/neighbours", pairs=pairs, k=q.integer(k), noise=zero, distance=space.distance(q.internal("gap"))
    )
    vote = q.cast(q.internal("closeness"), "DOUBLE") if options["vote"] == "distance" else q.double(1)
    total = q.add(q.sum(vote), q.double(sum(priors)))
    shares = [
        q.named(q.div(q.add(q.sum(q.when(q.eq(LABEL, q.text(label)), vote, zero)), q.double(prior)), total), name)
        for label, prior, name in zip(data.schema.classes, priors, data.schema.per_class("p"), strict=True)
    ]
    return bind("knn/votes", neighbours=neighbours, keys=[PART, q.internal("actual")], votes=shares)
