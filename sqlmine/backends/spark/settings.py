"""Settings that last as long as a query, on a session that other threads may share."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from py4j.protocol import Py4JError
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
                _values[key] = [*(_values.get(key) or [session.conf.get(name, None)]), value]
                held.append(key)
                session.conf.set(name, value)
        yield
    finally:
        with _lock:
            for key in held:
                name, (own, *ours) = key[1], _values.pop(key)
                ours.remove(settings[name])
                if ours:
                    _values[key] = [own, *ours]
                with suppress(Py4JError, OSError):
                    earlier = ours[-1] if ours else own
                    session.conf.unset(name) if earlier is None else session.conf.set(name, earlier)
