import os

import pytest
from hypothesis import HealthCheck, settings

from sqlmine.algorithms import REGISTRY
from tests.support.labs import DuckDBLab
from tests.support.servers import PostgresLab, SparkLab, postgres_server, spark_connect_server, spark_session

# Each pytest worker has one core to itself.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

QUICK_SPARK = {
    # On tables this small, compiling each query's code costs more than interpreting it.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
}


def pytest_addoption(parser):
    text = "run Spark's tests over Spark Connect: 'local' starts a server, or give the URL of one on this machine"
    parser.addoption("--spark-connect", metavar="SERVER", help=text)


@pytest.fixture
def duck():
    """A lab on an in-memory DuckDB."""
    with DuckDBLab() as lab:
        yield lab


@pytest.fixture(scope="session")
def postgres_url():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def spark_connect_url(request, tmp_path_factory):
    if (url := request.config.getoption("--spark-connect") or "").startswith("sc://"):
        yield url
    else:
        with spark_connect_server(tmp_path_factory.mktemp("warehouse"), **QUICK_SPARK) as url:
            yield url


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    if request.config.getoption("--spark-connect"):
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession(request.getfixturevalue("spark_connect_url"))
    else:
        session = spark_session(tmp_path_factory.mktemp("warehouse"), **QUICK_SPARK)
    yield session
    session.stop()


@pytest.fixture
def on_postgres(postgres_url):
    with PostgresLab(postgres_url) as lab:
        yield lab


@pytest.fixture
def on_spark(spark):
    with SparkLab(spark) as lab:
        yield lab


@pytest.fixture(
    params=[
        "duck",
        pytest.param("on_postgres", marks=pytest.mark.postgres),
        pytest.param("on_spark", marks=pytest.mark.spark_full),
    ]
)
def lab(request):
    """A lab on each engine in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=list(REGISTRY))
def algorithm(request):
    return request.param
