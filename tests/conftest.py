import os

import pytest
from hypothesis import HealthCheck, settings

from sqlmine.classifiers import REGISTRY
from tests.support.labs import DuckDBLab

# Each pytest worker has one core to itself.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def duck():
    """A lab on an in-memory DuckDB."""
    with DuckDBLab() as lab:
        yield lab


@pytest.fixture
def lab(duck):
    return duck


@pytest.fixture(params=list(REGISTRY))
def algorithm(request):
    return request.param
