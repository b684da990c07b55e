"""One answer, however it is asked for, from a table with words, a set, a vector and a struct."""

import numpy as np
import pytest

from sqlmine.algorithms import REGISTRY
from tests.support.labs import flat, quick
from tests.support.nested import EVERY_KIND, nested

QUICK = {"cart": 3, "boosting": 2}


def cases():
    """Every algorithm on PostgreSQL. On DuckDB most wait for the slower tests, and on Spark for the slowest."""
    for algorithm in REGISTRY:
        classes, is_quick = QUICK.get(algorithm, 2), algorithm in QUICK
        yield pytest.param("duck", algorithm, classes, marks=() if is_quick else pytest.mark.accuracy)
        yield pytest.param("on_postgres", algorithm, classes, marks=pytest.mark.postgres)
        yield pytest.param("on_spark", algorithm, classes, marks=pytest.mark.spark_full)
    yield pytest.param("duck", "id3", 12, marks=pytest.mark.accuracy)
    yield pytest.param("on_postgres", "id3", 12, marks=pytest.mark.postgres)
    yield pytest.param("on_spark", "id3", 12, marks=pytest.mark.spark_full)


@pytest.mark.parametrize(("engine", "algorithm", "classes"), list(cases()))
def test_every_way_of_scoring_agrees(request, tmp_path, engine, algorithm, classes):
    lab, unseen = request.getfixturevalue(engine), nested(60, classes, seed=1)
    model = lab.db.train("m", lab.table(nested(60 * classes, classes)), target="y", **EVERY_KIND, **quick(algorithm))
    labels, shares = lab.score(model, unseen)
    assert np.mean(np.array(labels) == unseen["y"].to_numpy()) > 1 / classes + 0.2
    assert all(lab.explain(model, unseen.slice(0, 10)))
    assert {"note", "tags", "point", "account.plan"} <= set(model.importance()["feature"].to_pylist())
    model.save(tmp_path / "m.json")
    loaded = lab.db.load(tmp_path / "m.json").predict(lab.table(unseen.append_column("seq", [range(60)])))
    expected = flat({label: row[label]} for label, row in zip(labels, shares, strict=True))
    assert loaded.sort_by("seq")["probability"].to_pylist() == pytest.approx(expected, abs=1e-9)
    assert lab.work_tables() == []
