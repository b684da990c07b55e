"""A wrong call gets a short error on PostgreSQL and Spark."""

import psycopg
import pytest

from sqlmine import SqlmineError
from tests.support.data import mixed


@pytest.mark.postgres
@pytest.mark.parametrize("missing", ["z", "colour"])
def test_a_missing_column_takes_a_few_lines_in_any_client(on_postgres, missing):
    on_postgres.fit("naive_bayes", mixed(30))
    query = f"SELECT sqlmine_predict('m', (t)) FROM {on_postgres.table(mixed(3).drop_columns(missing))} t"
    with on_postgres.client() as connection, pytest.raises(psycopg.Error, match="The model needs this") as caught:
        connection.execute(query)
    assert f'"{missing}"' in str(caught.value).splitlines()[0] and len(str(caught.value)) < 400
    with pytest.raises(SqlmineError, match=f'The row has no column "{missing}"'):
        on_postgres.db.sql(query)


@pytest.mark.spark
def test_spark_asks_for_a_constant_name(on_spark):
    with pytest.raises(SqlmineError, match="name must be a constant"):
        on_spark.db.sql("SELECT sqlmine_predict(name, t) FROM (SELECT 'm' AS name) t")
