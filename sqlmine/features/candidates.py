"""Which columns may become features, judged by the request and by their types."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from sqlmine.errors import SqlmineError
from sqlmine.features.decision import Costs
from sqlmine.features.kinds import KINDS
from sqlmine.features.labels import ClassWeight
from sqlmine.features.schema import Feature
from sqlmine.limits import MAX_FEATURES
from sqlmine.query.engine import Column, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.names import distinct_names

# Columns that stand beside the features in work tables.
_RESERVED = (
    "label weight n node tree fold random_key row_hash copy_number rowid oid ctid xmin xmax cmin cmax tableoid "
    "attribute column_number category number cut outcome cell point held_out part split_key split_place actual "
    "row_place row_name "
    "gradient hessian margins fraction child shared_at first_part last_part tested_part "
    "value_hash rule_number strength term refined share class_number leaf luck loss best total"
).split()
_NUMBERED = r"(margin|residual|curvature|error|odds|drawn)\W*_?\d+"


@dataclass(frozen=True)
class Request:
    """The arguments that say what to learn from."""

    target: str
    features: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    sample_weight: str | None = None
    class_weight: ClassWeight = None
    seed: int = 0
    positive: object = None
    threshold: float | None = None
    costs: Costs | None = None
    min_frequency: int | None = None
    text: Sequence[str] = ()
    include: Sequence[str] = ()
    by: str | None = None

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> Request:
        """Removes its own arguments, and leaves the algorithm's."""
        return cls(**{item.name: arguments.pop(item.name) for item in fields(cls) if item.name in arguments})

    def __post_init__(self) -> None:
        if isinstance(self.seed, bool) or not isinstance(self.seed, int) or not 0 <= self.seed < 2**31:
            raise SqlmineError(f"seed must be a whole number from 0 to {2**31 - 1}, not {self.seed!r}.")
        if self.min_frequency is not None and (type(self.min_frequency) is not int or self.min_frequency < 1):
            raise SqlmineError(f"min_frequency must be a whole number of at least 1, not {self.min_frequency!r}.")


def names(given: Iterable[str] | str | None, argument: str) -> list[str]:
    """A list of column names, from a list or from one name."""
    if given is None or isinstance(given, str):
        return [] if given is None else [given]
    if not isinstance(given, Iterable):
        raise SqlmineError(f"{argument} must be a list of column names, not {given!r}.")
    return list(given)


@dataclass(frozen=True)
class Selection:
    """What a request's names say before the fields are known. Names are in lower case."""

    named: Mapping[str, set[str]]  # by argument
    is_listed: bool
    real: set[str]  # the source's own columns

    @classmethod
    def of(cls, source: Source, request: Request) -> Selection:
        arguments = ("features", "include", "text", "categorical", "exclude")
        named = {key: {str(name).lower() for name in names(getattr(request, key), key)} for key in arguments}
        return cls(named, request.features is not None, {c.name.lower() for c in source.columns if not c.path})

    def _names(self, name: str, *arguments: str) -> bool:
        return any(name.lower() in self.named[argument] for argument in arguments)

    def _asks_for(self, name: str) -> bool:
        return self._names(name, "features", "include", "text", *([] if self.is_listed else ["categorical"]))

    def _names_inside(self, name: str) -> bool:
        inside = (found for own in self.named.values() for found in own - self.real)
        return any(found.startswith(f"{name.lower()}.") for found in inside)

    def reaches(self, name: str) -> bool:
        """Whether it is asked for, or one of its fields is named."""
        return (self._asks_for(name) and not self._names(name, "exclude")) or self._names_inside(name)

    def may_open(self, column: Column) -> bool:
        """Whether a text column is read as JSON if it holds that."""
        return not (column.categorical or self._names(column.name, "text", "categorical"))

    def may_use(self, column: Column) -> bool:
        by_default = column.kind.is_scalar and not self.is_listed and not self._names(column.name, "exclude")
        return by_default or self.reaches(column.name)

    def takes_field(self, name: str) -> bool:
        """The request's word on the field decides, or else that on the nearest object around it."""
        keys = re.findall(r'\."(?:[^"]|"")*"\d*|\.?[^.]+|\.', name)
        for length in range(len(keys), 0, -1):
            outer = "".join(keys[:length])
            if self._names(outer, "exclude") or self._asks_for(outer):
                return not self._names(outer, "exclude")
            if outer.lower() in self.real:  # any dots that are left belong to the column's own name
                break
        return False


def categorical_columns(source: Source, request: Request) -> set[str]:
    """Those that the request names, and those that a data frame declares."""
    named = {found.name if (found := source.find(n)) else n for n in names(request.categorical, "categorical")}
    return named | {column.name for column in source.columns if column.categorical}


def asked_for(source: Source, request: Request) -> set[str]:
    """The columns to use even if they would be left out."""
    arguments = ("features", "text", "include")
    return {source.column(name).name for argument in arguments for name in names(getattr(request, argument), argument)}


def candidates(source: Source, request: Request, set_aside: Sequence[Column]) -> tuple[list[Feature], list[str]]:
    """The features to profile, and a notice for each column that cannot be one."""

    def columns(argument: str) -> list[Column]:
        return list(dict.fromkeys(map(source.column, names(getattr(request, argument), argument))))

    listed, excluded, selection = columns("features"), columns("exclude"), Selection.of(source, request)
    if request.features is not None and not listed:
        raise SqlmineError("features is empty. List at least one column, or leave it out to use them all.")
    if nested := next((column for column in columns("categorical") if column.kind.has_fields), None):
        raise SqlmineError(f'categorical names "{nested.name}", which has fields. Name those that are categories.')
    roles = dict.fromkeys(categorical_columns(source, request), "categorical")
    for column in columns("text"):
        if column.kind != Kind.TEXT:
            raise SqlmineError(f'text names "{column.name}", which is {column.type}. Only a text column has words.')
        if column in columns("categorical"):
            raise SqlmineError(f'"{column.name}" is named in both text and categorical. Choose one.')
        roles[column.name] = "text"
    added = [*columns("text"), *columns("include")]
    for column in [*listed, *added]:
        if column.name in (own.name for own in set_aside):
            raise SqlmineError(f'"{column.name}" cannot be a feature: it is the target, the weight or the split.')
        if column in added and column in excluded:
            raise SqlmineError(f'"{column.name}" is both asked for and excluded. Choose one.')
        if not column.kind.has_fields and not _features_of(column, roles.get(column.name, "")):
            raise SqlmineError(f'"{column.name}" is {column.type}, which cannot be a feature. Select its parts.')

    def is_offered(column: Column) -> bool:
        if column.path:
            return selection.takes_field(column.name)
        return column not in excluded and column not in set_aside and (not listed or column in [*listed, *added])

    chosen = {column: _features_of(column, roles.get(column.name, "")) for column in filter(is_offered, source.columns)}
    opened = {column.path[0] for column in source.columns if column.path and column in chosen}
    notices = []
    for column, own in list(chosen.items()):
        is_named = column.path or column in listed or column in added or column.name in roles
        if column.kind.has_fields and is_named:
            if not column.path and column.name not in opened:
                notices.append(f'Left out "{column.name}": it has no fields to use.')
        elif column.kind.has_fields and column.name not in opened:
            notices.append(f'Left out "{column.name}": it is nested. Name it in include to use its fields.')
        elif not own and not column.kind.has_fields:
            notices.append(f'Left out "{column.name}": its type, {column.type}, is not a number, text or date.')
        elif own and not (column.kind.is_scalar or is_named):
            notices.append(f'Left out "{column.name}": its type is {column.type}. Name it in include to use it.')
            del chosen[column]
    features = [feature for own in chosen.values() for feature in own]
    if len(features) > MAX_FEATURES:
        raise SqlmineError(f"There are {len(features):,} features, above the limit of {MAX_FEATURES:,}.")
    wanted = [f"{feature.column}_{feature.part}" if feature.part else feature.column for feature in features]
    wanted = [f"{name}_" if re.fullmatch(_NUMBERED, name.lower()) else name for name in wanted]
    aliases = distinct_names(wanted, taken=_RESERVED)
    return [replace(feature, alias=alias) for feature, alias in zip(features, aliases, strict=True)], notices


def _features_of(column: Column, role: str) -> list[Feature]:
    return next(filter(None, (kind.features_of(column, role) for kind in KINDS)), [])
