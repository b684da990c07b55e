"""The grower, and what the trees have in common."""

from itertools import combinations

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy.stats import entropy
from sklearn.tree import DecisionTreeClassifier

from sqlmine import SqlmineError
from sqlmine.algorithms.trees import chaid, counting, cuts, encoding, routing
from tests.support.data import EXAMPLES, mixed
from tests.support.labs import close_fit, flat

TREES = ["id3", "c45", "cart", "chaid", "quest"]


@pytest.mark.parametrize(("algorithm", "criterion"), [("cart", "gini"), ("id3", "entropy")])
def test_numeric_trees_equal_scikit_learns(duck, algorithm, criterion):
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 4)).astype(np.float32).astype(float)
    y = np.digitize(x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=600) / 2, [-0.7, 0.7])
    rows = {f"x{at}": x[:, at] for at in range(4)} | {"y": y}
    model = duck.fit(algorithm, rows, max_depth=3, min_samples_leaf=10)
    peer = DecisionTreeClassifier(criterion=criterion, max_depth=3, min_samples_leaf=10).fit(x, y)
    assert flat(duck.proba(model, rows)) == pytest.approx(peer.predict_proba(x).ravel().tolist())


def test_cart_finds_the_best_of_all_category_subsets(duck):
    random = np.random.default_rng(1)
    x = random.integers(0, 7, 400)
    y = random.random(400) < random.random(7)[x]

    def impurity(inside):
        return sum(len(side) * side.mean() * (1 - side.mean()) for side in (y[inside], y[~inside]))

    best = min(impurity(np.isin(x, subset)) for size in (1, 2, 3) for subset in combinations(range(7), size))
    model = duck.fit("cart", {"x": x, "y": y}, categorical=["x"], max_depth=1)
    shares = np.array([row[True] for row in duck.proba(model, {"x": x})])
    assert impurity(shares == shares[0]) == pytest.approx(best)


@pytest.mark.parametrize("algorithm", TREES)
def test_a_row_at_the_cut_follows_the_printed_rule(duck, algorithm):
    model = duck.fit(algorithm, {"x": [1, 3] * 20, "y": ["A", "B"] * 20})
    low = model.rules()[0]
    cut = float(low.conditions[0].removeprefix("x <= "))
    assert duck.predict(model, {"x": [cut, np.nextafter(cut, 9)]}) == [low.label, "B"] == ["A", "B"]


@pytest.mark.parametrize("algorithm", ["id3", "cart", "chaid"])
def test_missing_values_can_be_the_signal(duck, algorithm):
    rows = {"x": [7, 7, 7, None, None] * 10, "y": list("AAABB") * 10}
    model = duck.db.train("m", duck.table(rows), target="y", algorithm=algorithm)
    assert duck.predict(model, {"x": [7, None]}) == ["A", "B"]


def test_without_a_learnt_side_missing_goes_to_the_heavier_one(duck):
    model = duck.fit("cart", {"x": [1, 2, 3, 4, 5], "y": list("AABBB")})
    assert duck.proba(model, {"x": pa.array([None], pa.int64())}) == [{"A": 0, "B": 1}]


def test_id3_answers_a_missing_value_with_the_nodes_shares(duck):
    model = duck.fit("id3", {"x": list("ppqqq"), "y": list("AABBB")})
    assert duck.proba(model, {"x": [None, "new"]}) == [{"A": 0.4, "B": 0.6}] * 2


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_ties_go_to_the_earlier_column_then_the_lower_cut(duck, algorithm):
    model = duck.fit(algorithm, {"b": [1, 2, 3], "a": [1, 2, 3], "y": list("ABA")}, max_depth=1)
    assert model.rules()[0].conditions == ["b <= 1.5"]


def test_pruning_keeps_a_rare_class_signal_and_drops_noise(duck):
    random = np.random.default_rng(2)
    x, noise = random.random((2, 3000))
    rows = {"x": x, "noise": noise, "y": random.random(3000) < np.where(x > 0.85, 0.25, 0.015)}
    assert 1 < len(duck.db.train("m", duck.table(rows), target="y").rules()) < 6
    assert len(duck.db.train("m", duck.table(rows), target="y", features=["noise"]).rules()) <= 2


@pytest.mark.parametrize("algorithm", TREES)
def test_routing_by_joins_grows_the_same_tree(duck, algorithm, monkeypatch):
    expected = duck.fit(algorithm, mixed(300)).rules()
    monkeypatch.setattr(routing, "_MOST_ARMS", 0)
    assert duck.fit(algorithm, mixed(300)).rules() == expected


@pytest.mark.parametrize("algorithm", ["cart", "c45", "chaid", "quest"])
def test_counting_by_column_and_by_subtraction_grows_the_same_tree(duck, algorithm, monkeypatch):
    rows = mixed(300, gaps=algorithm != "c45")
    expected = duck.fit(algorithm, rows, max_depth=5).rules()
    monkeypatch.setattr(routing, "_MOST_ARMS", 6)
    monkeypatch.setattr(counting, "_UNPIVOTED_ROWS", 0)
    monkeypatch.setattr(counting, "_WORTH_SUBTRACTING", 0)
    model = duck.fit(algorithm, rows, max_depth=5)
    assert model.rules() == expected and any("less its siblings" in step.sql for step in model.steps)


def plain_and_coded(lab, algorithm, rows, monkeypatch):
    """A tree on bins, grown as on a small table and as on a large one."""
    options = {"max_depth": 4} | ({"prune": False} if algorithm in ("cart", "quest") else {})
    monkeypatch.setattr(encoding, "EXACT_ROWS", 0)
    monkeypatch.setattr(chaid, "EXACT_ROWS", 0)  # no trial trees, whose folds come from a hash of the stored rows
    with monkeypatch.context() as patch:
        patch.setattr(cuts.Cuts, "_form", "rows")
        plain = lab.fit(algorithm, rows, **options).rules()
    monkeypatch.setattr(encoding, "_CODED_ROWS", 0)
    monkeypatch.setattr(cuts, "_FEW_ROWS", 0)
    monkeypatch.setattr(routing, "_FEW_ROWS", 0)
    monkeypatch.setattr(routing, "_MOST_ARMS", 1)
    monkeypatch.setattr(routing, "_SHORT_CASE", 3)
    monkeypatch.setattr(counting, "_UNPIVOTED_ROWS", 60)
    monkeypatch.setattr(counting, "_WORTH_SUBTRACTING", 0)
    monkeypatch.setattr(counting, "_ROWS_PER_GROUP", 0.1)
    return plain, lab.fit(algorithm, rows, **options)


@pytest.mark.parametrize("algorithm", TREES)
def test_codes_grow_the_same_tree(lab, algorithm, monkeypatch):
    plain, coded = plain_and_coded(lab, algorithm, mixed(300), monkeypatch)
    assert coded.rules() == plain and len(plain) > 4


@pytest.mark.parametrize("gaps", [False, True])
def test_sums_of_squares_find_the_cuts_that_a_row_per_class_finds(lab, gaps, monkeypatch):
    rows = mixed(150, gaps=gaps)
    labels = [f"{label}{at % 4}" for at, label in enumerate(rows["y"].to_pylist())]
    rows = rows.drop_columns("y").append_column("y", [labels])
    by_rows = lab.fit("cart", rows, max_depth=3, prune=False)
    monkeypatch.setattr(encoding, "_TEXTBOOK_COLUMNS", 0)
    monkeypatch.setattr(cuts, "_FEW_ROWS", 0)
    model = lab.fit("cart", rows, max_depth=3, prune=False)
    assert model.rules() == by_rows.rules()
    assert "total_squares" in model.training_sql() and "total_squares" not in by_rows.training_sql()


def test_codes_withstand_settings_and_column_names_and_their_script_runs_twice(duck, monkeypatch):
    duck.connection.execute("SET default_collation = 'nocase'; SET integer_division = true")
    rows = mixed(300).rename_columns(["cut", "cell", "colour", "split_place", "y"])
    rows = rows.set_column(2, "colour", pc.replace_substring(rows["colour"], "blue", "RED"))
    plain, coded = plain_and_coded(duck, "cart", rows, monkeypatch)
    assert coded.rules() == plain and all(word in coded.training_sql() for word in ("UPDATE", "AS combinations"))
    duck.connection.execute(coded.training_sql() * 2)


def edited_script(duck, algorithm, table, target, edit):
    """Trains on a textbook table, edits it, and runs the training script twice."""
    duck.connection.execute(f"CREATE TABLE cells AS FROM read_csv('{EXAMPLES / table}.csv', header = true)")
    script = duck.db.train("m", "cells", target=target, algorithm=algorithm, **close_fit(algorithm)).training_sql()
    duck.connection.execute(f"UPDATE cells SET {edit}")
    duck.connection.execute(script + script)


def test_a_script_gives_the_new_gains_after_an_edit(duck):
    edited_script(duck, "id3", "tenis", "Tenis", "Rüzgar = 'Kuvvetli' WHERE Gün = 'R3'")
    # Seven days are windy, four of them with play, and seven are calm, five of them with play.
    expected = entropy([9, 5], base=2) - (entropy([4, 3], base=2) + entropy([5, 2], base=2)) / 2
    assert duck.column("SELECT gain FROM sqlmine_depth_0 WHERE attribute = 'Rüzgar'") == [pytest.approx(expected)]


@pytest.mark.parametrize(
    ("algorithm", "table", "target", "edit", "node"),
    [
        ("id3", "tenis", "Tenis", "Tenis = 'Hayır' WHERE Gün = 'R3'", 1),  # a leaf is no longer pure
        ("id3", "tenis", "Tenis", "Nem = 'Nemli' WHERE Gün = 'R1'", 3),  # a new branch
        ("cart", "tenis", "Tenis", "Nem = 'Normal' WHERE Gün = 'R1'", 3),  # another winner
        ("cart", "students", "result", "internal = 4 WHERE student = 'S3'", 1),  # the cut moves
        ("c45", "tenis", "Tenis", "Tenis = 'Evet' WHERE Gün = 'R1'", 1),
    ],
)
def test_a_script_names_the_node_that_an_edit_changes(duck, algorithm, table, target, edit, node):
    with pytest.raises(duckdb.Error, match=f"Node {node} would now differ"):
        edited_script(duck, algorithm, table, target, edit)


@pytest.mark.parametrize("algorithm", TREES)
def test_binned_counts_are_the_rows_that_reach_each_leaf(duck, algorithm):
    rows = mixed(60_000)
    model = duck.fit(algorithm, rows.filter(rows["x"].is_valid()).drop_columns("colour"), max_depth=3)
    table = duck.table(rows.filter(rows["x"].is_valid()))
    assert any("quantiles" in step.title for step in model.steps)
    for rule in model.rules():
        assert duck.column(f"SELECT COUNT(*) FROM {table} WHERE {rule.sql}") == [rule.rows]


def test_a_chain_deeper_than_the_limit_is_refused(duck):
    with pytest.raises(SqlmineError, match="depth limit of 100"):
        duck.fit("cart", {"x": range(1, 1501), "y": [at % 2 for at in range(1500)]})


def test_a_chain_at_the_depth_limit_scores(duck):
    rows = {"x": range(101), "y": [at % 2 for at in range(101)]}
    assert duck.predict(duck.fit("cart", rows), rows) == rows["y"]


def test_id3_on_1500_levels(duck):
    rows = {"x": [f"v{at}" for at in range(1500)], "y": [at % 2 for at in range(1500)]}
    assert duck.predict(duck.fit("id3", rows), rows) == rows["y"]


def test_a_large_tree_prints_its_top_and_says_what_it_cut(duck):
    model = duck.fit("cart", mixed(2000))
    assert "deeper nodes are not shown" in str(model) and len(str(model).splitlines()) < 60
    assert "not shown" not in model.describe(full=True)


@pytest.mark.parametrize("algorithm", TREES)
def test_a_rules_sql_selects_the_rows_that_reach_its_leaf(duck, algorithm):
    model = duck.fit(algorithm, mixed(400), max_depth=4)
    table = duck.table(mixed(500, seed=5, gaps=False))
    path = "list_transform(sqlmine_explain('m', t), lambda step: step.reason)"
    reached = duck.db.sql(f"SELECT list(rowid ORDER BY rowid) AS ids, {path} AS path FROM {table} t GROUP BY path")
    at_leaves = [row["ids"] for row in reached.to_pylist() if "no branch" not in row["path"][-1]]
    selected = [duck.column(f"SELECT rowid FROM {table} WHERE {rule.sql} ORDER BY rowid") for rule in model.rules()]
    assert len(at_leaves) > 3 and sorted(filter(None, selected)) == sorted(at_leaves)


def test_a_rule_merges_its_conditions_and_has_support_and_confidence(duck):
    model = duck.fit("cart", {"x": range(10), "y": list("AAABBBBCCA")}, max_depth=2)
    assert model.rules()[1] == "IF 2.5 < x <= 6.5 THEN y = B  (support 40.0%, confidence 100.0%)"
    assert (model.rules()[2].support, model.rules()[2].confidence) == (0.3, pytest.approx(2 / 3))


def test_importance_equals_scikit_learns(duck):
    random = np.random.default_rng(4)
    x = random.normal(size=(500, 3)).astype(np.float32).astype(float)
    y = x[:, 0] + x[:, 1] / 2 + random.normal(size=500) / 3 > 0
    model = duck.fit("cart", {f"x{at}": x[:, at] for at in range(3)} | {"y": y}, max_depth=3, min_samples_leaf=20)
    expected = DecisionTreeClassifier(max_depth=3, min_samples_leaf=20).fit(x, y).feature_importances_
    assert model.importance().sort_by("feature")["importance"].to_pylist() == pytest.approx(expected.tolist())
