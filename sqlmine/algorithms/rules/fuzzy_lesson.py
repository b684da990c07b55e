"""The lesson on fuzzy rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlmine.algorithms.base import FittedModel
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.charts import MOST_PANELS, panels
from sqlmine.algorithms.lessons.subject import RowChoice
from sqlmine.algorithms.rules.fuzzy import numeric_terms
from sqlmine.display.page import Part
from sqlmine.display.picture import Picture, colour, new_figure, short


class FuzzyLesson(Lesson):
    def model(self) -> Iterator[Part]:
        return self.drawn("memberships", "regions", "history")

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        has_terms = any(feature.numeric for feature in self.schema.features)
        own: Pictures = {"memberships": lambda: memberships(self.fitted)} if has_terms else {}
        return own | super().pictures(row, features)


def memberships(fitted: FittedModel) -> Picture:
    shown = numeric_terms(fitted)[:MOST_PANELS]
    with new_figure(8, 4) as figure:
        for axes, terms in zip(panels(figure, len(shown)), shown, strict=True):
            knots = [end for core in terms.cores for end in core]
            margin = (knots[-1] - knots[0]) / 4 or 1
            x = [knots[0] - margin, *knots, knots[-1] + margin]
            for at, (name, core) in enumerate(zip(terms.names, terms.cores, strict=True)):
                degrees = [float(other == at) for other in range(len(terms.names)) for _ in core]
                axes.plot(x, [degrees[0], *degrees, degrees[-1]], color=colour(at))
                axes.annotate(short(name, 14), (sum(core) / 2, 1.04), ha="center", color=colour(at), fontsize=9)
            axes.set(xlabel=short(terms.feature.name), ylabel="membership", ylim=(-0.02, 1.2), yticks=[0, 0.5, 1])
    return Picture.of_figure("The linguistic terms", figure)
