"""The lessons on forests, boosting and the rule learners. Every line of arithmetic is worked out again as printed."""

import re

import numpy as np
import pyarrow as pa
import pytest

from sqlmine import SqlmineError
from sqlmine.algorithms.ensembles import boosting, ensemble
from sqlmine.reports.page import page
from sqlmine.reports.parts import Answer, Card, Table
from tests.support.data import EXAMPLES, mixed
from tests.support.pages import assert_in_order, cards, checked_results, parts_of, probabilities, visible_text

ROW = {"x": 0.1, "z": 41.5, "colour": "green", "size": None}


def every(kind, parts):
    for part in parts:
        if isinstance(part, kind):
            yield part
        elif isinstance(part, Answer | Card):
            yield from every(kind, part.parts)


def records(table):
    return [dict(zip(table.names, row, strict=True)) for row in table.rows]


def labelled(classes):
    rows = mixed(210)
    labels = np.where(rows["z"].to_numpy() > (75 if classes == 3 else 100), "maybe", rows["y"].to_pylist())
    return rows.set_column(4, "y", pa.array(labels))


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.manual)


@pytest.mark.parametrize(
    ("algorithm", "storage", "classes"),
    [
        ("random_forest", "table", 3),
        slow("random_forest", "table", 2),
        slow("random_forest", "inline", 2),
        slow("random_forest", "inline", 3),
        slow("boosting", "symmetric", 3),
        slow("boosting", "symmetric", 2),
        slow("boosting", "table", 2),
        slow("boosting", "table", 3),
        slow("boosting", "inline", 2),
        slow("boosting", "inline", 3),
        ("genetic", "", 3),
        slow("genetic", "", 2),
        ("fuzzy", "", 2),
        slow("fuzzy", "", 3),
    ],
)
def test_the_arithmetic_ends_in_the_predicted_probabilities(
    duck, no_pictures, monkeypatch, algorithm, storage, classes
):
    monkeypatch.setattr(ensemble, "_MOST_TERMS", 0 if storage == "table" else 7_000)
    monkeypatch.setattr(boosting, "_LARGE_TABLE", 0 if storage == "symmetric" else 10_000)
    small = {"genetic": {"population": 12, "generations": 4}, "fuzzy": {"max_conditions": 2}}
    options = small.get(algorithm, {"trees": 3, "max_depth": 3})
    model = duck.db.train("m", labelled(classes), target="y", algorithm=algorithm, **options)
    fitted = model._scoring.fitted
    assert (fitted.rows is not None, "symmetric" in fitted.params) == (storage == "table", storage == "symmetric")
    written = cards(model, ROW)
    results = checked_results(written)
    row = duck.table(pa.Table.from_pylist([ROW], mixed(5).drop_columns("y").schema))
    shares = dict(duck.db.sql(f"SELECT sqlmine_proba('m', t) AS p FROM {row} t")["p"][0].as_py())
    assert probabilities(written) == pytest.approx(shares, abs=5.1e-4)
    assert {"Gini after", "value of leaf 1", "fitness", "share of no", "share of yes", "share of maybe"} & set(results)


def tennis(duck, algorithm, **options):
    return parts_of(duck.db.train("m", EXAMPLES / "tenis.csv", target="Tenis", algorithm=algorithm, **options))


def test_boosting_derives_its_first_rounds_and_an_exercise_hides_them(duck, no_pictures):
    parts = tennis(duck, "boosting", trees=2)
    checked_results(page("", parts))
    # The four overcast days are all Evet: G = 4 × −5/14, and H = 4 × 5/14 × 9/14.
    steps = "ln(5/9) = −0.588", "1 − 0.357 = 0.643", "Hava = Bulutlu 4 −1.429 0.918", "(0.918 + 1) = −0.149", "Round 2"
    assert_in_order(visible_text(page("", parts)), *steps)
    asked = visible_text(page("", parts, exercise=True))
    assert "Hava = Bulutlu" in asked and not re.search(r"0\.588|0\.357|1\.429|0\.149", asked)
    rows, leaves = (records(shown) for shown in list(every(Table, parts))[2:4])
    for leaf in leaves:
        residuals = [row["residual"] for row in rows if row["leaf"] == str(leaf["leaf"])]
        assert sum(residuals) == pytest.approx(leaf["G"], abs=3e-3)


@pytest.mark.manual
def test_the_rows_that_a_tree_drew_give_the_counts_at_its_root(duck, no_pictures):
    parts = tennis(duck, "random_forest", trees=2, max_depth=1, max_features=4)
    draws, tests = (records(shown) for shown in list(every(Table, parts))[:2])
    humid = [row for row in draws if row["row"] in ("R1", "R2", "R3", "R4", "R8", "R12", "R14")]
    yes, no = (sum(int(row["tree 1"]) for row in humid if row["Tenis"] == label) for label in ("Evet", "Hayır"))
    assert f"Evet: {yes}, Hayır: {no}" in next(test for test in tests if "Nem" in test["best test"]).values()
    yes, no = (sum(int(row["tree 1"]) for row in draws if row["Tenis"] == label) for label in ("Evet", "Hayır"))
    assert f"Its sample holds Evet: {yes}, Hayır: {no}." in visible_text(page("", parts))


@pytest.mark.manual
def test_the_children_in_the_picture_are_those_of_the_search(duck):
    model = duck.db.train("m", labelled(2), target="y", algorithm="genetic", population=20, generations=3)
    (bred,) = (found for step in model.replay_steps() for found in step.details.get("generation", ()))
    history = model._scoring.fitted.params["history"]
    assert np.mean([one.fitness for one in bred.offspring]) == pytest.approx(history["mean_fitness"][1])
    for birth in bred.births:
        inherited = {rule for rank in birth.parents for rule in bred.parents[rank].genome}
        assert birth.mutated or set(birth.genome) <= inherited
    crossed = max(bred.scored[birth.genome].fitness for birth in bred.births if not birth.mutated)
    assert f"child 1: {crossed:.3f}" in model.plot("generation").svg


@pytest.mark.manual
@pytest.mark.parametrize(
    ("algorithm", "kind"), [("random_forest", "votes"), ("boosting", "rounds"), ("fuzzy", "firing")]
)
def test_a_loaded_model_has_its_picture_and_its_prediction(duck, tmp_path, algorithm, kind):
    options = {} if algorithm == "fuzzy" else {"trees": 3}
    duck.db.train("m", labelled(3), target="y", algorithm=algorithm, **options).save(tmp_path / "m.json")
    model = duck.db.load(tmp_path / "m.json")
    assert "maybe" in model.plot(kind, row=ROW).svg
    assert "maybe" in probabilities(cards(model, ROW))
    with pytest.raises(SqlmineError, match="no picture"):
        model.plot("generation")
