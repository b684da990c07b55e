"""The search for a row's neighbours: measure, sort, keep k, vote.

Every row as near as the k-th votes. The search is exact. A large model cuts its rows into cells. The k-th distance
within a row's own cell is an upper bound, so only the cells whose bounding box lies within that bound are read.
"""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.knn.cells import home_stages
from sqlmine.algorithms.knn.space import KnnParams, Space
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind, formula, select
from sqlmine.scoring.plan import Plan, Points, Stage, Stages
from sqlmine.scoring.scores import normalised

_DISTANCES, SORTED = q.table("sqlmine_distances"), q.table("sqlmine_sorted")
# Snowflake's NTH_VALUE counts no further.
_LARGEST_NTH = 1_000
# With fewer rows to a point, the k-th point bounds the k-th row well enough, and is found much faster.
_MANY_REPEATS = 1.25
# One in so many points is measured first, to bound the k-th distance between vectors.
_SAMPLED = 16

Queries = list[tuple[str, str, Fragment]]


def placing(fitted: FittedModel[KnnParams]) -> tuple[list[Stage], list[str]]:
    """The stages that place a row, and the names of the values that the search needs."""
    space, params = Space.of(fitted), fitted.params
    if not params["full_cells"]:
        return space.stages(), space.coordinates
    return [*space.stages(), *home_stages(space, params["cuts"], params["full_cells"])], [*space.coordinates, "home"]


def by_distance(fitted: FittedModel[KnnParams], points: Points, columns: Sequence[str]) -> Queries:
    """Queries that end in `SORTED`: each query's keys beside the `columns` of each stored point that may be near."""
    assert fitted.rows is not None
    space, params = Space.of(fitted), fitted.params
    repeats = params.get("points", 0) < params["rows"] or params["k"] > _LARGEST_NTH
    slots: dict[str, Fragment] = {"points": points.rows, "row_number": points.number, "stored": fitted.rows}
    slots["stored_columns"] = [q.col(name, "stored") for name in [*columns, *["n"] * repeats]]
    if space.vectors:
        return _by_vectors(fitted, points, slots["stored_columns"], repeats=repeats)
    if not params["full_cells"]:
        distance = space.distance(space.reduced(readable=True))
        return sorted_queries(bind("knn/distances", distance=distance, **slots), params["k"], repeats=repeats)
    many_repeats = params.get("points", 0) * _MANY_REPEATS < params["rows"]
    bound, reduced = q.internal("bound"), q.internal("reduced")
    distances = bind(
        "knn/near_distances",
        keys=[q.col(key) for key in [*space.coordinates, "home"]],
        reduced=space.reduced(),
        box=space.box(),
        reach=bound if space.metric == "manhattan" else q.call("SQRT", bound),
        within_reach=space.within_reach(),
        reduced_to_box=space.reduced_to_box(),
        distance=space.distance(reduced),
        **_bounding(space, params["k"], many_repeats=many_repeats),
        **slots,
    )
    return sorted_queries(distances, params["k"], repeats=repeats, many=True)


def _bounding(space: Space, k: int, *, many_repeats: bool) -> dict[str, Fragment]:
    """The slots that find each query's k-th smallest reduced distance."""
    reduced = q.internal("reduced")
    kth = q.call("MAX", reduced)
    place = formula("knn/place_with_repeats" if many_repeats else "knn/place", distance=reduced)
    if not many_repeats and k <= _LARGEST_NTH:
        kth, place = q.idiom("kth_smallest", reduced, q.integer(k)), q.idiom("place_for_kth", place)
    return {"kth": kth, "place": place, "k": q.integer(k), "noise": q.double(2 * space.noise)}


def _by_vectors(fitted: FittedModel[KnnParams], points: Points, columns: Fragment, *, repeats: bool) -> Queries:
    """Cells rule out little in so many dimensions, so every pair is measured. Only the near ones are sorted."""
    space, k, queries = Space.of(fitted), fitted.params["k"], q.table("sqlmine_queries")
    # Numbered in order, since an engine may evaluate the query anew for each use.
    in_order = q.raw_sql(
        lambda _, *keys: f"ROW_NUMBER() OVER (ORDER BY {', '.join(keys)})", *map(q.col, space.coordinates)
    )
    numbered = select([q.STAR, q.named(points.number if points.single else in_order, q.internal("point"))], points.rows)
    distances = bind(
        "knn/vector_distances",
        queries=queries,
        stored=fitted.rows,
        stored_columns=columns,
        sample=q.integer(max(fitted.params["points"] // _SAMPLED, k)),
        reduced=space.reduced(),
        distance=space.distance(q.internal("reduced")),
        fence=q.idiom("fence"),
        **_bounding(space, k, many_repeats=False),
    )
    measured, (_, _, ranked) = sorted_queries(distances, k, repeats=repeats, many=True)
    near = q.table("sqlmine_near")
    keyed = bind("knn/with_queries", sorted=near, queries=queries, is_neighbour=is_neighbour(space))
    return [(queries.name, "", numbered), measured, (near.name, "", ranked), (SORTED.name, "", keyed)]


def sorted_queries(distances: Fragment, k: int, *, repeats: bool, many: bool = False) -> Queries:
    # A frame of rows spares the search for ties, and gives the same neighbours.
    order = q.raw_sql(lambda _: "distance ASC" + " ROWS UNBOUNDED PRECEDING" * many)
    query = bind("knn/sorted", distances=_DISTANCES, k=q.integer(k), nearest_first=order)
    if repeats:
        place = formula("knn/place_with_repeats", distance=q.internal("distance"))
        query = bind("knn/sorted_with_repeats", place=place, distances=_DISTANCES, k=q.integer(k))
    return [(_DISTANCES.name, "", distances), (SORTED.name, "", query)]


def is_neighbour(space: Space) -> Expr:
    kth = q.internal("kth_distance")
    return formula("knn/is_neighbour", kth=q.add(kth, q.double(space.noise)) if space.noise else kth)


def votes_query(schema: Schema, space: Space, queries: Queries, keys: Sequence[Expr], vote: str) -> With:
    """Gives the `keys` and votes_<class>, from `queries` that end in `SORTED`."""
    voters, weight = SORTED, []
    if vote == "distance":
        voters, weight = q.table("sqlmine_weighted"), [q.internal("closeness")]
        queries = [*queries, (voters.name, "", bind("knn/closeness", sorted=SORTED, zero=q.number(space.noise)))]
    names = zip(schema.per_class("n"), schema.per_class("votes"), strict=True)
    votes = [q.named(q.sum(q.mul(q.col(count), *weight)), name) for count, name in names]
    return With(queries, bind("knn/votes", keys=keys, votes=votes, sorted=voters, is_neighbour=is_neighbour(space)))


def vote_shares(schema: Schema, stages: Stages, prior_votes: Sequence[float] | None) -> Plan:
    """The plan that follows `stages`, which give votes_<class>."""
    votes, names = list(map(q.col, schema.per_class("votes"))), schema.per_class("smoothed")
    if not prior_votes:
        return normalised(stages, votes)
    smoothed = {name: q.add(own, q.double(prior)) for name, own, prior in zip(names, votes, prior_votes, strict=True)}
    last = Stage("smoothed", "One more vote is shared out by the classes' shares.", smoothed)
    return normalised([*stages, last], [q.col(name) for name in names])
