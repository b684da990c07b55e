"""Figures from independent implementations and from derivations."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

from sqlmine.algorithms.trees import tails
from sqlmine.algorithms.trees.merging import log_ways
from sqlmine.algorithms.trees.tree import Node
from tests.support.data import reference

PURPOSES = "business|domestic appliance|education|furniture/equipment|new car|other|repairs"
MERGES = [
    ("credit_g", "checking_status", ["0<=X<200", "<0", ">=200", "no checking"], 123.7209, 3, 1, 1.2189e-26),
    ("credit_g", "purpose", [PURPOSES, "radio/tv|retraining|used car"], 28.2466, 1, 511, 5.4575e-05),
    (
        "credit_g",
        "credit_history",
        ["all paid|no credits/all paid", "critical/other existing credit", "delayed previously|existing paid"],
        61.3903,
        2,
        25,
        1.1674e-12,
    ),
    (
        "credit_g",
        "savings_status",
        ["100<=X<500|<100", "500<=X<1000|>=1000|no known savings"],
        35.2534,
        1,
        15,
        4.3422e-08,
    ),
    ("credit_g", "employment", ["1<=X<4", "4<=X<7|>=7", "<1|unemployed"], 17.6789, 2, 25, 3.6225e-03),
    ("breast_cancer", "deg_malig", ["grade_1|grade_2", "grade_3"], 31.2222, 1, 3, 6.9035e-08),
    ("vote", "physician_fee_freeze", ["missing", "n", "y"], 363.0397, 2, 1, 1.4687e-79),
    ("contact_lenses", "tear_prod_rate", ["normal", "reduced"], 14.4, 2, 1, 7.4659e-04),
    (
        "adult",
        "marital_status",
        [
            "Divorced",
            "Married-AF-spouse|Married-civ-spouse",
            "Married-spouse-absent|Separated|Widowed",
            "Never-married",
        ],
        6516.4020,
        3,
        350,
        0,
    ),
]


def results(model, title):
    return [row for step in model.replay_steps() if title in step.title for row in step.result.to_pylist()]


def train(duck, name, algorithm, **options):
    rows, target = reference(name)
    return duck.db.train("m", rows.drop_columns("fold"), target=target, algorithm=algorithm, **options)


@pytest.mark.parametrize("case", MERGES, ids=lambda case: case[1])
def test_chaid_merges(duck, case):
    name, column, groups, statistic, df, multiplier, adjusted = case
    model = train(duck, name, "chaid", features=[column], max_depth=1, min_samples_leaf=1)
    (test,) = (row for row in results(model, "test each attribute") if row["node"] == 1)
    found = sorted(members.replace(", ", "|") for members in test["members"][1:-1].split("} {"))
    assert (found, round(test["statistic"], 4), test["df"]) == (groups, statistic, df)
    assert math.exp(test["log_multiplier"]) == pytest.approx(multiplier)
    assert math.exp(test["log_p"] + test["log_multiplier"]) == pytest.approx(adjusted, rel=1e-4, abs=0)
    assert math.isfinite(test["log_p"]) and len(model.rules()) == len(groups)
    assert any(step.uses_python and "sqlmine_chi2_log_p" in step.sql.lower() for step in model.steps)


def test_bonferroni_can_forbid_a_split(duck):
    rows = {"x": ["p"] * 20 + ["q"] * 20 + ["r"] * 40, "y": list("A" * 13 + "B" * 7) * 2 + list("A" * 16 + "B" * 24)}
    model = duck.fit("chaid", rows)
    (test,) = results(model, "test each attribute")
    assert test["members"] == "{p, q} {r}"
    assert [round(math.exp(test["log_p"] + more), 4) for more in (0, test["log_multiplier"])] == [0.0252, 0.0755]
    assert len(model.rules()) == 1


def test_multipliers():
    kinds = product([True, False], [False, True])
    ways = [math.exp(log_ways(5, 3, ordered=ordered, floating=floating)) for ordered, floating in kinds]
    assert ways[:3] == pytest.approx([6, 12, 25])


def test_numbers_merge_only_with_neighbours_and_missing_floats(duck):
    model = duck.fit("chaid", {"x": [1, 2, 3, 4, None] * 30, "y": list("ABBAB") * 30})
    assert [rule.conditions for rule in model.rules()] == [["x <= 1"], ["1 < x <= 3 or missing"], ["x > 3"]]


def test_chaid_copes_with_thousands_of_categories(duck):
    model = duck.fit("chaid", "SELECT 'v' || i % 3000 AS x, i % 3 = 0 AS y FROM range(30000) t(i)", max_depth=1)
    assert (
        np.mean(
            [
                row["prediction"] == row["y"]
                for row in model.predict("SELECT 'v' || i AS x, i % 3 = 0 AS y FROM range(3000) t(i)").to_pylist()
            ]
        )
        > 0.99
    )


def test_quest_on_iris(duck):
    model = train(duck, "iris", "quest", prune=False, max_depth=2)
    statistics = [round(row["statistic"], 2) for row in results(model, "test each") if row["test"] == "ANOVA"]
    assert statistics == [119.26, 47.36, 1179.03, 959.32, 31.69, 10.28, 158.86, 213.90]
    assert [(rule.conditions[-1], rule.rows, round(rule.rows * rule.confidence)) for rule in model.rules()] == [
        ("petallength <= 2.097018", 50, 50),
        ("petalwidth <= 1.644211", 52, 48),
        ("petalwidth > 1.644211", 48, 46),
    ]


@pytest.mark.parametrize(
    ("name", "column", "statistic"),
    [
        ("diabetes", "plas", 213.1618),
        ("credit_g", "checking_status", 123.7209),
        ("vote", "physician_fee_freeze", 361.4183),
        ("breast_cancer", "deg_malig", 31.6950),
        ("titanic", "sex", 365.8869),
        ("kr_vs_kp", "rimmx", 653.7763),
    ],
)
def test_quest_roots(duck, name, column, statistic):
    model = train(duck, name, "quest", prune=False, max_depth=1)
    best = min(
        (row for row in results(model, "test each") if row.get("test") != "Levene"), key=lambda row: row["log_p"]
    )
    assert (best["attribute"], round(best["statistic"], 4)) == (column, statistic)
    low, high = model.rules()
    assert low.conditions[0].startswith(column)
    if name == "diabetes":
        assert (low.conditions, low.rows, high.rows) == (["plas <= 143.5921"], 592, 176)


def test_levenes_test_finds_a_difference_in_spread(duck):
    narrow = np.linspace(-1, 1, 100)
    rows = {"noise": np.concatenate([narrow, narrow + 0.05]), "x": np.concatenate([narrow, 9 * narrow])}
    model = duck.fit("quest", rows | {"y": ["A"] * 100 + ["B"] * 100}, max_depth=1)
    (levene,) = (r for r in results(model, "test each") if (r["attribute"], r["test"]) == ("x", "Levene"))
    assert levene["statistic"] == pytest.approx(stats.levene(narrow, 9 * narrow, center="mean").statistic)
    assert model.rules()[0].conditions[0].startswith("x ")


@pytest.mark.parametrize(("statistic", "df"), [(3.0, 1), (1400.0, 3), (6516.4, 3), (90_000.0, 4000)])
def test_chi_square_tails_far_below_the_smallest_double(statistic, df):
    expected = far_tail(stats.chi2(df), statistic)
    assert tails.chi2_log_p(np.array([statistic]), np.array([float(df)]))[0] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("statistic", "df", "df_within"), [(4.0, 2, 30), (4000.0, 1, 32_000), (900.0, 6, 1e6)])
def test_f_tails_far_below_the_smallest_double(statistic, df, df_within):
    found = tails.f_log_p(*(np.array([float(value)]) for value in (statistic, df, df_within)))[0]
    assert found == pytest.approx(far_tail(stats.f(df, df_within), statistic), rel=1e-7)


def far_tail(distribution, start):
    """The log of a tail probability, by integrating the density relative to its value at the start."""
    height = distribution.logpdf(start)
    area, _ = integrate.quad(lambda step: math.exp(distribution.logpdf(start + step) - height), 0, np.inf)
    return height + math.log(area)


def test_smoothing_never_gives_a_leaf_a_label_that_none_of_its_rows_has():
    root = Node([97.0, 3.0])
    root.children = [Node([97.0, 0.0]), Node([0.0, 3.0])]
    root.smooth(16)
    common, rare = (child.probabilities[1] for child in root.children)
    assert common == pytest.approx(16 * 0.03 / (97 + 16)) and 0.5 < rare < 1
