"""The main job: train a tree on the Palmer penguins, then call it from plain SQL."""

from pathlib import Path

import sqlmine
from sqlmine.reports.tables import as_text

DATA = Path(__file__).parent / "data" / "penguins.csv"
QUERY = """\
SELECT species, sqlmine_predict('species', p) AS predicted, count(*) AS penguins
FROM penguins p
GROUP BY ALL ORDER BY ALL"""

with sqlmine.connect() as db:
    db.sql(f"CREATE TABLE penguins AS FROM read_csv($${DATA}$$, nullstr = 'NA')")
    model = db.train("species", "penguins", target="species")
    print(model, QUERY, as_text(db.sql(QUERY)), sep="\n\n")
