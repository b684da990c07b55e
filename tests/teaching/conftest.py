import pytest


@pytest.fixture
def no_pictures(monkeypatch):
    """As if the extra "plot" were not installed, since drawing takes most of a lesson's time."""
    monkeypatch.setattr("sqlmine.reports.picture.find_spec", lambda _: None)
