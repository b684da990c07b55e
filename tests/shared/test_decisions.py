"""Thresholds, probabilities, calibration, candidates and promotion."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import sqlmine
from sqlmine import SqlmineError

COSTS = {("yes", "no"): 5, ("yes", "yes"): 0.5}


def customers(n, seed):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, n)).round(1)
    return {"x": x, "z": z, "y": np.where(2 * x + z + random.logistic(size=n) > 1.5, "yes", "no")}


def train(lab, table, **options):
    return lab.db.train("m", table, target="y", **{"algorithm": "naive_bayes"} | options)


def scored(model, table):
    rows = model.predict(table, probabilities=True).sort_by([(name, "ascending") for name in "xzy"]).to_pydict()
    return np.array(rows["y"]) == "yes", np.array(rows["probability_yes"]), np.array(rows["prediction"]) == "yes"


def active(lab):
    return [row["version"] for row in lab.db.models().to_pylist() if row["active"]]


def cost(actual, predicted):
    return np.where(actual, np.where(predicted, 0.5, 5), predicted)


def test_a_tuned_threshold_is_the_best_of_all(lab):
    model, later = train(lab, lab.table(customers(150, 0))), lab.table(customers(40, 1))
    actual, risk, _ = scored(model, later)
    for options, merit in [
        ({}, metrics.f1_score),
        ({"metric": "accuracy"}, metrics.accuracy_score),
        ({"metric": "balanced_accuracy"}, metrics.balanced_accuracy_score),
        ({"metric": "mcc"}, metrics.matthews_corrcoef),
        ({"positive": "no"}, lambda a, p: metrics.f1_score(~a, ~p)),
        ({"costs": COSTS}, lambda a, p: -cost(a, p).mean()),
    ]:
        tuned = model.tune_threshold(later, **options)
        best = max(merit(actual, risk >= bar) for bar in [*risk, 2])
        assert merit(actual, scored(tuned, later)[2]) == pytest.approx(best)
        assert tuned.notices == [] and active(lab) == [tuned.version]


def test_tuning_may_call_no_row_or_every_row_positive(duck):
    model, later = train(duck, duck.table(customers(150, 0))), duck.table(customers(60, 1))
    assert not scored(model.tune_threshold(later, costs={("yes", "no"): 0, ("yes", "yes"): 1}), later)[2].any()
    assert scored(model.tune_threshold(later, costs={("no", "no"): 2}), later)[2].all()


def test_tuning_on_the_training_rows_gets_a_notice(duck):
    table = duck.table(customers(150, 0))
    model = train(duck, table)
    for same in (table, f"SELECT * FROM {table}"):
        assert "training rows" in model.tune_threshold(same).notices[-1]
    assert duck.db.model("m").with_decision(threshold=0.5).notices == []
    with pytest.raises(SqlmineError, match="no row of the class 'yes'"):
        model.tune_threshold(f"SELECT * FROM {table} WHERE y = 'no'")
    with pytest.raises(SqlmineError, match="metric must be"):
        model.tune_threshold(table, "recall")


def test_a_new_rule_outlives_the_version_that_it_came_from(lab):
    rows = customers(40, 1)
    first = train(lab, lab.table(customers(80, 0)), algorithm="knn", k=5, costs=COSTS)
    shares = lab.proba(first, rows)
    first.with_decision(threshold=0.8)
    lab.db.drop("m@1")
    second = lab.db.model("m")
    assert lab.score(second, rows) == (["yes" if row["yes"] > 0.79 else "no" for row in shares], shares)
    assert second.options["threshold"] == 0.8 and "costs" not in second.options
    assert second.steps and second._record.profile == first._record.profile


@pytest.mark.parametrize(
    ("labels", "names"),
    [(["<=50K", ">50K", "it's"], ["<=50K", ">50K", "it's"]), (["A", "a", "b"], "123"), (["a", "b" * 60, "c"], "123")],
)
def test_each_class_gets_a_probability_column(lab, labels, names):
    rows = {"x": list(range(12)), "y": [labels[at] for at in (0, 0, 1, 0, 1, 1, 2, 1, 2, 2, 0, 2)]}
    model, table = lab.fit("naive_bayes", rows), lab.last_table
    expected = [list(row.values()) for row in lab.proba(model, rows)]
    queries = [model.prediction_sql(table, probabilities=True), model.export(table, probabilities=True)]
    for found in (model.predict(table, probabilities=True), *map(lab.db.sql, queries)):
        assert found.column_names[4:] == [f"probability_{name}" for name in names]
        assert np.allclose([list(row.values())[4:] for row in found.sort_by("x").to_pylist()], expected)


@pytest.mark.parametrize("algorithm", ["naive_bayes", "knn"])
def test_calibration_and_brier_score_are_scikit_learns(lab, algorithm):
    model = train(lab, lab.table(customers(150, 0)), algorithm=algorithm, **{"k": 10} if algorithm == "knn" else {})
    later = lab.table(customers(200, 1))
    report, (actual, risk, _) = model.evaluate(later), scored(model, later)
    observed, predicted = calibration_curve(actual, risk, n_bins=10)
    assert report.brier_score == pytest.approx(metrics.brier_score_loss(actual, risk), abs=1e-12)
    assert report.calibration["observed"].to_pylist() == pytest.approx(observed)
    assert report.calibration["predicted"].to_pylist() == pytest.approx(predicted)
    assert sum(report.calibration["rows"].to_pylist()) == 200


def test_brier_score_counts_a_class_that_the_rows_lack(lab):
    model = lab.fit("naive_bayes", {"x": [0, 1, 2, 1, 2, 3, 2, 3, 5], "y": list("aaabbbccc")})
    rows = {"x": [0, 2, 3, 60], "y": list("aabb")}
    shares = [list(row.values()) for row in lab.proba(model, rows)]
    report = model.evaluate(lab.table(rows))
    assert report.brier_score == pytest.approx(metrics.brier_score_loss(rows["y"], shares, labels=list("abc")))
    assert lab.engine != "duckdb" or "observed share" in report.plot("calibration").svg


def test_a_candidate_never_goes_live_by_itself(lab):
    table = lab.table(customers(60, 0))
    first = train(lab, table, activate=False)
    assert active(lab) == [] and len(lab.predict(first, customers(3, 1))) == 3
    with pytest.raises(SqlmineError, match="no active version"):
        lab.db.model("m")
    with pytest.raises(SqlmineError, match="no active version"):
        lab.db.sql(f"SELECT sqlmine_predict('m', t) FROM {table} t")
    result = lab.db.promote("m", table)
    assert result.promoted and result.active is None and "learnt from these rows" in result.candidate.notices[0]
    assert not lab.db.promote("m", table).promoted
    lab.db.sql(f"CREATE OR REPLACE MODEL m OPTIONS (target='y', max_depth=0, activate=false) AS SELECT * FROM {table}")
    first.with_decision(threshold=0, activate=False)
    assert active(lab) == [1]
    assert set(lab.column(f"SELECT sqlmine_predict('m', t) FROM {table} t")) == {"yes", "no"}
    first.with_decision(threshold=1)
    lab.db.drop("m@4")
    assert active(lab) == [1]
    lab.db.drop("m@1")
    assert active(lab) == []
    with pytest.raises(SqlmineError, match="true or false"):
        train(lab, table, activate="false")
    lab.db.drop("m")
    assert lab.db.models().num_rows == 0


def delong(actual, one, other):
    wins = [np.sign(risk[actual][:, None] - risk[~actual]) / 2 for risk in (one, other)]
    gap = wins[0] - wins[1]
    variance = sum(gap.mean(axis).var(ddof=1) / gap.shape[1 - axis] for axis in (0, 1))
    return 2 * stats.norm.sf(abs(gap.mean()) / np.sqrt(variance))


def jackknifed_f1(actual, one, other):
    def gap(kept):
        return np.subtract(*(2 * (actual & p)[kept].sum() / (actual[kept].sum() + p[kept].sum()) for p in (one, other)))

    rows = np.arange(len(actual))
    return 2 * stats.norm.sf(abs(gap(rows)) / np.sqrt((len(rows) - 1) * np.var([gap(rows != at) for at in rows])))


def test_promotion_tests_the_difference_row_by_row(lab):
    table, later = lab.table(customers(200, 0)), lab.table(customers(300, 1))
    old, new = train(lab, table, features=["x"]), train(lab, table, activate=False)
    (y, p, label), (_, old_p, old_label) = scored(new, later), scored(old, later)
    gained, lost = ((label == y) & (old_label != y)).sum(), ((label != y) & (old_label == y)).sum()
    for measure, expected in {
        "log_loss": stats.ttest_rel(*(np.log(np.where(y, risk, 1 - risk)) for risk in (p, old_p))).pvalue,
        "brier_score": stats.ttest_rel((p - y) ** 2, (old_p - y) ** 2).pvalue,
        "cost": stats.ttest_rel(cost(y, label), cost(y, old_label)).pvalue,
        "accuracy": stats.binomtest(gained, gained + lost).pvalue,
        "roc_auc": delong(y, p, old_p),
        "f1_score": jackknifed_f1(y, label, old_label),
    }.items():
        lab.db.activate("m", 1)
        result = lab.db.promote("m", later, measure, costs=COSTS, significant=True)
        assert result.p_value == pytest.approx(expected, rel=0.1 if measure == "f1_score" else 1e-6)
        assert result.promoted == (expected < 0.05) == (active(lab) == [2]) == ("unlikely" in result.verdict)
    assert result.active.log_loss == pytest.approx(metrics.log_loss(y, old_p))
    assert result.candidate.log_loss == pytest.approx(metrics.log_loss(y, p))


def test_a_worse_or_equal_candidate_is_not_promoted(duck):
    table, later = duck.table(customers(200, 0)), duck.table(customers(300, 1))
    first = train(duck, table)
    train(duck, table, features=["z"], activate=False)
    sample = duck.db.promote("m", f"SELECT * FROM {later} WHERE random() < 0.8")
    assert sample.verdict.startswith("Kept m@1. m@2 is worse") and sample.active.rows == sample.candidate.rows
    first.with_decision(threshold=0.3, activate=False)
    assert "cannot see a threshold" in duck.db.promote("m", later).verdict and active(duck) == [1]


@pytest.mark.parametrize("activate", [True, False])
def test_promotion_goes_by_what_it_judged(lab, activate):
    if lab.engine == "spark":
        pytest.skip("one session is one connection")
    table, later = lab.table(customers(200, 0)), lab.table(customers(300, 1))
    train(lab, table, features=["z"])
    train(lab, table, activate=False)
    other = sqlmine.connect(lab.connection.cursor() if lab.engine == "duckdb" else lab.url_for())

    def meanwhile(title):
        if title.startswith("Compare the versions"):
            other.train("m", table, target="y", max_depth=0, activate=activate)

    lab.db.progress = meanwhile
    if activate:
        with pytest.raises(SqlmineError, match="m@2 was not promoted"):
            lab.db.promote("m", later)
    else:
        assert lab.db.promote("m", later).promoted
    assert active(lab) == [3 if activate else 2]
    other.close()
