import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sqlmine import SqlmineError
from sqlmine.algorithms import REGISTRY
from tests.support.labs import QUICK, close_fit

EVERY_RUN = ("cart", "naive_bayes", "knn")


def shops(size=40):
    """North has all three classes, and south has two, other ranges, fewer colours and one size. West is tiny."""
    random = np.random.default_rng(0)
    shop = np.array(["north"] * size + ["south"] * size + ["west"] * 5 + [None] * 3)
    south = shop == "south"
    x = random.normal(size=len(shop)).round(3)
    colour = np.where(
        south, random.choice(["red", "pink"], len(shop)), random.choice(["red", "blue", "tan"], len(shop))
    )
    noisy = x + (colour == "red") + random.normal(0, 0.4, len(shop))
    y = np.where(south, np.where(noisy > 0.5, "b", "c"), np.array(["a", "b", "c"])[np.digitize(noisy, [-0.2, 0.8])])
    columns = {"x": np.where(south, 10 * x + 50, x), "size": np.where(south, 1, random.integers(1, 4, len(shop)))}
    return pa.table({"shop": list(shop), **columns, "colour": colour, "w": random.integers(1, 4, len(shop)), "y": y})


def assert_as_alone(lab, algorithm, rows, **options):
    """Every row is scored as a member of every group."""

    def trained(rows, **more):
        return lab.db.train("m", lab.table(rows), target="y", algorithm=algorithm, **options, **more)

    model, asked = trained(rows, by="shop"), rows.drop_columns(["shop", "y"])[::3]
    members = {"north": "north", "south": "south", "west": None, "new": None, None: None}
    alone = {}
    for shop in ("north", "south", None):
        own = trained((rows.filter(pc.field("shop") == shop) if shop else rows).drop_columns("shop"))
        alone[shop] = own.predict(lab.table(asked.append_column("seq", [range(len(asked))]))).sort_by("seq")
    labels, shares = lab.score(
        model, pa.concat_tables(asked.append_column("shop", pa.array([s] * len(asked), "string")) for s in members)
    )
    expected = pa.concat_tables(alone[shop] for shop in members.values())
    assert labels == expected["prediction"].to_pylist()
    found = [row[label] for row, label in zip(shares, labels, strict=True)]
    assert found == pytest.approx(expected["probability"].to_pylist(), abs=1e-6)
    assert not any(row.get("a") for row in shares[len(asked) : 2 * len(asked)])
    return model


@pytest.mark.parametrize("algorithm", EVERY_RUN)
def test_each_group_predicts_as_if_trained_alone(lab, algorithm):
    model = assert_as_alone(lab, algorithm, shops().drop_columns("w"), **close_fit(algorithm, QUICK))
    assert all(lab.explain(model, shops()[38:42]))


@pytest.mark.accuracy
@pytest.mark.parametrize("algorithm", [name for name in REGISTRY if name not in EVERY_RUN])
def test_so_do_the_slower_algorithms(duck, algorithm):
    test_each_group_predicts_as_if_trained_alone(duck, algorithm)


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced"},
        {"sample_weight": "w", "class_weight": "balanced"},
        {"min_frequency": 15, "calibrate": True},
        {"smoothing": 0},
    ],
)
def test_a_group_has_its_own_weights_and_rare_categories(lab, options):
    assert_as_alone(lab, "naive_bayes", shops(), **options)


def test_rules_start_with_their_group_and_cover_each_row_once(lab):
    table = lab.table(shops())
    model = lab.db.train("m", table, target="y", by="shop", max_depth=1, prune=False)
    rules = model.rules()
    assert [rule.conditions[0] for rule in rules[::2]] == ["shop = north", "shop = south", "shop is any other"]
    covered = [lab.column(f"SELECT COUNT(*) FROM {table} WHERE {rule.sql}")[0] for rule in rules]
    assert covered[:4] == [rule.rows for rule in rules[:4]] and sum(covered[4:]) == 8
    assert "shop = south: CART tree, from 40 rows" in model.describe()
    assert sum(model.importance()["importance"].to_pylist()) == pytest.approx(1)
    with pytest.raises(SqlmineError, match="a model per group"):
        model.plot()


def test_validation_trains_a_model_per_group(lab):
    """The label is the opposite in the two shops, which naive Bayes cannot see in one model."""
    rows = {"shop": [1] * 80 + [2] * 80, "x": list("pq") * 80, "y": list("AB") * 40 + list("BA") * 40}
    model = lab.db.train("m", lab.table(pa.table(rows)), target="y", by="shop", algorithm="naive_bayes")
    assert model.validate(folds=2).accuracy == 1


def test_a_saved_model_keeps_its_groups_and_their_rows(lab, tmp_path):
    table = lab.table(shops())
    model = lab.db.train("m", table, target="y", by="shop", algorithm="knn", k=1)
    model.save(tmp_path / "m.json")
    assert lab.db.load(tmp_path / "m.json", name="copy").evaluate(table).accuracy == 1


@pytest.mark.parametrize(("by", "message"), [("y", "already the target"), ("shoe", "shoe")])
def test_a_column_that_cannot_be_the_group_is_refused(lab, by, message):
    with pytest.raises(SqlmineError, match=message):
        lab.db.train("m", lab.table(shops()), target="y", by=by)


@pytest.mark.parametrize("classes", [2, 3])
def test_naive_bayes_in_shared_passes_keeps_its_floors_and_its_calibration(lab, classes):
    """In the north a count is nearly always 0. In the south the label is noise, so that model is calibrated."""
    rows, random = shops(220).drop_columns("w"), np.random.default_rng(1)
    south, y = np.array(rows["shop"]) == "south", np.array(rows["y"])
    y = np.where(south, random.choice(["b", "c"], len(y)), np.where((y == "a") & (classes == 2), "b", y))
    count = np.where(south, random.normal(size=len(y)), random.random(len(y)) < np.where(y == "b", 0.02, 0.15))
    rows = rows.drop_columns("y").append_column("count", [count]).append_column("y", [y])
    model = assert_as_alone(lab, "naive_bayes", rows)
    assert "Calibrated" not in model.describe(full=True).split("shop = south")[0]
    assert "Calibrated" in model.describe(full=True).split("shop = south")[1].split("Any other")[0]
    for reasons, shares in zip(lab.explain(model, rows[218:222]), lab.proba(model, rows[218:222]), strict=True):
        *_, second, first = sorted(shares.values())
        assert sum(reason["weight"] for reason in reasons) == pytest.approx(np.log(first / second))


@pytest.mark.parametrize("options", [{"max_depth": 3}, {"prune": False, "max_depth": 4}])
def test_trees_that_grow_together_are_those_that_grow_alone(lab, options):
    """The shops have the same columns and classes, but their own sizes and categories."""
    random = np.random.default_rng(2)
    shop = np.repeat([1, 2, 3], [50, 80, 130])
    x, colour = random.normal(size=260).round(1), random.integers(0, 7, 260) + 6 * shop
    y = np.where(x * (shop - 2.5) + colour % 2 + random.normal(0, 0.5, 260) > 0.5, "b", "a")
    rows = pa.table({"shop": shop, "x": x, "colour": colour.astype(str), "y": y})
    model = lab.db.train("m", lab.table(rows), target="y", by="shop", min_frequency=1, **options)
    assert "Node 3 splits" in "".join(step.note for step in model.steps if step.title.startswith("Depth 0"))
    for number, member in enumerate(model.parameters["members"][:3], 1):
        own = lab.table(rows.filter(pc.field("shop") == number))
        alone = lab.db.train("m", own, target="y", min_frequency=1, **options)
        assert member["params"]["tree"] == alone.parameters["tree"]


def test_a_model_per_group_is_not_updated(lab):
    table = lab.table(shops())
    with pytest.raises(SqlmineError, match="group"):
        lab.db.train("m", table, target="y", by="shop", algorithm="naive_bayes").update(table)
