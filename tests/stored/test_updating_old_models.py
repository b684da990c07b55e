"""Models of format 1 are updated if they hold enough."""

import lzma
from pathlib import Path

import pytest

import sqlmine


def test_an_old_model_is_updated_or_says_to_train_again(tmp_path):
    path = tmp_path / "old.duckdb"
    path.write_bytes(lzma.decompress((Path(__file__).parent / "format_1" / "models.duckdb.xz").read_bytes()))
    with sqlmine.connect(str(path)) as db:
        with pytest.raises(sqlmine.SqlmineError, match="Train again"):
            db.model("naive_bayes").update("things")
        old = db.model("boosting")  # its trees are in a table
        new = old.update("things", trees=1, learning_rate=1e-9)
        before, after = (sorted(model.predict("things")["probability"].to_pylist()) for model in (old, new))
        assert after == pytest.approx(before, abs=1e-8)
        assert (new.rows, new.parameters["trees"]) == (2 * old.rows, 5)
