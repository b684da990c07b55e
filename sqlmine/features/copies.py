"""Finds rows that are copies of each other, as oversampling or a careless join leaves them.

A model that is tested on a copy of a row that it learnt from only has to remember it.
"""

from __future__ import annotations

from collections.abc import Sequence

from sqlmine.features.random_keys import hashed, with_random_key
from sqlmine.features.training_set import LABEL, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.kinds import Kind
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind
from sqlmine.query.workspace import Record

# Fewer repeats than this, in number or as a share of their class, cannot move an estimate.
_FEWEST_REPEATS = 5
_SMALLEST_SHARE = 0.03
_FEWEST_DISTINCT_ROWS = 30
# Copies have the same label. Where more rows than this disagree, they are alike because the columns say little.
_MOST_DISAGREEING = 0.2
_CHECKED_CELLS = 200_000
# Counting this many distinct values tells their number to within half a percent.
_COUNTED_VALUES = 50_000


def with_splitting_key(
    data: TrainingSet, rows: Fragment, seed: int, within: Sequence[Expr] = (), by: Sequence[Expr] = ()
) -> Fragment:
    """`rows` and a column `random_key` to split them by. Copies have the same key, and other rows differ.

    `by` is what to hash, if not the training columns as they are.
    """
    identical = [feature.stored for feature in data.schema.inputs] if most_copies(data) else data.columns
    return with_random_key(rows, by or identical, seed, within, most_copies(data))


def most_copies(data: TrainingSet) -> int:
    """Up to this many identical rows are copies of one row. It is 0 if the table has no copies."""
    if data.most_copies is None:
        with data.work.checking():
            data.most_copies = _find_copies(data) if data.count > _FEWEST_DISTINCT_ROWS else 0
    return data.most_copies


def _floats_tell_rows_apart(data: TrainingSet) -> bool:
    """Rows that differ in a few columns are no copies. On a large table, that is far quicker to find out."""
    floats = [feature.stored for feature in data.numeric if feature.kind == Kind.FLOAT][:3]
    if not floats or data.count < 4 * _COUNTED_VALUES:
        return False
    one_in = {label: max(rows // _COUNTED_VALUES, 1) for label, rows in data.class_rows.items()}
    by_class = q.case(((q.text(label), q.integer(step)) for label, step in one_in.items()), on=LABEL)
    query = bind("features/distinct_keys", row_hash=hashed(0, *floats), rows=data.rows, one_in=by_class)
    return all(
        row["counted"] * one_in[row["label"]] > (1 - _SMALLEST_SHARE / 2) * row["n"]
        for row in data.work.fetch("Estimate how many rows differ", query)
    )


def _find_copies(data: TrainingSet) -> int:
    data.rows_differ = _floats_tell_rows_apart(data)
    if data.rows_differ:
        return 0
    features = data.schema.inputs
    row_hash = hashed(0, *(feature.stored for feature in features))
    query = bind("features/repeats", row_hash=row_hash, rows=data.rows)
    suspects = _repeating_classes(data.work.fetch("Count the rows that repeat", query))
    if not suspects:
        return 0
    # A large class is judged by a sample, which holds all the copies of each of its rows.
    checked = max(_CHECKED_CELLS // len(features), 1_000)
    arms = [(q.text(label), q.integer(max(row["distinct_rows"] // checked, 1))) for label, row in suspects.items()]
    stacked = q.stack(
        column_number=[q.integer(at) for at in range(1, len(features) + 1)],
        value_hash=[hashed(0, feature.stored) for feature in features],
    )
    query = bind("features/copies", row_hash=row_hash, rows=data.rows, stacked=stacked, one_in=q.case(arms, on=LABEL))
    found = [row for row in data.work.fetch("Tell copies from chance", query) if 2 * row["copies"] > row["repeats"]]
    if not found:
        return 0
    repeats = sum(suspects[row["label"]]["n"] - suspects[row["label"]]["distinct_rows"] for row in found)
    data.warn(
        f"{repeats:,} rows repeat others more exactly than chance explains, so they count as copies. "
        "Copies stay on the same side of every split."
    )
    return int(max(data.count // 100, *(row["largest"] for row in found)))


def _repeating_classes(counts: Sequence[Record]) -> dict[str, Record]:
    classes = {row["label"]: row for row in counts if row["label"] is not None}
    disagreeing = sum(row["distinct_rows"] for row in counts if row["label"] is None)
    sizes = sorted(row["distinct_rows"] for row in classes.values())
    # The largest class is left out, since next to a rare class nearly all of its rows agree anyway.
    coarse = disagreeing > _MOST_DISAGREEING * (disagreeing + sum(sizes[:-1]))
    if coarse or sum(sizes) < _FEWEST_DISTINCT_ROWS:
        return {}
    return {
        label: row
        for label, row in classes.items()
        if row["n"] - row["distinct_rows"] >= max(_FEWEST_REPEATS, _SMALLEST_SHARE * row["n"])
    }
