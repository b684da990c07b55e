"""The course's tables, in a database in memory."""

from pathlib import Path

import pyarrow as pa

import sqlmine
from sqlmine.reports.tables import as_text

DATA = Path(__file__).parent.parent / "data"


def connect():
    db = sqlmine.connect()
    for file in DATA.glob("*.csv"):
        # Without BOOLEAN among the candidates, yes and no stay as they are written.
        options = "nullstr = 'NA', auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR']"
        db.sql(f"CREATE TABLE {file.stem} AS FROM read_csv($${file}$$, header = true, {options})")
    return db


def show(title, result):
    print(f"\n## {title}\n\n{as_text(result, digits=4) if isinstance(result, pa.Table) else result}")


def results(model, title):
    """The results of the training steps whose title has these words."""
    return [step.result for step in model.replay_steps() if title in step.title]
