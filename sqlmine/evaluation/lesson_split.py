"""The parts of a report's lesson that show the split, and what each fold found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import stdev
from typing import TYPE_CHECKING

from sqlmine.algorithms.text import counted
from sqlmine.evaluation.charts import clipped
from sqlmine.evaluation.lesson_metrics import right_answers, total
from sqlmine.evaluation.validation import IN_BAG, MOST_PLACED_FOLDS
from sqlmine.evaluation.working import Split
from sqlmine.features.folds import Fold
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import number
from sqlmine.reports.parts import Answer, Equation, Folded, Grid, Heading, LeftOut, Part, Sql, Table, Tile, Verbatim
from sqlmine.reports.tables import cell

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Report

MOST_COUNTED = 40
# On a phone, more tiles than this have no room for a mark.
_MOST_MARKED = 20
_MOST_LISTED = 30
_MOST_PREDICTIONS = 1_000
_MOST_CLASSES = 6
_LEARNT, _HELD_OUT, _UNUSED = Tile("light"), Tile("dark"), Tile("empty")


def method(split: Split) -> Iterator[Part]:
    how, rows = split.splitting, f"{split.rows:,} rows"
    folds, unit = len(split.folds) // how.rounds, "group" if how.group else "row"
    if how.method == "holdout":
        held = f"The latest of the {rows}, by {how.time}," if how.time else f"Some of the {rows}, chosen at random,"
        said = f"Holdout. {held} are held out. A model learns from the others, and is tested on the held-out rows."
    elif how.method == "loo":
        said = (
            f"Leave-one-out. Each {unit} in turn is held out. A model learns from all the others, and is tested on "
            f"that one. So the {rows} take {folds:,} models."
        )
    elif how.method == "bootstrap":
        said = (
            f"The bootstrap. A sample draws as many {unit}s as the table has, at random, and puts each one back. So "
            "some are drawn more than once, and others never: those are out of the bag. A model learns from the "
            f"sample, and is tested on the {unit}s that are out of the bag."
        )
    elif how.time:
        said = (
            f"Validation by time. The {rows} are put in the order of {how.time}, and cut into blocks. Each fold holds "
            "out one block and learns from the earlier ones, so no model sees the future. The first block is never "
            "tested."
        )
    else:
        dealt = f"fall into {folds:,} folds by {how.fold_column}" if how.key and not how.group else None
        said = (
            f"Cross-validation. The {rows} {dealt or f'are shuffled and dealt into {folds:,} folds'}. Each fold in "
            "turn is held out. A model learns from the other folds, and is tested on that one. So each row is tested "
            "once."
        )
    if _is_stratified(split):
        said += " The split is stratified: each part gets about its share of every class."
    if how.group:
        said += f" The rows that agree on {how.group} are a group, and a group always stays together."
    elif split.has_copies and not how.key:
        said += " Rows that are copies of each other stay together, and count as one."
    yield said + f" All this is done {how.rounds:,} times, with new random choices." * (how.rounds > 1)


def _is_stratified(split: Split) -> bool:
    return split.splitting.key is None and split.splitting.method in ("holdout", "kfold")


def _noun(split: Split) -> str:
    return {"bootstrap": "sample", "holdout": "split"}.get(split.splitting.method, "fold")


def _size(split: Split, *parts: int) -> int:
    return sum(sum(split.parts.get(part, {}).values()) for part in parts)


def _order(split: Split) -> list[int]:
    """The folds' places. Leave-one-out takes its rows in any order, and is easiest to read in the table's."""
    places = list(range(len(split.folds)))
    if split.splitting.method != "loo" or split.placed is None or len(places) > MOST_PLACED_FOLDS:
        return places
    first = {row["part"]: row["row_place"] for row in reversed(split.placed.to_pylist())}
    return sorted(places, key=lambda at: first[split.folds[at].tested])


def _folds(split: Split) -> list[Fold]:
    return [split.folds[at] for at in _order(split)]


def layout(report: Report, split: Split) -> Iterator[Part]:
    if split.placed is None:
        yield "The table is too large to show row by row. Each band is all its rows, sorted into their parts."
        yield from bands(split)
    else:
        yield from _grid(report, split, split.placed.to_pylist())
    how = split.splitting
    if how.method == "kfold" and how.rounds > 1:
        yield f"The folds are numbered straight through: the first {len(split.folds) // how.rounds} are one repeat."
    if how.method == "bootstrap" and not (how.group or split.has_copies):
        n, out = f"{split.rows:,}", number((1 - 1 / split.rows) ** split.rows)
        yield "A row is out of the bag if every draw misses it. In a large table that chance is 1/e, or 0.368."
        yield Equation("The chance to be out of the bag", f"(1 − 1/{n})^{n}", out)
    if len(split.folds) < how.rounds:
        yield f"{counted(how.rounds - len(split.folds), 'sample')} drew every row, and had none to be tested on."
    first, others, _ = split.sql.partition("\nUNION ALL")
    yield Sql(first, "The SQL that assigned the rows" + " in the first repeat" * bool(others), opened=False)


def _grid(report: Report, split: Split, placed: Sequence[Record]) -> Iterator[Part]:
    drawn, noun = split.splitting.method == "bootstrap", _noun(split)
    folds = _folds(split)[: _MOST_MARKED if drawn else MOST_PLACED_FOLDS]
    marked = len(folds) <= _MOST_MARKED

    def tile(fold: Fold, parts: dict[int, Record]) -> Tile:
        if held := parts.get(fold.tested):
            return Tile("dark", ("✓" if held["predicted"] == held["label"] else "✗") * marked)
        copies = sum(row["copies"] for part, row in parts.items() if fold.learns_from(part))
        return Tile("light", str(copies) * drawn) if copies else _UNUSED

    rows = []
    for name, own in _by_row(placed):
        tiles = [tile(fold, {row["part"]: row for row in own}) for fold in folds]
        labels = [clipped(name, 12), clipped(report.working.labels[own[0]["label"]], 12)]
        rows.append((labels, tiles if marked else _merged(tiles)))
    # Too many numbers would run together, so a wide grid has one for each run of folds.
    step = 1 if len(folds) <= 15 else 5 if marked else 10
    runs = [range(len(folds))[at : at + step] for at in range(0, len(folds), step)]
    head = [Tile("empty", str(run[0] + 1) * (2 * len(run) > step), len(run)) for run in runs]
    legend = [(Tile("light", "2"), "drawn so many times") if drawn else (_LEARNT, "learnt from")]
    held = "out of the bag" if drawn else "held out"
    judged = [(Tile("dark", "✓"), f"{held}, predicted right"), (Tile("dark", "✗"), f"{held}, predicted wrong")]
    legend += judged if marked else [(_HELD_OUT, held)]
    legend += [(_UNUSED, "not used")] * any(one.shade == "empty" for _, tiles in rows for one in tiles)
    yield (
        f"Each line is a row, in the table's order, and each column is a {noun}, with a model of its own."
        + " Rows without a label or a weight take no part, and are not counted." * bool(split.unlabelled)
    )
    yield Grid([(["Row", "Class"], head), *rows], legend)
    yield from _later(split, len(folds))


def _by_row(placed: Sequence[Record]) -> Iterator[tuple[str, list[Record]]]:
    """Each row's name, and what it was in each part. Spark's places have gaps."""
    for at, (_, found) in enumerate(groupby(placed, lambda row: row["row_place"]), 1):
        own = list(found)
        yield cell(own[0]["row_name"] or at), own


def _merged(tiles: Sequence[Tile]) -> list[Tile]:
    runs = groupby(tiles, lambda one: one.shade)
    return [Tile(shade, "", sum(one.width for one in run)) for shade, run in runs]


def _later(split: Split, shown: int) -> Iterator[Part]:
    if (later := len(split.folds) - shown) > 0:
        yield LeftOut(f"the last {later:,} of the {len(split.folds):,} {_noun(split)}s, which count all the same")


def bands(split: Split) -> Iterator[Part]:
    """A band for each fold, to scale."""
    drawn, rows = split.splitting.method == "bootstrap", []
    for at, fold in enumerate(_folds(split)[:_MOST_LISTED], 1):
        held = _size(split, fold.tested)
        before = split.rows - held if drawn else _size(split, *range(fold.first, fold.tested))
        after = _size(split, *range(fold.tested + 1, fold.last + 1))
        sizes = zip(
            (_LEARNT, _HELD_OUT, _LEARNT, _UNUSED),
            (before, held, after, split.rows - before - held - after),
            strict=True,
        )
        rows.append(([str(at), f"{before + after:,}", f"{held:,}"], [one._replace(width=n) for one, n in sizes if n]))
    names = ["Drawn", "Out of bag"] if drawn else ["Learnt from", "Held out"]
    legend = [(_LEARNT, "drawn at least once" if drawn else "learnt from"), (_HELD_OUT, names[1].lower())]
    legend += [(_UNUSED, "not used")] * any(tiles[-1].shade == "empty" for _, tiles in rows)
    yield Grid([([_noun(split).capitalize(), *names], [Tile("empty", f"{split.rows:,} rows", 100)]), *rows], legend)
    yield from _later(split, len(rows))


def predictions(report: Report) -> list[Record]:
    """The held-out predictions of a small table, fold by fold, each with its row's `name` and its `fold`."""
    if (split := report.working.split) is None or split.placed is None:
        return []
    tested = defaultdict(list)
    for name, own in _by_row(split.placed.to_pylist()):
        for row in own:
            tested[row["part"]].append(row | {"name": name})
    folds = enumerate(_folds(split)[:MOST_PLACED_FOLDS], 1)
    return [row | {"fold": at} for at, fold in folds for row in tested[fold.tested]]


def results(report: Report, split: Split, predicted: Sequence[Record], *, asked: bool) -> Iterator[Part]:
    if predicted:
        yield from _predictions(report, split, predicted)
    assert report.folds is not None
    folds, noun = report.folds.take(_order(split)).to_pylist(), _noun(split)
    rights, sizes = [round(fold["accuracy"] * fold["test_rows"]) for fold in folds], [f["test_rows"] for f in folds]
    if max(sizes) > 1:
        labels, rows = report.working.labels, []
        by_class = _is_stratified(split) and len(labels) <= _MOST_CLASSES
        for at, (fold, right, n) in enumerate(zip(_folds(split), rights, sizes, strict=True), 1):
            mix = " + ".join(f"{split.parts[fold.tested].get(label, 0):,}" for label in labels)
            rows.append([str(at), f"{mix} = " * by_class + f"{n:,}", f"{right:,}", number(right / n)])
        yield (
            f"A {noun}'s accuracy is its right predictions over its held-out rows."
            + f" Those are added up by class: {', then '.join(labels.values())}." * by_class
        )
        head = [noun.capitalize(), "Held out", "Right", "Accuracy"]
        yield Table(head, rows, most=_MOST_LISTED, answers=[2, 3] if asked else [3])
    if len(folds) > 1:
        yield f"The {noun}s are pooled: all the right predictions, over all the predictions."
        working = f"{total(rights)} / {total(sizes)}" if max(sizes) > 1 else f"{sum(rights):,} / {sum(sizes):,}"
        yield Equation("Pooled accuracy", working, number(report.accuracy))
    if len(folds) > 1 and max(sizes) > 1:
        scores = [fold["accuracy"] for fold in folds]
        spread = (
            f"The {noun}s' own accuracies run from {number(min(scores))} to {number(max(scores))}, with a standard "
            f"deviation of {number(stdev(scores))}. Their plain mean is {number(sum(scores) / len(scores))}."
        ) + f" Pooling gives a larger {noun} more say." * (len(set(sizes)) > 1)
        yield Answer(f"How much do the {noun}s differ?", [spread], lines=1)
    yield Sql(split.fold_sql, f"The SQL that scored each {noun}", opened=False)


def _predictions(report: Report, split: Split, predicted: Sequence[Record]) -> Iterator[Part]:
    labels, two = report.working.labels, report.positive is not None
    chance = f"P({clipped(report.positive, 12)})" if two else "P(actual)"
    rows = [
        [
            str(row["fold"]),
            row["name"],
            labels[row["label"]],
            labels[row["predicted"]],
            "✓" if row["label"] == row["predicted"] else "✗",
            number(row["positive" if two else "own"]),
        ]
        for row in predicted
    ]
    head = [_noun(split).capitalize(), "Row", "Actual", "Predicted", "", chance]
    shown = Table(head, rows, count=report.rows, most=_MOST_PREDICTIONS)
    said = (
        "Each held-out row gets a prediction from the model that did not see it, right (✓) or wrong (✗). "
        f"{chance} is the probability that this model gave to {'that class' if two else 'the actual class'}."
    )
    parts: list[Part] = [said, shown]
    yield from parts if len(rows) <= MOST_COUNTED else [Folded("The held-out predictions", parts)]


def point_632(report: Report, split: Split) -> Iterator[Part]:
    if split.resubstitution is None or report.accuracy_632 is None:
        return
    own, right = split.resubstitution, round(split.resubstitution * split.rows)
    yield Heading("The .632 estimate", 3)
    yield (
        "A sample holds only about 63.2 % of the different rows, so the out-of-bag accuracy is too low. The accuracy "
        "of a model on its own training rows is too high. The .632 estimate mixes the two. Here a model that learns "
        f"from all {split.rows:,} rows gets {right:,} of them right."
    )
    yield Equation("Out-of-bag accuracy", f"{right_answers(report):,} / {report.rows:,}", number(report.accuracy))
    yield Equation("Training accuracy", f"{right:,} / {split.rows:,}", number(own))
    yield Verbatim(".632 estimate = 0.632 × out-of-bag accuracy + 0.368 × training accuracy", "formula")
    mixed = f"{IN_BAG} × {number(report.accuracy)} + {number(1 - IN_BAG)} × {number(own)}"
    yield Equation(".632 estimate", mixed, number(report.accuracy_632))
