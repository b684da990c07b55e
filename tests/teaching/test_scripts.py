"""The SQL that a student reads: how long it is, that it runs without sqlmine, and what an edited row does to it."""

import os
import re
from pathlib import Path

import duckdb
import pytest

import sqlmine
from sqlmine.algorithms import REGISTRY
from tests.support.data import EXAMPLES

SNAPSHOTS = Path(__file__).parent / "snapshots"
TARGETS = {"tenis": "Tenis", "buys_computer": "buys_computer", "students": "result", "weekend": "decision"}
TARGETS["tenure"] = "tenured"
LESSONS = {
    "id3": ("tenis", {}),
    "c45": ("tenis", {}),
    "cart": ("tenis", {"prune": False}),
    "chaid": ("tenis", {}),
    "quest": ("tenis", {"prune": False}),
    "naive_bayes": ("buys_computer", {}),
    "knn": ("students", {"k": 3, "scale": False}),
    "logistic": ("tenure", {"exclude": ["name"]}),
    "svm": ("students", {}),
    "neural_net": ("students", {"hidden": (2,)}),
    "genetic": ("tenis", {"population": 10}),
    "fuzzy": ("students", {}),
    "random_forest": ("tenis", {"trees": 3}),
    "boosting": ("tenis", {"trees": 2}),
}


def connected(table, edit=None):
    connection = duckdb.connect()
    options = "auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR']"
    connection.execute(f"CREATE TABLE {table} AS FROM read_csv('{EXAMPLES / table}.csv', header = true, {options})")
    if edit:
        connection.execute(edit)
    return connection


def trained(algorithm, table=None, edit=None):
    table, options = table or LESSONS[algorithm][0], LESSONS[algorithm][1]
    db = sqlmine.connect(connected(table, edit))
    return db.train("m", table, target=TARGETS[table], algorithm=algorithm, **options)


def code_lines(sql):
    """A line that is over 100 characters long counts as the lines that it would fill."""
    lines = [line for line in sql.splitlines() if line.strip() and not line.strip().startswith("--")]
    return sum(-(-len(line) // 100) for line in lines)


def run(script, connection):
    """The results of the script's SELECTs, but for its guards, with their rows in order and their numbers rounded."""
    results = []
    for statement in connection.extract_statements(script):
        rows = connection.execute(statement.query).fetchall()
        if statement.type.name == "SELECT" and "ERROR(" not in statement.query:
            results.append(sorted(re.sub(r"-?\d+\.\d+(e-?\d+)?", _rounded, repr(row)) for row in rows))
    return results


def _rounded(number):
    return f"{round(float(number[0]), 7) + 0:.6g}"


def test_every_algorithm_has_a_lesson_here():
    assert set(LESSONS) == set(REGISTRY) - {"auto"}


@pytest.mark.parametrize("algorithm", LESSONS)
def test_the_sql_is_as_in_its_snapshot_and_runs(algorithm):
    """After a change that is meant, run this with SQLMINE_SNAPSHOTS=update, and read the diff."""
    model, table = trained(algorithm), LESSONS[algorithm][0]
    script, scoring = model.training_sql(), model.prediction_sql(table, dialect="duckdb")
    client = connected(table)
    assert run(script, client) == run(script, client) != []
    assert client.sql(scoring).to_arrow_table()["prediction"] == model.predict(table)["prediction"]

    # The last digits of a fitted number depend on the machine.
    text = re.sub(r"\d+\.\d{7,}", lambda number: f"{float(number[0]):.3g}", f"{script}\n-- Scoring\n{scoring};\n")
    snapshot = SNAPSHOTS / f"{algorithm}.sql"
    if os.environ.get("SQLMINE_SNAPSHOTS") == "update":
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("algorithm", "training", "scoring", "shown"),
    [
        ("id3", 80, 35, ["-SUM(p * LOG2(p))", "THEN 'Evet'"]),
        ("cart", 220, 45, ["1 - SUM(p * p)", "THEN 'Evet'"]),
        ("naive_bayes", 35, 45, ["/ 12"]),
        ("knn", 35, 35, ["ORDER BY distance"]),
    ],
)
@pytest.mark.parametrize("from_file", [False, True])
def test_the_sql_of_a_textbook_table_fits_on_slides(algorithm, training, scoring, shown, from_file, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    table, options = LESSONS[algorithm]
    source = f"{table}.csv" if from_file else table
    model = sqlmine.connect(connected(table)).train("m", source, target=TARGETS[table], algorithm=algorithm, **options)
    script, query = model.training_sql(), model.prediction_sql(source)
    assert code_lines(script) <= training and code_lines(query) <= scoring
    assert [text for text in shown if text not in script + query] == []


def edits(table, columns, rows):
    """Each puts the value of another row into a cell, or nothing, or a value that the column has never had."""
    for column in columns:
        other = f'(SELECT MIN(o."{column}") FROM {table} o WHERE o."{column}" <> {table}."{column}")'
        for row in rows:
            yield f'UPDATE {table} SET "{column}" = {other} WHERE rowid = {row}'
        yield f'UPDATE {table} SET "{column}" = NULL WHERE rowid = 1'
        yield f"""UPDATE {table} SET "{column}" = '99' WHERE rowid = 2"""


def assert_right_or_stopped(algorithm, columns, rows):
    """Gives how many edits the script ran through."""
    table, script, ran = LESSONS[algorithm][0], trained(algorithm).training_sql(), 0
    for edit in edits(table, columns, rows):
        try:
            results = run(script, connected(table, edit))
        except duckdb.InvalidInputException as error:
            assert re.search("(?i)train again", str(error)), edit
        else:
            fresh = run(trained(algorithm, edit=edit).training_sql(), connected(table, edit))
            assert results == fresh, edit
            ran += 1
    return ran


@pytest.mark.parametrize("algorithm", LESSONS)
def test_after_an_edit_a_script_gives_what_training_again_gives_or_stops(algorithm):
    model = trained(algorithm)
    assert_right_or_stopped(algorithm, [model.features[0], model.target], [0, 2])


@pytest.mark.manual
@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "naive_bayes"])
def test_after_an_edit_of_any_cell(algorithm):
    model = trained(algorithm)
    assert assert_right_or_stopped(algorithm, [*model.features, model.target], range(14)) > 10


def test_balanced_weights_do_not_outlast_the_class_sizes():
    db = sqlmine.connect(client := connected("tenis"))
    script = db.train("m", "tenis", target="Tenis", algorithm="naive_bayes", class_weight="balanced").training_sql()
    assert run(script, client)
    with pytest.raises(duckdb.Error, match="sizes have changed"):
        run(script, connected("tenis", """UPDATE tenis SET "Tenis" = 'Evet' WHERE "Gün" = 'R1'"""))


def test_an_edit_gives_the_new_gain_or_names_the_choice_that_has_changed():
    script = trained("id3").training_sql()
    # With the first day mild, temperature has hot 2:1, mild 4:3 and cool 3:1:
    # 0.9403 - 3/14 * 0.9183 - 7/14 * 0.9852 - 4/14 * 0.8113 = 0.0191
    results = run(script, connected("tenis", """UPDATE tenis SET "Sıcaklık" = 'Ilık' WHERE "Gün" = 'R1'"""))
    assert any("Sıcaklık" in row and "0.0191" in row for result in results for row in result)
    with pytest.raises(duckdb.Error, match="Node 1 "):
        run(script, connected("tenis", """UPDATE tenis SET "Tenis" = IF("Nem" = 'Normal', 'Evet', 'Hayır')"""))
