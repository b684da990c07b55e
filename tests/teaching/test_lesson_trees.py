"""The trees' lessons. Figures come from the textbooks, Weka's J48, or the counts worked through by hand."""

import random
import re
from xml.etree import ElementTree

import pytest
from scipy.stats import levene

from tests.support.data import EXAMPLES
from tests.support.pages import assert_in_order, cards, checked_results, table_rows, visible_text


def textbook(duck, table, target, algorithm, **options):
    duck.db.train("m", EXAMPLES / f"{table}.csv", target=target, algorithm=algorithm, **options)
    return duck.db.model("m")


def sums_checked(written):
    checked_results(written, rel=5e-3, units=2, in_words=True)
    return len(re.findall(r"[\d)²] = <b>", written))


def test_tennis_reads_as_a_teacher_derives_it(duck):
    model = textbook(duck, "tenis", "Tenis", "id3")
    written = cards(model, row=6)
    assert_in_order(
        visible_text(written),
        *("Node 1", "9 Evet and 5 Hayır", "−9/14 × log₂(9/14) − 5/14 × log₂(5/14) = 0.940", "Güneşli 5 2 3 0.971"),
        "gain(Hava) = 0.940 − 4/14 × 0 − 5/14 × 0.971 − 5/14 × 0.971 = 0.247",
        "gain(Sıcaklık) = 0.940 − 6/14 × 0.918 − 4/14 × 0.811 − 4/14 × 1 = 0.029",
        "gain(Nem) = 0.940 − 7/14 × 0.592 − 7/14 × 0.985 = 0.152",
        "gain(Rüzgar) = 0.940 − 8/14 × 0.811 − 6/14 × 1 = 0.048",
        *("Hava 0.2467 Sıcaklık 0.0292 Nem 0.1518 Rüzgar 0.0481", "R3, R7, R12, R13 node 2, a leaf: Evet", "SELECT"),
        *(
            "Node 3: Hava = Güneşli",
            "Nem 0.9710",
            "Already used above: Hava.",
            "R9, R11 node 5, a leaf: Evet",
            "R1, R2, R8 node 6, a leaf: Hayır",
        ),
        *("Node 4: Hava = Yağmurlu", "R4, R5, R10 node 7, a leaf: Evet", "R6, R14 node 8, a leaf: Hayır"),
        *("Hava = Yağmurlu node 4", "Rüzgar = Kuvvetli node 8", "P(Hayır) = 2/2 = 1"),
    )
    assert "Left out" not in written
    assert 'n8("node 8<br/>Hayır<br/>100#37; of 2 rows<br/>R6, R14")' in model.plot("mermaid")
    assert {row["node"] for row in model.steps[-1].result.to_pylist()} == {3, 4}

    asked = visible_text(cards(model, exercise=True))
    assert "gain(Hava) = ?" in asked and not re.search(r"0\.\d|Node 3|node 3|leaf", asked)


def test_weekend_and_buys_computer(duck):
    assert_in_order(
        visible_text(cards(textbook(duck, "weekend", "decision", "id3"))),
        *("= 1.571", "1.571 − 3/10 × 0.918 − 3/10 × 0.918 − 4/10 × 0.811 = 0.695", "1.571 − 5/10 × 1.922 − 5/10 × 0"),
        *("1.571 − 3/10 × 0 − 7/10 × 1.842 = 0.281", "weather 0.6955 parents 0.6100 money 0.2813"),
    )
    assert_in_order(
        visible_text(cards(textbook(duck, "buys_computer", "buys_computer", "id3"))),
        *("age 0.2467 income 0.0292 student 0.1518 credit_rating 0.0481", "age = 31..40 0 4 3, 7, 12, 13 node 2"),
        *("Node 3: age = <=30", "student has the highest", "Node 4: age = >40", "credit_rating has the highest"),
    )


@pytest.mark.manual
@pytest.mark.parametrize(
    ("algorithm", "pieces"),
    [
        # Han and Kamber give 1.557 and 0.019 for income. A pure leaf of 3 rows is charged 3 × (1 − 0.25^(1/3)).
        ("c45", ["= 1.557", "0.0292 / 1.5567 = 0.019", "/ 4 = 0.1190", "leaves age and student", "1.110 + 1 = 2.110"]),
        # They give 0.459, and 0.357 and 0.443 after the splits. The full tree's last link removes 0.357 over 5 leaves.
        ("cart", ["(9/14)² = 0.459", "10/14 × 0.500", "= 0.102", "= 0.016", "Node 7", "The weakest links"]),
        (
            "chaid",
            ["<=30 >40 0.5271", "= 3.111", "S(3, 2) = 3", "3 × 0.07776 = 0.2333", "0.09426 for student, is above"],
        ),
        ("quest", ["= 3.547", "= 0.1698", "= 2.800", "No p-value is below 0.05/4 = 0.0125. student has the smallest"]),
    ],
)
def test_each_method_shows_its_own_rule(duck, algorithm, pieces):
    written = cards(textbook(duck, "buys_computer", "buys_computer", algorithm))
    assert_in_order(visible_text(written), *pieces)
    assert sums_checked(written) >= 4 and "Left out" not in written


@pytest.mark.manual
def test_a_pruned_root_is_worked_from_the_catalog(duck):
    duck.connection.execute(f"CREATE TABLE days AS FROM '{EXAMPLES}/tenis.csv'")
    duck.db.train("m", "days", target="Tenis", algorithm="cart")
    duck.db.sql("DROP TABLE days")
    text = visible_text(cards(duck.db.model("m")))
    assert_in_order(text, "10/14 × 0.500", "= 0.102", "Nem 0.0918", "Hava wins, but pruning removes that split")


def test_a_chosen_root_says_what_would_have_won(duck):
    text = visible_text(cards(textbook(duck, "tenis", "Tenis", "id3", first_split="Rüzgar", max_depth=1)))
    assert "You chose Rüzgar for the root, with first_split. The method would have taken Hava." in text


@pytest.mark.manual
@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "chaid", "quest"])
def test_the_lines_add_up_and_the_numbers_agree_with_and_without_the_rows(duck, algorithm):
    duck.connection.execute(f"CREATE TABLE birds AS FROM read_csv('{EXAMPLES}/penguins.csv', nullstr = ['NA', ''])")
    model = duck.db.train("m", "birds", target="species", algorithm=algorithm, class_weight="balanced")
    replayed = cards(model)
    assert sums_checked(replayed) >= 8
    drawn = {text.strip() for text in ElementTree.fromstring(model.plot().svg).itertext()}
    duck.db.sql("DROP TABLE birds")
    stored = cards(model)
    sums_checked(stored)
    assert {f"node {n}" for n in re.findall(r"<h3>Node (\d+)", stored)} <= drawn
    assert re.findall("<h3>Node .*?<", stored)[:2] == re.findall("<h3>Node .*?<", replayed)[:2]
    assert table_rows(stored, marked=True)[0] in table_rows(replayed, marked=True)


@pytest.mark.manual
def test_raised_subtrees_keep_their_numbers(duck):
    choice, columns = (
        random.Random(3).choices,
        {"a": range(50), "b": range(50), "c": "pqr", "d": "st", "e": "uv", "y": "xyz"},
    )
    rows = {name: choice(values, k=150) for name, values in columns.items()}
    model = duck.fit("c45", rows, prune=True, min_samples_leaf=2)
    assert re.search("raises [1-9]", "".join(step.note for step in model.steps))
    numbers = re.findall(r"\bn(\d+) \[fill", model.plot("dot"))
    assert len(numbers) == len(set(numbers)) and sums_checked(cards(model)) > 10


@pytest.mark.manual
def test_a_column_of_two_values_is_not_charged_and_levenes_test_is_worked(duck):
    narrow, wide = [at % 5 - 2 for at in range(30)], [(at % 6 - 2.5) * 9 for at in range(30)]
    rows = {
        "x": narrow + wide,
        "flag": [at % 2 for at in range(29)] + [1] * 5 + [0, 1] * 13,
        "y": ["a"] * 30 + ["b"] * 30,
    }
    written = cards(duck.fit("quest", rows, max_depth=1))
    assert_in_order(visible_text(written), "Levene's test is ANOVA", f"= {levene(narrow, wide, center='mean')[0]:.3f}")
    assert sums_checked(written) >= 2
    written = cards(duck.fit("c45", rows, max_depth=1))
    assert "gain(flag)" in written and written.count("less the charge") == 1
