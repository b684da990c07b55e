"""An ensemble as a table with a row per node, which scoring walks by one join per depth.

Thousands of nested CASEs would take seconds to plan. This SQL is the same size for any number of trees.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from sqlglot import exp

from sqlmine.classifiers.base import Learnt, Params
from sqlmine.classifiers.explanation import CHOICE, RIVAL, Explanation, against_rival, by_feature, rival_stages
from sqlmine.classifiers.scores import per_class
from sqlmine.classifiers.trees.tree import Node
from sqlmine.engines.dialects.base import Constant
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.plan import Search, Stage
from sqlmine.query.templates import Fragment, With, bind
from sqlmine.query.workspace import Workspace

_TYPES = {"node": "INTEGER", "feature": "INTEGER", "cut": "DOUBLE", "sides": "VARCHAR"}
_TYPES |= dict.fromkeys(["if_missing", "if_low", "if_high"], "INTEGER")
# Stands for a missing value, since a join's key cannot be NULL. No double but itself is below it.
_MISSING = -1.7976931348623157e308


def stored(
    work: Workspace,
    schema: Schema,
    roots: Sequence[Node],
    outputs: Sequence[str],
    values: Callable[[Node], Sequence[float]],
) -> tuple[exp.Table, Params]:
    """The table, with the roots as nodes 1, 2 and so on; and the parameters that go with it."""
    nodes = [*roots, *(node for root in roots for node in root.walk() if node is not root)]
    numbers = {node: at for at, node in enumerate(nodes, 1)}
    tested = sorted({node.split.feature for node in nodes if node.split}) or [0]
    places = {feature: at for at, feature in enumerate(tested, 1)}
    codes = {at: {level: code for code, level in enumerate(schema.features[at].levels)} for at in tested}

    def test(node: Node) -> list[Constant]:
        if (split := node.split) is None:  # a leaf leads to itself
            return [1, 0.0, None, *[numbers[node]] * 3]
        assert split.missing is not None
        low, high = (numbers[child] for child in node.children)
        if not split.groups:
            return [
                places[split.feature],
                split.cuts[0] if split.cuts else -_MISSING,
                None,
                (low, high)[split.missing],
                low,
                high,
            ]
        # A category that is not marked goes where missing values go.
        marked = {codes[split.feature][level] for level in split.groups[1 - split.missing]}
        sides = "".join("x" if code in marked else "-" for code in range(max(marked, default=0) + 1))
        return [
            places[split.feature],
            None,
            sides,
            (low, high)[split.missing],
            (high, low)[split.missing],
            (low, high)[split.missing],
        ]

    records = [[numbers[node], *test(node), *map(float, values(node))] for node in nodes]
    with work.unrecorded():
        table = work.table("nodes", "Store the trees", q.rows(_TYPES | dict.fromkeys(outputs, "DOUBLE"), records))
    shape = {"trees": len(roots), "depth": max(node.depth for node in nodes), "nodes": len(nodes)}
    return table, shape | {"tested": tested, "outputs": len(outputs)}


def _tested(learnt: Learnt) -> list[Feature]:
    return [learnt.schema.features[at] for at in learnt.params["tested"]]


def output_names(schema: Schema, outputs: int) -> list[str]:
    return schema.per_class("value")[-outputs:]


def coded(learnt: Learnt) -> Stage:
    values = {
        f"at_{feature.alias}": q.coalesce(
            # The lowest double itself moves up a step, to stay apart from the mark.
            q.when(q.eq(feature.input, q.double(_MISSING)), q.double(_MISSING * (1 - 2**-53)), feature.input)
            if feature.numeric
            else q.cast(q.position(feature.levels, feature.input), "DOUBLE"),
            q.double(_MISSING),
        )
        for feature in _tested(learnt)
    }
    return Stage("coded", "Numbers, and a code for each category. The lowest double marks a missing value.", values)


def _walked(learnt: Learnt, points: Fragment, noted: Callable[[int], list[Expr]]) -> With:
    """Gives `walk`: (point, node) for each row and tree, with the columns that were `noted` at each depth."""
    assert learnt.rows is not None
    axes = [q.col(name) for name in coded(learnt).values]
    carried: list[Expr] = [q.own("point", "walk"), q.row_values(axes, "walk")]
    queries: list[tuple[str, str, Fragment]] = [
        ("points", "", bind("ensembles/points", points=points, row_number=q.idiom("row_number"))),
        (
            "depth_0",
            "",
            bind(
                "ensembles/roots",
                values=q.packed_values(axes),
                nodes=learnt.rows,
                trees=q.integer(learnt.params["trees"]),
            ),
        ),
    ]
    for depth in range(learnt.params["depth"]):
        query = bind(
            "ensembles/step",
            carried=[*carried, *noted(depth)],
            value=q.value_at(axes, "walk", q.own("feature", "nodes")),
            missing=q.double(_MISSING),
            walk=q.table(queries[-1][0]),
            nodes=learnt.rows,
            fence=q.idiom("fence"),
        )
        queries.append((f"depth_{depth + 1}", "", query))
        carried += [q.own(column.alias, "walk") for column in noted(depth)]
    return With(queries, q.table(queries[-1][0]))


def sums(learnt: Learnt, names: Sequence[str], comment: str) -> Search:
    """For each output, its sum over the leaves that a row reaches."""
    keys, outputs = list(coded(learnt).values), output_names(learnt.schema, len(names))

    def query(points: Fragment) -> Fragment:
        walk = _walked(learnt, points, lambda _: [])
        totals = [q.named(q.total(q.col(output)), name) for output, name in zip(outputs, names, strict=True)]
        assert learnt.rows is not None
        return With(walk.queries, bind("ensembles/sums", totals=totals, walk=walk.select, nodes=learnt.rows))

    return Search("trees", comment, keys, names, query)


def explanation(learnt: Learnt, scores: Sequence[Expr]) -> Explanation:
    """Each test on each tree's path gives its feature the change in value from the node to its child."""
    schema, depth = learnt.schema, learnt.params["depth"]
    keys, outputs = [*coded(learnt).values, CHOICE.name, RIVAL.name], output_names(schema, learnt.params["outputs"])
    effects: Mapping[str, str] = {feature.alias: f"effect_{feature.alias}" for feature in _tested(learnt)}

    def query(points: Fragment) -> Fragment:
        def noted(at: int) -> list[Expr]:
            return [q.named(q.own("node", "walk"), q.own(f"node_{at}"))]

        walk, path = _walked(learnt, points, noted), [*(q.own(f"node_{at}") for at in range(depth)), q.own("node")]
        moves = q.stack(parent=path[:-1] or path, child=path[1:] or path)
        changes = [q.sub(q.col(name, "children"), q.col(name, "parents")) for name in outputs]
        totals = [
            q.named(q.total(q.when(q.eq(q.own("feature"), q.integer(at)), q.own("change"), q.double(0))), name)
            for at, name in enumerate(effects.values(), 1)
        ]
        assert learnt.rows is not None
        final = bind(
            "ensembles/effects",
            moves=moves,
            walk=walk.select,
            nodes=learnt.rows,
            change=against_rival(per_class(changes)),
            totals=totals,
        )
        return With(walk.queries, final)

    search = Search(
        "effects", "What each feature's tests add, over all the trees.", keys, list(effects.values()), query
    )
    weights = [
        q.col(effects[feature.alias]) if feature.alias in effects else q.double(0) for feature in schema.features
    ]
    return by_feature(schema, [*rival_stages(scores), search], weights)


def shape_line(learnt: Learnt) -> str:
    params = learnt.params
    return f"{params['trees']:,} trees of depth up to {params['depth']}, with {params['nodes']:,} nodes in all."
