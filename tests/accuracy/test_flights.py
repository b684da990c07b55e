import runpy

import pytest

from tests.support.data import ROOT


@pytest.mark.accuracy
def test_the_flights_example(capsys):
    auc, peer_auc, predicted = runpy.run_path(str(ROOT / "examples" / "flights.py"))["main"]()
    assert auc >= peer_auc and predicted == 336_776
    assert "deeper nodes are not shown" in capsys.readouterr().out


@pytest.mark.accuracy
@pytest.mark.parametrize("name", ["c45", "knn"])
def test_a_lesson_on_flights_is_small_and_says_what_it_leaves_out(duck, tmp_path, name):
    runpy.run_path(str(ROOT / "examples" / "flights.py"))["load"](duck.db)
    duck.db.train("m", "flights", target="late", algorithm=name).lesson(path := tmp_path / "lesson.html")
    page = path.read_text(encoding="utf-8")
    assert path.stat().st_size < 2_000_000
    assert "Left out: the evaluation" in page and "of the 327,346 rows" in page
