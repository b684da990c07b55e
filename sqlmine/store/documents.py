"""What is stored for one version, as plain JSON, with a reader and a writer for each part.

Every key is spelled out, so that renaming a field cannot change the format.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from sqlmine.errors import SqlmineError
from sqlmine.features.decision import Decision
from sqlmine.features.schema import Feature, Schema, Shape
from sqlmine.query.engine import Notation
from sqlmine.query.kinds import Kind
from sqlmine.query.steps import Step, without_decimals


@dataclass(frozen=True)
class Documents:
    definition: dict[str, Any]
    steps: list[dict[str, Any]] = field(default_factory=list)
    moved_rows: pa.Table | None = None  # what a migration took out of the definition, for the model's own table


def schema_to_json(schema: Schema) -> dict[str, Any]:
    decision = schema.decision
    return {
        "features": list(map(_feature_to_json, schema.features)),
        "composites": list(map(_feature_to_json, schema.composites)),
        "target": _feature_to_json(schema.target),
        "label_type": schema.label_type,
        "decision": {"positive": decision.positive, "threshold": decision.threshold, "costs": decision.costs},
    } | ({"members": list(map(schema_to_json, schema.members))} if schema.members else {})


def schema_from_json(saved: dict[str, Any]) -> Schema:
    # The one stored value that reaches SQL without quotes.
    if not re.fullmatch(r"[A-Z]+(\(\d+,\d+\))?", saved["label_type"]):
        raise SqlmineError("The model is damaged: its label has no valid type.")
    decision = saved["decision"]
    return Schema(
        features=tuple(map(_feature_from_json, saved["features"])),
        composites=tuple(map(_feature_from_json, saved["composites"])),
        target=_feature_from_json(saved["target"]),
        label_type=saved["label_type"],
        decision=Decision(positive=decision["positive"], threshold=decision["threshold"], costs=decision["costs"]),
        members=tuple(map(schema_from_json, saved.get("members", ()))),
    )


def _feature_to_json(feature: Feature) -> dict[str, Any]:
    return {
        "column": feature.column,
        "kind": feature.kind.value,
        "numeric": feature.numeric,
        "part": feature.part,
        "alias": feature.alias,
        "levels": list(feature.levels),
        "has_missing": feature.has_missing,
        "missing_share": feature.missing_share,
        "low": feature.low,
        "high": feature.high,
        "padded": feature.padded,
        "respelled": list(map(list, feature.respelled)),
        "pooled_share": feature.pooled_share,
        "clamped": feature.clamped,
        "shape": feature.shape.value,
        "length": feature.length,
        "summary_of": feature.summary_of,
        "path": list(feature.path),
        "held_in": feature.held_in.value,
    }


def _feature_from_json(saved: dict[str, Any]) -> Feature:
    return Feature(
        column=saved["column"],
        kind=Kind(saved["kind"]),
        numeric=saved["numeric"],
        part=saved["part"],
        alias=saved["alias"],
        levels=tuple(saved["levels"]),
        has_missing=saved["has_missing"],
        missing_share=saved["missing_share"],
        low=saved["low"],
        high=saved["high"],
        padded=saved["padded"],
        respelled=tuple((typed, level) for typed, level in saved["respelled"]),
        pooled_share=saved["pooled_share"],
        clamped=saved["clamped"],
        shape=Shape(saved["shape"]),
        length=int(saved["length"]),
        summary_of=saved["summary_of"],
        path=tuple(saved["path"]),
        held_in=Kind(saved["held_in"]),
    )


def notation_to_json(notation: Notation) -> dict[str, Any]:
    return {
        "delimiter": notation.delimiter,
        "decimal": notation.decimal,
        "null": list(notation.null),
        "date_formats": dict(notation.date_formats),
        "widths": list(notation.widths),
    }


def notation_from_json(saved: dict[str, Any]) -> Notation:
    widths = tuple(map(int, saved.get("widths", ())))
    notation = Notation(saved["delimiter"], saved["decimal"], tuple(saved["null"]), dict(saved["date_formats"]), widths)
    texts = (notation.delimiter or "", *notation.null, *notation.date_formats.values())
    if notation.decimal not in (None, ".", ",") or not all(isinstance(text, str) for text in texts):
        raise SqlmineError("The model is damaged: it does not say how its training file was read.")
    return notation


def step_to_json(step: Step) -> dict[str, Any]:
    return {
        "title": step.title,
        "sql": step.sql,
        "result": None if step.result is None else without_decimals(step.result).to_pydict(),
        "rows": step.rows,
        "note": step.note,
        "uses_python": step.uses_python,
        "preparing": step.is_check,
        "result_sql": step.result_sql,
        "result_name": step.result_name,
        "guards": step.guards,
    }


def step_from_json(saved: dict[str, Any]) -> Step:
    return Step(
        title=saved["title"],
        sql=saved["sql"],
        result=None if saved["result"] is None else pa.table(saved["result"]),
        rows=saved["rows"],
        note=saved["note"],
        uses_python=saved["uses_python"],
        is_check=saved["preparing"],
        result_sql=saved["result_sql"],
        result_name=saved["result_name"],
        guards=saved["guards"],
        deciding=list(saved["result"] or ()),
    )
