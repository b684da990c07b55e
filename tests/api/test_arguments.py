"""A call with the wrong arguments says what to pass."""

import inspect

import pytest

import sqlmine
from sqlmine import SqlmineError

ROWS = {"x": [1, 9], "y": ["A", "B"]}


def test_a_wrong_argument_gets_its_fix(duck):
    model, table = duck.fit("id3", ROWS), duck.last_table
    calls = {
        r"pass it to train\(\.\.\., threshold=": lambda: model.predict(table, threshold=0.3),
        'Did you mean "into"': lambda: model.predict(table, int="out"),
        'Did you mean "read_only"': lambda: sqlmine.connect(readonly=True),
        r"Call it as train\(name, source, target=\.\.\.\)": lambda: duck.db.train("m", table, "y"),
        "missing a required.*'source'": lambda: model.evaluate(),
    }
    for message, call in calls.items():
        with pytest.raises(SqlmineError, match=message):
            call()


def test_no_public_method_takes_an_unknown_keyword(duck):
    for owner in (duck.fit("id3", ROWS), duck.db):
        for name, _ in inspect.getmembers(type(owner), inspect.isfunction):
            if not name.startswith("_"):
                with pytest.raises(SqlmineError):
                    getattr(owner, name)(nonsense=1)
