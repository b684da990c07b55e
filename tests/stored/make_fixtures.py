"""Writes the fixtures of the present format: python -m tests.stored.make_fixtures

Run it once, when a format is introduced. The fixtures of a released format never change.
"""

import json
import lzma
import tempfile
from pathlib import Path

import sqlmine
from sqlmine.algorithms import REGISTRY
from sqlmine.store.migrations import FORMAT
from tests.support.data import mixed
from tests.support.labs import quick

VARIANTS = {name: quick(name) for name in REGISTRY} | {
    "svm": {"algorithm": "svm", "landmarks": 12},
    "linear_svm": {"algorithm": "svm", "kernel": "linear", "threshold": 0.3},
}


def main():
    folder = Path(__file__).parent / f"format_{FORMAT}"
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        path, expected = Path(scratch, "models.duckdb"), {}
        with sqlmine.connect(path) as db:
            db._engine.connection.from_arrow(mixed(60)).to_table("things")
            for name, options in VARIANTS.items():
                model = db.train(name, "things", target="y", **options)
                model.save(folder / f"{name}.json")
                expected[name] = model.predict("things").select(["prediction", "probability"]).slice(0, 12).to_pydict()
        (folder / "models.duckdb.xz").write_bytes(lzma.compress(path.read_bytes()))
    (folder / "expected.txt").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
