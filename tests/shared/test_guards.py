"""A training script on edited rows, on each engine."""

import duckdb
import pytest

from tests.support.data import EXAMPLES

ROWS = f"SELECT * FROM read_csv('{EXAMPLES}/tenis.csv', header = true) AS t(day, outlook, heat, humidity, wind, play)"
# Each gives a new branch: the first under sunny days, which are node 3, and the second under rainy days, node 4.
HUMID, GALE = "IF(day = 'R1', 'Nemli', humidity) AS humidity", "IF(day = 'R6', 'Sert', wind) AS wind"
OTHER_ROOT = "IF(day = 'R3', 'Hayır', play) AS play"


def script_after(lab, *edits):
    """Trains on the rows, and then edits them."""
    script = lab.db.train("m", lab.table(ROWS, "days"), target="play", algorithm="id3").training_sql()
    lab.db.sql("DROP VIEW days" if lab.engine == "spark" else "DROP TABLE days")
    lab.table(f"SELECT * REPLACE ({', '.join(edits)}) FROM ({ROWS})", "days")
    return script


def run(lab, script):
    for statement in script.split(";\n"):
        if any(not line.startswith("--") for line in statement.strip().splitlines()):
            lab.db.sql(statement)


def test_an_edit_that_keeps_the_splits_gives_the_new_gain(lab):
    run(lab, script_after(lab, "IF(day = 'R1', 'Ilık', heat) AS heat"))
    # 0.9403 - 3/14 * 0.9183 - 7/14 * 0.9852 - 4/14 * 0.8113
    assert lab.column("SELECT gain FROM sqlmine_depth_0 WHERE attribute = 'heat'") == [pytest.approx(0.0191, abs=5e-5)]


@pytest.mark.parametrize(("edits", "node"), [([GALE], 4), ([HUMID, GALE], 3), ([OTHER_ROOT], 1)])
def test_the_first_node_that_differs_is_named(lab, edits, node):
    script = script_after(lab, *edits)
    with pytest.raises(Exception, match=f"Node {node} would now differ"):
        run(lab, script)


def test_the_message_does_not_depend_on_which_thread_is_first(duck):
    script = script_after(duck, HUMID, GALE)
    duck.connection.execute("SET threads = 8")
    for _ in range(20):
        with pytest.raises(duckdb.Error, match="Node 3 would now differ"):
            duck.connection.execute(script)
