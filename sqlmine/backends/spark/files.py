"""Small files on whichever file system holds Spark's warehouse."""

from __future__ import annotations

import secrets
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from sqlmine.backends.spark.connection import needs_classic_session, translated_errors


@dataclass(frozen=True)
class Folder:
    hadoop: Any  # the Java package org.apache.hadoop.fs
    configuration: Any
    path: Any

    @classmethod
    def of_database(cls, session: SparkSession) -> Folder:
        if not isinstance(session, SparkSession):
            raise needs_classic_session("use stored models")
        with translated_errors():
            java: Any = session._jvm
            location = session.catalog.getDatabase(f"`{session.catalog.currentDatabase()}`").locationUri
            hadoop = java.org.apache.hadoop.fs
            return cls(hadoop, session._jsparkSession.sessionState().newHadoopConf(), hadoop.Path(location))

    def __truediv__(self, name: str) -> Folder:
        return Folder(self.hadoop, self.configuration, self.hadoop.Path(self.path, name))

    @property
    def uri(self) -> str:
        return str(self.path.toString())

    @property
    def _system(self) -> Any:
        return self.path.getFileSystem(self.configuration)

    def _listed(self) -> Any:
        system = self._system
        return system.listStatus(self.path) if system.exists(self.path) else []

    def names(self) -> list[str]:
        with translated_errors():
            return [item.getPath().getName() for item in self._listed()]

    def count(self) -> int:
        with translated_errors():
            return len(self._listed())

    def read(self, name: str) -> str | None:
        with translated_errors():
            if not self._system.exists((self / name).path):
                return None
            with closing(self._system.open((self / name).path)) as stream:
                return bytes(stream.readAllBytes()).decode()

    def write(self, name: str, text: str) -> None:
        with translated_errors(), closing(self._system.create((self / name).path, True)) as stream:
            stream.write(text.encode())

    def move(self, name: str, folder: Folder, new_name: str) -> bool:
        """Returns False, and moves nothing, if the new name is taken."""
        target = (folder / new_name).path
        with translated_errors():
            self._system.mkdirs(folder.path)
            try:
                return not self._system.exists(target) and bool(self._system.rename((self / name).path, target))
            except Py4JJavaError:
                if self._system.exists(target):
                    return False
                raise

    def delete(self) -> None:
        with translated_errors():
            # Moved away first, so that a reader finds all of a model's files or none.
            moved = self.hadoop.Path(self.path.getParent(), f"deleted_{secrets.token_hex(6)}")
            with suppress(Py4JJavaError):  # another connection has deleted it
                self._system.rename(self.path, moved)
            for path in (moved, self.path):
                self._system.delete(path, True)
