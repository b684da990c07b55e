"""The part of a tree's lesson that prunes it."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.board import amount, joined
from sqlmine.algorithms.lessons.statements import sql_of
from sqlmine.algorithms.trees.lesson import TreeLesson
from sqlmine.algorithms.trees.pessimistic import Judgement
from sqlmine.algorithms.trees.tree import Node
from sqlmine.reports.numerals import figure, fine
from sqlmine.reports.parts import Answer, Card, Equation, LeftOut, Part, Table, Verbatim

_MOST_ROWS = 10


def _notes(lesson: TreeLesson, words: str) -> list[Part]:
    """What training said of the pruning."""
    return [line for step in lesson.steps for line in step.note.splitlines() if words in line]


def pessimistic(lesson: TreeLesson) -> Iterator[Part]:
    undone = [str(number) for numbers in lesson.details("collapsed") for number in numbers]
    judged: list[Judgement] = [one for found in lesson.details("judged") for one in found]
    parts: list[Part] = []
    if undone:
        parts.append(f"First, a split that corrects no training error is undone: that of node {joined(undone)}.")
    if judged:
        worked = judged if len(judged) <= 3 else [next((one for one in judged if one.outcome != "keep"), judged[0])]
        for one in worked:
            parts += _judged(one)
        if len(judged) > len(worked):
            top = sorted(judged, key=lambda one: one.number)[:_MOST_ROWS][::-1]
            rows = [
                [
                    str(one.number),
                    figure(one.as_leaf),
                    figure(sum(one.children)),
                    figure(one.as_branch) if one.as_branch else "",
                    one.outcome,
                ]
                for one in top
            ]
            parts.append(
                Table(["node", "as a leaf", "subtree", "branch", "decision"], rows, caption="Estimated errors")
            )
            if len(judged) > len(top):
                parts.append(LeftOut(f"{text.counted(len(judged) - len(top), 'such comparison')} lower in the tree"))
    parts += _notes(lesson, "Pessimistic pruning")
    if not parts:
        return
    rule: list[Part] = []
    if judged:
        confidence = lesson.subject.options["confidence"]
        rule = [
            "A leaf with N rows and E errors is charged U(N, E), the errors to expect at worst. From the leaves up, "
            "a node becomes a leaf, or gives way to its largest branch, unless that is charged over 0.1 more.",
            Verbatim(
                f"U(N, 0) = N × (1 − {confidence:g}^(1/N))\n"
                "U(N, E) = N × (f + z²/2N + z × √(f(1 − f)/N + z²/4N²)) / (1 + z²/N)\n"
                f"f = (E + 0.5)/N, and z = {NormalDist().inv_cdf(1 - confidence):.4f} at confidence {confidence:g}",
                "formula",
            ),
        ]
    sql = [sql_of(step, step.title)] if (step := lesson.step("heaviest branch", first=True)) else []
    yield Card("Pruning", [*rule, Answer("Which subtrees are pruned?", parts, lines=8), *sql])


def _judged(one: Judgement) -> Iterator[Part]:
    def charged(rows: float, errors: float) -> str:
        return f"U({amount(rows)}, {amount(errors)})"

    yield Equation(f"node {one.number} as a leaf", charged(*one.size), figure(one.as_leaf))
    working = " + ".join(map(figure, one.children)) * (len(one.children) <= 12)
    if working and len(one.leaves) == len(one.children):
        working = f"{' + '.join(charged(*size) for size in one.leaves)} = {working}"
    yield Equation("its subtree", working, figure(sum(one.children)))
    if one.as_branch:
        yield Equation("its largest branch, with all its rows", "", figure(one.as_branch))
    yield {
        "keep": f"The subtree is charged least, so node {one.number} keeps its split.",
        "prune": f"The subtree saves too little, so node {one.number} becomes a leaf.",
        "raise": f"The branch does as well as the subtree, so its test moves up into node {one.number}.",
    }[one.outcome]


class _Link(NamedTuple):
    node: Node
    saved: float  # the impurity that its subtree removes, as a share of the whole table
    leaves: int  # of that subtree
    left: int  # the leaves of the tree without it

    @property
    def alpha(self) -> float:
        return self.saved / (self.leaves - 1)


def _weakest_links(root: Node, doubt: float) -> list[_Link]:
    """The order in which a rising alpha cuts the subtrees off."""
    parents = {child: node for node in root.walk() for child in node.children}
    below: dict[Node, tuple[float, int]] = {}
    for node in reversed(list(root.walk())):
        if node.split:
            parts = [below.get(child, (0.0, 1)) for child in node.children]
            below[node] = node.gain(doubt) / root.weight + sum(saved for saved, _ in parts), sum(n for _, n in parts)
    links = []
    while free := [node for node in below if not node.forced]:
        node = min(free, key=lambda one: (round(below[one][0] / (below[one][1] - 1), 14), one.depth))
        saved, leaves = below[node]
        links.append(_Link(node, saved, leaves, below[root][1] - leaves + 1))
        for gone in node.walk():
            below.pop(gone, None)
        while node in parents:
            node = parents[node]
            below[node] = below[node][0] - saved, below[node][1] - leaves + 1
    return links


def _around(count: int, at: int) -> range:
    first = max(min(at - _MOST_ROWS // 2, count - _MOST_ROWS), 0)
    return range(first, min(first + _MOST_ROWS, count))


def cost_complexity(lesson: TreeLesson) -> Iterator[Part]:
    parts = _notes(lesson, "gives the held-out rows the lowest")
    rule: list[Part] = []
    if (choices := lesson.details("alphas")) and lesson.grown.split:
        rule = [
            "Each leaf has a price, alpha. A subtree stays only while the Gini impurity that it removes, weighted by "
            "its share of the rows, pays for its extra leaves. As alpha rises, the weakest link goes first.",
            Verbatim("alpha of a node = impurity that its subtree removes / (its leaves − 1)", "formula"),
        ]
        choice = choices[0]
        rule += ["Since a class is rare, each split's part is discounted for its small sides."] * bool(choice["doubt"])
        links = _weakest_links(lesson.grown, choice["doubt"])
        parts = [*_links(links, choice["alphas"][choice["at"]]), *_choice(lesson, links, **choice), *parts]
    purpose = (
        "Each trial tree grows without a fifth of the rows. Pruned at each alpha, it is then judged on those rows."
    )
    if parts:
        answer = Answer("In what order are the subtrees cut off, and at which alphas?", parts, lines=8)
        yield Card("Pruning", [*rule, answer, *lesson.trial_trees(purpose)])


def _links(links: list[_Link], alpha: float) -> Iterator[Part]:
    shown = _around(len(links), sum(link.alpha <= alpha for link in links))
    rows = [
        [
            str(link.node.number),
            f"{fine(link.saved)} / ({link.leaves:,} − 1) = {fine(link.alpha)}",
            f"{link.left:,}",
        ]
        for link in (links[at] for at in shown)
    ]
    if rows:
        yield Table(["node cut back", "alpha", "leaves left"], rows, caption="The weakest links")
    if len(shown) < len(links):
        yield LeftOut(f"{text.counted(len(links) - len(shown), 'link')} far from the alpha that is chosen")


def _choice(
    lesson: TreeLesson,
    links: list[_Link],
    alphas: list[float],
    brier: list[float],
    total: list[float],
    at: int,
    doubt: float,
) -> Iterator[Part]:
    grown = len(lesson.grown.leaves())
    best: dict[int, int] = {}  # for each size of the real tree, the place of its best alpha
    for place, alpha in enumerate(alphas):
        leaves = min((link.left for link in links if link.alpha <= alpha + 1e-12), default=grown)
        if best.get(leaves) != at and (leaves not in best or place == at or total[place] <= total[best[leaves]]):
            best[leaves] = place
    sizes = list(best.items())
    shown = [sizes[row] for row in _around(len(sizes), list(best.values()).index(at))]
    yield (
        "Trial trees choose among these sizes. Their loss is the squared error (Brier score) on rows that they did not "
        "see, with a small charge for each leaf and, on a table that is not tiny, a head start for the single leaf."
    )
    # The highest alpha that is tried stands for any that cuts the last link.
    names = [*(f"{alpha:.3g}" for alpha in alphas[:-1]), f"over {max((link.alpha for link in links), default=0):.3g}"]
    rows = [
        [names[place], f"{leaves:,}", *map(figure, (brier[place], total[place] - brier[place], total[place]))]
        for leaves, place in shown
    ]
    marked = [row for row, (_, place) in enumerate(shown) if place == at]
    yield Table(["alpha", "leaves", "error", "charge", "loss"], rows, marked, caption="The best alpha for each size")
    if len(shown) < len(sizes):
        yield LeftOut(f"{text.counted(len(sizes) - len(shown), 'size')} far from the best")
