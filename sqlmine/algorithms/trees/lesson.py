"""The lesson on a single tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlmine.algorithms import text
from sqlmine.algorithms.lessons.base import Lesson, Pictures
from sqlmine.algorithms.lessons.subject import RowChoice
from sqlmine.algorithms.trees import pictures, tree
from sqlmine.algorithms.trees.classifier import TreeParams
from sqlmine.display.page import Heading, Part, Verbatim

_MOST_RULES = 60


class TreeLesson(Lesson[TreeParams]):
    def model(self) -> Iterator[Part]:
        yield from self.drawn("tree")
        yield Heading("Its rules", 3)
        rules = self.subject.scoring.classifier.rules(self.fitted)
        yield Verbatim("\n".join(text.cut(list(map(str, rules)), _MOST_RULES)))
        yield from self.drawn("regions")

    def pictures(self, row: RowChoice = None, features: Sequence[str] | None = None) -> Pictures:
        root, title = (
            tree.from_json(self.fitted.params["tree"]),
            "The tree. Each bar shows the class shares of its node",
        )
        return {
            "tree": lambda: pictures.picture(root, self.schema, title),
            **super().pictures(row, features),
            "dot": lambda: pictures.dot(root, self.schema),
            "mermaid": lambda: pictures.mermaid(root, self.schema),
        }
