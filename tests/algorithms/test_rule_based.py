"""Genetic and fuzzy rules."""

import numpy as np
import pytest

from sqlmine import SqlmineError
from sqlmine.algorithms.rules.evolution import _with_shared_runs
from tests.support.data import mixed

PLANTED = """SELECT i % 10 AS a, 'c' || hash(i) % 3 AS b, hash(i + 1) % 100 AS noise, a > 5 AND b = 'c1' AS y
             FROM range(400) t(i)"""


def test_evolution_finds_a_planted_rule(duck):
    model = duck.fit("genetic", PLANTED)
    assert [(sorted(rule.conditions), rule.label) for rule in model.rules()] == [
        (["a > 5.5", "b = c1"], True),
        ([], False),
    ]
    best = model.history["best_fitness"].to_pylist()
    assert best == sorted(best)  # elitism


def test_the_seed_decides_and_the_penalty_shortens(duck):
    def conditions(**options):
        return [rule.conditions for rule in duck.fit("genetic", mixed(200), generations=15, **options).rules()]

    assert conditions(seed=1) == conditions(seed=1) != conditions(seed=2)
    assert sum(map(len, conditions(penalty=10))) < sum(map(len, conditions(penalty=0.1)))


def test_each_row_is_selected_by_the_rule_that_decides_it(duck):
    model, table = duck.fit("genetic", mixed(200), generations=15), duck.table(mixed(200))
    for rule in model.rules():
        labels = duck.column(f"SELECT sqlmine_predict('m', t) FROM {table} t WHERE {rule.sql}")
        assert labels == [rule.label] * round(rule.rows)


AGES = {"age": [20, 25, 30, 60, 65, 70] * 5, "y": list("AAABBB") * 5}
TERMS = {"Age": {"young": (0, 30), "old": 60}}


def test_the_users_terms_give_graded_membership(duck):
    model = duck.fit("fuzzy", AGES, terms=TERMS)
    assert [(rule.conditions, rule.label, rule.sql) for rule in model.rules()] == [
        (["age is young"], "A", '"age" <= 45'),
        (["age is old"], "B", '"age" > 45'),
    ]
    shares = [row["B"] for row in duck.proba(model, {"age": [10, 36, 45, 90, None]})]
    assert shares == pytest.approx([0, 0.2, 0.5, 1, 0.5], abs=1e-5)
    reasons = duck.explain(model, {"age": [36]})[0]
    assert [reason["reason"] for reason in reasons] == ["age is young, to degree 0.8", "age is old, to degree 0.2"]


def test_a_rules_weight_is_its_classs_share_of_the_membership(duck):
    model = duck.fit("fuzzy", {"age": [30, 40, 60] * 20, "y": list("AAB") * 20}, terms=TERMS)
    assert [rule.confidence for rule in model.rules()] == pytest.approx([1, 1 / (1 + 1 / 3)])


def test_the_rule_base_stays_short_with_many_features(duck):
    x = np.random.default_rng(0).normal(size=(1500, 40))
    model = duck.fit("fuzzy", {f"x{at}": x[:, at] for at in range(40)} | {"y": x[:, 3] + x[:, 7] > 0})
    assert len(model.rules()) <= 40 and "x3: low at" in str(model)
    assert set(model.importance()["feature"].to_pylist()[:2]) == {"x3", "x7"}


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"agee": {"a": 1, "b": 2}}, 'Did you mean "age"'),
        ({"age": {"a": (1, 5), "b": 3}}, "both hold"),
        (9, "from 2 to 5"),
    ],
)
def test_bad_terms_are_refused(duck, terms, message):
    with pytest.raises(SqlmineError, match=message):
        duck.fit("fuzzy", AGES, terms=terms)


@pytest.mark.parametrize("most", [1, 100])
def test_shared_runs_spell_out_to_the_same_lists(most):
    lists = [[], *([f"rule_{number}" for number in range(20) if number != gone] for gone in range(20))]
    short, runs = _with_shared_runs(lists, most)
    assert [[rule for name in own for rule in runs.get(name, [name])] for own in short] == lists
    assert 0 < len(runs) <= most
