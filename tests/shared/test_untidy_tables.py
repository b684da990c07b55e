"""Default models on tables with nearly constant columns, stray dates, thin categories and copied rows."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from sqlmine import SqlmineError
from tests.support.labs import quick


def signal(rows, seed=0, intercept=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return random, x, random.random(rows) < 1 / (1 + np.exp(-2 * x - intercept))


def noticed(notices, words):
    return any(words in notice for notice in notices)


@pytest.mark.parametrize("unit", [1, 0.001, 5000])
def test_a_count_that_is_nearly_always_zero_does_not_swamp_bayes(lab, unit):
    _, x, y = signal(600, intercept=-4)
    count = np.zeros(600)
    count[np.flatnonzero(~y)[:3]] = unit
    table = lab.table({"x": x, "arrears": count, "y": y})
    model = lab.db.train("m", table, target="y", algorithm="naive_bayes", calibrate=False)
    assert min(model.parameters["features"][1]["variances"]) >= unit**2 / 12
    assert model.evaluate(table).accuracy >= 1 - y.mean()


def test_an_amount_that_is_mostly_zero_does_not_swamp_bayes(duck):
    random, x, y = signal(1000, intercept=-5)
    amount = np.where(~y & (random.random(1000) < 0.1), random.exponential(500, 1000), 0)
    table = duck.table({"x": x, "amount": amount, "y": y})
    model = duck.db.train("m", table, target="y", algorithm="naive_bayes", calibrate=False)
    assert model.evaluate(table).accuracy >= 1 - y.mean()


def test_bayes_still_tells_classes_apart_by_their_spread_alone(duck):
    y = np.arange(600) % 2 == 0
    table = duck.table({"x": np.random.default_rng(0).normal(0, np.where(y, 20, 1)), "y": y})
    assert duck.db.train("m", table, target="y", algorithm="naive_bayes").evaluate(table).accuracy > 0.9


def test_bayes_keeps_an_amount_that_only_one_class_pays(lab):
    random, card = np.random.default_rng(0), np.arange(600) % 3 > 0
    tip = np.where(card & (random.random(600) < 0.9), random.exponential(3, 600).round(2) + 0.1, 0)
    table = lab.table({"tip": tip, "y": card})
    model = lab.db.train("m", table, target="y", algorithm="naive_bayes")
    assert model.evaluate(table).accuracy == pytest.approx(np.mean((tip > 0) == card), abs=0.005)


def test_bayes_shares_a_variance_where_only_a_tail_tells_the_classes_apart(lab):
    random, y = np.random.default_rng(0), np.arange(600) % 2 == 0
    amount = random.exponential(1, 600) + np.where(y & (random.random(600) < 0.02), 200, 0)
    model = lab.db.train("m", lab.table({"amount": amount, "y": y}), target="y", algorithm="naive_bayes")
    within = (amount[y].var() + amount[~y].var()) / 2
    assert model.parameters["features"][0]["variances"] == pytest.approx([within, within])


def test_bayes_is_tempered_where_its_features_repeat_each_other(lab):
    def table(seed):
        random, x, y = signal(500, seed, intercept=-3)
        return lab.table({f"x{at}": x + random.normal(0, 0.1, 500) for at in range(12)} | {"y": y}), y.mean()

    (seen, _), (unseen, rate) = table(0), table(1)
    of_shares = -rate * np.log(rate) - (1 - rate) * np.log(1 - rate)
    plain, model = (lab.db.train("m", seen, target="y", algorithm="naive_bayes", calibrate=c) for c in (False, None))
    assert model.evaluate(unseen).log_loss < 0.8 * of_shares < of_shares < plain.evaluate(unseen).log_loss
    row = {f"x{at}": [0.5] for at in range(12)}
    shares, reasons = sorted(lab.proba(model, row)[0].values()), lab.explain(model, row)[0]
    assert sum(reason["weight"] for reason in reasons) == pytest.approx(np.log(shares[1] / shares[0]))


def test_one_date_in_another_month_is_no_feature(lab):
    days = [date(2024, 3, 1 + at * 7 % 30) for at in range(40)] + [date(2024, 2, 28)]
    rows = {"score": [at % 2 * 10 + at % 5 for at in range(41)], "day": days, "y": [at % 2 for at in range(41)]}
    model = lab.db.train("m", lab.table(rows), target="y", algorithm="naive_bayes")
    assert lab.predict(model, rows) == rows["y"]


@pytest.mark.parametrize("algorithm", ["naive_bayes", "logistic", "svm", "neural_net", "knn"])
@pytest.mark.parametrize("features", [None, ["x", "day"]])
def test_a_stray_year_does_not_ruin_the_next_one(duck, algorithm, features):
    random, x, y = signal(202, intercept=-2)
    days = [date(2023, 1, 1) + timedelta(int(at)) for at in random.integers(0, 365, 201)] + [date(2024, 1, 1)]
    table = duck.table({"x": x, "day": days, "y": y})
    model = duck.db.train("m", table, target="y", algorithm=algorithm, features=features)
    later = {"x": x, "day": [day + timedelta(364) for day in days]}
    assert np.mean([row[True] for row in duck.proba(model, later)]) == pytest.approx(y.mean(), abs=0.06)


@pytest.mark.parametrize("algorithm", ["naive_bayes", "logistic", "knn"])
def test_a_year_to_come_counts_as_the_last_one_seen(lab, algorithm):
    _, x, y = signal(60)
    days = [date(2022 + (high and at % 3 > 0), 6, 1) for at, high in enumerate(y.tolist())]
    model = lab.db.train("m", lab.table({"x": x, "day": days, "y": y}), target="y", algorithm=algorithm)
    # The first of June is a Thursday in both years.
    last, future = lab.proba(model, {"x": [0.1, 0.1], "day": [date(2023, 6, 1), date(2034, 6, 1)]})
    assert future == pytest.approx(last)


@pytest.mark.parametrize("algorithm", ["logistic", "svm", "neural_net", "knn"])
def test_a_rare_value_is_only_a_few_deviations_away(duck, algorithm):
    _, x, y = signal(202)
    model = duck.fit(algorithm, {"x": x, "flag": [0] * 201 + [1], "y": y})
    assert 1 / model.parameters.get("design", model.parameters)["scales"][1] == pytest.approx(12**0.5, abs=0.02)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_tree_ranks_a_rare_class_whatever_the_seed(duck, class_weight):
    def table(seed, rows):
        random = np.random.default_rng(seed)
        x = random.normal(size=(5, rows)).round(1)
        y = random.random(rows) < 1 / (1 + np.exp(4.5 - 0.8 * x[0] - 0.4 * x[1]))
        return duck.table({f"x{at}": column for at, column in enumerate(x)} | {"y": y})

    seen, unseen = table(0, 6000), table(1, 20_000)

    def auc(**options):
        return duck.db.train("m", seen, target="y", class_weight=class_weight, **options).evaluate(unseen).roc_auc

    best = max(auc(max_depth=depth, prune=False) for depth in (2, 3, 4))
    assert min(auc(seed=seed) for seed in range(3)) > best - 0.04


@pytest.mark.parametrize("algorithm", ["cart", "quest", "chaid", "knn", "random_forest", "fuzzy"])
def test_no_default_model_is_certain_on_noisy_rows(duck, algorithm):
    _, x, y = signal(300)
    model = duck.db.train("m", duck.table({"x": x, "y": y}), target="y", **quick(algorithm))
    assert min(min(row.values()) for row in duck.proba(model, {"x": np.linspace(-3, 3, 100)})) > 1e-7


def test_knn_takes_more_neighbours_where_the_classes_overlap(lab):
    _, x, y = signal(800, intercept=-2)
    stripes = np.floor(x * 8) % 2 == 0
    noisy, clean = (
        lab.db.train("m", lab.table({"x": x, "y": own}), target="y", algorithm="knn") for own in (y, stripes)
    )
    assert clean.parameters["k"] < noisy.parameters["k"]


@pytest.mark.parametrize("algorithm", ["cart", "chaid", "c45", "genetic", "fuzzy"])
def test_a_model_that_reads_no_feature_says_so_and_is_judged_as_such(duck, algorithm):
    table = duck.table({"x": ["a", "b"] * 50, "y": ["p", "p", "q", "q"] * 25})
    model = duck.db.train("m", table, target="y", **quick(algorithm))
    assert noticed(model.notices, "every row the same answer")
    assert model.validate().roc_auc <= 0.5 + 1e-9


def tickets(rows, seed):
    random, x, y = signal(rows, seed)
    return {"x": x, "ticket": [f"t{code}" for code in random.integers(0, rows // 3, rows)], "y": y}


@pytest.mark.parametrize("algorithm", ["cart", "chaid", "naive_bayes", "logistic", "knn", "boosting"])
def test_thin_categories_that_say_nothing_change_nothing(lab, algorithm):
    table, unseen = lab.table(tickets(300, 0)), tickets(20, 1)
    with_it, without = (lab.db.train("m", table, target="y", exclude=e, **quick(algorithm)) for e in ([], ["ticket"]))
    assert with_it.features == ["x"] and noticed(with_it.notices, 'Left out "ticket"')
    assert lab.predict(with_it, unseen) == lab.predict(without, unseen)


@pytest.mark.parametrize("options", [{"algorithm": "id3"}, {"algorithm": "c45"}, {"min_frequency": 1}])
def test_id3_and_c45_keep_every_category_and_so_can_the_others(duck, options):
    model = duck.db.train("m", duck.table(tickets(150, 0)), target="y", **options)
    assert model.features == ["x", "ticket"] and not noticed(model.notices, "ticket")


@pytest.mark.parametrize("algorithm", ["cart", "naive_bayes", "logistic", "random_forest"])
@pytest.mark.parametrize("kind", [str, int])
def test_rare_and_unseen_categories_share_a_level_apart_from_missing(lab, algorithm, kind):
    shops = [*(at // 10 for at in range(100)), *range(100, 160), *[None] * 40]
    y = [shop is not None and (shop >= 100 or shop % 2 == 0) for shop in shops]
    table = lab.table({"shop": [None if shop is None else kind(shop) for shop in shops], "y": y})
    model = lab.db.train("m", table, target="y", categorical=["shop"], **quick(algorithm))
    assert noticed(model.notices, "The 60 rarest count as one")
    assert lab.predict(model, {"shop": list(map(kind, [2, 3, 120, 999]))}) == [True, False, True, True]
    if algorithm == "cart":
        counted = [lab.column(f"SELECT count(*) FROM {table} WHERE {rule.sql}")[0] for rule in model.rules()]
        assert counted == [rule.rows for rule in model.rules()]
        assert lab.predict(model, {"shop": pa.array([None], pa.array([kind(1)]).type)}) == [False]
        assert model.validate().accuracy == 1


def oversampled():
    noise = np.random.default_rng(0).normal(size=(3, 150))
    rows = [*range(15)] * 9 + [*range(15, 150)]
    return {name: column[rows] for name, column in zip("abc", noise, strict=True)} | {"y": [at < 15 for at in rows]}


@pytest.mark.parametrize("splitting", [{"folds": 5}, {"method": "bootstrap", "repeats": 4}, {"method": "holdout"}])
def test_copies_do_not_make_noise_look_learnable(lab, splitting):
    report = lab.db.validate(lab.table(oversampled()), target="y", algorithm="knn", k=1, **splitting)
    assert report.recall == pytest.approx(0, abs=0.35) and report.accuracy < 0.65
    assert noticed(report.notices, "120 rows repeat others")


def test_pruning_and_early_stopping_keep_copies_together(duck):
    table = duck.table(oversampled())
    tree = duck.db.train("m", table, target="y")
    assert len(tree.rules()) <= 3 and noticed(tree.notices, "count as copies")
    boosted = duck.db.train("m", f"FROM {table}, range(3) t(copy)", target="y", exclude=["copy"], algorithm="boosting")
    assert boosted.parameters["trees"] < 10


@pytest.mark.parametrize(
    "columns",
    [
        "i % 4 AS a, i // 4 % 5 AS b, i // 20 % 3 AS c, (a + b) % 2 AS y",
        "i % 60 AS zip, zip // 2 AS city, zip // 6 AS state, hash(i) % 100 < 5 + zip % 2 * 10 AS y",
        "i % 8 AS product, product * 1.5 AS price, product * 7 AS grams, product % 2 AS y",
    ],
    ids=["few values", "columns that follow each other", "a short list"],
)
def test_rows_that_repeat_for_want_of_values_still_spread(duck, columns):
    report = duck.db.validate(f"SELECT {columns} FROM range(1200) t(i)", target="y", algorithm="naive_bayes", folds=7)
    assert not noticed(report.notices, "copies") and set(report.folds["test_rows"].to_pylist()) == {171, 172}


def test_auto_and_compare_can_tell_models_apart_where_accuracy_cannot(lab):
    _, x, y = signal(400, intercept=-5)
    table, both = lab.table({"x": x, "y": y}), ["id3", "logistic"]
    ranking = lab.db.train("m", table, target="y", algorithm="auto", candidates=both).ranking.to_pylist()
    assert ranking[0]["algorithm"] == "logistic" and ranking[0]["log_loss"] < ranking[1]["log_loss"]
    entries = [("cart", {"max_depth": 0}), "logistic"]
    ranked = lab.db.compare(table, target="y", algorithms=entries, rank_by="roc_auc", folds=3)
    assert ranked["algorithm"].to_pylist() == ["logistic", "cart"]
    assert ranked.reports[1].folds["roc_auc"].to_pylist() == [0.5] * 3


@pytest.mark.parametrize("key", ["group", "time"])
def test_auto_splits_by_a_column(duck, key):
    # Each patient's visits are alike, and only patients that were seen can be predicted.
    random, patient = np.random.default_rng(0), np.repeat(np.arange(48), 4)
    rows = {"patient": patient, "x": random.random(48)[patient] + random.normal(0, 1e-5, 192), "y": patient % 2}
    options = {"target": "y", "algorithm": "auto", "candidates": ["id3"], "rank_by": "accuracy"}
    table = duck.table(rows)
    model = duck.db.train("m", table, **options, **{key: "patient"})
    assert model.features == ["x"] and model.ranking["accuracy"][0].as_py() < 0.7
    assert model.validate().title.startswith("id3") and 'by "patient"' in model.validate().title
    assert duck.db.train("m", table, exclude=["patient"], **options).ranking["accuracy"][0].as_py() > 0.9
    with pytest.raises(SqlmineError, match="rank_by must be"):
        duck.db.train("m", table, **options | {"rank_by": "cost"})
