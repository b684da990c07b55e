"""What a report concludes, and which labels it refuses to judge."""

import numpy as np
import pytest

from sqlmine import SqlmineError


def rows(*groups):
    """From (category, rows of "no", rows of "yes")."""
    pairs = [(x, y) for x, *counts in groups for y, n in zip(("no", "yes"), counts, strict=True) for _ in range(n)]
    return {"x": [x for x, _ in pairs], "y": [y for _, y in pairs]}


# The risky fifth has 40 of the 50 rare rows: AUC = (0.8 + 790 / 950) / 2.
RARE = rows(("risky", 160, 40), ("safe", 790, 10))
NOISE = rows(("a", 475, 25), ("b", 475, 25))


@pytest.mark.parametrize(
    "decision", [{"threshold": 0.08}, {"class_weight": "balanced"}, {"costs": {("yes", "no"): 20}}]
)
def test_a_model_that_gives_up_accuracy_on_purpose_is_judged_by_its_ranking(lab, decision):
    model = lab.fit("naive_bayes", RARE, **decision)
    report = model.evaluate(lab.last_table)
    assert report.accuracy < report.baseline and report.warning is None
    assert "ROC AUC 0.816. Guessing gives 0.5." in str(report)
    assert model.validate().warning is None


def test_weights_count_even_where_no_class_is_rare(duck):
    model = duck.fit("naive_bayes", rows(("a", 200, 150), ("b", 200, 20)), class_weight={"yes": 3})
    for report in (model.evaluate(duck.last_table), model.validate()):
        assert report.accuracy < report.baseline and (report.judged_by, report.warning) == ("roc_auc", None)


def test_rare_classes_without_a_threshold(duck):
    ranking = duck.db.compare(duck.table(RARE), target="y", algorithms=["naive_bayes"])
    assert "but gives nearly all of them one label" in ranking.verdict and "guessing" not in ranking.verdict
    assert duck.db.compare(duck.last_table, target="y", algorithms=["naive_bayes"], threshold=0.08).verdict == ""


def test_noise_ranks_no_better_than_guessing(duck):
    report = duck.fit("naive_bayes", NOISE, threshold=0.04).evaluate(duck.last_table)
    assert report.warning == "The model ranks the rows no better than guessing (ROC AUC 0.50)."
    aucs = [
        (ranks[:50].sum() - 50 * 49 / 2) / (50 * 950)
        for ranks in map(np.random.default_rng(0).permutation, [1000] * 4000)
    ]
    assert report.chance_roc_auc == pytest.approx(np.quantile(aucs, 0.975), abs=0.005)


def test_cost_stands_beside_that_of_the_cheapest_label(duck):
    saving = duck.fit("naive_bayes", RARE, costs={("yes", "no"): 20}).evaluate(duck.last_table)
    assert (saving.cost, saving.baseline_cost) == pytest.approx(((160 + 10 * 20) / 1000, 0.95))
    idle = duck.fit("naive_bayes", RARE, costs={("yes", "no"): 2}).evaluate(duck.last_table)
    assert "costs no less than" in idle.warning


def test_guessing_a_very_rare_class_is_not_perfect(duck):
    report = duck.fit("naive_bayes", rows(("a", 2000, 1), ("b", 2000, 1))).evaluate(duck.last_table)
    assert report.accuracy > 0.999 and "than guessing" in report.warning


SMALL = rows(("a", 5, 0), ("b", 0, 5))


@pytest.mark.parametrize("labels", [["no.", "yes."], ["bad", "good"], ["YES", "no"], ["no", "yes", "yes "]], ids=str)
def test_labels_that_are_not_the_models_are_refused(lab, labels):
    model = lab.fit("id3", SMALL)
    table = lab.table({"x": ["a"] * len(labels), "y": labels})
    calls = [
        lambda name=name: lab.db.sql(f"SELECT * FROM sqlmine_{name}('m', {table})")
        for name in ("evaluate", "confusion")
    ]
    for call in (lambda: model.evaluate(table), *calls):
        with pytest.raises(SqlmineError) as refusal:
            call()
        assert f"These rows have {str(labels)[1:-1]}, and the model has 'no', 'yes'." in str(refusal.value)


@pytest.mark.parametrize("known", ["no", "yes"])
def test_a_new_class_beside_a_known_one_gets_a_notice(lab, known):
    model = lab.fit("id3", SMALL)
    table = lab.table({"x": ["a", "b", "b"], "y": [known, known, "maybe"]})
    report = model.evaluate(table)
    (notice,) = report.notices
    assert "1 of 3 rows" in notice and "'maybe'" in notice and "Accuracy 33.3%" in str(report)
    assert lab.column(f"SELECT accuracy FROM sqlmine_evaluate('m', {table})") == [pytest.approx(1 / 3)]


def test_rows_of_one_class_prove_nothing(duck):
    assert "one label" in str(duck.fit("id3", SMALL).evaluate(duck.table(rows(("a", 5, 0)))))
