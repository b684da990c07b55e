"""The network, with its weights."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from sqlmine.algorithms.linear.pictures import NEGATIVE, POSITIVE
from sqlmine.query.functions import Vector
from sqlmine.reports.numerals import written
from sqlmine.reports.picture import Picture, new_figure, short

_MOST_ENDS, _MOST_UNITS = 12, 8
# Between two layers with more lines than this, numbers would cover each other.
_MOST_NUMBERED = 16


def unit_name(depth: int, at: int, hidden_layers: int) -> str:
    return f"unit {depth}.{at + 1}" if hidden_layers > 1 else f"unit {at + 1}"


def network(layers: Sequence[tuple[Vector, Vector]], inputs: Sequence[str], outputs: Sequence[str]) -> Picture:
    strengths = [*(abs(weights).sum(axis=1) for weights, _ in layers), abs(layers[-1][0]).sum(axis=0)]
    limits = [_MOST_ENDS, *[_MOST_UNITS] * (len(layers) - 1), _MOST_ENDS]
    kept = [np.sort(np.argsort(-own, kind="stable")[:most]) for own, most in zip(strengths, limits, strict=True)]
    heights = [1 - (np.arange(len(own)) + 0.5) / len(own) for own in kept]
    shown = [weights[np.ix_(kept[at], kept[at + 1])] for at, (weights, _) in enumerate(layers)]
    heaviest = max(abs(weights).max() for weights in shown) or 1
    names = [[short(inputs[at], 30) for at in kept[0]], [short(outputs[at], 20) for at in kept[-1]]]
    width = 0.085 * sum(max(map(len, own)) for own in names) + min(2.6 * len(layers), 9) + 0.6
    with new_figure(width, max(0.46 * max(map(len, kept)), 3.8)) as figure:
        axes = figure.subplots()
        axes.set(xlim=(-0.08, len(layers) + 0.08), ylim=(0, 1))
        axes.axis("off")
        for depth, weights in enumerate(shown):
            along = 0.22 if len(weights) >= weights.shape[1] else 0.78  # where the lines lie furthest apart
            taken: list[tuple[float, float]] = []
            for one, other in product(*map(range, weights.shape)):
                weight, start, end = weights[one, other], heights[depth][one], heights[depth + 1][other]
                share, tint = abs(weight) / heaviest, POSITIVE if weight > 0 else NEGATIVE
                axes.plot([depth, depth + 1], [start, end], color=tint, lw=0.5 + 3.5 * share, alpha=0.35 + 0.55 * share)
                for x in (along, 1 - along, 0.4, 0.6) if weights.size <= _MOST_NUMBERED and len(layers) < 4 else ():
                    y = start + x * (end - start)
                    if all(abs(x - a) > 0.17 or abs(y - b) > 0.045 for a, b in taken):
                        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
                        axes.text(depth + x, y, written(weight), size=8, color=tint, ha="center", va="center", bbox=box)
                        taken.append((x, y))
                        break
        for depth, own in enumerate(heights):
            is_hidden = 0 < depth < len(layers)
            axes.scatter(
                [depth] * len(own), own, s=380 if is_hidden else 150, c="white", edgecolors="#1f2328", zorder=3
            )
            for at, height in zip(kept[depth] if is_hidden else (), own, strict=False):
                axes.text(depth, height, str(at + 1), size=8, ha="center", va="center", zorder=4)
        for labels, depth, x, side in ((names[0], 0, -10, "right"), (names[1], len(layers), 10, "left")):
            for name, height in zip(labels, heights[depth], strict=True):
                axes.annotate(name, (depth, height), (x, 0), textcoords="offset points", ha=side, va="center", size=9)
    nouns = ["inputs", *["units"] * (len(layers) - 1), "outputs"]
    cuts = [
        f"{len(a)} of {len(b):,} {noun}" for a, b, noun in zip(kept, strengths, nouns, strict=True) if len(a) < len(b)
    ]
    cut = f". Only those with the largest weights are drawn: {', '.join(cuts)}" * bool(cuts)
    title = (
        "The network, without its biases. Red weights are positive and blue ones negative; a wider line is a larger one"
    )
    return Picture.of_figure(title + cut, figure)
