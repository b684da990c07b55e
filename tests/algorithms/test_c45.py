import re

import pyarrow as pa
import pytest

from sqlmine import SqlmineError
from tests.support.data import DATA_SETS, reference, reference_file

LINE = re.compile(r"(?P<test>.*?)(?:: (?P<label>[^:]*) \((?P<rows>[\d.,]+)(?:/(?P<errors>[\d.,]+))?\))?")


def parsed(lines):
    """A printed tree as (test, threshold, label, rows, errors) for each branch."""
    branches = []
    for line in lines:
        found = LINE.fullmatch(line)
        numeric = re.fullmatch(r"((?:\|   )*\w+ (?:<=|>)) (\S+)", found["test"])
        test, threshold = (numeric[1], float(numeric[2])) if numeric else (found["test"], None)
        weights = [float((found[name] or "0").replace(",", "")) for name in ("rows", "errors")]
        branches.append((test, threshold, found["label"], *weights))
    return branches


@pytest.mark.parametrize("name", [name for name in DATA_SETS if name != "adult"])
def test_the_tree_is_wekas(duck, name):
    rows, target = reference(name)
    model = duck.db.train("m", rows.drop_columns("fold"), target=target, algorithm="c45")
    ours = parsed(model.describe(full=True).split("\n\n")[1].splitlines())
    theirs = parsed(reference_file(f"j48/{name}.txt").read_text().split("\n\n")[1].splitlines())
    # Weka prints six decimals of a threshold, and two of a weight.
    assert ours == [
        (
            test,
            cut and pytest.approx(cut, abs=1e-6),
            label,
            pytest.approx(n, abs=0.011),
            pytest.approx(wrong, abs=0.011),
        )
        for test, cut, label, n, wrong in theirs
    ]


def test_a_missing_value_goes_down_every_branch(duck):
    model = duck.fit("c45", {"x": list("ppppqqqrrr"), "y": list("XXXXYYYYYY")})
    assert [row["X"] for row in duck.proba(model, {"x": [None, "new", "p"]})] == pytest.approx([0.4, 0.4, 1])


def test_branches_below_a_missing_value_still_test_the_row(duck):
    rows = {"a": ["p"] * 12 + ["q"] * 8, "b": [1] * 8 + [2] * 4 + [1] * 8, "y": ["X"] * 8 + ["Y"] * 12}
    model = duck.fit("c45", rows)
    assert model.rules()[0].conditions == ["a = p", "b <= 1"]
    queries = {"a": [None, None, "p"], "b": pa.array([1, 2, None])}
    assert [row["X"] for row in duck.proba(model, queries)] == pytest.approx([0.6, 0, 8 / 12])
    assert [step["weight"] for step in duck.explain(model, queries)[0]] == pytest.approx([0.6 - 0.4])


def test_very_small_numbers_are_not_a_constant(duck):
    rows = {"x": [1e-9, 2e-9, 3e-9, 4e-9] * 5, "y": list("AABB") * 5}
    assert duck.predict(duck.fit("c45", rows), rows) == rows["y"]


# y is "a or b", so each way to "yes" needs one condition.
EITHER = "SELECT i % 2 = 0 AS a, i % 3 = 0 AS b, a OR b AS y FROM range(120) t(i)"


def test_simplifying_drops_the_conditions_that_do_not_help(duck):
    duck.db.train("m", EITHER, target="y", algorithm="c45")
    model = duck.db.model("m")
    assert [rule.conditions for rule in model.rules() if rule.label] == [["a = false", "b = true"], ["a = true"]]
    assert [(rule.conditions, rule.rows, rule.confidence) for rule in model.rules(simplify=True) if rule.label] == [
        (["a = true"], 60, 1),
        (["b = true"], 40, 1),
    ]


def test_simplifying_asks_for_rows_that_it_cannot_find(duck):
    rows = duck.db.sql(EITHER)
    assert len(duck.db.train("m", rows, target="y", algorithm="c45").rules(simplify=True)) == 3
    with pytest.raises(SqlmineError, match="Pass them as source"):
        duck.db.model("m").rules(simplify=True)
    assert len(duck.db.model("m").rules(simplify=True, source=rows)) == 3
