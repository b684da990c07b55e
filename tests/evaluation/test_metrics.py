"""Every metric against scikit-learn's."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from sqlmine import SqlmineError


@st.composite
def cases(draw):
    """Training and test rows of (category, label). Few categories tie the scores, and label 7 is never trained."""
    classes = draw(st.integers(2, 6))
    rows = st.tuples(st.sampled_from("pqrst"), st.integers(0, classes - 1))
    training = [("p", label) for label in range(classes)] + draw(st.lists(rows, max_size=25))
    return training, [draw(rows), *draw(st.lists(rows | st.just(("q", 7)), max_size=29))]


def columns(rows):
    return dict(zip("xy", map(list, zip(*rows, strict=True)), strict=True))


def same(ours, theirs):
    return ours is None if math.isnan(theirs) else ours == pytest.approx(theirs, abs=1e-9)


def expected_metrics(actual, predicted, shares, classes):
    labels = sorted({*actual, *predicted})
    chosen = classes[1:] if len(classes) == 2 else labels
    scores = {label: [row.get(label, 0.0) for row in shares] for label in {*labels, *classes}}
    present = [label for label in chosen if label in actual]
    everything = sorted(scores)
    matrices = metrics.multilabel_confusion_matrix(actual, predicted, labels=chosen)
    averaged = {"average": "macro", "zero_division": np.nan}
    varied = len(set(actual)) > 1
    return {
        "accuracy": metrics.accuracy_score(actual, predicted),
        "precision": metrics.precision_score(actual, predicted, labels=chosen, **averaged),
        "recall": metrics.recall_score(actual, predicted, labels=chosen, **averaged),
        "f1_score": metrics.f1_score(actual, predicted, labels=chosen, **averaged),
        "specificity": np.nanmean(matrices[:, 0, 0] / matrices[:, 0].sum(axis=1)),
        "macro_precision": metrics.precision_score(actual, predicted, **averaged),
        "macro_f1_score": metrics.f1_score(actual, predicted, **averaged),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted),
        "kappa": metrics.cohen_kappa_score(actual, predicted),
        "mcc": metrics.matthews_corrcoef(actual, predicted) if varied and len(set(predicted)) > 1 else np.nan,
        "log_loss": metrics.log_loss(actual, np.array([scores[label] for label in everything]).T, labels=everything),
        "roc_auc": np.mean([metrics.roc_auc_score(np.equal(actual, c), scores[c]) for c in present if varied]),
        "average_precision": np.mean(
            [metrics.average_precision_score(np.equal(actual, c), scores[c]) for c in present]
        ),
    }


@given(cases())
@example(([("p", 0), ("p", 0), ("p", 1)], [("p", 0), ("p", 0)]))
@example(([("p", 0), ("p", 1), ("q", 2), ("q", 2), ("p", 0)], [("p", 1), ("q", 7), ("q", 2), ("p", 0)]))
def test_metrics_equal_scikit_learns(lab, case):
    training, test = map(columns, case)
    model, table = lab.fit("id3", training), lab.table(test)
    predicted, shares = lab.score(model, test)
    report = model.evaluate(table)
    with warnings.catch_warnings(action="ignore"):
        expected = expected_metrics(test["y"], predicted, shares, model.classes)
    for name, value in expected.items():
        assert same(getattr(report, name), value), name
    interval = binomtest(round(report.accuracy * report.rows), len(predicted)).proportion_ci(method="wilson")
    assert (report.accuracy_low, report.accuracy_high) == pytest.approx(interval, abs=1e-9)
    assert report.baseline == pytest.approx(max(np.bincount(test["y"])) / len(predicted))
    pairs = list(zip(test["y"], predicted, strict=True))
    cells = [(*pair, pairs.count(pair)) for pair in sorted(set(pairs))]
    assert [tuple(row.values()) for row in report.confusion.to_pylist()] == cells
    (row,) = lab.db.sql(f"SELECT * FROM sqlmine_evaluate('m', '{table}')").to_pylist()
    assert row.pop("rows") == len(predicted) and len(row) == 6
    assert all(same(value, expected[name]) for name, value in row.items()), row
    assert lab.db.sql(f"SELECT * FROM sqlmine_confusion('m', {table})").to_pylist() == report.confusion.to_pylist()


ROWS = {"x": list("ppppqqqqrr"), "y": ["yes"] * 3 + ["no", "yes", "no", "no", "no", "no", "no"]}


def test_curves_and_lift(lab):
    model = lab.fit("id3", ROWS)
    report, scores = model.evaluate(lab.table(ROWS)), [row["yes"] for row in lab.proba(model, ROWS)]
    false_rate, true_rate, thresholds = metrics.roc_curve(ROWS["y"], scores, pos_label="yes", drop_intermediate=False)
    roc = report.roc.to_pydict()
    assert [roc["threshold"], roc["false_positive_rate"], roc["true_positive_rate"]] == [
        pytest.approx(list(values[1:])) for values in (thresholds, false_rate, true_rate)
    ]
    precision, _, _ = metrics.precision_recall_curve(ROWS["y"], scores, pos_label="yes")
    assert report.precision_recall["precision"].to_pylist() == pytest.approx(list(precision[-2::-1]))
    assert report.lift["lift"].to_pylist()[3::3] == pytest.approx([0.75 / 0.4, 3.75 / 4 / 0.7, 1])


def test_the_positive_class_is_named_and_can_be_chosen(lab):
    model, table = lab.fit("id3", ROWS), lab.table(ROWS)
    report, flipped = model.evaluate(table), model.evaluate(table, positive="no")
    assert (report.positive, report.tp, report.fp, report.fn, report.tn) == ("yes", 3, 1, 1, 5)
    assert (flipped.positive, flipped.tp, flipped.precision) == ("no", 5, pytest.approx(5 / 6))
    assert "Positive class yes: TP 3, FP 1, FN 1, TN 5" in str(report)


def test_labels_convert_or_name_the_column(lab):
    model = lab.fit("id3", ROWS)
    as_flags = lab.table({"x": ROWS["x"], "y": [y == "yes" for y in ROWS["y"][:-1]] + [None]})
    assert (model.evaluate(as_flags).rows, model.evaluate(as_flags).tp) == (9, 3)
    assert lab.column(f"SELECT accuracy FROM sqlmine_evaluate('m', {as_flags})") == [pytest.approx(7 / 9)]
    with pytest.raises(SqlmineError, match='"y"'):
        model.evaluate(lab.table({"x": ["p"], "y": [3]}))


def test_a_label_stays_text_in_a_notebook(duck):
    rows = {"x": [1, 2], "y": ["<script>", "b"]}
    page = duck.fit("id3", rows).evaluate(duck.table(rows))._repr_html_()
    assert "<table" in page and "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        ({"threshold": 0.25}, ["yes", "yes", "no"]),
        ({"threshold": 0.8}, ["no", "no", "no"]),
        ({"threshold": 0.8, "positive": "no"}, ["yes", "yes", "no"]),
        ({"costs": {("yes", "no"): 4}}, ["yes", "yes", "no"]),
        ({"costs": {("no", "yes"): 3}}, ["no", "no", "no"]),
    ],
    ids=str,
)
def test_thresholds_and_costs_change_labels_but_not_probabilities(lab, decision, expected):
    lab.fit("id3", ROWS, **decision)
    model = lab.db.model("m")
    labels, shares = lab.score(model, {"x": list("pqr")})
    assert labels == [rule.label for rule in model.rules()] == expected
    assert [row["yes"] for row in shares] == [0.75, 0.25, 0]
    right = sum(expected["pqr".index(x)] == y for x, y in zip(*ROWS.values(), strict=True))
    assert model.evaluate(lab.table(ROWS)).accuracy == right / 10


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ({"threshold": 2}, "from 0 to 1"),
        ({"positive": "maybe"}, "not a value"),
        ({"costs": {"yes": 2}}, "actual, predicted"),
        ({"threshold": 0.3, "costs": {("yes", "no"): 2}}, "not both"),
    ],
)
def test_bad_decisions_are_refused(duck, decision, message):
    with pytest.raises(SqlmineError, match=message):
        duck.fit("id3", ROWS, **decision)
