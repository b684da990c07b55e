"""A throwaway Trino that listens on the loopback address only, with tables in memory."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import trino

from tests.support.data import ROOT

INSTALLED = ROOT / ".cache" / "trino" / "opt" / "trino-server"
_HOST = "127.0.0.1"


def connect(port):
    # A zone other than UTC shows any comparison that depends on the session's.
    return trino.dbapi.connect(_HOST, port, "test", catalog="memory", schema="default", timezone="Asia/Tokyo")


@contextmanager
def trino_server():
    """Gives its port. The limits on a query are Trino's defaults."""
    assert INSTALLED.exists(), "Trino is not installed: run make test-trino"
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="sqlmine-") as name:
        folder = Path(name)
        _configure(folder, port)
        command = ["java", "-Xmx4g", "-XX:+UseSerialGC", "-Djdk.attach.allowAttachSelf=true"]
        command += ["-Dconfig=etc/config.properties", "-cp", f"{INSTALLED}/lib/*", "io.trino.server.TrinoServer"]
        with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
            try:
                assert _comes_up(server, port), (folder / "log").read_text()[-3000:]
                yield port
            finally:
                server.kill()


def _configure(folder, port):
    shutil.copytree(INSTALLED / "plugin" / "memory", folder / "plugin" / "memory")
    settings = {
        "node.environment": "test",
        "node.bind-ip": _HOST,
        "node.internal-address": _HOST,
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{_HOST}:{port}",
        "plugin.dir": folder / "plugin",
        "query.max-history": 5,
        "query.min-expire-age": "10s",
        "query.max-memory-per-node": "2.5GB",
    }
    (folder / "etc" / "catalog").mkdir(parents=True)
    (folder / "etc" / "config.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    (folder / "etc" / "catalog" / "memory.properties").write_text("connector.name=memory\n")


def _comes_up(server, port):
    deadline = time.monotonic() + 300
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(trino.exceptions.Error, trino.exceptions.HttpError), connect(port) as connection:
            connection.cursor().execute("CREATE TABLE IF NOT EXISTS ready AS SELECT 1 AS one").fetchall()
            return True
        time.sleep(1)
    return False
