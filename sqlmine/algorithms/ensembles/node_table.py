"""An ensemble as a table with a row per node, which scoring walks by one join per depth.

Thousands of nested CASEs would take seconds to plan. This SQL is the same size for any number of trees.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence

from sqlglot import exp

from sqlmine.algorithms.base import FittedModel, Params
from sqlmine.algorithms.trees.tree import Missing, Node, Split
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Constant
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind
from sqlmine.query.workspace import Workspace
from sqlmine.scoring.explanation import CHOICE, RIVAL, Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Points, Search, Stage
from sqlmine.scoring.scores import per_class

_TYPES = {"node": "BIGINT", "feature": "BIGINT", "cut": "DOUBLE", "by_bits": "DOUBLE", "bits": "BIGINT"}
_TYPES |= {"marks": "VARCHAR", "low_child": "BIGINT", "if_missing": "BIGINT"}
# A BIGINT holds a bit for each of so many categories. Text holds more, but is slower to test.
_MOST_BITS = 62
_LARGEST = sys.float_info.max
# Stands for a missing value, since a join's key cannot be NULL.
_MISSING = -_LARGEST


def stored(
    work: Workspace,
    schema: Schema,
    roots: Sequence[Node],
    outputs: Sequence[str],
    values: Callable[[Node], Sequence[float]],
) -> tuple[exp.Table, Params]:
    """The table, with the roots as nodes 1, 2 and so on; and the parameters that go with it."""
    nodes = [*roots, *(child for root in roots for node in root.walk() for child in node.children)]
    numbers = {node: at for at, node in enumerate(nodes, 1)}
    tested = sorted({node.split.feature for node in nodes if node.split}) or [0]
    places = {feature: at for at, feature in enumerate(tested, 1)}

    def test(node: Node) -> list[Constant]:
        if (split := node.split) is None:  # no value passes, so a leaf leads to itself
            return [1, _LARGEST, 0.0, 0, None, numbers[node], numbers[node]]
        assert split.missing is not None
        children = [numbers[node.children[0]], numbers[node.children[split.missing]]]
        return [places[split.feature], *_test(split, schema.features[split.feature]), *children]

    records = [[numbers[node], *test(node), *map(float, values(node))] for node in nodes]
    with work.unrecorded():
        table = work.table("nodes", "Store the trees", q.rows(_TYPES | dict.fromkeys(outputs, "DOUBLE"), records))
    shape = {"trees": len(roots), "depth": max(node.depth for node in nodes), "nodes": len(nodes)}
    return table, shape | {"tested": tested, "outputs": len(outputs)}


def _test(split: Split, feature: Feature) -> list[Constant]:
    """The columns cut, by_bits, bits and marks, which say what goes to the high child."""
    if feature.numeric:
        return [split.cuts[0] if split.cuts else _LARGEST, 0.0, 0, None]
    high = split.conditions(feature, Missing.SIDE)[1].levels or frozenset()
    if _by_bits(feature):
        return [_LARGEST, 1.0, sum(2**code for code, level in enumerate(feature.levels, 1) if level in high), None]
    return [_LARGEST, 0.0, 0, "".join("x" if level in high else "-" for level in feature.levels).rstrip("-")]


def _by_bits(feature: Feature) -> bool:
    return not feature.numeric and len(feature.levels) <= _MOST_BITS


def _tested(fitted: FittedModel) -> list[Feature]:
    return [fitted.schema.features[at] for at in fitted.params["tested"]]


def output_names(schema: Schema, outputs: int) -> list[str]:
    return schema.per_class("value")[-outputs:]


def coded(fitted: FittedModel) -> Stage:
    def value(feature: Feature) -> Expr:
        if feature.numeric:  # the lowest double itself moves up a step, to stay apart from the mark
            return q.when(q.eq(feature.input, q.double(_MISSING)), q.double(_MISSING * (1 - 2**-53)), feature.input)
        code = q.cast(q.position(feature.levels, feature.input), "DOUBLE")
        return q.call("POWER", q.double(2), code) if _by_bits(feature) else code

    return Stage(
        "coded",
        "Numbers, and each category's bit or code. The lowest double marks a missing value.",
        {f"at_{feature.alias}": q.coalesce(value(feature), q.double(_MISSING)) for feature in _tested(fitted)},
    )


def _passes(features: Sequence[Feature]) -> Expr:
    """Whether the value goes to the high child: a term for each kind of test that these features need."""
    tested, marks, zero = q.internal("tested"), q.internal("marks"), q.integer(0)
    terms = [q.gt(tested, q.internal("cut"))]
    if any(map(_by_bits, features)):
        terms.append(
            q.gt(q.idiom("both_bits", q.cast(q.mul(tested, q.internal("by_bits")), "BIGINT"), q.internal("bits")), zero)
        )
    if any(not feature.numeric and not _by_bits(feature) for feature in features):
        mark = q.call("SUBSTR", marks, q.cast(tested, "INTEGER"), q.integer(1))
        terms.append(q.when(q.is_null(marks), q.FALSE, q.eq(mark, q.text("x"))))
    return q.any_of(*terms)


def _walked(fitted: FittedModel, points: Points, keys: Sequence[str], noted: Callable[[int], list[Expr]]) -> With:
    """Gives `walk`: (point, node) for each row and tree, with the columns that were `noted` at each depth."""
    assert fitted.rows is not None
    axes = [q.col(name) for name in coded(fitted).values]
    carried: list[Expr] = [q.internal("point", "walk"), q.row_values(axes, "walk")]
    roots = bind(
        "ensembles/roots",
        known=[q.named(q.call("NULLIF", axis, q.double(_MISSING)), axis) for axis in axes],
        values=q.packed_values(axes),
        fence=q.idiom("fence"),
        nodes=fitted.rows,
        trees=q.integer(fitted.params["trees"]),
    )
    queries: list[tuple[str, str, Fragment]] = [
        ("points", "", bind("ensembles/points", points=points.rows, row_number=points.stable_number(keys))),
        ("depth_0", "", roots),
    ]
    for depth in range(fitted.params["depth"]):
        query = bind(
            "ensembles/step",
            carried=[*carried, *noted(depth)],
            passes=_passes(_tested(fitted)),
            value=q.value_at(axes, "walk", q.internal("feature", "nodes")),
            walk=q.table(queries[-1][0]),
            nodes=fitted.rows,
            fence=q.idiom("fence"),
        )
        queries.append((f"depth_{depth + 1}", "", query))
        carried += [q.internal(column.alias, "walk") for column in noted(depth)]
    return With(queries, q.table(queries[-1][0]))


def sums(fitted: FittedModel, names: Sequence[str], comment: str) -> Search:
    """For each output, its sum over the leaves that a row reaches."""
    keys, outputs = list(coded(fitted).values), output_names(fitted.schema, len(names))

    def query(points: Points) -> Fragment:
        walk = _walked(fitted, points, keys, lambda _: [])
        totals = [q.named(q.sum(q.col(output)), name) for output, name in zip(outputs, names, strict=True)]
        assert fitted.rows is not None
        return With(walk.queries, bind("ensembles/sums", totals=totals, walk=walk.select, nodes=fitted.rows))

    return Search("trees", comment, keys, names, query)


def explanation(fitted: FittedModel, scores: Sequence[Expr]) -> Explanation:
    """Each test on each tree's path gives its feature the change in value from the node to its child."""
    schema, depth = fitted.schema, fitted.params["depth"]
    keys, outputs = [*coded(fitted).values, CHOICE.name, RIVAL.name], output_names(schema, fitted.params["outputs"])
    effects: Mapping[str, str] = {feature.alias: f"effect_{feature.alias}" for feature in _tested(fitted)}

    def query(points: Points) -> Fragment:
        def noted(at: int) -> list[Expr]:
            return [q.named(q.internal("node", "walk"), q.internal(f"node_{at}"))]

        walk = _walked(fitted, points, keys, noted)
        path = [*(q.internal(f"node_{at}") for at in range(depth)), q.internal("node")]
        moves = q.stack(parent=path[:-1] or path, child=path[1:] or path)
        changes = [q.sub(q.col(name, "children"), q.col(name, "parents")) for name in outputs]
        totals = [
            q.named(q.sum(q.when(q.eq(q.internal("feature"), q.integer(at)), q.internal("change"), q.double(0))), name)
            for at, name in enumerate(effects.values(), 1)
        ]
        assert fitted.rows is not None
        final = bind(
            "ensembles/effects",
            moves=moves,
            walk=walk.select,
            nodes=fitted.rows,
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


def shape_line(fitted: FittedModel) -> str:
    params = fitted.params
    return f"{params['trees']:,} trees of depth up to {params['depth']}, with {params['nodes']:,} nodes in all."
