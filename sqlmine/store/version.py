"""A stored version, with the ways to read rows for it and to get its own rows."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.evaluation.missing import missing_notices
from sqlmine.features.schema import Schema
from sqlmine.query import nodes as q
from sqlmine.query.engine import Engine, Expected, Source
from sqlmine.query.kinds import Kind
from sqlmine.query.templates import render, select
from sqlmine.sources.opening import open_source
from sqlmine.store import saved
from sqlmine.store.catalog import Entry
from sqlmine.store.record import FROM_ZERO, SHIFTED, ModelRecord

log = logging.getLogger("sqlmine")


@dataclass(frozen=True)
class Version:
    engine: Engine
    entry: Entry
    record: ModelRecord

    @property
    def schema(self) -> Schema:
        return self.record.fitted.schema

    @property
    def weighted(self) -> bool:
        return bool(self.record.options.get("sample_weight") or self.record.options.get("class_weight"))

    @contextmanager
    def opened(self, source: object, *also: Version, others_as_typed: bool = False) -> Iterator[Source]:
        """With a file's columns read as this version, and `also` those, expect them."""
        kinds: dict[str, Kind] = {}
        levels = {}
        for schema in (version.schema for version in (*also, self)):
            for name, feature in {f.root.lower(): f for f in (*schema.inputs, schema.target)}.items():
                kind = feature.kind if feature.kind.is_scalar and not feature.path else Kind.TEXT
                if kinds.get(name) != Kind.TEXT or kind == Kind.TEXT:  # only text keeps a category's spelling
                    kinds[name], levels[name] = kind, feature.levels
        notations = tuple(version.record.notation for version in (self, *also) if version.record.notation)
        expected = Expected(kinds, levels, others_as_typed=others_as_typed, notations=notations)
        with self.engine.lock, open_source(self.engine, source, expected) as opened:
            by_position = any(version.record.by_position for version in (self, *also))
            if by_position and any(re.fullmatch(FROM_ZERO, column.name) for column in opened.columns):
                raise SqlmineError(SHIFTED)
            yield opened

    def check_missing(self, source: Source) -> list[str]:
        notices = missing_notices(self.engine, source, self.schema, self.record.rows)
        for notice in notices:
            log.warning(notice)
        return notices

    def seems_trained_on(self, source: Source, class_rows: dict[str, int]) -> bool:
        """Whether the source has the name of the training rows, or just as many rows of each class."""
        if source.given is not None and source.given == self.record.source:
            return True
        if self.weighted:
            return sum(class_rows.values()) == self.record.rows
        return class_rows == dict(zip(self.schema.classes, self.record.class_weights, strict=True))

    def stored_rows(self) -> pa.Table | None:
        """The rows that must go wherever the model goes. Says so if training rows are about to leave."""
        fitted, rows = self.record.fitted, None
        if fitted.rows is not None:
            with self.engine.lock:
                rows = self.engine.fetch(render(select([q.STAR], fitted.rows), self.engine.dialect))
            order = [(column.name, "ascending") for column in rows.schema if not pa.types.is_nested(column.type)]
            rows = saved.plain(rows.sort_by(order) if order else rows)
        if count := self.record.scoring.training_rows_held:
            log.warning(f'The output contains the training data of "{self.entry.name}": {count:,} rows.')
        return rows
