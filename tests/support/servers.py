"""A throwaway PostgreSQL server and a local Spark, and labs on them."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pyarrow as pa
from psycopg.conninfo import conninfo_to_dict

import sqlmine
from sqlmine.sources.opening import open_source
from tests.support.labs import Lab


@contextmanager
def postgres_server():
    """Gives the URL of a server that listens on a socket only. Its default collation is not bytewise."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
    assert found, "PostgreSQL's server is not installed"
    programs = Path(found[0]).parent
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="sqlmine-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run(
                [programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True, capture_output=True
            )

        run(
            "initdb",
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
            "--locale=C.UTF-8",
            "--locale-provider=icu",
            "--icu-locale=en",
        )
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        try:
            yield f"postgresql:///postgres?host={folder}&user=postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def pgbouncer(url, connections):
    """Gives the URL of a pooler in transaction mode, which takes turns among its connections to the server."""
    program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
    server, user = conninfo_to_dict(url), "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="sqlmine-") as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "pool.ini").write_text(
            f"[databases]\npool = host={server['host']} dbname={server['dbname']} user={server['user']}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nauth_type = any\npool_mode = transaction\n"
            f"default_pool_size = {connections}\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "-q", "pool.ini"], cwd=folder, user=user) as process:
            try:
                while not Path(folder, ".s.PGSQL.6432").exists():
                    assert process.poll() is None, "PgBouncer did not start"
                    time.sleep(0.05)
                yield f"postgresql:///pool?host={folder}&port=6432&user={server['user']}"
            finally:
                process.terminate()


def _spark_settings(folder, settings):
    import pyspark

    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
        SPARK_HOME=str(Path(pyspark.__file__).parent),
        SPARK_SCALA_VERSION="2.13",
    )
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": str(folder),
    } | settings


def spark_session(folder, master="local[1]", **settings):
    from pyspark.sql import SparkSession

    return SparkSession.builder.master(master).config(map=_spark_settings(folder, settings)).getOrCreate()


@contextmanager
def spark_connect_server(folder, **settings):
    """Gives the URL of a Spark Connect server in a process of its own, which listens on 127.0.0.1 only."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    address = {"spark.connect.grpc.binding.address": host, "spark.connect.grpc.binding.port": port}
    options = [f"--conf={name}={value}" for name, value in _spark_settings(folder, settings | address).items()]
    program, main = f"{os.environ['SPARK_HOME']}/bin/spark-submit", "org.apache.spark.sql.connect.service"
    command = [program, "--master=local[1]", f"--class={main}.SparkConnectServer", *options, "spark-internal"]
    with (
        tempfile.TemporaryDirectory(prefix="sqlmine-") as home,
        Path(home, "log").open("w") as log,
        subprocess.Popen(command, cwd=home, stdout=log, stderr=log) as process,
    ):
        try:
            while not _is_listening(host, port):
                assert process.poll() is None, Path(log.name).read_text()
                time.sleep(0.2)
            yield f"sc://{host}:{port}"
        finally:
            process.terminate()


def _is_listening(host, port):
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


class PostgresLab(Lab):
    engine = "postgres"

    def __init__(self, url):
        self.url, self.schema = url, f"lab_{next(self.names)}"
        self.db = sqlmine.connect(url)
        self.db.sql(f"CREATE SCHEMA {self.schema}; SET search_path = {self.schema}")

    def __exit__(self, *_):
        self.db.close()

    def url_for(self, role="postgres"):
        return f"{self.url.replace('user=postgres', f'user={role}')}&options=-csearch_path%3D{self.schema}"

    def client(self, role="postgres"):
        """A connection without sqlmine."""
        return psycopg.connect(self.url_for(role), autocommit=True)

    def role(self, name, options=""):
        """A new role that may use the schema, and nothing in it."""
        role = f"{name}_{self.schema}"
        self.db.sql(f"CREATE ROLE {role} LOGIN {options}; GRANT USAGE ON SCHEMA {self.schema} TO {role}")
        return role

    def version_objects(self):
        """The ids of the versions that have a table or a function."""
        return set(
            self.column(f"""
                SELECT substring(name FROM '^sqlmine_(?:a|rows)_([0-9a-f]{{12}})')
                FROM (SELECT proname, pronamespace FROM pg_proc UNION ALL SELECT relname, relnamespace FROM pg_class)
                  AS objects(name, schema)
                WHERE schema = '{self.schema}'::regnamespace AND name ~ '^sqlmine_(a|rows)_'""")
        )

    def live_ids(self):
        return set(self.column("SELECT id FROM sqlmine_versions WHERE algorithm IS NOT NULL"))

    def store(self, name, rows):
        with open_source(self.db._engine, rows) as uploaded:
            self.db.sql(f"CREATE TABLE {name} AS SELECT * FROM {uploaded.relation.name}")

    def score(self, model, rows):
        """The stored functions, as any client calls them, must agree too."""
        labels, shares = super().score(model, rows)
        if set(model.features) <= set(pa.table(rows).column_names):
            call = f"sqlmine_predict('{model.name}@{model.version}', t)"
            stored = self.db._engine.records(f"SELECT {call} FROM {self.last_table} t ORDER BY seq")
            assert [text for (text,) in stored] == list(map(label_text, labels))
        return labels, shares

    def shares(self, model, column):
        return [{label: dict(pairs)[label_text(label)] for label in model.classes} for pairs in column.to_pylist()]

    def work_tables(self):
        return self.column("SELECT relname::text FROM pg_class WHERE relnamespace = pg_my_temp_schema()")


def label_text(label):
    return str(label).lower() if isinstance(label, bool) else str(label)


class SparkLab(Lab):
    engine = "spark"

    def __init__(self, session):
        self.session, name = session, f"lab_{secrets.token_hex(4)}"  # a server can outlast a run
        session.sql(f"CREATE DATABASE {name}")
        session.sql(f"USE {name}")
        self.db, self._mine = sqlmine.connect(session), set()

    def __exit__(self, *_):
        for name in (*self._mine, *self.work_tables()):  # the next test shares the session
            self.session.catalog.dropTempView(name)

    def store(self, name, rows):
        self.db._engine.frame_of(rows).coalesce(1).createOrReplaceTempView(name)
        self._mine.add(name)

    def work_tables(self):
        views = {row.viewName for row in self.session.sql("SHOW VIEWS").collect() if row.isTemporary}
        return sorted(views - self._mine - {"sqlmine_models"})
