"""The likelihoods as a chart."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.bayes import params as bayes
from sqlmine.algorithms.bayes.multinomial import most_telling
from sqlmine.algorithms.bayes.posterior import composites
from sqlmine.algorithms.lessons.charts import MOST_CLASSES, MOST_PANELS, class_legend, panels
from sqlmine.reports.picture import Picture, colour, new_figure, short


def likelihoods(fitted: FittedModel, ranking: Sequence[float]) -> Picture:
    schema, counted = fitted.schema, composites(fitted)
    features = [*schema.features, *counted]
    chosen = sorted(np.argsort(np.negative(ranking), kind="stable")[:MOST_PANELS])
    classes = range(min(len(schema.classes), MOST_CLASSES))
    with new_figure(8, 4) as figure:
        for axes, at in zip(panels(figure, len(chosen)), chosen, strict=True):
            feature = features[at]
            axes.set_title(short(feature.name, 20), fontsize=10)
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
