"""The engines learn the same models, and score any model alike."""

import pytest

from sqlmine.algorithms import REGISTRY
from tests.support.data import reference
from tests.support.labs import close_fit, flat
from tests.support.nested import EVERY_KIND, nested

DATA_SETS = ["penguins", "vote", "credit_g"]
# The algorithms that draw nothing at random, with the options under which that holds.
DETERMINED = {
    "id3": {},
    "c45": {},
    "cart": {"prune": False},
    "chaid": {},
    "quest": {"prune": False},
    "naive_bayes": {"calibrate": False},
    "knn": {"k": 5},
    "logistic": {},
    "fuzzy": {},
}


def cases(algorithms):
    """Everything on PostgreSQL. Spark is slow on small tables, so each algorithm has one quick case there."""
    for at, algorithm in enumerate(algorithms):
        for name in DATA_SETS:
            yield pytest.param("on_postgres", algorithm, name, marks=pytest.mark.postgres)
            quick = name == ("credit_g" if algorithm in ("naive_bayes", "knn") else DATA_SETS[at % 2])
            yield pytest.param(
                "on_spark", algorithm, name, marks=pytest.mark.spark if quick else pytest.mark.spark_full
            )
        yield pytest.param("on_postgres", algorithm, "nested", marks=pytest.mark.postgres)
        quick = algorithm in ("id3", "naive_bayes")
        yield pytest.param(
            "on_spark", algorithm, "nested", marks=pytest.mark.spark if quick else pytest.mark.spark_full
        )


def scores(lab, model, rows):
    table = lab.table(rows.append_column("seq", [range(rows.num_rows)]))
    call = f"('{model.name}@{model.version}', t)"
    found = lab.db.sql(f"SELECT sqlmine_predict{call} AS p, sqlmine_proba{call} AS shares FROM {table} t ORDER BY seq")
    return found["p"].to_pylist(), pytest.approx(flat(lab.shares(model, found["shares"])), abs=1e-9)


@pytest.mark.parametrize(("engine", "algorithm", "name"), list(cases(REGISTRY)))
def test_same_model_and_same_predictions(request, duck, tmp_path, monkeypatch, engine, algorithm, name):
    # CHAID chooses its smoothing by a random split, which differs between engines, and has no option for it.
    monkeypatch.setattr("sqlmine.algorithms.trees.chaid.best_smoothing", lambda _: 10)
    other, (rows, target) = request.getfixturevalue(engine), (nested(), "y") if name == "nested" else reference(name)
    options = {"target": target, "algorithm": algorithm} | (EVERY_KIND if name == "nested" else {"exclude": ["fold"]})
    options |= DETERMINED.get(algorithm, close_fit(algorithm))
    theirs = other.db.train("m", other.table(rows), **options)
    labels, shares = scores(other, theirs, rows)
    theirs.save(tmp_path / "m.json")
    models = [duck.db.load(tmp_path / "m.json")]
    if algorithm in DETERMINED:
        models.append(duck.db.train("m", duck.table(rows), **options))
        assert models[1].describe(full=True).split("\n")[1:] == theirs.describe(full=True).split("\n")[1:]
    for model in models:
        found = scores(duck, model, rows)
        assert found[0] == labels and found[1].expected == shares
    assert other.work_tables() == []
