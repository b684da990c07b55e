"""The catalogs that each release left on each engine, and what their models answered then. By default, format 1's."""

import json
import lzma
import multiprocessing
import os
import signal
import tarfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlparse

import pyarrow as pa
import pytest

import sqlmine
from sqlmine.backends.addresses import locate
from tests.support.data import mixed

FOLDER = Path(__file__).parent / "format_1"
EXPECTED = {
    name: answers
    for file in ("expected.txt", "expected_more.txt")
    for name, answers in json.loads((FOLDER / file).read_text()).items()
}
KERNEL_MACHINES = ["svm", "poly_svm", "auto_svm"]
FIRST = "SELECT * FROM things WHERE seq < 12"
# The start of each value of a column that training left out, and of the first landmark of "svm".
MARKS = ["MARKED-", "76699304757845"]


def unpacked(name, folder=FOLDER):
    return lzma.decompress((folder / name).read_bytes())


@contextmanager
def old_postgres(url, name, folder=FOLDER):
    """Gives the URL of a new database."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        own = url.replace("///postgres?", f"///{name}?")
        with psycopg.connect(own) as connection:
            connection.execute(unpacked("postgres.sql.xz", folder))
        yield own
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def for_spark(rows):
    """Spark holds a time of day as text."""
    return rows.cast(pa.schema(f.with_type(pa.string()) if pa.types.is_time(f.type) else f for f in rows.schema))


def unpack_on_spark(lab, fixtures):
    """Gives the database's folder."""
    catalog = lab.session.catalog
    folder = Path(urlparse(catalog.getDatabase(catalog.currentDatabase()).locationUri).path)
    with tarfile.open(fixtures / "spark.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def old_spark(lab):
    """Gives the folder of format 1's catalog."""
    lab.table(mixed(60).append_column("seq", [list(range(60))]), "things")
    return unpack_on_spark(lab, FOLDER) / "sqlmine_catalog"


def assert_answers(scored, expected, name):
    scored = scored.sort_by("seq").to_pydict()
    assert scored["prediction"] == expected["prediction"], name
    assert scored["probability"] == pytest.approx(expected["probability"], abs=1e-9), name


def assert_predictions_kept(db, names):
    for name in names:
        assert_answers(db.model(name).predict(FIRST), EXPECTED[name], name)


def assert_view_works(db, names=EXPECTED):
    scored = db.sql("SELECT * FROM scored ORDER BY seq").to_pydict()
    assert {name: scored[name] for name in names} == {name: EXPECTED[name]["prediction"] for name in names}


def _upgrade_until(connect, method, call):
    db, calls = connect(), iter(range(1, call + 1))
    original = getattr(db._catalog, method)

    def counted(*arguments):
        if next(calls) == call:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments)

    setattr(db._catalog, method, counted)
    db.upgrade()


def kill_upgrade(connect, method, call, start="fork"):
    """Upgrade in a child process, which gets a SIGKILL just before that call of the catalog's method."""
    process = multiprocessing.get_context(start).Process(target=_upgrade_until, args=(connect, method, call))
    process.start()
    process.join(120)
    process.kill()
    assert process.exitcode == -signal.SIGKILL


def _remote(url, database):
    db = sqlmine.connect(url)
    db.sql(f"USE {database}")
    return db


def kill_spark_upgrade(lab, method, call):
    if locate(lab.session)[0] == "spark":
        kill_upgrade(lambda: lab.db, method, call)
    else:  # gRPC does not survive a fork
        url, database = f"sc://{lab.session.client._builder.endpoint}", lab.session.catalog.currentDatabase()
        kill_upgrade(partial(_remote, url, database), method, call, start="spawn")
