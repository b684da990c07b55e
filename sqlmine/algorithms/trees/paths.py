"""A growing tree as a CASE that gives each training row its node.

It is spelled straight from the tree, since it is written anew at each depth and may have thousands of tests.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from sqlmine.algorithms.trees.encoding import Encoding
from sqlmine.algorithms.trees.tree import Node, Split
from sqlmine.query import nodes as q
from sqlmine.query.dialects import Dialect
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import render

# The conditions that all lead to a result, which is a node's number or another CASE.
_Path = tuple[list[str], str]

_ONE_LINE = 80


def node_case(encoding: Encoding, anchors: Sequence[Node], nodes: Collection[Node], nowhere: int | None = None) -> Expr:
    """Which of `nodes` a row reaches from the anchor that its own `node` names."""
    wanted, elsewhere = set(nodes), None if nowhere is None else str(nowhere)

    def path(dialect: Dialect, node: Node) -> _Path | None:
        if node in wanted:
            return [], str(node.id)
        below = {at: found for at, child in enumerate(node.children) if (found := path(dialect, child))}
        if not below or node.split is None:
            return None
        tests, otherwise, missing = _tests(dialect, encoding, node.split), elsewhere, node.split.missing
        # As in scoring, the side of the missing values also takes the categories that the node has not seen.
        if missing is not None and sum(not conditions for conditions, _ in below.values()) == len(node.children):
            otherwise = below.pop(missing)[1]
        arms = [([tests[at], *conditions], result) for at, (conditions, result) in below.items()]
        return arms[0] if len(arms) == 1 and otherwise == elsewhere else ([], _case(arms, otherwise))

    def spell(dialect: Dialect) -> str:
        paths = [(anchor, found) for anchor in anchors if (found := path(dialect, anchor))]
        arms = [([f"node = {anchor.id}"] * (len(anchors) > 1) + tests, result) for anchor, (tests, result) in paths]
        return _case(arms, elsewhere) if arms[0][0] else arms[0][1]

    return q.raw_sql(spell)


def last_test(encoding: Encoding, top: Node) -> Expr:
    """The deepest node with a split that a row reaches before a leaf or a missing value."""

    def below(dialect: Dialect, node: Node) -> str:
        assert node.split is not None
        tests = zip(_tests(dialect, encoding, node.split), node.children, strict=True)
        arms = [([test], below(dialect, child)) for test, child in tests if child.split]
        return _case(arms, str(node.id)) if arms else str(node.id)

    return q.raw_sql(lambda dialect: below(dialect, top))


def _tests(dialect: Dialect, encoding: Encoding, split: Split) -> list[str]:
    """What leads a training row to each child."""
    feature = encoding.data.features[split.feature]
    value = dialect.identifier(feature.alias)
    if feature.numeric:
        cuts = [render(q.number(encoding.stored_cut(feature, cut)), dialect) for cut in split.cuts]
        bounds = zip(
            ["", *(f"{value} > {cut}" for cut in cuts)], [*(f"{value} <= {cut}" for cut in cuts), ""], strict=True
        )
        tests = [" AND ".join(filter(None, pair)) or f"{value} IS NOT NULL" for pair in bounds]
    else:
        groups = [[encoding.stored_category(feature, level) for level in group] for group in split.groups if group]
        tests = [dialect.among(own, value) if own[1:] else f"{value} = {dialect.constant(own[0])}" for own in groups]
    if split.saw_missing and split.missing == len(tests):
        tests.append(f"{value} IS NULL")
    elif split.saw_missing and split.missing is not None:
        tests[split.missing] = f"({tests[split.missing]} OR {value} IS NULL)"
    return tests


def _case(arms: Sequence[_Path], otherwise: str | None) -> str:
    parts = [f"WHEN {' AND '.join(tests)} THEN {result}" for tests, result in arms]
    parts += [] if otherwise is None else [f"ELSE {otherwise}"]
    if sum(map(len, parts)) <= _ONE_LINE and not any("\n" in part for part in parts):
        return f"CASE {' '.join(parts)} END"
    return "\n".join(["CASE", *parts]).replace("\n", "\n  ") + "\nEND"
