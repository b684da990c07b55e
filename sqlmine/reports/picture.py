"""A picture that shows in a notebook, goes into a lesson and saves to a file."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlmine.errors import SqlmineError
from sqlmine.reports.tables import cell
from sqlmine.sources.output import whole_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's, which stay apart for colour-blind readers, then more for many classes.
_COLOURS = (
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #f0e442 #666666 #882255 #44aa99 "
    "#999933 #332288 #ddcc77 #aa4499 #117733 #88ccee #661100 #6699cc #bbbbbb #000000"
).split()
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sqlmine",
    "text.parse_math": False,  # a $ in a label is a dollar
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_LONGEST_LABEL = 36


def colour(at: int) -> str:
    return _COLOURS[at % len(_COLOURS)]


def short(label: object, longest: int = _LONGEST_LABEL) -> str:
    text = cell(label) or "''"
    tail = longest // 4  # names often differ only at their end
    return text if len(text) <= longest else f"{text[: longest - 1 - tail]}…{text[len(text) - tail :]}"


def can_plot() -> bool:
    return all(map(find_spec, ("matplotlib", "pygraphviz")))


def check_can_plot() -> None:
    if not can_plot():
        raise SqlmineError('Pictures need matplotlib and pygraphviz. Install sqlmine with its extra "plot".')


class Picture:
    def __init__(self, title: str, draw: Callable[[str], bytes], figure: Figure | None = None) -> None:
        self.title, self._draw = title, draw
        #: The Matplotlib figure, for any picture but a tree.
        self.figure = figure

    @classmethod
    def of_figure(cls, title: str, figure: Figure) -> Picture:
        def draw(kind: str) -> bytes:
            from matplotlib import rc_context

            with io.BytesIO() as buffer, rc_context(_STYLE):
                figure.savefig(buffer, format=kind, dpi=150, metadata={"Date": None} if kind == "svg" else None)
                return buffer.getvalue()

        return cls(title, draw, figure)

    @property
    def svg(self) -> str:
        text = self._draw("svg").decode()
        return text[text.index("<svg") :]

    def save(self, path: str | os.PathLike[str]) -> None:
        kind = Path(path).suffix.lower()[1:]
        if kind not in ("svg", "png", "pdf"):
            raise SqlmineError(f'The name "{path}" must end in .svg, .png or .pdf.')
        with whole_file(path) as draft:
            draft.write_bytes(self._draw(kind))

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture: {self.title}>"


class Diagram(str):
    """A tree in DOT or Mermaid."""

    def save(self, path: str | os.PathLike[str]) -> None:
        with whole_file(path) as draft:
            draft.write_text(self, encoding="utf-8")


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure that pyplot knows nothing of, so that the user's own plots are left alone."""
    check_can_plot()
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE):
        yield Figure((width, height), layout="constrained")
