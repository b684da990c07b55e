"""The catalog, and whatever leaves it, holds no training data that the model does not need."""

import json
import lzma
import re
import subprocess
from pathlib import Path

import pytest

from sqlmine import SqlmineError
from sqlmine.store.format_1 import redacted
from tests.support.labs import close_fit, quick
from tests.support.pages import decoded

# Every value of an excluded or a left-out column has the mark. So has each salary, and no midpoint of two.
PEOPLE = """
SELECT 'QZX' || i AS ssn, 7654000 + i AS id, 'QZX' || i % 3 AS religion, 'QZX' AS country,
  50000.4321::DOUBLE + 37 * i AS salary, ['a', 'b', 'c'][i % 3 + 1] AS team,
  CASE WHEN (i % 100 > 60) <> (i % 3 = 1) THEN 'yes' ELSE 'no' END AS y
FROM range({}) r(i)
"""
MARK = re.compile(r"QZX|7654\d\d\d(?!\d)(?<![\d.]\d{7})", re.IGNORECASE)
SALARY = re.compile(r"\b5\d{4}\.432(?:1|09999)")
BRIEF = {"max_depth": 2, "generations": 2, "max_iter": 5, "epochs": 5}
TRAINING = {"target": "y", "exclude": ["religion"]}


def text_of(folder):
    return "\n".join(file.read_text(encoding="utf-8") for file in Path(folder).rglob("*") if file.is_file())


def results_of(steps):
    return [step.result and step.result.to_pydict() for step in steps]


def lesson_of(model, folder, **arguments):
    model.lesson(folder / "lesson.html", **arguments)
    return decoded((folder / "lesson.html").read_text(encoding="utf-8"))


def test_no_marked_value_is_stored_saved_or_exported(duck, algorithm, tmp_path):
    table = duck.table(PEOPLE.format(120))
    trained = duck.db.train("m", table, **TRAINING, **quick(algorithm) | close_fit(algorithm, BRIEF))
    stored = duck.db.model("m")
    stored.save(tmp_path / "m.json")
    duck.db.sql(f"DROP TABLE {table}")
    duck.connection.execute(f"EXPORT DATABASE '{tmp_path}/dump'")
    assert "Count the rows of each class" in text_of(tmp_path)
    texts = [text_of(tmp_path), stored.export(), trained.training_sql(), str(results_of(trained.steps))]
    assert not MARK.findall("\n".join(texts))
    assert not SALARY.findall(str(results_of(stored.steps)))
    assert sum("training rows" in notice for notice in stored.notices) == (algorithm in ("knn", "svm"))
    if algorithm in ("knn", "svm"):  # their rows are standardised, so they have no mark
        assert not any("VALUES" in step.sql for step in stored.steps)

    replayed = stored.replay_steps(duck.table(PEOPLE.format(120)))
    assert not MARK.findall(str(results_of(replayed)))
    assert SALARY.findall(str(results_of(replayed)))
    for ran, again in zip(trained.steps, replayed, strict=True):
        if ran.result_sql:  # a work table, which only a replay reads
            assert ran.result is None and (ran.is_check or again.result is not None), ran.title
        elif not ran.is_check:
            assert (ran.result and ran.result.shape) == (again.result and again.result.shape), ran.title


@pytest.mark.postgres
def test_no_marked_value_is_in_a_dump_of_postgres(on_postgres, postgres_url, tmp_path, no_pictures):
    table = on_postgres.table(PEOPLE.format(120))
    for algorithm in ("cart", "naive_bayes", "knn", "logistic"):
        on_postgres.db.train(algorithm, table, **TRAINING, **quick(algorithm))
    page = lesson_of(on_postgres.db.model("cart"), tmp_path)
    assert "not stored" not in page and not MARK.findall(page)
    on_postgres.db.sql(f"DROP TABLE {table}")
    program = max(Path("/usr/lib/postgresql").glob("*/bin/pg_dump"), default="pg_dump")
    dump = subprocess.check_output([program, postgres_url], text=True)
    assert "The prior of each class" in dump and not MARK.findall(dump)


def test_rare_categories_that_were_pooled_are_not_stored(duck, tmp_path):
    towns = [f"QZX\u00a0{at}" for at in range(30)] + ["qzx 1"] + ["a", "b"] * 60
    lines = [f"{town},QZX{at // 2},{town == 'a'}" for at, town in enumerate(towns)]
    lines[-1] = "b,qzx1,False"
    (tmp_path / "t.csv").write_text("\n".join(["town,household,y", *lines]), encoding="utf-8")
    model = duck.db.train("m", tmp_path / "t.csv", target="y", algorithm="naive_bayes", min_frequency=5)
    assert model.features == ["town"] and sum("typed in two ways" in notice for notice in model.notices) == 2
    duck.connection.execute(f"EXPORT DATABASE '{tmp_path}/dump'")
    assert not MARK.findall(text_of(tmp_path / "dump"))
    for steps in (model.steps, duck.db.model("m").replay_steps()):
        assert not re.search(r"(?i)QZX\d", str(results_of(steps)))


def test_rows_that_a_query_lists_are_not_stored(duck, tmp_path):
    query = "SELECT * FROM (VALUES ('QZX1', 1, 'a'), ('QZX2', 2, 'a'), ('QZX3', 3, 'b')) t(ssn, x, y)"
    model = duck.db.train("m", query, target="y", algorithm="id3")
    duck.connection.execute(f"EXPORT DATABASE '{tmp_path}/dump'")
    assert not MARK.findall(text_of(tmp_path) + model.training_sql())
    assert model.replay_steps() and duck.db.model("m").replay_steps(query)


@pytest.mark.parametrize("rows", [100, 101])
def test_a_lesson_prints_one_identifier_and_only_for_a_small_table(duck, tmp_path, no_pictures, rows):
    trained = duck.db.train("m", duck.table(PEOPLE.format(rows)), algorithm="naive_bayes", **TRAINING)
    for model in (trained, duck.db.model("m")):
        page = lesson_of(model, tmp_path)
        assert re.findall(r"QZX\d*|7,?654,?0\d\d", page) == [f"QZX{at}" for at in range(16) if rows == 100]


@pytest.mark.manual
def test_no_marked_value_is_on_a_page_or_in_its_pictures(duck, algorithm, tmp_path):
    """On so few rows, a lesson shows each of them."""
    table, excluded = duck.table(PEOPLE.format(16)), ["religion", "ssn", "id"]
    model = duck.db.train("m", table, target="y", exclude=excluded, **quick(algorithm) | close_fit(algorithm, BRIEF))
    page = lesson_of(model, tmp_path)
    assert "share of the importance" in page and not MARK.findall(page)


@pytest.mark.parametrize(("rows", "excluded", "named"), [(100, [], 100), (101, [], 0), (20, ["ssn", "id"], 0)])
def test_a_validations_lesson_names_only_the_rows_of_a_small_table(duck, tmp_path, no_pictures, rows, excluded, named):
    options = {"target": "y", "algorithm": "naive_bayes", "exclude": ["religion", *excluded], "folds": 2}
    page = lesson_of(duck.db.validate(duck.table(PEOPLE.format(rows)), **options), tmp_path)
    assert set(re.findall(r"QZX\d*|7,?654,?\d\d\d", page)) == {f"QZX{at}" for at in range(named)}


def test_a_lesson_does_without_the_results_that_it_cannot_get_again(duck, tmp_path, no_pictures):
    table = duck.table(PEOPLE.format(40))
    duck.db.train("m", table, algorithm="id3", max_depth=1, **TRAINING)
    model = duck.db.model("m")
    page = lesson_of(model, tmp_path)
    assert "not stored" not in page and "next_place" in page.split("</details>", 1)[1]
    duck.db.sql(f"UPDATE {table} SET salary = 50001 WHERE id = 7654037")  # the tree stays the same, but not the gains
    with pytest.raises(SqlmineError, match="the rows have changed"):
        model.replay_steps()
    duck.db.sql(f"DROP TABLE {table}")
    page = lesson_of(model, tmp_path)
    assert "not stored. The training rows cannot be found" in page and '<tr class="winner">' in page


def test_format_1_is_cleared():
    """The fixture has the steps and the definitions that version 0.1 stored for 120 PEOPLE."""
    fixture = Path(__file__).parent / "format_1_steps.json.xz"
    for algorithm, (steps, definition) in json.loads(lzma.decompress(fixture.read_bytes())).items():
        assert MARK.search(json.dumps(steps)), algorithm
        kept, same = redacted([*steps, steps[0] | {"title": "An unknown step"}], definition)
        assert same == definition and kept.pop()["result"] is None
        assert not MARK.findall(json.dumps([kept, same])), algorithm
        assert not SALARY.findall(json.dumps([step["result"] for step in kept])), algorithm
        assert [step["sql"] for step in kept] == [step["sql"] for step in steps]
        for before, after in zip(steps, kept, strict=True):
            for deciding in {"gain", "chosen", "log_p", "prior", "likelihood", "loss"} & set(before["result"] or ()):
                assert after["result"][deciding] == before["result"][deciding]
