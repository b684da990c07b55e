"""The charts that any model can have, and their shared parts."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from sqlmine.reports.picture import Picture, colour, new_figure, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure


MOST_PANELS = 6
_MOST_BARS = 15
MOST_CLASSES = 20


def panels(figure: Figure, count: int) -> list[Any]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure.set_size_inches(max(2.8 * columns, 5), 2.3 * rows + 0.4)
    return [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def class_legend(figure: Figure, classes: Sequence[str], title: str) -> None:
    from matplotlib.patches import Patch

    shown = classes[:MOST_CLASSES]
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


def history(curves: Mapping[str, Sequence[float]], step: str, kept: int | None = None) -> Picture:
    """If the model is that of an earlier step than the last, a line marks the one that was `kept`."""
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
        if kept is not None and kept < max(map(len, curves.values())):
            axes.axvline(kept, color=colour(7), linestyle="dashed", label=f"the last {step} that is kept")
        axes.set(xlabel=step, ylabel=measure)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(curves) > 1:
            axes.legend()
    return Picture.of_figure(f"The {measure} during training", figure)
