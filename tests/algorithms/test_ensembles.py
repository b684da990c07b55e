"""The forest, boosting and the automatic choice."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.ensemble import GradientBoostingClassifier

from sqlmine.algorithms.ensembles import boosting, ensemble, forest, gradients, symmetric_grower
from tests.support.data import mixed
from tests.support.labs import flat


def test_boosting_equals_scikit_learns(duck):
    random = np.random.default_rng(0)
    x = np.round(random.normal(size=(400, 3)) * 8) / 8  # under 50 values, so each has a bin of its own
    rows = {f"x{at}": x[:, at] for at in range(3)} | {"y": x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=400) > 0}
    options = {"max_depth": 2, "min_samples_leaf": 20, "learning_rate": 0.3}
    model = duck.fit("boosting", rows, trees=6, l2_regularization=0, **options)
    peer = GradientBoostingClassifier(n_estimators=6, **options).fit(x, rows["y"])
    assert flat(duck.proba(model, rows)) == pytest.approx(peer.predict_proba(x).ravel().tolist(), abs=1e-4)


def test_counting_the_features_in_groups_gives_the_same_trees(lab, monkeypatch):
    expected = lab.fit("boosting", mixed(100), trees=2).parameters
    monkeypatch.setattr(gradients, "_STACKED_AT_ONCE", 3)
    assert lab.fit("boosting", mixed(100), trees=2).parameters == expected


def test_scoring_gives_the_loss_that_training_saw(duck):
    rows = mixed(300).to_pydict()
    rows["y"] = ["maybe" if z > 70 else y for y, z in zip(rows["y"], rows["z"], strict=True)]
    model = duck.fit("boosting", rows, trees=4, max_depth=5)
    assert model.evaluate(duck.table(rows)).log_loss == pytest.approx(model.history["loss"][-1].as_py(), abs=1e-6)


@pytest.mark.parametrize(("categories", "as_table"), [(4, False), (63, False), (62, True), (63, True), (300, True)])
def test_scoring_follows_every_category_and_missing_value(lab, categories, as_table, monkeypatch):
    if as_table:
        monkeypatch.setattr(ensemble, "_MOST_TERMS", -1)
    rows = f"""
        SELECT
          CASE WHEN i % 11 > 0 THEN 'v' || i % {categories} END AS c,
          CASE WHEN i % 7 > 0 THEN i % 13 - 6 END AS x,
          (hash(c) % 2 = 0) <> coalesce(x > 2, i % 2 = 0) AS y
        FROM range(480) t(i)"""
    model = lab.fit("boosting", rows, trees=2, max_depth=3)
    assert model.evaluate(lab.table(rows)).log_loss == pytest.approx(model.history["loss"][-1].as_py(), abs=1e-6)
    assert model.importance()["importance"][1].as_py() > 0
    assert ("JOIN" in model.prediction_sql(lab.last_table)) == as_table


@pytest.mark.parametrize("algorithm", ["boosting", "random_forest"])
def test_an_expression_scores_and_explains_as_the_table_of_nodes_does(duck, algorithm, monkeypatch):
    rows = mixed(150).to_pydict()
    rows["y"] = ["maybe" if z > 70 else y for y, z in zip(rows["y"], rows["z"], strict=True)]
    unseen = mixed(30, seed=1).to_pydict() | {"size": ["S", "XL", None] * 10}

    def answers():
        model = duck.fit(algorithm, rows, trees=4)
        weights = [reason["weight"] for reasons in duck.explain(model, unseen) for reason in reasons]
        return [*flat(duck.proba(model, unseen)), *weights]

    expected = answers()
    monkeypatch.setattr(ensemble, "_MOST_TERMS", -1)
    assert answers() == pytest.approx(expected)


def test_one_tree_with_every_feature_finds_the_subset_of_categories(duck):
    rows = "SELECT 'v' || i % 9 AS c, ['a', 'b', 'a'][i % 3 + 1] AS y FROM range(270) t(i)"
    model = duck.fit("random_forest", rows, trees=1, max_depth=1)
    assert duck.predict(model, {"c": [f"v{at}" for at in range(9)]}) == list("aba") * 3


def test_a_tree_sends_the_rows_of_hundreds_of_categories_down_the_right_side(duck):
    rows = "SELECT 'v' || i % 300 AS c, (i // 300 % 4 = 0)::INT AS x, i % 3 > 0 AND x = 0 AS y FROM range(12000) t(i)"
    model = duck.fit("random_forest", rows, trees=2, max_depth=2, max_features=2, sample=False)
    assert model.evaluate(duck.table(rows)).accuracy == 1


@pytest.fixture
def small_samples(monkeypatch):
    """So that 6,000 rows take the way of a large table."""
    for module, name in [(boosting, "_POOL_ROWS"), (boosting, "_LARGE_TABLE"), (forest, "_POOL_ROWS")]:
        monkeypatch.setattr(module, name, 3_000)
    for module, name in [(symmetric_grower, "_SAMPLE_ROWS"), (forest, "_TREE_ROWS")]:
        monkeypatch.setattr(module, name, 1_000)
    monkeypatch.setattr(gradients, "_ROWS_TO_COUNT_APART", 0)


# A third of the rows with x below 3 are late, and no others. With `ids`, all the rows differ.
def late(ids):
    other = "i" if ids else "i // 3000"
    return f"SELECT i % 10 AS x, {other} * 1.5 AS z, x < 3 AND i // 10 % 3 = 0 AS y FROM range(6000) t(i)"


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("algorithm", ["boosting", "random_forest"])
def test_a_sample_keeps_the_tables_rates(lab, small_samples, algorithm, ids):
    options = {"learning_rate": 0.7} if algorithm == "boosting" else {"max_features": 2}
    model = lab.fit(algorithm, late(ids), trees=7, max_depth=1, **options)
    assert any("Draw the rows to learn from" in step.title for step in model.steps)
    z = np.linspace(0, 9000 if ids else 1.5, 20).tolist()  # it says nothing, but a tree may cut it by luck
    shares = lab.proba(model, {"x": [1] * 20 + [7] * 20, "z": z * 2})
    low, high = np.reshape([row[True] for row in shares], (2, 20)).mean(1)
    # The standard error is 0.025. Without their weights, the rows that boosting draws would give about a half.
    assert low == pytest.approx(1 / 3, abs=0.08) and high < 0.03


@pytest.mark.parametrize("algorithm", ["boosting", "random_forest"])
def test_a_sample_depends_on_neither_row_order_nor_threads(duck, small_samples, algorithm):
    def parameters(order, threads):
        duck.db.sql(f"SET threads = {threads}")
        rows = f"SELECT *, 0.1 + x / 7 AS w FROM ({late(ids=True)}) ORDER BY {order}"
        return duck.fit(algorithm, rows, trees=6, max_depth=2, sample_weight="w").parameters

    assert parameters("z", 1) == parameters("hash(z)", 2)


def test_without_sampling_every_row_counts(duck, small_samples):
    options = {"learning_rate": 1, "l2_regularization": 0, "early_stopping": False}
    model = duck.fit("boosting", late(ids=True), trees=1, max_depth=1, sample=False, **options)
    margin = np.log(0.1 / 0.9) + (1 / 3 - 0.1) / (0.1 * 0.9)  # one Newton step from the prior
    assert duck.proba(model, {"x": [1], "z": [0.5]})[0][True] == pytest.approx(1 / (1 + np.exp(-margin)), abs=1e-4)


@pytest.fixture
def symmetric(monkeypatch):
    monkeypatch.setattr(boosting, "_LARGE_TABLE", 0)


@pytest.mark.parametrize("classes", [2, 3])
def test_symmetric_trees_score_and_explain_what_training_saw(lab, symmetric, classes):
    rows = f"""
        SELECT
          CASE WHEN i % 11 > 0 THEN 'v' || i % 40 END AS c,
          CASE WHEN i % 7 > 0 THEN i % 13 - 6 END AS x,
          (i % 40 % 3 + coalesce(x > 2, i % 2 = 0)::INT) % {classes} AS y
        FROM range(900) t(i)"""
    model = lab.fit("boosting", rows, trees=3, early_stopping=False)
    assert model.evaluate(lab.table(rows)).log_loss == pytest.approx(model.history["loss"][-1].as_py(), abs=1e-6)
    assert model.importance()["importance"][1].as_py() > 0 and "JOIN" not in model.prediction_sql(lab.last_table)
    # The reasons add up to the lead in log-odds, but for what the roots give every row.
    new = {"c": ["v1", "v2", "v3", "new", None] * 3, "x": [-5] * 5 + [4] * 5 + [None] * 5}
    starts = {}
    for shares, reasons in zip(lab.proba(model, new), lab.explain(model, new), strict=True):
        best, rival = sorted(shares, key=shares.get, reverse=True)[:2]
        start = np.log(shares[best] / shares[rival]) - sum(reason["weight"] for reason in reasons)
        assert starts.setdefault((best, rival), start) == pytest.approx(start, abs=1e-6)
    assert len(starts) > 1


def test_symmetric_trees_find_features_that_tell_only_together(duck, symmetric):
    rows = "SELECT i % 20 AS a, i // 20 % 20 AS b, i // 400 AS c, (a < 10) = (b < 10) AS y FROM range(4000) t(i)"
    assert duck.fit("boosting", rows, trees=12, early_stopping=False).evaluate(duck.last_table).accuracy == 1


def test_a_large_table_with_a_rare_class_learns_it(duck, small_samples):
    rows = "SELECT i % 200 AS x, hash(i) % 9973 AS z, x = 0 AS y FROM range(12000) t(i)"
    shares = duck.proba(duck.fit("boosting", rows, trees=8), {"x": [0, 100], "z": [5, 5]})
    assert shares[0][True] > 0.5 and shares[1][True] < 0.001


def test_copies_of_a_few_rows_are_all_learnt_from(duck, symmetric):
    rows = pa.concat_tables([mixed(80)] * 8)
    model = duck.fit("boosting", rows, trees=5)
    assert "held_out_loss" not in model.history.column_names and model.evaluate(duck.last_table).accuracy > 0.95


@pytest.mark.parametrize(("options", "trees"), [({}, 10), ({"trees": 12}, 12), ({"sample": False}, 100)])
def test_a_large_table_gets_fewer_trees_by_default(duck, monkeypatch, options, trees):
    monkeypatch.setattr(forest, "_TREES_TIMES_ROWS", 2_000)
    model = duck.db.train("m", mixed(200), target="y", algorithm="random_forest", max_depth=1, **options)
    assert model.parameters["trees"] == trees


def test_boosting_stops_early_on_noise(duck):
    model = duck.fit(
        "boosting", "SELECT hash(i) % 999 AS x, hash(i + 7000) % 2 AS y FROM range(900) t(i)", trees=100, max_depth=3
    )
    losses = model.history["held_out_loss"].to_pylist()
    assert len(losses) < 30 and model.parameters["trees"] <= np.argmin(losses) + 1


def test_a_forests_trees_share_their_passes_and_beat_one(duck):
    one, many = (duck.fit("random_forest", mixed(300), trees=trees, max_depth=4) for trees in (1, 40))
    assert len(many.steps) < 1.6 * len(one.steps) and many.parameters["trees"] == 40
    unseen = duck.table(mixed(1000, seed=1))
    assert many.evaluate(unseen).roc_auc > max(one.evaluate(unseen).roc_auc, 0.93)


def test_a_forests_reasons_add_up_to_its_lead(duck):
    model, rows = duck.fit("random_forest", mixed(200)), mixed(20, seed=2)
    leads = [row["yes"] - row["no"] for row in duck.proba(model, rows)]
    moved = [sum(reason["weight"] for reason in reasons) for reasons in duck.explain(model, rows)]
    starts = [lead - np.sign(lead) * change for lead, change in zip(leads, moved, strict=True) if abs(lead) > 1e-9]
    assert starts == pytest.approx([starts[0]] * len(starts)) and abs(starts[0]) < 0.2


XOR = "SELECT i % 20 AS a, i // 20 AS b, (a < 10) = (b < 10) AS y FROM range(400) t(i)"


def test_auto_trains_the_winner_and_keeps_the_ranking(duck):
    duck.fit("auto", XOR, candidates=["naive_bayes", "knn", "logistic"])
    model = duck.db.model("m")
    assert (model.algorithm, model.ranking["algorithm"][0].as_py(), model.ranking.num_rows) == ("auto", "knn", 3)
    assert "k-NN" in str(model) and "naive_bayes" in str(model)
    assert model.evaluate(XOR).accuracy > 0.95


def test_auto_keeps_the_forest_where_a_few_rows_cannot_tell_the_candidates_apart(duck):
    options = {"target": "y", "algorithm": "auto", "candidates": ["logistic", "random_forest"]}
    random = np.random.default_rng(0)
    x = random.normal(size=45).round(2)
    model = duck.db.train("m", duck.table({"x": x, "y": x + random.normal(size=45) > 0}), **options)
    forest, other = model.ranking.to_pylist()
    assert forest["algorithm"] == "random_forest" and other["log_loss"] < forest["log_loss"]
    assert any("logistic may lead by chance" in notice for notice in model.notices)


def test_auto_leaves_out_what_does_not_fit_the_budget(duck):
    model = duck.db.train("m", XOR, target="y", algorithm="auto", time_budget=0.001)
    assert model.ranking["algorithm"].to_pylist() == ["naive_bayes"]
    assert "boosting, for lack of time" in model.notices[0] and duck.work_tables() == []
