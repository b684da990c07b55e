"""The pictures of the rule learners."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from textwrap import wrap
from typing import Any

from sqlmine.algorithms.lessons.charts import MOST_PANELS, class_legend, panels
from sqlmine.algorithms.rules.evolution import ELITE, Birth, Generation, Genome, Individual
from sqlmine.algorithms.rules.terms import Terms
from sqlmine.features.schema import Schema
from sqlmine.query.functions import Vector
from sqlmine.reports.numerals import number
from sqlmine.reports.picture import Picture, colour, new_figure, short

_GREY, _NEW, _LINE = "#c4cad1", colour(2), 0.17


def generation(
    bred: Generation, births: Sequence[Birth], words: Callable[[Individual, Genome], list[list[str]]]
) -> Picture:
    """The parents, how `births` came of them, and all the offspring. `words` gives the lines of each rule."""

    def wrapped(one: Individual, genome: Genome) -> list[list[str]]:
        return [
            [part for line in rule for part in wrap(short(line, 80), 29, subsequent_indent=" ")]
            for rule in words(one, genome)
        ]

    ranks = list(dict.fromkeys(rank for birth in births for rank in birth.parents))
    letters = dict(zip(ranks, "ABC", strict=False))
    rows = []  # for each birth, its boxes: a title, and the rules with their colours
    for number_of, birth in enumerate(births, 1):
        boxes, origins = [], dict[tuple[int, ...], str]()
        for rank in birth.parents:
            parent, own = bred.parents[rank], colour((0, 1, 3)[ranks.index(rank)])
            origins = dict.fromkeys(parent.genome, own) | origins
            rules = list(zip(wrapped(parent, parent.genome), [own] * len(parent.genome) + [_GREY], strict=True))
            boxes.append((f"parent {letters[rank]}: {number(parent.fitness)}", rules))
        child = bred.scored[birth.genome]
        colours = [origins.get(rule, _NEW) for rule in birth.genome] + [_GREY]
        rules = list(zip(wrapped(child, birth.genome), colours, strict=True))
        rows.append([*boxes, (f"child {number_of}: {number(child.fitness)}", rules)])
    heights = [max(sum(len(lines) + 1 for lines, _ in rules) for _, rules in boxes) + 1.5 for boxes in rows]
    inches = [1.2, *(_LINE * height for height in heights), 1.2]
    with new_figure(7.5, sum(inches) + 0.45 * len(inches)) as figure:
        top, *middle, bottom = figure.subplots(len(inches), height_ratios=inches)
        marks = {rank: (letters[rank], colour((0, 1, 3)[at])) for at, rank in enumerate(ranks)}
        _population(top, "Selection: generation 1, the fittest first", bred.parents, marks)
        for axes, birth, boxes, height in zip(middle, births, rows, heights, strict=True):
            _birth(axes, "Mutation" if birth.mutated else "Crossover", boxes, height)
        places = [bred.offspring.index(bred.scored[birth.genome]) for birth in births]
        marks = {place: (str(at), _NEW) for at, place in enumerate(places, 1)}
        title = f"Offspring: generation 2, which also keeps the {ELITE} fittest parents"
        _population(bottom, title, bred.offspring, marks)
        fitness = [one.fitness for one in (*bred.parents, *bred.offspring)]
        spread = max(fitness) - min(fitness) or 0.1
        for axes in (top, bottom):
            axes.set_ylim(min(fitness) - 0.1 * spread, max(fitness) + 0.3 * spread)
    return Picture.of_figure(
        "One generation of the search. A rule keeps its parent's colour; a new one is green", figure
    )


def _population(axes: Any, title: str, members: Sequence[Individual], marks: Mapping[int, tuple[str, str]]) -> None:
    axes.plot(range(1, len(members) + 1), [one.fitness for one in members], "o", color=_GREY, markersize=3.5)
    for place, (name, own) in marks.items():
        axes.plot(place + 1, members[place].fitness, "o", color=own, markersize=6)
        point, offset = (
            (place + 1, members[place].fitness),
            (0, -13 if place - 1 in marks and place - 2 not in marks else 6),
        )
        axes.annotate(name, point, offset, textcoords="offset points", ha="center", color=own, weight="bold")
    axes.set_title(title, loc="left", fontsize=10, weight="bold")
    axes.set(ylabel="fitness", xticks=[1, len(members)])


def _birth(axes: Any, title: str, boxes: Sequence[tuple[str, list[tuple[list[str], str]]]], height: float) -> None:
    from matplotlib.patches import Rectangle

    lefts = [0, 0.325, 0.695] if len(boxes) == 3 else [0.325, 0.695]
    for left, (name, rules) in zip(lefts, boxes, strict=True):
        axes.text(left, 0.6, name, va="center", fontsize=9)
        y = 1.4
        for lines, own in rules:
            axes.add_patch(Rectangle((left, y), 0.3, len(lines) + 0.6, facecolor=f"{own}30", edgecolor=own))
            for at, line in enumerate(lines):
                axes.text(left + 0.008, y + at + 0.8, line, va="center", fontsize=8, family="monospace")
            y += len(lines) + 1
    axes.annotate("", (0.69, 2.2), (lefts[-2] + 0.305, 2.2), arrowprops={"arrowstyle": "->"})
    axes.set_title(title, loc="left", fontsize=10, weight="bold")
    axes.set(xlim=(-0.003, 1), ylim=(height, 0))
    axes.set_axis_off()


def memberships(terms: Sequence[Terms], row: Mapping[str, Any] | None = None) -> Picture:
    """With a `row`, a line marks each of its values."""
    shown = terms[:MOST_PANELS]
    with new_figure(8, 4) as figure:
        for axes, own in zip(panels(figure, len(shown)), shown, strict=True):
            knots = [end for core in own.cores for end in core]
            margin = (knots[-1] - knots[0]) / 4 or 1
            x = [knots[0] - margin, *knots, knots[-1] + margin]
            if row and (value := row.get(own.feature.input_name)) is not None:
                x[0], x[-1] = min(x[0], value), max(x[-1], value)
                axes.vlines(value, 0, 1, color="black", linestyle="dashed", linewidth=1)
            for at, (name, core) in enumerate(zip(own.names, own.cores, strict=True)):
                degrees = [float(other == at) for other in range(len(own.names)) for _ in core]
                axes.plot(x, [degrees[0], *degrees, degrees[-1]], color=colour(at))
                axes.annotate(
                    short(name, 14), (sum(core) / 2, 1.04 + 0.11 * (at % 2)), ha="center", color=colour(at), fontsize=9
                )
            axes.set(xlabel=short(own.feature.name, 28), ylabel="membership", ylim=(-0.02, 1.3), yticks=[0, 0.5, 1])
    cut = f" of the first {len(shown)} of {len(terms)} features" * (len(shown) < len(terms))
    return Picture.of_figure(f"The linguistic terms{cut}{', with the values of the row' * bool(row)}", figure)


def firing(names: Sequence[str], parts: Vector, schema: Schema) -> Picture:
    """`parts` has each rule's strength times its share of each class."""
    bars = [*parts, parts.sum(axis=0)]
    with new_figure(6, max(0.3 * len(bars) + 0.8, 0.21 * min(len(schema.classes), 20) + 0.6)) as figure:
        axes = figure.subplots()
        for y, bar in enumerate(bars):
            for at in (bar > 0.001 * bar.sum()).nonzero()[0]:
                axes.barh(y, bar[at], left=bar[:at].sum(), color=colour(at))
        axes.set_yticks(range(len(bars)), [*names, "together"])
        axes.set(xlabel="strength", ylim=(len(bars) - 0.4, -0.6), xlim=(0, None))
        class_legend(figure, schema.classes, schema.target.column)
    return Picture.of_figure("The rules that the row fires, each shared out by its class shares", figure)
