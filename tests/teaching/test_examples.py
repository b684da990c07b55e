"""The examples run, and print the textbooks' figures."""

import re
import runpy
import subprocess
import sys
from collections import Counter

import duckdb
import pytest

from tests.support.data import ROOT

pytestmark = pytest.mark.manual

FIGURES = {
    "penguins": ["flipper_length_mm", "Gentoo"],
    "01_two_steps": ["tenured\n-------\nyes"],
    "02_id3": [
        "0.2467",
        "0.971",
        "D3 D7 D12 D13",
        "Outlook takes 5 rules",
        "Humidity takes 8 rules",
        "age = 31..40: yes (4)",
        "0.6955",
    ],
    "03_more_trees": ["QUEST tree", "IF "],
    "04_naive_bayes": ["yes: 0.8045"],
    "05_nearest_neighbours": ["at distance 3.606", "Fail             0.6667", "(scale=True) is really ahead"],
    "06_curved_boundaries": ["kernel='rbf'"],
    "07_rules": ["body_mass_g is heavy"],
    "08_ensembles": ["body_mass_g"],
    "09_validation": ["suspiciously perfect", "Leave-one-out"],
    "10_spam": ["prize, free, now, call", "spam: 0.972"],
}
PAGES = {
    "02_id3": ["tennis", "tennis_exercise"],
    "04_naive_bayes": ["bayes", "bayes_exercise"],
    "05_nearest_neighbours": ["neighbours", "neighbours_exercise"],
    "09_validation": ["holdout", "kfold", "kfold_exercise", "loo", "bootstrap"],
    "10_spam": ["spam"],
}


@pytest.mark.parametrize(
    "script",
    [ROOT / "examples/penguins.py", *sorted(ROOT.glob("examples/course/[0-9]*.py"))],
    ids=lambda path: path.stem,
)
def test_an_example(script, tmp_path):
    output = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert [figure for figure in FIGURES[script.stem] if figure not in output] == []
    assert {page.stem for page in tmp_path.glob("*.html")} == set(PAGES.get(script.stem, []))


SQL_FILES = {path.stem: path.read_text("utf-8") for path in sorted(ROOT.glob("examples/course/sql/*.sql"))}
NUMBER = r"(?:- ?)?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
# Each is the start of a row of some result, with numbers rounded to four places.
SQL_FIGURES = {
    "01_two_steps": ["Professor 4 yes"],
    "02_id3": [
        *("1 Outlook 0.2467", "1 Humidity 0.1518", "1 Wind 0.0481", "1 Temperature 0.0292", "4 Humidity 0.971"),
        "Sunny Cool High Strong No",
    ],
    "03_c45": ["1 Outlook 0.2467 0.119 1.5774 0.1564 True"],
    "03_cart": ["1 Outlook 0.102 True", "1 Humidity 0.0918 False"],
    "03_quest": ["1 Humidity chi-square 2.8 1"],
    "04_naive_bayes": ["age <=30 yes 2 9", "<=30 medium yes fair yes 0.8045 0.019 0.007 0.044 0.028"],
    "05_nearest_neighbours": ["S1 Pass 4", "S2 Pass 5", "S3 Fail 3", "S4 Fail 3.6056", "3 7 Fail 0.6667"],
    "06_svm": ["2 -2 no"],
    "06_neural_net": ["2 -2 no"],
    "09_confusion_matrix": ["No 3 2", "Yes 2 7", "Yes 9 7 2 2 3 0.7778 0.7778 0.6"],
    "10_spam": ["Free prize! Call me now, it is free spam 0.972"],
}


def printed(connection, script):
    """The rows that a file prints. The lines that start with a dot are for the shell."""
    statements = connection.extract_statements(re.sub(r"(?m)^\..*", "", script))
    rows = [row for statement in statements for row in connection.execute(statement).fetchall()]
    return [" ".join(f"{round(v, 4) + 0:g}" if isinstance(v, float) else str(v) for v in row) + " " for row in rows]


def test_the_sql_files_run_twice_in_one_plain_duckdb():
    connection = duckdb.connect()
    for name, script in [*SQL_FILES.items()] * 2:
        rows = printed(connection, script)
        assert [one for one in SQL_FIGURES.get(name, []) if not any(row.startswith(f"{one} ") for row in rows)] == []
    assert set(SQL_FIGURES) <= set(SQL_FILES)


def test_each_fold_is_scored_by_a_tree_of_the_other():
    printed(connection := duckdb.connect(), SQL_FILES["09_cross_validation"])
    rows = connection.sql("FROM sqlmine_parts").to_arrow_table().to_pylist()
    roots = dict(connection.execute("SELECT node, attribute FROM sqlmine_depth_0 WHERE chosen").fetchall())
    expected = Counter()
    for row in rows:
        column = roots[row["part"]]
        alike = [one["label"] for one in rows if one["part"] != row["part"] and one[column] == row[column]]
        expected[row["label"], max(["No", "Yes"], key=alike.count)] += 1
    found = connection.execute("SELECT (actual, predicted), n FROM sqlmine_confusion").fetchall()
    assert len(rows) == 14 and dict(found) == expected


def test_an_edit_gives_new_gains_until_a_guard_stops_it():
    script = SQL_FILES["02_id3"]
    rows = printed(duckdb.connect(), script.replace("'D1', 'Sunny', 'Hot'", "'D1', 'Sunny', 'Mild'"))
    # 0.9403 - 3/14 * 0.9183 - 7/14 * 0.9852 - 4/14 * 0.8113
    assert any(row.startswith("1 Temperature 0.0191 ") for row in rows)
    with pytest.raises(duckdb.Error, match="Node 1 would now differ"):
        printed(duckdb.connect(), re.sub(r"('D3'.*)'Yes'", r"\1'No'", script))


def test_the_sql_files_are_current(monkeypatch):
    """If they are not, run `make course`. The last digits of a number may differ between machines."""

    def parts(script):
        numbers = [float(number.replace(" ", "")) for number in re.findall(NUMBER, script)]
        return re.sub(rf"(\+ )?{NUMBER}", " # ", script).split(), numbers

    monkeypatch.syspath_prepend(ROOT / "examples/course")
    written = dict(runpy.run_path(ROOT / "examples/course/write_sql.py")["files"]())
    assert set(written) == set(SQL_FILES)
    for name, script in written.items():
        (words, numbers), (old_words, old_numbers) = parts(script), parts(SQL_FILES[name])
        assert words == old_words and numbers == pytest.approx(old_numbers, rel=1e-4, abs=1e-4), name
