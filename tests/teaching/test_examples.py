"""The examples run, and print the textbooks' figures."""

import subprocess
import sys

import pytest

from tests.support.data import ROOT

pytestmark = pytest.mark.manual

FIGURES = {
    "penguins": ["flipper_length_mm", "Gentoo"],
    "01_two_steps": ["tenured\n-------\nyes"],
    "02_id3": ["0.2467", "0.971", "R3 R7 R12 R13", "age = 31..40: yes (4)", "0.6955"],
    "03_more_trees": ["QUEST tree", "IF "],
    "04_naive_bayes": ["yes: 0.8045"],
    "05_nearest_neighbours": ["at distance 3.606", "Fail             0.6667", "(scale=True) is really ahead"],
    "06_curved_boundaries": ["kernel='rbf'"],
    "07_rules": ["body_mass_g is heavy"],
    "08_ensembles": ["body_mass_g"],
    "09_validation": ["suspiciously perfect", "Leave-one-out"],
    "10_spam": ["prize, free, now, call", "spam: 0.972"],
}


@pytest.mark.parametrize(
    "script",
    [ROOT / "examples/penguins.py", *sorted(ROOT.glob("examples/course/[0-9]*.py"))],
    ids=lambda path: path.stem,
)
def test_an_example(script, tmp_path):
    output = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert [figure for figure in FIGURES[script.stem] if figure not in output] == []
