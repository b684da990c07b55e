"""What a kind of feature supplies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sqlglot import exp

from sqlmine.features.reading import read
from sqlmine.features.schema import Feature, Shape
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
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
    free_text: bool = False  # it would do better as words
    problem: str = ""  # why it cannot be used
    fewest_mistakes: int = 0  # no rule that reads only this feature gets fewer rows wrong
    counts: exp.Table | None = None  # its rows by category and class, beside other features', if they were stored
    unexpected: Sequence[Expr] = ()  # conditions that no row meets, and that `value` does not provide for

    @property
    def broken_by(self) -> list[Expr]:
        return [*([] if self.feature.has_missing else [q.is_null(self.feature.stored)]), *self.unexpected]


class FeatureKind(ABC):
    @abstractmethod
    def features_of(self, column: Column, role: str) -> list[Feature]:
        """Those that a column gives; none if it is not of this kind. The user may call it "categorical" or "text"."""

    @abstractmethod
    def owns(self, feature: Feature) -> bool: ...

    @abstractmethod
    def profile(self, rows: LabelledRows, features: Sequence[Feature]) -> list[Profile]: ...


class CompositeKind(FeatureKind):
    """One whose features hold many values in each row."""

    shape: ClassVar[Shape]

    def owns(self, feature: Feature) -> bool:
        return feature.shape == self.shape

    def if_known(self, value: Expr) -> Expr:
        """NULL for a value that counts as missing."""
        return value

    def profile(self, rows: LabelledRows, features: Sequence[Feature]) -> list[Profile]:
        values = {feature: rows.value(feature) for feature in features}
        summary = [q.named(q.call("COUNT", self.if_known(feature.stored)), feature.alias) for feature in features]
        query = bind("features/known", summary=summary, rows=rows.select(values))
        [found] = rows.work.fetch_table(f"Count the rows that have {self.shape}", query).to_pylist()
        return [
            Profile(feature.known_in(known, rows.count), values[feature], known, constant=False)
            for feature, known in zip(features, found.values(), strict=True)
        ]
