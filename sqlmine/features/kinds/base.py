"""What a kind of feature supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlmine.features.reading import read
from sqlmine.features.schema import Feature
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment
from sqlmine.query.workspace import Workspace


@dataclass(frozen=True)
class LabelledRows:
    """The rows to profile. They have no view yet, since what it needs depends on their profile."""

    work: Workspace
    source: Source
    count: int
    weighted: bool
    select: Callable[[Mapping[Feature, Expr]], Fragment]  # these values under their aliases, the label and the weight

    def value(self, feature: Feature) -> Expr:
        return read(feature, self.source.column(feature.column))


@dataclass(frozen=True)
class Profile:
    feature: Feature  # with its range or its categories, and its share of missing values
    value: Expr  # the plainest SQL that reads it from this source
    known: int
    constant: bool
    identifies: bool = False  # it may name things, and no two rows share a value
    unsuited: str = ""  # why it is left out, unless it is asked for
    problem: str = ""  # why it cannot be used even then
    fewest_mistakes: int = 0  # no rule that reads only this feature gets fewer rows wrong
    counts: exp.Table | None = None  # its rows by category and class, beside other features', if they were stored
    unexpected: Sequence[Expr] = ()  # conditions that no row meets, and that `value` does not provide for

    @property
    def broken_by(self) -> list[Expr]:
        return [*([] if self.feature.has_missing else [q.is_null(self.feature.stored)]), *self.unexpected]


class FeatureKind(ABC):
    @abstractmethod
    def features_of(self, column: Column, categorical: bool) -> list[Feature]:
        """Those that a column gives; none if it is not of this kind. `categorical` is the user's word for it."""

    @abstractmethod
    def owns(self, feature: Feature) -> bool: ...

    @abstractmethod
    def profile(self, rows: LabelledRows, features: Sequence[Feature]) -> list[Profile]: ...
