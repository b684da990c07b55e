from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from sqlmine import SqlmineError
from sqlmine.evaluation.splits import Splitting, split
from sqlmine.features.candidates import Request
from sqlmine.features.preparation import prepare
from sqlmine.query.workspace import workspace
from sqlmine.sources.opening import open_source
from tests.support.data import mixed
from tests.support.labs import close_fit

# 20 of the 100 rows are identical.
ROWS = pa.table(
    {"x": [*range(80), *[-1] * 20], "g": [at // 5 for at in range(100)], "y": list("AABAB" * 16 + "A" * 20)}
)


def assigned(lab, source, seed=0, **arguments):
    """Each fold's training and test values of x."""
    splitting, engine = Splitting(**arguments), lab.db._engine
    with open_source(engine, source) as opened, workspace(engine) as work:
        data = prepare(work, opened, Request("y", features=["x"], seed=seed), splitting.carried(opened))
        found = []
        for folds in split(data, splitting):
            rows = engine.fetch(f"SELECT part, x FROM {folds.data.rows.name}").to_pylist()
            for fold in folds.folds:
                learnt = sorted(row["x"] for row in rows if fold.learns_from(row["part"]))
                found.append((learnt, sorted(row["x"] for row in rows if row["part"] == fold.tested)))
        return found


EVERY_X = sorted(ROWS["x"].to_pylist())


def test_a_holdout_is_exact_and_stratified(lab):
    table = lab.table(ROWS)
    ((learnt, tested),) = assigned(lab, table, method="holdout", test_size=0.3)
    assert (len(learnt), len(tested), sorted(learnt + tested)) == (70, 30, EVERY_X)
    report = lab.db.validate(table, target="y", algorithm="naive_bayes", method="holdout", test_size=25)
    assert report.per_class["support"].to_pylist() == [17, 8]


def test_folds_test_each_row_once_and_spread_identical_rows(lab):
    folds = assigned(lab, lab.table(ROWS), folds=5)
    assert sorted(x for _, tested in folds for x in tested) == EVERY_X
    assert all(len(tested) == 20 and sorted(learnt + tested) == EVERY_X for learnt, tested in folds)
    assert sum(-1 in tested for _, tested in folds) >= 4


def test_a_bootstrap_draws_as_many_rows_as_there_are(lab):
    rounds = assigned(lab, lab.table(ROWS), method="bootstrap", repeats=10)
    for learnt, tested in rounds:
        assert len(learnt) == 100 and {*learnt, *tested} == set(EVERY_X) and set(learnt) & set(tested) <= {-1}
    assert np.mean([len(tested) for _, tested in rounds]) == pytest.approx(36.6, abs=4)


@pytest.mark.parametrize("method", ["holdout", "kfold", "bootstrap"])
def test_splits_follow_the_seed_and_not_the_order_or_threads(duck, method):
    table = duck.table(ROWS)
    expected = assigned(duck, table, method=method, repeats=2)
    duck.db.sql(f"SET threads = 4; CREATE VIEW v AS FROM {table} ORDER BY random()")
    assert assigned(duck, "v", method=method, repeats=2) == expected
    assert assigned(duck, table, 1, method=method, repeats=2) != expected
    assert expected[0] != expected[len(expected) // 2]


@pytest.mark.parametrize("method", ["holdout", "kfold", "loo", "bootstrap"])
def test_a_group_stays_on_one_side(lab, method):
    folds = assigned(lab, lab.table(ROWS.slice(0, 80)), method=method, group="g")
    assert folds and all({x // 5 for x in learnt}.isdisjoint(x // 5 for x in tested) for learnt, tested in folds)


def test_a_split_by_time_learns_only_from_the_past(lab):
    table = lab.table(ROWS.slice(0, 80))
    assert assigned(lab, table, folds=3, time="g") == [(list(range(n)), list(range(n, n + 20))) for n in (20, 40, 60)]
    assert assigned(lab, table, method="holdout", test_size=0.25, time="g") == [(list(range(60)), list(range(60, 80)))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 101}, "Cannot make 101 parts from 100 labelled rows"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 30, "group": "g"}, 'from 20 values of "g"'),
        ({"folds": "fold"}, 'no column "fold"'),
        ({"method": "holdout", "test_size": 100}, "leaves none"),
        ({"test_size": 0.2}, "belongs to method='holdout'"),
        ({"method": "jackknife"}, "no method"),
        ({"repeats": 1000}, "limit"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(duck, arguments, message):
    with pytest.raises(SqlmineError, match=message):
        duck.db.validate(duck.table(ROWS), target="y", **arguments)


def by_hand(lab, table, algorithm, folds, **options):
    """Each fold's accuracy and log loss from a model trained on the other folds alone."""
    results = []
    for fold in folds:
        learnt = f"SELECT * FROM {table} WHERE k <> {fold}"
        model = lab.db.train("m", learnt, target="y", algorithm=algorithm, exclude=["k"], **options)
        report = model.evaluate(f"SELECT * FROM {table} WHERE k = {fold}")
        results += [report.accuracy, report.log_loss]
    return results


def per_fold(report):
    return [row[name] for row in report.folds.to_pylist() for name in ("accuracy", "log_loss")]


def test_everything_is_learnt_inside_the_fold(lab, algorithm):
    rows = mixed(90).to_pydict() | {"k": [at % 2 for at in range(90)]}
    rows["z"][0], rows["colour"][2], rows["y"][4] = 1e6, "only in fold 0", "rare"
    table, options = lab.table(rows), close_fit(algorithm) | ({"prune": True} if algorithm in ("c45", "cart") else {})
    report = lab.db.validate(table, target="y", algorithm=algorithm, folds="k", **options)
    assert (report.rows, lab.db.models().num_rows, lab.work_tables()) == (90, 0, [])
    assert per_fold(report) == pytest.approx(by_hand(lab, table, algorithm, range(2), **options), abs=1e-4)


@pytest.mark.parametrize("options", [{"k": 3, "vote": "distance"}, {"scale": False, "metric": "manhattan"}], ids=str)
def test_knn_leaves_each_row_out_in_one_query(lab, options):
    rows = mixed(12, seed=2).to_pydict() | {"k": range(12)}
    rows["colour"][:2], rows["size"][3] = ["once", None], "M"
    table = lab.table(rows)
    report = lab.db.validate(table, target="y", algorithm="knn", folds="k", **options)
    assert not any("Fold" in step.title for step in report.steps)
    assert per_fold(report) == pytest.approx(by_hand(lab, table, "knn", range(12), **options))


def test_shuffled_labels_validate_at_chance(duck, algorithm):
    rows = mixed(300).to_pydict() | {"y": np.random.default_rng(0).permutation(["A", "B"] * 150)}
    report = duck.db.validate(duck.table(rows), target="y", algorithm=algorithm, folds=2, **close_fit(algorithm))
    assert report.accuracy == pytest.approx(0.5, abs=0.09)  # three standard deviations


def test_the_632_estimate(duck):
    report = duck.db.validate(duck.table(mixed(60)), target="y", algorithm="knn", k=1, method="bootstrap", repeats=4)
    assert report.accuracy_632 == pytest.approx(0.632 * report.oob_accuracy + 0.368)  # 1-NN knows its own rows
    assert report.folds["train_rows"].to_pylist() == [60] * 4 and ".632" in str(report)


def test_leave_one_out_copes_with_a_fold_of_one_class(duck):
    table = duck.table({"x": [1, 2, 3, 9], "y": list("AAAB")})
    for algorithm in ("naive_bayes", "cart"):
        report = duck.db.validate(table, target="y", algorithm=algorithm, method="loo")
        assert (report.rows, report.tp, report.folds["test_rows"].to_pylist()) == (4, 0, [1] * 4)


def test_compare_ranks_on_the_same_folds(lab):
    table = lab.table(mixed(200))
    ranking = lab.db.compare(table, target="y", algorithms=[("id3", {"max_depth": [0, 2]}), "naive_bayes"], folds=5)
    alone = lab.db.validate(table, target="y", algorithm="naive_bayes", folds=5)
    assert Counter(ranking["algorithm"].to_pylist()) == {"id3": 2, "naive_bayes": 1}
    assert ranking.entries[0] == ("naive_bayes", {}) and ranking.entries[2] == ("id3", {"max_depth": 0})
    assert ranking["accuracy"][0].as_py() == alone.accuracy
    behind = alone.folds["accuracy"].to_numpy() - ranking.reports[2].folds["accuracy"].to_numpy()
    t = behind.mean() / np.sqrt(behind.var(ddof=1) * (1 / 5 + 1 / 4))
    assert ranking["p_value"][2].as_py() == pytest.approx(2 * stats.t.sf(t, 4))
    assert "corrected paired t-test" in str(ranking) and "<table" in ranking._repr_html_()


def test_validation_honours_costs(duck):
    report = duck.db.validate(duck.table(mixed(200)), target="y", algorithm="naive_bayes", costs={("yes", "no"): 50})
    assert report.cost == pytest.approx((50 * report.fn + report.fp) / 200) and report.fp > 5 * report.fn
