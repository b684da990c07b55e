"""A tree as an outline and as rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from sqlmine.algorithms import text
from sqlmine.algorithms.rule import Condition, Rule, make_rule, merged
from sqlmine.algorithms.trees.tree import Missing, Node
from sqlmine.features.schema import Schema


def outline(root: Node, schema: Schema, most_lines: int | None) -> list[str]:
    """A line per branch. A leaf shows its label and (rows/of those misclassified)."""
    per_depth = Counter(node.depth for node in root.walk())
    depth, leaves = max(per_depth), len(root.leaves())
    shown = depth
    while most_lines and shown > 1 and sum(per_depth[at] for at in range(1, shown + 1)) > most_lines:
        shown -= 1

    def answer(node: Node, parent: Node) -> str:
        label = schema.decision.label_of((node if node.weight else parent).probabilities)
        wrong = node.weight - node.counts[label]
        errors = f"/{text.amount(wrong)}" if wrong >= 0.005 else ""
        return f"{text.shown(schema.classes[label])} ({text.amount(node.weight)}{errors})"

    def lines(node: Node) -> Iterator[str]:
        assert node.split is not None
        for test, child in zip(node.split.conditions(schema.features[node.split.feature]), node.children, strict=True):
            line = "|   " * node.depth + test.text(8 if most_lines else None)
            if child.split is None:
                yield f"{line}: {answer(child, node)}"
            elif child.depth == shown:
                yield f"{line}: {answer(child, node)} ... {len(child.leaves()):,} leaves"
            else:
                yield line
                yield from lines(child)

    body = text.cut(list(lines(root)), most_lines) if root.split else [answer(root, root)]
    summary = f"{text.counted(leaves, 'leaf', 'leaves')}, depth {depth}. A leaf shows (rows/misclassified)."
    if shown < depth:
        hidden = sum(per_depth[at] for at in range(shown + 1, depth + 1))
        summary += f"\nCut after {text.counted(shown, 'level')}: {hidden:,} deeper nodes are not shown. {text.SEE_ALL}"
    return [*body, "", summary]


def outcome(test: Condition) -> str:
    """A branch's test without the attribute's name."""
    name = text.shown(test.feature.name)
    words = test.text(4).removeprefix(f"{name} = ").removeprefix(f"{name} ").replace(f" < {name} <= ", " to ")
    return words if test.known else "missing"


def paths(root: Node, schema: Schema, policy: Missing) -> Iterator[tuple[list[Condition], Node, Node]]:
    """Each leaf with the conditions that lead to it, and its parent."""
    waiting: list[tuple[list[Condition], Node, Node]] = [([], root, root)]
    while waiting:
        conditions, node, parent = waiting.pop()
        if node.split is None:
            yield merged(conditions), node, parent
            continue
        tests = node.split.conditions(schema.features[node.split.feature], policy)
        waiting += reversed(
            [([*conditions, test], child, node) for test, child in zip(tests, node.children, strict=True)]
        )


def leaf_rules(root: Node, schema: Schema, policy: Missing) -> list[Rule]:
    rules = []
    for conditions, leaf, parent in paths(root, schema, policy):
        label = schema.decision.label_of((leaf if leaf.weight else parent).probabilities)
        rules.append(make_rule(conditions, schema, label, leaf.weight, leaf.counts[label], root.weight))
    return rules
