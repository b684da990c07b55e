import runpy

import pytest

from tests.support.data import ROOT


@pytest.mark.accuracy
def test_the_flights_example(capsys):
    auc, peer_auc, predicted = runpy.run_path(str(ROOT / "examples" / "flights.py"))["main"]()
    assert auc >= peer_auc and predicted == 336_776
    assert "deeper nodes are not shown" in capsys.readouterr().out
