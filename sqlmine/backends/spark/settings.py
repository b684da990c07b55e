"""Settings that last as long as a query, on a session that other threads may share.

A setting that the platform does not let users change is left as it is.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

_lock = threading.Lock()
# By session and setting: the caller's own value, then each one that is in force. So the last to finish puts back the
# caller's, and not another thread's.
_values: dict[tuple[int, str], list[str | None]] = {}


@contextmanager
def changed(session: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    held = []
    try:
        with _lock:
            for name, value in settings.items():
                key = (id(session), name)
                with suppress(PySparkException):
                    earlier = _values.get(key) or [session.conf.get(name, None)]
                    _values[key] = [*earlier, value]
                    held.append(key)
                    if value != earlier[-1]:
                        session.conf.set(name, value)
        yield
    finally:
        with _lock:
            for key in held:
                name, (own, *ours) = key[1], _values.pop(key)
                in_force = ours[-1]
                del ours[-1 - ours[::-1].index(settings[name])]
                if ours:
                    _values[key] = [own, *ours]
                if (restored := ours[-1] if ours else own) != in_force:
                    with suppress(Py4JError, PySparkException, OSError):
                        session.conf.unset(name) if restored is None else session.conf.set(name, restored)
