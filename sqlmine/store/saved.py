"""A model as a file of versioned JSON. It holds data only: no SQL text, and nothing that is run."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.features.reading import read as read_feature
from sqlmine.features.schema import Schema
from sqlmine.limits import MAX_MODEL_FILE_BYTES
from sqlmine.query import nodes as q
from sqlmine.query.dialects import dialect_named
from sqlmine.query.engine import Column
from sqlmine.query.kinds import Kind
from sqlmine.query.steps import plain_types
from sqlmine.query.templates import render
from sqlmine.sources.output import whole_file
from sqlmine.store.documents import Documents
from sqlmine.store.migrations import FORMAT, checked_format, migrated
from sqlmine.store.record import ModelRecord

_MARK = "sqlmine model"
_TYPES = {"DOUBLE": pa.float64(), "BIGINT": pa.int64(), "VARCHAR": pa.string()}
_TYPES |= {f"{name}[]": pa.list_(kind) for name, kind in _TYPES.items()}


def plain(rows: pa.Table) -> pa.Table:
    return rows.cast(pa.schema({column: _TYPES[name] for column, name in plain_types(rows).items()}))


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write(path: str | os.PathLike[str], name: str, record: ModelRecord, rows: pa.Table | None) -> None:
    content = {"name": name, "model": replace(record, source=None).to_json(), "table": None}
    if rows is not None:
        content["table"] = {"types": plain_types(rows), "columns": plain(rows).to_pydict()}
    document = {"kind": _MARK, "format": FORMAT, "sha256": _checksum(content), "content": content}
    with whole_file(path) as draft:
        _check_replaceable(Path(path).expanduser())
        draft.write_text(json.dumps(document, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def _check_replaceable(file: Path) -> None:
    if file.is_file() and file.suffix.lower() != ".json":
        with file.open("rb") as existing:
            opening = existing.read(100)
        if opening and _MARK.encode() not in opening:
            raise SqlmineError(f'"{file}" exists and is not a saved model. Choose a name that ends in .json.')


def read(path: str | os.PathLike[str]) -> tuple[str, ModelRecord, pa.Table | None]:
    """The model's name, the model, and its stored rows if it has any."""
    what = f'File "{path}"'
    try:
        file = Path(path).expanduser()
        if file.stat().st_size > MAX_MODEL_FILE_BYTES:
            raise SqlmineError(f"{what} is larger than the limit of {MAX_MODEL_FILE_BYTES:,} bytes for a model.")
        document = json.loads(file.read_bytes())
    except (OSError, TypeError) as error:
        raise SqlmineError(f'Cannot read "{path}": {getattr(error, "strerror", None) or error}.') from error
    except (ValueError, RecursionError):
        raise SqlmineError(f"{what} is damaged, or is not a saved sqlmine model: it is not JSON.") from None
    if not isinstance(document, dict) or document.get("kind") != _MARK:
        raise SqlmineError(f"{what} is not a saved sqlmine model.")
    checked_format(document.get("format"), what)
    if document.get("sha256") != _checksum(document.get("content")):
        raise SqlmineError(f"{what} is damaged, or was changed after it was saved: its checksum does not match.")
    try:
        return _checked(document["content"])
    except Exception as error:  # whoever changed it could mend the checksum too
        raise SqlmineError(f"{what} is damaged: it does not describe a valid model.") from error


def _check_schema(schema: Schema) -> None:
    """Reads a column for each feature and for the target, as scoring and evaluating will."""
    for feature in (*schema.inputs, schema.target):
        if not all(isinstance(name, str) for name in (feature.column, *feature.path)):
            raise TypeError("a column is named by text")
        column = Column(feature.root, Kind.TEXT if feature.path else feature.kind, "VARCHAR")
        render(read_feature(feature, column), dialect_named("duckdb"))
    if schema.decision.positive not in (None, *range(len(schema.classes))):
        raise ValueError("the positive class is no class")


def _checked(content: dict[str, Any]) -> tuple[str, ModelRecord, pa.Table | None]:
    """Builds everything that the model will ever be asked for, so that a fault shows now."""
    json.dumps(content, allow_nan=False, ensure_ascii=False).encode()
    documents = migrated(Documents(content["model"]))
    record = replace(ModelRecord.from_json(documents.definition, q.table("sqlmine_stored")), source=None)
    scoring, rows = record.scoring, documents.moved_rows
    if (stored := content["table"]) is not None:
        rows = pa.table(
            stored["columns"], pa.schema({column: _TYPES[name] for column, name in stored["types"].items()})
        )
    if (
        (rows is None) != (record.fitted.rows is None)
        or not isinstance(record.rows, int)
        or not 1 <= record.rows < 2**63
        or not isinstance(record.options, dict)
    ):
        raise ValueError("the parts do not fit together")
    if len(record.class_weights) != len(scoring.probabilities) or not all(isinstance(n, str) for n in record.notices):
        raise ValueError("the summary does not fit the model")
    sum(record.class_weights)
    _check_schema(record.fitted.schema)
    results = {"label": scoring.label, "reasons": scoring.explanation.reasons}
    render(scoring.query(q.table("t"), {}, [], results, stages=scoring.explanation.stages), dialect_named("duckdb"))
    scoring.classifier.describe(record.fitted, None)
    record.importance()
    return content["name"], record, rows
