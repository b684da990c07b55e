"""The option `first_split`, which names the column that the root must test."""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.algorithms.options import Option, Options
from sqlmine.errors import SqlmineError, UnsuitedError
from sqlmine.features.schema import Feature
from sqlmine.features.training_set import TrainingSet
from sqlmine.query.engine import Source

FIRST_SPLIT = Option(None, "a column's name", lambda value: isinstance(value, str), str)


class FirstSplitError(UnsuitedError):
    """The column cannot split these rows."""


def _names(feature: Feature) -> tuple[str, ...]:
    return feature.column, feature.name, feature.root


def first_features(features: Sequence[Feature], options: Options) -> tuple[int, ...]:
    """The positions of those that the root may test: a date has several, as have a text and a struct."""
    if (name := options.get("first_split")) is None:
        return ()
    if not (found := tuple(at for at, feature in enumerate(features) if name in _names(feature))):
        raise FirstSplitError(f'first_split names "{name}", which gives the tree nothing to test.')
    return found


def with_first_split(options: Options, source: Source, data: TrainingSet) -> Options:
    """The options, with the column spelled as the source has it. Refuses one that the tree would not see."""
    if (given := options.get("first_split")) is None:
        return options
    if options["max_depth"] == 0:
        raise SqlmineError("first_split needs a split, and max_depth=0 allows none. Choose one.")
    known = [name for feature in data.schema.inputs for name in _names(feature)]
    name = given
    if given not in known:
        alike = [name for name in known if name.lower() == given.lower() and not source.find(given)]
        name = alike[0] if alike else source.column(given).name
    if data.grouping and name == data.grouping.column:
        reason = "is also named in by, so it has one value in each group."
    elif name in known:
        return options | {"first_split": name}
    elif name == data.schema.target.column:
        reason = "is the target."
    elif notice := next((notice for notice in data.notices if notice.startswith(f'Left out "{name}"')), None):
        reason = f"is not a feature. {notice}"
    else:
        reason = "is not a feature: it is excluded, is not among features, or is the weight or the split."
    raise SqlmineError(f'first_split names "{name}", which {reason}')
