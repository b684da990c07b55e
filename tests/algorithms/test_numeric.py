"""Logistic regression, the support vector machine and the network."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from sqlmine.algorithms.linear import blocks, objective
from sqlmine.algorithms.linear.design import Design
from sqlmine.algorithms.neural.backpropagation import Network
from sqlmine.features.candidates import Request
from sqlmine.features.preparation import prepare
from sqlmine.query.workspace import workspace
from sqlmine.sources.opening import open_source
from tests.support.data import mixed


def table(classes, rows=300):
    """Columns, and the same rows standardised and one-hot."""
    random = np.random.default_rng(classes)
    x, c, w = random.normal(size=(rows, 2)) * [1, 50] + [3, 0], random.integers(0, 3, rows), random.integers(1, 4, rows)
    y = np.digitize(x[:, 0] - 3 + x[:, 1] / 80 + (c == 1) + random.normal(size=rows), [0.3, 1.2][: classes - 1])
    columns = {"a": x[:, 0], "b": x[:, 1], "c": [f"c{at}" for at in c], "w": w, "y": y}
    mean = np.average(x, axis=0, weights=w)
    deviation = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=w))
    return columns, np.hstack([(x - mean) / deviation, np.eye(3)[c]])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("c", [1.0, 0.01])
def test_logistic_coefficients_equal_scikit_learns(lab, classes, c):
    columns, x = table(classes)
    ours = lab.fit("logistic", columns, sample_weight="w", C=c).parameters
    peer = LogisticRegression(C=c, tol=1e-12, solver="newton-cg").fit(x, columns["y"], sample_weight=columns["w"])
    np.testing.assert_allclose(ours["weights"], peer.coef_, atol=1e-4)
    np.testing.assert_allclose(ours["intercepts"], peer.intercept_, atol=1e-4)


def test_a_small_model_scores_in_its_columns_own_units(duck):
    columns, _ = table(2)
    query = duck.fit("logistic", columns).prediction_sql(duck.table(columns))
    assert "WHEN 'c1' THEN" in query and "z_a" not in query and "[" not in query


def test_the_linear_machine_points_the_way_scikit_learns_does(duck):
    columns, x = table(2)
    (ours,) = np.array(duck.fit("svm", columns, sample_weight="w", kernel="linear").parameters["weights"])
    peer = LinearSVC(tol=1e-10, intercept_scaling=1000).fit(x, columns["y"], sample_weight=columns["w"]).coef_[0]
    np.testing.assert_allclose(ours / np.linalg.norm(ours), peer / np.linalg.norm(peer), atol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "limits",
    [{}, {"objective._LONG_ROWS": (90, 90)}, {"objective._MOST_TERMS": 0}],
    ids=["whole", "sampled", "diagonal"],
)
def test_every_size_of_table_reaches_scikit_learns_unscaled_optimum(lab, classes, limits, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(f"sqlmine.algorithms.linear.{name}", value)
    columns, x = table(classes)
    x[:, 0], x[:, 1] = columns["a"], columns["b"]
    model = lab.fit("logistic", columns, sample_weight="w", scale=False, C=0.1)
    peer = LogisticRegression(C=0.1, tol=1e-12, solver="newton-cg").fit(x, columns["y"], sample_weight=columns["w"])
    np.testing.assert_allclose(model.parameters["weights"], peer.coef_, atol=1e-3)
    np.testing.assert_allclose(
        [list(row.values()) for row in lab.proba(model, columns)], peer.predict_proba(x), atol=1e-3
    )


@pytest.mark.parametrize(("loss", "classes"), [("LOGISTIC", 2), ("SOFTMAX", 3), ("HINGE", 2), ("HINGE", 3)])
@pytest.mark.parametrize("wide", [False, True])
def test_sql_derivatives_equal_finite_differences(duck, loss, classes, wide, monkeypatch):
    monkeypatch.setattr(objective, "_LONG_ROWS", (10, 10) if wide else (40, 40))
    engine = duck.db._engine
    with open_source(engine, duck.table(table(classes, 40)[0])) as source, workspace(engine) as work:
        data = prepare(work, source, Request("y", sample_weight="w"))
        design = Design.learn(data)
        sums = objective.Objective(data, design, getattr(objective, loss), np.full(design.width, 1e-6))
        point, step = np.random.default_rng(0).normal(size=(2, *sums.shape))
        step[:, :-1] = 0  # a Hessian is for one output
        (low, below), (high, above) = (sums(point + 1e-6 * side * step) for side in (-1, 1))
        assert np.vdot(sums(point)[1], step) == pytest.approx((high - low) / 2e-6, rel=1e-5)
        if not wide:
            found = sums.hessians(point)[-1] @ step[:, -1]
            np.testing.assert_allclose(found, (above - below)[:, -1] / 2e-6, atol=1e-4)


@pytest.mark.parametrize("outputs", [1, 3])
def test_backpropagation_equals_finite_differences(outputs):
    random = np.random.default_rng(0)
    network = Network([4, 5, 3, outputs], random, 4)
    batch = random.normal(size=(20, 4)), random.integers(0, max(outputs, 2), 20), random.random(20)

    def loss(values):
        network.values[:] = values
        return network.backward(*batch)

    point = random.normal(size=len(network.values))
    np.testing.assert_allclose(loss(point)[1], approx_fprime(point, lambda values: loss(values)[0], 1e-7), atol=1e-4)


def xor(seed):
    x = np.random.default_rng(seed).uniform(-1, 1, (400, 2))
    return x, x[:, 0] * x[:, 1] > 0


def rings(seed):
    return make_circles(400, noise=0.08, factor=0.5, random_state=seed)


@pytest.mark.parametrize("shape", [xor, rings])
@pytest.mark.parametrize(
    ("algorithm", "options", "learns"),
    [
        ("neural_net", {}, True),
        ("svm", {}, True),
        ("svm", {"kernel": "poly"}, True),
        ("svm", {"kernel": "linear"}, False),
    ],
    ids=str,
)
def test_curved_boundaries(duck, shape, algorithm, options, learns):
    seen, unseen = ({"a": x[:, 0], "b": x[:, 1], "y": y} for x, y in map(shape, (0, 1)))
    accuracy = np.mean(
        duck.predict(duck.db.train("m", duck.table(seen), target="y", algorithm=algorithm, **options), unseen)
        == unseen["y"]
    )
    assert accuracy > 0.93 if learns else accuracy < 0.7


def test_the_four_rows_of_xor(duck):
    rows = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
    for algorithm in ("svm", "neural_net"):
        assert duck.predict(duck.fit(algorithm, rows), rows) == rows["y"]


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_machines_probabilities_are_calibrated(duck, kernel):
    unseen = mixed(3000, seed=1)
    model = duck.fit("svm", mixed(500), kernel=kernel, landmarks=100)
    scored = model.predict(duck.table(unseen))
    sure, right = scored["probability"].to_numpy(), scored["prediction"].to_numpy() == scored["y"].to_numpy()
    for part in (sure < 0.9, sure >= 0.9):
        assert right[part].mean() == pytest.approx(sure[part].mean(), abs=0.05)
    assert model.parameters.get("landmarks", 100) == 100


@pytest.mark.parametrize("algorithm", ["neural_net", "svm"])
def test_blocks_of_a_table_sorted_by_label_give_one_model_on_any_threads(duck, algorithm, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 1500)
    rows, options = mixed(5000).sort_by("y"), {"max_iter": 6}
    model = duck.fit(algorithm, rows, **options)
    assert model.evaluate(duck.table(mixed(500, seed=1))).accuracy > 0.87
    assert sum(step.uses_python for step in model.steps) == 1
    duck.db.sql("SET threads = 4")
    assert duck.fit(algorithm, rows.sort_by("z"), **options).history == model.history


def test_the_networks_sql_grows_with_its_weights_and_no_faster(duck):
    table = duck.table(mixed(50))
    sizes = [
        len(duck.fit("neural_net", mixed(50), hidden=(8,) * layers, max_iter=2).prediction_sql(table))
        for layers in (1, 2, 3)
    ]
    assert sizes[2] - sizes[1] == pytest.approx(sizes[1] - sizes[0], rel=0.15)


@pytest.mark.parametrize(
    ("algorithm", "limit"),
    [("logistic", "max_iter"), ("svm", "max_iter"), ("neural_net", "max_iter"), ("genetic", "generations")],
)
def test_an_iterative_method_records_one_query_and_says_if_it_stopped_early(duck, algorithm, limit):
    settled, stopped = duck.fit(algorithm, mixed()), duck.fit(algorithm, mixed(), **{limit: 2})
    assert len(settled.steps) == len(stopped.steps) < 20
    assert stopped.history.num_rows == 2 < settled.history.num_rows
    assert "before it converged" in str(stopped) and "converged" not in str(settled)


def test_logistic_reasons_add_up_to_the_log_odds(duck):
    model, rows = duck.fit("logistic", mixed()), mixed(10, seed=3)
    odds = [np.log(max(row.values()) / min(row.values())) for row in duck.proba(model, rows)]
    assert [sum(reason["weight"] for reason in reasons) for reasons in duck.explain(model, rows)] == pytest.approx(odds)


def test_a_large_tables_shortcuts_reach_the_same_kernel_optimum(duck, monkeypatch):
    columns, _ = table(2, 600)
    plain = duck.fit("svm", columns, landmarks=20).parameters["history"]["loss"][-1]
    for name, value in {"_ROWS_AT_ONCE": 50, "_HESSIAN_ROWS": 200, "_ROUGH_ROWS": 0}.items():
        monkeypatch.setattr(f"sqlmine.algorithms.kernel.kernel_training.{name}", value)
    assert duck.fit("svm", columns, landmarks=20).parameters["history"]["loss"][-1] == pytest.approx(plain, rel=1e-5)
