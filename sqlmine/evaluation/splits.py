"""Assigns the rows to parts, and says which parts each fold learns from and is tested on."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from sqlmine.algorithms.options import is_real, is_whole
from sqlmine.errors import SqlmineError, did_you_mean
from sqlmine.features.copies import most_copies, with_splitting_key
from sqlmine.features.folds import PART, Fold, Folds
from sqlmine.features.random_keys import hashed
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.limits import MAX_FOLDS
from sqlmine.query import nodes as q
from sqlmine.query.engine import Column, Source
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, select, subquery, union_all

_METHODS = {"holdout": "holdout", "kfold": "cross-validation", "loo": "leave-one-out", "bootstrap": "bootstrap"}
_DEFAULT_FOLDS = 10
_DEFAULT_TEST_SIZE = 0.3
_DEFAULT_BOOTSTRAPS = 20
_MOST_DRAWN = 8
# Repeats are split together, and so can share passes, up to this many rows in all.
_ROWS_AT_ONCE = 200_000
# Chance moves a count of this many rows by about 2%.
_MANY_ROWS = 2_500
ASSIGNING = "Assign the rows to folds"
SPLIT_KEY, _PLACE = q.internal("split_key"), q.internal("split_place")


@dataclass(frozen=True)
class Splitting:
    """The arguments that say how to split."""

    method: str = "kfold"
    folds: int | str | None = None
    test_size: float | None = None
    repeats: int | None = None
    group: str | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in _METHODS:
            raise SqlmineError(f'There is no method "{self.method}".{did_you_mean(str(self.method), _METHODS)}')
        for name, method in (("folds", "kfold"), ("test_size", "holdout")):
            if getattr(self, name) is not None and self.method != method:
                raise SqlmineError(f"{name} belongs to method='{method}', not to '{self.method}'.")
        if not (self.folds is None or isinstance(self.folds, str) or (is_whole(self.folds) and self.folds >= 2)):
            raise SqlmineError(f"folds must be a whole number of at least 2 or a column's name, not {self.folds!r}.")
        size = self.test_size
        if size is not None and not (is_real(size) and (0 < size < 1 or (is_whole(size) and size >= 1))):
            raise SqlmineError(f"test_size must be a share between 0 and 1, or a number of rows, not {size!r}.")
        if self.repeats is not None and not (is_whole(self.repeats) and self.repeats >= 1):
            raise SqlmineError(f"repeats must be a whole number of at least 1, not {self.repeats!r}.")
        if sum(name is not None for name in (self.group, self.time, self.fold_column)) > 1:
            raise SqlmineError("Split by one of group, time and a fold column, not by several.")
        if self.time is not None and self.method in ("loo", "bootstrap"):
            raise SqlmineError(f"A split by time is a holdout or kfold, not a {self.method}.")
        if self.rounds > 1 and (self.method == "loo" or self.time or self.fold_column):
            raise SqlmineError("This split draws nothing at random, so repeats would all be the same.")

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Splitting:
        """Removes its own arguments from `options`."""
        return cls(**{item.name: options.pop(item.name) for item in fields(cls) if item.name in options})

    @property
    def fold_column(self) -> str | None:
        return self.folds if isinstance(self.folds, str) else None

    @property
    def key(self) -> str | None:
        """The column to split by."""
        return next((name for name in (self.group, self.time, self.fold_column) if name is not None), None)

    @property
    def rounds(self) -> int:
        return self.repeats or (_DEFAULT_BOOTSTRAPS if self.method == "bootstrap" else 1)

    def carried(self, source: Source) -> dict[str, Column]:
        return {} if self.key is None else {SPLIT_KEY.name: source.column(self.key)}

    def title(self, folds: int) -> str:
        words = _METHODS[self.method]
        if self.method == "kfold":
            words = f"{folds // self.rounds}-fold {words}"
        if self.key is not None:
            words += f' by "{self.key}"'
        return f"{words}, {self.rounds} times" if self.rounds > 1 else words


def split(data: TrainingSet, splitting: Splitting) -> Iterator[Folds]:
    """The folds, in one batch or more. A batch's work tables last until the next is asked for."""
    splitter = _Splitter(data, splitting)
    # A bootstrap makes copies of its own, which pruning and early stopping must keep together too.
    copies = max(most_copies(data), _MOST_DRAWN if splitting.method == "bootstrap" else 0)
    at_once = max(1, _ROWS_AT_ONCE // data.count)
    for start in range(0, splitting.rounds, at_once):
        repeats = range(start, min(start + at_once, splitting.rounds))
        with data.work.scope():
            assigned = union_all(select([q.STAR], subquery(splitter.parts(repeat), "assigned")) for repeat in repeats)
            rows = data.work.table("parts", ASSIGNING, assigned)
            folds = [fold for repeat in repeats for fold in splitter.folds(repeat)]
            yield Folds(replace(data, rows=rows, most_copies=copies), folds, data.tags)


class _Splitter:
    """Orders the units, which are rows or groups, and assigns each to a part by its rank."""

    def __init__(self, data: TrainingSet, splitting: Splitting) -> None:
        self._data, self._splitting = data, splitting
        self._units, self._unit = data.count, "labelled rows"
        if splitting.key is not None:
            (keys,) = data.work.fetch("Count the values to split by", bind("evaluation/keys", rows=data.rows))
            if keys["missing"]:
                raise SqlmineError(
                    f'"{splitting.key}" is missing in {keys["missing"]:,} rows, so it cannot split them.'
                )
            if splitting.time is None:
                self._units, self._unit = keys["different"], f'values of "{splitting.key}"'
            elif keys["different"] < self._wanted_parts():
                raise SqlmineError(f'"{splitting.time}" has only {keys["different"]:,} values: too few for this split.')
        elif most_copies(data):
            query = select([q.call("MAX", _PLACE)], subquery(self._split_order(data.seed), "ordered"))
            self._units = data.work.fetch_table("Count the rows that are not copies", query)[0][0].as_py()
            self._unit = "different rows"
        self._parts = self._wanted_parts()
        if self._units < max(self._parts, 2):
            advice = " Ask for fewer folds." * (self._units >= 2)
            raise SqlmineError(f"Cannot make {max(self._parts, 2):,} parts from {self._units:,} {self._unit}.{advice}")
        if len(self.folds(0)[: MAX_FOLDS + 1]) * splitting.rounds > MAX_FOLDS:
            raise SqlmineError(
                f"This split has more folds than the limit of {MAX_FOLDS:,}. Use ten-fold kfold instead."
            )

    def _wanted_parts(self) -> int:
        splitting = self._splitting
        if splitting.method == "loo" or splitting.fold_column is not None:
            return self._units
        if splitting.method == "kfold":
            return int(splitting.folds or _DEFAULT_FOLDS) + (splitting.time is not None)
        return 2

    def folds(self, repeat: int) -> list[Fold]:
        first, last = repeat * self._parts + 1, (repeat + 1) * self._parts
        if self._splitting.time is not None or self._splitting.method in ("holdout", "bootstrap"):
            return [Fold(part - first, first, part - 1, part, repeat + 1) for part in range(first + 1, last + 1)]
        tested = range(first, min(last, first + MAX_FOLDS) + 1)
        return [Fold(part - first + 1, first, last, part, repeat + 1) for part in tested]

    def parts(self, repeat: int) -> Fragment:
        """The training columns, with `part`."""
        data, before = self._data, q.integer(repeat * self._parts)
        columns = [*data.columns, *data.tags]
        seed = (data.seed + 1_000_003 * (repeat + 1)) % 2**31
        if self._chance_stratifies():
            place = q.add(q.mod(hashed(seed, *data.columns), q.integer(self._units)), q.integer(1))
            ordered: Fragment = select([q.STAR, q.named(place, _PLACE)], data.rows)
        else:
            ordered = self._split_order(seed)
        if self._splitting.method == "bootstrap":
            drawn = q.add(q.mod(hashed(seed, _PLACE), q.integer(self._units)), q.integer(1))
            return bind("evaluation/bootstrap", ordered=ordered, drawn=drawn, columns=columns, before=before)
        part = q.cast(q.add(before, self._part_of(q.sub(_PLACE, q.integer(1)))), "INTEGER")
        return bind("evaluation/assign_folds", ordered=ordered, part=q.named(part, PART), columns=columns)

    def _chance_stratifies(self) -> bool:
        """Whether a hash gives each part its share of each class closely enough, which spares sorting the table."""
        data, splitting, size = self._data, self._splitting, self._splitting.test_size or _DEFAULT_TEST_SIZE
        if splitting.key is not None or splitting.method == "bootstrap" or most_copies(data) or not data.rows_differ:
            return False
        smallest_part = min(size, 1 - size) if splitting.method == "holdout" else 1 / self._parts
        return smallest_part * data.count * min(data.class_rows.values()) / sum(data.class_rows.values()) >= _MANY_ROWS

    def _split_order(self, seed: int) -> Fragment:
        data, splitting = self._data, self._splitting
        if splitting.key is None:
            return bind("evaluation/split_order_of_rows", drawn=with_splitting_key(data, data.rows, seed), label=LABEL)
        if splitting.time is not None:
            return bind("evaluation/split_order_of_times", rows=data.rows)
        order = [SPLIT_KEY] if splitting.group is None else [hashed(seed, SPLIT_KEY), SPLIT_KEY]
        return bind("evaluation/split_order_of_groups", rows=data.rows, order=q.ascending(order))

    def _part_of(self, ahead: Expr) -> Expr:
        """The part, counted from 1, of the unit that has `ahead` others before it."""
        one, units = q.integer(1), q.integer(self._units)
        ahead = q.cast(ahead, "BIGINT")
        if self._splitting.method == "holdout":
            tested = q.integer(self._tested())
            if self._splitting.time is not None:
                return q.when(q.ge(ahead, q.sub(units, tested)), q.integer(2), one)
            # Evenly spaced places, which gives each class its share and the exact number in all.
            spaced = q.mod(q.add(q.mul(ahead, tested), q.integer(self._units // 2)), units)
            return q.when(q.lt(spaced, tested), q.integer(2), one)
        if self._splitting.time is not None:
            return q.add(q.call("FLOOR", q.div(q.mul(ahead, q.integer(self._parts)), q.double(self._units))), one)
        return q.add(q.mod(ahead, q.integer(self._parts)), one)

    def _tested(self) -> int:
        size = self._splitting.test_size or _DEFAULT_TEST_SIZE
        tested = math.ceil(round(size * self._units, 9)) if size < 1 else int(size)
        if tested >= self._units:
            raise SqlmineError(
                f"test_size takes all of the {self._units:,} {self._unit}, and leaves none to learn from."
            )
        return tested
