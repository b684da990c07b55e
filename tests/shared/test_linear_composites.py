"""Logistic regression and the linear SVM on words, sets and vectors."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

WORDS = ["win", "free", "prize", "call", "now", "lunch", "home", "later"]
TAGS = ["blue", "green", "red"]


def drawn(classes, rows=45):
    random = np.random.default_rng(classes)
    y = np.arange(rows) % classes
    texts = [" ".join(random.choice(WORDS[2 * own : 2 * own + 4], 4)) + f" once{at}" for at, own in enumerate(y)]
    tagged, arrays = random.random((rows, 3)) < 0.4, random.normal(size=(rows, 12)) * 3 + 5 + y[:, None] / 2
    columns = {
        "size": random.normal(size=rows) + y,
        "body": [None, *texts[1:]],
        "tags": [np.array(TAGS)[own].tolist() for own in tagged],
        "e": [*arrays[:-1].tolist(), None],
        "w": random.integers(1, 4, rows).astype(float),
        "y": y,
    }
    arrays[-1] = np.average(arrays[:-1], axis=0, weights=columns["w"][:-1])
    tf_idf = TfidfVectorizer(min_df=3).fit(texts := ["", *texts[1:]])
    return columns, tf_idf.get_feature_names_out(), tf_idf.transform(texts).toarray(), tagged, arrays


@pytest.mark.parametrize("classes", [2, 3])
def test_the_weights_are_those_of_scikit_learn(lab, classes):
    columns, words, tf_idf, tagged, arrays = drawn(classes)
    model = lab.fit("logistic", pa.table(columns), text=["body"], sample_weight="w", scale=False, C=0.5)
    x = np.column_stack([columns["size"], tf_idf, tagged, arrays])
    peer = LogisticRegression(C=0.5, tol=1e-10, max_iter=5000).fit(x, columns["y"], columns["w"])
    body = model.parameters["composites"][0]
    assert sorted(body["terms"]) == list(words)
    found = np.array(body["weights"])[:, np.argsort(body["terms"])]
    assert found == pytest.approx(peer.coef_[:, 1 : 1 + len(words)], abs=2e-3)
    shares = np.array([list(row.values()) for row in lab.proba(model, pa.table(columns))])
    assert shares == pytest.approx(peer.predict_proba(x), abs=1e-3)
    added = (arrays - arrays[-1]) @ peer.coef_[:, -12:].T
    spread = np.sqrt(np.average(added**2, axis=0, weights=columns["w"]).sum())
    assert model.parameters["composites"][2]["spread"] == pytest.approx(spread, rel=1e-2)
    for row, reasons in zip(shares, lab.explain(model, pa.table(columns)), strict=True):
        second, best = np.sort(row)[-2:]
        assert sum(reason["weight"] for reason in reasons) == pytest.approx(np.log(best / second), abs=1e-6)


def test_a_vector_is_scaled_as_a_whole(lab):
    columns, *_, arrays = drawn(2)
    arrays, y = arrays[:-1], columns["y"][:-1]
    x = arrays / np.sqrt(arrays.var(axis=0).sum() / 10)
    rows = pa.table({"e": (arrays * 1e-6).tolist(), "y": y})
    shares = [row[1] for row in lab.proba(lab.fit("logistic", rows, C=1), rows)]
    assert shares == pytest.approx(LogisticRegression(tol=1e-9).fit(x, y).predict_proba(x)[:, 1], abs=1e-3)


def test_the_linear_svm_has_the_direction_of_scikit_learns(lab):
    columns, _, tf_idf, *_ = drawn(3)
    model = lab.fit("svm", {"body": columns["body"], "y": columns["y"]}, text=["body"], kernel="linear", C=1)
    [body] = model.parameters["composites"]
    found = np.array(body["weights"])[:, np.argsort(body["terms"])]
    peer = LinearSVC(intercept_scaling=100, tol=1e-9).fit(tf_idf, columns["y"]).coef_
    assert found / np.linalg.norm(found) == pytest.approx(peer / np.linalg.norm(peer), abs=2e-3)


def test_an_svm_that_fits_noise_is_not_sure_of_new_rows(lab):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(300, size=12)) for _ in range(300)]
    rows = {"body": texts[:240], "y": random.integers(2, size=240)}
    model = lab.fit("svm", rows, text=["body"], kernel="linear", C=1)
    assert np.mean([max(row.values()) for row in lab.proba(model, {"body": texts[240:]})]) < 0.65


def test_the_words_that_decide_are_named(lab):
    rows = {"body": ["win now", "win prize", "lunch now", "lunch later"] * 4, "y": ["spam", "spam", "ham", "ham"] * 4}
    model = lab.fit("logistic", rows | {"tags": [[f"only{at}"] for at in range(16)]}, text=["body"], C=1)
    [[first, *_]] = lab.explain(model, {"body": ["Later, a PRIZE to win, unknown"], "tags": [["only1"]]})
    assert (first["feature"], first["value"], first["reason"]) == ("body", "win, prize", "for spam against ham")
    assert "for ham: lunch" in model.describe()
    assert model.importance().to_pydict() == {"feature": ["body", "tags"], "importance": [1, 0]}
    assert "only" not in model.training_sql() + str(model.parameters)


def test_places_that_vary_together_take_few_passes(lab):
    random = np.random.default_rng(0)
    causes = random.normal(size=(2_000, 12))
    x, y = (
        causes / np.arange(1, 13) @ random.normal(size=(12, 12)),
        causes.sum(axis=1) > random.logistic(size=2_000) * 3,
    )
    model = lab.fit("logistic", {"e": x.tolist(), "y": y}, scale=False, C=1)
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-9).fit(x, y)
    assert model.parameters["composites"][0]["weights"] == pytest.approx(peer.coef_, abs=0.03)
    assert len(model.history) < 20
