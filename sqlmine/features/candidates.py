"""Which columns may become features, judged by the request and by their types."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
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


def categorical_columns(source: Source, request: Request) -> set[str]:
    """Those that the request names, and those that a data frame declares."""
    named = {source.column(name).name for name in names(request.categorical, "categorical")}
    return named | {column.name for column in source.columns if column.categorical}


def asked_for(source: Source, request: Request) -> set[str]:
    """The columns to use even if they would be left out."""
    arguments = ("features", "text", "include")
    return {source.column(name).name for argument in arguments for name in names(getattr(request, argument), argument)}


def candidates(source: Source, request: Request, set_aside: Sequence[Column]) -> tuple[list[Feature], list[str]]:
    """The features to profile, and a notice for each column that cannot be one."""

    def columns(argument: str) -> list[Column]:
        return list(dict.fromkeys(map(source.column, names(getattr(request, argument), argument))))

    listed, excluded, categorical = columns("features"), columns("exclude"), categorical_columns(source, request)
    if request.features is not None and not listed:
        raise SqlmineError("features is empty. List at least one column, or leave it out to use them all.")
    roles = dict.fromkeys(categorical, "categorical")
    for column in columns("text"):
        if column.kind != Kind.TEXT:
            raise SqlmineError(f'text names "{column.name}", which is {column.type}. Only a text column has words.')
        if column in columns("categorical"):
            raise SqlmineError(f'"{column.name}" is named in both text and categorical. Choose one.')
        roles[column.name] = "text"
    added = [*columns("text"), *columns("include")]
    for column in [*listed, *added]:
        if column in set_aside:
            raise SqlmineError(f'"{column.name}" cannot be a feature: it is the target, the weight or the split.')
        if column in added and column in excluded:
            raise SqlmineError(f'"{column.name}" is both asked for and excluded. Choose one.')
        if not _features_of(column, roles.get(column.name, "")):
            raise SqlmineError(f'"{column.name}" is {column.type}, which cannot be a feature. Select its parts.')
    chosen = {
        column: _features_of(column, roles.get(column.name, ""))
        for column in source.columns
        if column not in excluded and column not in set_aside and (not listed or column in listed or column in added)
    }
    notices = []
    for column, own in list(chosen.items()):
        if not own:
            notices.append(f'Left out "{column.name}": its type, {column.type}, is not a number, text or date.')
        elif not (column.kind.is_scalar or column in listed or column in added or column.name in roles):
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
