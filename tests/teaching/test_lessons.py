import base64
import html
import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import sqlmine
from sqlmine import SqlmineError
from tests.support.data import EXAMPLES, mixed
from tests.support.labs import close_fit
from tests.support.pages import assert_in_order, lesson_of, visible_text

HOSTILE = '<script>alert(1)</script> "$x$" \\N'


def test_costs_explain_an_unlikely_answer(duck, tmp_path):
    row = {"age": "<=30", "income": "medium", "student": "yes", "credit_rating": "fair"}
    options = {"smoothing": 0, "costs": {("no", "yes"): 5}}
    # The textbook's probabilities for this row are 0.8045 and 0.1955.
    text = visible_text(lesson_of(duck, tmp_path, "buys_computer", "buys_computer", "naive_bayes", row, **options))
    assert_in_order(text, "no = 0.8045 × 1 = 0.805", "yes = 0.1955 × 5 = 0.977", "So the prediction is no")


def hostile_rows():
    rows = mixed(60).rename_columns({"x": HOSTILE}).to_pydict()
    return rows | {"y": [HOSTILE if y == "yes" else "_no" for y in rows["y"]]}


@pytest.mark.manual
def test_every_algorithm_has_a_lesson_in_which_labels_stay_text(duck, algorithm, tmp_path):
    duck.fit(algorithm, hostile_rows()).lesson(tmp_path / "lesson.html", row=2)
    page = (tmp_path / "lesson.html").read_text(encoding="utf-8")
    assert "<script" not in page and html.escape(HOSTILE) in page and "Always guessing" in page
    pictures = [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('base64,(.*?)"', page)]
    assert len(pictures) >= 3 and not any("script" in part.tag for picture in pictures for part in picture.iter())
    assert sum("<script>" in "".join(picture.itertext()) for picture in pictures) >= 3


def test_labels_stay_text_in_dot_and_mermaid(duck):
    model = duck.fit("id3", {"x": ['"]; a -> b <b>', "\\N"], "y": ["<script>", "|`x`|"]})
    assert "<script>" not in model.plot("dot") + model.plot("mermaid")
    assert re.fullmatch(
        r'(  n\d+(\["|\("| -->\|")([\w .,=-]|#\d+;|<br/>)*("\]|"\)|"\| n\d+)\n|  style .*\n)+',
        model.plot("mermaid")[13:],
    )
    drawn = {text.strip() for text in ElementTree.fromstring(model.plot().svg).itertext()}
    assert {"<script>", "|`x`|", "\\N", '"]; a -> b <b>'} <= drawn


def test_a_lesson_does_without_its_rows_and_cuts_what_is_large(duck, tmp_path):
    model = duck.fit("cart", mixed(600))
    duck.db.sql(f"DROP TABLE {duck.last_table}")
    model.lesson(tmp_path / "lesson.html")
    page = (tmp_path / "lesson.html").read_text(encoding="utf-8")
    assert "cannot be found" in page and "Left out: the cards of" in page and len(page) < 1_500_000
    with pytest.raises(SqlmineError, match="no picture"):
        model.plot("memberships")


REPLAY = """
import json, sys
sys.modules["sqlmine"] = None
import duckdb
connection = duckdb.connect(sys.argv[1], read_only=True)
results = []
for statement in connection.extract_statements(sys.stdin.read()):
    rows = connection.execute(statement.query).fetchall()
    if statement.type.name == "SELECT" and "ERROR(" not in statement.query:  # a guard has no step of its own
        results.append(rows)
print(json.dumps(results, default=float))
"""


@pytest.mark.manual
def test_the_script_replays_with_only_duckdb(algorithm, tmp_path):
    path = tmp_path / "course.duckdb"
    with sqlmine.connect(path) as db:
        db.sql(f"CREATE TABLE t AS FROM read_csv('{EXAMPLES}/penguins.csv', nullstr = 'NA')")
        options = {} if algorithm == "cart" else close_fit(algorithm)
        model = db.train("m", "t", target="sex", algorithm=algorithm, **options)
        script, steps = db.model("m").training_sql(), model.replay_steps()
    replayed = json.loads(subprocess.check_output([sys.executable, "-c", REPLAY, path], input=script, text=True))
    assert ("needs a Python UDF" in script) == (algorithm in ("chaid", "svm", "neural_net"))
    if algorithm in ("id3", "cart", "naive_bayes", "knn", "chaid"):
        shown = [
            list(map(list, zip(*step.result.to_pydict().values(), strict=True)))
            for step in steps
            if step.result is not None and not step.is_check
        ]
        assert [rows[:200] for rows in replayed] == [list(map(pytest.approx, rows)) for rows in shown]


@pytest.mark.manual
def test_the_page_in_a_browser(duck, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    duck.fit("id3", hostile_rows(), max_depth=2).lesson(tmp_path / "lesson.html")
    # A frame around the page reports what the browser made of it.
    probe = """<iframe src="lesson.html" width="420" onload="const page = this.contentDocument;
        document.title = JSON.stringify([page.scripts.length, page.images.length,
          [...page.images].every(image => image.naturalWidth > 100),
          page.documentElement.scrollWidth <= 420, page.querySelectorAll('tr.winner').length > 0])"></iframe>"""
    (tmp_path / "probe.html").write_text(probe)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dumped = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    # The pictures are the tree, the regions, the importance and the ROC curve.
    assert json.loads(re.search("<title>(.*?)</title>", dumped)[1]) == [0, 4, True, True, True]


def test_a_lesson_says_that_its_source_has_changed(duck, tmp_path):
    duck.db.sql("CREATE TABLE t AS SELECT i AS x, i > 4 AS y, i % 5 AS w FROM range(10) r(i)")
    model, path = duck.db.train("m", "t", target="y", algorithm="id3", sample_weight="w"), tmp_path / "lesson.html"
    model.lesson(path)
    assert "not what the model learnt from" not in path.read_text()
    duck.db.sql("DELETE FROM t WHERE x = 1")
    model.lesson(path)
    assert "The source has 7 labelled rows now" in path.read_text()
