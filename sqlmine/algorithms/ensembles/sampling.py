"""The rows that an ensemble counts: all of a small table, and a weighted sample of a large one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlmine.algorithms.ensembles.bins import Coding
from sqlmine.features.random_keys import hashed
from sqlmine.features.training_set import LABEL, WEIGHT, TrainingSet
from sqlmine.query import nodes as q
from sqlmine.query.nodes import Expr
from sqlmine.query.templates import Fragment, bind, formula, select

RANDOM_KEY, CHANCE, CLASS = q.internal("random_key"), q.internal("chance"), q.internal("class_number")


def uniform(seed: int, *values: Expr) -> Expr:
    return formula("ensembles/uniform", hash=hashed(seed, *values))


def rounded(value: Expr, data: TrainingSet) -> Expr:
    """To a millionth of an average row's weight."""
    scale = 2.0 ** (20 - round(math.log2(data.total_weight / data.count)))
    return formula("ensembles/rounded", value=value, scale=q.double(scale))


def positive_weight(weight: Expr, data: TrainingSet) -> Expr:
    return rounded(q.greatest(weight, q.double(data.total_weight / data.count * 2**-20)), data)


def coded_rows(data: TrainingSet, coding: Coding, carried: Sequence[Expr] = ()) -> tuple[Fragment, list[Expr]]:
    """A SELECT of the rows' codes, label and weight; and those columns."""
    weight = [q.named(positive_weight(WEIGHT, data), WEIGHT)] * data.weighted
    query = select([*map(q.named, coding.codes(), coding.columns), LABEL, *weight, *carried], data.rows)
    return query, [*coding.columns, LABEL, *[WEIGHT] * data.weighted]


def class_number(data: TrainingSet) -> Expr:
    """The column `CLASS`, which counts from 1."""
    numbers = [(q.text(label), q.integer(at)) for at, label in enumerate(data.schema.classes, 1)]
    return q.named(q.cast(q.case(numbers, on=LABEL), "SMALLINT"), CLASS)


def weighted_sample(data: TrainingSet, rows: Fragment, columns: Sequence[Expr], chance: Expr, random: Expr) -> Fragment:
    weight = positive_weight(q.div(data.weight, CHANCE), data)
    return bind("ensembles/sample", columns=columns, weight=weight, chance=chance, rows=rows, random=random)


def class_chances(data: TrainingSet, size: int) -> tuple[Expr, float]:
    """A row's chance to be among about `size`, which is higher in a rare class; and how many rows that gives."""
    rows = data.class_rows
    if sum(rows.values()) != data.count:  # those are the whole table's
        query = bind("ensembles/class_rows", rows=data.rows)
        rows = {row["label"]: row["n"] for row in data.work.fetch("Count the rows to draw from", query, "label n")}
    rows = {label: n for label, n in sorted(rows.items()) if n}
    chances = {label: min(1, max(size / data.count, size / 4 / len(rows) / n)) for label, n in rows.items()}
    arms = [(q.text(label), q.double(chance)) for label, chance in chances.items()]
    return q.case(arms, on=LABEL), sum(chances[label] * n for label, n in rows.items())


def fewest_rows(data: TrainingSet) -> int:
    """A smaller sample would miss most categories of the column that has the most, and learn nothing of them."""
    return 2 * max(len(feature.levels) for feature in data.features)


def distinct_rows(data: TrainingSet, rows: Fragment, columns: Sequence[Expr]) -> int:
    query = bind("ensembles/distinct_rows", row_hash=hashed(0, *columns), rows=rows)
    return int(data.work.fetch("Count the distinct rows", query, "n")[0]["n"])


def pool(data: TrainingSet, size: int) -> TrainingSet:
    """About `size` rows whose weights add up to the table's."""
    if data.count <= 1.5 * size:
        return data
    work, columns = data.work, [*(feature.stored for feature in data.features), LABEL]
    chance, expected = class_chances(data, size)
    random = uniform(data.seed + 1, *columns, *[positive_weight(WEIGHT, data)] * data.weighted)
    rows = work.table("pool", "Draw the rows to learn from", weighted_sample(data, data.rows, columns, chance, random))
    distinct = distinct_rows(data, rows, [*columns, WEIGHT])
    # Identical rows were all drawn or none. Counting them first is slow, so it is done only where that shows.
    if distinct < 0.9 * expected or abs(work.count(rows) / expected - 1) > 0.01:
        work.drop(rows)
        query = bind(
            "ensembles/sample_copies",
            contents=data.columns,
            chance=chance,
            rows=data.rows,
            random=random,
            columns=columns,
            weight=positive_weight(q.div(data.weight, CHANCE), data),
            each_kept=q.idiom("series", q.integer(1), q.internal("kept")),
        )
        rows = work.table("pool", "Many rows are identical, so draw a share of each set", query)
    return replace(data, rows=rows, count=work.count(rows), weighted=True)
