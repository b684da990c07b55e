"""The worked examples of a data-mining course, with the figures that the books give."""

import math

import pytest

from tests.support.data import EXAMPLES


def train(duck, table, target, algorithm, **options):
    return duck.db.train(table, EXAMPLES / f"{table}.csv", target=target, algorithm=algorithm, **options)


def result_of(model, title):
    return next(step.result for step in model.replay_steps() if title in step.title).to_pylist()


def gains(model, depth):
    return {
        (row["node"], row["attribute"]): round(row["gain"], 4)
        for row in result_of(model, f"Depth {depth}: the information gain")
    }


def outline(model):
    return {tuple(rule.conditions): rule.label for rule in model.rules()}


def test_tennis(duck):
    model = train(duck, "tenis", "Tenis", "id3")
    assert gains(model, 0) == {(1, "Hava"): 0.2467, (1, "Nem"): 0.1518, (1, "Rüzgar"): 0.0481, (1, "Sıcaklık"): 0.0292}
    assert [key[1] for key, gain in gains(model, 1).items() if gain == 0.9710] == ["Nem", "Rüzgar"]
    file = EXAMPLES / "tenis.csv"
    covered = {
        tuple(rule.conditions): (rule.label, " ".join(duck.column(f"FROM '{file}' WHERE {rule.sql}")))
        for rule in model.rules()
    }
    assert covered == {
        ("Hava = Bulutlu",): ("Evet", "R3 R7 R12 R13"),
        ("Hava = Güneşli", "Nem = Yüksek"): ("Hayır", "R1 R2 R8"),
        ("Hava = Güneşli", "Nem = Normal"): ("Evet", "R9 R11"),
        ("Hava = Yağmurlu", "Rüzgar = Hafif"): ("Evet", "R4 R5 R10"),
        ("Hava = Yağmurlu", "Rüzgar = Kuvvetli"): ("Hayır", "R6 R14"),
    }


def test_buys_computer_tree(duck):
    assert outline(train(duck, "buys_computer", "buys_computer", "id3")) == {
        ("age = <=30", "student = no"): "no",
        ("age = <=30", "student = yes"): "yes",
        ("age = 31..40",): "yes",
        ("age = >40", "credit_rating = excellent"): "no",
        ("age = >40", "credit_rating = fair"): "yes",
    }


def test_buys_computer_bayes(duck):
    model = train(duck, "buys_computer", "buys_computer", "naive_bayes", smoothing=0)
    row = {"age": "<=30", "income": "medium", "student": "yes", "credit_rating": "fair"}
    priors = {r["label"]: (r["numerator"], r["denominator"]) for r in result_of(model, "prior")}
    assert priors == {"yes": (9, 14), "no": (5, 14)}
    likelihoods = [r for r in result_of(model, "likelihood") if row[r["attribute"]] == r["category"]]
    for label, expected in {"yes": [(2, 9), (4, 9), (6, 9), (6, 9)], "no": [(3, 5), (2, 5), (1, 5), (2, 5)]}.items():
        found = {r["attribute"]: (r["numerator"], r["denominator"]) for r in likelihoods if r["label"] == label}
        assert [found[attribute] for attribute in row] == expected
    labels, shares = duck.score(model, {name: [value] for name, value in row.items()})
    assert (labels, round(shares[0]["yes"], 4)) == (["yes"], 0.8045)


def test_students(duck):
    model = train(duck, "students", "result", "knn", k=3, scale=False)
    labels, shares = duck.score(model, dict(zip(model.features, ([3], [7]), strict=True)))
    assert (labels, shares[0]["Fail"]) == (["Fail"], pytest.approx(2 / 3))


def test_weekend(duck):
    model = train(duck, "weekend", "decision", "id3")
    assert gains(model, 0) == {(1, "weather"): 0.6955, (1, "parents"): 0.6100, (1, "money"): 0.2813}
    scored = model.predict(EXAMPLES / "weekend.csv")
    assert (len(model.classes), scored.num_rows) == (4, 10)
    assert scored["prediction"].to_pylist() == scored["decision"].to_pylist()


@pytest.mark.parametrize(("algorithm", "options"), [("id3", {}), ("cart", {"prune": False, "min_samples_leaf": 1})])
def test_tenure(duck, algorithm, options):
    model = train(duck, "tenure", "tenured", algorithm, **options)
    assert duck.predict(model, {"rank": ["Professor"], "years": [4]}) == ["yes"]
    scored = model.predict(EXAMPLES / "tenure.csv").to_pylist()
    assert all((row["prediction"] == "yes") == (row["rank"] == "Professor" or row["years"] > 6) for row in scored)


def test_students_distances(duck):
    row = {"internal": [3], "external": [7]}
    (reasons,) = duck.explain(train(duck, "students", "result", "knn", k=4, scale=False), row)
    assert [(reason["value"], reason["reason"]) for reason in reasons] == [
        ("internal = 3, external = 4", "Fail, at distance 3"),
        ("internal = 1, external = 4", "Fail, at distance 3.606"),
        ("internal = 7, external = 7", "Pass, at distance 4"),
        ("internal = 7, external = 4", "Pass, at distance 5"),
    ]


def test_tennis_path(duck):
    row = {"Hava": ["Güneşli"], "Sıcaklık": ["Ilık"], "Nem": ["Normal"], "Rüzgar": ["Hafif"]}
    assert [list(step.values()) for step in duck.explain(train(duck, "tenis", "Tenis", "id3"), row)[0]] == [
        ["Hava", "Güneşli", "Hava = Güneşli", pytest.approx(2 / 5 - 9 / 14)],
        ["Nem", "Normal", "Nem = Normal", pytest.approx(1 - 2 / 5)],
    ]


def test_buys_computer_log_odds(duck):
    model = train(duck, "buys_computer", "buys_computer", "naive_bayes", smoothing=0)
    (reasons,) = duck.explain(
        model, {"age": ["<=30"], "income": ["medium"], "student": ["yes"], "credit_rating": ["fair"]}
    )
    odds = {
        "student": 6 / 9 * 5,
        "age": 2 / 9 * 5 / 3,
        "(prior)": 9 / 5,
        "credit_rating": 6 / 9 * 5 / 2,
        "income": 10 / 9,
    }
    assert [(r["feature"], math.exp(r["weight"])) for r in reasons] == [(k, pytest.approx(v)) for k, v in odds.items()]
    assert [reason["reason"] for reason in reasons[:2]] == ["for yes against no", "for no against yes"]
