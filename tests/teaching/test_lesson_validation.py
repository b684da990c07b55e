"""A report's lesson. Expected values come from scikit-learn, SciPy or the page's own rows."""

import math
import re
from collections import Counter

import pytest
from scipy.stats import binomtest
from sklearn import metrics

import sqlmine
from tests.support import commands
from tests.support.data import EXAMPLES
from tests.support.pages import assert_in_order, checked_results, table_rows, visible_text

TENNIS = {"source": EXAMPLES / "tenis.csv", "target": "Tenis", "algorithm": "naive_bayes"}
HOSTILE = "<script>x"


@pytest.fixture
def written(tmp_path, no_pictures):
    def write(report, exercise=False):
        report.lesson(tmp_path / "lesson.html", exercise)
        return (tmp_path / "lesson.html").read_text(encoding="utf-8")

    return write


def results(page):
    return checked_results(page, rel=0)


def grid(page):
    """For each row, its name, its class and a (shade, text) per fold."""
    rows = re.findall(r"<tr><td>([^<]*)</td><td>([^<]*)</td><td><div>(.*?)</div>", page)
    return [(name, label, re.findall(r'<i class="(\w+)">(.*?)</i>', tiles)) for name, label, tiles in rows]


def predictions(page):
    return [(*row[:4], float(row[5])) for row in table_rows(page) if len(row) == 6 and row[4] in ("✓", "✗")]


def rows_of(count, classes=2):
    return (
        f"SELECT 'id' || i AS id, 'secret' || i % 3 AS kind, i * 7 % 11 + 0.125 AS x, i // 4 AS team, 1 + i % 2 AS w, "
        f"'c' || (i % 3 + i // 9) % {classes} AS y FROM range({count}) t(i)"
    )


def test_leave_one_out_on_tennis_after_the_database_is_closed(written):
    with sqlmine.connect() as db:
        report = db.validate(**TENNIS, method="loo")
    page = written(report)
    held = predictions(page)
    lines = [line.split(",") for line in TENNIS["source"].read_text(encoding="utf-8").splitlines()[1:]]
    assert [row[:2] for row in grid(page)] == [(line[0], line[-1]) for line in lines]
    assert [row[:2] for row in held] == [(str(at), line[0]) for at, line in enumerate(lines, 1)]
    assert not any(re.search(rf"\b{value}\b", page) for line in lines for value in line[1:-1])
    for fold, name, actual, predicted, share in held:
        tiles = next(tiles for own, _, tiles in grid(page) if own == name)
        assert tiles.pop(int(fold) - 1) == ("dark", "✓" if actual == predicted else "✗")
        assert tiles == [("light", "")] * 13
        # Naive Bayes by hand, with Laplace's smoothing, on the other 13 rows.
        [row], others = [one for one in lines if one[0] == name], [one for one in lines if one[0] != name]
        scores = {}
        for label in ("Hayır", "Evet"):
            own = [one for one in others if one[-1] == label]
            scores[label] = len(own) * math.prod(
                (sum(one[at] == row[at] for one in own) + 1) / (len(own) + len({one[at] for one in others}))
                for at in range(1, 5)
            )
        assert share == pytest.approx(scores["Hayır"] / sum(scores.values()), abs=6e-4)
    y, guess, p = [row[2] == "Hayır" for row in held], [row[3] == "Hayır" for row in held], [row[4] for row in held]
    wilson = binomtest(7, 14).proportion_ci(method="wilson")
    expected = {
        "Accuracy": metrics.accuracy_score(y, guess),
        "Baseline": 9 / 14,
        "Lower end": wilson.low,
        "Upper end": wilson.high,
        "Precision": metrics.precision_score(y, guess),
        "Recall": metrics.recall_score(y, guess),
        "Specificity": metrics.recall_score(y, guess, pos_label=False),
        "F1": metrics.f1_score(y, guess),
        "Balanced accuracy": metrics.balanced_accuracy_score(y, guess),
        "Kappa": metrics.cohen_kappa_score(y, guess),
        "MCC": metrics.matthews_corrcoef(y, guess),
        "ROC AUC": metrics.roc_auc_score(y, p),
        "Log loss": metrics.log_loss(y, p),
        "Brier score": metrics.brier_score_loss(y, p),
    }
    assert {name: results(page)[name] for name in expected} == pytest.approx(expected, abs=0.0011)
    assert_in_order(visible_text(page), "TP = 1 FN = 4", "FP = 3 TN = 6", "Precision = 1 / (1 + 3) = 0.250")
    assert "Left out" not in page and "working" not in report.to_dict()
    asked = visible_text(written(report, exercise=True))
    assert "Precision = ?" in asked and not re.search(r"TP = \d|\d / 14|no better than", asked)


def test_the_bootstrap_shows_its_draws(duck, written):
    report = duck.db.validate(**TENNIS, method="bootstrap", repeats=2)
    page = written(report)
    for tiles, fold in zip(zip(*(row[2] for row in grid(page)), strict=True), report.folds.to_pylist(), strict=True):
        assert sum(int(text) for shade, text in tiles if shade == "light") == 14
        assert sum(shade == "dark" for shade, _ in tiles) == fold["test_rows"]
    found = results(page)
    assert found["Training accuracy"] == 0.929  # naive Bayes gets only the sixth day wrong
    assert found[".632 estimate"] == round(report.accuracy_632, 3)


def test_many_classes_with_weights_costs_groups_and_repeats(duck, written):
    options = {"sample_weight": "w", "costs": {("c0", "c1"): 5}, "group": "team", "exclude": ["id"]}
    report = duck.db.validate(rows_of(20, 3), target="y", algorithm="naive_bayes", folds=2, repeats=2, **options)
    page = written(report)
    assert "secret" not in page and "id1" not in page
    shades = [[shade for shade, _ in tiles] for _, _, tiles in grid(page)]
    assert all(own == shades[at // 4 * 4] and own.count("dark") == 2 for at, own in enumerate(shades))
    _, _, y, guess, _ = zip(*predictions(page), strict=True)
    pairs = Counter(zip(y, guess, strict=True))
    expected = {
        "Pooled accuracy": metrics.accuracy_score(y, guess),
        "Macro precision": metrics.precision_score(y, guess, average="macro", zero_division=math.nan),
        "Macro F1": metrics.f1_score(y, guess, average="macro"),
        "Kappa": metrics.cohen_kappa_score(y, guess),
        "MCC": metrics.matthews_corrcoef(y, guess),
        "Cost per row": (sum(n for (a, b), n in pairs.items() if a != b) + 4 * pairs["c0", "c1"]) / 40,
    }
    assert {name: results(page)[name] for name in expected} == pytest.approx(expected, abs=0.0006)
    assert "n = 20, the number of different rows" in page


def test_a_large_table_gets_bands_and_no_names(duck, written):
    page = written(duck.db.validate(rows_of(120), target="y", algorithm="naive_bayes", folds=2, time="team"))
    assert [row[:3] for row in table_rows(page)[1:3]] == [["1", "40", "40"], ["2", "80", "40"]]
    assert "too large to show row by row" in page and "not used" in page and "id1" not in page and results(page)


def test_an_evaluation_has_no_folds_and_says_what_is_undefined(duck, written):
    model = duck.fit("id3", {"x": ["a", "b"], "y": ["-", HOSTILE]})
    page = written(model.evaluate("SELECT 'a' AS x, '-' AS y"))
    assert "no folds" in page and HOSTILE not in page
    found = results(page)
    assert found["Precision"] == f"undefined, because no row was predicted as {HOSTILE}"
    assert all(found[name].startswith("undefined, because") for name in ("Recall", "F1", "Kappa", "MCC", "ROC AUC"))


@pytest.mark.manual
def test_a_stored_model_names_its_rows_and_its_lesson_ends_in_the_short_form(duck, written, tmp_path):
    model = duck.db.train("m", **TENNIS)
    assert [row[0] for row in grid(written(model.validate()))] == [f"R{at}" for at in range(1, 15)]
    model.lesson(tmp_path / "model.html", exercise=True)
    seen = visible_text((tmp_path / "model.html").read_text(encoding="utf-8"))
    assert_in_order(seen, "dealt into 5 folds", "TP = ", "Accuracy = ?", "Baseline = ?", "validate().lesson")


@pytest.mark.manual
def test_the_reports_of_compare_and_promote(duck, written):
    entries = ["naive_bayes", ("knn", {"k": 3})]
    ranking = duck.db.compare(rows_of(16), target="y", algorithms=entries, method="loo")
    duck.db.train("m", **TENNIS)
    duck.db.train("m", **TENNIS, smoothing=5, activate=False)
    promotion = duck.db.promote("m", TENNIS["source"])
    for report in (*ranking.reports, promotion.candidate, promotion.active):
        assert results(written(report))["Accuracy"] == pytest.approx(report.accuracy, abs=6e-4)
    for report in ranking.reports:
        assert sum(row[2] == row[3] for row in predictions(written(report))) == round(16 * report.accuracy)


@pytest.mark.manual
def test_the_commands_write_a_lesson_and_refuse_a_bad_path_first(tmp_path):
    def run(*arguments):
        return commands.run(tmp_path, "validate", "--target", "Tenis", *arguments)

    ran = run(TENNIS["source"], "--folds", "2", "--lesson", "page.html", "--exercise", "--json")
    assert ran.stdout.startswith("{") and "Accuracy = ?" in visible_text((tmp_path / "page.html").read_text("utf-8"))
    assert "must end in .html" in run("absent.csv", "--lesson", "page.txt").stderr
    assert "Cannot write" in run("absent.csv", "--lesson", "nowhere/page.html").stderr
    assert "--lesson" in run("absent.csv", "--exercise").stderr


@pytest.mark.postgres
@pytest.mark.parametrize("splitting", [{"method": "loo"}, {"method": "bootstrap", "repeats": 2}])
def test_on_postgres(postgres_url, written, splitting):
    with sqlmine.connect(postgres_url) as db:
        page = written(db.validate(**TENNIS, **splitting))
    assert [row[0] for row in grid(page)] == [f"R{at}" for at in range(1, 15)] and results(page)
