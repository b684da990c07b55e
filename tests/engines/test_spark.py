import subprocess
import sys

import pytest

from sqlmine import SqlmineError
from tests.support.data import ROOT

pytestmark = pytest.mark.spark

ROWS = {"x": [1, 9], "y": ["A", "B"]}


def test_a_failed_publication_leaves_the_earlier_version_and_is_cleared(on_spark, monkeypatch):
    from sqlmine.backends.spark.files import Folder

    settings = on_spark.session.conf.getAll
    on_spark.fit("naive_bayes", ROWS)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "move", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        on_spark.fit("knn", ROWS)
    assert on_spark.db.models()["algorithm"].to_pylist() == ["naive_bayes"]
    on_spark.db.activate("m", 1)
    assert len((on_spark.db._catalog._folder / "models").names()) == 1
    assert on_spark.session.conf.getAll == settings and on_spark.work_tables() == []


def test_data_frames_tables_and_views(on_spark):
    frame = on_spark.session.table(on_spark.table(ROWS))
    model = on_spark.db.train("m", frame, target="y", algorithm="naive_bayes")
    model.predict(frame, into="scored")
    assert on_spark.column("SELECT prediction FROM scored ORDER BY x") == ["A", "B"]
    with pytest.raises(SqlmineError, match="never replace"):
        model.predict("SELECT x FROM scored", into="scored", replace=True)
    with pytest.raises(SqlmineError, match="m@1"):
        on_spark.db.sql("CREATE VIEW v AS SELECT sqlmine_predict('m', s) AS p FROM scored s")
    on_spark.db.sql("CREATE VIEW v AS SELECT sqlmine_predict('m@1', s) AS p FROM scored s")
    assert on_spark.column("SELECT p FROM v ORDER BY p") == ["A", "B"]


def test_the_command_line_finds_models_from_another_process(spark, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "sqlmine", *map(str, arguments), "--db", "local[1]"]
        return subprocess.check_output(command, cwd=tmp_path, text=True, stderr=subprocess.DEVNULL)

    students = ROOT / "examples" / "data" / "students.csv"
    run("train", students, "--target", "result", "--algorithm", "naive_bayes", "--no-estimate")
    assert run("sql", "SELECT sqlmine_predict_students(7, 7) AS p", "--csv") == "p\nPass\n"


def test_spark_reads_a_doubled_quote_as_one(spark):
    assert spark.sql("SELECT 'it''s'").first()[0] == "it's"
