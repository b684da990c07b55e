"""Charts of a model's parameters and of its evaluation."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.bayes import params as bayes
from sqlmine.algorithms.bayes.multinomial import most_telling
from sqlmine.algorithms.bayes.posterior import composites
from sqlmine.display.picture import Picture, colour, new_figure, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_MOST_PANELS = 6
_MOST_BARS = 15
_MOST_CLASSES = 20


def _panels(figure: Figure, count: int) -> list[Any]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure.set_size_inches(max(2.8 * columns, 5), 2.3 * rows + 0.4)
    return [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def class_legend(figure: Figure, classes: Sequence[str], title: str) -> None:
    from matplotlib.patches import Patch

    shown = classes[:_MOST_CLASSES]
    handles = [Patch(color=colour(at)) for at in range(len(shown))]
    figure.legend(
        handles, [short(label, 24) for label in shown], title=short(title), loc="outside right upper", fontsize=9
    )


def importance(table: pa.Table) -> Picture:
    names, shares = (column.to_pylist()[:_MOST_BARS] for column in table.columns)
    with new_figure(6, 0.9 + 0.3 * len(names)) as figure:
        axes = figure.subplots()
        bars = axes.barh(range(len(names)), shares, color=colour(0), tick_label=list(map(short, names)))
        axes.bar_label(bars, [f"{share:.0%}" for share in shares], padding=3)
        axes.set(xlabel="share of the importance", xlim=(0, max(*shares, 0.01) * 1.12))
        axes.invert_yaxis()
    cut = f": the top {len(names)} of {table.num_rows:,}" if table.num_rows > len(names) else ""
    return Picture.of_figure(f"What the model relies on{cut}", figure)


def history(curves: Mapping[str, Sequence[float]]) -> Picture:
    from matplotlib.ticker import MaxNLocator

    measure = "fitness" if "best_fitness" in curves else "loss"
    with new_figure(6, 3.2) as figure:
        axes = figure.subplots()
        for at, (name, values) in enumerate(curves.items()):
            axes.plot(
                range(1, len(values) + 1),
                values,
                "o-" if len(values) < 20 else "-",
                color=colour(at),
                label=name.replace("_", " "),
            )
        axes.set(xlabel="generation" if measure == "fitness" else "iteration", ylabel=measure)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(curves) > 1:
            axes.legend()
    return Picture.of_figure(f"The {measure} during training", figure)


def likelihoods(fitted: FittedModel, ranking: Sequence[float]) -> Picture:
    schema, counted = fitted.schema, composites(fitted)
    features = [*schema.features, *counted]
    chosen = sorted(np.argsort(np.negative(ranking), kind="stable")[:_MOST_PANELS])
    classes = range(min(len(schema.classes), _MOST_CLASSES))
    with new_figure(8, 4) as figure:
        for axes, at in zip(_panels(figure, len(chosen)), chosen, strict=True):
            feature = features[at]
            axes.set_title(short(feature.name), fontsize=10)
            if feature.numeric:
                margin = (feature.high - feature.low) / 8 or 1
                x = np.linspace(feature.low - margin, feature.high + margin, 300)
                for c, normal in zip(classes, bayes.normals(fitted.params, at), strict=False):
                    axes.plot(x, list(map(normal.density, x)), color=colour(c))
                axes.set(yticks=[], ylabel="density")
            else:
                if fit := counted.get(feature):
                    names, table, levels = fit["terms"], np.array(bayes.term_likelihoods(fit)), most_telling(fit)[:8]
                else:
                    table = np.array([[share.value for share in row] for row in bayes.likelihoods(fitted.params, at)])
                    names, levels = list(feature.levels), sorted(np.argsort(-table.max(axis=0), kind="stable")[:6])
                width = 0.8 / len(classes)
                for c in classes:
                    axes.barh(
                        np.arange(len(levels)) - 0.4 + (c + 0.5) * width, table[c, levels], width, color=colour(c)
                    )
                axes.set_yticks(range(len(levels)), [short(names[level], 14) for level in levels])
                axes.invert_yaxis()
        class_legend(figure, schema.classes, schema.target.column)
    cut = f", for the {len(chosen)} most telling features" if len(chosen) < len(features) else ""
    return Picture.of_figure(f"P(value | class){cut}", figure)


def memberships(fitted: FittedModel) -> Picture:
    from sqlmine.algorithms.rules.fuzzy import numeric_terms

    shown = numeric_terms(fitted)[:_MOST_PANELS]
    with new_figure(8, 4) as figure:
        for axes, terms in zip(_panels(figure, len(shown)), shown, strict=True):
            knots = [end for core in terms.cores for end in core]
            margin = (knots[-1] - knots[0]) / 4 or 1
            x = [knots[0] - margin, *knots, knots[-1] + margin]
            for at, (name, core) in enumerate(zip(terms.names, terms.cores, strict=True)):
                degrees = [float(other == at) for other in range(len(terms.names)) for _ in core]
                axes.plot(x, [degrees[0], *degrees, degrees[-1]], color=colour(at))
                axes.annotate(short(name, 14), (sum(core) / 2, 1.04), ha="center", color=colour(at), fontsize=9)
            axes.set(xlabel=short(terms.feature.name), ylabel="membership", ylim=(-0.02, 1.2), yticks=[0, 0.5, 1])
    return Picture.of_figure("The linguistic terms", figure)
