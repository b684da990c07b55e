"""A tree with its class shares, as DOT, as Mermaid and laid out by Graphviz."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from sqlmine.algorithms import text
from sqlmine.algorithms.trees.printing import outcome
from sqlmine.algorithms.trees.tree import Node
from sqlmine.features.schema import Schema
from sqlmine.reports.picture import Diagram, Picture, check_can_plot, colour, short

# The training rows of a small table, in each node.
Names = Mapping[Node, Sequence[str]]

_MOST_NAMES = 10
_LINE = 20
_MOST_LEAVES = 14
_MOST_BRANCHES = 12
_BAR_WIDTH = 84
_TIGHT = 'border="0" cellspacing="0" cellpadding="0" fixedsize="true"'


@dataclass(frozen=True)
class _Box:
    node: Node
    parent: Node | None
    branch: str  # the test's outcome that leads here
    heading: str
    detail: str
    label: int | None  # the predicted class, for a box with no branches shown

    @property
    def number(self) -> str:
        return f"node {self.node.number}" if self.node.number else ""


def _key(node: Node) -> str:
    return f"n{node.number}" if node.number else f"n0{node.id}"


def _boxes(root: Node, schema: Schema, names: Names) -> Iterator[_Box]:
    """A large tree is opened from its heaviest nodes down, as far as stays readable."""
    opened: set[Node] = set()
    tips = [root]
    while closed := [
        tip for tip in tips if tip.split and (not opened or len(tips) + len(tip.children) - 1 <= _MOST_LEAVES)
    ]:
        opened.add(heaviest := max(closed, key=lambda node: node.weight))
        tips = [tip for tip in tips if tip is not heaviest] + heaviest.children

    def walk(node: Node, parent: Node | None, branch: str) -> Iterator[_Box]:
        rows = text.counted(node.weight, "row")
        if node.split is None or node not in opened:
            label = schema.decision.label_of((node if node.weight or parent is None else parent).probabilities)
            detail = f"{node.shares[label]:.0%} of {rows}" if node.weight else rows
            hidden = f"\n{len(node.leaves()):,} leaves not shown" if node.split else ""
            detail += _listed(names.get(node, ()))
            yield _Box(node, parent, branch, short(schema.classes[label], 24), detail + hidden, label)
            return
        feature = schema.features[node.split.feature]
        hidden = f"\n{len(node.children) - _MOST_BRANCHES:,} branches not shown" * (len(node.children) > _MOST_BRANCHES)
        yield _Box(node, parent, branch, short(feature.name, 24), rows + hidden, None)
        for test, child in list(zip(node.split.conditions(feature), node.children, strict=True))[:_MOST_BRANCHES]:
            yield from walk(child, node, "\n".join(textwrap.wrap(short(outcome(test), 70), 18)))

    return walk(root, None, "")


def _listed(names: Sequence[str]) -> str:
    """On short lines, which break between names."""
    more = [f"{len(names) - _MOST_NAMES} more"] * (len(names) > _MOST_NAMES)
    lines: list[str] = []
    for name in [*(short(name, _LINE) for name in names[:_MOST_NAMES]), *more]:
        if lines and len(f"{lines[-1]}, {name}") <= _LINE:
            lines[-1] += f", {name}"
        else:
            lines.append(name)
    return "\n" * bool(lines) + ",\n".join(lines)


def _html(words: str) -> str:
    # Graphviz reads a backslash as the start of an escape, even here.
    return escape(words).replace("\\", "\\\\").replace("\n", "<br/>")


def dot(root: Node, schema: Schema, names: Names) -> Diagram:
    lines = [
        "digraph tree {",
        '  graph [nodesep=0.2, ranksep=0.35, ordering=out, bgcolor="white", fontname="Helvetica", fontsize=11];',
        '  node [shape=box, style="rounded,filled", color="#999999", fontname="Helvetica", fontsize=11, margin=0.07];',
        '  edge [color="#777777", arrowsize=0.6, fontname="Helvetica", fontsize=10];',
    ]
    for box in _boxes(root, schema, names):
        widths = [round(share * _BAR_WIDTH) for share in box.node.shares] if box.node.weight else []
        bar = "".join(
            f'<td bgcolor="{colour(at)}" width="{width}" height="8" fixedsize="true"></td>'
            for at, width in enumerate(widths)
            if width
        )
        cells = [f'<font point-size="9" color="#59636e">{box.number}</font>'] * bool(box.number)
        cells += [f"<b>{_html(box.heading)}</b>", f'<font point-size="9">{_html(box.detail)}</font>']
        cells += [f'<table {_TIGHT} width="{sum(widths)}" height="8"><tr>{bar}</tr></table>'] if bar else []
        label = (
            '<table border="0" cellpadding="1">' + "".join(f"<tr><td>{cell}</td></tr>" for cell in cells) + "</table>"
        )
        fill = "white" if box.label is None else colour(box.label) + "22"
        lines.append(f'  {_key(box.node)} [fillcolor="{fill}", label=<{label}>];')
        if box.parent:
            lines.append(f"  {_key(box.parent)} -> {_key(box.node)} [label=< {_html(box.branch)} >];")
    keys = [
        f'<td bgcolor="{colour(at)}" width="12"></td><td align="left">{_html(short(c, 24))}</td>'
        for at, c in enumerate(schema.classes[:24])
    ]
    legend = "".join(f"<tr>{''.join(keys[at : at + 6])}</tr>" for at in range(0, len(keys), 6))
    return Diagram("\n".join([*lines, f'  label=<<table border="0" cellspacing="6">{legend}</table>>;', "}\n"]))


def _mermaid_text(words: str) -> str:
    return "".join("<br/>" if c == "\n" else c if c.isalnum() or c in " .,=-" else f"#{ord(c)};" for c in words)


def mermaid(root: Node, schema: Schema, names: Names) -> Diagram:
    lines = ["flowchart TD"]
    for box in _boxes(root, schema, names):
        words = _mermaid_text(f"{box.number}\n{box.heading}\n{box.detail}".lstrip("\n"))
        lines.append(f'  {_key(box.node)}["{words}"]' if box.label is None else f'  {_key(box.node)}("{words}")')
        if box.label is not None:
            lines.append(f"  style {_key(box.node)} fill:{colour(box.label)}33")
        if box.parent:
            lines.append(f'  {_key(box.parent)} -->|"{_mermaid_text(box.branch)}"| {_key(box.node)}')
    return Diagram("\n".join(lines) + "\n")


def picture(root: Node, schema: Schema, names: Names, title: str) -> Picture:
    check_can_plot()
    from pygraphviz import AGraph

    def draw(kind: str) -> bytes:
        graph = AGraph(string=str(dot(root, schema, names)))
        if kind == "png":
            graph.graph_attr["dpi"] = "150"
        return bytes(graph.draw(format=kind, prog="dot"))

    return Picture(title, draw)
