"""The parts of a report's lesson that work out its metrics. Each line ends in the report's own figure."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from string import ascii_lowercase
from typing import TYPE_CHECKING

from sqlmine.evaluation.printing import MOST_CLASSES
from sqlmine.query.workspace import Record
from sqlmine.reports.numerals import number
from sqlmine.reports.parts import Answer, Equation, Folded, Heading, LeftOut, Part, Sql, Table, Verbatim
from sqlmine.reports.picture import can_plot
from sqlmine.reports.tables import cell

if TYPE_CHECKING:
    from sqlmine.evaluation.report import Report

_MOST_TERMS = 20
_Z = 1.96
# Each metric's name, its formula in a class's four counts, the question that it answers, and when it has no answer.
_RATIOS = {
    "precision": (
        "Precision",
        "{tp} / ({tp} + {fp})",
        "Of the rows predicted as {0}, how many are?",
        "no row was predicted as {0}",
    ),
    "recall": ("Recall", "{tp} / ({tp} + {fn})", "Of the rows that are {0}, how many were found?", "no row is {0}"),
    "specificity": (
        "Specificity",
        "{tn} / ({tn} + {fp})",
        "Of the other rows, how many were not taken for {0}?",
        "every row is {0}",
    ),
    "f1_score": (
        "F1",
        "2 × {tp} / (2 × {tp} + {fp} + {fn})",
        "It is the harmonic mean of precision and recall.",
        "no row is {0}, or was predicted so",
    ),
}
_CELLS = ("tp", "fn", "fp", "tn")


def total(terms: Sequence[float]) -> str:
    """A sum in brackets, or only its value if it has too many terms to read."""
    written = [
        f"{term:,}" if isinstance(term, int) else number(term)
        for term in (terms if len(terms) <= _MOST_TERMS else [sum(terms)])
    ]
    return f"({' + '.join(written)})" if len(written) > 1 else written[0]


def _products(pairs: Sequence[tuple[int, int]]) -> str:
    if len(pairs) > _MOST_TERMS:
        return f"{sum(a * b for a, b in pairs):,}"
    return "(" + " + ".join(f"{a:,}²" if a == b else f"{a:,} × {b:,}" for a, b in pairs) + ")"


def _line(name: str, working: str, value: float | None, why: str = "") -> Equation:
    return Equation(name, working, f"undefined, because {why}" if value is None else number(value))


def _formulas(*lines: str) -> Verbatim:
    return Verbatim("\n".join(lines), "formula")


def _classes(report: Report) -> list[Record]:
    """The positive class comes first, as in the textbooks' matrix."""
    rows = sorted(report.per_class.to_pylist(), key=lambda row: row["label"] != report.positive)
    return [row | {"name": cell(row["label"])} for row in rows]


def right_answers(report: Report) -> int:
    return sum(report.per_class["tp"].to_pylist())


def sql(report: Report, title: str) -> Iterator[Part]:
    if text := report.working.sql.get(title):
        yield Sql(text, f"SQL: {title[0].lower()}{title[1:]}", opened=False)


def picture(report: Report, kind: str) -> list[Part]:
    return [[report.plot(kind)]] if can_plot() and (kind != "roc" or report.roc_auc is not None) else []


def _spoiler(parts: list[Part], exercise: bool) -> list[Part]:
    """These pictures print the figure that an exercise asks for."""
    return [Folded("The curve, which gives the answer away", parts)] if exercise and parts else parts


def matrix(report: Report, *, asked: bool) -> Iterator[Part]:
    classes, two = _classes(report), report.positive is not None
    yield (
        f"The confusion matrix counts the {report.rows:,} predictions, with a line for each actual class and a column "
        "for each predicted one. The right ones lie on its diagonal."
        + " The model learnt from weighted rows, but here each counts once."
        * report.working.weighted
    )
    if two:
        threshold = report.working.threshold
        yield (
            f"The positive class is {classes[0]['name']}"
            + (f", predicted from a probability of {threshold:g} upwards" if threshold is not None else "")
            + ". A positive row is a true positive (TP) if it is found, and a false negative (FN) if it is missed. "
            "Any other row is a false positive (FP) if it is taken for positive, and a true negative (TN) if not."
        )
    if len(classes) > MOST_CLASSES:
        yield LeftOut(f"the matrix of these {len(classes):,} classes. The report's `confusion` has it")
        return
    counts = {(row["actual"], row["predicted"]): row["n"] for row in report.working.cells.to_pylist()}
    names = columns = [row["name"] for row in classes]
    if len("".join(names)) > 24:  # too wide for a phone
        columns, names = list(ascii_lowercase[: len(names)]), list(map("{} = {}".format, ascii_lowercase, names))
        if max(map(len, names)) > 20:
            yield f"The classes are {', '.join(names)}."
            names = columns
    rows = []
    for at, actual in enumerate(classes):
        found = [f"{counts.get((actual['label'], predicted['label']), 0):,}" for predicted in classes]
        found = [f"{_CELLS[2 * (at > 0) + (to > 0)].upper()} = " * two + n for to, n in enumerate(found)]
        rows.append([names[at], *found, f"{actual['support']:,}"])
    rows.append(["Total", *(f"{row['tp'] + row['fp']:,}" for row in classes), f"{report.rows:,}"])
    head = ["Actual ↓ Predicted →", *columns, "Total"]
    yield Table(head, rows, answers=range(1, len(head)) if asked else ())


def accuracy(report: Report) -> Iterator[Part]:
    classes, n = _classes(report), f"{report.rows:,}"
    yield (
        "Accuracy is the share of the predictions that are right, and the error rate is the rest. A model should beat "
        "the baseline, which is the accuracy of always guessing the largest class."
    )
    yield _line("Accuracy", f"{total([row['tp'] for row in classes])} / {n}", report.accuracy)
    yield _line("Error rate", f"{report.rows - right_answers(report):,} / {n}", 1 - report.accuracy)
    yield _line("Baseline", f"{max(row['support'] for row in classes):,} / {n}", report.baseline)


def interval(report: Report) -> Iterator[Part]:
    repeats = report.working.repeats
    n = f"{round(report.rows / repeats):,}"
    yield Heading("How sure is that?", 3)
    yield (
        f"Other rows would give another accuracy. Wilson's 95 % interval says how far off it may be. Here a is the "
        f"accuracy, z = {_Z} and n = {n}"
        + (", the number of different rows: testing a row again adds no evidence." if repeats > 1 else ".")
    )
    yield _formulas(
        "centre = (a + z² / (2n)) / (1 + z² / n)", "margin = z × √(a(1 − a) / n + z² / (4n²)) / (1 + z² / n)"
    )
    centre, margin = (report.accuracy_high + report.accuracy_low) / 2, (report.accuracy_high - report.accuracy_low) / 2
    below = f"(1 + {_Z}² / {n})"
    a = number(report.accuracy, 3 if 0.01 < report.accuracy < 0.99 else 6)
    yield _line("Centre", f"({a} + {_Z}² / (2 × {n})) / {below}", centre)
    yield _line("Margin", f"{_Z} × √({a} × (1 − {a}) / {n} + {_Z}² / (4 × {n}²)) / {below}", margin)
    yield _line("Lower end", f"{number(centre)} − {number(margin)}", round(report.accuracy_low, 12))
    yield _line("Upper end", f"{number(centre)} + {number(margin)}", report.accuracy_high)


def _ratio(metric: str, row: Record) -> str:
    return _RATIOS[metric][1].format(**{name: f"{row[name]:,}" for name in _CELLS})


def by_class(report: Report) -> Iterator[Part]:
    classes, letters = _classes(report), {name: name.upper() for name in _CELLS}
    if report.positive is not None:
        own = classes[0]
        for metric, (name, formula, question, why) in _RATIOS.items():
            yield f"{name} is {formula.format(**letters)}. {question.format('class ' + own['name'])}"
            yield _line(name, _ratio(metric, own), getattr(report, metric), why.format(own["name"]))
    else:
        yield (
            "Each class in turn is the positive one. Its true positives (TP) are its cell on the diagonal. Its false "
            "negatives (FN) are the rest of its line, its false positives (FP) the rest of its column, and its true "
            "negatives (TN) all the other cells."
        )
        counts = [[row["name"], *(f"{row[name]:,}" for name in _CELLS)] for row in classes]
        given = len(classes) > MOST_CLASSES
        yield Table(["Class", *letters.values()], counts, answers=() if given else range(1, 5), most=MOST_CLASSES)
        yield _formulas(*(f"{name} = {formula.format(**letters)}" for name, formula, _, _ in _RATIOS.values()))
        rows = [[row["name"], *(_fraction(metric, row) for metric in _RATIOS)] for row in classes]
        head = ["Class", *(name for name, *_ in _RATIOS.values())]
        yield Table(head, rows, answers=range(1, 5), most=MOST_CLASSES)
        yield "A macro mean gives each class the same say, whatever its size. It skips what is undefined."
        for metric, (name, _, _, why) in _RATIOS.items():
            yield _mean(
                f"Macro {name.lower() if name != 'F1' else name}",
                classes,
                metric,
                getattr(report, f"macro_{metric}"),
                why,
            )
        lacking = [
            f"{name} is undefined for {row['name']}, because {why.format(row['name'])}."
            for row in classes[:MOST_CLASSES]
            for metric, (name, _, _, why) in _RATIOS.items()
            if row[metric] is None
        ]
        if lacking:
            yield Answer("Is any of these undefined, and why?", [" ".join(lacking)])
    yield from sql(report, "The metrics of each class against the rest")


def _fraction(metric: str, row: Record) -> str:
    tp, fn, fp, tn = (row[name] for name in _CELLS)
    hits, misses = {"precision": (tp, fp), "recall": (tp, fn), "specificity": (tn, fp), "f1_score": (2 * tp, fp + fn)}[
        metric
    ]
    return f"{hits:,}/{hits + misses:,} = {'undefined' if row[metric] is None else number(row[metric])}"


def _mean(name: str, classes: Sequence[Record], metric: str, value: float | None, why: str) -> Equation:
    known = [row[metric] for row in classes if row[metric] is not None]
    return _line(name, f"{total(known)} / {len(known)}" if known else "", value, why.format("of one class"))


def agreement(report: Report) -> Iterator[Part]:
    classes, n, right = _classes(report), report.rows, right_answers(report)
    actual, predicted = [row["support"] for row in classes], [row["tp"] + row["fp"] for row in classes]
    yield "Accuracy flatters a model when one class is large. Balanced accuracy is the mean of the classes' recalls."
    recalls = [f"{row['tp']:,}/{row['support']:,}" for row in classes if row["support"]]
    if len(recalls) <= _MOST_TERMS:
        yield _line("Balanced accuracy", f"({' + '.join(recalls)}) / {len(recalls)}", report.balanced_accuracy)
    else:
        yield _mean("Balanced accuracy", classes, "recall", report.balanced_accuracy, "")
    yield (
        "Cohen's kappa compares the accuracy with chance: what the same predictions would score if they were "
        "shuffled. It is 0 for a model that is no better, and 1 for a perfect one. The totals are those of the "
        "confusion matrix, and n is the number of predictions."
    )
    yield _formulas("chance = Σ line total × column total / n²", "kappa = (accuracy − chance) / (1 − chance)")
    pairs = list(zip(actual, predicted, strict=True))
    chance = sum(a * p for a, p in pairs) / n**2
    # Both differences must keep some digits.
    smallest = min([gap for gap in (1 - chance, 5 * abs(report.accuracy - chance)) if gap > 1e-9], default=1)
    a, c = (number(share, 3 + int(0.65 - math.log10(min(smallest, 1)))) for share in (report.accuracy, chance))
    yield Equation("Chance", f"{_products(pairs)} / {n:,}²", c)
    yield _line("Kappa", f"({a} − {c}) / (1 − {c})", report.kappa, "all rows and all predictions have the same class")
    yield "Matthews' coefficient (MCC) is the correlation of the actual and the predicted classes, from −1 to 1."
    if report.positive is not None and len(classes) <= 2:
        formula = "({tp} × {tn} − {fp} × {fn}) / √(({tp} + {fp}) × ({tp} + {fn}) × ({tn} + {fp}) × ({tn} + {fn}))"
        yield _formulas("MCC = " + formula.format(**{name: name.upper() for name in _CELLS}))
        working = formula.format(**{name: f"{classes[0][name]:,}" for name in _CELLS})
    else:
        yield _formulas(
            "MCC = (n × right − Σ line total × column total) / √((n² − Σ line total²) × (n² − Σ column total²))"
        )
        spreads = " × ".join(f"({n:,}² − {_products([(k, k) for k in side])})" for side in (actual, predicted))
        working = f"({n:,} × {right:,} − {_products(pairs)}) / √({spreads})"
    yield _line("MCC", working, report.mcc, f"all the {'rows' if n in actual else 'predictions'} have one class")


def cost(report: Report) -> Iterator[Part]:
    if report.cost is None or report.baseline_cost is None:
        return
    cells = [row for row in report.working.cells.to_pylist() if row["cost"]]
    prices = [f"{row['cost'] / row['n']:.10g}".replace("-", "−") for row in cells]
    yield Heading("The cost", 3)
    yield (
        "Mistakes differ in what they cost. Multiply each cell of the matrix by its cost, add up, and divide by the "
        f"number of predictions. Always giving the cheapest label would cost {number(report.baseline_cost)} a row."
    )
    if cells:
        rows = [
            [cell(row["actual"]), cell(row["predicted"]), price, f"{row['n']:,}"]
            for row, price in zip(cells, prices, strict=True)
        ]
        yield Table(["Actual", "Predicted", "Cost", "Rows"], rows, answers=[3])
    terms = " + ".join(f"{row['n']:,} × {price}" for row, price in zip(cells, prices, strict=True))
    summed = f"({terms})" if 0 < len(cells) <= _MOST_TERMS else number(report.cost * report.rows)
    yield _line("Cost per row", f"{summed} / {report.rows:,}", report.cost)


def ranking(report: Report, *, counted: bool, exercise: bool) -> Iterator[Part]:
    two, classes = report.positive is not None, _classes(report)
    name = f"class {classes[0]['name']}" if two else "one class"
    yield Heading("The ROC curve", 3)
    yield (
        f"Sort the rows by their probability of {name}, and lower a threshold through them. The rows at or above it "
        "count as positive. Each threshold gives a point of the ROC curve: the share of the other rows that it lets "
        "in (the false positive rate), and the share of the class's own rows (the true positive rate)."
    )
    points, own, others = report.roc.to_pylist(), classes[0]["support"], report.rows - classes[0]["support"]
    curve = picture(report, "roc")
    if two and own and others and len(points) <= _MOST_TERMS:
        rates = {"false_positive_rate": others, "true_positive_rate": own}
        rows = [
            [number(point["threshold"]), *(f"{round(point[rate] * n):,}/{n:,}" for rate, n in rates.items())]
            for point in points
        ]
        curve = [Table(["Threshold", "False positive rate", "True positive rate"], rows), *curve]
    if counted and two and curve:
        yield Answer("Find the curve's points, and draw it.", curve, lines=10)
    else:
        yield from _spoiler(curve, exercise)
    yield (
        f"The area under the curve (AUC) can be counted. Pair each row of {name} with each other row. The pair is won "
        "if the class's own row has the higher probability, and a tie counts half. Guessing wins half of the pairs."
    )
    yield _formulas("AUC = pairs won / (rows of the class × other rows)")
    why = "there is no pair: a class has all the rows or none"
    shown = classes[: 1 if two else MOST_CLASSES]
    wins = [round(2 * (row["roc_auc"] or 0) * row["support"] * (report.rows - row["support"])) / 2 for row in shown]
    won = [f"{count:,.1f}".removesuffix(".0") for count in wins]
    if exercise and not (counted and two):
        yield Table(["Class", "Pairs won"], [[row["name"], n] for row, n in zip(shown, won, strict=True)])
    for row, count in zip(shown, won, strict=True):
        working = f"{count} / ({row['support']:,} × {report.rows - row['support']:,})"
        yield _line("ROC AUC" if two else f"AUC of {row['name']}", working, row["roc_auc"], why)
    if not two:
        if len(classes) > MOST_CLASSES:
            yield LeftOut(f"the areas of the last {len(classes) - MOST_CLASSES:,} classes")
        yield _mean("ROC AUC, their mean", classes, "roc_auc", report.roc_auc, why)
    yield from sql(report, "Rank the rows by each class's probability")


def losses(report: Report, predictions: Sequence[Record], *, exercise: bool) -> Iterator[Part]:
    """`predictions` are all of them, or none."""
    two, n = report.positive is not None, report.rows
    yield Heading("Log loss and the Brier score", 3)
    yield (
        "Both judge the probabilities themselves, as a mean over the rows, and less is better. Let p be the "
        "probability that a row's actual class was given. Log loss punishes a confident mistake most: a p of 0 is "
        "raised to 2.2e-16, which costs 36.044."
    )
    squares = "(1 − p)²" + " + Σ (probability of each other class)²" * (not two)
    yield _formulas("a row's log loss = −ln p", f"a row's Brier score = {squares}")
    rows = predictions if len(predictions) <= _MOST_TERMS else []
    if rows:
        lines = [[row["name"], *(number(row[name]) for name in ("own", "loss", "brier"))] for row in rows]
        yield Table(["Row", "p", "Log loss", "Brier score"], lines, answers=[1, 2, 3] if two else [2])
    sums = [
        [row[name] for row in rows] or [mean * n]
        for name, mean in (("loss", report.log_loss), ("brier", report.brier_score))
    ]
    if not rows:
        yield f"The rows' log losses add up to {total(sums[0])}, and their Brier scores to {total(sums[1])}."
    yield _line("Log loss", f"{total(sums[0])} / {n:,}", report.log_loss)
    yield _line("Brier score", f"{total(sums[1])} / {n:,}", report.brier_score)
    if not can_plot():
        yield 'With sqlmine\'s extra "plot" installed, this page has the ROC and calibration curves too.'
        return
    yield Heading("Calibration", 3)
    yield (
        "Of the rows that were given a probability near 0.3, about 30 % should be of that class. The rows are put "
        "into ten bins by their probability, and each bin's mean probability is drawn against the share that is of "
        "the class. Honest probabilities lie on the diagonal. A larger dot has more rows."
    )
    yield from _spoiler(picture(report, "calibration"), exercise)
    yield from sql(report, "Predicted against observed rates")
