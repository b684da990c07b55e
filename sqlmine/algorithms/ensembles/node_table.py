"""An ensemble as a table with a row per node, which scoring walks by one join per depth.

This SQL is the same size for any number of trees. It scores the large models, and explains all of them.
"""

from __future__ import annotations

import sys
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from sqlmine.algorithms.ensembles.tree import Split, Trees
from sqlmine.features.schema import Feature, Schema
from sqlmine.query import nodes as q
from sqlmine.query.dialects.base import Constant
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, With, bind
from sqlmine.query.workspace import Record
from sqlmine.scoring.explanation import CHOICE, RIVAL, Explanation, against_rival, by_feature, rival_stages
from sqlmine.scoring.plan import Points, Search, Stage, Stages
from sqlmine.scoring.scores import per_class

_TYPES = {"node": "BIGINT", "feature": "BIGINT", "cut": "DOUBLE", "by_bits": "DOUBLE", "bits": "BIGINT"}
_TYPES |= {"marks": "VARCHAR", "low_child": "BIGINT", "if_missing": "BIGINT"}
# A BIGINT holds a bit for each of so many categories. Text holds more, but is slower to test.
_MOST_BITS = 62
_ABOVE_CODES = 1e19
_SHORT_WALK = 12
# Stands for a missing value, since a join's key cannot be NULL.
_MISSING = -sys.float_info.max


@dataclass(frozen=True)
class NodeTable:
    schema: Schema
    rows: Expr
    is_inline: bool  # `rows` is a SELECT of constants
    trees: int
    depth: int
    tested: list[Feature]
    outputs: list[str]

    @property
    def relation(self) -> Expr:
        return q.table("listed_nodes") if self.is_inline else self.rows


def node_rows(schema: Schema, trees: Trees, tested: Sequence[int]) -> Expr:
    """A SELECT of the table, which numbers the nodes from 1."""
    places = {feature: at for at, feature in enumerate(tested, 1)}
    # A leaf has no cut, so every value counts as missing and leads back to it.
    tests: list[tuple[Constant, ...]] = [(at, 1, None, 0.0, 0, None, at, at) for at in range(1, trees.size + 1)]
    for low, split in zip(count(trees.roots + 1, 2), trees.splits):
        test = _test(split, schema.features[split.feature])
        tests[split.node] = (split.node + 1, places[split.feature], *test, low, low + split.missing_high)
    outputs = dict.fromkeys(output_names(schema, len(trees.values[0])), "DOUBLE")
    return q.rows(_TYPES | outputs, [(*test, *values) for test, values in zip(tests, trees.values, strict=True)])


def from_rows(table: NodeTable, rows: Sequence[Record]) -> Trees:
    """The reverse of `node_rows`."""

    def split(row: Record) -> Split:
        feature, marks = table.tested[row["feature"] - 1], None
        if _by_bits(feature):
            marks = "".join("-x"[row["bits"] >> code & 1] for code in range(1, len(feature.levels) + 1))
        elif not feature.numeric:
            marks = (row["marks"] or "").ljust(len(feature.levels), "-")
        at = table.schema.features.index(feature)
        return Split(row["node"] - 1, at, row["cut"], marks, row["if_missing"] != row["low_child"])

    tests = sorted((row for row in rows if row["low_child"] != row["node"]), key=lambda row: row["low_child"])
    values = [[row[name] for name in table.outputs] for row in sorted(rows, key=lambda row: row["node"])]
    return Trees(table.trees, list(map(split, tests)), values)


def _test(split: Split, feature: Feature) -> tuple[Constant, ...]:
    """The columns cut, by_bits, bits and marks, which say what goes to the high child."""
    if split.marks is None:
        return split.cut, 0.0, 0, None
    if _by_bits(feature):
        return _ABOVE_CODES, 1.0, int(split.marks[::-1].replace("x", "1").replace("-", "0") + "0", 2), None
    return _ABOVE_CODES, 0.0, 0, split.marks.rstrip("-")


def _by_bits(feature: Feature) -> bool:
    return not feature.numeric and len(feature.levels) <= _MOST_BITS


def output_names(schema: Schema, outputs: int) -> list[str]:
    return schema.per_class("value")[-outputs:]


def coded(table: NodeTable) -> Stage:
    def value(feature: Feature) -> Expr:
        if feature.numeric:  # the lowest double itself moves up a step, to stay apart from the mark
            return q.when(q.eq(feature.input, q.double(_MISSING)), q.double(_MISSING * (1 - 2**-53)), feature.input)
        code = q.cast(q.position(feature.levels, feature.input), "DOUBLE")
        return q.call("POWER", q.double(2), code) if _by_bits(feature) else code

    return Stage(
        "coded",
        "Numbers, and each category's bit or code. The lowest double marks a missing value.",
        {f"at_{feature.alias}": q.coalesce(value(feature), q.double(_MISSING)) for feature in table.tested},
    )


def _walked(table: NodeTable, points: Points, keys: Sequence[str], noted: Container[int], laps: int = 1) -> With:
    """Gives (sqlmine_point, node) for each row and tree, and as `node_0` and so on the nodes at the `noted` steps.

    In a second lap, each row goes on to walk another tree.
    """
    axes = [q.col(name) for name in coded(table).values]
    carried: list[Expr] = [q.internal("sqlmine_point", "walk"), q.row_values(axes, "walk")]
    roots = bind(
        "ensembles/scoring/roots",
        known=[q.named(q.call("NULLIF", axis, q.double(_MISSING)), axis) for axis in axes],
        values=q.packed_values(axes),
        fence=q.idiom("fence"),
        nodes=table.relation,
        trees=q.integer(table.trees // laps),
    )
    queries: list[tuple[str, str, Fragment]] = [
        *[("listed_nodes", "", table.rows)] * table.is_inline,
        ("points", "", bind("ensembles/scoring/points", points=points.rows, row_number=points.stable_number(keys))),
        ("depth_0", "", roots),
    ]
    code = q.cast(q.internal("tested"), "INTEGER")
    bit = q.idiom("both_bits", q.cast(q.internal("tested"), "BIGINT"), q.internal("bits"))
    for step in range(table.depth * laps):
        if step == table.depth:
            walk, half = q.table(queries[-1][0]), q.integer(table.trees // 2)
            queries.append(("lap_2", "", bind("ensembles/scoring/second_tree", carried=carried, half=half, walk=walk)))
            carried = [*carried[:2], q.internal("first_leaf", "walk")]
        notes = [q.named(q.internal("node", "walk"), q.internal(f"node_{step}"))] * (step in noted)
        query = bind(
            "ensembles/scoring/step",
            carried=[*carried, *notes],
            bit=bit if any(map(_by_bits, table.tested)) else None,
            code=code if any(not feature.numeric and not _by_bits(feature) for feature in table.tested) else None,
            value=q.value_at(axes, "walk", q.internal("feature", "nodes")),
            walk=q.table(queries[-1][0]),
            nodes=table.relation,
            fence=q.idiom("fence"),
        )
        queries.append((f"depth_{step + 1}", "", query))
        carried = [*carried, *(q.internal(column.alias, "walk") for column in notes)]
    return With(queries, q.table(queries[-1][0]))


def sums(table: NodeTable, names: Sequence[str], comment: str) -> Stages:
    """For each output, its sum over the leaves that a row reaches."""
    keys, outputs = list(coded(table).values), table.outputs

    def query(points: Points) -> Fragment:
        # In a function, the sum groups by all the caller's columns, which costs as much as a short walk.
        paired = points.single and table.trees % 2 == 0 and 0 < table.depth <= _SHORT_WALK
        walk, leaves = _walked(table, points, keys, range(paired), 1 + paired), ["nodes", *["firsts"] * paired]
        values = [q.sum(q.add(*(q.col(output, leaf) for leaf in leaves))) for output in outputs]
        totals, firsts = list(map(q.named, values, names)), table.relation if paired else None
        last = bind("ensembles/scoring/sums", totals=totals, walk=walk.select, nodes=table.relation, firsts=firsts)
        return With(walk.queries, last)

    return [coded(table), Search("trees", comment, keys, names, query)]


def leaves(table: NodeTable, point: Points) -> With:
    """For one row, each tree's number, leaf and values."""
    walk = _walked(table, point, list(coded(table).values), {0})
    root, outputs = q.internal("node_0" if table.depth else "node", "walk"), list(map(q.col, table.outputs))
    last = bind("ensembles/scoring/leaves", root=root, outputs=outputs, walk=walk.select, nodes=table.relation)
    return With(walk.queries, last)


def explanation(table: NodeTable, scores: Sequence[Expr]) -> Explanation:
    """Each test on each tree's path gives its feature the change in value from the node to its child."""
    schema, depth = table.schema, table.depth
    keys, outputs = [*coded(table).values, CHOICE.name, RIVAL.name], table.outputs
    effects: Mapping[str, str] = {feature.alias: f"effect_{feature.alias}" for feature in table.tested}

    def query(points: Points) -> Fragment:
        walk = _walked(table, points, keys, range(depth))
        path = [*(q.internal(f"node_{at}") for at in range(depth)), q.internal("node")]
        moves = q.stack(parent=path[:-1] or path, child=path[1:] or path)
        changes = [q.sub(q.col(name, "children"), q.col(name, "parents")) for name in outputs]
        totals = [
            q.named(q.sum(q.when(q.eq(q.internal("feature"), q.integer(at)), q.internal("change"), q.double(0))), name)
            for at, name in enumerate(effects.values(), 1)
        ]
        final = bind(
            "ensembles/scoring/effects",
            moves=moves,
            walk=walk.select,
            nodes=table.relation,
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
    return by_feature(schema, [*rival_stages(scores), *[coded(table)] * table.is_inline, search], weights)
